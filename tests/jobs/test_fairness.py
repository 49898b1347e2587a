"""Who gets how much of a budget."""

from collections import Counter
from functools import partial

import pytest

from evenframe import Budget
from evenframe.testing import FakeClock


class Bench:
    def __init__(self):
        self.clock = FakeClock()
        self.budget = Budget(self.clock)
        self.used = Counter()

    def work(self, name, seconds):
        self.clock.advance(seconds=seconds)
        self.used[name] += round(seconds * 1e6)

    def busy(self, name, seconds=0.0001, steps=10**9):
        for _ in range(steps):
            self.work(name, seconds)
            yield

    def greedy(self, name):
        return lambda grant: self.work(name, grant.seconds)

    def spend(self, passes, seconds=0.004):
        return [self.budget.spend(seconds=seconds) for _ in range(passes)]

    def part(self, name):
        return self.used[name] / self.used.total()


@pytest.mark.slow
@pytest.mark.parametrize("costs", [(0.00002, 0.0003), (0.0003, 0.00002), (0.0001, 0.0015)])
def test_weights_of_9_to_1_hold_when_steps_differ_15_times_in_cost(costs):
    bench = Bench()
    bench.budget.spawn(bench.busy, "heavy", costs[0], weight=9)
    bench.budget.spawn(bench.busy, "light", costs[1])
    bench.spend(100)
    assert bench.part("heavy") == pytest.approx(0.9, abs=0.02)
    assert bench.used.total() >= 0.95 * 400_000


def test_busy_work_fills_the_pass_and_never_runs_over():
    bench = Bench()
    for index in range(7):
        bench.budget.spawn(bench.busy, index, 0.00013)
    assert {spent.seconds for spent in bench.spend(50)} == {0.0039}


def test_a_group_competes_as_one_however_many_jobs_it_holds():
    bench = Bench()
    many, few = bench.budget.group("many"), bench.budget.group("few", weight=3)
    for _ in range(50):
        many.spawn(bench.busy, "many")
    few.group("hero", weight=2).spawn(bench.busy, "hero")
    few.spawn(bench.busy, "sidekick")
    bench.spend(200)
    parts = [bench.part(name) for name in ("many", "hero", "sidekick")]
    assert parts == pytest.approx([0.25, 0.5, 0.25], abs=0.005)


def test_idle_time_earns_no_credit():
    bench = Bench()
    sleeper = bench.budget.group("sleeper")
    bench.budget.spawn(bench.busy, "steady")
    bench.spend(100)
    bench.used.clear()
    sleeper.spawn(bench.busy, "sleeper")
    bench.spend(1)
    assert bench.used == {"steady": 2000, "sleeper": 2000}


def test_an_overrun_is_a_debt():
    bench = Bench()

    def stumble():
        yield from bench.busy("debtor", steps=5)
        yield from bench.busy("debtor", 0.02, steps=1)
        yield from bench.busy("debtor")

    debtor = bench.budget.spawn(stumble)
    bench.budget.spawn(bench.busy, "other")
    bench.spend(2)
    assert debtor.why().startswith("in debt")
    bench.spend(18)
    assert abs(bench.used["debtor"] - bench.used["other"]) <= 500


def test_one_hopeless_search_does_not_hold_up_the_quick_ones():
    bench = Bench()
    bench.budget.spawn(bench.busy, "hopeless")
    quick = [bench.budget.spawn(bench.busy, "quick", 0.0001, 3) for _ in range(10)]
    bench.spend(1)
    assert all(job.done for job in quick)


@pytest.mark.slow
def test_a_flood_of_quick_jobs_does_not_starve_a_long_one():
    bench = Bench()
    long = bench.budget.spawn(bench.busy, "long", 0.0001, 100)
    for _ in range(250):  # 100 as one of 40, and at the end it is expected to need as much again
        while bench.budget.pending < 40:
            bench.budget.spawn(bench.busy, "quick", 0.0001, 3)
        bench.spend(1)
    assert long.done


def test_a_group_pays_for_jobs_that_end_within_their_turn():
    bench = Bench()
    group = bench.budget.group("relay")

    def relay():
        bench.work("relay", 0.0004)
        group.spawn(lambda: (yield from relay()))
        return
        yield

    group.spawn(relay)
    bench.budget.spawn(bench.busy, "other", weight=3)
    bench.spend(100)
    assert bench.part("relay") == pytest.approx(0.25, abs=0.01)


