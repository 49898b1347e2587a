"""What a recording calls a file, so that the game may be played from another place."""

import os
import re
import sys
import zlib
from typing import Any

MOST_BYTES = 2**20
"""The largest file that is kept, or summed."""

_real_open = open
_OF_PYTHON = re.compile(r"\.(pyc?|pdbrc)$|\.(dist|egg)-info|python3\d+\.zip$")
_NOT_THE_GAMES = ("/dev/", "/proc/", "/sys/", "\\\\.\\")


def full_path(given: Any) -> str | None:
    """Return the absolute path, or `None` for an open file, a device or what is no path."""
    if not isinstance(given, str | bytes | os.PathLike):
        return None
    text = os.fsdecode(given)
    if not text or "\0" in text:
        return None
    path = os.path.abspath(text)
    return None if path.startswith(_NOT_THE_GAMES) and not path.startswith("/dev/shm/") else path


def read_small(path: str) -> bytes | None:
    """Return what is in a regular file, or `None` if it is large or cannot be read."""
    try:
        with _real_open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError:
        return None
    return data if len(data) <= MOST_BYTES else None


def sum_of(path: str) -> int:
    """Return a checksum that line ends do not change, or -1."""
    data = read_small(path) if os.path.isfile(path) else None
    return -1 if data is None else zlib.crc32(data.replace(b"\r\n", b"\n"))


class Names:
    """A name is only ever compared with those of a path that the game gives. It is never opened."""

    def __init__(self, game_folder: str) -> None:
        self._game = os.path.join(game_folder, "")
        places = {"game": game_folder, "start": os.getcwd(), "home": os.path.expanduser("~")}
        self._places = {name: os.path.join(path, "") for name, path in places.items()}
        self._library = os.path.join(os.path.dirname(os.__file__), "")

    def of(self, path: str) -> list[str]:
        """Return every name of an absolute path. A recording uses the first."""
        places = self._places
        within = {n: path[len(p) :] for n, p in places.items() if (path + os.sep).startswith(p)}
        names = [f"{name}:{rest}" for name, rest in within.items()]
        # Where the game was started in its own folder, nothing tells which of the two it meant.
        both = [f"both:{rest}" for name, rest in within.items() if name != "home"]
        names = both + names if places["game"] == places["start"] else names + both
        if "-packages" + os.sep in path:
            names.insert(0, "packages:" + path.rpartition("-packages" + os.sep)[2])
        return [name.replace(os.sep, "/") for name in (*names, path)]

    def of_folder(self, path: str) -> str:
        """Return one name for a folder, which does not say whether it is the game's or home."""
        return self.of(path)[0].split(":", 1)[-1] or "."

    def is_data(self, path: str) -> bool:
        """Whether it is not code or a part of Python, which tools read at any time."""
        inside = path.startswith(self._library) and "-packages" not in path
        return not inside and not _OF_PYTHON.search(path)

    def sources(self) -> list[str]:
        """Return the files of the game's modules that are loaded."""
        modules = list(sys.modules.values())
        files = (vars(each).get("__file__") for each in modules if hasattr(each, "__dict__"))
        paths = (os.path.abspath(file) for file in files if isinstance(file, str))
        return [
            p for p in paths if p.startswith(self._game) and "-packages" not in p[len(self._game) :]
        ]
