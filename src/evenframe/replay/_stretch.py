"""A replay on a machine whose slack is too small for the recorded work of the jobs.

That work must be done before the next tick. To catch up afterwards would only add more of it, so
the time is not owed. And to keep the frames alike, each takes a part, beyond its deadline.
"""

_FADE = 256  # frames, over which a stretch that is not needed wears off
_GAIN = 4  # a part of what was forced goes to each later pass


class Stretch:
    """Times are nanoseconds. While it is not `active`, a frame need not call it."""

    def __init__(self) -> None:
        self.active = False
        self._least_ns = self._pass_ns = self._forced_ns = self._unowed_ns = 0

    def forced(self, took_ns: int) -> None:
        """Recorded work has been done just before a tick, since no pass had room for it."""
        self._forced_ns += took_ns
        self.active |= took_ns > 0

    def pass_ns(self, slack_ns: int) -> int:
        """Return the length of this frame's pass."""
        self._pass_ns = max(slack_ns, self._least_ns)
        self._unowed_ns = self._pass_ns - slack_ns
        return self._pass_ns

    def owed_ns(self, frame_ns: int, cap_ns: int) -> int:
        """Return how much of the last frame's time the game is owed."""
        unowed_ns = self._forced_ns + self._unowed_ns
        if self._forced_ns:
            self._least_ns = min(self._pass_ns + self._forced_ns // _GAIN, 2 * cap_ns)
        else:
            self._least_ns -= self._least_ns // _FADE + 1
        self.active, self._forced_ns, self._unowed_ns = self._least_ns > 0, 0, 0
        if not unowed_ns or not frame_ns:
            return frame_ns
        return max(frame_ns - unowed_ns, cap_ns + 1)  # a whole frame, and the cap is rounded down
