import pytest

from evenframe import Loop
from evenframe.testing import FakeClock


def play(tick_seconds, **options):
    """Play under vsync with a hitch on frame 100. Return the last frame rate, and ticks dropped."""
    clock = FakeClock(refresh_rate=60)
    loop = Loop(60, clock=clock, present=clock.present, **options)
    for number, frame in enumerate(loop):
        for _ in frame.ticks():
            clock.advance(seconds=0.002 if number < 60 else tick_seconds)
        clock.advance(seconds=0.033 if number == 100 else 0.003)
        if number == 120:
            return round(1 / frame.dt), loop.dropped_ticks
    return None


@pytest.mark.parametrize(("tick_seconds", "outcome"), [(0.009, (60, 1)), (0.014, (30, 2))])
def test_one_hitch_does_not_lower_the_frame_rate_for_ever(tick_seconds, outcome):
    assert play(tick_seconds) == outcome


def test_no_tick_is_dropped_where_the_game_catches_up_by_itself():
    assert play(0.005) == (60, 0)


def test_no_tick_is_dropped_if_all_lag_is_to_be_repaid():
    assert play(0.009, max_lag=None) == (30, 0)
