"""Scripts: gameplay that takes time, written from top to bottom as an `async def`.

A script runs on ticks and game time, and has nothing to do with asyncio. Start one with `start`,
on a schedule or a group.

>>> from types import SimpleNamespace
>>> from evenframe import Schedule, script
>>> async def open_door(door):
...     await script.until(lambda: door.unlocked)
...     await script.tween(door, "angle", to=90, seconds=0.5)
...     print("open")
>>> schedule, door = Schedule(tick_rate=10), SimpleNamespace(unlocked=True, angle=0)
>>> opening = schedule.start(open_door, door)
>>> for _ in range(6):
...     schedule.tick()
open
"""

import sys
import warnings
from collections.abc import Awaitable, Callable
from opcode import opmap
from types import CoroutineType
from typing import Any, Never

from evenframe import _checks as checks
from evenframe._state.failures import name_of
from evenframe._state.mistakes import check_callback
from evenframe._tasks.owners import Waitable, current
from evenframe._tasks.periods import length_of
from evenframe._tasks.script import Script
from evenframe._tasks.task import Task
from evenframe._tasks.waits import NEXT_TICK, Delay, Ending, First, Tween, Until, Wait
from evenframe._time.exact import GRAINS, times_down

__all__ = ["Script", "first", "tween", "until", "wait"]

_POP_TOP = opmap["POP_TOP"]
_caller = sys._getframe
# A wait is made for each wake of each script, so the usual ones are kept.
_MOST_KEPT = 1024
_by_ticks: dict[int | None, Delay] = {}
_by_seconds: dict[float, Delay] = {}
# Finding the fraction that a float stands for is slow. These parts of a second hold the usual ones.
_PARTS = 2**10 * 3**2 * 5**6 * 7 * 11


def _check_kept(call: str) -> None:
    """Explain a wait that is thrown away, which the caller's next instruction shows."""
    frame = _caller(2)
    code, at = frame.f_code.co_code, frame.f_lasti + 2
    while not code[at]:  # the interpreter's caches
        at += 2
    if code[at] == _POP_TOP:
        text = f"script.{call}(...) does nothing by itself: write `await script.{call}(...)`"
        if current.script is not None:
            raise TypeError(text)
        warnings.warn(f"{text}, in an async def that start() runs", RuntimeWarning, stacklevel=3)


