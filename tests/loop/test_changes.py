"""Pausing, and changing the speed or the cap, at each point of a frame."""

import pytest

from evenframe import Loop, replay, saving
from evenframe.testing import FakeClock

TIMED_MODES = ["interpolated", "frameskip", "variable"]


def play(loop, count, *, before=None, after=None):
    """Return each frame's game time in 60ths of a second. The hooks go round its ticks."""
    times = []
    for frame in loop:
        if before is not None:
            before(frame.number)
        times.append(round(60 * sum(tick.dt for tick in frame.ticks()), 4))
        if after is not None:
            after(frame.number)
        if frame.number == count:
            loop.stop()
    return times


def set_in_slack(loop, name, value):
    def job():
        setattr(loop, name, value)
        yield

    loop.frame_jobs.spawn(job)


@pytest.mark.parametrize("max_lag", [0.25, None])
@pytest.mark.parametrize("mode", TIMED_MODES)
def test_a_menu_that_blocks_during_a_pause_leaves_no_lag(mode, max_lag):
    loop = Loop(mode=mode, max_lag=max_lag, clock=FakeClock())

    def menu(number):
        if number == 3:
            loop.paused = True
            loop.clock.advance(seconds=5)
            loop.paused = False

    assert play(loop, 6, after=menu)[1:] == [1] * 5
    assert loop.dropped_ticks == 0


@pytest.mark.parametrize("mode", TIMED_MODES)
def test_waiting_for_the_key_that_ends_a_pause_leaves_no_lag(mode):
    loop = Loop(mode=mode, clock=FakeClock())

    def wait_for_key(number):
        if number == 4:
            loop.clock.advance(seconds=5)
        loop.paused = number in (2, 3)

    assert play(loop, 7, after=wait_for_key)[1:] == [1, 0, 0, 1, 1, 1]
    assert loop.dropped_ticks == 0


def test_a_stall_beside_a_pause_is_still_repaid():
    loop = Loop(clock=FakeClock())

    def stall(number):
        if number == 2:
            loop.clock.advance(seconds=0.05)
            loop.paused = True
            loop.clock.advance(seconds=5)
            loop.paused = False
            loop.clock.advance(seconds=0.05)

    assert play(loop, 4, after=stall) == [0, 1, 6, 1]


def test_a_game_that_draws_slowly_gains_in_ending_a_pause_what_it_lost_in_beginning_it():
    loop = Loop(clock=FakeClock())

    def draw(number):
        loop.clock.advance(seconds=1 / 20)
        loop.paused = number == 2

    assert play(loop, 5, after=draw) == [0, 3, 0, 3, 3]


def count_steps(loop):
    steps = []

    def job():
        while True:
            loop.clock.advance(seconds=0.001)
            steps.append(loop.tick_count)
            yield

    loop.jobs.spawn(job)
    return steps


@pytest.mark.parametrize("mode", [*TIMED_MODES, "locked"])
def test_no_job_runs_after_a_tick_has_paused_the_game_until_it_is_stepped(mode):
    loop = Loop(mode=mode, clock=FakeClock())
    steps = count_steps(loop)
    loop.schedule.once(lambda dt: setattr(loop, "paused", True), ticks=3)
    play(loop, 8, before=lambda number: number == 7 and loop.step())
    assert sorted(set(steps) - {0}) == [1, 2, 4]


def test_a_pause_does_not_change_the_steps_that_an_unpaced_tick_gets():
    loop = Loop(mode="unpaced", clock=FakeClock())
    steps = count_steps(loop)
    loop.schedule.once(lambda dt: setattr(loop, "paused", True), ticks=2)
    play(loop, 5)
    assert steps == [1] * 100 + [2] * 100


@pytest.mark.parametrize("change", [setattr, set_in_slack])
@pytest.mark.parametrize(("old", "new"), [(0.2, 1), (1, 0.25)])
def test_frame_skip_keeps_one_tick_a_frame_through_a_change_of_speed(old, new, change):
    loop = Loop(mode="frameskip", clock=FakeClock())
    loop.speed = old
    times = play(loop, 6, after=lambda number: number == 3 and change(loop, "speed", new))
    assert (times, loop.dropped_ticks) == ([1] * 6, 0)


@pytest.mark.parametrize("mode", TIMED_MODES)
def test_a_long_frame_is_no_lag_if_the_cap_is_raised_in_its_slack(mode):
    loop = Loop(mode=mode, max_fps=1, clock=FakeClock())
    times = play(loop, 5, after=lambda number: number == 2 and set_in_slack(loop, "max_fps", 60))
    assert (times[1:], loop.dropped_ticks) == ([60, 60, 1, 1], 0)


class RateWatcher:
    """Its job notes the tick rate that it sees, once after each tick."""

    def __init__(self, loop):
        self.loop, self.seen = loop, {}
        loop.jobs.spawn(self.watch)

    def watch(self):
        while True:
            self.seen.setdefault(self.loop.tick_count, self.loop.tick_rate)
            self.loop.clock.advance(seconds=0.002)
            yield

    def draw(self, frame):
        if self.loop.tick_count == 2:
            self.loop.tick_rate = 25


def test_a_rate_that_drawing_sets_reaches_jobs_with_the_next_tick_also_in_a_replay(tmp_path):
    live, again = (Loop(50, max_fps=50, clock=FakeClock()) for _ in range(2))
    for loop, act in ((live, replay.record), (again, replay.play)):
        with act(loop, tmp_path / "a.replay"):
            world = RateWatcher(loop)
            loop.run(draw=world.draw, ticks=4)
        assert world.seen == {0: 50, 1: 50, 2: 50, 3: 25, 4: 25}


@pytest.mark.parametrize("way", ["fork", "load"])
def test_and_so_it_does_in_a_copy_of_the_game(way, tmp_path):
    loop = Loop(50, clock=FakeClock())
    list(loop.advance(seconds=0.04).ticks())
    loop.tick_rate = 25
    if way == "fork":
        twin, _ = saving.fork(loop, {})
    else:
        saving.save(loop, {}, tmp_path / "a.save")
        saving.load(twin := Loop(clock=FakeClock()), tmp_path / "a.save")
    for each in (loop, twin):
        outside, inside = (jobs.spawn(read_rate, each) for jobs in (each.frame_jobs, each.jobs))
        each.advance(seconds=0).finish(seconds=0.01)
        assert (outside.best, inside.best, each.tick_rate) == (25, 50, 25)
        assert [tick.dt for tick in each.advance(seconds=0.04).ticks()] == [0.04]


def read_rate(loop):
    yield loop.tick_rate
