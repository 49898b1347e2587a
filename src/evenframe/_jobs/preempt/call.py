"""`Call`: one function on a thread of its own, which runs only when it is told to."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from enum import Enum
from time import perf_counter_ns, thread_time_ns
from types import CodeType, FrameType
from typing import Any

from evenframe._jobs.preempt import places
from evenframe._jobs.preempt.shared import Bell, mutex
from evenframe._state.running import mark_as_preempted
from evenframe._time.exact import NS

if sys.version_info >= (3, 12):
    from evenframe._jobs.preempt.monitoring import MonitoringTrap as Trap
else:
    from evenframe._jobs.preempt.tracing import TracingTrap as Trap

_POKE_NS = 250_000  # between looks at a thread that has been told to stop
_LONGEST_WAIT_NS = 50_000_000  # on Windows, Ctrl-C does not end a wait
_CLEANING_NS = NS // 5  # a cancel waits this long for an `except` or a `finally` to end
_CLEANING_CPU_NS = 5_000_000  # unless it computes for this long, and so is the job's real work
_DELICATE_NS = 5 * NS  # what it waits for an import, or the like
_FINALLY_NS = NS  # a clean-up that takes longer is cancelled in its turn


class JobCancelled(BaseException):
    """Raised in a cancelled job, so that its `finally` runs. `except Exception` lets it pass."""


class Command(Enum):
    """What a thread is to do."""

    RUN = "run freely"
    PARK = "stand still"
    LET_GO = "run until it is about to take a lock, since the game waits for one"
    UNWIND = "raise JobCancelled at the next safe place"


_collecting: int | None = None
"""The thread that is in the garbage collector. A job must not be stopped there: it runs the
finalizers of the game's objects, and no other collection can begin until it has left."""


def _collection_begins(phase: str, info: object) -> None:
    global _collecting
    if phase == "start":
        _collecting = threading.get_ident()
        if gc.callbacks[-1] is not _collection_ends:  # other callbacks run inside the collector too
            gc.callbacks.remove(_collection_ends)
            gc.callbacks.append(_collection_ends)


def _collection_ends(phase: str, info: object) -> None:
    global _collecting
    if phase == "stop":
        _collecting = None


def follow_collections(*, on: bool) -> None:
    """Begin or cease to note which thread collects garbage."""
    global _collecting
    others = [one for one in gc.callbacks if one not in (_collection_begins, _collection_ends)]
    gc.callbacks[:] = [_collection_begins, *others, _collection_ends] if on else others
    _collecting = None


def _is_unwinding() -> bool:
    """Whether the calling thread is handling its cancellation, and has not swallowed it."""
    error, seen = sys.exception(), set()
    while error is not None and id(error) not in seen:
        if isinstance(error, JobCancelled | GeneratorExit):
            return True
        seen.add(id(error))
        error = error.__context__
    return False


