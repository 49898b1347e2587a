"""Where tasks are added: what a schedule and a group share."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, Never

from evenframe._base import checks
from evenframe._base.exact import GRAINS
from evenframe._base.handles import Handle
from evenframe._base.mistakes import check_callback, refuse_unnamed
from evenframe._base.running import SIMULATION
from evenframe._schedule.bucket import Bucket, Call
from evenframe._schedule.cadence import check_recipe, delay_of, known_recipe, options_of
from evenframe._schedule.periodic import Periodic
from evenframe._schedule.task import Task
from evenframe._schedule.timer import Timer

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from evenframe._schedule.engine import Engine
    from evenframe._schedule.group import Group

_DEEPEST = 100
_After = Task | str | Iterable[Task | str]


class Scope(Handle):
    """A schedule or one of its groups."""

    # A mistyped setting raises, where it would make a new attribute and do nothing.
    __slots__ = (
        "__weakref__", "_buckets", "_cancelled", "_depth", "_engine", "_groups", "_members",
        "_pace", "_parallel", "_running", "_seams",
    )  # fmt: skip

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
        engine = self._engine
        if _unnamed:
            refuse_unnamed("every", engine.unit, fn, _unnamed)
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
        engine = self._engine
        if _unnamed:
            refuse_unnamed("once", engine.unit, fn, _unnamed)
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
        from evenframe._schedule.group import Group  # which is a Scope in its turn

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
        check_callback(fn, "dt")
        if self._cancelled:
            raise RuntimeError(f"group {self._path()!r} was cancelled: make a new one")
        seams = self._seams
        if seams.running is not SIMULATION:
            seams.check_change()

    def _added(self, task: Task) -> Task:
        if self._seams.journal is not None:
            self._seams.journal.note(task._restore, None)
        if task._options.name or task._options.after:
            self._engine.links.arrive(task)
        return task

    def _in_loop(self) -> bool:
        return self._seams.in_loop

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
