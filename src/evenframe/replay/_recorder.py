"""`record`: writing down each decision as the loop makes it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from evenframe._base import checks
from evenframe._base.extras import needs_extra
from evenframe._base.mistakes import Strict
from evenframe._base.seams import TickFacts
from evenframe._codec import values
from evenframe._loop.loop import Loop
from evenframe._loop.port import Listener, Port
from evenframe.replay import _origin
from evenframe.replay._arguments import FilePath, check_loop, check_path
from evenframe.replay._blocks import Writer
from evenframe.replay._checksums import checksums
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._events import (
    MOST_METADATA_BYTES,
    Caught,
    Check,
    Costs,
    End,
    Event,
    RunEnd,
    Seed,
    Tick,
    Work,
)
from evenframe.replay._unentered import MustEnter

with needs_extra("replay"):
    from msgspec.msgpack import encode

# A block is also written once it is this full, since a clock may stand still.
_FULL_EVENTS, _FULL_BYTES = 1024, 2**16
_EVENTS: dict[str, Callable[[Any], Event]] = {
    "work": Work,
    "costs": Costs,
    "seed": Seed,
    "caught": Caught,
}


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
        loop: The loop. In a network session, its confirmed ticks are recorded.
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
    port = check_loop(loop, "record")
    checks.function("state", state, optional=True)
    every = checks.whole("check_every", check_every, least=1)
    flush_ns = checks.duration_ns("flush_every", flush_every)
    recorder = _Recorder(port, check_path(path), state, every, flush_ns)
    packed = values.encode(metadata, name="metadata", most_bytes=MOST_METADATA_BYTES)
    running = recorder.running(packed, overwrite=checks.flag("overwrite", overwrite))
    return MustEnter("record", running)


class Recording(Strict):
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


class _Recorder(Listener):
    """The loop's `Decisions` while it is recorded."""

    replaying = False
    writer: Writer

    def __init__(
        self, port: Port, path: str, state: Callable[[], object] | None, every: int, flush_ns: int
    ) -> None:
        self._port, self._loop, self._path = port, port.loop, path
        self._state, self._check_every, self._flush_ns = state, every, flush_ns
        self._codec = values.Decoder()
        self._events: list[Event] = []
        self._bytes = 0  # roughly what they will take
        self._offered = (0, 0)  # the file's size before the latest write, and the events in it
        self._guessed: dict[int, list[Event]] = {}  # by tick, until peers have confirmed it
        self._tick = Tick()
        self._parts: list[str] = []
        self._number = self._flushed_ns = 0
        self.error: Exception | None = None

    @contextmanager
    def running(self, metadata: bytes, *, overwrite: bool) -> Iterator[Recording]:
        port = check_loop(self._loop, "record")
        port.finish_tick()
        if not port.networked:
            port.convert_inputs(lambda waiting: [self._copy(value) for value in waiting])
        header = _origin.describe(port, metadata, self._check_every if self._state else 0)
        if header.start is not None and not header.start.empty:
            warnings.warn(
                f"{self._path} begins after tick {header.start.tick} among tasks or jobs, so it "
                "will play only on a loop that has come there in the same way: record from the "
                "start, or cancel them and add the new ones inside the `with` block",
                RecordingWarning,
                stacklevel=4,
            )
        self.writer = Writer(self._path, encode(header), overwrite=overwrite)
        self._flushed_ns = self._loop.clock.now_ns()
        try:
            try:
                port.set_decisions(self, copy=self._copy)
                port.listen(self, on=True)
                port.begin_set_up()
                yield Recording(self)
            finally:
                port.set_decisions(None)
                self._events.append(End())
                self._flush()
        finally:  # twice over, so that one Ctrl-C cannot keep the loop attached or the file short
            port.set_decisions(None)
            port.listen(self, on=False)
            self._close()

    def _copy(self, value: Any) -> Any:
        """Give the live tick just what a replay will, whatever happens to the original."""
        return self._codec.decode(self._codec.encode(value))

    # Decisions

    def open_tick(self, number: int) -> None:
        if self._guessed:
            self._drop_undone(number - 1)
            if not self._port.networked:  # the game goes on alone from its last guess
                self.ticks_final(number - 1)
        if self._port.networked:
            self._guessed[number] = []
        elif len(self._events) >= _FULL_EVENTS or self._bytes >= _FULL_BYTES:
            self._flush()

    def decide_tick(self, live: TickFacts) -> TickFacts:
        rate, dt_ns, pressure, players, departed = live
        number, tick = self._loop.tick_count + 1, Tick(None, pressure or None, dt_ns)
        tick.rate, tick.departed = str(rate) if rate else None, list(departed) or None
        tick.players = list(map(len, players)) if len(players) > 1 else None
        try:
            tick.inputs = [self._codec.encode(each) for own in players for each in own] or None
        except (TypeError, ValueError) as error:  # pushed by a thread just as the recording began
            self._give_up(error)
        if self._guessed or number != self._number:
            self._number, self._tick = number, tick
            self._add(tick)
        elif self._events and self._events[-1] is self._tick:  # Ctrl-C struck as it began
            self._events[-1] = self._tick = tick
        if not self._flush_ns:
            self._flush()
        return live

    def write(self, kind: str, value: Any) -> None:
        if value is not None:
            self._add(_EVENTS[kind](value))

    def close_tick(self, number: int) -> None:
        if self._state is None or number % self._check_every or self.error is not None:
            return
        sums = checksums(self._state, self._port)
        self._add(Check(list(sums.values()), list(sums)))

    def read(self, kind: str) -> None:
        """Nothing is read back while recording."""

    # Runs and frames

    def run_ended(self, *, interrupted: bool) -> None:
        if not interrupted:  # a replay has no Ctrl-C, so it runs on
            self._drop_undone(self._loop.tick_count)
            self._add(RunEnd(self._port.in_tick, self._loop.paused))

    def ticks_final(self, through: int) -> None:
        for number in [number for number in self._guessed if number <= through]:
            for event in self._guessed.pop(number):
                self._add_final(event)

    def _drop_undone(self, after: int) -> None:
        while self._guessed and next(reversed(self._guessed)) > after:
            self._guessed.popitem()

    def _add(self, event: Event) -> None:
        if self._guessed:
            next(reversed(self._guessed.values())).append(event)
        else:
            self._add_final(event)

    def _add_final(self, event: Event) -> None:
        if type(event) is Tick and event.inputs:
            self._bytes += sum(map(len, event.inputs))
        elif type(event) is Work:
            self._bytes += 2 * len(event.log)
        elif type(event) is Check:
            parts = event.parts
            event.parts = None if parts == self._parts else parts
            self._events.append(event)
            self._parts = parts or []
            return
        self._events.append(event)

    # The file

    def frame_began(self) -> None:
        """Frames keep coming while the game is paused, which ticks do not."""
        due = abs(self._loop.clock.now_ns() - self._flushed_ns) >= self._flush_ns
        if due or len(self._events) >= _FULL_EVENTS or self._bytes >= _FULL_BYTES:
            with self._port.timed("replay.record"):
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
