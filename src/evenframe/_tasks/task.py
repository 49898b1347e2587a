"""`Task`, a scheduled callback, and its three kinds: `Periodic`, `Timer` and `Repeat`.

A task holds what the game has asked for, and that changes at once. Its table then files it where
its next run will find it: at once between ticks, and at the tick's end inside one. So each change
here has three steps: `table.before_change(self)`, set the fields, `table.changed(self)`.

Times are those of the task's scope, in grains (see `_time/exact.py`).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

from evenframe import _checks as checks
from evenframe._checks import name_of
from evenframe._state.handles import Handle
from evenframe._state.record import derived, fixed, state
from evenframe._tasks.heap import Queued
from evenframe._tasks.owners import ONLY_IN_SCRIPTS, Cancelled, Waitable, in_script
from evenframe._tasks.periods import (
    Options,
    Period,
    Ticks,
    count_in,
    delay_of,
    interval_of,
    period_of,
)
from evenframe._time.exact import GRAINS, plain

if TYPE_CHECKING:
    from evenframe._state.hooks import Hooks
    from evenframe._tasks.bucket import Bucket
    from evenframe._tasks.scope import Scope
    from evenframe._tasks.table import TaskTable

Call = Callable[[float], object]
Key = tuple[float, ...]
"""Tasks that are due together run in the order of their keys."""
Alarm = tuple[bool, int]
"""When a run is due: at a time of the scope if the first is true, else at a count of its ticks."""

# One integer of flags keeps a million timers small. Saved games hold these values.
PAUSED = 1  # the game has asked for a pause
FROZEN = 2  # the pause has acted, and the task's times count from that moment
WOKEN = 4  # it runs on the next tick, whenever else it is due
ON_TIME_HEAP = 8  # which heap of the agenda has its alarm
TIMED = 16  # a timer's delay is in grains, not in ticks
PINNED = 32  # it was given its phase, so nothing moves it
SHED = 64  # a Detail has slowed it under overload
REORDERS = 128  # the tasks that wait for it do not all run in their own order: see order.py
FIRED = 256  # a timer that has ended was not cancelled
IN_STEP = 512  # it last ran with its bucket, which keeps that time for all such tasks


def skip(dt: float) -> None:
    """Takes the place of the callback of a task that has ended while it was in line to run."""


class Task(Queued, Handle, Waitable):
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

    _scope: Scope = fixed("group")
    _serial: int = fixed("serial")
    _fn: Call | str = state("callback")  # once the task has ended, only its name is kept
    _options: Options = state("options")
    _flags: int = state("flags", default=0)
    _since: int = state("last time")  # of its last run, or of when it was added
    _paused_ticks: int = state("paused ticks", default=0)  # its scope's ticks that it has missed
    _behind: Key = state("behind", default=())  # the part of its key that comes of `after=`

    @property
    def name(self) -> str:
        """The `name=` that it was given, or else its function's name."""
        fn = self._fn
        return self._options.name or (fn if isinstance(fn, str) else name_of(fn))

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
            self._table.before_change(self)
            self._flags ^= PAUSED
            self._table.changed(self)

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
        self._table.before_change(self)
        self._flags &= ~WOKEN
        self._restart()
        self._table.changed(self)

    def wake(self) -> None:
        """Run on the next tick, or the first after a pause. A periodic task keeps its phase."""
        if not self.done:
            self._table.before_change(self)
            self._flags |= WOKEN
            self._table.changed(self)

    def cancel(self) -> None:
        """Never run again, not even later in this tick. Cancelling twice does no harm."""
        if not isinstance(self._fn, str):
            self._scope._table.cancel(self)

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
        table.following.settle()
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
            raise RuntimeError(f"timer {self.name!r} {ONLY_IN_SCRIPTS}")
        return (yield self)

    def __repr__(self) -> str:
        return f"<Task {self.name!r}: {self.why()}>"

    @property
    def _table(self) -> TaskTable:
        return self._scope._table

    @property
    def _hooks(self) -> Hooks:
        return self._scope._hooks

    def _in_loop(self) -> bool:
        return self._scope._in_loop()

    def _label(self) -> tuple[str, str]:
        return self.name, self._scope._path()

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

    def _progress(self) -> tuple[int, bool]:
        """Return its count of the ticks on which it was not paused, and whether that is rising."""
        ticks, running = self._scope._progress()
        if self._flags & FROZEN:
            return -self._paused_ticks, False
        return ticks - self._paused_ticks, running and not self._flags & PAUSED

    def _next_tick(self) -> int | None:
        """Return the tick on which its alarm will ring, if it has one."""
        if self._entry is None:
            return None
        table, due = self._table, self._entry[0]
        return table.tick_at(due) if self._flags & ON_TIME_HEAP else max(due, table.number + 1)

    def _rank(self) -> float:
        """Return its period. Shorter ones run first, and timers last."""
        return math.inf

    def _key(self) -> Key:
        options = self._options
        return (options.stage, *self._behind, options.urgency, self._rank(), self._serial)

    def _run_with_own_dt(self, shared_dt: float) -> None:
        """What a batch calls for a task whose `dt` is not the batch's."""
        fn, dt = self._take_run()
        fn(dt)

    def _shift_times(self, sign: int) -> None:
        """With -1, make its times count from now, as a pause begins. With 1, it has ended."""
        self._since += sign * self._scope._now()
        self._paused_ticks += sign * self._scope._ticks()

    # What each kind does in its own way

    def _alarm(self) -> Alarm | None:
        """Return when it needs a run that no bucket gives it."""
        raise NotImplementedError

    def _ring(self) -> int:
        """Its alarm has come. Return how many times it runs for that in this tick."""
        raise NotImplementedError

    def _take_run(self) -> tuple[Call, float]:
        """Count a run as made. Return what to call, and the task's own `dt`."""
        raise NotImplementedError

    def _grains_left(self) -> int:
        raise NotImplementedError

    def _restart(self) -> None:
        raise NotImplementedError

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        raise NotImplementedError


