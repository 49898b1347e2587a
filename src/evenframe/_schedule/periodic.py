"""A task that runs again and again: its seat in a bucket, its phase, and its own `dt`."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING

from evenframe._base.exact import GRAINS, plain
from evenframe._schedule.bucket import Bucket, Call, Key, skip
from evenframe._schedule.cadence import Cadence, Options, cadence_of
from evenframe._schedule.placing import Period, common_period
from evenframe._schedule.task import FROZEN, PAUSED, PINNED, WOKEN, Task

if TYPE_CHECKING:
    from evenframe._schedule.scope import Scope

_MOST_LEADERS = 8


class Periodic(Task):
    """What `every` makes."""

    __slots__ = (
        "_bucket", "_cadence", "_index", "_longest", "_measured_ns", "_phase", "_seat",
        "_since_tick",
    )  # fmt: skip
    _STATE = (
        "_fn", "_flags", "_lead", "_since", "_since_tick", "_bucket", "_cadence", "_phase",
        "_longest",
    )  # fmt: skip
    _bucket: Bucket | None  # None while FROZEN
    _index: int
    _longest: Cadence | None  # set if it has moved since its last run: the most it may wait
    _seat: Key | None  # its key in the bucket's lists; None while it is still joining

    def __init__(
        self, scope: Scope, fn: Call, options: Options, cadence: Cadence, phase: int | None
    ) -> None:
        engine = scope._engine
        self._entry = self._longest = self._seat = None
        self._serial = next(engine.serials)
        self._fn = fn
        self._flags = 0 if phase is None else PINNED
        self._lead = ()
        self._options = options
        self._scope = scope
        self._since = scope._now()
        self._since_tick = scope._ticks()
        self._measured_ns = 0
        self._cadence = cadence
        if phase is None and not options.after:
            self._phase = engine.loads.book_quietest(cadence, options.cost)
        else:
            self._phase = self._place() if phase is None else self._wrap(phase)
            engine.loads.book(cadence, self._phase, options.cost)
        self._bucket = bucket = self._home()
        bucket.join(self)
        engine.periodic[self] = None
        if scope._members is not None or options.name or options.after:
            Task._enter(self)

    @property
    def period(self) -> float:
        return plain(self._exact_period())

    @property
    def phase(self) -> float:
        scope, cadence = self._scope, self._cadence
        if not cadence.timed or self._bucket is None or not scope._pace:
            return self._phase
        # A period in seconds slides against the tick numbers when the rate or the scale changes.
        engine, bucket = scope._engine, self._bucket
        offset = bucket.offset if bucket.cadence == cadence else self._offset()
        position = Fraction(scope._now() + offset, GRAINS) * engine.rate / scope._pace
        phase = (position - engine.number).limit_denominator(10**9)
        return plain(phase % self._exact_period())

    def _exact_period(self) -> Period:
        cadence, scope = self._cadence, self._scope
        if not cadence.timed:
            return cadence.period
        ticks = Fraction(cadence.grains, GRAINS) * scope._engine.rate / (scope._pace or 1)
        return max(ticks.limit_denominator(10**9), Fraction(1))

    # Where it sits

    def _wrap(self, phase: int) -> int:
        period = self._cadence.period
        return phase % period if isinstance(period, int) else phase

    def _leaders(self) -> list[tuple[Period, int]]:
        """The periods and phases of the prerequisites, whose ticks it should share."""
        tasks = self._scope._engine.links.prerequisites(self._options.after, _MOST_LEADERS)
        return [(task._cadence.period, task._phase) for task in tasks if isinstance(task, Periodic)]

    def _place(self) -> int:
        options = self._options
        leaders = self._leaders() if options.after else ()
        return self._scope._engine.loads.place(self._cadence, options.cost, leaders)

    def _offset(self) -> int:
        engine = self._scope._engine
        return (self._phase * engine.step + engine.skew) % self._cadence.grains

    def _home(self) -> Bucket:
        scope, cadence, stage = self._scope, self._cadence, self._options.stage
        offset = self._offset() if cadence.timed else self._phase
        bucket = scope._buckets.get((stage, cadence.label, offset))
        return bucket or Bucket(scope, stage, cadence, offset)

    def _enter(self) -> None:
        engine = self._scope._engine
        engine.periodic[self] = None
        engine.loads.book(self._cadence, self._phase, self._options.cost)
        if self._bucket is not None:
            self._bucket.join(self)
        Task._enter(self)

    def _leave(self) -> None:
        engine = self._scope._engine
        del engine.periodic[self]
        engine.loads.book(self._cadence, self._phase, -self._options.cost)
        if self._bucket is not None:
            self._bucket.leave(self)
        Task._leave(self)

    # Moving

    def _move(self, cadence: Cadence, phase: int | None) -> None:
        """Ask for another period or phase. With no phase it is placed afresh."""
        loads, cost = self._scope._engine.loads, self._options.cost
        longest = self._longest or self._cadence
        self._longest = cadence if cadence.rank >= longest.rank else longest
        loads.book(self._cadence, self._phase, -cost)
        self._cadence = cadence
        self._phase = self._place() if phase is None else self._wrap(phase)
        loads.book(cadence, self._phase, cost)
        self._changed()

    def _reschedule(self, count: float | None, seconds: float | None) -> None:
        engine = self._scope._engine
        cadence = cadence_of(engine.unit, count, seconds, engine.ratio)
        if cadence == self._cadence:
            return
        self._before_change()
        self._move(cadence, self._phase if self._flags & PINNED else None)
        if self._options.after or engine.links.followers:
            engine.links.refresh([self, *engine.links.dependents(self)])

    def _follow(self) -> bool:
        if self._flags & PINNED:
            return False
        mine = self._cadence.period
        for period, phase in self._leaders():
            common = common_period(mine, period)
            if common > 1:
                if (self._phase - phase) % common < 1:
                    return False
                self._note()
                self._move(self._cadence, None)
                return True
        return False

    def _settle(self) -> None:
        scope, bucket = self._scope, self._bucket
        if self._since is None:
            assert bucket is not None
            self._since, self._since_tick = bucket.since, bucket.since_tick
        if bool(self._flags & PAUSED) != bool(self._flags & FROZEN):
            self._flags ^= FROZEN
            sign = -1 if self._flags & FROZEN else 1
            self._since += sign * scope._now()
            self._since_tick += sign * scope._ticks()
        self._bucket = None if self._flags & FROZEN else self._home()
        if bucket is not None:
            bucket.leave(self)
        if self._bucket is not None:
            self._bucket.join(self)
        self._arm()

    # Running

    def _rank(self) -> float:
        return self._cadence.rank

    def _call(self) -> Call:
        assert not isinstance(self._fn, str)
        return self._fn if self._since is None else self._shim

    def _alarm(self) -> tuple[bool, int] | None:
        """A new phase can come too late. The alarm then gives one run in between."""
        longest = self._longest
        if longest is None or self._since is None:
            return None
        if longest.timed:
            return True, self._since + longest.grains
        return False, self._since_tick + math.ceil(longest.period)

    def _ring(self) -> bool:
        self._flags &= ~WOKEN
        assert self._bucket is not None
        return self._bucket.ran != self._scope._engine.number

    def _take(self) -> tuple[Call, float]:
        fn, since, bucket, scope = self._fn, self._since, self._bucket, self._scope
        if isinstance(fn, str):
            return skip, 0.0
        assert since is not None and bucket is not None
        self._note()
        self._longest = None
        if self._entry is not None:
            self._disarm()
        now = scope._now()
        if bucket.ran == scope._engine.number:  # from now on it shares the bucket's dt
            self._since = None
            bucket.calls[bucket.find(self)] = fn
        else:
            self._since, self._since_tick = now, scope._ticks()
        return fn, (now - since) / GRAINS

    def _next_tick(self) -> int | None:
        ticks, bucket = [Task._next_tick(self)], self._bucket
        assert bucket is not None
        if bucket._entry is not None:
            ticks.append(self._scope._engine.tick_at(bucket._entry[0]))
        else:
            ticks.append(bucket.due)
        return min(filter(None, ticks), default=None)
