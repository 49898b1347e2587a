import zlib
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import pytest

from evenframe.phases._planner import VERSION, planning
from evenframe.phases._steps import finish


def some_tasks(count, periods):
    return [(periods[i * i % 101 % len(periods)], 1 + i**3 % 97) for i in range(count)]


CASES = {
    "searched": some_tasks(24, [2, 3, 4, 6, 12, 20]),
    "batched": some_tasks(3000, [2, 5, 30, 600]),
    "few on many wheels": some_tasks(50, range(2, 61)),
    "more on many wheels": some_tasks(300, range(2, 61)),
    "most on many wheels": some_tasks(2500, range(2, 41)),
    "fractions": some_tasks(20, [Fraction(5, 2), Fraction(32, 5), 4]),
    "bundled": some_tasks(500, [6, 4099, 216_000, 10**15, Fraction(100_001, 1000)]),
}
PINNED = {
    1: {
        "searched": 2521088829,
        "batched": 2877391635,
        "few on many wheels": 2637541086,
        "more on many wheels": 3612581989,
        "most on many wheels": 263271710,
        "fractions": 227352764,
        "bundled": 140493502,
    }
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_plans_are_the_same_everywhere_until_the_version_changes(name):
    phases = finish(planning(CASES[name]))
    assert all(0 <= f < period for f, (period, _) in zip(phases, CASES[name], strict=True))
    assert zlib.crc32(repr(phases).encode()) == PINNED[VERSION][name]


@pytest.mark.parametrize("period", [4, Fraction(9, 2), 4096, 4099])
def test_tasks_fill_the_gaps_between_fixed_ones(period):
    fixed = [(period, 5, phase) for phase in range(int(period)) if phase not in (1, 3)]
    assert sorted(finish(planning([(period, 1)] * 2, fixed))) == [1, 3]


def test_a_fixed_task_of_another_period_is_avoided():
    phases = finish(planning([(6, 1)] * 6, [(2, 2, 1)]))
    assert Counter(phases) == {0: 2, 2: 2, 4: 2}
    assert finish(planning([(2, 1)], [(10**15, 9, 12_344)])) == [1]


def test_no_step_reads_more_than_a_few_hundred_tasks():
    class Watched(Sequence):
        reads = 0

        def __len__(self):
            return 20_000

        def __getitem__(self, index):
            self.reads += 1
            return (range(20_000)[index] % 3 + 2, 1)

    tasks = Watched()
    reads = [0, *(tasks.reads for _ in planning(tasks))]
    assert reads[-1] >= 20_000
    assert max(after - before for before, after in pairwise(reads)) <= 256


@pytest.mark.slow
def test_the_steps_fall_at_the_same_points_every_time():
    first, second = (sum(1 for _ in planning(CASES["batched"])) for _ in range(2))
    assert first == second > 3000 / 128
