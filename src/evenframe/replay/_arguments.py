"""Checks of the arguments that `record`, `play` and `info` share."""

import os
from typing import Any

from evenframe import _checks as checks
from evenframe._loop.loop import Loop, checked_loop

FilePath = str | os.PathLike[str]


def check_path(path: Any) -> str:
    """Return a file's name. A number is refused, which `open` would take for a descriptor."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(checks.complaint("path", path, "a file's name or a Path"))
    return checks.text("path", os.fsdecode(path))


def check_loop(loop: object, call: str) -> Loop:
    """Refuse a loop that cannot begin to record or play now."""
    loop = checked_loop(loop, f"write {call}(loop, path)")
    hooks = loop._sim.hooks
    if hooks.decisions is not None:
        doing = "playing" if hooks.replaying else "being recorded"
        raise RuntimeError(f"this loop is already {doing}: leave that `with` block first")
    if hooks.source is not None and call == "play":
        raise RuntimeError(
            "a networked loop takes its ticks from its peers: play the recording on a loop "
            "without a Session, Server or Client"
        )
    if (reason := getattr(hooks.source, "unrecordable", None)) is not None:
        raise RuntimeError(reason)
    loop._runner.check_between_ticks(f"{call}()", "put it around `for frame in loop`")
    return loop
