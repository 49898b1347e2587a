"""A game's recording: an ordinary one, with a header as its metadata and notes as its inputs.

`docs/run-format.md` describes the same, and every later release has to play it.
"""

import _thread
import dataclasses
import marshal
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from time import perf_counter_ns, sleep
from typing import Any

from evenframe import Loop, replay
from evenframe._tools.run.output import say

VERSION = 1
Note = tuple[str, int, Any]
"""A question, how many times it had been asked in the frame (0 for a fact), and the answer."""

_MARK = "evenframe run"
_FLUSH_SECONDS = 0.5
# After a wait the caches are cold, and eight ticks together cost as much as three apart.
_BATCH, _BATCH_NS = 8, 130_000_000
_PAIRS = 64  # in one input, which may be 64 KiB


@dataclass(frozen=True)
class Header:
    """What is known before the game starts."""

    game: str
    arguments: list[str]
    hash_seed: int
    entropy: bytes
    python: str


@dataclass
class Contents:
    """A whole recording, checked from end to end."""

    header: Header
    frames: list[bytes] = field(default_factory=list)
    """The notes of each frame, packed: an hour has 200,000 frames."""
    facts: dict[str, list[Any]] = field(default_factory=dict)
    """Those that are about the whole run, by name."""

    def notes(self, frame: int) -> list[Note]:
        """Return the notes of a frame, counted from 1."""
        notes: list[Note] = marshal.loads(self.frames[frame - 1])
        return notes


# The types in each fact about the whole run.
_FACTS: dict[str, tuple[type, ...]] = {
    "end": (str, str),
    "hazard": (int, str),
    "pygame": (str,),
    "path": (str, str),
    "sum": (str, int),
    "kept": (str, bytes),
}


def read_header(path: str) -> Header:
    """Return a recording's header, or raise `RecordingError`."""
    metadata = replay.info(path).metadata
    if not isinstance(metadata, dict) or _MARK not in metadata:
        raise replay.RecordingError(
            f"{path} was not made by `evenframe run --record`: a game that calls replay.record() "
            "plays its recordings with replay.play()"
        )
    if metadata[_MARK] != VERSION:
        raise replay.RecordingError(f"{path} was made by a newer evenframe: upgrade evenframe")
    values = [metadata.get(each.name) for each in dataclasses.fields(Header)]
    if [type(value) for value in values] != [str, list, int, bytes, str]:
        raise replay.RecordingError(f"{path} is damaged: its header is not a game's")
    header = Header(*values)  # type: ignore[arg-type]
    if not 0 <= header.hash_seed < 2**32:
        raise replay.RecordingError(f"{path} is damaged: its hash seed is out of range")
    return header


def read(path: str) -> Contents:
    """Read a recording, or raise `RecordingError`."""
    contents, loop = Contents(read_header(path)), Loop(mode="unpaced", max_fps=None)
    notes: list[Note] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", replay.RecordingWarning)  # an "end" fact is missing then
        with replay.play(loop, path):
            for frame in loop:
                for tick in frame.ticks():
                    try:
                        new = [note for value in tick.inputs for note in _unpack(value, contents)]
                        notes += new
                        if ("more", 0, None) not in new:
                            contents.frames.append(marshal.dumps(notes))
                            notes = []
                        else:
                            marshal.dumps(new)
                    except ValueError:
                        cause = f"tick {tick.number} holds what no game's recording does"
                        raise replay.RecordingError(f"{path} is damaged: {cause}") from None
    if notes or "end" not in contents.facts:
        contents.frames.append(marshal.dumps(notes))
    return contents


def _unpack(value: Any, contents: Contents) -> Iterator[Note]:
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
    if question == "event":
        return type(answer) is dict or shape in ((int, dict), (str, dict))
    return question not in _FACTS or shape == _FACTS[question]