def test_a_new_weight_acts_at_once():
    bench = Bench()
    job = bench.budget.spawn(bench.busy, "a")
    bench.budget.spawn(bench.busy, "b")
    bench.spend(10)
    job.weight = 0.25
    bench.used.clear()
    bench.spend(100)
    assert (job.weight, round(bench.part("a"), 2)) == (0.25, 0.2)


def test_shares_and_jobs_divide_a_pass_by_weight_down_a_hierarchy():
    bench = Bench()
    faction = bench.budget.group("faction", weight=3)
    faction.share(bench.greedy("plan"), weight=2)
    faction.group("character").share(bench.greedy("behave"))
    bench.budget.spawn(bench.busy, "job")
    bench.spend(10)
    assert bench.used == {"plan": 20_000, "behave": 10_000, "job": 10_000}


def test_a_group_with_a_share_and_a_job_gets_no_more_than_its_weight():
    bench = Bench()
    mixed = bench.budget.group("mixed")
    mixed.share(bench.greedy("share"))
    mixed.spawn(bench.busy, "job")
    bench.budget.spawn(bench.busy, "other")
    bench.spend(200)
    parts = [bench.part(name) for name in ("share", "job", "other")]
    assert parts == pytest.approx([0.25, 0.25, 0.5], abs=0.005)


@pytest.mark.parametrize("frugal_first", [True, False])
def test_time_that_a_share_leaves_goes_to_the_others(frugal_first):
    bench = Bench()
    shares = [lambda grant: bench.work("frugal", 0.0005), bench.greedy("greedy")]
    for fn in shares if frugal_first else reversed(shares):
        bench.budget.share(fn)
    bench.spend(1)
    bench.used.clear()
    bench.spend(10)
    assert bench.used == {"frugal": 5000, "greedy": 35_000}


def test_a_share_that_ignores_its_grant_repays_it_and_no_grant_is_negative():
    bench, grants = Bench(), []

    def hog(grant):
        grants.append(grant.seconds)
        bench.work("hog", 0.003)

    bench.budget.share(hog)
    bench.budget.share(bench.greedy("polite"), weight=3)
    bench.spend(300)
    assert min(grants) > 0
    assert bench.part("hog") == pytest.approx(0.25, abs=0.02)


def test_shares_and_groups_run_on_their_own_ticks_with_spread_phases():
    bench, log = Bench(), []
    for name in "abc":
        bench.budget.share(lambda grant, name=name: log.append(name), ticks=3)
    rare = bench.budget.group("rare", ticks=4, phase=0)
    job = rare.spawn(bench.busy, "rare")
    assert job.why() == "its group 'rare' is not due until tick 4"
    assert [spent.steps for spent in bench.spend(8)] == [1, 1, 1, 41, 1, 1, 1, 41]
    assert "".join(log) == "cbacbacb"


def test_a_pass_of_steps_never_reads_the_clock_and_follows_the_weights():
    class Unreadable(FakeClock):
        def now_ns(self):
            assert not bench.used, "it read the clock"
            return 0

    bench = Bench()
    bench.budget = Budget(Unreadable())
    bench.budget.spawn(bench.busy, "a", 0.001, weight=9)
    bench.budget.spawn(bench.busy, "b", 0.001)
    assert [bench.budget.spend(steps=50).steps for _ in range(20)] == [50] * 20
    assert bench.used == {"a": 900_000, "b": 100_000}


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("count", "steps"), [(3, 2), (5, 3), (100, 40)])
def test_equal_shares_that_outnumber_the_steps_get_alike_whatever_their_age(count, steps, grouped):
    budget, polls = Budget(), [0] * count

    def think(index, grant):
        while not grant.expired():
            polls[index] += 1

    for index in range(count):
        (budget.group("unit") if grouped else budget).share(partial(think, index))
    for _ in range(400):
        budget.spend(steps=steps)
    assert sum(polls) == 400 * steps
    assert polls == pytest.approx([400 * steps / count] * count, rel=0.1)


def test_shares_of_which_a_pass_has_room_for_one_take_turns():
    bench = Bench()
    for name in "abc":
        bench.budget.share(lambda grant, name=name: bench.work(name, 0.0012), needs=0.003)
    bench.spend(300)
    assert [bench.part(name) for name in "abc"] == pytest.approx([1 / 3] * 3, abs=0.05)
