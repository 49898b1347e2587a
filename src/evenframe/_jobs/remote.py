"""Jobs on a `concurrent.futures` executor: threads, processes or a cluster.

An executor's own queue knows nothing of weights, keys, owners or groups. So it is given only as
many jobs as it has workers. The others wait in a `WorkerQueue`, under the rule of the slack.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import partial
from time import perf_counter_ns
from typing import Any

from evenframe._checks import name_of
from evenframe._jobs.job import Job
from evenframe._jobs.queue import SLICE_NS, FairQueue
from evenframe._jobs.work import Outcome, Work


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


def _outcome_of(future: Future[Any]) -> Outcome:
    if future.cancelled():
        return None, RuntimeError(
            "the executor cancelled the job, as it does when it shuts down or loses a worker"
        )
    error = future.exception()
    if error is None:
        return future.result(), None
    if not isinstance(error, Exception):  # such as sys.exit() in the worker
        return None, RuntimeError(f"the worker ended with {error!r}")
    return None, error


class Remote(Work):
    """One job's passage through an executor. Whatever goes wrong becomes its outcome."""

    in_slack = False

    def __init__(self, fn: Callable[..., Any], args: tuple[Any, ...], executor: Executor) -> None:
        super().__init__(None)
        self._fn, self._args, self.executor, self.kind = fn, args, executor, name_of(fn)
        self._future: Future[Any] | None = None
        self._cancelled, self._ended = threading.Event(), threading.Event()
        self._wake: Callable[[], None] = lambda: None
        self.recorded = False
        """Whether a recording may hold its outcome. The table sets this."""
        self.sent = False
        """Whether it has left the `WorkerQueue`, which sets this under its lock."""

    def again(self, fn: Callable[..., Any], args: tuple[Any, ...]) -> Work:
        return Remote(fn, args, self.executor)

    def start(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        if self.ready:  # it has ended already, and its table has been filled anew
            wake()

    def send(self) -> Future[Any]:
        """Hand it to the executor. Any thread may do so."""
        future: Future[Any]
        try:
            if _shares_memory(self.executor):
                future = self.executor.submit(self._run_on_thread)
            else:
                future = self.executor.submit(run_to_end, self._fn, self._args, None)
        except Exception as error:  # a pool that is broken or shut down
            future = Future()
            future.set_exception(error)
        self._future = future
        if self._cancelled.is_set():  # by the game's thread, just now
            future.cancel()
        return future

    def _run_on_thread(self) -> Any:
        box = [run_to_end(self._fn, self._args, self._cancelled)]
        if self.recorded:
            from evenframe._jobs import outcomes

            self.recorded = not outcomes.holds_others_objects(box)
        return box[0]

    def end(self) -> None:
        """Its future is done."""
        self._ended.set()
        self._wake()

    @property
    def ready(self) -> bool:
        return self._ended.is_set()

    def finish(self, timeout: float) -> None:
        if self._ended.wait(timeout):
            assert self._future is not None
            self.outcome = _outcome_of(self._future)
        else:
            self.cancel()
            self.outcome = None, TimeoutError(
                f"the executor gave no result in {timeout} s: see that it has workers, or raise "
                "worker_timeout"
            )  # fmt: skip

    def cancel(self) -> None:
        """Stop a job that has not started, and one on a thread at its next `yield`."""
        self._cancelled.set()
        if self._future is not None:
            self._future.cancel()

    def packed(self) -> bytes | None:
        from evenframe._jobs import outcomes  # needs msgspec, as a recording does

        return outcomes.pack(*self.outcome) if self.recorded and self.outcome else None

    def why(self) -> str | None:
        return "on its executor" if self.sent else "waiting for a worker of its executor"


class WorkerQueue:
    """The jobs of one table that wait for a worker of one executor.

    The executor's own threads take the next job from here, so that no worker waits for a frame. The
    lock is never held during a call to the executor, which has locks of its own.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._lock = threading.RLock()
        self._queue = FairQueue(timed_groups=False)
        self._root: Any = None
        self._busy = 0  # workers, also those that go on with a job that was cancelled
        self._feeding = False

    @property
    def idle(self) -> bool:
        """Whether it has no job, waiting or sent."""
        with self._lock:
            return not self._busy and not self._queue.weight_in(self._root)

    def clear(self) -> None:
        """Forget the jobs that wait."""
        with self._lock:
            self._queue = FairQueue(timed_groups=False)

    def add(self, job: Any, *, idled: bool = True) -> None:
        """Let a job wait for a worker, unless it has had one."""
        with self._lock:
            if not job._work.sent:
                *_, self._root = job._parent._chain()
                self._queue.add(job, idled=idled)
        self.feed()

    def remove(self, job: Job[Any]) -> None:
        """Take a job out, if it still waits."""
        with self._lock:
            self._queue.remove(job)

    def hand_over(self, old: Any, new: Job[Any]) -> bool:
        """Give a job the place of one that still waits. One that was sent has used its place up."""
        with self._lock:
            return not old._work.sent and self._queue.hand_over(old, new)

    def reweigh(self, member: Any) -> None:
        """A job's or a group's weight has changed."""
        with self._lock:
            self._queue.reweigh(member)

    def hurry(self, job: Any) -> None:
        """Send a job that the game waits for, even if no worker is free."""
        with self._lock:
            if job._work.sent:
                return
            self._queue.add(job)
            send = self._take(job)
        send()

    def feed(self) -> None:
        """Give each free worker the job that is next."""
        executor = self._executor
        workers = getattr(executor, "max_workers", None) or getattr(executor, "_max_workers", None)
        with self._lock:
            if self._feeding:  # that thread will see the free worker too
                return
            self._feeding = True
        try:
            while True:
                with self._lock:
                    free = self._root is not None and (not workers or self._busy < workers)
                    if not free or (job := self._queue.first(self._root)) is None:
                        self._feeding = False
                        return
                    send = self._take(job)
                send()
        except BaseException:
            self._feeding = False
            raise

    def _take(self, job: Any) -> Callable[[], None]:
        """Take a job out, and return a function that sends it. The caller holds the lock."""
        work, queue = job._work, self._queue
        # It is charged in advance, or one group would get all the workers that are free at once.
        guess_ns = queue.sizes(job._kind).mean_ns or SLICE_NS
        queue.remove(job)
        queue.charge(job, guess_ns, None, ended=True)
        work.sent = True
        self._busy += 1
        ended = partial(self._ended, job, work, guess_ns, perf_counter_ns())
        return lambda: work.send().add_done_callback(ended)

    def _ended(self, job: Any, work: Remote, guess_ns: int, sent_ns: int, future: Any) -> None:
        took_ns, error = perf_counter_ns() - sent_ns, future.cancelled() or future.exception()
        with self._lock:
            self._busy -= 1
            self._queue.charge_groups(job._parent, took_ns - guess_ns, None)
            if not error:
                self._queue.sizes(job._kind).add(took_ns)
        work.end()
        # A pool that shuts down or breaks holds a lock that `submit` needs. The next pass feeds it.
        if error is not True and not isinstance(error, BrokenExecutor):
            self.feed()
