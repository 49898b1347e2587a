"""Frame rate, game speed and load over the last second."""

from collections import deque
from dataclasses import dataclass

from evenframe._time.exact import GRAINS_PER_NS, NS

LATE_NS = 1_000_000
_LATE_PARTS = 8  # of a frame, where that is less
_MOST_FRAMES = 2048


@dataclass(frozen=True)
class Stats:
    """What `loop.stats()` returns. Rates are over the last second, or 2,048 frames if fewer."""

    fps: float
    """Frames in a real second."""
    game_speed: float
    """Game seconds in a real second. 1 is full speed, whatever the frame rate."""
    load: float
    """The part of real time that ticks and drawing took, without jobs and waiting."""
    frames: int
    """Frames finished so far."""
    late_frames: int
    """Those that ended over 1 ms past their deadline, or over an eighth of a frame."""
    ticks: int
    """The same as `loop.tick_count`."""
    dropped_ticks: int
    """The same as `loop.dropped_ticks`."""
    refused_inputs: int
    """Values that found the input queue full."""
    refresh_rate: float | None
    """The display's rate, if presenting has been seen to wait for it."""


class Meter:
    """Keeps running totals for a window of frames."""

    def __init__(self) -> None:
        self.frames = self.late_frames = 0
        self._real_ns = self._work_ns = 0
        self._window: deque[tuple[int, int, int]] = deque(maxlen=_MOST_FRAMES)

    def add(
        self, dt_ns: int, position: int, work_ns: int, late_ns: int, period_ns: int | None
    ) -> None:
        """Count a frame, with the game time in grains that it showed."""
        self.frames += 1
        self.late_frames += late_ns > LATE_NS or 0 < (period_ns or 0) < late_ns * _LATE_PARTS
        self._real_ns += dt_ns
        window = self._window
        # A frame's work falls in the time that the next frame reports.
        window.append((self._real_ns, position, self._work_ns))
        self._work_ns += work_ns
        while len(window) > 2 and self._real_ns - window[1][0] >= NS:
            window.popleft()

    def rates(self) -> tuple[float, float, float]:
        """Return frame rate, game speed and load. They are 0 until time has passed."""
        window = self._window
        if not window or window[-1][0] == window[0][0]:
            return 0.0, 0.0, 0.0
        real_ns, game, work_ns = (new - old for new, old in zip(window[-1], window[0], strict=True))
        return (len(window) - 1) * NS / real_ns, game / (real_ns * GRAINS_PER_NS), work_ns / real_ns
