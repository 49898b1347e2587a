"""Checksums of a world of ordinary objects, for peers to compare when there is no `state=`.

They follow content and not identity. One who joins has copies of the constants that the world
refers to, where the others have one object, and that is no difference.
"""

import sys
import zlib
from array import array
from collections import UserList, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import count
from random import Random
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, TypeVar

import msgspec

from evenframe._codec import classes
from evenframe._codec.digest import WHOLE, digest

_PLAIN = frozenset((type(None), bool, int, float, str, bytes))
_SORTABLE = _PLAIN | {tuple}
_AS_TEXT = (Fraction, Decimal, complex, range, date, time, timedelta, count)
_LOCAL = frozenset(("evenframe", "logging", "pyglet", "threading", "weakref", "_weakrefset"))
_pack = msgspec.msgpack.Encoder().encode

_Reader = Callable[["_Walk", Any], list[Any]]
T = TypeVar("T")


def _remembered(fn: Callable[[Any], T]) -> Callable[[Any], T]:
    return lru_cache(maxsize=1024)(fn)


def outline(world: object, skipped: Collection[object]) -> dict[str, int]:
    """Return a checksum of the numbers and text that each key or attribute of a world leads to.

    Functions, the loop's parts, images and other things without data count as `None`.
    """
    walk = _Walk(skipped)
    parts: Any = world if isinstance(world, Mapping) else None
    if (reader := _reader(type(world))) is _Walk.instance:
        parts = _attributes(world)
    elif reader is _Walk.own_state:
        parts = world.__getstate__()
    if not isinstance(parts, Mapping) or set(map(type, parts)) != {str}:
        return {"world": walk.total(world)}
    walk.sums[id(world)] = 0
    return {name: walk.total(parts[name]) for name in sorted(parts)}


class _Walk:
    """One pass over a world. Its readers each return the items that an object is made of."""

    def __init__(self, skipped: Collection[object]) -> None:
        self._skipped = set(map(id, skipped))
        self.sums: dict[int, int | None] = dict.fromkeys(self._skipped)  # -depth while it is open
        self._kept: list[object] = []  # so that no id is used twice

    def total(self, root: object) -> int:
        """Return the checksum of all that a value leads to. A long chain needs no recursion."""
        sums = self.sums
        stack: list[tuple[int, Iterator[Any], list[Any]]] = [(0, iter([root]), [])]
        while True:
            key, items, record = stack[-1]
            for value in items:
                kind = type(value)
                is_point = kind is tuple and len(value) < 5 and _PLAIN.issuperset(map(type, value))
                if is_point or kind in _PLAIN:
                    record.append(value)
                elif id(value) in sums:
                    known = sums[id(value)]
                    record.append(known + len(stack) if known and known < 0 else known)
                elif (reader := _reader(kind)) is None:
                    record.append(None)
                else:
                    self._kept.append(value)
                    inner = reader(self, value)
                    if not _PLAIN.issuperset(map(type, inner)):
                        sums[id(value)] = -len(stack)
                        stack.append((id(value), iter(inner), []))
                        break
                    sums[id(value)] = total = _sum(inner)
                    record.append(total)
            else:
                sums[key] = total = _sum(record)
                stack.pop()
                if not stack:
                    return total
                stack[-1][2].append(total)

    def _glance(self, value: object) -> int:
        """Return a checksum that needs no walk, for things that come in no fixed order."""
        reader = None if id(value) in self._skipped else _reader(type(value))
        items = [value] if type(value) in _PLAIN else [] if reader is None else reader(self, value)
        near = (each for each in items if type(each) in _PLAIN or _is_value(type(each)))
        return _sum([each if type(each) in _PLAIN else self._glance(each) for each in near])

    def sequence(self, value: Any) -> list[Any]:
        """Return its items, and the attributes of the game's own subclass."""
        return [*value, *_by_name(_attributes(value))] if _is_own(type(value)) else list(value)

    def mapping(self, value: Any) -> list[Any]:
        """Return its keys in order, and then its values."""
        keys = _sorted(value) or sorted(value, key=self._glance)
        own = _by_name(_attributes(value)) if _is_own(type(value)) else ()
        return [*keys, *map(value.__getitem__, keys), *own]

    def unordered(self, value: Any) -> list[Any]:
        """Return a set's members, or what can be told of them whatever their order."""
        return _sorted(value) or sorted(map(self._glance, value))

    def instance(self, value: Any) -> list[Any]:
        """Return the names of its attributes in order, and then their values."""
        return _by_name(_attributes(value))

    def own_state(self, value: Any) -> list[Any]:
        """Return what its class has chosen to save."""
        try:
            return [value.__getstate__()]
        except Exception:  # such as a handle that refuses to be pickled, and is shared instead
            return []

    def numpy(self, value: Any) -> list[Any]:
        """Return what an array, a scalar or a random generator holds."""
        if hasattr(value, "bit_generator"):
            return [value.bit_generator.state]
        if hasattr(value, "get_state"):
            return [value.get_state(legacy=False)]
        if not hasattr(value, "tobytes"):
            return []
        if value.dtype.hasobject:
            return [value.tolist()]
        try:
            return list(digest(value).values())
        except TypeError:  # long doubles and dates
            return []


