"""The records of scripts, and of what they wait for."""

from collections.abc import Iterable
from fractions import Fraction
from functools import partial
from types import CoroutineType, NoneType
from typing import Any

from evenframe._tasks.owners import Waitable
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import Scope
from evenframe._tasks.script import Script
from evenframe._tasks.waits import NEXT_TICK, Delay, Ending, First, Tween, Until, Wait
from evenframe.saving._trust import is_listed
from evenframe.saving.graph.batch import GONE, Batch, Context, Use
from evenframe.saving.kinds.records import Fixed, Part, register, require, set_each, storable
from evenframe.saving.kinds.waiting import drop, thawed
from evenframe.saving.records.schedules.scopes import schedules_of
from evenframe.saving.records.schedules.tasks import end_if_gone
from evenframe.saving.resume import Frozen, Kept, NotResumable, freeze
from evenframe.saving.resume.checkpoints import Checkpoint

_BLANKS = {
    "_waiters": (), "_dependents": None, "_quick": False, "_running": False, "_tick_key": 0,
    "_time_key": 0, "_tick_lag": 0, "_time_lag": 0, "_coroutine": None, "_last_frozen": None,
}  # fmt: skip


_NEVER = (object(), object(), object())
_NESTED = frozenset({Frozen, Kept})


async def _nothing() -> None:
    """Stands in a script whose code is gone, until it is cancelled."""


class _Scripts(Part):
    made_from = ("schedule",)
    sees_gone = True

    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["schedule"] = schedules_of(batch.columns["group"])
        batch.columns["frame"] = _frames(batch.objects, context)
        if any(batch.columns["error"]):
            batch.columns["error"] = [
                one._error if one._waiters else storable(one._error, context)
                for one in batch.objects
            ]

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        waits, results = [one._wait for one in objects], [one._result for one in objects]
        return {"frame": _frames(objects, context), "wait": waits, "result": results}

    def make(self, batch: Batch, context: Context) -> list[Any]:
        scripts = super().make(batch, context)
        set_each(scripts, **_BLANKS)
        for script, schedule in zip(scripts, batch.columns["schedule"], strict=True):
            script._hooks = schedule._hooks
        return scripts

    def clear(self, batch: Batch, context: Context) -> None:
        for script, frame in zip(batch.objects, batch.columns["frame"], strict=True):
            coroutine, mark, its_frame = script._last_frozen or _NEVER
            if (
                its_frame is not frame
                or mark is not script._mark
                or coroutine is not script._coroutine
            ):
                drop(script._coroutine)
                script._coroutine = None

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        context.last.append(partial(self._thaw, batch.objects, batch.columns["frame"], context))

    @staticmethod
    def _thaw(scripts: list[Any], frames: list[Any], context: Context) -> None:
        for script, frame in zip(scripts, frames, strict=True):
            if script._coroutine is None and frame is not None:
                script._coroutine = frame if frame is GONE else thawed(frame, context)
        for script in scripts if context.use is Use.FILE else ():
            if script._coroutine is GONE or script._wait is GONE:
                end_if_gone(script, GONE, context)
                drop(script._coroutine)
                script._coroutine, script._wait, script._mark = _nothing(), NEXT_TICK, 0
                context.undo.append(script._coroutine.close)
            if script._result is GONE or script._error is GONE:
                script._result, script._error = None, None
            require(type(script._coroutine) in (CoroutineType, NoneType), "a script's coroutine")
            require(script._state in ("waiting", "done", "failed", "cancelled"), "a script's state")

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<script {holder.name}>" if column == "frame" else f".{column}"


def _frames(scripts: list[Any], context: Context) -> list[Any]:
    """Freeze scripts. Most sleep from one snapshot to the next, and are frozen only once.

    A script that waits for a delay has not run as long as its mark is the same.
    """
    frames, remember = [], context.use is Use.SNAPSHOT
    for script in scripts:
        coroutine, mark, frame = script._last_frozen or _NEVER
        if mark is not script._mark or coroutine is not script._coroutine:
            frame = _frame_of(script._coroutine, context)
            keeps = remember and type(script._wait) is Delay and _is_all_its_own(frame)
            script._last_frozen = (script._coroutine, script._mark, frame) if keeps else None
        frames.append(frame)
    return frames


def _frame_of(coroutine: Any, context: Context) -> Any:
    if type(coroutine) is Checkpoint:
        return coroutine._frozen
    try:
        return coroutine and freeze(coroutine, context.frozen)
    except NotResumable:
        return coroutine  # which is then refused, with its path


def _is_all_its_own(frame: Any) -> bool:
    """Whether no other code can move it on: it has no iterators, and shares no variables."""
    while type(frame) is Frozen and not frame.cells:
        if not _NESTED.isdisjoint(map(type, frame.locals.values())):
            return False
        frame = frame.awaited
    return frame is None or type(frame) is Delay


class _Delays(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        Delay.__init__(made, made.timed, made.length)


class _Tweens(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        shared = isinstance(made.obj, type) and is_listed(made.obj)
        require(not shared and not made.name.startswith("__"), "the attribute of a tween")


class _Endings(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        require(isinstance(made.target, Waitable), "what a script awaits")


class _Firsts(Fixed):
    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        parts = [part for first in objects for part in first.parts]
        return [Batch(self, cls, objects, {"items": parts}, [len(one.parts) for one in objects])]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(First, map(tuple, batch.ragged())))


_SCRIPT: dict[str, Any] = {
    "schedule": ("", Schedule),
    "group": ("_scope", Scope),
    "serial": ("_serial", int),
    "name": ("_name", str),
    "parent": ("_parent", Script, NoneType),
    "is helper": ("_is_helper", bool),
    "state": ("_state", str),
    "closed": ("_cancelled", bool),
    "result": ("_result",),
    "error": ("_error", Exception, NoneType),
    "frame": ("", Frozen, NoneType),
    "wait": ("_wait", Wait),
    "mark": ("_mark",),
    "woken": ("_woken", bool),
    "paused": ("_paused", bool),
    "paused ticks": ("_paused_ticks", int),
    "paused time": ("_paused_time", int),
}
_DELAY: dict[str, Any] = {"in seconds": ("timed", bool), "length": ("length", int, Fraction)}
_TWEEN: dict[str, Any] = {
    "object": ("obj",),
    "attribute": ("name", str),
    "to": ("to",),
    "grains": ("grains", int),
    "ease": ("ease",),
}

register(
    _Scripts(
        "script",
        Script,
        _SCRIPT,
        hooks="_hooks",
        unsaved=" ".join(["_hooks", *_BLANKS]),
        lasting=("group", "serial", "name", "is helper"),
    )
)
register(_Delays("delay", Delay, _DELAY, unsaved="whole_ticks", constant=["length"]))
register(Fixed("until", Until, {"condition": ("condition",)}))
register(_Tweens("tween", Tween, _TWEEN))
register(_Endings("ending", Ending, {"target": ("target",)}))
register(_Firsts("first", First, {"items": ("", Wait)}, unsaved="parts"))
