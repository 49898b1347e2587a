"""One pass: shares first, then jobs in turns until the time is used."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evenframe._base.exact import NS
from evenframe._budget.fair import MOST_DEBT_NS, TURN_NS, Node
from evenframe._budget.fitting import kind_of
from evenframe._budget.job import Job
from evenframe._budget.ledger import SEALED
from evenframe._budget.share import STILL_LIMIT, Grant, Share
from evenframe._budget.worklog import WorkLog

if TYPE_CHECKING:
    from evenframe._budget.budget import Budget

STEP_NS = 100_000
"""What a step counts as where steps are counted and the clock is not read."""

_BREATH_NS = 900_000  # between chances for other asyncio tasks to run
_MOST_STEPS = 4096  # in a turn, in case the clock stands still
_CRUMB = 32  # a rest of less than this part of the pass is left unused
_MOST_MISFITS = 16  # in a row, before the pass is taken to be full


@dataclass(frozen=True, slots=True)
class Spent:
    """What a pass did."""

    seconds: float
    """The time that it took, or 0 for a pass of steps."""
    steps: int
    """Steps of jobs and calls of shares."""
    overran: Job[Any] | Share | None
    """The work that ran past its end, if any did."""


class Pass:
    """Iterate over `run()` to make the pass. It pauses about every millisecond."""

    def __init__(self, root: Budget, length_ns: int, *, since_ns: int | None) -> None:
        """The time counts from `since_ns`. With `None`, steps are counted and no clock is read."""
        self._root = root
        self._ledger = ledger = root._ledger
        self._fitting = ledger.fitting
        self._counted = since_ns is None
        self._now_ns = int if self._counted else ledger.now_ns
        self._length_ns = self._left_ns = self._breathed_at_ns = length_ns
        self._time_ns = since_ns or 0
        self._observed_ns = 0
        self._steps = self._still_steps = 0
        self._overran: Job[Any] | Share | None = None
        self._aside: list[Job[Any]] = []
        self._log = None if ledger.seams.decisions is None else WorkLog()

    def report(self) -> Spent:
        """Sum up the pass."""
        used_ns = 0 if self._counted else self._length_ns - self._left_ns
        return Spent(used_ns / NS, self._steps, self._overran)

    def run(self) -> Generator[None, None, None]:
        """Make the pass."""
        ledger, fitting = self._ledger, self._fitting
        replaying = ledger.seams.replaying
        try:
            self._collect(replaying)
            if self._length_ns <= 0:
                return
            fitting.passes += 1
            fitting.unpark(2**100 if self._counted else self._length_ns)
            self._elapse(self._now_ns())
            if fitting.overdue and not self._counted:
                self._feed_starving(replaying)
            if replaying:
                yield from self._repeat()
            elif self._root._due:
                yield from self._serve(self._root, self._left_ns)
            yield from self._take_turns(replaying)
        finally:
            for job in self._aside:
                if job._steps is not None:
                    job._enqueue(idled=False)
            if self._log and self._log.values and ledger.seams.decisions is not None:
                ledger.seams.decisions.write("work", self._log.values)

    def _collect(self, replaying: bool) -> None:
        """Take in the jobs that executors have finished, and those that a replay has let go."""
        ledger = self._ledger
        for _ in range(len(ledger.returned)):
            job = ledger.returned.popleft()
            if job._state == "running" and replaying:
                ledger.returned.append(job)
            elif job._state == "running":
                ledger.force(job)
                if self._log:
                    self._log.job(job, 0)
        while ledger.held and not replaying:
            ledger.held.popitem()[0]._enqueue()

    def _elapse(self, now_ns: int) -> int:
        """Move on to a reading of the clock, which may have jumped back."""
        elapsed_ns, self._time_ns = max(0, now_ns - self._time_ns), now_ns
        self._left_ns -= elapsed_ns
        return elapsed_ns

    def _breathe(self) -> Iterator[None]:
        yield
        self._elapse(self._now_ns())
        self._breathed_at_ns = self._left_ns

    def _fits(self, need_ns: int) -> bool:
        # The pass's own overhead must not shut out work that needs exactly all of it.
        return self._counted or need_ns <= (self._left_ns if self._steps else self._length_ns)

    def _account(self, claim: Job[Any] | Share, steps: int, units: int, end_ns: int) -> int:
        """Book work that has ended, and return its cost."""
        start_ns = self._time_ns
        if self._counted:
            cost_ns = units * STEP_NS
            self._left_ns -= cost_ns
        else:
            cost_ns = self._elapse(end_ns)
            self._still_steps = 0 if cost_ns else self._still_steps + steps
            if self._left_ns < 0 and self._overran is None:
                self._overran = claim
                claim._overruns += 1
        self._steps += steps
        claim._charge(cost_ns, competed=isinstance(claim, Job))
        seams = self._ledger.seams
        if seams.observers:
            if self._counted:
                start_ns, end_ns = self._observed_ns, self._ledger.now_ns()
            seams.span("job", claim, start_ns, max(start_ns, end_ns))
        return cost_ns

    def _start_span(self) -> None:
        self._observed_ns = self._ledger.now_ns() if self._ledger.seams.observers else 0

    def _feed_starving(self, replaying: bool) -> None:
        claim = self._fitting.starving(self._length_ns)
        if claim is None:
            return
        if replaying and not (isinstance(claim, Job) and claim._sealed):
            return
        if isinstance(claim, Job):
            too_long = self._fitting.need_ns(claim) > self._length_ns
            claim._enqueue()
            self._turn(claim, most=1)
            claim._step_ns = claim._peak_ns  # the old estimate has had its say
        else:
            too_long = claim._needs_ns > self._length_ns
            self._grant(claim, claim._needs_ns, 0)
        if too_long:
            self._fitting.forced(overran=self._left_ns < 0)

    def _repeat(self) -> Iterator[None]:
        while not self._counted and self._left_ns > 0 and self._ledger.repeater.step(self._left_ns):
            self._elapse(self._now_ns())
            self._steps += 1
            if self._breathed_at_ns - self._left_ns >= _BREATH_NS:
                yield from self._breathe()

    # Shares

    def _serve(self, node: Node, length_ns: int) -> Generator[None, None, int]:
        """Divide time among a node's due shares. Return what they took, or keep for its jobs."""
        due = [claim for claim in node._due if not isinstance(claim, Node) or claim._open]
        due.sort(key=self._ledger.serving.key)
        weight = node._busy_weight + sum(claim._weight for claim in due if claim._entry is None)
        rest_ns = length_ns
        for claim in due:
            if self._left_ns <= 0:
                break
            part_ns = max(0, rest_ns) * claim._weight // max(weight, claim._weight)
            weight -= claim._weight
            if claim not in node._due:  # cancelled by one that ran before it
                continue
            if isinstance(claim, Node):
                rest_ns -= yield from self._serve(claim, part_ns)
            elif isinstance(claim, Share):
                rest_ns -= self._offer(claim, part_ns)
            if self._breathed_at_ns - self._left_ns >= _BREATH_NS:
                yield from self._breathe()
        taken_ns = length_ns - rest_ns
        return max(taken_ns, length_ns) if node._queue.size else taken_ns

    def _offer(self, share: Share, part_ns: int) -> int:
        if share._debt_ns >= part_ns:
            share._debt_ns -= part_ns
            share._usage = 0.0
            self._ledger.serving.shuffle()
            return 0
        if not self._fits(share._needs_ns):
            self._fitting.turn_away(share)
            self._ledger.serving.shuffle()
            return 0
        grant_ns = min(part_ns - share._debt_ns, self._left_ns)
        if self._counted:
            grant_ns = min(-(-grant_ns // STEP_NS) * STEP_NS, self._left_ns)
        else:
            grant_ns = max(grant_ns, share._needs_ns)
        return self._grant(share, grant_ns, part_ns)

    def _grant(self, share: Share, grant_ns: int, part_ns: int) -> int:
        clock = None if self._counted else self._now_ns
        grant = Grant(grant_ns, clock, self._time_ns, grant_ns // STEP_NS)
        self._start_span()
        share._call(grant)
        if self._log:
            self._log.share(share, grant)
        # Where steps are counted, one that never polls is taken to have used all of its grant.
        used_ns = self._account(share, 1, grant._polls or grant_ns // STEP_NS, self._now_ns())
        share._debt_ns = min(max(0, share._debt_ns + used_ns - part_ns), MOST_DEBT_NS)
        share._usage = min(1.0, round(used_ns / max(1, grant_ns), 1))
        return used_ns

    # Jobs

    def _take_turns(self, replaying: bool) -> Iterator[None]:
        fitting, misfits = self._fitting, 0
        while self._left_ns > 0 and self._still_steps < STILL_LIMIT and misfits < _MOST_MISFITS:
            job = self._root._pick()
            if not isinstance(job, Job):
                return
            if replaying and job._deadline is None:
                job._dequeue()
                self._ledger.held[job] = None
                continue
            need_ns = fitting.need_ns(job)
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
            if self._breathed_at_ns - self._left_ns >= _BREATH_NS:
                yield from self._breathe()

    def _turn(self, job: Job[Any], *, most: int = _MOST_STEPS) -> None:
        if self._fitting.overdue:
            self._fitting.forget(job)
        run = self._counted_steps if self._counted else self._timed_steps
        if job._deadline is None:
            steps, end_ns = run(job, most)
            if self._log:
                self._log.job(job, steps)
        else:
            with self._ledger.seams.refusing(SEALED):
                steps, end_ns = run(job, most)
        self._account(job, steps, steps, end_ns)

    def _counted_steps(self, job: Job[Any], most: int) -> tuple[int, int]:
        self._start_span()
        most = min(most, self._left_ns // STEP_NS, self._length_ns // (32 * STEP_NS), 256)
        return job._run(int, 0, 0, max(1, most))[0], 0

    def _timed_steps(self, job: Job[Any], most: int) -> tuple[int, int]:
        start_ns, fitting, first = self._time_ns, self._fitting, 0
        turn_end_ns = start_ns + min(TURN_NS, self._length_ns // 4) - 1
        pass_end_ns = start_ns + self._left_ns
        if job._step_ns is None:  # see what one step costs before counting on it
            kind = kind_of(job)
            first, _, end_ns = job._run(self._now_ns, start_ns, start_ns, 1)
            need_ns = max(0, end_ns - start_ns)
            fitting.learn_first(kind, need_ns)
            fitting.learn(job, need_ns)
            late = end_ns > min(turn_end_ns, pass_end_ns - max(need_ns, 1))
            if late or most == 1 or job._steps is None or job._needs_ns:
                return first, end_ns
            start_ns = end_ns
        announced = job._needs_ns > 0
        stop_ns = min(turn_end_ns, pass_end_ns - max(job._step_ns or 0, 1))
        steps, last_ns, end_ns = job._run(self._now_ns, start_ns, stop_ns, most)
        if not announced:  # a step that said what it needs tells nothing about the others
            # A long step always ends the turn, so it is the last one.
            fitting.learn(job, max(0, end_ns - last_ns, (end_ns - start_ns) // steps))
        return first + steps, end_ns
