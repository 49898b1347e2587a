"""What a recording says about itself, without a loop."""

import os
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from evenframe._codec import values
from evenframe._time.exact import NS, plain
from evenframe.replay import _events as kinds
from evenframe.replay._arguments import FilePath, open_recording
from evenframe.replay._errors import RecordingError
from evenframe.replay._reading import Events
from evenframe.replay._seeking import Stop


@dataclass(frozen=True)
class Info:
    """The facts of a recording, as `info` returns them."""

    version: int
    """Of the file's format."""
    written_by: str
    """The versions of evenframe and Python, and the platform."""
    mode: str
    """Of the recorded loop. Any mode can play it."""
    tick_rate: float
    """When the recording began."""
    seed: int
    """Of the recorded loop. Give it to `Loop` if the world is built from `loop.random`."""
    start_tick: int
    """The loop's `tick_count` when the recording began."""
    last_tick: int
    """And when it ended. That is `start_tick + ticks`, unless a network session moved the loop."""
    ticks: int
    """How many were recorded."""
    seconds: float
    """Their game time."""
    inputs: int
    """How many values reached them."""
    checks: int
    """How many of them have checksums of the state or the world."""
    complete: bool
    """`False` if a crash or a full disk cut it short, or it is still being written."""
    size: int
    """In bytes."""
    keyframes: tuple[int, ...]
    """The ticks after which it holds a saved game, in order. `Playback.seek` starts from them."""
    _path: str = field(repr=False, compare=False)
    _metadata: bytes = field(repr=False)

    @cached_property
    def metadata(self) -> Any:
        """What `record` was given. Any classes in it must be loaded by now."""
        try:
            return values.Decoder(most_bytes=kinds.MOST_METADATA_BYTES).decode(self._metadata)
        except ValueError as error:
            raise RecordingError(f"{self._path} has metadata that is unreadable: {error}") from None


def info(path: FilePath | bytes) -> Info:
    """Read a file or a clip through, and return its facts. Raises `RecordingError` for a bad file.

    It needs no loop, so `info(path).metadata` can say which level to load.
    """
    file, name = open_recording(path)
    with file:
        return survey(file, name).info


class Survey(NamedTuple):
    """What a replay must know of a recording before it begins."""

    info: Info
    stops: list[Stop]
    stretches: list[tuple[int, int]]  # the ticks played and the tick count, first and at each jump
    needs_world: str | None  # the reason, if it does


def survey(file: BinaryIO, path: str) -> Survey:
    """Check every block of an open file, count what it holds, and note where its keyframes are."""
    events = Events(file, path)
    header = events.header
    step = float(1 / Fraction(header.rate))
    ticks = inputs = checks = fixed = variable_ns = 0
    seconds = 0.0  # of the fixed ticks at earlier rates
    start = number = 0 if header.start is None else header.start.tick
    scene, stops, stretches, needs_world = 0, [], [(0, start)], None
    marked: Stop | None = None
    for event in events:
        if type(event) is kinds.TickBegin:
            if event.rate is not None:
                seconds, fixed, step = seconds + fixed * step, 0, float(1 / Fraction(event.rate))
            ticks, number = ticks + 1, number + 1
            fixed += event.dt is None
            variable_ns += event.dt or 0
            inputs += len(event.inputs or ())
        elif type(event) in (kinds.Check, kinds.WorldSums):
            checks += 1
        elif type(event) is kinds.RunEnd:
            scene += 1
        elif type(event) is kinds.Settled:
            needs_world = "its world has objects that are refilled at each keyframe"
        elif type(event) is kinds.Jump:
            stretches.append((ticks, number := event.tick))
            needs_world = needs_world if event.moved else "it took another player's game"
        elif type(event) is kinds.Mark:
            place = events.reader.place
            marked = Stop(number, ticks, scene, len(stretches) - 1, place, place, event.entry)
        elif type(event) is kinds.Keyframe and marked is not None:
            if marked.data is marked.events:
                marked = marked._replace(data=events.reader.place)
            if not event.more:
                stops.append(marked)
                marked = None
    facts = Info(
        version=events.reader.version,
        written_by=header.written_by,
        mode=header.mode,
        tick_rate=plain(Fraction(header.rate)),
        seed=header.seed,
        start_tick=start,
        last_tick=number,
        ticks=ticks,
        seconds=round(seconds + fixed * step + variable_ns / NS, 9),
        inputs=inputs,
        checks=checks,
        complete=events.complete,
        size=file.seek(0, os.SEEK_END),
        keyframes=tuple(dict.fromkeys(stop.tick for stop in stops if not stop.entry)),
        _path=path,
        _metadata=header.metadata,
    )
    return Survey(facts, stops, stretches, needs_world)
