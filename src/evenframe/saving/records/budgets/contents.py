"""`Contents`: all that is live in a tree of budgets, taken out of its table and put in."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evenframe._checks import LARGEST
from evenframe._jobs.budget import Budget
from evenframe._jobs.job import Job
from evenframe._jobs.records import NO_WORK, BudgetRecord
from evenframe._jobs.share import Share
from evenframe._jobs.table import JobTable
from evenframe._jobs.work import Steps
from evenframe._tasks.owners import SERIAL
from evenframe.saving.graph.batch import Batch, Context
from evenframe.saving.kinds.records import Record, register, require, set_each, storable
from evenframe.saving.kinds.waiting import drop
from evenframe.saving.records.budgets import standings


def _groups_in(root: BudgetRecord) -> list[Any]:
    groups = list(root._groups)
    for group in groups:
        groups += group._groups
    return groups


class Contents:
    """It refers to the groups, jobs and shares, and copies none."""

    __slots__ = (
        "deal", "due", "errors", "finished", "groups", "jobs", "lost", "max_jobs", "max_started",
        "max_wait", "next_serial", "opened", "passes", "periods", "refused", "root", "shares",
        "standings", "tick", "unstarted",
    )  # fmt: skip

    def __init__(self, root: Budget) -> None:
        self.root, table = root, root._table
        self.tick, self.next_serial, self.deal = table.number, table.next_serial, table.deal
        self.passes, self.max_wait = table.fitting.passes, table.fitting.max_wait
        self.max_jobs, self.max_started = root._max_jobs, root._max_started
        self.refused = root._refused
        self.groups, live = _groups_in(root), sorted(table.live.values(), key=SERIAL)
        self.jobs: list[Any] = [one for one in live if isinstance(one, Job)]
        self.shares: list[Any] = [one for one in live if isinstance(one, Share)]
        self.periods = {
            one._serial: (one._timer._period.ticks, one._timer._phase)
            for one in self.groups + self.shares
            if one._timer is not None
        }
        self.due = [
            share
            for share in self.shares
            if share in share._budget._due and share._called_on is None
        ]
        self.opened = [pair for pair in table._opened if not pair[0]._cancelled]
        self.unstarted = [job for job in self.jobs if job._ticket is not None]
        self.finished = [job for job in table._finished if job._live]
        self.errors = list(table._errors)
        self.standings = standings.take(table, [root, *self.groups], self.jobs)
        self.lost: list[Any] = []

    def check(self, root: Budget) -> None:
        """Raise unless this, from a file, may be installed in a budget."""
        require(self.root is root, "a budget's place")
        require(min(self.max_jobs, self.max_started, self.max_wait) > 0, "a budget's limit")
        budgets: set[Any] = {root}
        for group in self.groups:
            require(type(group) is Budget and group._above in budgets, "a group's parent")
            require(not group._cancelled and group not in budgets, "a live group")
            require(group._depth == group._above._depth + 1 or group._above is root, "a group")
            budgets.add(group)
        for cls, members in ((Job, self.jobs), (Share, self.shares)):
            require(all(type(one) is cls and one._budget in budgets for one in members), "a job")
        require(all(job._live for job in self.jobs), "a job's state")
        require(all(callable(share._fn) for share in self.shares), "a share's function")
        serials = list(map(SERIAL, self.groups + self.jobs + self.shares))
        require(len(set(serials)) == len(serials), "the order of the jobs")
        require(max(serials, default=0) < self.next_serial, "the order of the jobs")
        listed = [*self.unstarted, *self.finished, *self.due, *(group for group, _ in self.opened)]
        require(all(isinstance(one, Job | Share | Budget) for one in listed), "a job's place")
        require(all(type(p) is tuple and len(p) == 2 for p in self.periods.values()), "a period")
        require({*self.unstarted, *self.finished} <= set(self.jobs), "a job's place")
        require(set(self.due) <= set(self.shares), "a share's place")
        require(all(group in budgets and type(n) is int for group, n in self.opened), "a group")
        require(
            all(isinstance(error, Exception) and type(who) is str for error, who in self.errors),
            "an error",
        )

    def retiring(self, root: Budget) -> Callable[[], None]:
        """Return a function that stops a budget's work, and ends what is not in this too."""
        staying = {*self.groups, *self.jobs, *self.shares}
        return partial(_retire, [*_groups_in(root), *root._table.live.values()], staying)

    def install(self, root: Budget) -> None:
        """Make this all that a budget holds. Owners must be in their schedule already."""
        table = root._table
        _empty(table, root)
        table.set_position(self.tick, self.next_serial)
        table.fitting.passes, table.fitting.max_wait = self.passes, self.max_wait
        root._max_jobs, root._max_started = self.max_jobs, self.max_started
        root._refused, table.deal = self.refused, self.deal
        standings.before_queueing(self.standings, table, self.jobs)
        for group in self.groups:
            is_open = group._open
            table.add_group(group, *self.periods.get(group._serial, (1, None)))
            group._open = is_open or group._timer is None
        for share in self.shares:
            table.next_serial = share._serial
            table.add_share(share, *self.periods[share._serial])
        table.next_serial = self.next_serial
        for share in self.due:
            table._share_falls_due(share, 0)
        self._admit_jobs(table)
        standings.after_queueing(self.standings, table, [root, *self.groups], self.jobs)
        table.live = dict(sorted(table.live.items()))
        table._opened, table._finished = list(self.opened), deque(self.finished)
        for error, who in self.errors:
            table.report(error, who)

    def _admit_jobs(self, table: JobTable) -> None:
        """Those that had a place under `max_started` come first, and keep it."""
        budgets, waiting = [self.root, *self.groups], set(self.unstarted)
        limits = [budget._max_started for budget in budgets]
        for budget in budgets:
            budget._max_started, budget._shuffled = LARGEST, True
        for job in self.jobs:
            if job not in waiting:
                table._admit(job)
                if not job._unfinished:
                    table._stop(job)
        for budget, limit in zip(budgets, limits, strict=True):
            budget._max_started = limit
        for job in self.unstarted:
            table._admit(job)

    def end_lost(self) -> None:
        """End the jobs and shares whose code a patch has removed or changed."""
        for one in self.lost:
            if one._table is self.root._table:
                one.cancel()


