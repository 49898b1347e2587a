"""All that a recording does with a `world=`. Only this imports saving, which most never need."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from evenframe._loop.loop import Loop
from evenframe.saving import _games as games
from evenframe.saving._assets import checked
from evenframe.saving.compare import Contents, Sums, first_difference, looped_set
from evenframe.saving.kinds import registry
from evenframe.saving.records import simulation

_worlds: "WeakSet[RecordedWorld]" = WeakSet()


class RecordedWorld:
    """A game's world, with its loop and its assets."""

    def __init__(self, loop: Loop, world: object, assets: Mapping[str, Any] | None) -> None:
        games.check_world(world)
        self._loop, self._world, self._assets = loop, world, checked(assets)
        _worlds.add(self)

    def check_not_live(self) -> None:
        """Refuse a replay that would write into a game which is being recorded."""
        for live in [other for other in _worlds if other._loop._sim.hooks.recording]:
            if live._world is self._world:
                raise RuntimeError(
                    "this world is being recorded on another loop, and a replay would overwrite "
                    "it: make a second world for the replay"
                )
            for name in (name for name, in_use in registry.roots().items() if in_use):
                raise RuntimeError(
                    f"{name} keeps the game's state in its module, so a replay would overwrite the "
                    "game that is being recorded: play it in another process, or after the game"
                )

    def inexact_job(self) -> str | None:
        """Name a running job that a keyframe would start again. It is quick, and may miss one."""
        return simulation.inexact_job(self._loop._sim)

    def capture(self) -> games.Capture:
        """Take a keyframe, or raise `ValueError`."""
        with self._loop._sim.timed("keyframe"), self._loop.inputs._set_aside():
            return games.Capture(self._loop, self._world, self._assets)

    def load(self, keyframe: bytes, tick: int) -> None:
        """Put a keyframe into the world and the loop, or raise `ValueError`."""
        with self._loop._sim.timed("keyframe"), self._loop._runner.off_the_clock():
            games.load_bytes(self._loop, keyframe, self._assets, into=self._world, tick=tick)

    def settle(self) -> None:
        """Refill the objects of types with `exact=False`, so that they go on as their copies do."""
        with self._loop._sim.timed("keyframe"):
            games.settle_world(self._loop, self._world, self._assets)

    def sums(self) -> Sums:
        """Take the world as it is now. Its checksums can be worked out later."""
        with self._loop._sim.timed("world="):
            sums = Sums(self._contents(self._loop, self._world))
            if sums.contents.has_weak:  # what the game lets go of must not live on here
                sums.finish().contents = Contents(None)
            return sums

    def difference(self, ours: Sums, keyframe: bytes, part: str) -> tuple[str, str, str] | None:
        """Return the path to a difference from a keyframe of the same tick, and both values."""
        if ours.contents.world is None:
            return None
        twin = simulation.blank_twin(self._loop)
        with suppress(ValueError):  # a keyframe that does not fit the game's code shows nothing
            theirs = self._contents(twin, games.load_bytes(twin, keyframe, self._assets))
            return first_difference(ours.contents, theirs, part)
        return None

    def looped_set(self) -> str | None:
        """Name a set of the world whose order the game depends on."""
        return looped_set(self._contents(self._loop, self._world))

    def _contents(self, loop: Loop, world: object) -> Contents:
        return Contents(world, [*self._assets.values(), *simulation.named_parts(loop).values()])
