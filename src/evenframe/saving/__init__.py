"""Save a running game, go back in it, or look ahead.

The world and the loop's simulation are taken as one graph of objects, so a loaded timer calls the
loaded guard. The game writes no code to save its timers, scripts or jobs.

| Call | Does |
|---|---|
| `save`, `autosave` | Write a file |
| `load` | Puts a file into a loop, and returns the world |
| `info` | Reads a file's metadata, for a load menu |
| `snapshot` | Keeps the game in memory, to `restore()` it into the same objects |
| `fork` | Returns a loop and a world that go their own way |
| `register` | Says how to save a type that is no plain Python class |
| `@resumable` | Lets a script or a job go on from the very line where it stood |
"""

from evenframe.saving._calls import Snapshot, allow, autosave, fork, info, load, save, snapshot
from evenframe.saving._errors import Missing, SaveError
from evenframe.saving._info import SaveInfo
from evenframe.saving.kinds.registry import register
from evenframe.saving.resume import resumable

__all__ = [
    "Missing",
    "SaveError",
    "SaveInfo",
    "Snapshot",
    "allow",
    "autosave",
    "fork",
    "info",
    "load",
    "register",
    "resumable",
    "save",
    "snapshot",
]
