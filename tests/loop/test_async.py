"""`async for frame in loop`. Jobs cost time on the fake clock, by which other tasks are timed."""

import asyncio
import contextlib
import gc
import sys
import types
from itertools import pairwise

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

MS = 1_000_000
MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


class AsyncOnlyClock(FakeClock):
    """Fails the test if the loop blocks, and counts its waits."""

    waits = 0

    def wait_until(self, deadline_ns):
        pytest.fail("the loop blocked")

    async def wait_until_async(self, deadline_ns):
        self.waits += 1
        await asyncio.sleep(0)
        FakeClock.wait_until(self, deadline_ns)


def make(**options):
    return Loop(**{"tick_rate": 50, "max_fps": 50, "clock": AsyncOnlyClock(), **options})


def work(clock, steps=10**9, log=None):
    try:
        for _ in range(steps):
            clock.advance(seconds=0.0001)
            yield
    finally:
        if log is not None:
            log.append("cleaned up")
    return steps


async def play(loop, frames=1000):
    seen = []
    async for frame in loop:
        seen.append([tick.number for tick in frame.ticks()])
        if len(seen) == frames:
            loop.stop()
    return seen


async def play_beside(loop, frames, each_turn):
    async def neighbour():
        while True:
            await asyncio.sleep(0)
            each_turn()

    task = asyncio.create_task(neighbour())
    await asyncio.sleep(0)
    await play(loop, frames)
    task.cancel()


@pytest.mark.parametrize("mode", MODES)
def test_it_gives_the_frames_and_ticks_of_a_plain_for(mode):
    loop, plain = make(mode=mode, tick_rate=30), make(mode=mode, tick_rate=30, clock=FakeClock())
    expected = []
    for frame in plain:
        expected.append([tick.number for tick in frame.ticks()])
        if frame.number == 100:
            plain.stop()
    assert asyncio.run(play(loop, 100)) == expected
    assert (loop.time, loop.clock.now_ns()) == (plain.time, plain.clock.now_ns())


def test_it_waits_once_a_frame_and_late_wakes_do_not_drift():
    loop = make(clock=AsyncOnlyClock(oversleep=0.0009))
    asyncio.run(play(loop, 500))
    assert (loop.clock.waits, loop.clock.now_ns()) == (500, 10_000_900_000)


def test_finishing_by_hand_does_not_block():
    async def main():
        async for frame in loop:
            frame.finish(seconds=0.003)
            assert loop.clock.now_ns() == 0
            loop.stop()

    loop = make()
    job = loop.frame_jobs.spawn(work, loop.clock, 31)
    asyncio.run(main())
    assert (job.state, loop.clock.now_ns()) == ("running", 20 * MS)


@pytest.mark.parametrize("options", [{"max_fps": None}, *({"mode": mode} for mode in MODES)])
@pytest.mark.parametrize("paused", [False, True])
def test_other_tasks_run_on_every_frame(options, paused):
    loop, turns = make(**options), set()
    loop.paused = paused
    counted = []
    loop.frame_schedule.every(counted.append)
    asyncio.run(play_beside(loop, 20, lambda: turns.add(len(counted))))
    assert turns >= set(range(1, 21))


def test_other_tasks_run_when_every_frame_is_late():
    loop, turns = make(), set()
    loop.frame_schedule.every(lambda dt: loop.clock.advance(seconds=0.03))
    asyncio.run(play_beside(loop, 10, lambda: turns.add(loop.clock.now_ns())))
    assert turns >= {30 * MS * n for n in range(1, 11)}


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("options", [{}, {"max_fps": None}, {"mode": "unpaced"}])
@pytest.mark.parametrize("budget", ["jobs", "frame_jobs"])
@pytest.mark.parametrize("jobs", [1, 50])
def test_other_tasks_run_about_every_millisecond_of_job_work(options, budget, jobs):
    loop, turns = make(**options), []
    getattr(loop, budget).allowance = 0.01
    for _ in range(jobs):
        getattr(loop, budget).spawn(work, loop.clock)
    asyncio.run(play_beside(loop, 10, lambda: turns.append(loop.clock.now_ns())))
    assert turns[-1] >= 90 * MS
    assert max(later - sooner for sooner, later in pairwise(turns)) <= 1.5 * MS


