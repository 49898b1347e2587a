"""Lists, dicts, sets, tuples and their relatives.

A subclass's own methods are never called: it may count or check what is put into it.
"""

import builtins
import gc
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Mapping
from inspect import getclosurevars
from itertools import repeat
from reprlib import repr as short
from types import MappingProxyType, NoneType
from typing import Any

from evenframe.saving.graph.batch import (
    Batch,
    ByRow,
    Context,
    Fields,
    Kind,
    Refused,
    Turn,
    Use,
    exhaust,
    joined,
)
from evenframe.saving.graph.code import class_name, defined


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
            same = list(map(id, set.__iter__(members))) == list(map(id, items))
            if not same or not set.issuperset(members, items):  # a hash may have changed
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
        return list(map(self._base.__new__, repeat(batch.cls), batch.ragged()))


class _NamedTuple(_Tuple):
    """A subclass of tuple. If it has fields, a file names them, since a patch may move them."""

    fields = {"items": None, "fields": (str, NoneType)}  # noqa: RUF012
    added = {"fields": None}  # noqa: RUF012

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        [batch] = super().read(cls, objects, context)
        if context.use is Use.FILE and (names := fields_of(cls)):
            batch.columns["fields"] = [" ".join(names)] * len(objects)
        return [batch]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        names = fields_of(batch.cls)
        if context.use is not Use.FILE or not names:
            return super().make(batch, context)
        made = []
        for saved, row in zip(batch.columns["fields"], map(tuple, batch.ragged()), strict=True):
            if saved is None:  # format 1, where a patch could only add fields at the end
                saved = " ".join(names[: len(row)])
            if saved != " ".join(names):
                row = _by_name(batch.cls, dict(zip(saved.split(), row, strict=True)), context)
            elif len(row) != len(names):
                raise ValueError(f"{batch.cls.__name__} has {len(names)} fields, not {len(row)}")
            made.append(tuple.__new__(batch.cls, row))
        return made

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        names = fields_of(type(holder))
        return f".{names[place]}" if place < len(names) else f"[{place}]"


def fields_of(cls: type) -> tuple[str, ...]:
    """Return the fields of a named tuple. Any other class has none."""
    names = defined(cls, "_fields")[1] if issubclass(cls, tuple) else None
    return names if type(names) is tuple else ()


def _by_name(cls: Any, saved: dict[str, Any], context: Context) -> tuple[Any, ...]:
    """Return the items for a named tuple whose fields a patch has changed."""
    values = cls._field_defaults | saved
    for name in sorted(values.keys() ^ set(cls._fields)):
        what = "is gone" if name in saved else "is new, and has no default"
        context.lose("attribute", ".".join([*class_name(cls), name]), what)
    return tuple(map(values.get, cls._fields))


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


def _refuse_in_snapshot(cls: type, context: Context) -> None:
    if context.use is Use.SNAPSHOT:
        raise Refused(
            f"is a {cls.__name__}, but a snapshot keeps every object alive, so a weak reference "
            "would never die: hold the object itself, and remove it when it is gone"
        )


class _Weak(_Dict):
    """A weak set or dict. What only it refers to is saved, and is let go after loading."""

    weak = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        _refuse_in_snapshot(cls, context)
        is_set = self._base is weakref.WeakSet
        rows = [dict.fromkeys(weak) if is_set else dict(weak.items()) for weak in objects]
        columns = {"keys": joined(rows), "items": joined(map(dict.values, rows))}
        return [Batch(self, cls, objects, columns, list(map(len, rows)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return [self._base() for _ in batch.objects]

    def fill(self, batch: Batch, context: Context) -> None:
        rows = map(zip, batch.ragged("keys"), batch.ragged())
        for weak, pairs in zip(batch.objects, rows, strict=True):
            weak.clear()
            weak.update(dict(list(pairs)))


class _WeakRef(Kind):
    fields = {"target": None, "callback": None}  # noqa: RUF012
    added = {"callback": None}  # noqa: RUF012
    made_from = tuple(fields)
    fills, weak = False, True

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        _refuse_in_snapshot(cls, context)
        targets = [ref() for ref in objects]
        callbacks = [ref.__callback__ for ref in objects]
        if cls is weakref.WeakMethod:  # which wraps the game's callback in its own
            callbacks = [one and getclosurevars(one).nonlocals["callback"] for one in callbacks]
        return [Batch(self, cls, objects, {"target": targets, "callback": callbacks})]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        rows = zip(batch.columns["target"], batch.columns["callback"], strict=True)
        # A dead one is given something that dies at once.
        return [batch.cls(Kind().read) if row[0] is None else batch.cls(*row) for row in rows]

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return "()" if column == "target" else ".__callback__"


BASES: dict[type, Kind] = {
    list: _List("list", list),
    deque: _Deque("deque", deque),
    set: _Set("set", set),
    tuple: _NamedTuple("tuple", tuple),
    frozenset: _FrozenSet("frozenset", frozenset),
    dict: _Dict("dict", dict),
    OrderedDict: _Dict("ordered dict", OrderedDict),
    defaultdict: _DefaultDict("default dict", defaultdict),
}
"""The kinds of the containers that a game may subclass."""


class _FrozenDict(_Dict):
    made_from = ("keys", "items")
    fills = False
    make_turn = Turn.HASH

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        columns = {"keys": joined(objects), "items": joined(map(cls.values, objects))}
        return [Batch(self, cls, objects, columns, list(map(len, objects)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        rows = map(zip, map(list, batch.ragged("keys")), map(list, batch.ragged()))
        return list(map(self._base, rows))


_READ_ONLY = ByRow("read-only dict", {"of": (Mapping,)}, gc.get_referents, lambda cls, of: cls(of))
_READ_ONLY.nests = True

EXACTLY: dict[type, Kind] = {
    MappingProxyType: _READ_ONLY,
    weakref.ref: _WeakRef("weak reference"),
    weakref.WeakMethod: _WeakRef("weak method"),
    weakref.WeakSet: _Weak("weak set", weakref.WeakSet),
    weakref.WeakKeyDictionary: _Weak("weak key dict", weakref.WeakKeyDictionary),
    weakref.WeakValueDictionary: _Weak("weak value dict", weakref.WeakValueDictionary),
}
if _FROZEN := getattr(builtins, "frozendict", None):  # Python 3.15
    EXACTLY[_FROZEN] = _FrozenDict("frozen dict", _FROZEN)
    EXACTLY[_FROZEN].nests = True
