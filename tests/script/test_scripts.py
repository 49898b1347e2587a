"""What scripts wait for, and how they end."""

import asyncio
import gc
import inspect
from types import SimpleNamespace

import numpy as np
import pytest

from evenframe import Loop, Schedule, script
from evenframe.testing import FakeClock


def run(schedule, ticks):
    for _ in range(ticks):
        schedule.tick()


def finish(schedule, fn, *args):
    """Return a script's result, and the tick on which it ended."""
    started = schedule.start(fn, *args)
    while not started.done:
        schedule.tick()
        assert schedule.tick_count < 1000
    return started.result(), schedule.tick_count


async def sleep(log, name, ticks=10**6):
    try:
        await script.wait(ticks=ticks)
        return name
    finally:
        log.append(name)


async def fail(ticks):
    await script.wait(ticks=ticks)
    raise KeyError("lost")


@pytest.mark.parametrize(
    ("count", "length", "ticks"),
    [(10, {"seconds": 0.25}, 25), (100, {"seconds": 0.01}, 10), (4, {"ticks": 2.5}, 10),
     (3, {}, 3), (3, {"seconds": 0}, 3), (3, {"ticks": 2}, 6)],
)  # fmt: skip
def test_waits_keep_their_remainder(count, length, ticks):
    async def sleeper():
        for _ in range(count):
            await script.wait(**length)

    assert finish(Schedule(10), sleeper) == (None, 1 + ticks)


