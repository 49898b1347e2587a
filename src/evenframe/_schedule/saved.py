"""What a saved game holds of a schedule, and filing it again. See docs/save-format.md.

A record holds what was asked for, and how far that has come. Buckets, heaps, loads and the index of
links are worked out again, so a later release may file tasks in any way.
"""

from collections import deque
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from operator import attrgetter
from types import NoneType
from typing import Any

from evenframe._base.checks import LARGEST
from evenframe._base.exact import GRAINS
from evenframe._base.failures import name_of
from evenframe._codec.graph.batch import GONE, Batch, Context, Refused, Use
from evenframe._codec.graph.records import Part, Record, register, set_each
from evenframe._schedule.agenda import Agenda
from evenframe._schedule.links import Links
from evenframe._schedule.owners import SERIAL
from evenframe._schedule.periods import Options, Period
from evenframe._schedule.placing import Loads
from evenframe._schedule.records import FROZEN, PeriodicRecord, ScopeRecord, TaskRecord
from evenframe._schedule.schedule import Schedule
from evenframe._schedule.scope import _DEEPEST, Group, Scope
from evenframe._schedule.table import _LARGE
from evenframe._schedule.task import Periodic, Task, Timer

_NUMBER = (int, float)
_PACE = (int, Fraction)
_TYPES_OF_ORIGIN = (int,) * 4


def require(holds: object, what: str) -> None:
    """Refuse a file whose records no game can have written."""
    if not holds:
        raise ValueError(f"{what} is impossible")


def schedules_of(scopes: list[Any]) -> list[Any]:
    """Return the schedule that each scope is, or is in."""
    found = {}
    for scope in set(scopes):
        top = scope
        while top._parent is not None:
            top = top._parent
        found[scope] = top
    return list(map(found.__getitem__, scopes))


def end_if_gone(task: Task, fn: object, context: Context) -> None:
    """See that a task ends, if a function that it calls has been lost in a patch."""
    if fn is GONE:
        context.notes.setdefault("lost tasks", []).append(task)


class Tasks:
    """A schedule's clock, and all that is live in it."""

    __slots__ = (
        "astray", "groups", "last_serial", "lost", "measuring", "offsets", "rate", "schedule",
        "skew", "stale", "tasks", "tick", "time",
    )  # fmt: skip

    def __init__(self, schedule: Schedule) -> None:
        table = schedule._table
        self.schedule = schedule
        self.tick, self.time, self.skew, self.rate = (
            table.number,
            table.time,
            table.skew,
            table.rate,
        )
        self.last_serial, self.measuring = table.serial, table.dispatch.measuring
        self.groups = list(schedule._walk())[1:]
        self.tasks: list[Any] = live_tasks(schedule)
        self.offsets = {
            task._serial: task._bucket.offset_in(task._scope)
            for task in table.periodic
            if task._period.timed and task._bucket is not None
        }
        self.stale, self.astray = list(table.links.stale), list(table.links.astray)
        self.lost: list[Task] = []

    def retire_others(self, schedule: Schedule) -> Callable[[], None]:
        """Return a function that ends, in silence, what is live in a schedule and not in this."""
        groups = set(schedule._walk()).difference([schedule], self.groups)
        return partial(_retire, set(live_tasks(schedule)).difference(self.tasks), groups)

    def check(self, schedule: Schedule) -> None:
        """Raise unless this, from a file, is a schedule that may be installed in one."""
        require(self.schedule is schedule, "a schedule's place")
        require(self.tick >= 0 and Fraction(1, LARGEST) <= self.rate <= LARGEST, "the clock")
        scopes: set[Any] = {schedule}
        for group in self.groups:
            require(type(group) is Group and group._parent in scopes, "a group's parent")
            require(not group._cancelled and group not in scopes, "a live group")
            scopes.add(group)
        serials = list(map(SERIAL, self.tasks))
        require(len(set(serials)) == len(serials), "the order of the tasks")
        require(max(serials, default=0) <= self.last_serial, "the order of the tasks")
        for task in self.tasks:
            require(isinstance(task, Task) and task._scope in scopes, "a task's group")
            require(task._fn is GONE or callable(task._fn), "a task's callback")
        links = [link for link, _ in self.stale]
        require(all(isinstance(link, str | Task) for link in links + self.astray), "a link")

    def install(self, schedule: Schedule) -> None:
        """Make this all that a schedule holds. What it held before is left as it is."""
        table = schedule._table
        table.number, table.time, table.serial = self.tick, self.time, self.last_serial
        table._set_rate(self.rate, self.skew)
        table.dispatch.measuring = self.measuring
        table.ticking, table.pending, table.pending_groups = False, {}, {}
        table.lined_up = [deque(), deque()]  # an error may have left a tick open
        table.periodic, table.agenda, table.loads, table.links = {}, Agenda(), Loads(), Links()
        schedule._groups, schedule._buckets, schedule._dependents = {}, {}, None
        self._file_groups()
        for task in self.tasks:
            task._entry = None
            if isinstance(task, PeriodicRecord):
                task._listed_as = task._bucket = None
                if not task._flags & FROZEN:
                    task._bucket = table._bucket_for(task, self.offsets.get(task._serial))
            table._index(task, 1)
        table.links.stale, table.links.astray = (
            dict.fromkeys(self.stale),
            dict.fromkeys(self.astray),
        )
        for group in self.groups:
            if len(group._members or ()) >= _LARGE or len(group._groups) >= _LARGE:
                table._mark_large(group)

    def end_lost(self) -> None:
        """End the tasks whose callbacks a patch has removed."""
        for task in [task for task in self.tasks if task._fn is GONE] + self.lost:
            if not task._ended() and task._scope._table is self.schedule._table:
                task._table._end(task)

    def _file_groups(self) -> None:
        for group in self.groups:
            parent = group._parent
            assert parent is not None
            parent._groups[group] = None
            group._groups, group._buckets, group._members, group._dependents = {}, {}, {}, None
            group._depth, group._large = parent._depth + 1, False
            group._parallel = parent._parallel if group._executor is None else group
            apart = group._paused or group._scale != 1 or group._executor is not None
            group._host = group if apart else parent._host


