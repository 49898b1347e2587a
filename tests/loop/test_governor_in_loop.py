"""The whole chain on the fake clock: timings, pressure, level of detail, and timings again."""

from itertools import groupby

import numpy as np
import pytest

from evenframe import Loop
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.testing import FakeClock

LEVELS = [Level(ticks=1, below=4), Level(ticks=2, below=16), Level(ticks=4)]
SIZE, RUNS_A_TICK = 48, 4 + 12 / 2 + 32 / 4


class Game:
    """Entities that cost half of a frame, until `factor` makes them dearer."""

    def __init__(self, kind="crowd", tick_rate=60, max_fps=60, fixed=0.05, share=0.5, **options):
        self.clock = FakeClock(refresh_rate=options.pop("refresh_rate", None))
        self.loop = Loop(
            tick_rate, max_fps=max_fps, clock=self.clock, present=self.clock.present, **options
        )
        self.period = 1 / max_fps
        self.factor, self.draw, self.fixed, self.share = 1, 0.2, fixed, share
        self.given, self.hero_runs = np.zeros(SIZE), 0
        schedule = self.loop.schedule
        if kind == "crowd":
            crowd = Crowd(schedule, self.think, size=SIZE)
            self.detail = Detail(crowd, lambda indices: indices, LEVELS)
            self.detail.exempt(0)
            self.periods = lambda: crowd.periods.tolist()
        else:
            tasks = [schedule.every(lambda dt, i=i: self.think([i], dt)) for i in range(SIZE)]
            self.detail = Detail(schedule, tasks.index, LEVELS)
            for task in tasks:
                self.detail.add(task)
            self.detail.exempt(tasks[0])
            self.periods = lambda: [task.period for task in tasks]
        self.detail.rescore()
        self.frames = iter(self.loop)

    def think(self, indices, dt):
        self.given[indices] += dt
        self.hero_runs += 0 in indices
        self.work(len(indices) * self.factor * self.share / RUNS_A_TICK)

    def work(self, frames):
        self.clock.advance(seconds=frames * self.period)

    def run(self, seconds):
        """Return when the last late frame ended, and the levels of pressure passed through."""
        elapsed, last_late, levels = 0, 0, [self.loop.pressure]
        while elapsed < seconds:
            frame = next(self.frames)
            elapsed += frame.dt
            if frame.dt > self.period + 0.001:
                last_late = elapsed
            for _ in frame.ticks():
                self.work(self.fixed)
            self.work(self.draw)
            levels.append(self.loop.pressure)
        return last_late, [level for level, _ in groupby(levels)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["crowd", "tasks"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tick_rate": 30, "refresh_rate": 60},
        {"tick_rate": 30, "max_fps": 144},
        {"fixed": 0.5, "share": 0.14},
        {"refresh_rate": 60, "share": 0.3},
        {"mode": "locked"},
        {"mode": "frameskip"},
        {"mode": "variable"},
    ],
    ids=str,
)
def test_a_load_that_triples_and_returns(kind, options):
    game = Game(kind, **options)
    calm = game.periods()
    assert game.run(1)[1] == [0]
    game.factor = 3
    last_late, levels = game.run(6)
    assert 0 < last_late < 1
    assert levels == sorted(levels)
    assert game.periods() == [1] + [period << levels[-1] for period in calm[1:]]
    game.factor = 1
    assert game.run(3) == (0, list(range(levels[-1], -1, -1)))
    assert game.periods() == calm
    assert game.hero_runs == game.loop.tick_count
    assert np.all(game.loop.time - game.given < 4.5 / game.loop.tick_rate)


def test_a_stall_and_slow_drawing_cost_no_detail():
    game = Game(share=0.3)
    game.run(1)
    game.work(180)
    assert game.run(2)[1] == [0]
    game.draw = 2
    assert game.run(3)[1] == [0]


def test_a_variable_tick_may_fill_its_frame_whatever_the_tick_rate():
    assert Game(max_fps=30, mode="variable").run(3) == (0, [0])


@pytest.mark.slow
def test_jobs_give_up_their_time_before_detail_is_touched():
    game, steps = Game(), []

    def search():
        while True:
            game.work(0.01)
            steps.append(game.factor)
            yield

    game.loop.jobs.spawn(search)
    assert game.run(2) == (0, [0])
    game.factor = 1.2
    assert game.run(2) == (0, [0])
    assert 0 < steps.count(1.2) < 0.7 * steps.count(1)
