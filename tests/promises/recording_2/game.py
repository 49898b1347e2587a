"""The game of the recordings beside it, which `python game.py record FOLDER` wrote.

`python game.py play FOLDER` plays each, seeks to each of its keyframes, and prints every ending.
"""

import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from evenframe import Loop, replay, saving, script
from evenframe.net import Session
from evenframe.testing import FakeClock

ASSETS = {"pool": ThreadPoolExecutor(1)}


def square(number):
    return number * number


@saving.resumable
def fail():
    yield
    raise KeyError("no path")


async def catch(job):
    with suppress(KeyError):
        await job


class World:
    def __init__(self, loop):
        self.loop, self.pool, self.scene, self.sum = loop, ASSETS["pool"], 0, 0

    def note(self, *what):
        self.sum = zlib.crc32(ascii((self.loop.tick_count, what)).encode(), self.sum)

    def set_up(self, scene):
        self.scene = scene
        self.loop.schedule.start(self.patrol, scene)
        self.loop.schedule.every(self.note, ticks=2 + scene)
        if scene:  # a match has no work that depends on the machine
            self.loop.jobs.spawn(self.search, key="path")
            self.loop.jobs.share(self.plan, ticks=5)

    @saving.resumable
    async def patrol(self, scene):
        for post in range(9):
            await script.wait(seconds=0.1 + self.loop.random.random() / 4)
            self.note(scene, post)
            if scene:
                self.note(await self.loop.jobs.spawn(square, post, executor=self.pool))

    @saving.resumable
    def search(self):
        for step in range(10**6):
            self.loop.clock.advance(seconds=0.003)
            self.note(step)
            yield

    def plan(self, grant):
        while not grant.expired():
            self.loop.clock.advance(seconds=0.001)
            self.note("plan")

    def update(self, tick):
        self.note(tick.dt, tick.player_inputs, tick.departed)
        if "slower" in tick.inputs:
            self.loop.tick_rate = 12.5
        if "fail" in tick.inputs:
            job = self.loop.jobs.spawn(fail)
            if LIVE:
                self.loop.frame_schedule.start(catch, job)

    def state(self):
        return {"sum": self.sum}


def new_world(seed, **settings):
    return World(Loop(20, clock=FakeClock(), seed=seed, **settings))


def options(world):
    return {"world": world, "assets": ASSETS, "state": world.state}


def record_scenes(path, **more):
    world = new_world(1)
    world.note(world.loop.random.random())
    with replay.record(world.loop, path, keyframe_every=20, **options(world), **more):
        for scene, value in ((1, "fail"), (2, "slower")):
            world.set_up(scene)
            world.loop.inputs.push(value)
            world.loop.run(world.update, ticks=30)
    print(path.name, world.loop.tick_count, world.sum)


def record_match(path):
    worlds = [new_world(seed) for seed in (1, 2)]
    sessions = [
        Session(world.loop, players=2, local=me, world=world, assets=ASSETS, input_delay=0)
        for me, world in enumerate(worlds)
    ]
    with replay.record(worlds[1].loop, path, keyframe_every=20, **options(worlds[1])):
        for world in worlds:
            world.set_up(0)
        for frame in range(50):
            for me, (world, session) in enumerate(zip(worlds, sessions)):
                world.loop.clock.advance(seconds=0.05)
                if frame % 7 == me:
                    world.loop.inputs.push(frame)
                for tick in world.loop.advance(seconds=0.05).ticks():
                    world.update(tick)
                    if tick.number == 30:
                        session.end()
                for _, data in session.outgoing():
                    sessions[1 - me].receive(me, data)
    print(path.name, worlds[1].loop.tick_count, worlds[1].sum)


def play(path, scenes):
    endings = set()
    for goal in (None, *replay.info(path).keyframes):
        world = new_world(3, mode="unpaced")
        with replay.play(world.loop, path, **options(world)) as playback:
            if goal is not None:
                playback.seek(goal)
            for scene in scenes:
                if scene >= world.scene:
                    world.set_up(scene)
                    world.loop.run(world.update)
        endings.add((world.loop.tick_count, world.sum))
    for ending in endings:
        print(path.name, *ending)


LIVE, FOLDER = sys.argv[1] == "record", Path(sys.argv[2])
warnings.simplefilter("error", replay.RecordingWarning)
if LIVE:
    record_scenes(FOLDER / "scenes.replay")
    record_scenes(FOLDER / "last_second.replay", keep_seconds=1)
    record_match(FOLDER / "match.replay")
else:
    play(FOLDER / "scenes.replay", (1, 2))
    play(FOLDER / "last_second.replay", (1, 2))
    play(FOLDER / "match.replay", (0,))
