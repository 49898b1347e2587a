"""A replay does the recorded work in slack, as the live game did."""

import itertools

import pytest

from evenframe import Loop, replay
from evenframe.testing import FakeClock


def game(loop, cost):
    done = [0, 0]

    def work(index):
        loop.clock.advance(seconds=cost)
        done[index] += 1

    def plan(grant):
        while not grant.expired():
            work(1)

    loop.jobs.spawn(lambda: (work(0) for _ in itertools.count()), weight=3)
    loop.jobs.share(plan)
    loop.run(
        lambda tick: tick.number == 60 and loop.stop(),
        lambda frame: loop.clock.advance(seconds=0.002),
    )
    return done


@pytest.mark.slow
@pytest.mark.parametrize(("cost", "late"), [(0.00005, False), (0.0001, False), (0.0003, True)])
def test_busy_jobs_make_a_replay_late_only_on_a_slower_machine(tmp_path, cost, late):
    loop = Loop(30, clock=FakeClock())
    with replay.record(loop, tmp_path / "run"):
        live = game(loop, 0.0001)
    loop = Loop(30, clock=FakeClock())
    with replay.play(loop, tmp_path / "run"):
        again = game(loop, cost)
    assert again == live
    assert (loop.stats().late_frames > 0) == late
