"""The state of groups and tasks, and what can be read from it. A `Table` makes every change.

A task holds what was asked for, which changes at once, and where it is filed, which follows when
the table applies the change: at once between ticks, and at the tick's end inside one.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from operator import itemgetter, length_hint
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from evenframe._state.failures import name_of
from evenframe._state.hooks import Hooks
from evenframe._tasks.heap import Queued
from evenframe._tasks.owners import Owner
from evenframe._tasks.periods import Options, Period, Ticks
from evenframe._time.exact import times_down, times_up

if TYPE_CHECKING:
    from concurrent.futures import Executor

Call = Callable[[float], object]
Key = tuple[float, ...]
Pace = int | Fraction  # an int if it is whole, since a Fraction is slow

# One integer of flags keeps a million timers small.
PAUSED = 1
FROZEN = 2  # the pause has acted: the task's times are relative to the moment when it did
WOKEN = 4
ON_TIME_HEAP = 8
TIMED = 16
PINNED = 32  # it was given its phase
SHED = 64  # a Detail has slowed it under overload
DEEP = 128  # the tasks that it holds back do not all run in their own order: see links.py
FIRED = 256  # a timer that has ended was not cancelled


def skip(dt: float) -> None:
    """Stands in a list for a task that has left, so that leaving works while the list runs."""


class Ticking(Protocol):
    """What records know of their table."""

    number: int
    time: int
    step: int
    held_up: Callable[[], int]
    hooks: Hooks
    unit: str

    def take(self, task: TaskRecord) -> tuple[Call, float]:
        """Count a run with a `dt` of the task's own as made. Return what to call, and that `dt`."""


class ScopeRecord(Owner):
    """A schedule or a group: a time of its own, and what runs on that time."""

    __slots__ = (
        "_buckets", "_depth", "_executor", "_groups", "_host", "_large", "_members", "_name",
        "_origin", "_pace", "_parallel", "_parent", "_paused", "_scale", "_scripts", "_table",
    )  # fmt: skip

    def __init__(
        self, table: Ticking, parent: ScopeRecord | None, name: str, executor: Executor | None
    ) -> None:
        self._table, self._parent, self._name, self._executor = table, parent, name, executor
        self._paused = self._cancelled = self._large = False
        self._scale: Pace = 1
        self._hooks, self._dependents = table.hooks, None
        self._groups: dict[ScopeRecord, None] = {}
        self._buckets: dict[tuple[int, str, int], Bucket] = {}
        self._members: dict[TaskRecord, None] | None = None  # a schedule saves the memory
        self._scripts: dict[ScriptRecord, None] | None = None
        self._parallel: ScopeRecord | None = None  # the nearest group with an executor
        # Whose buckets hold its tasks: it, or a scope round it whose time passes as its own does.
        self._host = self
        self._running, self._depth = True, 0
        self._pace: Pace = 1  # its seconds for each of the schedule's
        # Its own time and ticks, and the schedule's, at the last change of pace.
        self._origin = (0, 0, 0, 0)
        if parent is not None:
            self._members, self._depth = {}, parent._depth + 1
            self._running, self._pace = parent._running, parent._pace
            self._origin = (parent._now(), parent._ticks(), table.time, table.number)
            self._parallel = parent._parallel if executor is None else self
            self._host = parent._host if executor is None else self

    def _walk(self) -> Iterator[ScopeRecord]:
        yield self
        for group in self._groups:
            yield from group._walk()

    def _path(self) -> str:
        above = "" if self._parent is None else self._parent._path()
        return f"{above}/{self._name}" if above else self._name

    def _label(self) -> tuple[str, str]:
        return self._name, self._path()

    def _progress(self) -> tuple[int, bool]:
        """Return its count of ticks, and whether that is rising."""
        if self._table.unit != "tick":
            raise TypeError(
                "a Smooth follows ticks: pass a task or group of loop.schedule, "
                "not of loop.frame_schedule"
            )
        return self._ticks(), self._running

    # The scope's own time, in grains, and its count of ticks; and back to the schedule's.

    def _now(self) -> int:
        if self._parent is None:
            return self._table.time
        passed = self._table.time - self._origin[2]
        return self._origin[0] + (passed if self._pace == 1 else times_up(passed, self._pace))

    def _ticks(self) -> int:
        if self._parent is None:
            return self._table.number
        return self._origin[1] + (self._table.number - self._origin[3] if self._running else 0)

    def _held_up(self) -> int:
        """Return how much of its time a long frame has already taken, which is not yet counted."""
        grains = self._table.held_up()
        return grains and times_up(grains, self._pace)

    def _root_time(self, time: int) -> int:
        if self._parent is None:
            return time
        if self._pace == 1:
            return self._origin[2] + time - self._origin[0]
        return self._origin[2] + times_down(time - self._origin[0] - 1, Fraction(1, self._pace)) + 1

    def _root_tick(self, ticks: int) -> int:
        return ticks if self._parent is None else self._origin[3] + ticks - self._origin[1]


