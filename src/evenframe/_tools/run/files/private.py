"""While playing: a private copy of the game's files, as they were when the recording began.

Each real path has its place below one temporary folder: `/home/mina/game` is at
`/tmp/evenframe-x/home/mina/game`. The game's folder is copied at the start, and any other file when
Python code first names its place.
"""

import errno
import os
import re
import shutil
import tempfile
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

from evenframe._tools.run.files import names as paths
from evenframe._tools.run.files.uses import FileUse, unwatched
from evenframe._tools.run.recording import RecordedRun

_MOST_COPIED_BYTES = 2 * paths.MOST_FOLDER_BYTES
# No hidden name and no "..": programs read hidden files as their own settings, unasked.
_PLAIN_PATH = re.compile(r"[^./\\:\0][^/\\:\0]*(/[^./\\:\0][^/\\:\0]*){0,64}")


class PrivateCopy:
    """Fills the copy, and refuses a change to any file outside it."""

    def __init__(self, contents: RecordedRun, names: paths.FileNames) -> None:
        self.names = names
        self._root = os.path.realpath(tempfile.mkdtemp(prefix="evenframe-"))
        self._kinds: dict[str, str] = dict(reversed(contents.facts.get("path", [])))
        self._sums: dict[str, int] = dict(contents.facts.get("sum", []))
        self._kept: dict[str, list[bytes]] = defaultdict(list)
        for name, piece in contents.facts.get("kept", []):
            self._kept[name].append(piece)
        self._renew_lock()
        if hasattr(os, "register_at_fork"):  # another thread may hold it at that moment
            os.register_at_fork(after_in_child=self._renew_lock)
        self._filled: dict[str, bool] = {}  # by real path: whether anything was there at first
        self._used: set[str] = set()
        self._kept_bytes = self._copied_bytes = 0
        self._closed = False
        self.brought: list[bytes] = []
        """The content of each file that came from the recording, and differs from the real one."""
        self.refused: list[str] = []

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def holds(self, path: str) -> bool:
        """Whether an absolute path is in the copy."""
        return paths.is_within(path, self._root)

    def place(self, real: str) -> str:
        """Return where an absolute path is in the copy."""
        if self.holds(real):
            return real
        drive, rest = os.path.splitdrive(real)
        return os.path.join(self._root, drive.encode().hex(), rest.lstrip(os.sep))

    def real(self, path: str) -> str:
        """Return the real path that a path in the copy stands for. Any other stays as it is."""
        if not self.holds(path):
            return path
        rest = path[len(self._root) :] or os.sep
        if os.name == "nt":
            drive, _, rest = rest[1:].partition(os.sep)
            with suppress(ValueError):
                return bytes.fromhex(drive).decode() + os.sep + rest
        return rest

    def use(self, path: str, use: FileUse) -> None:
        """Take a report from `uses`."""
        real = self.real(path)
        with self._lock:
            self._used.add(real)
            if self.holds(path) and not self._closed:
                self._fill(real)
                for inner in self._inside(real, use):
                    self._fill(inner)
        if use is FileUse.CHANGE and not self.holds(target := os.path.realpath(path)):
            self.refuse(f"change {target}, which is outside its private copy")

    def refuse(self, deed: str) -> NoReturn:
        """Raise an error in the game. The game may catch it, so it is noted as well."""
        self.refused.append(deed)
        raise PermissionError(errno.EACCES, f"a replay may not {deed}")

    def _inside(self, folder: str, use: FileUse) -> Iterator[str]:
        """Yield the paths in a folder that a use of that folder needs."""
        if use is FileUse.LIST and os.path.isdir(folder) and folder != self.names.home:
            yield from (os.path.join(folder, name) for name in os.listdir(folder))
        elif use is FileUse.WHOLE and (found := self.names.survey(folder)) is not None:
            yield from found
            for start in self.names.of(os.path.join(folder, "")):
                for name in (*self._kept, *self._kinds):
                    if name.startswith(start) and _PLAIN_PATH.fullmatch(name[len(start) :]):
                        path = os.path.abspath(os.path.join(folder, name[len(start) :]))
                        yield from [path] if paths.is_within(path, folder) else []

    def _fill(self, real: str) -> bool:
        """At its first use, make a path what it first was. Return whether there was anything."""
        if real not in self._filled:
            parent, place = os.path.dirname(real), self.place(real)
            in_a_folder = parent == real or self._fill(parent)
            self._filled[real] = False
            with suppress(OSError, ValueError, zlib.error):  # then the game does not find it
                self._filled[real] = os.path.lexists(place) or self._restore(real, in_a_folder)
        return self._filled[real]

    def _restore(self, real: str, in_a_folder: bool) -> bool:
        place = self.place(real)
        kind, pieces = self._fact(self._kinds, real), self._fact(self._kept, real)
        if paths.is_code(real):
            kind = pieces = None
        if pieces is not None or (kind == "file" and not os.path.exists(real)):
            if self._kept_bytes > paths.MOST_KEPT_BYTES:  # forged
                return False
            content = zlib.decompressobj().decompress(b"".join(pieces or ()), paths.MOST_BYTES)
            self._kept_bytes += len(content)
            if content != paths.read_small(real):
                self.brought.append(content)
            os.makedirs(os.path.dirname(place), exist_ok=True)
            with open(place, "xb") as file:
                file.write(content)
        elif kind == "missing" or (kind is None and not in_a_folder):
            return False
        elif os.path.isfile(real):
            if (copied := self._copied_bytes + os.path.getsize(real)) > _MOST_COPIED_BYTES:
                self.refuse(f"copy {real}, which takes its private copy over 2 GiB")
            self._copied_bytes = copied
            shutil.copystat(real, shutil.copyfile(real, place))  # Wine has no `copy2`
        elif kind == "folder" or os.path.isdir(real):
            os.makedirs(place)
        else:
            return False
        return True

    def _fact(self, facts: dict[str, Any], real: str) -> Any:
        return next((facts[name] for name in self.names.of(real) if name in facts), None)

    def changed_files(self) -> list[str]:
        """Return the real files that the game needs, and that are not as they were recorded."""
        with self._lock, unwatched():
            return [path for path in sorted({*self._used, *self._filled}) if self._differs(path)]

    def _differs(self, real: str) -> bool:
        was = self._fact(self._sums, real)
        restored = self._fact(self._kept, real) is not None and not paths.is_code(real)
        if was in (None, -1) or restored:  # -1 is any large file, in version 1
            return False
        found = os.path.isfile(real)
        return not found or was != paths.checksum(paths.read_small(real), os.path.getsize(real))

    def close(self) -> None:
        """Remove the copy. Changes outside it stay refused."""
        self._closed = True
        with unwatched():
            if os.name == "nt":  # which cannot remove the working folder
                os.chdir(os.path.dirname(self._root))
            shutil.rmtree(self._root, ignore_errors=True)