def as_it_is(root: Budget) -> Callable[[], None]:
    """Return a function that undoes the `install` of records that are all new."""
    table, before = root._table, vars(root._table).copy()
    names = [name for cls in BudgetRecord.__mro__[:-1] for name in vars(cls)["__slots__"]]
    held = {name: getattr(root, name) for name in names if name != "__weakref__"}

    def undo() -> None:
        if table.live is not before["live"]:
            _retire(list(table.live.values()), set())
        vars(table).update(before)
        set_each([root], **held)

    return undo


def _empty(table: JobTable, root: Budget) -> None:
    """Give a table new queues. The old ones stay whole."""
    blank = JobTable(table.hooks, table.failures, table.now_ns, table.unit, table.is_paused)
    blank.driving_task, blank.worker_timeout = table.driving_task, table.worker_timeout
    blank.threads = table.threads
    vars(table).update(vars(blank))
    floor_ns = root._floor_ns  # a loop's setting
    BudgetRecord.__init__(root, None, root._weight, root._serial, root._name)
    root._floor_ns = floor_ns


def _retire(members: list[Any], staying: set[Any]) -> None:
    for one in members:
        if isinstance(one, Job):
            _stop_work(one)
        if one in staying:
            continue
        if isinstance(one, Budget):
            BudgetRecord.__init__(one, one._above, one._weight, one._serial, one._name)
            one._cancelled = True
            continue
        one._fn = one._entry = None
        if isinstance(one, Job):
            one._state, one._live, one._result, one._error = "cancelled", False, None, None
            one._args, one._on_done = (), None
    for one in members:  # what is left to wake runs on frames, or in asyncio
        for wake in one._waiters if isinstance(one, Job) and not one._live else ():
            wake()


def _stop_work(job: Any) -> None:
    work, job._work = job._work, NO_WORK
    if job._owner is not None:
        job._owner._detach(job)
    if isinstance(work, Steps):
        drop(work.generator)
    elif work is not NO_WORK:
        with suppress(Exception):  # what it cleans up belongs to a game that is over
            work.cancel()


class _Kind(Record):
    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["errors"] = [
            [(storable(error, context), who) for error, who in errors]
            for errors in batch.columns["errors"]
        ]

    def clear(self, batch: Batch, context: Context) -> None:
        for contents in batch.objects:
            contents.retiring(contents.root)()

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        set_each(batch.objects, lost=context.notes.setdefault("lost work", []))


_FIELDS: dict[str, Any] = {
    "budget": ("root", Budget),
    "tick": ("tick", int),
    "next serial": ("next_serial", int),
    "deal": ("deal", int),
    "passes": ("passes", int),
    "max wait": ("max_wait", int),
    "max jobs": ("max_jobs", int),
    "max started": ("max_started", int),
    "refused": ("refused", int),
    "groups": ("groups", list),
    "jobs": ("jobs", list),
    "shares": ("shares", list),
    "periods": ("periods", dict),
    "due shares": ("due", list),
    "open groups": ("opened", list),
    "unstarted": ("unstarted", list),
    "finished": ("finished", list),
    "errors": ("errors", list),
    "standings": ("standings", tuple),
}
register(_Kind("budget contents", Contents, _FIELDS, unsaved="lost", constant=["standings"]))