def live_tasks(schedule: Schedule) -> list[Any]:
    table = schedule._table
    found: set[Any] = set(table.periodic)
    for heap in (table.agenda.tick_alarms, table.agenda.time_alarms):
        found.update(e[2] for e in heap._entries + heap._unswept if e[2]._entry is e)
    for scope in schedule._walk():
        found.update(scope._members or ())
    return sorted(found, key=SERIAL)


def _retire(tasks: Iterable[TaskRecord], groups: Iterable[ScopeRecord]) -> None:
    for task in tasks:
        task._fn, task._entry = name_of(task._fn), None
    for group in groups:
        group._cancelled = True
        group._groups, group._buckets, group._members, group._dependents = {}, {}, {}, None


def as_it_is(schedule: Schedule) -> Callable[[], None]:
    """Return a function that undoes the `install` of records that are all new."""
    table = schedule._table
    before, measuring = vars(table).copy(), table.dispatch.measuring
    held = (schedule._groups, schedule._buckets, schedule._dependents)

    def undo() -> None:
        vars(table).update(before)
        table.dispatch.measuring = measuring
        schedule._groups, schedule._buckets, schedule._dependents = held

    return undo


class _TaskLists(Record):
    def clear(self, batch: Batch, context: Context) -> None:
        for state in batch.objects:
            state.retire_others(state.schedule)()

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        set_each(batch.objects, lost=context.notes.setdefault("lost tasks", []))


class _Schedules(Part):
    """A schedule that works alone. That of a loop is one of the loop's named parts."""

    def work_out(self, batch: Batch, context: Context) -> None:
        if any(schedule._table.ticking for schedule in batch.objects):
            raise Refused("is a schedule in the middle of a tick")
        batch.columns["tasks"] = list(map(Tasks, batch.objects))
        batch.columns["on error"] = [one._table.dispatch.failures.handler for one in batch.objects]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        schedules = super().make(batch, context)
        for schedule in schedules:
            Schedule.__init__(schedule)
        return schedules

    def fill(self, batch: Batch, context: Context) -> None:
        rows = zip(batch.objects, batch.columns["tasks"], batch.columns["on error"], strict=True)
        context.last += [partial(self._install, *row, context.use) for row in rows]

    @staticmethod
    def _install(schedule: Schedule, tasks: Tasks, on_error: Any, use: Use) -> None:
        schedule._table.dispatch.failures.handler = on_error
        if use is Use.FILE:
            tasks.check(schedule)
        tasks.install(schedule)
        tasks.end_lost()


class _Groups(Part):
    made_from = ("schedule",)

    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["schedule"] = schedules_of(batch.objects)

    def make(self, batch: Batch, context: Context) -> list[Any]:
        groups = super().make(batch, context)
        for group, schedule in zip(groups, batch.columns["schedule"], strict=True):
            ScopeRecord.__init__(group, schedule._table, schedule, "", None)
        return groups

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        if context.use is Use.FILE:
            context.last += [partial(self._check, group) for group in batch.objects]

    @staticmethod
    def _check(group: Any) -> None:
        require(tuple(map(type, group._origin)) == _TYPES_OF_ORIGIN, "a group's time")
        require(group._scale >= 0 and group._pace >= 0, "a group's time scale")
        scope = group
        for _ in range(_DEEPEST):
            scope = scope._parent or scope
        require(scope._parent is None and scope._table is group._table, "a group's parent")


class _TaskKind(Part):
    sees_gone = True

    def make(self, batch: Batch, context: Context) -> list[Any]:
        tasks = super().make(batch, context)
        set_each(tasks, _entry=None)
        return tasks

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        if context.use is Use.FILE:
            parts = {type(part) for key in set(batch.columns["behind"]) for part in key}
            require(parts.issubset(_NUMBER), "the order of the tasks")

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        return {"callback": list(map(attrgetter("_fn"), objects))}

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<callback {holder.name}>" if column == "callback" else f".{column}"


