"""Records, as bytes that may arrive in pieces, twice, and in any order."""

from collections.abc import Callable
from enum import IntEnum

from evenframe.net._wire import CHUNK, BadDatagram, pack_numbers, unpack_numbers

LONGEST_RECORD = 2**16 + 16
"""Room for the longest input, and its framing."""
LONGEST_SAVE = 2**24
"""Of a saved game that is sent, which takes a minute or two."""
REACH = 128 * CHUNK
"""How far beyond what the receiver has a piece may lie."""
MOST_KEPT = 2**25
"""Bytes that some peer has yet to acknowledge. More than the longest window can hold."""
_MOST_EARLY = 512
_BURST = 8  # datagrams of one stream to one receiver at a time
_LONG = 15  # in the place of a length, which then follows


class Kind(IntEnum):
    """What a record holds."""

    TERMS = 0
    INPUTS = 1
    CHECK = 2
    END = 3
    INPUT = 4
    JOIN = 5
    PARTS = 6
    SAVE = 7
    TICK = 8
    REFUSAL = 9


Records = list[tuple[Kind, bytes]]


class Stream:
    """Keeps the bytes that some peer may still need. Records of the `large` kinds may be saves."""

    def __init__(self, large: tuple[Kind, ...] = ()) -> None:
        self._large = large
        self._start = 0
        self._kept = bytearray()
        self._partial = bytearray()  # the beginning of the next record
        self._lacking = 0  # of that record, as far as is known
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
        """Add a record to a stream that starts on this machine."""
        size = len(payload)
        length = pack_numbers([size]) if size >= _LONG else b""
        self._kept += bytes([kind << 4 | min(size, _LONG)]) + length + payload

    def pieces(self, first: int, cursor: int) -> list[tuple[int, bytes]]:
        """Return a burst of offsets and bytes from `first` on.

        If there is more, it has the first, which fills a gap, and then those after `cursor`.
        """
        offsets = range(first, min(self.end, first + REACH), CHUNK)
        chosen = list(offsets[:_BURST])
        if len(offsets) > _BURST:
            turn = max(0, (cursor - first) // CHUNK)
            chosen[1:] = [offsets[1 + (turn + n) % (len(offsets) - 1)] for n in range(_BURST - 1)]
        starts = [(offset, offset - self._start) for offset in chosen]
        return [(offset, bytes(self._kept[start : start + CHUNK])) for offset, start in starts]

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
        if len(fresh) < self._lacking:
            self._partial += fresh
            self._lacking -= len(fresh)
        else:
            records, partial, lacking = self._split(self._partial + fresh)
            accept(records)
            self._partial, self._lacking = partial, lacking
        self._kept += fresh
        self._early = later

    def _split(self, data: bytearray) -> tuple[Records, bytearray, int]:
        records: Records = []
        at = 0
        while at < len(data):
            kind, size, start = data[at] >> 4, data[at] & _LONG, at + 1
            if size == _LONG:
                if len(data) - start < _LONG:  # its length may be cut, and its payload surely is
                    break
                (size,), start = unpack_numbers(data, start, 1)
            longest = LONGEST_SAVE + 8 if kind in self._large else LONGEST_RECORD
            if kind > Kind.REFUSAL or size > longest:
                raise BadDatagram(f"it holds a record of kind {kind} and {size} bytes")
            if start + size > len(data):
                return records, data[at:], start + size - len(data)
            records.append((Kind(kind), bytes(data[start : start + size])))
            at = start + size
        return records, data[at:], 0
