"""Putting a function in the place of another, whenever and however the game imports it."""

import functools
import gc
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ClassMethodDescriptorType, FrameType, ModuleType, SimpleNamespace
from typing import Any

Function = Callable[..., Any]

_IMMUTABLE, _BASE_TYPE = 1 << 8, 1 << 10  # among Py_TPFLAGS
LIBRARY = os.path.dirname(os.__file__) + os.sep
RUNNER = os.path.dirname(__file__) + os.sep
EVENFRAME = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
# These decide by the time when the game's own code runs, or hand the time to it.
_ACT_FOR_THE_GAME = ("asyncio", "sched.py", "timeit.py", "uuid.py", "_pydatetime.py")
_TOOLS = (
    *("pydev", "debugpy", "pudb", "ipdb", "IPython", "prompt_toolkit", "coverage", "imageio"),
    *("pkg_resources", "setuptools", "importlib_metadata"),  # which the original pygame loads
)

_waiting: dict[str, list[Function]] = defaultdict(list)  # for a module, by its name
real_pygame: Any = SimpleNamespace()
"""pygame as it was imported. The runner calls this, since games too replace pygame's functions."""


def keep_real_pygame(pygame: ModuleType) -> None:
    """Fill `real_pygame`, before anything is replaced."""
    for name, value in vars(pygame).items():
        is_part = isinstance(value, ModuleType)
        setattr(real_pygame, name, SimpleNamespace(**vars(value)) if is_part else value)


def replace(owner: Any, names: str, new: Function, *, game_only: bool = False) -> None:
    """Have a module's functions, or a class's methods, call `new(original, *arguments)` instead.

    `names` has spaces between them. One that this pygame or this system lacks is passed over.
    With `game_only`, a call from Python's own library or from a tool still gets the original.
    """
    for name in (name for name in names.split() if hasattr(owner, name)):
        if not isinstance(owner, type):
            function: Any = _LikeBuiltIn(_stand_in(getattr(owner, name), new, game_only))
            function.__module__, function.__qualname__ = owner.__name__, name
            setattr(owner, name, function)
        elif isinstance(original := vars(owner).get(name), ClassMethodDescriptorType):
            _put(owner, name, classmethod(_stand_in(original, new, game_only)))
        else:
            _put(owner, name, _stand_in(getattr(owner, name), new, game_only))


def _stand_in(original: Function, new: Function, game_only: bool = False) -> Function:
    @functools.wraps(original, updated=())
    def call(*args: Any, **options: Any) -> Any:
        if game_only and not is_game(sys._getframe(1)):
            return original(*args, **options)
        return new(original, *args, **options)

    return call


class _LikeBuiltIn(staticmethod):  # type: ignore[type-arg]
    """Does not turn into a method when a class keeps it, and is copied and pickled by its name."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self

    def __reduce__(self) -> str:
        return self.__qualname__


def replace_class(original: Any, init: Function) -> None:
    """Put a subclass wherever pygame has one of its classes, and replace its `__init__`."""
    members = {"__init__": _stand_in(original.__init__, init), "__module__": original.__module__}
    if original.__flags__ & _BASE_TYPE:  # which `Window` is not in pygame-ce 2.5.0
        put_all(original, type(original.__name__, (original,), {**members, "__slots__": ()}))


def put_all(original: object, new: object) -> None:
    """Put a class or a function under all the names that pygame has for another."""
    for module in [m for name, m in sys.modules.items() if name.partition(".")[0] == "pygame"]:
        vars(module).update({name: new for name, old in vars(module).items() if old is original})


def _put(owner: type, name: str, value: object) -> None:
    """Set an attribute, also on a class that is written in C.

    A subclass would not do there: C code goes on making instances of the class itself, and
    `isinstance`, `repr` and pickles would show the difference.
    """
    if owner.__flags__ & _IMMUTABLE:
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
        _waiting[name].append(then)


def tell_of_import(spec: Any, path: Any) -> None:
    """Have the loader of a module that is waited for say when it has run."""

    def run(exec_module: Function, module: Any) -> None:
        exec_module(module)
        for then in _waiting.pop(module.__name__, ()):
            then(module)

    if spec.name in _waiting and spec.loader is not None:
        spec.loader.exec_module = functools.partial(run, spec.loader.exec_module)


def when_found(change: Callable[[ModuleSpec, Any], None]) -> None:
    """Let the other finders find each module, and call `change(spec, where it was looked for)`."""

    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        others = sys.meta_path[sys.meta_path.index(finder) + 1 :]
        specs = (one.find_spec(name, path, target) for one in others if hasattr(one, "find_spec"))
        if (spec := next(filter(None, specs), None)) is not None:
            change(spec, path or sys.path)
        return spec

    finder: Any = SimpleNamespace(find_spec=find_spec)
    sys.meta_path.insert(0, finder)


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
