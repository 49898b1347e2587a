"""Checks of the arguments that sessions, servers and clients share."""

from evenframe import _checks as checks
from evenframe._loop.loop import Loop

_LONGEST_VERSION = 100


def check_version(version: object) -> str:
    """Return the game's version, which is empty if it gives none."""
    text = "" if version is None else checks.text("version", version)
    if len(text) > _LONGEST_VERSION or not text.isprintable():
        raise ValueError(checks.complaint("version", text, "up to 100 printable characters"))
    return text


def check_free(loop: Loop, what: str) -> None:
    """Refuse a loop whose ticks are not fixed, or are somebody else's to give."""
    if loop.mode == "variable":
        raise ValueError(
            f"{what} needs fixed ticks, and this loop has mode='variable': choose another mode"
        )
    if loop._sim.hooks.replaying:
        raise RuntimeError(f"this loop is playing a recording: end that before making {what}")
    if loop._sim.hooks.source is not None:
        raise RuntimeError(
            "this loop is in a session already, or is a server or a client: close that one first"
        )