def test_scripts_run_after_the_before_tasks_and_the_oldest_first():
    schedule, log = Schedule(), []

    async def say(name, ticks):
        for _ in range(6 // ticks):
            await script.wait(ticks=ticks)
        log.append(name)

    schedule.once(lambda dt: log.append("after"), ticks=7, stage="after")
    for name, ticks in (("a", 1), ("b", 6), ("c", 2)):
        schedule.start(say, name, ticks)
    schedule.once(lambda dt: log.append("before"), ticks=7, priority=-9)
    run(schedule, 7)
    assert log == ["before", "a", "b", "c", "after"]


def test_until_gives_the_value_on_the_tick_that_it_is_true():
    schedule = Schedule()

    async def watch():
        await script.until(lambda: True)
        return await script.until(lambda: schedule.tick_count > 3 and "seen")

    assert finish(schedule, watch) == ("seen", 4)


def test_a_script_that_never_really_waits_does_not_hang_the_game():
    schedule, turns = Schedule(), []

    async def spin():
        while True:
            turns.append(await script.until(lambda: True))

    schedule.start(spin)
    run(schedule, 2)
    assert len(turns) == 19_999


def test_tweens_in_a_row_move_evenly_and_end_exactly():
    schedule, guard, seen = Schedule(10), SimpleNamespace(x=0), []

    async def walk():
        for x in (25, 50):
            await script.tween(guard, "x", to=x, seconds=0.25)

    schedule.start(walk)
    schedule.every(lambda dt: seen.append(guard.x), stage="after")
    run(schedule, 7)
    assert seen == [0, 10, 20, 30, 40, 50, 50]


@pytest.mark.parametrize("kind", [tuple, list, np.array])
def test_a_tween_takes_sequences_and_an_ease(kind):
    schedule, thing = Schedule(2), SimpleNamespace(at=kind([0, 8]))

    async def move():
        await script.tween(thing, "at", to=(4, 0), seconds=1, ease=lambda t: t * t)

    schedule.start(move)
    run(schedule, 2)
    assert list(thing.at) == [1, 6]
    schedule.tick()
    assert (list(thing.at), type(thing.at)) == ([4, 0], type(kind([0])))


def test_a_script_gets_the_result_of_a_script_or_a_timer_in_the_same_tick():
    schedule = Schedule()

    async def both():
        name = await schedule.start(sleep, [], "child", 2)
        return name, await schedule.once(lambda dt: 42, ticks=2), schedule.tick_count

    assert finish(schedule, both) == (("child", 42, 6), 6)


def test_a_script_waits_for_the_last_firing_of_a_countdown():
    schedule = Schedule()

    async def burst():
        return await schedule.repeat(lambda dt: schedule.tick_count, ticks=2, times=3)

    assert finish(schedule, burst) == (7, 7)


@pytest.mark.parametrize(
    "make", [lambda s: s.start(fail, 1), lambda s: s.once(lambda dt: {}["lost"])]
)
def test_an_awaited_error_goes_to_the_waiter_alone(make):
    schedule = Schedule()

    async def catch():
        try:
            await make(schedule)
        except KeyError as error:
            return error.args

    assert finish(schedule, catch)[0] == ("lost",)


@pytest.mark.parametrize("make", [lambda s: s.start(fail, 9), lambda s: s.once(abs, ticks=9)])
def test_awaiting_what_is_cancelled_raises(make):
    schedule = Schedule()
    doomed = make(schedule)
    schedule.once(lambda dt: doomed.cancel(), ticks=3)

    async def catch():
        with pytest.raises(RuntimeError, match="was cancelled"):
            await doomed

    assert finish(schedule, catch) == (None, 3)


def test_an_error_that_nobody_takes_is_named_and_stops_no_other_script():
    schedule, log = Schedule(), []
    failing = schedule.group("room17").start(fail, 1)
    schedule.start(sleep, log, "other", 1)
    with pytest.raises(KeyError) as caught:
        run(schedule, 2)
    assert caught.value.__notes__ == ["raised by script 'fail' of group 'room17' on tick 2"]
    assert (log, failing.why()) == (["other"], "ended: failed")


def test_an_error_is_not_lost_with_the_script_that_awaited_it():
    schedule = Schedule()
    failing = schedule.start(fail, 1)

    async def waiter():
        await failing

    waiting = schedule.start(waiter)
    schedule.tick()
    waiting.paused = True
    schedule.tick()
    waiting.cancel()
    with pytest.raises(KeyError):
        schedule.tick()


def test_first_gives_the_winners_result_and_ends_the_losers():
    schedule, log, thing = Schedule(10), [], SimpleNamespace(x=0)
    timer, other = schedule.once(abs, ticks=99), schedule.start(sleep, log, "other")

    async def race():
        moving = script.tween(thing, "x", to=10, seconds=1)
        won = await script.first(moving, timer, other, sleep(log, "slow"), sleep(log, "quick", 3))
        log.append(thing.x)
        await script.wait(ticks=2)
        return won

    assert finish(schedule, race) == ("quick", 6)
    assert (log, thing.x, timer.done) == (["quick", "other", "slow", 3], 3, True)


def test_a_script_follows_its_own_pause_and_its_groups_pause_and_scale():
    schedule = Schedule(10)
    group = schedule.group("g")

    async def sleeper():
        await script.first(helper(), script.wait(seconds=9))

    async def helper():
        await script.wait(seconds=1)

    sleeping = group.start(sleeper)
    for thing, name, value, back in [
        (group, "paused", True, False), (sleeping, "paused", True, False),
        (group, "time_scale", 0, 1), (group, "time_scale", 0.5, 1),
    ]:  # fmt: skip
        schedule.tick()
        setattr(thing, name, value)
        run(schedule, 4)
        setattr(thing, name, back)
    run(schedule, 4)
    assert (sleeping.done, sleeping.remaining) == (False, 8.1)
    schedule.tick()
    assert sleeping.done


@pytest.mark.parametrize("victim", ["itself", "its group", "its parent"])
def test_a_script_may_end_itself_and_its_finally_runs_once(victim):
    schedule, log, handles = Schedule(), [], {}
    group = handles["its group"] = schedule.group("unit")

    async def unit():
        try:
            group.start(sleep, log, "child")
            await script.wait(ticks=2)
            handles[victim].cancel()
            log.append("goes on")
            await script.wait()
            log.append("too far")
        finally:
            log.append("finally")

    async def parent():
        handles["itself"] = group.start(unit)
        await script.wait(ticks=99)

    handles["its parent"] = schedule.start(parent)
    run(schedule, 9)
    handles["itself"].cancel()
    assert log == ["child", "goes on", "finally"]
    assert handles["itself"].why() == "ended: cancelled"


def test_what_a_script_started_ends_when_it_returns_however_deep():
    schedule, log = Schedule(), []

    async def chain(depth):
        await (schedule.start(chain, depth - 1) if depth else sleep(log, "last"))

    async def root():
        schedule.start(chain, 1500)
        await script.wait(ticks=1600)

    schedule.start(root)
    run(schedule, 1601)
    assert (log, schedule.tasks()) == (["last"], [])


def test_a_finally_that_awaits_is_cut_short_and_explained():
    schedule = Schedule()

    async def stubborn():
        try:
            await script.wait(ticks=9)
        finally:
            await script.wait()

    started = schedule.start(stubborn)
    schedule.tick()
    started.cancel()
    with pytest.raises(RuntimeError, match="`finally` cannot wait"):
        schedule.tick()


def test_ctrl_c_ends_the_script_that_it_strikes_and_no_other_loses_its_step():
    schedule, log = Schedule(), []

    async def struck():
        raise KeyboardInterrupt

    async def other():
        log.append(schedule.tick_count)

    started = [schedule.start(struck), schedule.start(other)]
    with pytest.raises(KeyboardInterrupt):
        schedule.tick()
    schedule.tick()
    assert (log, started[0].done) == ([1], True)


def test_why_gives_the_line_of_the_innermost_await():
    schedule = Schedule(10)
    group = schedule.group("g")

    async def outer():
        await sleep([], "inner", 5)

    started = group.start(outer)
    assert started.why().startswith("waiting to begin")
    run(schedule, 2)
    group.paused = True
    line = inspect.getsourcelines(sleep)[1] + 2
    assert started.why() == (
        f"paused with its group 'g', waiting at test_scripts.py:{line} for 4 more ticks"
    )


def test_a_menu_script_runs_while_the_game_is_paused_and_its_level_outlives_it():
    loop, log = Loop(max_fps=10, clock=FakeClock()), []
    loop.paused = True

    async def menu():
        await script.wait(frames=2)
        await script.wait(seconds=0.5)
        loop.paused = False
        return loop.schedule.start(level)

    async def level():
        log.append(loop.frame_schedule.tick_count)
        loop.stop()

    loop.frame_schedule.start(menu)
    loop.run()
    assert log[0] in (8, 9)


def test_an_asyncio_task_can_await_a_script():
    async def main():
        schedule = Schedule()
        waiter = asyncio.ensure_future(schedule.start(sleep, [], "done", 2))
        for _ in range(5):
            await asyncio.sleep(0)
            schedule.tick()
        return await waiter

    assert asyncio.run(main()) == "done"


def test_a_script_that_never_began_is_dropped_without_a_warning(recwarn):
    Schedule().start(fail, 1)
    gc.collect(1)
    assert not recwarn.list


@pytest.mark.slow
def test_a_fork_whose_script_never_began_is_dropped_without_a_warning(recwarn):
    saving = pytest.importorskip("evenframe.saving")

    @saving.resumable
    async def idle():
        await script.wait()

    loop = Loop()
    loop.schedule.start(idle)
    gc.collect()
    saving.fork(loop, {})
    gc.collect()
    assert not recwarn.list


def test_a_script_that_has_not_begun_still_runs_after_a_restore():
    saving = pytest.importorskip("evenframe.saving")

    @saving.resumable
    async def answer():
        return 42

    loop = Loop(mode="unpaced")
    started = loop.schedule.start(answer)
    saving.snapshot(loop, {}).restore()
    gc.collect()
    loop.run(ticks=1)
    assert started.result() == 42
