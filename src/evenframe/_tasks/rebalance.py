"""Planning every phase again, in steps that are short enough for a job.

Recordings pin this file: they count a job's steps, so no `yield` may be added, moved or removed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

from evenframe._tasks.table import TaskTable
from evenframe._tasks.task import PINNED, Periodic

T = TypeVar("T")
U = TypeVar("U")
_STEP = 64  # tasks in one step
_STRETCH = 1024  # the same where they are only read
_COST_LEVELS = 2**20
_MEASURED = attrgetter("_measured_ns")
_Steps = Generator[None, None, T]


def _steps(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + _STEP] for first in range(0, len(items), _STEP))


def _gather(items: Sequence[T], read: Callable[[Sequence[T]], Iterable[U]]) -> _Steps[list[U]]:
    """Join what `read` gives for each stretch of the items, with a step between stretches."""
    gathered: list[U] = []
    for first in range(0, len(items), _STRETCH):
        if first:
            yield
        gathered += read(items[first : first + _STRETCH])
    return gathered


def _by_age(table: TaskTable) -> _Steps[list[Periodic]]:
    """Return the periodic tasks, the oldest first. Only a rollback makes sorting necessary."""
    tasks = list(table.periodic)
    late = yield from _gather(
        range(1, len(tasks)),
        lambda some: [at for at in some if tasks[at]._serial < tasks[at - 1]._serial],
    )
    return sorted(tasks, key=attrgetter("_serial")) if late else tasks


def _measured_costs(tasks: list[Periodic]) -> _Steps[list[int]]:
    """A task that has not run yet is taken to cost as much as the others do."""
    known = yield from _gather(tasks, lambda some: filter(None, map(_MEASURED, some)))
    sums = yield from _gather(known, lambda some: [sum(some)])
    usual = sum(sums) // len(known) if known else 1
    return (yield from _gather(tasks, lambda some: [task._measured_ns or usual for task in some]))


def _costs(
    table: TaskTable, tasks: list[Periodic], measured: bool
) -> _Steps[tuple[list[int], int]]:
    """Return each task's cost, and a unit in which all are small."""
    costs = None
    if measured:
        timed = yield from _measured_costs(tasks)
        costs = table.hooks.decide("costs", lambda: timed)
    if costs is None or len(costs) != len(tasks):
        costs = yield from _gather(tasks, lambda some: [task._options.cost for task in some])
    divisors = yield from _gather(costs, lambda some: [math.gcd(*some)])
    peaks = yield from _gather(costs, lambda some: [max(some)])
    return costs, max(math.gcd(*divisors), max(peaks, default=0) // _COST_LEVELS, 1)


def _leader(table: TaskTable, task: Periodic, leaders: dict[Periodic, Periodic]) -> Periodic:
    """Return the task whose phase this one has to copy, which is most often itself."""
    if task._options.after and not task._flags & PINNED:
        for other in table.links.prerequisites(task._options.after, 1)[:1]:
            if isinstance(other, Periodic) and other._period.rank == task._period.rank:
                leaders[task] = leaders.get(other, other)
                return leaders[task]
    return task


def rebalancing(table: TaskTable, measured: bool) -> Generator[None, None, int]:
    """Move tasks to balanced phases, and return how many moved. Tasks may change meanwhile."""
    from evenframe.phases._planner import planning  # NumPy loads only for games that plan

    tasks = yield from _by_age(table)
    costs, unit = yield from _costs(table, tasks, measured)
    yield

    # A task is planned together with the dependents that share all of its ticks. Only those go
    # into dicts, since a dict of all the tasks would stall a step each time that it grew.
    leaders: dict[Periodic, Periodic] = {}
    carried: dict[Periodic, int] = {}
    for some, part in zip(_steps(tasks), _steps(costs), strict=True):
        for task, cost in zip(some, part, strict=True):
            if (leader := _leader(table, task, leaders)) is not task:
                carried[leader] = carried.get(leader, 0) + max(1, cost // unit)
        yield
    # The planner gets the period and cost of each free task, and the phases of the others too.
    free, periods, wanted, fixed = [], [], [], []
    for some, part in zip(_steps(tasks), _steps(costs), strict=True):
        for task, cost in zip(some, part, strict=True):
            period, total = task._period, max(1, cost // unit) + carried.get(task, 0)
            if period.rank < 2 or task in leaders:
                continue
            if task._flags & PINNED:
                fixed.append((period.ticks, total, task._phase))
            else:
                free.append(task)
                periods.append(period)
                wanted.append((period.ticks, total))
        yield

    phases = iter((yield from planning(wanted, fixed)))
    moved = 0
    for some, planned in zip(_steps(free), _steps(periods), strict=True):
        table.following.settle()
        for task, period, phase in zip(some, planned, phases, strict=False):
            if not task.done and task._period == period and task._phase != phase:
                table.set_period(task, period, phase)
                moved += 1
        yield
    for spent in (tasks, free, periods, wanted, fixed):  # letting go of them takes time as well
        while len(spent) > _STRETCH:
            del spent[-_STRETCH:]
            yield
    return moved
