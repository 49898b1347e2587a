"""Scripts beside jobs, the profiler and rollback."""

import pytest

from evenframe import Budget, Loop, Schedule, script
from evenframe.profiling import Profiler
from evenframe.saving import resumable
from evenframe.testing import FakeClock, check_determinism


def search(log, steps):
    try:
        yield from range(steps)
        return 10 // steps
    finally:
        log.append(steps)


@pytest.fixture
def loop():
    return Loop(10, mode="unpaced", clock=FakeClock())


def test_a_script_gets_a_jobs_result_or_error_on_the_tick_of_its_delivery(loop):
    async def ask():
        found = await loop.jobs.spawn(search, [], 5, deliver_in=3)
        try:
            await loop.jobs.spawn(search, [], 0)
        except ZeroDivisionError:
            return found, loop.tick_count

    asking = loop.schedule.start(ask)
    loop.run(ticks=9)
    assert asking.result() == (2, 5)


@pytest.mark.parametrize("end", ["return", "raise", "cancel", "group", "first"])
def test_a_scripts_job_ends_with_it(end):
    loop, log = Loop(10, mode="unpaced", on_error=id), []
    group = loop.schedule.group("g")

    async def ask():
        job = loop.jobs.spawn(search, log, 10**9)
        await script.first(job if end == "first" else script.until(bool), script.wait(ticks=3))
        if end == "raise":
            raise KeyError
        if end != "return":
            await script.wait(ticks=99)

    asking = group.start(ask)
    loop.run(ticks=3)
    assert log == []
    {"cancel": asking.cancel, "group": group.cancel}.get(end, int)()
    loop.run(ticks=1)
    assert (log, loop.jobs.pending) == ([10**9], 0)


def test_a_scripts_job_pauses_with_it_and_one_with_an_owner_outlives_it(loop):
    level, jobs = loop.schedule.group("level"), []

    async def ask():
        jobs.append(loop.jobs.spawn(search, [], 10**9, owner=level))
        jobs.append(loop.jobs.spawn(search, [], 10**9))
        await jobs[1]

    asking = loop.schedule.start(ask)
    loop.run(ticks=2)
    asking.paused, best = True, jobs[1].best
    loop.run(ticks=2)
    assert jobs[1].best == best
    assert asking.why().endswith("for job 'search'")
    asking.cancel()
    assert [job.done for job in jobs] == [False, True]


def test_a_schedule_and_a_budget_that_work_alone_work_together():
    schedule, budget = Schedule(), Budget()

    async def ask():
        return await budget.spawn(search, [], 2)

    asking = schedule.start(ask)
    for _ in range(3):
        schedule.tick()
        budget.spend(steps=9)
    assert asking.result() == 5


def test_a_recorded_script_may_not_wait_for_the_frames(loop, tmp_path):
    replay = pytest.importorskip("evenframe.replay")

    async def load():
        await loop.frame_schedule.once(abs, frames=3)

    loop.schedule.start(load)
    with (
        replay.record(loop, tmp_path / "game.replay"),
        pytest.raises(RuntimeError, match="not part of this simulation"),
    ):
        loop.run(ticks=2)


def test_the_profiler_names_a_slow_script():
    clock = FakeClock()
    loop = Loop(clock=clock)

    async def patrol():
        await script.wait(ticks=5)
        clock.advance(seconds=0.1)

    loop.schedule.group("guard").start(patrol)
    with Profiler(loop, time_tasks=True) as profiler:
        loop.run(ticks=20)
    assert "script" in str(profiler.hitches[0])
    assert "patrol" in str(profiler.hitches[0])


def test_a_rollback_brings_back_a_scripts_place_and_its_lists_and_runs_no_finally():
    pytest.importorskip("msgspec")
    games = []

    class Counter:
        def __init__(self, loop):
            self.said = []  # which is not rolled back
            loop.schedule.start(self.count)
            games.append(self)

        @resumable
        async def count(self):
            left = [1, 2, 3]
            try:
                while left:
                    self.said.append(left.pop())
                    await script.wait()
            finally:
                self.said.append("end")

        update = save = load = state = lambda self, *given: 0

    check_determinism(Counter, ticks=4, rollback=2, frame_rates=(), processes=0, saves=False)
    assert games[-1].said == [3, 2, 3, 2, 1, "end", 1, "end"]


def test_what_cannot_roll_back_is_refused_when_it_starts_or_is_awaited(loop):
    net = pytest.importorskip("evenframe.net")

    async def plain():
        await script.wait()

    @resumable
    async def caller():
        await plain()

    with net.Session(loop, players=1, local=0, world={}):
        with pytest.raises(RuntimeError, match=r"'plain' cannot be rolled back.*@resumable"):
            loop.schedule.start(plain)
        loop.schedule.start(caller)
        with pytest.raises(TypeError, match="plain"):
            loop.run(ticks=2)
    assert loop.schedule.tasks() == []
