"""Every sort of world comes back from a file, from a copy and from a snapshot."""

import array
import datetime
import enum
import functools
import itertools
import math
import operator
import os
import pathlib
import random
import re
import subprocess
import threading
import types
import uuid
import weakref
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Generic, TypeVar

import numpy as np
import pytest

from evenframe import Loop
from evenframe.saving import SaveError
from evenframe.saving._file import LIMIT
from evenframe.saving.graph.batch import Context, Use
from evenframe.saving.graph.whole import Graph, Stored
from evenframe.saving.kinds.catalog import Catalog


def graph_of(world, use):
    return Graph({"world": world}, Catalog(Context(use)))


def to_bytes(world):
    steps = graph_of(world, Use.FILE).saving({}, LIMIT)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def through_file(world):
    catalog = Catalog(Context(Use.FILE))
    roots = Stored(to_bytes(world), catalog, None, LIMIT).build({}, lambda roots: None)
    assert not catalog.context.missing
    return roots["world"]


def through_copy(world):
    return graph_of(world, Use.FORK).copy({})["world"]


def through_snapshot(world):
    return graph_of(world, Use.SNAPSHOT).refill()["world"]


every_way = pytest.mark.parametrize("again", [through_file, through_copy, through_snapshot])
copying = pytest.mark.parametrize("again", [through_file, through_copy])


class Thing:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def get(self):
        return self.value

    def __hidden(self):
        return "hidden"

    def private(self):
        return self.__hidden

    @classmethod
    def make(cls):
        return cls.__name__

    @staticmethod
    def helper():
        return "helper"


class Child(Thing):
    def get(self):
        return "child"

    def parents(self):
        return super().get


class Slotted:
    __slots__ = ("__secret", "a", "b")

    def __init__(self):
        self.a, self.__secret = 1, 2

    def __eq__(self, other):
        return (self.a, self.__secret, hasattr(self, "b")) == (other.a, other.__secret, False)


class Mood(enum.Enum):
    CALM, ANGRY = 1, [2]


class Can(enum.IntFlag):
    SWIM, FLY = 1, 2


@dataclass(frozen=True, slots=True)
class Cell:
    x: int
    tags: frozenset = frozenset()


T = TypeVar("T")


@dataclass
class Box(Generic[T]):
    items: list = field(default_factory=list)


class Bag(dict):
    def __setitem__(self, key, value):
        raise AssertionError("a subclass's methods are not called")


class Health(int):
    pass


class Lost(KeyError):
    pass


Point = namedtuple("Point", "x y")

VALUES = [
    None, True, -0.0, math.inf, 2**63, -(10**5000), "", "é\ud800\0", b"\xff", 1j, ...,
    range(1, 9, 2), slice(1, None),
    [1, "a", None, 2.5, True, b"b", 10**30, [()]], {1: 2, (3, (4,)): {5}}, frozenset({(1, 2)}),
    deque([1, 2], maxlen=3), OrderedDict(b=1, a=2), Counter("aab"), bytearray(b"ab"),
    defaultdict(list, a=[1]), Fraction(1, 3), Decimal("1.10"), datetime.date(2000, 1, 2),
    datetime.datetime(2000, 1, 2, 3, tzinfo=datetime.UTC), datetime.timedelta(1, 2, 3),
    uuid.UUID(int=5), pathlib.Path("a/b"), array.array("l", [1, -2]), types.SimpleNamespace(a=1),
    Slotted(), Mood.ANGRY, Can.SWIM | Can.FLY, Can(0), Box[int]([1]), Bag(a=1), Health(3),
    Point(1, [2]), {Cell(1, frozenset({Cell(2)})): frozenset({Cell(3, frozenset({Cell(4)}))})},
    Thing, {Thing: 1, int: 2}, Thing.helper, Thing.make, math.sin, np.float32(1.5), np.str_(""),
    np.dtype("i2"), list(range(5000)),
]  # fmt: skip


