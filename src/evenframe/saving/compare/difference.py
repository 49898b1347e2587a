"""Where two worlds differ, in words, and what may have caused it. Only an error needs this."""

import linecache
import re
import sys
from collections.abc import Iterator
from reprlib import repr as short
from typing import Any

import numpy as np

from evenframe.saving._game_modules import Game
from evenframe.saving.compare.contents import Contents, title
from evenframe.saving.compare.sums import Sums, is_ordered
from evenframe.saving.graph.batch import RAGGED, rows_by_id
from evenframe.saving.graph.paths import paths_to

_MISSING: Any = object()
_LONGEST_PATH = 200
# What takes a set's members in their order. `sorted` does not.
_LOOP = (
    r"(\bfor\b.+\bin\s+|\b(list|tuple|iter|enumerate|zip)\()[\w.]*{0}(\.copy\(\))?(?![\w.\[(])"
    r"|{0}\.pop\(\)"
)

_Entry = tuple[str, Any]  # a piece of a path, and the value that it leads to


def first_difference(
    ours: Contents, theirs: Contents, part: str = ""
) -> tuple[str, str, str] | None:
    """Return the shortest path to a difference, and in words what each world has there.

    A difference in the attribute or key `part` is preferred.

    >>> first_difference(Contents({"hp": [3, 4]}), Contents({"hp": [3, 5]}))
    ("world['hp'][1]", '4', '5')
    """
    one, other = _Side(ours), _Side(theirs)
    return (part and _search(one, other, part)) or _search(one, other, None)


class _Side:
    """One of two worlds, whose objects are looked into one by one."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.sums = contents, Sums(contents).finish()
        self.rows = rows_by_id(contents.batches)

    def title(self, thing: Any) -> str | None:
        """Return the sort of an object that can be looked into."""
        return title(self.rows[id(thing)][0]) if id(thing) in self.rows else None

    def entries(self, thing: Any) -> tuple[dict[Any, _Entry], dict[Any, _Entry]]:
        """Return what an object holds by its place, and apart from that its keys or members."""
        batch, row, starts = self.rows[id(thing)]
        held: dict[Any, _Entry] = {}
        members: dict[Any, _Entry] = {}
        keys = list(batch.row(row, starts, ["keys"])) if "keys" in batch.columns else None
        for column in batch.columns:
            for place, value in enumerate(batch.row(row, starts, [column])):
                key = keys[place] if keys and column in RAGGED else None
                entry = batch.kind.label(thing, column, place, key), value
                if column not in RAGGED or is_ordered(batch):
                    held[column, place] = entry
                elif keys is None:
                    members[self.sums.of(value)] = entry
                elif column == "items":
                    held[column, self.sums.of(key)] = entry
                elif id(key) in self.rows:
                    members[self.sums.of(key)] = entry
        return held, members

    def shown(self, thing: Any) -> Any:
        """Return a value, or for an array the numbers that it had."""
        plain = self.contents.plain(thing)
        return plain if isinstance(plain, np.ndarray) else thing


def _words(thing: Any) -> str:
    return "missing" if thing is _MISSING else short(thing)


def _pairs(one: _Side, other: _Side, ours: Any, theirs: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yield what two objects hold in the same place, with the label of that place."""
    (held, members), (their_held, their_members) = one.entries(ours), other.entries(theirs)
    # Members that are objects are told apart by what they hold, so a changed one has no match.
    lone = [entry for key, entry in members.items() if key not in their_members]
    their_lone = [entry for key, entry in their_members.items() if key not in members]
    for (label, value), (_, their_value) in zip(lone, their_lone, strict=False):
        yield label, value, their_value
    if lone and their_lone:
        return
    held, their_held = held | members, their_held | their_members
    for key, (label, _) in (their_held | held).items():
        yield label, held.get(key, ("", _MISSING))[1], their_held.get(key, ("", _MISSING))[1]


def _search(one: _Side, other: _Side, part: str | None) -> tuple[str, str, str] | None:
    queue = [
        (name, root, other.contents.roots[name])
        for name, root in one.contents.roots.items()
        if part is None or name in ("world", part)
    ]
    seen = {(id(ours), id(theirs)) for _, ours, theirs in queue}
    for path, ours, theirs in queue:
        sort, their_sort = one.title(ours), other.title(theirs)
        if sort is None or sort != their_sort:
            missing = ours is _MISSING or theirs is _MISSING
            if missing or sort != their_sort or one.sums.of(ours) != other.sums.of(theirs):
                index, ours, theirs = _in_arrays(one.shown(ours), other.shown(theirs))
                return path + index, _words(ours), _words(theirs)
            continue
        for label, value, their_value in _pairs(one, other, ours, theirs):
            if (
                part is not None
                and path == "world"
                and label not in ("", f".{part}", f"[{part!r}]")
            ):
                continue
            pair = id(value), id(their_value)
            if pair not in seen:
                seen.add(pair)
                whole = path + label
                if len(whole) > _LONGEST_PATH:
                    whole = f"{whole[: _LONGEST_PATH // 2]} ... {whole[-_LONGEST_PATH // 3 :]}"
                queue.append((whole, value, their_value))
    return None


def _in_arrays(ours: Any, theirs: Any) -> tuple[str, Any, Any]:
    """Narrow a difference between two arrays down to their first numbers that differ."""
    arrays = isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray)
    if arrays and ours.ndim and (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype):
        differ = (ours != theirs) & ((ours == ours) | (theirs == theirs))  # two NaNs are equal
        at = np.unravel_index(differ.argmax(), ours.shape)
        return f"[{', '.join(map(str, at))}]", ours[at].tolist(), theirs[at].tolist()
    return "", ours, theirs


def looped_set(contents: Contents) -> str | None:
    """Name a set of the world and a line of the game that loops over a set of that name."""
    sets: dict[str, object] = {}
    modules = [namespace for _, namespace in Game().modules()]
    for batch in contents.batches:
        if batch.kind.has_class and (module := sys.modules.get(batch.cls.__module__)):
            modules.append(vars(module))
        named = [(name[1:], column[0]) for name, column in batch.columns.items() if name[0] == "."]
        named += zip(batch.columns.get("keys", ()), batch.columns.get("items", ()), strict=False)
        sets |= {n: it for n, it in named if type(n) is str and isinstance(it, set | frozenset)}
    walked = {id(thing) for batch in contents.batches for thing in batch.objects}
    files = dict.fromkeys(str(module.get("__file__")) for module in modules)
    for name, members in sets.items():
        loop = re.compile(_LOOP.format(rf"""(\.{re.escape(name)}|\[.{re.escape(name)}.\])"""))
        for file in files if id(members) in walked else ():
            for number, line in enumerate(linecache.getlines(file), 1):
                if name in line and loop.search(line):
                    path, _ = next(paths_to({id(members)}, contents.roots, contents.batches))
                    return f"{path} is a set, and line {number} of {file} loops over it"
    return None
