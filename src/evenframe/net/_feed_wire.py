"""The datagrams by which a player tells a spectator, or a player who joins, what has happened."""

from typing import Annotated

from msgspec import Meta, Struct

from evenframe.net._wire import CHUNK, MOST_PLAYERS, VERSION, Count, read, seal, unseal, write

MAGIC = b"EVW"
MATCH_OVER = b"\x01"
"""In the last record of a feed, if the match has ended and not only this player's part in it."""

_ByPlayer = Annotated[list[Count], Meta(max_length=MOST_PLAYERS)]


class Ask(Struct, array_like=True, forbid_unknown_fields=True, tag=0):
    """From a follower, again and again."""

    token: Count
    echo: Count  # the player's, or 0 until one has answered
    feed: Count  # rises each time that it looks for a player to follow
    serial: Count
    have: Count  # bytes of this feed
    tick: Count | None  # the last that it had before this feed, if any
    can_load: bool
    wants_in: bool


class Offer(Struct, array_like=True, forbid_unknown_fields=True, tag=1):
    """From a player: a piece of a feed. Feed 0 only says that the match has begun."""

    token: Count
    echo: Count
    feed: Count
    heard: Count  # the serial of the newest `Ask`
    offset: Count
    data: Annotated[bytes, Meta(max_length=CHUNK)]


class Lineup(Struct, array_like=True, forbid_unknown_fields=True):
    """Who plays after a tick on which somebody has joined. All streams begin anew there."""

    number: Count
    tokens: _ByPlayer  # 0 for those who have departed
    firsts: _ByPlayer  # the first tick of each, which for a newcomer lies ahead


class FinalTick(Struct, array_like=True, forbid_unknown_fields=True, omit_defaults=True):
    """A confirmed tick."""

    inputs: Annotated[list[list[bytes]], Meta(max_length=MOST_PLAYERS)]
    departed: _ByPlayer = []
    sums: Annotated[bytes, Meta(max_length=128)] | None = None  # of the world, now and then
    lineup: Lineup | None = None


def pack(datagram: Ask | Offer) -> bytes:
    """Return the bytes to send."""
    return seal(MAGIC, VERSION, write(datagram))


def unpack(raw: bytes) -> Ask | Offer:
    """Read a datagram, or raise `BadDatagram`."""
    return read(unseal(MAGIC, VERSION, raw), Ask | Offer)  # type: ignore[arg-type]
