"""What a guess and a rollback cost, with `world=`, and what a player uploads."""

import random
import statistics
import time
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop, SystemClock, saving, script
from evenframe.net import Session
from evenframe.testing import FakeClock

DEPTH = 8


def _nothing(_: object = None) -> None:
    pass


class Unit:
    """An ordinary object of a game, which moves on every tick."""

    def __init__(self, number: int) -> None:
        self.x, self.y, self.hp, self.name, self.bag = number / 2, 0.0, 10, f"unit {number}", [1, 2]

    def move(self, dt: float) -> None:
        self.x += dt
        self.y = (self.y + self.hp * dt) % 100

    def explode(self, dt: float) -> None:
        self.hp = 0

    @saving.resumable
    async def patrol(self) -> None:
        while True:
            await script.wait(seconds=1000)
            self.x = 0

    @saving.resumable
    async def shoot(self, loop: Loop) -> None:
        while True:
            await script.wait(ticks=1)
            loop.schedule.once(Unit(0).explode, ticks=3)


class _Game:
    """Units, each perhaps with a timer and a sleeping script, and tasks that are never due."""

    def __init__(
        self, clock: Any, units: int = 0, scripted: bool = False, idle: int = 0, busy: bool = False
    ) -> None:
        self.loop, self.world = Loop(clock=clock(), seed=1), [Unit(n) for n in range(units)]
        for unit in self.world if scripted else ():
            self.loop.schedule.once(unit.explode, seconds=3000)
            self.loop.schedule.start(unit.patrol)
        for number in range(idle):
            add = self.loop.schedule.once if number % 2 else self.loop.schedule.every
            add(_nothing, ticks=10**7 + number % 100)
        if busy:
            self.loop.schedule.start(self.world[0].shoot, self.loop)

    def frame(self, seconds: float) -> int:
        """Run a frame, and return how many of its ticks ran again."""
        frame, again = self.loop.advance(seconds=seconds), 0
        for tick in frame.ticks():
            again += tick.resimulating
            for unit in self.world:
                unit.move(tick.dt)
        frame.finish()
        return again

    def alone_ms(self) -> float:
        """Time as many ticks as a rollback repeats, in one frame and with no session."""
        start_ns = time.thread_time_ns()
        self.frame(DEPTH / 60)
        return (time.thread_time_ns() - start_ns) / 1e6


class _Pair:
    """Two peers. On the fake clock, which shows no costs, they take a snapshot for every guess."""

    def __init__(self, clock: Any = FakeClock, options: Any = (), **game: Any) -> None:
        self.games = [_Game(clock, **game) for _ in range(2)]
        self.loops = [game.loop for game in self.games]
        self.sessions = [
            Session(
                game.loop,
                players=2,
                local=n,
                input_delay=0,
                **{"world": game.world, **dict(options)},
            )
            for n, game in enumerate(self.games)
        ]
        self._flying: deque[list[tuple[int, int, bytes]]] = deque([[], [], [], []])

    def _frame(self, player: int, seconds: float) -> int:
        return self.games[player].frame(seconds)

    def guess_ms(self) -> float:
        """Time a frame whose tick is a right guess, as datagrams take four frames."""
        for sender, receiver, datagram in self._flying.popleft():
            self.sessions[receiver].receive(sender, datagram)
        start_ns = time.thread_time_ns()
        for player in (0, 1):
            self._frame(player, 1 / 60)
        elapsed_ns = time.thread_time_ns() - start_ns
        self._flying.append([(n, *sent) for n in (0, 1) for sent in self.sessions[n].outgoing()])
        return elapsed_ns / 2e6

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
        start_ns = time.thread_time_ns()
        for _, datagram in datagrams:
            self.sessions[0].receive(1, datagram)
        again = self._frame(0, 0)
        elapsed_ns = time.thread_time_ns() - start_ns
        ahead.paused = False
        # Keeping step now and then puts two ticks in a frame, which may change the depth.
        return elapsed_ns / 1e6 if again >= DEPTH else self.rollback_ms()


def _means(trials: dict[str, Callable[[], float]], count: int) -> dict[str, float]:
    """Return mean times by turns. A median would leave out the frames that compare the worlds."""
    for trial in [*trials.values()] * 12:  # until the peers have met, and know their costs
        trial()
    batches = {name: partial(_mean, trial, count) for name, trial in trials.items()}
    return take_turns(batches, 9)


def _mean(trial: Callable[[], float], count: int) -> float:
    return statistics.mean(trial() for _ in range(count))


def _guess(work: str, count: int, base: dict[str, Any], more: dict[str, Any]) -> Result:
    unchecked = {"check_every": None}
    trials = {
        "with": _Pair(options=unchecked, **base, **more),
        "without": _Pair(options=unchecked, **base),
    }
    figures = _means({name: pair.guess_ms for name, pair in trials.items()}, count)
    ratio = figures["with"] / figures["without"]
    return Result(
        f"A guessed frame, {work}",
        "ms",
        figures,
        target="at most 2 times the cost without",
        met=ratio <= 2,
        outcome=f"{ratio:.2f} times",
        method=(
            "With `world=`, a snapshot before every tick, and no checksums to dilute the ratio. "
            "Where tasks change, a script wakes on every tick, one timer is made and one fires."
        ),
    )


def _rollback(units: int, count: int) -> Result:
    trials = {
        "going back": _Pair(SystemClock, units=units).rollback_ms,
        "the ticks with no session": _Game(SystemClock, units).alone_ms,
        "a frame whose guess is right": _Pair(SystemClock, units=units).guess_ms,
    }
    figures = _means(trials, count)
    ratio = figures["going back"] / figures["the ticks with no session"]
    return Result(
        f"Going back {DEPTH} ticks with {units:,} units",
        "ms",
        figures,
        outcome=f"{ratio:.1f} times the ticks alone",
        method=(
            "The mean of whole frames, with `world=` and the default checks: reading the late "
            "datagram, putting the world back, running the ticks again and confirming them. "
            "Each unit has five attributes, and a tick changes two of them."
        ),
    )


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
    count = 2 if quick else 10
    bare = {"world": None, "save": tuple, "load": _nothing}
    pairs = {f"{n:,} idle tasks": _Pair(options=bare, idle=n) for n in (10_000, 0)}
    idle = _means({name: pair.rollback_ms for name, pair in pairs.items()}, count)
    cost_ms, bare_ms = idle.values()
    uploads = {"6 inputs a second": _upload(False), "an input on every tick": _upload(True)}
    tasks, scripted = {"idle": 10_000}, "a timer and a sleeping script for each of 1,000 units"
    return [
        _guess("with 10,000 idle tasks", 2 * count, {}, tasks),
        _guess(
            "with 10,000 idle tasks while others change",
            2 * count,
            {"units": 1, "busy": True},
            tasks,
        ),
        _guess(f"with {scripted}", 2 * count, {"units": 1000}, {"scripted": True}),
        _guess(
            f"with {scripted}, while tasks change",
            2 * count,
            {"units": 1000, "busy": True},
            {"scripted": True},
        ),
        _rollback(100, count),
        _rollback(1000, count),
        Result(
            f"Going back {DEPTH} ticks with `save=` and `load=`",
            "ms",
            idle,
            target="under 1 ms with 10,000 idle tasks",
            met=cost_ms < 1,
            outcome=f"{cost_ms:.2f} ms, {cost_ms / bare_ms:.2f} times the cost with no tasks",
            method="The world is empty, so all of the time is the library's. No task is due.",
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
