"""What a group with an executor gains on two threads, with the GIL and without.

Set EVENFRAME_FREE_THREADED to a free-threaded Python to have that measured as well.
"""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter_ns

import evenframe
from benchmarks._harness import Result, main, take_turns


class Agent:
    def __init__(self) -> None:
        self.total = 0.0

    def think(self, dt: float) -> None:
        total = 0.0
        for index in range(1000):
            total += index * dt
        self.total = total


def think_all(agents: list[Agent]) -> None:
    dt = len(agents) / 12_000  # a float of this thread's own, as in a parallel group
    for agent in agents:
        agent.think(dt)


def tick_ms(tick: Callable[[], object]) -> float:
    start_ns = perf_counter_ns()
    for _ in range(10):
        tick()
    return (perf_counter_ns() - start_ns) / 1e7


def measure(quick: bool) -> dict[str, float]:
    with ThreadPoolExecutor(2) as pool:
        trials = {}
        for name, executor in (("two threads", pool), ("serial", None)):
            schedule = evenframe.Schedule()
            group = schedule.group("agents", executor=executor)
            for _ in range(400):
                group.every(Agent().think)
            trials[name] = partial(tick_ms, schedule.tick)
        halves = [[Agent() for _ in range(200)] for _ in range(2)]
        trials["bare threads"] = partial(tick_ms, lambda: list(pool.map(think_all, halves)))
        return take_turns(trials, 1 if quick else 5)


def result(python: str, ms: dict[str, float], *, free: bool) -> Result:
    gain = ms["serial"] / ms["two threads"]
    return Result(
        f"A parallel group on {python}", "ms a tick", ms,
        "at least 1.6 times as fast" if free else "", gain >= 1.6 if free else None,
        f"{gain:.2f} times as fast; bare threads {ms['serial'] / ms['bare threads']:.2f}",
        "400 tasks of plain Python arithmetic, on two cores. Bare threads do half each with no "
        "schedule, and show what the machine allows.",
    )  # fmt: skip


def run(quick: bool = False) -> list[Result]:
    free = not getattr(sys, "_is_gil_enabled", lambda: True)()
    kind = "free-threaded" if free else "with the GIL"
    results = [result(f"Python {platform.python_version()}, {kind}", measure(quick), free=free)]
    if python := os.environ.get("EVENFRAME_FREE_THREADED"):
        code = (
            "import json, platform, sys; from benchmarks.parallel import measure\n"
            "assert not sys._is_gil_enabled(), 'this Python has the GIL'\n"
            f"print(json.dumps([platform.python_version(), measure({quick})]))"
        )
        paths = (Path(evenframe.__file__).parents[1], Path(__file__).parents[1])
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
        version, ms = json.loads(subprocess.check_output([python, "-c", code], env=env))
        results.append(result(f"Python {version}, free-threaded", ms, free=True))
    return results


if __name__ == "__main__":
    main(run)
