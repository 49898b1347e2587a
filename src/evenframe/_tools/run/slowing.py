"""`--slow`: making the game's work take longer, as it would on a slower machine."""

import os
from threading import get_ident
from time import perf_counter_ns, thread_time_ns
from typing import Any

from evenframe import SystemClock
from evenframe._tools.run.frames import FrameFollower
from evenframe._tools.run.patching import Function, replace

# Work is processor time, so that waiting for vsync or for an engine's timer is not stretched.
# Windows counts that in steps of 16 ms, so there it is the time between the waits that are known.
_work_ns = perf_counter_ns if os.name == "nt" else thread_time_ns


def _spin(length_ns: int) -> None:
    end_ns = perf_counter_ns() + length_ns
    while perf_counter_ns() < end_ns:
        pass


class Brake(FrameFollower):
    """Spins for `factor - 1` times as long as the game has worked."""

    def __init__(self, factor: float) -> None:
        self._extra = factor - 1
        self._thread: int | None = get_ident()  # none is slowed while it waits
        self._mark_ns: int | None = None  # starting up is not slowed
        self._real_ns = SystemClock.now_ns
        # A `Loop` reads its clock after each piece of work, so the piece is stretched there.
        SystemClock.now_ns = staticmethod(self._now_ns)
        replace(SystemClock, "wait_until", self._wait_until)

    def _now_ns(self) -> int:
        """Make up for the work since the last call, and return the time."""
        if get_ident() == self._thread:
            if self._mark_ns is not None:
                _spin(round((_work_ns() - self._mark_ns) * self._extra))
            self._mark_ns = _work_ns()
        return self._real_ns()

    def _wait_until(self, real: Function, clock: SystemClock, deadline_ns: int) -> None:
        if get_ident() != self._thread:
            return real(clock, deadline_ns)  # type: ignore[no-any-return]
        self._now_ns()
        self._thread = None
        try:
            real(clock, deadline_ns)
        finally:
            self._thread, self._mark_ns = get_ident(), _work_ns()

    def showing(self, surface: Any) -> None:
        self._now_ns()

    def resting(self, *, for_player: bool) -> None:
        self._now_ns()

    def rested(self) -> None:
        self._mark_ns = _work_ns()

    shown = rested
