"""Getting out of half the frame rate, where vsync can hold a game that is fast enough.

A frame that misses a refresh lasts two, so the next is owed two ticks. If one tick fits in a
refresh and two do not, that frame misses as well, and so on for ever. Dropping one tick ends it.
"""

import math

from evenframe._time.governor import Timings

_PATIENCE = 3  # frames; catching up after a hitch may well end by itself


class HalfRate:
    """Watches the frames of a loop whose presenting waits for a display."""

    def __init__(self) -> None:
        self.stuck = 0
        """Such frames in a row. While it is 0, a frame that fits is of no interest."""

    def ticks_to_drop(self, timings: Timings) -> int:
        """Take a frame's timings, and return how many ticks to give up."""
        period_ns, work_ns, tick_ns, ticks, tick_period_ns, elapsed_ns = timings
        if period_ns is None or work_ns <= period_ns:
            self.stuck = 0
            return 0
        shorter_ns = (work_ns - 1) // period_ns * period_ns  # a frame of one refresh less
        extra = ticks - max(1, math.ceil(shorter_ns / tick_period_ns - 0.05))
        stuck = (
            extra > 0
            and work_ns - tick_ns * extra // ticks < shorter_ns - period_ns // 20
            and ticks * tick_period_ns < 1.1 * elapsed_ns  # no lag is being repaid
        )
        self.stuck = self.stuck + 1 if stuck else 0
        if self.stuck < _PATIENCE:
            return 0
        self.stuck = 0
        return extra
