"""A game's recording: an ordinary one, with a header as its metadata and notes as its inputs.

`docs/internals/run-format.md` describes the same, and every later release has to play it.
"""

import _thread
import dataclasses
import marshal
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from time import sleep
from typing import Annotated, Any

import msgspec
from msgspec.msgpack import encode

from evenframe._codec import values
from evenframe._tools.run.output import say
from evenframe._tools.run.tape import VERSION, Note
from evenframe.replay import RecordingError, _blocks, _events
from evenframe.replay._reading import Events

_MARK = "evenframe run"
_FLUSH_SECONDS = 0.5
_BATCH = 8  # frames: after a wait the caches are cold, and eight together cost as much as three
_PAIRS = 64  # in one input, which may be 64 KiB
_BLOCK_TICKS, _BLOCK_BYTES = 1024, 2**20


@dataclass(frozen=True)
class RunHeader:
    """What is known before the game starts."""

    game: str
    arguments: list[str]
    hash_seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    entropy: bytes
    python: str


@dataclass
class RecordedRun:
    """A whole recording, checked from end to end."""

    header: RunHeader
    version: int
    frames: list[bytes] = field(default_factory=list)
    """The notes of each frame, packed: an hour has 200,000 frames."""
    facts: dict[str, list[Any]] = field(default_factory=dict)
    """Those that are about the whole run, by name."""

    def notes(self, frame: int) -> list[Note]:
        """Return the notes of a frame, counted from 1."""
        return list(marshal.loads(self.frames[frame - 1]))


# The types in each fact about the whole run.
_FACTS: dict[str, tuple[type, ...]] = {
    "end": (str, str),
    "hazard": (int, str),
    "pygame": (str,),
    "path": (str, str),
    "sum": (str, int),
    "kept": (str, bytes),
}


def read_header(path: str) -> RunHeader:
    """Return a recording's header, or raise `RecordingError`."""
    with open(path, "rb") as file:
        return _begin(Events(file, path), path).header


def _begin(events: Events, path: str) -> RecordedRun:
    metadata = None
    with suppress(ValueError):
        metadata = values.Decoder().decode(events.header.metadata)
    if not isinstance(metadata, dict) or _MARK not in metadata:
        raise RecordingError(
            f"{path} was not made by `evenframe run --record`: a game that calls replay.record() "
            "plays its recordings with replay.play()"
        )
    try:
        version = msgspec.convert(metadata[_MARK], int)
        if version > VERSION:
            raise RecordingError(f"{path} was made by a newer evenframe: upgrade evenframe")
        return RecordedRun(msgspec.convert(metadata, RunHeader), version)
    except msgspec.ValidationError as error:
        raise RecordingError(f"{path} is damaged: its header is not a game's: {error}") from None


def read(path: str) -> RecordedRun:
    """Read a recording, or raise `RecordingError`."""
    with open(path, "rb") as file:
        events, decode = Events(file, path), values.Decoder().decode
        contents = _begin(events, path)
        notes: list[Note] = []
        ticks = (event for event in events if type(event) is _events.TickBegin)
        for number, tick in enumerate(ticks, 1):
            try:
                new = [n for data in tick.inputs or () for n in _unpack(decode(data), contents)]
                marshal.dumps(new)  # which refuses an object of any class
            except ValueError:
                cause = f"tick {number} holds what no game's recording does"
                raise RecordingError(f"{path} is damaged: {cause}") from None
            notes += new
            if not any(question == "more" for question, _, _ in new):
                contents.frames.append(marshal.dumps(notes))
                notes = []
    if notes or "end" not in contents.facts or not contents.frames:
        contents.frames.append(marshal.dumps(notes))
    return contents


def _unpack(value: Any, contents: RecordedRun) -> Iterator[Note]:
    if type(value) is not tuple or not len(value) % 2 or type(value[0]) is not str:
        raise ValueError
    question = value[0]
    for asked, answer in zip(value[1::2], value[2::2], strict=True):
        if type(asked) is not int or not _fits(question, answer):
            raise ValueError
        if question in _FACTS:
            contents.facts.setdefault(question, []).append(answer)
        else:
            yield question, asked, answer


