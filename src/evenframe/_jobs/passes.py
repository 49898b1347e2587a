"""What a live pass and a replayed one share: counting the time, and giving out time slices."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

from evenframe._jobs.fitting import ANY_LENGTH_NS
from evenframe._jobs.queue import SLICE_NS, FairQueue
from evenframe._jobs.share import STILL_LIMIT, Share
from evenframe._jobs.work import STEP_NS, Steps
from evenframe._jobs.worklog import WorkLog, work_is_logged

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget
    from evenframe._jobs.job import Job

MOST_STEPS = 4096
"""In a time slice, in case the clock stands still."""

_BREATH_NS = 900_000  # between chances for other asyncio tasks to run
_PREEMPTED_SLICE_NS = 4 * SLICE_NS  # since a thread costs more to stop
_CRUMB = 32  # a rest of less than this part of the pass is left unused
_MOST_MISFITS = 16  # jobs in a row whose steps do not fit, before the pass is taken to be full


class Pass:
    """Iterate over `run()` to make the pass. It pauses about every millisecond.

    A *counted* pass never reads the clock, and takes each step to cost `STEP_NS`.
    """

    extra = False
    """Set for a short pass beside a frame's own. It runs only steps that are known to fit."""
    pause_at_ns: int | None = None
    """When another loop needs the thread. While it is set, a pause follows every time slice."""

    tick_ns = 0
    """The real time from tick to tick. Set it to let `deliver_in` work go beyond the pass."""
    _log: WorkLog | None = None  # while a recording is made
    _replaying = False

    def __init__(self, root: Budget, length_ns: int, since_ns: int | None) -> None:
        """The time counts from `since_ns`. With `None`, the pass is counted."""
        self._root, self._table, self._fitting = root, root._table, root._table.fitting
        self._counted = since_ns is None
        self._now_ns = int if self._counted else self._table.now_ns
        self._length_ns = self._left_ns = length_ns
        self._next_breath_ns = length_ns - _BREATH_NS  # what is left at the next pause
        self._slice_ns = min(SLICE_NS, length_ns // 4)  # so that even a short pass is shared
        self._time_ns = since_ns or 0  # the latest reading of the clock
        self._observed_ns = 0  # where a counted pass tells a profiler that a slice began
        self._steps = 0
        self._still_steps = 0  # since the clock last moved
        self._first_steps = 0  # 1 if the present slice began with a job's very first step
        self._overran: Job[Any] | Share | None = None
        self._aside: list[Job[Any]] = []  # their steps do not fit in what is left of this pass
        self._top: Budget | None = None  # the group whose floor is being spent

    def run(self) -> Generator[None, None, None]:
        """Make the pass."""
        try:
            self._collect()
            if self._length_ns > 0:
                self._fitting.passes += not self.extra
                self._fitting.unpark(ANY_LENGTH_NS if self._counted else self._length_ns)
                if self.pause_at_ns is not None:
                    yield
                self._elapse(self._now_ns())
                yield from self._spend()
        finally:
            for job in self._aside:
                self._table.compete(job, idled=False)
            if self.tick_ns and self._table.deadlines.by_tick:
                self._table.deadlines.pass_ended_ns = self._time_ns
            decisions = self._table.hooks.decisions
            if self._log is not None and self._log.values and decisions is not None:
                decisions.write("work", self._log.values)

    def extend(self, length_ns: int) -> None:
        """Leave a paused pass at least this much, from now."""
        self._elapse(self._now_ns())
        self._left_ns = max(self._left_ns, length_ns)

    # What a live pass and a replayed one do differently

    def _collect(self) -> None:
        """Look at the jobs that other threads have woken."""
        raise NotImplementedError

    def _spend(self) -> Iterator[None]:
        raise NotImplementedError

    # Time

    def _elapse(self, now_ns: int) -> int:
        """Move on to a reading of the clock, which may have jumped back."""
        elapsed_ns = now_ns - self._time_ns if now_ns > self._time_ns else 0
        self._time_ns = now_ns
        self._left_ns -= elapsed_ns
        return elapsed_ns

    def _breathe(self) -> Iterator[None]:
        """Pause, if it is time to."""
        if self._left_ns <= self._next_breath_ns or self.pause_at_ns is not None:
            yield
            self._elapse(self._now_ns())
            self._next_breath_ns = self._left_ns - _BREATH_NS

    def _fits(self, need_ns: int) -> bool:
        if self.pause_at_ns is not None and need_ns > self.pause_at_ns - self._time_ns + SLICE_NS:
            return False
        # The pass's own overhead must not shut out work that needs exactly all of it.
        return self._counted or need_ns <= (self._left_ns if self._steps else self._length_ns)

    def _start_span(self) -> None:
        self._observed_ns = self._table.now_ns() if self._table.hooks.observers else 0

    def _book(self, member: Job[Any] | Share, steps: int, units: int, end_ns: int) -> int:
        """Take the cost of a slice or a call from the pass, and return it."""
        start_ns, hooks = self._time_ns, self._table.hooks
        self._steps += steps
        if self._counted:
            cost_ns = units * STEP_NS
            self._left_ns -= cost_ns
        else:
            cost_ns = self._elapse(end_ns)
            self._still_steps = 0 if cost_ns else self._still_steps + steps
            if self._left_ns < 0 and self._overran is None:
                self._overran = member
                member._overruns += 1
        if hooks.observers:
            if self._counted:
                start_ns, end_ns = self._observed_ns, self._table.now_ns()
            hooks.span("job", member, start_ns, max(start_ns, end_ns))
        return cost_ns

    # Choosing jobs

    def _serve_jobs(self, budget: Budget, keep_ns: int = 0) -> Iterator[None]:
        """Give time slices to the first job in the queue, until `keep_ns` is left of the pass."""
        queue, fitting, misfits = self._table.queue, self._fitting, 0
        while self._left_ns > keep_ns and self._still_steps < STILL_LIMIT:
            job = queue.first(budget)
            if job is None:
                return
            if self._replaying and work_is_logged(job):
                self._table.hold(job)
                continue
            need_ns = 0 if self._counted else fitting.need_ns(job)
            if self.extra and not 0 < need_ns <= self._left_ns:
                return
            if self._fits(need_ns):
                misfits = 0
                self._give_slice(job)
            elif self._left_ns * _CRUMB < self._length_ns:
                return  # looking for a job that fits would take longer than what is left
            else:
                queue.remove(job, for_now=True)
                fitting.turn_away(job)
                if need_ns > self._length_ns:
                    fitting.park(job, need_ns)
                else:
                    self._aside.append(job)
                    misfits += 1
                self._elapse(self._now_ns())
            if self._left_ns <= self._next_breath_ns or self.pause_at_ns is not None:
                yield from self._breathe()
            if misfits >= _MOST_MISFITS:
                return

    def _feed_starving(self, job: Job[Any]) -> None:
        """Run one step, even if it will make the pass late."""
        too_long = self._fitting.need_ns(job) > self._length_ns
        self._table.compete(job)
        self._give_slice(job, most=1)
        job._step_ns = job._peak_ns  # the old guess has had its say
        if too_long:
            self._fitting.forced(overran=self._left_ns < 0)

    def _keep_deadlines(self) -> Iterator[None]:
        """Do this frame's part of the `deliver_in` work, even if that is more than the slack."""
        table, queue = self._table, self._table.queue
        if not (table.deadlines.by_tick and self.tick_ns and isinstance(queue, FairQueue)):
            return
        owed_ns = table.deadlines.owed_ns(queue, table.number, self.tick_ns, self._time_ns)
        overtime_ns = max(0, owed_ns - self._left_ns)  # which no other work may use
        self._left_ns += overtime_ns
        keep_ns = self._left_ns - owed_ns
        for job in table.deadlines.soonest_first() if owed_ns else ():
            while queue.holds(job) and self._left_ns > keep_ns and self._still_steps < STILL_LIMIT:
                if not self._fits(self._fitting.need_ns(job)):
                    break
                self._give_slice(job)
                yield from self._breathe()
            if self._left_ns <= keep_ns:
                break
        self._left_ns -= overtime_ns

    # One time slice

    def _give_slice(self, job: Job[Any], *, most: int = MOST_STEPS) -> None:
        work, table, self._first_steps = job._work, self._table, 0
        if self._fitting.overdue:
            self._fitting.forget(job)
        log = self._log if job._deadline is None else None
        try:
            if self._counted:
                self._start_span()
                slice_ns = self._length_ns // 32 if work.stepped else _PREEMPTED_SLICE_NS
                most = min(most, self._left_ns // STEP_NS, slice_ns // STEP_NS, 256)
                steps, end_ns = table.run(job, work.run_steps, most or 1), 0
            elif work.stepped:
                steps, end_ns = self._run_steps(job, most)
            else:
                steps, end_ns = self._run_preempted(job)
        except BaseException as error:
            if isinstance(work, Steps) and work.cut_after is not None:
                steps, work.cut_after = self._first_steps + work.cut_after, None
                if log is not None:
                    log.cut_job(job, steps, work, error)
            raise
        ended = job._state != "running"
        if log is not None and (work.stepped or (ended and job._live)):
            log.job(job, steps if work.stepped else 0)
        cost_ns = self._book(job, steps, steps, end_ns) or 1
        if cost_ns > self._length_ns and table.queue.forgives_stalls:
            cost_ns = self._fitting.blame_ns(job._kind, cost_ns, self._length_ns)
        table.queue.charge(job, cost_ns, self._top, ended=ended)
        if not (self._counted or work.stepped):  # its slice may have ended ahead of a fake clock
            self._elapse(self._now_ns())

    def _run_steps(self, job: Job[Any], most: int) -> tuple[int, int]:
        """Run a generator while its next step should fit. Return its steps, and when they ended."""
        start_ns, work, run, first = self._time_ns, job._work, self._table.run, 0
        slice_end_ns = start_ns + self._slice_ns - 1
        pass_end_ns = start_ns + self._left_ns
        if self.pause_at_ns is not None:
            pass_end_ns = min(pass_end_ns, self.pause_at_ns)
        if job._step_ns is None:  # see what one step costs before counting on it
            first, _, end_ns = run(job, work.run, self._now_ns, start_ns, start_ns, 1)
            need_ns = end_ns - start_ns if end_ns > start_ns else 0
            self._fitting.learn_first(job, need_ns)
            late = end_ns > slice_end_ns or end_ns > pass_end_ns - (need_ns or 1)
            if late or most == 1 or work.needs_ns or job._state != "running" or job._paused:
                return first, end_ns
            start_ns, self._first_steps = end_ns, first
        announced = work.needs_ns > 0
        stop_ns = min(slice_end_ns, pass_end_ns - (job._step_ns or 1))
        steps, last_ns, end_ns = run(job, work.run, self._now_ns, start_ns, stop_ns, most)
        if not announced:  # a step that said what it needs tells nothing about the others
            # A long step always ends the slice, so it is the last one.
            self._fitting.learn(job, max(0, end_ns - last_ns, (end_ns - start_ns) // steps))
        return first + steps, end_ns

    def _run_preempted(self, job: Job[Any]) -> tuple[int, int]:
        """Run work that can stop at any moment, though at a price: so as seldom as may be."""
        slice_ns = self._left_ns
        if self.pause_at_ns is not None:
            slice_ns = min(_BREATH_NS, max(1, self.pause_at_ns - self._time_ns))
        elif self._table.driving_task is not None:  # other asyncio tasks wait for their chance
            slice_ns = _BREATH_NS
        elif self._root._pending > 1:
            slice_ns = max(_PREEMPTED_SLICE_NS, self._length_ns // 4)
        left_ns = max(self._left_ns - job._work.keep_margin(self._length_ns), STEP_NS)
        start_ns, stop_ns = self._time_ns, self._time_ns + min(slice_ns, left_ns)
        steps, _, end_ns = self._table.run(job, job._work.run, self._now_ns, start_ns, stop_ns, 1)
        return steps, end_ns
