"""Each slip that a newcomer makes with scripts is told how to mend it."""

import asyncio
from functools import partial, wraps
from types import SimpleNamespace

import pytest

from evenframe import Schedule, script

GUARD = SimpleNamespace(x=0, name="Ann")


async def patrol(guard=None):
    await script.wait()


def plain():
    raise AssertionError("it must not be called")


def generator():
    yield


@pytest.mark.parametrize(
    ("make", "words"),
    [(patrol, r"start\(patrol, a, b\), not start\(patrol\(a, b\)\)"),
     (lambda: plain, "write `async def plain`"), (lambda: generator, "has a yield in it"),
     (lambda: lambda: patrol(), "is a lambda"), (lambda: 7, "an async def function")],
)  # fmt: skip
def test_start_refuses_what_is_no_async_def(make, words):
    schedule = Schedule()
    with pytest.raises(TypeError, match=words):
        schedule.start(make())
    assert schedule.tasks() == []


def test_start_takes_partials_decorated_functions_and_callable_objects():
    class Patrol:
        async def __call__(self):
            pass

    schedule = Schedule()
    for fn in (partial(patrol, GUARD), wraps(patrol)(lambda: patrol()), Patrol()):
        schedule.start(fn)
    assert len(schedule.tasks()) == 3


def test_an_async_def_given_as_a_task_is_pointed_to_start():
    with pytest.raises(TypeError, match=r"start\(patrol\)"):
        Schedule().once(patrol)


async def no_await():
    while True:
        script.wait(seconds=1)


async def no_await_for_a_tween():
    script.tween(GUARD, "x", to=1, seconds=1)


async def no_await_in_a_test():
    if script.until(plain):
        pass


async def asyncio_sleep():
    await asyncio.sleep(1)


async def asyncio_yield():
    await asyncio.sleep(0)


async def asyncio_event():
    await asyncio.Event().wait()


@pytest.mark.parametrize("in_asyncio", [False, True])
@pytest.mark.parametrize(
    ("fn", "words"),
    [(no_await, r"write `await script.wait"), (no_await_for_a_tween, "await script.tween"),
     (no_await_in_a_test, "write `await` before it"), (asyncio_sleep, "not on asyncio"),
     (asyncio_yield, "not on asyncio"), (asyncio_event, "not on asyncio")],
)  # fmt: skip
def test_a_slip_in_a_script_raises_with_its_fix(fn, words, in_asyncio):
    schedule = Schedule()
    schedule.start(fn)

    async def main():
        schedule.tick()

    with pytest.raises(TypeError, match=words):
        asyncio.run(main()) if in_asyncio else schedule.tick()


def test_a_wait_outside_a_script_is_explained():
    schedule = Schedule()
    schedule.once(lambda dt: exec("script.wait(seconds=1)"))
    with pytest.warns(RuntimeWarning, match="in an async def that start"):
        schedule.tick()
    with pytest.raises(RuntimeError, match="only be awaited in a script"):
        asyncio.run(patrol())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda s: script.wait(2), "positional argument"),
        (lambda s: script.wait(seconds=-1), "at least 0"),
        (lambda s: script.wait(seconds=[1]), "a finite number"),
        (lambda s: script.wait(ticks=1, seconds=1), "not both"),
        (lambda s: script.until(GUARD.x > 3), r"until\(lambda"),
        (lambda s: script.until(patrol), "is async"),
        (lambda s: script.tween(GUARD, GUARD.x, to=1, seconds=1), "name of an attribute"),
        (lambda s: script.tween(GUARD, "y", to=1, seconds=1), "no attribute 'y'"),
        (lambda s: script.tween(GUARD, "name", to=1, seconds=1), "a number, tuple"),
        (lambda s: script.tween(GUARD, "x", to=(1, 2), seconds=1), "shaped like"),
        (lambda s: script.tween(GUARD, "x", to=1, seconds=1, ease="out"), "a function"),
        (lambda s: script.first(), "needs something"),
        (lambda s: script.first([script.wait()]), r"first\(\*waits\)"),
        (lambda s: script.first(patrol(), patrol), r"first\(patrol\(\)\)"),
        (lambda s: s.every(abs), "never ends by itself"),
        (lambda s: script.first(s.repeat(abs, ticks=1)), "never ends by itself"),
        (lambda s: s.tasks()[0], "awaits itself"),
    ],
)
def test_a_bad_wait_raises_at_its_await(make, words):
    schedule = Schedule()

    async def waiter():
        with pytest.raises((TypeError, ValueError, AttributeError, RuntimeError), match=words):
            await make(schedule)

    started = schedule.start(waiter)
    schedule.tick()
    assert started.why() == "ended: done"
