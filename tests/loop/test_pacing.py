import asyncio
import sys
from itertools import pairwise
from types import SimpleNamespace

import pytest

from evenframe import Loop, SystemClock
from evenframe.testing import FakeClock

MS = 1_000_000


class PatchableSystemClock(SystemClock):
    """A subclass has no slots, so a test can replace its methods."""


class PatchableFakeClock(FakeClock):
    """A subclass has no slots, so a test can replace its methods."""


def play(loop, frames, each=lambda frame: None):
    """Run some frames, and return the time and the number of ticks of each."""
    seen = []
    for frame in loop:
        seen.append((loop.clock.now_ns(), len(list(frame.ticks()))))
        each(frame)
        if len(seen) == frames:
            loop.stop()
    return tuple(zip(*seen, strict=True))


def gaps_ms(times):
    return [round((later - sooner) / MS, 2) for sooner, later in pairwise(times)]


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("cap", [60, 144, 240])
def test_ten_seconds_hold_exactly_the_frames_that_the_cap_asks_for(cap):
    clock = PatchableFakeClock()
    play(Loop(max_fps=cap, clock=clock), 10 * cap, lambda frame: clock.advance(seconds=0.002))
    assert clock.now_ns() == 10 * 10**9


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("mode", ["interpolated", "frameskip", "locked"])
@pytest.mark.parametrize("rate", [60, 59.94, 144])
def test_a_cap_equal_to_the_tick_rate_gives_one_tick_in_every_frame(mode, rate):
    _, ticks = play(Loop(rate, max_fps=rate, mode=mode, clock=FakeClock()), 600)
    assert set(ticks[1:]) == {1}


def test_oversleeping_does_not_add_up():
    clock = PatchableFakeClock(oversleep=0.0013)
    play(Loop(clock=clock), 600)
    assert clock.now_ns() == 10_001_300_000


def test_a_timer_coarser_than_a_frame_still_keeps_the_rate():
    clock = PatchableFakeClock(oversleep=0.0156)
    play(Loop(max_fps=144, clock=clock), 1440)
    assert 0 <= clock.now_ns() - 10 * 10**9 <= 15_600_000


def test_no_frame_is_rushed_after_a_late_one():
    clock = PatchableFakeClock()
    loop = Loop(max_fps=50, clock=clock)
    times, _ = play(loop, 6, lambda frame: clock.advance(seconds=0.107 * (frame.number == 2)))
    assert gaps_ms(times) == [20, 107, 20, 20, 20]
    assert loop.stats().late_frames == 1


def test_a_clock_that_jumps_back_gives_no_negative_time_and_no_stall():
    real, back, dts = FakeClock(), [0], []
    clock = SimpleNamespace(
        now_ns=lambda: real.now_ns() - back[0],
        wait_until=lambda deadline: real.wait_until(deadline + back[0]),
    )

    def each(frame):
        dts.append(frame.dt)
        back[0] = 5 * 10**9 * (frame.number >= 10)

    _, ticks = play(Loop(50, max_fps=50, clock=clock), 50, each)
    assert (set(dts[1:]), set(ticks[1:]), real.now_ns()) == ({0.02}, {1}, 10**9)


@pytest.mark.parametrize("always", [True, False])
def test_a_wait_that_returns_early_gives_no_early_or_doubled_tick(always):
    clock = PatchableFakeClock()
    wait = clock.wait_until
    clock.wait_until = lambda deadline: wait(
        deadline - 3 * MS * (always or deadline - clock.now_ns() > 3 * MS)
    )
    times, ticks = play(Loop(50, max_fps=50, clock=clock), 50)
    assert (set(gaps_ms(times)), set(ticks[1:])) == ({20}, {1})


def test_a_clock_that_does_not_move_while_waiting_hangs_nothing():
    waits = []
    times, ticks = play(Loop(clock=SimpleNamespace(now_ns=lambda: 0, wait_until=waits.append)), 100)
    assert (len(times), sum(ticks), len(waits)) == (100, 0, 300)


def test_the_cap_switches_between_lobby_and_play_without_a_jump():
    loop = Loop(max_fps=20, clock=FakeClock())

    def each(frame):
        loop.max_fps = 60 if 3 <= frame.number < 6 else 20

    times, ticks = play(loop, 8, each)
    assert gaps_ms(times) == [50, 50, 16.67, 16.67, 16.67, 50, 50]
    assert ticks == (0, 3, 3, 1, 1, 1, 3, 3)
    assert (loop.dropped_ticks, loop.stats().late_frames) == (0, 0)


@pytest.mark.parametrize("seconds", [0.01, 0.02, 1 / 144])
def test_work_as_long_as_a_refresh_stays_exact_on_a_clock_with_no_display(seconds):
    clock = PatchableFakeClock()
    play(Loop(max_fps=None, clock=clock), 144, lambda frame: clock.advance(seconds=seconds))
    assert clock.now_ns() == round(144e9 * seconds)


def test_a_low_cap_holds_under_pygbag_where_a_wait_is_one_animation_frame(monkeypatch):
    browser, clock, times = PatchableFakeClock(refresh_rate=60), PatchableSystemClock(), []
    clock.now_ns = browser.now_ns

    async def animation_frame(seconds):
        browser.present()

    async def main(cap):
        monkeypatch.setattr("sys.platform", "emscripten")  # once asyncio has begun
        monkeypatch.setitem(sys.modules, "pygbag", asyncio)
        times.clear()
        loop = Loop(max_fps=cap, clock=clock)
        async for frame in loop:
            times.append(browser.now_ns())
            if frame.number == 20:
                loop.stop()
        return set(gaps_ms(times))

    monkeypatch.setattr(asyncio, "sleep", animation_frame)
    assert [asyncio.run(main(cap)) for cap in (20, 60, None)] == [{50}, {16.67}, {16.67}]


@pytest.fixture
def uneven_system(monkeypatch):
    """A real clock on a system where a read takes 1 µs, and sleeps overrun by 50 to 90 µs."""
    system = SimpleNamespace(now_ns=0, sleeps=0)

    def read():
        system.now_ns += 1000
        return system.now_ns

    def sleep(seconds):
        system.sleeps += 1
        system.now_ns += 1000 * (round(seconds * 1e6) + 50 + system.sleeps * 7919 % 40)

    monkeypatch.setattr(SystemClock, "now_ns", staticmethod(read))
    monkeypatch.setattr("time.sleep", sleep)
    return SystemClock(), system


@pytest.mark.parametrize("where", ["present", "start", "after finish"])
def test_the_game_goes_on_exactly_at_the_deadline_though_the_way_there_varies(uneven_system, where):
    (clock, system), times = uneven_system, []

    def note(place):
        if place == where:
            times.append(system.now_ns)

    loop = Loop(max_fps=50, clock=clock)
    loop.present = (lambda: note("present")) if where == "present" else None
    loop.frame_schedule.every(lambda dt: [clock.now_ns() for _ in range(len(times) % 30)])
    for frame in loop:
        note("start")
        if where == "after finish":
            frame.finish()
            note(where)
        if frame.number == 60:
            break
    assert {later - sooner for sooner, later in pairwise(times[1:])} == {20_000_000}
