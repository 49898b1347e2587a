"""The checksums by which peers and recordings compare worlds, and the path to a difference."""

import datetime
import functools
import logging
import os
import queue
import random
import subprocess
import sys
import uuid
import weakref
from array import array
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from evenframe import Loop, saving
from evenframe.motion import Smooth
from evenframe.saving.compare import Contents, Sums, checksums, first_difference, looped_set

Point = namedtuple("Point", "x y")


class Mood(Enum):
    CALM, ANGRY = 1, 2


@dataclass
class Breed:
    speed: int


ORC = Breed(3)


class Thing:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    @functools.cached_property
    def picture(self):
        return 7

    def idle(self):
        return [member.x for member in self.looped]

    def chase(self):
        return 3 in self.asked or [member.x for member in sorted(self.ordered)]


class Other(Thing):
    pass


class Shy(Thing):
    def __getstate__(self):
        return {"x": self.x}


def ring(target):
    units = [Thing(), Thing(), Thing(last=True)]
    units[0].next, units[1].next, units[2].next = units[1], units[2], units[target]
    return units[0]


def chain(value):
    return functools.reduce(lambda rest, _: [rest], range(sys.getrecursionlimit()), [value])


def filled(n):
    line = queue.PriorityQueue()
    line.put(n)
    return line


@saving.resumable
def counting(total):
    for step in range(5):
        total += step
        yield total


def begun(n):
    counter = counting(n)
    next(counter)
    return counter


DIFFERING = {
    "['b'][1]": lambda n: [0.5, n / 3],
    "['b'].y": lambda n: Point(1, n),
    "['b']{a member}[1]": lambda n: {(0, n), (2, 2)},
    "['b']{a member}.x": lambda n: {Thing(x=n), Thing(x=5)},
    "['b']{a member}": lambda n: {[*Mood][n], None},
    "['b'][<Mood.CALM: 1>]": lambda n: {Mood.CALM: n, Thing(): 2},
    "['b']{a key}.x": lambda n: {Thing(x=n): 1},
    "['b']['p']": lambda n: {"p": n, "q": 1 - n},
    "['b']{a key}": lambda n: OrderedDict.fromkeys(["pq", "qp"][n]),
    "['b'][0].at.x": lambda n: [Thing(at=Thing(x=n)), Thing(at=Thing(x=1 - n))],
    "['b'].words": random.Random,
    "['b'].bits.seeds": np.random.default_rng,
    "['b'][0].x": lambda n: np.array([Thing(x=n)]),
    "['b'][0, 1]": lambda n: np.arange(4.0).reshape(2, 2) * n,
    "['b'].data": lambda n: array("i", [n]),
    "['b']['x']": lambda n: Shy(x=n),
    "['b'].name": lambda n: SimpleNamespace(name="ab"[n]),
    "['b'][2]": lambda n: deque([7] * (2 + n)),
    "['b'].queue[0]": filled,
    "['b'][0]": lambda n: [2**70 + n, "\ud800"],
    "['b'].next.next.next.next.last": ring,
    "['b'].__func__": lambda n: [Thing().idle, Thing().chase][n],
}
VALUES = [
    Decimal, Fraction, complex, range, np.float32, chain, begun, lambda n: uuid.UUID(int=n),
    lambda n: datetime.date(2000, 1, 1 + n), lambda n: Path("ab"[n]), lambda n: [Thing, Other][n],
    lambda n: [Thing(), Other()][n], lambda n: [ring, chain][n], lambda n: [None, 0][n],
    lambda n: ["", b""][n], lambda n: lambda: n, lambda n: np.array([n], "M8[ns]"),
]  # fmt: skip


@pytest.fixture(autouse=True)
def _own_classes():
    saving.allow(__name__)


def world_of(make, n):
    return {"a": 1, "b": make(n)}


@pytest.mark.parametrize("make", [*DIFFERING.values(), *VALUES])
def test_a_difference_is_found_wherever_the_data_is_kept(make):
    first, same, other = (checksums(world_of(make, n)) for n in (0, 0, 1))
    assert first == same
    wrong = [part for part in first if first[part] != other[part]]
    assert wrong == (["world"] if make is chain else ["b", "world"])
    here, again, there = (Contents(world_of(make, n)) for n in (0, 0, 1))
    assert first_difference(here, again) is None
    assert first_difference(here, there) is not None


