"""One player's records, as bytes that may arrive in pieces, twice, and in any order."""

from collections.abc import Callable
from enum import IntEnum

from evenframe.net._wire import CHUNK, BadDatagram

LONGEST_RECORD = 2**16 + 16
"""Room for the longest input, and its framing."""
REACH = 128 * CHUNK
"""How far beyond what the receiver has a piece may lie."""
MOST_KEPT = 2**25
"""Bytes that some peer has yet to acknowledge. More than the longest window can hold."""
_MOST_EARLY = 512
_HEAD = 4


class Kind(IntEnum):
    """What a record holds."""

    TERMS = 0
    INPUTS = 1
    CHECK = 2
    END = 3


Records = list[tuple[Kind, bytes]]


class Stream:
    """Keeps the bytes that some peer may still need."""

    def __init__(self) -> None:
        self._start = 0
        self._kept = bytearray()
        self._partial = b""  # the beginning of the next record
        self._early: dict[int, bytes] = {}  # pieces beyond a gap, by offset

    @property
    def end(self) -> int:
        """How many bytes have come without a gap."""
        return self._start + len(self._kept)

    @property
    def full(self) -> bool:
        """Whether it may not grow until peers have acknowledged more."""
        return len(self._kept) > MOST_KEPT

    def append(self, kind: Kind, payload: bytes = b"") -> None:
        """Add a record to the local player's stream."""
        self._kept += bytes([kind]) + len(payload).to_bytes(_HEAD - 1) + payload

    def piece(self, offset: int) -> bytes:
        """Return as much from an offset as one datagram holds."""
        first = offset - self._start
        return bytes(self._kept[first : first + CHUNK])

    def trim(self, offset: int) -> None:
        """Let go of the bytes before an offset."""
        count = min(offset, self.end) - self._start
        if count > 0:
            del self._kept[:count]
            self._start += count

    def drop_early(self) -> None:
        """Forget the pieces beyond a gap."""
        self._early.clear()

    def add(self, offset: int, data: bytes, accept: Callable[[Records], None]) -> None:
        """Take a piece, and pass on the records that it completes, unless `accept` raises."""
        end = self.end
        if not data or offset + len(data) <= end:
            return
        if offset > end + REACH or self.full:
            raise BadDatagram("it is too far ahead")
        if offset > end:
            if len(self._early) < _MOST_EARLY and len(data) > len(self._early.get(offset, b"")):
                self._early[offset] = data
            return
        # Taken out first, so that a bad piece among them cannot spoil the next attempt too.
        early, self._early = self._early, {}
        fresh, later = bytearray(data[end - offset :]), {}
        for start, piece in sorted(early.items()):
            if start > end + len(fresh):
                later[start] = piece
            else:
                fresh += piece[end + len(fresh) - start :]
        records, partial = _split(self._partial + fresh)
        accept(records)
        self._kept += fresh
        self._partial, self._early = partial, later


def _split(data: bytes) -> tuple[Records, bytes]:
    records, at = [], 0
    while len(data) - at >= _HEAD:
        size = int.from_bytes(data[at + 1 : at + _HEAD])
        if data[at] > Kind.END or size > LONGEST_RECORD:
            raise BadDatagram(f"it holds a record of kind {data[at]} and {size} bytes")
        if at + _HEAD + size > len(data):
            break
        records.append((Kind(data[at]), data[at + _HEAD : at + _HEAD + size]))
        at += _HEAD + size
    return records, data[at:]
