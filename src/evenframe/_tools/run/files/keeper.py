"""While recording: noting how the game found its files.

A C library or another process can change a file with no warning. So the content of each small file
is held in memory from the start, and goes into the recording once the file is seen to have changed.
"""

import os
import stat
import threading
import zlib
from collections import deque
from dataclasses import dataclass
from operator import attrgetter

from evenframe._tools.run.files import names as paths
from evenframe._tools.run.files.uses import FileUse, unwatched
from evenframe._tools.run.tape import Tape

_MOST_HELD_BYTES = 128 * paths.MOST_BYTES  # in memory, of files that may never change
_PIECE = 60_000  # an input may be 64 KiB
_FILES_A_LOOK = 100
_OWN_PLACES = ("game:", "start:", "both:", "home:")  # where a replay may have to make a folder
_stamp = attrgetter("st_mtime_ns", "st_size", "st_ino")
_KINDS: dict[object, str] = {None: "missing", stat.S_IFREG: "file", stat.S_IFDIR: "folder"}


@dataclass
class _File:
    """A regular file, as it first was."""

    status: os.stat_result
    content: bytes | None
    summed: bool = False
    changed: bool = False


class Keeper:
    """Tells the tape the first content of files that change, and checksums of the others used."""

    def __init__(self, tape: Tape, names: paths.FileNames, recording: str) -> None:
        self._tape, self._names = tape, names
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._kinds = {recording: "other"}  # what each path first was
        self._files: dict[str, _File] = {}
        self._told: set[str] = set()
        self._whole: list[str] = []
        self._surveyed: set[str] = set()  # folders of which all that they first held is known
        self._suspects: set[str] = set()  # opened for writing
        self._queue: deque[str] = deque()  # the files, in the order in which they are looked at
        self._memory_left, self._room = _MOST_HELD_BYTES, paths.MOST_KEPT_BYTES
        self.kept: list[str] = []
        self.left_out: list[str] = []
        """The files that have changed and are not kept, each with the reason."""

    def use(self, path: str, use: FileUse) -> None:
        """Take a report from `uses`."""
        if os.getpid() != self._process or not self._names.matters(path):
            return
        with self._lock:
            for each in (os.path.dirname(path), path):
                self._tell_kind(each)
            if use is FileUse.WHOLE and self._kind(path) == "folder":
                self._watch_folder(path)
            elif (file := self._files.get(path)) is not None and not file.changed:
                if use is FileUse.CHANGE:
                    self._suspects.add(path)
                    if file.content is None and _is_as_it_was(path, file):  # memory was short
                        file.content = paths.read_small(path)
                if not file.summed:
                    self._tell_sum(path, file, file.content or paths.read_small(path))

    def _watch_folder(self, folder: str) -> None:
        found = self._names.survey(folder) or {}
        kinds = {path: self._kind(path) for path in sorted(found, key=found.__getitem__)}
        self._surveyed.update(path for path in found if kinds[path] == "folder")
        self._whole += [folder] if found else []

    def _kind(self, path: str) -> str:
        """Return what a path first was. From the first call on, a file is watched."""
        if path not in self._kinds:
            parent = os.path.dirname(path)
            new = parent in self._surveyed and not paths.is_left_out(path)
            status = None if new or self._kinds.get(parent) == "missing" else _status(path)
            self._kinds[path] = _KINDS.get(status and stat.S_IFMT(status.st_mode), "other")
            if status is not None and stat.S_ISREG(status.st_mode):
                held = status.st_size <= self._memory_left and not paths.is_code(path)
                file = self._files[path] = _File(status, paths.read_small(path) if held else None)
                self._memory_left -= len(file.content or b"")
                self._queue.append(path)
        return self._kinds[path]

    def _tell_kind(self, path: str) -> None:
        kind = self._kind(path)
        if kind in ("missing", "folder") and path not in self._told:
            self._told.add(path)
            if kind == "missing" or self._names.of(path)[0].startswith(_OWN_PLACES):
                self._tell("path", path, kind)

    def look(self, *, last: bool = False) -> None:
        """Look for changes in the likely files and a few others. The last look takes all."""
        with unwatched():
            with self._lock:
                count = len(self._queue) if last else min(len(self._queue), _FILES_A_LOOK)
                due = {*self._suspects, *(self._queue[index] for index in range(count))}
                self._queue.rotate(-count)
            for path in sorted(due):
                file = self._files[path]
                if not file.changed and not _is_as_it_was(path, file):
                    with self._lock:
                        self._keep(path, file)
            for folder in self._whole if last else ():
                for path in self._names.survey(folder) or ():
                    if path not in self._kinds:  # made with no report
                        self.use(path, FileUse.READ)

    def _keep(self, path: str, file: _File) -> None:
        if file.changed:
            return
        content, file.content, file.changed = file.content, None, True
        if paths.is_code(path):
            reason = "it is code"
        elif not file.status.st_mode & (stat.S_IRGRP | stat.S_IROTH):
            reason = "only its owner may read it"
        elif content is None or len(content) > self._room:
            reason = "it is too large"
        else:
            self._room -= len(content)
            self.kept.append(self._names.shown(path))
            packed = zlib.compress(content)
            for start in range(0, len(packed), _PIECE):
                self._tell("kept", path, packed[start : start + _PIECE])
            return
        self.left_out.append(f"{self._names.shown(path)}, since {reason}")
        self._tell_sum(path, file, content)

    def _tell_sum(self, path: str, file: _File, content: bytes | None) -> None:
        if not file.summed:
            file.summed = True
            self._tell("sum", path, paths.checksum(content, file.status.st_size))

    def _tell(self, fact: str, path: str, value: object) -> None:
        self._tape.tell(fact, (self._names.of(path)[0], value))


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _is_as_it_was(path: str, file: _File) -> bool:
    now = _status(path)
    return now is not None and _stamp(now) == _stamp(file.status)
