"""Release 1 ran a task out of order if it joined many others late, and recorded it so."""

import hashlib
from pathlib import Path

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay
from evenframe.testing import FakeClock

RECORDING = Path(__file__).parent / "release_1_order" / "late_priority.replay"
HASH = "3d8333d60a88a40f2f32474180c56d72cbbddef5e43515fb06584cff2b7f7ac2"


def last_three(how, path):
    loop, log = Loop(mode="unpaced", clock=FakeClock(), seed=1), []
    with how(loop, path, state=lambda: log):
        loop.schedule.every(lambda dt: log.append("quick"))
        for _ in range(9):
            loop.schedule.every(lambda dt: log.append("slow"), ticks=2, phase=0)

        def update(tick):
            if tick.number == 3:
                loop.schedule.every(lambda dt: log.append("urgent"), ticks=2, phase=0, priority=5)
            if tick.number == 8:
                loop.stop()

        loop.run(update)
    return log[-11:-8]


def test_its_recording_plays_in_the_old_order_and_a_live_game_in_the_right_one(tmp_path):
    assert hashlib.sha256(RECORDING.read_bytes()).hexdigest() == HASH
    assert last_three(replay.play, RECORDING) == ["quick", "urgent", "slow"]
    assert last_three(replay.record, tmp_path / "live") == ["urgent", "quick", "slow"]
