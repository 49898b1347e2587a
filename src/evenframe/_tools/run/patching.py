"""Putting a function in the place of another, whenever and however the game imports it."""

import functools
import gc
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

Function = Callable[..., Any]

_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
LIBRARY = os.path.dirname(os.__file__) + os.sep
RUNNER = os.path.dirname(__file__) + os.sep
EVENFRAME = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
# These decide by the time when the game's own code runs, or hand the time to it.
_ACT_FOR_THE_GAME = ("asyncio", "sched.py", "timeit.py", "uuid.py", "_pydatetime.py")
_TOOLS = (
    *("pydev", "debugpy", "pudb", "ipdb", "IPython", "prompt_toolkit", "coverage", "imageio"),
    *("pkg_resources", "setuptools", "importlib_metadata"),  # which the original pygame loads
)


def replace(owner: Any, name: str, make: Callable[[Any], Function]) -> None:
    """Replace a module's function or a class's method with `make(original)`, if there is one."""
    original = getattr(owner, name, None)
    if original is None:
        return
    new: Any = functools.wraps(original, updated=())(make(original))
    if not isinstance(owner, type):
        new = _LikeBuiltIn(new)
        new.__module__, new.__qualname__ = owner.__name__, name
    put(owner, name, new)


class _LikeBuiltIn(staticmethod):  # type: ignore[type-arg]
    """Does not turn into a method when a class keeps it, and is copied and pickled by its name."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self

    def __reduce__(self) -> str:
        return self.__qualname__


def replace_class(original: type, make: Callable[[Any], Function]) -> None:
    """Put a subclass wherever pygame has one of its classes, with `make(original.__init__)`."""
    members = {"__init__": make(original.__init__), "__module__": original.__module__}  # type: ignore[misc]
    new = type(original.__name__, (original,), {**members, "__slots__": ()})
    for module in [m for name, m in sys.modules.items() if name.partition(".")[0] == "pygame"]:
        vars(module).update({name: new for name, old in vars(module).items() if old is original})


def put(owner: Any, name: str, value: object) -> None:
    """Set an attribute, also on a class that is written in C.

    A subclass would not do there: C code goes on making instances of the class itself, and
    `isinstance`, `repr` and pickles would show the difference.
    """
    if isinstance(owner, type) and owner.__flags__ & _IMMUTABLE:
        import ctypes

        gc.get_referents(vars(owner))[0][name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
    else:
        setattr(owner, name, value)


def when_imported(name: str, then: Callable[[Any], None]) -> None:
    """Call `then(module)` once a module has loaded, and before its importer can take from it.

    The runner does not import pygame itself, since games set variables that it reads on import.
    """
    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, then))


class _ImportWatcher:
    """Lets the other finders find one module, and stands between it and its loader."""

    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self._name, self._then = name, then
        self._looking = False
        self._loader: Any = None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name or self._looking:
            return None
        self._looking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._looking = False
        if spec is not None and spec.loader is not None:
            self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
        return spec

    def __getattr__(self, name: str) -> Any:
        if name.startswith("find_"):  # asked of it as a finder
            raise AttributeError(name)
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            self._then(module)


@functools.cache
def is_game_code(filename: str) -> bool:
    """Whether a file is the game's or one of its libraries', and not Python's or a tool's.

    Logging, importing and debugging also read the time, and not equally often in two runs.
    """
    if filename.startswith(("<frozen ", EVENFRAME)):
        return filename.startswith(RUNNER)
    if "-packages" in filename:
        return not filename.rpartition("-packages")[2].lstrip("/\\_").startswith(_TOOLS)
    if filename.startswith(LIBRARY):
        return filename.removeprefix(LIBRARY).startswith(_ACT_FOR_THE_GAME)
    return "pydev" not in filename


def is_game(caller: FrameType) -> bool:
    """Whether a call comes from the game, and not from a tool or a line typed into pdb."""
    filename = caller.f_code.co_filename
    above = caller.f_back if filename[:1] == "<" else None
    if above is not None and os.path.basename(above.f_code.co_filename) in ("pdb.py", "bdb.py"):
        return False
    return is_game_code(filename)