@every_way
def test_values_come_back_equal_and_of_the_same_class(again):
    for before, after in zip(VALUES, again(list(VALUES)), strict=True):
        assert (type(after), after) == (type(before), before)
    assert math.copysign(1, again([-0.0])[0]) == -1
    assert again(deque(maxlen=3)).maxlen == 3
    error = again(Lost("key", 2))
    assert (type(error), error.args) == (Lost, ("key", 2))
    assert again(operator.itemgetter(1))("ab") == "b"


@every_way
def test_cycles_and_shared_objects_keep_their_shape(again):
    thing = Thing(items=[])
    pair = (thing, thing.items)
    thing.items += [pair, thing.items]
    thing.by_self = {thing: pair}
    new = again(thing)
    assert new.items[0][0] is new
    assert new.items[0][1] is new.items[1] is new.items
    assert new.by_self[new] is new.items[0]


@pytest.mark.slow(but_the_first=True)
@every_way
@pytest.mark.parametrize("link", [lambda rest: Thing(rest=rest), lambda rest: (rest,)])
def test_a_long_chain_needs_no_recursion(again, link):
    chain = None
    for _ in range(2500):
        chain = link(chain)
    chain, length = again(chain), 0
    while chain is not None:
        chain, length = chain[0] if type(chain) is tuple else chain.rest, length + 1
    assert length == 2500


class Named:
    def __init__(self, name):
        self.name = name

    def __hash__(self):
        return hash(self.name)

    def __eq__(self, other):
        return self.name == other.name


class NamedWithState(Named):
    def __setstate__(self, state):
        vars(self).update(state)


@every_way
@pytest.mark.parametrize("cls", [Named, NamedWithState])
def test_keys_in_a_cycle_are_hashed_after_they_are_filled(again, cls):
    a, b = cls("a"), cls("b")
    a.friends, b.friends = {b}, {a: 1}
    new = again(a)
    [friend] = new.friends
    assert cls("b") in new.friends
    assert friend.friends[cls("a")] == 1


@copying
def test_frozen_sets_in_a_cycle_are_hashed_after_their_members_have_names(again):
    a, b = Named("a"), Named("b")
    a.friends, b.friends = frozenset({b}), frozenset({a})
    new = again(a)
    assert Named("b") in new.friends
    assert next(iter(next(iter(new.friends)).friends)) is new


class Cached:
    def __init__(self, *parts):
        self.parts, self.lock = list(parts), threading.Lock()
        self.total = 1 + sum(part.total for part in parts)

    def __getstate__(self):
        return {"parts": self.parts}

    def __setstate__(self, state):
        self.__init__(*state.pop("parts"))


@every_way
def test_setstate_runs_after_that_of_all_it_holds(again):
    shared = Cached()
    new = again([shared, Cached(Cached(shared), shared)])
    assert new[1].total == 4
    assert new[1].parts[1] is new[0]


class Lean(Thing):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "image"}


def test_a_snapshot_keeps_what_getstate_leaves_out_and_removes_what_came_later():
    lean = Lean(hp=1, image="old")
    graph = graph_of(lean, Use.SNAPSHOT)
    lean.hp, lean.image, lean.later = 2, "new", 3
    graph.refill()
    assert vars(lean) == {"hp": 1, "image": "new"}
    assert vars(through_file(lean)) == {"hp": 1}


class Built:
    def __init__(self, sizes):
        self.total = sum(sizes)

    def __reduce__(self):
        return Built, ([self.total, 0],), {"me": self}


@copying
def test_a_games_own_reduce_is_followed(again):
    new = again(Thing(built=(Built([1, 2]),))).built[0]
    assert (new.total, new.me) == (3, new)


def counter():
    count = 0

    def add(step=1, *, times=1):
        nonlocal count
        count += step * times
        return count

    return add, lambda: count, lambda: -count


def logged(fn):
    @functools.wraps(fn)
    def wrapper():
        return "logged " + fn()

    return wrapper


@logged
def decorated():
    return "call"


@functools.cache
def cached():
    return "cached"


AT_TOP = {"one": lambda: 1, "two": lambda: 2}


