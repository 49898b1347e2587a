"""What tasks refer to is rolled back, at a cost that idle tasks do not add to."""

import random
import subprocess
import sys
import threading
import weakref

import pytest

from evenframe import Loop, saving, script
from evenframe.testing import FakeClock, check_determinism

pytest.importorskip("msgspec")
from evenframe.net import Session


class Gun:
    """No world holds it: only a timer or a script does."""

    def __init__(self, log):
        self.log, self.shots = log, 0

    def fire(self, dt):
        self.shots += 1
        self.log.append(self.shots)

    @saving.resumable
    async def burst(self):
        for spare in [Gun(self.log), Gun(self.log)] * 2:
            await script.wait(ticks=2)
            spare.fire(0)
            self.fire(0)


class Armoury:
    def __init__(self, loop):
        self.loop, self.log = loop, []

    def update(self, tick):
        schedule, gun = self.loop.schedule, Gun(self.log)
        if tick.inputs and schedule.tasks():
            self.loop.random.choice(schedule.tasks()).cancel()
        elif tick.number % 3 == 0:
            schedule.start(gun.burst)
        elif tick.number % 3 == 1:
            schedule.repeat(gun.fire, ticks=2, times=5)
            schedule.once(gun.fire, ticks=3)
        else:
            schedule.every(lambda dt: gun.fire(dt), ticks=3)

    def state(self):
        return {"log": self.log}


def test_objects_that_only_tasks_and_scripts_hold_are_rolled_back_as_those_come_and_go():
    presses = [{tick: [1] for tick in range(first, 40, 7)} for first in (4, 6)]
    only = {"frame_rates": (), "processes": 0, "saves": False}
    runs = check_determinism(Armoury, ticks=40, inputs=presses, rollback=4, **only)
    assert "under rollback of 4 ticks" in runs


class Guessing:
    """Two peers that hear of each other three frames late."""

    def __init__(self, set_up):
        self.loops = [Loop(clock=FakeClock(), seed=1) for _ in range(2)]
        self.made = [set_up(loop.schedule) for loop in self.loops]
        options = {"players": 2, "input_delay": 0, "check_every": None}
        self.sessions = [Session(self.loops[me], local=me, world={}, **options) for me in (0, 1)]
        self.under_way = [[], [], []]

    def run(self, frames):
        for _ in range(frames):
            for sender, datagram in self.under_way.pop(0):
                self.sessions[1 - sender].receive(sender, datagram)
            self.under_way.append([])
            for me, loop in enumerate(self.loops):
                loop.clock.advance(seconds=1 / 60)
                list(loop.advance(seconds=1 / 60).ticks())
                self.under_way[-1] += [(me, sent) for _, sent in self.sessions[me].outgoing()]


def test_idle_tasks_and_sleeping_scripts_add_no_work_to_a_guess():
    @saving.resumable
    async def sleep():
        for _ in range(9):
            await script.wait(seconds=99)

    def lines_run(count):
        def set_up(schedule):
            for _ in range(count):
                schedule.once(abs, seconds=99)
                schedule.start(sleep)

        def trace(frame, event, arg):
            lines.append(None)
            return trace

        game, lines, before = Guessing(set_up), [], sys.gettrace()
        game.run(20)
        assert game.loops[0].tick_count > game.sessions[0].confirmed_tick > 1
        sys.settrace(trace)
        try:
            game.run(3)
        finally:
            sys.settrace(before)
        return len(lines)

    assert lines_run(100) < lines_run(1) + 100


def test_the_object_of_a_task_that_has_ended_is_let_go_during_a_match():
    def set_up(schedule):
        schedule.once((gun := Gun([])).fire, ticks=8)
        return weakref.ref(gun)

    game = Guessing(set_up)
    game.run(40)
    assert [gun() for gun in game.made] == [None, None]


def test_a_refused_object_is_named_with_the_task_that_holds_it():
    def set_up(schedule):
        schedule.once(Gun(each for each in threading.enumerate()).fire, seconds=9)

    with pytest.raises(saving.SaveError, match=r"<callback Gun.fire>\.log"):
        Guessing(set_up).run(20)


class Rescheduler:
    def __init__(self, loop, seed):
        self.loop, self.dice, self.log = loop, random.Random(seed), []
        scopes = [loop.schedule, loop.schedule.group("units")]
        self.tasks = [scope.every(self.log.append, ticks=4) for scope in scopes * 4]
        loop.schedule.every(self.meddle, priority=1)  # before the others, and
        loop.schedule.every(self.meddle, stage="after")

    def meddle(self, dt):
        task = self.dice.choice(self.tasks)
        period = self.dice.choice([{"ticks": 2}, {"ticks": 4}, {"ticks": 9}, {"seconds": 0.7}])
        task.reschedule(**period)
        self.log.append(task.remaining)


@pytest.mark.parametrize("seed", range(3))
def test_remaining_just_after_a_reschedule_is_the_same_in_a_fork_and_after_a_load(seed, tmp_path):
    def start(ticks):
        game = Rescheduler(Loop(10, mode="unpaced"), seed)
        game.loop.run(ticks=ticks)
        return game

    expected = start(40).log
    for tick in range(6, 30, 4):
        game = start(tick)
        saving.save(game.loop, game, tmp_path / "game.save")
        loaded = saving.load(Loop(10, mode="unpaced"), tmp_path / "game.save")
        for copy in (saving.fork(game.loop, game)[1], loaded):
            copy.loop.run(ticks=40 - tick)
            assert copy.log == expected


def test_after_the_machine_has_slept_a_beat_on_frames_comes_once():
    loop, fired, woken = Loop(clock=FakeClock()), [], []

    async def beat():
        while True:
            await script.wait(seconds=0.5)
            woken.append(None)

    timer = loop.frame_schedule.repeat(fired.append, seconds=0.5)
    beating = loop.frame_schedule.start(beat)
    for seconds in (0, 8 * 3600 + 0.25):
        loop.advance(seconds=seconds).finish()
    assert (len(fired), len(woken), timer.remaining, beating.remaining) == (1, 1, 0.5, 0.5)
    loop.advance(seconds=1.25).finish()  # a mere hitch is made up for
    assert (len(fired), len(woken)) == (3, 3)


@pytest.mark.slow
def test_a_game_with_panda3d_and_live_scripts_exits_in_silence():
    pytest.importorskip("panda3d")
    code = (
        "from evenframe import Loop, script\n"
        "import panda3d.core\n"  # which keeps modules alive, so that Python clears their globals
        "async def patrol(): await script.wait(seconds=9)\n"
        "loop = Loop(mode='unpaced')\n"
        "ended = loop.schedule.start(patrol); loop.run(ticks=2); ended.cancel()\n"
        "not_begun = loop.schedule.start(patrol)\n"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, "")
