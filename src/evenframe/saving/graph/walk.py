"""Taking a graph of objects apart into batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from operator import is_
from typing import Any

from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import ATOMS, Batch, Context, Kind, Refused, Use
from evenframe.saving.graph.paths import path_to

KindOf = Callable[[type], Kind | None]


def walk(
    roots: Mapping[str, Any],
    kind_of: KindOf,
    context: Context,
    fixed: Iterable[Any] = (),
    excuse: Callable[[dict[int, str]], None] | None = None,
) -> list[Batch]:
    """Return all that some objects hold, as it is now.

    Args:
        roots: The objects, each under the name with which its paths begin.
        kind_of: Gives `None` for a class whose objects stay as they are.
        context: For the kinds.
        fixed: More objects that stay as they are.
        excuse: Gets the ids of the objects that cannot be saved, and removes those that may stay.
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
            for batch in _read(kind, cls, fresh, context, refused) if kind and fresh else ():
                skipped = () if context.use is Use.FILE else batch.kind.constant
                for name, column in batch.columns.items():
                    if name not in skipped and (types := _queue(column, waiting)):
                        batch.types[name] = types
                key = (batch.kind, id(batch.cls), batch.note, *batch.columns)
                if batches.setdefault(key, batch) is not batch:
                    batches[key].extend(batch)
    if refused and excuse is not None:
        excuse(refused)
    if refused:
        path, culprit = path_to(refused, roots, list(batches.values()))
        others = f" ({len(refused) - 1} more cannot be saved)" if len(refused) > 1 else ""
        raise SaveError(f"{path} {refused[culprit]}{others}")
    return list(batches.values())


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