class Periodic(Task):
    """What `every` makes. It waits in a bucket, with the others of its period and phase."""

    _period: Period = state("period")
    _phase: int = state("phase")
    _since_tick: int = state("last tick")  # as `_since`, in the scope's ticks
    # Grains by which a restart has moved a period in seconds off its phase.
    _shift: int = state("shift", default=0)
    # If it has moved since its last run: the longest period that it has had since then.
    _longest: Period | None = state("longest period", default=None)
    # The scoring task of the Detail that sets its period.
    _detail: Periodic | None = state("detail", default=None)
    _bucket: Bucket | None = derived(default=None, undone=True)  # None while FROZEN
    _listed_as: Key | None = derived(default=None)  # its key in the bucket, once it is listed
    _index: int = derived(default=0)  # where it was last seen in the bucket's lists
    _measured_ns: int = derived(default=0)

    def __init__(self, scope: Scope, fn: Call, options: Options, period: Period) -> None:
        self._blank()
        self._scope, self._fn, self._options = scope, fn, options
        self._period, self._since, self._since_tick = period, scope._now(), scope._ticks()

    @property
    def period(self) -> float:
        return plain(self._exact_period())

    @property
    def phase(self) -> float:
        scope, table = self._scope, self._table
        table.following.settle()
        bucket = self._bucket
        if not self._period.timed or bucket is None or not scope._pace:
            return self._phase
        # A period in seconds slides against the tick numbers when the rate or the scale changes.
        offset = bucket.offset_in(scope) if bucket.period == self._period else self._offset()
        position = Fraction(scope._now() + offset, GRAINS) * table.rate / scope._pace
        return plain((position - table.number).limit_denominator(10**9) % self._exact_period())

    def _exact_period(self) -> Ticks:
        if not self._period.timed:
            return self._period.ticks
        return max(self._scope._to_ticks(self._period.grains), Fraction(1))

    def _offset(self) -> int:
        """Return the phase of a period in seconds as grains, at today's tick rate."""
        table = self._scope._table
        return (self._phase * table.step + table.skew + self._shift) % self._period.grains

    def _rank(self) -> float:
        return self._period.rank

    def _read_last_run(self) -> None:
        """Copy the time of its last run from its bucket, if that is where it is kept."""
        scope, bucket = self._scope, self._bucket
        if self._flags & IN_STEP and bucket is not None:
            self._since, self._since_tick = bucket.since, bucket.since_tick
            if bucket.host is not scope:
                self._since += scope._now() - bucket.host._now()
                self._since_tick += scope._ticks() - bucket.host._ticks()

    def _fall_out_of_step(self) -> None:
        """Keep its own time of its last run, since it is about to leave its bucket."""
        self._read_last_run()
        self._flags &= ~IN_STEP

    def _shift_times(self, sign: int) -> None:
        super()._shift_times(sign)
        self._since_tick += sign * self._scope._ticks()

    def _alarm(self) -> Alarm | None:
        """A new phase can come too late. The alarm then gives one run in between."""
        longest = self._longest
        if longest is None or self._flags & IN_STEP:
            return None
        if longest.timed:
            return True, self._since + longest.grains
        return False, self._since_tick + math.ceil(longest.ticks)

    def _ring(self) -> int:
        assert self._bucket is not None
        return int(self._bucket.ran != self._table.number)  # never twice in one tick

    def _take_run(self) -> tuple[Call, float]:
        fn, scope = self._fn, self._scope
        if isinstance(fn, str):
            return skip, 0.0
        table, now = scope._table, scope._now()
        if table.following.lags:
            table.following.settle()
        table.note(self)
        dt, bucket, self._longest = (now - self._since) / GRAINS, self._bucket, None
        self._since, self._since_tick = now, scope._ticks()
        if self._entry is not None:
            table.agenda.clear_alarm(self)
        if bucket is not None and bucket.ran == table.number:
            self._flags |= IN_STEP  # so from now on, the bucket calls `fn` with nothing between
            bucket.calls[bucket.index_of(self)] = fn
        return fn, dt

    def _next_tick(self) -> int | None:
        bucket = self._bucket
        assert bucket is not None
        due = bucket.due if bucket._entry is None else self._table.tick_at(bucket._entry[0])
        return min(filter(None, (super()._next_tick(), due)), default=None)

    def _grains_left(self) -> int:
        scope, table = self._scope, self._table
        table.following.settle()
        period, bucket = self._period, self._bucket
        if period.timed:
            filed = bucket is not None and bucket.period == period and self not in table.pending
            offset = bucket.offset_in(scope) if bucket and filed else self._offset()
            now = scope._now() + scope._blocked_grains()
            left = period.next_after(now, offset) - now
        else:
            left = (period.next_after(table.number, self._phase) - table.number) * table.step
        alarm = None if self._flags & FROZEN else self._alarm()
        if alarm is None:
            return left
        timed, due = alarm
        return min(left, due - scope._now() if timed else (due - scope._ticks()) * table.step)

    def _restart(self) -> None:
        table, scope, period = self._table, self._scope, self._period
        self._flags |= PINNED
        table.set_period(self, period, -table.number % period.ticks.numerator)
        self._longest = None
        if period.timed:
            self._shift = -(scope._now() + scope._blocked_grains() + self._offset()) % period.grains

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        table = self._table
        period = period_of(table.unit, count, seconds, table.ratio)
        if period != self._period:
            table.set_period(self, period, self._phase if self._flags & PINNED else None)

    # For level of detail

    def _set_detail(self, scoring: Periodic | None) -> None:
        self._table.note(self)
        self._detail = scoring

    def _set_shed(self, shed: bool) -> None:
        self._table.before_change(self)
        self._flags = self._flags | SHED if shed else self._flags & ~SHED


