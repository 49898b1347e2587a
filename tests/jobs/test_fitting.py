"""No step starts that is not expected to fit, and none waits for ever."""

import pytest

from evenframe import Budget, Needs, Spent
from evenframe.testing import FakeClock


def steps(clock, *seconds):
    for cost in seconds:
        clock.advance(seconds=cost)
        yield


def test_100_one_step_jobs_of_1_ms_run_once_each_in_four_passes_of_25_ms():
    clock, ran = FakeClock(), []
    budget = Budget(clock)

    def job(index):
        ran.append(index)
        clock.advance(seconds=0.001)
        yield

    for index in range(100):
        budget.spawn(job, index)
    assert [budget.spend(seconds=0.025).seconds for _ in range(4)] == [0.025] * 4
    assert ran == list(range(100))


def test_a_step_that_overruns_is_reported_against_its_job_and_ends_the_pass():
    clock = FakeClock()
    budget = Budget(clock)
    slow = budget.spawn(steps, clock, 0.01, 0.001)
    other = budget.spawn(steps, clock, 0.001)
    assert budget.spend(seconds=0.004) == Spent(0.01, 1, slow)
    assert (slow.overruns, other.overruns, other.state) == (1, 0, "waiting")


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 30])
def test_work_that_fits_nowhere_neither_starves_nor_makes_every_pass_late(count):
    clock = FakeClock()
    budget = Budget(clock)
    jobs = [budget.spawn(steps, clock, *[0.01] * 3) for _ in range(count)]
    budget.spawn(lambda: (clock.advance(seconds=0.0005) for _ in range(10**6)))
    late = [budget.spend(seconds=0.004).overran is not None for _ in range(40 * count)]
    assert sum(late) == 3 * count
    assert all(sum(late[first : first + 8]) <= 1 for first in range(len(late)))
    assert all(job.done for job in jobs)


def test_a_job_that_does_not_fit_says_so_and_runs_after_max_wait_passes():
    clock = FakeClock()
    budget = Budget(clock)
    budget.max_wait = 3
    job = budget.spawn(steps, clock, *[0.01] * 9)
    assert [budget.spend(seconds=0.004).steps for _ in range(10)] == [1, 0, 0, 0, 1, 0, 0, 0, 1, 0]
    assert job.why().startswith("not fitting: it needs 10 ms")
    assert budget.spend(seconds=0.025).steps == 2


def test_a_job_that_only_missed_the_end_of_a_pass_is_waiting_for_its_turn():
    clock = FakeClock()
    budget = Budget(clock)
    job = budget.spawn(steps, clock, *[0.0003] * 100)
    budget.spend(seconds=0.004)
    assert job.why() == "waiting for its turn"


def test_one_fluke_does_not_shut_a_job_out():
    clock = FakeClock()
    budget = Budget(clock)
    budget.spawn(steps, clock, *[0.0001] * 20, 0.05, *[0.0001] * 100)
    budget.spend(seconds=0.004)
    assert budget.spend(seconds=0.004).seconds >= 0.0038


def test_a_slow_first_job_does_not_condemn_the_others_of_its_function():
    clock = FakeClock()
    budget = Budget(clock)
    for cost in [0.02] + [0.0001] * 100:
        budget.spawn(steps, clock, cost)
    for _ in range(14):
        budget.spend(seconds=0.004)
    assert budget.pending <= 1


def test_a_step_that_needs_time_waits_for_a_pass_with_that_much_left():
    clock = FakeClock()
    budget = Budget(clock)

    def job():
        yield "draft"
        yield Needs(seconds=0.003)
        clock.advance(seconds=0.003)

    handle = budget.spawn(job)
    assert [budget.spend(seconds=0.002).seconds for _ in range(3)] == [0, 0, 0]
    assert (handle.best, handle.done) == ("draft", False)
    assert budget.spend(seconds=0.003) == Spent(0.003, 1, None)


def test_a_share_that_needs_time_waits_and_is_granted_it():
    clock, grants = FakeClock(), []
    budget = Budget(clock)
    share = budget.share(lambda grant: grants.append(grant.seconds), needs=0.003)
    budget.spawn(steps, clock, *[0.0001] * 1000)
    budget.spend(seconds=0.002)
    assert (grants, share.why()[:11]) == ([], "not fitting")
    budget.spend(seconds=0.004)
    assert grants == [0.003]
    for _ in range(9):
        budget.spend(seconds=0.001)
    assert grants == [0.003, 0.003]


def test_a_pass_ends_even_if_the_clock_stands_still():
    budget = Budget(FakeClock())

    def poll(grant):
        while not grant.expired():
            pass

    budget.share(poll)
    budget.spawn(lambda: (None for _ in iter(int, 1)))
    assert 0 < budget.spend(seconds=0.004).steps < 20_000


def test_a_clock_that_jumps_back_gives_no_negative_time_and_no_long_pass():
    class Jumpy:
        time_ns = 10**10
        wait_until = print

        def now_ns(self):
            return self.time_ns

    clock = Jumpy()

    def job():
        yield
        clock.time_ns -= 5 * 10**9
        while True:
            clock.time_ns += 100_000
            yield

    budget = Budget(clock)
    budget.spawn(job)
    spent = budget.spend(seconds=0.004)
    assert spent.seconds > 0
    assert spent.steps == 42
