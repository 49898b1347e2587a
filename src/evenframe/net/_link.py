"""The link to one address: who is there, how far away, and whether it still answers.

Every datagram starts with three numbers: the sender's token, which tells its process from earlier
ones; a serial; and the newest serial that the sender has heard. Serials start at a random number,
as in TCP. So a datagram that repeats one of ours proves that its sender is at that address now,
and that is the whole handshake. Until then only bare headers are sent.
"""

import secrets
import zlib
from collections import deque
from collections.abc import Callable, Iterable

from evenframe import _checks as checks
from evenframe._time.exact import NS, times_up
from evenframe.net._wire import BadDatagram, pack_numbers, unpack_numbers

MAGIC, VERSION = b"EVF", 3
MOST_BYTES = 1200
"""In a datagram. Every IPv6 path carries this much without cutting it up."""

_SHORTEST = 8  # bytes of any version. A bare header is under three times as long.
_ENOUGH_OF_ANOTHER_VERSION = 8  # datagrams. Fewer may be strays from an earlier program.
_MOST_UNANSWERED = 512
_SMOOTHING = 16  # round trips over which the ping is averaged
_RECENT = 4  # round trips, of which the quickest shows a queue and not jitter


class SessionError(RuntimeError):
    """The session cannot go on: a peer does not match, or the others have dropped this one."""


class Link:
    """Numbers the datagrams for one address, and checks those that come from it."""

    def __init__(self, own_token: int) -> None:
        self.own_token = own_token
        self.token = 0
        """Of the process that has answered, or 0. It changes if another one takes its place."""
        self.sent = self.answered = self._first = 2**21 + secrets.randbelow(2**27)
        """The serial of our newest datagram, and the newest one that the other end has heard."""
        self._met_after = self.sent  # a process that has been replaced never heard a later one
        self._heard = 0  # the newest serial of the other end
        self._greeting: int | None = None  # the serial of a datagram that needs an answer
        self.quiet_ns = 0
        """For how long nothing has come that could be used."""
        self._spoke = False  # since the last frame
        self.ping: float | None = None
        """Seconds from sending a datagram to the frame that acts on the answer."""
        self.is_overdue = False
        """Whether an answer should have come some time ago, so that datagrams are being lost."""
        self._sent_ns: dict[int, int] = {}
        self._trips_ns: deque[int] = deque(maxlen=_RECENT)
        self._least_ns = 0
        self.bad = 0
        self.last_bad: str | None = None
        self._versions: deque[int] = deque(maxlen=_ENOUGH_OF_ANOTHER_VERSION)

    @property
    def queue_ns(self) -> int:
        """How much longer a round trip takes than it did at best, since datagrams are piling up."""
        return min(self._trips_ns, default=0) - self._least_ns

    @property
    def refusal(self) -> str | None:
        """Why there will be no meeting, if all that comes is of another release."""
        if self.token or len(self._versions) < _ENOUGH_OF_ANOTHER_VERSION:
            return None
        return f"has another evenframe: {_other_version(self._versions[-1])}"

    def receive(self, datagram: object, take: Callable[[int, bytes], None]) -> bool:
        """Call `take(serial, message)` for a datagram. Count a bad one, and return `False`.

        `take` may raise `BadDatagram`. Such a datagram counts as not heard.
        """
        if not isinstance(datagram, (bytes, bytearray, memoryview)):
            raise TypeError(checks.complaint("datagram", datagram, "bytes"))
        try:
            self._take(self._unseal(bytes(datagram)), take)
        except BadDatagram as error:
            self.bad, self.last_bad = self.bad + 1, str(error)
            return False
        return True

    def _unseal(self, raw: bytes) -> bytes:
        if len(raw) > MOST_BYTES:
            raise BadDatagram(f"it is over {MOST_BYTES} bytes long")
        if len(raw) < _SHORTEST or not raw.startswith(MAGIC):
            raise BadDatagram("it is not from an evenframe session")
        if zlib.crc32(raw[:-4]) != int.from_bytes(raw[-4:]):
            raise BadDatagram("it is damaged or cut short")
        if raw[3] != VERSION:
            self._versions.append(raw[3])
            self._greeting = self._greeting or 0  # any answer tells it of the difference too
            raise BadDatagram(_other_version(raw[3]))
        return raw[4:-4]

    def _take(self, content: bytes, take: Callable[[int, bytes], None]) -> None:
        (token, serial, heard), at = unpack_numbers(content, 0, 3)
        if not token or serial >= 2**49:
            raise BadDatagram("its token or its serial is out of range")
        message, is_known = content[at:], token == self.token
        if not (self._first if is_known else self._met_after) < heard <= self.sent:
            self._greeting = serial
            if message:
                raise BadDatagram("it belongs to another session")
            return
        if not is_known:
            self.token, self._met_after, self._greeting = token, self.sent, serial
            self._heard, self.quiet_ns = serial, 0
        # Only a later datagram can have heard more, even if its sender has begun to count anew.
        is_newest, self.answered = heard > self.answered, max(self.answered, heard)
        if message:
            take(serial, message)
            self.quiet_ns, self._spoke = 0, True
        self._heard = serial if is_newest else max(self._heard, serial)

    def pass_time(self, passed_ns: int, now_ns: int) -> None:
        """A frame begins."""
        self.quiet_ns, self._spoke = 0 if self._spoke else self.quiet_ns + passed_ns, False
        if self.answered in self._sent_ns:
            trip_ns = now_ns - self._sent_ns[self.answered]
            self._sent_ns = {n: ns for n, ns in self._sent_ns.items() if n > self.answered}
            self._least_ns = min(self._least_ns, trip_ns) if self._trips_ns else trip_ns
            self._trips_ns.append(trip_ns)
            before = trip_ns / NS if self.ping is None else self.ping
            self.ping = before + (trip_ns / NS - before) / _SMOOTHING
        waited_ns = now_ns - next(iter(self._sent_ns.values()), now_ns)
        self.is_overdue = waited_ns > 2 * NS * (self.ping or 0)

    def send(self, messages: list[bytes], now_ns: int) -> list[bytes]:
        """Return the datagrams for some messages, and an answer if there has been a greeting.

        If the address has not answered, a greeting goes in place of the messages.
        """
        greeting, self._greeting = self._greeting, None
        if not self.token:
            wanted = [(greeting or 0, b"")] if messages or greeting is not None else []
        else:
            wanted = [(self._heard, message) for message in messages]
            if greeting is not None and not (messages and greeting == self._heard):
                wanted.append((greeting, b""))
        datagrams = []
        for heard, message in wanted:
            self.sent += 1
            self._sent_ns[self.sent] = now_ns
            self._sent_ns.pop(self.sent - _MOST_UNANSWERED, None)
            header = MAGIC + bytes([VERSION]) + pack_numbers((self.own_token, self.sent, heard))
            datagrams.append(header + message + zlib.crc32(header + message).to_bytes(4))
        return datagrams


