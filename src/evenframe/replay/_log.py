"""A recording on its way to the file: events in blocks, keyframes, and cutting off what is old."""

import time
import warnings
from collections.abc import Generator
from contextlib import suppress

from evenframe._extras import needs_extra
from evenframe.replay._blocks import Writer
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._events import Check, End, Event, Header, Keyframe, Tick, Work
from evenframe.replay._keyframes import LEFT_OUT, Taken

with needs_extra("replay"):
    from msgspec.msgpack import encode

# A block is also written once it is this full, since a clock may stand still.
_FULL_EVENTS, _FULL_BYTES = 1024, 2**16
_PACK_SECONDS = 0.0005  # after which a frame begins no further step
_KEYFRAME_BYTES = 2**23  # in one block


class Log:
    """Takes events that are final. After an error it only lets go of them, and the game goes on."""

    def __init__(self, path: str, header: Header, *, overwrite: bool, keep: float | None) -> None:
        self._path, self._keep = path, keep
        self.writer = Writer(path, encode(header), overwrite=overwrite)
        self.error: Exception | None = None
        self.ticks = 0 if header.start is None else header.start.tick
        self._events: list[Event] = []
        self._bytes = 0  # roughly what they will take
        self._offered = (0, 0)  # the file's size before the latest write, and the events in it
        self._parts: list[str] | None = None
        self._packing: tuple[Taken, int] | None = None  # with the offset of its mark
        self._starts: list[tuple[float, Header, int]] = []  # where the file could begin

    @property
    def full(self) -> bool:
        """Whether it is time for a block, whatever the clock says."""
        return len(self._events) >= _FULL_EVENTS or self._bytes >= _FULL_BYTES

    def add(self, event: Event | Taken) -> None:
        """Take the next event."""
        if isinstance(event, Taken):
            self._mark(event)
        elif type(event) is Check:
            parts = event.parts
            self._events.append(Check(event.sums, None if parts == self._parts else parts))
            self._parts = parts
        else:
            self._events.append(event)
            if type(event) is Tick:
                self.ticks += 1
                self._bytes += sum(map(len, event.inputs)) if event.inputs else 0
            elif type(event) is Work:
                self._bytes += 2 * len(event.log)

    def flush(self) -> None:
        """Write the events so far."""
        self._drop_written()  # wherever Ctrl-C struck the last time, each event is written once
        self._offered = (self.writer.size, len(self._events))
        if self._events:
            self._write(self._events)
        self._drop_written()

    def _write(self, events: list[Event], *, packed: bool = False) -> None:
        try:
            if self.error is None:
                self.writer.write(encode(events), packed=packed)
        except (OSError, ValueError, OverflowError) as error:
            self.give_up(error)

    def _drop_written(self) -> None:
        size, count = self._offered
        if self.writer.size != size or self.error is not None:
            self._events, self._bytes, self._offered = self._events[count:], 0, (size, 0)

    # Keyframes

    @property
    def packing(self) -> bool:
        """Whether a keyframe waits for `pack`."""
        return self._packing is not None

    def _mark(self, taken: Taken) -> None:
        """Begin a block from which a replay can go on without any that came before."""
        self.pack(whole=True)
        self.flush()
        self._events, self._parts = [taken.mark], None
        self._packing = taken, self.writer.size

    def pack(self, *, whole: bool) -> None:
        """Work on the latest keyframe for about a millisecond, and write it if it is ready."""
        if self._packing is None:
            return
        (taken, offset), self._packing = self._packing, None
        try:
            data = _advance(taken.packing, whole=whole)
        except ValueError as error:
            warnings.warn(f"{LEFT_OUT}{error}", RecordingWarning, stacklevel=2)
            return
        if data is None:
            self._packing = taken, offset
            return
        self.flush()
        for at in range(0, len(data), _KEYFRAME_BYTES):
            rest = max(0, len(data) - at - _KEYFRAME_BYTES)
            self._write([Keyframe(data[at : at + _KEYFRAME_BYTES], rest > 0)], packed=True)
        if self._keep is not None and taken.header is not None:
            self._starts.append((taken.time, taken.header, offset))
            self.cut(taken.time, spare=self._keep)

    def cut(self, now: float, *, spare: float) -> None:
        """Let the file begin at a later keyframe, if it has `spare` seconds more than it should."""
        if self._keep is None or self.error is not None:
            return
        starts = self._starts
        old = [index for index, start in enumerate(starts) if start[0] <= now - self._keep]
        if old and old[-1] and starts[old[-1]][0] - starts[0][0] >= spare:
            _, header, offset = starts[old[-1]]
            header.from_keyframe = True
            self.flush()
            try:
                moved = self.writer.begin_again(encode(header), offset)
            except OSError as error:
                self.give_up(error)
                return
            self._offered = (self.writer.size, 0)
            self._starts = [(then, first, at + moved) for then, first, at in starts[old[-1] :]]

    # Ending

    def give_up(self, error: Exception) -> None:
        """Stop writing."""
        if self.error is None:
            self.error = error
            with suppress(OSError):
                self.writer.close()
            warnings.warn(
                f"recording to {self._path} has stopped at tick {self.ticks}: {error}. The game "
                "goes on, and what was written before still plays",
                RecordingWarning,
                stacklevel=2,
            )

    def end(self, now: float) -> None:
        """Write all that is left, and say that nothing is missing."""
        self.pack(whole=True)
        self.cut(now, spare=0)
        self._events.append(End())
        self.flush()

    def close(self) -> None:
        """Close the file."""
        try:
            self.flush()
        finally:
            try:
                self.writer.close()
            except OSError as error:  # a network drive may report a full disk only now
                self.give_up(error)


def _advance(packing: Generator[None, None, bytes], *, whole: bool) -> bytes | None:
    until = time.perf_counter() + _PACK_SECONDS  # most steps of a small game take far less
    try:
        next(packing)
        while whole or time.perf_counter() < until:
            next(packing)
    except StopIteration as end:
        data: bytes | None = end.value
        return data
    return None
