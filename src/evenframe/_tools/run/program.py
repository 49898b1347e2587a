"""Running a file or a module as `python` itself would, tracebacks included."""

import builtins
import importlib.util
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType

from evenframe._tools.run.options import RunOptions
from evenframe._tools.run.patching import RUNNER

_NEEDED = ("evenframe", "__main__", "os", "site", "abc", "codecs", "encodings", "io", "stat")


class Program:
    """A game's main file or module. Making one puts its folder on `sys.path`."""

    def __init__(self, options: RunOptions) -> None:
        self._options = options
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
        if options.module:
            spec = importlib.util.find_spec(options.game.partition(".")[0] or "?")
            if spec is None:
                raise ValueError(f"-m {options.game}: there is no such module")
            if spec.submodule_search_locations:
                self.folder = next(iter(spec.submodule_search_locations))

    def run(self, place: Callable[[str], str]) -> None:
        """Run it as `__main__`. `place(path)` is where the game is to see a real file."""
        options = self._options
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
        vars(main).update(__file__=place(path), __cached__=None, __loader__=loader)
        data = loader.get_data(path)
        code = loader.get_code("__main__") if compiled else compile(data, path, "exec")
        exec(code or "", vars(main))

    def _unhide_its_modules(self) -> None:
        """A game's `queue.py` must be found, although the runner has loaded Python's own."""
        for name in self._modules:
            origin = getattr(sys.modules.get(name), "__file__", None)
            if origin and name not in _NEEDED and not origin.startswith(self._first + os.sep):
                del sys.modules[name]


def _is_full_path(word: str) -> bool:
    folder = os.path.dirname(word)  # `/fullscreen` is a flag
    return os.path.isabs(word) and folder != os.path.dirname(folder) and os.path.isdir(folder)


def hide_runner_in_traceback() -> None:
    """Have the exception that is on its way out printed without the runner's frames."""
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.excepthook = hook
        trace = trace and (trace.tb_next or trace)  # the line that started the interpreter
        hook(kind, error, trim(error.with_traceback(trace)))

    sys.excepthook = show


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
