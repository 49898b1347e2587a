"""The game seconds that a member is owed, by the number of ticks that it has waited."""

import numpy as np

from evenframe._checks import meant
from evenframe._state.hooks import Hooks
from evenframe._state.record import state
from evenframe.crowd._undoable import Array, Undoable


class Owed(Undoable):
    """A table in which entry n is the sum of the last n ticks.

    Subtracting two readings of a clock would lose digits as the game goes on. This does not.
    """

    _seconds: Array = state("seconds by wait")
    _dt: float = state("dt", default=0.0)
    # How many of the last ticks had that dt, up to the table's length.
    _alike: int = state("ticks with that dt", default=0)

    def __init__(self, hooks: Hooks) -> None:
        super().__init__(hooks)
        self._seconds = np.zeros(2)

    def after(self, waits: Array) -> Array:
        """Return the seconds for some waits."""
        if self._alike < len(self._seconds) - 1:
            return self._seconds.take(waits)
        return _times(waits, self._dt)  # the same, at twice the speed

    def advance(self, dt: float, longest: int) -> None:
        """Add a tick. The table is then right for waits of up to `longest` ticks."""
        old = self._seconds
        if dt == self._dt and self._alike >= longest:
            return
        alike = min(self._alike + 1, longest) if dt == self._dt else 1
        seconds = np.zeros(longest + 1)
        known = min(longest, len(old))
        seconds[1 : known + 1] = old[:known] + dt
        if alike > 1:
            seconds[: alike + 1] = _times(np.arange(alike + 1), dt)
        self._set("_seconds", seconds)
        self._set("_dt", dt)
        self._set("_alike", alike)


def _times(counts: Array, dt: float) -> Array:
    """Multiply so that 3 ticks of 0.1 are 0.3, as they are for a task."""
    exact, seconds = meant(dt), counts.astype(np.float64)
    if exact.numerator != 1:
        seconds *= float(exact.numerator)
    seconds /= float(exact.denominator)
    return seconds
