"""What a clock is, and the real one."""

import sys
import time
from collections.abc import Callable
from typing import Protocol, cast

from evenframe import _checks as checks
from evenframe._time.exact import NS
from evenframe._time.turns import give_turn, wait_on_thread

_LEAST_SPIN_NS = 20_000
_MOST_SPIN_NS = 2_000_000
# A long sleep ends unevenly, and a nap does not, since the processor has no time to power down.
_NAP_NS = 150_000
_NAPPING_NS, _NAPPING_PARTS = 450_000, 8  # the end of a wait, or this part of it if that is less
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


class _Spin:
    """How long before a deadline sleeping must end."""

    def __init__(self) -> None:
        self.ns = 80_000
        self._usual_ns = 60_000  # the median overrun
        self._woke_ns = 0

    def learn(self, wake_ns: int, woke_ns: int) -> None:
        """Move toward the overrun that 97% of sleeps stay within, hold-ups aside."""
        over_ns, spin_ns, usual_ns = woke_ns - wake_ns, self.ns, self._usual_ns
        step_ns = usual_ns // 16 + 100
        usual_ns += step_ns if over_ns > usual_ns else -step_ns
        self._usual_ns = usual_ns = min(max(usual_ns, 0), _MOST_SPIN_NS)
        spin_ns += spin_ns // 5 if spin_ns < over_ns < 3 * spin_ns else -(spin_ns // 160)
        # On a busy machine no margin would be enough, so spinning gets 3% of the time at most.
        afforded_ns = usual_ns + abs(woke_ns - self._woke_ns) * 3 // 100
        self.ns = max(min(spin_ns, afforded_ns, _MOST_SPIN_NS), usual_ns, _LEAST_SPIN_NS)
        self._woke_ns = woke_ns


class SystemClock:
    """The real clock. It sleeps, naps, and spins for as long as naps have been seen to overrun.

    Args:
        power_saving: Never spin. The rate stays exact, and single frames come as late as the
            system wakes the process. Off by default, since even frames come first.

    >>> clock = SystemClock()
    >>> deadline_ns = clock.now_ns() + 1_000_000
    >>> clock.wait_until(deadline_ns)
    >>> clock.now_ns() >= deadline_ns
    True
    """

    __slots__ = ("__weakref__", "_power_saving", "_spin", "_wakes_early")

    # No Python wrapper, since a job reads the time on every step.
    now_ns: Callable[[], int] = staticmethod(time.perf_counter_ns)

    def __init__(self, *, power_saving: bool = False) -> None:
        self.power_saving = power_saving
        self._spin = _Spin()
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
        wake_ns = deadline_ns - self._spin.ns
        if (left_ns := wake_ns - now_ns()) > 0:
            napping_ns = min(_NAPPING_NS, left_ns // _NAPPING_PARTS)
            while left_ns > 0:
                sleep_ns = max(left_ns - napping_ns, min(left_ns, _NAP_NS))
                time.sleep(min(sleep_ns, _LONGEST_SLEEP_NS) / NS)
                left_ns = wake_ns - now_ns()
            self._spin.learn(wake_ns, wake_ns - left_ns)
        while now_ns() < deadline_ns:
            pass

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
