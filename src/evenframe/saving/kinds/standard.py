"""The kinds of the standard library's plain values."""

import datetime
import itertools
import operator
import pathlib
import queue
import random
import struct
import sys
import uuid
from array import array
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from types import EllipsisType, NoneType
from typing import Any

from evenframe.saving.graph.batch import ByRow, Kind, Refused

_MOST_BITS = 2**16  # in a fraction, which takes quadratic time to reduce
_NUMBER = (int, float)
_WORDS = struct.Struct("<625I")


def _fraction(cls: type[Fraction], numerator: int, denominator: int) -> Fraction:
    if max(numerator.bit_length(), denominator.bit_length()) > _MOST_BITS:
        raise ValueError(f"a fraction has over {_MOST_BITS} bits")
    return Fraction(numerator, denominator)


def _subclass_of(base: Any, plain: Callable[[Any], Any]) -> Kind:
    """Return the kind of a game's own subclass of an atom."""
    return ByRow(base.__name__, {"value": (base,)}, lambda one: [plain(one)], base.__new__)


def _text(name: str, write: Callable[[Any], str], parse: Callable[[Any, str], Any]) -> Kind:
    return ByRow(name, {"text": (str,)}, lambda one: [write(one)], parse)


def _iso(moment: Any) -> str:
    if type(getattr(moment, "tzinfo", None)) not in (NoneType, datetime.timezone):
        raise Refused("has a time zone with rules of its own: save it in UTC")
    return str(moment.isoformat())


def read_random(source: random.Random) -> tuple[bytes, float | None]:
    """Return the state of a generator of random numbers, as a file holds it."""
    _, words, gauss = random.Random.getstate(source)
    return _WORDS.pack(*words), gauss


def fill_random(source: random.Random, words: bytes, gauss: float | None) -> None:
    """Give a generator that state."""
    random.Random.setstate(source, (3, _WORDS.unpack(words), gauss))


def _little_endian(numbers: "array[Any]") -> "array[Any]":
    if sys.byteorder == "big":
        numbers = numbers[:]
        numbers.byteswap()
    return numbers


def _read_array(numbers: "array[Any]") -> tuple[str, int, bytes]:
    return numbers.typecode, numbers.itemsize, _little_endian(numbers).tobytes()


def _fill_array(numbers: "array[Any]", code: str, size: int, data: bytes) -> None:
    if size != numbers.itemsize:  # a long is shorter on Windows
        code = {("l", 4): "i", ("l", 8): "q", ("L", 4): "I", ("L", 8): "Q"}[code, size]
    numbers[:] = array(numbers.typecode, _little_endian(array(code, data)))


def _read_count(counter: Any) -> tuple[float, float]:
    start, _, step = repr(counter)[len("count(") : -1].partition(", ")  # there is no other way
    try:
        return _number(start), _number(step or "1")
    except ValueError:
        raise Refused("counts in something other than ints or floats") from None


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _built_in_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if base.__module__ == "builtins")


def _queue(name: str, holder: type) -> Kind:
    fields = {"queue": (holder,), "maxsize": (int,), "unfinished_tasks": (int,)}

    def fill(line: Any, *row: Any) -> None:
        vars(line).update(zip(fields, row, strict=True))

    return ByRow(name, fields, operator.attrgetter(*fields), lambda cls: cls(), fill)


def _read_getter(getter: Any) -> list[Any]:
    return [getter.__reduce__()[1]]


RANDOM = ByRow(
    "random",
    {"words": (bytes,), "gauss": (float, NoneType)},
    read_random,
    lambda cls: random.Random.__new__(cls, 0),  # type: ignore[call-arg]
    fill_random,
)
_EXCEPTION = ByRow(
    "exception",
    {"args": (tuple,)},
    lambda error: [error.args],
    lambda cls: _built_in_base(cls).__new__(cls),
    lambda error, args: _built_in_base(type(error)).__init__(error, *args),
)
_COUNT = ByRow(
    "count", {"next": _NUMBER, "step": _NUMBER}, _read_count, lambda cls, *row: cls(*row)
)
_COUNT.renewed = True
_SLICE = ByRow(
    "slice",
    dict.fromkeys(("start", "stop", "step")),
    operator.attrgetter("start", "stop", "step"),
    lambda cls, *row: slice(*row),
)
_SLICE.nests = True
_GETTER = ByRow("item getter", {"keys of": (tuple,)}, _read_getter, lambda cls, keys: cls(*keys))
_PATH = _text("path", pathlib.PurePath.as_posix, lambda cls, text: pathlib.Path(text))

BASES: dict[type, Kind] = {
    int: _subclass_of(int, int.__int__),
    float: _subclass_of(float, float.__float__),
    str: _subclass_of(str, str.__str__),
    bytes: _subclass_of(bytes, bytes.__bytes__),
    bytearray: ByRow(
        "bytearray",
        {"data": (bytes,)},
        lambda data: [bytes(data)],
        bytearray.__new__,
        lambda data, held: bytearray.__setitem__(data, slice(None), held),
    ),
    random.Random: RANDOM,
    BaseException: _EXCEPTION,
}
"""The kinds that a game may subclass."""

CHANGING: dict[type, Kind] = {
    array: ByRow(
        "array",
        {"type": (str,), "size": (int,), "data": (bytes,)},
        _read_array,
        lambda cls, code: array(code),
        _fill_array,
        made_from=("type",),
    ),
    itertools.count: _COUNT,
    queue.Queue: _queue("queue", deque),
    queue.LifoQueue: _queue("lifo queue", list),
    queue.PriorityQueue: _queue("priority queue", list),
    slice: _SLICE,
    operator.itemgetter: _GETTER,
}
"""Those of values that change, or hold others."""

CONSTANT: dict[type, Kind] = {
    complex: ByRow(
        "complex",
        {"real": (float,), "imag": (float,)},
        operator.attrgetter("real", "imag"),
        lambda cls, *row: complex(*row),
    ),
    range: ByRow(
        "range",
        dict.fromkeys(("start", "stop", "step"), (int,)),
        operator.attrgetter("start", "stop", "step"),
        lambda cls, *row: range(*row),
    ),
    Fraction: ByRow(
        "fraction",
        {"numerator": (int,), "denominator": (int,)},
        Fraction.as_integer_ratio,
        _fraction,
    ),
    datetime.timedelta: ByRow(
        "timedelta",
        dict.fromkeys(("days", "seconds", "microseconds"), (int,)),
        operator.attrgetter("days", "seconds", "microseconds"),
        lambda cls, *row: datetime.timedelta(*row),
    ),
    **{
        cls: _text(cls.__name__, _iso, lambda cls, text: cls.fromisoformat(text))
        for cls in (datetime.date, datetime.time, datetime.datetime)
    },
    Decimal: _text("decimal", str, lambda cls, text: Decimal(text)),
    uuid.UUID: _text("uuid", str, lambda cls, text: uuid.UUID(text)),
    EllipsisType: _text("ellipsis", str, lambda cls, text: ...),
    type(pathlib.Path()): _PATH,
}
"""Those of values that never change, which a copy in memory shares."""
