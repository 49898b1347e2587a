"""What a `world=` may hold: it is rolled back, sent to one who joins, and compared."""

import functools
import logging
import random
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from evenframe import Loop, saving, script
from evenframe.crowd import Crowd
from evenframe.net import Session
from evenframe.net._outline import outline
from evenframe.testing import FakeClock

saving.allow(__name__)


class Mood(Enum):
    CALM, ANGRY = 1, 2


@dataclass
class Kind:
    speed: int


ORC = Kind(3)
CLOCK = FakeClock()
POOL = ThreadPoolExecutor(1)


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


def count_up(to):
    total = 0
    for n in range(to):
        total += n
        CLOCK.advance(seconds=0.001)
        yield
    return total


@saving.resumable
def count_up_resumably(to):
    total = 0
    for n in range(to):
        total += n
        CLOCK.advance(seconds=0.001)
        yield
    return total


def square(n):
    return n * n


class Town:
    """Each input starts some work, whose results are mixed in the order that they come."""

    def __init__(self, loop):
        self.loop, self.mix, self.results, self.kinds, self.group = loop, 0, 0, [], None

    def take(self, value):
        self.mix, self.results = (
            (self.mix * 7 + value + self.loop.tick_count) % 9973,
            self.results + 1,
        )

    def update(self, tick):
        for value in tick.inputs:
            self.kinds = [*self.kinds[-30:], ORC]
            self.begin(value % 17)


def job_town(fn, **options):
    def begin(self, value):
        self.loop.jobs.spawn(fn, value, deliver_in=9, on_done=self.take, **options)

    return begin


class Plain(Town):
    begin = job_town(count_up)


class Resumable(Town):
    begin = job_town(count_up_resumably)


class Pooled(Town):
    begin = job_town(square, executor=POOL)


class Preempted(Town):
    begin = job_town(square, preempt=True)


class Owned(Town):
    def begin(self, value):
        if self.group is None or value % 5 == 0:
            if self.group is not None:
                self.group.cancel()
            self.group = self.loop.schedule.group("unit")
        self.group.paused = value % 5 == 1
        self.loop.jobs.spawn(count_up, value, deliver_in=4, on_done=self.take, owner=self.group)
        self.group.repeat(lambda dt: self.take(value), ticks=3, times=3)


class Scripted(Town):
    def begin(self, value):
        self.loop.schedule.start(self.errand, value)

    @saving.resumable
    async def errand(self, value):
        seen = []
        for step in range(3):
            found = await self.loop.jobs.spawn(count_up_resumably, value + step, deliver_in=3)
            seen.append(found)
            await script.first(script.wait(ticks=4), script.until(lambda: self.mix % 3 == 0))
        self.take(sum(seen))


class Crowded(Town):
    def __init__(self, loop):
        super().__init__(loop)
        self.place = np.zeros(17)
        self.crowd = Crowd(loop.schedule, self.move, size=17, ticks=4)

    def move(self, indices, dt):
        self.place[indices] += dt
        self.take(int(indices.sum()))

    def begin(self, value):
        self.crowd.reschedule([value], ticks=1 + self.mix % 5)


class Sprites(Town):
    def __init__(self, loop):
        super().__init__(loop)
        pygame = pytest.importorskip("pygame")
        from evenframe.hosts.pygame import Controls

        self.sprites, self.controls = pygame.sprite.Group(), Controls(loop, player=0)

    def begin(self, value):
        pygame = sys.modules["pygame"]
        sprite = pygame.sprite.Sprite(self.sprites)
        sprite.rect, sprite.speed = pygame.Rect(value * 3, 0, 4, 4), pygame.Vector2(value, 1)
        self.take(len(pygame.sprite.spritecollide(sprite, self.sprites, dokill=value % 2)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [Plain, Resumable, Pooled, Preempted, Owned, Scripted, Crowded, Sprites]
)
def test_a_world_comes_through_rollbacks_and_a_restart(kind):
    def machine(me):
        loop = Loop(clock=CLOCK, tick_rate=10)
        town, assets = kind(loop), {"pool": POOL}
        return (
            loop,
            town,
            Session(loop, players=2, local=me, world=town, assets=assets, input_delay=0),
        )

    machines, flying = [machine(0), machine(1)], []
    for frame in range(90):
        if frame == 20:
            assert machines[1][2].stats().rollbacks > 2
            machines[1] = machine(1)
        for me, (loop, town, session) in enumerate(machines):
            for when, to, datagram in flying:
                if (when, to) == (frame, me):
                    session.receive(1 - me, datagram)
            if frame % 4 == me:
                loop.inputs.push(frame)
            hosted = loop.advance(seconds=0.1)
            for tick in hosted.ticks():
                town.update(tick)
                if tick.number == 62:
                    session.end()
            hosted.finish(seconds=0.002 * (1 - me))
            flying += [(frame + 2, *pair) for pair in session.outgoing()]
    assert [(session.state, session.departed) for *_, session in machines] == [("ended", ())] * 2
    (_, first, _), (_, second, _) = machines
    assert (first.mix, first.results) == (second.mix, second.results)
    assert first.results > 0
