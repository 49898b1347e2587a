"""Records that all arrive, in order, over a link that loses, repeats and reorders datagrams."""

from collections import deque
from collections.abc import Callable
from enum import IntEnum

from evenframe._time.exact import NS
from evenframe.net._link import Link
from evenframe.net._wire import BadDatagram, pack_numbers, unpack_numbers

CHUNK = 1024
"""Bytes of a stream in a datagram, which leaves room for the largest header."""
LONGEST_RECORD = 2**16 + 16
"""Room for the longest value, and its framing."""
LONGEST_SAVE = 2**24
"""Of a saved game that is sent, which takes a minute or two."""
REACH = 128 * CHUNK
"""How far beyond what the receiver has a piece may lie."""

_MOST_KEPT = 2**25  # bytes that nobody has acknowledged: more than the longest window can hold
_MOST_EARLY = 512
_LONG = 15  # in the place of a length, which then follows

# New bytes go out in two frames running, and in up to four while they are this few. So a loss
# seldom costs a round trip, and a long link costs no more traffic than a short one.
_MOST_SENDS, _CHEAP_BYTES = 4, 32
_LEAST_WINDOW, _FIRST_WINDOW = 4 * CHUNK, 8 * CHUNK
_BURST = 16 * CHUNK  # in one frame, which a socket's buffer holds
_MOST_QUEUE_NS = NS // 25  # by which a transfer may delay the game's other datagrams


class Tag(IntEnum):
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
    SNAPSHOT = 10


Records = list[tuple[Tag, bytes]]


class Stream:
    """Keeps the bytes that somebody may still need. Records of the `large` kinds may be saves."""

    def __init__(self, large: tuple[Tag, ...] = ()) -> None:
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
        """Whether it may not grow until more has been acknowledged."""
        return len(self._kept) > _MOST_KEPT

    def append(self, kind: Tag, payload: bytes = b"") -> None:
        """Add a record to a stream that starts on this machine."""
        size = len(payload)
        length = pack_numbers([size]) if size >= _LONG else b""
        self._kept += bytes([kind << 4 | min(size, _LONG)]) + length + payload

    def between(self, start: int, end: int) -> bytes:
        """Return the bytes from one offset to another."""
        return bytes(self._kept[start - self._start : end - self._start])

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
        """Return the whole records, the beginning of the next, and how much that one lacks."""
        records: Records = []
        at = 0
        while at < len(data):
            kind, size, start = data[at] >> 4, data[at] & _LONG, at + 1
            if size == _LONG:
                if len(data) - start < _LONG:  # its length may be cut, and its payload surely is
                    break
                (size,), start = unpack_numbers(data, start, 1)
            longest = LONGEST_SAVE + 8 if kind in self._large else LONGEST_RECORD
            if kind >= len(Tag) or size > longest:
                raise BadDatagram(f"it holds a record of kind {kind} and {size} bytes")
            if start + size > len(data):
                return records, data[at:], start + size - len(data)
            records.append((Tag(kind), bytes(data[start : start + size])))
            at = start + size
        return records, data[at:], 0


class Transfer:
    """Sends a stream over one link, no faster than the other end acknowledges it.

    At most a window of bytes is on its way. The window grows until round trips take longer, which
    means that a queue is forming, as in LEDBAT (RFC 6817). If a datagram is answered and bytes
    that went before it are missing, they are repeated. So no timer is needed, as long as
    both ends send something in every frame.
    """

    def __init__(self, stream: Stream, link: Link) -> None:
        self.stream, self._link = stream, link
        self.have = 0
        """How many bytes the other end has acknowledged."""
        self.sent = 0
        self._window = _FIRST_WINDOW
        self._flying: deque[tuple[int, int]] = deque()  # a serial, and how much had gone by then
        self._news: deque[int] = deque(maxlen=_MOST_SENDS)  # where the latest frames' news began
        self._missed = 0  # how much should have arrived, when a loss was noticed

    def acknowledge(self, have: int) -> None:
        """Take the other end's count of bytes. It may have got some from a third machine."""
        gained = max(0, have - self.have)
        if self._link.queue_ns > _MOST_QUEUE_NS:
            self._window = max(self._window - gained // 2, _LEAST_WINDOW)
        elif self.sent - self.have > self._window // 2:  # or else a larger one has not been tried
            self._window = min(self._window + gained // 2, REACH)
        self.have += gained

    def pieces(self) -> list[tuple[int, bytes]]:
        """Return the offsets and the bytes to send in this frame."""
        have, lost = self.have, self._find_loss()
        start = max(self.sent, have)
        self.sent = end = max(start, min(self.stream.end, have + self._window, start + _BURST))
        self._news.append(start)
        is_losing = have < self._missed or self._link.is_overdue
        if end - have <= (CHUNK if is_losing else _CHEAP_BYTES):
            start, lost = have, range(0)
        elif end == self.stream.end:
            *older, previous = [*self._news][:-1] or [start]
            repeats = [at for at in older if end - at <= _CHEAP_BYTES]
            repeats += [previous] if end - previous <= CHUNK else []
            start = max(have, min([start, *repeats]))
        offsets = [*lost[::CHUNK], *range(start, min(end, self.stream.end), CHUNK)]
        return [(at, self.stream.between(at, min(at + CHUNK, end))) for at in offsets]

    def _find_loss(self) -> range:
        """Return the bytes to repeat, if some are missing that went before an answered datagram."""
        have, flying = self.have, self._flying
        if self.sent > (flying[-1][1] if flying else have):
            flying.append((self._link.sent, self.sent))
        while flying and flying[0][0] <= self._link.answered:
            if have < (expected := flying.popleft()[1]):
                flying.clear()
                self._missed = expected
                # Only a queue shrinks a small window, since a radio loses some at any speed.
                self._window = max(self._window * 3 // 4, min(self._window, _FIRST_WINDOW))
                # Where the gaps end is unknown, so guess generously unless the link is full.
                is_full = self._link.queue_ns > _MOST_QUEUE_NS
                return range(have, self.sent)[: _LEAST_WINDOW if is_full else _BURST]
        return range(0)
