"""Inputs as bytes and back, for files and datagrams. Decoding imports and unpickles nothing.

A value is MessagePack. `None`, bools, 64-bit integers, floats, text and bytes stand for
themselves, and everything else is an array that begins with a `_Tag`.
"""

import math
import re
import reprlib
import sys
from enum import Enum, Flag, IntEnum
from typing import Any

from evenframe._codec import classes, pygame_input
from evenframe._extras import needs_extra

with needs_extra("replay"):
    import msgspec

MOST_BYTES = 65_536
"""The size of one encoded value, unless the caller allows another."""
MOST_DEPTH = 32
"""Containers inside one another."""

_SCALARS = frozenset((type(None), bool, int, float, str, bytes))
_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<c(8|16)")
_ALLOWED = "use plain data, enums, named tuples, dataclasses or NumPy numbers"
_FOR_PYGAME = ", such as an event, key.get_pressed(), a Vector2 or a Rect"


class _Tag(IntEnum):
    TUPLE = 0
    LIST = 1
    DICT = 2
    SET = 3
    FROZENSET = 4
    ENUM = 5
    NAMED_TUPLE = 6
    DATACLASS = 7
    BIG_INT = 8
    COMPLEX = 9
    BYTEARRAY = 10
    ODD_TEXT = 11  # with lone surrogates, as in some file names
    NUMPY_SCALAR = 12
    NUMPY_ARRAY = 13
    NUMPY_TEXT = 14
    PYGAME = 15
    PYGAME_EVENT = 16
    PYGAME_KEYS = 17


_COLLECTIONS: dict[Any, _Tag] = {
    tuple: _Tag.TUPLE,
    list: _Tag.LIST,
    set: _Tag.SET,
    frozenset: _Tag.FROZENSET,
}
_MAKERS: dict[int, Any] = {tag: kind for kind, tag in _COLLECTIONS.items()}


class _Refusal(Exception):
    """Gathers the path to the offending part on its way out."""

    def __init__(self, kind: type[Exception], cause: str) -> None:
        self.kind, self.cause, self.path = kind, cause, ""


