"""Where tasks are added: `Scope`, which is a schedule or a `Group`, and has a time of its own."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from evenframe import _checks as checks
from evenframe._checks import check_callback, name_of
from evenframe._state.record import derived, fixed, state
from evenframe._state.running import SET_UP, SIMULATION, preempted_job
from evenframe._tasks import coroutines, groups
from evenframe._tasks.owners import SERIAL, Owner, starter
from evenframe._tasks.parallel import require_threads
from evenframe._tasks.periods import (
    Options,
    Ticks,
    count_in,
    delay_of,
    interval_of,
    options_of,
    period_of,
)
from evenframe._tasks.script import Script
from evenframe._tasks.task import Call, Periodic, Repeat, Task, Timer
from evenframe._time.exact import GRAINS, plain, times_down, times_up

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from evenframe._tasks.bucket import Bucket
    from evenframe._tasks.table import TaskTable

T = TypeVar("T")
Pace = int | Fraction  # an int if it is whole, since a Fraction is slow
_After = Task | str | Iterable[Task | str]

DEEPEST = 100  # groups are walked by recursion
_MOST_MADE_UP = GRAINS  # on frames: a second is a bad hitch, and more is a stop or a sleep


class Scope(Owner):
    """A schedule or one of its groups."""

    _parent: Scope | None = fixed("parent")  # `None` for a schedule
    _serial: int = fixed("serial", default=0)
    _name: str = fixed("name", default="")
    _executor: Any = fixed("executor", default=None)
    _cancelled: bool = state("cancelled", default=False)
    _paused: bool = state("paused", default=False)
    _scale: Pace = state("time scale", default=1)
    # What comes of those two, and of the groups round it.
    _running: bool = state("running", default=True)
    _pace: Pace = state("pace", default=1)  # its seconds for each of the schedule's
    # Its own time and ticks, and the schedule's, at its last change of pace. Its clock is worked
    # out from these, so a tick costs an idle group nothing.
    _origin: tuple[int, int, int, int] = state("origin", default=(0, 0, 0, 0))
    _large: bool = state("large", default=False)  # see groups.py, as for `_host`

    _table: TaskTable = derived()
    _host: Scope = derived(undone=True)
    _parallel: Scope | None = derived(default=None)  # the nearest group with an executor
    _depth: int = derived(default=0)
    _groups: dict[Scope, None] = derived()
    _members: dict[Task, None] | None = derived()  # its tasks. A schedule keeps no such list
    _scripts: dict[Script[Any], None] = derived()
    _buckets: dict[tuple[int, str, int], Bucket] = derived()

    def __init__(self, table: TaskTable, parent: Scope | None) -> None:
        self._blank()
        self._table, self._hooks, self._parent, self._host = table, table.hooks, parent, self
        self._empty()

    def _empty(self) -> None:
        self._groups, self._scripts, self._buckets = {}, {}, {}
        self._members = None if self._parent is None else {}

    @property
    def time(self) -> float:
        """Game seconds so far. A group's start at its parent's, and follow its pause and scale."""
        return self._now() / GRAINS

    def every(
        self,
        fn: Call,
        *,
        ticks: float | None = None,
        seconds: float | None = None,
        frames: float | None = None,
        phase: int | None = None,
        cost: float = 1,
        stage: Literal["before", "after"] = "before",
        priority: float = 0,
        after: _After = (),
        name: str | None = None,
    ) -> Task:
        """Call `fn(dt)` again and again, from the next tick on.

        Args:
            fn: Gets the game seconds since its last run, or since it was added.
            ticks: The period, at least 1, and perhaps a fraction. With no period: every tick.
            seconds: The period in game seconds. Its remainder is kept, so it never drifts.
            frames: Takes the place of `ticks` on `loop.frame_schedule`.
            phase: It is due when `(number + phase) % period < 1`. Left out, a quiet phase is
                chosen, so that tasks spread evenly over the ticks. So the first run may come after
                less than a whole period.
            cost: What a run costs beside other tasks, in any unit. Steers the choice of phase.
            stage: Whether it runs before or after the game's own part of the tick.
            priority: A higher one runs earlier in its stage.
            after: Tasks, or the `name` of present or future tasks, that run before this one.
            name: For `after=`, errors and profiles.

        >>> from evenframe import Schedule
        >>> schedule = Schedule(tick_rate=10)
        >>> [schedule.every(print, ticks=3).phase for guard in range(4)]
        [0, 1, 2, 0]
        """
        table = self._table
        if frames is not None or table.unit != "tick":
            ticks = count_in(table.unit, ticks, frames)
        period = period_of(table.unit, ticks, seconds, table.ratio)
        if phase is not None:
            phase = checks.whole("phase", phase, hint="leave it out to have one chosen")
        options = self._admit(fn, options_of(stage, priority, cost), name, after)
        task = Periodic(self, fn, options, period)
        table.add_periodic(task, phase)
        return task

    def once(
        self,
        fn: Call,
        *,
        ticks: float | None = None,
        seconds: float | None = None,
        frames: float | None = None,
        stage: Literal["before", "after"] = "before",
        priority: float = 0,
        after: _After = (),
        name: str | None = None,
    ) -> Task:
        """Call `fn(dt)` once, on the first tick by which the delay has passed.

        With no delay, or one of 0, that is the next tick. The arguments are those of `every`.

        >>> from evenframe import Schedule
        >>> Schedule(tick_rate=100).once(print, seconds=0.07).why()
        'not due until tick 7'
        """
        table = self._table
        if frames is not None or table.unit != "tick":
            ticks = count_in(table.unit, ticks, frames)
        timed, delay = delay_of(table.unit, ticks, seconds)
        options = self._admit(fn, options_of(stage, priority, 1), name, after)
        task = Timer(self, fn, options, timed, delay)
        table.add(task)
        return task

    def repeat(
        self,
        fn: Call,
        *,
        ticks: float | None = None,
        seconds: float | None = None,
        frames: float | None = None,
        times: int | None = None,
        stage: Literal["before", "after"] = "before",
        priority: float = 0,
        after: _After = (),
        name: str | None = None,
    ) -> Task:
        """Call `fn(dt)` each time that a countdown runs out: for guns, poison and spawners.

        Unlike `every`, it first fires after a whole period, and stands still while it is paused.
        It keeps its remainder, and fires several times in a tick if its period is shorter; those
        firings share the tick's `dt`. With `times`, it ends after so many. The other arguments
        are those of `every`.

        >>> from evenframe import Schedule
        >>> schedule, shots = Schedule(tick_rate=60), []
        >>> gun = schedule.repeat(shots.append, seconds=0.01)
        >>> for _ in range(60):
        ...     schedule.tick()
        >>> len(shots)
        100
        """
        table = self._table
        count = count_in(table.unit, ticks, frames)
        timed, length = interval_of(table.unit, count, seconds, table.step)
        if times is not None:
            times = checks.whole("times", times, least=1, hint="leave it out for no end")
        options = self._admit(fn, options_of(stage, priority, 1), name, after)
        task = Repeat(self, fn, options, timed, length)
        task._times = task._left = times
        table.add(task)
        return task

    def start(self, fn: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> Script[T]:
        """Run `fn(*args)`, an `async def`, as a script. Its first part runs on the next tick.

        It follows this group's pause, time scale and end. If a script starts it, it also ends
        with that script. See `evenframe.script` for what it can await.
        """
        coroutines.check_function(fn)
        self._check_open()
        return self._start(partial(coroutines.call, fn, args), name_of(fn))

    def _start(self, make: Callable[[], Any], name: str, *, helper: bool = False) -> Script[Any]:
        # Made before its coroutine, so that the collector comes to its `__del__` first.
        script: Script[Any] = Script(self, name, starter(self._hooks), helper)
        script._coroutine = make()
        self._table.scripts.add(script)
        return script

    def tasks(self) -> list[Task | Script[Any]]:
        """Return a list of its live tasks and scripts and those of its groups, the oldest first.

        >>> from evenframe import Schedule
        >>> schedule = Schedule()
        >>> task = schedule.group("traps").once(print, seconds=3, name="spikes")
        >>> [(task.name, task.remaining) for task in schedule.tasks()]
        [('spikes', 3.0)]
        """
        scripts = [script for scope in self._walk() for script in scope._scripts]
        return sorted([*self._table.live_tasks(self), *scripts], key=SERIAL)

    def group(self, name: str, *, executor: Executor | None = None) -> Group:
        """Make a nested scope, with a time of its own that can be paused, scaled and cancelled.

        With a `ThreadPoolExecutor`, its tasks run side by side and join before the tick goes on.
        They must then be independent: none may touch what another writes, or change the schedule.
        Each call makes a new group; the name is only a label. Groups nest 100 deep at most.
        """
        checks.text("name", name)
        checks.executor(executor)
        if executor is not None:
            require_threads(executor)
        if self._depth >= DEEPEST:
            raise ValueError(f"group {name!r} would nest over {DEEPEST} deep: add it higher up")
        self._check_open()
        table = self._table
        group = Group(table, self)
        group._serial, group._name, group._executor = table.next_serial(), name, executor
        group._running, group._pace = self._running, self._pace
        group._origin = (self._now(), self._ticks(), table.time, table.number)
        groups.add(group)
        return group

    def _admit(self, fn: object, options: Options, name: object, after: object) -> Options:
        """Check what every kind of task is given. Return the options with its name and links."""
        if name is not None or after != ():
            options = self._table.links.check(self, options, name, after)
        if not callable(fn):
            hint = "write every(guard.think), not every(guard.think())"
            raise TypeError(checks.complaint("fn", fn, "a function that takes dt", hint))
        check_callback(fn, "dt")
        self._check_open()
        return options

    def _check_open(self) -> None:
        if self._cancelled:
            raise RuntimeError(f"group {self._path()!r} was cancelled: make a new one")
        hooks = self._hooks
        if (hooks.running is not SIMULATION and hooks.running is not SET_UP) or preempted_job():
            hooks.check_change()

    def _walk(self) -> Iterator[Scope]:
        """Yield it and all its groups: each before those in it, and the oldest first."""
        yield self
        for group in sorted(self._groups, key=SERIAL):
            yield from group._walk()

    def _path(self) -> str:
        above = "" if self._parent is None else self._parent._path()
        return f"{above}/{self._name}" if above else self._name

    def _label(self) -> tuple[str, str]:
        return self._name, self._path()

    # Its clock: a time in grains, and a count of the ticks on which it was running

    def _now(self) -> int:
        if self._parent is None:
            return self._table.time
        passed = self._table.time - self._origin[2]
        return self._origin[0] + (passed if self._pace == 1 else times_up(passed, self._pace))

    def _ticks(self) -> int:
        if self._parent is None:
            return self._table.number
        return self._origin[1] + (self._table.number - self._origin[3] if self._running else 0)

    def _root_time(self, time: int) -> int:
        """Return the schedule's first time at which `_now` reaches a time, at this pace."""
        if self._parent is None:
            return time
        if self._pace == 1:
            return self._origin[2] + time - self._origin[0]
        return self._origin[2] + times_down(time - self._origin[0] - 1, Fraction(1, self._pace)) + 1

    def _root_tick(self, ticks: int) -> int:
        return ticks if self._parent is None else self._origin[3] + ticks - self._origin[1]

    def _to_ticks(self, grains: Ticks) -> Fraction:
        """Return how many ticks a length of its time takes, at today's rate and pace."""
        ticks = Fraction(grains, GRAINS) * self._table.rate / (self._pace or 1)
        return ticks.limit_denominator(10**9)

    def _progress(self) -> tuple[int, bool]:
        """Return its count of ticks, and whether that is rising. A `Smooth` goes by these."""
        if self._table.unit != "tick":
            raise TypeError(
                "a Smooth follows ticks: pass a task or group of loop.schedule, "
                "not of loop.frame_schedule"
            )
        return self._ticks(), self._running

    # Only real time can jump, so these two matter only on a loop's frames

    def _blocked_grains(self) -> int:
        """Return how much of its time a long frame has already taken, which is not yet counted."""
        grains = self._table.blocked_grains()
        return grains and times_up(grains, self._pace)

    def _is_too_late(self, grains: Ticks) -> bool:
        """Whether a beat that is so late is not made up for, as after the machine has slept."""
        return self._table.unit != "tick" and grains > _MOST_MADE_UP * self._pace


class Group(Scope):
    """One object's or one faction's time. It has a schedule's methods for adding to it.

    Changes act from the next tick, and cost what is in the group. An idle group costs nothing.

    >>> from evenframe import Schedule
    >>> schedule = Schedule(tick_rate=10)
    >>> enemies = schedule.group("enemies")
    >>> task = enemies.every(print)
    >>> enemies.time_scale = 0.25
    >>> schedule.tick()
    0.025
    """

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
        """Multiplies `dt` and the pace of `seconds=`, never a `ticks=` period. 0 or more."""
        return plain(self._scale)

    @time_scale.setter
    def time_scale(self, value: float) -> None:
        self._change(self._paused, checks.number("time_scale", value, least=0))

    def cancel(self) -> None:
        """Cancel its tasks, scripts, jobs and groups at once. Nothing can be added afterwards."""
        if not self._cancelled:
            groups.cancel(self)

    def __repr__(self) -> str:
        return f"<Group {self._path()!r} of {len(self._members or ())} tasks>"

    def _change(self, paused: bool, scale: Pace) -> None:
        if (paused, scale) != (self._paused, self._scale):
            groups.set_pace(self, paused, scale)
