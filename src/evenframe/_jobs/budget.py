"""`Budget`: where jobs, shares and groups are added, and a pass is made."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

from evenframe import _checks as checks
from evenframe._jobs.fair import WEIGHT_UNIT, weight_of
from evenframe._jobs.job import Job
from evenframe._jobs.live import LivePass, Spent
from evenframe._jobs.passes import STEP_NS
from evenframe._jobs.records import BudgetRecord
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.table import JobTable
from evenframe._jobs.weighted import Weighted
from evenframe._jobs.work import Steps, Work
from evenframe._state.failures import ErrorHandler, Failures, name_of
from evenframe._state.hooks import Hooks
from evenframe._state.mistakes import check_callback, check_handler
from evenframe._tasks.owners import Owner, starter
from evenframe._tasks.scope import Group
from evenframe._time.clock import TimeSource, check_clock
from evenframe._time.exact import NS

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
_DEEPEST = 100


class Budget(BudgetRecord, Weighted):
    """Shares a limited time fairly among long pieces of work.

    `loop.jobs` is one that the loop spends in each frame's slack. It also works alone, where
    each pass counts as a tick:

    >>> def search(goal):
    ...     for node in range(goal):
    ...         yield  # a step ends here
    ...     return f"found {goal}"
    >>> budget = Budget()
    >>> job = budget.spawn(search, 3, on_done=print)
    >>> spent = budget.spend(steps=10)
    found 3

    Args:
        clock: What `spend(seconds=)` reads. The system's by default.
        on_error: Gets each exception from a job, a share or an `on_done`. Without it, the first
            one propagates from the tick.
    """

    __slots__ = ("_busy", "_table")

    def __init__(
        self, clock: TimeSource | None = None, *, on_error: ErrorHandler | None = None
    ) -> None:
        check_handler(on_error)
        self._set_up(JobTable(Hooks(), Failures(on_error), check_clock(clock).now_ns))

    def _set_up(
        self,
        table: JobTable,
        above: Budget | None = None,
        name: str = "",
        weight: int = WEIGHT_UNIT,
    ) -> None:
        BudgetRecord.__init__(self, above, weight, table.take_serial(), name)
        self._table = table
        self._busy = False

    def spawn(
        self,
        fn: Callable[..., Generator[Any, None, T] | T],
        *args: Any,
        weight: float = 1,
        key: Hashable = None,
        on_done: Callable[[T], object] | None = None,
        deliver_in: int | None = None,
        executor: Executor | None = None,
        name: str | None = None,
        owner: Group | None = None,
        preempt: bool = False,
    ) -> Job[T]:
        """Start `fn(*args)`, a generator, as a job. Each `yield` ends a step.

        Args:
            fn: The generator function. Steps of about 0.1 ms fit any frame and cost little.
            *args: Its arguments.
            weight: Its part of the time beside the others in this budget.
            key: A live job of this budget with the same key is cancelled, and replaced.
            on_done: Gets the result, at the start of a tick.
            deliver_in: Deliver exactly this many ticks from now, on every machine, finishing by
                force if need be. The job may read only arguments that do not change.
            executor: Run it on threads, processes or a cluster, and not in slack.
            name: For errors and profiles.
            owner: A group of the schedule. The job pauses and ends with it.
            preempt: `fn` is a plain function, which is stopped when the slack ends and goes on in
                the next. It may read only what does not change, and may change nothing.
        """
        if not callable(fn) and isinstance(fn, Generator):
            raise TypeError(
                "spawn() takes the function and its arguments: write "
                f"spawn({name_of(fn)}, a, b), not spawn({name_of(fn)}(a, b))"
            )
        checks.function("fn", fn)
        if on_done is not None:
            checks.function("on_done", on_done, optional=True)
            check_callback(on_done, "result")
        if executor is not None:
            checks.executor(executor)
        units = WEIGHT_UNIT if type(weight) is int and weight == 1 else weight_of(weight)
        if name is not None:
            checks.text("name", name)
        try:
            hash(key)
        except TypeError:
            raise TypeError(checks.complaint("key", key, "hashable", "use a tuple")) from None
        table, deadline = self._table, None
        if deliver_in is None:
            table.hooks.check_portable("a job without deliver_in=", "pass deliver_in=")
        else:
            deadline = table.number + checks.whole("deliver_in", deliver_in, least=1)
        if table.hooks.journal is not None:
            for arg in args:
                if isinstance(arg, Iterator):
                    raise TypeError(
                        f"a rollback starts a job again, but {name_of(fn)}() would have used up "
                        f"its {type(arg).__name__}: pass a list or a tuple"
                    )
        if owner is not None:
            self._check_owner(owner)
        self._check_open()
        if preempt is not False and checks.flag("preempt", preempt):
            from evenframe._jobs import preempted  # loads threading, and the engine

            preempted.check(fn, executor)
            work: Work = preempted.Preempted(fn, args, table, sealed=deadline is not None)
        elif executor is None:
            work = Steps(fn, args)
        else:
            from evenframe._jobs.remote import Remote  # loads threading and futures

            work = Remote(fn, args, executor)
        job: Job[T] = Job(
            self, units, fn, args, work, name, key, on_done, table.number, deadline,
            owner or starter(table.hooks),
        )  # fmt: skip
        job._table = table
        table.add_job(job)
        return job

    def share(
        self,
        fn: Callable[[Grant], object],
        *,
        ticks: float = 1,
        phase: int | None = None,
        weight: float = 1,
        needs: float | None = None,
        name: str | None = None,
    ) -> Share:
        """Call `fn(grant)` once in every `ticks` ticks, with a part of the pass to use.

        Time that it leaves unused goes to the others, and time beyond its grant is a debt. With
        `needs`, it waits for a pass that has that many seconds left, and is granted them.

        >>> budget = Budget()
        >>> def plan(grant):
        ...     moves = 0
        ...     while not grant.expired():
        ...         moves += 1
        ...     print(moves)
        >>> shares = [budget.share(plan, weight=weight) for weight in (3, 1)]
        >>> spent = budget.spend(steps=100)
        75
        25
        """
        checks.function("fn", fn)
        check_callback(fn, "grant")
        units = weight_of(weight)
        needs_ns = 0 if needs is None else checks.duration_ns("needs", needs)
        label = "" if name is None else checks.text("name", name)
        self._table.hooks.check_portable("a share", "use a task, or a job with deliver_in=")
        self._check_period(ticks, phase)
        share = Share(self, units, fn, needs_ns, label)
        share._table = self._table
        self._table.add_share(share, ticks, phase)
        return share

    def group(
        self, name: str, *, weight: float = 1, ticks: float = 1, phase: int | None = None
    ) -> Budget:
        """Make a nested budget, which competes as one however much work it holds.

        With `ticks`, it gets time only once in that many ticks, or else when the group round it
        next does. Each call makes a new group; the name is only a label.
        Groups nest 100 deep at most.
        """
        checks.text("name", name)
        units = weight_of(weight)
        if self._depth >= _DEEPEST:
            raise ValueError(f"group {name!r} would nest over {_DEEPEST} deep: add it higher up")
        self._check_period(ticks, phase)
        group = Budget.__new__(Budget)
        group._set_up(self._table, self, name, units)
        self._table.add_group(group, ticks, phase)
        return group

    def spend(self, *, seconds: float | None = None, steps: int | None = None) -> Spent:
        """Make one pass, which counts as a tick, and then deliver what has finished.

        A pass of `steps` never reads the clock, so it does the same on every machine.
        """
        since_ns = self._table.now_ns() if steps is None else None  # the checks take time too
        if (seconds is None) == (steps is None):
            raise TypeError(f"spend() takes seconds= or steps=, not {seconds!r} and {steps!r}")
        if steps is None:
            length_ns = checks.duration_ns("seconds", seconds)
        else:
            length_ns = checks.whole("steps", steps) * STEP_NS
        table = self._table
        if self._above is not None:
            raise RuntimeError(f"group {self._name!r} gets time from its parent: spend that one")
        if self._busy:
            raise RuntimeError("spend() was called from this budget's own work: yield instead")
        self._busy = True
        try:
            spending = LivePass(table, self, length_ns, since_ns)
            table.begin_tick()
            for _ in spending.run():
                pass
            table.deliver()
        except BaseException as error:
            table.failures.mention(error)
            raise
        finally:
            self._busy = False
        table.failures.raise_first()
        return spending.report()

    def cancel(self) -> None:
        """Cancel all of its jobs, shares and groups. Nothing can be added to a group afterwards."""
        if not self._cancelled:
            self._table.hooks.check_change()
            self._table.cancel_all(self)

    def __repr__(self) -> str:
        return f"<Budget {self._name!r} of {self._pending} jobs>"

    @property
    def name(self) -> str:
        """A group's label."""
        return self._name

    @property
    def pending(self) -> int:
        """Jobs here and in its groups that have been neither delivered nor cancelled."""
        return self._pending

    @property
    def oldest(self) -> Job[Any] | None:
        """The pending job that was spawned first."""
        return cast("Job[Any] | None", self._oldest())

    @property
    def refused(self) -> int:
        """How many jobs its `max_jobs` has turned away."""
        return self._refused

    @property
    def floor(self) -> float:
        """Seconds a frame that a group gets first while it has work, even with no slack: 0.

        For work that the player waits for. A frame that has no room for it is late.
        """
        return (self._floor_ns or 0) / NS

    @floor.setter
    def floor(self, seconds: float) -> None:
        floor_ns = checks.duration_ns("floor", seconds)
        if self._above is None:
            raise RuntimeError("only a group has a floor here: pass the time to spend(seconds=)")
        self._table.set_floor(self, floor_ns)

    @property
    def max_jobs(self) -> int:
        """The most `pending` jobs: a million at first. One more comes back `"refused"`."""
        return self._max_jobs

    @max_jobs.setter
    def max_jobs(self, value: int) -> None:
        self._table.set_limit(self, "_max_jobs", checks.whole("max_jobs", value, least=1))

    @property
    def max_started(self) -> int | None:
        """The most of its own jobs that may be under way, to bound memory. `None` at first.

        The others start in the order of spawning. Groups have their own cap, and `deliver_in`
        jobs have none.
        """
        return None if self._max_started == checks.LARGEST else self._max_started

    @max_started.setter
    def max_started(self, value: int | None) -> None:
        most = checks.LARGEST if value is None else checks.whole("max_started", value, least=1)
        self._table.set_limit(self, "_max_started", most)

    @property
    def max_wait(self) -> int:
        """Passes after which work that fits nowhere runs anyway: 8. One value for all groups."""
        return self._table.fitting.max_wait

    @max_wait.setter
    def max_wait(self, value: int) -> None:
        self._table.fitting.max_wait = checks.whole("max_wait", value, least=1)

    @property
    def worker_timeout(self) -> float:
        """Seconds that a tick waits for an executor's `deliver_in` job before failing it: 30.

        One value for all groups.
        """
        return self._table.worker_timeout

    @worker_timeout.setter
    def worker_timeout(self, value: float) -> None:
        self._table.worker_timeout = min(float(checks.positive("worker_timeout", value)), 1e6)

    def _check_open(self) -> None:
        if self._cancelled:
            raise RuntimeError(f"group {self._name!r} was cancelled: make a new one")
        self._table.hooks.check_change()

    def _check_owner(self, owner: object) -> None:
        if not isinstance(owner, Owner):
            fix = "make one with loop.schedule.group(name)"
            raise TypeError(checks.complaint("owner", owner, "a group of a schedule", fix))
        if owner._cancelled:
            raise RuntimeError(f"the owner {owner!r} was cancelled: make a new group")
        hooks = self._table.hooks
        if hooks.in_loop and self._table.unit == "tick" and owner._hooks is not hooks:
            raise ValueError(
                f"the owner {owner!r} is outside this loop's simulation, so a replay would not "
                "pause or end the job with it: use a group of loop.schedule, or loop.frame_jobs"
            )

    def _check_period(self, ticks: object, phase: object) -> None:
        checks.number("ticks", ticks, least=1)
        if phase is not None:
            checks.whole("phase", phase)
        self._check_open()