class _Packer:
    def __init__(self, most_bytes: int, known: dict[str, type]) -> None:
        self._most_bytes = self._left = most_bytes
        self._known = known

    def spend(self, size: int) -> None:
        # Counted on the way, since a small value that repeats its own parts can unfold endlessly.
        self._left -= size
        if self._left < 0:
            raise _Refusal(ValueError, f"takes it over the limit of {self._most_bytes:,} bytes")

    def pack(self, value: Any, depth: int) -> Any:
        kind = type(value)
        self.spend(1 + len(value) if kind is str or kind is bytes else 1)
        if kind is int and not -(2**63) <= value < 2**64:
            size = value.bit_length() // 8 + 1
            self.spend(size)
            return [_Tag.BIG_INT, value.to_bytes(size, "little", signed=True)]
        if kind is str and not value.isascii() and re.search("[\ud800-\udfff]", value):
            return [_Tag.ODD_TEXT, value.encode("utf-8", "surrogatepass")]
        if kind in _SCALARS:
            return value
        if depth >= MOST_DEPTH:
            raise _Refusal(ValueError, f"is nested over {MOST_DEPTH} deep, or contains itself")
        if kind is tuple or kind is list:
            return [_COLLECTIONS[kind], *self._parts(enumerate(value), "[{!r}]", depth)]
        if kind is set or kind is frozenset:
            members = self._parts((("a member", member) for member in value), "{{{}}}", depth)
            return [_COLLECTIONS[kind], *sorted(members, key=msgspec.msgpack.encode)]
        if kind is dict:
            return [_Tag.DICT, *self._pairs(value, "[{!r}]", depth)]
        if kind is complex:
            return [_Tag.COMPLEX, value.real, value.imag]
        if kind is bytearray:
            return [_Tag.BYTEARRAY, self.pack(bytes(value), depth)]
        return self._pack_object(value, kind, depth)

    def _pack_object(self, value: Any, kind: type, depth: int) -> list[Any]:
        if isinstance(value, Enum):
            member = value._value_ if isinstance(value, Flag) else value._name_
            return [_Tag.ENUM, self._name(kind), self.pack(member, depth + 1)]
        if classes.is_named_tuple(kind):
            fields = self._parts(zip(value._fields, value, strict=True), ".{}", depth)
            return [_Tag.NAMED_TUPLE, self._name(kind), *fields]
        if classes.is_record(kind):
            fields = self._pairs(classes.attributes(value), ".{}", depth)
            return [_Tag.DATACLASS, self._name(kind), *fields]
        numpy = sys.modules.get("numpy")  # where it is not loaded, no value comes from it
        if numpy is not None and kind is numpy.str_:
            return [_Tag.NUMPY_TEXT, self.pack(str(value), depth + 1)]
        if numpy is not None and (kind is numpy.ndarray or isinstance(value, numpy.generic)):
            dtype = value.dtype.newbyteorder("<") if value.dtype.kind in "biufc" else None
            if dtype is None or not _DTYPE.fullmatch(dtype.str):
                raise _Refusal(TypeError, f"has the dtype {value.dtype}: use numbers or bools")
            self.spend(value.nbytes)
            tag = _Tag.NUMPY_ARRAY if kind is numpy.ndarray else _Tag.NUMPY_SCALAR
            return [tag, dtype.str, numpy.asarray(value, dtype).tobytes(), *value.shape]
        if shape := classes.pygame_shape(kind):
            return [_Tag.PYGAME, shape, *value]
        if pygame_input.is_event(kind):
            fields = self._pairs(pygame_input.event_fields(value), ".{}", depth)
            return [_Tag.PYGAME_EVENT, value.type, *fields]
        if pygame_input.is_keys(kind):
            return [_Tag.PYGAME_KEYS, *pygame_input.held_keys(value)]
        fix = _ALLOWED + (_FOR_PYGAME if kind.__module__.startswith("pygame") else "")
        raise _Refusal(TypeError, f"is of type {kind.__name__}, {reprlib.repr(value)}: {fix}")

    def _name(self, kind: type) -> str:
        name = classes.name_of(kind)
        self._known[name] = kind
        return name

    def _parts(self, parts: Any, label: str, depth: int) -> list[Any]:
        packed = []
        for key, part in parts:
            try:
                packed.append(self.pack(part, depth + 1))
            except _Refusal as refusal:
                refusal.path = label.format(key)[:40] + refusal.path
                raise
        return packed

    def _pairs(self, mapping: dict[Any, Any], label: str, depth: int) -> list[Any]:
        keys = self._parts((("a key", key) for key in mapping), "{{{}}}", depth)
        values = self._parts(mapping.items(), label, depth)
        return [part for pair in zip(keys, values, strict=True) for part in pair]


def _encode(value: object, name: str, most_bytes: int, known: dict[str, type]) -> bytes:
    try:
        data = msgspec.msgpack.encode(_Packer(most_bytes, known).pack(value, 0))
        _Packer(most_bytes, known).spend(len(data))
    except _Refusal as refusal:
        where = name + refusal.path
        raise refusal.kind(f"{name} cannot be recorded or sent: {where} {refusal.cause}") from None
    return data


def encode(value: object, *, name: str = "input", most_bytes: int = MOST_BYTES) -> bytes:
    """Return a value as bytes, or raise `TypeError` or `ValueError` naming the part at fault."""
    return _encode(value, name, most_bytes, {})


def unpack(data: bytes | memoryview, kind: Any = Any) -> Any:
    """Read MessagePack from anywhere as a msgspec type. Bad bytes raise `ValueError`."""
    try:
        # Skipping through it first proves each stated length, before memory is set aside for it.
        msgspec.msgpack.decode(data, type=msgspec.Raw)
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.MsgspecError, RecursionError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"malformed data: {error!s:.200}") from None


