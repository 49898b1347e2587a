"""Checksums of a game's state, by part, that are the same in every process and on every platform.

Recordings hold these checksums, so a change to how they are made is a change of the file format.
"""

import dataclasses
import functools
import itertools
import math
import operator
import reprlib
import struct
import sys
import zlib
from collections import deque
from collections.abc import Mapping, Set
from enum import Enum, Flag
from fractions import Fraction
from typing import Any

from evenframe._codec import classes, pygame_input
from evenframe._extras import needs_extra

with needs_extra("replay"):
    import msgspec

MOST_PARTS = 256
"""A state with more keys is summed as one part."""
WHOLE = "state"
"""The name of the only part of a state that has no keys or fields."""

_MOST_DEPTH = 64
_MOST_NAME = 100
_AS_THEY_ARE = frozenset((type(None), bool, bytes))
_SCALARS = _AS_THEY_ARE | {int, float, str}
_NAN = struct.unpack(">d", b"\x7f\xf8" + bytes(6))[0]  # processors differ in a NaN's sign
_MINUS_ZERO = b"\xcb\x80" + bytes(7)
_pack = msgspec.msgpack.Encoder().encode
_Ext = msgspec.msgpack.Ext
_MAP, _SET, _ENUM, _BIG_INT, _ODD_TEXT, _ARRAY = (_Ext(code, b"") for code in range(6))
# pygame's rows of numbers give their attributes several times faster than their items.
_ROWS = {
    name: operator.attrgetter(*fields)
    for name, fields in {"Rect": "xywh", "FRect": "xywh", "Vector2": "xy", "Vector3": "xyz"}.items()
}


def digest(state: object) -> dict[str, int]:
    """Return a CRC-32 for each key or field of a state, or raise `TypeError` naming the part.

    The order of a set or dict does not count, nor the difference between a list and a tuple.

    >>> digest({"seen": {"a", "b"}, "hp": [3]}) == digest({"hp": (3,), "seen": {"b", "a"}})
    True
    """
    sums = {}
    for name, part in _parts(state).items():
        try:
            sums[name] = zlib.crc32(_pack(_plain(part, 0)))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"part {name!r} of the state cannot be checked: {error}") from None
    return sums


@functools.lru_cache(maxsize=256)
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


