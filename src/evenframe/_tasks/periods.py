"""What a task asks for, checked and made exact: its period or delay, and its options."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

from evenframe import _checks as checks
from evenframe._state.record import Record, derived, fixed
from evenframe._time.exact import GRAINS, times_down

STAGES = ("before", "after")
_COST_UNITS = 10**9
Ticks = int | Fraction
MOST_IN_A_TICK = 10_000  # firings of a countdown, or steps of a script: more is a mistake


class Period(Record):
    """How often a task runs: by its scope's game time if `timed`, and else by ticks."""

    timed: bool = fixed("in seconds")
    grains: int = fixed("grains")  # of a second if timed, else of a tick
    ticks: Ticks = fixed("ticks")  # if timed, at the tick rate of the day and unscaled
    label: str = fixed("label")  # equal for equal periods, and quick to hash
    rank: float = derived()  # the ticks as a float, which is quick to compare
    step: int = derived()  # the ticks if they are whole and it is not timed, else 0

    def __init__(self, timed: bool, grains: int, ticks: Ticks, label: str) -> None:
        self.timed, self.grains, self.ticks, self.label = timed, grains, ticks, label
        self.rank, self.step = float(ticks), ticks if type(ticks) is int and not timed else 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Period) and self.label == other.label

    def __hash__(self) -> int:
        return hash(self.label)

    def next_after(self, now: int, offset: int) -> int:
        """Return the first run after `now` on a phase. All three are times if timed, else ticks."""
        if self.timed:
            return now + self.grains - (now + offset) % self.grains
        if self.step:
            return now + self.step - (now + offset) % self.step
        wait = self.grains - (now + offset) * GRAINS % self.grains
        return now - (-wait // GRAINS)


class Options(Record):
    """The settings of a task that never change. Equal ones are shared between tasks."""

    stage: int = fixed("stage")  # a position in STAGES
    urgency: float = fixed("urgency")  # minus the priority, so that it sorts first
    cost: int = fixed("cost")  # in billionths, since sums of floats would depend on their order
    name: str | None = fixed("name", default=None)
    after: tuple[Any, ...] = fixed("after", default=())  # tasks and names

    def __init__(self, stage: int, urgency: float, cost: int) -> None:
        self._blank()
        self.stage, self.urgency, self.cost = stage, urgency, cost

    def linked(self, name: str | None, after: tuple[Any, ...]) -> "Options":
        """Return a copy with a name and links."""
        copy = Options(self.stage, self.urgency, self.cost)
        copy.name, copy.after = name, after
        return copy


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
    label = f"{period} {length if timed else ''}"
    return Period(timed, times_down(GRAINS, length), whole or period, label)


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
