"""`Script`: an `async def` that runs on ticks. Its `ScriptTable` makes every change to it."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from evenframe import _checks as checks
from evenframe._state.record import derived, fixed, state
from evenframe._tasks import coroutines
from evenframe._tasks.owners import Cancelled, Owner, Waitable, in_script
from evenframe._tasks.waits import Wait

if TYPE_CHECKING:
    from evenframe._tasks.scope import Scope
    from evenframe._tasks.table import TaskTable

T = TypeVar("T")


class Script(Owner, Waitable, Generic[T]):
    """An `async def` that runs on game time, made by `start`. Another script can await it.

    >>> from evenframe import Schedule, script
    >>> async def boil(seconds):
    ...     await script.wait(seconds=seconds)
    ...     return "an egg"
    >>> schedule = Schedule(tick_rate=10)
    >>> egg = schedule.start(boil, 0.5)
    >>> while not egg.done:
    ...     schedule.tick()
    >>> egg.result(), schedule.tick_count
    ('an egg', 6)
    """

    _scope: Scope = fixed("group")
    _serial: int = fixed("serial")
    _name: str = fixed("name")
    # A helper is a call of an `async def` that `first` or `all` runs for its parent.
    _is_helper: bool = fixed("is helper")
    _parent: Owner | None = state("parent")  # the script that started it
    _state: Literal["waiting", "done", "failed", "cancelled"] = state("state", default="waiting")
    _cancelled: bool = state("closed", default=False)  # no more of its code will run
    _result: Any = state("result", default=None)
    _error: Exception | None = state("error", default=None)
    _wait: Wait = state("wait")
    _mark: Any = state("mark")  # how far it has come in that wait: see waits.py
    _woken: bool = state("woken", default=False)  # something that it listens for has come
    _paused: bool = state("paused", default=False)
    # How much of its scope's time it has missed. While it is paused, less all of the scope's.
    _paused_ticks: int = state("paused ticks", default=0)
    _paused_time: int = state("paused time", default=0)

    _coroutine: Any = derived(default=None)  # a checkpoint just after a rollback; None at the end
    _frozen: Any = derived(default=None)  # saving's copy of that, which holds until its next step
    _waiters: tuple[Callable[[], None], ...] = derived(default=())
    _tick_key: int = derived(default=0)  # its last slots in the agenda
    _time_key: int = derived(default=0)
    _tick_lag: int = derived(default=0)  # how far its own clock was then behind the table's
    _time_lag: int = derived(default=0)
    _quick: bool = derived(default=False)  # whether the hot loop may take its next step

    def __init__(self, scope: Scope, name: str, parent: Owner | None, is_helper: bool) -> None:
        self._blank()
        self._scope, self._hooks, self._running = scope, scope._hooks, scope._running
        self._serial, self._name = scope._table.next_serial(), name
        self._parent, self._is_helper = parent, is_helper

    @property
    def name(self) -> str:
        """Its function's name."""
        return self._name

    @property
    def done(self) -> bool:
        """Whether it has returned, has raised or was cancelled."""
        return self._state != "waiting"

    @property
    def paused(self) -> bool:
        """While set, it does not run, and its waits and its jobs stand still. Acts next tick."""
        return self._paused

    @paused.setter
    def paused(self, value: bool) -> None:
        if checks.flag("paused", value) != self._paused and not self.done:
            self._table.scripts.set_paused(self, not self._paused)

    @property
    def remaining(self) -> float | None:
        """Seconds until its wait or tween is over. `None` if that is not known, 0 once done."""
        return 0.0 if self.done else self._wait.remaining(self, self._mark)

    def result(self) -> T:
        """Return what it returned, or raise what it raised. Never waits.

        Raises `Cancelled` if it was cancelled, and another `RuntimeError` if it is unfinished.
        """
        if self._error is not None:
            raise self._error
        if self._state == "cancelled":
            raise Cancelled(f"script {self._name!r} has no result, for it was cancelled")
        if self._state == "waiting":
            raise RuntimeError(
                f"script {self._name!r} has no result, for it is unfinished: test done first, "
                "or await it"
            )
        result: T = self._result
        return result

    def cancel(self) -> None:
        """End it now with all that it started, and run its `finally`. Twice does no harm.

        A script that cancels itself goes on to its next `await`, and ends there.
        """
        if not self.done:
            self._hooks.check_change()
            self._table.scripts.cancel((self,))

    def why(self) -> str:
        """Say on which line it waits and for what, for a person to read."""
        if self.done:
            return f"ended: {self._state}"
        if coroutines.is_running(self._coroutine):
            return "running now"
        scope, place = self._scope, coroutines.place(self._coroutine)
        if getattr(self._coroutine, "cr_suspended", True):
            text = f"waiting at {place} for {self._wait.describe(self, self._mark)}"
        else:
            text = f"waiting to begin at {place}"
        if self._paused:
            return f"paused, {text}"
        if not scope._running:
            return f"paused with its group {scope._path()!r}, {text}"
        if self._table.is_paused():
            return f"paused with the game, {text}"
        return text if scope._pace else f"{text}, and its group's time_scale is 0"

    def __await__(self) -> Generator[Any, Any, T]:
        """Wait for its end, in another script or in an asyncio task."""
        if in_script():
            result: T = yield self
            return result
        if not self.done:
            import asyncio  # slow to import, and few games need it

            ended = asyncio.Event()
            self._add_waiter(ended.set)
            try:
                yield from ended.wait().__await__()
            finally:
                self._remove_waiter(ended.set)
        return self.result()

    def __repr__(self) -> str:
        return f"<Script {self._name!r}: {self.why()}>"

    def __del__(self) -> None:
        # Spares a game that is dropped Python's warning that a coroutine was never awaited.
        # It may use no global name, since those can be gone when the interpreter exits.
        coroutine = getattr(self, "_coroutine", None)
        if coroutine and not getattr(coroutine, "cr_suspended", True) and not coroutine.cr_running:
            coroutine.close()

    @property
    def _table(self) -> TaskTable:
        return self._scope._table

    @property
    def _live(self) -> bool:
        return self._state == "waiting"

    def _wake(self) -> None:
        self._table.scripts.wake(self, None, None)

    def _owner_changed(self) -> None:
        """A script follows its own group's pause, and not that of the script that started it."""

    def _label(self) -> tuple[str, str]:
        return self._name, self._scope._path()

    # Its own clock, which stands still while it is paused

    def _now(self) -> int:
        return (0 if self._paused else self._scope._now()) - self._paused_time

    def _ticks(self) -> int:
        return (0 if self._paused else self._scope._ticks()) - self._paused_ticks

    def _progress(self) -> tuple[int, bool]:
        return self._ticks(), self._scope._progress()[1] and not self._paused
