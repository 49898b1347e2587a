"""The table of one tree of budgets, which makes every change in the life of its members.

    spawn -> admitted -> started -> finished -> delivered
                 |___________|__________|_____> cancelled

A job is *live* from when it is admitted until it is delivered or cancelled, and a rollback can make
it live again. It is started once `max_started` has room, and then competes in a queue. It finishes
in a pass, and is delivered at the start of a tick, or at the end of `spend` if there is no loop.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from evenframe._jobs.deadlines import Deadlines
from evenframe._jobs.fitting import Fitting
from evenframe._jobs.job import Job, Ticket
from evenframe._jobs.kept import Kept
from evenframe._jobs.periods import Periods
from evenframe._jobs.queue import FairQueue, Queue
from evenframe._jobs.share import Share
from evenframe._jobs.work import NO_WORK, Steps, Threads, Work
from evenframe._state.failures import Failures
from evenframe._state.hooks import Hooks
from evenframe._state.rules import Rules
from evenframe._tasks.owners import SERIAL

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget
    from evenframe._jobs.remote import WorkerQueue

_SEALED = (
    "a deliver_in job works at other moments on each machine, so it may not change the schedule "
    "or the jobs, or use loop.random: do that in its on_done"
)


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
        self.hooks, self.failures, self.now_ns = hooks, failures, now_ns
        self.unit, self.is_paused = unit, is_paused  # for messages
        self.number = self.next_serial = 0
        self.worker_timeout = 30.0
        self.spending = False  # a budget that works alone is in a pass
        self.driving_task: object = None  # the asyncio task that runs the loop
        self.threads: Threads | None = None  # once there has been a preempted job
        self._worker_queues: dict[int, WorkerQueue] = {}  # by the id of each executor
        self._queue_type: Callable[[], Queue] = FairQueue
        self.clear()

    def clear(self) -> None:
        """Forget all members, and leave them as they are."""
        self.empty = True
        """Whether there is surely nothing to deliver, and nothing for a pass to do."""
        self.live: dict[int, Job[Any] | Share] = {}  # by serial
        self.queue = self._queue_type()
        self.fitting = Fitting(self.queue)
        self.periods = Periods(self)
        self.deadlines = Deadlines()
        self.floors: dict[Budget, None] = {}  # the groups that have one
        self.woken: deque[Job[Any]] = deque()  # filled by other threads
        self.held: dict[Job[Any], None] = {}  # out of the queue: a recording says when they run
        self.finished: deque[Job[Any]] = deque()  # to deliver
        self.errors: deque[tuple[Exception, str]] = deque()  # to raise, with whose each is
        self.deal = 0  # the seed that shuffles shares that tie; 0 keeps the order of making
        for workers in self._worker_queues.values():
            workers.clear()

    def follow_rules(self, rules: Rules) -> None:
        """Change to the queue that an old recording needs, or back. The jobs start level."""
        queue_type = rules.job_queue or FairQueue
        if queue_type is not self._queue_type:
            jobs = [job for job in self.jobs() if job._work.in_slack]
            competing = list(filter(self.queue.holds, jobs))
            self._queue_type = queue_type
            self.queue = self.fitting.queue = queue_type()
            for job in jobs:
                job._place = None
            for job in competing:
                self.queue.add(job)

    def jobs(self) -> list[Job[Any]]:
        """Return the live jobs."""
        return [member for member in self.live.values() if isinstance(member, Job)]

    def take_serial(self) -> int:
        """Number a job, a share or a budget. Recordings depend on the order of these calls."""
        self.next_serial += 1
        return self.next_serial - 1

    def set_position(self, number: int, next_serial: int) -> None:
        """Stand at a tick as another loop stood there."""
        self.number, self.next_serial = number, next_serial

    def machine_bound(self) -> str | None:
        """Name a job or share whose course depends on this machine's speed, if there is one."""
        for member in self.live.values():
            if isinstance(member, Share) or member._deadline is None:
                return f"{'share' if isinstance(member, Share) else 'job'} {member._name!r}"
        return None

    def end_run(self) -> None:
        """Leave no thread behind."""
        if self.threads is not None:
            self.threads.unwind()

    def _undo_with(self, undo: Callable[..., object], *args: Any) -> None:
        if self.hooks.journal is not None:
            self.hooks.journal.note(undo, *args)

    # Ticks

    def begin_tick(self) -> None:
        """Count a tick, and mark the shares, groups and deliveries that are due in it."""
        if self.hooks.journal is not None:
            self.hooks.journal.note(setattr, self, "number", self.number)
        self.number += 1
        if self.empty:
            return
        if self.periods.of:
            self.periods.tick()
        elif not (self.live or self.errors or self.finished):
            self.woken.clear()
            self._forget_idle_executors()
            self.empty = True
        if self.deadlines.by_tick:
            for job in self.deadlines.paused:  # ticks that its owner sleeps through do not count
                self._undo_with(self.deadlines.move, job, -1)
                self.deadlines.move(job, 1)
            self.finished += self.deadlines.due(self.number)

    def deliver(self) -> None:
        """Hand over results and errors. After Ctrl-C it goes on where it stopped."""
        while self.errors:
            error, who = self.errors.popleft()
            self.failures.add(error, f"{who}, before {self.unit} {self.number}")
        hooks = self.hooks
        while self.finished:
            job = self.finished[0]
            start_ns = self.now_ns() if hooks.observers else None
            if job._deadline is not None and job._live and job._unfinished:
                self.force(job)
            self.finished.popleft()
            if job._live and (not job._paused or job._deadline is not None):
                self._deliver(job)
            if start_ns is not None:
                hooks.span("deliver", job, start_ns, self.now_ns())

    def _deliver(self, job: Job[Any]) -> None:
        on_done, caught = job._on_done, job._error is not None and self._is_caught(job)
        self._remove(job)
        if job._error is not None:
            if not caught:
                self.failures.add(job._error, self._where(job))
        elif on_done is not None:
            try:
                on_done(job._result)
            except Exception as error:
                self.failures.add(error, f"the on_done of {self._where(job)}")

    def _where(self, job: Job[Any]) -> str:
        return f"job {job._name!r} on {self.unit} {self.number}"

    def _is_caught(self, job: Job[Any]) -> bool:
        """Whether a waiter takes a job's error. Whether one has come yet depends on the frames."""
        recorded = self.hooks.decide("caught", lambda: bool(job._waiters))
        return bool(job._waiters) if recorded is None else recorded

    def report(self, error: Exception, who: str) -> None:
        """Keep an exception from outside a tick until the next one."""
        self.errors.append((error, who))  # at most one for each job or share
        self.empty = False

    # A job is admitted

    def add_job(self, job: Job[Any]) -> None:
        """Take in a new job, in place of the one with its key, or turn it away."""
        budget = job._parent
        if not self.hooks.in_loop and (rules := self.hooks.rules).job_queue is not None:
            self.follow_rules(rules)  # a loop's recording holds its steps, so any queue will do
        if job._key is not None and job._key in budget._keys:
            self._replace(budget._keys[job._key], job)
        ended = budget._cancelled or (job._owner is not None and job._owner._cancelled)
        if ended or self._refuses(budget):
            job._serial, job._state = 0, "cancelled" if ended else "refused"
            self._stop(job)
            job._work, job._fn, job._args, job._on_done = NO_WORK, None, (), None
            return
        job._serial = self.take_serial()
        self._admit(job)
        if self.hooks.journal is not None:
            self.hooks.journal.note(self.cancel, job)

    def _replace(self, old: Job[Any], job: Job[Any]) -> None:
        """Cancel a job, and give its places in the queues to the next one under its key."""
        budget, job._serial = job._parent, 0  # it gets its own after those that a `finally` spawns
        if old._unfinished and not old._paused:
            queue = self._queue_of(old)
            if queue.hand_over(old, job) if queue is self._queue_of(job) else old._ticket:
                job._rank = old._rank
                if old in budget._started and job._deadline is None:
                    budget._started[job] = None
        while (replaced := budget._keys.get(job._key)) is not None:
            self.cancel(replaced)  # whose `finally` may spawn under that key, or end the group

    def _refuses(self, budget: Budget | None) -> bool:
        while budget is not None and budget._pending < budget._max_jobs:
            budget = budget._parent
        if budget is not None:
            self.set_limit(budget, "_refused", budget._refused + 1)
        return budget is not None

    def _admit(self, job: Job[Any]) -> None:
        """File a job that is new, or that a rollback or a saved game has brought back."""
        budget, owner = job._parent, job._owner
        job._live, job._rank, self.empty = True, job._rank or job._serial, False
        self.live[job._serial] = job
        budget._jobs[job] = None
        counted: Budget | None = budget
        while counted is not None:
            counted._pending, counted = counted._pending + 1, counted._parent
        if job._key is not None:
            budget._keys[job._key] = job
        if job._deadline is not None:
            self.deadlines.add(job)
        if owner is not None:
            owner._attach(job)
        if owner is not None and not owner._running:
            self.follow_owner(job)
        elif job._work.outcome is None:
            self._offer(job)

    def follow_owner(self, job: Job[Any]) -> None:
        """Pause or resume a live job, if its owner has done so."""
        if job._owner is None or job._paused != job._owner._running:
            return
        job._paused = not job._paused
        if job._paused:
            job._work.interrupt()
            self._stop(job)
            if job._deadline is not None:
                self.deadlines.paused[job] = None
            return
        self.deadlines.paused.pop(job, None)
        if job._unfinished:
            self._offer(job)
        elif job._deadline is None:
            self.finished.append(job)

    def rejoin_owners(self) -> None:
        """Follow owners that a load has ended or put back, while this table stayed as it was."""
        for job in self.jobs():
            if job._owner is not None and job._live:  # an earlier job's `finally` may have ended it
                if job._owner._cancelled:
                    job.cancel()
                else:
                    job._owner._attach(job)
                    self.follow_owner(job)

    # A job is started

    def _offer(self, job: Job[Any]) -> None:
        """Start a job, or have it wait under `max_started`."""
        budget = job._parent
        if job._deadline is not None:
            self._start(job)
        elif (
            (len(budget._started) < budget._max_started and not budget._unstarted.size)
            or job in budget._started  # it has taken another's place
            or job._state == "running"  # it gave its own away while it was paused
        ):
            budget._started[job] = None
            self._start(job)
        else:
            job._ticket = Ticket(job)
            budget._unstarted.push(job._rank, job._ticket)
            self._fill(budget)

    def _fill(self, budget: Budget) -> None:
        """Start the jobs that have waited longest, as far as `max_started` allows."""
        while len(budget._started) < budget._max_started and (ticket := budget._unstarted.first()):
            _withdraw(ticket.job)
            budget._started[ticket.job] = None
            self._start(ticket.job)

    def _start(self, job: Job[Any]) -> None:
        work = job._work
        if work.stepped:
            self.queue.add(job)
            return
        job._state = "running"  # already, since a recording does not say when it really begins
        work.start(partial(self._wake, job))
        hooks = self.hooks
        if not work.in_slack and job._deadline is None:
            work.recorded = hooks.recording  # type: ignore[attr-defined]
            if hooks.replaying and hooks.rules.outcomes_are_recorded:
                self.held[job] = None  # it is not sent, unless the recording lacks its outcome
                return
        self.compete(job)

    def _wake(self, job: Job[Any]) -> None:
        self.woken.append(job)

    def compete(self, job: Job[Any], *, idled: bool = True) -> None:
        """Put a started job into its queue, if it still has a use for time."""
        if job._live and job._work.outcome is None and not job._paused:
            self._queue_of(job).add(job, idled=idled)

    def _queue_of(self, job: Job[Any]) -> Queue | WorkerQueue:
        """Return the queue for the slack, or the one in front of a job's executor."""
        executor = job._work.executor
        if executor is None:
            return self.queue
        if id(executor) not in self._worker_queues:
            from evenframe._jobs.remote import WorkerQueue

            self._forget_idle_executors()
            self._worker_queues[id(executor)] = WorkerQueue(executor)
        return self._worker_queues[id(executor)]

    def leave_executor(self, job: Job[Any]) -> None:
        """Keep a job from being sent to its executor, whose threads may do so at any moment."""
        if not job._work.in_slack:
            self._queue_of(job).remove(job)

    def _forget_idle_executors(self) -> None:
        for key in [key for key, workers in self._worker_queues.items() if workers.idle]:
            del self._worker_queues[key]

    # A job runs

    def run(self, job: Job[Any], method: Callable[..., Any], *args: Any) -> Any:
        """Call a method that takes a job's work further, and see to what comes of it."""
        work = job._work
        job._state = "running"
        try:
            if job._deadline is None:
                return method(*args)
            with self.hooks.refusing(_SEALED):
                return method(*args)
        except BaseException:  # Ctrl-C has killed a generator, unless it struck between steps
            if job._live and isinstance(work, Steps) and work.killed:
                self.cancel(job)
            raise
        finally:
            if not job._live:  # cancelled from inside its own step, when it could not be closed
                self._close(job, work)
            elif work.outcome is None:
                if not (work.stepped or work.ready):
                    self.queue.remove(job, for_now=True)  # until it wakes
            elif work.stepped or not self.hooks.replaying:
                self._finish(job)
            else:
                self.hold(job)  # until the recording says that it ended

    def force(self, job: Job[Any]) -> None:
        """Finish a job now, however long that takes."""
        if job._work.outcome is None:
            if not job._work.in_slack:  # it goes to its executor now, if it has not yet
                self._queue_of(job).hurry(job)  # type: ignore[union-attr]
            self.run(job, job._work.finish, self.worker_timeout)
        if job._live and job._unfinished:
            self._finish(job)

    def take_woken(self) -> Iterator[Job[Any]]:
        """Queue the woken jobs that want time slices, and yield those that have ended elsewhere."""
        for workers in list(self._worker_queues.values()):
            workers.feed()
        for _ in range(len(self.woken)):
            job = self.woken.popleft()
            work = job._work
            if job._state != "running":
                continue
            if work.in_slack and work.outcome is None:
                self.compete(job)
            elif job._deadline is None and work.ready:
                yield job

    def hold(self, job: Job[Any]) -> None:
        """Keep a job out of the queue, since a recording says what becomes of it."""
        if job._work.in_slack:
            self.queue.remove(job, for_now=True)
        self.held[job] = None

    def release_held(self) -> None:
        """Let the held jobs go on, since the recording has ended."""
        held, self.held = self.held, {}
        for job in held:
            self.compete(job)
            if not job._work.stepped:
                self.woken.append(job)

    # A job ends

    def _finish(self, job: Job[Any]) -> None:
        assert job._work.outcome is not None
        job._result, job._error = job._work.outcome
        job._state = "done" if job._error is None else "failed"
        self._stop(job)
        if job._deadline is None:
            self.finished.append(job)

    def cancel(self, job: Job[Any]) -> None:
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

    def _close(self, job: Job[Any], work: Work) -> None:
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

    def _stop(self, job: Job[Any]) -> None:
        """Take a job out of every queue, since it has finished, ended or paused."""
        budget, work = job._parent, job._work
        (self.queue if work.in_slack else self._queue_of(job)).remove(job)
        if self.fitting.overdue:
            self.fitting.forget(job)
        if self.held and (work.stepped or not job._unfinished):
            self.held.pop(job, None)
        if job._ticket is not None:
            _withdraw(job)
        budget._started.pop(job, None)
        if budget._unstarted.size:
            self._fill(budget)

    def _remove(self, job: Job[Any]) -> None:
        """Undo `_admit`, and let go of all that the job kept alive."""
        budget, work = job._parent, job._work
        if self.hooks.journal is not None:
            self._undo_with(self._revive, job, job._remember(), work, Kept.of(work, job._args))
        del self.live[job._serial], budget._jobs[job]
        counted: Budget | None = budget
        while counted is not None:
            counted._pending, counted = counted._pending - 1, counted._parent
        if job._key is not None:
            del budget._keys[job._key]
        if job._deadline is not None:
            self.deadlines.remove(job)
        if job._owner is not None:
            job._owner._detach(job)
        job._live, job._best, job._work = False, work.best, NO_WORK
        job._fn, job._args, job._on_done = None, (), None
        for wake in job._waiters:
            wake()

    def _revive(
        self, job: Job[Any], fields: tuple[Any, ...], work: Work, kept: Kept | None
    ) -> None:
        """Undo `_remove`. Without its result as it was, the job starts again."""
        job._recall(fields)
        job._unfile()
        if kept is not None and kept.restore(work):
            job._work = work
            self._finish(job)
        else:
            assert job._fn is not None
            job._work = work.again(job._fn, job._args)
            job._state, job._result, job._error = "waiting", None, None
        job._parent._shuffled = True
        self._admit(job)

    def refill(self, jobs: list[Job[Any]], unstarted: Iterable[Job[Any]]) -> None:
        """File the jobs of a saved game. Those that had started keep their places."""
        waiting = set(unstarted)
        for job in jobs:
            job._unfile()
            if job._unfinished and job._deadline is None and job not in waiting:
                job._parent._started[job] = None
        for job in jobs:
            self._admit(job)
        self.live = dict(sorted(self.live.items()))

    # Shares and groups

    def add_share(self, share: Share, ticks: float, phase: int | None) -> None:
        """File a share. A game that can roll back has none, so there is nothing to undo."""
        self.periods.add(share, ticks, phase)
        share._parent._shares[share] = None
        self.live[share._serial] = share

    def cancel_share(self, share: Share) -> None:
        """End a share that has not ended."""
        share._fn = None
        share._mark_served()
        self.periods.remove(share)
        del share._parent._shares[share], self.live[share._serial]

    def add_group(self, group: Budget, ticks: float, phase: int | None) -> None:
        """File a group."""
        assert group._parent is not None
        group._cancelled = False
        group._parent._groups[group] = None
        self.set_floor(group, group._floor_ns)
        if ticks != 1:
            self.periods.add(group, ticks, phase)
        self._undo_with(self._remove_group, group)

    def _remove_group(self, group: Budget) -> None:
        assert group._parent is not None
        self._undo_with(self.add_group, group, *self.periods.of.get(group, (1, None)))
        group._cancelled = True
        del group._parent._groups[group]
        self.floors.pop(group, None)
        if group._timer is not None:
            self.periods.remove(group)

    def cancel_all(self, budget: Budget) -> None:
        """End all that a budget holds, in the order of making, and a group itself."""
        if budget._parent is not None:
            self._remove_group(budget)
        for job in budget._jobs:  # so that none starts in a place that another frees
            _withdraw(job)
        for member in sorted([*budget._groups, *budget._shares, *budget._jobs], key=SERIAL):
            member.cancel()  # type: ignore[attr-defined]  # harmless if a `finally` has ended it

    # Settings

    def set_weight(self, member: Job[Any] | Share | Budget, weight: int) -> None:
        """Change a weight, at once."""
        self._undo_with(self.set_weight, member, member._weight)
        member._weight = weight
        if isinstance(member, Job):
            if member._live:
                self._queue_of(member).reweigh(member)
        elif not isinstance(member, Share):
            self.queue.reweigh(member)
            for workers in self._worker_queues.values():
                workers.reweigh(member)

    def set_floor(self, group: Budget, floor_ns: int | None) -> None:
        """Promise a group time."""
        group._floor_ns = floor_ns
        if floor_ns and not group._cancelled:
            self.floors[group] = None
        else:
            self.floors.pop(group, None)

    def set_limit(self, budget: Budget, field: str, value: int) -> None:
        """Change one of a budget's limits or counts."""
        self.hooks.check_change()
        self._undo_with(budget._recall, budget._remember())
        setattr(budget, field, value)
        self._fill(budget)


def _withdraw(job: Job[Any]) -> None:
    """Take a job out of those that wait under `max_started`."""
    if job._ticket is not None:
        job._parent._unstarted.remove(job._ticket)
        job._ticket = None
