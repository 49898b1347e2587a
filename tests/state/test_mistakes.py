"""A beginner's slips are refused at once, in words that give the cure."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from evenframe import Budget, Loop, Schedule
from evenframe.crowd import Crowd
from evenframe.testing import FakeClock


class Guard:
    def forgetful(self):
        pass

    def think(self, dt):
        pass


def forgetful():
    pass


def think(dt):
    pass


def stepwise(*args):
    yield


async def awaiting(*args):
    pass


async def streaming():
    yield


TAKERS = {
    "dt": lambda loop, fn: loop.schedule.every(fn),
    "dt ": lambda loop, fn: loop.frame_schedule.group("menu").once(fn, seconds=30),
    "result": lambda loop, fn: loop.jobs.spawn(stepwise, on_done=fn),
    "grant": lambda loop, fn: loop.jobs.share(fn),
    "tick": lambda loop, fn: loop.run(fn),
    "frame": lambda loop, fn: loop.run(draw=fn),
    "error": lambda loop, fn: Loop(on_error=fn),
    "error ": lambda loop, fn: Schedule(on_error=fn),
    "error  ": lambda loop, fn: Budget(on_error=fn),
    "indices, dt": lambda loop, fn: Crowd(loop.schedule, fn, size=1, ticks=1),
}


@pytest.fixture
def loop():
    return Loop(clock=FakeClock())


@pytest.mark.parametrize("given", TAKERS)
@pytest.mark.parametrize("fn", [forgetful, Guard().forgetful, lambda: None])
def test_a_callback_without_its_parameter_is_refused_when_it_is_given(loop, given, fn):
    with pytest.raises(TypeError, match=f"called with {given.strip()}, and has too few"):
        TAKERS[given](loop, fn)
    assert loop.jobs.pending == 0
    assert len(list(loop.advance(seconds=0.05).ticks())) == 3  # nothing was added


@pytest.mark.parametrize("given", TAKERS)
@pytest.mark.parametrize(("fn", "cure"), [(stepwise, r"spawn\(stepwise\)"), (awaiting, "with def")])
def test_a_callback_whose_body_would_never_run_is_refused(loop, given, fn, cure):
    with pytest.raises(TypeError, match=f"would not run its body: .*{cure}"):
        TAKERS[given](loop, fn)
    with pytest.raises(TypeError, match=f"would not run its body: .*{cure}"):
        TAKERS[given](loop, partial(fn, "guard"))


def test_a_present_whose_body_would_never_run_is_refused(loop):
    loop.present = forgetful
    with pytest.raises(TypeError, match=r"awaiting\(\) is async"):
        loop.present = awaiting
    assert loop.present is forgetful


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fn", [awaiting, lambda: awaiting(), streaming])
def test_async_work_on_an_executor_fails_and_does_not_pass_for_a_result(fn):
    budget = Budget()
    with ThreadPoolExecutor(1) as executor:
        job = budget.spawn(fn, executor=executor, deliver_in=1)
        with pytest.raises(TypeError, match="is async, which no executor runs"):
            budget.spend(steps=0)
    assert job.state == "failed"


@pytest.mark.parametrize(
    "fn",
    [
        Guard().think, lambda *_: 0, lambda a=0, b=0: 0, partial(think), id,
        partial(Guard.think, Guard()), partial(Guard().think),
    ],
)  # fmt: skip
def test_any_callback_that_can_take_dt_is_accepted(loop, fn):
    task = loop.schedule.once(fn)
    list(loop.advance(seconds=0.02).ticks())
    assert task.done


@pytest.mark.parametrize("call", ["every", "once"])
@pytest.mark.parametrize("words", [(think, 0.5), (0.5, think), (think, "guard")])
def test_a_time_without_its_unit_is_refused(loop, call, words):
    with pytest.raises(TypeError, match=rf"{call}\(\) takes 2 positional arguments"):
        getattr(loop.schedule, call)(*words)


@pytest.mark.parametrize("name", ["pause", "tickrate", "fps", "running", "world"])
def test_a_mistyped_setting_of_the_loop_lists_the_right_ones(loop, name):
    with pytest.raises(AttributeError, match=f"no setting '{name}'.*max_fps.*paused.*tick_rate"):
        setattr(loop, name, 1)


def test_a_subclass_of_the_loop_may_have_attributes_of_its_own():
    class Game(Loop):
        pass

    game = Game()
    game.world = "flat"
    assert game.world == "flat"


def test_schedules_and_budgets_refuse_settings_that_they_do_not_have(loop):
    for part in (loop.schedule, loop.schedule.group("a"), loop.jobs, Budget()):
        with pytest.raises(AttributeError, match="pause"):
            part.pause = True


def warnings_of_a_run(loop, body):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for frame in loop:
            body(frame)
            if frame.number == 300:
                loop.stop()
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("body", [lambda frame: None, lambda frame: frame.ticks()])
@pytest.mark.parametrize(
    "add",
    [
        lambda loop: loop.schedule.every(think),
        lambda loop: loop.schedule.once(think, seconds=1),
        lambda loop: loop.schedule.once(think, ticks=1),
        lambda loop: loop.jobs.spawn(stepwise),
        lambda loop: loop.inputs.push("jump"),
    ],
)
def test_forgetting_to_take_ticks_warns_once(loop, add, body):
    add(loop)
    (message,) = warnings_of_a_run(loop, body)
    assert "for tick in frame.ticks():" in message


def test_frames_alone_a_pause_and_rare_ticks_do_not_warn(loop):
    assert warnings_of_a_run(loop, lambda frame: None) == []
    paused, slow = Loop(clock=FakeClock()), Loop(tick_rate=0.1, clock=FakeClock())
    paused.paused = True
    paused.schedule.every(think)
    slow.schedule.every(think)
    assert warnings_of_a_run(paused, lambda frame: None) == []
    assert warnings_of_a_run(slow, lambda frame: list(frame.ticks())) == []


def test_a_stop_that_comes_before_the_first_run_ends_that_run_alone(loop):
    loop.stop()
    assert next(iter(loop), None) is None
    assert next(iter(loop)).number == 1


@pytest.mark.parametrize("name", ["seed", "sead"])
def test_the_random_source_takes_no_attribute_that_it_would_ignore(name):
    with pytest.raises(AttributeError, match=r"loop.random.seed\("):
        setattr(Loop().random, name, 5)
