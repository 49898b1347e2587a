"""The state of jobs, shares and budgets. The table changes it, and the public classes show it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Literal

from evenframe import _checks as checks
from evenframe._jobs.fair import Member, Node
from evenframe._jobs.line import History, InLine, Line
from evenframe._jobs.work import Work
from evenframe._state.failures import name_of
from evenframe._tasks.heap import LazyHeap, Queued
from evenframe._tasks.owners import Owner
from evenframe._tasks.task import Task

State = Literal["waiting", "running", "done", "failed", "cancelled", "refused"]

NO_WORK = Work(None)
"""What a job has once it has ended, so that it keeps nothing alive."""


class BudgetRecord(Node):
    """A budget or one of its groups."""

    __slots__ = (
        "__weakref__", "_cancelled", "_depth", "_due", "_floor_ns", "_groups", "_jobs", "_keys",
        "_lines", "_max_jobs", "_max_started", "_name", "_path", "_pending", "_refused", "_shares",
        "_shuffled", "_started", "_timer", "_unstarted",
    )  # fmt: skip
    _above: BudgetRecord | None

    def __init__(self, above: BudgetRecord | None, weight: int, serial: int, name: str) -> None:
        super().__init__(above, weight, serial)
        self._name = name
        self._path: str = f"{above._path}/{name}" if above is not None and above._path else name
        self._depth: int = 0 if above is None else above._depth + 1
        self._timer: Task | None = None  # opens a group that has `ticks=`
        self._cancelled = False
        self._jobs: OrderedDict[JobRecord, None] = OrderedDict()  # the live ones, oldest first
        self._shuffled = False  # a rollback has put old jobs behind newer ones
        self._shares: dict[ShareRecord, None] = {}
        self._groups: dict[BudgetRecord, None] = {}
        self._keys: dict[Hashable, JobRecord] = {}
        self._due: dict[ShareRecord | BudgetRecord, None] = {}  # and the groups that hold such
        self._unstarted: LazyHeap[Ticket] = LazyHeap()  # held by `max_started`
        self._lines: dict[object, Line] = {}
        self._floor_ns: int | None = None
        self._started: dict[JobRecord, None] = {}
        self._pending = self._refused = 0
        self._max_started = checks.LARGEST
        self._max_jobs = 1_000_000

    def _chain(self) -> Iterator[BudgetRecord]:
        """Yield it, and then the budgets round it."""
        budget: BudgetRecord | None = self
        while budget is not None:
            yield budget
            budget = budget._above

    def _closed_group(self) -> BudgetRecord | None:
        """Return the nearest group, from this one up, that is not due."""
        return next((budget for budget in self._chain() if not budget._open), None)

    def _oldest(self) -> JobRecord | None:
        if self._shuffled:
            self._jobs = OrderedDict.fromkeys(sorted(self._jobs, key=lambda job: job._serial))
            self._shuffled = False
        firsts = [group._oldest() for group in self._groups if group._pending]
        firsts.append(next(iter(self._jobs), None))
        return min(filter(None, firsts), key=lambda job: job._serial, default=None)


class JobRecord(InLine):
    """A job. It keeps its function and arguments while it is live, so that it can start again."""

    __slots__ = (
        "_args",
        "_best",
        "_born",
        "_budget",
        "_deadline",
        "_error",
        "_fn",
        "_key",
        "_live",
        "_name",
        "_on_done",
        "_overruns",
        "_owner",
        "_paused",
        "_peak_ns",
        "_rank",
        "_result",
        "_state",
        "_step_ns",
        "_ticket",
        "_waiters",
        "_work",
    )  # fmt: skip

    def __init__(
        self,
        budget: BudgetRecord,
        weight: int,
        fn: Callable[..., Any],
        args: tuple[Any, ...],
        work: Work,
        name: str | None,
        key: Hashable,
        on_done: Callable[[Any], object] | None,
        born: int,
        deadline: int | None,
        owner: Owner | None,
    ) -> None:
        super().__init__(budget, weight)
        self._budget = budget
        self._fn: Callable[..., Any] | None = fn
        self._args = args
        self._work = work
        self._name = name or name_of(fn)
        self._key = key
        self._on_done = on_done
        self._born = born
        self._deadline = deadline  # the tick that `deliver_in` names
        self._rank = 0  # the serial of the first job that has had its place
        self._ticket: Ticket | None = None  # while it waits to start
        self._owner = owner
        self._paused = False  # with its owner
        self._state: State = "waiting"
        self._live = False  # accepted, and neither delivered nor cancelled
        self._best: Any = None  # taken over from its work when it ends
        self._result: Any = None
        self._error: Exception | None = None
        self._waiters: tuple[Callable[[], None], ...] = ()
        self._overruns = 0
        self._step_ns: int | None = None  # what the next step is expected to cost
        self._peak_ns = 0  # the costliest step seen in the latest turn

    @property
    def _unfinished(self) -> bool:
        return self._state == "running" or self._state == "waiting"

    def _label(self) -> tuple[str, str]:
        return self._name, self._budget._path


class ShareRecord(Member):
    """A share. Its function is `None` once it is cancelled."""

    __slots__ = (
        "_budget", "_called_on", "_debt_ns", "_fn", "_history", "_name", "_needs_ns", "_overruns",
        "_timer", "_usage",
    )  # fmt: skip
    _timer: Task

    def __init__(
        self, budget: BudgetRecord, weight: int, fn: Callable[..., object], needs_ns: int, name: str
    ) -> None:
        super().__init__(budget, weight, 0)
        self._budget = budget
        self._fn: Callable[..., object] | None = fn
        self._name = name or name_of(fn)
        self._needs_ns = needs_ns
        self._debt_ns = self._overruns = 0  # a debt below 0 is time that it has saved up
        self._called_on: int | None = None  # the tick, if it has been called and wants more
        self._history = History()
        self._usage = 0.0  # the part of its last grant that it used

    def _in_debt(self) -> bool:
        return self._debt_ns > 0

    def _label(self) -> tuple[str, str]:
        return self._name, self._budget._path


class Ticket(Queued):
    """A job's entry in a heap other than the fair queue."""

    __slots__ = ("job",)

    def __init__(self, job: JobRecord) -> None:
        self.job = job
        self._serial = job._serial

    def __lt__(self, other: object) -> bool:  # a job's stale entry can tie with its live one
        return False
