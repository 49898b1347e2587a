"""What a game with many entities pays for a group each, for level of detail, and for links."""

import gc
import random
import statistics
from collections.abc import Callable
from functools import partial
from time import thread_time_ns

from benchmarks._harness import Result, main, take_turns
from benchmarks.tasks import Guard, times_us
from evenframe import Schedule
from evenframe.lod import Detail, Level

LEVELS = [Level(ticks=1, below=30), Level(ticks=6, below=200), Level(ticks=30)]


def mean_us(tick: Callable[[], object], count: int = 30) -> float:
    return statistics.mean(times_us(tick, count))


def groups(count: int, rounds: int) -> list[Result]:
    periods = [(1, 6, 30, 30)[index % 4] for index in range(count)]
    plain, grouped = Schedule(), Schedule()
    for period in periods:
        plain.every(Guard().think, ticks=period)
    owners = [grouped.group("guard") for _ in periods]
    for owner, period in zip(owners, periods, strict=True):
        owner.every(Guard().think, ticks=period)
    ticks = {"a group each": grouped.tick, "no groups": plain.tick}
    for tick in ticks.values():
        times_us(tick, 60)  # each task's first run
    gc.freeze()
    us = take_turns({name: partial(mean_us, tick) for name, tick in ticks.items()}, rounds)

    def pause_one(dice: random.Random = random.Random(1)) -> None:  # noqa: B008
        owner = dice.choice(owners)
        owner.paused = True
        owner.paused = False

    pause_us = statistics.median(times_us(pause_one, 200))
    gc.unfreeze()
    ratio = us["a group each"] / us["no groups"]
    return [
        Result(
            f"A group for each of {count:,} tasks", "µs a tick", us, "at most 2 times", ratio <= 2,
            f"{ratio:.2f} times; {pause_us:.0f} µs to pause and resume one",
            "Empty methods with periods of 1, 6 and 30 ticks. Mean tick.",
        )
    ]  # fmt: skip


class Unit(Guard):
    def __init__(self, distance: float) -> None:
        self.distance = distance


def distance_of(unit: Unit) -> float:
    return unit.distance


def detail(count: int, rounds: int) -> list[Result]:
    dice, scored, plain = random.Random(1), Schedule(), Schedule()
    units = [Unit(dice.uniform(0, 1000)) for _ in range(count)]
    levels = Detail(scored, distance_of, LEVELS)
    tasks = [scored.every(unit.think, ticks=30) for unit in units]
    for task, unit in zip(tasks, units, strict=True):
        levels.add(task, unit)
    levels.rescore()
    for task, unit in zip(tasks, units, strict=True):
        plain.every(unit.think, ticks=task.period)
    shares = [units[count * turn // 15 : count * (turn + 1) // 15] for turn in range(15)]

    def by_hand() -> None:
        plain.tick()
        for unit in shares[plain.tick_count % 15]:
            distance_of(unit)

    ticks = {"Detail": scored.tick, "the same periods and bare scores": by_hand}
    for tick in ticks.values():
        times_us(tick, 60)
    gc.freeze()
    us = take_turns({name: partial(mean_us, tick) for name, tick in ticks.items()}, rounds)
    gc.unfreeze()
    ours, theirs = us.values()
    return [
        Result(
            f"Level of detail for {count:,} tasks", "µs a tick", us, "at most 3 times",
            ours <= 3 * theirs, f"{ours / theirs:.2f} times",
            "The score reads one attribute, and nobody changes level. Mean tick.",
        )
    ]  # fmt: skip


def shared_name(schedule: Schedule, count: int, followers_first: bool) -> None:
    for follows in (followers_first, not followers_first):
        for _ in range(count):
            schedule.every(abs, ticks=6, **{"after" if follows else "name": "move"})


def chain(schedule: Schedule, count: int) -> None:
    for index in reversed(range(count)):
        schedule.every(abs, name=str(index), after=str(index - 1))


def cancel_one(schedule: Schedule, count: int) -> None:
    schedule.tasks()[0].cancel()


def cancel_all(schedule: Schedule, count: int) -> None:
    for task in reversed(schedule.tasks()[:count]):
        task.cancel()


def cancel_oldest_first(schedule: Schedule, count: int) -> None:
    for task in schedule.tasks()[:count]:
        task.cancel()


def come_and_go(schedule: Schedule, count: int) -> None:
    tasks = [schedule.every(abs, name="move") for _ in range(count)]
    for _ in range(count):
        schedule.every(abs, after="move")
    for task in tasks:
        task.cancel()


def change_ms(change: Callable[[Schedule, int], None], count: int) -> float:
    schedule = Schedule()
    if change in (cancel_one, cancel_all, cancel_oldest_first):
        shared_name(schedule, count, False)
        times_us(schedule.tick, 6)
    start_ns = thread_time_ns()
    change(schedule, count)
    schedule.tick()
    return (thread_time_ns() - start_ns) / 1e6


def links(count: int, rounds: int) -> list[Result]:
    changes: dict[str, Callable[[Schedule, int], None]] = {
        "add n of one name, then n followers": partial(shared_name, followers_first=False),
        "add the followers first": partial(shared_name, followers_first=True),
        "add a chain from its end": chain,
        "cancel the oldest of the name": cancel_one,
        "cancel all of the name, the newest first": cancel_all,
        "cancel all of the name, the oldest first": cancel_oldest_first,
        "add both on every tick, and cancel from the oldest": come_and_go,
    }
    results = []
    for name, change in changes.items():
        sizes = {f"n = {size:,}": partial(change_ms, change, size) for size in (count, 4 * count)}
        ms = take_turns(sizes, rounds)
        few, many = ms.values()
        results.append(
            Result(
                f"after=: {name}", "ms", ms, "about linear: at most 6 times for 4 times as many",
                many <= 6 * few, f"{many / few:.1f} times", "The next tick is included.",
            )
        )  # fmt: skip
    return results


def run(quick: bool = False) -> list[Result]:
    scale, rounds = (50, 1) if quick else (1, 3)
    return [
        *links(500 // scale, rounds),
        *groups(10_000 // scale, rounds),
        *groups(100_000 // scale, rounds),
        *detail(50_000 // scale, rounds),
    ]


if __name__ == "__main__":
    main(run)
