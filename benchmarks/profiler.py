"""What profiling costs: when it is absent, for each frame, for each task, and for its overlay."""

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext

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


def busy_loop() -> Loop:
    """Ten tasks, and searches that take about 30 turns in each frame's slack."""
    clock = Counter()
    loop = Loop(clock=clock)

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


def many_tasks(frames: int, rounds: int) -> list[Result]:
    loop, calls = Loop(mode="unpaced"), [nothing] * TASKS
    for _ in range(TASKS):
        loop.schedule.every(nothing)

    def bare() -> None:
        for fn in calls:
            fn(0.1)

    empty = Loop(mode="unpaced")
    trials = {
        "no profiler": trial(loop, frames, None),
        "bare calls": lambda: play(empty, frames, bare),
        "frame level": trial(loop, frames, False),
        "each task": trial(loop, frames, True),
    }
    ns = {name: us * 1000 / TASKS for name, us in take_turns(trials, rounds).items()}
    ratio = ns["no profiler"] / ns.pop("bare calls")
    return [
        Result(
            "A task with no profiler, after one has run",
            "ns",
            {"evenframe": ns["no profiler"], "bare for loop": ns["no profiler"] / ratio},
            "no measurable cost: within 1.1 times the bare loop",
            ratio <= 1.1,
            f"{ratio:.2f} times the bare loop",
            "10,000 empty tasks on every tick, beside a loop whose game calls them itself.",
        ),
        Result(
            "A task while profiling",
            "ns",
            ns,
            outcome=f"timing a task adds {ns['each task'] - ns['no profiler']:.0f} ns",
            method="The same tasks, with time_tasks=False and with the default.",
        ),
    ]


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


def run(quick: bool = False) -> list[Result]:
    rounds = 1 if quick else 15
    return [*many_tasks(3 if quick else 30, rounds), frame_level(30 if quick else 300, rounds)]


if __name__ == "__main__":
    main(run)
