"""The game's objects that a schedule's tasks and scripts refer to, kept up as those come and go.

A rollback puts tasks and scripts back by the undo journal, and the game's objects by a snapshot,
which must cover the gun in `once(gun.reload)` too. Going through every task for each snapshot
would make idle ones cost, so the table tells which have changed, and only those are read.
"""

from collections.abc import Iterable
from types import MethodType
from typing import Any

from evenframe._tasks.schedule import Schedule
from evenframe._tasks.script import Script
from evenframe._tasks.task import Task
from evenframe._tasks.waits import Delay
from evenframe.saving.graph.batch import ATOMS, Batch, Context, Kind
from evenframe.saving.kinds.records import register
from evenframe.saving.resume import Frozen, FrozenIterator
from evenframe.saving.resume.checkpoints import frame_or_coroutine

_EMPTY = ATOMS | {Delay, range}  # which lead to nothing that can change


class Referents:
    """It is its table's `watcher`, but only while there is a journal."""

    def __init__(self, schedule: Schedule) -> None:
        self.touched: dict[Task | Script[Any], None] = dict.fromkeys(schedule.tasks())
        self.objects: dict[int, Any] = {}  # by id, as are the counts
        self._counts: dict[int, int] = {}
        self._held: dict[Task | Script[Any], list[Any]] = {}

    @classmethod
    def of(cls, schedule: Schedule) -> "Referents":
        """Return a schedule's referents as they are now."""
        table = schedule._table
        referents: Referents = table.watcher or cls(schedule)
        if table.hooks.journal is not None:
            table.watcher = referents
        for holder in referents.touched:
            referents._read(holder)
        referents.touched = {}
        return referents

    def _read(self, holder: Task | Script[Any]) -> None:
        objects, counts = self.objects, self._counts
        for key in map(id, self._held.pop(holder, ())):
            counts[key] -= 1
            if not counts[key]:
                del counts[key], objects[key]
        if holder.done:
            return
        if isinstance(holder, Task):
            held = _unwrapped([holder._fn])
        else:
            held = _unwrapped([frame_or_coroutine(holder), holder._wait, holder._mark])
        self._held[holder] = held
        for one in held:
            objects[id(one)], counts[id(one)] = one, counts.get(id(one), 0) + 1

    def holder_of(self, one: object) -> str:
        """Name a task or a script that refers to an object, for an error."""
        for holder, held in self._held.items():
            if id(one) in map(id, held):
                return f"{'callback' if isinstance(holder, Task) else 'script'} {holder.name}"
        return "a task"


def _unwrapped(values: list[Any]) -> list[Any]:
    """Look inside the methods and frames that each task has of its own, for what many share."""
    found = []
    for value in values:  # which grows
        kind = type(value)
        if kind is MethodType:
            values += value.__self__, value.__func__
        elif kind is Frozen:
            values += value.function, value.awaited, *value.locals.values()
            values += (value.cells or {}).values()
        elif kind is FrozenIterator:
            values += value.parts
        elif kind not in _EMPTY:
            found.append(value)
    return found


class _ReferentsKind(Kind):
    fills = False

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        items = list(objects[0].objects.values())
        return [Batch(self, None, objects, {"items": items}, [len(items)])]

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<{holder.holder_of(list(holder.objects.values())[place])}>"


register(_ReferentsKind(), Referents)
