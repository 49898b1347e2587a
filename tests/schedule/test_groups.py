"""A group's own time, and groups that run side by side."""

import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from evenframe import Schedule


def run(schedule, ticks):
    for _ in range(ticks):
        schedule.tick()


def test_the_scale_multiplies_dt_and_the_pace_of_seconds_but_not_of_ticks():
    schedule, log = Schedule(10), []
    outer = schedule.group("outer")
    inner = outer.group("inner")
    inner.every(lambda dt: log.append(("ticks", schedule.tick_count, dt)), ticks=4, phase=0)
    inner.every(lambda dt: log.append(("seconds", schedule.tick_count, dt)), seconds=0.2, phase=0)
    inner.once(lambda dt: log.append(("timer", schedule.tick_count, dt)), seconds=0.1)
    outer.time_scale = inner.time_scale = 0.5
    run(schedule, 8)
    assert sorted(log) == [
        ("seconds", 8, 0.2),
        ("ticks", 4, 0.1),
        ("ticks", 8, 0.1),
        ("timer", 4, 0.1),
    ]
    assert (schedule.time, outer.time, inner.time) == (0.8, 0.4, 0.2)


@pytest.mark.parametrize("scale", [1 / 3, 3, 0.7])
def test_a_scaled_period_neither_drifts_nor_doubles(scale):
    schedule, log = Schedule(60), []
    group = schedule.group("g")
    group.time_scale = scale
    group.every(log.append, seconds=0.1)
    run(schedule, 1800)
    assert len(log) == round(300 * scale)
    assert sum(log) == pytest.approx(30 * scale)


def test_a_paused_group_keeps_its_timers_waiting_and_its_time_out_of_dt():
    schedule, log = Schedule(10), []
    outer = schedule.group("outer")
    inner = outer.group("inner")
    for delay in ({"ticks": 4}, {"seconds": 0.4}):
        inner.once(lambda dt: log.append((schedule.tick_count, dt)), **delay)
    inner.every(lambda dt: log.append((schedule.tick_count, dt)), ticks=5)
    for paused, ticks in ((False, 2), (True, 5), (False, 3)):
        outer.paused = paused
        run(schedule, ticks)
    assert log == [(9, 0.4), (9, 0.4), (10, 0.5)]


def test_cancelling_a_group_acts_at_once_on_all_that_is_in_it():
    schedule, log = Schedule(), []
    outer = schedule.group("outer")
    inner = outer.group("inner")
    schedule.once(lambda dt: outer.cancel(), priority=1)
    tasks = [outer.every(log.append), inner.once(log.append)]
    run(schedule, 2)
    assert log == []
    assert all(task.done for task in tasks)
    with pytest.raises(RuntimeError, match="'outer/inner' was cancelled"):
        inner.every(print)


def world_after(executor):
    schedule, cells, totals = Schedule(), [1.0] * 40, []
    group = schedule.group("cells", executor=executor)

    def grower(index):
        def grow(dt):
            cells[index] = cells[index] * 1.01 + dt * (1 + len(totals))

        return grow

    tasks = [group.every(grower(i), ticks=1 + i % 4) for i in range(40)]
    group.group("nested").once(grower(0), ticks=5, priority=-1, stage="after")
    schedule.every(lambda dt: totals.append(sum(cells)), ticks=2)  # in the middle of the group
    for number in range(30):
        tasks[number].reschedule(ticks=3)
        tasks[-number].wake()
        schedule.tick()
    return cells, totals


def test_a_parallel_group_gives_the_state_of_a_serial_run():
    with ThreadPoolExecutor(4) as executor:
        assert world_after(executor) == world_after(None)


def test_a_parallel_group_really_runs_side_by_side_and_joins():
    schedule, meeting, log = Schedule(), threading.Barrier(2, timeout=30), []
    with ThreadPoolExecutor(2) as executor:
        group = schedule.group("g", executor=executor)
        for _ in range(2):
            group.every(lambda dt: log.append(meeting.wait()))
        schedule.every(lambda dt: log.append(sorted(log)))
        schedule.tick()
    assert log[2] == [0, 1]


def test_a_parallel_task_may_not_change_the_schedule_and_its_error_is_named():
    schedule, log = Schedule(), []
    with ThreadPoolExecutor(2) as executor:
        group = schedule.group("g", executor=executor)
        meddler = group.every(lambda dt: schedule.once(print), name="meddler")
        group.every(log.append)
        with pytest.raises(ValueError, match="side by side"):
            group.every(print, after=meddler)
        with pytest.raises(RuntimeError, match="no fixed order") as caught:
            schedule.tick()
    assert caught.value.__notes__ == ["raised by task 'meddler' of group 'g' on tick 1"]
    assert len(log) == 1


def test_an_executor_that_was_shut_down_is_an_error_and_loses_no_run():
    schedule, log = Schedule(), []
    with ThreadPoolExecutor(1) as executor:
        schedule.group("g", executor=executor).every(log.append)
    with pytest.raises(RuntimeError, match="shutdown"):
        schedule.tick()
    assert log == [1 / 60]


def test_processes_are_refused_for_tasks():
    with ProcessPoolExecutor(1) as executor, pytest.raises(TypeError, match="pool of threads"):
        Schedule().group("g", executor=executor)
