"""The games of the recordings of format 3 in this folder: `python game.py make` wrote them.

Without `make`, it plays them and prints what it has seen. Every later release must print the same.
"""

import sys
import warnings
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from pathlib import Path

import numpy as np

from evenframe import Loop, replay
from evenframe.testing import FakeClock

HERE = Path(__file__).parent
MAKING = sys.argv[1:] == ["make"]


class Mood(Enum):
    CALM, ANGRY = 1, 2


@dataclass
class Guard:
    x: float
    mood: Mood = Mood.CALM
    friend: object = None


class World:
    def __init__(self):
        self.guards = [Guard(n / 3) for n in range(3)]
        self.guards[0].friend, self.guards[1].friend = self.guards[1], self.guards[0]
        self.seen, self.trail, self.heat = {"gate", (1, None)}, deque(maxlen=3), np.zeros((2, 2))
        self.purse, self.said = {"gold": Fraction(1, 3), 7: b"key"}, []

    def update(self, loop, tick):
        guard = self.guards[tick.number % 3]
        guard.x += loop.random.random() + sum(tick.inputs)
        guard.mood = Mood.ANGRY if guard.x > 5 else Mood.CALM
        self.trail.append((tick.number, guard.mood.name))
        self.heat[1, tick.number % 2] += 0.5

    def __str__(self):
        return f"{[guard.x for guard in self.guards]} {list(self.trail)} {self.said}"


def ask_a_service():
    assert MAKING, "a replay has the answer"
    return {"answer": 42}


def run(loop, world, ticks=None, pool=None):
    def update(tick):
        world.update(loop, tick)
        if MAKING:
            loop.inputs.push(tick.number % 2)
        if pool and tick.number == 2:
            loop.jobs.spawn(ask_a_service, executor=pool, on_done=world.said.append)
        if pool and tick.number == 4:
            pool.submit(int).result()  # so that the job has ended

    loop.run(update, ticks=ticks)


def make():
    from evenframe.net import Session

    loop, world = Loop(mode="unpaced", clock=FakeClock(), seed=3), World()
    with replay.record(loop, HERE / "checked.replay", world=world, keyframe_every=20):
        run(loop, world, 50, ThreadPoolExecutor(1))

    loops, worlds = [Loop(clock=FakeClock(), seed=n) for n in (4, 5)], [World(), World()]

    def frame(n):
        for tick in loops[n].advance(seconds=1 / 60).ticks():
            worlds[n].update(loops[n], tick)

    with replay.record(loops[1], HERE / "menu_and_match.replay", world=worlds[1]):
        for n in [0] * 20 + [1] * 5:
            frame(n)
        sessions = [Session(loops[n], players=2, local=n, world=worlds[n]) for n in (0, 1)]
        for n in [0, 1] * 40:
            loops[n].inputs.push(n)
            frame(n)
            for to, data in sessions[n].outgoing():
                sessions[to].receive(n, data)


def play():
    for name, goal in (("checked", None), ("menu_and_match", None), ("checked", 45)):
        loop, world = Loop(mode="unpaced", clock=FakeClock()), World()
        with (
            ThreadPoolExecutor(1) as pool,
            replay.play(loop, HERE / f"{name}.replay", world=world) as playback,
        ):
            if goal is not None:
                playback.seek(goal)
            run(loop, world, pool=pool if name == "checked" else None)
        facts = playback.info
        print(name, facts.version, facts.ticks, facts.keyframes, loop.tick_count, world)


if __name__ == "__main__":
    warnings.simplefilter("error")
    make() if MAKING else play()
