"""What a pass did, as a recording holds it."""

from evenframe._budget.records import JobRecord, ShareRecord
from evenframe._budget.share import Grant


class WorkLog:
    """For each turn, a change of serial, and then a job's steps or a share's grant and polls."""

    def __init__(self) -> None:
        self.values: list[int] = []
        self._serial = 0

    def job(self, job: JobRecord, steps: int) -> None:
        """Log a job's turn, or with no steps that work which has none has ended."""
        if self.values and job._serial == self._serial:
            self.values[-1] += steps
        else:
            self._add(job._serial, steps)

    def share(self, share: ShareRecord, grant: Grant) -> None:
        """Log a call of a share."""
        self._add(share._serial, grant._ns, grant._polls)

    def _add(self, serial: int, *values: int) -> None:
        self.values += (serial - self._serial, *values)
        self._serial = serial
