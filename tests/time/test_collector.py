import gc
import subprocess
import sys
import weakref
from collections import deque

import pytest

from evenframe._time.collector import _ALWAYS_FULL, Collector
from evenframe.testing import FakeClock

MS = 1_000_000


class Knot:
    """An object that only the cycle collector can free."""

    def __init__(self):
        self.me = self


class CountingClock(FakeClock):
    collections = 0


def litter():
    for _ in range(3000):
        Knot()


def settings():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 1000


@pytest.fixture
def clock():
    """A clock on which every collection takes 8 ms."""
    clock = CountingClock()

    def charge(phase, info):
        if phase == "stop":
            clock.collections += 1
            clock.advance(seconds=0.008)

    thresholds = gc.get_threshold()
    gc.callbacks.append(charge)
    yield clock
    gc.callbacks.remove(charge)
    gc.set_threshold(*thresholds)
    gc.unfreeze()
    gc.enable()


@pytest.fixture
def collector(clock):
    collector = Collector(clock.now_ns)
    collector.start()
    yield collector
    collector.stop()


def test_a_collection_is_put_off_until_it_fits(clock, collector):
    knot, before = weakref.ref(Knot()), clock.collections
    litter()
    assert collector.collect(3 * MS) is None
    assert (clock.collections, knot() is None) == (before, False)
    assert collector.collect(10 * MS) is not None
    assert (clock.collections, knot()) == (before + 1, None)
    assert collector.collect(10 * MS) is None


@pytest.mark.slow
@pytest.mark.parametrize("slack", [0, None])
def test_a_collection_that_never_fits_runs_in_the_end(collector, slack):
    knot = weakref.ref(Knot())
    # With no generations, it waits until the heap has grown by a quarter, and pytest's is large.
    for _ in range(3000 if _ALWAYS_FULL else 700):
        if knot() is not None:
            for _ in range(300):
                Knot()
            collector.collect(slack)
    assert knot() is None


@pytest.mark.slow
def test_garbage_that_had_grown_old_is_collected_too(collector):
    knot = Knot()
    gc.collect()
    knot = weakref.ref(knot)
    for _ in range(125):
        litter()
        collector.collect(100 * MS)
    assert knot() is None


@pytest.mark.slow
def test_what_was_frozen_is_collected_once_the_heap_has_doubled(clock, monkeypatch):
    knot, collector = Knot(), Collector(clock.now_ns)
    monkeypatch.setattr("sys.getallocatedblocks", lambda: 100_000)
    collector.start()
    knot = weakref.ref(knot)
    gc.collect()
    was_frozen = knot() is not None
    monkeypatch.setattr("sys.getallocatedblocks", lambda: 200_001)
    for _ in range(250):
        litter()
        collector.collect(100 * MS)
    freed = knot() is None
    collector.stop()
    assert (was_frozen, freed) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("enabled", [True, False])
def test_the_settings_come_back_when_the_last_of_two_stops(clock, enabled):
    gc.set_threshold(1234, 5, 6)
    gc.enable() if enabled else gc.disable()
    before = settings()
    first, second = Collector(clock.now_ns), Collector(clock.now_ns)
    for call in (first.stop, first.start, first.start, second.start, first.stop, first.stop):
        call()
    meanwhile = settings()
    second.stop()
    assert meanwhile != before
    assert settings() == before


def test_what_the_game_froze_stays_frozen_and_nothing_joins_it(clock):
    gc.freeze()
    knot, collector = Knot(), Collector(clock.now_ns)
    collector.start()
    collector.stop()
    knot = weakref.ref(knot)
    gc.collect()
    assert gc.get_freeze_count() > 1000
    assert knot() is None


def test_a_stopped_collector_does_nothing(clock, collector):
    litter()
    collector.stop()
    assert collector.collect(100 * MS) is None


def dearest_collection_ns():
    clock, costs, recent = FakeClock(), [], deque(maxlen=30)

    def charge(phase, info):
        if phase == "start":
            walked = sum(len(gc.get_objects(age)) for age in range(info["generation"] + 1))
            costs.append(walked * 150)
            clock.advance(seconds=walked * 150e-9)

    collector = Collector(clock.now_ns)
    gc.callbacks.append(charge)
    try:
        collector.start()
        costs.clear()
        for _ in range(800):
            recent.append([Knot() for _ in range(1000)])
            collector.collect(14 * MS)
    finally:
        gc.callbacks.remove(charge)
        collector.stop()
    return max(costs)


@pytest.mark.slow
@pytest.mark.skipif(_ALWAYS_FULL, reason="free-threaded Python has no generations")
def test_a_full_collection_runs_early_rather_than_grow_too_long_to_fit():
    """It has a process of its own, since the heap that other tests leave would count."""
    code = f"import runpy; print(runpy.run_path({__file__!r})['dearest_collection_ns']())"
    assert int(subprocess.check_output([sys.executable, "-c", code])) <= 14 * MS
