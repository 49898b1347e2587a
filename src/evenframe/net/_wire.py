"""The bytes of a datagram. docs/wire-format.md describes them, and must change with `VERSION`."""

import os
import zlib
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple, TypeVar

from evenframe._extras import needs_extra

with needs_extra("net"):
    import msgspec

    from evenframe._codec import values

VERSION = 2
MAGIC = b"EVF"
MOST_PLAYERS = 8
MOST_BYTES = 1200
"""In a datagram. Every IPv6 path carries this much without cutting it up."""
CHUNK = 1024
"""Bytes of a stream in a datagram, which leaves room for the largest header."""

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Grains = Annotated[str, msgspec.Meta(pattern=r"\A-?[0-9]{1,60}\Z")]


class BadDatagram(Exception):
    """Says why a datagram is dropped."""


class OtherVersion(BadDatagram):
    """The datagram is whole, but in another version of the format."""


class Datagram(NamedTuple):
    """What the sender knows, and a piece of one player's stream."""

    sender: int
    origin: int  # whose stream the piece is of
    lineup: int  # how often somebody has joined
    token: int  # the sender's mark for this session
    echo: int  # the receiver's, or 0 if the sender has not heard it
    serial: int
    heard: int  # the newest serial that it has had from the receiver
    position: int  # the sender's game time, in hundredths of a tick
    lead: int | None  # over the receiver
    gone: int  # a bit for each player
    offset: int
    have: tuple[int, ...]  # of each stream, or 0 where it does not say
    data: bytes


class Terms(msgspec.Struct, array_like=True, forbid_unknown_fields=True, frozen=True):
    """The first record of each stream: the game, and where its loop stands."""

    version: str  # the game's own
    planner: int
    players: int
    tick_rate: str  # an exact fraction, such as "125/4"
    check_every: Count  # 0 for never
    tick_count: Annotated[int, msgspec.Meta(ge=0, le=10**15)]
    time: _Grains
    skew: _Grains
    empty: bool  # of tasks and jobs
    seed: Annotated[bytes, msgspec.Meta(min_length=8, max_length=8)]
    drawn: bool  # whether `loop.random` has been used
    random: Count  # a checksum of its state
    savable: bool  # whether it has `world=`
    compares: Literal["state", "world", "save", "nothing"]


def new_token() -> int:
    """Return a mark that tells this session from earlier ones, in three bytes. It is never 0."""
    return 2**14 + int.from_bytes(os.urandom(4)) % (2**21 - 2**14)


def pack(datagram: Datagram) -> bytes:
    """Return the bytes to send."""
    sender, origin, *counts, lead, gone, offset, have, data = datagram
    folded = 0 if lead is None else 2 * abs(lead) + (lead >= 0)
    numbers = sender << 3 | origin, *counts, folded, gone, offset, len(have), *have
    return seal(MAGIC, VERSION, pack_numbers(numbers) + data)


def unpack(raw: bytes) -> Datagram:
    """Read a datagram, or raise `BadDatagram`."""
    content = unseal(MAGIC, VERSION, raw)
    (players, *counts, folded, gone, offset, size), at = unpack_numbers(content, 0, 11)
    if players >= MOST_PLAYERS**2 or size > MOST_PLAYERS:
        raise BadDatagram("it names a player who cannot exist")
    have, at = unpack_numbers(content, at, size)
    if len(content) - at > CHUNK:
        raise BadDatagram(f"it holds over {CHUNK} bytes of a stream")
    lead = None if not folded else folded // 2 * (1 if folded % 2 else -1)
    fields = players >> 3, players & 7, *counts, lead, gone, offset, tuple(have), content[at:]
    return Datagram._make(fields)


def pack_numbers(numbers: Iterable[int]) -> bytes:
    """Return numbers in 7 bits a byte, the lowest first. The top bit says that more follow."""
    packed = bytearray()
    for number in numbers:
        while number > 127:
            packed.append(number & 127 | 128)
            number >>= 7
        packed.append(number)
    return bytes(packed)


def unpack_numbers(data: bytes | bytearray, at: int, count: int) -> tuple[list[int], int]:
    """Return some such numbers and where they end, or raise `BadDatagram`."""
    numbers: list[int] = []
    number = shift = 0
    while len(numbers) < count:
        if at >= len(data) or shift > 49:
            raise BadDatagram("it holds a malformed number")
        byte, at = data[at], at + 1
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(number)
            number = shift = 0
    return numbers, at


def seal(magic: bytes, version: int, content: bytes) -> bytes:
    """Return a datagram that says what it is, and ends in a checksum."""
    body = magic + bytes([version]) + content
    return body + zlib.crc32(body).to_bytes(4)


def unseal(magic: bytes, version: int, raw: bytes) -> bytes:
    """Return what `seal` was given, or raise `BadDatagram`."""
    if len(raw) > MOST_BYTES:
        raise BadDatagram(f"it is over {MOST_BYTES} bytes long")
    if len(raw) < 8 or not raw.startswith(magic):
        raise BadDatagram("it is not from an evenframe session")
    if zlib.crc32(raw[:-4]) != int.from_bytes(raw[-4:]):
        raise BadDatagram("it is damaged or cut short")
    if raw[3] != version:
        raise OtherVersion(f"it is in version {raw[3]} of the wire format, not {version}")
    return raw[4:-4]


def read(data: bytes, kind: type[T]) -> T:
    """Read MessagePack of a given shape, or raise `BadDatagram`."""
    try:
        value: T = values.unpack(data, kind)
    except ValueError as error:
        raise BadDatagram(f"it holds {error}") from None
    return value


def check_inputs(decoder: values.Decoder, inputs: Iterable[bytes]) -> None:
    """Raise `BadDatagram` now for an input that cannot be read, so that no tick can fail on it."""
    try:
        for data in inputs:
            decoder.decode(data)
    except ValueError as error:
        raise BadDatagram(f"it holds an input that cannot be read: {error}") from None


def write(value: object) -> bytes:
    """Return what `read` reads."""
    return msgspec.msgpack.encode(value)
