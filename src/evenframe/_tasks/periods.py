"""What a task asks for, checked and made exact: its period or delay, and its options."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from evenframe import _checks as checks
from evenframe._time.exact import GRAINS, times_down

STAGES = ("before", "after")
_COST_UNITS = 10**9
Ticks = int | Fraction
MOST_IN_A_TICK = 10_000  # firings of a countdown, or steps of a script: more is a mistake


@dataclass(frozen=True, slots=True)  # slots are read faster than a named tuple's fields
class Period:
    """How often a task runs: by its scope's game time if `timed`, and else by ticks."""

    timed: bool
    grains: int  # of a second if timed, else of a tick
    ticks: Ticks  # if timed, at the tick rate of the day and unscaled
    rank: float  # the period as a float, which is quick to hash and compare
    step: int  # the period if it is a whole number of ticks and not timed, else 0
    label: str  # equal for equal periods, and its hash is cached


@dataclass(frozen=True, slots=True)
class Options:
    """The settings of a task that never change. Equal ones are shared between tasks."""

    stage: int
    urgency: float  # minus the priority, so that it sorts first
    cost: int
    name: str | None = None
    after: tuple[Any, ...] = ()


def count_in(unit: str, ticks: float | None, frames: float | None) -> float | None:
    """Return the count in a schedule's unit, and refuse one in the other unit."""
    if unit == "tick":
        if frames is not None:
            raise TypeError(f"frames={frames!r} is for loop.frame_schedule: write ticks= here")
        return ticks
    if ticks is not None:
        raise TypeError(f"ticks={ticks!r} is for loop.schedule: write frames= here")
    return frames


def _refuse_both(unit: str, count: object, seconds: object) -> None:
    if count is not None and seconds is not None:
        raise ValueError(f"give {unit}s= or seconds=, not both ({count!r} and {seconds!r})")


@lru_cache(maxsize=4096, typed=True)
def _period(unit: str, count: Any, seconds: Any, rate: tuple[int, int]) -> Period:
    _refuse_both(unit, count, seconds)
    hint = f"leave it out to run on every {unit}"
    if seconds is None:
        length = period = checks.number(
            f"{unit}s", 1 if count is None else count, least=1, hint=hint
        )
    else:
        length = checks.positive("seconds", seconds, hint=hint)
        period = max(length * Fraction(*rate), Fraction(1))
    whole = period.numerator if period.denominator == 1 else 0
    timed = seconds is not None
    step = 0 if timed else whole
    label = f"{period} {length if timed else ''}"
    return Period(timed, times_down(GRAINS, length), whole or period, float(period), step, label)


def period_of(unit: str, count: Any, seconds: Any, rate: tuple[int, int]) -> Period:
    """Check a period that is given as a count of `unit` or in seconds."""
    try:
        return _period(unit, count, seconds, rate)
    except TypeError:  # perhaps only unhashable: go round the cache for the proper message
        pass
    return _period.__wrapped__(unit, count, seconds, rate)


def delay_of(unit: str, count: Any, seconds: Any) -> tuple[bool, int]:
    """Check a timer's delay. Return whether it is timed, and its grains or else its ticks."""
    if seconds is None:
        if type(count) is int and 0 <= count <= checks.LARGEST:
            return False, count
        return False, math.ceil(checks.number(f"{unit}s", 0 if count is None else count, least=0))
    if count is None and type(seconds) is int and 0 <= seconds <= checks.LARGEST:
        return True, GRAINS * seconds
    _refuse_both(unit, count, seconds)
    return True, times_down(GRAINS, checks.number("seconds", seconds, least=0))


def length_of(unit: str, count: Any, seconds: Any) -> tuple[bool, Ticks]:
    """Do what `delay_of` does, and keep a fraction of a tick."""
    if seconds is not None or count is None:
        return delay_of(unit, count, seconds)
    ticks = checks.number(f"{unit}s", count, least=0)
    return False, ticks.numerator if ticks.denominator == 1 else ticks


def interval_of(unit: str, count: Any, seconds: Any, step: int) -> tuple[bool, Ticks]:
    """Check the period of a countdown, given the grains in a tick."""
    if count is None and seconds is None:
        raise TypeError(f"repeat() needs {unit}s= or seconds=: for every {unit}, use every()")
    name, value = (f"{unit}s", count) if seconds is None else ("seconds", seconds)
    checks.positive(name, value)
    timed, length = length_of(unit, count, seconds)
    if length * MOST_IN_A_TICK < (step if timed else 1):
        hint = "for more, handle several in one call"
        wanted = f"long enough to fire at most {MOST_IN_A_TICK} times a {unit}"
        raise ValueError(checks.complaint(name, value, wanted, hint))
    return timed, length


@lru_cache(maxsize=1024, typed=True)
def _options(stage: Any, priority: Any, cost: Any) -> Options:
    return Options(
        STAGES.index(checks.choice("stage", stage, STAGES)),
        -float(checks.number("priority", priority)),
        max(1, times_down(_COST_UNITS, checks.number("cost", cost, least=0))),
    )


def options_of(stage: Any, priority: Any, cost: Any) -> Options:
    """Check the options that need no schedule to make sense."""
    try:
        return _options(stage, priority, cost)
    except TypeError:
        pass
    return _options.__wrapped__(stage, priority, cost)


def check_every(
    unit: str, count: Any, seconds: Any, rate: tuple[int, int], stage: Any, priority: Any, cost: Any
) -> tuple[Period, Options]:
    """Check all that most calls of `every` give."""
    return period_of(unit, count, seconds, rate), options_of(stage, priority, cost)


check_every_cached = lru_cache(maxsize=4096, typed=True)(check_every)
