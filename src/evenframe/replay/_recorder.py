"""`record`: writing down each decision as the loop makes it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fractions import Fraction
from typing import Any

from evenframe._base import checks
from evenframe._base.extras import needs_extra
from evenframe._codec import values
from evenframe._loop.loop import Loop
from evenframe.replay import _origin
from evenframe.replay._arguments import FilePath, check_loop, check_path
from evenframe.replay._blocks import Writer
from evenframe.replay._checksums import checksums
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._events import MOST_METADATA_BYTES, Check, Costs, End, Event, Tick, Work
from evenframe.replay._unentered import MustEnter

with needs_extra("replay"):
    from msgspec.msgpack import encode

# A block is also written once it is this full, since a clock may stand still.
_FULL_EVENTS, _FULL_BYTES = 1024, 2**16


def record(
    loop: Loop,
    path: FilePath,
    *,
    state: Callable[[], object] | None = None,
    check_every: int = 1,
    metadata: object = None,
    overwrite: bool = False,
    flush_every: float = 0.5,
) -> AbstractContextManager[Recording]:
    """Record a loop for the length of a `with` block, however that ends.

    Meanwhile `loop.inputs.push` refuses a value that cannot be stored and gives the tick a copy,
    and only ticks and jobs may change `loop.schedule` and `loop.jobs` or use `loop.random`.

    Args:
        loop: The loop, which must not be networked.
        path: The file to write.
        state: Returns the world as plain data or arrays, best as a dict of parts. Their checksums
            let `play` name the first wrong tick and part.
        check_every: Ticks from one such check to the next. 1 finds the very tick; raise it if
            `state` is slow.
        metadata: Anything that an input may be, up to 4 MiB: the level, the game's version.
        overwrite: Whether to replace a file that exists, and not raise `FileExistsError`.
        flush_every: Real seconds from one write to the next, which is what a killed process can
            lose. With 0 each tick is written before it runs, to catch one that never returns.
    """
    check_loop(loop, "record")
    checks.function("state", state, optional=True)
    every = checks.whole("check_every", check_every, least=1)
    flush_ns = checks.duration_ns("flush_every", flush_every)
    recorder = _Recorder(loop, check_path(path), state, every, flush_ns)
    packed = values.encode(metadata, name="metadata", most_bytes=MOST_METADATA_BYTES)
    running = recorder.running(packed, overwrite=checks.flag("overwrite", overwrite))
    return MustEnter("record", running)


class Recording:
    """What `with record(...) as recording` gives. It can still be read after the block."""

    def __init__(self, recorder: _Recorder) -> None:
        self._recorder = recorder

    @property
    def size(self) -> int:
        """Bytes written so far."""
        return self._recorder.writer.size

    @property
    def error(self) -> Exception | None:
        """What stopped the recording early, such as a full disk. The game has gone on."""
        return self._recorder.error


class _Recorder:
    """The loop's `Decisions` while it is recorded."""

    replaying = False
    writer: Writer

    def __init__(
        self, loop: Loop, path: str, state: Callable[[], object] | None, every: int, flush_ns: int
    ) -> None:
        self._loop, self._ticker, self._path = loop, loop._ticker, path
        self._state, self._check_every, self._flush_ns = state, every, flush_ns
        self._codec = values.Decoder()
        self._events: list[Event] = []
        self._bytes = 0  # roughly what they will take
        self._offered = (0, 0)  # the file's size before the latest write, and the events in it
        self._tick = Tick()
        self._parts: list[str] = []
        self._number = self._flushed_ns = 0
        self.error: Exception | None = None

    @contextmanager
    def running(self, metadata: bytes, *, overwrite: bool) -> Iterator[Recording]:
        loop, seams, inputs = self._loop, self._ticker.seams, self._ticker.inputs
        check_loop(loop, "record")
        _origin.settle(self._ticker)
        with inputs._lock:
            inputs._values = [self._copy(value) for value in inputs._values]
        header = _origin.describe(loop, metadata, self._check_every if self._state else 0)
        if header.start is not None and not header.start.empty:
            warnings.warn(
                f"{self._path} begins after tick {header.start.tick} among tasks or jobs, so it "
                "will play only on a loop that has come there in the same way: record from the "
                "start, or cancel them and add the new ones inside the `with` block",
                RecordingWarning,
                stacklevel=4,
            )
        self.writer = Writer(self._path, encode(header), overwrite=overwrite)
        self._flushed_ns = loop.clock.now_ns()
        # A task on frames, because they keep coming while the game is paused.
        flusher = loop.frame_schedule.every(self._flush_if_due, name="replay.record")
        try:
            try:
                seams.decisions, inputs._admit = self, self._copy
                _origin.allow_set_up(self._ticker)
                yield Recording(self)
            finally:
                seams.decisions = inputs._admit = None
                self._events.append(End())
                self._flush()
        finally:  # twice over, so that one Ctrl-C cannot keep the loop attached or the file short
            seams.decisions = inputs._admit = None
            self._close()
            self._ticker.step_out()
            flusher.cancel()

    def _copy(self, value: Any) -> Any:
        """Give the live tick just what a replay will, whatever happens to the original."""
        return self._codec.decode(self._codec.encode(value))

    # Decisions

    def open_tick(self, number: int) -> None:
        if number != self._number:  # or else Ctrl-C struck as it began, and the game went on
            if len(self._events) >= _FULL_EVENTS or self._bytes >= _FULL_BYTES:
                self._flush()
            self._number, self._tick = number, Tick()
            self._events.append(self._tick)

    def write(self, kind: str, value: Any) -> None:
        if value is None:
            pass
        elif kind == "work" or kind == "costs":
            self._events.append(Work(value) if kind == "work" else Costs(value))
            self._bytes += 2 * len(value)
        elif kind == "inputs":
            self._write_inputs(value)
        else:
            setattr(self._tick, kind, str(Fraction(*value)) if kind == "rate" else value)
        if not self._flush_ns and kind == "inputs":  # the last decision before the tick runs
            self._flush()

    def _write_inputs(self, inputs: tuple[Any, ...]) -> None:
        try:
            self._tick.inputs = [self._codec.encode(value) for value in inputs]
        except (TypeError, ValueError) as error:  # pushed by a thread just as the recording began
            self._give_up(error)
        else:
            self._bytes += sum(map(len, self._tick.inputs))

    def close_tick(self, number: int) -> None:
        if self._state is None or number % self._check_every or self.error is not None:
            return
        sums = checksums(self._state, self._ticker.random)
        parts = list(sums)
        self._events.append(Check(list(sums.values()), None if parts == self._parts else parts))
        self._parts = parts

    def read(self, kind: str) -> None:
        """Nothing is read back while recording."""

    # The file

    def _flush_if_due(self, dt: float) -> None:
        due = abs(self._loop.clock.now_ns() - self._flushed_ns) >= self._flush_ns
        if due or len(self._events) >= _FULL_EVENTS or self._bytes >= _FULL_BYTES:
            self._flush()

    def _flush(self) -> None:
        self._drop_written()  # wherever Ctrl-C struck the last time, each event is written once
        self._offered = (self.writer.size, len(self._events))
        try:
            if self._events and self.error is None:
                self.writer.write(encode(self._events))
        except (OSError, ValueError, OverflowError) as error:
            self._give_up(error)
        self._drop_written()
        self._flushed_ns = self._loop.clock.now_ns()

    def _drop_written(self) -> None:
        size, count = self._offered
        if self.writer.size != size or self.error is not None:
            self._events, self._bytes, self._offered = self._events[count:], 0, (size, 0)

    def _give_up(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            with suppress(OSError):
                self.writer.close()
            warnings.warn(
                f"recording to {self._path} has stopped at tick {self._number}: {error}. The game "
                "goes on, and what was written before still plays",
                RecordingWarning,
                stacklevel=2,
            )

    def _close(self) -> None:
        try:
            self._flush()
        finally:
            try:
                self.writer.close()
            except OSError as error:  # a network drive may report a full disk only now
                self._give_up(error)
