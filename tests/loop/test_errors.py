"""No error is lost, and none leaves the loop stuck or short of time."""

import sys
import threading
from dataclasses import dataclass

import pytest

from evenframe import Budget, Loop, Schedule
from evenframe.testing import FakeClock


def raiser(error):
    def fail(*args):
        raise error

    return fail


@pytest.mark.parametrize("stage", ["before", "after"])
@pytest.mark.parametrize("schedule", ["schedule", "frame_schedule"])
def test_ctrl_c_names_the_error_that_it_overtook(schedule, stage):
    loop = Loop(clock=FakeClock())
    getattr(loop, schedule).every(raiser(ValueError("first")), stage=stage, name="think")
    getattr(loop, schedule).every(raiser(KeyboardInterrupt()), stage=stage)
    with pytest.raises(KeyboardInterrupt) as caught:
        loop.run()
    (note,) = caught.value.__notes__
    assert "task 'think'" in note and "ValueError('first')" in note


def test_so_it_does_in_a_schedule_or_a_budget_alone():
    schedule, budget = Schedule(), Budget()
    for error in (ValueError("first"), SystemExit()):
        schedule.every(raiser(error))
        budget.spawn(lambda: (yield), on_done=raiser(type(error)(*error.args)))
    for run in (schedule.tick, lambda: budget.spend(steps=10)):
        with pytest.raises(SystemExit) as caught:
            run()
        assert "ValueError('first')" in caught.value.__notes__[0]


def test_the_first_error_of_a_frame_is_raised_and_names_a_failing_present():
    loop = Loop(clock=FakeClock(), present=raiser(OSError()))
    loop.frame_schedule.every(raiser(ValueError("first")), stage="after")
    with pytest.raises(ValueError, match="first") as caught:
        loop.run()
    assert caught.value.__notes__[-1] == "present on frame 1 also raised OSError()"


def test_an_error_in_the_handler_says_what_it_was_handling():
    budget = Budget(on_error=raiser(OSError()))
    budget.spawn(lambda: (1 / 0 for _ in "x"), name="search")
    with pytest.raises(OSError) as caught:
        budget.spend(steps=1)
    assert "job 'search' on tick 1 had raised ZeroDivisionError" in caught.value.__notes__[0]


def test_a_frozen_exception_reaches_the_handler():
    @dataclass(frozen=True)
    class Died(Exception):
        who: str

    errors = []
    schedule = Schedule(on_error=errors.append)
    schedule.every(raiser(Died("guard")))
    schedule.tick()
    assert errors == [Died("guard")]


def test_one_exception_raised_on_every_tick_does_not_gather_notes_for_ever():
    error, schedule = ValueError(), Schedule(on_error=id)
    schedule.every(raiser(error))
    for _ in range(100):
        schedule.tick()
    assert len(error.__notes__) == 11


@pytest.mark.parametrize("schedule", ["schedule", "frame_schedule"])
def test_advance_loses_no_time_when_finishing_the_last_frame_raises(schedule):
    loop = Loop(10)
    getattr(loop, schedule).once(raiser(ValueError()), stage="after")
    next(loop.advance(seconds=0.1).ticks())
    with pytest.raises(ValueError):
        loop.advance(seconds=0.1)
    assert [tick.number for tick in loop.advance(seconds=0.1).ticks()] == [2, 3]


def test_a_frame_whose_run_has_ended_is_refused_and_does_no_harm():
    loop = Loop(10)
    stale = next(iter(loop))
    with pytest.raises(RuntimeError, match="frame 1 is over"):
        list(stale.ticks())
    frame = loop.advance(seconds=0.1)
    stale.finish(seconds=0)
    assert [tick.number for tick in frame.ticks()] == [1]


@pytest.mark.timeout(10)
def test_a_signal_handler_may_push_in_the_middle_of_a_push():
    loop, before = Loop(), sys.getprofile()

    def handler(frame, event, called):
        if event == "c_call" and called.__name__ == "append":  # inside the queue's lock
            loop.inputs.push("quit")

    sys.setprofile(handler)
    try:
        loop.inputs.push("jump")
    finally:
        sys.setprofile(before)
    assert next(loop.advance(seconds=1 / 60).ticks()).inputs == ("quit", "jump")


def test_inputs_from_many_threads_all_arrive_in_each_threads_order():
    loop, arrived = Loop(mode="unpaced"), []

    def push(who):
        for number in range(2000):
            loop.inputs.push((who, number))

    threads = [threading.Thread(target=push, args=(who,)) for who in range(8)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for frame in loop:
            ended = not any(thread.is_alive() for thread in threads)
            arrived += [value for tick in frame.ticks() for value in tick.inputs]
            if ended:
                break
    finally:
        sys.setswitchinterval(interval)
    for who in range(8):
        assert [number for owner, number in arrived if owner == who] == list(range(2000))
