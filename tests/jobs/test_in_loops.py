"""Jobs in a loop: owners, promised time, shares between ticks, and loops that share a thread."""

import asyncio
import selectors
import warnings
from collections import Counter

import pytest

from evenframe import Budget, Loop
from evenframe.testing import FakeClock


def work(clock, steps, used=None, name=None, seconds=0.0001):
    for _ in range(steps):
        clock.advance(seconds=seconds)
        if used is not None:
            used[name] += 1
        yield
    return steps


def test_a_job_ends_with_its_owner_or_a_group_round_it():
    loop, log = Loop(clock=FakeClock()), []
    room = loop.schedule.group("room")
    job = loop.jobs.spawn(work, loop.clock, 10**6, owner=room.group("unit"), on_done=log.append)
    loop.schedule.once(lambda dt: room.cancel(), ticks=2)
    loop.run(ticks=4)
    assert (job.state, log, loop.jobs.pending) == ("cancelled", [], 0)
    with pytest.raises(RuntimeError, match="was cancelled"):
        loop.jobs.spawn(work, loop.clock, 1, owner=room)


@pytest.mark.parametrize("steps", [1, 1000])
def test_a_paused_owners_job_neither_runs_nor_is_delivered_nor_holds_a_place(steps):
    loop, used, log = Loop(clock=FakeClock()), Counter(), []
    loop.jobs.max_started = 1
    unit = loop.schedule.group("unit")
    job = loop.jobs.spawn(work, loop.clock, steps, used, owner=unit, on_done=log.append)
    loop.advance(seconds=0).finish(seconds=0.001)
    unit.paused, before = True, used.total()
    loop.jobs.spawn(work, loop.clock, 7, on_done=log.append)
    loop.run(ticks=5)
    assert (used.total(), log, job.why()) == (before, [7], "paused with its owner")
    unit.paused = False
    loop.run(ticks=10)
    assert log == [7, steps]


def test_deliver_in_counts_only_the_ticks_of_its_owner():
    loop, log = Loop(clock=FakeClock()), []
    unit = loop.schedule.group("unit")
    note = lambda result: log.append(loop.tick_count)  # noqa: E731
    loop.jobs.spawn(work, loop.clock, 3, owner=unit, deliver_in=5, on_done=note)
    loop.run(lambda tick: setattr(unit, "paused", 2 <= tick.number < 12), ticks=20)
    assert log == [15]


def test_an_owner_is_a_group_of_the_same_simulation():
    loop = Loop(clock=FakeClock())
    with pytest.raises(TypeError, match=r"loop\.schedule\.group"):
        loop.jobs.spawn(work, loop.clock, 1, owner=loop.jobs.group("jobs"))
    with pytest.raises(ValueError, match="outside this loop's simulation"):
        loop.jobs.spawn(work, loop.clock, 1, owner=loop.frame_schedule.group("menu"))


@pytest.mark.parametrize("what", ["task", "job", "wait"])
def test_yielding_something_to_wait_for_points_to_scripts(what):
    from evenframe import script

    loop = Loop(clock=FakeClock())
    things = {
        "task": lambda: loop.schedule.once(print, seconds=9),
        "job": lambda: loop.jobs.spawn(work, loop.clock, 1),
        "wait": lambda: script.wait(seconds=2),
    }
    loop.jobs.spawn(lambda: (value for value in (1, things[what](), 2.0)))
    with pytest.warns(RuntimeWarning, match=r"waits for nothing.*schedule\.start") as caught:
        loop.run(ticks=2)
    assert [warning.filename for warning in caught] == [__file__]


def search_while_drawing_fills_the_frame(loop, jobs):
    jobs.spawn(work, loop.clock, 3000, on_done=lambda result: loop.stop())
    loop.run(draw=lambda frame: loop.clock.advance(seconds=1 / 60))
    return loop.clock.now_ns() / 1e9


def test_a_job_that_gets_no_slack_is_warned_of_once_with_the_cure():
    loop = Loop(clock=FakeClock())
    with pytest.warns(RuntimeWarning, match=r"job 'work'.*urgent\.floor = 0\.008") as caught:
        assert search_while_drawing_fills_the_frame(loop, loop.jobs) > 8
    assert len(caught) == 1


def test_a_groups_floor_is_its_own_and_costs_nothing_once_it_is_idle():
    loop, used = Loop(clock=FakeClock()), Counter()
    urgent = loop.jobs.group("outer").group("urgent")
    urgent.floor = 0.008
    loop.jobs.spawn(work, loop.clock, 10**6, used, weight=100)
    with warnings.catch_warnings(action="error"):
        assert search_while_drawing_fills_the_frame(loop, urgent) < 1
    assert used.total() <= 5 * loop.stats().frames + 80
    used.clear()
    loop.advance(seconds=0).finish()
    assert (urgent.floor, used.total()) == (0.008, 20)


def test_settings_that_would_do_nothing_are_not_taken_in_silence():
    loop = Loop(clock=FakeClock())
    job, share = loop.jobs.spawn(work, loop.clock, 1), loop.jobs.share(print)
    for thing in (loop.jobs, loop.jobs.group("group"), job, share, Budget()):
        with pytest.raises(AttributeError):
            thing.paused = True
    with pytest.raises(RuntimeError, match=r"spend\(seconds=\)"):
        Budget().floor = 0.001
    with pytest.warns(RuntimeWarning, match="ignores steps_per_tick"):
        loop.frame_jobs.steps_per_tick = 5


