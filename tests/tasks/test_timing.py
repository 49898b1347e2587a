"""When tasks run, and with which dt."""

import gc
import weakref
from collections import Counter

import pytest

from evenframe import Schedule


def run(schedule, ticks):
    for _ in range(ticks):
        schedule.tick()


def logged(schedule, log):
    return lambda dt: log.append((schedule.tick_count, dt))


@pytest.mark.parametrize(
    ("rate", "seconds", "tick"),
    [(60, 1, 60), (100, 0.07, 7), (100, 0.29, 29), (144, 1 / 48, 3), (59.94, 50, 2997), (60, 0, 1)],
)
def test_a_timer_in_seconds_fires_on_the_tick_that_its_author_meant(rate, seconds, tick):
    schedule, log = Schedule(rate), []
    schedule.once(logged(schedule, log), seconds=seconds)
    run(schedule, tick + 3)
    assert [number for number, _ in log] == [tick]


def test_a_period_in_seconds_keeps_its_remainder():
    schedule, log = Schedule(64), []
    task = schedule.every(logged(schedule, log), seconds=0.1, phase=3)
    run(schedule, 640)
    assert (task.period, task.phase) == (6.4, 3)
    assert [n for n, _ in log] == [n for n in range(1, 641) if (n + 3) * 5 % 32 < 5]
    assert len(log) == 100


def test_a_period_shorter_than_a_tick_runs_once_a_tick():
    schedule, log = Schedule(10), []
    assert schedule.every(logged(schedule, log), seconds=0.001).period == 1
    run(schedule, 3)
    assert log == [(1, 0.1), (2, 0.1), (3, 0.1)]


def test_the_first_dt_counts_from_when_the_task_was_added():
    schedule, early, late = Schedule(10), [], []
    schedule.every(logged(schedule, early), ticks=5, phase=0)
    run(schedule, 3)
    schedule.every(logged(schedule, late), ticks=5, phase=0)
    run(schedule, 7)
    assert (early, late) == ([(5, 0.5), (10, 0.5)], [(5, 0.2), (10, 0.5)])


def test_a_timer_that_sets_itself_again_with_no_delay_runs_once_a_tick():
    schedule, log = Schedule(), []

    def again(dt):
        log.append(schedule.tick_count)
        schedule.once(again, seconds=0)

    schedule.once(again)
    run(schedule, 4)
    assert log == [1, 2, 3, 4]


def test_a_woken_task_runs_on_the_next_tick_and_keeps_its_phase():
    schedule, log = Schedule(10), []
    task = schedule.every(logged(schedule, log), ticks=20)
    run(schedule, 3)
    task.wake()
    run(schedule, 17)
    assert log == [(4, 0.4), (20, 1.6)]


def test_a_countdown_on_a_task_that_ticks_rarely_ends_on_time():
    schedule, left = Schedule(16), [5.0]

    def count_down(dt):
        left[0] -= dt

    task = schedule.every(count_down)
    run(schedule, 7)
    task.reschedule(ticks=20)
    run(schedule, 73)
    assert (schedule.time, left) == (5.0, [0.0])


def test_paused_time_is_left_out_of_dt_and_delay():
    schedule, periodic, timer = Schedule(10), [], []
    tasks = [
        schedule.every(logged(schedule, periodic), ticks=10),
        schedule.once(logged(schedule, timer), seconds=0.5),
    ]
    for paused, ticks in ((False, 2), (True, 4), (False, 4)):
        for task in tasks:
            task.paused = paused
        run(schedule, ticks)
    assert (periodic, timer) == ([(10, 0.6)], [(9, 0.5)])


def test_seconds_stay_seconds_and_ticks_stay_ticks_when_the_rate_changes():
    schedule, seconds, ticks = Schedule(10), [], []
    task = schedule.every(logged(schedule, seconds), seconds=1)
    schedule.every(logged(schedule, ticks), ticks=10, phase=0)
    run(schedule, 5)
    schedule.tick_rate = 20
    run(schedule, 10)
    assert (seconds, ticks) == ([(15, 1.0)], [(10, 0.75)])
    assert (task.period, task.phase) == (20, 5)
    assert schedule.every(print, seconds=1, phase=2).why() == "not due until tick 18"


@pytest.mark.slow
def test_a_lambda_that_nobody_else_holds_runs():
    schedule, log = Schedule(), []
    schedule.every(lambda dt: log.append(dt))
    gc.collect()
    schedule.tick()
    assert log == [1 / 60]


@pytest.mark.parametrize("end", ["fire", "cancel", "cancel after running", "cancel the group"])
def test_a_callback_is_released_when_its_task_ends(end):
    class Callback:
        def __call__(self, dt):
            pass

    schedule, callback = Schedule(), Callback()
    group = schedule.group("g")
    group.every(lambda dt: None)
    task = group.once(callback) if end == "fire" else group.every(callback)
    alive = weakref.ref(callback)
    del callback
    run(schedule, 0 if end == "cancel" else 2)
    if end != "fire":
        (group if end == "cancel the group" else task).cancel()
    assert alive() is None
    assert task.done
    assert task.name == "Callback"
    with pytest.raises(RuntimeError, match="has ended"):
        task.reschedule(ticks=2)


def loads(periods, ticks, costs=None):
    schedule, load = Schedule(), Counter()
    for period, cost in zip(periods, costs or [1] * len(periods), strict=True):
        schedule.every(
            lambda dt, cost=cost: load.update({schedule.tick_count: cost}), ticks=period, cost=cost
        )
    run(schedule, ticks)
    return [load[number] for number in range(1, ticks + 1)]


def test_equal_tasks_spread_evenly():
    assert loads([30] * 300, 60) == [10] * 60
    assert loads([1000] * 1000, 1000) == [1] * 1000


@pytest.mark.parametrize("periods", [[2, 3, 6], [6, 3, 2], [3, 6, 2]])
def test_periods_2_3_and_6_peak_at_2(periods):
    assert max(loads(periods, 12)) == 2


def test_harmonic_periods_are_made_flat():
    assert loads([2, 4, 8, 8], 16) == [1] * 16


def test_costly_tasks_avoid_each_other_among_many_cheap_ones():
    assert max(loads([12] * 240 + [4, 6, 12], 24, [1] * 240 + [100] * 3)) == 120


def test_a_cancelled_task_leaves_its_phase_to_the_next():
    schedule = Schedule()
    tasks = [schedule.every(print, ticks=100) for _ in range(200)]
    tasks[137].cancel()
    assert schedule.every(print, ticks=100).phase == 37


def test_a_huge_period_costs_nothing():
    schedule = Schedule()
    assert [schedule.every(print, ticks=10**15).phase for _ in range(3)] == [0, 1, 2]


def test_a_task_says_why_it_has_not_run():
    schedule = Schedule(10)
    group = schedule.group("faction").group("guard")
    task = group.every(print, seconds=2)
    assert task.why() == "not due until tick 20"
    group.time_scale = 0.5
    assert task.why() == "not due until tick 40"
    group.time_scale = 0
    assert task.why() == "paused: its group's time_scale is 0"
    group.paused = True
    assert task.why() == "paused with its group 'faction/guard'"
    task.paused = True
    assert task.why() == "paused"
    task.cancel()
    assert task.why().startswith("ended")
