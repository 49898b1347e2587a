"""Work that pauses and ends with a group or a script, and which script is running."""

import threading
from operator import attrgetter
from typing import Protocol

from evenframe._state.handles import Handle
from evenframe._state.hooks import Hooks

SERIAL = attrgetter("_serial")


class Cancelled(RuntimeError):
    """Raised by an `await` or a `result()` of a script, timer or job that was cancelled."""


class Waitable:
    """Something that a script can await."""

    __slots__ = ()


class Dependent(Protocol):
    """What an owner needs of a job that belongs to it."""

    _serial: int

    def cancel(self) -> None:
        """The owner has ended."""

    def _owner_changed(self) -> None:
        """The owner's `_running` may have changed."""


class Owner(Handle):
    """A schedule, a group or a script. A dependent undoes its own attaching and detaching."""

    __slots__ = ("__weakref__", "_cancelled", "_dependents", "_hooks", "_running")
    _cancelled: bool  # it has ended
    _dependents: dict[Dependent, None] | None  # most owners never have one
    _running: bool  # neither it nor a group round it is paused
    _hooks: Hooks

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
        """Return the dependents, the oldest first, also where a rollback has reordered them."""
        return sorted(self._dependents or (), key=SERIAL)


class _Current(threading.local):
    script: Owner | None = None


current = _Current()


def in_script() -> bool:
    """Whether a script's step is running on this thread."""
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
