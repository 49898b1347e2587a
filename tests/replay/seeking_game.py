"""The random game of the saving tests, recorded at a pace and sought in at random.

As a script, it seeks about in some recordings, and prints what it has seen.
"""

import asyncio
import json
import random
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "saving"))
import random_game

from evenframe import Loop, replay, saving
from evenframe.testing import FakeClock

sys.path.pop(0)
saving.allow("random_game", "seeking_game")
ASSETS = {"pool": ThreadPoolExecutor(1)}


class BusyClock(FakeClock):
    """All work takes time, by chance, so each frame's slack holds another number of steps."""

    def __init__(self, seed):
        super().__init__()
        object.__setattr__(self, "_chance", random.Random(seed))

    def now_ns(self):
        self._now.ns += self._chance.randrange(900_000)
        return self._now.ns


def square(number):
    return number * number


class Game(random_game.Game):
    """It keeps a checksum in place of its log, and has the jobs that no save holds half done."""

    def __init__(self, loop):
        self.sum, self.pool = 0, ASSETS["pool"]
        super().__init__(loop)
        loop.schedule.repeat(self.hand_out, ticks=9)

    def note(self, *what):
        self.sum = zlib.crc32(repr((self.loop.tick_count, *what)).encode(), self.sum)

    def update(self, tick):
        """As its base does, but for `why()`, which tells of the viewer's pause."""
        self.camera.move_to(self.camera.at(0.5) + 1)
        self.note(tick.dt, tick.inputs, self.loop.time, self.loop.jobs.pending, self.camera.current)
        self.note([task.remaining for task in self.tasks], [one.done for one in self.scripts])
        self.note([(job.state, job.best, job.age) for job in self.jobs])
        for _ in range(3):
            self.act()

    def hand_out(self, dt):
        self.loop.jobs.spawn(square, self.names, executor=self.pool, on_done=self.note)
        self.loop.jobs.spawn(square, -self.names, preempt=True, on_done=self.note)
        if self.loop.random.random() < 0.3:
            self.loop.jobs.spawn(self.unmarked, self.loop.random.randrange(60))

    def unmarked(self, steps):
        for step in range(steps):
            self.note("unmarked", step)
            yield

    def state(self):
        return {"log": self.sum, "places": self.places}


def new_game(seed, **settings):
    options = {"max_fps": 25, "clock": BusyClock(seed), "on_error": random_game.expect_broken}
    return Game(Loop(10, seed=seed, **(options | settings)))


def by_for(loop, each):
    for frame in loop:
        each(frame)


def by_async_for(loop, each):
    async def run():
        async for frame in loop:
            each(frame)

    asyncio.run(run())


def by_advance(loop, each):
    while not loop.stopped:
        loop.clock.advance(seconds=1 / loop.max_fps)
        frame = loop.advance(seconds=1 / loop.max_fps)
        each(frame)
        frame.finish(0.01)


DRIVERS = [by_for, by_async_for, by_advance]


def record(path, seed, ticks=60, **options):
    """Return the checksum after each tick's body."""
    game, sums = new_game(seed), {}

    def each(frame):
        if frame.number % 7 == 0:
            game.loop.inputs.push(frame.number)
        for tick in frame.ticks():
            game.update(tick)
            sums[tick.number] = game.sum
            if tick.number == ticks:
                game.loop.stop()

    options = {"world": game, "assets": ASSETS, "keyframe_every": 12, **options}
    options |= {"check_every": 2} if seed % 2 else {"state": game.state}  # the world, or that
    with replay.record(game.loop, path, **options):
        DRIVERS[seed % 3](game.loop, each)
    return sums


def wander(path, seed, drive, seeks=8):
    """Seek at random, and then play to the end. Return each tick that ran, with its checksum."""
    chance, seen = random.Random(seed), []
    game = new_game(seed + 1000, max_fps=chance.choice([8, 25, 60]))
    loop, goals = game.loop, []

    def seek():
        first = playback.info.start_tick
        goals.append(chance.randrange(first, first + playback.info.ticks - 6))
        playback.seek(goals[-1])

    def each(frame):
        # It may be changing its mind on the way, and may do so in a tick, or before or after them.
        late = loop.tick_count > playback.info.start_tick + playback.info.ticks - 12
        moment = chance.randrange(3 if late else 9) if len(goals) < seeks else None
        if moment is None or moment < 3:
            loop.paused = moment is not None and chance.random() < 0.5
        if moment == 0 or (moment == 1 and loop.paused):
            seek()
        for tick in frame.ticks():
            game.update(tick)
            seen.append((tick.number, game.sum))
            if moment == 1 and not loop.paused:
                moment = None
                seek()
        if loop.paused and goals and not playback.skipping and moment == 0:
            assert loop.tick_count == goals[-1]
        if moment == 2:
            seek()

    with replay.play(loop, path, state=game.state, world=game, assets=ASSETS) as playback:
        drive(loop, each)
    assert playback.finished
    assert goals
    return seen


if __name__ == "__main__":
    again = __import__("seeking_game")  # the name by which the files know this module
    for index, name in enumerate(sys.argv[1:]):
        print(json.dumps(again.wander(name, index, again.DRIVERS[index % 3])))
