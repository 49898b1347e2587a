"""What a saved game holds of a `Detail`."""

from typing import Any

from numpy import ndarray

from evenframe._tasks.schedule import Schedule
from evenframe._tasks.task import Periodic
from evenframe.crowd import Crowd
from evenframe.lod._detail import Detail
from evenframe.lod._levels import Ladder, Level, checked
from evenframe.lod._subjects import Members, Tasks
from evenframe.saving.graph.batch import Batch, Context
from evenframe.saving.kinds.records import Part, Record, register
from evenframe.saving.records.schedules import end_if_gone, schedules_of

_FIELDS: dict[str, Any] = {
    "schedule": ("", Schedule),
    "task": ("_task", Periodic),
    "score": ("_score",),
    "levels": ("_levels", tuple),
    "hysteresis": ("", float),
    "ticks": ("_ticks", int),
    "pressure": ("_pressure", int),
    "scoring": ("_scoring", tuple),
    "shedding": ("_shedding", tuple),
    "standings": ("_ladder.standings", ndarray),
    "scores": ("_ladder._scores", ndarray),
    "holders": ("_ladder._holders", dict),
    "subjects": ("", Crowd, list),
    "free places": ("", list),
}


class _Details(Part):
    made_from = ("schedule",)
    sees_gone = True

    def work_out(self, batch: Batch, context: Context) -> None:
        details, columns = batch.objects, batch.columns
        columns["schedule"] = schedules_of([task._scope for task in columns["task"]])
        columns["hysteresis"] = [detail._ladder._hysteresis for detail in details]
        columns["subjects"] = list(map(_subjects, details))
        columns["free places"] = [getattr(detail._subjects, "_free", []) for detail in details]

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        held = [list(held) if type(held) is list else held for held in map(_subjects, objects)]
        return super().games_own(objects, context) | {"subjects": held}

    def make(self, batch: Batch, context: Context) -> list[Any]:
        details = super().make(batch, context)
        for detail, schedule in zip(details, batch.columns["schedule"], strict=True):
            detail._hooks = schedule._hooks
        return details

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
        for detail in batch.objects:
            end_if_gone(detail._task, detail._score, context)


def _subjects(detail: Detail) -> Any:
    subjects = detail._subjects
    return subjects.crowd if isinstance(subjects, Members) else subjects._entries


register(
    _Details(
        "detail",
        Detail,
        _FIELDS,
        hooks="_hooks",
        unsaved="_hooks _subjects _ladder.exempt _ladder._levels _ladder._hysteresis "
        "_ladder._inner _ladder._outer",
        methods={"run": "_run", "forget": "_forget"},
    )
)
register(Record("level", Level, {name: (name,) for name in ("ticks", "below", "cap", "sheds")}))
