"""The queue that carries each input to exactly one tick."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from evenframe._state.handles import Handle
from evenframe._state.running import refuse_preempted

_MOST_INPUTS = 100_000


class Inputs(Handle):
    """`loop.inputs`. It holds up to 100,000 values that no tick has taken yet."""

    __slots__ = ("__weakref__", "_copy", "_encode", "_lock", "_refused", "_values")

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler may push in the middle of a push
        self._values: list[Any] = []
        self._refused = 0
        # What a recording, or else a session, makes of each pushed value. Either may raise.
        self._copy: Callable[[Any], Any] | None = None
        self._encode: Callable[[Any], Any] | None = None

    def push(self, value: Any) -> bool:
        """Give a value to the next tick, from any thread. Return `False` if the queue is full.

        >>> from evenframe import Loop
        >>> loop = Loop()
        >>> loop.inputs.push("jump")
        True
        >>> [tick.inputs for tick in loop.advance(seconds=2 / 60).ticks()]
        [('jump',), ()]
        """
        refuse_preempted()
        with self._lock:
            if (admit := self._encode or self._copy) is not None:
                value = admit(value)
            if len(self._values) >= _MOST_INPUTS:
                self._refused += 1
                return False
            self._values.append(value)
        return True

    def clear(self) -> None:
        """Drop the values that no tick has taken yet, as when a menu's keys must not reach a level.

        In a network session, those that have been sent already still arrive.
        """
        refuse_preempted()
        self._take()

    def _take(self) -> tuple[Any, ...]:
        with self._lock:
            values, self._values = self._values, []
        return tuple(values)

    @contextmanager
    def _set_aside(self) -> Iterator[None]:
        """Keep the waiting values out of a game that is captured or loaded meanwhile."""
        waiting = self._take()
        try:
            yield
        finally:
            self._convert(lambda later: [*waiting, *later])

    def _waiting(self) -> list[Any]:
        """Return the values that a save holds. A session's belong to that session."""
        return [] if self._encode else list(self._values)

    def _convert(self, convert: Callable[[list[Any]], list[Any]]) -> None:
        with self._lock:
            self._values = convert(self._values)
