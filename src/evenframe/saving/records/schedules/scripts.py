"""Scripts, and what they wait for."""

from collections.abc import Iterable
from functools import partial
from types import CoroutineType, NoneType
from typing import Any

from evenframe._tasks.owners import Waitable
from evenframe._tasks.script import Script
from evenframe._tasks.tween import Tween
from evenframe._tasks.waits import (
    NEXT_TICK,
    All,
    Delay,
    Emission,
    Ending,
    First,
    Signal,
    Until,
    Wait,
)
from evenframe.saving._trust import is_listed
from evenframe.saving.graph.batch import GONE, Batch, Context, Refused, Use, joined
from evenframe.saving.kinds.records import Fixed, RecordKind, register, require, storable
from evenframe.saving.kinds.waiting import drop, thawed
from evenframe.saving.records.schedules.scopes import Scoped
from evenframe.saving.resume import Frozen
from evenframe.saving.resume.checkpoints import frame_or_coroutine


async def _nothing() -> None:
    """Stands in a script whose code is gone, until it is cancelled."""


class _Scripts(Scoped):
    def work_out(self, batch: Batch, context: Context) -> None:
        super().work_out(batch, context)
        scripts, columns = batch.objects, batch.columns
        columns["frame"] = [
            one._frozen or frame_or_coroutine(one, context.frozen) for one in scripts
        ]
        if any(columns["error"]):  # one that a script is about to get must stay what it is
            columns["error"] = [
                one._error if one._waiters else storable(one._error, context) for one in scripts
            ]

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        return {"result": [one._result for one in objects]}  # the rest is among the `Referents`

    def clear(self, batch: Batch, context: Context) -> None:
        for script, frame in zip(batch.objects, batch.columns["frame"], strict=True):
            if frame is None or script._frozen is not frame:  # or else it has slept since then
                drop(script._coroutine)
                script._coroutine = script._frozen = None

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
                context.lost.append(script)
                drop(script._coroutine)
                script._coroutine, script._wait, script._mark = _nothing(), NEXT_TICK, 0
                context.undo.append(script._coroutine.close)
            if script._result is GONE or script._error is GONE:
                script._result, script._error = None, None
            require(type(script._coroutine) in (CoroutineType, NoneType), "a script's coroutine")
            require(script._state in ("waiting", "done", "failed", "cancelled"), "a script's state")
            require(type(script._parent) in (Script, NoneType), "a script's parent")

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<script {holder.name}>" if column == "frame" else f".{column}"


class _Waits(Fixed):
    def complete(self, made: Any, context: Context) -> None:
        if type(made) is Delay:
            Delay.__init__(made, made.timed, made.length)
        elif type(made) is Tween:
            shared = isinstance(made.obj, type) and is_listed(made.obj)
            require(not shared and not made.name.startswith("__"), "the attribute of a tween")
        else:
            require(isinstance(made.target, Waitable), "what a script awaits")


class _Signals(RecordKind):
    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        """A copy of a script waits for a copy of its signal, which code cannot reach by name."""
        if context.use is not Use.SNAPSHOT:
            if "global signals" not in context.notes:
                context.notes["global signals"] = context.game.globals_of_type(Signal)
            if not context.notes["global signals"].keys().isdisjoint(map(id, objects)):
                raise Refused(
                    "is a Signal in a global variable or a class attribute, so its copy would "
                    "never be emitted: make it an attribute of the world"
                )
        return super().read(cls, objects, context)


class _Severals(Fixed):
    """The parts are a row's items, and no tuple of their own."""

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        parts = [one.parts for one in objects]
        return [Batch(self, cls, objects, {"items": joined(parts)}, list(map(len, parts)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(self.cls, map(tuple, batch.ragged())))


register(_Scripts("script", Script, {"frame": ("", Frozen, NoneType)}))
register(_Waits("delay", Delay, constant=["length"]))
register(_Waits("tween", Tween))
register(_Waits("ending", Ending))
register(Fixed("until", Until))
register(Fixed("emission", Emission))
register(_Signals("signal", Signal))
register(_Severals("first", First, {"items": ("parts", Wait)}))
register(_Severals("all", All, {"items": ("parts", Wait)}))