@copying
def test_closures_keep_their_cells_shared_and_leave_the_old_ones(again):
    old = counter()
    old[0]()
    add, read, negated = again(old)
    assert (add(), add(2, times=2), read(), negated(), old[1]()) == (2, 6, 6, -6, 1)


@every_way
def test_callbacks_of_every_sort_call_the_same_code(again):
    class Local:
        def call(self):
            return "local"

    child = Child(value=7)
    calls = [
        child.get, child.parents(), child.private(), functools.partial(Thing.get, child), decorated,
        cached, logged(lambda: "lambda"), *AT_TOP.values(), Local().call, [4].copy,
        *(lambda n=n: n for n in (5, 6)),
    ]  # fmt: skip
    assert [call() for call in again(calls)] == [
        "child", 7, "hidden", 7, "logged call", "cached", "logged lambda", 1, 2, "local", [4], 5, 6
    ]  # fmt: skip


@copying
def test_a_method_is_bound_to_the_new_object(again):
    thing = Thing(value=1, log=[])
    thing.calls = [thing.get, thing.log.append]
    new = again(thing)
    assert new.calls[0].__self__ is new
    assert new.calls[1].__self__ is new.log


@copying
def test_weak_references_lead_to_the_new_objects(again):
    thing = Thing()
    weak = [weakref.ref(thing), weakref.WeakSet([thing]), weakref.WeakValueDictionary(a=thing)]
    new, (ref, members, by_name), method = again([thing, weak, weakref.WeakMethod(thing.get)])
    assert method() == new.get
    assert ref() is by_name["a"] is new
    assert list(members) == [new]


@every_way
def test_arrays_keep_type_shape_and_order(again):
    frozen = np.arange(3)
    frozen.flags.writeable = False
    arrays = [
        np.asfortranarray(np.arange(6.0).reshape(2, 3)), np.array(5), np.zeros((0, 2)), frozen,
        np.ones(2, [("at", "f4", (2,)), ("name", "U3")]), np.array([[1], None, "a"], object),
        np.array(["2000-01-01"], "M8[D]"), np.frombuffer(b"abcd", "u1"),
    ]  # fmt: skip
    for before, after in zip(arrays, again(list(arrays)), strict=True):
        assert repr(after) == repr(before)
        assert (after.strides, after.flags.writeable) == (before.strides, before.flags.writeable)


@copying
def test_a_view_still_shows_its_array(again):
    places = np.zeros((3, 2))
    places, row, backwards = again([places, places[1], places[::-1, 0]])
    row += 5
    backwards[0] = 7
    assert places.tolist() == [[0, 0], [5, 5], [7, 0]]


