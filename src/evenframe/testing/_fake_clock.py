"""A clock that moves only when told to, with an imitated display."""

from fractions import Fraction

from evenframe import _checks as checks
from evenframe._state.running import preempted_job
from evenframe._time.clock import check_deadline
from evenframe._time.exact import NS, Carry, plain
from evenframe._time.turns import give_turn


class _Now:
    __slots__ = ("ns",)

    def __init__(self) -> None:
        self.ns = 0


class FakeClock:
    """A clock for tests. It starts at 0, and a wait takes no real time.

    Args:
        oversleep: Seconds by which every wait ends late. 0 is a perfect timer.
        refresh_rate: Refreshes a second of the display that `present()` waits for. With `None`
            there is no vsync, and `present()` returns at once.

    >>> clock = FakeClock(refresh_rate=50)
    >>> clock.advance(seconds=0.003)  # stands for the game's work
    >>> clock.present()
    >>> clock.now_ns()
    20000000
    """

    __slots__ = ("__weakref__", "_carry", "_now", "_oversleep_ns", "_refresh_ns", "_refresh_ratio")

    def __init__(self, oversleep: float = 0.0, refresh_rate: float | None = None) -> None:
        self._now = _Now()
        self._carry = Carry()
        self.oversleep = oversleep
        self.refresh_rate = refresh_rate

    @property
    def oversleep(self) -> float:
        """Seconds by which every wait ends late. A change acts from the next wait."""
        return self._oversleep_ns / NS

    @oversleep.setter
    def oversleep(self, seconds: float) -> None:
        self._oversleep_ns = checks.duration_ns("oversleep", seconds)

    @property
    def refresh_rate(self) -> float | None:
        """Refreshes a second, counted from time 0. A change acts from the next `present()`."""
        return None if self._refresh_ns is None else plain(NS / self._refresh_ns)

    @refresh_rate.setter
    def refresh_rate(self, rate: float | None) -> None:
        hint = "use None for a display that never blocks"
        self._refresh_ns: Fraction | None = (
            None if rate is None else NS / checks.positive("refresh_rate", rate, hint=hint)
        )
        self._refresh_ratio = (self._refresh_ns or 1).as_integer_ratio()

    def now_ns(self) -> int:
        """Return the time in nanoseconds."""
        return self._now.ns

    def advance(self, *, seconds: float) -> None:
        """Let time pass, as work does. Remainders are carried: 144 times 1/144 s is one second."""
        self._now.ns += self._carry.to_ns(checks.number("seconds", seconds, least=0))
        if stop_if_time_is_up := preempted_job():
            stop_if_time_is_up()

    def wait_until(self, deadline_ns: int) -> None:
        """Jump to a deadline, plus `oversleep`. One that has been reached takes no time."""
        if type(deadline_ns) is not int:
            deadline_ns = check_deadline(deadline_ns)
        if deadline_ns > self._now.ns:
            self._now.ns = deadline_ns + self._oversleep_ns

    async def wait_until_async(self, deadline_ns: int) -> None:
        """Give other tasks one turn, and then do as `wait_until` does."""
        deadline_ns = check_deadline(deadline_ns)
        await give_turn()
        self.wait_until(deadline_ns)

    def present(self) -> None:
        """Jump to the next refresh, as a flip under vsync does. One right now is already gone."""
        if self._refresh_ns is not None:
            span_ns, refreshes = self._refresh_ratio
            count = self._now.ns * refreshes // span_ns + 1
            self._now.ns = -(-count * span_ns // refreshes)

    def __repr__(self) -> str:
        return f"<FakeClock at {self._now.ns / NS} s>"
