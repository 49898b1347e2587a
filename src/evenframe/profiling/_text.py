"""A game's names as harmless text, whatever they hold."""

import os
import unicodedata
from contextlib import suppress

_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, direction marks, lone surrogates, line breaks


def escaped(character: str) -> str:
    """Return a character as Python would escape it."""
    return character.encode("unicode_escape").decode()


def visible(text: str) -> str:
    """Escape what would move a terminal's cursor, end a C string, or fail to encode."""
    if text.isprintable():
        return text
    return "".join(escaped(c) if unicodedata.category(c) in _UNSEEN else c for c in text)


def shown(text: str, most: int = 60) -> str:
    """Return a name for one line, cut to `most` characters."""
    text = visible(text[: most + 1])
    return text if len(text) <= most else text[: most - 3] + "..."


def short_name(file: str) -> str:
    """Return a file's name from the working folder if it lies there, and else with one folder."""
    with suppress(OSError):  # the folder may be gone
        file = file.removeprefix(os.getcwd() + os.sep)
    return visible(os.sep.join(file.split(os.sep)[-2:]) if os.path.isabs(file) else file)


def columns(text: str) -> int:
    """Return the width of some text on a terminal, where a Korean letter is two wide."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
