"""The queue that carries each input to exactly one tick."""

import threading
from collections.abc import Callable
from typing import Any

from evenframe._base.handles import Handle

_MOST_INPUTS = 100_000


class Inputs(Handle):
    """`loop.inputs`. It holds up to 100,000 values that no tick has taken yet."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler may push in the middle of a push
        self._values: list[Any] = []
        self._refused = 0
        # An add-on's say on each value as it is pushed: it may raise, or return a safe copy.
        self._admit: Callable[[Any], Any] | None = None

    def push(self, value: Any) -> bool:
        """Give a value to the next tick, from any thread. Return `False` if the queue is full.

        >>> from evenframe import Loop
        >>> loop = Loop()
        >>> loop.inputs.push("jump")
        True
        >>> [tick.inputs for tick in loop.advance(seconds=2 / 60).ticks()]
        [('jump',), ()]
        """
        with self._lock:
            if self._admit is not None:
                value = self._admit(value)
            if len(self._values) >= _MOST_INPUTS:
                self._refused += 1
                return False
            self._values.append(value)
        return True

    def _drain(self) -> tuple[Any, ...]:
        if not self._values:
            return ()
        with self._lock:
            values, self._values = self._values, []
        return tuple(values)
