"""Whatever an ordinary game holds goes on as in the unbroken game, in every way, or is refused."""

import array
import builtins
import collections
import contextlib
import ctypes
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import graphlib
import heapq
import io
import itertools
import logging
import operator
import pathlib
import pickle
import queue
import random
import re
import string
import threading
import time
import types
import typing
import uuid
import weakref

import numpy as np
import pytest

from evenframe import saving
from evenframe.motion import Smooth

pytest.importorskip("msgspec")

EVERY_WAY = ("save", "restore", "fork", "seek", "rollback")
IN_FILES, IN_PLACE = ("save", "seek"), ("restore", "rollback")
THINGS = {}


class World:
    """Holds one thing. What is done to it lies in the table, which is not saved."""

    def __init__(self, name):
        self.name, self.thing = name, THINGS[name][0]()

    def step(self, n):
        return THINGS[self.name][1](self, self.thing, n)


def changed(name, make, change, show=lambda thing: thing, *, refused=()):
    """Add a thing that is changed in place. The result of the change is shown too."""
    THINGS[name] = make, lambda world, thing, n: (change(thing, n), show(thing)), refused


def replaced(name, make, following, show=lambda thing: thing, *, refused=()):
    """Add a thing that gives way to another on each tick."""

    def step(world, thing, n):
        world.thing = following(thing, n)
        return show(world.thing)

    THINGS[name] = make, step, refused


def stepped(cls=None, *, refused=()):
    """Add a class that has its own `step`."""
    if cls is None:
        return functools.partial(stepped, refused=refused)
    changed(cls.__name__, cls, lambda thing, n: thing.step(n), type, refused=refused)
    return cls


def bump(thing, n):
    thing.hp = getattr(thing, "hp", 0) + n
    return thing.hp


def add_at(key):
    return lambda thing, n: operator.setitem(thing, key, thing[key] + n)


def advanced(iterator, n):
    return next(iterator)


def nothing(thing):
    return None


class Unit:
    def __init__(self, hp=0):
        self.hp = hp

    def hit(self, n):
        return bump(self, n)


class Slotted:
    __slots__ = ("hp",)


@dataclasses.dataclass(order=True)
class Order:
    when: int
    notes: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True, slots=True)
class Cell:
    x: int


class Point(typing.NamedTuple):
    x: int
    trail: list


class Mood(enum.Enum):
    CALM, WARY, ANGRY = range(3)


class Status(enum.Flag):
    POISON, STUN, BURN = 1, 2, 4


class Inventory(list):
    hp = 0


class Stats(dict):
    def __init__(self):
        self.__dict__ = self


class Health(int):
    pass


class Defeat(Exception):
    pass


class Box(typing.Generic[typing.AnyStr]):
    pass


def counter():
    total = 0

    def add(n):
        nonlocal total
        total += n
        return total

    return add


@saving.resumable
def waves():
    for size in itertools.count(1):
        yield size * size


def unmarked_waves():
    yield from range(99)


def sorter():
    order = graphlib.TopologicalSorter({n + 1: [n] for n in range(40)})
    order.prepare()
    return order


def with_view(view, shape=(4, 2), dtype=float):
    whole = np.zeros(shape, dtype)
    return whole, view(whole)


def bump_first(pair, n):
    pair[0][1] = n
    return pair[1].tolist()


def cache_round_a_method():
    unit = Unit()
    return unit, functools.cache(unit.hit)


