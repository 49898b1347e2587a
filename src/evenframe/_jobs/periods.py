"""When the shares and groups that have `ticks=` are due."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from evenframe._jobs.share import Share
from evenframe._tasks.schedule import Schedule

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget
    from evenframe._jobs.table import JobTable


class Periods:
    """A private schedule has a task for each, so that their phases spread as those of tasks do."""

    def __init__(self, table: JobTable) -> None:
        self._table = table
        self._timers = Schedule()
        self.of: dict[Share | Budget, tuple[float, Any]] = {}  # ticks and phase
        self.opened: list[tuple[Budget, int]] = []  # the groups that are due, since which pass

    def add(self, member: Share | Budget, ticks: float, phase: int | None) -> None:
        """Start a member's timer. A group is closed until that comes round."""
        timers = self._timers._table
        if not self.of:  # the timers have stood still, and phases must agree with tick numbers
            timers.set_position(max(timers.number, self._table.number), timers.time, timers.skew)
        member._timer = self._timers.every(lambda dt: self._due(member), ticks=ticks, phase=phase)
        self.of[member] = ticks, member._timer.phase
        self._table.empty = False
        if not isinstance(member, Share):
            self._close(member)

    def remove(self, member: Share | Budget) -> None:
        """Stop a member's timer."""
        assert member._timer is not None
        member._timer.cancel()
        del self.of[member]

    def tick(self) -> None:
        """Close the groups that a pass could reach while they were open, and see what is due."""
        passes, opened, self.opened = self._table.fitting.passes, self.opened, []
        served = []
        for group, since in opened:
            if group._cancelled or (since != passes and group._closed_group() is None):
                served.append(group)
            else:
                self.opened.append((group, passes))
        for group in served:
            self._close(group)
        if self._timers._table.number < self._table.number:  # not for a tick that runs again
            self._timers.tick()

    def _due(self, member: Share | Budget) -> None:
        if isinstance(member, Share):
            member._mark_due()
        elif not member._open:
            self.open(member, self._table.fitting.passes)

    def open(self, group: Budget, since: int) -> None:
        """Let a group compete."""
        group._open = True
        self.opened.append((group, since))
        self._table.queue.add(group)

    def _close(self, group: Budget) -> None:
        group._open = False
        self._table.queue.remove(group)
