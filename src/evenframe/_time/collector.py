"""Garbage collection, moved from wherever it happens to strike into a frame's slack.

A collection cannot be interrupted, and a full one of a large heap fits in no frame. So what is
alive at the start is frozen, which later collections skip, until the heap has doubled.
"""

import gc
import sys
import sysconfig
import threading
from collections.abc import Callable
from typing import ClassVar

_MOST_WAITS = (8, 60, 600)
"""Frames for which a due collection of each generation may be put off."""

_MOST_NEEDLESS_WAITS = 36_000
"""The same for a full collection while the heap has grown by less than a quarter."""

_SAFETY_NET = 1_000_000
"""New objects at which the interpreter collects after all, as in a frame that loads a level."""

_STALE_FRAMES = 30  # objects that replace others raise no count, yet make a collection slower
_ALLOWANCE_NS = 2_000_000  # what counts as slack in a frame without a deadline
_PROMOTE_AFTER = 10  # collections of one generation for each of the next, as in CPython
_OWN_FROZEN = 1000  # Python 3.12 freezes a few hundred objects by itself

_ALWAYS_FULL = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
"""Free-threaded Python has no generations."""


class _Takeover:
    """The interpreter has one collector, so all loops share the note of how it was set."""

    lock = threading.RLock()  # a collection may finalise a loop, which then stops its collector
    holders: ClassVar[set["Collector"]] = set()
    thresholds = (0, 0, 0)
    freezes = False  # a game that freezes objects by itself keeps that to itself


class Collector:
    """Runs a due collection once its learned cost fits, and never puts one off for ever."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self._now_ns = now_ns
        self._block_ns = 0.0  # what a collection costs for each block of memory
        self._blocks = self._blocks_at_full = self._blocks_at_freeze = 0
        self._cost_ns = [0, 0, 0]
        self._size = [0, 0, 0]  # the new objects that each cost was measured with
        self._new = [0, 0, 0]  # objects that are new to each generation
        self._younger_runs = [0, 0, 0]
        self._waited = [0, 0, 0]
        self._quiet_frames = 0

    def start(self) -> None:
        """Take over from automatic collection. This runs one full collection."""
        with _Takeover.lock:
            if self in _Takeover.holders:
                return
            if not _Takeover.holders:
                _Takeover.thresholds = gc.get_threshold()
                _Takeover.freezes = gc.get_freeze_count() < _OWN_FROZEN
            _Takeover.holders.add(self)
            young, *older = _Takeover.thresholds
            gc.set_threshold(young and max(young, _SAFETY_NET), *older)
        self._refreeze()

    def stop(self) -> None:
        """Hand collection back to the interpreter, unless another loop has taken it over too."""
        if self not in _Takeover.holders:
            return
        with _Takeover.lock:
            if _Takeover.holders == {self}:
                gc.set_threshold(*_Takeover.thresholds)
                if _Takeover.freezes:
                    gc.unfreeze()
            _Takeover.holders.discard(self)

    def collect(self, slack_ns: int | None) -> int | None:
        """Run at most one collection, once a frame, and return its generation."""
        if self not in _Takeover.holders:
            return None
        if slack_ns is None:
            slack_ns = _ALLOWANCE_NS
        self._new[0] = max(0, gc.get_count()[0])
        self._quiet_frames += 1
        # A full collection only gets dearer, so it runs before it is due rather than cease to fit.
        if (
            self._younger_runs[2]
            and self._cost_ns[2] + slack_ns / 4 < self._expected_ns(2) <= slack_ns
        ):
            self._run(2)
            return 2
        due = [generation for generation in (2, 1, 0) if self._is_due(generation)]
        for generation in due:
            self._waited[generation] += 1
        for generation in due:
            overdue = self._waited[generation] > self._most_waits(generation)
            if overdue or self._expected_ns(generation) <= slack_ns:
                self._run(generation)
                return generation
        return None

    def _is_due(self, generation: int) -> bool:
        crowded = self._new[0] > (_Takeover.thresholds[0] or 700)
        if _ALWAYS_FULL:
            self._blocks = self._blocks_at_full + 2 * self._new[0]
            return generation == 2 and crowded
        if generation == 0:
            return crowded or (self._new[0] > 0 and self._quiet_frames > _STALE_FRAMES)
        return self._younger_runs[generation] >= _PROMOTE_AFTER

    def _most_waits(self, generation: int) -> int:
        if generation == 2 and 4 * self._blocks <= 5 * self._blocks_at_full:
            return _MOST_NEEDLESS_WAITS
        return _MOST_WAITS[generation]

    def _has_doubled(self) -> bool:
        return self._blocks_at_full > 2 * self._blocks_at_freeze

    def _expected_ns(self, generation: int) -> float:
        if generation < 2:  # an object is about two blocks: itself, and what it holds
            more = 2 * (sum(self._new[: generation + 1]) - self._size[generation])
        elif self._has_doubled():
            return self._block_ns * self._blocks
        else:  # what is made in play is scattered, and slower to walk than what was loaded
            more = 3 * (self._blocks - self._blocks_at_full)
        return self._cost_ns[generation] + self._block_ns * max(0, more)

    def _run(self, generation: int) -> None:
        size = sum(self._new[: generation + 1])
        if generation == 2 and self._has_doubled():
            self._refreeze()
            return
        start_ns = self._now_ns()
        gc.collect(generation)
        self._clear(generation)
        if generation < 2:
            self._new[generation + 1] += size
            self._younger_runs[generation + 1] += 1
        if generation > 0:
            self._blocks = sys.getallocatedblocks()  # too slow to ask on every frame
        if generation == 2:
            self._blocks_at_full = self._blocks
        self._cost_ns[generation], self._size[generation] = self._now_ns() - start_ns, size

    def _refreeze(self) -> None:
        """Collect everything, frozen or not, freeze what is left, and learn the costs anew."""
        if _Takeover.freezes:
            gc.unfreeze()
        full_ns = self._timed(2)
        self._blocks = self._blocks_at_full = self._blocks_at_freeze = sys.getallocatedblocks()
        self._block_ns = full_ns / max(self._blocks, 10_000)  # there is no count without pymalloc
        if _Takeover.freezes and self in _Takeover.holders:
            gc.freeze()
            full_ns = self._timed(2)
        young_ns = full_ns if _ALWAYS_FULL else self._timed(0)
        self._cost_ns, self._size = [young_ns, young_ns, full_ns], [0, 0, 0]
        self._clear(2)

    def _timed(self, generation: int) -> int:
        start_ns = self._now_ns()
        gc.collect(generation)
        return self._now_ns() - start_ns

    def _clear(self, generation: int) -> None:
        self._quiet_frames = 0
        for covered in range(generation + 1):
            self._new[covered] = self._younger_runs[covered] = self._waited[covered] = 0
