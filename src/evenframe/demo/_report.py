"""What a run comes to, in figures."""

import zlib
from collections import deque
from statistics import fmean
from typing import Any

from evenframe import Loop
from evenframe.demo._colony import Colony
from evenframe.profiling import Profiler

_LATE = 0.001  # seconds past the deadline
_COUNT_TICKS = 3  # from one count of those who move to the next


class DemoReport:
    """Times frames from outside the loop, so that both loops are measured alike."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._start_ns = self._last_ns = 0
        self._worst_seconds = 0.0
        self._late_in_usual_loop = 0
        self._moving: deque[float] = deque(maxlen=30)
        self._counted_on = 0
        loop.frame_schedule.once(self._start, name="report")

    def frame_shown(self, colony: Colony, period: float | None) -> float:
        """End a frame, and return its seconds. The usual loop has a `period` and no deadlines."""
        now_ns = self._loop.clock.now_ns()
        seconds, self._last_ns = (now_ns - self._last_ns) / 1e9, now_ns
        self._worst_seconds = max(self._worst_seconds, seconds)
        self._late_in_usual_loop += period is not None and seconds > period + _LATE
        if abs(self._loop.tick_count - self._counted_on) >= _COUNT_TICKS:
            self._moving.append(float(colony.walkers.moving().mean()))
            self._counted_on = self._loop.tick_count
        return seconds

    def figures(self, colony: Colony, profiler: Profiler) -> dict[str, Any]:
        """Return plain data, which `docs/internals/demo.md` explains key by key."""
        loop, stats = self._loop, self._loop.stats()
        seconds = (self._last_ns - self._start_ns) / 1e9
        per_second = 1 / seconds if seconds else 0
        hitch = max(profiler.hitches, key=lambda hitch: hitch.seconds, default=None)
        return {
            "loop": "naive" if colony.naive else "evenframe",
            "agents": len(colony.errand),
            "seconds": round(seconds, 3),
            "fps": round(stats.frames * per_second, 2),
            "frames": stats.frames,
            "late_frames": stats.late_frames + self._late_in_usual_loop,
            "worst_frame_ms": round(self._worst_seconds * 1000, 2),
            "worst_hitch": None if hitch is None else str(hitch),
            "ticks": stats.ticks,
            "dropped_ticks": stats.dropped_ticks,
            "moving_share": round(fmean(self._moving or [0]), 3),
            "paths_found": colony.searches.found,
            "paths_per_second": round(colony.searches.found * per_second, 1),
            "unreachable_goals": colony.searches.given_up,
            "waiting_jobs": loop.jobs.pending,
            "oldest_wait_s": round(colony.searches.oldest_wait_ticks / loop.tick_rate, 3),
            "checksum": f"{zlib.crc32(colony.walkers.position.data):08x}",
            "scenario_lengths": colony.scenario_lengths,
        }

    def _start(self, dt: float) -> None:
        self._start_ns = self._last_ns = self._loop.clock.now_ns()
