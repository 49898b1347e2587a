"""The demo: even frames beside the usual loop, 100,000 agents, and what watching it costs."""

import gc
import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

from benchmarks._harness import Result, main
from evenframe import Loop, replay
from evenframe.demo._colony import TICK_RATE, Look
from evenframe.demo._game import DemoGame
from evenframe.demo._recipe import Recipe
from evenframe.demo._view import View, open_screen
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

WARM_UP = 3  # seconds
# Time given to other processes is left out, except where the thread's clock is too coarse.
cpu_time = time.perf_counter if sys.platform == "win32" else time.thread_time
Watcher = Callable[[Loop], Any]


def play(recipe: Recipe, seconds: float, zoom: int = 0, record: bool = False) -> dict[str, Any]:
    """Run the demo headless on the real clock, as `evenframe demo` does, and return its report."""
    with ExitStack() as stack:
        game = DemoGame(stack.enter_context(open_screen(headless=True)), recipe)
        loop, camera, warm = game.loop, game.view.camera, [0.0]
        camera.step_zoom(zoom)
        frames = loop.frame_schedule
        frames.once(lambda dt: loop.stop(), seconds=seconds)
        frames.every(lambda dt: warm.append(dt * (loop.time > WARM_UP)))
        if record:
            frames.every(lambda dt: camera.pan(20 * 1j ** (loop.time * 2)))  # in circles
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run"
            metadata, state = recipe.to_metadata(), game.colony.state
            recording = stack.enter_context(
                replay.record(loop, path, state=state, metadata=metadata)
            )
            header = recording.size
        report = game.run()
        if record:
            report["bytes_a_tick"] = (recording.size - header) / report["ticks"]
    report["late_percent"] = 100 * report["late_frames"] / report["frames"]
    report["moving_percent"] = 100 * report["moving_share"]
    return {**report, "warm_worst_ms": 1000 * max(warm), "megabytes": peak_megabytes()}


def peak_megabytes() -> float:
    if sys.platform == "win32":
        return math.nan
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def play_alone(*args: Any, **options: Any) -> dict[str, Any]:
    """The same in a new process, whose memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(play, *args, **options).result()


def against_the_usual_loop(recipe: Recipe, seconds: float) -> list[Result]:
    even, usual = (play_alone(replace(recipe, naive=naive), seconds) for naive in (False, True))
    method = f"`evenframe demo --headless` for {seconds:g} s in its town, then with `--naive`."

    def row(
        what: str, unit: str, key: str, target: str = "", met: bool | None = None, outcome: str = ""
    ) -> Result:
        figures = {"evenframe": even[key], "usual loop": usual[key]}
        return Result(f"5,000 agents: {what}", unit, figures, target, met, outcome, method)

    ratio, warm_ratio = (usual[k] / max(even[k], 1) for k in ("worst_frame_ms", "warm_worst_ms"))
    return [
        row("worst frame", "ms", "worst_frame_ms", "at least 20 times shorter", ratio >= 20,
            f"{ratio:.0f} times shorter"),
        row(f"worst frame after the first {WARM_UP} s", "ms", "warm_worst_ms",
            outcome=f"{warm_ratio:.1f} times shorter"),
        row("late frames", "%", "late_percent", "under 1%", even["late_percent"] < 1),
        row("dropped ticks", "ticks", "dropped_ticks", "none", even["dropped_ticks"] == 0),
        row("paths found", "a second", "paths_per_second"),
        row("agents moving at the end", "%", "moving_percent", "most", even["moving_share"] > 0.5),
        row("peak memory", "MB", "megabytes", "under 1 GB", even["megabytes"] < 1000),
    ]  # fmt: skip


def a_hundred_thousand(seconds: float) -> list[Result]:
    report = play_alone(Recipe(100_000), seconds, zoom=-6)
    method = f"The generated town, headless for {seconds:g} s from the first frame, all in view."

    def row(what: str, unit: str, key: str, target: str = "", least: float = 0) -> Result:
        figures, met = {"all in view": report[key]}, report[key] >= least if target else None
        return Result(f"100,000 agents: {what}", unit, figures, target, met, method=method)

    return [
        row("frame rate", "fps", "fps", "60, within 1%", 59.4),
        row("late frames", "%", "late_percent"),
        row("agents moving at the end", "%", "moving_percent", "most", 50),
    ]


def costs(
    recipe: Recipe, watchers: dict[str, Watcher], frames: int, rounds: int, *, fake_clock: bool
) -> dict[str, tuple[float, float]]:
    """Return the milliseconds of ticks and of all work in a mean frame, with each watcher.

    Identical games take turns frame by frame, and their jobs get steps by count, not by time.
    So a frame is the same work for all, and the median of its differences leaves noise out.
    """
    times = np.zeros((rounds, len(watchers), frames, 2))
    turns = np.random.default_rng(0)
    for round_ in range(rounds):
        with ExitStack() as stack:
            screen = stack.enter_context(open_screen(headless=True))
            clocks = [FakeClock() if fake_clock else None for _ in watchers]
            games = [DemoGame(screen, recipe, unpaced=True, clock=clock) for clock in clocks]
            # Where a picture lies in memory changes its cost by more than is to be measured.
            view = DemoGame(screen, recipe).view
            for game, watch in zip(games, watchers.values(), strict=True):
                game.loop.jobs.steps_per_tick = 1000
                stack.enter_context(watch(game.loop))
            for number in range(frames):
                for turn in turns.permutation(len(games)):
                    games[turn].loop.paused = number % 2 == 1  # 30 ticks in 60 frames
                    times[round_, turn, number] = time_a_frame(games[turn], view)
            assert len({game.colony.walkers.position.tobytes() for game in games}) == 1
    plain = times[:, -1:]
    typical = np.median(plain, axis=0) + np.median(times - plain, axis=0)
    means = typical[:, frames // 4 :].mean(axis=1) * 1000
    return {name: (ticks, work) for name, (ticks, work) in zip(watchers, means, strict=True)}


def time_a_frame(game: DemoGame, view: View) -> tuple[float, float]:
    if isinstance(game.loop.clock, FakeClock):
        game.loop.clock.advance(seconds=1 / 60)
    start = cpu_time()
    frame = game.loop.advance(seconds=1 / 60)  # a recording is written to its file here
    for tick in frame.ticks():
        game.colony.obey(tick.inputs)
    ticked = cpu_time()
    view.draw(game.colony, frame.alpha)
    frame.finish()
    return ticked - start, cpu_time() - start


def overhead(work: str, figures: dict[str, float], most: float | None) -> Result:
    """Compare the first figure with the last. The one before that shows the method's own error."""
    first, *_, control, plain = figures.values()
    added, noise = 100 * (first / plain - 1), 100 * abs(control / plain - 1)
    more = 1000 * (first - plain)
    outcome = (
        f"{added:+.1f}% of the work: {more:.0f} microseconds, or {more * 60 / 10_000:.1f}% of a "
        f"frame at 60 fps; two plain runs differ by {noise:.1f}%"
    )
    target, met = ("", None) if most is None else (f"under {most:g}% more", bool(added < most))
    method = (
        "Identical games take turns frame by frame; each frame's median difference in CPU time."
    )
    return Result(work, "ms", figures, target, met, outcome, method)


