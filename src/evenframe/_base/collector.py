"""Garbage collection, moved from wherever it happens to strike into a frame's slack."""

import gc
import sysconfig
import threading
from collections.abc import Callable

_MOST_WAITS = (8, 60, 600)
"""Frames for which a due collection of each generation may be put off."""

_SAFETY_NET = 1_000_000
"""New objects at which the interpreter collects after all, as in a frame that loads a level."""

_ONE_GENERATION = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


class _Takeover:
    """The interpreter has one collector, so all loops share the note of how it was set."""

    lock = threading.Lock()
    holders = 0
    thresholds = (0, 0, 0)


class Collector:
    """Runs each collection that is due once its learned cost fits, and never puts it off for ever."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self._now_ns = now_ns
        self._started = False
        self._cost_ns: list[int | None] = [None, None, None]
        self._waited = [0, 0, 0]

    def start(self) -> None:
        """Take over from automatic collection."""
        with _Takeover.lock:
            if self._started:
                return
            if not _Takeover.holders:
                _Takeover.thresholds = gc.get_threshold()
            _Takeover.holders += 1
            self._started = True
            young, *older = _Takeover.thresholds
            gc.set_threshold(young and max(young, _SAFETY_NET), *older)

    def stop(self) -> None:
        """Hand collection back to the interpreter, if no other loop has taken it over too."""
        with _Takeover.lock:
            if self._started:
                self._started = False
                _Takeover.holders -= 1
                if not _Takeover.holders:
                    gc.set_threshold(*_Takeover.thresholds)

    def collect(self, slack_ns: int | None) -> int | None:
        """Run at most one collection, and return its generation. `None` is slack without end."""
        if not self._started:
            return None
        counts = gc.get_count()
        for generation in (2, 1, 0):
            if counts[generation] <= _Takeover.thresholds[generation]:
                continue
            cost_ns = self._cost_ns[generation] or 0
            self._waited[generation] += 1
            fits = slack_ns is None or cost_ns <= slack_ns
            if fits or self._waited[generation] > _MOST_WAITS[generation]:
                start_ns = self._now_ns()
                gc.collect(generation)
                self._cost_ns[generation] = self._now_ns() - start_ns
                self._waited[generation] = 0
                return generation
        return None
