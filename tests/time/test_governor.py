"""The governor alone, fed by a plain model of a machine. Costs are in milliseconds."""

import random
from itertools import groupby

import pytest

from evenframe._time.governor import Governor

RATES = [(60, 60), (30, 60), (30, 144), (120, 60), (20, 60)]


class Machine:
    def __init__(self, tick_rate=60, fps=60, noise=0.0, seed=0):
        self.governor = Governor()
        self.tick_period = 1000 / tick_rate
        self.period = fps and 1000 / fps
        self.draw = 0.2 * (self.period or 10)
        self.room = 0.75 * (self.period or 10) / max(1, tick_rate // (fps or tick_rate))
        self.noise, self.rng, self.owed = noise, random.Random(seed), 0.0

    def run(self, seconds, fixed, sheddable=0.0):
        """Take shares of the room for a tick. Return the levels passed through, in order."""
        levels, left = [self.governor.level], seconds * 1000
        while left > 0:
            ticks = min(int(self.owed / self.tick_period + 1e-6), 4)
            self.owed = min(self.owed - ticks * self.tick_period, 250)
            cost = (fixed + sheddable / 2**self.governor.level) * self.room
            tick = ticks * cost * self.rng.gauss(1, self.noise)
            elapsed = max(tick + self.draw, self.period or 0)
            timings = (
                self.period and round(self.period * 1e6),
                round((tick + self.draw) * 1e6),
                round(tick * 1e6),
                ticks,
                round(self.tick_period * 1e6),
                round(elapsed * 1e6),
            )
            self.governor.observe(timings)
            self.owed += elapsed
            left -= elapsed
            levels.append(self.governor.level)
        return [level for level, _ in groupby(levels)]


@pytest.mark.parametrize("rates", RATES)
def test_hitches_raise_nothing(rates):
    machine = Machine(*rates)
    for _ in range(5):
        assert machine.run(1, 0.8) == [0]
        assert machine.run(machine.tick_period / 1000, 200) == [0]


@pytest.mark.parametrize("rates", RATES)
@pytest.mark.parametrize(("fixed", "sheddable"), [(0.1, 0.5), (0.6, 0.3), (0.85, 0.09), (0, 0.9)])
def test_it_sheds_just_enough_and_recovers_fully(rates, fixed, sheddable):
    machine = Machine(*rates)
    enough = next(level for level in range(5) if fixed + 3 * sheddable / 2**level < 1)
    assert machine.run(2, fixed, sheddable) == [0]
    rising = machine.run(9, fixed, 3 * sheddable)
    assert (rising, rising[-1]) == (sorted(rising), enough)
    assert machine.run(4, fixed, sheddable) == list(range(enough, -1, -1))


@pytest.mark.parametrize("rates", RATES)
def test_it_recovers_when_nothing_could_be_shed(rates):
    machine = Machine(*rates)
    machine.run(2, 0.9)
    assert machine.run(20, 1.5) == [0, 1, 2, 3, 4]
    assert machine.run(7, 0.9) == [4, 3, 2, 1, 0]


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(("fixed", "sheddable"), [(0.1, 1.5), (0.7, 0.8), (0.2, 4)])
def test_steady_overload_holds_one_level(noise, fixed, sheddable):
    machine = Machine(noise=noise)
    machine.run(2, fixed / 2, 0.2)
    machine.run(3, fixed, sheddable)
    assert len(machine.run(70, fixed, sheddable)) == 1


def test_an_overload_that_ended_unseen_is_found_out():
    machine = Machine()
    machine.run(2, 0.8)
    while machine.governor.level == 0:
        machine.run(0.001, 1.2)
    assert machine.run(12, 0.8) == [1, 0]


@pytest.mark.slow
def test_doubts_come_ever_more_rarely():
    machine = Machine(20, 20)
    machine.run(2, 0, 0.8)
    assert machine.run(9, 0, 1.2) == [0, 1]
    assert machine.run(70, 0, 1.2) == [1, 0, 1]
    assert machine.run(500, 0, 1.2) == [1, 0, 1]


@pytest.mark.parametrize("rates", RATES)
def test_slow_drawing_alone_sheds_nothing(rates):
    machine = Machine(*rates)
    for share in (1, 1.5, 4):
        machine.draw = share * machine.period
        assert machine.run(3, 0.2, 0.2) == [0]


def test_slow_ticks_are_shed_even_when_drawing_is_slow_too():
    machine = Machine()
    machine.draw = 25
    assert machine.run(5, 0, 1) == [0, 1]


def test_with_no_deadline_only_the_ticks_share_of_real_time_counts():
    machine = Machine(30, None)
    machine.room = machine.tick_period
    assert machine.run(3, 0, 0.8) == [0]
    assert machine.run(3, 0, 0.9) == [0, 1]