@_remembered
def _reader(kind: Any) -> _Reader | None:
    """Return how to read a class's objects, or `None` if they are no part of the game's state."""
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if issubclass(kind, Enum):
        return lambda _, member: [member.value if isinstance(member, Flag) else member.name]
    if issubclass(kind, type) or packages & _LOCAL:
        return None
    if "numpy" in packages:
        return _Walk.numpy
    if _is_pygame(kind, "AbstractGroup"):  # which also notes where it has drawn
        return lambda _, group: list(group.sprites())
    if _is_own(kind) and kind.__getstate__ is not object.__getstate__:
        return _Walk.own_state
    readers: dict[Any, _Reader] = {
        (list, tuple, deque, array, UserList): _Walk.sequence,
        int: lambda _, value: [int(value)],
        float: lambda _, value: [float(value)],
        str: lambda _, value: [str.__str__(value)],
        (bytes, bytearray): lambda _, value: [bytes(value)],
        Mapping: _Walk.mapping,
        Set: _Walk.unordered,
        Random: lambda _, value: list(Random.getstate(value)[1]),
        _AS_TEXT: lambda _, value: [str(value)],
    }
    for kinds, reader in readers.items():
        if issubclass(kind, kinds):
            return reader
    if any(map(classes.pygame_shape, kind.__mro__)):
        return _Walk.sequence
    return _Walk.instance if _is_own(kind) or kind is SimpleNamespace else None


@_remembered
def _is_own(kind: Any) -> bool:
    """Whether a class's attributes are data, unlike a path's caches or a lock's owner."""
    package = kind.__module__.partition(".")[0]
    if package == "pygame":
        return _is_pygame(kind, "Sprite")
    return package == "__main__" or package not in sys.stdlib_module_names


def _is_pygame(kind: Any, name: str) -> bool:
    return any((base.__module__, base.__name__) == ("pygame.sprite", name) for base in kind.__mro__)


@_remembered
def _is_value(kind: Any) -> bool:
    return issubclass(kind, (tuple, frozenset, Enum)) or bool(classes.pygame_shape(kind))


@_remembered
def _layout(kind: Any) -> tuple[list[str], list[str]]:
    """Return a class's slots, and its attributes that drawing may change on one machine alone."""
    found = [pair for base in kind.__mro__ if _is_own(base) for pair in vars(base).items()]
    local = [name for name, it in found if isinstance(it, cached_property)]
    local += ["_Sprite__g", "dirty"] if _is_pygame(kind, "Sprite") else []
    return [name for name, it in found if type(it) is MemberDescriptorType], local


def _attributes(thing: Any) -> dict[str, Any]:
    slots, local = _layout(type(thing))
    held = dict(getattr(thing, "__dict__", ()))
    for name in slots:
        with suppress(AttributeError):
            held[name] = getattr(thing, name)
    for name in local:
        held.pop(name, None)
    return held


def _by_name(attributes: dict[str, Any]) -> list[Any]:
    names = sorted(attributes)
    return [*names, *map(attributes.__getitem__, names)]


def _sorted(members: Collection[Any]) -> list[Any] | None:
    try:
        return sorted(members) if _SORTABLE.issuperset(map(type, members)) else None
    except TypeError:
        return None


def _sum(record: list[Any]) -> int:
    try:  # processors differ in a NaN's sign
        return zlib.crc32(_pack(record).replace(b"\xcb\xff\xf8", b"\xcb\x7f\xf8"))
    except (OverflowError, UnicodeEncodeError):
        return digest(record)[WHOLE]
