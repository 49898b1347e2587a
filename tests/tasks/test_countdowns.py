"""`repeat`, and reading and restarting a task's countdown."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from evenframe import Loop, Schedule
from evenframe.testing import FakeClock


def run(schedule, ticks):
    for _ in range(ticks):
        schedule.tick()


def noting(schedule, log):
    return lambda dt: log.append(schedule.tick_count)


@pytest.mark.parametrize(
    ("rate", "period", "ticks", "firings"),
    [(30, {"seconds": 0.11}, 1800, 545), (60, {"seconds": 0.01}, 60, 100),
     (60, {"ticks": 2.5}, 60, 24), (60, {"ticks": 0.25}, 3, 12), (64, {"seconds": 0.1}, 640, 100)],
)  # fmt: skip
def test_a_countdown_keeps_its_remainder_and_its_dt_adds_up(rate, period, ticks, firings):
    schedule, dts = Schedule(rate), []
    schedule.repeat(dts.append, **period)
    run(schedule, ticks)
    assert len(dts) == firings
    assert min(dts) > 0
    assert sum(dts) == pytest.approx(schedule.time, abs=1.01 / rate)


@pytest.mark.parametrize("paused", ["task", "group"])
def test_a_countdown_stands_still_while_it_is_paused(paused):
    schedule, log = Schedule(60), []
    group = schedule.group("g")
    task = group.repeat(noting(schedule, log), seconds=5)
    run(schedule, 360)
    locals()[paused].paused = True
    run(schedule, 234)
    assert task.remaining == 4
    locals()[paused].paused = False
    run(schedule, 300)
    assert log == [300, 834]


def test_times_ends_it_also_in_the_middle_of_a_tick_and_restart_counts_again():
    schedule, log = Schedule(10), []
    burst = schedule.repeat(noting(schedule, log), seconds=0.04, times=4)
    schedule.tick()
    burst.restart()
    run(schedule, 5)
    assert (log, burst.done, burst.remaining) == ([1, 1, 2, 2, 3, 3], True, 0)
    with pytest.raises(RuntimeError, match="has ended: add it again"):
        burst.restart()


def test_cancelling_stops_the_other_firings_of_the_tick_and_an_error_does_not():
    errors, log = [], []
    schedule = Schedule(10, on_error=errors.append)
    gun = schedule.repeat(lambda dt: (log.append(dt), gun.cancel()), seconds=0.01)
    schedule.repeat(lambda dt: 1 / 0, seconds=0.025)
    schedule.tick()
    assert (len(log), len(errors)) == (1, 4)


def test_waking_and_rescheduling_begin_the_countdown_again():
    schedule, log = Schedule(10), []
    task = schedule.repeat(noting(schedule, log), ticks=5)
    task.wake()
    run(schedule, 7)
    task.reschedule(seconds=0.25)
    run(schedule, 5)
    assert (log, task.period, task.phase) == ([1, 6, 10, 12], 2.5, None)


@pytest.mark.parametrize("make", ["every", "once", "repeat"])
@pytest.mark.parametrize("period", [{"ticks": 7}, {"seconds": 0.7}, {"seconds": 0.65}])
def test_after_restart_any_task_waits_a_whole_period(make, period):
    schedule, log = Schedule(10), []
    group = schedule.group("g")
    group.time_scale = 0.3
    schedule.tick()
    group.time_scale = 1
    task = getattr(group, make)(noting(schedule, log), **period)
    run(schedule, 3)
    task.restart()
    assert task.remaining == period.get("seconds", 0.7)
    schedule.rebalance()
    run(schedule, 7)
    assert log == [11]


def test_remaining_is_in_the_seconds_of_the_group():
    schedule = Schedule(10)
    group = schedule.group("g")
    group.time_scale = 0.5
    tasks = [group.once(abs, seconds=2), group.once(abs, ticks=20), group.every(abs, ticks=20)]
    run(schedule, 4)
    assert [task.remaining for task in tasks] == [1.8, 1.6, 1.6]


def test_tasks_lists_all_that_is_live_below_a_scope_in_the_order_of_adding():
    async def idle():
        pass

    schedule = Schedule()
    group = schedule.group("g")
    made = [
        schedule.once(abs, seconds=9), group.group("inner").every(abs), schedule.start(idle),
        schedule.repeat(abs, ticks=3), group.once(abs), schedule.every(abs),
    ]  # fmt: skip
    schedule.once(abs).cancel()
    made[0].paused = True
    assert schedule.tasks() == made
    assert group.tasks() == [made[1], made[4]]
    schedule.tick()
    assert schedule.tasks() == [made[0], made[1], made[3], made[5]]


def test_a_countdown_in_a_parallel_group_never_runs_beside_itself():
    schedule, threads = Schedule(10), []
    with ThreadPoolExecutor(4) as executor:
        group = schedule.group("g", executor=executor)
        group.repeat(lambda dt: threads.append(threading.get_ident()), seconds=0.001)
        schedule.tick()
    assert (len(threads), len(set(threads))) == (100, 1)


@pytest.mark.parametrize("make", ["once", "repeat"])
def test_a_frame_timer_does_not_count_the_loading_before_it(make):
    clock, fired = FakeClock(), []
    loop = Loop(max_fps=10, clock=clock)
    for frame in loop:
        if frame.number == 2:
            clock.advance(seconds=1.8)
            set_ns = clock.now_ns()
            getattr(loop.frame_schedule, make)(lambda dt: fired.append(clock.now_ns()), seconds=2)
        if fired:
            loop.stop()
    assert 2 <= (fired[0] - set_ns) / 1e9 < 2.11


@pytest.mark.parametrize("loading", [1.5, 2, 7.5])
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("in_group", [False, True])
def test_a_periodic_frame_task_does_not_count_the_loading_before_it(loading, restarts, in_group):
    clock, fired = FakeClock(), []
    loop = Loop(max_fps=10, clock=clock)
    scope = loop.frame_schedule.group("menu") if in_group else loop.frame_schedule
    for frame in loop:
        if frame.number == 1:
            clock.advance(seconds=loading * (not restarts))
            task = scope.every(lambda dt: fired.append(clock.now_ns() / 1e9 - loading), seconds=2)
            if restarts:
                clock.advance(seconds=loading)
                task.restart()
            assert task.remaining == 2
        if len(fired) == 2:
            loop.stop()
    assert fired == [2, 4]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({}, "needs ticks= or seconds="), ({"seconds": 0}, "above 0"), ({"seconds": 1e-9}, "at most"),
     ({"ticks": 1, "times": 0}, "at least 1"), ({"ticks": 1, "seconds": 1}, "not both")],
)  # fmt: skip
def test_a_bad_countdown_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Schedule().repeat(abs, **arguments)
