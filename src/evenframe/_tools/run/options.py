"""What the command line asks for."""

import os
from dataclasses import dataclass, field


@dataclass(frozen=True)
class RunOptions:
    """The flags of `evenframe run`. They reach the game's process as JSON."""

    game: str
    """A file or a folder, or with `module` a module's name."""
    arguments: list[str] = field(default_factory=list)
    module: bool = False
    record: str | None = None
    play: str | None = None
    overwrite: bool = False
    headless: bool = False
    skip_to: int = 0
    pdb: bool = False
    profile: bool = False
    trace: str | None = None
    overlay: bool = False
    slow: float = 1.0
    video: str | None = None


def hash_seed() -> int | None:
    """Return the seed that the environment gives to `hash()`, if it gives one."""
    text = os.environ.get("PYTHONHASHSEED", "")
    return int(text) if text.isdecimal() else None