@pytest.mark.parametrize(
    ("rate", "fps", "weight", "shares"),
    [(30, 144, 1, 1), (30, 60, 1, 1), (60, 60, 1, 1), (20, 240, 3, 1), (30, 144, 0.25, 3)],
)
def test_shares_and_a_job_get_time_by_weight_however_many_frames_a_tick_has(
    rate, fps, weight, shares
):
    loop, used, calls = Loop(rate, max_fps=fps, clock=FakeClock()), Counter(), []

    def think(grant):
        calls.append(loop.tick_count)
        loop.clock.advance(seconds=grant.seconds)
        used["share"] += grant.seconds / 0.0005

    for _ in range(shares):
        loop.jobs.share(think, weight=weight)
    loop.jobs.spawn(work, loop.clock, 10**6, used, "job", 0.0005)
    loop.run(lambda tick: tick.number == 1 and used.clear(), ticks=rate)
    assert used["share"] / used["job"] == pytest.approx(weight * shares, rel=0.1)
    assert loop.stats().late_frames == 0
    assert len(calls) == rate or fps > 60


def test_a_share_is_called_once_a_tick_if_it_ignores_its_grant_or_no_job_takes_its_time():
    for busy, fn in ((True, lambda grant: 0.004), (False, lambda grant: grant.seconds)):
        loop, calls = Loop(30, max_fps=144, clock=FakeClock()), []

        def think(grant, loop=loop, calls=calls, fn=fn):
            calls.append(loop.tick_count)
            loop.clock.advance(seconds=fn(grant))

        loop.jobs.share(think)
        loop.jobs.spawn(work, loop.clock, 10**6 * busy, None, None, 0.0005)
        loop.run(ticks=10)
        assert len(calls) == len(set(calls)) > 4


class Timers(selectors.DefaultSelector):
    """A clock for asyncio and the loops alike, which jumps only when every task sleeps."""

    ns = 0

    def select(self, timeout=None):
        self.ns += round(timeout * 1e9)
        return []

    def now_ns(self):
        return self.ns

    def wait_until(self, deadline_ns):
        self.ns = max(self.ns, deadline_ns)

    async def wait_until_async(self, deadline_ns):
        await asyncio.sleep(max(0, deadline_ns - self.ns) / 1e9)


@pytest.mark.parametrize(
    ("count", "busy", "apart", "fake"),
    [
        (10, 10, 0.005, False),
        *(
            pytest.param(count, busy, 0, fake, marks=[pytest.mark.slow] * (count > 10))
            for count, busy in ((10, 1), (200, 1), (200, 200))
            for fake in (True, False)
        ),
    ],
)
def test_loops_on_one_thread_share_its_slack(count, busy, apart, fake):
    timers, used = Timers(), Counter()
    clock = FakeClock() if fake else timers
    loops = [Loop(20, max_fps=20, clock=clock) for _ in range(count)]

    def spend(seconds):
        clock.wait_until(clock.now_ns() + round(seconds * 1e9))

    def endless(name):
        while True:
            spend(0.0001)
            used[name] += 1
            yield

    async def serve(index, loop):
        if index < busy:
            loop.jobs.spawn(endless, index)
        clock.wait_until(round(index * apart * 1e9))
        async for frame in loop:
            for _ in frame.ticks():
                pass
            spend(0.02 / count)
            if frame.number == 20:
                loop.stop()

    async def main():
        await asyncio.gather(*(serve(*pair) for pair in enumerate(loops)))

    events = asyncio.SelectorEventLoop(timers)
    events.time = lambda: timers.ns / 1e9
    events.run_until_complete(main())
    events.close()
    assert sum(loop.stats().late_frames for loop in loops) < 0.01 * 20 * count
    assert len(used) == busy
    assert used.total() >= 0.85 * 20 * 300


@pytest.mark.slow
def test_a_job_can_be_awaited_under_trio():
    trio = pytest.importorskip("trio")
    loop, results = Loop(clock=FakeClock()), []

    async def ask():
        results.append(await loop.jobs.spawn(work, loop.clock, 3))
        doomed = loop.jobs.spawn(work, loop.clock, 10**6)
        loop.schedule.once(lambda dt: doomed.cancel(), ticks=2)
        with pytest.raises(RuntimeError, match="it is cancelled"):
            await doomed
        loop.stop()

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(ask)
            async for frame in loop:
                for _ in frame.ticks():
                    pass

    trio.run(main)
    assert results == [3]


def frames_of_a_burst(count, steps, deliver_in, **settings):
    """Return each frame's milliseconds in a game that is busy for 12 of them."""
    loop, frames, ticks = Loop(clock=FakeClock(), **settings), [], []
    for _ in range(count):
        note = lambda result: ticks.append(loop.tick_count)  # noqa: E731
        loop.jobs.spawn(work, loop.clock, steps, deliver_in=deliver_in, on_done=note)

    def draw(frame):
        loop.clock.advance(seconds=0.012)
        frames.append(round(frame.dt * 1000, 1))

    loop.run(draw=draw, ticks=deliver_in + 4)
    assert ticks == [deliver_in] * count
    return frames


@pytest.mark.parametrize(("mode", "worst"), [("interpolated", 21.0), ("locked", 22.2)])
def test_deliver_in_work_that_will_not_fit_is_spread_over_the_frames_before(mode, worst):
    assert max(frames_of_a_burst(20, 40, 12, mode=mode)) == worst


@pytest.mark.parametrize(("count", "steps"), [(10, 40), (1, 450)])
def test_deliver_in_work_that_fits_makes_no_frame_late(count, steps):
    assert max(frames_of_a_burst(count, steps, 12)) == 16.7
