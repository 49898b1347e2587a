"""What a pass did, as a recording holds it, and doing exactly that again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evenframe._budget.share import Grant, Share

if TYPE_CHECKING:
    from evenframe._budget.job import Job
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


def repeat(ledger: Ledger, log: Sequence[int]) -> None:
    """Do exactly the work that a recorded pass did."""
    values, serial, seams = iter(log), 0, ledger.seams
    for change in values:
        serial += change
        claim, count = ledger.claims.get(serial), next(values, 0)
        start_ns = ledger.now_ns() if seams.observers else None
        if claim is None:
            raise Unrepeatable("the recording has work for a job or share that this run lacks")
        if isinstance(claim, Share):
            claim._call(Grant(count, None, 0, next(values, 0)))
        elif claim._remote is not None and claim._state == "running":
            ledger.force(claim)
        else:
            while count > 0 and claim._steps is not None:
                count -= claim._run(int, 0, 0, count)[0]
            if count > 0:
                raise Unrepeatable(f"job {claim.name!r} ended in fewer steps than were recorded")
        if start_ns is not None:
            seams.span("job", claim, start_ns, ledger.now_ns())
