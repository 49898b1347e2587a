"""Taking a graph of objects apart into batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import dropwhile, repeat
from operator import is_
from typing import Any

from evenframe.saving._errors import SaveError
from evenframe.saving._file import least_cost
from evenframe.saving.graph.batch import ATOMS, Batch, Context, Kind, Refused, Turn, Use
from evenframe.saving.graph.paths import complaint

KindOf = Callable[[type], Kind | None]
_MADE_FROM_ITSELF = (
    "is among the data that it is made from: leave it out of what `get` returns, or out of the "
    "arguments that __reduce__ gives"
)


def walk(
    roots: Mapping[str, Any],
    kind_of: KindOf,
    context: Context,
    fixed: Iterable[Any] = (),
    excuse: Callable[[dict[int, Any]], None] | None = None,
) -> list[Batch]:
    """Return all that some objects hold, as it is now.

    Args:
        roots: The objects, each under the name with which its paths begin.
        kind_of: Gives `None` for a class whose objects stay as they are.
        context: For the kinds.
        fixed: More objects that stay as they are.
        excuse: Gets pictures, and what cannot be saved, by their ids. It removes those that stay.
    """
    seen: dict[type, set[int]] = {}  # the columns keep every object alive, so no id is used again
    for thing in fixed:
        seen.setdefault(type(thing), set()).add(id(thing))
    batches: dict[object, Batch] = {}
    refused: dict[int, str] = {}
    waiting: dict[type, list[Any]] = {}
    _queue(list(roots.values()), waiting)
    while waiting:
        wave, waiting = waiting, {}
        for cls, found in wave.items():
            kind = kind_of(cls)
            fresh = [] if kind is None else _unseen(found, seen.setdefault(cls, set()))
            if excuse is not None and kind is not None and kind.is_content and fresh:
                stored = dict(zip(map(id, fresh), fresh, strict=True))
                excuse(stored)
                fresh = list(stored.values())
            if kind is None or not fresh:
                continue
            context.spend(least_cost(kind, len(fresh)))  # so that too large a game is refused early
            for batch in _read(kind, cls, fresh, context, refused):
                skipped = () if context.use is Use.FILE else batch.kind.constant
                for name, column in batch.columns.items():
                    if name not in skipped and (types := _queue(column, waiting)):
                        batch.types[name] = types
                key = (batch.kind, id(batch.cls), batch.note, *batch.columns)
                if batches.setdefault(key, batch) is not batch:
                    batches[key].extend(batch)
    context.frozen.clear()  # which would keep the game's generators alive
    taken = list(batches.values())
    refused |= dict.fromkeys(_made_from_themselves(taken), _MADE_FROM_ITSELF)
    if refused and excuse is not None:
        excuse(refused)
    if refused:
        raise SaveError(complaint(refused, roots, taken))
    return taken


def _made_from_themselves(batches: list[Batch]) -> list[int]:
    """Return the ids of some objects that could never be made. Only the game's code causes that."""
    if not any(batch.kind.turn(batch, makes=True) is Turn.CALL for batch in batches):
        return []
    parts: dict[int, Iterator[int]] = {}
    for batch in batches:
        if names := [name for name in batch.kind.made_from if name in batch.types]:
            starts = batch.starts()
            for row, thing in enumerate(batch.objects):
                parts[id(thing)] = map(id, batch.row(row, starts, names))
    while parts:  # a depth-first search of our own, since pygbag's Python has no graphlib
        path = dict([parts.popitem()])
        while path:
            part = next(path[next(reversed(path))], None)
            if part is None:
                path.popitem()
            elif part in path:
                return list(dropwhile(part.__ne__, path))
            elif part in parts:
                path[part] = parts.pop(part)
    return []


def _unseen(found: list[Any], seen: set[int]) -> list[Any]:
    """Return the objects that are new, each once. Most often that is none of them, or all."""
    if not seen:
        seen.update(map(id, found))
        if len(seen) == len(found):
            return found
        seen.clear()
    elif seen.issuperset(map(id, found)):
        return []
    fresh = dict(zip(map(id, found), found, strict=True))
    for key in seen.intersection(fresh):
        del fresh[key]
    seen.update(fresh)
    return list(fresh.values())


def _queue(column: list[Any], waiting: dict[type, list[Any]]) -> set[type]:
    """Line up the objects in a column by their classes, and return those."""
    if column and column[0] is column[-1] and all(map(is_, column, repeat(column[0]))):
        column = column[:1]
    types = set(map(type, column))
    if len(types) == 1:
        if not types <= ATOMS:
            waiting.setdefault(type(column[0]), []).extend(column)
            return types
    elif not types <= ATOMS:
        for value in column:
            if (cls := type(value)) in waiting:
                waiting[cls].append(value)
            elif cls not in ATOMS:
                waiting[cls] = [value]
    return types - ATOMS


def _read(
    kind: Kind, cls: type, objects: list[Any], context: Context, refused: dict[int, str]
) -> Iterator[Batch]:
    try:
        batches = list(kind.read(cls, objects, context))
    except Refused as error:
        if len(objects) == 1:
            refused[id(objects[0])] = str(error)
            return
        batches = [batch for one in objects for batch in _read(kind, cls, [one], context, refused)]
    yield from batches
