"""A live pass, which chooses what runs and tells a recording. `_spend` has the order."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evenframe._jobs.job import Job
from evenframe._jobs.passes import Pass
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.work import STEP_NS
from evenframe._jobs.worklog import WorkLog
from evenframe._time.exact import NS

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget

_MOST_DEBT_NS = NS  # of a share
_PRIME, _ROOT = 2**31 - 1, 48_271  # the powers of the root go through every residue


@dataclass(frozen=True)
class Spent:
    """What a pass did."""

    seconds: float
    """The time that it took, or 0 for a pass of steps."""
    steps: int
    """Steps of jobs and calls of shares."""
    overran: Job[Any] | Share | None
    """The work that ran past its end, if any did."""


class LivePass(Pass):
    """Recordings pin how it divides the time, since they hold no steps of a lone `Budget`."""

    def report(self) -> Spent:
        """Sum up the pass."""
        used_ns = 0 if self._counted else self._length_ns - self._left_ns
        return Spent(used_ns / NS, self._steps, self._overran)

    def _spend(self) -> Iterator[None]:
        if not self.extra:
            if not self._counted:
                # 1. One step that has not fitted for `max_wait` passes.
                if self._fitting.overdue:
                    self._feed_any_starving()
                # 2. The `deliver_in` work that cannot wait for a later frame.
                if self._table.deadlines.by_tick:
                    yield from self._keep_deadlines()
                # 3. The floors of groups.
                for group in list(self._table.floors):
                    if group._closed_group() is None:
                        yield from self._spend_floor(group)
            # 4. The shares that are due, each with its part of the time by weight.
            if self._root._due:
                yield from self._serve_shares(self._root, self._left_ns)
        # 5. Jobs, in the order of the queue, until the time is used.
        yield from self._serve_jobs(self._root)

    def _feed_any_starving(self) -> None:
        starving = self._fitting.starving(self._length_ns)
        if isinstance(starving, Job):
            self._feed_starving(starving)
        elif starving is not None:
            self._grant(starving, starving._needs_ns, 0)
            if starving._needs_ns > self._length_ns:
                self._fitting.forced(overran=self._left_ns < 0)

    def _spend_floor(self, group: Budget) -> Iterator[None]:
        """A floor comes on top of the group's part, so it is not charged outside the group."""
        floor_ns, self._top = min(group._floor_ns or 0, self._left_ns), group
        keep_ns = self._left_ns - floor_ns
        if group._due:
            yield from self._serve_shares(group, floor_ns)
        yield from self._serve_jobs(group, keep_ns)
        self._top = None

    def _collect(self) -> None:
        table, decisions = self._table, self._table.hooks.decisions
        if decisions is not None:
            self._log = WorkLog()
        if table.held:
            table.release_held()
        for job in table.take_woken() if table.woken else ():
            table.force(job)
            if decisions is not None and self._log is not None:
                self._log.job(job, 0)
                if (data := job._work.packed()) is not None:
                    decisions.write("outcome", (job._serial, data))

    # Shares

    def _serve_shares(self, budget: Budget, length_ns: int) -> Generator[None, None, int]:
        """Divide time among a budget's due shares. Return what they took, or keep for its jobs."""
        queue = self._table.queue
        due = [one for one in budget._due if isinstance(one, Share) or one._open]
        due.sort(key=self._order)
        # The jobs' weights count too, so that their part is left for them.
        weight = queue.weight_in(budget)
        weight += sum(one._weight for one in due if isinstance(one, Share) or not queue.holds(one))
        rest_ns = length_ns
        for member in due:
            if self._left_ns <= 0:
                break
            part_ns = max(0, rest_ns) * member._weight // max(weight, member._weight)
            weight -= member._weight
            if member not in budget._due:  # cancelled by one that ran before it
                continue
            if isinstance(member, Share):
                rest_ns -= self._offer(member, part_ns)
            else:
                rest_ns -= yield from self._serve_shares(member, part_ns)
            yield from self._breathe()
        taken_ns = length_ns - rest_ns
        return max(taken_ns, length_ns) if queue.weight_in(budget) else taken_ns

    def _order(self, member: Share | Budget) -> tuple[float, int]:
        """Shares that leave time unused go first, so that the others can have it."""
        serial, deal = member._serial, self._table.deal
        # A mere multiple would seldom put the middle one of three first.
        return _usage_of(member), (serial + deal) ** 3 % _PRIME if deal else serial

    def _pass_over(self) -> int:
        """Give a share nothing, and shuffle the shares that tie, alike on every machine.

        The order matters: the first have room for their `needs`, and the last inherit the parts of
        those in debt.
        """
        self._table.deal = (self._table.deal or 1) * _ROOT % _PRIME
        return 0

    def _offer(self, share: Share, part_ns: int) -> int:
        """Call a share with its part less its debt, or leave it out. Return what it took."""
        if share._called_on is not None:
            # It has had its call, and the jobs go on in this tick's later frames. Its part of those
            # is saved for its next call, unless one pass could not hold that much.
            if share._called_on != self._table.number or not self._jobs_compete():
                share._mark_served()
                return 0
            if 2 * part_ns - share._debt_ns <= self._length_ns * 9 // 8:
                share._debt_ns -= part_ns
                return 0
        if share._debt_ns >= part_ns:
            share._debt_ns -= part_ns
            share._usage = 0.0
            return self._pass_over()
        if not self._fits(share._needs_ns):
            self._fitting.turn_away(share)
            return self._pass_over()
        grant_ns = min(part_ns - share._debt_ns, self._left_ns)
        if self.pause_at_ns is not None:
            grant_ns = min(grant_ns, max(STEP_NS, self.pause_at_ns - self._time_ns))
        if self._counted:  # whole steps
            grant_ns = min(-(-grant_ns // STEP_NS) * STEP_NS, self._left_ns)
        else:
            grant_ns = max(grant_ns, share._needs_ns)
        return self._grant(share, grant_ns, part_ns)

    def _grant(self, share: Share, grant_ns: int, part_ns: int) -> int:
        """Call a share, and return what it took. All beyond its part is a debt."""
        table, clock = self._table, None if self._counted else self._now_ns
        grant = Grant(grant_ns, clock, self._time_ns, grant_ns // STEP_NS)
        self._start_span()
        try:
            share._call(grant)
        except BaseException as error:
            if self._log:
                self._log.cut_share(share, grant, error)
            raise
        if self._log:
            self._log.share(share, grant)
        # Where steps are counted, one that never polls is taken to have used all of its grant.
        used_ns = self._book(share, 1, grant._polls or grant_ns // STEP_NS, self._now_ns())
        blame_ns = self._fitting.blame_ns(share._serial, used_ns, self._length_ns)
        table.queue.charge_groups(share._parent, max(1, blame_ns), self._top)
        # One that used up its grant may save time for the next, while jobs run between its ticks.
        hungry = grant._wanted and 10 * used_ns >= 9 * grant_ns and share._fn is not None
        hungry = hungry and table.hooks.in_loop and not self._counted
        saved_ns = self._length_ns if hungry and share._debt_ns < 0 else 0
        share._debt_ns = min(max(-saved_ns, share._debt_ns + blame_ns - part_ns), _MOST_DEBT_NS)
        if hungry and self._jobs_compete() and table.unit == "tick":
            share._mark_due(table.number)
        share._usage = min(1.0, round(used_ns / max(1, grant_ns), 1))
        return used_ns

    def _jobs_compete(self) -> bool:
        return self._table.queue.weight_in(self._root) > 0


def _usage_of(member: Share | Budget) -> float:
    """Return the least part of a grant that is used in it. A share with `needs` is first."""
    if isinstance(member, Share):
        return -math.inf if member._needs_ns else member._usage
    return min(map(_usage_of, member._due))
