"""Rollback netplay between two processes over UDP: two bots race for coins for three seconds.

python examples/netplay_udp.py                 starts both players
python examples/netplay_udp.py 0 7000 7001     one player: its number, its port, the other's port
"""

import argparse
import contextlib
import copy
import multiprocessing
import random
import socket
import sys
from dataclasses import dataclass, field

from evenframe import Loop, Tick
from evenframe.net import Session

HOST = "127.0.0.1"
WIDTH = 16
LAST_TICK = 180


@dataclass
class World:
    places: list[int] = field(default_factory=lambda: [0, WIDTH])
    headings: list[int] = field(default_factory=lambda: [0, 0])
    scores: list[int] = field(default_factory=lambda: [0, 0])
    coin: int = WIDTH // 2 - 1


def update(world: World, tick: Tick, loop: Loop, session: Session, chimes: list[int]) -> None:
    """The simulation. It runs on both machines, and again after each wrong guess."""
    for player, turns in enumerate(tick.player_inputs):
        for turn in turns:  # changes travel, so "nothing new" is nearly always the right guess
            world.headings[player] = turn
        world.places[player] = max(0, min(WIDTH, world.places[player] + world.headings[player]))
        if world.places[player] == world.coin:
            world.scores[player] += 1
            world.coin = loop.random.randrange(WIDTH)  # the session has shared the seed
            session.on_confirm(chimes.append, player)  # stands for a sound: once for each coin
    if tick.number == LAST_TICK:
        session.leave()  # the run ends once this tick is confirmed on both machines


def play(me: int, link: socket.socket, their_port: int) -> None:
    loop, world, other = Loop(tick_rate=60), World(), 1 - me
    chimes: list[int] = []
    session = Session(
        loop,
        players=2,
        local=me,
        save=lambda: copy.deepcopy(world),
        load=lambda saved: vars(world).update(vars(saved)),
        input_delay=0,  # so that even loopback needs rollbacks; keep the default in a real game
        timeout=15,  # time to start the other player by hand
    )
    link.setblocking(False)
    with link, session:
        for frame in loop:
            # Windows reports here that an earlier datagram found nobody listening.
            with contextlib.suppress(BlockingIOError, ConnectionResetError):
                while True:
                    datagram, address = link.recvfrom(65_535)
                    if address == (HOST, their_port):
                        session.receive(other, datagram)
            wanted = 1 if world.coin > world.places[me] else -1
            if wanted != world.headings[me] and random.random() < 0.4:  # stands for a keyboard
                loop.inputs.push(wanted)
            for tick in frame.ticks():
                update(world, tick, loop, session, chimes)
            for _, datagram in session.outgoing():
                with contextlib.suppress(BlockingIOError):  # a lost one is made good by the next
                    link.sendto(datagram, (HOST, their_port))
            if session.silent or frame.number > 60 * 60:
                sys.exit(f"player {me}: player {other} does not answer, or does not play")
    print(
        f"player {me}: scores {world.scores} and {len(chimes)} chimes on confirmed tick "
        f"{session.confirmed_tick}, after {session.stats().rollbacks} rollbacks\n",
        end="",  # in one piece, since both processes print
    )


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
    given = parser.parse_args()
    if not (0 < given.port < 65_536 and 0 < given.their_port < 65_536):
        parser.error("a port is a number from 1 to 65535")
    play(given.player, bound(given.port), given.their_port)
