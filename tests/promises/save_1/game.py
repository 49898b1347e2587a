"""The game of `game.save`. `python game.py save FILE` wrote that, and `load FILE` plays it on."""

import array
import datetime
import enum
import heapq
import itertools
import queue
import random
import sys
import uuid
import weakref
from collections import OrderedDict, defaultdict, deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from evenframe import Budget, Loop, Needs, Schedule, saving, script
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.motion import History, Smooth

Point = namedtuple("Point", "x y")
LEVELS = [Level(ticks=1, below=2, cap=1), Level(ticks=4)]


class Mood(enum.Flag):
    TIRED, ANGRY = 1, 2


@dataclass(frozen=True, slots=True)
class Cell:
    at: Point


class Gold(int):
    pass


class Cached:
    def __init__(self):
        self.double = 42

    def __getstate__(self):
        return 21

    def __setstate__(self, state):
        self.double = 2 * state


class Built:
    def __init__(self, size):
        self.size = size

    def __reduce__(self):
        return Built, (self.size,)


def square(number):
    return number * number


def count(to):
    yield from range(to)
    return to


class World:
    def __init__(self, loop, pool):
        self.loop, self.log, self.x, self.owed = loop, [], 0.0, np.zeros(6)
        self.values = [
            None, True, -(10**30), 0.1, "é", b"\xff", 1j, ..., range(3), slice(1, 2), {1},
            frozenset({2}), deque([1], 2), defaultdict(list), bytearray(b"a"),
            array.array("h", [-1]), KeyError("k"), Fraction(1, 3), Decimal("1.0"), uuid.UUID(int=1),
            datetime.date(2001, 2, 3), datetime.time(4), datetime.datetime(2001, 2, 3, 4),
            datetime.timedelta(1), {Cell(Point(1, 2)): 1}, Gold(3),
        ]  # fmt: skip
        self.things = [Cached(), Built(3), Path("a/b"), weakref.ref(self), weakref.WeakSet([self])]
        self.mood = Mood.TIRED | Mood.ANGRY
        self.calls = [itemgetter(0), heapq.heappop, Cell, queue.PriorityQueue(3), OrderedDict(a=1)]
        self.ids, self.letters = itertools.count(5), iter("abc")
        self.dice = [random.Random(1), np.random.default_rng(1), np.random.RandomState(1)]
        self.arrays = [self.owed[1::2], np.array([None, 1]), np.float32(1.5), np.dtype("i2")]
        self.add_tasks(loop.schedule)
        self.add_jobs(loop.jobs, pool)
        self.alone, self.budget = Schedule(tick_rate=1), Budget()
        self.alone.once(partial(self.note, "alone"), ticks=2)
        self.budget.spawn(count, 1, on_done=self.note)

    def add_tasks(self, schedule):
        self.slow, self.cellar = schedule.group("slow"), schedule.group("cellar")
        self.slow.time_scale, self.cellar.paused = 0.5, True
        lead = schedule.every(lambda dt: self.note("lead", dt), ticks=7, phase=2)
        schedule.every(lambda dt: self.note("led", dt), ticks=7, phase=2, priority=9, after=lead)
        self.slow.every(partial(self.note, "slow"), seconds=0.45, phase=0, stage="after")
        self.slow.group("inner").repeat(partial(self.note, "drip"), seconds=0.33, times=3)
        self.bomb = self.cellar.once(partial(self.note, "bomb"), ticks=3)

        @saving.resumable
        async def doze():
            await script.wait(seconds=1.05)
            self.note("awake")

        self.scripts = [schedule.start(doze), schedule.start(self.patrol), self.slow.start(self.watch)]
        self.crowd = Crowd(schedule, self.walk, size=6, ticks=2)
        self.detail = Detail(self.crowd, lambda indices: indices, LEVELS, ticks=2)
        self.smooth, self.history = Smooth(0.0, moved_by=lead), History()
        self.rows = Smooth(np.zeros(6), moved_by=self.crowd)
        self.history.add(0, 0.0), self.history.add(1, 8.0)

    def add_jobs(self, jobs, pool):
        far = jobs.group("far", weight=2)
        self.job = far.spawn(self.search, key="path", owner=self.slow, on_done=self.note)
        jobs.spawn(count, 3, deliver_in=12, on_done=self.note)
        jobs.spawn(square, 3, deliver_in=13, executor=pool, on_done=self.note)
        jobs.spawn(square, 4, deliver_in=14, preempt=True, on_done=self.note)
        self.share = jobs.share(self.plan, ticks=100, phase=0)
        self.needs = Needs(seconds=0.001)

    def note(self, *what):
        self.log.append((self.loop.tick_count, *what))

    def walk(self, indices, dt):
        self.owed[indices] += dt

    def plan(self, grant):
        self.note("plan")

    @saving.resumable
    def search(self):
        seen = []
        while self.loop.tick_count < 15:
            seen.append(None)
            yield
        return "found"

    @saving.resumable
    async def patrol(self):
        for number, post in enumerate([4, 8]):
            try:
                await script.tween(self, "x", to=post, seconds=0.8, ease=square)
            finally:
                self.note("post", number, self.x)

    @saving.resumable
    async def watch(self):
        limit = 6
        await script.first(script.until(lambda: self.x > limit), self.bomb_or(script.wait(ticks=99)))
        self.note("seen", self.x)

    @saving.resumable
    async def bomb_or(self, wait):
        await wait

    def update(self, tick):
        if tick.inputs:
            self.note(tick.inputs, tick.dt, self.loop.random.random())
        self.cellar.paused = tick.number < 16


def main(what, path):
    with ThreadPoolExecutor(1) as pool:
        loop, assets = Loop(tick_rate=10, mode="unpaced", seed=1), {"pool": pool}
        if what == "load":
            world = saving.load(loop, path, assets=assets)
        else:
            world = World(loop, pool)
            loop.run(world.update, ticks=6)
            loop.inputs.push("jump")
            saving.save(loop, world, path, assets=assets)
        loop.run(world.update, ticks=18)
    world.alone.tick(), world.alone.tick(), world.budget.spend(steps=9)
    cached, built, where, ref, members = world.things
    first, pop, cell, line, ordered = world.calls
    seen = [
        *world.log, *world.values, cached.double, built.size, where.as_posix(), ref() in members,
        first("a"), pop([1]), cell is Cell, line.maxsize, next(world.ids), list(world.letters),
        [one.random() for one in world.dice], [one.tolist() for one in world.arrays[:3]],
        world.arrays[3].name, world.owed.round(6).tolist(), world.detail.counts, world.smooth.current,
        ordered.popitem(last=False), world.mood.value,
        world.rows.current.tolist(), world.history.at(0.25), [one.done for one in world.scripts],
    ]  # fmt: skip
    print(*map(ascii, seen), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
