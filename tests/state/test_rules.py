"""An old recording changes the order of its own game, and of nothing else."""

from pathlib import Path

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, Schedule, replay
from evenframe.testing import FakeClock

FORMAT_1 = Path(__file__).parents[1] / "promises" / "release_1_order" / "late_priority.replay"
OLD, TODAY = ["quick", "urgent", "slow"], ["urgent", "quick", "slow"]


def order_of(schedule, tick):
    """Release 1 did not move a task forward by its priority if it joined many others late."""
    log = []
    schedule.every(lambda dt: log.append("quick"))
    for _ in range(9):
        schedule.every(lambda dt: log.append("slow"), ticks=2, phase=0)
    for number in range(1, 9):
        tick()
        if number == 3:
            schedule.every(lambda dt: log.append("urgent"), ticks=2, phase=0, priority=5)
    return log[-11:-8]


def lone_order():
    schedule = Schedule()
    return order_of(schedule, schedule.tick)


def loop_order():
    loop = Loop(mode="unpaced")
    return order_of(loop.schedule, lambda: loop.run(ticks=1))


@pytest.mark.parametrize("order", [lone_order, loop_order])
def test_only_what_the_replayed_game_drives_has_the_old_order(order):
    loop, seen = Loop(mode="unpaced", clock=FakeClock(), seed=1), {}
    with replay.play(loop, FORMAT_1, check=False):
        seen["set-up"] = order()
        loop.run(
            lambda tick: seen.update(tick=order()), lambda frame: seen.update(draw=order()), ticks=1
        )
    loop.run(lambda tick: seen.update(afterwards=order()), ticks=1)
    assert seen == {"set-up": TODAY, "tick": OLD, "draw": TODAY, "afterwards": TODAY}
