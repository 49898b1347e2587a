"""A game that uses every kind of decision, recorded and played in every way.

`version_1.replay` is a recording of it that every release must play, so neither the file nor what
`Village` does may change. Running this module writes the file if it is missing.
"""

import asyncio
import copy
import enum
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay
from evenframe.replay._events import Check, Costs, JobPass, TickBegin
from evenframe.replay._reading import Events
from evenframe.testing import FakeClock

VERSION_1 = Path(__file__).with_name("version_1.replay")
MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


class Tool(enum.Enum):
    AXE = 1


@dataclass(frozen=True)
class Order:
    __module__ = "__main__"  # as in a game that is a script, whatever pytest calls this module
    tool: Tool
    at: tuple


Tool.__module__ = "__main__"


def total(count):
    yield from range(count)
    return count * count


class Village:
    """Its work takes `slowness` times the usual time, which steers all that the clock decides."""

    def __init__(self, loop, pool, slowness=1.0):
        self.loop, self.pool, self.slowness = loop, pool, slowness
        self.field = np.array([loop.random.random() for _ in range(8)])
        self.log, self.history = [], []
        self.searched = self.planned = self.granted = self.thought = self.pressure = 0
        loop.schedule.measuring = True
        self.tasks = [
            loop.schedule.every(lambda dt, n=n: self.think(n, dt), ticks=4) for n in range(6)
        ]
        loop.schedule.every(self.note, stage="after")
        loop.jobs.group("chief", ticks=2).share(self.plan)
        loop.jobs.spawn(self.search, 150, on_done=self.found)

    def work(self, ms):
        self.loop.clock.advance(seconds=ms * self.slowness / 1000)

    def think(self, n, dt):
        self.work(0.1 + 0.5 * (n % 4 == 0))
        self.thought += dt * (n + 1)

    def plan(self, grant):
        self.granted += grant.seconds
        while not grant.expired() and self.loop.random.random() < 0.95:
            self.work(0.2)
            self.planned += 1

    def search(self, steps):
        for _ in range(steps):
            self.work(0.3)
            self.searched += 1
            self.field[self.searched % 8] += self.loop.random.random()
            yield
        return steps

    def found(self, result):
        self.log.append((self.loop.tick_count, result))

    def update(self, tick):
        loop, number = self.loop, tick.number
        self.work(40 if 50 <= number < 85 else 1)
        self.field += tick.dt
        self.pressure += loop.pressure
        self.log += tick.inputs
        if number % 15 == 0:
            loop.jobs.spawn(self.search, 90, key=number % 45, on_done=self.found)
            loop.jobs.spawn(total, number, deliver_in=4, on_done=self.found)
            loop.jobs.spawn(total, number + 1, executor=self.pool, on_done=self.found)
        if number == 20:
            self.found(loop.schedule.rebalance(measured=True))
        if number == 31:
            loop.jobs.spawn(loop.schedule.rebalance_job, True, weight=9, on_done=self.found)
        if number == 40:
            loop.tick_rate = 50

    def state(self):
        counts = self.searched, self.planned, self.granted, self.thought, self.pressure
        return {"field": self.field, "log": self.log, "counts": counts, "time": self.loop.time}

    def note(self, dt):
        self.history.append(self.snapshot())

    def snapshot(self):
        return copy.deepcopy({**self.state(), "field": self.field.tolist()})

    def frame(self, frame):
        """The player: orders, a pause with a step in it, and changes of speed and tick rate."""
        loop, number = self.loop, frame.number
        if number % 7 == 0:
            loop.inputs.push(Order(Tool.AXE, (number, {1.5})))
            loop.inputs.push({number: b"x", "big": 10**30})
        if number in (25, 30):
            loop.paused = number == 25
        if number == 27:
            loop.step()
        if number == 33:
            loop.speed = 1.5
        if number == 36:
            loop.tick_rate = 59.94
        for tick in frame.ticks():
            self.update(tick)
            if tick.number == 110 and not loop._sim.hooks.replaying:
                loop.stop()


def plain(village):
    for frame in village.loop:
        village.frame(frame)


