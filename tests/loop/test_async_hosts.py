"""`async for` under Trio, and under an asyncio whose timers are coarse."""

import asyncio
import threading

import pytest

from evenframe import Loop, SystemClock
from evenframe.testing import FakeClock


class PatchableSystemClock(SystemClock):
    """A subclass has no slots, so a test can replace its methods."""


@pytest.mark.parametrize("clock", [FakeClock, SystemClock])
def test_under_trio_frames_come_and_other_tasks_run_between_them(clock):
    trio = pytest.importorskip("trio")
    loop, frames, turns = Loop(max_fps=1000, clock=clock()), [], set()

    async def other():
        while True:
            turns.add(len(frames))
            await trio.sleep(0)

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(other)
            async for frame in loop:
                frames.append(frame.number)
                if frame.number == 5:
                    loop.stop()
            nursery.cancel_scope.cancel()

    trio.run(main)
    assert frames == [1, 2, 3, 4, 5]
    assert turns & {1, 2} and turns & {3, 4}  # Trio shuffles the tasks that are ready together


def test_timers_that_fire_early_are_not_set_again_and_again(monkeypatch):
    fake, clock, waits = FakeClock(), PatchableSystemClock(), []
    clock.now_ns, turn = fake.now_ns, asyncio.sleep

    async def coarse_sleep(seconds):
        if seconds:
            waits.append("timer")
            fake.advance(seconds=max(seconds - 0.0156, 0.0001))
        await turn(0)

    def exact_sleep(seconds):
        assert threading.current_thread() is not threading.main_thread()
        waits.append("thread")
        fake.advance(seconds=seconds)

    async def main():
        async for frame in Loop(max_fps=50, clock=clock):
            if frame.number == 11:
                return

    monkeypatch.setattr(asyncio, "sleep", coarse_sleep)
    monkeypatch.setattr("time.sleep", exact_sleep)
    asyncio.run(main())
    assert (waits, fake.now_ns()) == (["timer"] + ["thread"] * 10, 200_000_000)
