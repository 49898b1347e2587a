import ast
import inspect
import math
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest

pygame = pytest.importorskip("pygame")

from evenframe.hosts.pygame import Clock  # noqa: E402
from evenframe.testing import FakeClock  # noqa: E402


def public(kind):
    return sorted(name for name in dir(kind) if not name.startswith("_"))


def test_it_has_the_methods_of_pygames_clock_and_no_others():
    assert public(Clock) == public(pygame.time.Clock)
    assert repr(Clock()) == repr(pygame.time.Clock())


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("name", public(pygame.time.Clock))
def test_signatures_are_those_of_pygames_own_stub(name):
    def signature(source):
        nodes = ast.walk(ast.parse(source))
        kind = next(n for n in nodes if isinstance(n, ast.ClassDef) and n.name == "Clock")
        method = next(n for n in kind.body if getattr(n, "name", "") == name)
        return ast.unparse(method.args), ast.unparse(method.returns)

    stub = Path(pygame.__file__).with_name("time.pyi").read_text(encoding="utf-8")
    assert signature(inspect.getsource(Clock)) == signature(stub)
    assert type(getattr(Clock(), name)()) is type(getattr(pygame.time.Clock(), name)())


@pytest.mark.parametrize("method", ["tick", "tick_busy_loop"])
@pytest.mark.parametrize(
    "rate",
    [0, -1, 900, 900.5, 1e30, math.inf, math.nan, False, Fraction(900), Decimal(900), None, "60"],
)
def test_it_takes_and_refuses_the_rates_that_pygame_does(method, rate):
    def outcome(clock):
        try:
            return type(getattr(clock, method)(rate))
        except TypeError as error:
            return str(error)

    assert outcome(Clock(clock=FakeClock())) == outcome(pygame.time.Clock())


@pytest.mark.parametrize("rate", [0, -1, math.inf, math.nan])
def test_no_limit_never_waits(rate):
    time = FakeClock()
    clock = Clock(clock=time)
    assert [clock.tick(rate) for _ in range(30)] == [0] * 30
    assert (time.now_ns(), clock.get_fps()) == (0, 0.0)


@pytest.mark.parametrize("method", ["tick", "tick_busy_loop"])
@pytest.mark.parametrize(("rate", "frames"), [(60, 600), (144, 1440), (59.9, 599), (0.5, 5)])
def test_the_rate_is_kept_and_milliseconds_add_up(method, rate, frames):
    time = FakeClock()
    tick = getattr(Clock(clock=time), method)
    assert sum(tick(rate) for _ in range(frames)) == 10_000
    assert time.now_ns() == 10_000_000_000


def test_oversleeping_does_not_pile_up():
    time = FakeClock(oversleep=0.0013)
    clock = Clock(clock=time)
    assert sum(clock.tick(60) for _ in range(600)) == 10_001
    assert time.now_ns() == 10_001_300_000


def test_a_late_frame_is_not_followed_by_rushed_ones():
    time = FakeClock()
    clock = Clock(clock=time)
    clock.tick(50)
    time.advance(seconds=3)
    assert [clock.tick(50) for _ in range(3)] == [3000, 20, 20]


@pytest.mark.parametrize("rate", [30, 60, 144, 240, 480, 900, 1000])
@pytest.mark.parametrize("late", [0.001, 0.004, 0.008, 0.0155, 0.03])
def test_after_a_late_wait_no_frame_is_under_half_a_period_and_the_sum_is_true(rate, late):
    time = FakeClock()
    clock, times = Clock(clock=time), []
    for frame in range(60):
        time.oversleep = late if frame in (2, 30, 31) else 0
        times.append(clock.tick(rate))
    assert min(times) >= 500 / rate
    assert sum(times) == time.now_ns() // 1_000_000


def test_a_late_wait_is_made_up_for_over_several_frames():
    time = FakeClock()
    clock, times = Clock(clock=time), []
    for frame in range(144):
        time.oversleep = 0.008 if frame == 2 else 0
        times.append(clock.tick(144))
    assert (times[:7], time.now_ns()) == ([6, 7, 15, 4, 4, 5, 7], 1_000_000_000)


@pytest.mark.parametrize("kind", [Clock, pygame.time.Clock])
def test_like_pygames_it_takes_no_setting(kind):
    with pytest.raises(AttributeError, match="fps"):
        kind().fps = 60


def test_a_new_rate_acts_at_once():
    clock = Clock(clock=FakeClock())
    assert [clock.tick(rate) for rate in (20, 20, 100, 0, 100, 20)] == [50, 50, 10, 0, 10, 50]


def test_rawtime_leaves_out_the_waiting():
    time = FakeClock()
    clock = Clock(clock=time)
    time.advance(seconds=0.004)
    assert (clock.tick(50), clock.get_time(), clock.get_rawtime()) == (20, 20, 4)


def test_the_frame_rate_appears_on_the_same_call_as_pygames():
    ours, theirs = Clock(clock=FakeClock()), pygame.time.Clock()
    for _ in range(12):
        ours.tick(500)
        theirs.tick(500)
        assert ours.get_fps() == (500 if theirs.get_fps() else 0)
    assert repr(ours) == "<Clock(fps=500.00)>"


def test_a_display_that_blocks_is_not_waited_for_twice():
    time = FakeClock(refresh_rate=59.94)
    clock = Clock(clock=time)
    for _ in range(2997):
        time.advance(seconds=0.012)
        time.present()
        clock.tick(60)
    assert time.now_ns() == 50_000_000_000


def test_a_clock_that_jumps_back_gives_no_negative_time_and_no_stall():
    time = FakeClock()
    clock = Clock(clock=time)
    clock.tick(50)
    time._now.ns -= 5_000_000_000
    assert [clock.tick(50), clock.tick(50)] == [20, 20]


@pytest.mark.slow
def test_get_ticks_runs_in_a_game_that_never_calls_init():
    code = (
        "import pygame, time; from evenframe.hosts.pygame import Clock\n"
        "Clock(); time.sleep(0.02); assert pygame.time.get_ticks()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
