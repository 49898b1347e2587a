"""The budgets that a loop spends, and how much of a frame each gets."""

from __future__ import annotations

import warnings
from typing import NoReturn

from evenframe import _checks as checks
from evenframe._jobs.budget import Budget
from evenframe._jobs.live import LivePass
from evenframe._jobs.passes import Pass
from evenframe._jobs.replayed import Repeater, ReplayedPass
from evenframe._jobs.table import JobTable
from evenframe._jobs.work import STEP_NS
from evenframe._time.exact import NS

_FLOOR_NS = 500_000
_FLOOR_PERCENT = 3  # of a frame, which is `_FLOOR_NS` at 60 fps
_PATIENCE_NS = NS  # for a job that gets no more than twice the floor


class LoopBudget(Budget):
    """`loop.jobs` or `loop.frame_jobs`: a `Budget` that gets each frame's slack.

    Its settings act from the next pass.
    """

    __slots__ = ("_allowance_ns", "_ceiling_ns", "_repeater", "_starved", "_steps_per_tick")

    def __init__(self, table: JobTable) -> None:
        self._set_up(table)
        self._repeater = Repeater(table)
        self._starved: tuple[object, int] | None = (None, 0)  # a job, since when; `None` once told
        self._ceiling_ns: int | None = None
        self._allowance_ns = 2_000_000
        self._steps_per_tick = 100

    @property
    def floor(self) -> float:
        """Seconds a frame that jobs get even with no slack: 0.0005, too few to make it late.

        Until it is set, a frame that is shorter than at 60 fps gives 3% of its length.
        """
        return (_FLOOR_NS if self._floor_ns is None else self._floor_ns) / NS

    @floor.setter
    def floor(self, seconds: float) -> None:
        self._floor_ns = checks.duration_ns("floor", seconds)

    @property
    def ceiling(self) -> float | None:
        """The most seconds a frame, to spare a battery. It wins over the floor. `None` at first."""
        return None if self._ceiling_ns is None else self._ceiling_ns / NS

    @ceiling.setter
    def ceiling(self, seconds: float | None) -> None:
        self._ceiling_ns = None if seconds is None else checks.duration_ns("ceiling", seconds)

    @property
    def allowance(self) -> float:
        """Seconds a frame where there is no deadline: 0.002, an eighth of a frame at 60 fps."""
        return self._allowance_ns / NS

    @allowance.setter
    def allowance(self, seconds: float) -> None:
        self._allowance_ns = checks.duration_ns("allowance", seconds)

    @property
    def steps_per_tick(self) -> int:
        """What `loop.jobs` gets in the unpaced mode: 100, about a frame of 0.1 ms steps."""
        return self._steps_per_tick

    @steps_per_tick.setter
    def steps_per_tick(self, steps: int) -> None:
        self._steps_per_tick = checks.whole("steps_per_tick", steps)
        if self._table.unit == "frame":
            warnings.warn(
                "loop.frame_jobs ignores steps_per_tick, for it gets time: set its allowance",
                RuntimeWarning,
                stacklevel=2,
            )

    def spend(self, *, seconds: float | None = None, steps: int | None = None) -> NoReturn:
        """Refused, since the loop spends it."""
        raise RuntimeError("the loop spends this budget: to set its time, frame.finish(seconds=)")

    # For the loop

    def _has_work(self) -> bool:
        table = self._table
        waiting = self._due or table.woken or table.fitting.overdue or table.held
        return bool(waiting or table.queue.weight_in(self))

    def _skip_pass(self) -> None:
        """Count a pass that had no work."""
        self._table.fitting.passes += 1

    def _length_ns(self, slack_ns: int | None, period_ns: int | None) -> int:
        """Return how long a pass is, in a frame with this slack, or with no deadline."""
        floor_ns = self._floor_ns
        if floor_ns is None:
            floor_ns = min(_FLOOR_NS, -(-period_ns * _FLOOR_PERCENT // 100) if period_ns else NS)
        if self._starved is not None:
            self._watch(starved=slack_ns is not None and slack_ns < 2 * floor_ns)
        for group in self._table.floors:
            if self._table.queue.holds(group) or group._due:
                floor_ns += group._floor_ns or 0
        length_ns = max(self._allowance_ns if slack_ns is None else slack_ns, floor_ns)
        return length_ns if self._ceiling_ns is None else min(length_ns, self._ceiling_ns)

    def _watch(self, *, starved: bool) -> None:
        """Say once that a job creeps along on the floor, unless the game has thought of that."""
        table = self._table
        chosen = self._floor_ns is not None or self._ceiling_ns is not None or table.floors
        job = self.oldest if starved and not chosen and not table.hooks.replaying else None
        if (
            job is None
            or job._deadline is not None
            or not job._work.in_slack
            or not table.queue.holds(job)
        ):
            self._starved = None, 0
        elif self._starved is None or self._starved[0] != job._serial:
            self._starved = job._serial, table.now_ns()
        elif table.now_ns() - self._starved[1] >= _PATIENCE_NS:
            self._starved, jobs = None, "loop.jobs" if table.unit == "tick" else "loop.frame_jobs"
            warnings.warn(
                f"job {job._name!r} has had almost no time for a second, since the game's own work "
                f"fills each frame: draw less, lower max_fps, or promise it time with "
                f"`urgent = {jobs}.group('urgent')`, `urgent.floor = 0.008` and `urgent.spawn(...)`"
                f". Setting {jobs}.floor does the same for all jobs",
                RuntimeWarning,
                stacklevel=1,
            )

    def _timed_pass(self, length_ns: int, since_ns: int | None) -> Pass:
        if self._table.hooks.replaying:
            return ReplayedPass(self._repeater, self, length_ns, since_ns)
        return LivePass(self, length_ns, since_ns)

    def _counted_pass(self, ticks: int) -> Pass:
        return self._timed_pass(self._steps_per_tick * ticks * STEP_NS, None)

    def _forget_recorded_work(self) -> None:
        self._repeater.forget()

    def _finish_recorded_work(self) -> int:
        """Do what is left of the work after the latest tick, and return how long that took."""
        return self._repeater.finish()
