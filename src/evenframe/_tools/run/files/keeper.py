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

from evenframe._tools.run.files import names as paths
from evenframe._tools.run.files.uses import FileUse, unwatched
from evenframe._tools.run.tape import Tape

MOST_KEPT_BYTES = 8 * paths.MOST_BYTES
_MOST_HELD_BYTES = 128 * paths.MOST_BYTES  # in memory, of files that may never change
_PIECE = 60_000  # an input may be 64 KiB
_FILES_A_LOOK = 100


@dataclass
class _File:
    """A regular file, as it first was."""

    status: os.stat_result
    content: bytes | None = None
    summed: bool = False
    changed: bool = False


class Keeper:
    """Tells the tape the first content of files that change, and checksums of the others used."""

    def __init__(self, tape: Tape, names: paths.FileNames, recording: str) -> None:
        self._tape, self._names = tape, names
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._seen = {recording}
        self._files: dict[str, _File] = {}
        self._whole: list[str] = []
        self._known_folders: set[str] = set()  # all that they first held has been seen
        self._suspects: set[str] = set()  # opened for writing
        self._queue: deque[str] = deque()  # the files, in the order in which they are looked at
        self._memory_left, self._room = _MOST_HELD_BYTES, MOST_KEPT_BYTES
        self.kept: list[str] = []
        self.left_out: list[str] = []
        """The files that have changed and are not kept, each with the reason."""

    def use(self, path: str, use: FileUse) -> None:
        """Take a report from `uses`."""
        if os.getpid() != self._process or not self._names.matters(path):
            return
        with self._lock:
            if use is FileUse.WHOLE:
                self._watch_folder(path)
                return
            self._see(path)
            file = self._files.get(path)
            if file is None or file.changed:
                return
            if use is FileUse.CHANGE:
                self._suspects.add(path)
            if file.content is None and (use is FileUse.CHANGE or not file.summed):
                content = paths.read_small(path) if _is_as_it_was(path, file) else None
                self._hold(file, content, always=use is FileUse.CHANGE)
                self._tell_sum(path, file, content)
            self._tell_sum(path, file, file.content)

    def _watch_folder(self, folder: str) -> None:
        self._see(folder)
        found = self._names.survey(folder) or {}
        self._whole += [folder] if found else []
        for path, status in sorted(found.items(), key=lambda pair: pair[1].st_size):
            if path not in self._seen and not self._is_new(path) and stat.S_ISREG(status.st_mode):
                file = self._add(path, status)
                if status.st_size <= self._memory_left and not paths.is_code(path):
                    self._hold(file, paths.read_small(path))
        folders = {path for path in found if stat.S_ISDIR(found[path].st_mode)}
        old = {path for path in folders if not self._is_new(path)}
        self._seen |= old
        self._known_folders |= old

    def _is_new(self, path: str) -> bool:
        known = os.path.dirname(path) in self._known_folders
        return known and path not in self._seen and not paths.is_left_out(path)

    def _see(self, path: str) -> None:
        """Note what a path first was."""
        if path in self._seen:
            return
        if self._is_new(path) or not os.path.exists(path):
            self._known_folders.add(path)
            self._tell("path", path, "missing")
        elif os.path.isfile(path):
            self._add(path, os.stat(path))
        elif paths.is_within(path, self._names.home) and "-packages" not in path:
            self._tell("path", path, "folder")
        self._seen.add(path)

    def _add(self, path: str, status: os.stat_result) -> _File:
        self._seen.add(path)
        self._queue.append(path)
        file = self._files[path] = _File(status)
        return file

    def _hold(self, file: _File, content: bytes | None, *, always: bool = False) -> None:
        if content is not None and (always or len(content) <= self._memory_left):
            file.content = content
            self._memory_left -= len(content)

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
                    if self._is_new(path) and self._names.matters(path):
                        self._see(path)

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


def _is_as_it_was(path: str, file: _File) -> bool:
    try:
        now, was = os.stat(path), file.status
    except OSError:
        return False
    return (now.st_mtime_ns, now.st_size, now.st_ino) == (was.st_mtime_ns, was.st_size, was.st_ino)
