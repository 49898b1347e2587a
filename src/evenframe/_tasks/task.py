"""`Task`, the handle on a scheduled callback, and its kinds."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from fractions import Fraction
from typing import Any

from evenframe import _checks as checks
from evenframe._state.handles import Handle
from evenframe._state.hooks import Hooks
from evenframe._tasks.agenda import next_run
from evenframe._tasks.owners import Waitable, in_script
from evenframe._tasks.periods import Ticks, count_in, delay_of, interval_of, period_of
from evenframe._tasks.records import (
    FIRED,
    FROZEN,
    ON_TIME_HEAP,
    PAUSED,
    PINNED,
    SHED,
    TIMED,
    WOKEN,
    PeriodicRecord,
    RepeatRecord,
    TaskRecord,
    TimerRecord,
)
from evenframe._tasks.table import Table
from evenframe._time.exact import GRAINS, plain


class Task(TaskRecord, Handle, Waitable):
    """A callback on a schedule, made by `every`, `once` or `repeat`.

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

    __slots__ = ()

    @property
    def name(self) -> str:
        """The `name=` that it was given, or else its function's name."""
        return self._label()[0]

    @property
    def done(self) -> bool:
        """Whether it was cancelled, or is a timer whose last firing was on an earlier tick."""
        return isinstance(self._fn, str)

    @property
    def period(self) -> float | None:
        """Ticks between runs, at today's tick rate and time scale. `None` after `once`."""
        return None

    @property
    def phase(self) -> float | None:
        """It is due when `(number + phase) % period < 1`. `None` after `once` or `repeat`."""
        return None

    @property
    def paused(self) -> bool:
        """While set, the task does not run, and the time is left out of its `dt` and delay."""
        return bool(self._flags & PAUSED)

    @paused.setter
    def paused(self, value: bool) -> None:
        if checks.flag("paused", value) != self.paused and not self.done:
            self._table.set_flag(self, PAUSED, not self.paused)

    @property
    def remaining(self) -> float:
        """Seconds until it is next due, or 0 once it is done.

        These are its group's seconds, so a pause or a `time_scale` changes only how fast they run
        out. Ticks count at today's tick rate.

        >>> from evenframe import Schedule
        >>> schedule = Schedule(tick_rate=10)
        >>> cooldown = schedule.once(print, seconds=2)
        >>> schedule.tick()
        >>> cooldown.remaining
        1.9
        >>> cooldown.restart()
        >>> cooldown.remaining
        2.0
        """
        return 0.0 if self.done or self._flags & WOKEN else max(0, self._grains_left()) / GRAINS

    def restart(self) -> None:
        """Wait a whole delay or period from now. A `repeat` also counts its `times` again.

        A task from `every` gets the phase that does this, and keeps it.
        """
        self._check_live()
        self._table.restart(self)

    def wake(self) -> None:
        """Run on the next tick, or the first after a pause. A periodic task keeps its phase."""
        if not self.done:
            self._table.set_flag(self, WOKEN, True)

    def cancel(self) -> None:
        """Never run again, not even later in this tick. Cancelling twice does no harm."""
        if not isinstance(self._fn, str):
            self._scope._table.cancel(self)  # type: ignore[attr-defined]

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
            raise TypeError(f"reschedule() needs {self._table.unit}s= or seconds=")
        self._check_live()
        self._reschedule(count_in(self._table.unit, ticks, frames), seconds)

    def why(self) -> str:
        """Say in a few words why it has not run, for a person to read."""
        scope, table = self._scope, self._table
        if self.done:
            return "ended: it was cancelled, or was a timer and has fired"
        if self.paused:
            return "paused"
        if not scope._running:
            return f"paused with its group {scope._path()!r}"
        if table.is_paused():
            return "paused with the game"
        table.catch_up()
        if self in table.pending:  # it has no place yet that would tell
            return f"due or changed in this very {table.unit}"
        due = self._next_tick()
        if due is None:
            return "paused: its group's time_scale is 0"
        shed = "shed under overload: " if self._flags & SHED else ""
        return f"{shed}not due until {table.unit} {due}"

    def __await__(self) -> Generator[Any, Any, Any]:
        """In a script, wait for a timer's last firing, and get what that returns or raises."""
        self._check_awaitable()
        if not in_script():
            raise RuntimeError(
                f"timer {self.name!r} can only be awaited in a script, which asyncio does not "
                "run: start this function with loop.schedule.start(fn)"
            )
        return (yield self)

    def __repr__(self) -> str:
        return f"<Task {self.name!r}: {self.why()}>"

    @property
    def _table(self) -> Table:
        return self._scope._table  # type: ignore[return-value]

    def _check_live(self) -> None:
        if self.done:
            raise RuntimeError(
                f"task {self.name!r} has ended: add it again with every(), once() or repeat()"
            )

    def _check_awaitable(self) -> None:
        raise TypeError(
            f"task {self.name!r} never ends by itself, so it cannot be awaited: await a timer from "
            "once() or repeat(times=...), or script.wait(...)"
        )

    def _grains_left(self) -> int:
        raise NotImplementedError

    def _in_loop(self) -> bool:
        return self._scope._in_loop()

    def _progress(self) -> tuple[int, bool]:
        """Return its count of the ticks on which it was not paused, and whether that is rising."""
        ticks, running = self._scope._progress()
        if self._flags & FROZEN:
            return -self._paused_ticks, False
        return ticks - self._paused_ticks, running and not self._flags & PAUSED

    def _next_tick(self) -> int | None:
        if self._entry is None:
            return None
        table, due = self._table, self._entry[0]
        return table.tick_at(due) if self._flags & ON_TIME_HEAP else max(due, table.number + 1)

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        raise NotImplementedError