changed("list", list, list.append)
changed("grid of lists", lambda: [[0] * 2] * 2, lambda grid, n: add_at(0)(grid[1], n))
changed("dict", dict, lambda table, n: table.setdefault(-n, n))
changed("set", set, set.add, sorted)
changed("deque", lambda: collections.deque(maxlen=9), collections.deque.appendleft)
changed("heap", list, lambda heap, n: heapq.heappush(heap, Order(-n)))
changed("defaultdict", lambda: collections.defaultdict(lambda: [1]), lambda d, n: d[n], dict)
changed("Counter", collections.Counter, add_at("gold"))
changed(
    "OrderedDict",
    lambda: collections.OrderedDict.fromkeys(range(5)),
    lambda d, n: d.move_to_end(n * n % 5),
)
changed("ChainMap", lambda: collections.ChainMap({}, {"hp": 1}), add_at("hp"))
changed("UserDict", lambda: collections.UserDict(hp=1), add_at("hp"))
changed("bytearray", bytearray, bytearray.append)
changed("array", lambda: array.array("h"), array.array.append)
changed("Queue", queue.Queue, queue.Queue.put, queue.Queue.qsize)
changed("PriorityQueue", queue.PriorityQueue, lambda q, n: q.put(-n), lambda q: q.queue)
changed(
    "SimpleQueue", queue.SimpleQueue, lambda q, n: q.put(n), lambda q: q.qsize(), refused=EVERY_WAY
)
changed("StringIO", io.StringIO, lambda log, n: log.write(f"{n}\n"), io.StringIO.getvalue)
changed("BytesIO", io.BytesIO, lambda log, n: log.write(bytes([n])), io.BytesIO.getvalue)
changed("object", Unit, bump, nothing)
changed("slots", Slotted, bump, nothing)
changed("dataclass", lambda: Order(1), lambda order, n: order.notes.append(n))
changed("SimpleNamespace", types.SimpleNamespace, bump)
changed("list subclass", Inventory, lambda bag, n: bag.append(bump(bag, n)))
changed("dict that is its own __dict__", Stats, bump)
changed("exception", lambda: Defeat("lava"), bump)
changed("OSError", lambda: FileNotFoundError(2, "no map", "cave.tmx"), bump, str)
changed("generic class", Box[str], bump, nothing)
changed("named tuple", lambda: Point(1, []), lambda point, n: point.trail.append(n))
changed("closure", counter, operator.call, nothing)
changed("bound method", lambda: Unit().hit, operator.call, nothing)
changed("built-in method", lambda: [].append, operator.call, lambda method: method.__self__)
changed("partial", lambda: functools.partial(bump, Unit()), operator.call, nothing)
changed("lambda's default", lambda: lambda n, unit=Unit(): unit.hit(n), operator.call, nothing)  # noqa: B008
changed(
    "cached method", cache_round_a_method, lambda pair, n: pair[1](n), nothing, refused=EVERY_WAY
)
changed("count", itertools.count, advanced, nothing)
changed(
    "count's __next__",
    lambda: itertools.count().__next__,
    lambda new_id, n: new_id(),
    nothing,
    refused=IN_FILES,
)
changed("struct_time", lambda: Unit(time.gmtime(0)), lambda unit, n: n, nothing, refused=EVERY_WAY)
changed(
    "NumPy array from another process",
    lambda: pickle.loads(pickle.dumps(np.zeros((2, 2)), 5)),
    add_at(1),
)
changed("cycle", lambda: itertools.cycle("abcde"), advanced, nothing)
changed("list iterator", lambda: iter(list(range(99))), advanced, nothing)
changed(
    "enumerate and zip",
    lambda: enumerate(zip(range(99), "ab" * 99, strict=False)),
    advanced,
    nothing,
)
changed("chain", lambda: itertools.chain(range(3), range(99)), advanced, nothing, refused=EVERY_WAY)
changed("resumable generator", waves, advanced, nothing)
changed("other generator", unmarked_waves, advanced, nothing, refused=EVERY_WAY)
changed("Random", lambda: random.Random(1), lambda dice, n: dice.gauss(), nothing)
changed("NumPy generator", lambda: np.random.default_rng(1), lambda dice, n: dice.random(), nothing)
changed("NumPy array", lambda: np.zeros((2, 2)), add_at(1))
changed("NumPy view", lambda: with_view(lambda whole: whole.T[::-1]), bump_first, nothing)
changed("NumPy structured array", lambda: np.zeros(2, "i4,f4")["f0"], add_at(1))
changed("NumPy objects", lambda: np.array([Unit()]), lambda units, n: units[0].hit(n), nothing)
changed(
    "NumPy row of objects",
    lambda: with_view(operator.itemgetter(1), dtype=object),
    bump_first,
    nothing,
    refused=EVERY_WAY,
)
changed(
    "NumPy objects, and the same transposed",
    lambda: with_view(np.transpose, dtype=object),
    bump_first,
    nothing,
    refused=EVERY_WAY,
)
changed("closure that gains an attribute", counter, lambda add, n: n > 7 and bump(add, n), nothing)
changed(
    "NumPy record",
    lambda: with_view(operator.itemgetter(1), 3, "i4,f4"),
    bump_first,
    nothing,
    refused=EVERY_WAY,
)
changed(
    "NumPy window",
    lambda: with_view(lambda whole: np.lib.stride_tricks.sliding_window_view(whole, 2), 4),
    bump_first,
    nothing,
    refused=EVERY_WAY,
)
changed(
    "NumPy on a bytearray",
    lambda: (data := bytearray(4), np.frombuffer(data, "u1")),
    bump_first,
    nothing,
)
changed(
    "memoryview",
    lambda: (data := bytearray(4), memoryview(data)),
    bump_first,
    nothing,
    refused=EVERY_WAY,
)
changed("ctypes", lambda: (ctypes.c_int * 2)(), add_at(0), list, refused=EVERY_WAY)
changed(
    "read-only dict",
    lambda: (table := {0: 0}, types.MappingProxyType(table)),
    lambda pair, n: add_at(0)(pair[0], n),
)
changed(
    "dict's values",
    lambda: (table := {0: 0}, table.values()),
    lambda pair, n: add_at(0)(pair[0], n),
    refused=EVERY_WAY,
)
changed("thread's own attributes", threading.local, bump, nothing, refused=EVERY_WAY)
changed(
    "TopologicalSorter",
    sorter,
    lambda order, n: order.done(*order.get_ready()),
    lambda order: order._nfinished,
    refused=IN_FILES,
)
changed("ExitStack", contextlib.ExitStack, bump, nothing, refused=IN_FILES)
changed(
    "Smooth",
    lambda: Smooth(0.0),
    lambda shown, n: shown.move_to(shown.current + n),
    lambda shown: shown.current,
)