class Timer(Task):
    """What `once` makes. It is nothing but an alarm, so that idle timers are small and free."""

    # A time if TIMED, else a count of ticks. `None` once it has come for the last time.
    _due: int | Fraction | None = state("due")
    # The result and the error of its last firing, if a script awaited that.
    _outcome: tuple[Any, Exception | None] | None = state("outcome", default=None)
    _waiters: tuple[Callable[[], None], ...] = derived(default=())
    # These two hold `_delay`. Until `_due` first moves, the delay is `_due - _set_at`: many timers
    # share the number in `_set_at`, so that saves an eighth of a timer's memory.
    _length: Ticks | None = derived(default=None, undone=True)
    _set_at: int = derived(default=0)

    def __init__(self, scope: Scope, fn: Call, options: Options, timed: bool, delay: Ticks) -> None:
        self._blank()
        self._scope, self._fn, self._options = scope, fn, options
        self._flags, self._since = TIMED if timed else 0, scope._now()
        self._set_at = start = self._position()
        self._due = start + delay

    @property
    def _delay(self) -> Ticks:
        """In grains if TIMED, else in ticks."""
        if self._length is not None:
            return self._length
        assert self._due is not None
        return self._due - self._set_at

    @_delay.setter
    def _delay(self, length: Ticks) -> None:
        self._length = length

    def _move_due(self, due: Ticks | None) -> None:
        self._length, self._due = self._delay, due

    def _position(self) -> int:
        """Return the time or tick count from which a delay that begins now counts."""
        scope = self._scope
        return scope._now() + scope._blocked_grains() if self._flags & TIMED else scope._ticks()

    def _is_spent(self) -> bool:
        """Whether it has fired for the last time, and nothing has set it again."""
        return self._due is None and not self._flags & WOKEN

    def _shift_times(self, sign: int) -> None:
        super()._shift_times(sign)
        if self._due is not None:
            self._move_due(self._due + sign * self._position())

    def _alarm(self) -> Alarm | None:
        return None if self._due is None else (self._flags & TIMED > 0, math.ceil(self._due))

    def _ring(self) -> int:
        self._move_due(None)
        return 1

    def _take_run(self) -> tuple[Call, float]:
        return self._fire(self._scope._now(), last=True)

    def _fire(self, now: int, *, last: bool) -> tuple[Call, float]:
        fn, since, self._since = self._fn, self._since, now
        if isinstance(fn, str):
            return skip, 0.0
        if self._waiters and last and self._due is None:
            fn = partial(self._fire_for_waiters, fn)
            self._wake_waiters()  # scripts run after the tasks, so they find the outcome
        return fn, (now - since) / GRAINS

    def _grains_left(self) -> int:
        if self._due is None:
            return 0
        left = math.ceil(self._due) - (0 if self._flags & FROZEN else self._position())
        return left if self._flags & TIMED else left * self._table.step

    def _set_delay(self, timed: bool, delay: Ticks) -> None:
        self._flags = self._flags | TIMED if timed else self._flags & ~TIMED
        self._due = delay if self._flags & FROZEN else self._position() + delay
        self._delay, self._outcome = delay, None

    def _checked_delay(self, count: float | None, seconds: float | None) -> tuple[bool, Ticks]:
        return delay_of(self._table.unit, count, seconds)

    def _restart(self) -> None:
        self._set_delay(bool(self._flags & TIMED), self._delay)

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        timed, delay = self._checked_delay(count, seconds)
        self._table.before_change(self)
        self._set_delay(timed, delay)
        self._table.changed(self)

    # For a script that awaits it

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
            raise Cancelled(f"timer {self.name!r} has no result, for it was cancelled")
        return self._outcome and self._outcome[0]

    def _check_awaitable(self) -> None:
        pass

    def _fire_for_waiters(self, fn: Call, dt: float) -> None:
        """Keep the result or the error for the waiters, unless `fn` sets the timer again."""
        try:
            outcome: tuple[Any, Exception | None] = (fn(dt), None)
        except Exception as error:
            if not self._is_spent() or not self._waiters:
                raise
            outcome = (None, error)
        if self._is_spent():
            self._outcome = outcome


