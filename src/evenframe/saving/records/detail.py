"""What a saved game holds of a `Detail`."""

from typing import Any

from evenframe.crowd import Crowd
from evenframe.lod._detail import Detail
from evenframe.lod._levels import Ladder, Level, checked
from evenframe.lod._subjects import Members, Tasks
from evenframe.saving.graph.batch import GONE, Batch, Context
from evenframe.saving.kinds.records import Field, RecordKind, declared, register
from evenframe.saving.records.schedules import Scoped


class _Details(Scoped):
    def scopes(self, batch: Batch) -> list[Any]:
        return [task._scope for task in batch.columns["task"]]

    def work_out(self, batch: Batch, context: Context) -> None:
        super().work_out(batch, context)
        details, columns = batch.objects, batch.columns
        columns["subjects"] = list(map(_subjects, details))
        columns["free places"] = [getattr(detail._subjects, "_free", []) for detail in details]

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        held = [list(held) if type(held) is list else held for held in map(_subjects, objects)]
        return super().games_own(objects, context) | {"subjects": held}

    def fill(self, batch: Batch, context: Context) -> None:
        context.last.append(lambda: self._fill(batch, context))  # it reads its levels and lists

    def _fill(self, batch: Batch, context: Context) -> None:
        rows = (
            batch.columns[name]
            for name in ("task", "levels", "hysteresis", "subjects", "free places")
        )
        for detail, task, levels, margin, subjects, free in zip(batch.objects, *rows, strict=True):
            detail._ladder = Ladder(detail._hooks, checked(levels), margin)
            if isinstance(subjects, Crowd):
                detail._subjects = Members(subjects)
                continue
            detail._subjects = tasks = Tasks(task, detail._forget)
            tasks._entries, tasks._free = subjects, free
            tasks._places = {entry[0]: at for at, entry in enumerate(subjects) if entry is not None}
        super().fill(batch, context)
        context.lost += [detail._task for detail in batch.objects if detail._score is GONE]


def _subjects(detail: Detail) -> Any:
    subjects = detail._subjects
    return subjects.crowd if isinstance(subjects, Members) else subjects._entries


_WORKED_OUT: dict[str, Field] = {"subjects": ("", Crowd, list), "free places": ("", list)}
_METHODS = {"run": "_run", "forget": "_forget"}
register(_Details("detail", Detail, declared(Ladder, "_ladder.") | _WORKED_OUT, methods=_METHODS))
register(RecordKind("level", Level, {name: (name,) for name in ("ticks", "below", "cap", "sheds")}))
