import asyncio
import math

import pytest

from evenframe.testing import FakeClock

BAD = [-1, math.nan, math.inf, True, "1"]


def test_advances_add_up_exactly():
    clock = FakeClock()
    assert clock.now_ns() == 0
    for _ in range(144):
        clock.advance(seconds=1 / 144)
    assert clock.now_ns() == 10**9


def test_only_a_real_wait_oversleeps():
    clock = FakeClock(oversleep=0.0013)
    clock.wait_until(1000)
    assert clock.now_ns() == 1_301_000
    clock.wait_until(5)
    clock.wait_until(1_301_000)
    assert clock.now_ns() == 1_301_000


def test_each_present_takes_the_next_refresh_without_drift():
    clock = FakeClock(refresh_rate=59.94)
    for _ in range(5994):
        clock.present()
    assert clock.now_ns() == 100 * 10**9


def test_the_display_can_change_rate_and_stop_blocking():
    clock = FakeClock(refresh_rate=50)
    clock.advance(seconds=0.021)
    clock.present()
    assert clock.now_ns() == 40_000_000
    clock.refresh_rate = 100
    clock.present()
    clock.refresh_rate = None
    clock.present()
    assert (clock.now_ns(), clock.refresh_rate) == (50_000_000, None)


def test_an_async_wait_gives_other_tasks_a_turn():
    clock, turns = FakeClock(), []

    async def main():
        asyncio.get_running_loop().call_soon(turns.append, "other")
        await clock.wait_until_async(7)
        turns.append(clock.now_ns())

    asyncio.run(main())
    assert turns == ["other", 7]


@pytest.mark.parametrize(
    ("name", "value"),
    [*(("oversleep", bad) for bad in BAD), *(("refresh_rate", bad) for bad in [0, *BAD])],
)
def test_a_bad_setting_is_refused_and_changes_nothing(name, value):
    clock = FakeClock(oversleep=0.001, refresh_rate=59.94)
    with pytest.raises((TypeError, ValueError), match=name):
        FakeClock(**{name: value})
    with pytest.raises((TypeError, ValueError), match=name):
        setattr(clock, name, value)
    assert (clock.oversleep, clock.refresh_rate) == (0.001, 59.94)


@pytest.mark.parametrize("value", BAD)
def test_a_bad_advance_is_refused(value):
    clock = FakeClock()
    with pytest.raises((TypeError, ValueError), match="seconds"):
        clock.advance(seconds=value)
    assert clock.now_ns() == 0


@pytest.mark.parametrize("value", [0.5, math.nan, True, "1"])
def test_a_deadline_must_be_whole_nanoseconds(value):
    with pytest.raises(TypeError, match="deadline_ns"):
        FakeClock().wait_until(value)
