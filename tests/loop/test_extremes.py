import itertools

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


@pytest.mark.parametrize("mode", MODES)
def test_the_largest_and_smallest_settings_keep_frames_coming(mode):
    ends = (1e-15, 1e15)
    for rate, speed, fps, repay in itertools.product(ends, ends, ends, (None, 1e15)):
        clock = FakeClock()
        loop = Loop(rate, max_fps=fps, mode=mode, repay_speed=repay, clock=clock)
        loop.speed = speed
        task = loop.schedule.every(abs, seconds=1)
        for frame in itertools.islice(loop, 4):
            for _ in frame.ticks():
                clock.advance(seconds=0.01)
            assert 0 <= frame.alpha <= 1
        assert loop.stats().frames == 3
        assert task.period >= 1 and task.phase >= 0


@pytest.mark.parametrize(
    ("rate", "max_fps", "mode", "tick_seconds"),
    [(60, None, "interpolated", 0.009), (10, 60, "interpolated", 0.08), (2, 60, "frameskip", 0)],
)
def test_a_limit_on_repaying_does_not_slow_a_game_whose_frames_are_uneven(
    rate, max_fps, mode, tick_seconds
):
    clock = FakeClock()
    loop = Loop(rate, max_fps=max_fps, mode=mode, repay_speed=1.25, clock=clock)
    for frame in loop:
        for _ in frame.ticks():
            clock.advance(seconds=tick_seconds)
        clock.advance(seconds=0.001)
        if loop.time >= 3:
            break
    assert loop.dropped_ticks == 0
    assert clock.now_ns() / 1e9 < 3.02 + tick_seconds
