"""The watcher: one thread that keeps a parked job's locks from hanging the game.

Nothing says which locks a thread holds, or which one it waits for. So the watcher looks at where
the game's thread stands. If it stays on a line that may be a wait for a job, the parked jobs get
a little time in turns until it moves. The watcher lives only while there are calls.
"""

from __future__ import annotations

import atexit
import sys
import threading
import time
import weakref
from collections.abc import Callable
from time import perf_counter_ns
from types import CodeType, FrameType

from evenframe._jobs.preempt import places
from evenframe._jobs.preempt.call import Call, Command, follow_collections
from evenframe._jobs.preempt.places import WaitKind
from evenframe._jobs.preempt.shared import Bell, hurry, mutex, recover, relax
from evenframe._time.exact import NS

_QUICK_LOOKS, _SLOW_LOOKS = 0.001, 0.02  # seconds apart: with a lock in sight, and without
_ALERT_NS = NS  # after this long with no job run and no help needed, as in a pause, look slowly
_LOAN_NS = 500_000
_PATIENCE_NS = {  # before time is given to the jobs that may hold a lock, and to all
    WaitKind.LOCK: (0, 20_000_000),
    WaitKind.UNKNOWN: (20_000_000, 500_000_000),
}


class Driver:
    """The thread that the game needs to go on: its own, or that of a job which it waits for."""

    def __init__(self, thread: int | None) -> None:
        self.thread = thread
        self.active_ns = perf_counter_ns()
        self._cpu_clock: int | None = None
        if thread == threading.get_ident() and hasattr(time, "pthread_getcpuclockid"):
            self._cpu_clock = time.pthread_getcpuclockid(thread)
        self._place: tuple[CodeType, int | None] | None = None
        self._since_ns = self._seen_ns = self._cpu_ns = 0

    def stall(self, frames: dict[int, FrameType]) -> tuple[WaitKind, int] | None:
        """Look at the thread. If it has stood still since the last look, say why and how long."""
        frame = frames.get(self.thread or 0)
        before, self._place = self._place, None
        if frame is None:
            return None
        self._place = place = (frame.f_code, frame.f_lineno)
        now_ns, cpu_ns = perf_counter_ns(), self._read_cpu()
        computing = (cpu_ns - self._cpu_ns) * 2 > now_ns - self._seen_ns
        self._seen_ns, self._cpu_ns = now_ns, cpu_ns
        if place == before and self._since_ns > self.active_ns:
            wait = places.wait_at(*place)
            if wait is WaitKind.LOCK or (wait is WaitKind.UNKNOWN and not computing):
                return wait, now_ns - self._since_ns
        self._since_ns = now_ns
        return None

    def _read_cpu(self) -> int:
        try:
            return 0 if self._cpu_clock is None else time.clock_gettime_ns(self._cpu_clock)
        except OSError:  # the thread has ended
            return 0


class Ward:
    """What the watcher knows of a pool. It outlives one that the game has dropped."""

    def __init__(self, pool: object) -> None:
        self.calls: dict[Call, None] = {}
        self.driver: Driver | None = None  # None while the game gives a job its turn
        self.pool = weakref.ref(pool)


