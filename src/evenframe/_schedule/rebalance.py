"""Planning every phase again, in steps that are short enough for a job."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar

from evenframe._schedule.periodic import Periodic
from evenframe._schedule.task import PINNED

if TYPE_CHECKING:
    from evenframe._schedule.engine import Engine

T = TypeVar("T")
_STEP = 64  # tasks in one step
_COST_LEVELS = 2**20


def _steps(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + _STEP] for first in range(0, len(items), _STEP))


def _measured_costs(tasks: list[Periodic]) -> list[int]:
    costs = [task._measured_ns for task in tasks]
    known = [cost for cost in costs if cost]
    usual = sum(known) // len(known) if known else 1
    return [cost or usual for cost in costs]


def _leader(engine: Engine, task: Periodic, leaders: dict[Periodic, Periodic]) -> Periodic:
    """Return the task whose phase this one has to copy, which is most often itself."""
    if task._options.after and not task._flags & PINNED:
        for other in engine.links.prerequisites(task._options.after, 1)[:1]:
            if isinstance(other, Periodic) and other._cadence.rank == task._cadence.rank:
                return leaders.get(other, other)
    return task


def rebalancing(engine: Engine, measured: bool) -> Generator[None, None, int]:
    """Move tasks to balanced phases, and return how many moved. Tasks may change meanwhile."""
    from evenframe.phases._planner import planning  # NumPy loads only for games that plan

    tasks = sorted(engine.periodic, key=attrgetter("_serial"))
    costs = None
    if measured:
        costs = engine.seams.decide("costs", lambda: _measured_costs(tasks))
    if costs is None or len(costs) != len(tasks):
        costs = [task._options.cost for task in tasks]
    unit = max(math.gcd(*costs), max(costs, default=0) // _COST_LEVELS, 1)
    yield

    # A task is planned together with the dependents that share all of its ticks.
    leaders: dict[Periodic, Periodic] = {}
    totals: dict[Periodic, int] = {}
    for first in range(0, len(tasks), _STEP):
        for task, cost in zip(
            tasks[first : first + _STEP], costs[first : first + _STEP], strict=True
        ):
            if task._cadence.rank >= 2:
                leader = leaders[task] = _leader(engine, task, leaders)
                totals[leader] = totals.get(leader, 0) + max(1, cost // unit)
        yield
    free, wanted, fixed = [], [], []
    for some in _steps(list(totals)):
        for task in some:
            if task._flags & PINNED:
                fixed.append((task._cadence.period, totals[task], task._phase))
            else:
                free.append((task, task._cadence))
                wanted.append((task._cadence.period, totals[task]))
        yield

    phases = iter((yield from planning(wanted, fixed)))
    moved = 0
    for chosen in _steps(free):
        for (task, cadence), phase in zip(chosen, phases, strict=False):
            if not task.done and task._cadence == cadence and task._phase != phase:
                task._before_change()
                task._move(cadence, phase)
                engine.links.refresh([task, *engine.links.dependents(task)])
                moved += 1
        yield
    return moved
