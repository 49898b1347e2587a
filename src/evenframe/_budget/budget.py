"""`Budget`: where jobs, shares and groups are added, and a pass is made."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Generator, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from evenframe._base import checks
from evenframe._base.clock import TimeSource, check_clock
from evenframe._base.failures import ErrorHandler, Failures, name_of
from evenframe._base.mistakes import check_callback, check_handler
from evenframe._base.seams import Seams
from evenframe._budget.fair import DEFAULT_WEIGHT, weight_of
from evenframe._budget.job import Job
from evenframe._budget.ledger import Ledger
from evenframe._budget.limits import Limits
from evenframe._budget.share import Grant, Share
from evenframe._budget.spending import STEP_NS, Pass, Spent

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from evenframe._schedule.task import Task

T = TypeVar("T")
_DEEPEST = 100


def _steps_of(fn: Callable[..., Any], args: tuple[Any, ...]) -> Generator[Any, None, Any]:
    steps = fn(*args)
    if isinstance(steps, Generator):
        return steps
    if isinstance(steps, Coroutine):
        steps.close()  # or Python would add a warning that hides the cause
    raise TypeError(
        f"fn must be a generator function, but {name_of(fn)}() returned {type(steps).__name__}: "
        "write it with def, and put a yield wherever it may be interrupted"
    )


class Budget(Limits):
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

    __slots__ = ("_cancelled", "_depth", "_name", "_path", "_timer")

    def __init__(
        self, clock: TimeSource | None = None, *, on_error: ErrorHandler | None = None
    ) -> None:
        check_handler(on_error)
        self._set_up(Ledger(Seams(), Failures(on_error), check_clock(clock).now_ns))

    def _set_up(
        self,
        ledger: Ledger,
        above: Budget | None = None,
        name: str = "",
        weight: int = DEFAULT_WEIGHT,
    ) -> None:
        Limits.__init__(self, ledger, above, weight)
        self._name = name
        self._path: str = f"{above._path}/{name}" if above is not None and above._path else name
        self._depth: int = 0 if above is None else above._depth + 1
        self._timer: Task | None = None
        self._cancelled = False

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
    ) -> Job[T]:
        """Start `fn(*args)`, a generator, as a job. Each `yield` ends a step.

        Args:
            fn: The generator function. Steps of about 0.1 ms fit any frame and cost little.
            *args: Its arguments.
            weight: Its claim on time beside the others in this budget.
            key: A live job of this budget with the same key is cancelled, and replaced.
            on_done: Gets the result, at the start of a tick.
            deliver_in: Deliver exactly this many ticks from now, on every machine, finishing by
                force if need be. The job may read only arguments that do not change.
            executor: Run it on threads, processes or a cluster, and not in slack.
            name: For errors and profiles.
        """
        if isinstance(fn, Generator):
            raise TypeError(
                "spawn() takes the function and its arguments: write "
                f"spawn({name_of(fn)}, a, b), not spawn({name_of(fn)}(a, b))"
            )
        checks.function("fn", fn)
        checks.function("on_done", on_done, optional=True)
        check_callback(on_done, "result")
        checks.executor(executor)
        units = DEFAULT_WEIGHT if type(weight) is int and weight == 1 else weight_of(weight)
        job: Job[T] = Job(
            self, units, fn, args, None if name is None else checks.text("name", name)
        )
        try:
            replaced = self._keys.get(key)
        except TypeError:
            raise TypeError(checks.complaint("key", key, "hashable", "use a tuple")) from None
        ledger = self._ledger
        if deliver_in is None:
            ledger.seams.check_portable("a job without deliver_in=", "pass deliver_in=")
        else:
            job._deadline = ledger.number + checks.whole("deliver_in", deliver_in, least=1)
        self._check_open()
        if executor is None:
            job._steps = _steps_of(fn, args)
        else:
            from evenframe._budget.remote import Remote  # loads threading and futures

            job._remote = Remote(executor)
        while replaced is not None:  # its `finally` may spawn under the same key
            ledger.cancel(replaced)
            replaced = self._keys.get(key)
        if self._cancelled or self._is_full():  # that `finally` may have cancelled the group, too
            job._state = "cancelled" if self._cancelled else "refused"
            job._steps, job._fn, job._args = None, None, ()
            return job
        job._serial, job._key, job._on_done = next(ledger.serials), key, on_done
        ledger.admit(job)
        self._undo_with(ledger.cancel, job)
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
        self._ledger.seams.check_portable("a share", "use a task, or a job with deliver_in=")
        self._check_cadence(ticks, phase)
        share = Share(self, units, fn, needs_ns, label)
        share._timer = self._ledger.cadences.every(share._fall_due, ticks=ticks, phase=phase)
        self._shares[share] = None
        self._ledger.claims[share._serial] = share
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
        self._check_cadence(ticks, phase)
        group = Budget.__new__(Budget)
        group._set_up(self._ledger, self, name, units)
        group._attach(ticks, phase)
        self._undo_with(group._detach)
        return group

    def spend(self, *, seconds: float | None = None, steps: int | None = None) -> Spent:
        """Make one pass, which counts as a tick, and then deliver what has finished.

        A pass of `steps` never reads the clock, so it does the same on every machine.
        """
        since_ns = self._ledger.now_ns() if steps is None else None  # the checks take time too
        if (seconds is None) == (steps is None):
            raise TypeError(f"spend() takes seconds= or steps=, not {seconds!r} and {steps!r}")
        if steps is None:
            length_ns = checks.duration_ns("seconds", seconds)
        else:
            length_ns = checks.whole("steps", steps) * STEP_NS
        ledger = self._ledger
        if self._above is not None:
            raise RuntimeError(f"group {self._name!r} gets time from its parent: spend that one")
        if ledger.busy:
            raise RuntimeError("spend() was called from this budget's own work: yield instead")
        ledger.busy = True
        try:
            spending = Pass(self, length_ns, since_ns=since_ns)
            ledger.begin_tick()
            for _ in spending.run():
                pass
            ledger.deliver()
        except BaseException as error:
            ledger.failures.mention(error)
            raise
        finally:
            ledger.busy = False
        ledger.failures.raise_first()
        return spending.report()

    def cancel(self) -> None:
        """Cancel all of its jobs, shares and groups. Nothing can be added to a group afterwards."""
        if self._cancelled:
            return
        self._ledger.seams.check_change()
        if self._above is not None:
            timer = self._timer
            cadence = (1, None) if timer is None else (timer.period, timer.phase)
            self._undo_with(self._attach, *cadence)
            self._detach()
        self._lobby.clear()  # so that none starts in a place that another frees
        claims: list[Any] = [*self._groups, *self._shares, *self._jobs]
        for claim in sorted(claims, key=lambda claim: claim._serial):
            claim.cancel()

    def __repr__(self) -> str:
        return f"<Budget {self._name!r} of {self._pending} jobs>"

    @property
    def name(self) -> str:
        """A group's label."""
        return self._name

    def _in_loop(self) -> bool:
        return self._ledger.seams.in_loop

    def _check_open(self) -> None:
        if self._cancelled:
            raise RuntimeError(f"group {self._name!r} was cancelled: make a new one")
        self._ledger.seams.check_change()

    def _check_cadence(self, ticks: object, phase: object) -> None:
        checks.number("ticks", ticks, least=1)
        if phase is not None:
            checks.whole("phase", phase)
        self._check_open()

    def _attach(self, ticks: float, phase: int | None) -> None:
        assert self._above is not None
        self._cancelled = False
        self._above._groups[self] = None
        if ticks != 1:
            self._open = False
            self._dequeue()  # a rollback has brought its jobs back first
            self._timer = self._ledger.cadences.every(self._fall_due, ticks=ticks, phase=phase)

    def _detach(self) -> None:
        assert self._above is not None
        self._cancelled = True
        del self._above._groups[self]
        if self._timer is not None:
            self._timer.cancel()

    def _fall_due(self, dt: float) -> None:
        if not self._open:
            self._open = True
            self._ledger.opened.append((self, self._ledger.fitting.passes))
            if self._queue.size:
                self._enqueue()
