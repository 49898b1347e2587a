"""`Script`, the handle on an `async def` that runs on ticks."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from evenframe import _checks as checks
from evenframe._tasks import coroutines
from evenframe._tasks.owners import Waitable, in_script
from evenframe._tasks.records import ScriptRecord
from evenframe._tasks.table import Table

T = TypeVar("T")


class Script(ScriptRecord, Waitable, Generic[T]):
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

    __slots__ = ()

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

        Raises `RuntimeError` if it is unfinished or was cancelled.
        """
        if self._error is not None:
            raise self._error
        if self._state != "done":
            why = "was cancelled" if self.done else "is unfinished: test done first, or await it"
            raise RuntimeError(f"script {self._name!r} has no result, for it {why}")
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
        coroutines.close_if_not_begun(getattr(self, "_coroutine", None))

    @property
    def _table(self) -> Table:
        return self._scope._table  # type: ignore[return-value]

    @property
    def _live(self) -> bool:
        return self._state == "waiting"

    def _wake(self) -> None:
        self._table.scripts.wake(self)

    def _add_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters += (wake,)

    def _remove_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters = tuple(other for other in self._waiters if other != wake)

    def _progress(self) -> tuple[int, bool]:
        return self._ticks(), self._scope._progress()[1] and not self._paused
