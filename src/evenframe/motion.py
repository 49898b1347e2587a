"""Turn `frame.alpha` into a position, so that fixed ticks look smooth at any frame rate.

Give a `Smooth` its value on every tick, and ask it where to draw on every frame:

>>> x = Smooth(500.0)
>>> x.move_to(600.0)  # in the tick
>>> x.at(0.25)  # when drawing, with frame.alpha
525.0

A value is a number, a tuple or list, a vector of your engine, or a NumPy array with one row for
each object. `lerp`, `lerp_angle` and `predict` serve a game that keeps its own state.
"""

import math
import numbers
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from evenframe._base import checks

__all__ = ["Smooth", "lerp", "lerp_angle", "predict"]

V = TypeVar("V")

_TURNS = {"degrees": 360.0, "radians": math.tau}
_SEQUENCES = (tuple, list)
_CONTAINERS = (tuple, list, np.ndarray)
_VALUES = "a number, tuple, vector or NumPy array"


def lerp(previous: V, current: V, alpha: Any) -> V:
    """Return the value that lies `alpha` of the way from `previous` to `current`.

    It is exact at 0, at 1 and for a thing at rest. Beyond 0 and 1 the line goes on. For arrays,
    `alpha` may also be an array with one entry for each row.

    >>> lerp((0, 10), (100, 20), 0.25)
    (25.0, 12.5)
    """
    result: V = _combine(_between, previous, current, _amount("alpha", alpha))
    return result


def lerp_angle(
    previous: V, current: V, alpha: Any, *, unit: Literal["degrees", "radians"] = "degrees"
) -> V:
    """Like `lerp`, but the shorter way round. The result is from 0 to below a full turn.

    Degrees are the default because pygame, pyglet and Panda3D rotate in them.

    >>> lerp_angle(358, 2, 0.5)
    0.0
    """
    turn = _TURNS[checks.choice("unit", unit, _TURNS)]

    def around(start: Any, end: Any, share: Any) -> Any:
        if not isinstance(start, (numbers.Real, np.ndarray)):  # a vector of angles has no `%`
            return type(end)(*[around(a, b, share) for a, b in zip(start, end, strict=True)])
        arc = (end - start + turn / 2) % turn - turn / 2
        return (start + arc * share) % turn % turn  # twice, as -1e-20 % 360 rounds to 360

    result: V = _combine(around, previous, current, _amount("alpha", alpha))
    return result


def predict(position: V, velocity: Any, ahead: Any) -> V:
    """Return where a thing will be after `ahead`, which is in the velocity's unit of time.

    That is `frame.alpha` for a velocity per tick, and `frame.alpha / loop.tick_rate` for one per
    second. Unlike interpolation this is not a tick behind, but it overshoots at a collision.

    >>> predict(500, 100, 0.3)
    530.0
    """
    result: V = _combine(_onward, position, velocity, _amount("ahead", ahead))
    return result


class Smooth(Generic[V]):
    """A value on the last two ticks, to be drawn between them.

    It starts at rest, so a new object appears where it spawned. It keeps copies, so the game may
    go on changing its own vector or array in place. What it returns is of the same kind as
    the first value. With `angle=` it turns the shorter way round.

    >>> heading = Smooth(350.0, angle="degrees")
    >>> heading.move_to(30.0)
    >>> heading.at(0.5)
    10.0
    """

    __slots__ = ("_angle", "_current", "_previous")

    def __init__(self, value: V, *, angle: Literal["degrees", "radians"] | None = None) -> None:
        if angle is not None:
            checks.choice("angle", angle, _TURNS)
        self._angle = angle
        self._previous: Any = _copy("value", value)
        self._current: Any = _copy("value", value)

    def __repr__(self) -> str:
        return f"<Smooth from {self._previous!r} to {self._current!r}>"

    @property
    def previous(self) -> V:
        """A copy of the value on the tick before the last."""
        value: V = _copy("value", self._previous)
        return value

    @property
    def current(self) -> V:
        """A copy of the value on the last tick."""
        value: V = _copy("value", self._current)
        return value

    def move_to(self, value: V) -> None:
        """Give this tick's value. Call it once on every tick, also when nothing has moved.

        An array may gain or lose rows at its end. New rows start at rest.
        """
        new, old = _like(self._current, "value", value), self._current
        if isinstance(new, np.ndarray) and len(new) != len(old):
            old = np.concatenate((old[: len(new)], new[len(old) :]))
        self._previous, self._current = old, new

    def at(self, alpha: float, *, rows: Any = None) -> V:
        """Return what to draw at `frame.alpha`, which is from 0 to 1.

        For an array, `rows` (indices, a slice or a mask) picks some, such as those on screen.
        """
        if type(alpha) is not float or not 0.0 <= alpha <= 1.0:
            if not 0 <= checks.number("alpha", alpha) <= 1:
                raise ValueError(checks.complaint("alpha", alpha, "from 0 to 1", "use frame.alpha"))
            alpha = float(alpha)
        previous, current = self._previous, self._current
        if rows is not None:
            rows = self._rows(rows)
            previous, current = _take(previous, rows), _take(current, rows)
        result: V
        if self._angle is None:
            result = _combine(_between, previous, current, alpha)
        else:
            result = lerp_angle(previous, current, alpha, unit=self._angle)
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
            self._current = _like(self._current, "value", value)
            self._previous = _copy("value", self._current)
            return
        rows, places = self._rows(rows), _floats(_copy("value", value))
        try:
            self._current[rows] = places
        except ValueError:
            wanted, hint = "one place, or one for each of the rows", "pass positions[rows]"
            raise ValueError(checks.complaint("value", value, wanted, hint)) from None
        self._previous[rows] = places

    def shift(self, offset: Any) -> None:
        """Add an offset to both ticks at once, when the origin moves or the world wraps round.

        >>> x = Smooth(98.0)
        >>> x.move_to(100.0)
        >>> x.shift(-100)
        >>> x.at(0.5)
        -1.0
        """
        offset = _copy("offset", offset)
        previous = _combine(_onward, self._previous, offset, 1.0)
        current = _combine(_onward, self._current, offset, 1.0)
        if _size(current) != _size(self._current):
            raise ValueError(
                checks.complaint("offset", offset, "one for all rows, or one for each")
            )
        shifted = [_like(self._current, "offset", value) for value in (previous, current)]
        self._previous, self._current = shifted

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


