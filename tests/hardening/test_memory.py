"""Churn leaves memory flat: for minutes of game time, or with `--long` for a whole day."""

import gc
import sys
from collections import deque
from statistics import fmean
from types import FunctionType, ModuleType

import pytest

from evenframe import Loop, Needs
from evenframe.testing import FakeClock

RATE = 10


def bytes_held(root):
    """Add up all that can be reached, which also sees a list that only grows longer."""
    seen, todo, total = set(), [root], 0
    while todo:
        thing = todo.pop()
        if id(thing) not in seen and not isinstance(thing, type | ModuleType | FunctionType):
            seen.add(id(thing))
            total += sys.getsizeof(thing)
            todo += gc.get_referents(thing)
    return total


class Churn:
    """Every few ticks a unit with tasks, timers, jobs and groups comes, and an old one goes."""

    def __init__(self, ticks):
        self.ticks = ticks
        self.loop = Loop(RATE, max_fps=RATE, clock=FakeClock(), on_error=self.failed, seed=1)
        self.units, self.failures, self.found, self.last = deque(), 0, 0, ()

    def failed(self, error):
        assert isinstance(error, ZeroDivisionError)
        self.failures += 1

    def search(self, steps):
        for _ in range(steps):
            self.loop.clock.advance(seconds=0.001)
            yield Needs(seconds=1) if steps == 3 else None  # which fits in no frame
        self.found += 1 // steps

    def update(self, tick):
        loop, random = self.loop, self.loop.random
        loop.inputs.push(tick.number)
        number, between = divmod(tick.number, self.ticks)
        if between:
            return
        group = loop.schedule.group("unit")
        budget = loop.jobs.group("unit", ticks=1 + number % 3)
        group.time_scale = 1 + number % 2
        task = loop.schedule.every(abs, ticks=random.randrange(2, 5000), name=f"unit {number}")
        group.every(abs, seconds=random.randrange(1, 500) / 100, after=task)
        group.once(abs, seconds=10**6)
        self.last = loop.schedule.once(abs, after=self.last)
        budget.share(id, ticks=4)
        budget.spawn(self.search, number % 4, key=number)
        loop.jobs.spawn(self.search, 2, key=number % 7, deliver_in=1 + number % 9)
        self.units.append((group, budget, task, loop.frame_schedule.once(abs, seconds=10**6)))
        self.units[len(self.units) // 2][2].reschedule(ticks=3)
        if len(self.units) > 8:
            for handle in self.units.popleft():
                handle.cancel()

    def run(self, seconds):
        self.loop.schedule.once(lambda dt: self.loop.stop(), seconds=seconds)
        self.loop.run(self.update)
        return bytes_held(self)


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_churn_leaves_memory_flat(long):
    churn, part = (Churn(ticks=20), 3600) if long else (Churn(ticks=1), 5)
    held = [churn.run(part) for _ in range(24)]
    print(f"bytes held after each of 24 parts: {held}")
    assert churn.loop.time == 24 * part
    assert min(churn.failures, churn.found) > churn.loop.tick_count // churn.ticks // 5
    # Stale entries come and go in waves, and the first parts fill the bounded histories.
    assert fmean(held[16:]) <= 1.1 * fmean(held[8:16])
