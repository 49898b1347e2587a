"""Jobs on a `concurrent.futures` executor: threads, processes or a cluster."""

from __future__ import annotations

import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from typing import Any

from evenframe._base.failures import name_of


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


class Remote:
    """One job's passage through an executor. Whatever goes wrong becomes its outcome."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._future: Future[Any] | None = None
        self._cancelled: threading.Event | None = None

    def start(
        self, fn: Callable[..., Any], args: tuple[Any, ...], ended: Callable[[], None] | None
    ) -> None:
        """Submit the job. `ended` may be called from any thread."""
        if isinstance(self._executor, ThreadPoolExecutor):
            self._cancelled = threading.Event()
        try:
            self._future = self._executor.submit(run_to_end, fn, args, self._cancelled)
        except Exception as error:  # a pool that is broken or shut down
            self._future = Future()
            self._future.set_exception(error)
        if ended is not None:
            self._future.add_done_callback(lambda _: ended())

    def outcome(self, timeout: float) -> tuple[Any, Exception | None]:
        """Wait for the result or the error."""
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
