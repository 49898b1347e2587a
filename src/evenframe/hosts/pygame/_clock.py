"""The drop-in for `pygame.time.Clock`."""

import math
from fractions import Fraction

from evenframe import _checks as checks
from evenframe._extras import needs_extra
from evenframe._time.cap import Cap
from evenframe._time.clock import TimeSource, check_clock
from evenframe._time.exact import NS

with needs_extra("pygame"):
    import pygame

_NS_PER_MS = 1_000_000
_FPS_FRAMES = 10  # as in pygame


class Clock:
    """`pygame.time.Clock` with the same methods, arguments and types, at the rate asked for.

    pygame cuts a frame to whole milliseconds, so that 60 means 62.5 fps and 144 means 166. This
    one waits for exact deadlines. Its milliseconds carry their remainder and add up to real time.

    Args:
        clock: The source of time. The system's by default.

    >>> from evenframe.testing import FakeClock
    >>> clock = Clock(clock=FakeClock())  # in a game, just Clock()
    >>> [clock.tick(60) for _ in range(3)]
    [16, 17, 17]
    """

    __slots__ = (
        "__weakref__", "_cap", "_carry_ns", "_clock", "_fps", "_fps_frames", "_fps_ns",
        "_framerate", "_period_ns", "_rawtime_ms", "_ticked_ns", "_time_ms",
    )  # fmt: skip

    def __init__(self, *, clock: TimeSource | None = None) -> None:
        if clock is None:
            pygame.time.Clock()  # starts SDL's timer, for `get_ticks()` in a game with no `init()`
        self._clock = check_clock(clock)
        self._cap = Cap()
        self._framerate: float = 0
        self._period_ns: Fraction | None = None
        self._ticked_ns = self._clock.now_ns()
        self._carry_ns = self._time_ms = self._rawtime_ms = 0
        self._fps = 0.0
        self._fps_frames, self._fps_ns = -1, 0  # the time before the first tick is no frame

    def tick(self, framerate: float = 0, /) -> int:
        """Wait until this frame's time is up, and return the milliseconds since the last call.

        As in pygame, a `framerate` that is not a finite number above 0 means no limit. A new rate
        acts at once, and a late frame is not made up for by rushing the next ones. With a
        limit of up to 1,000, the result is never 0 nor under half a frame, so you may divide by it.
        """
        if framerate != self._framerate:
            limited = math.isfinite(framerate) and 0 < framerate <= NS
            rate = checks.positive("framerate", float(framerate)) if limited else None
            self._framerate, self._period_ns = framerate, None if rate is None else NS / rate
        called_ns = ended_ns = self._clock.now_ns()
        if called_ns < self._ticked_ns:  # the clock has jumped back
            self._ticked_ns = called_ns
            self._cap.forget()
        if self._period_ns is None:
            self._cap.forget()
        else:
            deadline_ns = self._cap.next(self._period_ns, self._ticked_ns, None)
            until_ns = max(deadline_ns, self._ticked_ns + self._shortest_ns())
            waits = called_ns < until_ns
            if waits:
                self._clock.wait_until(until_ns)
                ended_ns = max(called_ns, self._clock.now_ns())
            self._cap.absorb(deadline_ns, ended_ns, overslept=waits)
        self._count(called_ns - self._ticked_ns, ended_ns - self._ticked_ns)
        self._ticked_ns = ended_ns
        return self._time_ms

    def tick_busy_loop(self, framerate: float = 0, /) -> int:
        """The same as `tick`, which already spins for just as long as it must to be on time."""
        return self.tick(framerate)

    def get_time(self) -> int:
        """Return the milliseconds between the last two calls of `tick`."""
        return self._time_ms

    def get_rawtime(self) -> int:
        """Return the same without the waiting."""
        return self._rawtime_ms

    def get_fps(self) -> float:
        """Return the frame rate, which is measured anew every ten frames. It is 0.0 until then."""
        return self._fps

    def __repr__(self) -> str:
        return f"<Clock(fps={self._fps:.2f})>"

    def _shortest_ns(self) -> int:
        """Return how short a frame may be that makes up for a wait that ended late."""
        half_ns = -(-self._cap.period_ns // 2)
        if self._cap.period_ns < _NS_PER_MS:  # some frames must count as 0, for the sum to be true
            return half_ns
        return max(half_ns, -(-half_ns // _NS_PER_MS) * _NS_PER_MS - self._carry_ns)

    def _count(self, work_ns: int, frame_ns: int) -> None:
        self._rawtime_ms = (self._carry_ns + work_ns) // _NS_PER_MS
        self._time_ms, self._carry_ns = divmod(self._carry_ns + frame_ns, _NS_PER_MS)
        self._fps_frames += 1
        self._fps_ns += frame_ns if self._fps_frames else 0
        if self._fps_frames >= _FPS_FRAMES and self._fps_ns:
            self._fps = self._fps_frames * NS / self._fps_ns
            self._fps_frames = self._fps_ns = 0
