"""What a pass did, as a recording holds it, and doing exactly that again."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

from evenframe._budget.fair import TURN_NS
from evenframe._budget.job import Job
from evenframe._budget.share import Grant, Share

if TYPE_CHECKING:
    from evenframe._base.seams import Decisions
    from evenframe._budget.ledger import Ledger


class Unrepeatable(Exception):
    """A recorded pass names work that this run does not have."""


class WorkLog:
    """For each turn, a change of serial, and then a job's steps or a share's grant and polls."""

    def __init__(self) -> None:
        self.values: list[int] = []
        self._serial = 0

    def job(self, job: Job[Any], steps: int) -> None:
        """Log a job's turn, or with no steps that its executor has finished it."""
        if self.values and job._serial == self._serial:
            self.values[-1] += steps
        else:
            self._add(job._serial, steps)

    def share(self, share: Share, grant: Grant) -> None:
        """Log a call of a share."""
        self._add(share._serial, grant._ns, grant._polls)

    def _add(self, serial: int, *values: int) -> None:
        self.values += (serial - self._serial, *values)
        self._serial = serial


class Repeater:
    """Does exactly the work recorded after a tick: in slack, and the rest before the next tick."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._decisions: Decisions | None = None
        self._values: deque[int] = deque()  # what is left of a pass, from the start of a turn
        self._serial = 0

    def finish(self) -> None:
        """Do all that is left."""
        while self._load():
            claim = self._claim()
            if claim is None:
                raise Unrepeatable("the recording has work for a job or share that this run lacks")
            if isinstance(claim, Job) and claim.done:
                raise Unrepeatable(f"job {claim.name!r} ended in fewer steps than were recorded")
            self._repeat(claim, None)

    def step(self, left_ns: int) -> bool:
        """Do a turn's worth, if it is expected to fit. What is amiss is left for `finish`."""
        claim = self._claim() if self._load() else None
        if isinstance(claim, Share):
            need_ns = self._values[1]
        elif claim is None or claim.done:
            return False
        elif claim._remote is not None:
            need_ns = 0 if claim in self._ledger.returned else left_ns + 1
        else:
            need_ns = self._ledger.fitting.need_ns(claim)
        if need_ns > left_ns:
            return False
        self._repeat(claim, min(TURN_NS, left_ns - need_ns))
        return True

    def _load(self) -> bool:
        decisions = self._ledger.seams.decisions
        assert decisions is not None
        if decisions is not self._decisions:  # a replay that was left early has no say in the next
            self._decisions = decisions
            self._values.clear()
        while len(self._values) < 2:
            log = decisions.read("work")
            if log is None:
                return False
            self._values, self._serial = deque(log), 0
        return True

    def _claim(self) -> Job[Any] | Share | None:
        return self._ledger.claims.get(self._serial + self._values[0])

    def _repeat(self, claim: Job[Any] | Share, within_ns: int | None) -> None:
        ledger, values = self._ledger, self._values
        self._serial += values.popleft()
        count, start_ns = values.popleft(), ledger.now_ns()
        if isinstance(claim, Share):
            claim._call(Grant(count, None, 0, values.popleft() if values else 0))
        elif claim._remote is not None:
            ledger.force(claim)
        elif count > 0:
            if within_ns is None:
                steps = claim._run(int, 0, 0, count)[0]
            else:
                steps, last_ns, end_ns = claim._run(
                    ledger.now_ns, start_ns, start_ns + within_ns, count
                )
                ledger.fitting.learn(claim, max(0, end_ns - last_ns))
            if steps < count:
                values.extendleft((count - steps, 0))
        if ledger.seams.observers:
            ledger.seams.span("job", claim, start_ns, ledger.now_ns())
