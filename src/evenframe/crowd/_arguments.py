"""Checks of the arguments that name members and their periods."""

from typing import Any

import numpy as np

from evenframe import _checks as checks
from evenframe.crowd._undoable import Array

MOST_MEMBERS = 2**26
LONGEST_PERIOD = 4096


def period(value: Any) -> int:
    """Return one period."""
    return checks.whole("ticks", value, least=1, most=LONGEST_PERIOD)


def periods(value: Any, count: int) -> Array | int:
    """Return one period for all of `count` members, or an array of one for each."""
    if not isinstance(value, np.ndarray | list | tuple | range):
        return period(value)
    array = _whole_numbers("ticks", value, 1, LONGEST_PERIOD)
    if array.ndim and len(array) != count:
        raise ValueError(
            f"ticks must be one number, or one for each of {count} members, not {len(array)}"
        )
    return array.astype(np.int16)


def indices(value: Any, size: int, *, growing: bool = False) -> Array:
    """Return a new array of indices from one, from several or from a mask of `size` places."""
    if isinstance(value, list) and value and isinstance(value[0], bool | np.bool_):
        value = np.asarray(value)
    if isinstance(value, np.ndarray) and value.dtype == bool and value.ndim == 1:
        if len(value) < size:
            raise ValueError(
                f"indices, as a mask, must cover all {size} places, not {len(value)}: "
                "for a mask over some members, write indices[mask]"
            )
        value = np.flatnonzero(value)
    most, hint = (MOST_MEMBERS, "") if growing else (size, f"the crowd's size is {size}")
    return _whole_numbers("indices", value, 0, most - 1, hint).astype(np.intp).reshape(-1)


def distinct(values: Array) -> Array:
    """Return indices in rising order, each once. This is several times faster than `np.unique`."""
    if (values[1:] > values[:-1]).all():
        return values
    values = np.sort(values.astype(np.int32))
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return values[first].astype(np.intp)


def _whole_numbers(name: str, value: Any, least: int, most: int, hint: str = "") -> Array:
    wanted = "a whole number or a flat array of them"
    if isinstance(value, range) and value:  # checked first, since it may be vast
        for end in (value[0], value[-1]):
            checks.whole(name, end, least=least, most=most, hint=hint)
        return np.arange(value.start, value.stop, value.step)
    try:
        array = np.asarray(value)
    except ValueError:
        raise TypeError(checks.complaint(name, value, wanted)) from None
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        hint = "convert it with .astype(int)" if array.ndim == 1 and array.dtype.kind == "f" else ""
        raise TypeError(checks.complaint(name, value, wanted, hint))
    if array.size:
        for end in (array.min(), array.max()):
            checks.whole(name, int(end), least=least, most=most, hint=hint)
    return array
