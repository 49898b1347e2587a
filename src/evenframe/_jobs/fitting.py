"""Steps cannot be interrupted, so the only way to end on time is not to start one.

This file guesses what a step will cost, and remembers the work that has not fitted into a pass, so
that it runs in the end.
"""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any

from evenframe._jobs.job import Job, Ticket
from evenframe._jobs.queue import SLICE_NS, Queue
from evenframe._tasks.heap import LazyHeap
from evenframe._time.exact import NS

if TYPE_CHECKING:
    from evenframe._jobs.share import Share

ANY_LENGTH_NS = 2**100

_MOST_KINDS = 1024  # functions, since a game may make new ones for ever
_NONE_YET = (0, 0)
_MOST_SEARCHED = 32  # overdue members in one pass
_STALL_NS = 50_000_000  # no step is meant to take three frames
_STALL_PASSES = 60  # stalls that come closer than this are a habit


class Fitting:
    """One for each table."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.max_wait = 8
        self.passes = 0
        self.overdue: dict[Job[Any] | Share, int] = {}  # since which pass each has not fitted
        self._calm_until = 0  # the pass before which no step is forced over the end
        # For each function: the cheaper of its last two first steps, and the last one.
        self._first_steps: dict[str, tuple[int, int]] = {}
        self._stalls: dict[object, int] = {}  # the latest pass in which each function stalled
        self._parked: dict[Job[Any], Ticket] = {}  # their steps are longer than a whole pass
        self._by_need: LazyHeap[Ticket] = LazyHeap()

    # What a step costs

    def need_ns(self, job: Job[Any]) -> int:
        """Return what a job's next step is expected to take."""
        step_ns = job._step_ns
        if step_ns is None:
            step_ns = self._first_steps.get(job._kind, _NONE_YET)[0]
        return step_ns if step_ns > job._work.needs_ns else job._work.needs_ns

    def learn_first(self, job: Job[Any], step_ns: int) -> None:
        """Remember a job's first step, also as a guess for the next job of its function."""
        known = self._first_steps.get(job._kind)
        if known is None and len(self._first_steps) >= _MOST_KINDS:
            self._first_steps.clear()
        guess_ns = step_ns if known is None or step_ns < known[1] else known[1]
        self._first_steps[job._kind] = guess_ns, step_ns
        job._step_ns = job._peak_ns = step_ns

    @staticmethod
    def learn(job: Job[Any], peak_ns: int) -> None:
        """Expect the costliest step of the last two slices, unless that looks like a fluke."""
        before_ns = peak_ns if job._step_ns is None else job._peak_ns
        low_ns, high_ns = (peak_ns, before_ns) if peak_ns < before_ns else (before_ns, peak_ns)
        job._step_ns, job._peak_ns = high_ns if high_ns < 2 * low_ns else 2 * low_ns, peak_ns

    def blame_ns(self, who: object, cost_ns: int, length_ns: int) -> int:
        """Return the part of a cost that is a debt. A lone stall, as at a breakpoint, is none."""
        if cost_ns <= _STALL_NS or cost_ns <= length_ns:
            return cost_ns
        since = self.passes - _STALL_PASSES
        self._stalls = {one: when for one, when in self._stalls.items() if when >= since}
        habit, self._stalls[who] = who in self._stalls, self.passes
        return min(cost_ns, NS) if habit else SLICE_NS

    # Work that does not fit

    def turn_away(self, member: Job[Any] | Share) -> None:
        """Start counting the passes that some work has not fitted in."""
        self.overdue.setdefault(member, self.passes)

    def park(self, job: Job[Any], need_ns: int) -> None:
        """Keep a job out of the queue until a pass is long enough, so that it blocks no other."""
        self._parked[job] = ticket = Ticket(job)
        self._by_need.push(need_ns, ticket)

    def unpark(self, up_to_ns: int) -> None:
        """Return to the queue the jobs that need no more than this."""
        for ticket in self._by_need.pop_through(up_to_ns) if self._parked else ():
            del self._parked[ticket.job]
            self.queue.add(ticket.job)

    def forget(self, member: Job[Any] | Share) -> None:
        """The work runs now, or has ended."""
        if self.overdue.pop(member, None) is not None and member in self._parked:
            assert isinstance(member, Job)
            self._by_need.remove(self._parked.pop(member))

    def shut_out(self, member: Job[Any] | Share) -> bool:
        """Whether work has missed a whole pass, and not only the end of the latest."""
        since = self.overdue.get(member)
        if since is None:
            return False
        return since < self.passes or member in self._parked or not isinstance(member, Job)

    def starving(self, length_ns: int) -> Job[Any] | Share | None:
        """Return work that has not fitted in `max_wait` passes, and so goes first in this one."""
        for member, since in islice(self.overdue.items(), _MOST_SEARCHED):
            if self.passes - since < self.max_wait:
                break
            need_ns = self.need_ns(member) if isinstance(member, Job) else member._needs_ns
            allowed = need_ns <= length_ns or self.passes >= self._calm_until
            if allowed and member._parent._closed_group() is None:
                return member
        return None

    def forced(self, *, overran: bool) -> None:
        """Work has run that seemed too long. However much there is, most passes stay on time."""
        if overran:
            self._calm_until = self.passes + self.max_wait
        else:  # the guess was wrong, and others may rest on the same guess
            self.unpark(ANY_LENGTH_NS)
