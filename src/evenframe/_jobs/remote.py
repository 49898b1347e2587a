"""Jobs on a `concurrent.futures` executor: threads, processes or a cluster."""

from __future__ import annotations

import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from typing import Any

from evenframe._jobs.work import Outcome, Work
from evenframe._state.failures import name_of


def run_to_end(
    fn: Callable[..., Any], args: tuple[Any, ...], cancelled: threading.Event | None
) -> Any:
    """Run a whole job in a worker. A plain function will do there, since nothing is sliced."""
    steps = fn(*args)
    if isinstance(steps, Coroutine | AsyncGenerator):
        if isinstance(steps, Coroutine):
            steps.close()  # or Python would add a warning that hides the cause
        raise TypeError(f"{name_of(fn)}() is async, which no executor runs: write it with def")
    if not isinstance(steps, Generator):
        return steps
    try:
        while cancelled is None or not cancelled.is_set():
            next(steps)
    except StopIteration as end:
        return end.value
    steps.close()
    return None


def _shares_memory(executor: Executor) -> bool:
    """A pool of interpreters is a pool of threads too, but takes only what can be pickled."""
    module = sys.modules.get("concurrent.futures.interpreter")
    apart = module is not None and isinstance(executor, module.InterpreterPoolExecutor)
    return isinstance(executor, ThreadPoolExecutor) and not apart


class Remote(Work):
    """One job's passage through an executor. Whatever goes wrong becomes its outcome."""

    __slots__ = ("_args", "_cancelled", "_fn", "_future", "executor")
    in_slack = False

    def __init__(self, fn: Callable[..., Any], args: tuple[Any, ...], executor: Executor) -> None:
        super().__init__(None)
        self._fn, self._args, self.executor = fn, args, executor
        self._future: Future[Any] | None = None
        self._cancelled = threading.Event() if _shares_memory(executor) else None

    def again(self, fn: Callable[..., Any], args: tuple[Any, ...]) -> Work:
        return Remote(fn, args, self.executor)

    def start(self, wake: Callable[[], None]) -> None:
        try:
            self._future = self.executor.submit(run_to_end, self._fn, self._args, self._cancelled)
        except Exception as error:  # a pool that is broken or shut down
            self._future = Future()
            self._future.set_exception(error)
        self._future.add_done_callback(lambda _: wake())

    @property
    def ready(self) -> bool:
        return self._future is not None and self._future.done()

    def finish(self, timeout: float) -> None:
        self.outcome = self._wait(timeout)

    def _wait(self, timeout: float) -> Outcome:
        future = self._future
        assert future is not None
        if not future.done() and not wait([future], timeout).done:
            self.cancel()
            return None, TimeoutError(
                f"the executor gave no result in {timeout} s: see that it has workers, or raise "
                "worker_timeout"
            )
        try:
            error = future.exception()
        except CancelledError:
            return None, RuntimeError("the executor was shut down before the job had run")
        if error is None:
            return future.result(), None
        if not isinstance(error, Exception):  # such as sys.exit() in the worker
            return None, RuntimeError(f"the worker ended with {error!r}")
        return None, error

    def cancel(self) -> None:
        """Stop a job that has not started, and one on a thread at its next `yield`."""
        if self._cancelled is not None:
            self._cancelled.set()
        if self._future is not None:
            self._future.cancel()

    def why(self) -> str | None:
        return "on its executor"
