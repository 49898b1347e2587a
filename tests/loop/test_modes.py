"""Game speed and frame rate in each mode, on fast and slow machines."""

from dataclasses import astuple
from fractions import Fraction

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

NS = 10**9
MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


def play(loop, seconds, *, draw=0, update=0, each=None):
    """Return the ticks and the alpha of each frame that begins within some seconds."""
    clock, frames = loop.clock, []
    end_ns = clock.now_ns() + round(seconds * NS)
    for frame in loop:
        if clock.now_ns() > end_ns:
            break
        ticks = []
        for tick in frame.ticks():
            ticks.append(tick)
            clock.advance(seconds=update)
        frames.append((ticks, frame.alpha))
        clock.advance(seconds=draw)
        if each is not None:
            each(frame)
    return frames


def take(loop, seconds):
    frame = loop.advance(seconds=seconds)
    return [tick.number for tick in frame.ticks()], frame.alpha


@pytest.mark.parametrize(("fps", "speed"), [(50, 1), (20, 1), (5, 1), (4, 0.8), (2.5, 0.5)])
def test_frame_skip_at_50_hz_with_a_cap_of_10_holds_full_speed_down_to_5_fps(fps, speed):
    loop = Loop(50, mode="frameskip", max_ticks_per_frame=10, clock=FakeClock())
    frames = play(loop, 10, draw=1 / fps)
    assert astuple(loop.stats())[:2] == (fps, speed)
    assert all(ticks and alpha == 1 for ticks, alpha in frames)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("fps", [15, 60, 240])
def test_25_hz_keeps_its_speed_at_any_frame_rate(fps):
    loop = Loop(25, max_fps=None, clock=FakeClock())
    assert len(play(loop, 10, draw=1 / fps)) == 10 * fps + 1
    assert (loop.tick_count, loop.time, loop.dropped_ticks) == (250, 10, 0)


def test_31_25_hz_is_exactly_32_ms():
    loop = Loop(31.25, clock=FakeClock())
    assert [take(loop, 0.001)[0] for _ in range(64)] == [[]] * 31 + [[1]] + [[]] * 31 + [[2]]
    assert loop.tick.dt == 0.032


def test_a_day_at_60_hz_is_exactly_5_184_000_ticks():
    loop = Loop(60, max_lag=None, clock=FakeClock())
    next(loop.advance(seconds=86_400 - Fraction(1, NS)).ticks())
    loop.max_lag = 1 / 60  # so that all but one of the owed ticks are counted, and not run
    list(loop.advance(seconds=0).ticks())
    assert loop.tick_count + loop.dropped_ticks == 5_183_999
    assert len(list(loop.advance(seconds=Fraction(1, NS)).ticks())) == 1


@pytest.mark.parametrize("fps", [144, 60, 7])
def test_advances_that_add_up_to_a_second_are_one_second(fps):
    loop = Loop(60, clock=FakeClock())
    counts = [len(take(loop, 1 / fps)[0]) for _ in range(fps)]
    assert (sum(counts), loop.time) == (60, 1)
    assert max(counts) - min(counts) == (fps != 60)


def test_time_before_the_first_frame_and_between_runs_does_not_count():
    loop = Loop(50, clock=FakeClock())
    for _ in range(2):
        loop.clock.advance(seconds=5)
        play(loop, 0)
    assert (loop.tick_count, loop.dropped_ticks) == (0, 0)


def test_after_a_stall_at_most_max_lag_is_made_up():
    loop = Loop(50, clock=FakeClock())
    assert len(take(loop, 3)[0]) == 12
    assert loop.tick_count + loop.dropped_ticks == 150


def test_slow_ticks_cannot_freeze_the_screen_and_the_backlog_is_bounded():
    loop = Loop(50, clock=FakeClock())
    frames = play(loop, 9, update=0.03)
    assert {len(ticks) for ticks, _ in frames[2:]} == {1}
    assert frames[-1][1] == 1
    assert 450 - 13 <= loop.tick_count + loop.dropped_ticks <= 450
    assert loop.stats().game_speed == pytest.approx(2 / 3)


def test_lag_is_repaid_at_a_limited_rate_if_asked():
    loop = Loop(20, max_lag=None, repay_speed=1.25, clock=FakeClock())
    take(loop, 0.05)
    take(loop, 1.05)  # its own tick, and 20 owed
    each_second = [sum(len(take(loop, 0.05)[0]) for _ in range(20)) for _ in range(5)]
    assert each_second == [25, 25, 25, 25, 20]
    assert (loop.tick_count, loop.dropped_ticks) == (122, 0)


@pytest.mark.parametrize("fps", [60, 5])
def test_a_limit_on_repaying_does_not_slow_a_game_that_only_draws_slowly(fps):
    loop = Loop(50, max_lag=None, repay_speed=1.25, clock=FakeClock())
    play(loop, 10, draw=1 / fps)
    assert loop.tick_count == 500


