"""How far a client runs ahead of its server. It reads no clock, and all its times are ticks."""

import math
from fractions import Fraction

_SMOOTHING = 16  # reports over which jitter is averaged
_TOLERANCE = 0.25  # of error that is left alone, so that a good link runs at exactly 1
_GAIN, _MOST = 0.02, 0.05  # change of speed for each tick of error beyond that, and its limit
_LOST, _LOST_REPORTS = 10, 5  # an error of this size, this often in a row, is mended by a jump

# The margin that is aimed at grows with each late tick, and shrinks with each other one. It comes
# to rest where 1 tick in `_LATE_ONE_IN` is late, whatever the jitter, the loss and the frame rates.
_FIRST_MARGIN, _LEAST_MARGIN, _MOST_MARGIN = 2.5, 0.5, 12.0
_MARGIN_STEP, _LATE_ONE_IN = 0.25, 500
_ON_COURSE = 1.5  # of error, beyond which a late tick says nothing about the margin


class Headway:
    """Says which of the server's ticks a local one is meant for, and how fast to run."""

    def __init__(self, behind: int, trip: float, serial: int) -> None:
        """Start from an answer that took a round `trip`, and was `behind` ticks further on."""
        self._offset = behind + math.ceil(trip + _FIRST_MARGIN)
        self.view_offset = self._arriving = float(behind)
        """The tick that is arriving from the server less the local position, without jitter."""
        self.pace = Fraction(1)
        self._wanted = self._margin = _FIRST_MARGIN
        self._trusted_after = serial  # reports of earlier datagrams know nothing of the last jump
        self._late_ticks = self._lost = self._view_lost = 0

    def meant_for(self, tick: int) -> int:
        """Return the server's tick for a local one, within what can be sent."""
        return max(0, min(tick + self._offset, 2**62))

    def hear(self, heard: int, margin: int, late_ticks: int, serial: int) -> None:
        """Take the server's report on datagram `heard`, now that `serial` have been sent."""
        late, self._late_ticks = late_ticks - self._late_ticks, late_ticks
        if heard <= self._trusted_after:
            return
        self._trusted_after = heard
        if abs(margin - self._wanted) > _LOST:  # one side has stalled, paused or loaded a game
            self._lost += 1
            if self._lost >= _LOST_REPORTS:
                self._offset += round(self._wanted - margin)
                self._margin, self._lost, self._trusted_after = self._wanted, 0, serial
            return
        self._margin += (margin - self._margin) / _SMOOTHING
        self._lost, error = 0, self._margin - self._wanted
        if late > 0 and abs(error) < _ON_COURSE:
            self._wanted = min(self._wanted + _MARGIN_STEP, _MOST_MARGIN)
        change = round(1000 * min(_MOST, _GAIN * max(0.0, abs(error) - _TOLERANCE)))
        self.pace = Fraction(1000 - change if error > 0 else 1000 + change, 1000)

    def see(self, arriving: float) -> None:
        """Take the tick of a datagram, less the local position when it came."""
        self._view_lost = self._view_lost + 1 if abs(arriving - self._arriving) > _LOST else 0
        if self._view_lost >= _LOST_REPORTS:
            self.view_offset = self._arriving = arriving
        elif not self._view_lost:
            self._arriving += (arriving - self._arriving) / _SMOOTHING

    def tick(self) -> None:
        """A local tick begins."""
        self._wanted = max(self._wanted - _MARGIN_STEP / _LATE_ONE_IN, _LEAST_MARGIN)
        self.view_offset += max(
            -_MOST, min(_MOST, (self._arriving - self.view_offset) / _SMOOTHING)
        )
