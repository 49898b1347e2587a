"""What a saved game holds of a crowd.

The order in which `update` gets its indices depends on where members sit, so the seats are saved.
"""

import threading
from types import NoneType
from typing import Any

from numpy import ndarray

from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import Scope
from evenframe._tasks.task import Periodic
from evenframe.crowd._crowd import Crowd
from evenframe.crowd._wheel import Wheel
from evenframe.saving.graph.batch import Batch, Context
from evenframe.saving.kinds.records import Part, register
from evenframe.saving.records.schedules import end_if_gone, schedules_of

_FIELDS: dict[str, Any] = {
    "schedule": ("", Schedule),
    "group": ("_scope", Scope),
    "task": ("_task", Periodic),
    "update": ("_update",),
    "executor": ("_executor",),
    "chunk size": ("_chunk_size", int),
    "usual period": ("_usual_period", int, NoneType),
    "size": ("_size", int),
    "count": ("_count", int),
    "periods": ("_periods", ndarray),
    "changed": ("_changed", list),
    "changed on": ("_changed_on", int),
    "removed": ("_removed", list),
    "on remove": ("_on_remove",),
    "tick": ("_wheel._tick", int),
    "first row by period": ("_wheel._first_row", ndarray),
    "members by period": ("_wheel._total", ndarray),
    "rows": ("_wheel._row_count", int),
    "period by row": ("_wheel._period", ndarray),
    "turn by row": ("_wheel._turn", ndarray),
    "rank by row": ("_wheel._rank", ndarray),
    "members by row": ("_wheel._rows.count", ndarray),
    "used by row": ("_wheel._rows._used", ndarray),
    "start by row": ("_wheel._rows._start", ndarray),
    "room by row": ("_wheel._rows._room", ndarray),
    "fresh by row": ("_wheel._rows._fresh", ndarray),
    "stirred by row": ("_wheel._rows._stirred", ndarray),
    "seats": ("_wheel._rows._end", int),
    "member by seat": ("_wheel._rows._members", ndarray),
    "wait by seat": ("_wheel._rows._waits", ndarray),
    "row by page": ("_wheel._rows._page_row", ndarray),
    "seat by member": ("_wheel._rows._seat", ndarray),
    "seconds by wait": ("_wheel._owed._seconds", ndarray),
    "dt": ("_wheel._owed._dt", float),
    "ticks with that dt": ("_wheel._owed._alike", int),
}


class _Crowds(Part):
    made_from = ("schedule",)
    sees_gone = True

    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["schedule"] = schedules_of(batch.columns["group"])

    def make(self, batch: Batch, context: Context) -> list[Any]:
        crowds = super().make(batch, context)
        for crowd, schedule in zip(crowds, batch.columns["schedule"], strict=True):
            crowd._hooks, crowd._lock = schedule._hooks, threading.RLock()
            crowd._wheel = Wheel(schedule._hooks)
        return crowds

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        for crowd in batch.objects:
            end_if_gone(crowd._task, crowd._update, context)


register(
    _Crowds(
        "crowd", Crowd, _FIELDS, hooks="_hooks", unsaved="_hooks _lock", methods={"run": "_run"}
    )
)
