"""The records of a group, and of a schedule that works alone."""

from fractions import Fraction
from functools import partial
from typing import Any

from evenframe._tasks.records import ScopeRecord
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import _DEEPEST, Group, Scope
from evenframe.saving.graph.batch import Batch, Context, Refused, Use
from evenframe.saving.kinds.records import Part, register, require
from evenframe.saving.records.schedules.contents import Contents


def schedules_of(scopes: list[Any]) -> list[Any]:
    """Return the schedule that each scope is, or is in."""
    found = {}
    for scope in dict.fromkeys(scopes):
        top = scope
        while top._parent is not None:
            top = top._parent
        found[scope] = top
    if len(found) == 1:
        return [top] * len(scopes)
    return list(map(found.__getitem__, scopes))


class _Schedules(Part):
    """That of a loop is no record, but one of the loop's named parts."""

    def work_out(self, batch: Batch, context: Context) -> None:
        if any(schedule._table.ticking for schedule in batch.objects):
            raise Refused("is a schedule in the middle of a tick")
        batch.columns["contents"] = list(map(Contents, batch.objects))
        batch.columns["on error"] = [one._table.dispatch.failures.handler for one in batch.objects]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        schedules = super().make(batch, context)
        for schedule in schedules:
            Schedule.__init__(schedule)
        return schedules

    def fill(self, batch: Batch, context: Context) -> None:
        rows = zip(batch.objects, batch.columns["contents"], batch.columns["on error"], strict=True)
        context.schedules += [partial(self._install, *row, context.use) for row in rows]

    @staticmethod
    def _install(schedule: Schedule, contents: Contents, on_error: Any, use: Use) -> None:
        schedule._table.dispatch.failures.handler = on_error
        if use is Use.FILE:
            contents.check(schedule)
        contents.install(schedule)
        contents.end_lost()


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
        require(list(map(type, group._origin)) == [int] * 4, "a group's time")
        require(group._scale >= 0 and group._pace >= 0, "a group's time scale")
        scope = group
        for _ in range(_DEEPEST):
            if (scope := scope._parent)._parent is None:
                break
        require(scope._parent is None and scope._table is group._table, "a group's parent")


_GROUP: dict[str, Any] = {
    "schedule": ("", Schedule),
    "parent": ("_parent", Scope),
    "name": ("_name", str),
    "executor": ("_executor",),
    "paused": ("_paused", bool),
    "time scale": ("_scale", int, Fraction),
    "cancelled": ("_cancelled", bool),
    "running": ("_running", bool),
    "pace": ("_pace", int, Fraction),
    "origin": ("_origin", tuple),
}
_FILING = (
    "_table _hooks _buckets _depth _groups _host _large _members _parallel _dependents _scripts"
)
_OF_A_GROUP = " ".join(spec[0] for spec in _GROUP.values())

register(
    _Groups(
        "group",
        Group,
        _GROUP,
        hooks="_hooks",
        unsaved=_FILING,
        constant=("time scale", "pace", "origin"),
    )
)
register(
    _Schedules(
        "schedule",
        Schedule,
        {"contents": ("", Contents), "on error": ("",)},
        hooks="_hooks",
        unsaved=f"{_FILING} {_OF_A_GROUP} _busy _driven",
    )
)