def hosted(village):
    for seconds in itertools.cycle((0.011, 0.02, 0.035)):
        village.loop.clock.advance(seconds=seconds)
        frame = village.loop.advance(seconds=seconds)
        village.frame(frame)
        frame.finish()
        if village.loop.stopped:
            return


def asynchronous(village):
    async def main():
        async for frame in village.loop:
            village.frame(frame)

    asyncio.run(main())


def run(how, path, drive=plain, slowness=1.0, options=(), **settings):
    loop = Loop(clock=FakeClock(), **settings)
    with (
        ThreadPoolExecutor(1) as pool,
        how(loop, path, state=lambda: village.state(), **dict(options)),
    ):
        village = Village(loop, pool, slowness)
        drive(village)
    return village


def assert_same(live, again):
    assert again.loop.tick_count == 110
    assert again.history == live.history
    assert again.snapshot() == live.snapshot()  # with the work of the last frame


@pytest.mark.slow
@pytest.mark.parametrize("drive", [plain, hosted, asynchronous])
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_and_driver_replays_on_a_faster_machine(tmp_path, mode, drive):
    live = run(replay.record, tmp_path / "a", drive, mode=mode)
    assert min(live.searched, live.planned) > 20
    assert_same(live, run(replay.play, tmp_path / "a", drive, slowness=0.1, mode=mode))


@pytest.mark.slow
@pytest.mark.parametrize("recorded", ["interpolated", "variable"])
def test_a_recording_plays_in_any_mode_and_at_any_frame_rate(tmp_path, recorded):
    live = run(replay.record, tmp_path / "a", mode=recorded)
    for settings in [*({"mode": mode} for mode in MODES), {"max_fps": 15}, {"max_fps": 240}]:
        assert_same(live, run(replay.play, tmp_path / "a", slowness=2, **settings))


@pytest.mark.slow
def test_the_village_does_depend_on_the_machine_when_it_is_not_played(tmp_path):
    fast = run(replay.record, tmp_path / "a", slowness=0.5, seed=1)
    slow = run(replay.record, tmp_path / "b", seed=1)
    assert fast.history[3]["counts"] != slow.history[3]["counts"]


@pytest.mark.slow
def test_fast_forwarding_gives_the_same_game(tmp_path):
    live = run(replay.record, tmp_path / "a")
    assert_same(live, run(replay.play, tmp_path / "a", options={"skip_to": 100}))


@pytest.mark.slow(but_the_first=True)
@pytest.mark.filterwarnings("ignore:.*phase planner")
@pytest.mark.parametrize("mode", MODES)
def test_the_recording_of_version_1_still_plays(mode):
    village = run(replay.play, VERSION_1, mode=mode)
    facts = replay.info(VERSION_1)
    assert (facts.version, facts.complete, facts.seed) == (1, True, 2026)
    assert facts.ticks == facts.checks == village.loop.tick_count == 110
    assert facts.seconds == pytest.approx(village.loop.time, abs=1e-9)
    assert facts.metadata == {"level": "마을", "tool": Tool.AXE}
    assert Order(Tool.AXE, (7, {1.5})) in village.log


def test_the_recording_of_version_1_holds_every_kind_of_decision():
    with VERSION_1.open("rb") as file:
        events = list(Events(file, "version_1"))
    assert {type(event) for event in events} == {TickBegin, JobPass, Costs, Check}
    for field in ("inputs", "pressure", "dt", "rate"):
        assert any(getattr(event, field, None) for event in events), field


@pytest.mark.slow
def test_it_plays_in_another_process_with_another_hash_seed():
    env = {**os.environ, "PYTHONHASHSEED": "123"}
    assert subprocess.check_output([sys.executable, __file__], env=env).split() == [b"110"]


if __name__ == "__main__":
    if not VERSION_1.exists():
        labels = {"metadata": {"level": "마을", "tool": Tool.AXE}}
        run(replay.record, VERSION_1, options=labels, mode="variable", seed=2026)
    print(run(replay.play, VERSION_1).loop.tick_count)
