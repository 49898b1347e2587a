"""While playing: the game's changes go to a temporary folder, where it also finds the kept files.

A path is *claimed* once its shadow there stands for it, and for all that is below it. Only the
game's own calls claim paths, so a recording cannot choose one.
"""

import errno
import os
import shutil
import sys
import tempfile
import zlib
from pathlib import PurePath
from typing import Any

from evenframe._files import write_whole
from evenframe._tools.run.files.calls import WRITING, Files, Use, is_unwatched, unwatched
from evenframe._tools.run.files.names import MOST_BYTES, Names, full_path, sum_of
from evenframe._tools.run.recording import Contents

_CHANGING = frozenset(
    f"os.{name}"
    for name in "remove rename mkdir rmdir link symlink truncate chmod chown utime".split()  # noqa: SIM905
)


class Shadow(Files):
    """No call that changes a file goes to the real one."""

    def __init__(self, contents: Contents, names: Names) -> None:
        super().__init__()
        self._names = names
        self._root = tempfile.mkdtemp(prefix="evenframe-play-")
        self._kinds: dict[str, str] = dict(reversed(contents.facts.get("path", [])))
        self._sums: dict[str, int] = dict(contents.facts.get("sum", []))
        self._kept: dict[str, bytes] = {}
        for name, piece in contents.facts.get("kept", []):
            self._kept[name] = self._kept.get(name, b"") + piece
        self._seen: set[str] = set()
        self._claimed: set[str] = set()
        self._read: set[str] = set()
        sys.dont_write_bytecode = True
        sys.addaudithook(self._refuse_other_ways)

    def close(self) -> None:
        """Remove the temporary folder."""
        with unwatched():
            shutil.rmtree(self._root, ignore_errors=True)

    def changed_files(self) -> list[str]:
        """Return the code and data that the game has read, and that are not as they were."""
        with unwatched():
            paths = sorted({*self._read, *self._names.sources()})
            noted = ((path, self._fact(self._sums, path)) for path in paths)
            return [path for path, was in noted if was is not None and was != sum_of(path)]

    def reach(self, path: str, use: Use) -> str:
        if path.startswith(self._root):
            return path
        self._restore(path)
        if use.changes and not self._is_claimed(path):
            if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
                return path  # a pipe or a device, such as NUL
            if os.path.isdir(path) and use is Use.CREATE:
                return path  # where it fails, and there is no need to copy the folder
            self._claim(path)
        if use.changes:
            self._make_room(path)
        if self._is_claimed(path):
            return self._shadow(path)
        if use is Use.READ:
            self._read.add(path)
        return path

    def _fact(self, facts: dict[str, Any], path: str) -> Any:
        return next((facts[name] for name in self._names.of(path) if name in facts), None)

    def _shadow(self, path: str) -> str:
        drive, rest = os.path.splitdrive(path)
        return os.path.join(self._root, f"{zlib.crc32(os.fsencode(drive)):x}", rest.lstrip("/\\"))

    def _is_claimed(self, path: str) -> bool:
        claimed = self._claimed
        return path in claimed or any(str(above) in claimed for above in PurePath(path).parents)

    def _restore(self, path: str) -> None:
        """At its first use, make a path what it was at its first use in the recording."""
        if path in self._seen:
            return
        self._seen.add(path)
        kind, packed, shadow = (
            self._fact(self._kinds, path),
            self._fact(self._kept, path),
            self._shadow(path),
        )
        place = shadow if self._is_claimed(path) else path
        if packed is not None or (kind == "file" and not os.path.exists(place)):
            os.makedirs(os.path.dirname(shadow), exist_ok=True)
            write_whole(shadow, _unpack(packed or b""))
        elif kind == "folder" and not os.path.exists(place):
            os.makedirs(shadow, exist_ok=True)
        elif kind != "missing":
            return
        self._claimed.add(path)

    def _claim(self, path: str) -> None:
        shadow = self._shadow(path)
        if os.path.isdir(path):
            self._copy_folder(path)
        elif os.path.isfile(path):
            os.makedirs(os.path.dirname(shadow), exist_ok=True)
            shutil.copyfile(path, shadow)
        self._claimed.add(path)

    def _copy_folder(self, path: str) -> None:
        os.makedirs(self._shadow(path), exist_ok=True)
        for name in os.listdir(path):
            inner = os.path.join(path, name)
            self._restore(inner)
            if inner not in self._claimed and not self._root.startswith(inner):
                self._claim(inner)

    def _make_room(self, path: str) -> None:
        """Give the shadow a folder to lie in, if the game would find one there."""
        parent = os.path.dirname(path)
        self._restore(parent)
        if not self._is_claimed(parent) and os.path.isdir(parent):
            os.makedirs(self._shadow(parent), exist_ok=True)

    def _refuse_other_ways(self, event: str, args: tuple[Any, ...]) -> None:
        """Stop a change that has not come through `reach`, such as by `io.FileIO`."""
        if event not in _CHANGING and (event != "open" or not args[2] & WRITING):
            return
        path = None if is_unwatched() else full_path(args[0])
        if path is not None and not path.startswith(self._root):
            cause = "a replay changes no files, and evenframe cannot lead this call elsewhere"
            raise PermissionError(errno.EACCES, cause, args[0])


def _unpack(packed: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(packed, MOST_BYTES)
    except zlib.error:
        return b""  # forged: the replay then differs
