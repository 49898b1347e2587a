"""The life of jobs in one tree of budgets: admitted, started, finished, delivered, undone."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Generator
from functools import partial
from typing import TYPE_CHECKING, Any

from evenframe._budget.fitting import Fitting
from evenframe._budget.job import Job
from evenframe._budget.share import ServingOrder
from evenframe._budget.worklog import Repeater
from evenframe._schedule.schedule import Schedule

if TYPE_CHECKING:
    from evenframe._base.failures import Failures
    from evenframe._base.seams import Seams
    from evenframe._budget.budget import Budget
    from evenframe._budget.limits import Limits
    from evenframe._budget.share import Share

SEALED = (
    "a deliver_in job works at other moments on each machine, so it may not change the schedule "
    "or the jobs, or use loop.random: do that in its on_done"
)


class Ledger:
    """What a budget and its groups share."""

    def __init__(self, seams: Seams, failures: Failures, now_ns: Callable[[], int]) -> None:
        self.seams = seams
        self.failures = failures
        self.now_ns = now_ns
        self.unit = "tick"
        self.is_paused: Callable[[], bool] = bool
        self.number = 0
        self.serials = itertools.count()
        self.claims: dict[int, Job[Any] | Share] = {}  # by serial, which a recording names
        self.fitting = Fitting()
        self.serving = ServingOrder()
        self.repeater = Repeater(self)
        self.cadences = Schedule()  # says when shares and groups are due
        self.opened: list[tuple[Budget, int]] = []  # groups that are due, and since which pass
        self.held: dict[Job[Any], None] = {}  # out of the queue while a recording steps them
        self.returned: deque[Job[Any]] = deque()  # from executors, filled by other threads
        self.driving_task: object = None  # the asyncio task that runs the loop
        self.worker_timeout = 30.0
        self.busy = False
        self._finished: deque[Job[Any]] = deque()
        self._errors: deque[tuple[Exception, str]] = deque()
        self._deadlines: dict[int, dict[Job[Any], None]] = {}

    # Ticks

    def begin_tick(self) -> None:
        """Count a tick, and mark the shares and groups that are due in it."""
        if self.seams.journal is not None:
            self.seams.journal.note(setattr, self, "number", self.number)
        self.number += 1
        if self.opened:
            self._close_groups()
        engine = self.cadences._table
        if engine.number < self.number:  # or else this tick runs again, after a rollback
            if engine.periodic:
                self.cadences.tick()
            else:  # nothing can be due, but later phases must agree with the tick numbers
                engine.number += 1
        if self.number in self._deadlines:
            due = self._deadlines[self.number]
            self._finished += sorted(due, key=lambda job: job._serial)

    def _close_groups(self) -> None:
        """A group keeps its turn until there has been a pass that could reach it."""
        opened, passes = self.opened, self.fitting.passes
        self.opened, served = [], []
        for group, since in opened:
            if group._cancelled or (since != passes and group._closed_group() is None):
                served.append(group)
            else:
                self.opened.append((group, passes))
        for group in served:
            group._open = False
            group._dequeue()

    def deliver(self) -> None:
        """Hand over results and errors. After Ctrl-C it goes on where it stopped."""
        while self._errors:
            error, who = self._errors.popleft()
            self.failures.add(error, f"{who}, before {self.unit} {self.number}")
        seams = self.seams
        while self._finished:
            job = self._finished[0]
            start_ns = self.now_ns() if seams.observers else None
            if job._live and job._state in ("waiting", "running"):
                self.force(job)
            self._finished.popleft()
            if job._live:
                self._deliver(job)
            if start_ns is not None:
                seams.span("deliver", job, start_ns, self.now_ns())

    def _deliver(self, job: Job[Any]) -> None:
        on_done, awaited = job._on_done, bool(job._waiters)
        self._retire(job)
        where = f"job {job.name!r} on {self.unit} {self.number}"
        if job._error is not None:
            if not awaited:
                self.failures.add(job._error, where)
        elif on_done is not None:
            try:
                on_done(job._result)
            except Exception as error:
                self.failures.add(error, f"the on_done of {where}")

    def force(self, job: Job[Any]) -> None:
        """Finish a job now, however long that takes."""
        if job._remote is not None:
            job._finish(*job._remote.outcome(self.worker_timeout))
            return
        with self.seams.refusing(SEALED):
            while job._steps is not None:
                job._run(int, 0, 0, 2**20)

    def report(self, error: Exception, who: str) -> None:
        """Keep an exception from outside a tick until the next one."""
        self._errors.append((error, who))  # at most one for each job or share

    # A job's life

    def admit(self, job: Job[Any]) -> None:
        """Take in a job that was checked, and start it if there is room."""
        budget = job._above
        job._live = True
        self.claims[job._serial] = job
        budget._jobs[job] = None
        budget._count(1)
        if job._key is not None:
            budget._keys[job._key] = job
        if job._deadline is None:
            budget._lobby[job] = None
            self.fill(budget)
        else:
            self._deadlines.setdefault(job._deadline, {})[job] = None
            self._start(job)

    def fill(self, budget: Limits) -> None:
        """Start the jobs that have waited longest, as far as `max_started` allows."""
        while budget._lobby and len(budget._started) < budget._max_started:
            job, _ = budget._lobby.popitem(last=False)
            budget._started[job] = None
            self._start(job)

    def _start(self, job: Job[Any]) -> None:
        if job._remote is None:
            job._enqueue()
            return
        assert job._fn is not None
        job._state = "running"
        ended = partial(self.returned.append, job) if job._deadline is None else None
        job._remote.start(job._fn, job._args, ended)

    def finished(self, job: Job[Any]) -> None:
        """A job has returned or raised."""
        self._stop(job)
        if job._deadline is None:
            self._finished.append(job)

    def cancel(self, job: Job[Any]) -> None:
        """End a live job without delivering it."""
        steps, job._steps = job._steps, None
        job._state, job._result, job._error = "cancelled", None, None
        if job._deadline is not None:
            job._best = None
        job._interrupt()
        if job._remote is not None:
            job._remote.cancel()
        self._stop(job)
        self._retire(job)
        if steps is not None and not getattr(steps, "gi_running", False):
            self.close(job, steps)

    def close(self, job: Job[Any], steps: Generator[Any, None, Any]) -> None:
        """Run a cancelled job's `finally`, which a `deliver_in` job may not have reached."""
        try:
            if job._deadline is None:
                steps.close()
            else:
                with self.seams.refusing(SEALED):
                    steps.close()
        except Exception as error:
            self.report(error, f"cancelled job {job.name!r}")

    def _stop(self, job: Job[Any]) -> None:
        budget = job._above
        job._dequeue()
        self.fitting.forget(job)
        self.held.pop(job, None)
        budget._lobby.pop(job, None)
        budget._started.pop(job, None)
        self.fill(budget)

    def _retire(self, job: Job[Any]) -> None:
        budget = job._above
        if self.seams.journal is not None:
            self.seams.journal.note(self._restart, job, job._fn, job._args, job._on_done)
        job._live = False
        del self.claims[job._serial], budget._jobs[job]
        budget._count(-1)
        if job._key is not None:
            del budget._keys[job._key]
        if job._deadline is not None:
            del self._deadlines[job._deadline][job]
            if not self._deadlines[job._deadline]:
                del self._deadlines[job._deadline]
        job._fn, job._args, job._on_done = None, (), None
        for wake in job._waiters:
            wake()

    def _restart(
        self, job: Job[Any], fn: Callable[..., Any], args: tuple[Any, ...], on_done: Any
    ) -> None:
        """Undo a delivery or a cancellation. The game may have changed the result, so redo it."""
        job._fn, job._args, job._on_done = fn, args, on_done
        job._state, job._best, job._result, job._error = "waiting", None, None, None
        job._needs_ns, job._above._shuffled = 0, True
        if job._remote is None:
            job._steps = fn(*args)
        self.admit(job)

    def why(self, claim: Job[Any] | Share, need_ns: int) -> str:
        """Say what keeps work that is ready from running."""
        group: Any = claim._closed_group()
        if group is not None:
            return f"its group {group.name!r} is {group._timer.why()}"
        if self.fitting.shut_out(claim):
            return (
                f"not fitting: it needs {need_ns / 1e6:.3g} ms, which no pass has had left, and "
                f"runs anyway after {self.fitting.max_wait} passes"
            )
        if claim._in_debt():
            return "in debt: it has had more than its part of the time"
        return "waiting for its turn"
