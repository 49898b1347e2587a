"""Calling the tasks that are due, in order: plainly, timed, or side by side."""

import os
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heapreplace
from itertools import islice, pairwise, takewhile
from operator import attrgetter
from typing import Any

from evenframe._state.failures import Failures
from evenframe._state.hooks import Hooks
from evenframe._tasks.records import (
    Batch,
    Call,
    Key,
    PeriodicRecord,
    ScopeRecord,
    TaskRecord,
    skip,
)

_FIRST, _RANK = attrgetter("first"), attrgetter("rank")
_Work = list[tuple[TaskRecord, Call, float]]

_SIDE_BY_SIDE = (
    "the tasks of a group with an executor run in no fixed order, so they may not change the "
    "schedule or the jobs, or use loop.random: leave that to a task outside the group"
)


class _Part:
    """The next few tasks of a batch."""

    __slots__ = ("current", "cursor", "dt", "parallel")

    def __init__(self, batch: Batch, count: int) -> None:
        self.cursor: Iterator[Call] = islice(batch.cursor, count)
        self.current, self.dt, self.parallel = batch.current, batch.dt, batch.parallel


Stretch = Batch | _Part


def merge(batches: list[Batch]) -> deque[Stretch]:
    """Cut sorted batches into as few stretches as give one sorted whole."""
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


def _interleave(batches: list[Batch]) -> deque[Stretch]:
    stretches: deque[Stretch] = deque()
    heap = [(batch.first, rank, 0, batch) for rank, batch in enumerate(batches)]
    while len(heap) > 1:
        _, rank, start, batch = heap[0]
        end = bisect_left(batch.keys, min(heap[1:3])[0], start + 1)
        if end < len(batch.keys):
            stretches.append(_Part(batch, end - start))
            heapreplace(heap, (batch.keys[end], rank, end, batch))
        else:
            stretches.append(batch)
            heappop(heap)
    stretches.append(heap[0][3])
    return stretches


def describe(kind: str, label: tuple[str, str]) -> str:
    """Name a task or a script, with its group, for the note on its exception."""
    return f"{kind} {label[0]!r}" + (f" of group {label[1]!r}" if label[1] else "")


class _Chunk:
    """Some tasks of a parallel group. Each runs once, whichever threads call `run`."""

    def __init__(self, work: _Work) -> None:
        self.first, self._work, self._lock = work[0][0], iter(work), threading.Lock()
        self.errors: deque[tuple[TaskRecord, Exception]] = deque()

    def run(self) -> None:
        with self._lock:
            for task, fn, dt in self._work:
                try:
                    fn(dt + 0.0)  # without the GIL, threads would fight over a shared float
                except Exception as error:
                    self.errors.append((task, error))


class Dispatch:
    """Makes the calls of a stage. After any exception, `run` goes on where it stopped."""

    def __init__(self, hooks: Hooks, failures: Failures, now_ns: Callable[[], int]) -> None:
        self.hooks, self.failures, self.now_ns = hooks, failures, now_ns
        self.measuring = False
        self._chunks: list[_Chunk] = []  # of a parallel run that has not ended

    def run(self, stretches: deque[Stretch], label: str, unit: str) -> None:
        """Run what is left of a stage. Exceptions go to `failures`."""
        hooks = self.hooks
        start_ns = self.now_ns() if hooks.observers else None
        timed = self.measuring or (
            start_ns is not None and any(observer.times_tasks for observer in hooks.observers)
        )
        while stretches:
            batch = stretches[0]
            if batch.parallel is not None:
                self._run_parallel(batch.parallel, stretches, unit)
                continue
            try:
                if timed:
                    self._run_timed(batch)
                else:
                    dt = batch.dt
                    for fn in batch.cursor:
                        fn(dt)
            except Exception as error:
                self._fail(batch.current(), error, unit)
            else:
                stretches.popleft()
        if start_ns is not None:
            hooks.span("tasks", label, start_ns, self.now_ns())

    def _fail(self, task: TaskRecord, error: Exception, unit: str) -> None:
        number = task._scope._table.number
        self.failures.add(error, f"{describe('task', task._label())} on {unit} {number}")

    def _run_timed(self, batch: Stretch) -> None:
        now_ns, dt = self.now_ns, batch.dt
        observers = [observer for observer in self.hooks.observers if observer.times_tasks]
        for fn in batch.cursor:
            if fn is skip:
                continue
            task, start_ns = batch.current(), now_ns()
            try:
                fn(dt)
            finally:
                end_ns = now_ns()
                for observer in observers:
                    observer.span("task", task, start_ns, end_ns)
            if self.measuring and isinstance(task, PeriodicRecord):
                cost_ns = max(1, end_ns - start_ns)
                usual_ns = task._measured_ns or cost_ns
                # A run that the system interrupted must not pass for a costly task.
                task._measured_ns = (usual_ns + min(cost_ns, 2 * usual_ns)) // 2

    def _run_parallel(self, group: ScopeRecord, stretches: deque[Stretch], unit: str) -> None:
        """Run side by side those tasks of a group that a serial run would call in a row."""
        from concurrent.futures import Future, wait  # slow to import, and few games need it

        chunks = self._chunks = self._chunks or self._cut(group, stretches)
        start_ns = self.now_ns() if self.hooks.observers else None
        assert group._executor is not None
        futures: list[Future[Any]] = []
        try:
            with self.hooks.refusing(_SIDE_BY_SIDE):
                try:
                    for chunk in chunks:
                        try:
                            futures.append(group._executor.submit(chunk.run))
                        except RuntimeError as error:  # shut down
                            chunk.errors.append((chunk.first, error))
                            break
                    wait(futures)
                finally:  # after Ctrl-C too, or the game would go on beside the tasks
                    wait(futures)
                for future in futures:
                    future.result()
                for chunk in chunks:  # no task may lose its run, whatever the executor did
                    chunk.run()
        finally:
            for chunk in chunks:
                while chunk.errors:
                    self._fail(*chunk.errors.popleft(), unit)
        while stretches and stretches[0].parallel is group:
            stretches.popleft()
        self._chunks = []
        if start_ns is not None:
            self.hooks.span("parallel", group, start_ns, self.now_ns())

    @staticmethod
    def _cut(group: ScopeRecord, stretches: deque[Stretch]) -> list[_Chunk]:
        work: _Work = []
        for batch in takewhile(lambda batch: batch.parallel is group, stretches):
            for fn in batch.cursor:
                task = batch.current()
                own = fn == task._run_with_own_dt  # changes the table, so stays on this thread
                work.append((task, *group._table.take(task)) if own else (task, fn, batch.dt))
        size = -(-len(work) // (4 * (os.cpu_count() or 1))) or 1
        cuts = [0]
        for at in range(size, len(work)):  # never between two firings of one countdown
            if at >= cuts[-1] + size and work[at][0] is not work[at - 1][0]:
                cuts.append(at)
        return [_Chunk(work[start:end]) for start, end in pairwise([*cuts, len(work)]) if end]
