"""`Contents`: a schedule's clock and all that is live in it, taken out of its table and put in."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from operator import attrgetter
from typing import Any

from evenframe._checks import LARGEST
from evenframe._state.failures import name_of
from evenframe._tasks.agenda import Agenda
from evenframe._tasks.links import Links
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.placing import Loads
from evenframe._tasks.records import FROZEN, ON_TIME_HEAP, TIMED, PeriodicRecord
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import Group
from evenframe._tasks.script import Script
from evenframe._tasks.script_table import ScriptTable
from evenframe._tasks.table import _LARGE, Table
from evenframe._tasks.task import Task, Timer
from evenframe._tasks.waits import NEXT_TICK, Delay, First
from evenframe.saving.graph.batch import Batch, Context, exhaust
from evenframe.saving.kinds.records import Record, register, require, set_each
from evenframe.saving.kinds.waiting import drop

_MOST_WAITS = 100_000  # inside `first`, beyond ten for each script


def live_in(schedule: Schedule) -> tuple[list[Any], list[Any], list[Any]]:
    """Return a schedule's groups, the outer first, and its tasks and its scripts, in no order."""
    table, groups = schedule._table, list(schedule._walk())[1:]
    tasks = [*table.periodic, *table.paused, *(task for task in table.pending if not task._ended())]
    tasks += table.agenda.tick_alarms.members() + table.agenda.time_alarms.members()
    tasks += [task for group in groups if not group._pace for task in group._members or ()]
    return groups, list(dict.fromkeys(tasks)), list(table.scripts.live)


class Contents:
    """It refers to the groups, tasks and scripts, and copies none."""

    __slots__ = (
        "astray", "groups", "last_serial", "lost", "measuring", "offsets", "rate", "schedule",
        "scripts", "skew", "stale", "tasks", "tick", "time",
    )  # fmt: skip

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, table = schedule, schedule._table
        table.catch_up()
        while table.scripts._frozen:
            table.scripts._thaw(next(iter(table.scripts._frozen)))
        self.tick, self.time, self.skew = table.number, table.time, table.skew
        self.rate, self.last_serial = table.rate, table.serial
        self.measuring = table.dispatch.measuring
        self.groups, self.tasks, self.scripts = live_in(schedule)
        self.tasks.sort(key=SERIAL)
        self.scripts.sort(key=SERIAL)
        self.offsets = {
            task._serial: task._bucket.offset_in(task._scope)
            for task in table.periodic
            if task._period.timed and task._bucket is not None
        }
        self.stale, self.astray = list(table.links.stale), list(table.links.astray)
        self.lost: list[Task | Script[Any]] = []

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
        require(all(one._state == "waiting" and one._coroutine for one in self.scripts), "a script")
        linked = [id(task._options) for task in self.tasks if task._options.after]
        require(len(set(linked)) == len(linked), "a link")
        waits = [script._wait for script in self.scripts]
        for wait in waits:  # parts can be shared, so a small file can hold very many
            waits += wait.parts if type(wait) is First else ()
            require(len(waits) <= _MOST_WAITS + 10 * len(self.scripts), "so many waits")
        require(all(type(pair) is tuple and type(pair[1]) is bool for pair in self.stale), "a link")
        links = [link for link, _ in self.stale] + self.astray
        require(all(isinstance(link, str | Task) for link in links), "a link")
        require(set(map(type, self.offsets.values())) <= {int}, "a phase")

    def retiring(self, schedule: Schedule) -> Callable[[], None]:
        """Return a function that ends, in silence, what a schedule holds now and this does not."""
        pairs = zip(live_in(schedule), (self.groups, self.tasks, self.scripts), strict=True)
        others = [set() if live == own else set(live).difference(own) for live, own in pairs]
        return partial(_retire, schedule._table.scripts, *others)

    def install(self, schedule: Schedule) -> None:
        """Make this all that a schedule holds."""
        table = schedule._table
        _empty(table, schedule)
        table.number, table.time, table.serial = self.tick, self.time, self.last_serial
        table._set_rate(self.rate, self.skew)
        table.dispatch.measuring = self.measuring
        for group in self.groups:
            _file_group(group)
        for task in _file_plain_timers(self.tasks, table):
            task._entry = None
            if isinstance(task, PeriodicRecord):
                task._listed_as = task._bucket = None
                if not task._flags & FROZEN:
                    task._bucket = table._bucket_for(task, self.offsets.get(task._serial))
            table._index(task, 1)
        table.links.stale = dict.fromkeys(self.stale)
        table.links.astray = dict.fromkeys(self.astray)
        for script in _file_sleepers(self.scripts, table):
            table.scripts.index(script, 1)
        for group in self.groups:
            if len(group._members) >= _LARGE or len(group._groups) >= _LARGE:
                table._mark_large(group)

    def end_lost(self) -> None:
        """End the tasks and scripts whose code a patch has removed or changed."""
        for one in self.lost:
            if one._scope._table is self.schedule._table:
                one.cancel()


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


