"""Running a file or a module as `python` itself would, tracebacks included."""

import builtins
import importlib.metadata
import importlib.util
import os
import pkgutil
import runpy
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from traceback import walk_stack
from types import ModuleType, TracebackType
from typing import Any

from evenframe._tools.run.options import RunOptions
from evenframe._tools.run.patching import RUNNER, Function, replace

_NEEDED = ("evenframe", "__main__", "os", "site", "abc", "codecs", "encodings", "io", "stat")


class Program:
    """A game's main file or module. Making one puts its folder on `sys.path`."""

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self.place: Callable[[str], str] = str  # where the game is to see a real file
        self._path = os.path.abspath(options.game)
        self._packed = not options.module and pkgutil.get_importer(self._path) is not None
        self._first = os.path.dirname(os.path.realpath(self._path))
        if options.module or self._packed:
            self._first = os.getcwd() if options.module else self._path
        if self._packed or not sys.flags.safe_path:
            sys.path.insert(0, self._first)
        self._modules = [found.name for found in pkgutil.iter_modules([self._first])]
        self.folder = self._first
        """Where the game's code is."""
        self._package = options.game.partition(".")[0] if options.module else _command(self._path)
        spec = importlib.util.find_spec(self._package) if self._package else None
        if spec is None and options.module:
            raise ValueError(f"-m {options.game}: there is no such module")
        if spec is not None and spec.submodule_search_locations:
            self.folder = next(iter(spec.submodule_search_locations))

    def run(self) -> None:
        """Run it as `__main__`."""
        options, place = self._options, self.place
        self._unhide_its_modules()
        if self._first in sys.path:
            sys.path[sys.path.index(self._first)] = place(self._first)
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main)["__builtins__"] = builtins
        words = ["-m" if options.module else options.game, *options.arguments]
        sys.argv[:] = [place(word) if _is_full_path(word) else word for word in words]
        if options.module or self._packed:
            name = options.game if options.module else "__main__"
            # What `python -m` calls. The public functions put `__main__` back when they return.
            runpy._run_module_as_main(name, options.module)  # type: ignore[attr-defined]
            return
        path, compiled = self._path, self._path.endswith(".pyc")
        loader = (SourcelessFileLoader if compiled else SourceFileLoader)("__main__", path)
        vars(main).update(__file__=place(path), __loader__=loader)
        if sys.version_info < (3, 15):
            vars(main)["__cached__"] = None
        main.__package__ = self._package  # by which the profiler knows an installed game's code
        data = loader.get_data(path)
        code = loader.get_code("__main__") if compiled else compile(data, path, "exec")
        exec(code or "", vars(main))

    def _unhide_its_modules(self) -> None:
        """A game's `queue.py` must be found, although the runner has loaded Python's own."""
        for name in self._modules:
            origin = getattr(sys.modules.get(name), "__file__", None)
            if origin and name not in _NEEDED and not origin.startswith(self._first + os.sep):
                del sys.modules[name]


def _command(path: str) -> str | None:
    """If a file is a command that pip has installed, return the package that it starts."""
    name = os.path.basename(path).removesuffix(".exe")
    found = () if name.endswith(".py") else importlib.metadata.entry_points(name=name)
    return next((e.module.partition(".")[0] for e in found if e.group.endswith("_scripts")), None)


def _is_full_path(word: str) -> bool:
    folder = os.path.dirname(word)  # `/fullscreen` is a flag
    return os.path.isabs(word) and folder != os.path.dirname(folder) and os.path.isdir(folder)


def name_game_in_warnings() -> None:
    """pygame gives a warning the line that has called it, which is now often the runner's."""

    def show(real: Function, message: Any, kind: Any, file: str, line: int, *more: Any) -> None:
        frames = (frame for frame, _ in walk_stack(sys._getframe(3)))  # above `warnings`
        while file.startswith(RUNNER) and (frame := next(frames, None)):
            file, line = frame.f_code.co_filename, frame.f_lineno
        real(message, kind, file, line, *more)

    replace(warnings, "showwarning", show)


def trim(error: BaseException) -> TracebackType | None:
    """Take the runner's frames out of an exception and its causes, and return its traceback."""
    waiting, seen = [error], {id(error)}
    while waiting:
        each = waiting.pop()
        kept, trace = [], each.__traceback__
        while trace is not None:
            if not trace.tb_frame.f_code.co_filename.startswith(RUNNER):
                kept.append(trace)
            trace = trace.tb_next
        for entry in reversed(kept):
            entry.tb_next, trace = trace, entry
        each.__traceback__ = trace
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        for other in (each.__cause__, each.__context__, *members):
            if other is not None and id(other) not in seen:
                seen.add(id(other))
                waiting.append(other)
    return error.__traceback__
