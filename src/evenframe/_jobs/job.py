"""`Job`: a piece of long work, from `spawn` until it is delivered or cancelled."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from evenframe._jobs.member import Member
from evenframe._jobs.work import Work
from evenframe._state.hooks import Hooks
from evenframe._state.record import derived, fixed
from evenframe._state.record import state as saved  # a job has a `state` of its own
from evenframe._tasks.heap import Queued
from evenframe._tasks.owners import Cancelled, Owner, Waitable, in_script
from evenframe._time import turns

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget

T = TypeVar("T")
State = Literal["waiting", "running", "done", "failed", "cancelled", "refused"]


class Job(Member, Waitable, Generic[T]):
    """Long work that runs a step at a time, made by `Budget.spawn`. It can be awaited.

    >>> from evenframe import Budget
    >>> def count(to):
    ...     yield from range(to)
    ...     return "counted"
    >>> budget = Budget()
    >>> job = budget.spawn(count, 5)
    >>> spent = budget.spend(steps=3)
    >>> job.state, job.best
    ('running', 2)
    >>> spent = budget.spend(steps=3)
    >>> job.result()
    'counted'
    """

    _parent: Budget = fixed("budget")
    _key: Hashable = fixed("key")
    _owner: Owner | None = fixed("owner")
    _born: int = fixed("born")  # a tick
    # It keeps these three while it is live, so that it can start again.
    _fn: Callable[..., Any] | None = saved("function")
    _args: tuple[Any, ...] = saved("arguments")
    _on_done: Callable[[Any], object] | None = saved("on done")
    _deadline: int | None = saved("deadline")  # the tick that `deliver_in` names
    _live: bool = saved("live", default=False)  # accepted, and neither delivered nor cancelled
    _state: State = saved("state", default="waiting")
    _result: Any = saved("result", default=None)
    _error: Exception | None = saved("error", default=None)
    _best: Any = saved("best", default=None)  # taken over from its work when it ends
    _kind: str = saved("kind", default="")  # the same for all jobs of one function
    _rank: int = saved("rank", default=0)  # its order under `max_started`
    _overruns: int = saved("overruns", default=0, undone=False)

    _work: Work = derived()
    _waiters: tuple[Callable[[], None], ...] = derived()  # called when it stops being live
    _paused: bool = derived(default=False)  # with its owner
    _place: Any = derived(default=None)  # belongs to the queue
    _ticket: Ticket | None = derived(default=None)  # while `max_started` holds it back
    _step_ns: int | None = derived(default=None)  # what its next step is expected to cost
    _peak_ns: int = derived(default=0)  # the costliest step seen in its latest time slice

    @property
    def state(self) -> State:
        """`"waiting"`, `"running"`, `"done"`, `"failed"`, `"cancelled"` or `"refused"`.

        A `deliver_in` job is waiting until it is delivered, however far it has come.
        """
        return "waiting" if self._sealed else self._state

    @property
    def done(self) -> bool:
        """Whether it has ended, in whichever way."""
        return self.state not in ("waiting", "running")

    @property
    def best(self) -> Any:
        """The last value that it yielded, or `None`. A bare `yield` leaves it as it is.

        It is `None` on an executor, and until a `deliver_in` job is delivered.
        """
        return self._best if self._sealed or not self._live else self._work.best

    @property
    def age(self) -> int:
        """Ticks since it was spawned."""
        return self._table.number - self._born

    @property
    def overruns(self) -> int:
        """How many passes one of its steps has run past the end of."""
        return self._overruns

    def result(self) -> T:
        """Return what it returned, or raise what it raised. Never waits.

        Raises `RuntimeError` if it is unfinished, or was cancelled or refused.
        """
        state = self.state
        if state == "failed" and self._error is not None:
            raise self._error
        if state != "done":
            hint = "" if self.done else "; test job.done first, or pass on_done="
            kind = Cancelled if state == "cancelled" else RuntimeError
            raise kind(f"job {self._name!r} has no result, for it is {state}{hint}")
        result: T = self._result
        return result

    def cancel(self) -> None:
        """End it now, and run its `finally`. `on_done` is not called, even if it had finished."""
        if self._live:
            self._table.hooks.check_change()
            self._table.cancel(self)

    def why(self) -> str:
        """Say in a few words why it has not run, for a person to read."""
        table = self._table
        if not self._live:
            return f"ended: {self._state}"
        if table.is_paused():
            return "paused with the game"
        if self._paused:
            return "paused with its owner"
        if not self._unfinished:
            return f"finished: not due until {table.unit} {self._deadline or table.number + 1}"
        if self._ticket is not None:
            return f"waiting to start: max_started is {self._parent._max_started}"
        return self._work.why() or self._why_waiting(
            table.fitting.need_ns(self), in_debt=table.queue.in_debt(self)
        )

    def __await__(self) -> Generator[Any, None, T]:
        """Wait for its delivery. Cancelling the waiter cancels the job, and the other way round."""
        if in_script():
            while self._live:
                yield self
            return self.result()
        if self._live:
            if self._table.driving_task is (turns.current_task() or self):
                raise RuntimeError(
                    f"job {self._name!r} cannot finish while the loop's own task awaits it: "
                    "await it in another task, test job.done on each frame, or pass on_done="
                )
            ended = turns.new_event()
            self._add_waiter(ended.set)
            try:
                yield from ended.wait().__await__()
            finally:
                self._remove_waiter(ended.set)
                if self._live and not self._waiters and self._table.hooks.may_change():
                    self.cancel()
        if self._state == "cancelled" and not turns.under_trio():  # whose own cannot be raised
            import asyncio  # slow to import, and few games need it

            raise asyncio.CancelledError(f"job {self._name!r} was cancelled")
        return self.result()

    def __repr__(self) -> str:
        return f"<Job {self._name!r}: {self.why()}>"

    @property
    def _unfinished(self) -> bool:
        return self._state == "running" or self._state == "waiting"

    @property
    def _sealed(self) -> bool:
        """Whether its progress is hidden, since that differs from one machine to the next."""
        return self._live and self._deadline is not None

    def _label(self) -> tuple[str, str]:
        return self._name, self._parent._path

    # For its owner, and for the scripts that await it

    @property
    def _hooks(self) -> Hooks:
        return self._table.hooks

    def _owner_changed(self) -> None:
        self._table.follow_owner(self)


class Ticket(Queued):
    """A job's entry in a heap of jobs that are held back."""

    __slots__ = ("job",)

    def __init__(self, job: Job[Any]) -> None:
        self.job, self._serial = job, job._serial

    def __lt__(self, other: object) -> bool:  # a job's stale ticket can tie with its valid one
        return False
