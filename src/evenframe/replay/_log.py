"""A recording on its way to the file: events in blocks, keyframes, and cutting off what is old."""

import math
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from evenframe._extras import needs_extra
from evenframe.replay import _events as kinds
from evenframe.replay._blocks import Writer
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._events import Event, Header
from evenframe.replay._keyframes import LEFT_OUT, Taken

with needs_extra("replay"):
    from msgspec.msgpack import encode
    from msgspec.structs import replace

# A block is also written once it is this full, since a clock may stand still.
_FULL_EVENTS, _FULL_BYTES = 2048, 2**16
_WORK_SECONDS = 0.0005  # after which a frame begins no further step
_KEYFRAME_BYTES = 2**23  # in one block

Summing = Generator[None, None, dict[str, int]]
Entry = Event | Taken | Summing
"""An event, or the beginning of one that takes several frames to work out."""


def take_steps(steps: Iterator[None], *, whole: bool) -> bool:
    """Take all steps or about a millisecond of them, and return whether any may be left."""
    until = math.inf if whole else time.perf_counter() + _WORK_SECONDS
    return any(time.perf_counter() >= until for _ in steps)


class _Beginning(NamedTuple):
    """A place where the recording could begin."""

    time: float
    header: Header
    offset: int


class Log:
    """Takes events that are final. After an error it only lets go of them, and the game goes on."""

    def __init__(
        self, path: str | None, header: Header, *, overwrite: bool, keep: float | None
    ) -> None:
        self._name, self._keep = path or "memory", keep
        self.writer = Writer(path, encode(header), overwrite=overwrite)
        self.error: Exception | None = None
        self.ticks = 0 if header.start is None else header.start.tick
        self.busy = False
        """Whether a keyframe or a check waits for `work`."""
        self._events: list[Event] = []
        self._bytes = 0  # roughly what they will take
        self._offered = (0, 0)  # the file's size before the latest write, and the events in it
        self._parts: list[str] | None = None
        self._summing: Iterator[None] = iter(())
        self._packing: Iterator[None] = iter(())
        self._whole = _Beginning(0.0, header, self.writer.size)
        self._beginnings: list[_Beginning] = []  # at keyframes, if the old is to be cut off
        self._ended = False

    def add(self, event: Entry) -> None:
        """Take the next event."""
        if len(self._events) >= _FULL_EVENTS or self._bytes >= _FULL_BYTES:
            self.flush()
        if isinstance(event, Taken):
            self._mark(event)
        elif isinstance(event, Generator):
            take_steps(self._summing, whole=True)
            self._events.append(kinds.WorldCheck())
            self._summing, self.busy = self._sum(event), True
        elif type(event) is kinds.Check:
            parts = event.parts
            self._events.append(kinds.Check(event.sums, None if parts == self._parts else parts))
            self._parts = parts
        else:
            self._events.append(event)
            if type(event) is kinds.TickBegin:
                self.ticks += 1
                self._bytes += sum(map(len, event.inputs)) if event.inputs else 0
            elif type(event) is kinds.JobPass:
                self._bytes += 2 * len(event.log)
            elif type(event) is kinds.Outcome:
                self._bytes += len(event.data)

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

    # Slow work

    def work(self, *, whole: bool) -> None:
        """Go on with the latest check and keyframe, and write those that are ready."""
        self.busy = take_steps(chain(self._summing, self._packing), whole=whole)

    def _sum(self, summing: Summing) -> Iterator[None]:
        sums = yield from summing
        self._events.append(kinds.WorldSums(sums))

    def _mark(self, taken: Taken) -> None:
        """Begin a block from which a replay can go on without any that came before."""
        self.work(whole=True)
        self.flush()
        self._events, self._parts = [taken.mark], None
        self._packing, self.busy = self._pack(taken, self.writer.size), True

    def _pack(self, taken: Taken, offset: int) -> Iterator[None]:
        try:
            data = yield from taken.packing
        except ValueError as error:
            warnings.warn(f"{LEFT_OUT}{error}", RecordingWarning, stacklevel=2)
            return
        self.flush()
        for at in range(0, len(data), _KEYFRAME_BYTES):
            rest = max(0, len(data) - at - _KEYFRAME_BYTES)
            self._write([kinds.Keyframe(data[at : at + _KEYFRAME_BYTES], rest > 0)], packed=True)
        if self._keep is not None and not taken.mark.entry and self.error is None:
            header = replace(taken.header, from_keyframe=True)
            self._beginnings.append(_Beginning(taken.time, header, offset))
            self._cut(taken.time, spare=self._keep)

    # Keeping only the end

    def _kept(self, now: float) -> list[_Beginning]:
        """Return the beginnings from the last one that is old enough."""
        old = [at for at, one in enumerate(self._beginnings) if one.time <= now - (self._keep or 0)]
        return self._beginnings[max(old, default=0) :]

    def _cut(self, now: float, *, spare: float) -> None:
        """Let the file begin at a later keyframe, if it has `spare` seconds more than it should."""
        kept = self._kept(now)
        if len(kept) < len(self._beginnings) and kept[0].time - self._beginnings[0].time >= spare:
            self.flush()
            if self.error is not None:
                return
            size = self.writer.size
            try:
                self.writer.begin_again(encode(kept[0].header), kept[0].offset)
            except OSError as error:
                self.give_up(error)
                return
            self._offered, cut = (self.writer.size, 0), size - self.writer.size
            self._beginnings = [one._replace(offset=one.offset - cut) for one in kept]

    def clip(self, now: float) -> bytes:
        """Return what is to be kept, as a recording that has ended."""
        self.work(whole=True)
        self.flush()
        _, header, offset = (self._kept(now) or [self._whole])[0]
        end = None if self._ended or self.error else encode([kinds.End()])
        return self.writer.copy(encode(header), offset, end)

    # Ending

    def give_up(self, error: Exception) -> None:
        """Stop writing."""
        if self.error is None:
            self.error = error
            with suppress(OSError):
                self.writer.close()
            warnings.warn(
                f"recording to {self._name} has stopped at tick {self.ticks}: {error}. The game "
                "goes on, and what was written before still plays",
                RecordingWarning,
                stacklevel=2,
            )

    def end(self, now: float) -> None:
        """Write all that is left, and say that nothing is missing."""
        self.work(whole=True)
        self._cut(now, spare=0)
        self._events.append(kinds.End())
        self._ended = True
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
