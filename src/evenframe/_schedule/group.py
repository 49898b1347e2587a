"""`Group`: a scope with a time of its own."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

from evenframe._base import checks
from evenframe._base.exact import plain, times_down, times_up
from evenframe._schedule.scope import Scope

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from evenframe._schedule.task import Task


class Group(Scope):
    """One object's or one faction's time. It has `every`, `once` and `group`, as a schedule has.

    Changes act from the next tick, and cost what is in the group. An idle group costs nothing.

    >>> from evenframe import Schedule
    >>> schedule = Schedule(tick_rate=10)
    >>> enemies = schedule.group("enemies")
    >>> task = enemies.every(print)
    >>> enemies.time_scale = 0.25
    >>> schedule.tick()
    0.025
    """

    __slots__ = ("_executor", "_name", "_origin", "_parent", "_paused", "_scale")

    def __init__(self, parent: Scope, name: str, executor: Executor | None) -> None:
        super().__init__(parent._engine)
        self._name = name
        self._parent = parent
        self._executor = executor
        self._members: dict[Task, None] = {}
        self._parallel = parent._parallel if executor is None else self
        self._running, self._pace, self._depth = parent._running, parent._pace, parent._depth + 1
        self._paused = False
        self._scale = Fraction(1)
        # Its own time and ticks, and the schedule's, at the last change of pace.
        self._origin = (parent._now(), parent._ticks(), self._engine.time, self._engine.number)
        parent._groups[self] = None
        if self._seams.journal is not None:
            self._seams.journal.note(self._set_cancelled, True)

    @property
    def name(self) -> str:
        """The label that it was given."""
        return self._name

    @property
    def paused(self) -> bool:
        """While set, none of its tasks runs, and its time and its timers stand still."""
        return self._paused

    @paused.setter
    def paused(self, value: bool) -> None:
        self._change(checks.flag("paused", value), self._scale)

    @property
    def time_scale(self) -> float:
        """Multiplies `dt` and the pace of `seconds=`, never a `ticks=` cadence. 0 or more."""
        return plain(self._scale)

    @time_scale.setter
    def time_scale(self, value: float) -> None:
        self._change(self._paused, checks.number("time_scale", value, least=0))

    def cancel(self) -> None:
        """Cancel all of its tasks and groups at once. Nothing can be added afterwards."""
        if self._cancelled:
            return
        self._seams.check_change()
        for group in list(self._walk()):
            for task in sorted(group._members, key=lambda task: -task._serial):
                task.cancel()
            group._set_cancelled(True)
            if self._seams.journal is not None:
                self._seams.journal.note(group._set_cancelled, False)

    def __repr__(self) -> str:
        return f"<Group {self._path()!r} of {len(self._members)} tasks>"

    def _set_cancelled(self, cancelled: bool) -> None:
        self._cancelled = cancelled
        if cancelled:
            del self._parent._groups[self]
        else:
            self._parent._groups[self] = None

    def _walk(self) -> Iterator[Group]:
        yield self
        for group in self._groups:
            yield from group._walk()

    def _change(self, paused: bool, scale: Fraction) -> None:
        if (paused, scale) == (self._paused, self._scale):
            return
        self._seams.check_change()
        engine, journal = self._engine, self._seams.journal
        for group in self._walk():
            own = (group._paused, group._scale)
            if journal is not None:
                journal.note(group._set_pace, *own, group._running, group._pace, group._origin)
            if group is self:
                own = (paused, scale)
            running = group._parent._running and not own[0]
            pace = group._parent._pace * own[1] if running else Fraction(0)
            origin = (group._now(), group._ticks(), engine.time, engine.number)
            group._set_pace(*own, running, pace, origin)

    def _set_pace(
        self,
        paused: bool,
        scale: Fraction,
        running: bool,
        pace: Fraction,
        origin: tuple[int, int, int, int],
    ) -> None:
        self._paused, self._scale = paused, scale
        self._running, self._pace, self._origin = running, pace, origin
        for bucket in self._buckets.values():
            bucket.arm()
        for task in self._members:
            task._arm()

    def _path(self) -> str:
        above = self._parent._path()
        return f"{above}/{self._name}" if above else self._name

    def _label(self) -> tuple[str, str]:
        return self._name, self._path()

    def _now(self) -> int:
        return self._origin[0] + times_up(self._engine.time - self._origin[2], self._pace)

    def _ticks(self) -> int:
        return self._origin[1] + (self._engine.number - self._origin[3] if self._running else 0)

    def _root_time(self, time: int) -> int:
        return self._origin[2] + times_down(time - self._origin[0] - 1, 1 / self._pace) + 1

    def _root_tick(self, ticks: int) -> int:
        return self._origin[3] + ticks - self._origin[1]
