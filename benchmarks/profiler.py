"""What profiling costs: when it is absent, for each frame, for each task, and for its overlay."""

import ast
import importlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from importlib.machinery import SourceFileLoader
from types import CodeType
from unittest.mock import patch

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop
from evenframe.profiling import Profiler, draw_overlay

FRAME_US = 1e6 / 60
TASKS = 10_000
STEP_NS = 550_000


class Counter:
    """A clock that the work moves on, so that every trial has the same frames and never sleeps."""

    def __init__(self) -> None:
        self.time_ns = 0

    def now_ns(self) -> int:
        time.perf_counter_ns()  # a reading costs what a real one does
        return self.time_ns

    def wait_until(self, deadline_ns: int) -> None:
        self.time_ns = max(self.time_ns, deadline_ns)


def nothing(dt: float) -> None:
    pass


def play(loop: Loop, frames: int, draw: Callable[[], object] = int) -> float:
    """Return the microseconds of CPU time that a frame takes."""
    start_ns = time.process_time_ns()
    for number, frame in enumerate(loop, 1):
        for _ in frame.ticks():
            pass
        draw()
        if number == frames:
            loop.stop()
    return (time.process_time_ns() - start_ns) / frames / 1000


def busy_loop(kind: type[Loop] = Loop) -> Loop:
    """Ten tasks, and searches that take about 30 turns in each frame's slack."""
    clock = Counter()
    loop = kind(clock=clock)

    def search() -> Iterator[None]:
        while True:
            clock.time_ns += STEP_NS
            yield

    for _ in range(10):
        loop.schedule.every(nothing)
        loop.jobs.spawn(search)
    return loop


def trial(loop: Loop, frames: int, time_tasks: bool | None) -> Callable[[], float]:
    def run() -> float:
        with nullcontext() if time_tasks is None else Profiler(loop, time_tasks=time_tasks):
            return play(loop, frames)

    return run


class Unobserved(ast.NodeTransformer):
    """Makes every reading of `observers` a constant, so that the compiler drops its branch."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "observers" and isinstance(node.ctx, ast.Load):
            return ast.copy_location(ast.Constant(()), node)
        return self.generic_visit(node)


def loop_without_the_seam() -> type[Loop]:
    """Import a second copy of the library, from which observing has been cut out."""
    plain = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, name: str) -> CodeType | None:
        if not name.startswith("evenframe"):
            return plain(self, name)
        return compile(Unobserved().visit(ast.parse(self.get_data(self.path))), self.path, "exec")

    with patch.dict(sys.modules), patch.object(SourceFileLoader, "get_code", get_code):
        for name in [name for name in sys.modules if name.partition(".")[0] == "evenframe"]:
            del sys.modules[name]
        return importlib.import_module("evenframe").Loop


def no_profiler(frames: int, rounds: int) -> Result:
    loops = {"evenframe": busy_loop(), "with observing cut out": busy_loop(loop_without_the_seam())}
    trial(loops["evenframe"], frames, True)()  # a profiler that has left must leave no cost
    us = take_turns({name: trial(loop, frames, None) for name, loop in loops.items()}, rounds)
    share = (us["evenframe"] - us["with observing cut out"]) / FRAME_US
    return Result(
        "The library's time in a frame with no profiler",
        "µs",
        us,
        "no measurable cost: under 0.1% of a frame at 60 fps",
        share < 0.001,
        f"{share:+.3%} of a frame",
        "10 tasks and 30 turns of jobs, beside a copy compiled without its tests for observers.",
    )


def each_task(frames: int, rounds: int) -> Result:
    loop = Loop(mode="unpaced")
    for _ in range(TASKS):
        loop.schedule.every(nothing)
    ways = {"each task": True, "frame level": False, "no profiler": None}
    us = take_turns({name: trial(loop, frames, way) for name, way in ways.items()}, rounds)
    ns = {name: value * 1000 / TASKS for name, value in us.items()}
    return Result(
        "A task while profiling",
        "ns",
        ns,
        outcome=f"timing a task adds {ns['each task'] - ns['no profiler']:.0f} ns",
        method="10,000 empty tasks on every tick. Frame level is time_tasks=False.",
    )


def frame_level(frames: int, rounds: int) -> Result:
    import pygame

    loop, surface = busy_loop(), pygame.Surface((640, 480))

    def overlay() -> float:
        with Profiler(loop):
            return play(loop, frames, lambda: draw_overlay(loop, surface))

    trials = {
        "frame level": trial(loop, frames, False),
        "each task": trial(loop, frames, True),
        "with the overlay": overlay,
        "no profiler": trial(loop, frames, None),
    }
    us = take_turns(trials, rounds)
    share = (us["frame level"] - us["no profiler"]) / FRAME_US
    return Result(
        "The library's time in a frame of 10 tasks and 30 turns of jobs",
        "µs",
        us,
        "frame level adds under 2% of a frame at 60 fps",
        share < 0.02,
        f"{share:.2%} of a frame",
        "CPU time, with work that only moves a counting clock on.",
    )


def finding_lines(frames: int, rounds: int) -> Result:
    def draw() -> None:
        end_ns = time.perf_counter_ns() + 10_000_000
        while time.perf_counter_ns() < end_ns:
            pass

    def helper_us() -> float:
        loop = Loop()
        with Profiler(loop):
            start_ns = time.process_time_ns() - time.thread_time_ns()
            play(loop, frames, draw)
            return (time.process_time_ns() - time.thread_time_ns() - start_ns) / frames / 1000

    us = take_turns({"evenframe": helper_us}, rounds)
    share = us["evenframe"] / FRAME_US
    return Result(
        "The thread that finds a hitch's line, in a frame",
        "µs",
        us,
        "under 2% of a frame at 60 fps",
        share < 0.02,
        f"{share:.2%} of a frame",
        "Its CPU time on the real clock, at 60 fps with 10 ms of Python code in each frame.",
    )


def run(quick: bool = False) -> list[Result]:
    frames, rounds = (30, 1) if quick else (300, 3)
    return [
        no_profiler(30, 30 * rounds),
        frame_level(frames, rounds),
        each_task(frames // 10, rounds),
        finding_lines(frames // 10, min(rounds, 3)),
    ]


if __name__ == "__main__":
    main(run)
