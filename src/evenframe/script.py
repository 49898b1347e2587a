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
from types import CoroutineType, GeneratorType
from typing import Any, Literal

from evenframe import _checks as checks
from evenframe._checks import check_callback, name_of
from evenframe._tasks.owners import Cancelled, Waitable, current
from evenframe._tasks.periods import length_of
from evenframe._tasks.script import Script
from evenframe._tasks.task import Task
from evenframe._tasks.tween import Tween, copy_of, is_color
from evenframe._tasks.waits import (
    NEXT_TICK,
    All,
    Delay,
    Emission,
    Ending,
    First,
    Signal,
    Until,
    Wait,
)
from evenframe._time.exact import GRAINS, times_down

__all__ = ["Cancelled", "Script", "Signal", "all", "first", "tween", "until", "wait"]

_POP_TOP = opmap["POP_TOP"]
_caller = sys._getframe
# A wait is made for each wake of each script, so the usual ones are kept.
_MOST_KEPT = 1024
_by_ticks: dict[int | None, Delay] = {}
_by_seconds: dict[float, Delay] = {}
# Finding the fraction that a float stands for is slow. These parts of a second hold the usual ones.
_PARTS = 2**10 * 3**2 * 5**6 * 7 * 11


def _check_kept(call: str, depth: int = 2) -> None:
    """Explain a wait that is thrown away, which the caller's next instruction shows."""
    frame = _caller(depth)
    code, at = frame.f_code.co_code, frame.f_lasti + 2
    while not code[at]:  # the interpreter's caches
        at += 2
    if code[at] == _POP_TOP:
        text = f"script.{call}(...) does nothing by itself: write `await script.{call}(...)`"
        if current.script is not None:
            raise TypeError(text)
        text += ", in an async def that start() runs"
        warnings.warn(text, RuntimeWarning, stacklevel=depth + 1)


def _delay(ticks: Any, seconds: Any, frames: Any) -> Delay:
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
    *, ticks: float | None = None, seconds: float | None = None, frames: float | None = None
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
    if frames is None:
        if seconds is None:
            delay = _by_ticks.get(ticks) if type(ticks) is int or ticks is None else None
        elif ticks is None and (type(seconds) is float or type(seconds) is int):
            delay = _by_seconds.get(seconds)
    if delay is None:
        delay = _delay(ticks, seconds, frames)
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
    obj: object,
    name: str,
    *,
    to: Any,
    seconds: float,
    ease: Callable[[float], float] | None = None,
    angle: Literal["degrees", "radians"] | None = None,
) -> Awaitable[None]:
    """Move an attribute to a value over some game seconds, a little on each tick.

    It starts from the value at the `await`, ends exactly on `to`, and keeps its remainder.

    Args:
        obj: What has the attribute.
        name: The attribute's name. It holds a number, a tuple or list, a vector, a NumPy array or
            a `pygame.Color`.
        to: The last value. For a `Color` it is anything that makes one, such as `"red"`.
        seconds: How long it takes. With 0, the value is set at once.
        ease: Turns the share of the time, from 0 to 1, into the share of the way, such as
            `lambda t: t * t` or any function of pytweening. Left out, the speed is even.
        angle: `"degrees"` or `"radians"`, to turn the shorter way round. On the way, the value is
            from 0 to below a full turn.
    """
    if not isinstance(name, str):
        hint = 'write tween(guard, "x", ...), not tween(guard, guard.x, ...)'
        raise TypeError(checks.complaint("name", name, "the name of an attribute", hint))
    value = getattr(obj, name)  # so that a wrong name raises on this line
    grains = times_down(GRAINS, checks.number("seconds", seconds, least=0))
    checks.function("ease", ease, optional=True)
    check_callback(ease, "share")
    if angle is not None:
        checks.choice("angle", angle, ("degrees", "radians"))
    if is_color(value):
        if angle is not None:
            raise ValueError(f"{name!r} is a Color, which does not turn: leave angle= out")
        to = _as_color(type(value), to)
    elif is_color(to) and isinstance(value, tuple | list):
        to = tuple(to)[: len(value)]
    elif type(to) is not int:
        to = copy_of("to", to)
    _check_kept("tween")
    return Tween(obj, name, to, grains, ease, angle)


def _as_color(color: type, to: object) -> Any:
    try:
        return color(to)
    except (TypeError, ValueError):
        hint = 'write to="red" or to=(255, 0, 0)'
        raise ValueError(checks.complaint("to", to, "a colour", hint)) from None


def first(*waits: Awaitable[Any]) -> Awaitable[Any]:
    """Wait for several things, and give the result or the error of the one that ends first.

    The others are cancelled. Of those that end in one tick, the first in the list wins. Each is
    a wait, a tween, a signal, a job, a timer, a script, or a call of an `async def`.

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
    if not waits:
        raise TypeError("first() needs something to wait for: write first(a, b)")
    return First(_parts("first", waits))


def all(*waits: Awaitable[Any]) -> Awaitable[list[Any]]:
    """Wait for several things side by side, and give the list of their results, in order.

    They are of the kinds that `first` takes. If one raises an error, so does the `await`, and the
    others are cancelled.

    >>> from evenframe import Schedule
    >>> async def cook(dish, seconds):
    ...     await wait(seconds=seconds)
    ...     return dish
    >>> async def dinner():
    ...     print(await all(cook("rice", 2), cook("egg", 1)))
    >>> schedule = Schedule(tick_rate=1)
    >>> cooking = schedule.start(dinner)
    >>> for _ in range(3):
    ...     schedule.tick()
    ['rice', 'egg']
    """
    return All(_parts("all", waits))


def _parts(call: str, waits: tuple[Any, ...]) -> tuple[Wait, ...]:
    """Check what `first` or `all` was given, and start the calls among it as helpers."""
    try:
        for part in waits:
            if isinstance(part, Task):
                part._check_awaitable()
            elif not isinstance(part, Waitable | CoroutineType):
                hint = _hint(call, part)
                raise TypeError(checks.complaint("each of waits", part, "awaitable", hint))
            elif isinstance(part, CoroutineType) and current.script is None:
                raise RuntimeError(f"{call}() can only run {name_of(part)}() inside a script")
        _check_kept(call, depth=3)
    except Exception:
        for part in waits:
            if isinstance(part, CoroutineType):
                part.close()  # or Python would also warn that it was never awaited
        raise
    return tuple(map(_as_wait, waits))


def _hint(call: str, part: object) -> str:
    if isinstance(part, list | tuple | GeneratorType):
        return f"write {call}(*waits)"
    if callable(part):
        return f"write {call}({name_of(part)}()) for an async def, or else until({name_of(part)})"
    return f"write {call}(script.wait(...), script.until(...)), with no await inside"


def _as_wait(part: Any) -> Wait:
    if isinstance(part, CoroutineType):
        starter: Any = current.script
        return Ending(starter._scope._start(lambda: part, name_of(part), helper=True))
    if isinstance(part, Signal):
        return Emission(part)
    return part if isinstance(part, Wait) else Ending(part)
