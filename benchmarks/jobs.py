"""The cost of a job's step, and how well a budget is filled, beside Panda3D's task chains."""

import asyncio
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter_ns, thread_time_ns

from panda3d.core import AsyncTaskManager, PythonTask

from benchmarks._harness import Result, main, percentile, take_turns
from evenframe import Budget

BUDGET_NS, STEP_NS = 4_000_000, 100_000


def empty() -> Iterator[None]:
    while True:
        yield


def panda_chain(steps: list[Callable[[object], int]]) -> Callable[[], None]:
    manager = AsyncTaskManager("jobs")
    chain = manager.make_task_chain("default")
    chain.set_frame_budget(BUDGET_NS / 1e9)
    for step in steps:
        manager.add(PythonTask(step))

    def spend() -> None:
        manager.get_clock().tick()
        manager.poll()

    return spend


def step_cost(passes: int, rounds: int) -> Result:
    budget, generators, calls = Budget(), [empty() for _ in range(1000)], [0]
    for _ in range(1000):
        budget.spawn(empty)

    def ours() -> float:
        start_ns = perf_counter_ns()
        steps = sum(budget.spend(seconds=BUDGET_NS / 1e9).steps for _ in range(passes))
        return (perf_counter_ns() - start_ns) / steps

    def bare() -> float:
        start_ns = perf_counter_ns()
        for _ in range(passes * 50):
            for generator in generators:
                next(generator)
        return (perf_counter_ns() - start_ns) / (passes * 50 * len(generators))

    def step(generator: Iterator[None], task: object) -> int:
        calls[0] += 1
        next(generator)
        return 3  # DS_pickup: again in this frame, if its budget allows

    spend = panda_chain([partial(step, empty()) for _ in range(1000)])

    def panda() -> float:
        start_ns, calls[0] = perf_counter_ns(), 0
        for _ in range(passes):
            spend()
        return (perf_counter_ns() - start_ns) / calls[0]

    ns = take_turns({"evenframe": ours, "bare next()": bare, "Panda3D": panda}, rounds)
    ratio = ns["evenframe"] / ns["bare next()"]
    return Result(
        "One job step among 1,000 jobs", "ns", ns, "at most 5 times the bare next()",
        ratio <= 5, f"{ratio:.1f} times the bare next()",
        "Empty steps in passes of 4 ms, with the clock read after every step.",
    )  # fmt: skip


def spawning(count: int, rounds: int) -> Result:
    def short() -> Iterator[None]:
        yield from ()

    async def short_coroutine() -> None:
        pass

    def ours() -> float:
        budget, results, start_ns = Budget(), list[object](), thread_time_ns()
        for _ in range(count):
            budget.spawn(short, on_done=results.append)
        while len(results) < count:
            budget.spend(seconds=BUDGET_NS / 1e9)
        return (thread_time_ns() - start_ns) / count / 1000

    async def tasks() -> float:
        results, start_ns = list[object](), thread_time_ns()
        held = [asyncio.create_task(short_coroutine()) for _ in range(count)]
        for task in held:
            task.add_done_callback(results.append)
        while len(results) < count:
            await asyncio.sleep(0)
        return (thread_time_ns() - start_ns) / count / 1000

    us = take_turns({"evenframe": ours, "asyncio": lambda: asyncio.run(tasks())}, rounds)
    ratio = us["evenframe"] / us["asyncio"]
    return Result(
        "Spawning, running and delivering a job", "µs", us,
        "at most 3 times an asyncio task",
        ratio <= 3, f"{ratio:.1f} times an asyncio task",
        f"{count:,} jobs of one empty step are spawned at once, each with an `on_done`.",
    )  # fmt: skip


def filling(passes: int) -> list[Result]:
    worked = [0]

    def work(task: object = None) -> int:
        start_ns = perf_counter_ns()
        while (end_ns := perf_counter_ns()) < start_ns + STEP_NS:
            pass
        worked[0] += end_ns - start_ns
        return 3

    budget = Budget()
    for _ in range(10):
        budget.spawn(lambda: (None for _ in iter(work, None)))
    spenders = {
        "evenframe": partial(budget.spend, seconds=BUDGET_NS / 1e9),
        "Panda3D": panda_chain([work] * 10),
    }
    used: dict[str, list[float]] = {name: [] for name in spenders}
    over: dict[str, list[float]] = {name: [] for name in spenders}
    for _ in range(passes):
        for name, spend in spenders.items():
            start_ns, worked[0] = perf_counter_ns(), 0
            spend()
            over[name].append(max(0, perf_counter_ns() - start_ns - BUDGET_NS) / 1000)
            used[name].append(100 * min(worked[0], BUDGET_NS) / BUDGET_NS)
    share = {name: statistics.mean(values) for name, values in used.items()}
    worst = {name: percentile(values, 99) for name, values in over.items()}
    method = "Ten jobs whose steps spin for 100 µs, on the real clock, pass by pass in turns."
    return [
        Result(
            "A 4 ms budget: time in steps", "%", share, "at least 95%",
            share["evenframe"] >= 95, f"{share['evenframe']:.1f}%", method,
        ),
        Result(
            "A 4 ms budget: overrun, 99th percentile", "µs", worst, "less than one step",
            worst["evenframe"] < STEP_NS / 1000, f"{worst['evenframe']:.0f} µs", method,
        ),
    ]  # fmt: skip


def run(quick: bool = False) -> list[Result]:
    steps = step_cost(*((2, 1) if quick else (25, 5)))
    return [steps, spawning(1000, 1 if quick else 21), *filling(10 if quick else 500)]


if __name__ == "__main__":
    main(run)
