import importlib.util
import sys
from pathlib import Path

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

collect_ignore = ["fuzz.py", "fuzz_notes.py"]  # scripts


class Counter:
    """A small game on a fake clock: inputs, random numbers, and a job that is cut off by time."""

    def __init__(self, **settings):
        self.clock = FakeClock()
        self.loop = Loop(clock=self.clock, **settings)
        self.seen, self.roll, self.steps, self.frames = [], 0.0, 0, 0

    def state(self):
        return {"seen": self.seen, "roll": self.roll, "steps": self.steps}

    def search(self):
        while True:
            self.clock.advance(seconds=0.004)
            self.steps += 1
            yield

    def run(self, ticks=None, update=None, draw=None):
        """Push the number of each tenth frame, and stop after some ticks."""
        for frame in self.loop:
            self.frames += 1
            if frame.number % 10 == 0:
                self.loop.inputs.push(frame.number)
            for tick in frame.ticks():
                self.seen += tick.inputs
                self.roll = self.loop.random.random()
                if update is not None:
                    update(tick)
                if tick.number == ticks:
                    self.loop.stop()
            if draw is not None:
                draw(frame)
        return self


@pytest.fixture
def new():
    return Counter


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.replay"


@pytest.fixture
def live(path):
    """A game of 100 ticks, which has been recorded to `path`."""
    from evenframe import replay

    game = Counter()
    with replay.record(game.loop, path, state=game.state):
        game.loop.jobs.spawn(game.search)
        return game.run(100)


@pytest.fixture(scope="session")
def seeking_game():
    """The module beside this one, which other processes run as a script."""
    path = Path(__file__).with_name("seeking_game.py")
    spec = importlib.util.spec_from_file_location("seeking_game", path)
    module = sys.modules["seeking_game"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
