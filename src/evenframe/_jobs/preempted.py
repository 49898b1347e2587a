"""Jobs with `preempt=True`: plain functions that get their time slices on parked threads."""

from __future__ import annotations

import inspect
import sys
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter_ns, process_time_ns
from typing import TYPE_CHECKING, Any

from evenframe._checks import name_of
from evenframe._jobs.table import JobTable
from evenframe._jobs.work import STEP_NS, Slice, Work

if TYPE_CHECKING:
    from evenframe._jobs.preempt import Call

_LEAST_SLICE_NS = 300_000  # waking a thread and parking it again takes most of this
_LONG_CALL_NS = 1_000_000  # a slice that computes for this long past its end was in C
_REMEMBERED = 256  # slices of each function, which is some seconds
_TRIED_NS = 10_000_000  # a job that has had this much may lose its thread to a new one
_MOST_KINDS = 1024  # functions, since a game may make new ones for ever


def check(fn: Callable[..., Any], executor: object) -> None:
    """Refuse at once what `preempt=True` cannot do."""
    if executor is not None:
        raise TypeError("spawn() takes preempt=True or executor=, not both: leave one out")
    if inspect.iscoroutinefunction(fn) or inspect.isasyncgenfunction(fn):
        raise TypeError(f"preempt=True cannot run {name_of(fn)}(), which is async: use def")
    if sys.platform in ("emscripten", "wasi") or sys.implementation.name != "cpython":
        raise RuntimeError(
            f"preempt=True needs the threads of CPython, which {sys.implementation.name} on "
            f"{sys.platform} lacks: write the job as a generator, with a yield in its loop"
        )


class _Threads:
    """The threads of one table, and the jobs that wait for one."""

    def __init__(self, table: JobTable) -> None:
        from evenframe._jobs.preempt import Pool  # only after `check`

        self.table, self.pool = table, Pool()
        self.begun: dict[Preempted, None] = {}
        self.waiting: deque[Preempted] = deque()  # other threads take from it too
        self.overruns: dict[str, deque[int]] = {}  # of the latest slices of each function

    def wake_next(self) -> None:
        """Offer a free thread to the job that has waited longest. Any thread may call this."""
        with suppress(IndexError):
            while self.waiting and not self.pool.is_full:
                if self.waiting.popleft().wake():
                    return

    def make_room(self) -> None:
        """Free a thread for a job that has never had one, or endless jobs would shut it out.

        The job that loses least by it starts again later, when a thread is free.
        """
        tried = [work for work in self.begun if work.had_ns >= _TRIED_NS]
        if tried:
            loser = min(tried, key=lambda work: work.had_ns)
            try:
                loser.cancel()
            except Exception as error:
                self.table.report(error, f"job {loser.name!r}, when it gave up its thread")

    def learn(self, name: str, over_ns: int) -> None:
        """Note how far a time slice ran past its end."""
        if name not in self.overruns:
            if len(self.overruns) >= _MOST_KINDS:
                self.overruns.clear()
            self.overruns[name] = deque([0], _REMEMBERED)
        self.overruns[name].append(over_ns if over_ns > _LONG_CALL_NS else 0)

    def unwind(self) -> None:
        """End every thread. Their jobs start again when they next get a time slice."""
        begun, self.begun = self.begun, {}
        finished = {work for work in begun if work.call is not None and work.call.done}
        try:
            self.pool.shut_down()
        finally:
            for work in begun:
                if work not in finished:
                    call, work.call = work.call, None
                    if call is not None and call.error is not None:
                        self.table.report(call.error, f"job {work.name!r}, when its run ended")


def _thread_ended(threads: weakref.ref[_Threads]) -> None:
    """A thread must not keep its budget alive, or a dropped budget would never end it."""
    if (alive := threads()) is not None:
        alive.wake_next()


