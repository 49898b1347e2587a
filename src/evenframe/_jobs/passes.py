"""What a live pass and a replayed one share: counting the time, and giving jobs their turns."""

from __future__ import annotations

from collections.abc import Generator, Iterator

from evenframe._jobs.fair import TURN_NS, Node
from evenframe._jobs.line import Line
from evenframe._jobs.records import BudgetRecord, JobRecord, ShareRecord
from evenframe._jobs.share import STILL_LIMIT
from evenframe._jobs.table import JobTable

STEP_NS = 100_000
"""What a step counts as where steps are counted and the clock is not read."""

_BREATH_NS = 900_000  # between chances for other asyncio tasks to run
_UNBROKEN_NS = 4 * TURN_NS  # the turn of a preempted job, which costs more to stop
MOST_STEPS = 4096  # in a turn, in case the clock stands still
_CRUMB = 32  # a rest of less than this part of the pass is left unused
_MOST_MISFITS = 16  # in a row, before the pass is taken to be full


class Pass:
    """Iterate over `run()` to make the pass. It pauses about every millisecond."""

    extra = False
    """Set for a short pass beside a frame's own. It runs only steps that are known to fit."""

    def __init__(
        self, table: JobTable, root: BudgetRecord, length_ns: int, since_ns: int | None
    ) -> None:
        """The time counts from `since_ns`. With `None`, steps are counted and no clock is read."""
        self._table, self._root, self._fitting = table, root, table.fitting
        self._counted = since_ns is None
        self._now_ns = int if self._counted else table.now_ns
        self._length_ns = self._left_ns = self._breathed_at_ns = length_ns
        self._time_ns = since_ns or 0
        self._observed_ns = 0
        self._steps = self._still_steps = self._first_steps = 0
        self._overran: JobRecord | ShareRecord | None = None
        self._aside: list[JobRecord] = []
        self._top: Node | None = None  # the group whose promised time is being spent
        self.pause_at_ns: int | None = None
        """When another loop needs the thread. While it is set, a pause follows every turn."""

    def run(self) -> Generator[None, None, None]:
        """Make the pass."""
        try:
            if self._table.lined is self._table.hooks.rules.jobs_take_turns:
                self._table.follow_format()
            self._collect()
            if self._length_ns > 0:
                self._fitting.passes += not self.extra
                self._fitting.unpark(2**100 if self._counted else self._length_ns)
                if self.pause_at_ns is not None:
                    yield
                self._elapse(self._now_ns())
                yield from self._spend()
        finally:
            self._end()

    def extend(self, length_ns: int) -> None:
        """Leave a paused pass at least this much, from now."""
        self._elapse(self._now_ns())
        self._left_ns = max(self._left_ns, length_ns)

    def _collect(self) -> None:
        """Look at the jobs that other threads have woken."""
        raise NotImplementedError

    def _spend(self) -> Iterator[None]:
        raise NotImplementedError

    def _may_run(self, job: JobRecord) -> bool:
        return True

    def _took(self, job: JobRecord, steps: int) -> None:
        """A job whose progress the game can see has taken steps, or with none has ended."""

    def _end(self) -> None:
        for job in self._aside:
            self._table.queue(job, idled=False)

    # Time

    def _elapse(self, now_ns: int) -> int:
        """Move on to a reading of the clock, which may have jumped back."""
        elapsed_ns, self._time_ns = max(0, now_ns - self._time_ns), now_ns
        self._left_ns -= elapsed_ns
        return elapsed_ns

    def _breathe(self) -> Iterator[None]:
        if self._breathed_at_ns - self._left_ns >= _BREATH_NS or self.pause_at_ns is not None:
            yield
            self._elapse(self._now_ns())
            self._breathed_at_ns = self._left_ns

    def _fits(self, need_ns: int) -> bool:
        if self.pause_at_ns is not None and need_ns > self.pause_at_ns - self._time_ns + TURN_NS:
            return False
        # The pass's own overhead must not shut out work that needs exactly all of it.
        return self._counted or need_ns <= (self._left_ns if self._steps else self._length_ns)

    def _start_span(self) -> None:
        self._observed_ns = self._table.now_ns() if self._table.hooks.observers else 0

    def _book(self, member: JobRecord | ShareRecord, steps: int, units: int, end_ns: int) -> int:
        """Take the cost of a turn or a call from the pass, and return it."""
        start_ns = self._time_ns
        if self._counted:
            cost_ns = units * STEP_NS
            self._left_ns -= cost_ns
        else:
            cost_ns = self._elapse(end_ns)
            self._still_steps = 0 if cost_ns else self._still_steps + steps
            if self._left_ns < 0 and self._overran is None:
                self._overran = member
                member._overruns += 1
        self._steps += steps
        hooks = self._table.hooks
        if hooks.observers:
            if self._counted:
                start_ns, end_ns = self._observed_ns, self._table.now_ns()
            hooks.span("job", member, start_ns, max(start_ns, end_ns))
        return cost_ns

    # Turns

    def _feed_starving(self, job: JobRecord) -> None:
        too_long = self._fitting.need_ns(job) > self._length_ns
        self._table.queue(job)
        self._turn(job, most=1)
        job._step_ns = job._peak_ns  # the old estimate has had its say
        if too_long:
            self._fitting.forced(overran=self._left_ns < 0)

    def _take_turns(self, node: Node, keep_ns: int = 0) -> Iterator[None]:
        """Give turns to the jobs under a node, until only `keep_ns` is left of the pass."""
        fitting, misfits = self._fitting, 0
        while (
            self._left_ns > keep_ns and self._still_steps < STILL_LIMIT and misfits < _MOST_MISFITS
        ):
            job = node._pick()
            if not isinstance(job, JobRecord):
                return
            if not self._may_run(job):
                self._table.hold(job)
                continue
            need_ns = fitting.need_ns(job)
            if self.extra and not 0 < need_ns <= self._left_ns:
                return
            if self._fits(need_ns):
                misfits = 0
                self._turn(job)
            elif self._left_ns * _CRUMB < self._length_ns:
                return  # looking for a job that fits would take longer than what is left
            else:
                job._dequeue()
                fitting.turn_away(job)
                if need_ns > self._length_ns:
                    fitting.park(job, need_ns)
                else:
                    self._aside.append(job)
                    misfits += 1
                self._elapse(self._now_ns())
            yield from self._breathe()

    def _turn(self, job: JobRecord, *, most: int = MOST_STEPS) -> None:
        if self._fitting.overdue:
            self._fitting.forget(job)
        work, line, self._first_steps = job._work, job._above, 0
        if self._counted:
            self._start_span()
            turn_ns = self._length_ns // 32 if work.stepped else _UNBROKEN_NS
            most = min(most, self._left_ns // STEP_NS, turn_ns // STEP_NS, 256)
            steps, end_ns = self._table.run(job, work.run_steps, max(1, most)), 0
        elif work.stepped:
            steps, end_ns = self._timed_steps(job, most)
        else:
            steps, end_ns = self._unbroken_turn(job)
        if job._deadline is None:
            if work.stepped:
                self._took(job, steps)
            elif job._live and not job._unfinished:
                self._took(job, 0)
        cost_ns = max(1, self._book(job, steps, steps, end_ns))
        if isinstance(line, Line):
            cost_ns = line.history.blame_ns(cost_ns, self._length_ns, self._fitting.passes)
            finished = work.outcome is not None and work.outcome[1] is None
            line.charge(job, cost_ns, finished=finished, top=self._top)
        else:
            job._charge(cost_ns, competed=True)
        if not (self._counted or work.stepped):  # its turn may have ended ahead of a fake clock
            self._elapse(self._now_ns())

    def _unbroken_turn(self, job: JobRecord) -> tuple[int, int]:
        """Give a turn to work that can stop at any moment, though at a price."""
        turn_ns = self._left_ns
        if self.pause_at_ns is not None:
            turn_ns = min(_BREATH_NS, max(1, self.pause_at_ns - self._time_ns))
        elif self._table.driving_task is not None:  # other asyncio tasks wait for their chance
            turn_ns = _BREATH_NS
        elif self._root._pending > 1:
            turn_ns = max(_UNBROKEN_NS, self._length_ns // 4)
        left_ns = max(self._left_ns - job._work.keep_margin(self._length_ns), STEP_NS)
        start_ns, stop_ns = self._time_ns, self._time_ns + min(turn_ns, left_ns)
        steps, _, end_ns = self._table.run(job, job._work.run, self._now_ns, start_ns, stop_ns, 1)
        return steps, end_ns

    def _timed_steps(self, job: JobRecord, most: int) -> tuple[int, int]:
        start_ns, fitting, work, first = self._time_ns, self._fitting, job._work, 0
        turn_end_ns = start_ns + min(TURN_NS, self._length_ns // 4) - 1
        pass_end_ns = start_ns + self._left_ns
        if self.pause_at_ns is not None:
            pass_end_ns = min(pass_end_ns, self.pause_at_ns)
        if job._step_ns is None:  # see what one step costs before counting on it
            first, _, end_ns = self._table.run(job, work.run, self._now_ns, start_ns, start_ns, 1)
            need_ns = max(0, end_ns - start_ns)
            fitting.learn_first(work.kind, need_ns)
            fitting.learn(job, need_ns)
            late = end_ns > min(turn_end_ns, pass_end_ns - max(need_ns, 1))
            if late or most == 1 or job._entry is None or work.needs_ns:
                return first, end_ns
            start_ns, self._first_steps = end_ns, first
        announced = work.needs_ns > 0
        stop_ns = min(turn_end_ns, pass_end_ns - max(job._step_ns or 0, 1))
        steps, last_ns, end_ns = self._table.run(
            job, work.run, self._now_ns, start_ns, stop_ns, most
        )
        if not announced:  # a step that said what it needs tells nothing about the others
            # A long step always ends the turn, so it is the last one.
            fitting.learn(job, max(0, end_ns - last_ns, (end_ns - start_ns) // steps))
        return first + steps, end_ns
