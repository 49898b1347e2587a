"""Frames that are far shorter or longer than usual."""

from itertools import pairwise

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock


@pytest.mark.parametrize("mode", ["frameskip", "locked"])
@pytest.mark.parametrize(("rate", "speed"), [(60, 0.01), (10, 0.5), (2, 0.1)])
def test_slow_motion_keeps_ten_frames_a_second_and_its_speed(mode, rate, speed):
    loop, frames, ticks = Loop(rate, mode=mode, clock=FakeClock()), [], []
    loop.speed = speed
    now_ns = loop.clock.now_ns
    loop.run(lambda tick: ticks.append(now_ns()), lambda frame: frames.append(now_ns()), ticks=4)
    assert max(later - sooner for sooner, later in pairwise([0, *frames])) <= 10**8
    gaps = [later - sooner for sooner, later in pairwise(ticks)]
    assert gaps == pytest.approx([1e9 / (rate * speed)] * 3, abs=2)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("mode", ["frameskip", "locked"])
@pytest.mark.parametrize(("rate", "work"), [(1000, 0.0007), (2000, 0.0003), (240, 0.0039)])
def test_an_endless_job_does_not_lower_a_high_rate(mode, rate, work):
    loop = Loop(rate, mode=mode, max_fps=None, clock=FakeClock())

    def endless():
        while True:
            loop.clock.advance(seconds=0.00002)
            yield

    loop.jobs.spawn(endless)
    loop.run(lambda tick: loop.clock.advance(seconds=work), ticks=200)
    periods = 200 + (mode == "frameskip")  # which waits for its first tick
    assert loop.clock.now_ns() == -(-periods * 10**9 // rate)
    assert (loop.stats().frames, loop.stats().late_frames) == (200, 0)


def test_a_short_frame_that_overruns_by_a_fifth_is_late():
    loop = Loop(1000, mode="locked", clock=FakeClock())
    loop.run(lambda tick: loop.clock.advance(seconds=0.0012), ticks=50)
    assert loop.stats().late_frames == 50


def test_a_frame_timer_does_not_count_the_loading_that_came_before_it():
    loop = Loop(max_fps=50, clock=FakeClock())
    for frame in loop:
        if frame.number == 3:
            loop.clock.advance(seconds=1.8)
            set_ns = loop.clock.now_ns()
            loop.frame_schedule.once(lambda dt: loop.stop(), seconds=2)
    assert frame.number == 104
    assert loop.clock.now_ns() - set_ns == 2_020_000_000  # with the last frame's wait


def most_ticks_in_a_frame(loop, disturb):
    counts = []
    for frame in loop:
        counts.append(len(list(frame.ticks())))
        if frame.number == 10:
            disturb()
        elif frame.number == 20:
            break
    return max(counts)


def test_a_short_block_in_a_pause_is_no_lag_at_a_high_rate():
    loop = Loop(1000, max_fps=1000, clock=FakeClock())

    def load():
        loop.paused = True
        loop.clock.advance(seconds=0.04)
        loop.paused = False

    assert most_ticks_in_a_frame(loop, load) == 1


def test_a_short_stall_is_repaid_at_the_limited_speed_at_a_high_rate():
    loop = Loop(1000, max_fps=1000, repay_speed=2, clock=FakeClock())
    assert most_ticks_in_a_frame(loop, lambda: loop.clock.advance(seconds=0.04)) == 2


def test_a_frame_timer_does_not_count_a_short_block_at_a_high_rate():
    loop = Loop(max_fps=1000, clock=FakeClock())
    for frame in loop:
        if frame.number == 3:
            loop.clock.advance(seconds=0.04)
            loop.frame_schedule.once(lambda dt: loop.stop(), seconds=0.05)
    assert frame.number == 54
