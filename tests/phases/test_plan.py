import itertools
import json
import math
import random
import statistics
import tracemalloc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from evenframe.phases import plan

SHARED = Path(__file__).parents[3] / "shared" / "data" / "phase_instances.jsonl"
GENERATED = Path(__file__).with_name("proven_optima.jsonl")
METHODS = ["balanced", "wright", "unphased"]


def loads_by_the_rule(tasks, phases, ticks=None):
    ticks = ticks or math.lcm(*(period.numerator for period, _ in tasks))
    placed = list(zip(tasks, phases, strict=True))
    return [
        sum(cost for (period, cost), phase in placed if (number + phase) % period < 1)
        for number in range(1, ticks + 1)
    ]


def instances(path):
    if not path.exists():
        pytest.skip(f"../shared/data/{path.name} is absent")
    return [json.loads(line) for line in path.read_text().splitlines()]


def over_optimum(rows, method):
    return [
        max(loads_by_the_rule(row["tasks"], plan(row["tasks"], method).phases))
        / row["optimal_peak"]
        for row in rows
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "stride"), [(SHARED, 1), (GENERATED, 8)], ids=["shared", "own"])
def test_balanced_peaks_are_near_the_proven_optimum(path, stride):
    ratios = over_optimum(instances(path)[::stride], "balanced")
    assert 1 <= statistics.mean(ratios) <= 1.015
    assert max(ratios) <= 1.06


def test_wrights_method_is_36_percent_above_the_optimum():
    assert round(statistics.mean(over_optimum(instances(SHARED), "wright")), 2) == 1.36


def test_the_lower_bound_is_never_above_a_proven_optimum():
    for row in instances(GENERATED):
        assert plan(row["tasks"], "unphased").lower_bound <= row["optimal_peak"]


def test_periods_2_3_and_6_peak_at_2():
    tasks = [(2, 1), (3, 1), (6, 1)]
    assert [plan(tasks, method).peak for method in METHODS] == [2, 2, 3]
    assert plan(tasks).lower_bound == 2


def test_equal_and_harmonic_periods_are_made_flat():
    assert set(plan([(30, 1)] * 300).loads()) == {10}
    assert set(plan([(p, 1) for p in (64, 32, 16, 8, 4, 2, 64)]).loads()) == {1}


def test_among_plans_of_the_lowest_peak_the_flattest_is_chosen():
    tasks = [(6, 50), (6, 7), (3, 5), (2, 4), (3, 3), (2, 2)]
    every = itertools.product(*(range(period) for period, _ in tasks))
    every_load = (loads_by_the_rule(tasks, phases) for phases in every)
    best = min((max(loads), statistics.pvariance(loads)) for loads in every_load)
    assert (plan(tasks).peak, plan(tasks).variance) == best


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_the_figures_are_those_of_the_phases(method, seed):
    dice = random.Random(seed)
    periods = [1, 2, 3, 4, 7, 12, 60, Fraction(5, 2), Fraction(7, 3), Fraction(12, 5)]
    tasks = [(dice.choice(periods), dice.randrange(9)) for _ in range(6)]
    result = plan(tasks, method)
    loads = loads_by_the_rule(tasks, result.phases)
    assert all(0 <= f < period for f, (period, _) in zip(result.phases, tasks, strict=True))
    assert result.exact
    assert result.loads() == loads
    assert (result.peak, result.minimum) == (max(loads), min(loads))
    assert result.mean == statistics.mean(loads)
    assert result.variance == statistics.pvariance(loads)
    assert result.lower_bound <= result.peak


def test_coprime_periods_have_exact_figures_however_long_their_cycle():
    primes = [p for p in range(2, 200) if all(p % d for d in range(2, p))]
    result = plan([(p, 1) for p in primes])
    assert (result.peak, result.lower_bound, result.minimum, result.exact) == (46, 46, 0, True)
    assert result.variance == pytest.approx(sum((p - 1) / p**2 for p in primes))


@pytest.mark.slow
def test_all_periods_from_2_to_400_take_little_memory():
    tasks = [(period, 1) for period in range(2, 401)]
    tracemalloc.start()
    try:
        result = plan(tasks)
        most = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert most < 20e6
    assert not result.exact
    assert result.peak == max(result.loads()) < plan(tasks, "unphased").peak / 3
    assert result.variance < plan(tasks, "wright").variance


@pytest.mark.slow
def test_many_tasks_of_many_periods_stay_near_their_mean():
    dice = random.Random(1)
    result = plan([(dice.randint(2, 60), dice.randint(1, 99)) for _ in range(10_000)])
    assert result.peak < 1.03 * result.mean


def test_periods_up_to_1e15_never_meet_where_they_need_not():
    result = plan([(10**15, 3)] * 50 + [(5 * 10**14, 2), (2, 4)])
    assert (result.peak, result.lower_bound) == (4, 4)
    assert len(set(result.phases[:50])) == 50
    assert {phase % 2 for phase in result.phases[:51]} == {1 - result.phases[51]}
    rare = plan([(10**15, 3)] * 50 + [(5 * 10**14, 2)])
    assert (rare.peak, rare.minimum, rare.exact) == (3, 0, True)


