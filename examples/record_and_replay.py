"""Record a game whose AI runs on a real-time budget, and replay it exactly at another speed.

How far the search comes in each frame depends on the machine, so inputs alone would not do.
"""

import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from evenframe import Loop, Tick, replay


@dataclass(frozen=True)
class MoveTarget:
    by: int


class World:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.target, self.aim, self.guesses = 500.0, 0.0, 0
        loop.jobs.spawn(self.improve_aim)

    def improve_aim(self) -> Generator[None, None, None]:
        while True:
            guess = self.loop.random.uniform(0, 1000)
            self.aim = min(self.aim, guess, key=lambda aim: abs(aim - self.target))
            self.guesses += 1
            yield

    def update(self, tick: Tick) -> None:
        for order in tick.inputs:
            self.target += order.by

    def state(self) -> dict[str, object]:
        return {"target": self.target, "aim": self.aim, "guesses": self.guesses}


class BuggyWorld(World):
    def update(self, tick: Tick) -> None:
        super().update(tick)
        self.target += tick.number == 37


def play_the_game(world: World) -> None:
    """The same code, live and in a replay."""
    loop = world.loop
    for frame in loop:
        if frame.number % 20 == 0:
            loop.inputs.push(MoveTarget(by=frame.number))  # a replay ignores these
        for tick in frame.ticks():
            world.update(tick)
            if tick.number == 60:
                loop.stop()


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "match.replay")

    world = World(Loop())
    world.loop.jobs.ceiling = 0.002
    with replay.record(world.loop, path, state=world.state):
        play_the_game(world)
    print(f"live:     {world.state()}")

    again = World(Loop(mode="unpaced"))
    with replay.play(again.loop, path, state=again.state):
        play_the_game(again)
    print(f"replayed: {again.state()}")
    assert again.state() == world.state()

    changed = BuggyWorld(Loop(mode="unpaced"))
    try:
        with replay.play(changed.loop, path, state=changed.state):
            play_the_game(changed)
    except replay.Desync as desync:
        print(f"with a bug: {desync}")
