"""Timing the interpreter's garbage collections without running Python code in them.

The interpreter prints and drops whatever a collection's callback raises. A Ctrl-C is raised in
the next Python code to run, so these callbacks are put together from built-in callables alone.
"""

import gc
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from operator import getitem

_MOST_SEEN = 2048


def _callback(phase: str, steps: Iterator[None]) -> Callable[..., object]:
    """Return what takes one step when called with `(phase, info)`, and none in the other phase."""
    hook = type("Hook", (), {phase: property(partial(next, steps))})
    return partial(getattr, hook())


class GarbageWatch:
    """Notes the start and end of each collection. It holds nothing but the clock."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self.seen: deque[tuple[int, int]] = deque(maxlen=_MOST_SEEN)
        self._now_ns = now_ns
        self._latest: deque[int] = deque(maxlen=1)
        starts = map(getitem, repeat(self._latest), repeat(0))
        pairs = zip(starts, iter(now_ns, None), strict=False)
        self._began = _callback("start", map(self._latest.append, iter(now_ns, None)))
        self._ended = _callback("stop", map(self.seen.append, pairs))

    def start(self) -> None:
        """Go first and last among the callbacks, whose time is part of a collection."""
        self._latest.append(self._now_ns())  # one may be under way
        gc.callbacks.insert(0, self._began)
        gc.callbacks.append(self._ended)

    def stop(self) -> None:
        """Leave the interpreter as it was."""
        for callback in (self._began, self._ended):
            with suppress(ValueError):
                gc.callbacks.remove(callback)