class Call:
    """`fn()` on its own thread. Other threads give orders, and the thread obeys when it is caught.

    Attributes:
        order: The latest order.
        parked: Whether the thread stands still and waits for another.
        may_hold_lock: Whether it was last parked below a `with` or an `acquire`.
        in_c: Set by whoever finds that it does not park, and cleared when it is next caught.
        done: Whether `fn` has ended, so that `result` and `error` are final.
        news: Rings when the thread parks or ends.
        time_is_up: Asked whenever the job has moved a fake clock, which then parks it.
        moves_clock: Whether it has ever done so.
    """

    def __init__(self, fn: Callable[[], Any], name: str, ended: Callable[[], None]) -> None:
        self.order = Command.PARK
        self.parked = True
        self.may_hold_lock = self.in_c = self.done = self.moves_clock = False
        self.result: Any = None
        self.error: Exception | None = None
        self.news = Bell()
        self.time_is_up: Callable[[], bool] = bool
        self.thread = threading.Thread(target=self._live, name=f"evenframe: {name}", daemon=True)
        self._fn: Callable[[], Any] | None = fn
        self._ended = ended
        self._orders = Bell()
        self._trap: Trap | None = None
        self._parked_in: list[CodeType] = []
        self._in_job = False  # and not in this class, where it must not be caught
        self._cancelled_ns = self._cleaning_cpu_ns = self._raised_ns = self._raises = 0

    # For other threads

    def tell(self, order: Command, *, only_after: Command | None = None) -> None:
        """Give an order, and do not wait. Nothing overrules `UNWIND`."""
        with mutex:
            if self.done or only_after not in (None, self.order):
                return
            if self.order is Command.UNWIND:
                order = Command.UNWIND  # and tell it again, in case Ctrl-C struck the first time
            elif order is Command.UNWIND:
                self._cancelled_ns = perf_counter_ns()
            self.order = order
            if order is Command.PARK or not self.parked:
                self.poke()
            else:
                self._orders.ring()
                self.parked = False

    def poke(self) -> None:
        """Set the trap where the thread is now, if it has an order that it has not obeyed."""
        with mutex:
            if self._trap is None or self.parked or self.order is Command.RUN:
                return
            top = sys._current_frames().get(self.thread.ident or 0)
            if top is not None and self._in_job:
                self._trap.set_in(top, self._parked_in)

    def settle(self, within_ns: int) -> bool:
        """Wait a while for the thread to park or to end, and return whether it has."""
        now_ns = perf_counter_ns()
        end_ns, poke_ns, gap_ns = now_ns + within_ns, now_ns + _POKE_NS, _POKE_NS
        while not self.parked and not self.done:
            if now_ns >= end_ns:
                return False
            if self.order is Command.RUN:
                poke_ns = end_ns
            elif now_ns >= poke_ns:
                self.poke()
                gap_ns = min(gap_ns + gap_ns // 4, 8 * _POKE_NS)
                poke_ns = now_ns + gap_ns
            self.news.wait((min(end_ns, poke_ns, now_ns + _LONGEST_WAIT_NS) - now_ns) / NS)
            now_ns = perf_counter_ns()
        return True

    @property
    def is_unwinding(self) -> bool:
        """Whether `JobCancelled` has been raised in it."""
        return self._raises > 0

    # On its own thread

    def _live(self) -> None:
        fn, self._fn = self._fn, None
        try:
            with mutex:
                self._trap = Trap(self._caught)
                mark_as_preempted(self._clock_moved)
            self._wait_for_order(None)
            if self.order is not Command.UNWIND and fn is not None:
                try:
                    self._in_job = True
                    self.result = fn()
                finally:
                    self._in_job = False
        except JobCancelled:
            pass
        except Exception as error:
            self.error = error
        except BaseException as error:  # such as sys.exit()
            self.error = RuntimeError(f"the job ended with {error!r}")
            self.error.__cause__ = error
        finally:
            fn = None
            with mutex:
                if self._trap is not None:
                    self._trap.remove()
                mark_as_preempted(None)
                self._trap, self.done, self.parked = None, True, False
            self._ended()
            self.news.ring()

    def _clock_moved(self) -> None:
        self.moves_clock = True
        may_park = self._in_job and _collecting != threading.get_ident()
        if may_park and self.order is Command.RUN and self.time_is_up():
            self._in_job = False
            try:
                self.tell(Command.PARK, only_after=Command.RUN)
                self._wait_for_order(sys._getframe(1))
            finally:
                self._in_job = True

    def _caught(self, frame: FrameType, at_line: bool) -> bool:
        """Obey the order. Return whether this place is of no interest under it."""
        if not self._in_job or frame.f_globals is globals():
            return False
        if _collecting == threading.get_ident():
            assert self._trap is not None
            with mutex:  # let it get out of there at full speed, until the next poke
                self._trap.clear()
            return False
        self.in_c = False
        if self.order is Command.LET_GO:
            if not (at_line and frame.f_lineno in places.lines(frame.f_code).locking):
                return True
            # Or it would take the lock back before the game has woken up.
            with mutex:
                if self.order is Command.LET_GO:
                    self.order = Command.PARK
        if self.order is not Command.UNWIND:
            self._wait_for_order(frame)
        if self.order is Command.UNWIND and at_line:
            self._unwind(frame)
        return False

    def _wait_for_order(self, frame: FrameType | None) -> None:
        assert self._trap is not None
        while True:
            with mutex:
                self._trap.clear()
                if self.order is not Command.PARK:
                    if self.order is Command.UNWIND:
                        self._trap.set(places.stack(frame))
                    elif self.order is Command.LET_GO:
                        locking = [f for f in places.stack(frame) if places.may_lock(f.f_code)]
                        self._trap.set(locking, only=True)
                    self.parked = False
                    return
                self._parked_in = list(
                    {id(f.f_code): f.f_code for f in places.stack(frame)}.values()
                )
                self.may_hold_lock = any(map(places.may_lock, self._parked_in))
                self.parked, self.in_c = True, False
            self.news.ring()
            self._orders.wait()

    def _unwind(self, frame: FrameType) -> None:
        """Raise `JobCancelled` if this is a place for it. The longer it takes, the more will do."""
        assert self._trap is not None
        now_ns = perf_counter_ns()
        if self._raises and _is_unwinding() and now_ns - self._raised_ns < _FINALLY_NS:
            if self._raises == 1:  # let it clean up at full speed, until the next poke
                with mutex:
                    self._trap.clear()
            return
        waited_ns, frames = now_ns - self._cancelled_ns, list(places.stack(frame))
        delicate = [depth for depth, each in enumerate(frames) if places.is_delicate(each)]
        if delicate and waited_ns < _DELICATE_NS:
            with mutex:  # let it get out of there at full speed
                self._trap.clear()
                self._trap.set(frames[delicate[-1] + 1 :], only=True)
            return
        if waited_ns < _CLEANING_NS and any(map(places.is_cleaning, frames)):
            self._cleaning_cpu_ns = self._cleaning_cpu_ns or thread_time_ns()
            if thread_time_ns() - self._cleaning_cpu_ns < _CLEANING_CPU_NS:
                return
        special, line = places.lines(frame.f_code), frame.f_lineno
        # Only the edge of its `try:` gets an exception past a loop that swallows them all.
        at_edge = line in special.edges or frame.f_lasti in special.bare_jumps
        if at_edge and (self._raises < 2 or line in special.locking):
            return
        with mutex:
            self._raises, self._raised_ns = self._raises + 1, now_ns
            if self._raises == 1:
                self._trap.clear()
            else:
                self._trap.set(frames)
            self._trap.before_raising(frame)
        raise JobCancelled
