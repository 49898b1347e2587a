"""A queue that finishes work, under any overload."""

import random
from collections import Counter
from pathlib import Path

import pytest

from evenframe import Budget, Loop, saving


class Town:
    """A clock that counts steps of 0.1 ms, and searches that move it."""

    def __init__(self):
        self.ns, self.done, self.used = 0, [], Counter()
        self.budget = Budget(self)

    def now_ns(self):
        return self.ns

    def wait_until(self, deadline_ns):
        raise AssertionError("a budget never waits")

    def search(self, name, steps, step_ns=100_000):
        for left in reversed(range(steps)):
            self.ns += step_ns
            self.used[name] += 1
            if left:
                yield
        self.done.append(name)

    def spend(self, passes=1):
        for _ in range(passes):
            self.budget.spend(seconds=0.008)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize(("count", "steps"), [(100, 30), (20, 300), (6, 200)])
def test_equal_jobs_run_one_by_one_in_the_order_asked_once_one_has_ended(count, steps, counted):
    town = Town()
    for index in ["first", *range(count)]:
        town.budget.spawn(town.search, index, steps)
        while not town.done:
            town.spend()
    while town.budget.pending:
        town.budget.spend(steps=10) if counted else town.budget.spend(seconds=0.001)
        assert len(town.used) <= len(town.done) + 1
    assert town.done == ["first", *range(count)]


@pytest.mark.parametrize(("count", "steps", "used"), [(100, 30, 150), (20, 300, 2160)])
def test_one_of_many_jobs_of_an_unknown_size_ends_early(count, steps, used):
    town = Town()
    for index in range(count):
        town.budget.spawn(town.search, index, steps)
    while not town.done:
        town.budget.spend(steps=10)
    assert town.used.total() == used


@pytest.mark.parametrize("asked", [10, 88, 166])
def test_a_short_search_passes_twenty_endless_ones(asked):
    town = Town()
    for index in range(20):
        town.budget.spawn(town.search, index, 10**9)
    town.spend(asked)
    town.budget.spawn(town.search, "short", 10)
    town.spend()
    assert town.done == ["short"]


@pytest.mark.parametrize("done", [5, 700])
def test_a_heavy_job_is_next_wherever_a_burst_of_light_ones_has_got_to(done):
    town = Town()
    for index in range(1000):
        town.budget.spawn(town.search, index, 4)
    town.budget.spend(steps=4 * done)
    town.budget.spawn(town.search, "order", 4, weight=100)
    town.budget.spend(steps=4)
    assert town.done[done:] == ["order"]


@pytest.mark.parametrize("steps", [200, 10**9])
def test_a_heavy_job_runs_first_behind_a_burst_whose_size_is_not_known_yet(steps):
    town = Town()
    for index in range(1000):
        town.budget.spawn(town.search, index, steps)
    town.budget.spawn(town.search, "order", 30, weight=100)
    town.budget.spend(steps=30)
    assert town.done == ["order"]


def test_an_old_endless_job_does_not_wait_long_for_a_new_one():
    town = Town()
    town.budget.spawn(town.search, "old", 10**9, 500_000)
    town.spend(200)
    town.used.clear()
    town.budget.spawn(town.search, "new", 10**9, 500_000)
    town.spend()
    assert town.used["old"] >= 7


def test_a_job_that_keeps_replacing_itself_pays_for_its_time():
    town = Town()

    def think():
        town.budget.spawn(think, key="mind")
        yield from town.search("mind", 1, 500_000)

    town.budget.spawn(think, key="mind")
    town.budget.spawn(town.search, "other", 10**9, 500_000)
    town.spend(10)
    assert town.used["other"] == pytest.approx(80, abs=3)


@pytest.mark.parametrize("way", ["plain", "own groups", "weights", "max_started", "steps"])
@pytest.mark.parametrize(("chasers", "steps"), [(42, 30), slow(400, 30), slow(12, 200)])
def test_chasers_who_ask_too_often_get_what_the_slack_pays_for(chasers, steps, way):
    town = Town()
    town.budget.max_started = 4 if way == "max_started" else None
    budgets = [town.budget.group("own") if way == "own groups" else None for _ in range(chasers)]
    frames = 120 if chasers == 42 else 600
    for frame in range(frames):
        for who in range(frame % 15, chasers, 15):
            weight = 1 + who % 5 / 2 if way == "weights" else 1
            (budgets[who] or town.budget).spawn(town.search, who, steps, key=who, weight=weight)
        town.budget.spend(steps=80) if way == "steps" else town.spend()
    assert len(town.done) >= (0.85 if way == "own groups" else 0.9) * frames * 80 / steps
    assert len(set(town.done)) == chasers


@pytest.mark.parametrize(("chasers", "every", "far"), [slow(100, 20, 220)])
def test_far_chasers_are_served_in_a_long_queue_of_near_ones(chasers, every, far):
    town, steps = Town(), [far if who % every == 0 else 15 for who in range(chasers)]
    frames = 9 * chasers  # in which each has a right to 720 steps
    for frame in range(frames):
        for who in range(frame % 15, chasers, 15):
            town.budget.spawn(town.search, who, steps[who], key=who)
        town.spend()
    assert len(set(town.done)) == chasers
    assert len(town.done) >= 0.9 * frames * 80 / (sum(steps) / chasers)


def test_a_chaser_whose_paths_are_far_longer_than_the_rest_is_served_too():
    town = Town()
    for frame in range(480):
        for who in range(frame % 15, 60, 15):
            town.budget.spawn(town.search, who, 30 if who else 200, key=who)
        town.spend()
    assert len(set(town.done)) == 60


