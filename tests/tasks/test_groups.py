"""A group's own time, and groups that run side by side."""

import concurrent.futures
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from evenframe import Schedule
from evenframe.crowd import Crowd, _chunks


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


@pytest.mark.skipif(sys.version_info < (3, 14), reason="it came with Python 3.14")
def test_interpreters_are_refused_for_tasks():
    with (
        concurrent.futures.InterpreterPoolExecutor(1) as executor,
        pytest.raises(TypeError, match="pool of threads"),
    ):
        Schedule().group("g", executor=executor)


def test_an_error_names_the_whole_path_of_its_group():
    schedule = Schedule()
    schedule.group("cave").group("room17").once(lambda dt: 1 / 0, name="trap")
    with pytest.raises(ZeroDivisionError) as caught:
        schedule.tick()
    assert caught.value.__notes__ == ["raised by task 'trap' of group 'cave/room17' on tick 1"]


def interrupt_the_first_wait(monkeypatch, module, begun, go):
    """Have Ctrl-C strike while the tick waits for a worker, which goes on only after that."""
    wait = module.wait

    def interrupted(futures):
        if go.is_set():
            return wait(futures)
        assert begun.wait(30)
        go.set()
        raise KeyboardInterrupt

    monkeypatch.setattr(module, "wait", interrupted)


def test_ctrl_c_waits_for_a_parallel_group_and_keeps_its_error(monkeypatch):
    schedule, log, begun, go = Schedule(), [], threading.Event(), threading.Event()

    def slow(dt):
        begun.set()
        go.wait(30)
        log.append("slow")
        raise KeyError("lost")

    interrupt_the_first_wait(monkeypatch, concurrent.futures, begun, go)
    with ThreadPoolExecutor(1) as executor:
        group = schedule.group("g", executor=executor)
        group.once(slow)
        group.once(lambda dt: log.append("other"))
        with pytest.raises(KeyboardInterrupt) as caught:
            schedule.tick()
        assert log == ["slow", "other"]
        assert "task 'slow' of group 'g' on tick 1 raised KeyError" in caught.value.__notes__[0]
        with pytest.raises(KeyError):
            schedule.tick()
    assert log == ["slow", "other"]


def test_ctrl_c_waits_for_the_chunks_of_a_crowd_and_names_their_error(monkeypatch):
    schedule, begun, go = Schedule(), threading.Event(), threading.Event()

    def update(indices, dt):
        if not indices[0]:
            assert begun.wait(30)
            return
        begun.set()
        go.wait(30)
        raise KeyError("lost")

    interrupt_the_first_wait(monkeypatch, _chunks, begun, go)
    with ThreadPoolExecutor(1) as executor:
        Crowd(schedule, update, size=2, executor=executor, chunk_size=1)
        with pytest.raises(KeyboardInterrupt) as caught:
            schedule.tick()
    assert "raised KeyError('lost')" in caught.value.__notes__[0]


def test_groups_that_run_at_full_pace_add_no_work_to_a_tick():
    schedule = Schedule()
    groups = [schedule.group("g") for _ in range(50)]
    tasks = [group.every(abs) for group in groups]
    for group in groups[::2]:
        group.time_scale, group.paused = 0.5, True
        schedule.tick()
        group.time_scale, group.paused = 1, False
    for _ in range(2):
        schedule.tick()
    calls, before = [], sys.getprofile()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(None))
    try:
        schedule.tick()
    finally:
        sys.setprofile(before)
    assert len(calls) < len(tasks) // 2


@pytest.mark.parametrize("size", [3, 300])
def test_small_and_large_groups_keep_the_same_time_through_changes(size):
    schedule, log = Schedule(10), []
    level = schedule.group("level")
    level.group("unit").every(lambda dt: log.append((schedule.tick_count, dt)), seconds=0.4)
    for name, value in [("paused", True), ("paused", False), ("time_scale", 2), ("time_scale", 1)]:
        run(schedule, 3)
        for _ in range(size // 3):
            level.group("unit").every(abs)
        setattr(level, name, value)
    run(schedule, 4)
    assert log == [(7, 0.4), (10, 0.4), (12, 0.4), (16, 0.4)]
