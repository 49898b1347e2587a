"""What tasks, scripts and jobs share: who owns them, awaiting them, and which script is running."""

from __future__ import annotations

import threading
from collections.abc import Callable
from operator import attrgetter
from typing import Any, Protocol

from evenframe._state.handles import Handle
from evenframe._state.hooks import Hooks
from evenframe._state.record import Record, derived

SERIAL = attrgetter("_serial")
"""Sorts the oldest first. A rollback reorders dicts, so their own order must never be relied on."""
ONLY_IN_SCRIPTS = (
    "can only be awaited in a script, which asyncio does not run: start this function with "
    "loop.schedule.start(fn)"
)


class Cancelled(RuntimeError):
    """Raised by an `await` or a `result()` of a script, timer or job that was cancelled."""

    __module__ = "evenframe.script"  # for tracebacks and saved games


class Waitable:
    """Something that a script can await: a wait, a timer, a script or a job.

    The last three also have `_live`, `_error` and `_hooks`, and call their waiters when they end.
    """

    __slots__ = ()
    _waiters: Any  # a tuple of functions, in a field of the subclass

    def _add_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters += (wake,)

    def _remove_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters = tuple(one for one in self._waiters if one != wake)

    def _wake_waiters(self) -> None:
        for wake in self._waiters:
            wake()


class Dependent(Protocol):
    """A job or a script that pauses or ends with its owner."""

    _serial: int

    def cancel(self) -> None:
        """The owner has ended."""

    def _owner_changed(self) -> None:
        """The owner's `_running` may have changed."""


class Owner(Record, Handle):
    """A schedule, a group or a script. After a rollback or a load, dependents attach themselves."""

    __slots__ = ("__weakref__",)
    _hooks: Hooks = derived()
    _cancelled: bool = derived(default=False)  # it has ended, and can be given nothing more
    _running: bool = derived(default=True)  # neither it nor a group round it is paused
    _dependents: dict[Dependent, None] | None = derived(default=None)  # most never have one

    def _in_loop(self) -> bool:
        return self._hooks.in_loop

    def _attach(self, dependent: Dependent) -> None:
        if self._dependents is None:
            self._dependents = {}
        self._dependents[dependent] = None

    def _detach(self, dependent: Dependent) -> None:
        if self._dependents:
            self._dependents.pop(dependent, None)

    def _owned(self) -> list[Dependent]:
        """Return the dependents, the oldest first."""
        return sorted(self._dependents or (), key=SERIAL)


class _Current(threading.local):
    script: Owner | None = None


current = _Current()
"""`current.script` is the script whose code is running on this thread."""


def in_script() -> bool:
    """Whether a script's code is running on this thread."""
    return current.script is not None


def starter(hooks: Hooks) -> Owner | None:
    """Return the running script, if what it starts on these hooks ends with it.

    A loop's frames and its simulation are apart: a level must outlive the menu that started it.
    """
    script = current.script
    if script is None or script._cancelled:
        return None
    apart = script._hooks is not hooks and script._hooks.in_loop and hooks.in_loop
    return None if apart else script
