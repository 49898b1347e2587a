"""The records of periodic tasks, timers and countdowns."""

from collections.abc import Iterable
from fractions import Fraction
from operator import attrgetter
from types import NoneType
from typing import Any

from evenframe._checks import LARGEST
from evenframe._tasks.periods import Options, Period
from evenframe._tasks.scope import Scope
from evenframe._tasks.task import Periodic, Repeat, Task, Timer
from evenframe._time.exact import GRAINS
from evenframe.saving.graph.batch import GONE, Batch, Context, Use
from evenframe.saving.kinds.records import Fixed, Part, register, require, set_each


def end_if_gone(handle: Any, code: object, context: Context) -> None:
    """See that a task or a script ends, if code that it needs has been lost in a patch."""
    if code is GONE:
        context.notes.setdefault("lost", []).append(handle)


class _Tasks(Part):
    sees_gone = True
    blanks: dict[str, Any] = {"_entry": None, "_waiters": ()}  # noqa: RUF012

    def make(self, batch: Batch, context: Context) -> list[Any]:
        tasks = super().make(batch, context)
        set_each(tasks, **self.blanks)
        return tasks

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        if context.use is Use.FILE:
            keys = {id(key): key for key in batch.columns["behind"]}.values()
            parts = {type(part) for key in keys for part in key}
            require(parts <= {int, float} and max(map(len, keys)) < 8, "the order of the tasks")
            for task in batch.objects if context.missing else ():
                end_if_gone(task, task._fn, context)

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        return {"callback": list(map(attrgetter("_fn"), objects))}

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<callback {holder.name}>" if column == "callback" else f".{column}"


class _Countdowns(_Tasks):
    blanks = _Tasks.blanks | {"_firings": 0}

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        require(min(batch.columns["delay"]) > 0, "a countdown's period")


class _Periodics(_Tasks):
    blanks = {"_entry": None, "_bucket": None, "_listed_as": None, "_index": 0, "_measured_ns": 0}  # noqa: RUF012

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        for table in {task._scope._table for task in objects}:
            table.catch_up()
        return super().read(cls, objects, context)

    def work_out(self, batch: Batch, context: Context) -> None:
        since, since_tick = batch.columns["last time"], batch.columns["last tick"]
        for row, task in enumerate(batch.objects):
            if since[row] is not None:
                continue
            if task._ended():
                since[row] = 0
                continue
            scope, bucket = task._scope, task._bucket  # whose last run it shares
            since[row], since_tick[row] = bucket.since, bucket.since_tick
            if bucket.host is not scope:
                since[row] += scope._now() - bucket.host._now()
                since_tick[row] += scope._ticks() - bucket.host._ticks()


class _Options(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        require(made.stage in (0, 1) and made.cost > 0, "a task's stage or cost")
        require(all(isinstance(link, str | Task) for link in made.after), "a link")


class _Periods(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        ticks, grains, timed = made.ticks, made.grains, made.timed
        require(1 <= ticks <= LARGEST**2 and grains > 0, "a period")
        require(timed or grains == GRAINS * ticks // 1, "a period")
        set_each([made], rank=float(ticks), step=ticks if type(ticks) is int and not timed else 0)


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
_TIMER: dict[str, Any] = _TASK | {
    "due": ("_due", int, Fraction, NoneType),
    "delay": ("_delay", int, Fraction),
    "outcome": ("_outcome", tuple, NoneType),
}
_COUNTDOWN: dict[str, Any] = _TIMER | {
    "times": ("_times", int, NoneType),
    "times left": ("_left", int, NoneType),
}
_PERIODIC: dict[str, Any] = _TASK | {
    "last tick": ("_since_tick", int),
    "period": ("_period", Period),
    "phase": ("_phase", int),
    "detail": ("_detail", Periodic, NoneType),
    "shift": ("_shift", int),
    "longest period": ("_longest", Period, NoneType),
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
    "ticks": ("ticks", int, Fraction),
    "label": ("label", str),
}

register(_Options("options", Options, _OPTIONS))
register(_Periods("period", Period, _PERIOD, unsaved="rank step", constant=["ticks"]))
for kind, name, cls, fields in (
    (_Tasks, "timer", Timer, _TIMER),
    (_Countdowns, "countdown", Repeat, _COUNTDOWN),
    (_Periodics, "periodic task", Periodic, _PERIODIC),
):
    constant = ("behind", "period", "longest period", "due", "delay")
    unsaved = " ".join([*kind.blanks, *(("_length", "_set_at") if "delay" in fields else ())])
    hints = {"constant": constant, "lasting": ("group", "serial")}
    register(kind(name, cls, fields, hooks="_scope._hooks", unsaved=unsaved, **hints))