def _empty(table: Table, schedule: Schedule) -> None:
    """Give a table new queues. The old ones stay whole, and an open tick goes with them."""
    table.periodic, table.paused, table.pending, table.pending_groups = {}, {}, {}, {}
    table.agenda, table.loads, table.links, table.lags = Agenda(), Loads(), Links(), {}
    table.scripts = ScriptTable(table, table.dispatch.failures, table.scripts._now_ns)
    table.ticking, table.lined_up, table._stages = False, [False, False], [deque(), deque()]
    schedule._groups, schedule._buckets, schedule._scripts = {}, {}, None


def _file_group(group: Any) -> None:
    parent = group._parent
    parent._groups[group] = None
    group._groups, group._buckets, group._members, group._scripts = {}, {}, {}, None
    group._depth, group._large = parent._depth + 1, False
    group._parallel = parent._parallel if group._executor is None else group
    apart = group._paused or group._scale != 1 or group._executor is not None
    group._host = group if apart else parent._host


def _file_plain_timers(tasks: list[Any], table: Table) -> Iterator[Any]:
    """Do what `Table._index` does for the usual timer, in a third of the time. Yield the rest."""
    in_seconds: list[Any] = []
    in_ticks: list[Any] = []
    timed = TIMED | ON_TIME_HEAP
    for task in tasks:
        scope, options, flags = task._scope, task._options, task._flags
        usual = type(task) is Timer and scope._pace == 1 and type(task._due) is int
        if not usual or (flags and flags != timed) or options.name or options.after:
            yield task
        elif scope._members is None:
            task._entry = entry = (task._due, task._serial, task)
            (in_seconds if flags else in_ticks).append(entry)
        else:
            scope._members[task] = task._entry = None
            table.agenda.set_alarm(task)
    table.agenda.time_alarms.adopt(in_seconds)
    table.agenda.tick_alarms.adopt(in_ticks)


def _file_sleepers(scripts: list[Any], table: Table) -> Iterator[Any]:
    """Do what `ScriptTable.index` does for a script that sleeps at full pace. Yield the rest."""
    filing, number, time = table.scripts, table.number, table.time
    scope: Any = None
    for script in scripts:
        wait, mark = script._wait, script._mark
        if scope is not script._scope:
            scope = script._scope
            usual, tick_lag, time_lag = (
                scope._pace == 1,
                number - scope._ticks(),
                time - scope._now(),
            )
            scope._scripts = scope._scripts or {}
        unusual = script._paused or script._woken or script._parent or script._dependents
        if not usual or unusual or type(wait) is not Delay or type(mark) is not int:
            yield script
            continue
        script._tick_lag = tick_lag + script._paused_ticks
        script._time_lag = time_lag + script._paused_time
        key = mark + (script._time_lag if wait.timed else script._tick_lag)
        if key <= (time if wait.timed else number):
            yield script
            continue
        filing.live[script] = scope._scripts[script] = None
        script._running = script._quick = True
        if not wait.timed:
            filing._file_on_tick(script, key)
        elif (slot := filing.by_time.get(key)) is None:
            filing._file_at_time(script, key)
        else:
            script._time_key, slot[script] = key, None


def _retire(
    old: ScriptTable, groups: Iterable[Any], tasks: Iterable[Any], scripts: Iterable[Any]
) -> None:
    for script in list(old._listening):
        old._listen(script, False)
    for script in filter(attrgetter("_parent"), old.live):
        script._parent._detach(script)  # type: ignore[union-attr]
    for task in tasks:
        task._fn, task._entry = name_of(task._fn), None
    for group in groups:
        group._cancelled = True
        group._groups, group._buckets, group._members, group._scripts = {}, {}, {}, None
    for script in scripts:
        coroutine, script._coroutine = script._coroutine, None
        script._state, script._cancelled, script._wait = "cancelled", True, NEXT_TICK
        drop(coroutine)
    for ended in (*tasks, *scripts):  # what is left to wake runs on frames, or in asyncio
        exhaust(wake() for wake in getattr(ended, "_waiters", ()))


class _Kind(Record):
    def clear(self, batch: Batch, context: Context) -> None:
        for contents in batch.objects:
            contents.retiring(contents.schedule)()

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        set_each(batch.objects, lost=context.notes.setdefault("lost", []))


_FIELDS: dict[str, Any] = {
    "schedule": ("schedule", Schedule),
    "tick": ("tick", int),
    "time": ("time", int),
    "skew": ("skew", int),
    "tick rate": ("rate", Fraction),
    "last serial": ("last_serial", int),
    "measuring": ("measuring", bool),
    "groups": ("groups", list),
    "tasks": ("tasks", list),
    "scripts": ("scripts", list),
    "offsets": ("offsets", dict),
    "to reorder": ("stale", list),
    "out of phase": ("astray", list),
}
register(_Kind("schedule contents", Contents, _FIELDS, unsaved="lost"))
