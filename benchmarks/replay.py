"""What recording and playing cost in each tick, in time and in bytes, and what a check costs."""

import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop, replay, saving
from evenframe._codec.digest import digest

_JOBS = 200
_SLACK = 0.006


class _Clock:
    """Moves as the jobs say, so that every run takes the same turns, and is cheap to read."""

    def __init__(self) -> None:
        self.ns = 0

    def now_ns(self) -> int:
        return self.ns

    def wait_until(self, deadline_ns: int) -> None:
        self.ns = max(self.ns, deadline_ns)


def _game(how: str, path: Path, ticks: int, *, busy: bool) -> float:
    """Return CPU microseconds a tick. A busy game has an input, and short searches in its slack."""
    clock, lengths = _Clock(), random.Random(1)
    loop = Loop(clock=clock)

    def search(steps: int) -> Iterator[None]:
        for _ in range(steps):
            clock.ns += 10_000
            yield

    if how == "playing":
        block = replay.play(loop, path)
    else:
        block = replay.record(loop, path, overwrite=True) if how == "recording" else nullcontext()
    with block:
        start = time.process_time()
        for number in range(ticks):
            clock.wait_until(number * 10**9 // 60)
            if busy:
                loop.inputs.push(("aim", number % 640, number % 480))
            frame = loop.advance(seconds=1 / 60)
            for _ in frame.ticks():
                for _ in range(_JOBS - loop.jobs.pending if busy else 0):
                    loop.jobs.spawn(search, 1 + int(lengths.expovariate(1 / 10)))
            frame.finish(_SLACK)
        return (time.process_time() - start) / ticks * 1e6


class _Unit:
    def __init__(self, number: int) -> None:
        self.name, self.health, self.x, self.y = "orc", 100, number / 3, number / 7
        self.path = [(number, 1), (2, number)]


def _world(how: str, path: Path, units: int, ticks: int) -> tuple[float, float]:
    """Return the mean and the longest CPU microseconds of a frame, in which one unit moves."""
    loop, world, frames = Loop(clock=_Clock()), [_Unit(number) for number in range(units)], []
    with (
        replay.record(loop, path, world=world, overwrite=True)
        if how == "recording"
        else replay.play(loop, path, world=world)
        if how == "playing"
        else nullcontext()
    ):
        for number in range(ticks):
            start = time.thread_time()
            loop.clock.wait_until(number * 10**9 // 60)
            frame = loop.advance(seconds=1 / 60)
            for _ in frame.ticks():
                world[number % units].x += loop.random.random()
            frame.finish(_SLACK)
            frames.append((time.thread_time() - start) * 1e6)
    return sum(frames) / ticks, max(frames)


def _checked(path: Path, units: int, ticks: int, rounds: int) -> Result:
    saving.allow(__name__)
    longest = []

    def trial(how: str) -> float:
        mean, most = _world(how, path, units, ticks)
        longest.extend([most] if how == "recording" else [])
        return mean

    hows = ("recording", "playing", "neither")
    costs = take_turns({how: lambda how=how: trial(how) for how in hows}, rounds)
    share = (costs["recording"] - costs["neither"]) * 60 / 1e4
    outcome = (
        f"{share:.2f}% of a frame; the longest took {statistics.median(longest) / 1000:.1f} ms"
    )
    method = f"Mean CPU time of {ticks} frames at 60 fps, with default checks and keyframes"
    work = f"A tick with `world=` of {units:,} units"
    return Result(work, "µs", costs, "under 2% of a frame", share < 2, outcome, method)


def _check(state: object) -> float:
    start = time.thread_time()
    for _ in range(20):
        digest(state)
    return (time.thread_time() - start) / 20 * 1e6


def _rects(rounds: int) -> Result:
    import pygame

    rects = [pygame.Rect(7 * number % 1280, 3 * number % 720, 32, 48) for number in range(500)]
    states = {"Rects": rects, "tuples": list(map(tuple, rects))}
    costs = take_turns({name: lambda s=s: _check(s) for name, s in states.items()}, rounds)
    ratio = costs["Rects"] / costs["tuples"]
    target, outcome = "at most 1.5 times tuples", f"{ratio:.2f} times"
    return Result("A check of 500 Rects", "µs", costs, target, ratio <= 1.5, outcome)


def run(quick: bool = False) -> list[Result]:
    """Run a game with and without a recording, and checksum two kinds of state."""
    ticks, rounds, results = (60, 1, []) if quick else (300, 3, [])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "benchmark.replay")
        for busy, work in ((False, "An idle tick"), (True, "A tick with an input and 60 searches")):
            trials = {
                how: lambda how=how, busy=busy: _game(how, path, ticks, busy=busy)
                for how in ("recording", "playing", "neither")
            }
            costs = take_turns(trials, rounds)
            outcome = f"recording adds {costs['recording'] - costs['neither']:.1f} µs"
            method = f"CPU time of {ticks} hosted frames with empty job steps, median of {rounds}"
            results.append(Result(work, "µs", costs, outcome=outcome, method=method))
        size = replay.info(path).size / ticks
        worlds = [_checked(path, units, 4 * ticks, rounds) for units in (10, 1000, 10_000)]
    method = "The file of the row above, with no checks of the state"
    results.append(
        Result(
            "Recording that tick", "bytes", {"evenframe": size}, "under 200", size < 200, "", method
        )
    )
    spots = np.random.default_rng(1).random((5000, 2))
    states = {"an array": spots, "tuples": list(map(tuple, spots.tolist()))}
    costs = take_turns({name: lambda s=s: _check(s) for name, s in states.items()}, rounds)
    results.append(Result("A check of 5,000 positions", "µs", costs))
    return [*results, *worlds, _rects(5 * rounds)]


if __name__ == "__main__":
    main(run)