class TaskRecord(Queued):
    """What every kind of task has. Its place in a heap is its alarm: one run outside a bucket."""

    __slots__ = ("_behind", "_flags", "_fn", "_options", "_paused_ticks", "_scope", "_since")
    _UNDONE: ClassVar[tuple[str, ...]] = ("_fn", "_flags", "_behind", "_paused_ticks", "_since")
    _behind: Key  # the part of its key that puts it behind its prerequisites
    _flags: int
    _fn: Call | str  # once the task has ended, only its name is kept
    _options: Options
    _paused_ticks: int  # of its scope's; while FROZEN, less the scope's count
    _scope: ScopeRecord
    _since: int | None  # the scope's time at its last run; None if that is its bucket's

    def _ended(self) -> bool:
        return isinstance(self._fn, str)

    def _label(self) -> tuple[str, str]:
        fn = self._fn
        name = self._options.name or (fn if isinstance(fn, str) else name_of(fn))
        return name, self._scope._path()

    def _rank(self) -> float:
        return math.inf

    def _key(self) -> Key:
        """Tasks run in the order of their keys."""
        options = self._options
        return (options.stage, *self._behind, options.urgency, self._rank(), self._serial)

    def _alarm(self) -> tuple[bool, int] | None:
        """Return whether the alarm is timed, and the scope's time or tick count when it is due."""
        raise NotImplementedError

    def _run_with_own_dt(self, shared_dt: float) -> None:
        fn, dt = self._scope._table.take(self)
        fn(dt)


class PeriodicRecord(TaskRecord):
    """What `every` makes."""

    __slots__ = (
        "_bucket", "_detail", "_index", "_listed_as", "_longest", "_measured_ns", "_period",
        "_phase", "_shift", "_since_tick",
    )  # fmt: skip
    _UNDONE = (
        *TaskRecord._UNDONE, "_since_tick", "_bucket", "_period", "_phase", "_shift", "_longest",
        "_detail",
    )  # fmt: skip
    _bucket: Bucket | None  # None while FROZEN
    _detail: TaskRecord | None  # the scoring task of the Detail that sets its period
    _index: int  # in the bucket's lists; stale after an insertion
    _listed_as: Key | None  # its key in those lists; None while it is still joining
    _longest: Period | None  # set if it has moved since its last run: the most it may wait
    _phase: int
    _shift: int  # grains by which a restart has moved a period in seconds off its phase

    def __init__(self, scope: ScopeRecord, fn: Call, options: Options, period: Period) -> None:
        self._scope, self._fn, self._options = scope, fn, options
        self._entry = self._longest = self._listed_as = self._detail = None
        self._flags = self._paused_ticks = self._measured_ns = self._shift = 0
        self._behind, self._period = (), period
        self._since, self._since_tick = scope._now(), scope._ticks()

    def _rank(self) -> float:
        return self._period.rank

    def _alarm(self) -> tuple[bool, int] | None:
        """A new phase can come too late. The alarm then gives one run in between."""
        longest = self._longest
        if longest is None or self._since is None:
            return None
        if longest.timed:
            return True, self._since + longest.grains
        return False, self._since_tick + math.ceil(longest.ticks)

    def _call(self) -> Call:
        assert not isinstance(self._fn, str)
        return self._fn if self._since is None else self._run_with_own_dt


class TimerRecord(TaskRecord):
    """What `once` makes. It is nothing but an alarm, so that idle timers are small and free."""

    __slots__ = ("_due", "_length", "_outcome", "_set_at", "_waiters")
    _UNDONE: ClassVar[tuple[str, ...]] = (*TaskRecord._UNDONE, "_due", "_delay", "_outcome")
    _due: Ticks | None  # the scope's time if TIMED, else its tick count; None once it has come
    # Its delay. Until `_due` moves, a number that many timers share stands for it, to save memory.
    _length: Ticks | None
    _set_at: int
    _outcome: tuple[Any, Exception | None] | None  # of its last firing, if that was awaited
    _since: int
    _waiters: tuple[Callable[[], None], ...]

    def __init__(self, scope: ScopeRecord, fn: Call, options: Options) -> None:
        self._scope, self._fn, self._options = scope, fn, options
        self._entry = self._due = self._outcome = None
        self._flags = self._paused_ticks = 0
        self._behind = self._waiters = ()
        self._since = scope._now()

    @property
    def _delay(self) -> Ticks:
        """In grains if TIMED."""
        return self._due - self._set_at if self._length is None else self._length  # type: ignore[operator]

    @_delay.setter
    def _delay(self, length: Ticks) -> None:
        self._length = length

    def _position(self) -> int:
        """Return the time or tick count from which a delay that begins now counts."""
        scope = self._scope
        if not self._flags & TIMED:
            return scope._ticks()
        return scope._now() if scope._table.unit == "tick" else scope._now() + scope._held_up()

    def _alarm(self) -> tuple[bool, int] | None:
        return None if self._due is None else (self._flags & TIMED > 0, self._due)  # type: ignore[return-value]


