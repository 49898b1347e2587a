"""Where tasks are added: `Group`, and what it shares with a schedule."""

from __future__ import annotations

import sys
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Never, TypeVar

from evenframe import _checks as checks
from evenframe._state.failures import name_of
from evenframe._state.mistakes import check_callback, refuse_unnamed
from evenframe._state.running import SIMULATION, preempted_job
from evenframe._tasks import coroutines
from evenframe._tasks.owners import starter
from evenframe._tasks.periods import (
    check_every,
    check_every_cached,
    count_in,
    delay_of,
    interval_of,
    options_of,
)
from evenframe._tasks.records import Call, Pace, ScopeRecord
from evenframe._tasks.script import Script
from evenframe._tasks.table import Table
from evenframe._tasks.task import Periodic, Repeat, Task, Timer
from evenframe._time.exact import GRAINS, plain

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
_DEEPEST = 100
_After = Task | str | Iterable[Task | str]


class Scope(ScopeRecord):
    """A schedule or one of its groups."""

    __slots__ = ()  # a mistyped setting raises, where it would make a new attribute and do nothing
    _table: Table

    @property
    def time(self) -> float:
        """Game seconds so far. A group's start at its parent's, and follow its pause and scale."""
        return self._now() / GRAINS

    def every(
        self,
        fn: Call,
        *_unnamed: Never,  # only to explain that a time is given by name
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
        if _unnamed:
            refuse_unnamed("every", table.unit, fn, _unnamed)
        if frames is not None or table.unit != "tick":
            ticks = count_in(table.unit, ticks, frames)
        recipe = (table.unit, ticks, seconds, table.ratio, stage, priority, cost)
        try:
            period, options = check_every_cached(*recipe)
        except TypeError:  # perhaps only unhashable, which is no message for a user
            period, options = check_every(*recipe)
        if phase is not None:
            phase = checks.whole("phase", phase, hint="leave it out to have one chosen")
        if name is not None or after != ():
            options = table.links.check(self, options, name, after)
        self._admit(fn)
        task = Periodic(self, fn, options, period)
        table.add_periodic(task, phase)
        return task

    def once(
        self,
        fn: Call,
        *_unnamed: Never,  # only to explain that a time is given by name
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
        if _unnamed:
            refuse_unnamed("once", table.unit, fn, _unnamed)
        if frames is not None or table.unit != "tick":
            ticks = count_in(table.unit, ticks, frames)
        timed, delay = delay_of(table.unit, ticks, seconds)
        options = options_of(stage, priority, 1)
        if name is not None or after != ():
            options = table.links.check(self, options, name, after)
        self._admit(fn)
        task = Timer(self, fn, options)
        table.add_timer(task, timed, delay)
        return task

    def repeat(
        self,
        fn: Call,
        *_unnamed: Never,  # only to explain that a time is given by name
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
        if _unnamed:
            refuse_unnamed("repeat", table.unit, fn, _unnamed)
        count = count_in(table.unit, ticks, frames)
        timed, length = interval_of(table.unit, count, seconds, table.step)
        if times is not None:
            times = checks.whole("times", times, least=1, hint="leave it out for no end")
        options = options_of(stage, priority, 1)
        if name is not None or after != ():
            options = table.links.check(self, options, name, after)
        self._admit(fn)
        task = Repeat(self, fn, options)
        task._times, task._left, task._firings = times, times, 0
        table.add_timer(task, timed, length)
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
        script: Script[Any] = Script(self, self._table.next_serial(), name, starter(self._hooks))
        script._coroutine, script._is_helper = make(), helper
        if self._hooks.journal is not None:
            self._hooks.journal.freezer.check_resumable(script._coroutine, name)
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
        return self._table.tasks(self)  # type: ignore[return-value]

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
        if self._depth >= _DEEPEST:
            raise ValueError(f"group {name!r} would nest over {_DEEPEST} deep: add it higher up")
        self._check_open()
        group = Group(self._table, self, name, executor)
        self._table.add_group(group)
        return group

    def _admit(self, fn: object) -> None:
        if not callable(fn):
            hint = "write every(guard.think), not every(guard.think())"
            raise TypeError(checks.complaint("fn", fn, "a function that takes dt", hint))
        check_callback(fn, "dt")
        self._check_open()

    def _check_open(self) -> None:
        if self._cancelled:
            raise RuntimeError(f"group {self._path()!r} was cancelled: make a new one")
        hooks = self._hooks
        if hooks.running is not SIMULATION or preempted_job():
            hooks.check_change()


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

    __slots__ = ()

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
            self._table.cancel_group(self)

    def __repr__(self) -> str:
        return f"<Group {self._path()!r} of {len(self._members or ())} tasks>"

    def _change(self, paused: bool, scale: Pace) -> None:
        if (paused, scale) != (self._paused, self._scale):
            self._table.change_group(self, paused, scale)


def require_threads(executor: Executor) -> None:
    """Refuse executors that would run the tasks on copies of the world."""
    process = sys.modules.get("concurrent.futures.process")
    interpreter = sys.modules.get("concurrent.futures.interpreter")
    if (
        (process is not None and isinstance(executor, process.ProcessPoolExecutor))
        or (interpreter is not None and isinstance(executor, interpreter.InterpreterPoolExecutor))
        or type(executor).__module__.startswith("distributed")
    ):
        hint = "tasks change the world in place, so give this one a job: spawn(..., executor=)"
        raise TypeError(checks.complaint("executor", executor, "a pool of threads", hint))
