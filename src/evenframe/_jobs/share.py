"""`Share`, recurring work that manages its own time, and the `Grant` that it is handed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from evenframe._jobs.member import Member
from evenframe._state.record import derived, fixed, state
from evenframe._tasks.task import Task
from evenframe._time.exact import NS

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget

STILL_LIMIT = 10_000
"""Steps or polls after which a clock that has not moved is taken to stand still."""


class Grant:
    """The time that a share may use in one call. Read `seconds`, or poll `expired()`."""

    __slots__ = ("_end_ns", "_last_ns", "_now_ns", "_ns", "_polls", "_polls_allowed", "_wanted")

    def __init__(
        self, ns: int, now_ns: Callable[[], int] | None, start_ns: int, polls: int
    ) -> None:
        """With no clock, it expires after a number of polls."""
        self._ns = ns
        self._now_ns = now_ns
        self._last_ns = start_ns
        self._end_ns = start_ns + ns
        self._wanted = False  # the share has read its length, or worked until it expired
        self._polls = 0  # those that were answered with False
        self._polls_allowed = polls if now_ns is None else STILL_LIMIT

    @property
    def seconds(self) -> float:
        """The length of the grant. It does not count down."""
        self._wanted = True
        return self._ns / NS

    def expired(self) -> bool:
        """Whether the time is up. In a replay it gives the answers that it gave live."""
        if self._now_ns is not None:
            now_ns = self._now_ns()
            if now_ns >= self._end_ns or now_ns < self._last_ns:
                self._now_ns, self._polls_allowed = None, 0
            elif now_ns > self._last_ns:
                self._last_ns, self._polls_allowed = now_ns, self._polls + STILL_LIMIT
        if self._polls >= self._polls_allowed:
            self._now_ns, self._wanted = None, True
            return True
        self._polls += 1
        return False


class Share(Member):
    """Recurring work, made by `Budget.share`."""

    _parent: Budget = fixed("budget")
    _needs_ns: int = fixed("needs")
    _fn: Callable[[Grant], object] | None = state("function")  # `None` once it is cancelled
    _debt_ns: int = state("debt", default=0)  # below 0, it is time that it has saved up
    _usage: float = state("usage", default=0.0)  # the part of its last grant that it used
    _overruns: int = state("overruns", default=0)

    _timer: Task = derived()  # makes it due
    _called_on: int | None = derived(default=None)  # the tick, if it was called and wants more

    @property
    def overruns(self) -> int:
        """How many passes it has run past the end of."""
        return self._overruns

    def cancel(self) -> None:
        """Never call it again."""
        if self._fn is not None:
            self._table.hooks.check_change()
            self._table.cancel_share(self)

    def why(self) -> str:
        """Say in a few words why it has not run, for a person to read."""
        if self._fn is None:
            return "ended: cancelled"
        if self._table.is_paused():
            return "paused with the game"
        if self not in self._parent._due or self._called_on is not None:
            return self._timer.why()
        return self._why_waiting(self._needs_ns, in_debt=self._debt_ns > 0)

    def __repr__(self) -> str:
        return f"<Share {self._name!r}: {self.why()}>"

    def _label(self) -> tuple[str, str]:
        return self._name, self._parent._path

    def _mark_due(self, called_on: int | None = None) -> None:
        """Have the next pass serve it. Each group round it is due as long as something in it is."""
        self._called_on = called_on
        member: Share | Budget = self
        for budget in self._parent._chain():
            budget._due[member], member = None, budget

    def _mark_served(self) -> None:
        self._table.fitting.forget(self)
        member: Share | Budget = self
        for budget in self._parent._chain():
            budget._due.pop(member, None)
            if budget._due:
                return
            member = budget

    def _call(self, grant: Grant) -> None:
        assert self._fn is not None
        self._mark_served()
        try:
            self._fn(grant)
        except Exception as error:
            self._table.report(error, f"share {self._name!r}")
