"""Jobs in recordings."""

import asyncio
import signal
from itertools import pairwise

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay
from evenframe.testing import FakeClock


@pytest.mark.parametrize("fps", [15, pytest.param(240, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["job", "helper", "yield from", "share"])
@pytest.mark.parametrize("at", [0, 1, 7, 200])
def test_ctrl_c_in_a_step_replays_as_far_as_the_step_came(at, kind, fps, tmp_path):
    def play(loop, log, live):
        def halves():
            log.append("before")
            if live and log.count("before") == at + 1:
                signal.raise_signal(signal.SIGINT)
            log.append("after")
            loop.clock.advance(seconds=0.0001)

        def search():
            try:
                for index in range(300):
                    if kind == "job":
                        log.append("first")
                        if live and index == at:
                            raise KeyboardInterrupt
                    else:
                        halves()
                    log.append("last")
                    yield
            finally:
                log.append("finally")

        if kind == "share":
            for _ in range(30):
                loop.jobs.share(lambda grant: halves())
        else:
            loop.jobs.spawn(search if kind != "yield from" else lambda: (yield from search()))
        strikes = 0
        while loop.tick_count < 10:
            try:
                loop.run(lambda tick: tick.number == 10 and loop.stop())
            except KeyboardInterrupt:
                strikes += 1
        assert strikes == live

    first, loop = [], Loop(clock=FakeClock())
    with replay.record(loop, tmp_path / "run", state=lambda: (first, loop.jobs.pending)):
        play(loop, first, True)
    again, loop = [], Loop(max_fps=fps, clock=FakeClock())
    with replay.play(loop, tmp_path / "run", state=lambda: (again, loop.jobs.pending)):
        play(loop, again, False)
    assert again == first


@pytest.mark.parametrize(("live_fps", "fps"), [(60, 15), (15, 60)])
def test_an_awaited_jobs_error_goes_where_it_went_live(live_fps, fps, tmp_path):
    def fail():
        raise KeyError
        yield

    async def play(loop, tasks):
        async def wait(job):
            with pytest.raises(KeyError):
                await job

        async for frame in loop:
            for tick in frame.ticks():
                if tick.number == 2:
                    tasks.append(asyncio.create_task(wait(loop.jobs.spawn(fail, deliver_in=1))))
                if tick.number == 12:
                    loop.stop()
        await tasks[0]

    first, again = [], []
    loop = Loop(max_fps=live_fps, clock=FakeClock(), on_error=first.append)
    with replay.record(loop, tmp_path / "run"):
        asyncio.run(play(loop, []))
    loop = Loop(max_fps=fps, clock=FakeClock(), on_error=again.append)
    with replay.play(loop, tmp_path / "run"):
        asyncio.run(play(loop, []))
    assert len(again) == len(first) == (live_fps == 15)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("rate", [60, 30])
@pytest.mark.parametrize("slower", [1.05, 1.25])
def test_a_slower_machine_plays_busy_jobs_slower_and_with_even_frames(slower, rate, tmp_path):
    def play(loop, factor):
        def endless():
            while True:
                loop.clock.advance(seconds=0.0005 * factor)
                yield

        loop.jobs.spawn(endless)
        starts = []
        for frame in loop:
            starts.append(loop.clock.now_ns() / 1e9)
            for tick in frame.ticks():
                if tick.number == 2 * rate:
                    loop.stop()
            loop.clock.advance(seconds=0.004 * factor)
        return [after - before for before, after in pairwise(starts)]

    loop = Loop(rate, clock=FakeClock())
    with replay.record(loop, tmp_path / "run"):
        play(loop, 1)
    loop = Loop(rate, clock=FakeClock())
    with replay.play(loop, tmp_path / "run"):
        frames = play(loop, slower)
    assert sum(frames) == pytest.approx(2 * slower, rel=0.04)
    assert frames[-60:] == pytest.approx([slower / 60] * 60, abs=0.0015)