class _Time:
    """Real time, which can be put forward so that the recording is due to be written."""

    def __init__(self) -> None:
        self.ahead_ns = 0

    def now_ns(self) -> int:
        return perf_counter_ns() + self.ahead_ns

    def wait_until(self, deadline_ns: int) -> None:
        """A hosted loop never waits."""

    async def wait_until_async(self, deadline_ns: int) -> None:
        """Nor in this way."""


class Writer:
    """Turns the notes of each frame into one tick.

    A game that hangs is often killed. So a thread writes out what has gathered in a frame that
    takes long, as a tick that is marked `"more"`.
    """

    def __init__(self, path: str, header: Header, *, overwrite: bool) -> None:
        self.notes: deque[Note] = deque()
        """Where notes are added. Both threads take from it, under the lock."""
        self._time = _Time()
        self._loop = Loop(clock=self._time, mode="locked", seed=0)
        self._lock = _thread.allocate_lock()
        self._exits = ExitStack()
        metadata = {_MARK: VERSION, **dataclasses.asdict(header)}
        recording = replay.record(
            self._loop, path, metadata=metadata, overwrite=overwrite, flush_every=_FLUSH_SECONDS
        )
        self._recording = self._exits.enter_context(recording)
        self._ended: deque[tuple[list[Note], float]] = deque()
        self._frames = self._due_ns = 0
        self._rate: float = 60
        self._open = True
        _thread.start_new_thread(self._watch, ())  # not among the game's `threading.enumerate()`

    @property
    def size(self) -> int:
        """Bytes so far."""
        return self._recording.size

    @property
    def failed(self) -> bool:
        """Whether writing has stopped, as on a full disk."""
        return self._recording.error is not None

    def end_frame(self, rate: float) -> None:
        """End a frame. `rate` is what the game asked its clock for, or 0."""
        with self._lock:
            self._frames += 1
            self._ended.append((self._take_notes(), rate))
            if len(self._ended) >= _BATCH or perf_counter_ns() >= self._due_ns:
                self._write_ended()

    def close(self) -> None:
        """Write the last frame, and close the file."""
        with self._lock, self._exits:
            self._open = False
            self._ended.append((self._take_notes(), 0))
            self._write_ended()

    def _take_notes(self) -> list[Note]:
        return [self.notes.popleft() for _ in range(len(self.notes))]

    def _write_ended(self) -> None:
        while self._ended:
            self._tick(*self._ended.popleft())
        self._due_ns = perf_counter_ns() + _BATCH_NS

    def _tick(self, notes: list[Note], rate: float) -> None:
        if 1 <= rate <= 10_000 and rate != self._rate:
            self._rate = self._loop.tick_rate = rate
        grouped: dict[str, list[Any]] = {}
        for question, asked, answer in notes:
            grouped.setdefault(question, []).extend((asked, answer))
        for question, items in grouped.items():
            self._push(question, items, 1 if question == "kept" else _PAIRS)
        loop, before = self._loop, self._loop.tick_count
        while loop.tick_count == before:  # twice, if a new rate has left it a hair short
            frame = loop.advance(seconds=1 / self._rate)
            deque(frame.ticks(), maxlen=0)
            frame.finish(0)

    def _push(self, question: str, items: list[Any], pairs: int) -> None:
        for start in range(0, len(items), 2 * pairs):
            some = items[start : start + 2 * pairs]
            try:
                self._loop.inputs.push((question, *some))
            except (TypeError, ValueError) as error:
                if pairs > 1:
                    self._push(question, some, 1)
                else:
                    say(f"warning: an answer to {question} is left out of the recording: {error}")

    def _watch(self) -> None:
        seen, written = 0, 0
        while self._open:
            sleep(_FLUSH_SECONDS)
            with self._lock:
                stuck = self._open and 0 < self._frames == seen
                if stuck and (self.notes or written != seen):
                    if self.notes:
                        self._ended.append(([*self._take_notes(), ("more", 0, None)], 0))
                    self._write_ended()
                    self._time.ahead_ns += round(_FLUSH_SECONDS * 1e9)
                    self._loop.advance(seconds=0).finish(0)
                    written = seen
                seen = self._frames
