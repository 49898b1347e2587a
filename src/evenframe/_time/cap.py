"""The deadlines of a frame cap."""

from fractions import Fraction

_COARSEST_TIMER_NS = 16_000_000  # the system tick of Windows is 15.6 ms


class Cap:
    """Absolute deadlines, `origin + ceil(k * period)`, which move only after a real hold-up.

    With `follows`, frames that come at about the cap by themselves set the deadlines. That is for
    the browser, whose animation frames cannot be moved.
    """

    def __init__(self, *, follows: bool = False) -> None:
        self._follows = follows
        self.period_ns = 0
        self._period: Fraction | None = None
        self._ratio = (0, 1)  # the period again, since a Fraction is slow to ask on every frame
        self._origin_ns: int | None = None
        self._count = 0
        self._behind_ns = 0

    def forget(self) -> None:
        """Count the next deadline from the start of its frame."""
        self._origin_ns = None

    def next(self, period: Fraction, start_ns: int, not_before_ns: int | None) -> int:
        """Return the deadline of the frame that began at `start_ns`."""
        if self._origin_ns is None:
            self._origin_ns, self._count, self._behind_ns = start_ns, 0, 0
        span_ns, frames = self._ratio
        if period is not self._period and period != self._period:
            self._origin_ns -= -self._count * span_ns // frames
            self._period, self._count = period, 0
            span_ns, frames = self._ratio = period.as_integer_ratio()
            self.period_ns = -(-span_ns // frames)
        self._count += 1
        deadline_ns = self._origin_ns - -self._count * span_ns // frames
        if not_before_ns is None or not_before_ns <= deadline_ns:
            return deadline_ns
        if not_before_ns - deadline_ns > self.period_ns // 4:
            self._origin_ns, self._count = not_before_ns, 0
        return not_before_ns

    def absorb(self, deadline_ns: int, ended_ns: int, *, overslept: bool) -> None:
        """Make up for a frame's lateness on the next ones if it is small, or else write it off."""
        if self._origin_ns is None:
            return
        behind_ns = ended_ns - deadline_ns
        if 0 <= behind_ns <= self.period_ns // 4 and not self._follows:
            self._behind_ns = behind_ns
            return
        if overslept:
            most_ns = max(self.period_ns, _COARSEST_TIMER_NS)
        else:
            most_ns = max(self.period_ns // 4, self._behind_ns - 1)  # or still catching up
        follow = self._follows and abs(behind_ns - self._behind_ns) < self.period_ns // 16
        if -self.period_ns // 2 < behind_ns <= most_ns and not follow:
            self._behind_ns = behind_ns
        else:
            self._origin_ns, self._count, self._behind_ns = ended_ns, 0, 0
