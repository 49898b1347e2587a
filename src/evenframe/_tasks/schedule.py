"""`Schedule`: the outermost scope, which ticks."""

from __future__ import annotations

from collections.abc import Generator
from typing import Self

from evenframe import _checks as checks
from evenframe._checks import check_handler
from evenframe._state.failures import ErrorHandler, Failures
from evenframe._state.hooks import Hooks
from evenframe._state.record import derived
from evenframe._tasks.rebalance import rebalancing
from evenframe._tasks.scope import Scope
from evenframe._tasks.table import TaskTable
from evenframe._time.clock import TimeSource, check_clock
from evenframe._time.exact import plain


class Schedule(Scope):
    """Runs short callbacks on chosen ticks. A tick costs what is due, not what is registered.

    `loop.schedule` is one that the loop ticks. It also works alone:

    >>> schedule = Schedule(tick_rate=10)
    >>> task = schedule.every(print, ticks=3)
    >>> for _ in range(6):
    ...     schedule.tick()
    0.3
    0.3

    Args:
        tick_rate: Ticks in a game second.
        on_error: Gets each exception that a task raises. Without it, the tick's other tasks run
            and then the first exception propagates.
        clock: Read only while `measuring`.
    """

    _driven: bool = derived(default=False)  # a loop ticks it
    _busy: bool = derived(default=False)  # it is in `tick`

    def __init__(
        self,
        tick_rate: float = 60,
        *,
        on_error: ErrorHandler | None = None,
        clock: TimeSource | None = None,
    ) -> None:
        rate = checks.positive("tick_rate", tick_rate)
        check_handler(on_error)
        now_ns = check_clock(clock).now_ns
        super().__init__(TaskTable(rate, "tick", Hooks(), Failures(on_error), now_ns), None)

    @classmethod
    def _for_loop(cls, table: TaskTable) -> Self:
        schedule = cls.__new__(cls)
        Scope.__init__(schedule, table, None)
        schedule._driven = True
        return schedule

    @property
    def tick_count(self) -> int:
        """The number of the latest tick."""
        return self._table.number

    @property
    def tick_rate(self) -> float:
        """Ticks in a game second. Periods and delays in seconds stay right when it changes."""
        return plain(self._table.rate)

    @tick_rate.setter
    def tick_rate(self, value: float) -> None:
        rate = checks.positive("tick_rate", value)
        if self._driven:
            setting = "tick_rate" if self._table.unit == "tick" else "max_fps"
            raise RuntimeError(f"a loop runs this schedule: set loop.{setting}")
        self._table.set_rate(rate)

    @property
    def measuring(self) -> bool:
        """Whether tasks are timed, for `rebalance(measured=True)`. Off, since timing costs."""
        return self._table.dispatch.measuring

    @measuring.setter
    def measuring(self, value: bool) -> None:
        value, dispatch = checks.flag("measuring", value), self._table.dispatch
        if value != dispatch.measuring:  # it decides whether `rebalance` raises, in a replay too
            self._hooks.check_change()
            dispatch.measuring = value

    def tick(self) -> None:
        """Advance one tick and run what is due. A tick that Ctrl-C cut short is finished first."""
        if self._driven:
            raise RuntimeError("a loop ticks this schedule: take the ticks from frame.ticks()")
        if self._busy:
            raise RuntimeError("tick() was called from one of its own tasks: use once() instead")
        table, dispatch = self._table, self._table.dispatch
        self._busy = True
        try:
            for fresh in (False, True) if table.ticking else (True,):
                if fresh:
                    table.begin(table.step)
                if table.lined_up[0]:
                    table.run(0)
                if table.lined_up[1]:
                    table.run(1)
                table.end()
        except BaseException as error:
            dispatch.failures.mention(error)
            raise
        finally:
            self._busy = False
        dispatch.failures.raise_first()

    def rebalance(self, *, measured: bool = False) -> int:
        """Plan all automatic phases again, for the lowest peak. Return how many tasks moved.

        No task loses time or waits longer than its period. With `measured`, the costs are those
        timed while `measuring` was set, and not the `cost=` that was given.

        >>> schedule = Schedule()
        >>> tasks = [schedule.every(print, ticks=2, cost=cost) for cost in (1, 1, 2)]
        >>> moved = schedule.rebalance()
        >>> tasks[0].phase == tasks[1].phase != tasks[2].phase
        True
        """
        steps = self.rebalance_job(measured)
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return int(end.value)

    def rebalance_job(self, measured: bool = False) -> Generator[None, None, int]:
        """`rebalance` in short steps, with no hitch: `loop.jobs.spawn(schedule.rebalance_job)`."""
        if checks.flag("measured", measured):
            if not self.measuring:
                raise ValueError(
                    "measured=True needs timings: set schedule.measuring = True, and let the "
                    "tasks run for a while first"
                )
            self._hooks.check_portable("rebalancing by measured costs", "give each task a cost=")
        self._hooks.check_change()
        return rebalancing(self._table, measured)
