"""Followers move once for many cancels, and no game can tell."""

import sys

import pytest

from evenframe import Loop, Schedule, saving


def crowded(schedule, count=30, period=6):
    leaders = [schedule.every(abs, ticks=6, phase=index, name="move") for index in range(count)]
    followers = [schedule.every(abs, ticks=period, after="move") for _ in range(count)]
    return leaders, followers


@pytest.mark.parametrize("period", [6, 3])
def test_cancelling_a_name_from_its_oldest_takes_linear_work(period):
    def calls_to_cancel(count):
        schedule, calls, before = Schedule(), [], sys.getprofile()
        leaders, followers = crowded(schedule, count, period)
        sys.setprofile(lambda *event: calls.append(None))
        try:
            for leader in leaders[:-1]:
                leader.cancel()
            schedule.tick()
        finally:
            sys.setprofile(before)
        assert {task.phase for task in followers} == {(count - 1) % period}
        return len(calls)

    assert calls_to_cancel(120) < 5 * calls_to_cancel(30)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (lambda task: task.phase, 4),
        (lambda task: task.remaining, 0.2),
        (lambda task: task.why(), "not due until tick 2"),
    ],
)
def test_a_follower_shows_its_new_phase_straight_after_a_cancel(read, expected):
    leaders, followers = crowded(Schedule(10))
    for leader in leaders[:4]:
        leader.cancel()
    assert read(followers[0]) == expected


@pytest.mark.parametrize("in_tick", [False, True])
def test_a_follower_runs_with_its_new_leader_and_loses_no_time(in_tick):
    schedule, runs = Schedule(10), []
    leaders, _ = crowded(schedule)
    schedule.every(lambda dt: runs.append((schedule.tick_count, dt)), ticks=6, after="move")

    def cancel(dt):
        for leader in leaders[:4]:
            leader.cancel()

    schedule.once(cancel) if in_tick else cancel(0)
    for _ in range(8):
        schedule.tick()
    assert runs == [(2, 0.2), (8, 0.6)]


def test_a_copy_made_straight_after_a_cancel_has_the_new_phases():
    loop = Loop(mode="unpaced")
    leaders, followers = crowded(loop.schedule)
    leaders[0].cancel()
    taken = saving.snapshot(loop, followers)
    leaders[1].cancel()
    taken.restore()
    assert {task.phase for task in followers} == {1}

    leaders, followers = crowded(Schedule())
    leaders[0].cancel()
    assert {task.phase for task in saving.fork(loop, followers)[1]} == {1}
