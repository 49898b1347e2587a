"""What a `world=` may be, and what peers compare of it."""

import functools
import logging
import random
import sys
from array import array
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from evenframe import Loop
from evenframe.net import Session
from evenframe.net._outline import outline


class Mood(Enum):
    CALM, ANGRY = 1, 2


@dataclass
class Kind:
    speed: int


ORC = Kind(3)


class Thing:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    @functools.cached_property
    def picture(self):
        return 7


class Level:
    __slots__ = ("sprites",)

    def __init__(self, sprites):
        self.sprites = sprites


class Shy(Thing):
    def __getstate__(self):
        return {"x": self.x}


def ring(target):
    units = [Thing(), Thing(), Thing()]
    units[0].next, units[1].next, units[2].next = units[1], units[2], units[target]
    return units[0]


def chain(value):
    return functools.reduce(lambda rest, _: [rest], range(sys.getrecursionlimit()), [value])


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {(0, n), (2, 2)},
        lambda n: {Thing(x=n), Thing(x=5)},
        lambda n: {Thing(at=(1, n))},
        lambda n: {[*Mood][n], None},
        lambda n: {Mood.CALM: n, Thing(): 2},
        lambda n: [Thing(at=Thing(x=n)), Thing(at=Thing(x=1 - n))],
        lambda n: random.Random(n),
        lambda n: np.random.default_rng(n),
        lambda n: np.array([Thing(x=n)]),
        lambda n: np.arange(3.0) * n,
        lambda n: array("i", [n]),
        lambda n: Decimal(n),
        lambda n: SimpleNamespace(x=n),
        lambda n: Level([n]),
        lambda n: Shy(x=n),
        lambda n: [2**70 + n, "\ud800"],
        ring,
        chain,
    ],
)
def test_a_difference_is_found_wherever_the_data_is_kept(make):
    first, same, other = (outline({"a": 1, "b": make(n)}, ()) for n in (0, 0, 1))
    assert first == same
    assert (other["a"], other["b"] != first["b"]) == (first["a"], True)


def drawn(thing):
    assert thing.picture == 7
    return thing


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ([ORC, ORC], [Kind(3), ORC]),
        ([Mood.CALM.__repr__] * 2, [Mood.CALM.__repr__, Mood.CALM.__repr__]),
        ({(1, "a"): 1, (0, "b"): 2}, {(0, "b"): 2, (1, "a"): 1}),
        ({Mood.CALM: 1, Mood.ANGRY: 2}, {Mood.ANGRY: 2, Mood.CALM: 1}),
        (Thing(), drawn(Thing())),
        (Shy(x=1, camera=2), Shy(x=1, camera=3)),
        (logging.getLogger("here"), logging.getLogger("there")),
        (Path("here"), Path("there")),
        (float("nan"), -float("nan")),
    ],
)
def test_what_equal_games_may_differ_in_is_no_difference(here, there):
    assert outline({"part": here}, ()) == outline({"part": there}, ())


@pytest.mark.parametrize("world", [Thing, sys, ring, 5, ([], []), Loop()])
def test_a_world_that_could_not_be_refilled_is_refused(world):
    loop = Loop()
    with pytest.raises(TypeError, match="an object, dict or list that holds the game's state"):
        Session(loop, players=2, local=0, world=world)
    assert len(list(loop.advance(seconds=0.05).ticks())) == 3
