"""Jobs, scripts, crowds and sprites in a `world=`, which is rolled back and sent to a joiner."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

from evenframe import Loop, saving, script
from evenframe.crowd import Crowd
from evenframe.net import Session
from evenframe.testing import FakeClock

saving.allow(__name__)


@dataclass
class Kind:
    speed: int


ORC = Kind(3)
CLOCK = FakeClock()
POOL = ThreadPoolExecutor(1)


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
