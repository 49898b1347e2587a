"""`Pool`: a bounded number of calls, and the waits of the thread that gives them their turns."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter_ns
from typing import Any

from evenframe._jobs.preempt import watch
from evenframe._jobs.preempt.call import Call, Command
from evenframe._jobs.preempt.shared import ctrl_c_put_off, hurry, mutex, recover, relax
from evenframe._time.exact import NS

MOST_THREADS = 30
"""Enough for quick jobs to pass many hopeless ones, and few enough for any system."""

_PARKING_NS = 1_000_000  # a thread that takes longer to park is in C, and the game goes on
_MOST_LAG_NS = 1_000_000
_FAKE_TURN_NS = NS // 4  # real time for a job that moves a fake clock, in case it stops doing so
_IN_C_NS = 10_000_000  # what a cancel waits for a call into C
_UNWINDING_NS = NS // 4  # and for a safe place
_FINALLY_NS = NS + NS // 4  # and for the clean-up, which is cut short after a second
_SHUTTING_NS = NS


class Pool:
    """Starts, runs and cancels calls. One thread uses it at a time.

    If it is dropped, or the program ends, the calls that are left are cancelled.
    """

    def __init__(self) -> None:
        self._ward = watch.Ward(self)
        self._lag_ns = 200_000  # how long after the end of its time a thread usually has parked

    @property
    def is_full(self) -> bool:
        """Whether no further call should be started."""
        return sum(not call.done for call in list(self._ward.calls)) >= MOST_THREADS

    def start(self, fn: Callable[[], Any], name: str, ended: Callable[[], None]) -> Call:
        """Make a call, parked before its first line. Failing to do so is its error.

        Its thread calls `ended` last of all.
        """
        call = Call(fn, name, ended)
        with ctrl_c_put_off():  # `Thread.start` does not survive it
            try:
                watch.admit(self._ward, call)
                call.thread.start()
            except RuntimeError as error:
                call.error = RuntimeError(f"preempt=True needs a thread, and got none: {error}")
                call.done = True
                ended()
        return call

    def run(self, call: Call, length_ns: int, time_is_up: Callable[[], bool] = bool) -> None:
        """Let a call run for a length of real time, or until it has used up a fake clock's."""
        end_ns = perf_counter_ns() + max(length_ns - self._lag_ns, length_ns // 2)
        with self._waiting(None):
            try:
                call.time_is_up = time_is_up
                call.tell(Command.RUN)
                if call.settle(end_ns - perf_counter_ns()):
                    return
                if call.moves_clock and call.settle(_FAKE_TURN_NS):
                    return
            finally:
                call.time_is_up = bool
                call.tell(Command.PARK)
            if not call.settle(self._lag_ns if call.in_c else _PARKING_NS):
                with mutex:
                    call.in_c = not call.parked
                return
        # It rises faster than it falls, so that most turns end in time.
        late = perf_counter_ns() - end_ns > self._lag_ns
        step_ns = self._lag_ns // 16 + 1 if late else -(self._lag_ns // 48)
        self._lag_ns = min(self._lag_ns + step_ns, _MOST_LAG_NS)

    def finish(self, call: Call, seconds: float) -> bool:
        """Let a call run to its end, and return whether it got there in time."""
        with self._waiting(call):
            try:
                call.tell(Command.RUN)
                call.settle(int(min(seconds, threading.TIMEOUT_MAX / 2) * NS))
            finally:
                call.tell(Command.PARK)
        return call.done

    def cancel(self, call: Call) -> None:
        """End a call, and wait for its `finally`. One that is in C ends when it comes back."""
        with self._waiting(call):
            call.tell(Command.UNWIND)
            if call.settle(_IN_C_NS) or call.in_c:
                return
            if not call.settle(_UNWINDING_NS) and call.is_unwinding:
                call.settle(_FINALLY_NS)

    def shut_down(self) -> None:
        """Cancel every call, and wait a little longer for those in C. The pool stays usable."""
        recover()
        calls = list(self._ward.calls)
        try:
            for call in calls:
                if call.parked:  # one by one, so that no two `finally` blocks run at once
                    self.cancel(call)
        finally:
            for call in calls:
                call.tell(Command.UNWIND)
        end_ns = perf_counter_ns() + _SHUTTING_NS
        for call in calls:
            with self._waiting(call):
                call.settle(end_ns - perf_counter_ns())
            self.collect(call)
        relax(self)  # Ctrl-C may have struck a wait just as it was ending
        watch.tidy()

    def collect(self, call: Call) -> None:
        """Let the thread of a call that has ended go."""
        if call.done:
            if call.thread.is_alive():
                call.thread.join(_SHUTTING_NS / NS)
            watch.tidy()

    @contextmanager
    def _waiting(self, needed: Call | None) -> Iterator[None]:
        """While the game waits for a call without limit, that call's stall is the game's."""
        ward = self._ward
        recover()
        try:
            ward.driver = None if needed is None else watch.Driver(needed.thread.ident)
            hurry(self)
            yield
        finally:
            relax(self)
            ward.driver = watch.Driver(threading.get_ident())
            if any(call.may_hold_lock or not call.parked for call in list(ward.calls)):
                watch.alert()
