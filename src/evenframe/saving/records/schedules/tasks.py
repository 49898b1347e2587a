"""Periodic tasks, timers and countdowns."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from evenframe._checks import LARGEST
from evenframe._tasks.periods import Options, Period
from evenframe._tasks.task import Periodic, Repeat, Task, Timer
from evenframe._time.exact import GRAINS
from evenframe.saving.graph.batch import GONE, Batch, Context, Use
from evenframe.saving.kinds.records import Field, Fixed, Part, register, require


class _Tasks(Part):
    sees_gone = True

    def __init__(self, name: str, cls: type, fields: dict[str, Field] | None = None) -> None:
        constant = ("behind", "period", "longest period", "due", "delay")
        super().__init__(name, cls, fields, hooks="_scope._hooks", constant=constant)

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        for task in objects if cls is Periodic and not context.world_alone else ():
            task._table.following.settle()
            task._read_last_run()
        return super().read(cls, objects, context)

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        if context.use is Use.FILE:
            keys = {id(key): key for key in batch.columns["behind"]}.values()
            parts = {type(part) for key in keys for part in key}
            require(parts <= {int, float} and max(map(len, keys)) < 8, "the order of the tasks")
            require(self.cls is not Repeat or min(batch.columns["delay"]) > 0, "a countdown")
            context.lost += [task for task in batch.objects if task._fn is GONE]

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        return {}  # the callbacks of the live ones are among the `Referents`

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<callback {holder.name}>" if column == "callback" else f".{column}"


class _Options(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        require(made.stage in (0, 1) and made.cost > 0, "a task's stage or cost")
        require(all(isinstance(link, str | Task) for link in made.after), "a link")


class _Periods(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        require(1 <= made.ticks <= LARGEST**2 and made.grains > 0, "a period")
        require(made.timed or made.grains == GRAINS * made.ticks // 1, "a period")
        Period.__init__(made, made.timed, made.grains, made.ticks, made.label)


_DELAY: dict[str, Field] = {"delay": ("_delay", int, Fraction)}  # a property, to save memory

register(_Options("options", Options))
register(_Periods("period", Period, constant=["ticks"]))
register(_Tasks("timer", Timer, _DELAY))
register(_Tasks("countdown", Repeat, _DELAY))
register(_Tasks("periodic task", Periodic))