@pytest.mark.parametrize(("path", "make"), DIFFERING.items())
def test_the_path_to_a_difference_is_spelled_out(path, make):
    here, there = (Contents(world_of(make, n)) for n in (0, 1))
    assert first_difference(here, there)[0] == f"world{path}"


def test_both_values_are_given_and_a_part_can_be_preferred():
    here, there = (Contents(Thing(guards=[Thing(x=x)], score=x > 2)) for x in (1.5, 2.5))
    assert first_difference(here, there) == ("world.score", "False", "True")
    assert first_difference(here, there, "guards") == ("world.guards[0].x", "1.5", "2.5")
    assert first_difference(here, Contents(Thing(score=False)))[::2] == ("world.guards", "missing")


@pytest.mark.parametrize("make", [*DIFFERING.values(), *VALUES])
def test_a_loaded_world_has_the_checksums_of_the_saved_one(make, tmp_path):
    world = world_of(make, 1)
    saving.save(Loop(), world, tmp_path / "game.save")
    assert checksums(saving.load(Loop(), tmp_path / "game.save")) == checksums(world)


def drawn(thing):
    assert thing.picture == 7
    return thing


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ([ORC, ORC], [Breed(3), ORC]),
        ([ORC, [ORC]], [Breed(3), [ORC]]),
        ({(1, "a"): 1, (0, "b"): 2}, {(0, "b"): 2, (1, "a"): 1}),
        (Thing(x=1, y=2), Thing(y=2, x=1)),
        (Thing(), drawn(Thing())),
        (Shy(x=1, camera=2), Shy(x=1, camera=3)),
        (logging.getLogger("here"), None),
        (weakref.ref(ORC), weakref.ref(Thing())),
        (Smooth(1.0), Smooth(2.0)),
        ([float("nan"), 0.0], [-float("nan"), -0.0]),
        (np.arange(6, dtype=np.int32)[::2], np.array([0, 2, 4], np.int64)),
    ],
)
def test_what_equal_games_may_differ_in_is_no_difference(here, there):
    assert checksums({"part": here}) == checksums({"part": there})


def test_a_world_may_change_while_it_is_summed():
    world = {"spots": np.zeros(3), "units": [Thing(x=n) for n in range(3000)]}
    before, sums = checksums(world), Sums(Contents(world))
    for _ in sums.steps():
        world["spots"] += 1
        world["units"].pop().x = world["new"] = -1
    assert sums.parts == before


def test_assets_do_not_count():
    here, there = [1], [2]
    assert checksums({"part": here}, [here]) == checksums({"part": there}, [there])


def test_a_link_back_to_the_world_does_not_spread_a_difference():
    here, there = (Thing(score=n) for n in (0, 1))
    here.guard, there.guard = Thing(world=here), Thing(world=there)
    assert checksums(here)["guard"] == checksums(there)["guard"]


def test_drawing_a_group_of_sprites_changes_nothing_and_moving_one_does():
    pygame = pytest.importorskip("pygame")
    sprite = pygame.sprite.Sprite()
    sprite.image, sprite.rect = pygame.Surface((2, 2)), pygame.Rect(0, 0, 2, 2)
    world = {"all": pygame.sprite.Group(sprite), "tint": pygame.Color(1, 2, 3)}
    before = checksums(world)
    for group in (world["all"], pygame.sprite.Group(sprite)):
        group.draw(pygame.Surface((9, 9)))
    sprite.image.fill("red")
    assert checksums(world) == before
    sprite.rect.x = world["tint"].r = 5
    assert not set(checksums(world).values()) & set(before.values())


@pytest.mark.slow
def test_checksums_do_not_depend_on_the_process():
    world = "{'s': {'ab', 'c', ('d', None), 2.5}, 'd': dict.fromkeys({'x', 'y', 'z'}, b'1')}"
    code = f"from evenframe.saving.compare import checksums; print(checksums({world}))"
    for seed in ("1", "2"):
        env = os.environ | {"PYTHONHASHSEED": seed}
        said = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
        assert said.strip() == str(checksums(eval(world)))


def test_a_set_is_suspected_only_if_the_game_loops_over_it():
    assert looped_set(Contents(Thing(asked={1}, ordered={2}))) is None
    line = Thing.idle.__code__.co_firstlineno + 1
    assert looped_set(Contents([Thing(looped={"a"})])) == (
        f"world[0].looped is a set, and line {line} of {__file__} loops over it"
    )
