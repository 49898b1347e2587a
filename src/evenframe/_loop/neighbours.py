"""Loops that run under `async for` on one thread, and so have one slack between them.

The time until a loop's own deadline is not free, since the other loops need some of it. So a loop
does not make its passes itself, but puts them off. The first loop to fall asleep then works on
everybody's, the loop that has waited longest first, until any loop is due.
"""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field

from evenframe._jobs.passes import Pass
from evenframe._jobs.queue import SLICE_NS
from evenframe._time.clock import TimeSource
from evenframe._time.turns import give_turn

_LEAST_GAP_NS = 50_000  # a shorter gap costs more to use than it gives
_BREATH_NS = 900_000  # between chances for other tasks to run
_SLICE_NS = 2_000_000  # the most for one loop at a time, while others want time too
_PATIENCE_NS = 500_000_000  # on a thread with no gaps, after which a loop's jobs run anyway
_OVER = object()


@dataclass
class _Shared:
    """What the loops of one thread and one clock know of each other."""

    members: int = 0
    working: bool = False  # a loop is inside `work_until`
    wakes: dict[Neighbour, int] = field(default_factory=dict)  # when each sleeper is due
    busy: dict[Neighbour, None] = field(default_factory=dict)  # those that have put off a pass


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.by_clock: dict[Callable[[], int], _Shared] = {}


_this_thread = _ThisThread()


class Neighbour:
    """One run's part in the slack of its thread. Only loops that read one clock share it."""

    def __init__(self, clock: TimeSource) -> None:
        self._now_ns, self._by_clock = clock.now_ns, _this_thread.by_clock
        # On a clock that is moved by hand, to let sleeping loops run is to skip the slack.
        self._breathes = not hasattr(clock, "advance")
        self._shared = self._by_clock.setdefault(self._now_ns, _Shared())
        self._shared.members += 1
        self._passes: list[tuple[Pass, Generator[None, None, None], contextvars.Context]] = []
        self._served_ns = self._now_ns()  # when its jobs last ran
        self._is_new = True  # in its first frame, when others may be about to begin

    @property
    def alone(self) -> bool:
        """Whether the loop has the thread to itself."""
        return self._shared.members == 1

    def put_off(self, spending: Pass, steps: Generator[None, None, None]) -> Iterator[None]:
        """Have a pass made while the loop waits. Return the steps to take now, which are none."""
        # Another task will run the jobs, which must still see this task's context variables.
        self._passes.append((spending, steps, contextvars.copy_context()))
        self._shared.busy[self] = None
        self._step(self._now_ns())  # which only takes in what other threads have finished
        return iter(())

    def _step(self, until_ns: int) -> None:
        """Work on one of this loop's passes until a time. Its two budgets take turns."""
        entry = self._passes.pop()
        spending, steps, context = entry
        spending.pause_at_ns = until_ns
        try:
            if context.run(next, steps, _OVER) is not _OVER:
                self._passes.insert(0, entry)
        finally:
            if not self._passes:
                self._shared.busy.pop(self, None)

    async def work_until(self, wake_ns: int) -> None:
        """Work on all passes until some loop is due. This one is due at `wake_ns`."""
        shared, now_ns = self._shared, self._now_ns
        shared.wakes[self] = wake_ns
        if shared.working or self._is_new or not shared.busy:
            return
        shared.working, breathed_ns = True, None  # tasks that are ready go first
        try:
            while (gap_ns := min(shared.wakes.values()) - now_ns()) > _LEAST_GAP_NS and shared.busy:
                if self._breathes and (breathed_ns is None or now_ns() - breathed_ns >= _BREATH_NS):
                    await give_turn()
                    breathed_ns = now_ns()
                    continue
                loop = min(shared.busy, key=lambda loop: loop._served_ns)
                loop._step(now_ns() + (min(gap_ns, _SLICE_NS) if len(shared.busy) > 1 else gap_ns))
                loop._served_ns = now_ns()
        finally:
            shared.working = False

    def end_frame(self) -> None:
        """Drop what is left of the passes. Jobs that have long had no gap get one slice first."""
        self._shared.wakes.pop(self, None)
        self._is_new = False
        try:
            if self._passes and self._now_ns() - self._served_ns >= _PATIENCE_NS:
                self._served_ns = self._now_ns()
                self._passes[-1][0].extend(SLICE_NS)
                self._step(self._served_ns + SLICE_NS)
        finally:
            self._drop_passes()

    def _drop_passes(self) -> None:
        self._shared.busy.pop(self, None)
        while self._passes:
            self._passes.pop()[1].close()

    def leave(self) -> None:
        """Leave the other loops, since the run is over."""
        self._shared.wakes.pop(self, None)
        self._shared.members -= 1
        if not self._shared.members:
            del self._by_clock[self._now_ns]
        self._drop_passes()
