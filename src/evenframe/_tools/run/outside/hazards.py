"""What no recording can repeat: threads, other processes and sockets."""

import functools
import os
import sys
import threading
from time import process_time
from types import FrameType
from typing import Any

from evenframe._tools.run.output import say
from evenframe._tools.run.patching import Function, is_game, is_game_code, replace, when_imported
from evenframe._tools.run.tape import Tape

_THREAD, _PROCESS, _SOCKET = "starts a thread", "starts another process", "uses a socket"
# An audit hook would be shorter, but it slows every `id()`, and so every hash of a sprite.
_CALLS = (
    ("_thread", "", "start_new_thread", _THREAD),
    ("subprocess", "Popen", "__init__", _PROCESS),
    ("multiprocessing.process", "BaseProcess", "start", _PROCESS),
    ("os", "", "fork system popen startfile posix_spawn spawnv spawnve execv execve", _PROCESS),
    ("socket", "socket", "connect connect_ex bind sendto", _SOCKET),
    ("pygame.camera", "", "init", "uses a camera"),
    ("pygame.midi", "Input", "__init__", "reads MIDI"),
)
# They look for fonts or libraries, or talk to themselves, and the game sees nothing of it.
_HARMLESS = ("pygame.sysfont", "ctypes.util", "platform", "evenframe.profiling", "uuid")
_TO_ITSELF = ("socketpair", "_fallback_socketpair", "_has_ipv6")
_HEAD_START_SECONDS = 2.0  # of processor time, for all threads together
_LOOK_SECONDS, _LEAST_WORK_SECONDS = 1.0, 0.02
_PATIENCE_SECONDS = 30.0  # with a thread that had ended by this point in the recording
_is_alive = threading.Thread.is_alive


class Hazards:
    """Warns of each kind once, and notes it so that a replay can name it as a cause."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._seen: set[str] = set()
        self._head_start = _HEAD_START_SECONDS
        replace(threading.Thread, "start", self._starting)
        replace(threading.Thread, "is_alive", self._asking)
        for module, *call in () if tape.playing else _CALLS:
            when_imported(module, functools.partial(self._watch, *call))

    def warn(self, deed: str) -> None:
        """Report something that the game does, such as `"starts a thread"`."""
        if deed in self._seen or self._tape.playing:
            return
        frame: FrameType | None = sys._getframe(1)
        place = ""
        while frame is not None:
            module, filename = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
            if module.startswith(_HARMLESS) or frame.f_code.co_name in _TO_ITSELF:
                return
            own = module.startswith(("evenframe.", "asyncio."))
            if not place and is_game_code(filename) and not own:
                place = f" ({os.path.basename(filename)}, line {frame.f_lineno})"
            frame = frame.f_back
        if place:
            self._seen.add(deed)
            self._tape.tell("hazard", (self._tape.frame, deed + place))
            say(f"warning: the game {deed}{place}, which cannot be recorded: the replay may differ")

    def _watch(self, owner: str, names: str, deed: str, module: Any) -> None:
        def make(real: Function) -> Function:
            def call(*args: Any, **options: Any) -> Any:
                self.warn(deed)
                return real(*args, **options)

            return call

        for name in names.split():
            replace(getattr(module, owner) if owner else module, name, make)

    def _starting(self, real: Function) -> Function:
        """A thread that loads the game's pictures may finish first, so that nothing races."""

        def start(thread: threading.Thread) -> None:
            self.warn(_THREAD)
            real(thread)
            tape = self._tape
            loads = tape.frame == 1 and not thread.daemon and type(thread) is not threading.Timer
            waits = loads and tape.serves_caller() and is_game(sys._getframe(1))
            if waits and tape.ask("Thread.start", lambda: self._let_finish(thread)):
                thread.join(_PATIENCE_SECONDS)

        return start

    def _let_finish(self, thread: threading.Thread) -> bool:
        """Count its work, and not the time, so that a busy machine makes no difference."""
        while self._head_start > 0 and _is_alive(thread):
            began = process_time()
            thread.join(_LOOK_SECONDS)
            worked = process_time() - began
            self._head_start -= worked
            if worked < _LEAST_WORK_SECONDS and _is_alive(thread):  # it waits for something
                self._head_start = 0
        return not _is_alive(thread)

    def _asking(self, real: Function) -> Function:
        """A thread ends on the frame where it did, for a game that waits for it in this way."""

        def is_alive(thread: threading.Thread) -> Any:
            if not is_game(sys._getframe(1)):
                return real(thread)
            alive = self._tape.ask("Thread.is_alive", lambda: real(thread))
            if not alive and real(thread):
                thread.join(_PATIENCE_SECONDS)
            return alive

        return is_alive
