"""A thread that looks, every few milliseconds, at the stack of the game."""

import gc
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from time import perf_counter_ns, sleep

from evenframe._jobs.preempt import shared
from evenframe._time.exact import NS
from evenframe.profiling._records import Sample, Stack
from evenframe.profiling._stacks import StackReader

_INTERVAL_NS = 4_000_000
_LONGEST_NAP_NS = 50_000_000
_PROMPT_NS = 4_000_000  # a look that is later than this was itself kept waiting
# With Python's usual switch interval of 5 ms, a look would mostly come where the game next waits.
_SWITCH_SECONDS = 0.0005
_MOST_SAMPLES = 8192  # many more than a batch of frames has


class Sampler:
    """It holds no loop and no frame of the game's, and runs none of the game's code."""

    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=_MOST_SAMPLES)
        self._reader = StackReader()
        self._thread: threading.Thread | None = None
        self._game = threading.current_thread()
        self._ended_ns = self._length_ns = self._usual_ns = 0

    @property
    def running(self) -> bool:
        """Whether samples are being taken."""
        return self._thread is not None

    def start(self) -> None:
        """Begin, unless there are no threads, as in a browser, or no lock that makes it safe."""
        if not getattr(sys, "_is_gil_enabled", lambda: True)():
            return
        self._game, self._ended_ns = threading.current_thread(), perf_counter_ns()
        self._thread = threading.Thread(target=self._run, name="evenframe profiler", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            self._thread = None

    def cancel(self) -> None:
        """Have the thread end soon. A finaliser may call this, since it does not wait."""
        self._thread = None

    def stop(self) -> None:
        """End the thread."""
        thread, self._thread = self._thread, None
        if thread is not None:
            thread.join()

    def frame_ended(self, end_ns: int) -> None:
        """Learn which thread runs the loop, and when its next wait will be over."""
        length_ns = end_ns - self._ended_ns
        self._usual_ns = min(length_ns, self._length_ns)  # a hitch says nothing of the next frame
        self._game, self._ended_ns, self._length_ns = threading.current_thread(), end_ns, length_ns

    def take(self, begin_ns: int, end_ns: int) -> list[Sample]:
        """Return the samples of a frame, and drop those before it."""
        samples, taken = self._samples, []
        while samples and samples[0][0] <= end_ns:
            if (sample := samples.popleft())[0] > begin_ns:
                taken.append(sample)
        return taken

    def _run(self) -> None:
        shared.hurry(me := threading.current_thread(), _SWITCH_SECONDS)
        try:
            self._sample(me)
        finally:
            shared.relax(me)

    def _sample(self, me: threading.Thread) -> None:
        before: Stack = ()
        last_ns, nap_ns = perf_counter_ns(), _INTERVAL_NS
        while self._thread is me:
            sleep(nap_ns / NS)
            # A collection here would run the game's finalisers on this thread, and one inside
            # `_current_frames` can hang Python 3.11. The game stands still meanwhile.
            collects = gc.isenabled()
            gc.disable()
            try:
                now_ns = perf_counter_ns()
                stack, waits = self._look()
                if not waits:
                    self._samples.append((now_ns, now_ns - last_ns, stack, False))
            finally:
                if collects:
                    gc.enable()
            still = not waits and stack == before and now_ns - last_ns < nap_ns + _PROMPT_NS
            if still and not self._wants_a_processor():
                self._samples.append((now_ns, now_ns - last_ns, (), True))
            # The longer a frame has lasted, the fewer looks it needs. A wait needs none.
            nap_ns = max(_INTERVAL_NS, (now_ns - self._ended_ns) // 16)
            before, last_ns, nap_ns = stack, now_ns, min(nap_ns, _LONGEST_NAP_NS)
            if waits and (rest_ns := self._ended_ns + self._usual_ns - now_ns) > 0:
                # Begin each frame at another point, so that all its parts are seen equally often.
                nap_ns = min(rest_ns + hash((now_ns,)) % _INTERVAL_NS, _LONGEST_NAP_NS)
                last_ns += nap_ns - _INTERVAL_NS

    def _look(self) -> tuple[Stack, bool]:
        """Return the game's stack, and whether the loop is only waiting for its deadline."""
        origin, stack = self._reader.read(self._game.ident or 0)
        if origin == "worker" and not stack:  # it waits for a parallel task or a preempted job
            others = (t.ident or 0 for t in threading.enumerate() if t is not self._thread)
            busy = (found for at, found in map(self._reader.read, others) if at != "worker")
            stack = next(filter(None, busy), ())
        return stack, origin == "clock"

    def _wants_a_processor(self) -> bool:
        """Whether the game stands still though it could run. Only Linux says."""
        with suppress(OSError):
            stat = os.open(f"/proc/self/task/{self._game.native_id}/stat", os.O_RDONLY)
            try:
                return os.read(stat, 128).rpartition(b") ")[2].startswith(b"R")
            finally:
                os.close(stat)
        return False
