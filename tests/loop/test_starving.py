"""A callback that always fails, and is always caught, stops no other work."""

from contextlib import suppress

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock


def fail(*_):
    raise ValueError("again")


def failing_job():
    yield
    fail()


FAILURES = {
    "before": lambda loop: loop.schedule.every(fail),
    "after": lambda loop: loop.schedule.every(fail, stage="after"),
    "frame": lambda loop: loop.frame_schedule.every(fail),
    "frame after": lambda loop: loop.frame_schedule.every(fail, stage="after"),
    "job": lambda loop: loop.schedule.every(lambda dt: loop.jobs.spawn(failing_job)),
    "present": lambda loop: setattr(loop, "present", fail),
    "present first": lambda loop: (
        setattr(loop, "present", fail),
        setattr(loop, "low_latency", True),
    ),
    "frame job": lambda loop: loop.frame_schedule.every(
        lambda dt: loop.frame_jobs.spawn(failing_job)
    ),
}


def catch_in_each_frame(loop, update):
    while loop.clock.now_ns() < 2e9:
        with suppress(ValueError):
            for frame in loop:
                with suppress(ValueError):
                    for tick in frame.ticks():
                        update(tick)
                if loop.clock.now_ns() >= 2e9:
                    break


def catch_around_the_run(loop, update):
    while loop.clock.now_ns() < 2e9:
        with suppress(ValueError):
            loop.run(update, lambda frame: loop.clock.now_ns() >= 2e9 and loop.stop())


def catch_in_a_host(loop, update):
    for _ in range(120):
        with suppress(ValueError):
            for tick in loop.advance(seconds=1 / 60).ticks():
                update(tick)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("drive", [catch_in_each_frame, catch_around_the_run, catch_in_a_host])
@pytest.mark.parametrize("failure", FAILURES)
def test_ticks_and_both_budgets_go_on(failure, drive):
    loop, bodies, steps = Loop(clock=FakeClock()), [], {"jobs": 0, "frame_jobs": 0}

    def endless(name):
        while True:
            loop.clock.advance(seconds=0.001)
            steps[name] += 1
            yield

    loop.jobs.spawn(endless, "jobs")
    loop.frame_jobs.spawn(endless, "frame_jobs")
    FAILURES[failure](loop)
    drive(loop, lambda tick: bodies.append(tick.number))
    assert bodies == list(range(1, len(bodies) + 1))
    assert len(bodies) >= 40
    assert min(steps.values()) >= 40


@pytest.mark.parametrize("mode", ["interpolated", "frameskip", "locked", "variable"])
def test_ticks_and_jobs_go_on_when_drawing_ends_every_run(mode):
    loop, steps = Loop(50, mode=mode, max_fps=50, clock=FakeClock()), []

    def endless():
        while True:
            loop.clock.advance(seconds=0.001)
            yield steps.append(loop.tick_count)

    loop.jobs.spawn(endless)
    for _ in range(50):
        with pytest.raises(ValueError, match="again"):
            loop.run(draw=fail)
    assert loop.tick_count >= 48
    assert len(set(steps)) >= 48