replaced("large number", lambda: 3**99, operator.mul)
replaced("text", str, lambda text, n: f"{text}\ud800{n}")
replaced("complex", lambda: 1j, operator.add)
replaced("Fraction", lambda: fractions.Fraction(1, 3), operator.truediv)
replaced("Decimal", lambda: decimal.Decimal("0.10"), operator.add)
replaced(
    "datetime", lambda: datetime.datetime(1900, 1, 1), lambda then, n: then + datetime.timedelta(n)
)
HARBOUR = datetime.timezone(datetime.timedelta(hours=1), "Harbour time")
replaced(
    "times with a zone and a fold",
    lambda: (datetime.datetime(1900, 1, 1, tzinfo=HARBOUR, fold=1), datetime.time(fold=1)),
    lambda times, n: tuple(one.replace(minute=n % 60) for one in times),
    repr,
)
replaced("range", lambda: range(99), lambda left, n: left[1:])
replaced("Path", pathlib.Path, lambda path, n: path / str(n))
replaced("UUID", lambda: uuid.UUID(int=0), lambda one, n: uuid.UUID(int=one.int + n))
replaced(
    "frozenset",
    frozenset,
    lambda cells, n: cells | {Cell(n)},
    lambda cells: sorted(cell.x for cell in cells),
)
replaced("enum", lambda: Mood.CALM, lambda mood, n: Mood((mood.value + 1) % 3))
replaced("flags", lambda: Status(0), lambda status, n: status ^ Status(n % 8))
replaced(
    "int subclass",
    Health,
    lambda health, n: Health(health + n),
    lambda health: (type(health), health),
)
replaced("class as a value", lambda: Unit, lambda cls, n: Slotted if cls is Unit else Unit)
replaced(
    "operator",
    lambda: operator.add,
    lambda fn, n: operator.sub if fn is operator.add else operator.add,
)
replaced("NumPy scalar", lambda: np.float32(0.1), operator.add)
replaced(
    "regular expression",
    lambda: re.compile("a"),
    lambda old, n: re.compile(f"{old.pattern}{n}"),
    refused=IN_FILES,
)
replaced(
    "Template",
    lambda: string.Template("$a"),
    lambda old, n: string.Template(f"{old.template}{n}"),
    lambda one: one.template,
    refused=IN_FILES,
)


@stepped
class Calm:
    """A state machine that changes its class."""

    def step(self, n):
        self.__class__ = Angry if n % 7 == 0 else Calm


class Angry:
    def step(self, n):
        self.__class__ = Angry if n % 5 else Calm


