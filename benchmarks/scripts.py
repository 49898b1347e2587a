"""Waking scripts, beside SimPy, Panda3D and asyncio; and what sleeping ones cost."""

import asyncio
import gc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import simpy
from panda3d.core import AsyncTaskManager, PythonTask

from benchmarks._harness import Result, main, take_turns
from benchmarks.tasks import RATE, Guard, Tick, median_us, times_us
from evenframe import Schedule, script


def ours(count: int, woken: list[int], *, timed: bool) -> Tick:
    async def on_ticks() -> None:
        while True:
            await script.wait(ticks=1)
            woken[0] += 1

    async def on_time(seconds: float = 1 / RATE) -> None:
        while True:
            await script.wait(seconds=seconds)
            woken[0] += 1

    schedule = Schedule(RATE)
    for _ in range(count):
        schedule.start(on_time if timed else on_ticks)
    return schedule.tick


def with_simpy(count: int, woken: list[int]) -> Tick:
    world = simpy.Environment()

    def process() -> Iterator[Any]:
        while True:
            yield world.timeout(1)
            woken[0] += 1

    for _ in range(count):
        world.process(process())
    return lambda: world.run(until=world.now + 1)


def with_panda(count: int, woken: list[int], manager: AsyncTaskManager) -> Tick:
    class NextFrame:
        def __await__(self) -> Iterator[None]:
            yield

    async def process() -> None:
        while True:
            await NextFrame()
            woken[0] += 1

    for _ in range(count):
        manager.add(PythonTask(process()))
    return manager.poll


def with_asyncio(count: int, woken: list[int], events: asyncio.AbstractEventLoop) -> Tick:
    async def process() -> None:
        while True:
            await asyncio.sleep(0)
            woken[0] += 1

    tasks = [events.create_task(process()) for _ in range(count)]

    def tick(kept: object = tasks) -> None:
        events.stop()  # so that it runs what is ready once
        events.run_forever()

    return tick


def us_a_wake(tick: Tick, woken: list[int]) -> float:
    """Count the wakes too, so that no contestant gains by making fewer."""
    woken[0] = 0
    return sum(times_us(tick, 6)) / woken[0]


def waking(count: int, rounds: int) -> list[Result]:
    events, manager, woken = asyncio.new_event_loop(), AsyncTaskManager("scripts"), [0]
    makers: dict[str, Callable[[int, list[int]], Tick]] = {
        "evenframe, ticks=": partial(ours, timed=False),
        "evenframe, seconds=": partial(ours, timed=True),
        "SimPy": with_simpy,
        "asyncio": partial(with_asyncio, events=events),
        "Panda3D": partial(with_panda, manager=manager),
    }
    ticks = {name: make(count, woken) for name, make in makers.items()}
    for tick in ticks.values():
        times_us(tick, 3)
    gc.freeze()
    us = take_turns({name: partial(us_a_wake, tick, woken) for name, tick in ticks.items()}, rounds)
    gc.unfreeze()
    for task in asyncio.all_tasks(events):
        task.cancel()
    ticks["asyncio"]()
    events.close()
    manager.cleanup()
    own = dict(list(us.items())[:2])
    slower = max(own.values())
    methods = {
        "SimPy": "Each process yields a timeout.",
        "asyncio": "Each task awaits sleep(0), its quickest wait, which keeps no time.",
        "Panda3D": "Each coroutine awaits a bare yield, its quickest wait, which keeps no time.",
    }
    return [
        Result(
            f"Waking {count:,} scripts, beside {peer}", "µs a wake", {**own, peer: us[peer]},
            "faster", slower < us[peer], f"{slower / us[peer]:.2f} times as long",
            f"All wake on every tick, and the slower of evenframe's two counts. {method}",
        )
        for peer, method in methods.items()
    ]  # fmt: skip


def sleeping(count: int, rounds: int) -> list[Result]:
    async def sleeper(index: int) -> None:
        await script.wait(**{"seconds" if index % 2 else "ticks": 10_000 + index})

    schedules = [Schedule(RATE), Schedule(RATE)]
    for schedule in schedules:
        for _ in range(100):
            schedule.every(Guard().think)
    for index in range(count):
        schedules[0].start(sleeper, index)
    schedules[0].tick()
    gc.freeze()
    names = (f"with {count:,} sleeping scripts", "with none")
    trials = {n: partial(median_us, s.tick, 200) for n, s in zip(names, schedules, strict=True)}
    us = take_turns(trials, 3 * rounds)
    gc.unfreeze()
    ratio = us[names[0]] / us[names[1]]
    return [
        Result(
            "A tick of 100 tasks beside sleeping scripts", "µs", us, "within 1.1 times",
            ratio <= 1.1, f"{ratio:.2f} times", "Each has another delay, half of them in seconds.",
        )
    ]  # fmt: skip


def run(quick: bool = False) -> list[Result]:
    scale, rounds = (50, 1) if quick else (1, 5)
    return [*waking(10_000 // scale, rounds), *sleeping(100_000 // scale, rounds)]


if __name__ == "__main__":
    main(run)
