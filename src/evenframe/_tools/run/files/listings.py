"""What is in a folder. The order too differs between machines, so the answer is recorded."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from evenframe._tools.run.files.names import full_path
from evenframe._tools.run.files.uses import is_unwatched
from evenframe._tools.run.patching import Function, is_game, replace
from evenframe._tools.run.tape import Tape

_PASS_IT_ON = ("os", "glob", "pathlib", "shutil")


def install(tape: Tape, name_of: Callable[[str], str]) -> None:
    """Replace `os.listdir` and `os.scandir`, and so `glob`, `os.walk` and `Path.iterdir`."""
    real_scandir = os.scandir

    def entries(given: Any) -> list[tuple[str, bool]] | None:
        caller = sys._getframe(3)  # above `listdir` or `scandir`, and its stand-in
        while caller.f_back and str(caller.f_globals.get("__name__")).startswith(_PASS_IT_ON):
            if is_game(caller):
                break
            caller = caller.f_back
        path = None if isinstance(given, bytes) else full_path(given)
        if path is None or is_unwatched() or not is_game(caller) or not tape.serves_caller():
            return None

        def read() -> list[Any]:
            with real_scandir(given) as found:
                return [*((entry.name, entry.is_dir()) for entry in found), None]

        # Without the closing `None`, the recorded game has not looked into this folder.
        return (tape.news(f"folder {name_of(path)}", read) or read())[:-1]

    def listdir(real: Function, path: Any = None) -> Any:
        found = entries("." if path is None else path)
        return real(path) if found is None else [name for name, _ in found]

    def scandir(real: Function, path: Any = None) -> Any:
        found = entries(folder := "." if path is None else path)
        return real(path) if found is None else _Scan(os.fspath(folder), found)

    replace(os, "listdir", listdir)
    replace(os, "scandir", scandir)
    globber = getattr(sys.modules.get("glob"), "_StringGlobber", None)  # it keeps its own
    for name in ("scandir", "lstat"):
        if type(getattr(globber, name, None)) is type(len):
            setattr(globber, name, getattr(os, name))


class _Entry:
    """An `os.DirEntry`, which cannot be made from Python."""

    def __init__(self, folder: str, name: str, is_folder: bool) -> None:
        self.name, self.path, self._is_folder = name, os.path.join(folder, name), is_folder

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is_folder and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self._is_folder and (follow_symlinks or not self.is_symlink())

    def __getattr__(self, name: str) -> Any:
        return getattr(Path(self.path), name)  # for `stat`, `is_symlink` and `is_junction`

    def inode(self) -> int:
        return os.lstat(self.path).st_ino


class _Scan(Iterator[_Entry], closing[Any]):
    """What `os.scandir` returns."""

    def __init__(self, folder: str, found: list[tuple[str, bool]]) -> None:
        self._entries = (_Entry(folder, name, is_folder) for name, is_folder in found)
        self.close = self._entries.close
        super().__init__(self._entries)

    def __next__(self) -> _Entry:
        return next(self._entries)
