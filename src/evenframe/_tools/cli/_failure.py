"""The one way in which a command fails: a line on standard error and a non-zero exit."""

import os
import sys
from pathlib import Path

from evenframe import _files as files


class Failure(Exception):
    """Ends a command. `main()` prints the message as one plain line and exits with status 1.

    An `OSError` and a missing extra are treated the same, so a command need not catch them.
    """


def say(message: str) -> None:
    """Print an error or a warning as one line on standard error."""
    # A file's name or text may hold line ends and terminal codes, which must stay text.
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    print(f"evenframe: {line}", file=sys.stderr)


def check_writable(flag: str, path: Path | None, *, overwrite: bool = True) -> None:
    """Fail now, before any long work, if an output file could not be written later."""
    if path is None:
        return
    if os.path.isdir(path):
        raise Failure(f"{flag} {path}: is a folder; give the name of a file")
    if os.path.lexists(path) and not overwrite:
        raise Failure(f"{flag} {path}: already exists; remove it or choose another name")
    try:
        files.check_writable(path)
    except OSError as error:
        cause = error.strerror if os.path.isdir(path.parent) else f"no folder {path.parent}"
        raise Failure(f"{flag} {path}: cannot be written: {cause}") from None
