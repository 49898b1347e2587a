"""The game seconds that a member is owed, by the number of ticks that it has waited."""

import numpy as np

from evenframe._base.exact import meant
from evenframe._base.seams import Seams
from evenframe.crowd._undoable import Array, Undoable


class Owed(Undoable):
    """A table in which entry n is the sum of the last n ticks.

    Subtracting two readings of a clock would lose digits as the game goes on. This does not.
    """

    def __init__(self, seams: Seams) -> None:
        super().__init__(seams)
        self._seconds: Array = np.zeros(2)
        self._dt = 0.0
        self._alike = 0  # how many of the last ticks had that dt, up to the table's length

    def advance(self, dt: float, longest: int) -> Array:
        """Add a tick and return the table, which is right for waits of up to `longest` ticks."""
        old = self._seconds
        if dt == self._dt and self._alike >= longest:
            return old
        alike = min(self._alike + 1, longest) if dt == self._dt else 1
        seconds = np.zeros(longest + 1)
        known = min(longest, len(old))
        seconds[1 : known + 1] = old[:known] + dt
        if alike > 1:  # so that 3 ticks of 0.1 are 0.3, as for a task
            exact = meant(dt)
            counts = np.arange(2.0, alike + 1)
            seconds[2 : alike + 1] = counts * float(exact.numerator) / float(exact.denominator)
        self._set("_seconds", seconds)
        self._set("_dt", dt)
        self._set("_alike", alike)
        return seconds
