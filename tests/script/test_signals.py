"""`Signal`, `all`, `Cancelled`, and tweens of angles and colours."""

import copy
from types import SimpleNamespace

import pytest

from evenframe import Budget, Loop, Schedule, replay, script


def run(schedule, ticks):
    for _ in range(ticks):
        schedule.tick()


def started(schedule, make):
    """Start a script that awaits one thing, and returns the tick and the result."""

    async def waiter():
        result = await make()
        return schedule.tick_count, result

    return schedule.start(waiter)


async def after(ticks, value):
    await script.wait(ticks=ticks)
    return value


def test_a_signal_wakes_all_that_wait_with_its_value_the_oldest_first():
    schedule, alarm, heard = Schedule(), script.Signal(), []

    async def guard(name, delay):
        await script.wait(ticks=delay)
        heard.append((name, await alarm, schedule.tick_count))

    for name, delay in (("old", 2), ("young", 1), ("late", 9)):
        schedule.start(guard, name, delay)
    schedule.once(lambda dt: alarm.emit("gate"), ticks=5)
    run(schedule, 20)
    assert heard == [("old", "gate", 5), ("young", "gate", 5)]


def test_a_woken_script_keeps_the_first_value_and_a_paused_one_gets_it_later():
    schedule, alarm = Schedule(), script.Signal()
    awake, paused = started(schedule, lambda: alarm), started(schedule, lambda: alarm)
    schedule.tick()
    assert awake.why().endswith("for a signal")
    paused.paused = True
    alarm.emit(1)
    alarm.emit(2)
    run(schedule, 3)
    paused.paused = False
    schedule.tick()
    assert (awake.result(), paused.result()) == ((2, 1), (5, 1))


def test_a_signal_that_loses_a_race_still_serves_others():
    schedule, alarm = Schedule(), script.Signal()
    racer = started(schedule, lambda: script.first(alarm, script.wait(ticks=2)))
    patient = started(schedule, lambda: script.first(alarm, script.wait(ticks=99)))
    started(schedule, lambda: alarm).cancel()
    run(schedule, 4)
    assert repr(alarm) == "<Signal that 1 scripts wait for>"
    alarm.emit("now")
    schedule.tick()
    assert (racer.result(), patient.result()) == ((3, None), (5, "now"))


def test_scripts_that_signal_each_other_for_ever_do_not_hang_the_tick():
    schedule, ping, pong = Schedule(), script.Signal(), script.Signal()

    async def player(mine, theirs):
        while True:
            theirs.emit()
            await mine

    players = [schedule.start(player, ping, pong), schedule.start(player, pong, ping)]
    schedule.tick()
    assert not any(one.done for one in players)


def test_drawing_may_not_signal_a_recorded_script(tmp_path):
    pytest.importorskip("msgspec")
    loop, alarm = Loop(mode="unpaced"), script.Signal()
    waiting = started(loop.schedule, lambda: alarm)
    with replay.record(loop, tmp_path / "game.replay"):
        for frame in loop:
            list(frame.ticks())
            with pytest.raises(RuntimeError, match="only a tick or a job"):
                alarm.emit()
            if loop.tick_count == 2:
                loop.stop()
    assert not waiting.done


def test_a_deep_copy_has_its_own_signal_unless_a_loops_script_waits_for_it():
    loop, alarm = Loop(mode="unpaced"), script.Signal()
    assert copy.deepcopy(alarm) is not alarm
    started(loop.schedule, lambda: alarm)
    loop.run(ticks=1)
    assert copy.deepcopy(alarm) is alarm


def test_all_gives_each_result_in_order_when_the_last_has_come():
    schedule, alarm, brief = Schedule(10), script.Signal(), iter([0, "seen"])
    timer = schedule.once(lambda dt: "rang", ticks=3)
    waits = script.until(lambda: next(brief)), alarm, timer, script.wait(seconds=0.2)
    waiting = started(schedule, lambda: script.all(after(5, "slow"), *waits))
    schedule.once(lambda dt: alarm.emit("heard"), ticks=2)
    run(schedule, 4)
    assert waiting.why().endswith("for script 'after'")
    run(schedule, 4)
    assert waiting.result() == (6, ["slow", "seen", "heard", "rang", None])


