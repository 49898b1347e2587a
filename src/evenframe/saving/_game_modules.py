"""Which of the loaded modules are the game's own. A file may name no other code."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from types import FrameType, ModuleType
from typing import Any

MAIN = "__main__"
_MAINS = (MAIN, "__mp_main__")
_TEST_FOLDERS = ("test", "tests")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages", "__pypackages__")

FROZEN_LIST = "evenframe-game-modules.txt"
"""The file in which a game that PyInstaller has frozen names its own modules."""

_allowed: set[str] = set()
_chosen: ContextVar[tuple[dict[str, Any], ...]] = ContextVar("the game's scripts", default=())
_renamed: ContextVar[Mapping[str, Any] | None] = ContextVar("renamed", default=None)

allowed_functions: dict[tuple[str, str], Any] = {}
"""The functions that were passed to `allow`, by their modules and names."""


def is_evenframe(module: str) -> bool:
    """Whether a module is the library's. The demo is a game, which only lies in its package."""
    return f"{module}.".startswith("evenframe.") and not module.startswith("evenframe.demo.")


def _is_never_a_game(module: str) -> bool:
    return is_evenframe(module) or module.partition(".")[0] == "builtins"


def allow(name: str) -> None:
    """Count a module, and those inside it, as the game's own from now on."""
    if _is_never_a_game(name):
        raise ValueError(f"{name} is no part of a game: name a module or a package of your own")
    _allowed.add(name)


def allowed() -> list[str]:
    """Return all that `allow` was given."""
    return sorted(_allowed)


@contextmanager
def as_scripts(*namespaces: dict[str, Any]) -> Iterator[None]:
    """Let some modules stand for the main script and the caller, when a tool runs the game."""
    token = _chosen.set(namespaces)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def renaming(new_names: Mapping[str, Any]) -> Iterator[None]:
    """Let some classes and functions stand for their old names, while a file is loaded."""
    token = _renamed.set(new_names)
    try:
        yield
    finally:
        _renamed.reset(token)


def stored_name(module: object) -> str:
    """Return the name under which a file knows a module."""
    return MAIN if module in _MAINS else str(module)