def test_a_task_that_is_woken_by_a_callback_runs_before_jobs_go_on():
    async def main():
        game, waits = asyncio.create_task(play(loop, 5)), set()
        while not game.done():
            woken, before_ns = asyncio.Event(), loop.clock.now_ns()
            asyncio.get_running_loop().call_later(0, woken.set)
            await woken.wait()
            waits.add(loop.clock.now_ns() - before_ns)
        return max(waits)

    loop = make()
    loop.jobs.spawn(work, loop.clock)
    assert 0 < asyncio.run(main()) <= 1.5 * MS


@pytest.mark.slow
def test_the_time_that_other_tasks_take_comes_out_of_the_jobs_and_not_the_frame():
    loop = make()
    job = loop.jobs.spawn(work, loop.clock)
    asyncio.run(play_beside(loop, 50, lambda: loop.clock.advance(seconds=0.0005)))
    assert (loop.stats().late_frames, loop.tick_count, job.overruns) == (0, 49, 0)


# Awaiting jobs


def beside_the_game(loop, neighbour):
    async def main():
        game = asyncio.create_task(play(loop))
        try:
            return await asyncio.wait_for(neighbour(), 5)
        finally:
            loop.stop()
            await game

    return asyncio.run(main())


@pytest.mark.parametrize("budget", ["jobs", "frame_jobs"])
@pytest.mark.parametrize("options", [{}, {"max_fps": None}, {"mode": "unpaced"}])
def test_another_task_can_await_jobs(budget, options):
    loop = make(**options)
    loop.frame_schedule.every(lambda dt: loop.clock.advance(seconds=0.001))
    spawn = getattr(loop, budget).spawn

    async def neighbour():
        first = spawn(work, loop.clock, 300)
        more = await asyncio.gather(first, spawn(work, loop.clock, 5))
        return [*more, await spawn(work, loop.clock, 7), await first]

    assert beside_the_game(loop, neighbour) == [300, 5, 7, 300]


def test_the_error_of_an_awaited_job_goes_to_its_waiter_and_the_game_goes_on():
    def broken():
        yield
        raise KeyError("no such room")

    async def neighbour():
        with pytest.raises(KeyError, match="no such room"):
            await loop.jobs.spawn(broken)
        return await loop.jobs.spawn(work, loop.clock, 3)

    loop = make()
    assert beside_the_game(loop, neighbour) == 3


@pytest.mark.parametrize("cancelled", ["the waiter", "the job"])
def test_cancelling_a_waiter_or_its_job_in_the_middle_of_a_pass_ends_both(cancelled):
    async def neighbour():
        job = loop.jobs.spawn(work, loop.clock, 10**9, log)
        waiter = asyncio.ensure_future(job)
        while job.state != "running":
            await asyncio.sleep(0)
        (job if cancelled == "the job" else waiter).cancel()
        await asyncio.wait([waiter])
        return job.state, waiter.cancelled(), await loop.jobs.spawn(work, loop.clock, 3)

    loop, log = make(), []
    assert beside_the_game(loop, neighbour) == ("cancelled", True, 3)
    assert log == ["cleaned up"]


@pytest.mark.parametrize("budget", ["jobs", "frame_jobs"])
def test_awaiting_a_job_in_the_loops_own_task_is_an_error_and_not_a_hang(budget):
    async def main():
        async with asyncio.timeout(5):
            with pytest.raises(RuntimeError, match="await it in another task"):
                async for _ in loop:
                    await job
            game = asyncio.create_task(play(loop, 5))
            return await job, len(await game)

    loop = make()
    job = getattr(loop, budget).spawn(work, loop.clock, 3)
    assert asyncio.run(main()) == (3, 5)


# Ending


