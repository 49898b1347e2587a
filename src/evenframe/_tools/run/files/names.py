"""Which files are a game's, and what a recording calls them, so that it plays in another place."""

import os
import re
import stat
import zlib
from contextlib import suppress
from typing import Any

from evenframe._tools.run.patching import EVENFRAME, LIBRARY

MOST_BYTES = 2**20
"""The largest file that is kept. Of a larger one, only the size is compared."""
MOST_KEPT_BYTES = 8 * MOST_BYTES
MOST_FOLDER_BYTES, MOST_FOLDER_FILES = 2**30, 20_000
"""The largest folder that is watched or copied as a whole."""

_CODE = re.compile(r"\.(py[cdwz]?|pdbrc|pth|so[.\d]*|dll|dylib|exe|bat|cmd|ps1|sh)[. ]*$", re.I)
_OF_PYTHON = re.compile(r"__pycache__|\.(dist|egg)-info|python3\d+\.zip$")
_LEFT_OUT = (".git", ".hg", ".svn", ".jj", "__pycache__", "node_modules")
_IN_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_DEVICES = ("/dev/", "/proc/", "/sys/", "\\\\.\\")


def full_path(given: Any) -> str | None:
    """Return the absolute path, or `None` for an open file, a device or what is no path."""
    text = os.fsdecode(given) if isinstance(given, str | bytes | os.PathLike) else ""
    if not text or "\0" in text:
        return None
    try:
        path = os.path.abspath(text)
    except FileNotFoundError:  # the working folder is gone
        return None
    return None if path.startswith(_DEVICES) and not path.startswith("/dev/shm/") else path


def is_within(path: str, folder: str) -> bool:
    """Whether an absolute path is a folder, or lies somewhere below it."""
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(os.path.join(folder, "")))


def is_code(path: str) -> bool:
    """Whether Python, its debugger or the system would run a file of this type."""
    return _CODE.search(path) is not None


def is_left_out(folder: str) -> bool:
    """Whether a folder is version control, a cache of code, or a virtual environment."""
    marks = (os.path.join(folder, name) for name in _IN_AN_ENVIRONMENT)
    return os.path.basename(folder) in _LEFT_OUT or any(map(os.path.exists, marks))


def read_small(path: str) -> bytes | None:
    """Return what is in a regular file, or `None` if it is large or cannot be read."""
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= MOST_BYTES:
            with open(path, "rb") as file:
                return file.read(MOST_BYTES)
    return None


def checksum(data: bytes | None, size: int) -> int:
    """Return a number that line ends do not change. Without the data, it tells only the size."""
    return -2 - size if data is None else zlib.crc32(data.replace(b"\r\n", b"\n"))


class FileNames:
    """Knows where the game's folder, the working folder and home were at the start."""

    def __init__(self, game_folder: str) -> None:
        self.game, self.start = game_folder, os.getcwd()
        self.home = os.path.abspath(os.path.expanduser("~"))
        self.folders = [self.game]
        """Those in which any file may be the game's."""
        if is_within(self.game, self.start) and self.game != self.start:
            self.folders.append(self.start)

    def of(self, path: str) -> list[str]:
        """Return every name of an absolute path. A recording uses the first."""
        places = {"game": self.game, "start": self.start, "home": self.home}
        within = {
            name: path[len(os.path.join(place, "")) :]
            for name, place in places.items()
            if is_within(path, place)
        }
        names = [f"{name}:{rest}" for name, rest in within.items()]
        # Where the game was started in its own folder, nothing tells which of the two it meant.
        both = [f"both:{rest}" for name, rest in within.items() if name != "home"]
        names = both + names if self.game == self.start else names + both
        if "-packages" + os.sep in path:
            names.insert(0, "packages:" + path.rpartition("-packages" + os.sep)[2])
        return [name.replace(os.sep, "/") for name in (*names, path)]

    def of_folder(self, path: str) -> str:
        """Return one name for a folder, which does not say whether it is the game's or home."""
        return self.of(path)[0].split(":", 1)[-1] or "."

    def shown(self, path: str) -> str:
        """Return a path for a message: from the working folder, if it lies there."""
        return path.removeprefix(os.path.join(self.start, ""))

    def is_in_game(self, path: str) -> bool:
        """Whether a path is in the game's folder, and not in a library that is installed there."""
        return is_within(path, self.game) and "-packages" not in path[len(self.game) :]

    def matters(self, path: str) -> bool:
        """Whether it is data or the game's code, and not what tools read at any time."""
        if _OF_PYTHON.search(path) or path.startswith(EVENFRAME):
            return False
        if "-packages" in path:
            return self.is_in_game(path) or not is_code(path)
        return not path.startswith(LIBRARY)

    def survey(self, folder: str) -> dict[str, int] | None:
        """Return the size of all in a folder, or `None` if it is too large or holds home."""
        if is_within(self.home, folder):
            return None
        found: dict[str, int] = {}
        waiting, visited, size = [folder], set(), 0
        while waiting:
            path = waiting.pop()
            with suppress(OSError):  # such as a link that leads nowhere
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    found[path] = status.st_size
                    size += status.st_size
                elif stat.S_ISDIR(status.st_mode) and (path == folder or not is_left_out(path)):
                    found[path] = 0
                    if (real := os.path.realpath(path)) not in visited:  # links can form a circle
                        visited.add(real)
                        waiting += [os.path.join(path, name) for name in os.listdir(path)]
            if size > MOST_FOLDER_BYTES or len(found) > MOST_FOLDER_FILES:
                return None
        return found
