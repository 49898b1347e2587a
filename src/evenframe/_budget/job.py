"""`Job`, the handle on a piece of long work, and running its steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Hashable
from itertools import repeat
from operator import length_hint
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from evenframe._base import checks
from evenframe._base.failures import name_of
from evenframe._budget.fair import Claim

if TYPE_CHECKING:
    from evenframe._budget.budget import Budget
    from evenframe._budget.remote import Remote

T = TypeVar("T")
State = Literal["waiting", "running", "done", "failed", "cancelled", "refused"]


class Needs:
    """`yield Needs(seconds=0.003)` holds a job's next step until a pass has that much left."""

    __slots__ = ("_ns",)

    def __init__(self, *, seconds: float) -> None:
        self._ns = checks.duration_ns("seconds", seconds)


class Job(Claim, Generic[T]):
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

    __slots__ = (
        "_args", "_best", "_born", "_deadline", "_error", "_fn", "_key", "_live", "_name",
        "_needs_ns", "_on_done", "_overruns", "_peak_ns", "_remote", "_result", "_state",
        "_step_ns", "_steps", "_stop_ns", "_waiters",
    )  # fmt: skip
    _above: Budget

    def __init__(
        self,
        budget: Budget,
        weight: int,
        fn: Callable[..., Any],
        args: tuple[Any, ...],
        name: str | None,
    ) -> None:
        super().__init__(budget, weight, 0)
        self._fn: Callable[..., Any] | None = fn
        self._args = args
        self._name = name or name_of(fn)
        self._key: Hashable = None
        self._on_done: Callable[[T], object] | None = None
        self._steps: Generator[Any, None, T] | None = None
        self._remote: Remote | None = None
        self._born = budget._ledger.number
        self._deadline: int | None = None  # the tick that `deliver_in` names
        self._state: State = "waiting"
        self._live = False  # accepted, and neither delivered nor cancelled
        self._best: Any = None
        self._result: Any = None
        self._error: Exception | None = None
        self._waiters: tuple[Callable[[], None], ...] = ()
        self._needs_ns = self._overruns = 0
        self._step_ns: int | None = None  # what the next step is expected to cost
        self._peak_ns = 0  # the costliest step seen in the latest turn
        self._stop_ns: float = 0  # when the running turn ends

    @property
    def name(self) -> str:
        """The `name=` that it was given, or else its function's name."""
        return self._name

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
        return None if self._sealed else self._best

    @property
    def age(self) -> int:
        """Ticks since it was spawned."""
        return self._above._ledger.number - self._born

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
            raise RuntimeError(f"job {self._name!r} has no result, for it is {state}{hint}")
        result: T = self._result
        return result

    def cancel(self) -> None:
        """End it now, and run its `finally`. `on_done` is not called, even if it had finished."""
        if self._live:
            ledger = self._above._ledger
            ledger.seams.check_change()
            ledger.cancel(self)

    def why(self) -> str:
        """Say in a few words why it has not run, for a person to read."""
        budget = self._above
        if not self._live:
            return f"ended: {self._state}"
        if budget._ledger.is_paused():
            return "paused with the game"
        if self._state not in ("waiting", "running"):
            ledger = budget._ledger
            return f"finished: not due until {ledger.unit} {self._deadline or ledger.number + 1}"
        if self in budget._lobby:
            return f"waiting to start: max_started is {budget.max_started}"
        if self._remote is not None:
            return "on its executor"
        return budget._ledger.why(self, budget._ledger.fitting.need_ns(self))

    def __await__(self) -> Generator[Any, None, T]:
        """Wait for its delivery. Cancelling the waiter cancels the job, and the other way round."""
        import asyncio  # slow to import, and few games need it

        if self._live:
            if self._above._ledger.driving_task is (asyncio.current_task() or self):
                raise RuntimeError(
                    f"job {self._name!r} cannot finish while the loop's own task awaits it: "
                    "await it in another task, test job.done on each frame, or pass on_done="
                )
            ended = asyncio.Event()
            wake = ended.set
            self._waiters += (wake,)
            try:
                yield from ended.wait().__await__()
            finally:
                self._waiters = tuple(other for other in self._waiters if other is not wake)
                if self._live and not self._waiters and self._above._ledger.seams.may_change():
                    self.cancel()
        if self._state == "cancelled":
            raise asyncio.CancelledError(f"job {self._name!r} was cancelled")
        return self.result()

    def __repr__(self) -> str:
        return f"<Job {self._name!r}: {self.why()}>"

    def _label(self) -> tuple[str, str]:
        return self._name, self._above._path

    @property
    def _sealed(self) -> bool:
        """Whether its progress is hidden, since it differs from one machine to the next."""
        return self._live and self._deadline is not None

    def _run(self, now_ns: Callable[[], int], start_ns: int, stop_ns: int, most: int) -> _Turn:
        """Take steps until the clock passes `stop_ns`: at least one, and no more than `most`."""
        generator = self._steps
        assert generator is not None
        self._state, self._stop_ns, self._needs_ns = "running", stop_ns, 0
        last_ns = end_ns = start_ns
        allowed = repeat(None, most)  # counts the steps without making an int for each
        try:
            for _ in allowed:  # the hot loop: a step, and a reading of the clock
                last_ns = end_ns
                value = next(generator)
                if value is not None:
                    if type(value) is Needs:
                        self._needs_ns = value._ns
                        break
                    self._best = value
                if not last_ns <= (end_ns := now_ns()) <= self._stop_ns:
                    return most - length_hint(allowed), last_ns, end_ns
        except StopIteration as end:
            self._finish(end.value, None)
        except Exception as error:
            self._finish(None, error)
        except BaseException:  # Ctrl-C has killed the generator, unless it struck between steps
            if getattr(generator, "gi_frame", None) is None and self._live:
                self._above._ledger.cancel(self)
            raise
        finally:
            if not self._live:  # cancelled from inside its own step, when it could not be closed
                self._above._ledger.close(self, generator)
        return most - length_hint(allowed), last_ns, now_ns()

    def _finish(self, result: Any, error: Exception | None) -> None:
        if self._live:
            self._state = "done" if error is None else "failed"
            self._result, self._error, self._steps = result, error, None
            self._above._ledger.finished(self)
        elif error is not None:
            self._above._ledger.report(error, f"cancelled job {self._name!r}")

    def _interrupt(self) -> None:
        self._stop_ns = -math.inf


_Turn = tuple[int, int, int]  # steps taken, when the last one began, and when it ended