def _between(start: Any, end: Any, share: Any) -> Any:
    # Measured from the nearer end, since start + (end - start) need not round to end.
    if isinstance(share, np.ndarray):
        return np.where(share == 1, end, start + (end - start) * share)
    if share > 0.5:
        return end - (end - start) * (1.0 - share)
    return start + (end - start) * share


def _onward(position: Any, velocity: Any, time: Any) -> Any:
    return position + velocity * time


def _combine(formula: Callable[[Any, Any, Any], Any], first: Any, second: Any, amount: Any) -> Any:
    """Apply a formula to two values of any of the supported kinds."""
    if type(first) is float and type(second) is float:
        return formula(first, second, amount)
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        first, second = _floats(first), _floats(second)
        if isinstance(amount, np.ndarray):  # one for each row, where NumPy would match columns
            amount = amount.reshape(
                amount.shape + (1,) * (max(first.ndim, second.ndim) - amount.ndim)
            )
        return formula(first, second, amount)
    if isinstance(first, _SEQUENCES) or isinstance(second, _SEQUENCES):
        if _size(first) != _size(second):
            raise ValueError(checks.complaint("the second value", second, f"shaped like {first}"))
        parts = [_combine(formula, a, b, amount) for a, b in zip(first, second, strict=True)]
        return _rebuild(first, parts)
    return formula(_single(first), _single(second), amount)


def _single(value: Any) -> Any:
    if isinstance(value, (bool, str)):
        raise TypeError(checks.complaint("a value", value, _VALUES))
    return float(value) if isinstance(value, np.integer) else value  # which would wrap round


def _like(model: Any, name: str, value: Any) -> Any:
    """Copy a value as the same kind of thing as a model, or refuse it if its shape differs."""
    if type(value) is type(model) and not isinstance(model, _CONTAINERS):
        return _copy(name, value)
    if isinstance(model, np.ndarray):
        array = _floats(_copy(name, value)).astype(model.dtype, casting="same_kind", copy=False)
        if array.ndim == model.ndim and array.shape[1:] == model.shape[1:]:
            return array
    else:
        parts = value if isinstance(value, _SEQUENCES) else _copy(name, value)
        if (size := _size(parts)) == _size(model):
            if size is None:
                return parts
            return _rebuild(model, [_like(a, name, b) for a, b in zip(model, parts, strict=True)])
    raise ValueError(checks.complaint(name, value, "shaped like the value before it"))


def _rebuild(model: Any, parts: list[Any]) -> Any:
    """Return parts as the same kind of thing as a model."""
    if type(model) in _SEQUENCES:
        return type(model)(parts)
    return type(model)(*parts)


def _copy(name: str, value: Any) -> Any:
    """Return a checked value that shares nothing with the game's own."""
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray):
        if not value.ndim:
            return _copy(name, value.item())
        floats = _floats(value)
        return floats.copy() if np.may_share_memory(floats, value) else floats
    if isinstance(value, _SEQUENCES):
        return _rebuild(value, [_copy(name, part) for part in value])
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        if not math.isfinite(value):
            raise ValueError(checks.complaint(name, value, "finite"))
        return float(value)
    if not isinstance(value, (bool, np.bool_)):
        try:
            return value * 1.0  # every engine's vector answers with a new one
        except TypeError:
            pass
    raise TypeError(checks.complaint(name, value, _VALUES, "for a Rect, pass rect.center"))


def _floats(value: Any) -> Any:
    """Return an array of floats, since a difference of unsigned integers would wrap round."""
    array = np.asarray(value)
    if array.dtype.kind not in "fciu":
        raise TypeError(checks.complaint("a value", value, "made of numbers"))
    return array if array.dtype.kind in "fc" else array.astype(np.float64)


def _take(array: Any, rows: Any) -> Any:
    if isinstance(rows, slice) or rows.dtype.kind == "b":
        return array[rows]
    return array.take(rows, axis=0)  # several times faster than array[rows]


def _size(value: Any) -> int | None:
    return len(value) if hasattr(value, "__len__") else None


def _amount(name: str, value: Any) -> Any:
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray):
        return _floats(value)
    checks.number(name, value)
    return float(value)
