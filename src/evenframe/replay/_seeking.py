"""Where a recording's keyframes are, and which one to take for a tick."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from evenframe.replay import _origin
from evenframe.replay._arguments import Subject
from evenframe.replay._blocks import Place
from evenframe.replay._errors import RecordingError
from evenframe.replay._events import Event, Header, Keyframe
from evenframe.replay._reading import Events


class Stop(NamedTuple):
    """A keyframe, and the place from which the recording goes on after it."""

    tick: int
    played: int  # how many ticks the recording had by then
    scene: int  # how many runs had ended
    jumps: int  # how often a session had put the loop on another tick
    events: Place
    data: Place
    entry: bool  # it was taken before the set-up in the `with` block


class Seeker:
    """Puts keyframes into one world and its loop. Its goals count the ticks played."""

    def __init__(self, game: Subject, file: BinaryIO, path: str, stops: list[Stop]) -> None:
        self._loop, self._world = game.loop, game.world
        self._file, self._path = file, path
        self._first = stops[0] if stops else None
        self.stops = [stop for stop in stops if not stop.entry]  # a seek cannot run the set-up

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
        earlier = self.stops[: bisect_right(self.stops, goal, key=lambda stop: stop.played)]
        if goal < now and leaves and earlier:  # where one scene ends and another begins, the first
            scene = next((stop for stop in earlier if stop.played == goal), earlier[-1]).scene
        stop = next((stop for stop in reversed(earlier) if stop.scene == scene), None)
        if goal >= now:
            return stop if stop is not None and stop.played > now else None
        near = earlier[-1] if earlier else self._first
        tick = near.tick + goal - near.played
        if stop is None and earlier:
            raise ValueError(
                f"tick {tick} is in an earlier scene, and a keyframe cannot change which run the "
                "game is in: end this run, seek, and then begin the run of that scene"
            )
        if stop is None:
            raise ValueError(f"tick {tick} is before the first keyframe: see info.keyframes")
        return stop

    def read(self, stop: Stop) -> bytes:
        """Return a keyframe's saved game."""
        pieces = []
        for event in Events(self._file, self._path).starting_at(stop.data):
            if type(event) is Keyframe:
                pieces.append(event.data)
                if not event.more:
                    break
        return b"".join(pieces)

    def load(self, stop: Stop) -> Iterator[Event]:
        """Load a keyframe, and return the events that follow it."""
        loop, data = self._loop, self.read(stop)
        assert self._world is not None
        try:
            self._world.load(data, stop.tick)
            if loop.tick_count != stop.tick:
                raise ValueError("it is of another tick")
        except ValueError as error:
            message = (
                f"{self._path} has a keyframe on tick {stop.tick} that cannot be loaded: {error}"
            )
            raise RecordingError(message) from error
        loop._runner.drop_owed_time()
        return Events(self._file, self._path).starting_at(stop.events)