@pytest.mark.slow
@pytest.mark.parametrize("turns", range(1, 100, 7))
def test_a_run_cancelled_at_any_turn_loses_nothing_and_can_start_again(turns):
    async def game():
        async for frame in loop:
            for tick in frame.ticks():
                numbers.append(tick.number)
                await asyncio.sleep(0)
            if job.done and len(numbers) > 5:
                break

    async def main():
        task = asyncio.create_task(game())
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (gc.isenabled(), gc.get_threshold()) == settings
        await game()

    loop, numbers, settings = make(), [], (gc.isenabled(), gc.get_threshold())
    loop.collect_garbage = True
    job = loop.jobs.spawn(work, loop.clock, 500)
    asyncio.run(main())
    assert (job.result(), numbers) == (500, list(range(1, loop.tick_count + 1)))


@pytest.mark.parametrize("way", ["break", "raise", "aclose"])
def test_leaving_ends_the_run_at_once(way):
    async def main():
        if way == "aclose":
            async with contextlib.aclosing(aiter(loop)) as held:
                await anext(held)
        else:
            with contextlib.suppress(KeyError):
                async for _ in loop:
                    if way == "raise":
                        raise KeyError
                    break
        return [tick.number for tick in loop.advance(seconds=0.02).ticks()]

    loop = make()
    assert asyncio.run(main()) == [1]


def test_a_second_run_is_refused_and_the_first_goes_on():
    async def main():
        return await asyncio.gather(play(loop, 5), play(loop, 5), return_exceptions=True)

    loop = make()
    first, second = asyncio.run(main())
    assert first == [[], [1], [2], [3], [4]]
    assert "already running" in str(second)


def test_two_tasks_cannot_share_one_run():
    async def main():
        frames = aiter(make())
        await anext(frames)
        return await asyncio.gather(anext(frames), anext(frames), return_exceptions=True)

    frame, error = asyncio.run(main())
    assert (frame.number, "one task" in str(error)) == (2, True)


def test_a_clock_that_can_only_block_is_refused():
    clock = types.SimpleNamespace(now_ns=int, wait_until=print)
    with pytest.raises(TypeError, match="wait_until_async"):
        aiter(Loop(clock=clock))


# pygbag, where every turn lasts until the display's next animation frame


def animate(monkeypatch, refresh_rate, *, busy=False, **options):
    """Run for ten seconds, and return the loop and how many animation frames it got."""

    class PageClock(AsyncOnlyClock):
        async def wait_until_async(self, deadline_ns):
            await asyncio.sleep(0)

    def animation_frame():
        clock.present()
        turns.append(clock.now_ns())
        if clock.now_ns() >= 10_000 * MS:
            loop.stop()

    async def main():
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "emscripten")
            patch.setitem(sys.modules, "pygbag", asyncio)
            nonlocal loop
            loop = make(clock=clock, tick_rate=60, **options)
            loop.frame_schedule.every(lambda dt: clock.advance(seconds=0.002))
            if busy:
                loop.jobs.spawn(work, clock)
            await play_beside(loop, 10**6, animation_frame)

    clock, turns, loop = PageClock(refresh_rate=refresh_rate), [], None
    asyncio.run(main())
    return loop, len(turns)


@pytest.mark.slow
@pytest.mark.parametrize("max_fps", [60, None])
@pytest.mark.parametrize("busy", [False, True])
def test_in_a_page_each_frame_is_one_animation_frame(monkeypatch, max_fps, busy):
    loop, turns = animate(monkeypatch, 60, busy=busy, max_fps=max_fps)
    assert (loop.stats().frames, turns, loop.tick_count) == pytest.approx((600, 600, 600), abs=2)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(("refresh_rate", "max_fps"), [(60, 20), (60, 30), (120, 60), (144, 60)])
def test_in_a_page_a_cap_below_the_display_is_kept(monkeypatch, refresh_rate, max_fps):
    loop, _ = animate(monkeypatch, refresh_rate, max_fps=max_fps)
    assert (loop.stats().frames, loop.tick_count) == pytest.approx((10 * max_fps, 600), abs=4)