class Preempted(Work):
    """A plain function. Its thread is started by its first time slice."""

    __slots__ = ("_args", "_fn", "_sealed", "_threads", "_waits", "_wake", "call", "had_ns", "name")

    def __init__(
        self, fn: Callable[..., Any], args: tuple[Any, ...], table: JobTable, *, sealed: bool
    ) -> None:
        """`sealed` says that it has `deliver_in`."""
        super().__init__(getattr(fn, "__code__", None))
        if not isinstance(table.threads, _Threads):
            table.threads = _Threads(table)
        self._threads: _Threads = table.threads
        self._fn, self._args, self._sealed = fn, args, sealed
        self._wake: Callable[[], None] = lambda: None
        self._waits = False  # for a thread
        self.call: Call | None = None
        self.had_ns = 0  # on its latest thread
        self.name, self.needs_ns = name_of(fn), _LEAST_SLICE_NS

    def again(self, fn: Callable[..., Any], args: tuple[Any, ...]) -> Work:
        return Preempted(fn, args, self._threads.table, sealed=self._sealed)

    def start(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def wake(self) -> bool:
        """Stop waiting for a thread, and return whether it did wait."""
        waited, self._waits = self._waits, False
        if waited:
            self._wake()
        return waited

    @property
    def ready(self) -> bool:
        return not self._waits

    def keep_margin(self, length_ns: int) -> int:
        """A call into C cannot be stopped, so a function that makes long ones is stopped early.

        The margin is its second longest overrun of late: a single one says nothing of the next.
        """
        margin_ns = sorted(self._threads.overruns.get(self.name, (0, 0)))[-2]
        if margin_ns > 2 * length_ns:  # no pass could hold such a call, so do not slow the job down
            margin_ns = 0
        margin_ns = max(0, min(margin_ns, length_ns // 2 - _LEAST_SLICE_NS))
        self.needs_ns = margin_ns + _LEAST_SLICE_NS
        return margin_ns

    def run(self, now_ns: Callable[[], int], start_ns: int, stop_ns: int, most: int) -> Slice:
        """A fake clock does not see the slice, so the end that is returned may lie ahead of it."""
        began_ns, cpu_ns = perf_counter_ns(), process_time_ns()
        call = self._slice(stop_ns - start_ns, lambda: now_ns() >= stop_ns)
        if call is None:
            self._wait_for_thread()
        else:
            self._take_outcome(call)
        real_ns, end_ns = perf_counter_ns() - began_ns, now_ns()
        if call is None or (call.moves_clock and (call.done or end_ns >= stop_ns)):
            return 1, start_ns, end_ns
        # By CPU time as well, since a busy machine is no reason for a margin.
        worked_ns = min(real_ns, process_time_ns() - cpu_ns)
        self._threads.learn(self.name, worked_ns - (stop_ns - start_ns))
        return 1, start_ns, max(end_ns, min(stop_ns, start_ns + real_ns))

    def run_steps(self, most: int) -> int:
        call = self._slice(most * STEP_NS, bool)
        # With `deliver_in` it takes its steps until it is due, so that what is left for the other
        # jobs does not depend on this machine's speed.
        if self._sealed:
            return most
        if call is None:
            self._wait_for_thread()
            return 1
        self._take_outcome(call)
        return most

    def interrupt(self) -> None:
        """It is paused, so a thread that it was woken for is another's."""
        if self.call is None:
            self._threads.wake_next()

    def finish(self, timeout: float) -> None:
        threads = self._threads
        try:
            call = self.call or self._begin()  # beyond the bound if need be, since the game waits
            if not threads.pool.finish(call, timeout):
                threads.pool.cancel(call)
                self.outcome = None, TimeoutError(
                    f"the job was due, and gave no result in {timeout} s more: give it less to "
                    "do, or raise worker_timeout"
                )  # fmt: skip
                self._let_go(call)
                return
        except BaseException:
            threads.unwind()
            raise
        self._take_outcome(call)

    def cancel(self) -> None:
        call, self._waits = self.call, False
        if call is None:
            self._threads.wake_next()
            return
        had_ended = call.done
        try:
            self._threads.pool.cancel(call)
        finally:
            self._let_go(call)
        if call.error is not None and not had_ended:
            raise call.error

    def why(self) -> str | None:
        return "waiting for a thread: other preempted jobs have them all" if self._waits else None

    def _begin(self) -> Call:
        from evenframe._jobs.remote import run_to_end

        threads, self._waits, self.had_ns = self._threads, False, 1
        threads.begun[self] = None
        ended = partial(_thread_ended, weakref.ref(threads))
        fn = partial(run_to_end, self._fn, self._args, None)
        self.call = threads.pool.start(fn, self.name, ended)
        return self.call

    def _slice(self, length_ns: int, time_is_up: Callable[[], bool]) -> Call | None:
        threads = self._threads
        if not self.had_ns and threads.pool.is_full:
            threads.make_room()
        if self.call is None and threads.pool.is_full:
            return None
        try:
            call = self.call or self._begin()
            if not call.done:
                threads.pool.run(call, length_ns, time_is_up)
            threads.pool.collect(call)
        except BaseException:  # Ctrl-C, after which there may be no run whose end would do this
            threads.unwind()
            raise
        self.had_ns += length_ns
        if self.had_ns - length_ns < _TRIED_NS <= self.had_ns:  # a new job may have its thread
            any(work.wake() for work in list(threads.waiting) if not work.had_ns)
        return call

    def _wait_for_thread(self) -> None:
        if not self._waits:
            self._waits = True
            self._threads.waiting.append(self)
        self._threads.wake_next()  # one may have ended just now

    def _take_outcome(self, call: Call) -> None:
        if call.done:
            self.outcome = call.result, call.error
            self._let_go(call)

    def _let_go(self, call: Call) -> None:
        self.call = None
        self._threads.begun.pop(self, None)
        self._threads.pool.collect(call)
