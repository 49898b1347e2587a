"""What no recording can repeat: threads, other processes and sockets."""

import functools
import os
import signal
import sys
import threading
from collections.abc import Callable
from itertools import count
from time import process_time
from traceback import walk_stack
from typing import Any, NoReturn

from evenframe._tools.run.frames import Frames
from evenframe._tools.run.output import say
from evenframe._tools.run.patching import Function, is_game, is_game_code, replace, when_imported
from evenframe._tools.run.tape import Tape

_THREAD, _PROCESS, _SOCKET = "starts a thread", "starts another process", "uses a socket"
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
_SOCKET_CALLS = ("connect", "bind", "sendto", "sendmsg", "getaddrinfo", "gethostbyname")
_SOCKET_EVENTS = {f"socket.{name}" for name in _SOCKET_CALLS}
_LOOK_SECONDS, _QUICK_LOOK_SECONDS = 1.0, 0.1
_LEAST_SHARE = 0.02  # of a processor: a thread that uses less is waiting for something
_FREE_LOOKS = 2  # before a thread that sleeps between its steps is taken for an endless one
_PATIENCE_LOOKS = 30  # with an idle thread that had ended by this point in the recording
_is_alive = threading.Thread.is_alive


def refuse_sockets(refuse: Callable[[str], NoReturn]) -> None:
    """A replay must not send a score again, or join a real match."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _SOCKET_EVENTS and sys._getframe(1).f_code.co_name not in _TO_ITSELF:
            refuse("use a socket")

    sys.addaudithook(audit)


class Hazards:
    """Warns of each one with its line, and notes it so that a replay can name it as a cause."""

    def __init__(self, tape: Tape, frames: Frames) -> None:
        self._tape, self._frames = tape, frames
        self._seen: set[str] = set()
        self._look_seconds = _LOOK_SECONDS
        replace(threading.Thread, "start", self._start)
        replace(threading.Thread, "is_alive", self._ask_if_alive, game_only=True)
        for module, *call in () if tape.playing else _CALLS:
            when_imported(module, functools.partial(self._watch, *call))

    def warn(self, deed: str, *, repeats: bool = False) -> None:
        """Report something that the game does, such as `"starts a thread"`."""
        place = None if self._tape.playing else _place_in_game()
        if place is None or (deed := f"{deed} ({place})") in self._seen:
            return
        self._seen.add(deed)
        if repeats:
            say(f"the game {deed}, which was let finish before the first frame")
        else:
            self._tape.tell("hazard", (self._tape.frame, deed))
            say(f"warning: the game {deed}, which cannot be recorded: the replay may differ")

    def _watch(self, owner: str, names: str, deed: str, module: Any) -> None:
        def call(real: Function, /, *args: Any, **options: Any) -> Any:
            self.warn(deed)
            return real(*args, **options)

        replace(getattr(module, owner) if owner else module, names, call)

    def _start(self, real: Function, thread: threading.Thread) -> None:
        """A thread that loads the game's pictures may finish first, so that nothing races."""
        real(thread)
        tape = self._tape
        early = tape.frame == 1 and tape.serves_caller() and is_game(sys._getframe(2))
        may_load = type(thread) is not threading.Timer and (tape.version > 1 or not thread.daemon)
        ended = early and may_load and tape.ask("Thread.start", lambda: self._let_load(thread))
        if ended:
            _wait_for(thread)
        self.warn(_THREAD, repeats=bool(ended))

    def _let_load(self, thread: threading.Thread) -> bool:
        """Wait for as long as a thread works, and return whether it has ended."""
        given_up: list[object] = []
        handler = signal.signal(signal.SIGINT, lambda *pressed: given_up.append(pressed))
        for look in count(1):
            rests = self._frames.rests_of_other_threads
            works = _works(thread, self._look_seconds)
            paced = look > _FREE_LOOKS and self._frames.rests_of_other_threads > rests
            if not works or paced or given_up or not _is_alive(thread):
                break
            if look == _FREE_LOOKS + 1:
                say(f"waiting for {thread.name} to end. If it never does, Ctrl-C goes on without")
        signal.signal(signal.SIGINT, handler)
        if _is_alive(thread):  # a game with many workers must not wait a second for each
            self._look_seconds = _QUICK_LOOK_SECONDS
        return not _is_alive(thread)

    def _ask_if_alive(self, real: Function, thread: threading.Thread) -> Any:
        """A thread ends on the frame where it did, for a game that waits for it in this way."""
        alive = self._tape.ask("Thread.is_alive", lambda: real(thread))
        if not alive:
            _wait_for(thread)
        return alive


def _works(thread: threading.Thread, seconds: float) -> bool:
    """Wait a while for a thread. Return whether it used a processor meanwhile."""
    began = process_time()
    thread.join(seconds)
    return process_time() - began >= _LEAST_SHARE * seconds


def _wait_for(thread: threading.Thread) -> None:
    idle_looks = 0
    while _is_alive(thread) and idle_looks < _PATIENCE_LOOKS:
        idle_looks += not _works(thread, _LOOK_SECONDS)


def _place_in_game() -> str | None:
    """Return the game's line that is running, unless the call is harmless or not the game's."""
    place = None
    for frame, line in walk_stack(sys._getframe(1)):
        module, filename = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        if module.startswith(_HARMLESS) or frame.f_code.co_name in _TO_ITSELF:
            return None
        own = module.startswith(("evenframe.", "asyncio."))
        if place is None and is_game_code(filename) and not own:
            place = f"{os.path.basename(filename)}, line {line}"
    return place