class Periodic(Task, PeriodicRecord):
    """What `every` makes."""

    __slots__ = ()

    @property
    def period(self) -> float:
        return plain(self._exact_period())

    @property
    def phase(self) -> float:
        self._table.catch_up()
        scope, bucket, table = self._scope, self._bucket, self._table
        if not self._period.timed or bucket is None or not scope._pace:
            return self._phase
        # A period in seconds slides against the tick numbers when the rate or the scale changes.
        offset = bucket.offset_in(scope) if bucket.period == self._period else table.offset_of(self)
        position = Fraction(scope._now() + offset, GRAINS) * table.rate / scope._pace
        return plain((position - table.number).limit_denominator(10**9) % self._exact_period())

    def _exact_period(self) -> Ticks:
        if not self._period.timed:
            return self._period.ticks
        ticks = Fraction(self._period.grains, GRAINS) * self._table.rate / (self._scope._pace or 1)
        return max(ticks.limit_denominator(10**9), Fraction(1))

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        table = self._table
        period = period_of(table.unit, count, seconds, table.ratio)
        if period != self._period:
            table.set_period(self, period, self._phase if self._flags & PINNED else None)

    def _grains_left(self) -> int:
        self._table.catch_up()
        scope, table, period, bucket = self._scope, self._table, self._period, self._bucket
        if not period.timed:
            left = (next_run(scope, period, self._phase) - table.number) * table.step
        else:
            filed = bucket is not None and bucket.period == period and self not in table.pending
            offset = bucket.offset_in(scope) if bucket and filed else table.offset_of(self)
            held_up = scope._held_up()
            left = next_run(scope, period, offset, held_up) - scope._now() - held_up
        alarm = None if self._flags & FROZEN else self._alarm()
        if alarm is None:
            return left
        timed, due = alarm
        return min(left, due - scope._now() if timed else (due - scope._ticks()) * table.step)

    def _next_tick(self) -> int | None:
        bucket = self._bucket
        assert bucket is not None
        due = bucket.due if bucket._entry is None else self._table.tick_at(bucket._entry[0])
        return min(filter(None, (Task._next_tick(self), due)), default=None)


class Timer(Task, TimerRecord):
    """What `once` makes."""

    __slots__ = ()

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        self._table.set_delay(self, *delay_of(self._table.unit, count, seconds))

    def _grains_left(self) -> int:
        if self._due is None:
            return 0
        left = math.ceil(self._due) - (0 if self._flags & FROZEN else self._position())
        return left if self._flags & TIMED else left * self._table.step

    # What a script that awaits it needs

    @property
    def _hooks(self) -> Hooks:
        return self._scope._hooks

    @property
    def _live(self) -> bool:
        return self._outcome is None and not self.done

    @property
    def _error(self) -> Exception | None:
        return None if self._outcome is None else self._outcome[1]

    def _result(self) -> Any:
        if self._error is not None:
            raise self._error
        if self._outcome is None and not self._flags & FIRED:
            raise RuntimeError(f"timer {self.name!r} has no result, for it was cancelled")
        return self._outcome and self._outcome[0]

    def _check_awaitable(self) -> None:
        pass

    def _add_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters += (wake,)

    def _remove_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters = tuple(other for other in self._waiters if other != wake)


class Repeat(Timer, RepeatRecord):
    """What `repeat` makes."""

    __slots__ = ()

    @property
    def period(self) -> float:
        if not self._flags & TIMED:
            return plain(self._delay)
        ticks = Fraction(self._delay, GRAINS) * self._table.rate / (self._scope._pace or 1)
        return plain(ticks.limit_denominator(10**9))

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        table = self._table
        table.set_delay(self, *interval_of(table.unit, count, seconds, table.step))

    def _check_awaitable(self) -> None:
        if self._times is None:
            Task._check_awaitable(self)
