"""What a clock is, and the real one."""

import sys
import time
from collections.abc import Callable
from typing import Protocol, cast

from evenframe import _checks as checks
from evenframe._time.exact import NS
from evenframe._time.turns import give_turn, wait_on_thread

# A long sleep ends unevenly, since the processor powers down. A nap is too short for that.
_NAPPING_NS = 450_000  # the end of a wait, which is spent in naps
_NAP_NS = 150_000
_SPIN_NS = 140_000  # the very end, which is longer than the way from a nap to the next frame
_MOST_OVERRUN_NS = 2_000_000  # a sleep that overruns by more is no reason to spin for longer
_COARSE_TIMER_NS = 16_000_000
_EARLY_NS = 1_500_000  # more than a timer that is cut to whole milliseconds can be
_LONGEST_SLEEP_NS = 3600 * NS  # a longer one overflows on some platforms


class TimeSource(Protocol):
    """A source of time, in integer nanoseconds from any starting point.

    A wait may end early or late, and the time may jump back: the loop copes with all three.
    `wait_until_async` is needed only for `async for`.
    """

    def now_ns(self) -> int:
        """Return the time."""

    def wait_until(self, deadline_ns: int) -> None:
        """Return once `now_ns()` has reached a deadline."""

    async def wait_until_async(self, deadline_ns: int) -> None:
        """Do the same, and let other tasks run meanwhile."""


class SystemClock:
    """The real clock. A wait is one sleep, then short naps, and then a spin of about 0.1 ms.

    Args:
        power_saving: Never spin. The rate stays exact, and single frames come as late as the
            system wakes the process. Off by default, since even frames come first.

    >>> clock = SystemClock()
    >>> deadline_ns = clock.now_ns() + 1_000_000
    >>> clock.wait_until(deadline_ns)
    >>> clock.now_ns() >= deadline_ns
    True
    """

    __slots__ = ("__weakref__", "_overrun_ns", "_power_saving", "_wakes_early")

    # No Python wrapper, since a job reads the time on every step.
    now_ns: Callable[[], int] = staticmethod(time.perf_counter_ns)

    def __init__(self, *, power_saving: bool = False) -> None:
        self.power_saving = power_saving
        self._overrun_ns = 60_000  # by how much this system's naps usually end late
        self._wakes_early = False

    @property
    def power_saving(self) -> bool:
        """Whether waiting only sleeps. A change acts from the next wait."""
        return self._power_saving

    @power_saving.setter
    def power_saving(self, value: bool) -> None:
        self._power_saving = checks.flag("power_saving", value)

    def wait_until(self, deadline_ns: int) -> None:
        """Block until `now_ns()` has reached a deadline."""
        if type(deadline_ns) is not int:
            deadline_ns = check_deadline(deadline_ns)
        now_ns = self.now_ns
        if self._power_saving:
            while (left_ns := deadline_ns - now_ns()) > 0:
                time.sleep((left_ns if left_ns < _LONGEST_SLEEP_NS else _LONGEST_SLEEP_NS) / NS)
            return
        self._sleep_until_near(deadline_ns)
        while now_ns() < deadline_ns:
            pass

    def _sleep_until_near(self, deadline_ns: int) -> None:
        """Do all of a wait but its spin."""
        # The caches are cold after each sleep, so this compares where `min` would be clearer.
        overrun_ns = self._overrun_ns
        wake_ns = deadline_ns - _SPIN_NS - overrun_ns  # what the last nap is asked to end at
        left_ns = wake_ns - self.now_ns()
        while left_ns > 0:
            sleep_ns = left_ns - overrun_ns - _NAPPING_NS
            if sleep_ns < _NAP_NS:
                sleep_ns = _NAP_NS if left_ns > _NAP_NS + overrun_ns else left_ns
            elif sleep_ns > _LONGEST_SLEEP_NS:
                sleep_ns = _LONGEST_SLEEP_NS
            time.sleep(sleep_ns / NS)
            expected_ns, left_ns = left_ns - sleep_ns, wake_ns - self.now_ns()
            if left_ns <= 0:
                self._learn(expected_ns - left_ns)

    def _learn(self, overrun_ns: int) -> None:
        """Take a step toward the median overrun, which a busy machine's hold-ups hardly move."""
        step_ns = self._overrun_ns // 16 + 100
        self._overrun_ns += step_ns if overrun_ns > self._overrun_ns else -step_ns
        if not 0 <= self._overrun_ns <= _MOST_OVERRUN_NS:
            self._overrun_ns = 0 if self._overrun_ns < 0 else _MOST_OVERRUN_NS

    async def wait_until_async(self, deadline_ns: int) -> None:
        """Let other tasks run until about a deadline. It never blocks or spins."""
        left_ns = check_deadline(deadline_ns) - self.now_ns()
        if waits_are_animation_frames():
            left_ns = 0
        elif sys.platform == "emscripten" and left_ns > 0:
            # JavaScript cuts a timer to whole milliseconds, and what is left would be spun away.
            left_ns += 1_100_000
        if self._wakes_early and 0 < left_ns <= 2 * _COARSE_TIMER_NS:
            await wait_on_thread(left_ns)
            return
        await give_turn(max(0, left_ns - self._wakes_early * _COARSE_TIMER_NS))
        # Before Python 3.13, asyncio on Windows takes a timer within 15.6 ms to be due already.
        early = left_ns > 0 and deadline_ns - self.now_ns() > _EARLY_NS
        if early and sys.platform != "emscripten":
            self._wakes_early = True


def waits_are_animation_frames() -> bool:
    """Whether this is pygbag, where any `await` lasts until the browser's next animation frame.

    Plain Pyodide has real timers, and repeating `sleep(0)` there would only spin.
    """
    return sys.platform == "emscripten" and "pygbag" in sys.modules


def check_deadline(deadline_ns: object) -> int:
    """Return a time on a clock, which may be far larger than other arguments, or negative."""
    if type(deadline_ns) is int:
        return deadline_ns
    return checks.whole("deadline_ns", deadline_ns, least=-(2**63), most=2**63)


def check_clock(clock: object) -> TimeSource:
    """Return the clock that a `clock=` argument stands for."""
    if clock is None:
        return SystemClock()
    if isinstance(clock, type):
        hint = f"write {clock.__name__}(), not {clock.__name__}"
    elif not all(callable(getattr(clock, name, None)) for name in ("now_ns", "wait_until")):
        hint = "leave it out for real time, or pass evenframe.testing.FakeClock()"
    elif isinstance(now := cast(TimeSource, clock).now_ns(), bool) or not isinstance(now, int):
        hint = "count whole nanoseconds, as time.perf_counter_ns does"
        raise TypeError(checks.complaint("clock.now_ns()", now, "an int", hint))
    else:
        return cast(TimeSource, clock)
    wanted = "an object with now_ns() and wait_until(deadline_ns)"
    raise TypeError(checks.complaint("clock", clock, wanted, hint))
