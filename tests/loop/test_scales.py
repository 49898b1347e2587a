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


@pytest.mark.parametrize(("rate", "work"), [(1000, 0.0007), (2000, 0.0003), (240, 0.0039)])
def test_an_endless_job_does_not_lower_a_high_rate(rate, work):
    loop = Loop(rate, mode="locked", clock=FakeClock())

    def endless():
        while True:
            loop.clock.advance(seconds=0.00002)
            yield

    loop.jobs.spawn(endless)
    loop.run(lambda tick: loop.clock.advance(seconds=work), ticks=200)
    assert (loop.clock.now_ns(), loop.stats().late_frames) == (-(-200 * 10**9 // rate), 0)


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
