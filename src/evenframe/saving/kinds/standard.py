"""The kinds of the standard library's plain values."""

import datetime
import functools
import io
import itertools
import operator
import pathlib
import queue
import random
import struct
import sys
import threading
import uuid
import weakref
from array import array
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from enum import Flag
from fractions import Fraction
from types import (
    CodeType,
    EllipsisType,
    GenericAlias,
    MethodDescriptorType,
    ModuleType,
    NoneType,
    NotImplementedType,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

from evenframe.saving.graph.batch import Batch, ByRow, Context, Fields, Kind, Refused, Turn
from evenframe.saving.graph.code import class_name
from evenframe.saving.kinds import registry

_MOST_BITS = 2**16  # in a fraction, which takes quadratic time to reduce
_MOST_FLAGS = 1024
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


def _read_moment(moment: Any) -> tuple[str, str | None, int]:
    if type(moment.tzinfo) not in (NoneType, datetime.timezone):
        raise Refused("has a time zone with rules of its own: save it in UTC")
    return moment.isoformat(), moment.tzname(), moment.fold


def _make_moment(cls: Any, text: str, zone: str | None, fold: int) -> Any:
    moment = cls.fromisoformat(text)
    if zone not in (None, moment.tzname()):
        moment = moment.replace(tzinfo=datetime.timezone(moment.utcoffset(), zone))
    return moment.replace(fold=fold)


def _moment(name: str) -> Kind:
    """Return the kind of a time of day, with a date or without."""
    fields: Fields = {"text": (str,), "zone": (str, NoneType), "fold": (int,)}
    kind = ByRow(name, fields, _read_moment, _make_moment)
    kind.added = {"zone": None, "fold": 0}
    return kind


def read_random(source: random.Random) -> tuple[bytes, float | None]:
    """Return the state of a generator of random numbers, as a file holds it."""
    _, words, gauss = random.Random.getstate(source)
    return _WORDS.pack(*words), gauss


def fill_random(source: random.Random, words: bytes, gauss: float | None) -> None:
    """Give a generator that state."""
    random.Random.setstate(source, (3, _WORDS.unpack(words), gauss))


def _make_bytearray(cls: type[bytearray], data: bytes) -> bytearray:
    made = bytearray.__new__(cls)
    bytearray.extend(made, data)  # at once, for a NumPy array may be made to lie in it
    return made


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


def _fill_exception(error: BaseException, args: tuple[Any, ...]) -> None:
    _built_in_base(type(error)).__init__(error, *args)
    if isinstance(error, OSError):  # which reads its arguments in `__new__`
        twin = OSError(*args)
        for name in ("args", "errno", "strerror", "filename", "filename2"):
            if getattr(twin, name) is not None:
                object.__setattr__(error, name, getattr(twin, name))


def _queue(name: str, holder: type) -> Kind:
    fields = {"queue": (holder,), "maxsize": (int,), "unfinished_tasks": (int,)}

    def fill(line: Any, *row: Any) -> None:
        vars(line).update(zip(fields, row, strict=True))

    return ByRow(name, fields, operator.attrgetter(*fields), lambda cls: cls(), fill)


def _read_getter(getter: Any) -> list[Any]:
    return [getter.__reduce__()[1]]


def _stream(name: str, content: type) -> Kind:
    def read(stream: Any) -> tuple[Any, int]:
        if stream.closed:
            raise Refused(f"is a closed {type(stream).__name__}")
        return stream.getvalue(), stream.tell()

    def fill(stream: Any, held: Any, place: int) -> None:
        stream.__init__(held)
        stream.seek(place)

    return ByRow(name, {"data": (content,), "place": (int,)}, read, lambda cls: cls(), fill)


class _Member(Kind):
    """A member of an enum by its name, or several flags as "STUN|POISON"."""

    name = "enum member"
    fields = {"name": (str, int)}  # noqa: RUF012
    made_from = ("name",)
    fills, has_class, shared = False, True, True
    make_turn = Turn.NAME

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        return [Batch(self, cls, objects, {"name": list(map(self._name_of, objects))})]

    @staticmethod
    def _name_of(member: Any) -> Any:
        if member._name_ in type(member)._member_map_:
            return member._name_
        if not isinstance(member, Flag):
            raise Refused(f"is a {type(member).__name__} that is none of its members")
        flags = [flag for flag in type(member) if flag in member]
        unnamed = member._value_ - sum(flag._value_ for flag in flags)
        return "|".join([*(str(flag._name_) for flag in flags), str(unnamed)])

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return [self._find(batch.cls, name, context) for name in batch.columns["name"]]

    @staticmethod
    def _find(cls: Any, name: str | int, context: Context) -> Any:
        if name in cls._member_map_:
            return cls._member_map_[name]
        if issubclass(cls, Flag):
            *names, rest = str(name).split("|")  # format 1 has only the number
            with suppress(KeyError, ValueError):
                bits = [cls._member_map_[flag]._value_ for flag in names]
                if int(rest).bit_length() <= _MOST_FLAGS:
                    return cls(functools.reduce(operator.or_, bits, int(rest)))
        return context.lose("member", ".".join([*class_name(cls), f"{name!s:.80}"]))


MEMBER = _Member()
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
    lambda error: [OSError.__reduce__(error)[1] if isinstance(error, OSError) else error.args],
    lambda cls: _built_in_base(cls).__new__(cls),
    _fill_exception,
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
        _make_bytearray,
        lambda data, held: bytearray.__setitem__(data, slice(None), held),
        made_from=("data",),
    ),
    random.Random: RANDOM,
    BaseException: _EXCEPTION,
}
"""The kinds that a game may subclass."""

_CHANGING: dict[type, Kind] = {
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
    io.StringIO: _stream("string stream", str),
    io.BytesIO: _stream("bytes stream", bytes),
    slice: _SLICE,
    operator.itemgetter: _GETTER,
}
"""Those of values that change, or hold others."""

_CONSTANT: dict[type, Kind] = {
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
    datetime.date: _text("date", str, lambda cls, text: cls.fromisoformat(text)),
    datetime.time: _moment("time"),
    datetime.datetime: _moment("datetime"),
    Decimal: _text("decimal", str, lambda cls, text: Decimal(text)),
    uuid.UUID: _text("uuid", str, lambda cls, text: uuid.UUID(text)),
    EllipsisType: _text("ellipsis", str, lambda cls, text: ...),
    type(pathlib.Path()): _PATH,
}
"""Those of values that never change, which a copy in memory shares."""
for _kind in _CONSTANT.values():
    _kind.shared = True

EXACTLY = _CHANGING | _CONSTANT

# Files, locks, threads and what else belongs to the machine.
registry.share(
    "io", "_io", "tempfile", "socket", "_socket", "ssl", "selectors", "sqlite3", "logging"
)
registry.share("_thread", "threading", "concurrent", "multiprocessing", "subprocess")
# Code, and values that never change.
registry.share(
    ModuleType, CodeType, MethodDescriptorType, WrapperDescriptorType, NotImplementedType
)
registry.share(GenericAlias, UnionType, "typing._Final", "typing.TypeVar", "re.Pattern", "re.Match")
registry.share(operator.attrgetter, struct.Struct, pathlib.PurePath, datetime.tzinfo)

registry.refuse(threading.local, advice="it has other attributes in each thread, so use an object")
_VIEWS: list[Any] = [type({}.keys()), type({}.values()), type({}.items()), memoryview]
_VIEWS += weakref.ProxyTypes
registry.refuse(*_VIEWS, advice="it only looks at another object, so hold that object itself")
registry.refuse(weakref.finalize, advice="its callback lies in a global, so clean up by a call")
