"""The runner's own words. They go to standard error, and standard output stays the game's."""

import sys
from contextlib import suppress


def say(message: str) -> None:
    """Print one line. A recording's text may hold terminal codes, which must stay text."""
    write("evenframe: " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message))


def write(text: str) -> None:
    """Print to the real standard error, wherever the game has pointed `sys.stderr`."""
    if sys.__stderr__ is not None:
        with suppress(OSError, ValueError):
            print(text, file=sys.__stderr__, flush=True)


def counted(number: int, thing: str) -> str:
    """Return such as `"1 frame"` or `"1,200 frames"`."""
    return f"{number:,} {thing}{'s' * (number != 1)}"


def flush() -> None:
    """Send on what is buffered, before the process is replaced or ended at once."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
