"""`Budget`: where a game adds jobs, shares and groups. It checks them, and the table files them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from evenframe import _checks as checks
from evenframe._checks import check_callback, check_handler, name_of
from evenframe._jobs.job import Job, Ticket
from evenframe._jobs.live import LivePass, Spent
from evenframe._jobs.member import WEIGHT_UNIT, Member, weight_of
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.table import JobTable
from evenframe._jobs.work import STEP_NS, Steps, Work
from evenframe._state.failures import ErrorHandler, Failures
from evenframe._state.hooks import Hooks
from evenframe._state.record import derived, fixed, state
from evenframe._tasks.heap import LazyHeap
from evenframe._tasks.owners import SERIAL, Owner, starter
from evenframe._tasks.scope import Group
from evenframe._tasks.task import Task
from evenframe._time.clock import TimeSource, check_clock
from evenframe._time.exact import NS

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
DEEPEST = 100
"""How deep groups may nest. A pass goes through them by recursion."""


class Budget(Member):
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

    __slots__ = ("__weakref__",)
    _is_group = True

    _parent: Budget | None = fixed("parent")  # a group is a budget that has one
    _path: str = fixed("path")  # such as "red/scouts", for profiles
    _depth: int = fixed("depth")
    _cancelled: bool = state("cancelled", default=False)
    _max_jobs: int = state("max jobs", default=1_000_000)
    _max_started: int = state("max started", default=checks.LARGEST)
    _refused: int = state("refused", default=0)
    # These two decide only who gets time, on which no result of a network game depends.
    _open: bool = state("open", default=True, undone=False)  # a group with `ticks=` is due
    _floor_ns: int | None = state("floor", default=None, undone=False)

    _timer: Task | None = derived(default=None)  # opens a group with `ticks=`
    _groups: dict[Budget, None] = derived(factory=dict)
    _shares: dict[Share, None] = derived(factory=dict)
    _due: dict[Share | Budget, None] = derived(factory=dict)  # shares, and groups that hold such
    _jobs: OrderedDict[Job[Any], None] = derived(factory=OrderedDict)  # oldest first
    _shuffled: bool = derived(default=False)  # a rollback has put old jobs behind newer ones
    _keys: dict[Hashable, Job[Any]] = derived(factory=dict)
    _started: dict[Job[Any], None] = derived(factory=dict)  # those that `max_started` counts
    _unstarted: LazyHeap[Ticket] = derived(factory=LazyHeap)  # and those that it holds back
    _pending: int = derived(default=0)

    def __init__(
        self, clock: TimeSource | None = None, *, on_error: ErrorHandler | None = None
    ) -> None:
        check_handler(on_error)
        self._set_up(JobTable(Hooks(), Failures(on_error), check_clock(clock).now_ns))

    def _set_up(
        self,
        table: JobTable,
        parent: Budget | None = None,
        name: str = "",
        weight: int = WEIGHT_UNIT,
    ) -> None:
        self._blank()
        self._table, self._parent, self._name, self._weight = table, parent, name, weight
        self._serial = table.take_serial()
        self._path = f"{parent._path}/{name}" if parent is not None and parent._path else name
        self._depth = 0 if parent is None else parent._depth + 1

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
            key: A live job of this budget with the same key is cancelled, and this one takes its
                place in the queue. Any value that can be a dict's key will do.
            on_done: Gets the result at the start of a tick, or with no loop at the end of `spend`.
            deliver_in: Deliver exactly this many ticks from now, on every machine, finishing by
                force if need be. The job may read only arguments that do not change.
            executor: Run it on threads, processes or a cluster, and not in slack.
            name: For errors and profiles.
            owner: A group of the schedule. The job pauses and ends with it.
            preempt: `fn` is a plain function, which is stopped when the slack ends and goes on in
                the next. It may read only what does not change, and may change nothing.
        """
        if not callable(fn):
            if isinstance(fn, Generator):
                raise TypeError(
                    "spawn() takes the function and its arguments: write "
                    f"spawn({name_of(fn)}, a, b), not spawn({name_of(fn)}(a, b))"
                )
            checks.function("fn", fn)
        if on_done is not None:
            if not callable(on_done):
                checks.function("on_done", on_done)
            check_callback(on_done, "result")
        try:
            hash(key)
        except TypeError:
            raise TypeError(checks.complaint("key", key, "hashable", "use a tuple")) from None
        table, deadline = self._table, None
        if deliver_in is not None:
            deadline = table.number + checks.whole("deliver_in", deliver_in, least=1)
        if table.hooks.journal is not None:
            self._check_can_roll_back(fn, args, deadline)
        if owner is not None:
            self._check_owner(owner)
        job: Job[T] = Job.__new__(Job)
        job._blank()
        job._weight = weight_of(weight)
        job._name = (name is not None and checks.text("name", name)) or name_of(fn)
        self._check_open()
        if executor is None and preempt is False:
            job._work = Steps(fn, args)
        else:
            job._work = self._other_work(fn, args, executor, preempt, deadline)
        job._table, job._parent, job._key, job._waiters = table, self, key, ()
        job._fn, job._args, job._on_done, job._kind = fn, args, on_done, job._work.kind
        job._born, job._deadline, job._owner = table.number, deadline, owner or starter(table.hooks)
        table.add_job(job)
        return job

    def _other_work(
        self, fn: Any, args: tuple[Any, ...], executor: Any, preempt: bool, deadline: int | None
    ) -> Work:
        """Return work that runs on other threads. Most games never import what that needs."""
        from evenframe._jobs import preempted, remote

        checks.executor(executor)
        if checks.flag("preempt", preempt):
            preempted.check(fn, executor)
            return preempted.Preempted(fn, args, self._table, sealed=deadline is not None)
        return Steps(fn, args) if executor is None else remote.Remote(fn, args, executor)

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
        share, table = Share(), self._table
        share._blank()
        share._table, share._parent, share._fn, share._weight = table, self, fn, weight_of(weight)
        share._needs_ns = 0 if needs is None else checks.duration_ns("needs", needs)
        share._name = (name is not None and checks.text("name", name)) or name_of(fn)
        table.hooks.check_portable("a share", "use a task, or a job with deliver_in=")
        self._check_period(ticks, phase)
        share._serial = table.take_serial()
        table.add_share(share, ticks, phase)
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
        if self._depth >= DEEPEST:
            raise ValueError(f"group {name!r} would nest over {DEEPEST} deep: add it higher up")
        self._check_period(ticks, phase)
        group = Budget.__new__(Budget)
        group._set_up(self._table, self, name, units)
        self._table.add_group(group, ticks, phase)
        return group

    def spend(self, *, seconds: float | None = None, steps: int | None = None) -> Spent:
        """Make one pass, which counts as a tick, and then deliver what has finished.

        A pass of `steps` never reads the clock, so it does the same on every machine. For a share,
        a step is 0.1 ms of `grant.seconds`, or one call of `grant.expired()`.
        """
        since_ns = self._table.now_ns() if steps is None else None  # the checks take time too
        if (seconds is None) == (steps is None):
            raise TypeError(f"spend() takes seconds= or steps=, not {seconds!r} and {steps!r}")
        if steps is None:
            length_ns = checks.duration_ns("seconds", seconds)
        else:
            length_ns = checks.whole("steps", steps) * STEP_NS
        table = self._table
        if self._parent is not None:
            raise RuntimeError(f"group {self._name!r} gets time from its parent: spend that one")
        if table.spending:
            raise RuntimeError("spend() was called from this budget's own work: yield instead")
        table.spending = True
        try:
            table.follow_rules(table.hooks.rules)
            spending = LivePass(self, length_ns, since_ns)
            table.begin_tick()
            for _ in spending.run():
                pass
            table.deliver()
        except BaseException as error:
            table.failures.mention(error)
            raise
        finally:
            table.spending = False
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
    def pending(self) -> int:
        """Jobs here and in its groups that have been neither delivered nor cancelled."""
        return self._pending

    @property
    def oldest(self) -> Job[Any] | None:
        """The pending job that was spawned first."""
        if self._shuffled:
            self._jobs, self._shuffled = OrderedDict.fromkeys(sorted(self._jobs, key=SERIAL)), False
        firsts = [group.oldest for group in self._groups if group._pending]
        return min(filter(None, [*firsts, next(iter(self._jobs), None)]), key=SERIAL, default=None)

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
        if self._parent is None:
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

    def _chain(self) -> Iterator[Budget]:
        """Yield it, and then the budgets round it."""
        budget: Budget | None = self
        while budget is not None:
            yield budget
            budget = budget._parent

    def _closed_group(self) -> Budget | None:
        """Return the nearest group, from this one up, that is not due."""
        return next((budget for budget in self._chain() if not budget._open), None)

    def _check_can_roll_back(self, fn: object, args: tuple[Any, ...], deadline: int | None) -> None:
        if deadline is None:
            self._table.hooks.check_portable("a job without deliver_in=", "pass deliver_in=")
        for arg in args:
            if isinstance(arg, Iterator):
                raise TypeError(
                    f"a rollback starts a job again, but {name_of(fn)}() would have used up "
                    f"its {type(arg).__name__}: pass a list or a tuple"
                )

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
