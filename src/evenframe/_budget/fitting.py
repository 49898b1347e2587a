"""What a step is expected to cost, and the work that has found no pass to fit in."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any

from evenframe._base.heap import LazyHeap, Queued
from evenframe._budget.job import Job

if TYPE_CHECKING:
    from evenframe._budget.share import Share

_MOST_KINDS = 1024
_MOST_SEARCHED = 32


class _Parked(Queued):
    __slots__ = ("job",)

    def __init__(self, job: Job[Any]) -> None:
        self.job = job
        self._serial = job._serial

    def __lt__(self, other: object) -> bool:  # a job's stale entry can tie with its live one
        return False


def kind_of(job: Job[Any]) -> object:
    """Return what jobs of the same function have in common."""
    return getattr(job._steps, "gi_code", None)


def _trusted(a_ns: int, b_ns: int) -> int:
    """Expect the costlier of two samples, unless it is so far off that it may be a fluke."""
    return min(max(a_ns, b_ns), 2 * min(a_ns, b_ns))


class Fitting:
    """Steps cannot be interrupted, so the only way to end on time is not to start one."""

    def __init__(self) -> None:
        self.max_wait = 8
        self.passes = 0
        self.overdue: dict[Job[Any] | Share, int] = {}  # the pass that first turned each away
        self._calm_until = 0
        self._first_steps: dict[object, tuple[int, int]] = {}  # the last two of each function
        self._parked: dict[Job[Any], _Parked] = {}
        self._by_need: LazyHeap[_Parked] = LazyHeap()

    def need_ns(self, job: Job[Any]) -> int:
        """Return what a job's next step is expected to take."""
        step_ns = job._step_ns
        if step_ns is None:
            step_ns = min(self._first_steps.get(kind_of(job), (0,)))
        return max(step_ns, job._needs_ns)

    def learn_first(self, kind: object, step_ns: int) -> None:
        """Remember a first step, as a guess for the next job of the same function."""
        if len(self._first_steps) >= _MOST_KINDS:
            self._first_steps.clear()
        self._first_steps[kind] = (self._first_steps.get(kind, (step_ns,))[-1], step_ns)

    @staticmethod
    def learn(job: Job[Any], peak_ns: int) -> None:
        """Update a job's estimate after a turn."""
        job._step_ns = peak_ns if job._step_ns is None else _trusted(peak_ns, job._peak_ns)
        job._peak_ns = peak_ns

    def turn_away(self, claim: Job[Any] | Share) -> None:
        """Start counting the passes that some work has not fitted in."""
        self.overdue.setdefault(claim, self.passes)

    def shut_out(self, claim: Job[Any] | Share) -> bool:
        """Whether work has missed a whole pass, and not only the end of the latest."""
        since = self.overdue.get(claim)
        if since is None:
            return False
        return since < self.passes or claim in self._parked or not isinstance(claim, Job)

    def park(self, job: Job[Any], need_ns: int) -> None:
        """Keep a job out of the queue until a pass is long enough, so that it blocks no other."""
        self._parked[job] = parked = _Parked(job)
        self._by_need.push(need_ns, parked)

    def unpark(self, up_to_ns: int) -> None:
        """Return to the queue the jobs that need no more than this."""
        for parked in self._by_need.pop_through(up_to_ns):
            del self._parked[parked.job]
            parked.job._enqueue()

    def forget(self, claim: Job[Any] | Share) -> None:
        """The work runs now, or has ended."""
        if self.overdue.pop(claim, None) is not None and claim in self._parked:
            assert isinstance(claim, Job)
            self._by_need.remove(self._parked.pop(claim))

    def starving(self, length_ns: int) -> Job[Any] | Share | None:
        """Return the work that has waited for `max_wait` passes, and now goes first."""
        for claim, since in islice(self.overdue.items(), _MOST_SEARCHED):
            if self.passes - since < self.max_wait:
                break
            need_ns = self.need_ns(claim) if isinstance(claim, Job) else claim._needs_ns
            allowed = need_ns <= length_ns or self.passes >= self._calm_until
            if allowed and claim._closed_group() is None:
                return claim
        return None

    def forced(self, *, overran: bool) -> None:
        """Starving work has run. However much of it there is, most passes stay on time."""
        if overran:
            self._calm_until = self.passes + self.max_wait
        else:  # the estimate was wrong, and others may rest on the same guess
            self.unpark(2**100)
