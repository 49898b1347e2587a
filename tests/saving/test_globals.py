"""Saved code that keeps state where no save looks, or compares with a copy, is refused."""

import itertools
import linecache
import sys
import weakref
from dataclasses import dataclass, field
from typing import ClassVar

import pytest

from evenframe import Loop, saving, script

gold, IDS, THIS = 0, itertools.count(), sys.modules[__name__]


def line_named(error):
    return linecache.getline(__file__, int(str(error).split("line ")[1].split(")")[0])).strip()


def new_id():
    global gold
    gold = gold + 1  # counts
    return gold


class ByName:
    made = 0

    def __init__(self):
        ByName.made += 1  # counts


class Inherits(ByName):
    pass


class ByType:
    def step(self):
        type(self).made += 1  # counts


class ByAttribute:
    def step(self):
        self.__class__.made -= 1  # counts


class ByClassMethod:
    @classmethod
    def step(cls):
        cls.made += 1  # counts


class ByHelper:
    def step(self):
        self.id = new_id()


class ByCount:
    def step(self):
        self.id = next(IDS)  # counts


class InTwoLines:
    def step(self):
        self.id = ByName.made
        ByName.made = self.id + 1  # counts


def spawn(dt):
    return ByName()


def in_a_module(dt):
    THIS.gold += 1  # counts


@saving.resumable
async def earn():
    global gold
    await script.wait(ticks=5)
    gold += 1  # counts


@pytest.mark.parametrize("take", [saving.snapshot, saving.fork, saving.save])
@pytest.mark.parametrize(
    "code",
    [
        ByName,
        Inherits,
        ByType,
        ByAttribute,
        ByClassMethod,
        ByHelper,
        ByCount,
        InTwoLines,
        spawn,
        in_a_module,
        earn,
    ],
)
def test_counting_in_a_global_or_a_class_attribute_is_refused(path, take, code):
    loop, world = Loop(), [code()] if isinstance(code, type) else []
    if not world:
        started = (loop.schedule.start if code is earn else loop.schedule.once)(code)
    with pytest.raises(saving.SaveError, match="keep the number in the world") as caught:
        take(loop, world, *[path] * (take is saving.save))
    assert line_named(caught.value).endswith("# counts")
    if not world:
        started.cancel()


@dataclass
class Harmless:
    hp: int = 10
    ids: object = field(default_factory=itertools.count)

    def step(self, other):
        global gold
        gold = 0
        Harmless.image = Harmless.image or 1
        self.hp = Harmless.hp + 1
        self.hp += type(self).hp + next(self.ids)
        other.hp += gold


def test_setting_reading_and_counting_in_an_object_are_not(path):
    saving.save(Loop(), Harmless(hp=3), path)
    assert saving.load(Loop(), path).hp == 3


everyone, KINDS = [], {}


class InItsClass:
    all: ClassVar = []

    def __init__(self):
        InItsClass.all.append(self)  # joins


class InItsBase(InItsClass):
    pass


class ThroughItself:
    by_name: ClassVar = {}

    def join(self, name):
        self.by_name[name] = self  # joins


class ThroughItsType:
    alive: ClassVar = weakref.WeakSet()

    def join(self):
        type(self).alive.add(self)  # joins


class ThroughItsClass:
    all: ClassVar = set()

    def join(self):
        self.__class__.all.add(self)  # joins


class InAGlobal:
    def join(self):
        everyone.append(self)  # joins


class Kind:
    def __init__(self, name="orc"):
        KINDS[name] = self  # joins


@pytest.mark.parametrize("take", [saving.snapshot, saving.fork, saving.save])
@pytest.mark.parametrize(
    "cls", [InItsClass, InItsBase, ThroughItself, ThroughItsType, ThroughItsClass, InAGlobal, Kind]
)
def test_an_object_that_lists_itself_in_a_global_or_a_class_attribute_is_refused(path, take, cls):
    with pytest.raises(saving.SaveError, match=r"puts `self` into .* in the world") as caught:
        take(Loop(), [cls()], *[path] * (take is saving.save))
    assert line_named(caught.value).endswith("# joins")


def test_such_a_list_is_restored_if_the_world_holds_it():
    InItsClass.all.clear()
    first = InItsClass()
    before = saving.snapshot(Loop(), {"enemies": InItsClass.all})
    InItsClass()
    before.restore()
    assert InItsClass.all == [first]


def test_such_objects_may_be_assets(path):
    orc = Kind("orc")
    saving.save(Loop(), [orc], path, assets=KINDS)
    assert saving.load(Loop(), path, assets=KINDS)[0] is orc


class Member:
    cache: ClassVar = {}
    team: ClassVar = set()

    def __init__(self):
        self.team = set()

    def join(self, world, name):
        world.units.append(self)
        world.by_name[name] = self
        self.team.add(self)
        self.kind = KINDS[name]
        everyone.append(self.kind)
        everyone.append(repr(self))
        Member.cache[name] = Member()
        self.look = Member.cache[name] = Member.cache.get(name)


def test_joining_a_list_of_the_world_and_filling_a_cache_are_not(path):
    saving.save(Loop(), Member(), path)
    assert type(saving.load(Loop(), path)) is Member


class Tile:
    cost = 1


@dataclass(frozen=True)
class Species:
    name: str


WALL, DOOR, ORC, hero = Tile(), Tile(), Species("orc"), Tile()
SOLID = {WALL}


class Tiles:
    ROCK = WALL


def by_case(tile):
    match tile:
        case Tiles.ROCK:
            return True


@pytest.mark.parametrize(
    "test",
    [
        lambda tile: tile is WALL,
        lambda tile: WALL is not tile,
        lambda tile: tile == Tiles.ROCK,
        lambda tile: tile in (WALL, DOOR),
        lambda tile: tile in SOLID,
        lambda tile: tile is ORC,
        lambda tile: by_case(tile),
    ],
)
def test_a_constant_that_saved_code_compares_with_must_be_an_asset(path, test):
    world, assets = [test, WALL, ORC], {"wall": WALL, "orc": ORC}
    for take in (saving.fork, lambda loop, world: saving.save(loop, world, path)):
        with pytest.raises(saving.SaveError, match=r"line \d+\) compares with `[A-Z]+`.*assets="):
            take(Loop(), world)
    saving.snapshot(Loop(), world)  # which makes no copy
    saving.save(Loop(), world, path, assets=assets)
    again, *tiles = saving.load(Loop(), path, assets=assets)
    assert list(map(again, tiles)) == [test(WALL), test(ORC)]


@pytest.mark.parametrize(
    "test",
    [
        lambda tile: tile is DOOR,  # which is not in the save
        lambda tile: tile == ORC,
        lambda tile: tile is hero,
        lambda tile: WALL.cost == tile,
        lambda tile: (WALL, tile == 1),
        lambda tile: id(WALL) == tile,
    ],
)
def test_other_uses_of_a_global_are_not_refused(path, test):
    saving.save(Loop(), [test, WALL, ORC, hero], path)
    assert saving.load(Loop(), path)[2] == ORC
