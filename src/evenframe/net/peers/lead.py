"""Keeping step with peers by small changes of speed. Positions are hundredths of a tick."""

from collections.abc import Sequence
from fractions import Fraction

PARTS = 100
_SMOOTHING = 20  # ticks over which jitter is averaged
_TOLERANCE = 0.35  # ticks of lead that are left alone, so that a good link runs at exactly 1
_GAIN = 0.02  # change of speed for each tick of lead beyond that
_MOST = 0.04


class Lead:
    """How far the local game is ahead of one peer's.

    A position is old when it arrives, so each side sees itself ahead by the link's delay. Half
    the difference of the two views is the true lead, as far as the delay is the same both ways.
    """

    def __init__(self) -> None:
        self.seen: int | None = None  # our position less theirs, as it last arrived
        self.ticks = 0.0
        self._report: tuple[int, int | None] | None = None
        self._passed = 0.0

    def hear(self, position: int, seen: int | None) -> None:
        """Take a peer's newest position, and its view of us."""
        self._report = (position, seen)

    def update(self, position: int, passed: float) -> None:
        """Compare with the local position, `passed` ticks of real time after the last call."""
        self._passed += passed
        if self._report is None:
            return
        (theirs, their_view), self._report = self._report, None
        self.seen = position - theirs
        if their_view is not None:
            lead = max(-30.0, min(30.0, (self.seen - their_view) / (2 * PARTS)))
            self.ticks += (lead - self.ticks) * min(0.5, self._passed / _SMOOTHING)
        self._passed = 0.0


def pace(leads: Sequence[Lead]) -> Fraction:
    """Return the factor on the game's speed that moves it toward the peers' mean."""
    mean = sum(lead.ticks for lead in leads) / max(1, len(leads))
    change = round(1000 * min(_MOST, _GAIN * max(0.0, abs(mean) - _TOLERANCE)))
    return Fraction(1000 - change if mean > 0 else 1000 + change, 1000)
