"""A live pass: shares first, then jobs in turns until the time is used."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, cast

from evenframe._jobs.fair import MOST_DEBT_NS
from evenframe._jobs.job import Job
from evenframe._jobs.passes import MOST_STEPS, STEP_NS, Pass
from evenframe._jobs.records import BudgetRecord, JobRecord, ShareRecord
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.work import Steps
from evenframe._jobs.worklog import WorkLog
from evenframe._state.mistakes import read_only
from evenframe._time.exact import NS

_PRIME, _ROOT = 2**31 - 1, 48_271  # the powers of the root go through every residue


@read_only
@dataclass(frozen=True, slots=True)
class Spent:
    """What a pass did."""

    seconds: float
    """The time that it took, or 0 for a pass of steps."""
    steps: int
    """Steps of jobs and calls of shares."""
    overran: Job[Any] | Share | None
    """The work that ran past its end, if any did."""


def _usage_of(member: ShareRecord | BudgetRecord) -> float:
    if isinstance(member, ShareRecord):
        return -math.inf if member._needs_ns else member._usage
    return min(map(_usage_of, member._due))


class LivePass(Pass):
    """Chooses what runs, and tells a recording."""

    _log: WorkLog | None = None

    def report(self) -> Spent:
        """Sum up the pass."""
        used_ns = 0 if self._counted else self._length_ns - self._left_ns
        return Spent(used_ns / NS, self._steps, cast("Job[Any] | Share | None", self._overran))

    def _collect(self) -> None:
        table = self._table
        if table.hooks.decisions is not None:
            self._log = WorkLog()
        for job in table.take_woken():
            table.force(job)
            self._took(job, 0)
        table.release_held()

    def _spend(self) -> Iterator[None]:
        if self.extra:
            yield from self._take_turns(self._root)
            return
        if self._fitting.overdue and not self._counted:
            starving = self._fitting.starving(self._length_ns)
            if isinstance(starving, JobRecord):
                self._feed_starving(starving)
            elif starving is not None:
                self._grant(starving, starving._needs_ns, 0)
                if starving._needs_ns > self._length_ns:
                    self._fitting.forced(overran=self._left_ns < 0)
        for group in () if self._counted else list(self._table.promised):
            if group._closed_group() is None:
                yield from self._keep_promise(group)
        if self._root._due:
            yield from self._serve(self._root, self._left_ns)
        yield from self._take_turns(self._root)

    def _keep_promise(self, group: BudgetRecord) -> Iterator[None]:
        """Give a group its floor. That comes on top of its part, so it runs up no debt."""
        floor_ns, self._top = min(group._floor_ns or 0, self._left_ns), group
        keep_ns = self._left_ns - floor_ns
        if group._due:
            yield from self._serve(group, floor_ns)
        yield from self._take_turns(group, keep_ns)
        self._top = None

    def _took(self, job: JobRecord, steps: int) -> None:
        if self._log:
            self._log.job(job, steps)

    def _turn(self, job: JobRecord, *, most: int = MOST_STEPS) -> None:
        work = job._work
        if self._log is None or job._deadline is not None or not isinstance(work, Steps):
            super()._turn(job, most=most)
            return
        work.cut_after = None
        try:
            super()._turn(job, most=most)
        except BaseException as error:
            if work.cut_after is not None:
                self._log.cut_job(job, self._first_steps + work.cut_after, work, error)
            raise

    def _end(self) -> None:
        super()._end()
        decisions = self._table.hooks.decisions
        if self._log and self._log.values and decisions is not None:
            decisions.write("work", self._log.values)

    # Shares

    def _place(self, member: ShareRecord | BudgetRecord) -> tuple[float, int]:
        """Shares that leave time unused go first, so that the others can have it."""
        serial, deal = member._serial, self._table.deal
        # A mere multiple would seldom put the middle one of three first.
        return _usage_of(member), (serial + deal) ** 3 % _PRIME if deal else serial

    def _shuffle(self) -> None:
        """The first have room for their `needs`, and the last inherit the parts of those in debt.

        So whenever one is passed over, the ties are dealt anew, in the same way on every machine.
        """
        self._table.deal = (self._table.deal or 1) * _ROOT % _PRIME

    def _serve(self, node: BudgetRecord, length_ns: int) -> Generator[None, None, int]:
        """Divide time among a node's due shares. Return what they took, or keep for its jobs."""
        due = [one for one in node._due if isinstance(one, ShareRecord) or one._open]
        due.sort(key=self._place)
        weight = node._busy_weight + sum(member._weight for member in due if member._entry is None)
        rest_ns = length_ns
        for member in due:
            if self._left_ns <= 0:
                break
            part_ns = max(0, rest_ns) * member._weight // max(weight, member._weight)
            weight -= member._weight
            if member not in node._due:  # cancelled by one that ran before it
                continue
            if isinstance(member, BudgetRecord):
                rest_ns -= yield from self._serve(member, part_ns)
            else:
                rest_ns -= self._offer(member, part_ns)
            yield from self._breathe()
        taken_ns = length_ns - rest_ns
        return max(taken_ns, length_ns) if node._queue.size else taken_ns

    def _offer(self, share: ShareRecord, part_ns: int) -> int:
        if share._called_on is not None:
            # It has had its call, and the jobs go on in this tick's later frames. Its part of those
            # is saved for its next call, unless one pass could not hold that much.
            if share._called_on != self._table.number or not self._root._queue.size:
                self._table.mark_served(share)
                return 0
            if 2 * part_ns - share._debt_ns <= self._length_ns * 9 // 8:
                share._debt_ns -= part_ns
                return 0
        if share._debt_ns >= part_ns:
            share._debt_ns -= part_ns
            share._usage = 0.0
            self._shuffle()
            return 0
        if not self._fits(share._needs_ns):
            self._fitting.turn_away(share)
            self._shuffle()
            return 0
        grant_ns = min(part_ns - share._debt_ns, self._left_ns)
        if self.pause_at_ns is not None:
            grant_ns = min(grant_ns, max(STEP_NS, self.pause_at_ns - self._time_ns))
        if self._counted:
            grant_ns = min(-(-grant_ns // STEP_NS) * STEP_NS, self._left_ns)
        else:
            grant_ns = max(grant_ns, share._needs_ns)
        return self._grant(share, grant_ns, part_ns)

    def _grant(self, share: ShareRecord, grant_ns: int, part_ns: int) -> int:
        clock = None if self._counted else self._now_ns
        grant = Grant(grant_ns, clock, self._time_ns, grant_ns // STEP_NS)
        self._start_span()
        try:
            self._table.call(share, grant)
        except BaseException as error:
            if self._log:
                self._log.cut_share(share, grant, error)
            raise
        if self._log:
            self._log.share(share, grant)
        # Where steps are counted, one that never polls is taken to have used all of its grant.
        used_ns = self._book(share, 1, grant._polls or grant_ns // STEP_NS, self._now_ns())
        blame_ns = share._history.blame_ns(used_ns, self._length_ns, self._fitting.passes)
        share._charge(max(1, blame_ns), competed=False, top=self._top)
        hungry = grant._wanted and 10 * used_ns >= 9 * grant_ns and share._fn is not None
        hungry = hungry and self._table.hooks.in_loop and not self._counted
        saved_ns = self._length_ns if hungry and share._debt_ns < 0 else 0
        share._debt_ns = min(max(-saved_ns, share._debt_ns + blame_ns - part_ns), MOST_DEBT_NS)
        if hungry and self._root._queue.size and self._table.unit == "tick":
            self._table.mark_due(share, self._table.number)
        share._usage = min(1.0, round(used_ns / max(1, grant_ns), 1))
        return used_ns
