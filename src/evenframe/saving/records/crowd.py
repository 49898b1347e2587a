"""What a saved game holds of a crowd.

The order in which `update` gets its indices depends on where members sit, so the seats are saved.
"""

import threading
from typing import Any

from evenframe._tasks.schedule import Schedule
from evenframe.crowd._crowd import Crowd
from evenframe.crowd._owed import Owed
from evenframe.crowd._rows import Rows
from evenframe.crowd._wheel import Wheel
from evenframe.saving.graph.batch import GONE, Batch, Context
from evenframe.saving.kinds.records import declared, register
from evenframe.saving.records.schedules import Scoped


class _Crowds(Scoped):
    def prepare(self, made: Any, schedule: Schedule) -> None:
        made._lock, made._wheel = threading.RLock(), Wheel(schedule._hooks)

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        context.lost += [crowd._task for crowd in batch.objects if crowd._update is GONE]


_INNER = (
    declared(Wheel, "_wheel.") | declared(Rows, "_wheel._rows.") | declared(Owed, "_wheel._owed.")
)
register(_Crowds("crowd", Crowd, _INNER, methods={"run": "_run"}))
