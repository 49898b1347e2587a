"""A thread that looks, every few milliseconds, at the line that the game is running."""

import gc
import os
import sys
import sysconfig
import threading
from collections import deque
from contextlib import suppress
from time import perf_counter_ns, sleep
from types import FrameType
from typing import Literal

from evenframe._time.exact import NS
from evenframe.profiling._records import Line, Sample

# While the game runs Python code, the interpreter adds its switch interval of 5 ms to this.
_INTERVAL_NS = 2_000_000
_LONGEST_NAP_NS = 50_000_000
_PROMPT_NS = 4_000_000  # a look that is less late than this found the interpreter free
_MOST_SAMPLES = 8192  # many more than a batch of frames has
_MOST_FILES = 4096

# "driver" is the part of evenframe that calls the game: what lies above it only started the loop.
_Origin = Literal["game", "library", "evenframe", "driver", "clock", "worker"]
_PARTS: dict[str, _Origin] = {
    "evenframe._time.clock": "clock",
    "evenframe._tools.run.slowing": "clock",
    "evenframe._loop": "driver",
    "evenframe._sim": "driver",
    "evenframe._jobs.preempt": "worker",
    "evenframe.demo": "game",
    "evenframe": "evenframe",
    "threading": "worker",
    "concurrent": "worker",
}


class Sampler:
    """It holds no loop and no frame of the game's, and runs none of the game's code."""

    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=_MOST_SAMPLES)
        self._origins: dict[str, _Origin] = {}
        self._thread: threading.Thread | None = None
        self._game = threading.current_thread()
        self._ended_ns = self._length_ns = self._usual_ns = 0
        paths = sysconfig.get_paths()
        self._python = (paths["stdlib"] + os.sep, "<frozen ", "<string>")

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
        me, before = threading.current_thread(), None
        last_ns, nap_ns = perf_counter_ns(), _INTERVAL_NS
        while self._thread is me:
            sleep(nap_ns / NS)
            # A collection here would run the game's finalisers on this thread, and one inside
            # `_current_frames` can hang Python 3.11. The game stands still meanwhile.
            collects = gc.isenabled()
            gc.disable()
            try:
                now_ns = perf_counter_ns()
                line, waits = self._look()
                still = not waits and line == before and now_ns - last_ns < nap_ns + _PROMPT_NS
                if not waits:
                    self._samples.append((now_ns, now_ns - last_ns, line, False))
            finally:
                if collects:
                    gc.enable()
            if still and not self._wants_a_processor():
                self._samples.append((now_ns, now_ns - last_ns, None, True))
            # The longer a frame has lasted, the fewer looks it needs. A wait needs none.
            nap_ns = max(_INTERVAL_NS, (now_ns - self._ended_ns) // 16)
            if waits:
                nap_ns += max(0, self._ended_ns + self._usual_ns - now_ns)
            before, last_ns, nap_ns = line, now_ns, min(nap_ns, _LONGEST_NAP_NS)

    def _look(self) -> tuple[Line | None, bool]:
        """Return the game's line, and whether the loop is only waiting for its deadline."""
        tops = sys._current_frames()
        del tops[threading.get_ident()]  # or this frame would hold itself, and all the others
        top = tops.pop(self._game.ident or 0, None)
        if top is None:
            return None, False
        origin = self._origin(top)
        if origin == "clock":
            return None, True
        line = self._line(top)
        if line is None and origin == "worker":  # it waits for a parallel task or a preempted job
            busy = (other for other in tops.values() if self._origin(other) != "worker")
            line = next(filter(None, map(self._line, busy)), None)
        return line, False

    def _line(self, frame: FrameType | None) -> Line | None:
        """Return the innermost line of the game's or, if there is none, of a library's."""
        found = None
        while frame is not None and (origin := self._origin(frame)) != "driver":
            if origin == "game":
                found = frame
                break
            if origin == "library" and found is None:
                found = frame
            frame = frame.f_back
        if found is None:
            return None
        code = found.f_code
        return code.co_filename, found.f_lineno or code.co_firstlineno, code.co_qualname

    def _origin(self, frame: FrameType) -> _Origin:
        file = frame.f_code.co_filename
        origin = self._origins.get(file)
        if origin is None:
            if len(self._origins) >= _MOST_FILES:
                self._origins.clear()
            origin = self._origins[file] = self._classify(file, frame.f_globals.get("__name__"))
        return origin

    def _classify(self, file: str, module: object) -> _Origin:
        name = f"{module}."
        for part, origin in _PARTS.items():
            if name.startswith(f"{part}."):
                return origin
        main = getattr(sys.modules.get("__main__"), "__package__", None) or "__main__"
        if name.partition(".")[0] in ("__main__", main.partition(".")[0]):  # perhaps installed
            return "game"
        installed = "site-packages" in file or "dist-packages" in file
        return "library" if installed or file.startswith(self._python) else "game"

    def _wants_a_processor(self) -> bool:
        """Whether the game stands still though it could run. Only Linux says."""
        with suppress(OSError):
            stat = os.open(f"/proc/self/task/{self._game.native_id}/stat", os.O_RDONLY)
            try:
                return os.read(stat, 128).rpartition(b") ")[2].startswith(b"R")
            finally:
                os.close(stat)
        return False