def test_with_no_max_lag_all_of_a_stall_is_repaid():
    loop = Loop(50, max_lag=None, max_ticks_per_frame=100, clock=FakeClock())
    assert [len(take(loop, seconds)[0]) for seconds in (3, 0, 0)] == [100, 50, 0]


def test_jittery_frames_as_long_as_ticks_get_one_each_and_do_not_drift():
    loop = Loop(50, clock=FakeClock())
    frames = [take(loop, ms / 1000) for ms in [19.8, 20.2, 20.2, 19.8] * 250]
    assert {len(ticks) for ticks, _ in frames} == {1}
    assert (loop.time, frames[-1][1]) == (20, pytest.approx(0))


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("settings", "speed", "ticks"),
    [({"max_fps": 1}, 1, 600), ({"tick_rate": 0.5}, 1, 5), ({}, 50, 30_000)],
)
def test_a_low_frame_rate_a_low_tick_rate_or_a_high_speed_is_not_lag(settings, speed, ticks):
    loop = Loop(**settings, clock=FakeClock())
    loop.speed = speed
    play(loop, 10)
    assert (loop.tick_count, loop.dropped_ticks) == (ticks, 0)


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES[:3])
@pytest.mark.parametrize("speed", [0.25, 1, 4])
def test_speed_changes_how_often_ticks_come_and_never_their_dt(mode, speed):
    loop = Loop(mode=mode, clock=FakeClock())
    loop.speed = speed
    frames = play(loop, 10 / speed)
    assert {tick.dt for ticks, _ in frames for tick in ticks} == {1 / 60}
    assert loop.tick_count == 600 + (mode == "locked")


@pytest.mark.parametrize("rate", [10, 200])
def test_changing_rate_and_speed_with_time_left_over_never_turns_time_back(rate):
    loop, shown = Loop(50, clock=FakeClock()), []
    take(loop, 0.035)
    loop.tick_rate, loop.speed = rate, 0.5
    for _ in range(20):
        alpha = take(loop, 0.01)[1]
        assert 0 <= alpha <= 1
        shown.append(loop.time + alpha / rate)
    assert shown == pytest.approx([0.04 + 0.005 * index for index in range(20)])


def test_locked_is_paced_by_the_tick_rate_and_slows_on_a_slow_machine():
    loop = Loop(100, max_fps=10, mode="locked", clock=FakeClock())
    assert {len(ticks) for ticks, _ in play(loop, 2)} == {1}
    assert astuple(loop.stats())[:2] == (100, 1)
    play(loop, 2, draw=0.04)
    assert astuple(loop.stats())[:2] == (25, 0.25)


def test_a_variable_tick_is_the_frames_time_clamped_and_scaled():
    loop = Loop(mode="variable", clock=FakeClock())
    loop.speed = 2
    dts = [[t.dt for t in loop.advance(seconds=s).ticks()] for s in (0.01, 0.033, 3, 0.01)]
    assert dts == [[0.02], [0.066], [0.5], [0.02]]
    assert (loop.time, loop.dropped_ticks) == (0.606, 330)


def test_seconds_mean_game_time_under_a_variable_tick():
    loop, log = Loop(mode="variable", clock=FakeClock()), []
    loop.schedule.every(log.append, seconds=0.1)
    for seconds in [0.03] * 10:
        take(loop, seconds)
    assert log == [0.12, 0.09, 0.09]


def test_unpaced_never_waits_and_gives_jobs_a_number_of_steps():
    loop = Loop(mode="unpaced", clock=FakeClock())
    loop.jobs.steps_per_tick = 7
    job = loop.jobs.spawn(lambda: (yield from range(10**6)))
    loop.run(lambda tick: tick.number == 100 and loop.stop())
    assert (loop.clock.now_ns(), loop.stats().frames, job.best) == (0, 100, 699)


@pytest.mark.parametrize("mode", MODES)
def test_pause_freezes_alpha_keeps_frames_coming_and_can_be_stepped(mode):
    loop = Loop(25, mode=mode, clock=FakeClock())
    play(loop, 0.5, draw=0.001)
    loop.paused, before = True, loop.tick_count
    frames = play(loop, 1)
    assert (len(frames), len(set(map(repr, frames))), loop.tick_count) == (61, 1, before)
    loop.step(ticks=3)
    stepped = [tick for ticks, _ in play(loop, 1) for tick in ticks]
    assert [(tick.number - before, tick.dt) for tick in stepped] == [(n, 0.04) for n in (1, 2, 3)]
    assert loop.dropped_ticks == 0


def test_a_real_time_timer_fires_while_paused():
    loop = Loop(50, max_fps=50, clock=FakeClock())
    loop.paused = True
    loop.frame_schedule.once(lambda dt: setattr(loop, "paused", False), seconds=0.1)
    play(loop, 1)
    assert loop.tick_count == 45
