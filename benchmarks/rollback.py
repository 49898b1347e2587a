"""The library's own time for a frame that rolls back 8 ticks, however many tasks are idle."""

import random
import statistics
import time
from collections import defaultdict
from functools import partial

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop
from evenframe.net import Session
from evenframe.testing import FakeClock

DEPTH = 8


def _nothing(_: object = None) -> None:
    pass


class _Pair:
    """Two peers with an empty world, so that all the time is the library's."""

    def __init__(self, idle: int) -> None:
        self.loops = [Loop(clock=FakeClock()) for _ in range(2)]
        for loop in self.loops:
            for number in range(idle):
                add = loop.schedule.once if number % 2 else loop.schedule.every
                add(_nothing, ticks=10**7 + number % 100)
        self.sessions = [
            Session(loop, players=2, local=n, save=tuple, load=_nothing, input_delay=0)
            for n, loop in enumerate(self.loops)
        ]

    def _frame(self, player: int, seconds: float) -> int:
        frame = self.loops[player].advance(seconds=seconds)
        again = sum(tick.resimulating for tick in frame.ticks())
        frame.finish()
        return again

    def _send(self, player: int) -> None:
        for other, datagram in self.sessions[player].outgoing():
            self.sessions[other].receive(player, datagram)

    def rollback_ms(self) -> float:
        """Let player 0 run on guesses, prove the first one wrong, and time the repair."""
        ahead, behind = self.loops
        while not ahead.tick_count or not behind.tick_count:
            for player in (0, 1):
                self._frame(player, 1 / 60)
                self._send(player)
        while ahead.tick_count < behind.tick_count + DEPTH:
            self._frame(0, 1 / 60)
        self._send(0)
        behind.inputs.push("jump")
        while behind.tick_count < ahead.tick_count:
            self._frame(1, 1 / 60)
        datagrams = self.sessions[1].outgoing()
        ahead.paused = True  # so that the frame holds the repair and no new tick
        start_ns = time.perf_counter_ns()
        for _, datagram in datagrams:
            self.sessions[0].receive(1, datagram)
        again = self._frame(0, 0)
        elapsed_ns = time.perf_counter_ns() - start_ns
        ahead.paused = False
        # Keeping step now and then puts two ticks in a frame, which changes the depth.
        return elapsed_ns / 1e6 if again == DEPTH else self.rollback_ms()


def _median_ms(pair: _Pair, count: int) -> float:
    return statistics.median(pair.rollback_ms() for _ in range(count))


def _upload(busy: bool) -> float:
    """Return the most kB a second that one of four players sends, on a link that loses 5%."""
    loops = [Loop(clock=FakeClock()) for _ in range(4)]
    parts = {f"part {n}": n for n in range(8)}
    sessions = [
        Session(loop, players=4, local=n, save=parts.copy, load=_nothing)
        for n, loop in enumerate(loops)
    ]
    rng, sent = random.Random(1), [0] * 4
    flying: dict[int, list[tuple[int, int, bytes]]] = defaultdict(list)
    for frame in range(360):
        for sender, receiver, datagram in flying.pop(frame, ()):
            sessions[receiver].receive(sender, datagram)
        for me, loop in enumerate(loops):
            if busy or rng.random() < 0.1:
                loop.inputs.push(("aim", rng.randrange(640), rng.randrange(480)))
            list(loop.advance(seconds=1 / 60).ticks())
            for to, datagram in sessions[me].outgoing():
                sent[me] += len(datagram) * (frame >= 60)
                if rng.random() > 0.05:
                    flying[frame + rng.randint(3, 4)].append((me, to, datagram))
    return max(sent) / 5000


def run(quick: bool = False) -> list[Result]:
    sizes = (10_000, 0) if quick else (10_000, 0, 100_000)
    trials = {
        f"{n:,} idle tasks": partial(_median_ms, _Pair(n), 10 if quick else 50) for n in sizes
    }
    figures = take_turns(trials, 3)
    cost_ms, bare_ms = figures["10,000 idle tasks"], figures["0 idle tasks"]
    uploads = {"6 inputs a second": _upload(False), "an input on every tick": _upload(True)}
    return [
        Result(
            f"Rolling back {DEPTH} ticks",
            "ms",
            figures,
            target="under 1 ms with 10,000 idle tasks",
            met=cost_ms < 1,
            outcome=f"{cost_ms:.2f} ms, {cost_ms / bare_ms:.2f} times the cost with no tasks",
            method=(
                "The median of whole frames: reading the late datagram, undoing 8 ticks, running "
                "them again, and checksumming and confirming them. The world is empty. Half of "
                "the tasks are timers and half are periodic, and none is due."
            ),
        ),
        Result(
            "What each of four players uploads",
            "kB a second",
            uploads,
            target="under 15 kB a second",
            met=max(uploads.values()) < 15,
            outcome=f"{max(uploads.values()):.1f} kB a second at most",
            method=(
                "Default settings at 60 Hz on the fake clock, with 100 to 130 ms there and back, "
                "5% loss, and a state of 8 parts. An input is a word and two numbers. These are "
                "the bytes of `outgoing()`: the headers of UDP and IPv4 add 5 kB a second."
            ),
        ),
    ]


if __name__ == "__main__":
    main(run)
