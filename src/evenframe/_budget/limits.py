"""The part of a `Budget` that holds its jobs, counts them, and limits them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

from evenframe._base import checks
from evenframe._budget.fair import Node

if TYPE_CHECKING:
    from evenframe._budget.budget import Budget
    from evenframe._budget.job import Job
    from evenframe._budget.ledger import Ledger
    from evenframe._budget.share import Share

_UNLIMITED = checks.LARGEST


class Limits(Node):
    """A budget's counts and settings."""

    __slots__ = (
        "_groups", "_jobs", "_keys", "_lobby", "_max_jobs", "_max_started", "_pending", "_refused",
        "_shares", "_shuffled", "_started",
    )  # fmt: skip

    _above: Budget | None

    def __init__(self, ledger: Ledger, above: Budget | None, weight: int) -> None:
        super().__init__(ledger, above, weight)
        self._jobs: OrderedDict[Job[Any], None] = OrderedDict()
        self._shares: dict[Share, None] = {}
        self._groups: dict[Budget, None] = {}
        self._keys: dict[Hashable, Job[Any]] = {}
        self._lobby: OrderedDict[Job[Any], None] = OrderedDict()
        self._started: dict[Job[Any], None] = {}
        self._pending = self._refused = 0
        self._max_started = _UNLIMITED
        self._max_jobs = 1_000_000
        self._shuffled = False  # a rollback has put old jobs behind newer ones

    @property
    def pending(self) -> int:
        """Jobs here and in its groups that have been neither delivered nor cancelled."""
        return self._pending

    @property
    def oldest(self) -> Job[Any] | None:
        """The pending job that was spawned first."""
        firsts = [budget._first() for budget in self._walk() if budget._jobs]
        return min(firsts, key=lambda job: job._serial, default=None)

    @property
    def refused(self) -> int:
        """How many jobs its `max_jobs` has turned away."""
        return self._refused

    @property
    def max_jobs(self) -> int:
        """The most `pending` jobs: a million at first. One more comes back `"refused"`."""
        return self._max_jobs

    @max_jobs.setter
    def max_jobs(self, value: int) -> None:
        self._set("_max_jobs", checks.whole("max_jobs", value, least=1))

    @property
    def max_started(self) -> int | None:
        """The most of its own jobs that may be under way, to bound memory. `None` at first.

        The others start in the order of spawning. Groups have their own cap, and `deliver_in`
        jobs have none.
        """
        return None if self._max_started == _UNLIMITED else self._max_started

    @max_started.setter
    def max_started(self, value: int | None) -> None:
        most = _UNLIMITED if value is None else checks.whole("max_started", value, least=1)
        self._set("_max_started", most)
        self._ledger.fill(self)

    @property
    def max_wait(self) -> int:
        """Passes after which work that fits nowhere runs anyway: 8. One value for all groups."""
        return self._ledger.fitting.max_wait

    @max_wait.setter
    def max_wait(self, value: int) -> None:
        self._ledger.fitting.max_wait = checks.whole("max_wait", value, least=1)

    @property
    def worker_timeout(self) -> float:
        """Seconds that a tick waits for an executor's `deliver_in` job before failing it: 30.

        One value for all groups.
        """
        return self._ledger.worker_timeout

    @worker_timeout.setter
    def worker_timeout(self, value: float) -> None:
        self._ledger.worker_timeout = min(float(checks.positive("worker_timeout", value)), 1e6)

    def _set(self, field: str, value: int) -> None:
        self._ledger.seams.check_change()
        self._undo_with(setattr, self, field, getattr(self, field))
        setattr(self, field, value)

    def _is_full(self) -> bool:
        if self._pending >= self._max_jobs:
            self._set("_refused", self._refused + 1)
            return True
        return self._above is not None and self._above._is_full()

    def _count(self, change: int) -> None:
        self._pending += change
        if self._above is not None:
            self._above._count(change)

    def _walk(self) -> Iterator[Limits]:
        yield self
        for group in self._groups:
            if group._pending:
                yield from group._walk()

    def _first(self) -> Job[Any]:
        if self._shuffled:
            self._jobs = OrderedDict.fromkeys(sorted(self._jobs, key=lambda job: job._serial))
            self._shuffled = False
        return next(iter(self._jobs))
