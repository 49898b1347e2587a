"""`Share`, recurring work that manages its own time, and the `Grant` that it is handed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from evenframe._base.exact import NS
from evenframe._base.failures import name_of
from evenframe._budget.fair import Claim

if TYPE_CHECKING:
    from evenframe._budget.budget import Budget
    from evenframe._schedule.task import Task

STILL_LIMIT = 10_000
"""Steps or polls after which a clock that has not moved is taken to stand still."""

_PRIME, _ROOT = 2**31 - 1, 48_271  # the powers of the root go through every residue


class Grant:
    """The time that a share may use in one call. Read `seconds`, or poll `expired()`."""

    __slots__ = ("_end_ns", "_last_ns", "_now_ns", "_ns", "_polls", "_polls_allowed")

    def __init__(
        self, ns: int, now_ns: Callable[[], int] | None, start_ns: int, polls: int
    ) -> None:
        """With no clock, it expires after a number of polls."""
        self._ns = ns
        self._now_ns = now_ns
        self._last_ns = start_ns
        self._end_ns = start_ns + ns
        self._polls = 0  # those that were answered with False
        self._polls_allowed = polls if now_ns is None else STILL_LIMIT

    @property
    def seconds(self) -> float:
        """The length of the grant. It does not count down."""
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
            self._now_ns = None
            return True
        self._polls += 1
        return False


class Share(Claim):
    """Recurring work, made by `Budget.share`."""

    __slots__ = ("_debt_ns", "_fn", "_name", "_needs_ns", "_overruns", "_timer", "_usage")
    _above: Budget
    _timer: Task

    def __init__(
        self, budget: Budget, weight: int, fn: Callable[[Grant], object], needs_ns: int, name: str
    ) -> None:
        super().__init__(budget, weight, next(budget._ledger.serials))
        self._fn: Callable[[Grant], object] | None = fn
        self._name = name or name_of(fn)
        self._needs_ns = needs_ns
        self._debt_ns = self._overruns = 0
        self._usage = 0.0  # the part of its last grant that it used

    @property
    def name(self) -> str:
        """The `name=` that it was given, or else its function's name."""
        return self._name

    @property
    def overruns(self) -> int:
        """How many passes it has run past the end of."""
        return self._overruns

    def cancel(self) -> None:
        """Never call it again."""
        if self._fn is not None:
            ledger = self._above._ledger
            ledger.seams.check_change()
            self._fn = None
            self._timer.cancel()
            self._served()
            del self._above._shares[self], ledger.claims[self._serial]

    def why(self) -> str:
        """Say in a few words why it has not run, for a person to read."""
        if self._fn is None:
            return "ended: cancelled"
        if self._above._ledger.is_paused():
            return "paused with the game"
        if self not in self._above._due:
            return self._timer.why()
        return self._above._ledger.why(self, self._needs_ns)

    def __repr__(self) -> str:
        return f"<Share {self._name!r}: {self.why()}>"

    def _label(self) -> tuple[str, str]:
        return self._name, self._above._path

    def _in_debt(self) -> bool:
        return self._debt_ns > 0

    def _fall_due(self, dt: float) -> None:
        claim: Claim = self
        while (node := claim._above) is not None and claim not in node._due:
            node._due[claim] = None
            claim = node

    def _served(self) -> None:
        self._above._ledger.fitting.forget(self)
        claim: Claim = self
        while (node := claim._above) is not None and claim in node._due:
            del node._due[claim]
            if node._due:
                return
            claim = node

    def _call(self, grant: Grant) -> None:
        fn, ledger = self._fn, self._above._ledger
        assert fn is not None
        self._served()
        try:
            fn(grant)
        except Exception as error:
            ledger.report(error, f"share {self._name!r}")


class ServingOrder:
    """Shares that leave time unused go first, so that the others can have it.

    The first have room for their `needs`, and the last inherit the parts of those in debt. So
    whenever one is passed over, the ties are dealt anew, in the same way on every machine.
    """

    def __init__(self) -> None:
        self._deal = 0  # which keeps the order of joining

    def key(self, claim: Claim) -> tuple[float, int]:
        """Return the place of a share that is due, or of a group that holds some."""
        serial, deal = claim._serial, self._deal
        # A mere multiple would seldom put the middle one of three first.
        return _usage_of(claim), (serial + deal) ** 3 % _PRIME if deal else serial

    def shuffle(self) -> None:
        """Give the ties another order."""
        self._deal = (self._deal or 1) * _ROOT % _PRIME


def _usage_of(claim: Claim) -> float:
    if isinstance(claim, Share):
        return -math.inf if claim._needs_ns else claim._usage
    return min(map(_usage_of, claim._due))  # type: ignore[attr-defined]
