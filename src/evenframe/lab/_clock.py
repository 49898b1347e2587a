"""The time of an imitated machine: work is stretched, and waits are skipped."""

from collections.abc import Callable

from evenframe._time.exact import NS
from evenframe.lab._machine import Machine
from evenframe.testing import FakeClock


class MachineClock:
    """Starts at 0, and moves `factor` times as far as the clock that the work is done on."""

    def __init__(self, machine: Machine, work_ns: Callable[[], int], factor: float) -> None:
        self.refresh_rate = machine.refresh_rate
        self.idle_ns = 0
        """All the time spent waiting, for the timer or for the display."""
        self._work_ns, self._factor = work_ns, factor
        self._display = FakeClock(refresh_rate=machine.refresh_rate)
        self._timer_ns = max(1, round(machine.timer * NS))
        self._hitch_ns = round(machine.hitch * NS)
        self._next_hitch_ns = NS // 2
        self._base_ns = self._latest_ns = 0  # after the last jump, and when last read
        self._origin_ns = work_ns()

    def now_ns(self) -> int:
        """Return the machine's time."""
        worked_ns = self._work_ns() - self._origin_ns
        self._latest_ns = now_ns = self._base_ns + round(worked_ns * self._factor)
        return now_ns

    def wait_until(self, deadline_ns: int) -> None:
        """Jump to the timer's first beat from a deadline."""
        now_ns = self.now_ns()
        if deadline_ns > now_ns:
            self._idle(now_ns, -(-deadline_ns // self._timer_ns) * self._timer_ns)

    async def wait_until_async(self, deadline_ns: int) -> None:
        """Give other tasks a turn, which counts as work, and then jump."""
        await self._display.wait_until_async(0)
        self.wait_until(deadline_ns)

    def present(self) -> int:
        """Jump to the next refresh, if there is a display. Return when the picture is shown."""
        now_ns = self.now_ns()
        self._display.wait_until(now_ns)
        self._display.present()
        self._idle(now_ns, self._display.now_ns())
        return self._latest_ns

    def hitch(self) -> None:
        """Stall, if it is time to."""
        now_ns = self.now_ns()
        if now_ns >= self._next_hitch_ns:
            self._next_hitch_ns += ((now_ns - self._next_hitch_ns) // NS + 1) * NS
            self._jump(now_ns + self._hitch_ns)

    def forget_work(self) -> None:
        """Do not count what was done since the time was last read."""
        self._jump(self._latest_ns)

    def _idle(self, now_ns: int, until_ns: int) -> None:
        self.idle_ns += until_ns - now_ns
        self._jump(until_ns)

    def _jump(self, to_ns: int) -> None:
        self._base_ns = self._latest_ns = to_ns
        self._origin_ns = self._work_ns()
