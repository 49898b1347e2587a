import asyncio
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from evenframe._time.clock import SystemClock, check_clock
from evenframe.testing import FakeClock

PERIOD = 7_000_000
READ = 1000


class PatchableSystemClock(SystemClock):
    """A subclass has no slots, so a test can replace its methods."""


class Machine:
    """Stands in for the system under a SystemClock: a read takes 1 µs, and sleeps overrun."""

    def __init__(self, monkeypatch, overrun, **settings):
        self.now = self.slept = self.sleeps = 0
        self.overrun = overrun
        self.clock = PatchableSystemClock(**settings)
        self.clock.now_ns = self.read
        monkeypatch.setattr("evenframe._time.clock.time", self)

    def read(self):
        self.now += READ
        return self.now

    def sleep(self, seconds):
        self.sleeps, self.asked = self.sleeps + 1, round(seconds * 1e9)
        took = max(0, round(seconds * 1e9) + self.overrun(self.sleeps))
        self.now += took
        self.slept += took

    def pace(self, frames):
        """Return how late each wait ended, and the share of the time that was spent awake."""
        start, slept, late = self.now, self.slept, []
        for frame in range(1, frames + 1):
            self.clock.wait_until(start + frame * PERIOD)
            late.append(self.now - start - frame * PERIOD)
        return late, 1 - (self.slept - slept) / (self.now - start)


def test_reading_the_time_has_no_python_wrapper():
    assert SystemClock().now_ns is time.perf_counter_ns


@pytest.mark.parametrize("overrun", [60_000, 1_300_000])
def test_the_margin_is_learned_so_waits_end_on_time_with_little_spinning(monkeypatch, overrun):
    machine = Machine(monkeypatch, lambda count: overrun + count * 7919 % 20_000)
    machine.pace(800)
    late, awake = machine.pace(300)
    assert min(late) >= 0
    assert sorted(late)[290] <= 3 * READ
    assert awake < 0.03


def test_a_busy_machine_does_not_turn_waiting_into_spinning(monkeypatch):
    machine = Machine(monkeypatch, lambda count: 100_000 if count % 5 else 3_000_000)
    assert machine.pace(300)[1] < 0.035


def test_naps_take_up_the_unevenness_of_a_long_sleep(monkeypatch):
    def overrun(count):
        return 55_000 if machine.asked <= 250_000 else 100_000 + count * 7919 % 300_000

    machine = Machine(monkeypatch, overrun)
    machine.pace(500)
    late, awake = machine.pace(200)
    assert sorted(late)[190] <= 3 * READ
    assert awake < 0.025  # the spin of 0.14 ms


def test_a_misspelt_setting_is_refused():
    with pytest.raises(AttributeError, match="powersaving"):
        SystemClock().powersaving = True


def test_power_saving_never_spins(monkeypatch):
    machine = Machine(monkeypatch, lambda count: 100_000, power_saving=True)
    late, awake = machine.pace(10)
    assert late == [100_000 + READ] * 10
    assert awake < 3 * READ / PERIOD


def test_a_sleep_that_ends_early_is_taken_up_again(monkeypatch):
    machine = Machine(monkeypatch, lambda count: -3_000_000 * (count % 2), power_saving=True)
    assert machine.pace(4)[0] == [READ] * 4


@pytest.mark.parametrize(
    ("platform", "pygbag", "seconds"),
    [("linux", True, 0.005), ("emscripten", False, 0.0061), ("emscripten", True, 0)],
)
def test_an_async_wait_is_one_sleep_and_under_pygbag_one_yield(
    monkeypatch, platform, pygbag, seconds
):
    asked, clock = [], PatchableSystemClock()
    clock.now_ns = lambda: 0

    async def sleep(seconds):
        asked.append(seconds)

    system = SimpleNamespace(platform=platform, modules=["pyodide", "pygbag"][: 1 + pygbag])
    monkeypatch.setattr("evenframe._time.clock.sys", system)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(clock.wait_until_async(5_000_000))
    assert asked == [seconds]


@pytest.mark.slow
def test_the_clocks_do_not_import_asyncio():
    code = "import sys, evenframe._time.pacer, evenframe.testing; print('asyncio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("value", [0, 1, "no", None])
def test_power_saving_is_true_or_false(value):
    with pytest.raises(TypeError, match="power_saving"):
        SystemClock(power_saving=value)


def test_a_clock_needs_no_async_twin_and_none_is_real_time():
    clock = SimpleNamespace(now_ns=lambda: 0, wait_until=print)
    assert check_clock(clock) is clock
    assert isinstance(check_clock(None), SystemClock)


@pytest.mark.parametrize(
    ("wrong", "lesson"),
    [
        (FakeClock, r"write FakeClock\(\)"),
        (time.perf_counter, "now_ns"),
        (60, "now_ns"),
        (SimpleNamespace(now_ns=time.perf_counter, wait_until=print), "whole nanoseconds"),
    ],
)
def test_a_wrong_clock_is_refused_with_the_fix(wrong, lesson):
    with pytest.raises(TypeError, match=lesson):
        check_clock(wrong)
