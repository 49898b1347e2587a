"""Running the tasks of a group with an executor side by side, on its threads."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from evenframe import _checks as checks
from evenframe._tasks.task import Call, Task

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from evenframe._tasks.dispatch import Run
    from evenframe._tasks.scope import Scope

_Calls = list[tuple[Task, Call, float]]
_CHUNKS_A_CORE = 4  # so that a slow chunk does not leave the other cores idle
_REFUSAL = (
    "the tasks of a group with an executor run in no fixed order, so they may not change the "
    "schedule or the jobs, or use loop.random: leave that to a task outside the group"
)


class Chunk:
    """Some calls for one thread. Each is made once, whichever threads call `run`."""

    def __init__(self, calls: _Calls) -> None:
        self.first, self._calls, self._lock = calls[0][0], iter(calls), threading.Lock()
        self.errors: deque[tuple[Task, Exception]] = deque()

    def run(self) -> None:
        with self._lock:
            for task, fn, dt in self._calls:
                try:
                    fn(dt + 0.0)  # without the GIL, threads would fight over a shared float
                except Exception as error:
                    self.errors.append((task, error))


def cut(runs: list[Run]) -> list[Chunk]:
    """Take all the calls out of some runs, as chunks of about one size."""
    calls: _Calls = []
    for some in runs:
        for fn in some.cursor:
            task = some.current()
            own_dt = fn == task._run_with_own_dt  # which changes the table, so do that part here
            calls.append((task, *task._take_run()) if own_dt else (task, fn, some.dt))
    size = -(-len(calls) // (_CHUNKS_A_CORE * (os.cpu_count() or 1))) or 1
    cuts = [0]
    for at in range(size, len(calls)):  # never between two firings of one countdown
        if at >= cuts[-1] + size and calls[at][0] is not calls[at - 1][0]:
            cuts.append(at)
    return [Chunk(calls[start:end]) for start, end in pairwise([*cuts, len(calls)]) if end]


def run(group: Scope, chunks: list[Chunk]) -> None:
    """Run chunks on a group's executor, and wait for them all."""
    from concurrent.futures import Future, wait  # slow to import, and few games need it

    assert group._executor is not None
    futures: list[Future[Any]] = []
    with group._hooks.refusing(_REFUSAL):
        try:
            for chunk in chunks:
                try:
                    futures.append(group._executor.submit(chunk.run))
                except RuntimeError as error:  # it was shut down
                    chunk.errors.append((chunk.first, error))
                    break
            wait(futures)
        finally:  # after Ctrl-C too, or the game would go on beside the tasks
            wait(futures)
        for future in futures:
            future.result()
        for chunk in chunks:  # no task may lose its run, whatever the executor did
            chunk.run()


def require_threads(executor: Executor) -> None:
    """Refuse executors that would run the tasks on copies of the world."""
    process = sys.modules.get("concurrent.futures.process")
    interpreter = sys.modules.get("concurrent.futures.interpreter")
    if (
        (process is not None and isinstance(executor, process.ProcessPoolExecutor))
        or (interpreter is not None and isinstance(executor, interpreter.InterpreterPoolExecutor))
        or type(executor).__module__.startswith(("distributed", "evenframe.workers", "loky"))
    ):
        hint = "tasks change the world in place, so give this one a job: spawn(..., executor=)"
        raise TypeError(checks.complaint("executor", executor, "a pool of threads", hint))
