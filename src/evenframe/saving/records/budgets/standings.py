"""How far ahead of its fair time each job and group is, and where each job stands in its line.

A game whose steps are counted needs this to go on exactly. But it belongs to one way of sharing the
time, so a file names that way. Under another, the jobs all start level, and nothing else is lost.
"""

from typing import Any

from evenframe._jobs.line import History, Line
from evenframe._jobs.records import BudgetRecord, JobRecord
from evenframe._jobs.table import JobTable
from evenframe.saving.kinds.records import require

_WAY = "lines 1"
_MEMBER = ("_virtual", "_unpaid_ns")
_BUDGET = (*_MEMBER, "_virtual_now")
_LINE = (*_BUDGET, "_misses")
_JOB = (*_MEMBER, "_had_ns", "_limit_ns", "_loan_ns", "_ahead_ns", "_piece_ns", "_first_place")

Standings = tuple[Any, ...]


def _numbers(member: object, names: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(getattr(member, name) for name in names)


def _checked(numbers: Any) -> Any:
    require(all(type(n) is int and n.bit_length() < 256 for n in numbers), "a job's standing")
    return numbers


def _place(member: Any, names: tuple[str, ...], numbers: Any) -> None:
    for name, number in zip(names, _checked(numbers), strict=True):
        setattr(member, name, number)
    if member._entry is not None:
        member._above._queue.remove(member)
        member._above._queue.push(member._place(), member)


def take(table: JobTable, budgets: list[BudgetRecord], jobs: list[JobRecord]) -> Standings:
    """Return the way, and then rows for the budgets, the jobs, their lines and their functions."""
    index: dict[object, int] = {job: number for number, job in enumerate(jobs)}
    lines: dict[Line, list[int]] = {}
    for job in jobs:
        if isinstance(job._above, Line):
            lines.setdefault(job._above, []).append(index[job])
    return (
        _WAY,
        tuple(_numbers(budget, _BUDGET) for budget in budgets),
        tuple((job._work.kind, job._rank, _numbers(job, _JOB)) for job in jobs),
        tuple(
            (
                tuple(members),
                (line._serial, line._weight, index.get(line._leader, -1)),
                tuple((index[job], may_lead) for job, may_lead in line._long.items()),
                _numbers(line, _LINE),
            )
            for line, members in lines.items()
        ),
        tuple(
            (kind, one.hurry, tuple(one.latest), one.put_by_ns)
            for kind, one in table.histories.items()
        ),
    )


def before_queueing(standings: Standings, table: JobTable, jobs: list[JobRecord]) -> None:
    """Give the jobs, of which none is queued yet, what decides the line that each will join."""
    if standings[0] != _WAY:
        return
    for job, (kind, rank, _) in zip(jobs, standings[2], strict=True):
        require(type(kind) is str and type(rank) is int, "a job's standing")
        job._work.kind, job._rank = kind, rank
    for kind, hurry, sizes, *put_by in standings[4]:
        history = table.histories[kind] = History()
        for size_ns in _checked(sizes):
            history.add(size_ns)
        history.hurry, history.put_by_ns = _checked([hurry, *(put_by or [0])])  # a file may lack it


def after_queueing(
    standings: Standings, table: JobTable, budgets: list[BudgetRecord], jobs: list[JobRecord]
) -> None:
    """Put each where it stood."""
    if standings[0] != _WAY:
        return
    for members, facts, long, numbers in standings[3] if table.lined else ():
        serial, weight, leader = _checked(facts)
        inside = {number: jobs[number] for number in _checked(members)}
        line = table.line_for(jobs[members[0]])
        for job in inside.values():
            require(job._unfinished and table.line_for(job) is line, "a job's line")
            if job._above is not line:  # it has taken another's place, and waits to start
                line.join(job, None)
        line._serial, line._leader = serial, inside.get(leader)
        line._weight = line._busy_weight or max(1, weight)
        line._long = {inside[number]: bool(may_lead) for number, may_lead in long}
        _place(line, _LINE, numbers)
    for budget, numbers in zip(budgets, standings[1], strict=True):
        _place(budget, _BUDGET, numbers)
    for job, (_, _, numbers) in zip(jobs, standings[2], strict=True):
        _place(job, _JOB, numbers)
