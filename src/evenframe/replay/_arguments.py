"""Checks of the arguments that `record`, `play` and `info` share."""

import os
from typing import Any

from evenframe._base import checks
from evenframe._loop.loop import Loop
from evenframe._loop.ticker import Stage

FilePath = str | os.PathLike[str]


def check_path(path: Any) -> str:
    """Return a file's name. A number is refused, which `open` would take for a descriptor."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(checks.complaint("path", path, "a file's name or a Path"))
    return checks.text("path", os.fsdecode(path))


def check_loop(loop: Any, call: str) -> None:
    """Refuse a loop that cannot begin to record or play now."""
    if not isinstance(loop, Loop):
        raise TypeError(checks.complaint("loop", loop, "a Loop", f"write {call}(loop, path)"))
    seams, framer = loop._seams, loop._framer
    if seams.decisions is not None:
        doing = "playing" if seams.replaying else "being recorded"
        raise RuntimeError(f"this loop is already {doing}: leave that `with` block first")
    if seams.journal is not None or seams.source is not None:
        raise RuntimeError(
            "a networked loop cannot be recorded or played, since its ticks are guessed and run "
            "again: record the game on a loop without a Session"
        )
    if framer.busy or framer.taking or loop._ticker.stage is Stage.PREPARING:
        raise RuntimeError(
            f"{call}() cannot begin inside a tick, task or job: put it around `for frame in loop`"
        )
