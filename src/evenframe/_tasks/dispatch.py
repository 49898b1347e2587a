"""Calling the tasks that are due, in the order of their keys.

Each batch is sorted already. `merge` puts the batches of a stage in a row, and cuts them only where
their keys overlap. `Dispatch.run` then calls one run after another.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heapreplace
from itertools import islice, takewhile
from operator import attrgetter
from typing import TYPE_CHECKING

from evenframe._state.failures import Failures
from evenframe._state.hooks import Hooks
from evenframe._tasks import parallel
from evenframe._tasks.bucket import TaskBatch
from evenframe._tasks.task import Call, Key, Periodic, Task, skip

if TYPE_CHECKING:
    from evenframe._tasks.scope import Scope

_FIRST, _RANK = attrgetter("first"), attrgetter("rank")


class _Slice:
    """The next few tasks of a batch. Taking them moves the batch's own cursor on."""

    __slots__ = ("current", "cursor", "dt", "parallel")

    def __init__(self, batch: TaskBatch, count: int) -> None:
        self.cursor: Iterator[Call] = islice(batch.cursor, count)
        self.current, self.dt, self.parallel = batch.current, batch.dt, batch.parallel


Run = TaskBatch | _Slice
"""Tasks that are called in a row, with one `dt`."""


def merge(batches: list[TaskBatch]) -> deque[Run]:
    """Cut sorted batches into as few runs as give one sorted whole."""
    if len(batches) > 1:
        ranks = set(map(_RANK, batches))
        if len(ranks) == len(batches) and 0.0 not in ranks:  # floats sort faster than keys
            return deque(sorted(batches, key=_RANK))
        batches.sort(key=_FIRST)
        last: Key = ()
        for batch in batches:
            if batch.first <= last:
                return _interleave(batches)
            last = batch.last
    return deque(batches)


def _interleave(batches: list[TaskBatch]) -> deque[Run]:
    """Take from the batch with the lowest key, up to the next key of any other, and so on."""
    runs: deque[Run] = deque()
    heap = [(batch.first, tie, 0, batch) for tie, batch in enumerate(batches)]
    while len(heap) > 1:
        _, tie, start, batch = heap[0]
        end = bisect_left(batch.keys, min(heap[1:3])[0], start + 1)
        if end < len(batch.keys):
            runs.append(_Slice(batch, end - start))
            heapreplace(heap, (batch.keys[end], tie, end, batch))
        else:
            runs.append(batch)
            heappop(heap)
    runs.append(heap[0][3])
    return runs


def describe(kind: str, name: str, scope: Scope) -> str:
    """Say which task or script raised an exception, and when."""
    group = f" of group {scope._path()!r}" if scope._path() else ""
    return f"{kind} {name!r}{group} on {scope._table.unit} {scope._table.number}"


class Dispatch:
    """Makes the calls of a stage. After any exception, `run` goes on where it stopped."""

    def __init__(self, hooks: Hooks, failures: Failures, now_ns: Callable[[], int]) -> None:
        self.hooks, self.failures, self.now_ns = hooks, failures, now_ns
        self.measuring = False
        self._chunks: list[parallel.Chunk] = []  # of a parallel run that Ctrl-C has cut short

    def run(self, runs: deque[Run], label: str) -> None:
        """Run what is left of a stage. Exceptions go to `failures`."""
        hooks = self.hooks
        start_ns = self.now_ns() if hooks.observers else None
        timed = self.measuring or (
            start_ns is not None and any(observer.times_tasks for observer in hooks.observers)
        )
        while runs:
            run = runs[0]
            if run.parallel is not None:
                self._run_in_parallel(run.parallel, runs)
                continue
            try:
                if timed:
                    self._run_timed(run)
                else:
                    dt = run.dt
                    for fn in run.cursor:  # the hot loop
                        fn(dt)
            except Exception as error:
                self._fail(run.current(), error)
            else:
                runs.popleft()
        if start_ns is not None:
            hooks.span("tasks", label, start_ns, self.now_ns())

    def _fail(self, task: Task, error: Exception) -> None:
        self.failures.add(error, describe("task", task.name, task._scope))

    def _run_timed(self, run: Run) -> None:
        now_ns, dt = self.now_ns, run.dt
        observers = [observer for observer in self.hooks.observers if observer.times_tasks]
        for fn in run.cursor:
            if fn is skip:
                continue
            task, start_ns = run.current(), now_ns()
            try:
                fn(dt)
            finally:
                end_ns = now_ns()
                for observer in observers:
                    observer.span("task", task, start_ns, end_ns)
            if self.measuring and isinstance(task, Periodic):
                cost_ns = max(1, end_ns - start_ns)
                usual_ns = task._measured_ns or cost_ns
                # A run that the system interrupted must not pass for a costly task.
                task._measured_ns = (usual_ns + min(cost_ns, 2 * usual_ns)) // 2

    def _run_in_parallel(self, group: Scope, runs: deque[Run]) -> None:
        """Run side by side those tasks of a group that a serial run would call in a row."""
        own = list(takewhile(lambda run: run.parallel is group, runs))
        chunks = self._chunks = self._chunks or parallel.cut(own)
        start_ns = self.now_ns() if self.hooks.observers else None
        try:
            parallel.run(group, chunks)
        finally:
            for chunk in chunks:
                while chunk.errors:
                    self._fail(*chunk.errors.popleft())
        for _ in own:
            runs.popleft()
        self._chunks = []
        if start_ns is not None:
            self.hooks.span("parallel", group, start_ns, self.now_ns())
