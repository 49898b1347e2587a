"""Rollback netplay between two processes over UDP: two bots race for coins for three seconds.

    python examples/netplay_udp.py                    starts both players
    python examples/netplay_udp.py 0 7000 7001 60     one player: number, port, other port, seconds

Start two by hand, kill one, and start it again: it gets the game from the other, and plays on.
"""

import argparse
import contextlib
import multiprocessing
import random
import socket
import sys
from dataclasses import dataclass, field

from evenframe import Loop, Tick
from evenframe.net import Session

HOST = "127.0.0.1"
WIDTH = 16


@dataclass
class Runner:
    place: int
    heading: int = 0
    score: int = 0
    resting: bool = False

    def get_up(self, dt: float) -> None:
        self.resting = False


@dataclass
class World:
    last_tick: int
    runners: list[Runner] = field(default_factory=lambda: [Runner(0), Runner(WIDTH)])
    coin: int = WIDTH // 2 - 1


def update(world: World, tick: Tick, loop: Loop, session: Session, chimes: list[int]) -> None:
    """The simulation. It runs on both machines, and again after each wrong guess."""
    for player, runner in enumerate(world.runners):
        for turn in tick.player_inputs[player]:  # only changes travel, so most guesses are right
            runner.heading = turn
        if not runner.resting and player not in tick.departed:
            runner.place = max(0, min(WIDTH, runner.place + runner.heading))
            if runner.place == world.coin:
                runner.score, runner.resting = runner.score + 1, True
                loop.schedule.once(runner.get_up, seconds=0.1)  # a timer is rolled back too
                world.coin = loop.random.randrange(WIDTH)  # the session has shared the seed
                session.on_confirm(chimes.append, player)  # stands for a sound: once for each coin
    if tick.number == world.last_tick:
        session.end()  # on this same tick for both, once it is confirmed


def play(me: int, link: socket.socket, their_port: int, seconds: int = 3) -> None:
    loop, world, other = Loop(tick_rate=60), World(last_tick=60 * seconds), 1 - me
    chimes: list[int] = []
    session = Session(
        loop,
        players=2,
        local=me,
        world=world,
        input_delay=0,  # so that even loopback needs rollbacks; keep the default in a real game
        timeout=15,  # time to start the other player by hand
    )
    was_playing = False
    link.setblocking(False)
    with link, session:
        for frame in loop:
            # Windows reports here that an earlier datagram found nobody listening.
            with contextlib.suppress(BlockingIOError, ConnectionResetError):
                while True:
                    datagram, address = link.recvfrom(65_535)
                    if address == (HOST, their_port):
                        session.receive(other, datagram)
            runner = world.runners[me]
            wanted = 1 if world.coin > runner.place else -1
            if wanted != runner.heading and random.random() < 0.4:  # stands for a keyboard
                loop.inputs.push(wanted)
            for tick in frame.ticks():
                update(world, tick, loop, session, chimes)
            for _, datagram in session.outgoing():
                with contextlib.suppress(BlockingIOError):  # a lost one is made good by the next
                    link.sendto(datagram, (HOST, their_port))
            if not was_playing and session.confirmed_tick and me not in session.departed:
                was_playing = True
                say(f"player {me} plays from tick {session.confirmed_tick}")
            if session.silent:
                sys.exit(f"player {me}: player {other} does not answer")
    say(
        f"player {me}: scores {[runner.score for runner in world.runners]} and "
        f"{len(chimes)} chimes on confirmed tick {session.confirmed_tick}, "
        f"after {session.stats().rollbacks} rollbacks"
    )


def say(line: str) -> None:
    print(line + "\n", end="", flush=True)  # in one piece, since both processes print


def bound(port: int) -> socket.socket:
    link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    link.bind((HOST, port))
    return link


def play_both() -> None:
    with bound(0) as first, bound(0) as second:  # the system chooses free ports
        players = [
            multiprocessing.Process(target=play, args=(me, link, theirs.getsockname()[1]))
            for me, link, theirs in ((0, first, second), (1, second, first))
        ]
        for player in players:
            player.start()
        for player in players:
            player.join()
    sys.exit(any(player.exitcode for player in players))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        play_both()
    parser = argparse.ArgumentParser(description="One player of a game over UDP on this machine.")
    parser.add_argument("player", type=int, choices=(0, 1))
    parser.add_argument("port", type=int)
    parser.add_argument("their_port", type=int)
    parser.add_argument("seconds", type=int, nargs="?", default=3)
    given = parser.parse_args()
    if not (0 < given.port < 65_536 and 0 < given.their_port < 65_536):
        parser.error("a port is a number from 1 to 65535")
    play(given.player, bound(given.port), given.their_port, given.seconds)