def test_all_of_nothing_is_over_at_once():
    waiting = started(schedule := Schedule(), script.all)
    schedule.tick()
    assert waiting.result() == (1, [])


def test_all_keeps_the_remainder_of_its_longest_wait():
    schedule = Schedule(10)

    async def beat():
        for _ in range(10):
            await script.all(script.wait(seconds=0.21), script.wait(seconds=0.25))
        return schedule.tick_count

    beating = schedule.start(beat)
    schedule.tick()
    assert beating.remaining == 0.25
    run(schedule, 30)
    assert beating.result() == 26


def test_an_error_in_all_is_raised_once_and_cancels_the_rest():
    schedule = Schedule()
    slow = schedule.start(after, 50, None)
    failing = schedule.once(lambda dt: 1 / 0, ticks=2)
    waiting = started(schedule, lambda: script.all(slow, failing))
    schedule.tick()
    with pytest.raises(ZeroDivisionError):
        schedule.tick()
    assert (waiting.done, slow.why()) == (True, "ended: cancelled")
    run(schedule, 2)


def test_the_loser_of_a_race_inside_all_is_cancelled_when_that_race_ends():
    schedule = Schedule()
    loser, last = schedule.once(abs, ticks=50), schedule.start(after, 9, "last")
    waiting = started(schedule, lambda: script.all(script.first(loser, after(2, "won")), last))
    run(schedule, 3)
    assert (loser.done, last.done) == (True, False)
    run(schedule, 7)
    assert waiting.result() == (10, ["won", "last"])


def test_all_explains_a_list_and_a_missing_await():
    with pytest.raises(TypeError, match=r"write all\(\*waits\)"):
        assert script.all([script.wait()])

    async def forgetful():
        script.all(script.wait())

    (schedule := Schedule()).start(forgetful)
    with pytest.raises(TypeError, match=r"await script.all"):
        schedule.tick()


@pytest.mark.parametrize("kind", ["script", "timer", "job"])
def test_awaiting_what_was_cancelled_raises_cancelled(kind):
    schedule = Schedule()
    target = {
        "script": lambda: schedule.start(after, 9, None),
        "timer": lambda: schedule.once(abs, ticks=9),
        "job": lambda: Budget().spawn(lambda: (yield)),
    }[kind]()
    started(schedule, lambda: target)
    schedule.tick()
    target.cancel()
    with pytest.raises(script.Cancelled, match="has no result"):
        schedule.tick()
    assert issubclass(script.Cancelled, RuntimeError)


def tweened(first, **how):
    schedule, thing, seen = Schedule(4), SimpleNamespace(value=first), []
    started(schedule, lambda: script.tween(thing, "value", seconds=1, **how))
    for _ in range(5):
        schedule.tick()
        seen.append(thing.value)
    return seen


def test_an_angle_turns_the_shorter_way_and_ends_exactly():
    assert tweened(350, to=30, angle="degrees") == [350, 0, 10, 20, 30]
    assert tweened(10, to=-30, angle="degrees") == [10, 0, 350, 340, -30]
    assert tweened(0.5, to=6, angle="radians")[1] < 0.5
    with pytest.raises(ValueError, match="angle"):
        tweened(0, to=1, angle="turns")


@pytest.mark.parametrize("to", ["red", (255, 0, 0), "#ff0000"])
def test_a_colour_stays_a_colour_and_in_range_under_a_curve_that_overshoots(to):
    color = pytest.importorskip("pygame").Color
    seen = tweened(first := color(55, 100, 0, 155), to=to, ease=lambda t: 2 * t)
    assert set(map(type, seen)) == {color}
    assert list(map(tuple, seen[1:])) == [(155, 50, 0, 205), *[(255, 0, 0, 255)] * 3]
    assert tuple(first) == (55, 100, 0, 155)


def test_a_tuple_can_go_to_a_colour_and_a_colour_only_to_a_colour():
    color = pytest.importorskip("pygame").Color
    assert tweened((0, 0, 0), to=color(100, 0, 0))[2] == (50, 0, 0)
    with pytest.raises(ValueError, match="to must be a colour"):
        tweened(color("red"), to=(300, 0, 0))
    with pytest.raises(ValueError, match="does not turn"):
        tweened(color("red"), to="blue", angle="degrees")
