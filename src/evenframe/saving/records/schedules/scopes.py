"""Groups, and a schedule that works alone."""

from functools import partial
from typing import Any

from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import DEEPEST, Group, Scope
from evenframe.saving.graph.batch import Batch, Context, Refused, Use
from evenframe.saving.kinds.records import Field, Part, register, require
from evenframe.saving.records.schedules.contents import ScheduleContents


class Scoped(Part):
    """A class whose objects cannot be made before their schedule, which gives them their hooks."""

    made_from = ("schedule",)
    sees_gone = True

    def __init__(
        self, name: str, cls: type, fields: dict[str, Field] | None = None, **more: Any
    ) -> None:
        fields = {"schedule": ("", Schedule), **(fields or {})}
        super().__init__(name, cls, fields, hooks="_hooks", **more)

    def scopes(self, batch: Batch) -> list[Any]:
        """Return the scope that each object is in."""
        return batch.columns["group"]

    def work_out(self, batch: Batch, context: Context) -> None:
        scopes, tops = self.scopes(batch), {}
        for scope in set(scopes):
            tops[scope] = scope
            while tops[scope]._parent is not None:
                tops[scope] = tops[scope]._parent
        batch.columns["schedule"] = list(map(tops.__getitem__, scopes))

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made = super().make(batch, context)
        for one, schedule in zip(made, batch.columns["schedule"], strict=True):
            one._hooks = schedule._hooks
            self.prepare(one, schedule)
        return made

    def prepare(self, made: Any, schedule: Schedule) -> None:
        """Give a new object what else is not saved."""


class _Groups(Scoped):
    sees_gone = False

    def scopes(self, batch: Batch) -> list[Any]:
        return batch.objects

    def prepare(self, made: Any, schedule: Schedule) -> None:
        Scope.__init__(made, schedule._table, schedule)

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        if context.use is Use.FILE:
            context.last += [partial(self._check, group) for group in batch.objects]

    @staticmethod
    def _check(group: Any) -> None:
        require(list(map(type, group._origin)) == [int] * 4, "a group's time")
        require(group._scale >= 0 and group._pace >= 0, "a group's time scale")
        scope = group
        for _ in range(DEEPEST):
            if (scope := scope._parent)._parent is None:
                break
        require(type(scope) is Schedule and scope._table is group._table, "a group's parent")


class _Schedules(Part):
    """That of a loop is no record, but one of the loop's named parts."""

    def __init__(self) -> None:
        super().__init__("schedule", Schedule, hooks="_hooks")
        # The fields that it shares with a group never change in a schedule.
        self.attributes, self.fields = {}, {"contents": (ScheduleContents,), "on error": None}
        self.unsaved = frozenset(Schedule._fields)

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        return {}

    def work_out(self, batch: Batch, context: Context) -> None:
        if any(schedule._table.ticking for schedule in batch.objects):
            raise Refused("is a schedule in the middle of a tick")
        batch.columns["contents"] = list(map(ScheduleContents, batch.objects))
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
    def _install(schedule: Schedule, contents: ScheduleContents, on_error: Any, use: Use) -> None:
        schedule._table.dispatch.failures.handler = on_error
        if use is Use.FILE:
            contents.check(schedule)
        contents.install(schedule)


register(_Groups("group", Group, constant=("time scale", "pace", "origin")))
register(_Schedules())