class RepeatRecord(TimerRecord):
    """What `repeat` makes: a timer that sets itself again from when it was due."""

    __slots__ = ("_firings", "_left", "_times")
    _UNDONE = (*TimerRecord._UNDONE, "_left")
    _firings: int  # those of this tick that have yet to run
    _left: int | None
    _times: int | None

    def _alarm(self) -> tuple[bool, int] | None:
        return None if self._due is None else (self._flags & TIMED > 0, math.ceil(self._due))


class ScriptRecord(Owner):
    """What `start` makes. Its `_cancelled` is set once no more of its code will run."""

    __slots__ = (
        "_coroutine", "_error", "_is_helper", "_last_frozen", "_mark", "_name", "_parent",
        "_paused", "_paused_ticks", "_paused_time", "_quick", "_result", "_scope", "_serial",
        "_state", "_tick_key", "_tick_lag", "_time_key", "_time_lag", "_wait", "_waiters", "_woken",
    )  # fmt: skip
    _UNDONE = (
        "_state", "_cancelled", "_result", "_error", "_parent", "_wait", "_mark", "_woken",
        "_paused", "_paused_ticks", "_paused_time",
    )  # fmt: skip
    _wait: Any  # see waits.py
    _mark: Any

    def __init__(self, scope: ScopeRecord, serial: int, name: str, parent: Owner | None) -> None:
        self._scope, self._serial, self._name = scope, serial, name
        self._coroutine: Any = None  # a Checkpoint just after a rollback, and None at the end
        self._hooks, self._running, self._dependents = scope._hooks, scope._running, None
        self._parent = parent  # the script that started it
        self._last_frozen: Any = None  # by a snapshot: see saved/scripts.py
        self._is_helper = False  # it is a call that `first` runs for its parent
        self._state: Literal["waiting", "done", "failed", "cancelled"] = "waiting"
        self._result: Any = None
        self._error: Exception | None = None
        self._waiters: tuple[Callable[[], None], ...] = ()
        self._cancelled = self._paused = self._woken = self._quick = False
        self._paused_ticks = self._paused_time = 0  # of its scope's; while paused, less the scope's
        self._tick_key = self._time_key = 0  # where it was last filed
        self._tick_lag = self._time_lag = 0  # how far it was then behind the table

    def _now(self) -> int:
        return (0 if self._paused else self._scope._now()) - self._paused_time

    def _ticks(self) -> int:
        return (0 if self._paused else self._scope._ticks()) - self._paused_ticks

    def _label(self) -> tuple[str, str]:
        return self._name, self._scope._path()

    def _owner_changed(self) -> None:
        """A script follows its own group's pause, and not that of the script that started it."""

    def _wake(self) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        """End it."""
        raise NotImplementedError


class Batch(Queued):
    """Tasks in running order, as three lists side by side."""

    __slots__ = (
        "calls", "cursor", "dt", "first", "keys", "last", "parallel", "rank", "stage", "tasks"
    )  # fmt: skip
    cursor: Iterator[Call]
    first: Key
    last: Key
    rank: float  # its period, if that alone places it among other batches; or else 0

    def __init__(self, scope: ScopeRecord, stage: int) -> None:
        self.parallel, self.stage, self.dt = scope._parallel, stage, 0.0
        self.keys: list[Key] = []
        self.calls: list[Call] = []
        self.tasks: list[TaskRecord] = []

    def fill(self, rows: list[tuple[Key, Call, TaskRecord]]) -> None:
        """Replace the lists."""
        rows.sort(key=itemgetter(0))
        self.keys = [row[0] for row in rows]
        self.calls = [row[1] for row in rows]
        self.tasks = [row[2] for row in rows]
        self.read_ends()

    def read_ends(self) -> None:
        """Bring what is known of the keys up to date."""
        self.first, self.last = first, last = self.keys[0], self.keys[-1]
        self.rank = first[2] if first[1:3] == last[1:3] and not first[1] else 0.0

    def current(self) -> TaskRecord:
        """Return the task that the cursor gave last, which the hot loop does not track."""
        return self.tasks[-length_hint(self.cursor) - 1]


class Bucket(Batch):
    """The periodic tasks of one host, stage, period and phase, which share one `dt`."""

    __slots__ = (
        "address", "due", "host", "joining", "offset", "period", "ran", "since", "since_tick",
        "size", "steady", "step",
    )  # fmt: skip

    def __init__(
        self, host: ScopeRecord, stage: int, period: Period, offset: int, serial: int
    ) -> None:
        super().__init__(host, stage)
        self.host, self.period, self.step = host, period, period.step
        self.offset = offset  # the phase: in grains if timed, else in ticks
        self.address = (stage, period.label, offset)
        self.steady = 0  # the agenda's epoch, while its next run will be just like its last
        self.joining: dict[PeriodicRecord, None] = {}
        self.size = 0
        self.since = self.since_tick = 0  # the last run, in the host's time and ticks
        self.ran = -1  # the last run's tick number
        self.due = 0  # its place on the wheel, or 0
        self._entry, self._serial = None, serial

    def offset_in(self, scope: ScopeRecord) -> int:
        """Return the phase of a timed bucket, in the time of a scope that has tasks in it."""
        return (self.offset + self.host._now() - scope._now()) % self.period.grains