def _inside(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


@lru_cache(maxsize=4096)
def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


@cache
def _python_folders() -> tuple[str, ...]:
    """Where Python keeps its own modules and its commands. A game may be shipped with them."""
    import sysconfig

    paths = sysconfig.get_paths()
    folders = [paths[name] for name in ("stdlib", "platstdlib", "scripts")]
    return (*map(_real, folders), _real(os.path.join(sys.base_prefix, "DLLs")))


@lru_cache(maxsize=1024)
def _holds_libraries(folder: str) -> bool:
    """Whether packages are installed in a folder: by pip, also with --target, or by conda."""
    if os.path.basename(folder) in _LIBRARY_FOLDERS or folder.endswith((".egg", ".whl")):
        return True
    try:
        names = os.listdir(folder)
    except OSError:
        return False
    return any(n in ("pyvenv.cfg", "conda-meta") or n.endswith(".dist-info") for n in names)


def _is_python(path: str) -> bool:
    if any(part in _LIBRARY_FOLDERS for part in path.split(os.sep)):
        return False
    return any(_inside(path, folder) for folder in _python_folders())


def _is_installed(path: str) -> bool:
    return _is_python(path) or any(part in _LIBRARY_FOLDERS for part in path.split(os.sep))


def _file_of(namespace: dict[str, Any]) -> str | None:
    file = namespace.get("__file__")
    return _real(file) if type(file) is str and not file.startswith("<") else None


def _import_name(namespace: dict[str, Any]) -> str:
    """Return the name by which a module is imported, also for one that `python -m` has run."""
    return str(getattr(namespace.get("__spec__"), "name", None) or namespace.get("__name__"))


def _top_folder(namespace: dict[str, Any], file: str) -> str:
    """Return the folder that holds a module's outermost package, or else the module itself."""
    folder = os.path.dirname(file)
    for _ in range(_import_name(namespace).count(".") + ("__path__" in namespace)):
        folder = os.path.dirname(folder)
    return folder


def frames() -> Iterator[FrameType]:
    """Yield the calls that are under way, the innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _caller() -> dict[str, Any]:
    """Return the globals of the nearest caller that is neither evenframe nor Python's own."""
    for frame in frames():
        namespace = frame.f_globals
        top, file = str(namespace.get("__name__")).partition(".")[0], _file_of(namespace)
        standard = top in sys.stdlib_module_names and (
            file is None or _is_python(file) or hasattr(sys, "frozen")
        )
        if top != "evenframe" and not standard:
            return namespace
    return {}


def _script_under_tool() -> dict[str, Any] | None:
    """Return a script that a tool such as cProfile runs as the main one, outside `sys.modules`."""
    for frame in frames():
        namespace = frame.f_globals
        file = _file_of(namespace) if namespace.get("__name__") == MAIN else None
        if file is not None and not _is_installed(file):
            return namespace
    return None


def _tested_folders() -> set[str]:
    """Return where the game lies, if a test makes the call: beside `tests`, or in `src` there."""
    for frame in frames():
        file = _file_of(frame.f_globals)
        if file is None or not os.path.basename(file).startswith(("test", "conftest")):
            continue
        folder, name = os.path.split(file)
        while name and name not in _TEST_FOLDERS:
            folder, name = os.path.split(folder)
        if not _is_installed(file):
            folder = folder if name else os.path.dirname(file)
            return {folder, os.path.join(folder, "src")}
    return set()


class Game:
    """The modules in the folders of the main script and of the caller, and those allowed.

    The caller counts since the main script may be another program's: a test runner, a debugger,
    or the command that pip has made for the game. What is installed below those folders does not.
    """

    def __init__(self) -> None:
        self.new_names = _renamed.get() or {}
        """The classes and functions of `load(renamed=)`, by their old names."""
        self._caller = _caller()
        self._folders: set[str] = set()
        self._packages: set[str] = set()
        self._tested: set[str] = set()  # folders whose own modules and packages count
        self._scripts: list[dict[str, Any]] = []
        self._known: dict[str, dict[str, Any] | None] = {}
        for namespace in _chosen.get():
            self._add(namespace)
        if self._scripts:
            return
        main = getattr(sys.modules.get(MAIN), "__dict__", {})
        if self._caller:
            self._add(self._caller)
        file = _file_of(main)
        if file is not None and _is_installed(file):
            main, self._tested = _script_under_tool() or self._caller, _tested_folders()
        if main is not self._caller:
            self._add(main)

    def _add(self, namespace: dict[str, Any]) -> None:
        self._scripts.append(namespace)
        file, name = _file_of(namespace), _import_name(namespace)
        if hasattr(sys, "frozen") or (file is not None and _is_installed(file)):
            self._packages.add(name.partition(".")[0])  # its neighbours are libraries
        elif file is not None:
            self._folders.add(_top_folder(namespace, file))
        elif name in _MAINS:  # typed at a prompt
            self._folders.add(_real(os.getcwd()))

    def namespace(self, module: str) -> dict[str, Any] | None:
        """Return the globals of one of the game's loaded modules. It never imports."""
        if module not in self._known:
            self._known[module] = self._find(module)
        return self._known[module]

    def namespaces(self, module: str) -> list[dict[str, Any]]:
        """Return where to look for a file's module. Any script may have been its main one."""
        own = self.namespace(module)
        mains = [script for script in self._scripts if module == MAIN and script is not own]
        return mains if own is None else [own, *mains]

    def renamed(self, module: str, name: str) -> tuple[str, str]:
        """Return today's module and name for those in a file. A class takes along all inside it."""
        full = f"{module}.{name}."
        for old in sorted(self.new_names, key=len, reverse=True):
            if full.startswith(f"{old}.") and len(old) > len(module):
                new = self.new_names[old]
                return stored_name(new.__module__), new.__qualname__ + full[len(old) : -1]
        return module, name

    def modules(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the name and the globals of each. This is slow."""
        scripts = [stored_name(script.get("__name__")) for script in self._scripts]
        for module in dict.fromkeys([*scripts, *map(stored_name, list(sys.modules))]):
            if (namespace := self.namespace(module)) is not None:
                yield module, namespace

    def globals_of_type(self, cls: type) -> dict[int, tuple[str, str]]:
        """Return the module and name of some globals and class attributes, by their values' ids."""
        found: dict[int, tuple[str, str]] = {}
        for module, namespace in self.modules():
            named = list(namespace.items())
            for name, value in list(named):
                if issubclass(type(value), type) and stored_name(value.__module__) == module:
                    named += [(f"{name}.{inner}", held) for inner, held in vars(value).items()]
            found |= {id(value): (module, name) for name, value in named if type(value) is cls}
        return found

    def owns(self, module: object) -> bool:
        """Whether the `__module__` of a class or function is the game's."""
        return type(module) is str and self.namespace(stored_name(module)) is not None

    def is_foreign(self, module: str) -> bool:
        """Whether a module is known to be outside the game, as against only not loaded."""
        if self.namespace(module) is not None:
            return False
        top = module.partition(".")[0]
        known = top in sys.stdlib_module_names or top in sys.modules
        return module in sys.modules or (known and self.namespace(top) is None)

    def _find(self, module: str) -> dict[str, Any] | None:
        if _is_never_a_game(module):
            return None
        for script in self._scripts:
            if stored_name(script.get("__name__")) == module:
                return script
        loaded = sys.modules.get(module)
        if not issubclass(type(loaded), ModuleType):
            return next((script for script in self._scripts if _is_named(script, module)), None)
        namespace: dict[str, Any] = object.__getattribute__(loaded, "__dict__")  # even if lazy
        if module in _frozen_modules():
            return namespace
        names = (*_allowed, *self._packages)
        if any(module == name or module.startswith(name + ".") for name in names):
            return namespace if module != MAIN or MAIN in _allowed else None
        file = _file_of(namespace)
        if file is None or namespace.get("__name__") != module or _is_python(file):
            return None
        folders = self._folders
        if self._tested:
            folders = folders | (self._tested & {_top_folder(namespace, file)})
        return namespace if any(_belongs(file, folder) for folder in folders) else None


def _is_named(script: dict[str, Any], module: str) -> bool:
    """Whether a script that is run here would be imported under a name."""
    file = script.get("__file__")
    stem = os.path.splitext(os.path.basename(file))[0] if type(file) is str else None
    return module in (stem, _import_name(script))


@cache
def _frozen_modules() -> frozenset[str]:
    if not hasattr(sys, "_MEIPASS"):
        return frozenset()
    try:
        with open(os.path.join(sys._MEIPASS, FROZEN_LIST), encoding="utf-8") as file:
            return frozenset(file.read().split())
    except OSError:
        return frozenset()


def lies_beside(file: str, scripts: list[str]) -> bool:
    """Whether a module's file would be the game's, if one of some scripts were run."""
    file = _real(file)
    folders = [os.path.dirname(path) for path in map(_real, scripts) if not _is_installed(path)]
    return not _is_python(file) and any(_belongs(file, folder) for folder in folders)


def _belongs(file: str, top: str) -> bool:
    if not _inside(file, top):
        return False
    folder = os.path.dirname(file)
    while len(folder) > len(top):
        if _holds_libraries(folder):
            return False
        folder = os.path.dirname(folder)
    return True
