"""Arithmetic on the values that are drawn: numbers, sequences, vectors and arrays."""

import math
import numbers
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from evenframe import _checks as checks

V = TypeVar("V")
Unit = Literal["degrees", "radians"]

TURNS = {"degrees": 360.0, "radians": math.tau}
_SEQUENCES = (tuple, list)
_CONTAINERS = (tuple, list, np.ndarray)
_VALUES = "a number, tuple, vector or NumPy array"
_HINTS = {
    "Color": "keep a colour as a tuple, such as (255, 0, 0), which pygame draws with too",
    "Smooth": "change a plain value, and give that to the Smooth's move_to on every tick",
}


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
    turn = TURNS[checks.choice("unit", unit, TURNS)]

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


def blend(start: Any, end: Any, share: Any, angle: Unit | None) -> Any:
    """Do what `lerp` or `lerp_angle` does, for a share that needs no check."""
    if angle is None:
        return _combine(_between, start, end, share)
    return lerp_angle(start, end, share, unit=angle)


def difference(start: Any, end: Any, angle: Unit | None) -> Any:
    """Return the way from one value to another as an array, which can be compared."""
    way = np.asarray(end, float) - np.asarray(start, float)
    return way if angle is None else (way + TURNS[angle] / 2) % TURNS[angle] - TURNS[angle] / 2


def with_rows_of(model: Any, value: Any) -> Any:
    """Cut an array to the length of a model, or fill it up with the model's last rows."""
    if isinstance(model, np.ndarray) and len(model) != len(value):
        return np.concatenate((value[: len(model)], model[len(value) :]))
    return value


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
        first, second = floats(first), floats(second)
        if isinstance(amount, np.ndarray):  # one for each row, where NumPy would match columns
            amount = amount.reshape(
                amount.shape + (1,) * (max(first.ndim, second.ndim) - amount.ndim)
            )
        return formula(first, second, amount)
    if isinstance(first, _SEQUENCES) or isinstance(second, _SEQUENCES):
        if size_of(first) != size_of(second):
            raise ValueError(checks.complaint("the second value", second, f"shaped like {first}"))
        parts = [_combine(formula, a, b, amount) for a, b in zip(first, second, strict=True)]
        return rebuild(first, parts)
    return formula(_single(first), _single(second), amount)


def _single(value: Any) -> Any:
    if isinstance(value, (bool, str)):
        raise TypeError(checks.complaint("a value", value, _VALUES))
    return float(value) if isinstance(value, np.integer) else value  # which would wrap round


def like(model: Any, name: str, value: Any) -> Any:
    """Copy a value as the same kind of thing as a model, or refuse it if its shape differs."""
    if type(value) is type(model) and not isinstance(model, _CONTAINERS):
        return copied(name, value)
    if isinstance(model, np.ndarray):
        array = floats(copied(name, value)).astype(model.dtype, casting="same_kind", copy=False)
        if array.ndim == model.ndim and array.shape[1:] == model.shape[1:]:
            return array
    else:
        parts = value if isinstance(value, _SEQUENCES) else copied(name, value)
        if (size := size_of(parts)) == size_of(model):
            if size is None:
                return parts
            return rebuild(model, [like(a, name, b) for a, b in zip(model, parts, strict=True)])
    raise ValueError(checks.complaint(name, value, "shaped like the value before it"))


def rebuild(model: Any, parts: list[Any]) -> Any:
    """Return parts as the same kind of thing as a model."""
    if type(model) in _SEQUENCES:
        return type(model)(parts)
    return type(model)(*parts)


def copied(name: str, value: Any) -> Any:
    """Return a checked value that shares nothing with the game's own."""
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray):
        if not value.ndim:
            return copied(name, value.item())
        array = floats(value)
        return array.copy() if np.may_share_memory(array, value) else array
    if isinstance(value, _SEQUENCES):
        return rebuild(value, [copied(name, part) for part in value])
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        if not math.isfinite(value):
            raise ValueError(checks.complaint(name, value, "finite"))
        return float(value)
    if not isinstance(value, (bool, np.bool_)):
        try:
            return value * 1.0  # every engine's vector answers with a new one
        except TypeError:
            pass
    hint = _HINTS.get(type(value).__name__, "for a Rect, pass rect.center")
    raise TypeError(checks.complaint(name, value, _VALUES, hint))


def floats(value: Any) -> Any:
    """Return an array of floats, since a difference of unsigned integers would wrap round."""
    array = np.asarray(value)
    if array.dtype.kind not in "fciu":
        raise TypeError(checks.complaint("a value", value, "made of numbers"))
    return array if array.dtype.kind in "fc" else array.astype(np.float64)


def take(array: Any, rows: Any) -> Any:
    """Return some rows of an array."""
    if isinstance(rows, slice) or rows.dtype.kind == "b":
        return array[rows]
    return array.take(rows, axis=0)  # several times faster than array[rows]


def size_of(value: Any) -> int | None:
    """Return the length of a value, or `None` for a number."""
    return len(value) if hasattr(value, "__len__") else None


def _amount(name: str, value: Any) -> Any:
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray):
        return floats(value)
    checks.number(name, value)
    return float(value)
