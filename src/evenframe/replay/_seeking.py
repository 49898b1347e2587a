"""Where a recording's keyframes are, and which one to take for a tick."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

from evenframe._loop.loop import Loop
from evenframe.replay import _origin
from evenframe.replay._blocks import Place
from evenframe.replay._errors import RecordingError
from evenframe.replay._events import Event, Header, Keyframe
from evenframe.replay._reading import Events


class Stop(NamedTuple):
    """A keyframe, and the place from which the recording goes on after it."""

    tick: int
    scene: int  # how many runs had ended
    events: Place
    data: Place
    entry: bool  # it was taken before the set-up in the `with` block


class Seeker:
    """Puts keyframes into one world and its loop."""

    def __init__(
        self, loop: Loop, file: BinaryIO, path: str, stops: list[Stop], world: object,
        assets: Mapping[str, Any] | None,
    ) -> None:  # fmt: skip
        self._loop, self._file, self._path = loop, file, path
        self._first = stops[0] if stops else None
        self._stops = [stop for stop in stops if not stop.entry]  # a seek cannot run the set-up
        self._world, self._assets = world, {}
        if world is not None:
            from evenframe.saving._assets import checked  # here, since most replays have no world

            self._assets = checked(assets)

    def first(self, header: Header) -> Stop | None:
        """Return the keyframe to begin from, unless the loop and world will do as they are."""
        first = self._first if header.from_keyframe else None
        if first is None or (first.entry and _origin.fits(self._loop, header)):
            return None  # so the game's variables still hold parts of its world
        if self._world is None and not first.entry:
            raise RecordingError(
                f"{self._path} begins in the middle of a game, after tick {first.tick}: pass "
                "world= to play(), so that this game can be put into it"
            )
        return None if self._world is None else first

    def choose(self, goal: int, now: int, scene: int, *, leaves: bool) -> Stop | None:
        """Return the keyframe to go on from, or `None` if that is where the replay stands.

        Forward it stays in the scene, and so it does backward unless it `leaves`.
        """
        if self._world is None or self._first is None:
            lack = "play() was given no world=" if self._first else f"{self._path} has none"
            raise RuntimeError(
                f"seek() needs keyframes, and {lack}: pass world= to both record() and play(), "
                "or go forward with skip_to()"
            )
        earlier = self._stops[: bisect_right(self._stops, goal, key=lambda stop: stop.tick)]
        if goal < now and leaves and earlier:  # where one scene ends and another begins, the first
            scene = next((stop for stop in earlier if stop.tick == goal), earlier[-1]).scene
        stop = next((stop for stop in reversed(earlier) if stop.scene == scene), None)
        if goal >= now:
            return stop if stop is not None and stop.tick > now else None
        if stop is None and earlier:
            raise ValueError(
                f"tick {goal} is in an earlier scene, and a keyframe cannot change which run the "
                "game is in: end this run, seek, and then begin the run of that scene"
            )
        if stop is None:
            raise ValueError(f"tick {goal} is before the first keyframe: see info.keyframes")
        return stop

    def load(self, stop: Stop) -> Iterator[Event]:
        """Load a keyframe, and return the events that follow it."""
        from evenframe.saving._games import load_bytes

        loop, pieces = self._loop, []
        for event in Events(self._file, self._path).starting_at(stop.data):
            if type(event) is Keyframe:
                pieces.append(event.data)
                if not event.more:
                    break
        try:
            with loop._sim.timed("keyframe"), loop._runner.off_the_clock():
                load_bytes(loop, b"".join(pieces), self._assets, into=self._world, tick=stop.tick)
            if loop.tick_count != stop.tick:
                raise ValueError("it is of another tick")
        except ValueError as error:
            message = (
                f"{self._path} has a keyframe on tick {stop.tick} that cannot be loaded: {error}"
            )
            raise RecordingError(message) from error
        loop._runner.drop_owed_time()
        return Events(self._file, self._path).starting_at(stop.events)
