"""Learning which paths a game uses, just before it does. No call is sent anywhere else.

Python's audit events tell of most. They are silent about `os.stat` and about pygame's loaders,
so those are wrapped.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any
from urllib.parse import unquote, urlsplit

from evenframe._tools.run.files.names import full_path
from evenframe._tools.run.patching import Function, replace, replace_class, when_imported


class FileUse(Enum):
    """What a call does with a path."""

    READ = auto()  # or only looks whether it is there
    LIST = auto()
    CHANGE = auto()
    WHOLE = auto()  # anything in this folder may be used, with no further report


_unwatched = ContextVar("unwatched", default=False)
is_unwatched = _unwatched.get


@contextmanager
def unwatched() -> Iterator[None]:
    """Let the runner use files on this thread without a report."""
    before = _unwatched.set(True)
    try:
        yield
    finally:
        _unwatched.reset(before)


_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CHANGES = "remove rmdir mkdir truncate chmod chown utime setxattr removexattr"
# For each audit event, the index of an argument and what is done with that path.
_EVENTS: dict[str, list[tuple[int, FileUse]]] = {
    **{f"os.{name}": [(0, FileUse.CHANGE)] for name in _CHANGES.split()},
    "os.rename": [(0, FileUse.CHANGE), (0, FileUse.WHOLE), (1, FileUse.CHANGE)],
    "os.link": [(0, FileUse.CHANGE), (1, FileUse.CHANGE)],
    "os.symlink": [(1, FileUse.CHANGE)],
    "os.chdir": [(0, FileUse.READ)],
    "os.listdir": [(0, FileUse.LIST)],
    "os.scandir": [(0, FileUse.LIST)],
    "shutil.rmtree": [(0, FileUse.CHANGE), (0, FileUse.WHOLE)],
    "_winapi.CopyFile2": [(0, FileUse.READ), (1, FileUse.CHANGE)],
}
_FOLDER_LAST = ("os.remove", "os.rmdir")  # their last argument is `dir_fd`, or -1


def install(tell: Callable[[str, FileUse], None]) -> None:
    """Call `tell(absolute path, use)` before each use. What it raises, the game's call raises."""

    def report(given: Any, use: FileUse) -> None:
        if not is_unwatched() and (path := full_path(given)) is not None:
            with unwatched():
                tell(path, use)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "builtins.id":  # by far the most frequent
            return
        if event == "open":
            report(args[0], FileUse.CHANGE if args[2] & _WRITING else FileUse.READ)
        elif event == "exec" and os.path.isabs(getattr(args[0], "co_filename", "")):
            report(args[0].co_filename, FileUse.READ)
        elif event == "sqlite3.connect":
            path, use = _database(os.fsdecode(args[0]))
            for end in ("", "-wal", "-journal") if path else ():
                report(f"{path}{end}", use)
        elif event in _EVENTS and (event not in _FOLDER_LAST or args[-1] == -1):
            for index, use in _EVENTS[event]:
                report(args[index], use)

    def reporting(use: FileUse, index: int = 0) -> Function:
        def call(real: Function, /, *args: Any, **options: Any) -> Any:
            if options.get("dir_fd") is None:
                report(next(iter((*args[index:], *options.values())), None), use)
            return real(*args, **options)

        return call

    reads, reads_second = reporting(FileUse.READ), reporting(FileUse.READ, 1)

    def data_folder(real: Function, *args: Any, **options: Any) -> Any:
        report(folder := real(*args, **options), FileUse.WHOLE)
        return folder

    def on_pygame(pygame: Any) -> None:
        replace(pygame.image, "load load_basic load_extended load_animation load_sized_svg", reads)
        replace(pygame.image, "save save_extended", reporting(FileUse.CHANGE, 1))
        replace(getattr(pygame, "system", None), "get_pref_path", data_folder)
        if pygame.font:
            replace_class(pygame.font.Font, reads_second)
        if pygame.mixer:
            replace_class(pygame.mixer.Sound, reads_second)
            replace(pygame.mixer.music, "load queue", reads)

    replace(os, "stat lstat access", reads)
    replace(os.path, "exists lexists isfile isdir", reads)  # on Windows they do not call `os.stat`
    for name in ("dbm.gnu", "dbm.ndbm"):
        when_imported(name, lambda module: replace(module, "open", reporting(FileUse.CHANGE)))
    when_imported("pygame", on_pygame)
    when_imported("pygame.freetype", lambda module: replace_class(module.Font, reads_second))
    sys.addaudithook(audit)


def _database(name: str) -> tuple[str | None, FileUse]:
    """Return the file behind the name of an SQLite database, and what may be done with it."""
    if not name.startswith("file:"):
        return None if name == ":memory:" else name, FileUse.CHANGE
    address = urlsplit(name)
    in_memory = address.path == ":memory:" or "mode=memory" in address.query
    use = FileUse.READ if "mode=ro" in address.query else FileUse.CHANGE
    path = unquote(address.path).removeprefix("/" if os.name == "nt" else "")  # as in /C:/games
    return None if in_memory else path, use
