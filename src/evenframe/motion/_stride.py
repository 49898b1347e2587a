"""How far a picture has come, when its thing moves less often than every tick, or is paused.

The picture heads for the newest value, and would reach it in `lag` ticks. The lag is usually the
task's period, so that the picture arrives as the next value does. A change of lag is a change of
speed, so after a change of period it is put off while the thing goes straight at one speed.
"""

import math
from typing import Any

import numpy as np

from evenframe import _checks as checks
from evenframe._state.record import Record, state
from evenframe.motion._values import Unit, blend, difference, with_rows_of

_SPARE_LAG = 8  # ticks beyond the period that may be kept: more would be seen as a delay
_CATCH_UP = 0.25  # how much faster than its thing a picture goes, to lose lag
_STRAIGHT = 0.01  # the part of two steps by which the point between them may be off their line


class Stride(Record):
    """The timing of one `Smooth`, in the ticks of the task, script or group that moves it."""

    _mover: Any = state("mover")
    _moved: int = state("moved on")
    _lag: int | float = state("lag")
    _reach: int = state("reach", default=0)  # the longest period seen since the last move
    _paused_on: int | None = state("paused on", default=None)
    _trail: tuple[Any, ...] = state("trail", default=())  # the last three values
    _gaps: tuple[int, int] = state("gaps", default=(1, 1))  # and the ticks between them
    _straight: bool | None = state("straight", default=False)  # `None` until it is needed

    def __init__(self, mover: Any) -> None:
        if not hasattr(mover, "_progress"):
            hint = "pass what every() returned, and not its function"
            wanted = "a task, script, group or crowd"
            raise TypeError(checks.complaint("moved_by", mover, wanted, hint))
        self._blank()
        self._mover, self._moved = mover, mover._progress()[0]
        self._lag = self._period()

    def share(self, alpha: float, angle: Unit | None) -> float:
        """Return how much of the way to the newest value to draw. Over 1, it is a prediction."""
        ticks, running = self._mover._progress()
        if not running:
            self._paused_on = ticks
        # A pause shows the end of its last tick, and so must the frames until the next one.
        return self._share(ticks - self._moved + (1 if ticks == self._paused_on else alpha), angle)

    def step(self, old: Any, new: Any, angle: Unit | None) -> float:
        """Begin the way to a new value, and return the share of the last way that was gone."""
        ticks, period = self._mover._progress()[0], self._period()
        gap = ticks - self._moved
        gone = self._share(gap, angle)
        self._trail = (*(self._trail[-2:] or (old,)), new) if gap > 0 else ()
        self._gaps, self._straight = (self._gaps[1], gap), None
        self._moved, self._reach, self._paused_on = ticks, period, None
        if self._lag != period:
            least = period
            if self._goes_straight(angle):
                least = min(math.ceil(self._lag), period + _SPARE_LAG)
            rests = not difference(old, new, angle).any()
            self._lag = max(least, self._lag - max(gap, 0) * (1 if rests else _CATCH_UP))
        return gone

    def forget(self) -> None:
        """The value has jumped, so the earlier ones say nothing of where it is going."""
        self._trail, self._straight = (), False

    def shift(self, shifted: Any) -> None:
        """Pass the earlier values through a function."""
        shape = np.shape(self._trail[-1]) if self._trail else None
        same = all(np.shape(value) == shape for value in self._trail)
        self._trail = tuple(map(shifted, self._trail)) if same else ()

    def _period(self) -> int:
        return math.ceil(getattr(self._mover, "period", None) or 1)

    def _share(self, age: float, angle: Unit | None) -> float:
        if age > self._lag:
            self._reach = max(self._reach, self._period())
            ended = getattr(self._mover, "done", False)
            if ended or self._reach <= self._lag or not self._goes_straight(angle):
                return 1.0
            age = min(age, self._reach)
        return max(age, 0) / self._lag

    def _goes_straight(self, angle: Unit | None) -> bool:
        if self._straight is None:
            self._straight = False
            if len(self._trail) == 3 and len(set(map(np.shape, self._trail))) == 1:
                first, middle, last = self._trail
                expected = blend(first, last, self._gaps[0] / sum(self._gaps), angle)
                off = abs(difference(expected, middle, angle)).max(initial=0)
                way = abs(difference(first, last, angle)).max(initial=0)
                self._straight = bool(off < _STRAIGHT * way)
        return self._straight


class RowStrides(Record):
    """Turns the long steps of a crowd's members into a short one for each tick."""

    _crowd: Any = state("crowd")
    _goal: Any = state("goal")
    _moved: int = state("moved on")
    _lag: Any = state("lag")  # in ticks, by row, as is the next
    _left: Any = state("ticks left")

    def __init__(self, crowd: Any, value: Any) -> None:
        if not isinstance(value, np.ndarray):
            wanted = "an array with a row for each member of the crowd"
            raise TypeError(checks.complaint("value", value, wanted))
        self._crowd, self._goal = crowd, value.copy()
        self._moved = crowd._progress()[0]
        self._lag, self._left = np.zeros(len(value)), np.zeros(len(value))

    def step(self, drawn: Any, goal: Any, angle: Unit | None) -> Any:
        """Return where each row has come to in this tick, on its way to its newest value."""
        ticks, count = self._crowd._progress()[0], len(goal)
        if ticks == self._moved:  # it is paused
            return drawn
        lag, left = _fitted(self._lag, count), _fitted(self._left, count)
        moved = (goal != with_rows_of(goal, self._goal)).any(axis=tuple(range(1, goal.ndim)))
        waited = lag - left
        least = _fitted(self._crowd.periods, count)
        lag = np.where(moved, np.maximum(least, lag - waited * _CATCH_UP), lag)
        left = np.where(moved, lag, left)
        self._goal, self._moved, self._lag, self._left = goal.copy(), ticks, lag, left - 1
        share = 1 / np.maximum(left, 1)
        return blend(drawn, goal, share, angle).astype(goal.dtype, copy=False)


def _fitted(numbers: Any, count: int) -> Any:
    return numbers[:count] if len(numbers) >= count else np.pad(numbers, (0, count - len(numbers)))
