"""`BudgetContents`: all that is live in a tree of budgets, taken out of its table and put in."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evenframe._jobs.budget import Budget
from evenframe._jobs.job import Job
from evenframe._jobs.share import Share
from evenframe._jobs.work import NO_WORK, Steps
from evenframe._state import record
from evenframe._state.record import state
from evenframe._tasks.owners import SERIAL
from evenframe.saving.graph.batch import Batch, Context
from evenframe.saving.kinds.records import RecordKind, register, require, storable
from evenframe.saving.kinds.waiting import drop


def _groups_in(root: Budget) -> list[Any]:
    groups = list(root._groups)
    for group in groups:
        groups += group._groups
    return groups


class BudgetContents(record.Record):
    """It refers to the groups, jobs and shares, and copies none."""

    root: Budget = state("budget")
    tick: int = state("tick")
    next_serial: int = state("next serial")
    deal: int = state("deal")
    passes: int = state("passes")
    max_wait: int = state("max wait")
    max_jobs: int = state("max jobs")  # these three, since a loop's budget is no record in a file
    max_started: int = state("max started")
    refused: int = state("refused")
    groups: list[Any] = state("groups")
    jobs: list[Any] = state("jobs")
    shares: list[Any] = state("shares")
    periods: dict[int, Any] = state("periods")
    due: list[Any] = state("due shares")
    opened: list[Any] = state("open groups")
    unstarted: list[Any] = state("unstarted")
    finished: list[Any] = state("finished")
    errors: list[Any] = state("errors")
    standings: tuple[Any, ...] = state("standings")

    def __init__(self, root: Budget) -> None:
        self.root, table = root, root._table
        self.tick, self.next_serial, self.deal = table.number, table.next_serial, table.deal
        self.passes, self.max_wait = table.fitting.passes, table.fitting.max_wait
        self.max_jobs, self.max_started = root._max_jobs, root._max_started
        self.refused = root._refused
        self.groups, self.jobs = _groups_in(root), sorted(table.jobs(), key=SERIAL)
        self.shares = [one for one in table.live.values() if isinstance(one, Share)]
        self.periods = {one._serial: period for one, period in table.periods.of.items()}
        self.due = [
            one for one in self.shares if one in one._parent._due and one._called_on is None
        ]
        self.opened = [pair for pair in table.periods.opened if not pair[0]._cancelled]
        self.unstarted = [job for job in self.jobs if job._ticket is not None]
        self.finished = [job for job in table.finished if job._live]
        self.errors = list(table.errors)
        self.standings = table.queue.standing([root, *self.groups], self.jobs)

    def check(self, root: Budget) -> None:
        """Raise unless this, from a file, may be installed in a budget."""
        require(self.root is root, "a budget's place")
        require(min(self.max_jobs, self.max_started, self.max_wait) > 0, "a budget's limit")
        budgets: set[Any] = {root}
        for group in self.groups:
            require(type(group) is Budget and group._parent in budgets, "a group's parent")
            require(not group._cancelled and group not in budgets, "a live group")
            budgets.add(group)
        for cls, members in ((Job, self.jobs), (Share, self.shares)):
            require(all(type(one) is cls and one._parent in budgets for one in members), "a job")
        require(all(job._live for job in self.jobs), "a job's state")
        require(all(callable(share._fn) for share in self.shares), "a share's function")
        serials = list(map(SERIAL, self.groups + self.jobs + self.shares))
        require(len(set(serials)) == len(serials), "the order of the jobs")
        require(max(serials, default=0) < self.next_serial, "the order of the jobs")
        require({*self.unstarted, *self.finished} <= set(self.jobs), "a job's place")
        require(set(self.due) <= set(self.shares), "a share's place")
        require(all(group in budgets and type(n) is int for group, n in self.opened), "a group")
        errors = (isinstance(error, Exception) and type(who) is str for error, who in self.errors)
        require(all(errors), "an error")

    def install(self, root: Budget) -> None:
        """Make this all that a budget holds. Owners must be in their schedule already."""
        table, budgets = root._table, [root, *self.groups]
        table.clear()
        table.set_position(self.tick, self.next_serial)
        table.deal = self.deal
        table.fitting.passes, table.fitting.max_wait = self.passes, self.max_wait
        root._max_jobs, root._max_started = self.max_jobs, self.max_started
        root._refused = self.refused
        for member in budgets + self.shares:
            member._unfile()
        for group in self.groups:
            group._open = True
            table.add_group(group, *self.periods.get(group._serial, (1, None)))
        for group, since in self.opened:
            table.periods.open(group, since)
        for share in self.shares:
            table.add_share(share, *self.periods[share._serial])
        for share in self.due:
            share._mark_due()
        if self.standings[0] == "lines 1":  # save format 1 has two fields of each job there
            for job, (kind, rank, _) in zip(self.jobs, self.standings[2], strict=True):
                job._kind, job._rank = str(kind), int(rank)
        table.refill(self.jobs, self.unstarted)
        table.queue.resume(self.standings, budgets, self.jobs)
        table.finished += self.finished
        for error, who in self.errors:
            table.report(error, who)

    def retiring(self, root: Budget) -> Callable[[], None]:
        """Return a function that stops a budget's work, and ends what is not in this too."""
        staying = {*self.groups, *self.jobs, *self.shares}
        return partial(_retire, [*_groups_in(root), *root._table.live.values()], staying)


def as_it_is(root: Budget) -> Callable[[], None]:
    """Return a function that undoes the `install` of records that are all new."""
    before, live = BudgetContents(root), root._table.live

    def undo() -> None:
        if root._table.live is not live:
            before.retiring(root)()
            before.install(root)

    return undo


def _retire(members: list[Any], staying: set[Any]) -> None:
    for one in members:
        if isinstance(one, Job):
            _stop_work(one)
        if one in staying:
            continue
        one._unfile()
        if isinstance(one, Budget):
            one._cancelled = True
            continue
        one._fn = None
        if isinstance(one, Job):
            one._state, one._live, one._result, one._error = "cancelled", False, None, None
            one._args, one._on_done = (), None
    for one in members:  # what is left to wake runs on frames, or in asyncio
        for wake in one._waiters if isinstance(one, Job) and not one._live else ():
            wake()


def _stop_work(job: Job[Any]) -> None:
    job._table.leave_executor(job)
    work, job._work = job._work, NO_WORK
    if job._owner is not None:
        job._owner._detach(job)
    if isinstance(work, Steps):
        drop(work.generator)
    elif work is not NO_WORK:
        with suppress(Exception):  # what it cleans up belongs to a game that is over
            work.cancel()


class _ContentsKind(RecordKind):
    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["errors"] = [
            [(storable(error, context), who) for error, who in errors]
            for errors in batch.columns["errors"]
        ]

    def clear(self, batch: Batch, context: Context) -> None:
        for contents in batch.objects:
            contents.retiring(contents.root)()


register(_ContentsKind("budget contents", BudgetContents, constant=["standings"]))