class Piece:
    def __init__(self):
        self.square = 0

    def __hash__(self):
        return self.square


@stepped
class Board:
    """A piece is hashed by its square, so it leaves the set while it moves."""

    def __init__(self):
        self.piece = Piece()
        self.pieces = {self.piece}

    def step(self, n):
        self.pieces.remove(self.piece)
        self.piece.square += n
        self.pieces.add(self.piece)
        return self.piece.square


@stepped
class Ring:
    def __init__(self):
        self.here = first = Unit()
        for _ in range(4):
            self.here.next = Unit()
            self.here = self.here.next
        self.here.next = first

    def step(self, n):
        self.here = self.here.next
        return self.here.hit(n)


@stepped
class LazyTotal:
    gold = 0

    @functools.cached_property
    def total(self):
        return self.gold

    def step(self, n):
        self.gold += n
        if n % 4 == 0:
            vars(self).pop("total", None)
        return self.total


@stepped
class Marked:
    NOBODY = object()

    def __init__(self):
        self.target = self.NOBODY

    def step(self, n):
        return n, self.target is self.NOBODY


@stepped
class WithHooks(Unit):
    def __getstate__(self):
        return [self.hp]

    def __setstate__(self, state):
        [self.hp] = state

    step = Unit.hit


@stepped
class WithReduce(Unit):
    def __reduce__(self):
        return WithReduce, (self.hp,)

    step = Unit.hit


@stepped(refused=IN_FILES)
class Logged(Unit):
    def __init__(self):
        self.hp, self.log, self.lock = 0, logging.getLogger("game"), threading.Lock()

    step = Unit.hit


@stepped(refused=EVERY_WAY)
class Borg:
    shared: typing.ClassVar = {}

    def __init__(self):
        self.shared.clear()
        self.__dict__ = self.shared

    step = Unit.hit


@stepped(refused=(*IN_FILES, "fork"))
class Twins:
    def __init__(self):
        self.units = [Unit(), Unit()]
        self.units[1].__dict__ = vars(self.units[0])

    def step(self, n):
        bump(self.units[0], n)
        return self.units[1].hp


@stepped(refused=(*IN_FILES, "fork"))
class Inspected:
    def __init__(self):
        self.unit = Unit()
        self.fields = vars(self.unit)

    def step(self, n):
        bump(self.unit, n)
        return self.fields["hp"]


@stepped(refused=IN_PLACE)
class Watched:
    def __init__(self):
        self.units = [Unit() for _ in range(20)]
        self.seen = weakref.WeakSet(self.units)

    def step(self, n):
        self.units.pop()
        return len(self.seen)


@stepped(refused=IN_PLACE)
class Mourned:
    def __init__(self):
        self.deaths, self.units = 0, [Unit() for _ in range(20)]
        self.refs = [weakref.ref(unit, self.died) for unit in self.units]
        self.refs += [weakref.WeakMethod(unit.hit, self.died) for unit in self.units]

    def died(self, ref):
        self.deaths += 1

    def step(self, n):
        self.units.pop()
        return self.deaths


@stepped(refused=EVERY_WAY)
class Finalized:
    def __init__(self):
        self.unit = Unit()
        self.farewell = weakref.finalize(self.unit, int)

    def step(self, n):
        return self.unit.hit(n)


if hasattr(builtins, "frozendict"):  # Python 3.15
    changed("frozendict", lambda: builtins.frozendict(bag=[]), lambda kit, n: kit["bag"].append(n))
    changed(
        "loop over a frozendict",
        lambda: iter(builtins.frozendict.fromkeys(range(99)).items()),
        advanced,
        nothing,
    )


def test_there_are_many_things():
    assert len(THINGS) >= 80


def cases():
    for name in THINGS:
        for way in EVERY_WAY:
            slow = way in ("seek", "rollback") and name != "object"
            yield pytest.param(name, way, marks=[pytest.mark.slow] * slow, id=f"{name}-{way}")


@pytest.mark.parametrize(("name", "way"), list(cases()))
def test_it_goes_on_as_the_unbroken_game_or_is_refused(ways, name, way, tmp_path):
    expected = "refused" if way in THINGS[name][2] else "yes"
    assert ways.outcome(functools.partial(World, name), way, tmp_path) == expected
