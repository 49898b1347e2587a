"""The undo journal, which makes a rollback cost what changed and not what exists.

Whoever changes the simulation first notes a call that takes the change back. A rollback makes
those calls in reverse order. There is a journal only while ticks may be rolled back.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

_Undo = tuple[Callable[..., object], tuple[Any, ...]]


class Journal:
    """How to undo each change of the last few ticks."""

    def __init__(self, freezer: Any = None) -> None:
        self.freezer = freezer
        """Copies a script where it waits, which takes code of `saving`, above the core."""
        self._ticks: deque[tuple[int, list[_Undo]]] = deque()

    def open_tick(self, number: int) -> None:
        """File the changes from now on under a tick."""
        self._ticks.append((number, []))

    def note(self, undo: Callable[..., object], *args: Any) -> None:
        """Call `undo(*args)` if this tick is rolled back. Set-up before any tick never is."""
        if self._ticks:
            self._ticks[-1][1].append((undo, args))

    def rewind(self, to: int) -> None:
        """Undo every tick after `to`, the newest change first."""
        ticks, self._ticks = self._ticks, deque()  # so that undoing notes nothing
        try:
            while ticks and ticks[-1][0] > to:
                for undo, args in reversed(ticks.pop()[1]):
                    undo(*args)
        finally:
            self._ticks = ticks

    def forget(self, through: int) -> None:
        """Let go of the ticks up to `through`, which are final."""
        while self._ticks and self._ticks[0][0] <= through:
            self._ticks.popleft()