class _Watcher:
    def __init__(self) -> None:
        self.thread = threading.Thread(target=self._watch, name="evenframe: watcher", daemon=True)
        self.bell = Bell()
        self.is_slow = False
        self._helped_ns = self._loans = 0

    def _watch(self) -> None:
        pause = _QUICK_LOOKS
        while True:
            self.bell.wait(pause)
            with mutex:
                if _watcher is self:
                    _forget_ended()
                if _watcher is not self:
                    return
                wards = list(_wards)
                calls = [call for ward in wards for call in ward.calls]
            self.is_slow = True  # so that an alert during the look is not lost
            pause = self._look(wards, calls)
            self.is_slow = pause == _SLOW_LOOKS
            del wards, calls

    def _look(self, wards: list[Ward], calls: list[Call]) -> float:
        """Do what is needed, and return the time until the next look."""
        for ward in wards:
            if ward.pool() is None:
                for call in list(ward.calls):
                    call.tell(Command.UNWIND)
        for call in calls:
            call.poke()
        drivers = [driver for ward in wards if (driver := ward.driver) is not None]
        parked = [call for call in calls if call.parked]
        suspects = [call for call in parked if call.may_hold_lock]
        for wait, stalled_ns in _stalls(drivers) if parked else ():
            some_ns, all_ns = _PATIENCE_NS[wait]
            chosen = parked if stalled_ns >= all_ns else suspects if stalled_ns >= some_ns else []
            if chosen:
                self._loans += 1
                self._lend(chosen[self._loans % len(chosen)])
                return _QUICK_LOOKS / 10
        active_ns = max([self._helped_ns, *(driver.active_ns for driver in drivers)])
        doubtful = any(call.may_hold_lock or not call.parked for call in calls)
        alert = doubtful and perf_counter_ns() - active_ns < _ALERT_NS
        return _QUICK_LOOKS if alert else _SLOW_LOOKS

    def _lend(self, call: Call) -> None:
        self._helped_ns = perf_counter_ns()
        hurry(self)
        try:
            call.tell(Command.LET_GO, only_after=Command.PARK)
            _nap_while(lambda: call.order is Command.LET_GO and not call.done)
            call.tell(Command.PARK, only_after=Command.LET_GO)
            _nap_while(lambda: call.order is Command.PARK and not (call.parked or call.done))
        finally:
            relax(self)


def _nap_while(condition: Callable[[], bool]) -> None:
    """Not `Call.settle`, whose bell is for the game's thread."""
    end_ns = perf_counter_ns() + _LOAN_NS
    while condition() and perf_counter_ns() < end_ns:
        time.sleep(_LOAN_NS / 4 / NS)


def _stalls(drivers: list[Driver]) -> list[tuple[WaitKind, int]]:
    frames = sys._current_frames()
    frames.pop(threading.get_ident())  # or this frame would hold itself, and the game's with it
    return [stall for driver in drivers if (stall := driver.stall(frames)) is not None]


_wards: dict[Ward, None] = {}  # those that have calls
_watcher: _Watcher | None = None
_dismissed: threading.Thread | None = None


def _forget_ended() -> None:
    """Drop the calls whose threads have ended. If none is left, dismiss the watcher."""
    global _watcher, _dismissed
    for ward in list(_wards):
        ward.calls = {call: None for call in ward.calls if not call.done or call.thread.is_alive()}
        if not ward.calls:
            del _wards[ward]
    if _watcher is not None and not _wards:
        atexit.unregister(_at_exit)
        follow_collections(on=False)
        _watcher.bell.ring()  # it needs `mutex` to look
        _dismissed, _watcher = _watcher.thread, None


def _at_exit() -> None:
    """A game that never ends a run must not exit with a lock taken, or a `finally` skipped."""
    recover()
    with mutex:
        calls = [call for ward in _wards for call in ward.calls if call.thread.is_alive()]
    for call in calls:
        call.tell(Command.UNWIND)
    end_ns = perf_counter_ns() + NS
    for call in calls:
        call.settle(end_ns - perf_counter_ns())


def admit(ward: Ward, call: Call) -> None:
    """Watch a call from now on."""
    global _watcher
    with mutex:
        ward.calls[call] = _wards[ward] = None
        if _watcher is None or not _watcher.thread.is_alive():
            atexit.unregister(_at_exit)
            atexit.register(_at_exit)
            follow_collections(on=True)
            _watcher = _Watcher()
            _watcher.thread.start()


def alert() -> None:
    """A call may be parked with a lock, so look often."""
    watcher = _watcher
    if watcher is not None and watcher.is_slow:
        watcher.bell.ring()


def tidy() -> None:
    """A call has ended. If it was the last, no thread is left when this returns."""
    with mutex:
        _forget_ended()
        thread = _dismissed
    if thread is not None and thread.is_alive() and thread is not threading.current_thread():
        thread.join()
