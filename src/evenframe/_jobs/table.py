"""The table of one tree of budgets, which makes every change in the life of its members.

A job is added, started, finished and delivered, or at some point cancelled. It is live from the
first of these until the last, and a rollback can make it live again.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from evenframe._jobs.fair import SCALE
from evenframe._jobs.fitting import Fitting
from evenframe._jobs.kept import Kept
from evenframe._jobs.line import History, Line
from evenframe._jobs.records import NO_WORK, BudgetRecord, JobRecord, ShareRecord, Ticket
from evenframe._jobs.work import Steps, Threads, Work
from evenframe._state.failures import Failures
from evenframe._state.hooks import Hooks
from evenframe._tasks.owners import Dependent
from evenframe._tasks.schedule import Schedule

_SEALED = (
    "a deliver_in job works at other moments on each machine, so it may not change the schedule "
    "or the jobs, or use loop.random: do that in its on_done"
)

_MOST_HISTORIES = 1024


class JobTable:
    """A tick is `begin_tick`, then `deliver`. While it is `empty`, only the first is needed."""

    def __init__(
        self,
        hooks: Hooks,
        failures: Failures,
        now_ns: Callable[[], int],
        unit: str = "tick",
        is_paused: Callable[[], bool] = bool,
    ) -> None:
        self.hooks = hooks
        self.failures = failures
        self.now_ns = now_ns
        self.unit = unit
        self.is_paused = is_paused
        self.number = 0
        self.next_serial = 0
        self.empty = True
        """Whether there is surely nothing to deliver, and nothing for a pass to do."""
        self.live: dict[int, JobRecord | ShareRecord] = {}  # by serial, which a recording names
        self.fitting = Fitting()
        self.held: dict[JobRecord, None] = {}  # out of the queue while a recording steps them
        self.woken: deque[JobRecord] = deque()  # filled by other threads
        self.driving_task: object = None  # the asyncio task that runs the loop
        self.threads: Threads | None = None  # once there has been a preempted job
        self.worker_timeout = 30.0
        self.deal = 0  # orders the shares that tie; 0 keeps the order of joining
        self._timers = Schedule()  # says when shares and groups are due
        self._timed_groups = 0
        self._opened: list[tuple[BudgetRecord, int]] = []  # groups that are due, since which pass
        self._finished: deque[JobRecord] = deque()
        self._errors: deque[tuple[Exception, str]] = deque()
        self._deadlines: dict[int, dict[JobRecord, None]] = {}
        self._postponed: dict[JobRecord, None] = {}  # paused, so their deadlines move on
        self.histories: dict[str, History] = {}  # by function
        self.lined = True
        self._replacing = 0
        self._unfilled: list[BudgetRecord] = []
        self.promised: dict[BudgetRecord, None] = {}  # the groups that have a floor

    # Ticks

    def begin_tick(self) -> None:
        """Count a tick, and mark the shares, groups and deliveries that are due in it."""
        if self.hooks.journal is not None:
            self.hooks.journal.note(setattr, self, "number", self.number)
        self.number += 1
        if self.empty:
            return
        if self._opened:
            self._close_groups()
        if self._timed_groups or self.live:
            self._tick_timers()
        elif not self._errors and not self._finished:
            self.woken.clear()
            self.empty = True
        for job in self._postponed:
            self._undo_with(self._move_deadline, job, -1)
            self._move_deadline(job, 1)
        if self.number in self._deadlines:
            self._finished += sorted(self._deadlines[self.number], key=lambda job: job._serial)

    def _tick_timers(self) -> None:
        timers = self._timers._table
        if timers.periodic and timers.number < self.number:  # not for a tick that runs again
            self._timers.tick()

    def _every(self, fn: Callable[[float], None], ticks: float, phase: int | None) -> Any:
        timers = self._timers._table
        if not timers.periodic:  # they have stood still, and phases must agree with tick numbers
            timers.set_position(max(timers.number, self.number), timers.time, timers.skew)
        self.empty = False
        return self._timers.every(fn, ticks=ticks, phase=phase)

    def end_run(self) -> None:
        """Leave no thread behind."""
        if self.threads is not None:
            self.threads.unwind()

    def set_position(self, number: int, next_serial: int) -> None:
        """Stand at a tick as another loop stood there."""
        self.number, self.next_serial = number, next_serial

    def deliver(self) -> None:
        """Hand over results and errors. After Ctrl-C it goes on where it stopped."""
        while self._errors:
            error, who = self._errors.popleft()
            self.failures.add(error, f"{who}, before {self.unit} {self.number}")
        hooks = self.hooks
        while self._finished:
            job = self._finished[0]
            start_ns = self.now_ns() if hooks.observers else None
            if job._live and job._unfinished:
                self.force(job)
            self._finished.popleft()
            if job._live and (not job._paused or job._deadline is not None):
                self._deliver(job)
            if start_ns is not None:
                hooks.span("deliver", job, start_ns, self.now_ns())

    def _deliver(self, job: JobRecord) -> None:
        on_done, awaited = job._on_done, job._error is not None and self._is_caught(job)
        self._remove(job)
        if job._error is not None:
            if not awaited:
                self.failures.add(job._error, self._where(job))
        elif on_done is not None:
            try:
                on_done(job._result)
            except Exception as error:
                self.failures.add(error, f"the on_done of {self._where(job)}")

    def _where(self, job: JobRecord) -> str:
        return f"job {job._name!r} on {self.unit} {self.number}"

    def _is_caught(self, job: JobRecord) -> bool:
        """Whether a waiter takes a job's error. Whether one has come yet depends on the frames."""
        awaited, decisions = bool(job._waiters), self.hooks.decisions
        if decisions is None:
            return awaited
        if not decisions.replaying:
            decisions.write("caught", awaited)
            return awaited
        recorded = decisions.read("caught")
        return awaited if recorded is None else bool(recorded)

    def report(self, error: Exception, who: str) -> None:
        """Keep an exception from outside a tick until the next one."""
        self._errors.append((error, who))  # at most one for each job or share
        self.empty = False

    def machine_bound(self) -> str | None:
        """Name a job or share whose course depends on this machine's speed, if there is one."""
        for member in self.live.values():
            if isinstance(member, ShareRecord) or member._deadline is None:
                return f"{'job' if isinstance(member, JobRecord) else 'share'} {member._name!r}"
        return None

    def take_serial(self) -> int:
        """Number a job, a share or a budget. Recordings depend on the order of these calls."""
        self.next_serial += 1
        return self.next_serial - 1

    def _undo_with(self, undo: Callable[..., object], *args: Any) -> None:
        if self.hooks.journal is not None:
            self.hooks.journal.note(undo, *args)

    # A job's life

    def add_job(self, job: JobRecord) -> None:
        """Take in a job that was checked, in place of the one with its key, or turn it away."""
        budget = job._budget
        if self.lined is self.hooks.rules.jobs_take_turns:
            self.follow_format()
        old = budget._keys.get(job._key)
        if old is None:
            self._add_job(job)
            return
        line = old._above
        follows = self.lined and old._unfinished and not old._paused
        if follows and (old._ticket is not None or old._work.in_slack):
            stands_in = isinstance(line, Line) and line.kind == self._kind(job)
            if stands_in and isinstance(line, Line):
                line.join(job, old)
            if old._ticket is not None or (stands_in and not job._ahead_ns):
                job._rank = old._rank
        try:
            self._replacing += follows  # so that the place is not given away meanwhile
            while (replaced := budget._keys.get(job._key)) is not None:
                self.cancel(replaced)  # whose `finally` may spawn under that key, or end the group
        finally:
            self._replacing -= follows
        self._add_job(job)
        while self._unfilled and not self._replacing:
            self._fill(self._unfilled.pop())

    def _add_job(self, job: JobRecord) -> None:
        budget = job._budget
        ended = budget._cancelled or (job._owner is not None and job._owner._cancelled)
        if ended or self._refuses(budget):
            job._state = "cancelled" if ended else "refused"
            self._leave_line(job)
            job._work, job._fn, job._args, job._on_done = NO_WORK, None, (), None
            return
        job._serial = self.take_serial()
        self._admit(job)
        if self.hooks.journal is not None:
            self.hooks.journal.note(self.cancel, job)

    def _refuses(self, budget: BudgetRecord | None) -> bool:
        while budget is not None and budget._pending < budget._max_jobs:
            budget = budget._above
        if budget is not None:
            self.set_limit(budget, "_refused", budget._refused + 1)
        return budget is not None

    def _admit(self, job: JobRecord) -> None:
        budget = job._budget
        job._live, self.empty, job._rank = True, False, job._rank or job._serial
        self.live[job._serial] = job
        budget._jobs[job] = None
        self._count(budget, 1)
        if job._key is not None:
            budget._keys[job._key] = job
        if job._deadline is not None:
            self._deadlines.setdefault(job._deadline, {})[job] = None
        if job._owner is not None:
            job._owner._attach(cast("Dependent", job))
        job._paused = False
        if job._owner is not None and not job._owner._running:
            self.follow_owner(job)
        else:
            self._offer(job)

    def _offer(self, job: JobRecord) -> None:
        """Start a job, or have it wait for a place under `max_started`."""
        budget = job._budget
        if job._deadline is not None:
            self._start(job)
        elif job._state == "running" or (  # it gave its place away while it was paused
            not budget._unstarted.size and len(budget._started) < budget._max_started
        ):
            budget._started[job] = None
            self._start(job)
        else:
            job._ticket = Ticket(job)
            budget._unstarted.push(job._rank, job._ticket)
            self._fill(budget)

    def rejoin_owners(self) -> None:
        """Follow owners that a load has ended or put back, while this table stayed as it was."""
        for job in list(self.live.values()):
            owner = job._owner if isinstance(job, JobRecord) else None
            if owner is not None and job._serial in self.live:  # an earlier `finally` may end it
                dependent = cast("Dependent", job)
                if owner._cancelled:
                    dependent.cancel()
                else:
                    owner._attach(dependent)
                    dependent._owner_changed()

    def follow_owner(self, job: JobRecord) -> None:
        """Pause or resume a live job, if its owner has done so."""
        if job._owner is None or job._paused != job._owner._running:
            return
        job._paused = not job._paused
        if job._paused:
            job._work.interrupt()
            self._stop(job)
            if job._deadline is not None:
                self._postponed[job] = None
            return
        self._postponed.pop(job, None)
        if job._unfinished:
            self._offer(job)
        elif job._deadline is None:
            self._finished.append(job)

    def _move_deadline(self, job: JobRecord, ticks: int) -> None:
        assert job._deadline is not None
        self._drop_deadline(job, job._deadline)
        job._deadline += ticks
        self._deadlines.setdefault(job._deadline, {})[job] = None

    def _drop_deadline(self, job: JobRecord, deadline: int) -> None:
        del self._deadlines[deadline][job]
        if not self._deadlines[deadline]:
            del self._deadlines[deadline]

    @staticmethod
    def _count(budget: BudgetRecord | None, change: int) -> None:
        while budget is not None:
            budget._pending += change
            budget = budget._above

    def _fill(self, budget: BudgetRecord) -> None:
        """Start the jobs that have waited longest, as far as `max_started` allows."""
        if self._replacing:
            self._unfilled.append(budget)
            return
        while len(budget._started) < budget._max_started and (ticket := budget._unstarted.first()):
            job = ticket.job
            self._withdraw(job)
            budget._started[job] = None
            self._start(job)

    @staticmethod
    def _withdraw(job: JobRecord) -> None:
        if job._ticket is not None:
            job._budget._unstarted.remove(job._ticket)
            job._ticket = None

    def _start(self, job: JobRecord) -> None:
        work = job._work
        if not work.stepped and job._state == "waiting" and work.outcome is None:
            job._state = "running"
            work.start(partial(self.woken.append, job))
        self.queue(job, idled=job._above is job._budget)  # unless it has taken another's place

    def queue(self, job: JobRecord, *, idled: bool = True) -> None:
        """Let a job that has started compete for turns, if it has a use for them."""
        work = job._work
        if job._live and work.in_slack and work.outcome is None and not job._paused:
            if self.lined and job._above is job._budget and job._entry is None:
                self.line_for(job).join(job, None)
                idled = True
            job._enqueue(idled=idled)

    @staticmethod
    def _kind(job: JobRecord) -> object:
        return job._work.kind, job._weight.bit_length()  # weights within a factor of two

    def line_for(self, job: JobRecord) -> Line:
        """Return the line that a job belongs in."""
        budget, kind = job._budget, self._kind(job)
        if (line := budget._lines.get(kind)) is None:
            if (history := self.histories.get(job._work.kind)) is None:
                if len(self.histories) >= _MOST_HISTORIES:
                    self.histories.clear()
                history = self.histories[job._work.kind] = History()
            line = budget._lines[kind] = Line(budget, job._serial, kind, history, budget._lines)
        return line

    @staticmethod
    def _leave_line(job: JobRecord) -> None:
        if isinstance(line := job._above, Line):
            line.leave(job)
            if not line.jobs:
                del job._budget._lines[line.kind]

    def follow_format(self) -> None:
        """Put the jobs into lines or take them out, since format 1 has them go turn by turn."""
        self.lined = not self.hooks.rules.jobs_take_turns
        for job in self.live.values():
            if isinstance(job, JobRecord):
                self._requeue(job)

    def _requeue(self, job: JobRecord) -> None:
        queued = job._entry is not None
        job._dequeue()
        self._leave_line(job)
        job._virtual = job._unpaid_ns = job._ahead_ns = 0
        if queued:
            self.queue(job)

    def run(self, job: JobRecord, turn: Callable[..., Any], *args: Any) -> Any:
        """Call a method of the job's work that takes it further, and see to what comes of it."""
        work, hooks = job._work, self.hooks
        job._state = "running"
        try:
            if job._deadline is None:
                return turn(*args)
            with hooks.refusing(_SEALED):
                return turn(*args)
        except BaseException:  # Ctrl-C has killed a generator, unless it struck between steps
            if job._live and isinstance(work, Steps) and work.killed:
                self.cancel(job)
            raise
        finally:
            if not job._live:  # cancelled from inside its own step, when it could not be closed
                self._close(job, work)
            elif work.outcome is not None and (work.stepped or not hooks.replaying):
                self._finish(job)
            elif work.outcome is not None:
                self.hold(job)  # until the recording says that it ended
            elif not (work.stepped or work.ready):
                job._dequeue()  # until it wakes

    def take_woken(self) -> Iterator[JobRecord]:
        """Queue the woken jobs that want turns, and yield those that have ended elsewhere."""
        for _ in range(len(self.woken)):
            job = self.woken.popleft()
            if job._state != "running":
                continue
            if job._work.in_slack and job._work.outcome is None:
                self.queue(job)
            elif job._deadline is None:
                yield job

    def hold(self, job: JobRecord) -> None:
        """Keep a job from turns, since a recording says what becomes of it."""
        job._dequeue()
        self.held[job] = None

    def release_held(self) -> None:
        """The recording has ended."""
        while self.held:
            job, _ = self.held.popitem()
            if job._work.stepped:
                self.queue(job)
            else:
                self.woken.append(job)

    def force(self, job: JobRecord) -> None:
        """Finish a job now, however long that takes."""
        if job._work.outcome is None:
            self.run(job, job._work.finish, self.worker_timeout)
        if job._live and job._unfinished:
            self._finish(job)

    def _finish(self, job: JobRecord) -> None:
        assert job._work.outcome is not None
        job._result, job._error = job._work.outcome
        job._state = "done" if job._error is None else "failed"
        self._stop(job)
        if job._deadline is None:
            self._finished.append(job)

    def cancel(self, job: JobRecord) -> None:
        """End a live job without delivering it."""
        work, unfinished = job._work, job._unfinished
        job._state, job._result, job._error = "cancelled", None, None
        self._stop(job)
        self._remove(job)
        if job._deadline is not None:
            job._best = None
        if unfinished:
            work.outcome = None
            self._close(job, work)

    def _close(self, job: JobRecord, work: Work) -> None:
        """Run a cancelled job's `finally`, which a `deliver_in` job may not have reached."""
        try:
            if job._deadline is None:
                job._best = work.best
                work.cancel()
            else:
                with self.hooks.refusing(_SEALED):
                    work.cancel()
            if work.outcome is not None and work.outcome[1] is not None:
                raise work.outcome[1]
        except Exception as error:
            self.report(error, f"cancelled job {job._name!r}")

    def _stop(self, job: JobRecord) -> None:
        """Take a job out of every queue."""
        budget = job._budget
        job._dequeue()
        if self.fitting.overdue:
            self.fitting.forget(job)
        if self.held and (not job._unfinished or job._work.stepped):
            self.held.pop(job, None)
        if job._ticket is not None:
            self._withdraw(job)
        self._leave_line(job)
        budget._started.pop(job, None)
        if budget._unstarted.size:
            self._fill(budget)

    def _remove(self, job: JobRecord) -> None:
        budget = job._budget
        if self.hooks.journal is not None:
            kept = Kept.of(job._work, job._args)
            self._undo_with(self._revive, job, job._fn, job._args, job._on_done, job._work, kept)
        job._live, job._best = False, job._work.best
        del self.live[job._serial], budget._jobs[job]
        self._count(budget, -1)
        if job._key is not None:
            del budget._keys[job._key]
        if job._deadline is not None:
            self._drop_deadline(job, job._deadline)
            self._postponed.pop(job, None)
        if job._owner is not None:
            job._owner._detach(cast("Dependent", job))
        job._work, job._fn, job._args, job._on_done = NO_WORK, None, (), None
        for wake in job._waiters:
            wake()

    def _revive(
        self,
        job: JobRecord,
        fn: Callable[..., Any],
        args: tuple[Any, ...],
        on_done: Any,
        work: Work,
        kept: Kept | None = None,
    ) -> None:
        """Undo a delivery or a cancellation. Without its result as it was, it starts again."""
        if kept is None or not kept.restore(work):
            work = work.again(fn, args)
        job._fn, job._args, job._on_done, job._work = fn, args, on_done, work
        job._had_ns = job._limit_ns = job._unpaid_ns = 0
        job._state, job._best, job._result, job._error = "waiting", None, None, None
        job._budget._shuffled = True
        self._admit(job)

    def add_waiter(self, job: JobRecord, wake: Callable[[], None]) -> None:
        """Have `wake()` called when a job is delivered or cancelled. Its error is the waiter's."""
        job._waiters += (wake,)

    def remove_waiter(self, job: JobRecord, wake: Callable[[], None]) -> None:
        """Undo `add_waiter`, if it is not undone yet."""
        job._waiters = tuple(other for other in job._waiters if other != wake)

    # Shares

    def add_share(self, share: ShareRecord, ticks: float, phase: int | None) -> None:
        """Take in a share that was checked."""
        share._serial = self.take_serial()
        share._timer = self._every(partial(self._share_falls_due, share), ticks, phase)
        share._budget._shares[share] = None
        self.live[share._serial] = share

    def _share_falls_due(self, share: ShareRecord, dt: float) -> None:
        self.mark_due(share, None)

    def mark_due(self, share: ShareRecord, called_on: int | None) -> None:
        """A share is due, or has been called on this tick and wants more."""
        share._called_on = called_on
        member: ShareRecord | BudgetRecord = share
        for budget in share._budget._chain():
            budget._due[member], member = None, budget

    def call(self, share: ShareRecord, grant: object) -> None:
        """Call a share, which is then not due."""
        assert share._fn is not None
        self.mark_served(share)
        try:
            share._fn(grant)
        except Exception as error:
            self.report(error, f"share {share._name!r}")

    def mark_served(self, share: ShareRecord) -> None:
        """A share is not due."""
        self.fitting.forget(share)
        member: ShareRecord | BudgetRecord = share
        for budget in share._budget._chain():
            budget._due.pop(member, None)
            if budget._due:
                return
            member = budget

    def cancel_share(self, share: ShareRecord) -> None:
        """End a share that has not ended."""
        share._fn = None
        share._timer.cancel()
        self.mark_served(share)
        del share._budget._shares[share], self.live[share._serial]

    # Groups

    def add_group(self, group: BudgetRecord, ticks: float, phase: int | None) -> None:
        """Take in a group that was checked."""
        assert group._above is not None
        group._cancelled = False
        group._above._groups[group] = None
        self.set_floor(group, group._floor_ns)
        if ticks != 1:
            group._open = False
            group._dequeue()  # a rollback has brought its jobs back first
            group._timer = self._every(partial(self._group_falls_due, group), ticks, phase)
            self._timed_groups += 1
        self._undo_with(self._remove_group, group)

    def _remove_group(self, group: BudgetRecord) -> None:
        assert group._above is not None
        timer = group._timer
        period = (1, None) if timer is None else (timer.period, timer.phase)
        self._undo_with(self.add_group, group, *period)
        group._cancelled = True
        del group._above._groups[group]
        self.promised.pop(group, None)
        if timer is not None:
            timer.cancel()
            self._timed_groups -= 1

    def _group_falls_due(self, group: BudgetRecord, dt: float) -> None:
        if not group._open:
            group._open = True
            self._opened.append((group, self.fitting.passes))
            if group._queue.size:
                group._enqueue()

    def _close_groups(self) -> None:
        """A group keeps its turn until there has been a pass that could reach it."""
        opened, passes = self._opened, self.fitting.passes
        self._opened, served = [], []
        for group, since in opened:
            if group._cancelled or (since != passes and group._closed_group() is None):
                served.append(group)
            else:
                self._opened.append((group, passes))
        for group in served:
            group._open = False
            group._dequeue()

    def cancel_all(self, budget: BudgetRecord) -> None:
        """End all that a budget holds, in the order of joining, and a group itself."""
        if budget._above is not None:
            self._remove_group(budget)
        for job in budget._jobs:  # so that none starts in a place that another frees
            self._withdraw(job)
        members = [*budget._groups, *budget._shares, *budget._jobs]
        for member in sorted(members, key=lambda member: member._serial):
            # A `finally` may have ended any of them already.
            if isinstance(member, JobRecord) and member._live:
                self.cancel(member)
            elif isinstance(member, ShareRecord) and member._fn is not None:
                self.cancel_share(member)
            elif isinstance(member, BudgetRecord) and not member._cancelled:
                self.cancel_all(member)

    # Settings

    def set_weight(self, member: JobRecord | ShareRecord | BudgetRecord, weight: int) -> None:
        """Change a weight, at once."""
        self.hooks.check_change()
        self._undo_with(self._reweigh, member, member._weight)
        self._reweigh(member, weight)

    def _reweigh(self, member: JobRecord | ShareRecord | BudgetRecord, weight: int) -> None:
        line = member._above
        member._set_weight(weight)
        if not isinstance(member, JobRecord) or not isinstance(line, Line):
            return
        if line.kind != self._kind(member):  # it moves to another line, and takes its debt along
            debt = max(0, member._virtual - line._virtual_now) * weight
            if line._above is not None:
                debt += max(0, line._virtual - line._above._virtual_now) * weight
            self._requeue(member)
            if isinstance(line := member._above, Line):
                member._unpaid_ns += debt // SCALE if line.jobs > 1 else 0
                line._unpaid_ns += debt // SCALE if line.jobs == 1 else 0

    def set_floor(self, group: BudgetRecord, floor_ns: int | None) -> None:
        """Promise a group time. No result depends on this, so a rollback leaves it alone."""
        group._floor_ns = floor_ns
        if floor_ns and not group._cancelled:
            self.promised[group] = None
        else:
            self.promised.pop(group, None)

    def set_limit(self, budget: BudgetRecord, field: str, value: int) -> None:
        """Change one of a budget's limits or counts."""
        self.hooks.check_change()
        self._undo_with(setattr, budget, field, getattr(budget, field))
        setattr(budget, field, value)
        self._fill(budget)
