"""The cost of a tick, and of adding and cancelling, beside pyglet, Panda3D and SimPy."""

import gc
import random
import statistics
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from time import thread_time_ns
from typing import Any

import pyglet.clock
import simpy
from panda3d.core import AsyncTaskManager, ClockObject, PythonTask

from benchmarks._harness import Result, main, take_turns
from evenframe import Schedule

RATE = 64  # a power of two, so that the peers' float times are exact too
Tick = Callable[[], object]


class Guard:
    """Each task is the method of an object of its own, which does nothing."""

    def think(self, dt: object) -> None:
        pass

    def think_again(self, task: object) -> int:
        return 1  # Panda3D's DS_cont

    def think_later(self, task: object) -> int:
        return 2  # Panda3D's DS_again


def bare(count: int) -> Tick:
    calls = [Guard().think for _ in range(count)]

    def tick(dt: float = 1 / RATE) -> None:
        for fn in calls:
            fn(dt)

    return tick


def ours(periods: list[int], *, priorities: bool = False) -> Tick:
    schedule = Schedule(RATE)
    calls = [Guard().think for _ in periods]
    for index, (fn, period) in enumerate(zip(calls, periods, strict=True)):
        schedule.every(fn, ticks=period, priority=index * 7919 % len(periods) * priorities)
    return schedule.tick


def add_softly(clock: pyglet.clock.Clock, periods: list[int]) -> None:
    """Let pyglet place each task. It gives the same times if it sees each taken time only once.

    It sorts and searches its whole list for each, which would take half a minute.
    """
    items, every, taken = clock._schedule_interval_items, [], {}
    for period in periods:
        clock.schedule_interval_soft(Guard().think, period / RATE)
        [item] = set(items).difference(taken.values())
        every.append(item)
        taken.setdefault(item.next_ts, item)
        items[:] = taken.values()
    items[:] = sorted(every, key=lambda item: item.next_ts)


def with_pyglet(periods: list[int], *, soft: bool = False) -> Tick:
    now = [0.0]
    clock = pyglet.clock.Clock(time_function=lambda: now[0])
    if soft:
        add_softly(clock, periods)
    for period in () if soft else periods:
        if period == 1:
            clock.schedule(Guard().think)
        else:
            clock.schedule_interval(Guard().think, period / RATE)

    def tick() -> None:
        now[0] += 1 / RATE
        clock.tick()

    return tick


def with_panda(periods: list[int]) -> Tick:
    manager, clock = AsyncTaskManager("tasks"), ClockObject()
    clock.set_mode(ClockObject.M_non_real_time)
    clock.set_dt(1 / RATE)
    manager.set_clock(clock)
    for period in periods:
        task = PythonTask(Guard().think_again if period == 1 else Guard().think_later)
        if period > 1:
            task.set_delay((period - 0.5) / RATE)
        manager.add(task)

    def tick() -> None:
        clock.tick()
        manager.poll()

    return tick


def with_simpy(periods: list[int]) -> Tick:
    world = simpy.Environment()

    def process(fn: Callable[[float], None], phase: int, period: int) -> Iterator[Any]:
        yield world.timeout(phase)
        while True:
            fn(period)
            yield world.timeout(period)

    for index, period in enumerate(periods):
        world.process(process(Guard().think, index % period, period))
    return lambda: world.run(until=world.now + 1)


def times_us(tick: Tick, count: int) -> list[float]:
    times = []
    for _ in range(count):
        start_ns = thread_time_ns()  # leaves out the time that another process had the core
        tick()
        times.append((thread_time_ns() - start_ns) / 1000)
    return times


def median_us(tick: Tick, count: int = 30) -> float:
    return statistics.median(times_us(tick, count))


def every_tick(count: int, rounds: int) -> list[Result]:
    ones = [1] * count
    ticks = {
        "evenframe": ours(ones),
        "evenframe, all priorities different": ours(ones, priorities=True),
        "bare for loop": bare(count),
        "pyglet": with_pyglet(ones),
        "Panda3D": with_panda(ones),
    }
    # Short turns, since the machine's speed changes from one second to the next.
    trials = {name: partial(median_us, tick, 5) for name, tick in ticks.items()}
    gc.freeze()  # or each turn would first walk all of the tasks
    us = take_turns(trials, 6 * rounds)
    gc.unfreeze()
    same, ranked = (us[name] / us["bare for loop"] for name in list(us)[:2])
    return [
        Result(
            f"{count:,} tasks on every tick", "µs a tick", us,
            "at most 1.15 times the bare loop; 3 times with all priorities different",
            same <= 1.15 and ranked <= 3, f"{same:.2f} and {ranked:.2f} times the bare loop",
            "Each task is an empty method of its own object. Median tick.",
        )
    ]  # fmt: skip


def mixed_periods(count: int, rounds: int) -> list[Result]:
    periods = [random.Random(index).randint(2, 60) for index in range(count)]
    makers: dict[str, Callable[[list[int]], Tick]] = {
        "evenframe": ours,
        "pyglet": with_pyglet,
        "pyglet, soft intervals": partial(with_pyglet, soft=True),
        "Panda3D": with_panda,
        "SimPy": with_simpy,
    }
    ticks = {name: make(periods) for name, make in makers.items()}
    runs: dict[str, list[list[float]]] = {name: [] for name in makers}
    for _ in range(rounds):
        for name, tick in ticks.items():
            times_us(tick, 60)  # to warm the caches, and at first to give each task its first run
            runs[name].append(times_us(tick, 240))
    results = []
    for label, sum_up, factor in (("mean", statistics.mean, 10), ("worst", max, 20)):
        us = {name: statistics.median(map(sum_up, run)) for name, run in runs.items()}
        plain, soft = (us[name] / us["evenframe"] for name in list(us)[1:3])
        results.append(
            Result(
                f"{count:,} tasks, periods from 2 to 60: {label} tick", "µs", us,
                f"{factor} times shorter than pyglet's", min(plain, soft) >= factor,
                f"{plain:.1f} times shorter, and {soft:.1f} times than with soft intervals",
                "Runs of 240 ticks on a stepped clock, by turns, and the median run. SimPy's "
                "processes are staggered by hand. The verdict is against the better of pyglet's.",
            )
        )  # fmt: skip
    return results


