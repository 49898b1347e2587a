"""What ten times the tasks, jobs, recording or agents costs."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks._harness import Result, main, take_turns
from evenframe import Budget, Loop, Schedule, replay

MOST = 15  # "about ten": a larger heap is deeper, and misses the processor's caches more often
cpu_time = time.perf_counter if sys.platform == "win32" else time.process_time


def tasks(count: int) -> float:
    schedule, start = Schedule(), cpu_time()
    added = [schedule.every(abs, ticks=(2, 6, 15, 30)[n % 4]) for n in range(count)]
    for tick in range(60):
        schedule.tick()
        for task in added[tick::300]:
            task.reschedule(ticks=10)
    for task in added:
        task.cancel()
    return cpu_time() - start


def timers(count: int) -> float:
    schedule, start = Schedule(), cpu_time()
    added = [schedule.once(abs, ticks=1 + n * 7919 % 100) for n in range(count)]
    for timer in added[::2]:
        timer.cancel()
    for _ in range(100):
        schedule.tick()
    return cpu_time() - start


def rebalancing(count: int) -> float:
    schedule = Schedule()
    for n in range(count):
        schedule.every(abs, ticks=(2, 6, 15, 30)[n % 4], cost=1 + n % 7)
    start = cpu_time()
    schedule.rebalance()
    return cpu_time() - start


def search() -> Iterator[None]:
    yield from (None,) * 10


def jobs(count: int) -> float:
    budget, start = Budget(), cpu_time()
    for n in range(count):
        budget.spawn(search, key=n, on_done=id)
    while budget.pending:
        budget.spend(seconds=0.004)
    return cpu_time() - start


def recording(ticks: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = cpu_time()
        for how in (replay.record, replay.play):
            loop = Loop(mode="unpaced")
            with how(loop, Path(folder, "run"), state=partial(getattr, loop, "time")):
                loop.schedule.once(lambda dt, loop=loop: loop.stop(), ticks=ticks)
                loop.schedule.every(lambda dt, loop=loop: loop.jobs.spawn(search), ticks=5)
                loop.run(draw=lambda frame, loop=loop: loop.inputs.push(frame.number))
        return cpu_time() - start


def agents(count: int, seconds: float) -> float:
    command = [sys.executable, "-m", "evenframe", "demo", "--headless", "--unpaced", "--json"]
    options = ["--agents", str(count), "--seconds", str(seconds)]
    report = json.loads(subprocess.check_output([*command, *options]))
    return float(report["seconds"] / report["ticks"])


def tenfold(work: str, cost: Callable[[int], float], size: int, rounds: int, method: str) -> Result:
    seconds = take_turns({f"{n:,}": partial(cost, n) for n in (size, 10 * size)}, rounds)
    small, large = seconds.values()
    return Result(
        f"Ten times the {work}", "ms", {name: 1000 * value for name, value in seconds.items()},
        f"about ten times the cost: at most {MOST}", large <= MOST * small,
        f"{large / small:.1f} times the cost", method,
    )  # fmt: skip


def run(quick: bool = False) -> list[Result]:
    size, rounds = (200, 1) if quick else (10_000, 1)
    demo = partial(agents, seconds=0.2 if quick else 1.5)
    return [
        tenfold("tasks", tasks, size, rounds, "Added, run for 60 ticks with changes, cancelled."),
        tenfold("timers", timers, size, rounds, "Added, half cancelled, and the rest fired."),
        tenfold("tasks to rebalance", rebalancing, size, rounds, "Four periods and seven costs."),
        tenfold("jobs", jobs, size, rounds, "All spawned at once, with ten steps each."),
        tenfold("recorded ticks", recording, size // 5, rounds, "Recorded, checked and played."),
        tenfold("agents", demo, size, 1, "A tick and its frame of `evenframe demo --unpaced`."),
    ]


if __name__ == "__main__":
    main(run)
