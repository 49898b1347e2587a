"""The budgets that a loop spends, and how much of a frame each gets."""

from __future__ import annotations

from typing import NoReturn

from evenframe._base import checks
from evenframe._base.exact import NS
from evenframe._budget.budget import Budget
from evenframe._budget.ledger import Ledger


class LoopBudget(Budget):
    """`loop.jobs` or `loop.frame_jobs`: a `Budget` that gets each frame's slack.

    Its settings act from the next pass.
    """

    __slots__ = ("_allowance_ns", "_ceiling_ns", "_floor_ns", "_steps_per_tick")

    def __init__(self, ledger: Ledger) -> None:
        self._set_up(ledger)
        self._floor_ns = 500_000
        self._ceiling_ns: int | None = None
        self._allowance_ns = 2_000_000
        self._steps_per_tick = 100

    @property
    def floor(self) -> float:
        """Seconds a frame that jobs get even with no slack: 0.0005, too few to make it late."""
        return self._floor_ns / NS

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

    def spend(self, *, seconds: float | None = None, steps: int | None = None) -> NoReturn:
        """Refused, since the loop spends it."""
        raise RuntimeError("the loop spends this budget: to set its time, frame.finish(seconds=)")

    def _has_work(self) -> bool:
        ledger = self._ledger
        return bool(
            self._queue.size
            or self._due
            or ledger.returned
            or ledger.fitting.overdue
            or ledger.held
        )

    def _length_ns(self, slack_ns: int | None) -> int:
        length_ns = max(self._allowance_ns if slack_ns is None else slack_ns, self._floor_ns)
        return length_ns if self._ceiling_ns is None else min(length_ns, self._ceiling_ns)
