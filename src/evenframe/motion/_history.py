"""`History`: a value at past times, from snapshots that may come late, twice or never."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Mapping
from enum import Enum
from typing import Any, Generic

import numpy as np

from evenframe import _checks as checks
from evenframe._state.record import Record, derived, state
from evenframe.motion._values import (
    TURNS,
    Unit,
    V,
    blend,
    copied,
    difference,
    like,
    rebuild,
    with_rows_of,
)

_MOST_SNAPSHOTS = 65_536  # a minute at 1,000 Hz; more means that the times are not seconds
_MOST_TOO_OLD = 256
_DISCRETE = (str, bytes, bool, np.bool_, Enum, type(None))


class History(Record, Generic[V]):
    """The snapshots of the last few seconds, and the value at any time between them.

    A client draws other players from it, a little in the past. A server looks up where the
    targets were on a shooter's screen. A value is what `Smooth` takes, or a dict of such values,
    such as one for each player. Text, `True`, `False`, `None` and enums cannot be blended, so
    they stay as in the earlier snapshot. It keeps copies.

    >>> seen = History(seconds=1)
    >>> seen.add(0.0, (0, 0))
    >>> seen.add(0.5, (40, 0))
    >>> seen.at(0.25), seen.at(9.0)
    ((20.0, 0.0), (40.0, 0.0))

    Args:
        seconds: How far `at` can look back from the newest snapshot. On a server, this is the
            most lag that a shooter is forgiven.
        angle: `"degrees"` or `"radians"`, for values that turn the shorter way round.
    """

    _angle: Unit | None = state("angle")
    _seconds: float = state("seconds")
    _times: list[float] = state("times")
    _values: list[Any] = state("values")
    _asked: float = state("last asked")
    # After a late snapshot: the time and value last drawn, and those that it was heading for.
    _held: tuple[float, Any, float, Any] | None = state("held")
    # The snapshots since the last that was not too old. They may be of a sender that has restarted.
    _too_old: deque[tuple[float, Any]] = derived(factory=lambda: deque(maxlen=_MOST_TOO_OLD))

    def __init__(self, seconds: float = 1.0, *, angle: Unit | None = None) -> None:
        if angle is not None:
            checks.choice("angle", angle, TURNS)
        self._seconds = float(checks.positive("seconds", seconds))
        self._angle, self._times, self._values = angle, [], []
        self._asked, self._held = -math.inf, None
        self._too_old = deque(maxlen=_MOST_TOO_OLD)

    def __len__(self) -> int:
        """The number of snapshots that it holds, so it is false until the first has come."""
        return len(self._times)

    def __repr__(self) -> str:
        span = f" from {self._times[0]:g} to {self._times[-1]:g} s" if self._times else ""
        return f"<History of {len(self)} snapshots{span}>"

    def add(self, time: float, value: V) -> None:
        """Keep a snapshot. `time` is in seconds on the sender's clock, and not when it arrived.

        They may come in any order. A second one for the same time replaces the first.
        """
        time, times, values = _seconds(time), self._times, self._values
        if times and time < times[-1] - self._seconds:
            self._too_old.append((time, _like(None, value)))
        else:
            self._too_old.clear()
        index = bisect_left(times, time)
        kept = _like(values[min(index, len(values) - 1)] if values else None, value)
        if index < len(times) and times[index] == time:
            values[index] = kept
            return
        if 0 < index < len(times) and times[index - 1] < self._asked < times[index]:
            self._hold(times[index], values[index])
        times.insert(index, time)
        values.insert(index, kept)
        # The last one before the limit stays, since the times just after it lie beside it.
        old = max(bisect_right(times, times[-1] - self._seconds) - 1, len(times) - _MOST_SNAPSHOTS)
        if old > 0:
            del times[:old], values[:old]

    def at(self, time: float) -> V:
        """Return the value at a time, between the snapshots before and after it.

        It never guesses. After the newest snapshot the value stands still, and a time more than
        `seconds` before that one counts as `seconds` before it. But if the latest snapshots to come
        are of about that time too, the sender has started again, and the others are forgotten.
        """
        time = _seconds(time)
        if not self._times:
            raise LookupError("this History has no snapshot yet: test `if history:` before at()")
        is_near = self._too_old and abs(time - self._too_old[-1][0]) <= self._seconds
        if is_near and len(self._too_old) > 1 and time < self._times[-1] - self._seconds:
            self._start_anew()
        self._asked = max(time, self._times[-1] - self._seconds)
        value: V = self._drawn(self._asked)
        return value

    def _start_anew(self) -> None:
        snapshots = list(self._too_old)
        self._times, self._values, self._asked, self._held = [], [], -math.inf, None
        for time, value in snapshots:
            self.add(time, value)

    def _hold(self, until: float, goal: Any) -> None:
        """The gap that is being drawn is about to change, so note how far the picture has come."""
        if self._held is not None and self._held[0] <= self._asked < self._held[2]:
            since, _, until, goal = self._held
            if since == self._asked:
                return
        self._held = (self._asked, self._drawn(self._asked), until, goal)

    def _drawn(self, time: float) -> Any:
        times, values = self._times, self._values
        after = bisect_right(times, time)
        if not 0 < after < len(times):
            return _like(None, values[max(after - 1, 0)])
        share = (time - times[after - 1]) / (times[after] - times[after - 1])
        value = self._between(values[after - 1], values[after], share)
        if self._held is not None and self._held[0] < time < self._held[2]:
            return self._not_behind(value, self._held[1], self._held[3])
        return value

    def _between(self, start: Any, end: Any, share: float) -> Any:
        if isinstance(start, dict) and isinstance(end, dict):
            # A key comes and goes with the snapshot that says so.
            return {key: self._between(old, end.get(key, old), share) for key, old in start.items()}
        if _are_parallel(start, end):
            return rebuild(start, list(map(self._between, start, end, [share] * len(start))))
        if not _blends(start) or not _blends(end):
            return _like(None, start)
        return blend(start, with_rows_of(start, end), share, self._angle)

    def _not_behind(self, value: Any, drawn: Any, goal: Any) -> Any:
        """A late snapshot may show that the picture was ahead. It then waits, and never backs."""
        if all(isinstance(each, dict) for each in (value, drawn, goal)):
            return {
                key: self._not_behind(part, drawn.get(key, part), goal.get(key, part))
                for key, part in value.items()
            }
        if _are_parallel(value, drawn) and _are_parallel(value, goal):
            return rebuild(value, list(map(self._not_behind, value, drawn, goal)))
        if not all(map(_blends, (value, drawn, goal))):
            return value
        drawn, goal = with_rows_of(value, drawn), with_rows_of(value, goal)
        behind = difference(drawn, value, self._angle) * difference(drawn, goal, self._angle) < 0
        return (
            like(value, "value", np.where(behind, drawn, value).tolist()) if behind.any() else value
        )


def _seconds(time: Any) -> float:
    if type(time) is not float or not math.isfinite(time):
        checks.number("time", time)
    return float(time)


def _blends(value: Any) -> bool:
    """Whether a value is nothing but numbers, so that it can be blended as a whole."""
    if isinstance(value, (tuple, list)):
        return all(map(_blends, value))
    return not isinstance(value, (*_DISCRETE, Mapping))


def _are_parallel(one: Any, other: Any) -> bool:
    """Whether two values are blended part by part, as `(x, y, "running")` is."""
    are_rows = isinstance(one, (tuple, list)) and isinstance(other, (tuple, list))
    return are_rows and len(one) == len(other) and not (_blends(one) and _blends(other))


def _like(model: Any, value: Any) -> Any:
    """Copy a value, or refuse it if its numbers could not be blended with those of a model."""
    if isinstance(value, _DISCRETE):
        return value
    model = None if isinstance(model, _DISCRETE) else model
    if model is not None and isinstance(model, dict) != isinstance(value, Mapping):
        raise ValueError(checks.complaint("value", value, "shaped like the value before it"))
    if isinstance(value, Mapping):
        return {key: _like((model or {}).get(key), part) for key, part in value.items()}
    if _are_parallel(model, value):
        return rebuild(value, list(map(_like, model, value)))
    if not _blends(value):
        return rebuild(value, [_like(None, part) for part in value])
    has_model = model is not None and _blends(model)
    return like(model, "value", value) if has_model else copied("value", value)
