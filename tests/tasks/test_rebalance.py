"""Planning the phases of a running schedule again."""

from collections import Counter

import pytest

from evenframe import Budget, Schedule
from evenframe.testing import FakeClock


def peak(tasks, costs, ticks=60):
    return max(
        sum(c for t, c in zip(tasks, costs, strict=True) if (n + t.phase) % t.period < 1)
        for n in range(ticks)
    )


def test_rebalancing_lowers_the_peak_and_no_task_loses_time():
    schedule, totals, last = Schedule(16), Counter(), {}
    costs = [1, 1, 1, 1, 1, 1, 3, 3]

    def runner(index):
        def run(dt):
            totals[index] += dt
            assert totals[index] == schedule.time
            assert schedule.tick_count - last.get(index, 0) <= 4
            last[index] = schedule.tick_count

        return run

    tasks = [schedule.every(runner(i), ticks=4, cost=cost) for i, cost in enumerate(costs)]
    for _ in range(5):
        schedule.tick()
    assert peak(tasks, costs) == 4
    assert schedule.rebalance() > 0
    assert peak(tasks, costs) == 3
    for _ in range(12):
        schedule.tick()


def test_given_phases_stay_and_dependents_move_with_their_prerequisites():
    schedule = Schedule()
    look = schedule.every(print, ticks=2)
    aim = schedule.every(print, ticks=2, after=look)
    rare = schedule.every(print, ticks=4, after=aim)
    pinned = schedule.every(print, ticks=2, phase=0, cost=10)
    schedule.rebalance()
    assert (pinned.phase, look.phase, aim.phase, rare.phase % 2) == (0, 1, 1, 1)


def test_measured_costs_separate_tasks_that_looked_alike():
    clock = FakeClock()
    schedule, costs = Schedule(clock=clock), [0.005, 0.001, 0.005, 0.001]
    tasks = [schedule.every(lambda dt, s=s: clock.advance(seconds=s), ticks=2) for s in costs]
    with pytest.raises(ValueError, match=r"schedule\.measuring = True"):
        schedule.rebalance(measured=True)
    schedule.measuring = True
    schedule.tick()
    schedule.tick()
    assert peak(tasks, costs) == 0.01
    schedule.rebalance(measured=True)
    assert peak(tasks, costs) == 0.006


@pytest.mark.slow
def test_as_a_job_it_takes_many_steps_while_tasks_come_and_go():
    schedule, budget = Schedule(), Budget()
    tasks = [schedule.every(lambda dt: None, ticks=10) for _ in range(3000)]
    for task in tasks:
        if task.phase >= 5:
            task.cancel()
    tasks = [task for task in tasks if not task.done]
    job = budget.spawn(schedule.rebalance_job)
    while not job.done:
        budget.spend(steps=10)
        schedule.tick()
        tasks.pop().cancel()
        tasks.pop().reschedule(ticks=7)
    assert schedule.tick_count > 5
    assert peak(tasks, [1] * len(tasks)) <= 150


def test_an_empty_schedule_rebalances():
    assert Schedule().rebalance() == 0