@pytest.mark.slow
@pytest.mark.parametrize("period", [4099, 10_000])
def test_a_long_period_with_many_tasks_is_flat(period):
    result = plan([(period, 1)] * (2 * period))
    assert (result.peak, result.minimum, result.exact) == (2, 2, True)


def test_a_float_period_means_the_fraction_that_was_written():
    result = plan([(6.4, 1)] * 60)
    assert (result.peak, result.mean, result.horizon) == (10, 9.375, 32)
    assert result.loads() == loads_by_the_rule([(Fraction(32, 5), 1)] * 60, result.phases)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("method", METHODS)
def test_a_period_with_many_digits_keeps_to_the_rule(method):
    tasks = [(Fraction(repr(math.pi)), 1)] * 3 + [(Fraction(10**15 - 1, 7), 1)]
    result = plan(tasks, method)
    assert result.loads(2000) == loads_by_the_rule(tasks, result.phases, 2000)


def test_float_costs_add_up_as_they_were_meant():
    result = plan([(2, 0.1), (2, 0.2), (2, 0.3)])
    assert (result.peak, result.minimum, result.variance) == (0.3, 0.3, 0)


@pytest.mark.parametrize("unit", [1e-300, 1e-6, 0.25, 10**12])
def test_the_unit_of_cost_does_not_matter(unit):
    tasks = [(4, 9), (4, 1), (2, 4), (2, 4)]
    assert plan([(p, cost * unit) for p, cost in tasks]).peak == pytest.approx(9 * unit, abs=0)


@pytest.mark.slow
def test_huge_and_measured_costs_do_not_overflow():
    assert plan([(2, 10**15)] * 20_000).peak == 10**19
    dice = random.Random(2)
    tasks = [(4, dice.random()) for _ in range(400)]
    result = plan(tasks)
    assert result.loads() == pytest.approx(loads_by_the_rule(tasks, result.phases), rel=1e-12)
    assert result.peak < 1.001 * result.mean


def test_tasks_that_cost_nothing_are_spread_too():
    assert sorted(plan([(4, 0)] * 4).phases) == [0, 1, 2, 3]
    assert sorted(plan([(1, 5)] + [(4, 0)] * 4).phases[1:]) == [0, 1, 2, 3]


@pytest.mark.parametrize("method", METHODS)
def test_no_tasks_are_no_load(method):
    result = plan([], method)
    assert (result.phases, result.peak, result.mean, result.loads()) == ([], 0, 0, [0])


def test_tasks_may_be_an_array_or_an_iterator():
    tasks = [(2, 1), (3, 1), (6, 1)]
    assert plan(np.array(tasks)) == plan(iter(tasks)) == plan(tasks)


def test_a_horizon_short_of_the_cycle_is_not_exact():
    tasks = [(3, 1), (5, 1)]
    short, whole = plan(tasks, "unphased", horizon=14), plan(tasks, "unphased", horizon=20)
    assert (short.peak, short.exact, len(short.loads())) == (1, False, 14)
    assert (whole.peak, whole.exact, whole.variance) == (2, True, plan(tasks).variance)


def test_wrights_method_sees_only_its_horizon():
    assert plan([(4, 1)] * 4, "wright").phases == [3, 2, 1, 0]
    assert plan([(4, 1)] * 4, "wright", horizon=2).phases == [3, 2, 3, 2]


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, True, "2", None, 1e16])
def test_bad_numbers_are_refused_by_name(bad):
    with pytest.raises((TypeError, ValueError), match=r"the period of tasks\[1\]"):
        plan([(2, 1), (bad, 1)])
    with pytest.raises((TypeError, ValueError), match=r"the cost of tasks\[0\]"):
        plan([(2, bad)])
    with pytest.raises((TypeError, ValueError), match="method"):
        plan([(2, 1)], bad)


@pytest.mark.parametrize("bad", [0, 0.5])
def test_a_period_is_at_least_one_tick(bad):
    with pytest.raises(ValueError, match="at least 1"):
        plan([(bad, 1)])


@pytest.mark.parametrize("bad", [0, -1, 2.5, math.nan, math.inf, True, "2", 10**6 + 1])
def test_a_bad_number_of_ticks_is_refused(bad):
    with pytest.raises((TypeError, ValueError), match="horizon"):
        plan([(2, 1)], horizon=bad)
    with pytest.raises((TypeError, ValueError), match="ticks"):
        plan([(2, 1)]).loads(bad)


@pytest.mark.parametrize("bad", [5, "23", [2, 3], [(2, 1, 0)], {2: 1}, {(2, 1)}])
def test_what_is_not_a_list_of_pairs_is_refused_with_an_example(bad):
    with pytest.raises(TypeError, match=r"write plan\(\[\(2, 1\)"):
        plan(bad)


@pytest.mark.slow
def test_endless_tasks_are_refused():
    with pytest.raises(ValueError, match="a million"):
        plan(itertools.repeat((2, 1)))


def test_wrights_method_keeps_the_phase_of_a_fraction_below_its_period():
    assert plan([(2.5, 1)] * 3, "wright").phases == [2, 1, 0]


def test_a_flat_load_keeps_its_minimum_over_part_of_a_cycle():
    flat = plan([(3, 1)] + [(6, 1)] * 4, horizon=4)
    assert (flat.exact, flat.minimum, flat.mean, flat.peak) == (False, 1, 1, 1)
