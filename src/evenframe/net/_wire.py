"""The bytes of a datagram. docs/network.md describes them, and must change with `VERSION`."""

import zlib
from typing import Annotated, TypeVar

from evenframe._base.extras import needs_extra

with needs_extra("net"):
    import msgspec

    from evenframe._codec import values

VERSION = 1
MAGIC = b"EVF"
MOST_PLAYERS = 8
MOST_BYTES = 1200
"""In a datagram. Every IPv6 path carries this much without cutting it up."""
CHUNK = 1024
"""Bytes of a stream in a datagram, which leaves room for the largest header."""

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Player = Annotated[int, msgspec.Meta(ge=0, lt=MOST_PLAYERS)]


class BadDatagram(Exception):
    """Says why a datagram is dropped."""


class OtherVersion(BadDatagram):
    """The datagram is whole, but in another version of the format."""


class Datagram(msgspec.Struct, array_like=True, forbid_unknown_fields=True, frozen=True):
    """What the sender knows, and a piece of one player's stream."""

    sender: _Player
    token: Count  # the sender's mark for this session
    echo: Count  # the receiver's, or 0 if the sender has not heard it
    serial: Count
    position: Count  # the sender's game time, in hundredths of a tick
    lead: Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)] | None  # over the receiver
    gone: Annotated[int, msgspec.Meta(ge=0, lt=2**MOST_PLAYERS)]  # a bit for each player
    have: Annotated[tuple[Count, ...], msgspec.Meta(max_length=MOST_PLAYERS)]  # of each stream
    origin: _Player
    offset: Count
    data: Annotated[bytes, msgspec.Meta(max_length=CHUNK)]


class Terms(msgspec.Struct, array_like=True, forbid_unknown_fields=True, frozen=True):
    """The first record of each stream: what must be the same on all machines."""

    version: str  # the game's own
    planner: int
    tick_rate: str  # an exact fraction, such as "125/4"
    tick_count: Count
    check_every: Count  # 0 for never
    seed: Annotated[bytes, msgspec.Meta(min_length=8, max_length=8)]
    drawn: bool  # whether `loop.random` has been used


def pack(datagram: Datagram) -> bytes:
    """Return the bytes to send."""
    return seal(MAGIC, VERSION, write(datagram))


def unpack(raw: bytes) -> Datagram:
    """Read a datagram, or raise `BadDatagram`."""
    return read(unseal(MAGIC, VERSION, raw), Datagram)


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


def write(value: object) -> bytes:
    """Return what `read` reads."""
    return msgspec.msgpack.encode(value)