class Decoder:
    """The way back. It remembers the classes that it has met, so keep one for a file or a peer.

    >>> Decoder().decode(encode({(1, 2): [b"x", {3}]}))
    {(1, 2): [b'x', {3}]}
    """

    def __init__(self, *, most_bytes: int = MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        self._classes = classes.Classes()

    def encode(self, value: object, *, name: str = "input") -> bytes:
        """Do what `encode` does, and remember the very classes, which matters for local ones."""
        return _encode(value, name, self._most_bytes, self._classes.known)

    def decode(self, data: bytes) -> Any:
        """Return a new copy of a value. Whatever is wrong with the bytes raises `ValueError`."""
        if len(data) > self._most_bytes:
            raise ValueError(f"a value is over the limit of {self._most_bytes:,} bytes")
        tree = unpack(data)
        try:
            return self._build(tree, 0)
        except ValueError:
            raise
        except Exception as error:  # such as a list for a key, or a class's own __hash__ failing
            raise ValueError(f"malformed value: {error!s:.200}") from None

    def _build(self, tree: Any, depth: int) -> Any:
        if type(tree) in _SCALARS:
            return tree
        if type(tree) is not list or not tree or type(tree[0]) is not int:
            raise ValueError("malformed value: it has no tag")
        tag = tree[0]
        if depth >= MOST_DEPTH + (tag in (_Tag.BIG_INT, _Tag.ODD_TEXT)):
            raise ValueError(f"a value is nested over {MOST_DEPTH} deep")
        parts = [self._build(part, depth + 1) for part in tree[1:]]
        if tag in _MAKERS:
            return _MAKERS[tag](parts)
        match tag, parts:
            case _Tag.DICT, _:
                return _paired(parts)
            case _Tag.ENUM | _Tag.NAMED_TUPLE | _Tag.DATACLASS, [str(name), *rest]:
                return _instance(tag, self._classes.find(name), rest)
            case _Tag.BIG_INT, [bytes(data)]:
                return int.from_bytes(data, "little", signed=True)
            case _Tag.COMPLEX, [float(real), float(imag)]:
                return complex(real, imag)
            case _Tag.BYTEARRAY, [bytes(data)]:
                return bytearray(data)
            case _Tag.ODD_TEXT, [bytes(data)]:
                return data.decode("utf-8", "surrogatepass")
            case _Tag.NUMPY_SCALAR, [str(dtype), bytes(data)]:
                return _array(dtype, data, [])[()]
            case _Tag.NUMPY_ARRAY, [str(dtype), bytes(data), *shape]:
                return _array(dtype, data, shape)
            case _Tag.NUMPY_TEXT, [str(text)]:
                import numpy

                return numpy.str_(text)
            case _Tag.PYGAME, [str(name), *numbers]:
                return _pygame_shape(name, numbers)
            case _Tag.PYGAME_EVENT, [int(kind), *fields]:
                return pygame_input.make_event(kind, _paired(fields))
            case _Tag.PYGAME_KEYS, _ if all(type(code) is int for code in parts):
                return pygame_input.Keys(parts)
        raise ValueError(f"malformed value: tag {tag} does not go with what follows it")


def _paired(parts: list[Any]) -> dict[Any, Any]:
    if len(parts) % 2:
        raise ValueError("malformed value: a key has no value")
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _instance(tag: int, cls: Any, parts: list[Any]) -> Any:
    if tag == _Tag.ENUM and issubclass(cls, Enum) and len(parts) == 1:
        if issubclass(cls, Flag) and type(parts[0]) is int:
            return cls(parts[0])
        if parts[0] not in cls._member_map_:
            raise ValueError(f"{cls.__name__} has no member {reprlib.repr(parts[0])} now")
        return cls._member_map_[parts[0]]
    if tag == _Tag.NAMED_TUPLE and classes.is_named_tuple(cls):
        if len(parts) != len(cls._fields):
            raise ValueError(f"{cls.__name__} has {len(cls._fields)} fields now, not {len(parts)}")
        return tuple.__new__(cls, parts)
    if tag == _Tag.DATACLASS and classes.is_record(cls):
        return classes.rebuild(cls, _paired(parts))
    raise ValueError(f"{cls.__name__} is another kind of class than the one that was stored")


def _pygame_shape(name: str, numbers: list[Any]) -> Any:
    kinds = classes.PYGAME_SHAPES.get(name)
    if kinds != list(map(type, numbers)) or (
        name == "Rect" and not all(-(2**31) <= number < 2**31 for number in numbers)
    ):
        raise ValueError("malformed value: a pygame class and its numbers do not agree")
    cls = getattr(sys.modules.get("pygame"), name, None)
    if cls is None:
        raise ValueError(f"found no pygame.{name}: import pygame (from pygame-ce) first")
    return cls(*numbers)


def _array(dtype: str, data: bytes, shape: list[Any]) -> Any:
    import numpy  # slow to import, and few inputs need it

    sized = len(shape) <= 32 and all(type(side) is int and 0 <= side < 2**31 for side in shape)
    if not _DTYPE.fullmatch(dtype) or not sized or math.prod(shape) * int(dtype[2:]) != len(data):
        raise ValueError("malformed value: an array's dtype, shape and size do not agree")
    flat = numpy.frombuffer(data, dtype)
    return flat.astype(flat.dtype.newbyteorder("=")).reshape(shape)
