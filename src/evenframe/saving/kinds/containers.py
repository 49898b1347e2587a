"""Lists, dicts, sets, tuples and their relatives.

A subclass's own methods are never called: it may count or check what is put into it.
"""

import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from itertools import repeat
from reprlib import repr as short
from typing import Any

from evenframe.saving.graph.batch import Batch, Context, Fields, Kind, Turn, exhaust, joined


class _Sequence(Kind):
    fields: Fields = {"items": None}  # noqa: RUF012

    def __init__(self, name: str, base: Any) -> None:
        self.name, self._base = name, base

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        base = self._base
        items = joined(objects if cls is base else map(base.__iter__, objects))
        sizes = list(map(len if cls is base else base.__len__, objects))
        return [Batch(self, cls, objects, {"items": items}, sizes)]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(self._base.__new__, repeat(batch.cls, len(batch.objects))))


class _List(_Sequence):
    def fill(self, batch: Batch, context: Context) -> None:
        exhaust(map(list.clear, batch.objects))
        if batch.columns["items"]:
            exhaust(map(list.extend, batch.objects, batch.ragged()))


class _Deque(_Sequence):
    fields = {"items": None, "maxlen": (int, type(None))}  # noqa: RUF012

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        [batch] = super().read(cls, objects, context)
        batch.columns["maxlen"] = [queue.maxlen for queue in objects]
        return [batch]

    def fill(self, batch: Batch, context: Context) -> None:
        exhaust(map(deque.__init__, batch.objects, batch.ragged(), batch.columns["maxlen"]))


class _Set(_Sequence):
    hashed = "items"

    def fill(self, batch: Batch, context: Context) -> None:
        for members, row in zip(batch.objects, batch.ragged(), strict=True):
            items = list(row)
            # The order of a set depends on its history, so one that is unchanged is left alone.
            if list(map(id, set.__iter__(members))) != list(map(id, items)):
                set.clear(members)
                set.update(members, items)

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return "{a member}"


class _Tuple(_Sequence):
    made_from = ("items",)
    fills = False

    def make(self, batch: Batch, context: Context) -> list[Any]:
        if batch.cls is self._base:
            return list(map(self._base, batch.ragged()))
        rows = list(map(tuple, batch.ragged()))
        fields = getattr(batch.cls, "_fields", None)
        if type(fields) is tuple and set(batch.sizes or ()) != {len(fields)}:
            rows = [_with_defaults(batch.cls, row) for row in rows]
        return list(map(self._base.__new__, repeat(batch.cls), rows))

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        fields = getattr(holder, "_fields", ())
        return f".{fields[place]}" if place < len(fields) else f"[{place}]"


def _with_defaults(cls: Any, row: tuple[Any, ...]) -> tuple[Any, ...]:
    """Give a named tuple the fields that a patch has added at its end."""
    added = cls._fields[len(row) :]
    if len(row) > len(cls._fields) or not cls._field_defaults.keys() >= set(added):
        raise ValueError(f"{cls.__name__} has {len(cls._fields)} fields, and had {len(row)}")
    return (*row, *(cls._field_defaults[name] for name in added))


class _FrozenSet(_Tuple):
    hashed = "items"
    make_turn = Turn.HASH


class _Dict(Kind):
    fields = {"keys": None, "items": None}  # noqa: RUF012
    hashed = "keys"

    def __init__(self, name: str, base: Any) -> None:
        self.name, self._base = name, base

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        base = self._base
        keys = joined(objects if cls is base else map(base.__iter__, objects))
        columns = {"keys": keys, "items": joined(map(base.values, objects))}
        return [Batch(self, cls, objects, columns, list(map(dict.__len__, objects)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(self._base.__new__, repeat(batch.cls, len(batch.objects))))

    def fill(self, batch: Batch, context: Context) -> None:
        exhaust(map(self._base.clear, batch.objects))
        assert batch.sizes is not None
        owners = joined(map(repeat, batch.objects, batch.sizes))
        exhaust(map(self._base.__setitem__, owners, batch.columns["keys"], batch.columns["items"]))

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return {"items": f"[{short(key)}]", "keys": "{a key}"}.get(column, f".{column}")


class _DefaultDict(_Dict):
    fields = {"keys": None, "items": None, "default_factory": None}  # noqa: RUF012

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        [batch] = super().read(cls, objects, context)
        batch.columns["default_factory"] = [table.default_factory for table in objects]
        return [batch]

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        exhaust(map(defaultdict.__init__, batch.objects, batch.columns["default_factory"]))


class _Weak(_Dict):
    """A weak set or dict. What only it refers to is saved, and is let go after loading."""

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        is_set = self._base is weakref.WeakSet
        rows = [dict.fromkeys(weak) if is_set else dict(weak.items()) for weak in objects]
        columns = {"keys": joined(rows), "items": joined(map(dict.values, rows))}
        return [Batch(self, cls, objects, columns, list(map(len, rows)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return [self._base() for _ in batch.objects]

    def fill(self, batch: Batch, context: Context) -> None:
        rows = map(zip, batch.ragged("keys"), batch.ragged())
        for weak, pairs in zip(batch.objects, rows, strict=True):
            held = dict(list(pairs))
            weak.clear()
            weak.update(held)


class _WeakRef(Kind):
    name = "weak reference"
    fields = {"target": None}  # noqa: RUF012
    made_from = ("target",)
    fills = False

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        return [Batch(self, cls, objects, {"target": [ref() for ref in objects]})]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        targets = batch.columns["target"]
        return [weakref.ref(set() if target is None else target) for target in targets]

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return "()"


class _WeakMethod(_WeakRef):
    name = "weak method"

    def make(self, batch: Batch, context: Context) -> list[Any]:
        methods = batch.columns["target"]  # a dead one is given something that dies at once
        return [weakref.WeakMethod(method or _WeakMethod().read) for method in methods]


BASES: dict[type, Kind] = {
    list: _List("list", list),
    deque: _Deque("deque", deque),
    set: _Set("set", set),
    tuple: _Tuple("tuple", tuple),
    frozenset: _FrozenSet("frozenset", frozenset),
    dict: _Dict("dict", dict),
    OrderedDict: _Dict("ordered dict", OrderedDict),
    defaultdict: _DefaultDict("default dict", defaultdict),
}
"""The kinds of the containers that a game may subclass."""

WEAK: dict[type, Kind] = {
    weakref.ref: _WeakRef(),
    weakref.WeakMethod: _WeakMethod(),
    weakref.WeakSet: _Weak("weak set", weakref.WeakSet),
    weakref.WeakKeyDictionary: _Weak("weak key dict", weakref.WeakKeyDictionary),
    weakref.WeakValueDictionary: _Weak("weak value dict", weakref.WeakValueDictionary),
}
