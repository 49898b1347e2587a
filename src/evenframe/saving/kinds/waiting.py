"""Coroutines, generators and iterators. Each is frozen into plain data, and thawed from that."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat
from types import CoroutineType, FunctionType, GeneratorType, NoneType
from typing import Any

from evenframe.saving._errors import Missing
from evenframe.saving.graph.batch import GONE, Batch, Context, Kind, Refused, Turn, Use, joined
from evenframe.saving.resume import (
    FREEZABLE,
    CannotResume,
    Frozen,
    FrozenIterator,
    NotResumable,
    abandon,
    freeze,
    thaw,
)
from evenframe.saving.resume.patches import parsed
from evenframe.saving.resume.state import plan_of

_MOST_SKIPPED = 200_000_000  # entries of dicts and deques, to bring their iterators into place
_MOST_ARGUMENTS = 255
_MOST_VERSIONS = 8  # of one function in a file, as when a module was reloaded


def frozen(running: Any, context: Context) -> Frozen | FrozenIterator:
    """Freeze something once for a whole graph. Raises `NotResumable`."""
    return freeze(running, context.frozen)


def thawed(state: Frozen | FrozenIterator, context: Context) -> Any:
    """Thaw something once for a whole graph. It is `GONE` if it does not fit a patch."""
    if context.use is not Use.FILE:
        return thaw(state, context.thawed)
    if sum(map(len, context.notes.pop("counted", ()))) > _MOST_SKIPPED:
        raise ValueError("its iterators would take too long to bring into place")
    try:
        running = thaw(state, context.thawed)
    except CannotResume as error:
        if error.__cause__ is not None:
            raise
        context.missing.append(_missing(state, str(error)))
        return GONE
    context.undo.append(lambda: drop(running))
    return running


def _missing(state: Frozen | FrozenIterator, cause: str) -> Missing:
    """Describe a script or a job that cannot go on, so that the game can start it again."""
    if not isinstance(state, Frozen):
        return Missing(f"an iterator: {cause}", "iterator")
    code = getattr(state.function, "__code__", None)
    plan = code and plan_of(code)
    shape = parsed(state.shape) or (plan and parsed(plan.shape))  # today's, for format 1
    if not shape:
        return Missing(f"a script or a job: {cause}", "script")
    values: list[Any] = []
    for name in shape.parameters[:_MOST_ARGUMENTS]:
        value = state.locals.get(name.lstrip("*"))
        values += value[:_MOST_ARGUMENTS] if name[0] == "*" and type(value) is tuple else [value]
    arguments = [
        None if one is GONE or type(one) in (Frozen, FrozenIterator) else one for one in values
    ]
    text = f"{shape.kind} {shape.name}: {cause}"
    return Missing(text, str(shape.kind), str(shape.name), *arguments)


def drop(running: Any) -> None:
    """Let go of a coroutine or a generator, with none of its clean-up if it is resumable."""
    if type(running) in (CoroutineType, GeneratorType):
        with suppress(Exception):  # what it cleans up belongs to a game that is over
            abandon(running)


class _Running(Kind):
    name = "running"
    fields = {"state": (Frozen, FrozenIterator)}  # noqa: RUF012
    made_from = ("state",)
    fills = False
    make_turn = Turn.READ
    renewed = needs_code = nests = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        try:
            states = list(map(freeze, objects, repeat(context.frozen)))
        except NotResumable as error:
            raise Refused(f"cannot be saved: {error}") from None
        return [Batch(self, cls, objects, {"state": states})]

    def clear(self, batch: Batch, context: Context) -> None:
        for running in batch.objects + context.notes.pop("renewed", []):
            drop(running)

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made = [thawed(state, context) for state in batch.columns["state"]]
        context.notes.setdefault("renewed", []).extend(made)
        return made

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return ""


class _Frozen(Kind):
    """A function at one of its waits. The keys and items are its local variables."""

    name = "frame"
    fields = {  # noqa: RUF012
        "function": (FunctionType,), "shape": (str,), "wait": (int,), "cells": (dict, NoneType),
        "awaited": None, "keys": (str,), "items": None,
    }  # fmt: skip
    made_from = tuple(fields)
    constant = ("shape", "wait", "keys")
    fills = False
    sees_gone = nests = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        parts, width = joined(objects), len(Frozen._fields)
        columns = {name: parts[at::width] for at, name in enumerate(Frozen._fields)}
        variables = columns.pop("locals")
        columns["keys"], columns["items"] = joined(variables), joined(map(dict.values, variables))
        return [Batch(self, cls, objects, columns, list(map(len, variables)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        variables = list(map(dict, map(zip, batch.ragged("keys"), batch.ragged())))
        columns = batch.columns | {"locals": variables}
        made = list(map(Frozen, *(columns[name] for name in Frozen._fields)))
        for row, one in enumerate(made) if context.missing else ():
            if any(part is GONE for part in (*one, *one.locals.values())):
                made[row] = one._replace(function=GONE)  # `thawed` reports it, with its arguments
        if context.use is Use.FILE:  # lining up takes time, and one save is of one version
            shapes = context.notes.setdefault("shapes", {})
            for function, shape in {(one.function, one.shape) for one in made}:
                seen = shapes.setdefault(getattr(function, "__code__", shape), set())
                seen.add(shape)
                if len(seen) > _MOST_VERSIONS:
                    raise ValueError("a function has too many versions")
        return made

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        if column != "items":
            return "" if column == "awaited" else f".<{column}>"
        what = "a loop or a call" if key.startswith("_ef_") else f"variable {key}"
        return f".<{what} in {holder.function.__qualname__}>"


class _Positions(Kind):
    name = "position"
    fields = {"sort": (str,), "items": None}  # noqa: RUF012
    made_from = tuple(fields)
    fills = False
    needs_code = nests = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        sorts, parts = zip(*objects, strict=True)
        columns = {"sort": list(sorts), "items": joined(parts)}
        return [Batch(self, cls, objects, columns, list(map(len, parts)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made = list(map(FrozenIterator, batch.columns["sort"], map(tuple, batch.ragged())))
        cycled = context.notes.setdefault("cycled", set())
        for sort, parts in made if context.use is Use.FILE else ():
            named = {"counted": 1, "choices": 0}.get(sort)
            if named is not None and type(parts[named]) is not str:
                raise ValueError("an iterator has no name")
            if sort == "counted":
                context.notes.setdefault("counted", []).append(parts[0])
            elif sort == "cycle":  # which copies its items, and a range may be endless
                if type(parts[1]) is not tuple or (parts[1] and id(parts[1]) in cycled):
                    raise ValueError("a cycle has no items of its own")
                cycled.add(id(parts[1]))
        return made

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return ""


KINDS = {**dict.fromkeys(FREEZABLE, _Running()), Frozen: _Frozen(), FrozenIterator: _Positions()}
