"""While recording: noting how the game found its files, before it changes them."""

import os
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from evenframe._tools.run.files.calls import Files, Use, unwatched
from evenframe._tools.run.files.names import MOST_BYTES, Names, read_small, sum_of
from evenframe._tools.run.tape import Tape

MOST_KEPT_BYTES = 8 * MOST_BYTES
_PIECE = 60_000  # an input may be 64 KiB
# A run that crashes or sets no record leaves such a file alone, but the next run will change it.
_CHANGES_SOME_DAY = re.compile(r"score|save|setting|pref|option|progress", re.IGNORECASE)
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".svg", ".ogg", ".wav", ".mp3", ".ttf", ".otf")


@dataclass
class _File:
    """What has happened to a path so far."""

    kind: str
    changed: bool = False
    summed: bool = False
    settled: bool = False  # what it first held is in the recording, or can no longer matter
    first: bytes | None = None  # what it first held, from its first change until it is settled


class Keeper(Files):
    """Every call goes to the real file."""

    def __init__(self, tape: Tape, names: Names, warn: Callable[[str], None]) -> None:
        super().__init__()
        self._tape, self._names, self._warn = tape, names, warn
        self._files: dict[str, _File] = {}
        self._room = MOST_KEPT_BYTES

    def reach(self, path: str, use: Use) -> str:
        if use.changes or self._names.is_data(path):
            self._see(path, use)
        return path

    def _see(self, path: str, use: Use) -> None:
        file = self._file(path)
        if use.changes and not file.changed:
            file.changed = True
            if file.kind in ("file", "folder"):
                self._tell("path", path, file.kind)
            if (parent := os.path.dirname(path)) != path and not self._file(parent).changed:
                self._tell("path", parent, self._file(parent).kind)
            if file.kind == "file" and not file.settled:
                file.first = read_small(path)
        if file.kind == "folder" and use in (Use.REPLACE, Use.EDIT):  # removed or moved, whole
            for inner in [each for each in self._files if os.path.dirname(each) == path != each]:
                self._see(inner, Use.EXTEND if self._files[inner].kind == "file" else use)
        if file.kind != "file" or file.settled:
            return
        reads = use in (Use.READ, Use.EDIT)
        if file.changed and (reads or file.summed):
            self._keep(path, file, file.first)
        elif use is Use.REPLACE:
            file.settled, file.first = True, None
        elif reads and not file.summed:
            file.summed = True
            self._tell("sum", path, sum_of(path))
            name = "/".join(self._names.of(path)[0].split("/")[-2:])
            changes = _CHANGES_SOME_DAY.search(name) and not name.lower().endswith(_MEDIA)
            if changes and (data := read_small(path)) is not None and len(data) <= self._room:
                self._keep(path, file, data)

    def _file(self, path: str) -> _File:
        if path not in self._files:
            kind = "file" if os.path.isfile(path) else "folder" if os.path.isdir(path) else "other"
            if not os.path.exists(path):
                kind = "missing"
                self._tell("path", path, kind)
            self._files[path] = _File(kind)
        return self._files[path]

    def _keep(self, path: str, file: _File, data: bytes | None) -> None:
        file.settled, file.first = True, None
        if data is None or len(data) > self._room:
            self._warn(f"reads and changes {os.path.basename(path)}, a file too large to keep")
            return
        self._room -= len(data)
        packed = zlib.compress(data)
        for start in range(0, len(packed), _PIECE):
            self._tell("kept", path, packed[start : start + _PIECE])

    def _tell(self, fact: str, path: str, value: object) -> None:
        self._tape.tell(fact, (self._names.of(path)[0], value))

    def note_sources(self) -> None:
        """Note a checksum of each of the game's modules that has none yet."""
        with self.lock, unwatched():
            for path in self._names.sources():
                if not (file := self._file(path)).summed:
                    file.summed = True
                    self._tell("sum", path, sum_of(path))