class LinkTable(dict[int, Link]):
    """The links of one session, server or client, by the game's number for each address."""

    def __init__(
        self, numbers: Iterable[int], timeout: float, frame_time: Callable[[], tuple[int, int]]
    ) -> None:
        super().__init__(dict.fromkeys(numbers, Link(0)))
        self.timeout_ns = times_up(NS, checks.positive("timeout", timeout))
        self._frame_time = frame_time
        self.frame, self.now_ns = frame_time()
        self.counted_ns = 0
        """The time so far, as it counts for silence."""
        self.start_anew()

    def start_anew(self) -> None:
        """Forget everybody, and look like a new process to them."""
        self.token = new_token()
        self.update({number: Link(self.token) for number in self})

    def pass_time(self) -> None:
        """Bring silences and pings up to date, if a new frame has begun."""
        frame, now_ns = self._frame_time()
        if frame != self.frame:
            # One long frame here, as at a breakpoint, is no evidence against the others.
            passed_ns = min(now_ns - self.now_ns, self.timeout_ns // 2)
            self.frame, self.now_ns, self.counted_ns = frame, now_ns, self.counted_ns + passed_ns
            for link in self.values():
                link.pass_time(passed_ns, now_ns)

    def is_silent(self, number: int) -> bool:
        """Whether nothing has come from an address for the whole timeout."""
        return self[number].quiet_ns >= self.timeout_ns

    def send(self, messages: dict[int, list[bytes]]) -> list[tuple[int, bytes]]:
        """Return each datagram to send, with the number of its address."""
        return [
            (number, datagram)
            for number, link in self.items()
            for datagram in link.send(messages.get(number, []), self.now_ns)
        ]


def new_token() -> int:
    """Return a random mark that takes three bytes, and is never 0."""
    return 2**14 + secrets.randbelow(2**21 - 2**14)


def _other_version(version: int) -> str:
    return f"it is in version {version} of the wire format, not {VERSION}"
