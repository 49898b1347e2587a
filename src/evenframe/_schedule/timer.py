"""A task that runs once. It is nothing but an alarm, so that idle timers are small and free."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from evenframe._base.exact import GRAINS
from evenframe._schedule.bucket import Call, skip
from evenframe._schedule.cadence import Options, delay_of
from evenframe._schedule.task import FROZEN, PAUSED, TIMED, WOKEN, Task

if TYPE_CHECKING:
    from evenframe._schedule.scope import Scope


class Timer(Task):
    """What `once` makes."""

    __slots__ = ("_due",)
    _STATE = ("_fn", "_flags", "_lead", "_since", "_due")
    _due: int | None  # the scope's time if TIMED, else its tick count; None once it has rung
    _since: int

    def __init__(self, scope: Scope, fn: Call, options: Options, timed: bool, delay: int) -> None:
        self._entry = None
        self._serial = next(scope._engine.serials)
        self._fn = fn
        self._flags = TIMED if timed else 0
        self._lead = ()
        self._options = options
        self._scope = scope
        self._since = scope._now()
        self._due = self._position() + delay
        self._enter()
        self._arm()

    def _position(self) -> int:
        return self._scope._now() if self._flags & TIMED else self._scope._ticks()

    def _rank(self) -> float:
        return math.inf

    def _alarm(self) -> tuple[bool, int] | None:
        return None if self._due is None else (bool(self._flags & TIMED), self._due)

    def _ring(self) -> bool:
        self._flags &= ~WOKEN
        self._due = None
        self._changed()
        return True

    def _take(self) -> tuple[Call, float]:
        if isinstance(self._fn, str):
            return skip, 0.0
        since, self._since = self._since, self._scope._now()
        return self._fn, (self._since - since) / GRAINS

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        timed, delay = delay_of(self._scope._engine.unit, count, seconds)
        self._before_change()
        self._flags = self._flags | TIMED if timed else self._flags & ~TIMED
        self._due = delay if self._flags & FROZEN else self._position() + delay
        self._changed()

    def _settle(self) -> None:
        if self._due is None and not self._flags & WOKEN:
            self._end()
            return
        if bool(self._flags & PAUSED) != bool(self._flags & FROZEN):
            self._flags ^= FROZEN
            sign = -1 if self._flags & FROZEN else 1
            self._since += sign * self._scope._now()
            if self._due is not None:
                self._due += sign * self._position()
        self._arm()