class Repeat(Timer):
    """What `repeat` makes: a timer that sets itself again, counting from when it was due."""

    _times: int | None = fixed("times", default=None)
    _left: int | None = state("times left", default=None)
    _firings: int = derived(default=0)  # those of this tick that have yet to run

    @property
    def period(self) -> float:
        return plain(self._scope._to_ticks(self._delay) if self._flags & TIMED else self._delay)

    def _ring(self) -> int:
        scope, delay, timed = self._scope, self._delay, self._flags & TIMED
        now = scope._now() if timed else scope._ticks()
        due = now if self._due is None else min(self._due, now)  # one that was woken is due now
        if timed and scope._is_too_late(now - due):
            due = now
        self._firings = (now - due) // delay + 1
        if self._left is not None:
            self._firings = max(1, min(self._firings, self._left))
            self._left -= self._firings
        goes_on = self._left is None or self._left > 0
        self._move_due(due + self._firings * delay if goes_on else None)
        return self._firings

    def _take_run(self) -> tuple[Call, float]:
        # The firings of one tick share its time evenly.
        share = (self._scope._now() - self._since) // self._firings
        self._firings -= 1
        return self._fire(self._since + share, last=not self._firings)

    def _set_delay(self, timed: bool, delay: Ticks) -> None:
        super()._set_delay(timed, delay)
        if self._left is not None:
            self._left = max(1, self._left)

    def _checked_delay(self, count: float | None, seconds: float | None) -> tuple[bool, Ticks]:
        return interval_of(self._table.unit, count, seconds, self._table.step)

    def _restart(self) -> None:
        self._left = self._times
        super()._restart()

    def _check_awaitable(self) -> None:
        if self._times is None:
            Task._check_awaitable(self)
