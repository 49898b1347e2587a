"""`--slow`: making the game's work take longer, as it would on a slower machine."""

import os
from threading import get_ident
from time import perf_counter_ns, thread_time_ns
from typing import Any

from evenframe import TimeSource
from evenframe._tools.run.frames import FrameFollower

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
        self._thread = get_ident()
        self._mark_ns: int | None = None  # starting up is not slowed

    def pay(self) -> None:
        """Make up for the work since the last call."""
        if get_ident() != self._thread:
            return
        if self._mark_ns is not None:
            _spin(round((_work_ns() - self._mark_ns) * self._extra))
        self._mark_ns = _work_ns()

    def rested(self) -> None:
        if get_ident() == self._thread:
            self._mark_ns = _work_ns()

    def showing(self, surface: Any) -> None:
        self.pay()

    def shown(self) -> None:
        self.rested()

    def frame_ended(self, rate: float) -> None:
        self.pay()

    def resting(self, *, for_player: bool) -> None:
        self.pay()


class SlowClock:
    """A loop reads its clock after each piece of work, so that is where the piece is stretched."""

    def __init__(self, clock: TimeSource, brake: Brake) -> None:
        self._clock, self._brake = clock, brake
        self.__wrapped__ = clock  # tells a profiler that the time is real

    def now_ns(self) -> int:
        """Return the time, once the work so far is paid for."""
        self._brake.pay()
        return self._clock.now_ns()

    def wait_until(self, deadline_ns: int) -> None:
        """Wait, which takes no longer on a slow machine."""
        self._brake.pay()
        self._clock.wait_until(deadline_ns)
        self._brake.rested()

    async def wait_until_async(self, deadline_ns: int) -> None:
        """Wait. What other tasks do meanwhile is work."""
        await self._clock.wait_until_async(deadline_ns)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._clock, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:  # such as `loop.clock.power_saving`
            setattr(self._clock, name, value)
