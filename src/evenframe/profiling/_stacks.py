"""Reading another thread's stack, without ever holding one of its frames.

A frame that is held keeps its variables alive after its function has returned. One of them may be
a view that locks a surface, and then the game's next blit fails.
"""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from itertools import accumulate, chain, repeat, starmap, takewhile, tee
from operator import attrgetter
from types import FunctionType
from typing import Any, Literal

from evenframe.profiling._records import Line, Stack

_MOST_LINES = 16_384
_FRAME = re.compile(r" file (.*), line (\S+), code (.*)>")
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")

# "driver" is the part of evenframe that calls the game: what lies above it only started the loop.
Origin = Literal["game", "library", "evenframe", "driver", "clock", "worker"]
_PARTS: dict[str, Origin] = {
    "evenframe._time.clock": "clock",
    "evenframe._tools.run.slowing": "clock",
    "evenframe._loop": "driver",
    "evenframe._sim": "driver",
    "evenframe._jobs.preempt": "worker",
    "evenframe.demo": "game",
    "evenframe": "evenframe",
    "pygame.examples": "game",
    "pygame": "library",
    "pgzero": "library",
    "threading": "worker",
    "concurrent": "worker",
}


def _frames_of(thread: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Return an iterator over the `repr` and the globals of each frame, the innermost first.

    It is built from C functions alone, so `list()` runs it through and frees it before the other
    thread can go on. Reading `f_code` would break that, as it calls the audit hooks.
    """
    top = map(dict.get, starmap(sys._current_frames, [()]), [thread])
    links: Iterator[Any] = chain(top, repeat("f_back"))
    frames, same_frames = tee(takewhile(bool, accumulate(links, getattr)))
    return zip(map(repr, frames), map(attrgetter("f_globals"), same_frames), strict=True)


class StackReader:
    """Remembers each line that it has seen, so that equal stacks share their lines."""

    def __init__(self) -> None:
        self._lines: dict[str, tuple[Origin, Line]] = {}
        self._python = (sysconfig.get_paths()["stdlib"] + os.sep, "<frozen ", "<string>")

    def read(self, thread: int) -> tuple[Origin | None, Stack]:
        """Return whose code a thread is running, and its stack down to the game's last line.

        Of a library, it has only the lines that call the game. If the game has no line, it has the
        library's last.
        """
        lines = [self._line(text, names) for text, names in list(_frames_of(thread))]
        kept: list[Line] = []
        for origin, line in takewhile(lambda pair: pair[0] != "driver", lines):
            calls_game = origin == "library" and bool(kept) and kept[-1].is_game
            if (origin == "game" or calls_game) and line.function not in _COMPREHENSIONS:
                kept += [line] if line not in kept else []  # recursion counts once
        if not kept:
            below = takewhile(lambda pair: pair[0] != "driver", lines)
            kept = [line for origin, line in below if origin == "library"][:1]
        return lines[0][0] if lines else None, tuple(reversed(kept))

    def _line(self, text: str, names: dict[str, Any]) -> tuple[Origin, Line]:
        text = text.partition(",")[2]  # without the frame's address
        if text not in self._lines:
            if len(self._lines) >= _MOST_LINES:
                self._lines.clear()
            found = _FRAME.fullmatch(text)
            file, number, name = found.groups() if found else ("''", "", "")
            file, number = ast.literal_eval(file), int(number) if number.isdecimal() else 0
            origin = self._origin(file, f"{names.get('__name__')}.")
            function = _full_name(name, number, names) if origin == "game" else name
            self._lines[text] = origin, Line(file, number, function, origin == "game")
        return self._lines[text]

    def _origin(self, file: str, module: str) -> Origin:
        for part, origin in _PARTS.items():
            if module.startswith(f"{part}."):
                return origin
        package = module.partition(".")[0]
        main = getattr(sys.modules.get("__main__"), "__package__", None) or "__main__"
        if package in ("__main__", main.partition(".")[0]):  # perhaps installed
            return "game" if not file.startswith(self._python) else "library"
        frozen = package in sys.stdlib_module_names and not os.path.isabs(file)  # by PyInstaller
        installed = "site-packages" in file or "dist-packages" in file
        return "library" if frozen or installed or file.startswith(self._python) else "game"


def _full_name(name: str, number: int, names: dict[str, Any]) -> str:
    """Return a function's name, with its class if it is a method of one in its module."""
    classes = [each for each in list(names.values()) if issubclass(type(each), type)]
    for method in (vars(each).get(name) for each in classes):
        if type(method) is FunctionType and method.__globals__ is names:
            code = method.__code__
            if any(line == number for _, _, line in code.co_lines()):
                return code.co_qualname
    return name