def watching(recipe: Recipe, frames: int, rounds: int) -> list[Result]:
    plain: dict[str, Watcher] = dict.fromkeys(("plain again", "plain"), lambda loop: ExitStack())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run"
        recording = {"recording": lambda loop: replay.record(loop, path, overwrite=True)}
        # The fake clock makes the file's writes fall on the same frames in each round.
        recorded = costs(recipe, recording | plain, frames, rounds, fake_clock=True)
    profiling: dict[str, Watcher] = {
        "frame-level profiler": lambda loop: Profiler(loop, time_tasks=False),
        "timing each task": Profiler,
    }
    profiled = costs(recipe, profiling | plain, frames, rounds, fake_clock=False)
    per_tick = 60 / TICK_RATE
    return [
        overhead("The demo's tick, recorded", {k: v[0] * per_tick for k, v in recorded.items()}, 3),
        overhead("The demo's frame, recorded", {k: v[1] for k, v in recorded.items()}, None),
        overhead("The demo's frame, profiled", {k: v[1] for k, v in profiled.items()}, 2),
    ]


def recording_size(recipe: Recipe, seconds: float) -> Result:
    size = play_alone(recipe, seconds, record=True)["bytes_a_tick"]
    method = (
        "On the real clock, with state checks and a moving camera; no header. It has no keyframes: "
        "those that `demo --record` adds by default take thousands of bytes a tick."
    )
    figures, target = {"evenframe": size}, "under 200"
    return Result("The demo's recording", "bytes a tick", figures, target, size < 200, "", method)


def recording_memory(recipe: Recipe, ticks: int) -> Result:
    def growth(record: bool) -> float:
        loop, blocks = Loop(TICK_RATE, mode="unpaced"), []
        colony = replace(recipe, agents=500).build(loop)
        with ExitStack() as stack:
            if record:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run"
                stack.enter_context(replay.record(loop, path, state=colony.state, flush_every=0))
            for number in range(1, ticks + 1):
                loop.inputs.push(Look(number % 200, 100, 40))
                for tick in loop.advance(seconds=1 / TICK_RATE).ticks():
                    colony.obey(tick.inputs)
                if number in (ticks // 2, ticks):
                    gc.collect()
                    blocks.append(sys.getallocatedblocks())
        return (blocks[1] - blocks[0]) / (ticks - ticks // 2)

    figures = {"recording": growth(True), "plain": growth(False)}
    met = figures["recording"] - figures["plain"] < 0.1
    method = f"The interpreter's allocated blocks over the second half of {ticks:,} ticks."
    work, target = "The demo's memory growth", "under 0.1 more: keeping the ticks would add several"
    return Result(work, "objects a tick", figures, target, met, "", method)


def run(quick: bool = False) -> list[Result]:
    recipe = Recipe()
    return [
        *against_the_usual_loop(recipe, 0.7 if quick else 6),
        *a_hundred_thousand(0.3 if quick else 10),
        *watching(replace(recipe, agents=100) if quick else recipe, *(8, 1) if quick else (80, 3)),
        recording_size(recipe, 0.7 if quick else 2),
        recording_memory(recipe, 40 if quick else 2000),
    ]


if __name__ == "__main__":
    main(run)
