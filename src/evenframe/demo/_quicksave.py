"""Quick save and load. The colony has no code for either, and nor have its crowds and searches."""

from pathlib import Path

from evenframe import Job, Loop, Script, saving
from evenframe.demo._colony import Colony
from evenframe.demo._hud import Hud

_LIMIT = 2**31  # bytes of memory, since a million agents need more than the default


class QuickSave:
    """One file. Whatever goes wrong with it is said on the screen, and the game goes on."""

    def __init__(self, loop: Loop, path: Path, hud: Hud) -> None:
        self._loop, self._path, self._hud = loop, path, hud
        self._reporting: Script[None] | None = None

    def save(self, colony: Colony) -> None:
        """Take the game in this frame, and leave packing and writing to the slack."""
        try:
            writing = saving.autosave(
                self._loop, colony, self._path, assets=colony.assets(), max_bytes=_LIMIT
            )
        except (OSError, saving.SaveError) as error:
            self._hud.say(f"Not saved: {error}")
        else:
            self._hud.say("Saving...")
            self._stop_reporting()
            self._reporting = self._loop.frame_schedule.start(self._report, writing)

    async def _report(self, writing: Job[None]) -> None:
        try:
            await writing
        except (OSError, saving.SaveError) as error:
            self._hud.say(f"Not saved: {error}")
        else:
            self._hud.say(f"Saved to {self._path.name}")

    def _stop_reporting(self) -> None:
        if self._reporting is not None:
            self._reporting.cancel()

    def load(self, colony: Colony) -> Colony:
        """Return the saved colony, which has taken over the loop, or else the one that is given."""
        assets = colony.assets()
        try:
            # A load replaces the loop's work, so a spare loop finds out what the file holds.
            if type(saving.load(Loop(), self._path, assets=assets, max_bytes=_LIMIT)) is not Colony:
                self._hud.say(f"Not loaded: {self._path.name} is a save of another game")
                return colony
            colony = saving.load(self._loop, self._path, assets=assets, max_bytes=_LIMIT)
        except FileNotFoundError:
            self._hud.say("Nothing is saved yet: press F5")
        except (OSError, saving.SaveError) as error:
            elsewhere = f"{self._path.name} was saved with another map, seed or scenario"
            self._hud.say(f"Not loaded: {elsewhere if 'the asset' in str(error) else error}")
        else:
            self._stop_reporting()  # a load waits for the file
            self._hud.say(f"Loaded tick {self._loop.tick_count:,}")
        return colony
