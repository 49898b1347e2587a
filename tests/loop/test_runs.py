"""Several runs of one loop, and screens that take no ticks."""

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


@pytest.mark.parametrize("fps", [7, 60, 240])
@pytest.mark.parametrize("mode", MODES)
def test_a_run_of_some_ticks_has_exactly_that_many(mode, fps):
    loop, seen = Loop(mode=mode, max_fps=fps, clock=FakeClock()), []
    for ticks in (10, 0, 3):
        loop.run(lambda tick: seen.append(tick.number), ticks=ticks)
        assert seen == list(range(1, loop.tick_count + 1))
    assert loop.tick_count == 13


def test_a_run_that_stops_early_leaves_no_limit_for_the_next():
    loop = Loop(clock=FakeClock())
    loop.run(lambda tick: loop.stop(), ticks=5)
    loop.run(lambda tick: tick.number == 20 and loop.stop())
    assert loop.tick_count == 20


@pytest.mark.parametrize("bad", [-1, 1.5, True, "3"])
def test_ticks_must_be_a_count(bad):
    with pytest.raises((TypeError, ValueError), match="ticks must be"):
        Loop().run(ticks=bad)


def test_cleared_inputs_reach_no_tick():
    loop = Loop()
    loop.inputs.push("menu")
    loop.inputs.clear()
    loop.inputs.push("level")
    assert [tick.inputs for tick in loop.advance(seconds=1 / 60).ticks()] == [("level",)]


@pytest.mark.parametrize("frames", [10, 300])
@pytest.mark.parametrize("max_lag", [0.25, None])
@pytest.mark.parametrize("mode", MODES[:4])
def test_a_title_without_ticks_leaves_the_next_run_none_owed_or_dropped(mode, max_lag, frames):
    loop, times = Loop(mode=mode, max_lag=max_lag, clock=FakeClock()), []
    for frame in loop:
        if frame.number == frames:
            break
    loop.run(draw=lambda frame: times.append(loop.time), ticks=5)
    assert times[0] <= 1 / 60
    assert loop.dropped_ticks == 0


@pytest.mark.parametrize("fps", [30, 60, 144])
def test_nor_does_it_within_one_run(fps):
    loop = Loop(max_fps=fps, clock=FakeClock())
    for frame in loop:
        if frame.number == 5 * fps:
            assert (list(frame.ticks()), loop.dropped_ticks) == ([], 0)
            break


def test_ticks_that_are_left_for_a_few_frames_stay_owed():
    loop = Loop()
    for _ in range(4):
        frame = loop.advance(seconds=1 / 60)
    assert len(list(frame.ticks())) == 4