def _fits(question: str, answer: Any) -> bool:
    """Check what the runner itself computes with. Other answers only reach the game."""
    if question in ("time", "asks"):
        return type(answer) is int and 0 <= answer < 2**40
    shape = tuple(map(type, answer)) if type(answer) is tuple else None
    if question in _FACTS:
        return shape == _FACTS[question]
    if type(answer) is dict and "raises" in answer:
        error = answer["raises"]
        return type(error) is tuple and tuple(map(type, error)) == (str, tuple)
    if question.startswith("folder "):
        return answer is None or shape == (str, bool)
    return question != "event" or shape in ((int, dict), (str, dict))


class NoteWriter:
    """Turns the notes of each frame into one tick, in a file that only its owner may read.

    A thread writes the ticks twice a second. A game that hangs is often killed, so the thread also
    writes what has gathered in a frame that takes long, as a tick that is marked `"more"`.
    """

    def __init__(self, path: str, header: RunHeader, *, overwrite: bool) -> None:
        self.notes: deque[Note] = deque()
        """Where notes are added. Both threads take from it, under the lock."""
        self.before_writing: Callable[[], None] = lambda: None
        """Is called on the thread, and may add notes."""
        self.failed = False
        """Whether writing has stopped, as on a full disk."""
        self._path, self._lock = path, _thread.allocate_lock()
        metadata = values.encode({_MARK: VERSION, **dataclasses.asdict(header)}, name="metadata")
        first = _events.Header(
            written_by=f"evenframe run, {header.python}", planner=0, mode="locked", rate="60",
            seed=0, metadata=metadata,
        )  # fmt: skip
        self._file = _blocks.Writer(path, encode(first), overwrite=overwrite, private=True)
        self._ended: list[tuple[list[Note], float]] = []
        self._block: list[_events.TickBegin | _events.End] = []
        self._frames = self._block_bytes = 0
        self._rate: float = 60
        self._open = True
        _thread.start_new_thread(self._watch, ())  # not among the game's `threading.enumerate()`

    def end_frame(self, rate: float) -> None:
        """End a frame. `rate` is what the game asked its clock for, or 0."""
        with self._lock:
            self._frames += 1
            self._ended.append((self._take_notes(), rate))
            if len(self._ended) >= _BATCH:
                self._pack()

    def close(self) -> int:
        """Write the last frame, close the file, and return its size."""
        with self._lock:
            self._open = False
            self._ended.append((self._take_notes(), 0))
            self._pack()
            self._block.append(_events.End())
            self._write()
            self._file.close()
            return self._file.size

    def _take_notes(self) -> list[Note]:
        return [self.notes.popleft() for _ in range(len(self.notes))]

    def _pack(self) -> None:
        """Make a tick of each frame that has ended."""
        ended, self._ended = self._ended, []
        for notes, rate in ended:
            grouped: dict[str, list[Any]] = {}
            for question, asked, answer in notes:
                grouped.setdefault(question, []).extend((asked, answer))
            inputs = [data for pair in grouped.items() for data in _inputs(*pair)]
            tick = _events.TickBegin(inputs or None)
            if 1 <= rate <= 10_000 and rate != self._rate:
                self._rate, tick.rate = rate, str(Fraction(float(rate)).limit_denominator(1001))
            self._block.append(tick)
            self._block_bytes += sum(map(len, inputs))
            if len(self._block) >= _BLOCK_TICKS or self._block_bytes >= _BLOCK_BYTES:
                self._write()

    def _write(self) -> None:
        block, self._block, self._block_bytes = self._block, [], 0
        try:
            if block and not self.failed:
                self._file.write(encode(block))
        except (OSError, ValueError) as error:
            self.failed = True
            say(f"warning: recording to {self._path} has stopped, and the game goes on: {error}")

    def _watch(self) -> None:
        frames_before = 0
        while self._open:
            sleep(_FLUSH_SECONDS)
            self.before_writing()
            with self._lock:
                if self._open and 0 < self._frames == frames_before and self.notes:
                    self._ended.append(([*self._take_notes(), ("more", 0, None)], 0))
                self._pack()
                self._write()
                frames_before = self._frames


def _inputs(question: str, items: list[Any], pairs: int = _PAIRS) -> Iterator[bytes]:
    """Yield the counts and answers of one question as inputs, each within the limit of its size."""
    for start in range(0, len(items), 2 * pairs):
        some = items[start : start + 2 * pairs]
        try:
            yield values.encode((question, *some))
        except (TypeError, ValueError) as error:
            if pairs > 1:
                yield from _inputs(question, some, 1)
            else:
                say(f"warning: an answer to {question} is left out of the recording: {error}")
