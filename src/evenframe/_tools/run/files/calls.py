"""The functions through which a game reads, looks for and changes files."""

import builtins
import io
import os
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any
from urllib.parse import unquote

from evenframe._tools.run.files.names import full_path
from evenframe._tools.run.patching import Function, replace, when_imported


class Use(Enum):
    """What a call does with a path."""

    LOOK = auto()  # whether it is there, and what it is
    READ = auto()
    REPLACE = auto()  # changes it, and what it held does not matter
    EXTEND = auto()  # changes it, and what it held matters if it is read later
    EDIT = auto()  # reads and changes it
    CREATE = auto()  # fails if it is there

    @property
    def changes(self) -> bool:
        """Whether the call may alter the file."""
        return self not in (Use.LOOK, Use.READ)


class _Depth(threading.local):
    inside = False


_thread = _Depth()


@contextmanager
def unwatched(inside: bool = True) -> Iterator[None]:
    """Let this thread reach the real files."""
    before, _thread.inside = _thread.inside, inside
    try:
        yield
    finally:
        _thread.inside = before


def is_unwatched() -> bool:
    """Whether this thread is inside `unwatched`."""
    return _thread.inside


class Files(ABC):
    """Is told of each use of a path, before it happens."""

    def __init__(self) -> None:
        self._renew_lock()
        if hasattr(os, "register_at_fork"):  # another thread may hold it at that moment
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self.lock = threading.RLock()

    @abstractmethod
    def reach(self, path: str, use: Use) -> str:
        """Return where the call is to go. `path` is absolute."""


WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_L, _R, _W, _X, _E = Use.LOOK, Use.READ, Use.REPLACE, Use.EXTEND, Use.EDIT
# The uses of each function's first arguments, by their names. `None` is left as it is.
_OS: dict[str, dict[str, Use | None]] = {
    **{
        name: {"path": _L}
        for name in ("stat", "lstat", "access", "readlink", "listxattr", "getxattr")
    },
    **{name: {"path": _X} for name in ("remove", "unlink", "rmdir")},
    **{name: {"path": Use.CREATE} for name in ("mkdir", "mkfifo")},
    **{name: {"path": _X} for name in ("truncate", "chmod", "chown", "utime", "setxattr")},
    **{name: {"src": _E, "dst": _X} for name in ("rename", "replace", "link")},
    "symlink": {"src": None, "dst": _X},
}
_BY_DESCRIPTOR = ("dir_fd", "src_dir_fd", "dst_dir_fd")
_DATABASES = ("", ".db", ".dir", ".pag")


def install(files: Files) -> None:
    """Send every use of a path through `files`."""

    def routed(uses: Callable[..., dict[str, Use | None]]) -> Callable[[Function], Function]:
        def make(real: Function) -> Function:
            def call(*args: Any, **options: Any) -> Any:
                if _thread.inside or any(options.get(k) is not None for k in _BY_DESCRIPTOR):
                    return real(*args, **options)
                return _route(files, real, uses(*args, **options), list(args), options)

            return call

        return make

    def fixed(uses: dict[str, Use | None]) -> Callable[[Function], Function]:
        return routed(lambda *args, **options: uses)

    def by_flags(path: Any = None, flags: int = 0, *_: Any, **__: Any) -> dict[str, Use | None]:
        return {"path": _use_of(flags)}

    for name, uses in _OS.items():
        replace(os, name, fixed(uses))
    replace(os, "open", routed(by_flags))
    for name in ("exists", "lexists", "isfile", "isdir"):  # on Windows they do not call `os.stat`
        replace(os.path, name, fixed({"path": _L}))
    if os.name == "nt":  # nor does this call `open`
        replace(shutil, "copy2", lambda real: _copy_with_dates)
    replace(shutil, "rmtree", fixed({"path": _E}))
    replace(builtins, "open", _opening)
    io.open = builtins.open

    def on_pygame(pygame: Any) -> None:
        for name in ("load", "load_basic", "load_extended"):
            replace(pygame.image, name, fixed({"file": _R}))
        for name in ("save", "save_extended"):
            replace(pygame.image, name, fixed({"surface": None, "file": _W}))

    def on_sqlite(module: Any) -> None:
        def make(real: Function) -> Function:
            def connect(database: Any, *args: Any, **options: Any) -> Any:
                before, after = "", ""
                if options.get("uri") and str(database).startswith("file:"):
                    name, mark, query = str(database).removeprefix("file:").partition("?")
                    before, database, after = "file:", unquote(name), mark + query
                    database = database.removeprefix("//").removeprefix("/" * (os.name == "nt"))
                if database != ":memory:" and (path := full_path(database)):
                    with files.lock, unwatched():
                        files.reach(f"{path}-wal", _E)
                        if (place := files.reach(path, _E)) != path:
                            database = place
                return real(f"{before}{database}{after}" if before else database, *args, **options)

            return connect

        replace(module, "connect", make)
        module.dbapi2.connect = module.connect

    def on_dbm(module: Any) -> None:
        def make(real: Function) -> Function:
            def open_it(name: Any, *args: Any) -> Any:
                path = full_path(name) or ""
                with files.lock, unwatched():
                    places = [files.reach(path + end, _E) for end in _DATABASES]
                    return real(places[0], *args)

            return open_it

        replace(module, "open", make)

    when_imported("pygame", on_pygame)
    when_imported("sqlite3", on_sqlite)
    when_imported("dbm.gnu", on_dbm)
    when_imported("dbm.ndbm", on_dbm)


def _copy_with_dates(src: Any, dst: Any, **options: Any) -> Any:
    made = shutil.copy(src, dst, **options)
    shutil.copystat(src, made, **options)
    return made


def _use_of(flags: int) -> Use:
    if not flags & WRITING:
        return Use.READ
    if flags & os.O_EXCL:
        return Use.CREATE
    if flags & os.O_TRUNC:
        return Use.REPLACE
    return Use.EDIT if flags & os.O_RDWR else Use.EXTEND


def _route(
    files: Files, real: Function, uses: dict[str, Use | None], args: list[Any], options: Any
) -> Any:
    given_for: dict[str, Any] = {}
    with unwatched():
        for index, (name, use) in enumerate(uses.items()):
            holder: Any = args if index < len(args) else options
            key = index if holder is args else name
            given: Any = args[index] if holder is args else options.get(name)
            if use is not None and (path := full_path(given)) is not None:
                with files.lock:
                    place = files.reach(path, use)
                if place != path:
                    holder[key], given_for[place] = place, os.fspath(given)
        try:
            return real(*args, **options)
        except OSError as error:
            for field in ("filename", "filename2"):
                if getattr(error, field) in given_for:
                    setattr(error, field, given_for[getattr(error, field)])
            raise


def _opening(real: Function) -> Function:
    """`open` is made to call `os.open`, so that the file's `name` stays what the game said."""

    def open_it(file: Any, *args: Any, **options: Any) -> Any:
        if _thread.inside or isinstance(file, int) or len(args) > 6:
            return real(file, *args, **options)
        chosen = options.get("opener") or (lambda path, flags: os.open(path, flags, 0o666))

        def opener(path: Any, flags: int) -> Any:
            with unwatched(False):
                return chosen(path, flags)

        with unwatched():
            return real(file, *args, **options | {"opener": opener})

    return open_it
