"""Where tasks are added: what a schedule and a group share, and a group's own time."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from evenframe._base import checks
from evenframe._base.exact import GRAINS, plain, times_down, times_up
from evenframe._schedule.bucket import Bucket, Call
from evenframe._schedule.cadence import check_recipe, delay_of, known_recipe, options_of
from evenframe._schedule.periodic import Periodic
from evenframe._schedule.task import Task
from evenframe._schedule.timer import Timer

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from evenframe._schedule.engine import Engine

_DEEPEST = 100
_After = Task | str | Iterable[Task | str]


class Scope:
    """A schedule or one of its groups."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._seams = engine.seams
        self._buckets: dict[tuple[int, str, int], Bucket] = {}
        self._groups: dict[Group, None] = {}
        self._members: dict[Task, None] | None = None  # a schedule saves the memory
        self._parallel: Group | None = None  # the nearest group with an executor
        self._running = True  # neither it nor a group round it is paused
        self._pace = Fraction(1)  # its seconds for each of the schedule's
        self._cancelled = False
        self._depth = 0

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
                chosen, so that tasks spread evenly over the ticks.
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
        engine = self._engine
        if frames is not None or engine.unit != "tick":
            ticks = self._count(ticks, frames)
        recipe = (engine.unit, ticks, seconds, engine.ratio, stage, priority, cost)
        try:
            cadence, options = known_recipe(*recipe)
        except TypeError:  # perhaps only unhashable, which is no message for a user
            cadence, options = check_recipe(*recipe)
        if phase is not None:
            phase = checks.whole("phase", phase, hint="leave it out to have one chosen")
        if name is not None or after != ():
            options = engine.links.check(self, options, name, after)
        self._admit(fn)
        task = Periodic(self, fn, options, cadence, phase)
        if self._seams.journal is not None or options.name or options.after:
            self._added(task)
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
        engine = self._engine
        timed, delay = delay_of(engine.unit, self._count(ticks, frames), seconds)
        options = options_of(stage, priority, 1)
        if name is not None or after != ():
            options = engine.links.check(self, options, name, after)
        self._admit(fn)
        return self._added(Timer(self, fn, options, timed, delay))

    def group(self, name: str, *, executor: Executor | None = None) -> Group:
        """Make a nested scope, with a time of its own that can be paused, scaled and cancelled.

        With a `ThreadPoolExecutor`, its tasks run side by side and join before the tick goes on.
        They must then be independent: none may touch what another writes, or change the schedule.
        Each call makes a new group; the name is only a label. Groups nest 100 deep at most.
        """
        checks.text("name", name)
        checks.executor(executor)
        if executor is not None:
            _require_threads(executor)
        if self._depth >= _DEEPEST:
            raise ValueError(f"group {name!r} would nest over {_DEEPEST} deep: add it higher up")
        self._admit(self.group)
        return Group(self, name, executor)

    def _count(self, ticks: float | None, frames: float | None) -> float | None:
        """Return the count in this schedule's unit, and refuse one in the other unit."""
        if self._engine.unit == "tick":
            if frames is not None:
                raise TypeError(f"frames={frames!r} is for loop.frame_schedule: write ticks= here")
            return ticks
        if ticks is not None:
            raise TypeError(f"ticks={ticks!r} is for loop.schedule: write frames= here")
        return frames

    def _admit(self, fn: object) -> None:
        if not callable(fn):
            hint = "write every(guard.think), not every(guard.think())"
            raise TypeError(checks.complaint("fn", fn, "a function that takes dt", hint))
        if self._cancelled:
            raise RuntimeError(f"group {self._path()!r} was cancelled: make a new one")
        seams = self._seams
        if seams.outside or seams.refusal:
            seams.check_change()

    def _added(self, task: Task) -> Task:
        if self._seams.journal is not None:
            self._seams.journal.note(task._restore, None)
        if task._options.name or task._options.after:
            self._engine.links.arrive(task)
        return task

    def _path(self) -> str:
        return ""

    # The scope's own time, in grains, and its count of ticks; and back to the schedule's.

    def _now(self) -> int:
        return self._engine.time

    def _ticks(self) -> int:
        return self._engine.number

    def _root_time(self, time: int) -> int:
        return time

    def _root_tick(self, ticks: int) -> int:
        return ticks


def _require_threads(executor: Executor) -> None:
    """Refuse executors that would run the tasks on copies of the world."""
    process = sys.modules.get("concurrent.futures.process")
    copies = process is not None and isinstance(executor, process.ProcessPoolExecutor)
    if copies or type(executor).__module__.startswith("distributed"):
        hint = "tasks change the world in place, so give processes a job: spawn(..., executor=)"
        raise TypeError(checks.complaint("executor", executor, "a pool of threads", hint))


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