def churn_us(add: Callable[[Any, int], Any], cancel: Callable[[Any], Any]) -> tuple[float, float]:
    """Add 200 tasks and cancel them again, and return the cost of one of each."""
    work = [(Guard().think, 2 + index * 7 % 59) for index in range(200)]
    start_ns = thread_time_ns()
    handles = [add(fn, period) for fn, period in work]
    middle_ns = thread_time_ns()
    for handle in handles:
        cancel(handle)
    return (middle_ns - start_ns) / 200_000, (thread_time_ns() - middle_ns) / 200_000


def turn_us(add: Callable[[Any, int], Any], cancel: Callable[[Any], Any]) -> list[float]:
    """Return the usual cost of adding and of cancelling, and that of adding on cold caches."""
    gc.collect()
    adds, cancels = zip(*(churn_us(add, cancel) for _ in range(7)), strict=True)
    return [statistics.median(adds), statistics.median(cancels), adds[0]]


def adding(sizes: list[int], rounds: int) -> list[Result]:
    fn, pairs = Guard().think, {}
    gc.disable()
    for size in sizes:
        schedule = Schedule(RATE)
        for index in range(size):
            schedule.every(fn, ticks=2 + index % 59)
        pairs[f"evenframe among {size:,}"] = (
            lambda fn, period, every=schedule.every: every(fn, ticks=period),
            lambda task: task.cancel(),
        )
    clock = pyglet.clock.Clock()
    for index in range(sizes[1]):
        clock.schedule_interval(fn, (2 + index % 59) / RATE)
    peer = f"pyglet among {sizes[1]:,}"
    pairs[peer] = (lambda fn, n: clock.schedule_interval(fn, n / RATE) or fn, clock.unschedule)
    gc.enable()
    gc.freeze()  # or each round would first walk a million tasks
    turns = [{name: turn_us(*pair) for name, pair in pairs.items()} for _ in range(rounds)]
    add, cancel, cold = (
        {name: statistics.median(turn[name][at] for turn in turns) for name in pairs}
        for at in range(3)
    )
    gc.unfreeze()
    small, middle, large = list(pairs)[:3]
    ratio, growth = add[middle] / add[peer], add[large] / add[small]
    shrink, cancel_growth = cancel[peer] / cancel[middle], cancel[large] / cancel[small]
    method = "The median of 7 batches of 200 periodic tasks. Flat means within 1.5 times."
    return [
        Result(
            "Adding a task", "µs", add, "within 3 times pyglet's, and flat",
            ratio <= 3 and growth <= 1.5,
            f"{ratio:.1f} times pyglet's; {growth:.2f} times from the fewest to the most", method,
        ),
        Result(
            "Adding a task, on cold caches", "µs", cold,
            outcome=f"{cold[middle] / cold[peer]:.1f} times pyglet's",
            method="The first such batch, straight after the other contestants' turns.",
        ),
        Result(
            "Cancelling a task", "µs", cancel, "flat", cancel_growth <= 1.5,
            f"{cancel_growth:.2f} times from the fewest to the most; 1/{shrink:.0f} of pyglet's",
            method,
        ),
    ]  # fmt: skip


def idle_timers(count: int, rounds: int) -> list[Result]:
    fn, schedules = Guard().think, [Schedule(RATE), Schedule(RATE)]
    for schedule in schedules:
        for _ in range(1000):
            schedule.every(fn)
    gc.disable()  # or most of the time would go into walking those that were added already
    traced = count // 20  # tracing them all would be slow
    for index in range(count):
        if index == 0:
            tracemalloc.start()
        elif index == traced:
            size = tracemalloc.get_traced_memory()[0] / traced
            tracemalloc.stop()
        delay = 10**6 + index * 7919 % count
        schedules[0].once(fn, **{"seconds" if index % 2 else "ticks": delay})
    gc.enable()
    gc.freeze()
    names = (f"with {count:,} idle timers", "with none")
    trials = {n: partial(median_us, s.tick, 200) for n, s in zip(names, schedules, strict=True)}
    us = take_turns(trials, rounds)
    gc.unfreeze()
    ratio = us[names[0]] / us[names[1]]
    return [
        Result(
            "A tick of 1,000 tasks beside idle timers", "µs", us,
            "within 1.1 times; under 300 bytes each", ratio <= 1.1 and size < 300,
            f"{ratio:.2f} times; {size:.0f} bytes each",
            "Each has another delay, half in ticks and half in seconds. Bytes by tracemalloc, "
            "of the first twentieth.",
        )
    ]  # fmt: skip


def run(quick: bool = False) -> list[Result]:
    scale, rounds = (50, 2) if quick else (1, 3)
    return [
        *every_tick(10_000 // scale, rounds),
        *mixed_periods(10_000 // scale, rounds),
        *adding([1000 // scale, 10_000 // scale, 1_000_000 // scale], rounds),
        *idle_timers(1_000_000 // scale, rounds),
    ]


if __name__ == "__main__":
    main(run)