def _parts(state: Any) -> dict[str, Any]:
    if classes.is_named_tuple(type(state)):
        state = state._asdict()
    elif dataclasses.is_dataclass(type(state)):
        state = {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    if isinstance(state, Mapping) and 0 < len(state) <= MOST_PARTS:
        parts = {_name(key): part for key, part in state.items()}
        if len(parts) == len(state) and "" not in parts:
            return parts
    return {WHOLE: state}


def _name(key: Any) -> str:
    """Return a key as the name of a part, or "" if it would not be the same everywhere."""
    if isinstance(key, Enum):
        key = key.name
    elif type(key) is int and abs(key) < 2**64:
        key = str(key)
    usable = isinstance(key, str) and len(key) <= _MOST_NAME and type(_text(key)) is str
    return str.__str__(key) if usable else ""


def _text(value: str) -> Any:
    try:
        return value.encode().decode()
    except UnicodeEncodeError:
        return [_ODD_TEXT, value.encode("utf-8", "surrogatepass")]


def _plain(value: Any, depth: int) -> Any:
    """Return what MessagePack writes in one way only."""
    kind: Any = type(value)
    if kind is float:
        return value + 0.0 if value == value else _NAN  # the sum turns -0.0 into 0.0
    if kind is int:
        return value if -(2**63) <= value < 2**64 else [_BIG_INT, hex(value)]
    if kind is str:
        return value if value.isascii() else _text(value)
    if kind in _AS_THEY_ARE:
        return value
    if depth >= _MOST_DEPTH:
        raise ValueError(f"it is nested over {_MOST_DEPTH} deep, or contains itself")
    depth += 1
    if kind is list or kind is tuple:
        packed = _packed_at_once(value) if len(value) > 8 and depth < _MOST_DEPTH - 2 else None
        return [_plain(item, depth) for item in value] if packed is None else packed
    if kind.__name__ in _ROWS and (shape := classes.pygame_shape(kind)):
        row = _ROWS[shape](value)
        return row if shape == "Rect" else [_plain(number, depth) for number in row]
    if hasattr(kind, "__dataclass_fields__") and not isinstance(value, Enum):
        return [_plain(getattr(value, name), depth) for name in _field_names(kind)]
    if isinstance(value, Enum):
        return [_ENUM, _plain(value.value if isinstance(value, Flag) else value.name, depth)]
    if isinstance(value, Mapping):
        pairs = (_pack((_plain(key, depth), _plain(item, depth))) for key, item in value.items())
        return [_MAP, *sorted(pairs)]
    if isinstance(value, Set):
        return [_SET, *sorted(_pack(_plain(member, depth)) for member in value)]
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        if value.dtype.char in "gG":  # its unused bytes hold whatever was in memory
            raise TypeError("it holds a long double, which platforms differ in: use float64")
        is_array = isinstance(value, numpy.ndarray)
        return _array(numpy, value, depth) if is_array else _plain(value.item(), depth)
    return _plain(_simpler(value), depth)


def _packed_at_once(items: Any) -> msgspec.Raw | None:
    """Return the bytes that `_plain` would lead to, at C speed, for scalars or rows of them."""
    kinds = set(map(type, items))
    rows = kinds <= {list, tuple}
    if len(kinds) == 1 and not rows and (shape := classes.pygame_shape(*kinds)):
        items, rows = list(map(_ROWS[shape], items)), True
        if shape == "Rect":  # whose numbers are small integers
            return msgspec.Raw(_pack(items))
    flat = list(itertools.chain.from_iterable(items)) if rows else items
    if not set(map(type, flat)) <= _SCALARS or not all(map(operator.eq, flat, flat)):  # or a NaN
        return None
    try:
        packed = _pack(items)
    except (OverflowError, UnicodeEncodeError):
        return None
    return None if _MINUS_ZERO in packed else msgspec.Raw(packed)


def _simpler(value: Any) -> Any:
    if pygame_input.is_keys(type(value)) and type(value).__iter__ is not tuple.__iter__:
        return pygame_input.held_keys(value)  # the original pygame's are a tuple, and count as one
    if isinstance(value, (list, tuple, deque, range)) or type(value).__module__ == "array":
        return list(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, complex):
        return value.real, value.imag
    if isinstance(value, Fraction):
        return value.as_integer_ratio()
    if pygame_input.is_event(type(value)):
        return value.type, pygame_input.event_fields(value)
    raise TypeError(
        f"it holds a value of type {type(value).__name__}, {reprlib.repr(value)}: return plain "
        "data, enums, dataclasses or arrays, such as sprite.rect or vars(unit)"
    )


def _array(numpy: Any, array: Any, depth: int) -> Any:
    if array.dtype.names:
        return [_plain(array[name], depth) for name in array.dtype.names]
    kind = array.dtype.kind
    # To name numpy.ma imports it, which would make a frame late.
    masked = type(array) is not numpy.ndarray and isinstance(array, numpy.ma.MaskedArray)
    if kind not in "biufc" or masked:
        return _plain(array.tolist(), depth)
    # NumPy's default integer has 4 bytes on some platforms and 8 on others.
    size = 8 if kind in "iu" and array.itemsize == 4 else array.itemsize
    flat = numpy.ascontiguousarray(array, f"<{kind}{size}").reshape(-1)
    if kind in "fc":
        with numpy.errstate(invalid="ignore"):
            flat = flat + flat.dtype.type(0)
        flat[numpy.isnan(flat)] = math.nan
    return [_ARRAY, kind, size, array.shape, zlib.crc32(flat)]
