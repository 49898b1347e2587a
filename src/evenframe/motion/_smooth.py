"""`Smooth`: a value of the simulation, drawn between its ticks."""

from typing import Any, Generic

import numpy as np

from evenframe import _checks as checks
from evenframe._state.record import Record, state
from evenframe.motion._stride import RowStrides, Stride
from evenframe.motion._values import (
    TURNS,
    Unit,
    V,
    blend,
    copied,
    floats,
    like,
    predict,
    size_of,
    take,
    with_rows_of,
)


class Smooth(Record, Generic[V]):
    """A value on the last two ticks, to be drawn between them.

    It starts at rest, so a new object appears where it spawned. It keeps copies, so the game may
    go on changing its own vector or array in place. What it returns is of the same kind as
    the first value. With `angle=` it turns the shorter way round.

    If it does not move on every tick, pass the task, script or group that moves it as `moved_by=`.
    Each move is then spread over that task's period, and a pause holds the picture still.
    For an array it may be a crowd, and each row then goes by its member's period.

    >>> heading = Smooth(350.0, angle="degrees")
    >>> heading.move_to(30.0)
    >>> heading.at(0.5)
    10.0
    """

    _angle: Unit | None = state("angle")
    _previous: Any = state("previous")
    _current: Any = state("current")
    _easing: int = state("moves to ease")  # those that are left, of the ones that hide a correction
    _right: Any = state("right")  # meanwhile, the value that `_current` is on its way to
    _stride: Stride | None = state("stride")
    _row_strides: RowStrides | None = state("row strides")

    def __init__(self, value: V, *, angle: Unit | None = None, moved_by: object = None) -> None:
        if angle is not None:
            checks.choice("angle", angle, TURNS)
        self._angle = angle
        self._previous = copied("value", value)
        self._current = copied("value", value)
        self._stride = None if moved_by is None else Stride(moved_by)
        is_crowd = hasattr(type(moved_by), "periods")
        self._row_strides = RowStrides(moved_by, self._current) if is_crowd else None
        self._easing, self._right = 0, None

    def __repr__(self) -> str:
        return f"<Smooth from {self._previous!r} to {self._current!r}>"

    @property
    def previous(self) -> V:
        """A copy of the value on the tick before the last."""
        value: V = copied("value", self._previous)
        return value

    @property
    def current(self) -> V:
        """A copy of the value on the last tick."""
        value: V = copied("value", self._current)
        return value

    def move_to(self, value: V) -> None:
        """Give this tick's value. Call it once on every tick, also when nothing has moved.

        With a task as `moved_by=`, call it on every run of that task.

        An array may gain or lose rows at its end. New rows start at rest.
        """
        new = like(self._current, "value", value)
        old = with_rows_of(new, self._current)
        if self._row_strides is not None:
            last = with_rows_of(new, self._right) if self._easing else old
            new = self._row_strides.step(last, new, self._angle)
        if self._easing:
            error = predict(old, with_rows_of(new, self._right), -1.0)
            self._right = new
            new = blend(predict(new, error, 1.0), new, 1 / self._easing, self._angle)
            self._easing -= 1
        start = old
        if self._stride is not None:
            gone = self._stride.step(old, new, self._angle)
            start = with_rows_of(new, blend(self._previous, self._current, gone, self._angle))
        self._previous, self._current = start, new

    def correct(self, value: V, *, ticks: int = 8) -> None:
        """Say that the last value was wrong, and give the right one. The picture does not jump.

        It makes up the difference over the next `ticks` moves. The default is short enough to
        aim by, and long enough to look like movement. In a network game, call this in place of
        `move_to` on a tick that is `resimulating`.

        >>> x = Smooth(40.0)
        >>> x.correct(0.0, ticks=4)
        >>> x.move_to(0.0)
        >>> x.at(0), x.at(1)
        (40.0, 30.0)
        """
        ticks, right = checks.whole("ticks", ticks, least=1), like(self._current, "value", value)
        self._previous = with_rows_of(right, self._previous)
        self._current = with_rows_of(right, self._current)
        self._easing, self._right = ticks, right

    def at(self, alpha: float, *, rows: Any = None) -> V:
        """Return what to draw at `frame.alpha`, which is from 0 to 1.

        For an array, `rows` (indices, a slice or a mask) picks some, such as those on screen.
        """
        if type(alpha) is not float or not 0.0 <= alpha <= 1.0:
            if not 0 <= checks.number("alpha", alpha) <= 1:
                raise ValueError(checks.complaint("alpha", alpha, "from 0 to 1", "use frame.alpha"))
            alpha = float(alpha)
        if self._stride is not None:
            alpha = self._stride.share(alpha, self._angle)
        previous, current = self._previous, self._current
        if rows is not None:
            rows = self._rows(rows)
            previous, current = take(previous, rows), take(current, rows)
        result: V = blend(previous, current, alpha, self._angle)
        return result

    def teleport(self, value: Any, *, rows: Any = None) -> None:
        """Jump to a value at once, with nothing drawn on the way.

        With `rows` only those jump, and `value` is one place for them all or one for each.

        >>> x = Smooth(0.0)
        >>> x.teleport(1000.0)
        >>> x.at(0.5)
        1000.0
        """
        if rows is None:
            self._current = like(self._current, "value", value)
            self._previous = copied("value", self._current)
            self._easing = 0
            if self._stride is not None:
                self._stride.forget()
            return
        rows, places = self._rows(rows), floats(copied("value", value))
        try:
            self._current[rows] = places
        except ValueError:
            wanted, hint = "one place, or one for each of the rows", "pass positions[rows]"
            raise ValueError(checks.complaint("value", value, wanted, hint)) from None
        self._previous[rows] = places
        if self._easing:
            self._right[rows] = places
        if self._stride is not None:
            self._stride.forget()

    def shift(self, offset: Any) -> None:
        """Add an offset to both ticks at once, when the origin moves or the world wraps round.

        >>> x = Smooth(98.0)
        >>> x.move_to(100.0)
        >>> x.shift(-100)
        >>> x.at(0.5)
        -1.0
        """
        offset = copied("offset", offset)
        if size_of(predict(self._current, offset, 1.0)) != size_of(self._current):
            raise ValueError(
                checks.complaint("offset", offset, "one for all rows, or one for each")
            )

        def shifted(value: Any) -> Any:
            return like(self._current, "offset", predict(value, offset, 1.0))

        self._previous, self._current = shifted(self._previous), shifted(self._current)
        if self._easing:
            self._right = shifted(self._right)
        if self._stride is not None:
            self._stride.shift(shifted)

    def _rows(self, rows: Any) -> Any:
        if not isinstance(self._current, np.ndarray):
            raise TypeError("rows= is for a Smooth that holds a NumPy array: leave it out")
        if isinstance(rows, slice):
            return rows
        picked = np.asarray(rows)
        if not picked.size:
            return picked.astype(np.intp)
        if picked.ndim > 1 or picked.dtype.kind not in ("iub" if picked.ndim else "iu"):
            raise TypeError(checks.complaint("rows", rows, "flat indices, a slice or a mask"))
        return picked
