"""The phase planner: how near the optimum it gets, how long it takes, and its longest steps."""

import json
import random
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Literal

from benchmarks._harness import Result, main, percentile, take_turns
from evenframe.phases import plan
from evenframe.phases._planner import planning

ROOT = Path(__file__).parents[1]
PROVEN = {
    "shared": ROOT.parent / "shared" / "data" / "phase_instances.jsonl",
    "generated": ROOT / "tests" / "phases" / "proven_optima.jsonl",
}
METHODS: tuple[Literal["balanced", "wright"], ...] = ("balanced", "wright")
Tasks = list[tuple[int, int]]


def random_tasks(count: int) -> Tasks:
    dice = random.Random(count)
    return [(dice.randint(2, 60), dice.randint(1, 100)) for _ in range(count)]


def quality(name: str, lines: list[str]) -> Result:
    rows = [json.loads(line) for line in lines]
    figures = {}
    for method in METHODS:
        over = [100 * plan(row["tasks"], method).peak / row["optimal_peak"] - 100 for row in rows]
        figures[f"{method}, mean"] = statistics.mean(over)
        figures[f"{method}, worst"] = max(over)
    mean, worst = figures["balanced, mean"], figures["balanced, worst"]
    return Result(
        f"Peak above the proven optimum, {len(rows)} {name} task sets",
        "%",
        figures,
        target="within 1.5% on average and 6% at worst",
        met=mean <= 1.5 and worst <= 6,
        outcome=f"{mean:.2f}% on average and {worst:.1f}% at worst",
        method="The optima were proved with OR-Tools CP-SAT.",
    )


def seconds_to_plan(tasks: Tasks, method: Literal["balanced", "wright"]) -> float:
    start = time.perf_counter()
    plan(tasks, method)
    return time.perf_counter() - start


def speed(work: str, tasks: Tasks, rounds: int) -> Result:
    seconds = take_turns({m: partial(seconds_to_plan, tasks, m) for m in METHODS}, rounds)
    peaks = [plan(tasks, method).peak for method in METHODS]
    return Result(
        work,
        "s",
        seconds,
        target="under 0.5 s",
        met=seconds["balanced"] < 0.5,
        outcome=f"{seconds['balanced']:.2f} s, "
        f"for a peak of {peaks[0]:,} against Wright's {peaks[1]:,}",
        method="The time of plan(), figures included. Peaks are over the default horizon.",
    )


def step_times(tasks: Tasks) -> list[float]:
    times: list[float] = []
    job, phases = planning(tasks), None
    while phases is None:
        start = time.thread_time()
        try:
            next(job)
        except StopIteration as end:
            phases = end.value  # kept, as a caller does: freeing it is no part of a step
        times.append(time.thread_time() - start)
    return times


def steps(count: int) -> Result:
    tasks = random_tasks(count)
    passes = [step_times(tasks) for _ in range(3)]
    ms = [1000 * statistics.median(step) for step in zip(*passes, strict=True)]
    return Result(
        f"One step of planning {count:,} tasks as a job",
        "ms",
        {"longest": max(ms), "99th percentile": percentile(ms, 99), "mean": statistics.mean(ms)},
        target="at most 0.5 ms",
        met=max(ms) <= 0.5,
        outcome=f"{max(ms):.2f} ms at most, in {len(ms):,} steps",
        method="The steps are the same in every pass, so each has the median of three CPU times.",
    )


def run(quick: bool = False) -> list[Result]:
    """Measure the planner. The shared task sets are left out where they are absent."""
    rounds, count = (1, 1000) if quick else (1, 10_000)
    return [
        *(
            quality(name, path.read_text().splitlines()[: 3 if quick else None])
            for name, path in PROVEN.items()
            if path.exists()
        ),
        speed(f"Planning {count:,} tasks, periods from 2 to 60", random_tasks(count), rounds),
        speed("Planning every period from 2 to 400", [(p, 1) for p in range(2, 401)], rounds),
        steps(10 * count),
    ]


if __name__ == "__main__":
    main(run)