@pytest.mark.parametrize("max_started", [None, 1])
def test_a_replacement_keeps_its_place(max_started):
    town = Town()
    town.budget.max_started = max_started
    for who in (0, 1, 2, 3, 1, 0):
        town.budget.spawn(town.search, who, 4, key=who)
    town.spend()
    assert town.done == [0, 1, 2, 3]


@pytest.mark.parametrize("keyed", [False, True])
def test_hopeless_searches_let_paths_pass(keyed):
    town, waiting = Town(), []
    for frame in range(120):
        if not frame or (keyed and frame % 15 == 0):
            for who in "abc":
                town.budget.spawn(town.search, who, 10**9, key=who)
        if frame % 2:
            town.budget.spawn(town.search, frame, 20)
        town.spend()
        waiting.append(town.budget.pending - 3)
    assert sum(waiting[20:]) <= 100  # one on average


def test_another_function_a_heavy_weight_and_a_group_pass_a_long_queue():
    town = Town()
    for index in range(500):
        town.budget.spawn(town.search, index, 30)
    town.spend(40)
    heavy = town.budget.spawn(town.search, "heavy", 30, weight=1000)
    grouped = town.budget.group("player", weight=1000).spawn(town.search, "grouped", 30)
    other = town.budget.spawn(lambda: (yield from town.search("other", 1)))
    town.spend()
    assert (heavy.done, grouped.done) == (True, True)
    town.spend(30)  # one turn in 400
    assert other.done


def test_endless_jobs_of_one_function_get_time_by_weight_in_the_end():
    town, weights = Town(), [1, 1.2, 1.5, 1.9, 1]
    for index, weight in enumerate(weights):
        town.budget.spawn(town.search, index, 10**9, 500_000, weight=weight)
    town.spend(250)
    parts = [town.used[index] / town.used.total() for index in range(5)]
    assert parts == pytest.approx([weight / sum(weights) for weight in weights], rel=0.02)


@pytest.mark.parametrize("kind", ["job", "share"])
def test_one_stall_is_forgiven(kind):
    town = Town()

    def debugged():
        yield from town.search("before", 20)
        yield from town.search("stall", 1, 30 * 10**9)
        yield from town.search("after", 10**9)

    steps = debugged()
    if kind == "job":
        town.budget.spawn(lambda: steps)
    else:
        town.budget.share(lambda grant: [next(steps) for _ in iter(grant.expired, True)])
    town.budget.spawn(town.search, "other", 10**9)
    town.spend(12)
    assert town.used["after"] >= 300


@pytest.mark.parametrize("seed", [*range(4), *map(slow, range(4, 60))])
def test_no_slack_is_idle_while_work_fits_and_every_job_ends(seed):
    town, chance, jobs, latest = Town(), random.Random(seed), [], {}
    budgets = [town.budget, town.budget.group("a", weight=3)]
    budgets.append(budgets[1].group("b", weight=0.5))
    budgets[2].max_started = chance.choice([None, 1, 3])
    functions = [town.search, lambda *args: (yield from town.search(*args))]
    for frame in range(10**4):
        for _ in range(chance.choice([0, 0, 1, 2, 9]) if frame < 60 else 0):
            budget, key = chance.choice(budgets), chance.choice([None, *range(8)])
            steps = chance.choice([1, 30, 30, chance.randint(1, 300)])
            weight = chance.choice([1, 1, chance.uniform(0.1, 10)])
            job = budget.spawn(chance.choice(functions), len(jobs), steps, key=key, weight=weight)
            latest[budget, job if key is None else key] = len(jobs)
            jobs.append(job)
            if chance.random() < 0.2:
                chance.choice(jobs).weight = chance.uniform(0.1, 10)
        spent = town.budget.spend(seconds=0.008)
        if town.budget.pending:
            assert spent.seconds == 0.008
        elif frame >= 60:
            break
    assert all(job.done for job in jobs)
    assert set(latest.values()) <= set(town.done)
    assert len(town.done) == len(set(town.done))
    assert town.budget.spend(steps=1).steps == 0


class Chase:
    """Chasers in groups, who ask for far more than a counted budget has."""

    def __init__(self):
        self.budget, self.frame, self.log = Budget(), 0, []
        self.groups = [self.budget, self.budget.group("far", weight=2), self.budget.group("few")]
        self.groups[2].max_started = 2

    @saving.resumable
    def search(self, who):
        for _ in range([5, 20, 5, 90, 10**9][who % 5]):
            self.log.append(who)
            yield

    def play(self, frames):
        for self.frame in range(self.frame + 1, self.frame + 1 + frames):  # noqa: B020
            for who in range(self.frame % 6, 24, 6):
                self.groups[who % 3].spawn(self.search, who, key=who, weight=1 + who % 4)
            self.budget.spend(steps=40)
        return self.log


@pytest.mark.parametrize("frames", [1, 7, 25])
def test_an_overloaded_queue_goes_on_exactly_after_a_load(frames, tmp_path):
    pytest.importorskip("msgspec")
    chase = Chase()
    chase.play(frames)
    saving.save(Loop(), chase, tmp_path / "chase")
    assert saving.load(Loop(), tmp_path / "chase").play(30) == chase.play(30)


@pytest.mark.parametrize("name", ["release_1/own_budget", "release_2/counted_budget"])
def test_an_old_recording_does_not_change_the_order_of_an_unrelated_budget(name):
    pytest.importorskip("msgspec")
    from evenframe import replay

    expected, loop = Chase().play(20), Loop()
    with replay.play(loop, Path(__file__).parents[1] / f"promises/{name}.replay", check=False):
        loop.run(ticks=1)
        assert Chase().play(20) == expected
