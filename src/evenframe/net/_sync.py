"""Keeping step with peers by small changes of speed. Positions are hundredths of a tick."""

from collections.abc import Sequence
from fractions import Fraction

from evenframe._time.exact import NS

PARTS = 100
_SMOOTHING = 20  # ticks over which jitter is averaged
_TOLERANCE = 0.35  # ticks of lead that are left alone, so that a good link runs at exactly 1
_GAIN = 0.02  # change of speed for each tick of lead beyond that
_MOST = 0.04
_MOST_UNANSWERED = 512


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


class Ping:
    """The time from sending a datagram to the frame that acts on the answer."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        self._sent_ns: dict[int, int] = {}
        self._answered_ns: int | None = None
        self._newest_ns = 0  # when the newest datagram left that the other side has heard

    def note(self, serial: int, now_ns: int) -> None:
        """A datagram goes out."""
        self._sent_ns[serial] = now_ns
        self._sent_ns.pop(serial - _MOST_UNANSWERED, None)

    def hear(self, serial: int) -> None:
        """The other side says that this is the newest that it has."""
        if serial in self._sent_ns:
            self._answered_ns = self._newest_ns = self._sent_ns[serial]
            self._sent_ns = {n: sent_ns for n, sent_ns in self._sent_ns.items() if n > serial}

    def is_overdue(self, now_ns: int) -> bool:
        """Whether an answer should have come for some time, so that datagrams are being lost."""
        return self.seconds is None or now_ns - self._newest_ns > 2 * NS * self.seconds

    def update(self, now_ns: int) -> None:
        """A frame begins."""
        if self._answered_ns is not None:
            trip, self._answered_ns = (now_ns - self._answered_ns) / NS, None
            before = trip if self.seconds is None else self.seconds
            self.seconds = before + (trip - before) / _SMOOTHING


def pace(leads: Sequence[Lead]) -> Fraction:
    """Return the factor on the game's speed that moves it toward the peers' mean."""
    mean = sum(lead.ticks for lead in leads) / max(1, len(leads))
    change = round(1000 * min(_MOST, _GAIN * max(0.0, abs(mean) - _TOLERANCE)))
    return Fraction(1000 - change if mean > 0 else 1000 + change, 1000)
