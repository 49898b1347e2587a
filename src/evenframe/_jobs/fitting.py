"""What a step is expected to cost, and the work that has found no pass to fit in."""

from __future__ import annotations

from itertools import islice

from evenframe._jobs.records import JobRecord, ShareRecord, Ticket
from evenframe._tasks.heap import LazyHeap

_MOST_KINDS = 1024
_MOST_SEARCHED = 32


def _trusted(a_ns: int, b_ns: int) -> int:
    """Expect the costlier of two samples, unless it is so far off that it may be a fluke."""
    low_ns, high_ns = (a_ns, b_ns) if a_ns < b_ns else (b_ns, a_ns)
    return high_ns if high_ns < 2 * low_ns else 2 * low_ns


class Fitting:
    """Steps cannot be interrupted, so the only way to end on time is not to start one."""

    def __init__(self) -> None:
        self.max_wait = 8
        self.passes = 0
        self.overdue: dict[JobRecord | ShareRecord, int] = {}  # since which pass
        self._calm_until = 0
        self._first_steps: dict[object, tuple[int, int]] = {}  # the last two of each function
        self._parked: dict[JobRecord, Ticket] = {}
        self._by_need: LazyHeap[Ticket] = LazyHeap()

    def need_ns(self, job: JobRecord) -> int:
        """Return what a job's next step is expected to take."""
        step_ns = job._step_ns
        if step_ns is None:
            step_ns = min(self._first_steps.get(job._work.kind, (0,)))
        return max(step_ns, job._work.needs_ns)

    def learn_first(self, kind: object, step_ns: int) -> None:
        """Remember a first step, as a guess for the next job of the same function."""
        if len(self._first_steps) >= _MOST_KINDS:
            self._first_steps.clear()
        self._first_steps[kind] = (self._first_steps.get(kind, (step_ns,))[-1], step_ns)

    @staticmethod
    def learn(job: JobRecord, peak_ns: int) -> None:
        """Update a job's estimate after a turn."""
        job._step_ns = peak_ns if job._step_ns is None else _trusted(peak_ns, job._peak_ns)
        job._peak_ns = peak_ns

    def turn_away(self, member: JobRecord | ShareRecord) -> None:
        """Start counting the passes that some work has not fitted in."""
        self.overdue.setdefault(member, self.passes)

    def shut_out(self, member: JobRecord | ShareRecord) -> bool:
        """Whether work has missed a whole pass, and not only the end of the latest."""
        since = self.overdue.get(member)
        if since is None:
            return False
        return since < self.passes or member in self._parked or not isinstance(member, JobRecord)

    def park(self, job: JobRecord, need_ns: int) -> None:
        """Keep a job out of the queue until a pass is long enough, so that it blocks no other."""
        self._parked[job] = parked = Ticket(job)
        self._by_need.push(need_ns, parked)

    def unpark(self, up_to_ns: int) -> None:
        """Return to the queue the jobs that need no more than this."""
        for parked in self._by_need.pop_through(up_to_ns):
            del self._parked[parked.job]
            parked.job._enqueue()

    def forget(self, member: JobRecord | ShareRecord) -> None:
        """The work runs now, or has ended."""
        if self.overdue.pop(member, None) is not None and member in self._parked:
            assert isinstance(member, JobRecord)
            self._by_need.remove(self._parked.pop(member))

    def starving(self, length_ns: int) -> JobRecord | ShareRecord | None:
        """Return the work that has waited for `max_wait` passes, and now goes first."""
        for member, since in islice(self.overdue.items(), _MOST_SEARCHED):
            if self.passes - since < self.max_wait:
                break
            need_ns = self.need_ns(member) if isinstance(member, JobRecord) else member._needs_ns
            allowed = need_ns <= length_ns or self.passes >= self._calm_until
            if allowed and member._budget._closed_group() is None:
                return member
        return None

    def forced(self, *, overran: bool) -> None:
        """Starving work has run. However much of it there is, most passes stay on time."""
        if overran:
            self._calm_until = self.passes + self.max_wait
        else:  # the estimate was wrong, and others may rest on the same guess
            self.unpark(2**100)
