"""What a task says about itself is what it then does."""

import sys

import pytest

from evenframe import Loop, Schedule


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("scale", [1, 0.5, 0.3, 3])
@pytest.mark.parametrize("seconds", [0.1, 0.25, 1 / 7])
def test_phase_period_and_why_foretell_the_runs_of_seconds_in_a_group(scale, seconds):
    schedule, runs = Schedule(64), []
    group = schedule.group("slow")
    tasks = [group.every(lambda dt, n=n: runs.append(n), seconds=seconds) for n in range(3)]
    for number in range(1, 120):
        group.paused = 10 <= number < 17
        group.time_scale = scale if number > 20 else 1
        schedule.tick_rate = 64 if number < 60 else 50
        by_why = [n for n, task in enumerate(tasks) if task.why() == f"not due until tick {number}"]
        by_phase = [
            n for n, task in enumerate(tasks) if (number + task.phase + 1e-9) % task.period < 1
        ]
        runs.clear()
        schedule.tick()
        assert sorted(runs) == by_why == ([] if group.paused else by_phase)


def test_on_frames_they_count_frames_at_max_fps():
    loop, runs = Loop(max_fps=50), []
    task = loop.frame_schedule.every(runs.append, seconds=0.1)
    loop.advance(seconds=0)
    assert task.period == 5
    for number in range(2, 30):
        due = task.why() == f"not due until frame {number}"
        assert due == ((number + task.phase) % task.period < 1)
        runs.clear()
        loop.advance(seconds=0.02)
        assert bool(runs) == due


def test_why_does_not_blame_a_time_scale_for_a_timer_that_is_due_now():
    schedule, answers = Schedule(), []
    timer = schedule.once(abs)
    schedule.every(lambda dt: answers.append(timer.why()))
    schedule.tick()
    assert answers == ["due or changed in this very tick"]


def test_a_line_of_timers_does_not_keep_those_that_have_fired():
    schedule = Schedule()
    last = first = schedule.once(abs)
    lone = schedule.once(abs)
    for _ in range(50):
        last = schedule.once(abs, after=last)
        schedule.tick()
    assert sys.getrefcount(first) == sys.getrefcount(lone)


@pytest.mark.slow
def test_no_step_of_rebalancing_grows_with_the_number_of_tasks():
    def most_lines(count):
        schedule, lines, most = Schedule(), 0, 0
        schedule.measuring = True
        for _ in range(count):
            schedule.every(abs, ticks=2)

        def trace(frame, event, arg):
            nonlocal lines
            lines += 1
            return trace if frame.f_code.co_filename.endswith("rebalance.py") else None

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            for _ in schedule.rebalance_job(True):
                most, lines = max(most, lines), 0
        finally:
            sys.settrace(before)
        return most

    assert most_lines(9000) <= 1.1 * most_lines(3000)
