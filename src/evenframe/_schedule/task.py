"""`Task`, the handle on a scheduled callback, and what its two kinds share.

A task holds what was asked for, which changes at once, and where it sits, which `_settle` brings
into line: at once between ticks, and at the tick's end inside one.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from evenframe._base import checks
from evenframe._base.failures import name_of
from evenframe._base.handles import Handle
from evenframe._base.heap import Queued
from evenframe._schedule.bucket import Call, Key

if TYPE_CHECKING:
    from evenframe._schedule.cadence import Options
    from evenframe._schedule.scope import Scope

# One integer of flags keeps a million timers small.
PAUSED = 1
FROZEN = 2  # the pause has acted: the task's times are relative to the moment when it did
WOKEN = 4
ON_TIME_HEAP = 8
TIMED = 16
PINNED = 32
SHED = 64


class Task(Queued, Handle):
    """A callback on a schedule, made by `every` or `once`.

    Cancelling acts at once. Every other change acts from the next tick.

    >>> from evenframe import Schedule
    >>> schedule = Schedule(tick_rate=10)
    >>> task = schedule.every(print, ticks=20)
    >>> for _ in range(3):
    ...     schedule.tick()
    >>> task.why()
    'not due until tick 20'
    >>> task.wake()
    >>> schedule.tick()
    0.4
    """

    __slots__ = ("_flags", "_fn", "_lead", "_options", "_scope", "_since")
    _STATE: ClassVar[tuple[str, ...]]
    _fn: Call | str  # once the task has ended, only its name is kept
    _flags: int
    _lead: Key  # the part of its key that puts it behind its prerequisites
    _options: Options
    _scope: Scope
    _since: int | None  # the scope's time at its last run; None if that is its bucket's

    @property
    def name(self) -> str:
        """The `name=` that it was given, or else its function's name."""
        fn = self._fn
        return self._options.name or (fn if isinstance(fn, str) else name_of(fn))

    @property
    def done(self) -> bool:
        """Whether it was cancelled, or is a timer that fired on an earlier tick."""
        return isinstance(self._fn, str)

    @property
    def period(self) -> float | None:
        """Ticks between runs, at today's tick rate and time scale. `None` for a timer."""
        return None

    @property
    def phase(self) -> float | None:
        """It is due when `(number + phase) % period < 1`. `None` for a timer."""
        return None

    @property
    def paused(self) -> bool:
        """While set, the task does not run, and the time is left out of its `dt` and delay."""
        return bool(self._flags & PAUSED)

    @paused.setter
    def paused(self, value: bool) -> None:
        if checks.flag("paused", value) != self.paused and not self.done:
            self._before_change()
            self._flags ^= PAUSED
            self._changed()

    def wake(self) -> None:
        """Run on the next tick, or the first after a pause. A periodic task keeps its phase."""
        if not self.done:
            self._before_change()
            self._flags |= WOKEN
            self._changed()

    def cancel(self) -> None:
        """Never run again, not even later in this tick. Cancelling twice does no harm."""
        if not isinstance(self._fn, str):
            self._before_change()
            self._end()

    def reschedule(
        self,
        *,
        ticks: float | None = None,
        seconds: float | None = None,
        frames: float | None = None,
    ) -> None:
        """Give a periodic task a new period, or start a timer's delay again from now.

        However often its period changes, a task never waits longer than the longest period that
        it has had since it last ran. `frames=` takes the place of `ticks=` on a frame schedule.
        """
        if ticks is None and seconds is None and frames is None:
            raise TypeError(f"reschedule() needs {self._scope._engine.unit}s= or seconds=")
        if self.done:
            raise RuntimeError(f"task {self.name!r} has ended: add it again with every() or once()")
        self._reschedule(self._scope._count(ticks, frames), seconds)

    def why(self) -> str:
        """Say in a few words why it has not run, for a person to read."""
        scope, engine = self._scope, self._scope._engine
        if self.done:
            return "ended: it was cancelled, or was a timer and has fired"
        if self.paused:
            return "paused"
        if not scope._running:
            return f"paused with its group {scope._path()!r}"
        if engine.is_paused():
            return "paused with the game"
        if self in engine.unsettled:  # it has no place yet that would tell
            return f"due or changed in this very {engine.unit}"
        due = self._next_tick()
        if due is None:
            return "paused: its group's time_scale is 0"
        shed = "shed under overload: " if self._shed else ""
        return f"{shed}not due until {engine.unit} {due}"

    def __repr__(self) -> str:
        return f"<Task {self.name!r}: {self.why()}>"

    def _in_loop(self) -> bool:
        return self._scope._in_loop()

    def _label(self) -> tuple[str, str]:
        return self.name, self._scope._path()

    @property
    def _shed(self) -> bool:
        return bool(self._flags & SHED)

    @_shed.setter
    def _shed(self, value: bool) -> None:
        self._note()
        self._flags = self._flags | SHED if value else self._flags & ~SHED

    # Changing and undoing

    def _before_change(self) -> None:
        self._scope._seams.check_change()
        self._note()

    def _note(self) -> None:
        journal = self._scope._seams.journal
        if journal is not None:
            journal.note(self._restore, [getattr(self, field) for field in self._STATE])

    def _restore(self, state: list[Any] | None) -> None:
        """Go back to a noted state, or with `None` to before the task was added."""
        if not self.done:
            self._leave()
        if state is None:
            self._fn = self.name
            return
        for field, value in zip(self._STATE, state, strict=True):
            setattr(self, field, value)
        if not self.done:
            self._enter()
            self._arm()

    def _changed(self) -> None:
        engine = self._scope._engine
        if engine.ticking:
            engine.unsettled[self] = None
        else:
            self._settle()

    def _end(self) -> None:
        self._leave()
        self._fn = name_of(self._fn)
        links = self._scope._engine.links
        if links.followers:
            links.refresh(links.dependents(self))
        if self._options.after and self._scope._seams.journal is None:
            # Or a line of timers, each after the one before, would all be kept for ever.
            self._options = replace(self._options, after=())

    def _enter(self) -> None:
        """Register wherever a live task is known."""
        scope = self._scope
        if scope._members is not None:
            scope._members[self] = None
        if self._options.name or self._options.after:
            scope._engine.links.add(self)

    def _leave(self) -> None:
        scope = self._scope
        if self._entry is not None:
            self._disarm()
        if scope._members is not None:
            del scope._members[self]
        if self._options.name or self._options.after:
            scope._engine.links.remove(self)

    # Alarms: single runs outside a bucket

    def _arm(self) -> None:
        """Set the alarm that the task's state calls for."""
        if self._entry is not None:
            self._disarm()
        scope = self._scope
        if self._flags & FROZEN or not scope._running:
            return
        alarm = (False, scope._ticks() + 1) if self._flags & WOKEN else self._alarm()
        if alarm is None:
            return
        timed, due = alarm
        if not timed:
            self._flags &= ~ON_TIME_HEAP
            scope._engine.tick_alarms.push(scope._root_tick(due), self)
        elif scope._pace:
            self._flags |= ON_TIME_HEAP
            scope._engine.time_alarms.push(scope._root_time(due), self)

    def _disarm(self) -> None:
        engine = self._scope._engine
        (engine.time_alarms if self._flags & ON_TIME_HEAP else engine.tick_alarms).remove(self)

    def _next_tick(self) -> int | None:
        if self._entry is None:
            return None
        engine, due = self._scope._engine, self._entry[0]
        return engine.tick_at(due) if self._flags & ON_TIME_HEAP else max(due, engine.number + 1)

    # Running

    def _key(self) -> Key:
        """Tasks run in the order of their keys."""
        options = self._options
        return (options.stage, *self._lead, options.urgency, self._rank(), self._serial)

    def _shim(self, shared_dt: float) -> None:
        """Stands in for the function on a run whose `dt` is the task's own."""
        fn, dt = self._take()
        fn(dt)

    # What each kind fills in

    def _rank(self) -> float:
        raise NotImplementedError

    def _alarm(self) -> tuple[bool, int] | None:
        """Return whether the alarm is timed, and the scope's time or tick count when it rings."""
        raise NotImplementedError

    def _ring(self) -> bool:
        """The alarm has rung. Return whether the task needs a run of its own in this tick."""
        raise NotImplementedError

    def _take(self) -> tuple[Call, float]:
        """Count a run through the shim as made, and return what to call with which `dt`."""
        raise NotImplementedError

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        raise NotImplementedError

    def _settle(self) -> None:
        raise NotImplementedError

    def _follow(self) -> bool:
        """Move into phase with the prerequisites. Return whether that changed anything."""
        return False
