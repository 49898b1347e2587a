"""The jobs that have `deliver_in=`: when each is due, and how much a pass must do for them.

A job that is not ready on its tick is finished there, which is a hitch. So if the work that is left
will not fit in the slack, each frame until then takes an even part of it.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import isqrt
from typing import TYPE_CHECKING, Any

from evenframe._tasks.owners import SERIAL

if TYPE_CHECKING:
    from evenframe._jobs.job import Job
    from evenframe._jobs.queue import FairQueue

_SAMPLE = 16  # jobs of one tick that stand for all, so that thousands cost a frame little


def _takes_slack(job: Job[Any]) -> bool:
    return job._work.outcome is None and job._work.in_slack and not job._paused


def _even_part_ns(work_ns: int, left_ns: int, gap_ns: int) -> int:
    """Return the part of some work for each frame that is left, and for the one that delivers.

    Ticks follow the clock, so larger parts mean fewer frames. This solves
    `work = part * (1 + left / (part + gap))`.
    """
    spare_ns = max(0, left_ns) + gap_ns - work_ns
    return (isqrt(spare_ns**2 + 4 * work_ns * gap_ns) - spare_ns) // 2


class Deadlines:
    """Holds each such job for as long as it is live."""

    def __init__(self) -> None:
        self.by_tick: dict[int, dict[Job[Any], None]] = {}
        self.paused: dict[Job[Any], None] = {}
        self.pass_ended_ns: int | None = None
        self._gap_ns = 0  # between the last two passes

    def add(self, job: Job[Any]) -> None:
        """File a job under its tick."""
        assert job._deadline is not None
        self.by_tick.setdefault(job._deadline, {})[job] = None

    def remove(self, job: Job[Any]) -> None:
        """Forget a job."""
        self._unfile(job)
        self.paused.pop(job, None)
        if not self.by_tick:
            self.pass_ended_ns = None

    def move(self, job: Job[Any], ticks: int) -> None:
        """Make a job due later."""
        job._deadline = self._unfile(job) + ticks
        self.add(job)

    def _unfile(self, job: Job[Any]) -> int:
        tick = job._deadline
        assert tick is not None
        del self.by_tick[tick][job]
        if not self.by_tick[tick]:
            del self.by_tick[tick]
        return tick

    def due(self, tick: int) -> list[Job[Any]]:
        """Return a tick's jobs in the order of spawning, in whichever order they were filed."""
        return sorted(self.by_tick.get(tick, ()), key=SERIAL)

    def soonest_first(self) -> Iterator[Job[Any]]:
        """Yield the jobs that have work left for the slack."""
        for tick in sorted(self.by_tick):
            yield from filter(_takes_slack, list(self.by_tick.get(tick, ())))

    def owed_ns(self, queue: FairQueue, tick: int, tick_ns: int, now_ns: int) -> int:
        """Return how much this pass and each later one must do, for all to be ready in time."""
        if self.pass_ended_ns is None:
            return 0
        # A frame is a pass and a gap. Of two gaps the shorter counts, since one may be a pause.
        before_ns, self._gap_ns = self._gap_ns, now_ns - self.pass_ended_ns
        gap_ns = min(before_ns or tick_ns, self._gap_ns)
        work_ns = owed_ns = 0
        for deadline in sorted(self.by_tick) if gap_ns > 0 else ():
            work_ns += self._left_ns(queue, list(self.by_tick[deadline]))
            owed_ns = max(owed_ns, _even_part_ns(work_ns, (deadline - tick - 1) * tick_ns, gap_ns))
        return owed_ns

    @staticmethod
    def _left_ns(queue: FairQueue, jobs: list[Job[Any]]) -> int:
        """Guess the work that is left. Until one has ended, each is as long as any has been."""
        stride = len(jobs) // _SAMPLE + 1
        sample = [(job._kind, queue.used_ns(job)) for job in jobs[::stride] if _takes_slack(job)]
        longest = dict(sorted(sample))
        return stride * sum(
            max(0, (queue.sizes(kind).mean_ns or longest[kind]) - used_ns)
            for kind, used_ns in sample
        )
