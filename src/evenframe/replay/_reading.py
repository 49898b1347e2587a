"""A recording as a header and a stream of events, of which one block is in memory at a time."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO

from evenframe import _checks as checks
from evenframe._codec import values
from evenframe.replay import _events as kinds
from evenframe.replay._blocks import Place, Reader
from evenframe.replay._errors import RecordingError
from evenframe.replay._events import Block, Event, Header


class Events:
    """Reads from the start of an open file, and lets only well-formed events through."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        self.reader = Reader(file, path)
        self._blocks = iter(self.reader)
        first = next(self._blocks, None)
        if first is None:
            raise RecordingError(f"{path} is cut short before its first block")
        self.header: Header = self._unpack(first, Header)
        self._check_rate(self.header.rate)
        self.complete = False
        """Whether the recording was closed. Known once the events have run out."""

    def _unpack(self, data: bytes, kind: Any) -> Any:
        try:
            return values.unpack(data, kind)
        except ValueError as error:
            raise self.reader.damaged(str(error)) from None

    def _check_rate(self, rate: str) -> None:
        if not Fraction(1, checks.LARGEST) <= Fraction(rate) <= checks.LARGEST:
            raise self.reader.damaged("a tick rate is out of range")

    def starting_at(self, place: Place) -> Iterator[Event]:
        """Return the events from a block on."""
        self.reader.go_to(place)
        return iter(self)

    def __iter__(self) -> Iterator[Event]:
        parts: list[str] = []
        may_check = False
        for data in self._blocks:
            block = self._unpack(data, Block)
            for event in block:
                if type(event) is kinds.TickBegin:
                    may_check = True
                    if event.rate is not None:
                        self._check_rate(event.rate)
                    if event.players and sum(event.players) != len(event.inputs or ()):
                        raise self.reader.damaged("a tick's inputs do not add up")
                elif type(event) is kinds.Check:
                    parts = event.parts = parts if event.parts is None else event.parts
                    if not may_check or len(parts) != len(event.sums):
                        raise self.reader.damaged("a check of the state is out of place")
                    may_check = False
                elif type(event) is kinds.Mark or type(event) is kinds.Keyframe:
                    if event is not block[0]:
                        raise self.reader.damaged("a keyframe is out of place")
                elif type(event) is kinds.Jump and event.moved and event.moved.tick != event.tick:
                    raise self.reader.damaged("a jump goes to two ticks")
                elif type(event) is kinds.End:
                    if event is not block[-1] or not self.reader.rest_is(b"\0\r\n\x1a "):
                        raise self.reader.damaged("there is more after the recording's end")
                    self.complete = True
                    return
                yield event
