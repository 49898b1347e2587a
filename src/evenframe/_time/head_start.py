"""How long before its picture a frame must start, learned from the frames before."""

from collections import deque
from itertools import chain

from evenframe._time.exact import NS

# Two or three such spans are remembered, so work that comes once a second is always seen twice.
_SPAN_NS, _LEAST_FRAMES = NS, 8
_SPARE_OF_WORK, _SPARE_OF_FRAME = 8, 32  # parts that are added, for work that is slowly growing
_FALL = 64  # it shrinks by at most this part of a frame at a time, so that pictures stay even


class HeadStart:
    """Covers the second longest of the recent frames, since the longest may be a lone hitch."""

    def __init__(self) -> None:
        self.ns = 0
        self.wary_ns = 0
        """The same, or enough for the latest frame if that is more."""
        self.planned_ns: int | None = None
        """When the next frame is meant to start, if the last one has put that off."""
        self._oversleep_ns = 0  # by how much the waits for such a start end late, as a mean
        self._longest: deque[list[int]] = deque(maxlen=3)  # the two longest of each span
        self._age_ns = self._frames = 0

    def learn(self, needed_ns: int, period_ns: int, *, paused: bool) -> None:
        """Take the time from when a frame was to start until its picture was ready.

        A pause forgets nothing, since the ticks will cost as much after it as before.
        """
        if not self._longest or (self._age_ns >= _SPAN_NS and self._frames >= _LEAST_FRAMES):
            self._longest.append([0, needed_ns])
            self._age_ns = self._frames = 0
        else:
            self._longest[-1] = sorted([*self._longest[-1], needed_ns])[1:]
        if not paused:
            self._age_ns += max(period_ns, needed_ns)
            self._frames += 1
        *_, second_ns, longest_ns = sorted(chain(*self._longest))
        usual_ns = second_ns or min(longest_ns, period_ns // 2)  # a first frame may load things
        fallen_ns = min(self.ns, 2 * period_ns) - period_ns // _FALL
        self.ns = max(_with_spare(usual_ns, period_ns), fallen_ns)
        self.wary_ns = max(self.ns, _with_spare(needed_ns, period_ns))

    def note_oversleep(self, late_ns: int) -> None:
        """Take how late the wait for a frame's start has ended."""
        self._oversleep_ns += (late_ns - self._oversleep_ns) // 8

    def two_waits_fit(self, period_ns: int) -> bool:
        """Whether waits are exact enough for a frame to wait for its picture too."""
        return 8 * self._oversleep_ns < period_ns


def _with_spare(work_ns: int, period_ns: int) -> int:
    return work_ns + work_ns // _SPARE_OF_WORK + period_ns // _SPARE_OF_FRAME
