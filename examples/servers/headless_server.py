"""A game server with no window: a herd of 20,000 at 20 ticks a second, commanded over a socket.

Connect to the port that it prints, with `nc` or `telnet`, and type `help`. Ctrl-C ends it.
Commands given as arguments, as in `headless_server.py "spawn 500" stats stop`, are sent for you.
"""

import signal
import socket
import socketserver
import sys
import threading
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from evenframe import Loop, SystemClock
from evenframe.crowd import Crowd

CAPACITY, FIELD = 100_000, 1000.0
HELP = "commands: spawn COUNT, storm SECONDS, stats, stop"


class World:
    """Only ticks touch it, so it needs no lock."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        chance = np.random.default_rng(loop.seed)
        self.place = chance.uniform(0, FIELD, (CAPACITY, 2))
        self.velocity = chance.normal(0, 5, (CAPACITY, 2))
        self.storms = 0
        self.herd = Crowd(loop.schedule, self.wander, size=20_000, ticks=4)  # a quarter each tick
        loop.schedule.every(lambda dt: print(self.stats(), flush=True), seconds=5)

    def wander(self, animals: NDArray[np.intp], dt: NDArray[np.float64]) -> None:
        velocity = self.velocity[animals] + (40 * self.storms, 0)
        self.place[animals] = (self.place[animals] + velocity * dt[:, None]) % FIELD

    def obey(self, line: str) -> str:
        match line.split():
            case ["spawn", count]:
                room = CAPACITY - len(self.herd)
                if not 1 <= int(count) <= room:
                    raise ValueError(f"the count must be at least 1, and there is room for {room}")
                self.herd.add(self.herd.vacancies(int(count)), ticks=4)
                return f"the herd is now {len(self.herd)}"
            case ["storm", seconds]:
                self.loop.schedule.once(self.end_storm, seconds=float(seconds))
                self.storms += 1
                return f"a storm began on tick {self.loop.tick_count}"
            case ["stats"]:
                return self.stats()
            case ["stop"]:
                self.loop.stop()
                return "stopping"
        return HELP

    def end_storm(self, dt: float) -> None:
        self.storms -= 1
        print(f"a storm ended on tick {self.loop.tick_count}", flush=True)

    def stats(self) -> str:
        stats = self.loop.stats()
        return (
            f"tick {self.loop.tick_count}: herd {len(self.herd)}, storms {self.storms}, "
            f"speed {stats.game_speed:.2f}, load {stats.load:.0%}, dropped {stats.dropped_ticks}"
        )


def listen(loop: Loop) -> int:
    """Take commands from this machine, on a thread for each client. Return the port."""

    class Client(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            replies: SimpleQueue[str] = SimpleQueue()
            while line := self.rfile.readline(1000):
                loop.inputs.push((line.decode(errors="replace"), replies))  # safe from any thread
                self.wfile.write(f"{replies.get()}\n".encode())

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Client)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]


def send(port: int, commands: list[str]) -> None:
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile() as replies:
        for command in commands:
            link.sendall(f"{command}\n".encode())
            replies.readline()


def main(script: list[str]) -> None:
    # One frame for each tick, and no spinning: nobody is watching the frames.
    loop = Loop(tick_rate=20, max_fps=20, clock=SystemClock(power_saving=True))
    world = World(loop)
    # KeyboardInterrupt could strike in the middle of a tick. This lets the tick finish.
    signal.signal(signal.SIGINT, lambda *_: loop.stop())
    port = listen(loop)
    print(f"listening on 127.0.0.1 port {port}", flush=True)
    if script:
        threading.Thread(target=send, args=(port, script), daemon=True).start()

    for frame in loop:
        for tick in frame.ticks():
            for line, replies in tick.inputs:
                try:
                    reply = world.obey(line)
                except ValueError as error:
                    reply = f"refused: {error}"
                print(f"{line.strip()!r}: {reply}", flush=True)
                replies.put(reply)

    print(f"stopped at {world.stats()}")


if __name__ == "__main__":
    main(sys.argv[1:])
