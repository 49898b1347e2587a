"""Calling the tasks that are due, in order: plainly, timed, or side by side."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heapreplace
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING

from evenframe._schedule.bucket import Batch, Call, Key, skip
from evenframe._schedule.periodic import Periodic

if TYPE_CHECKING:
    from evenframe._base.failures import Failures
    from evenframe._base.seams import Seams
    from evenframe._schedule.group import Group
    from evenframe._schedule.task import Task

_FIRST, _RANK = attrgetter("first"), attrgetter("rank")
_Work = list[tuple["Task", Call, float]]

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


_Stretch = Batch | _Part


def _merge(batches: list[Batch]) -> deque[_Stretch]:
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


def _interleave(batches: list[Batch]) -> deque[_Stretch]:
    stretches: deque[_Stretch] = deque()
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


def _run_chunk(work: _Work) -> list[tuple[Task, Exception]]:
    errors = []
    for task, fn, dt in work:
        try:
            fn(dt + 0.0)  # its own float: without the GIL, threads would fight over a shared one
        except Exception as error:
            errors.append((task, error))
    return errors


class Dispatch:
    """The calls of the current tick. After any exception, `run` goes on where it stopped."""

    def __init__(self, seams: Seams, failures: Failures, now_ns: Callable[[], int]) -> None:
        self.failures = failures
        self.measuring = False
        self._seams = seams
        self._now_ns = now_ns
        self._stages: list[deque[_Stretch]] = [deque(), deque()]
        self._when = ("tick", 0)

    def line_up(self, stages: tuple[list[Batch], ...], unit: str, number: int) -> None:
        """Fix the order of a tick, so that nothing that happens in it can change the order."""
        self._when = (unit, number)
        for stage, batches in enumerate(stages):
            if batches:
                self._stages[stage] = _merge(batches)

    def run(self, stage: int, label: str) -> None:
        """Run what is left of a stage. Exceptions go to `failures`."""
        stretches = self._stages[stage]
        if not stretches:
            return
        seams = self._seams
        start_ns = self._now_ns() if seams.observers else None
        timed = self.measuring or (
            start_ns is not None and any(observer.times_tasks for observer in seams.observers)
        )
        while stretches:
            batch = stretches[0]
            if batch.parallel is not None:
                self._run_parallel(batch.parallel, stretches)
                continue
            try:
                if timed:
                    self._run_timed(batch)
                else:
                    dt = batch.dt
                    for fn in batch.cursor:
                        fn(dt)
            except Exception as error:
                self._fail(batch.current(), error)
            else:
                stretches.popleft()
        if start_ns is not None:
            seams.span("tasks", label, start_ns, self._now_ns())

    def _fail(self, task: Task, error: Exception) -> None:
        unit, number = self._when
        self.failures.add(error, f"task {task.name!r} on {unit} {number}")

    def _run_timed(self, batch: _Stretch) -> None:
        now_ns, dt = self._now_ns, batch.dt
        observers = [observer for observer in self._seams.observers if observer.times_tasks]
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
            if self.measuring and isinstance(task, Periodic):
                cost_ns = max(1, end_ns - start_ns)
                usual_ns = task._measured_ns or cost_ns
                # A run that the system interrupted must not pass for a costly task.
                task._measured_ns = (usual_ns + min(cost_ns, 2 * usual_ns)) // 2

    def _run_parallel(self, group: Group, stretches: deque[_Stretch]) -> None:
        """Run side by side those tasks of a group that a serial run would call in a row."""
        from concurrent.futures import wait  # slow to import, and few games need it

        work: _Work = []
        while stretches and stretches[0].parallel is group:
            batch = stretches.popleft()
            for fn in batch.cursor:
                task = batch.current()
                # A shim changes the schedule, so that part of it stays on this thread.
                work.append((task, *task._take()) if fn == task._shim else (task, fn, batch.dt))
        size = -(-len(work) // (4 * (os.cpu_count() or 1)))
        start_ns = self._now_ns() if self._seams.observers else None
        assert group._executor is not None
        futures, errors = [], []
        with self._seams.refusing(_SIDE_BY_SIDE):
            try:
                for first in range(0, len(work), size):
                    try:
                        futures.append(
                            group._executor.submit(_run_chunk, work[first : first + size])
                        )
                    except RuntimeError as error:  # shut down: no task may lose its run
                        wait(futures)
                        errors = [(work[first][0], error), *_run_chunk(work[first:])]
                        break
            finally:
                wait(futures)
        for task, raised in [*(pair for future in futures for pair in future.result()), *errors]:
            self._fail(task, raised)
        if start_ns is not None:
            self._seams.span("parallel", group, start_ns, self._now_ns())