SOURCES = {
    "Random": lambda: random.Random(1),
    "RandomState": lambda: np.random.RandomState(1),
    **{
        name: lambda name=name: np.random.Generator(getattr(np.random, name)(1))
        for name in ("PCG64", "MT19937", "Philox", "SFC64")
    },
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_random_numbers_go_on_where_they_were(make):
    source = make()
    source.random()
    copies, graph = [through_file(source), through_copy(source)], graph_of(source, Use.SNAPSHOT)
    expected = source.random()
    graph.refill()
    assert [one.random() for one in (source, *copies)] == [expected] * 3


@copying
def test_pygames_values_sprites_and_groups_come_back(again):
    pygame = pytest.importorskip("pygame")

    class Ship(pygame.sprite.Sprite):
        pass

    class Place(pygame.Vector2):
        pass

    values = [pygame.Vector2(0.1, 2), pygame.Vector3(1), pygame.FRect(0.1, 2, 3, 4), Place(1, 2)]
    values += [pygame.Color(1, 2, 3, 4), pygame.event.Event(pygame.KEYDOWN, key=5)]
    assert [(type(one), one) for one in again(values)] == [(type(one), one) for one in values]
    groups = [pygame.sprite.Group(), pygame.sprite.LayeredUpdates(), pygame.sprite.GroupSingle()]
    ship = Ship(*groups)
    ship.rect = pygame.Rect(1, 2, 3, 4)
    kill, *new = again([ship.kill, *groups])
    assert [group.sprites()[0].rect for group in new] == [(1, 2, 3, 4)] * 3
    kill()
    assert list(map(len, new + groups)) == [0, 0, 0, 1, 1, 1]


def test_a_snapshot_refills_the_same_objects_any_number_of_times():
    add, read, _ = counter()
    slotted, numbers = Slotted(), np.zeros(2)
    parts = [[1], {"a": 1}, {1}, deque([1]), OrderedDict(a=1, b=2), slotted]
    world = Thing(parts=tuple(parts), add=add, numbers=numbers, ids=(itertools.count(5),))
    graph = graph_of(world, Use.SNAPSHOT)
    for _ in range(2):
        for part in parts[:4]:
            part.clear()
        parts[4].move_to_end("a")
        slotted.a = slotted.b = world.extra = add()
        numbers += 1
        assert next(world.ids[0]) == 5
        del world.parts
        graph.refill()
        assert all(map(operator.is_, world.parts, parts))
        assert parts == [[1], {"a": 1}, {1}, deque([1]), OrderedDict(a=1, b=2), Slotted()]
        assert not hasattr(slotted, "b") and not hasattr(world, "extra")
        assert (read(), world.numbers is numbers, numbers.tolist()) == (0, True, [0, 0])


@pytest.mark.parametrize("again", [through_copy, through_snapshot])
def test_in_memory_what_belongs_to_the_machine_is_shared(again):
    shared = [
        threading.Lock(),
        threading.current_thread(),
        os,
        os.system,
        re.compile("a"),
        Loop(),
        object(),
    ]
    assert all(map(operator.is_, again(list(shared)), shared))


IDLE = object()


def test_a_marker_in_a_global_variable_stays_itself():
    marker, other, again = through_file([IDLE, *[object()] * 2])
    assert marker is IDLE and other is again is not IDLE


@every_way
@pytest.mark.parametrize("taken", [0, 2, 3, 4])
def test_a_cycle_of_itertools_goes_on_where_it_stood(again, taken):
    frames = itertools.cycle("abc")
    list(itertools.islice(frames, taken))
    for one in (again(frames), frames):
        assert "".join(itertools.islice(one, 4)) == ("abc" * 3)[taken : taken + 4]


def test_a_copy_refuses_what_would_look_at_the_original():
    thing = Thing()
    with pytest.raises(SaveError, match=r"world\[1\] is a dict_keys, .* only looks at"):
        through_copy([thing, vars(thing).keys(), weakref.proxy(thing)])


class Worker(threading.Thread):
    pass


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (threading.Lock(), "is a _thread.lock, which cannot be saved: name it in assets="),
        (os.getcwd, "getcwd, which cannot be saved: call it from a function"),
        (subprocess.Popen, "is the class subprocess.Popen"),
        (subprocess.run, "is the function subprocess.run"),
        (Worker(), "is a Worker, a subclass of threading.Thread"),
        (np.zeros(1).tofile, "is the method ndarray.tofile"),
        (os, "is a module"),
        (pytest.approx(1), "call saving.allow('_pytest') first"),
    ],
)
def test_what_cannot_be_saved_is_refused_with_its_path(bad, words):
    guards = [Thing(), Thing(), Thing(), Lean(kit={"hat": bad})]
    with pytest.raises(SaveError) as caught:
        to_bytes(Thing(guards=guards))
    assert str(caught.value).startswith("world.guards[3].kit['hat'] ")
    assert words in str(caught.value)


def test_a_path_names_a_closures_variable_and_a_sprites_image():
    pygame = pytest.importorskip("pygame")
    sprite = pygame.sprite.Sprite()
    sprite.image = pygame.time.Clock()
    with pytest.raises(SaveError, match=r"^world\[0\]\.<variable sprite>\.image is a pygame"):
        to_bytes([lambda: sprite])
    assert through_copy(sprite).image is sprite.image
