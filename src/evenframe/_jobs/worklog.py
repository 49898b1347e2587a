"""What a pass did, as a recording holds it."""

from typing import Any

from evenframe._jobs.cut import lines_of
from evenframe._jobs.job import Job
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.work import Steps


def work_is_logged(job: Job[Any]) -> bool:
    """Whether a recording holds each of a job's steps, because the game can see its progress."""
    return job._deadline is None and job._work.stepped


class WorkLog:
    """Each entry is a change of serial, and then a job's steps or a share's grant and polls.

    Ctrl-C ends a pass, so only the last entry can be cut short. Its count is -1 minus the usual
    one, and the lines at which it stood come last.
    """

    def __init__(self) -> None:
        self.values: list[int] = []
        self._serial = 0

    def job(self, job: Job[Any], steps: int) -> None:
        """Log a job's time slice, or with no steps that work which has none has ended."""
        if self.values and job._serial == self._serial:
            self.values[-1] += steps
        else:
            self._add(job._serial, steps)

    def share(self, share: Share, grant: Grant) -> None:
        """Log a call of a share."""
        self._add(share._serial, grant._ns, grant._polls)

    def cut_job(self, job: Job[Any], steps: int, work: Steps, error: BaseException) -> None:
        """Log a slice that Ctrl-C has ended: between two steps, or in one, which kills the job."""
        if steps > work.killed:
            self.job(job, steps - work.killed)
        if work.killed:
            self._add(job._serial, -1, *lines_of(error))

    def cut_share(self, share: Share, grant: Grant, error: BaseException) -> None:
        """Log a call of a share that Ctrl-C has ended."""
        self._add(share._serial, -1 - grant._ns, grant._polls, *lines_of(error))

    def _add(self, serial: int, *values: int) -> None:
        self.values += (serial - self._serial, *values)
        self._serial = serial
