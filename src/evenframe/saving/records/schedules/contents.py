"""`ScheduleContents`: a schedule's clock and all that is live in it, taken out and put back."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from typing import Any

from evenframe._checks import LARGEST
from evenframe._state import record
from evenframe._state.record import state
from evenframe._tasks import groups
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import Group
from evenframe._tasks.script import Script
from evenframe._tasks.script_table import ScriptTable
from evenframe._tasks.task import Task
from evenframe._tasks.waits import NEXT_TICK, Several
from evenframe.saving.graph.batch import Batch, Context
from evenframe.saving.kinds.records import RecordKind, register, require
from evenframe.saving.kinds.waiting import drop

_MOST_WAITS = 100_000  # inside `first` and `all`, beyond ten for each script


def _live_in(schedule: Schedule) -> tuple[list[Any], list[Any], list[Any]]:
    """Return a schedule's groups, the outer first, and its tasks and scripts, the oldest first."""
    table = schedule._table
    tasks, scripts = table.live_tasks(schedule), table.scripts.live
    return list(schedule._walk())[1:], sorted(tasks, key=SERIAL), sorted(scripts, key=SERIAL)


class ScheduleContents(record.Record):
    """It refers to the groups, tasks and scripts, and copies none."""

    schedule: Schedule = state("schedule")
    tick: int = state("tick")
    time: int = state("time")
    skew: int = state("skew")
    rate: Fraction = state("tick rate")
    last_serial: int = state("last serial")
    measuring: bool = state("measuring")
    groups: list[Any] = state("groups")
    tasks: list[Any] = state("tasks")
    scripts: list[Any] = state("scripts")
    offsets: dict[int, int] = state("offsets")  # where periods in seconds have slid to, by serial
    stale: list[Any] = state("to reorder")
    astray: list[Any] = state("out of phase")

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, table = schedule, schedule._table
        table.following.settle()
        table.scripts.thaw()
        self.tick, self.time, self.skew = table.number, table.time, table.skew
        self.rate, self.last_serial = table.rate, table.serial
        self.measuring = table.dispatch.measuring
        self.groups, self.tasks, self.scripts = _live_in(schedule)
        self.offsets = {
            task._serial: task._bucket.offset_in(task._scope)
            for task in table.periodic
            if task._period.timed and task._bucket is not None
        }
        self.stale, self.astray = list(table.order.stale), list(table.following.astray)

    def check(self, schedule: Schedule) -> None:
        """Raise unless this, from a file, may be installed in a schedule."""
        require(self.schedule is schedule, "a schedule's place")
        require(self.tick >= 0 and Fraction(1, LARGEST) <= self.rate <= LARGEST, "the clock")
        scopes: set[Any] = {schedule}
        for group in self.groups:
            require(type(group) is Group and group._parent in scopes, "a group's parent")
            require(not group._cancelled and group not in scopes, "a live group")
            scopes.add(group)
        for cls, members in ((Task, self.tasks), (Script, self.scripts)):
            require(all(isinstance(one, cls) and one._scope in scopes for one in members), "a task")
            serials = list(map(SERIAL, members))
            require(serials == sorted(set(serials)), "the order of the tasks")
            require(max(serials, default=0) <= self.last_serial, "the order of the tasks")
        require(all(callable(task._fn) for task in self.tasks), "a callback")
        require(all(one._live and one._coroutine for one in self.scripts), "a script")
        linked = [id(task._options) for task in self.tasks if task._options.after]
        require(len(set(linked)) == len(linked), "a link")
        waits = [script._wait for script in self.scripts]
        for wait in waits:  # parts can be shared, so a small file can hold very many
            waits += wait.parts if isinstance(wait, Several) else ()
            require(len(waits) <= _MOST_WAITS + 10 * len(self.scripts), "so many waits")
        require(all(type(pair) is tuple and type(pair[1]) is bool for pair in self.stale), "a link")
        links = [link for link, _ in self.stale] + self.astray
        require(all(isinstance(link, str | Task) for link in links), "a link")
        require(set(map(type, self.offsets.values())) <= {int}, "a phase")

    def retiring(self, schedule: Schedule) -> Callable[[], None]:
        """Return a function that ends, in silence, what a schedule holds now and this does not."""
        pairs = zip(_live_in(schedule), (self.groups, self.tasks, self.scripts), strict=True)
        others = [set() if live == own else set(live).difference(own) for live, own in pairs]
        return partial(_retire, schedule._table.scripts, *others)

    def install(self, schedule: Schedule) -> None:
        """Make this all that a schedule holds."""
        table = schedule._table
        table.clear()
        table.number, table.time, table.serial = self.tick, self.time, self.last_serial
        table._set_rate(self.rate, self.skew)
        table.dispatch.measuring = self.measuring
        schedule._empty()
        for group in self.groups:
            group._empty()
            groups.enter(group)
        table.enter_loaded(self.tasks, self.offsets)
        table.order.stale = dict.fromkeys(self.stale)
        table.following.astray = dict.fromkeys(self.astray)
        for script in self.scripts:
            table.scripts.enter(script)


def as_it_is(schedule: Schedule) -> Callable[[], None]:
    """Return a function that undoes the `install` of records that are all new."""
    table = schedule._table
    before, measuring = vars(table).copy(), table.dispatch.measuring
    held = (schedule._groups, schedule._buckets, schedule._scripts)

    def undo() -> None:
        vars(table).update(before)
        table.dispatch.measuring = measuring
        schedule._groups, schedule._buckets, schedule._scripts = held

    return undo


def _retire(
    old: ScriptTable, groups: Iterable[Any], tasks: Iterable[Any], scripts: Iterable[Any]
) -> None:
    for script in old.live:
        old.disconnect(script)
    for task in tasks:
        task._fn, task._entry = task.name, None
    for group in groups:
        group._cancelled = True
        group._empty()
    for script in scripts:
        drop(script._coroutine)
        script._coroutine = script._frozen = None
        script._state, script._cancelled, script._wait = "cancelled", True, NEXT_TICK
    for ended in (*tasks, *scripts):  # what is left to wake runs on frames, or in asyncio
        for wake in getattr(ended, "_waiters", ()):
            wake()


class _ScheduleContentsKind(RecordKind):
    def clear(self, batch: Batch, context: Context) -> None:
        for contents in batch.objects:
            contents.retiring(contents.schedule)()


register(_ScheduleContentsKind("schedule contents", ScheduleContents))