def _delay(unnamed: tuple[object, ...], ticks: Any, seconds: Any, frames: Any) -> Delay:
    if unnamed:
        raise TypeError(
            f"wait() takes a time with its unit: write wait(seconds={unnamed[0]!r}) or "
            f"wait(ticks={unnamed[0]!r})"
        )
    if frames is not None and ticks is not None:
        raise ValueError(f"give ticks= or frames=, not both ({ticks!r} and {frames!r})")
    count = ticks if frames is None else frames
    if count is None and type(seconds) is float and 1e-6 < seconds < 1e5:
        parts = round(seconds * _PARTS)
        # Any other is rounded down by more than a float's error, so that a tie is still met.
        rounded = int(seconds * 0.999999999999999e30)
        delay = Delay(True, parts * GRAINS // _PARTS if parts / _PARTS == seconds else rounded)
    else:
        timed, length = length_of("tick" if frames is None else "frame", count, seconds)
        delay = Delay(timed, length) if length else NEXT_TICK
    kept: dict[Any, Delay] = _by_ticks if seconds is None else _by_seconds
    if len(kept) >= _MOST_KEPT:
        kept.clear()
    if type(key := count if seconds is None else seconds) in (int, float) or key is None:
        kept[key] = delay
    return delay


def wait(
    *_unnamed: Never,  # only to explain that a time is given by name
    ticks: float | None = None,
    seconds: float | None = None,
    frames: float | None = None,
) -> Awaitable[None]:
    """Sleep for some ticks or game seconds, at no cost. With neither, or 0, until the next tick.

    The remainder is kept, so ten waits of 0.25 s take 2.5 s at any tick rate. In a script on
    `loop.frame_schedule`, `frames=` takes the place of `ticks=`.

    >>> from evenframe import Schedule
    >>> async def blink():
    ...     for _ in range(4):
    ...         await wait(seconds=0.25)
    ...         print(schedule.tick_count)
    >>> schedule = Schedule(tick_rate=10)
    >>> blinking = schedule.start(blink)
    >>> while not blinking.done:
    ...     schedule.tick()
    4
    6
    9
    11
    """
    # A hot path: the usual cases are looked up, and `_check_kept` is called only to complain.
    delay = None
    if not _unnamed and frames is None:
        if seconds is None:
            delay = _by_ticks.get(ticks) if type(ticks) is int or ticks is None else None
        elif ticks is None and (type(seconds) is float or type(seconds) is int):
            delay = _by_seconds.get(seconds)
    if delay is None:
        delay = _delay(_unnamed, ticks, seconds, frames)
    frame = _caller(1)
    code, at = frame.f_code.co_code, frame.f_lasti + 2
    while not (instruction := code[at]):
        at += 2
    if instruction == _POP_TOP:
        _check_kept("wait")
    return delay


def until(condition: Callable[[], Any]) -> Awaitable[Any]:
    """Wait until `condition()` is true, and give that value. It is asked now and on every tick.

    Write `until(guard.sees_player)` or `until(lambda: guard.health < 10)`.
    """
    if not callable(condition):
        hint = "write until(guard.sees_player) or until(lambda: guard.health < 10)"
        raise TypeError(checks.complaint("condition", condition, "a function", hint))
    check_callback(condition)
    _check_kept("until")
    return Until(condition)


def tween(
    obj: object, name: str, *, to: Any, seconds: float, ease: Callable[[float], float] | None = None
) -> Awaitable[None]:
    """Move an attribute to a value over some game seconds, a little on each tick.

    It starts from the value at the `await`, ends exactly on `to`, and keeps its remainder.

    Args:
        obj: What has the attribute.
        name: The attribute's name. It holds a number, a tuple or list, a vector or a NumPy array.
        to: The last value.
        seconds: How long it takes. With 0, the value is set at once.
        ease: Turns the share of the time, from 0 to 1, into the share of the way, such as
            `lambda t: t * t` or any function of pytweening. Left out, the speed is even.
    """
    if not isinstance(name, str):
        hint = 'write tween(guard, "x", ...), not tween(guard, guard.x, ...)'
        raise TypeError(checks.complaint("name", name, "the name of an attribute", hint))
    getattr(obj, name)  # so that a wrong name raises on this line
    grains = times_down(GRAINS, checks.number("seconds", seconds, least=0))
    checks.function("ease", ease, optional=True)
    check_callback(ease, "share")
    if type(to) is not int:
        from evenframe.motion._values import copied  # which loads NumPy

        to = copied("to", to)
    _check_kept("tween")
    return Tween(obj, name, to, grains, ease)


def first(*waits: Awaitable[Any]) -> Awaitable[Any]:
    """Wait for several things, and give the result or the error of the one that ends first.

    The others are cancelled. Of those that end in one tick, the first in the list wins. Each is
    a wait, a tween, a job, a timer, a script, or a call of an `async def`.

    >>> from evenframe import Schedule
    >>> async def listen(keys):
    ...     pressed = await first(until(lambda: keys), wait(seconds=2))
    ...     print(pressed or "too slow")
    >>> schedule = Schedule(tick_rate=1)
    >>> listening = schedule.start(listen, [])
    >>> for _ in range(3):
    ...     schedule.tick()
    too slow
    """
    try:
        if not waits:
            raise TypeError("first() needs something to wait for: write first(a, b)")
        for part in waits:
            if isinstance(part, Task):
                part._check_awaitable()
            elif not isinstance(part, Waitable | CoroutineType):
                hint = _first_hint(part)
                raise TypeError(checks.complaint("each of waits", part, "awaitable", hint))
            elif isinstance(part, CoroutineType) and current.script is None:
                raise RuntimeError(f"first() can only run {name_of(part)}() inside a script")
        _check_kept("first")
    except Exception:
        for part in waits:
            if isinstance(part, CoroutineType):
                part.close()
        raise
    return First(tuple(map(_as_part, waits)))


def _first_hint(part: object) -> str:
    if isinstance(part, list | tuple):
        return "write first(*waits)"
    if callable(part):
        return f"write first({name_of(part)}()) for an async def, or else until({name_of(part)})"
    return "write first(script.wait(...), script.until(...)), with no await inside"


def _as_part(part: Any) -> Wait:
    if isinstance(part, CoroutineType):
        starter: Any = current.script
        return Ending(starter._scope._start(lambda: part, name_of(part), helper=True))
    return part if isinstance(part, Wait) else Ending(part)
