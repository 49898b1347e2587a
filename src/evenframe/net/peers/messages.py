"""What players and their followers say to each other. See docs/internals/wire-format.md."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from evenframe.net._stream import CHUNK
from evenframe.net._wire import (
    BadDatagram,
    Count,
    Message,
    pack_numbers,
    read,
    unpack_numbers,
)

MOST_PLAYERS = 8
MATCH_OVER = b"\x01"
"""In the last record of a feed, if the match has ended and not only this player's part in it."""

Compared = Literal["state", "world", "save", "nothing"]
"""What a machine's checksums are of, beside `loop.random`."""

_ByPlayer = Annotated[list[Count], Meta(max_length=MOST_PLAYERS)]
_Grains = Annotated[str, Meta(pattern=r"\A-?[0-9]{1,60}\Z")]


class PeerReport(NamedTuple):
    """From player to player: what the sender knows, and a piece of one player's stream.

    These are nearly all of the traffic, so they are packed more tightly than MessagePack would.
    """

    sender: int
    origin: int  # whose stream the piece is of
    lineup: int  # how often somebody has joined
    position: int  # the sender's game time, in hundredths of a tick
    lead: int | None  # over the receiver
    gone: int  # a bit for each player
    offset: int
    have: tuple[int, ...]  # of each stream, or 0 where it does not say
    data: bytes

    def pack(self) -> bytes:
        """Return what `unpack` reads."""
        sender, origin, lineup, position, lead, gone, offset, have, data = self
        folded = 0 if lead is None else 2 * abs(lead) + (lead >= 0)
        numbers = sender << 3 | origin, lineup, position, folded, gone, offset, len(have), *have
        return pack_numbers(numbers) + data


class Ask(Message, tag=0):
    """From a follower to a player, again and again."""

    feed: Count  # rises each time that it looks for a player to follow
    chosen: bool  # whether it follows this one
    have: Count  # bytes of this feed
    tick: Count | None  # the last that it had before this feed, if any
    can_load: bool
    wants_in: bool


class Offer(Message, tag=1):
    """From a player to a follower: a piece of a feed. Feed 0 only says that the match has begun."""

    feed: Count
    oldest: Count = 0  # the tick after which the player has them all
    offset: Count = 0
    data: Annotated[bytes, Meta(max_length=CHUNK)] = b""


def unpack(message: bytes) -> PeerReport | Ask | Offer:
    """Read a message, or raise `BadDatagram`."""
    if message[0] >= MOST_PLAYERS**2:  # as the first byte of a MessagePack array is
        return read(message, Ask | Offer)  # type: ignore[arg-type]
    (players, lineup, position, folded, gone, offset, size), at = unpack_numbers(message, 0, 7)
    if size > MOST_PLAYERS:
        raise BadDatagram("it names a player who cannot exist")
    have, at = unpack_numbers(message, at, size)
    lead = None if not folded else folded // 2 * (1 if folded % 2 else -1)
    sender, origin = divmod(players, MOST_PLAYERS)
    return PeerReport(
        sender, origin, lineup, position, lead, gone, offset, tuple(have), message[at:]
    )


# The records in streams


class Terms(Message):
    """The first record of each stream: the game, and where its loop stands."""

    version: str  # the game's own
    planner: int
    players: int
    tick_rate: str  # an exact fraction, such as "125/4"
    check_every: Count  # 0 for never
    tick_count: Annotated[int, Meta(ge=0, le=10**15)]
    time: _Grains
    skew: _Grains
    empty: bool  # of tasks and jobs
    seed: Annotated[bytes, Meta(min_length=8, max_length=8)]
    drawn: bool  # whether `loop.random` has been used
    random: Count  # a checksum of its state
    savable: bool  # whether it has `world=`
    compares: Compared


class Lineup(Message):
    """Who plays after a tick on which somebody has joined. All streams begin anew there."""

    number: Count
    tokens: _ByPlayer  # 0 for those who have departed
    firsts: _ByPlayer  # the first tick of each, which for a newcomer lies ahead


class FinalTick(Message, omit_defaults=True):
    """A confirmed tick, in a feed."""

    inputs: Annotated[list[list[bytes]], Meta(max_length=MOST_PLAYERS)]
    departed: _ByPlayer = []  # noqa: RUF012  msgspec makes a new list each time
    sums: Annotated[bytes, Meta(max_length=2048)] | None = None  # of the world, now and then
    lineup: Lineup | None = None