class _Periodics(_TaskKind):
    def work_out(self, batch: Batch, context: Context) -> None:
        since, since_tick = batch.columns["last time"], batch.columns["last tick"]
        for row, task in enumerate(batch.objects):
            if since[row] is None and not task._ended():  # it shares its bucket's
                scope, bucket = task._scope, task._bucket
                since[row], since_tick[row] = bucket.since, bucket.since_tick
                if bucket.host is not scope:
                    since[row] += scope._now() - bucket.host._now()
                    since_tick[row] += scope._ticks() - bucket.host._ticks()
            elif since[row] is None:
                since[row] = 0

    def make(self, batch: Batch, context: Context) -> list[Any]:
        tasks = super().make(batch, context)
        set_each(tasks, _bucket=None, _listed_as=None, _index=0, _measured_ns=0)
        return tasks


class _Constant(Record):
    """Objects that never change, so a snapshot leaves them alone."""

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        return [] if context.use is Use.SNAPSHOT else super().read(cls, objects, context)

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        for one in batch.objects if context.use is Use.FILE else ():
            if isinstance(one, Options):
                require(one.stage in (0, 1) and one.cost > 0, "a task's stage or cost")
                require(all(isinstance(link, str | Task) for link in one.after), "a link")
            else:
                self._complete(one)

    @staticmethod
    def _complete(period: Any) -> None:
        ticks, grains, timed = period.ticks, period.grains, period.timed
        require(1 <= ticks <= LARGEST**2 and grains > 0, "a period")
        require(timed or grains == GRAINS * ticks // 1, "a period")
        step = ticks if type(ticks) is int and not timed else 0
        set_each([period], rank=float(ticks), step=step)


_TASK: dict[str, Any] = {
    "group": ("_scope", Scope),
    "serial": ("_serial", int),
    "callback": ("_fn",),
    "options": ("_options", Options),
    "flags": ("_flags", int),
    "behind": ("_behind", tuple),
    "paused ticks": ("_paused_ticks", int),
    "last time": ("_since", int),
}
_TIMER = _TASK | {"due": ("_due", int, NoneType)}
_PERIODIC: dict[str, Any] = _TASK | {
    "last tick": ("_since_tick", int),
    "period": ("_period", Period),
    "phase": ("_phase", int),
    "longest period": ("_longest", Period, NoneType),
}
_GROUP: dict[str, Any] = {
    "schedule": ("", Schedule),
    "parent": ("_parent", Scope),
    "name": ("_name", str),
    "executor": ("_executor",),
    "paused": ("_paused", bool),
    "time scale": ("_scale", *_PACE),
    "cancelled": ("_cancelled", bool),
    "running": ("_running", bool),
    "pace": ("_pace", *_PACE),
    "origin": ("_origin", tuple),
}
_TASKS: dict[str, Any] = {
    "schedule": ("schedule", Schedule),
    "tick": ("tick", int),
    "time": ("time", int),
    "skew": ("skew", int),
    "tick rate": ("rate", Fraction),
    "last serial": ("last_serial", int),
    "measuring": ("measuring", bool),
    "groups": ("groups", list),
    "tasks": ("tasks", list),
    "offsets": ("offsets", dict),
    "to reorder": ("stale", list),
    "out of phase": ("astray", list),
}
_OPTIONS: dict[str, Any] = {
    "stage": ("stage", int),
    "urgency": ("urgency", float),
    "cost": ("cost", int),
    "name": ("name", str, NoneType),
    "after": ("after", tuple),
}
_PERIOD: dict[str, Any] = {
    "in seconds": ("timed", bool),
    "grains": ("grains", int),
    "ticks": ("ticks", *_PACE),
    "label": ("label", str),
}
_FILING = "_table _seams _buckets _depth _groups _host _large _members _parallel _dependents"
_IN_SCOPE: dict[str, Any] = {
    "seams": "_scope._seams",
    "constant": ("behind", "period", "longest period"),
}

register(_TaskLists("tasks", Tasks, _TASKS, unsaved="lost"))
register(_Constant("options", Options, _OPTIONS))
register(_Constant("period", Period, _PERIOD, unsaved="rank step"))
register(_TaskKind("timer", Timer, _TIMER, unsaved="_entry", **_IN_SCOPE))
register(
    _Periodics(
        "periodic task",
        Periodic,
        _PERIODIC,
        unsaved="_entry _bucket _index _listed_as _measured_ns",
        **_IN_SCOPE,
    )
)
register(
    _Groups(
        "group",
        Group,
        _GROUP,
        seams="_seams",
        unsaved=_FILING,
        constant=("time scale", "pace", "origin"),
    )
)
register(
    _Schedules(
        "schedule",
        Schedule,
        {"tasks": ("", Tasks), "on error": ("",)},
        seams="_seams",
        unsaved=" ".join([_FILING, "_busy _driven", *(spec[0] for spec in _GROUP.values())]),
    )
)
