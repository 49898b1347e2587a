"""What the blocks of a recording hold. `docs/internals/recording-format.md` describes the same."""

from typing import Annotated

from evenframe._checks import LARGEST
from evenframe._extras import needs_extra
from evenframe._time.pressure import MAX_PRESSURE

with needs_extra("replay"):
    from msgspec import Meta, Struct

MOST_EVENTS = 4096
"""In one block."""
MOST_METADATA_BYTES = 4 * 2**20

_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Word = Annotated[int, Meta(ge=0, lt=2**32)]
_Text = Annotated[str, Meta(max_length=200)]
# Numbers that may need more than 64 bits are decimal text.
_Rate = Annotated[str, Meta(pattern=r"\A[1-9][0-9]{0,99}(/[1-9][0-9]{0,99})?\Z")]
_Grains = Annotated[str, Meta(pattern=r"\A-?[0-9]{1,100}\Z")]


class Start(Struct):
    """Where a loop that had already ticked stood when the recording began."""

    tick: Annotated[int, Meta(ge=1, le=LARGEST)]
    time: _Grains
    skew: _Grains
    serial: _Count
    empty: bool


class RandomState(Struct):
    """The state of `loop.random`, if it had been used when the recording began."""

    words: Annotated[list[_Word], Meta(min_length=624, max_length=624)]
    index: Annotated[int, Meta(ge=0, le=624)]
    gauss: float | None


class Header(Struct, omit_defaults=True):
    """The first block."""

    written_by: _Text
    planner: _Count
    mode: _Text
    rate: _Rate
    seed: Annotated[int, Meta(ge=0)]
    metadata: Annotated[bytes, Meta(max_length=MOST_METADATA_BYTES)]
    check_every: _Count = 0
    random: RandomState | None = None
    start: Start | None = None
    from_keyframe: bool = False  # the game that it begins with is its first keyframe


class TickBegin(Struct, tag=0, array_like=True, omit_defaults=True):
    """A tick begins. All that follows belongs to it, up to the next one.

    In a network game, `players` says how many of the inputs are each player's.
    """

    inputs: Annotated[list[bytes], Meta(max_length=100_000)] | None = None
    pressure: Annotated[int, Meta(ge=0, le=MAX_PRESSURE)] | None = None
    dt: _Count | None = None
    rate: _Rate | None = None
    players: Annotated[list[_Count], Meta(min_length=1, max_length=64)] | None = None
    departed: Annotated[list[_Count], Meta(max_length=64)] | None = None


class JobPass(Struct, tag=1, array_like=True):
    """One pass of `loop.jobs`."""

    log: list[Annotated[int, Meta(ge=-(2**62), le=2**62)]]


class Costs(Struct, tag=2, array_like=True):
    """The measured costs that a rebalancing used."""

    costs: list[_Count]


class Check(Struct, tag=3, array_like=True, omit_defaults=True):
    """The state's checksums at the end of the tick, and the parts' names if they have changed."""

    sums: Annotated[list[_Word], Meta(max_length=1024)]
    parts: Annotated[list[_Text], Meta(max_length=1024)] | None = None


class End(Struct, tag=4, array_like=True):
    """The recording was closed."""


class RunEnd(Struct, tag=5, array_like=True):
    """A run ended here, and the game's set-up code came next."""

    in_tick: bool  # a `break` or an error had left the tick open
    paused: bool


class Seed(Struct, tag=6, array_like=True):
    """The peers of a network game agreed on a seed for `loop.random`."""

    seed: Annotated[int, Meta(ge=0)]


class Mark(Struct, tag=7, array_like=True):
    """The game was captured here, at a block's start. Its keyframe follows once it is packed."""

    entry: bool  # before the set-up in the `with` block, and not after it


class Keyframe(Struct, tag=8, array_like=True):
    """A saved game, or a part of one, alone in its block. It belongs to the latest mark."""

    data: bytes
    more: bool


class Caught(Struct, tag=9, array_like=True):
    """A job that had failed is delivered, and a waiter takes its error or does not."""

    caught: bool


class RandomCheck(Struct, tag=10, array_like=True):
    """The checksum of `loop.random` at the end of a tick that has no `Check`."""

    sum: _Word


class WorldCheck(Struct, tag=11, array_like=True):
    """The world was taken here to be checked. Its checksums follow once they are worked out."""


class WorldSums(Struct, tag=12, array_like=True):
    """The checksums of the latest `WorldCheck`, by part."""

    sums: Annotated[dict[_Text, _Word], Meta(max_length=1024)]


class Settled(Struct, tag=13, array_like=True):
    """The objects of types with `exact=False` were refilled here, to go on as their copies do."""


class Jump(Struct, tag=14, array_like=True):
    """A network session put the loop on another tick: with `moved`, or with the next keyframe."""

    tick: Annotated[int, Meta(ge=0, le=LARGEST)]
    moved: Start | None


class Outcome(Struct, tag=15, array_like=True):
    """What a job returned or raised on its executor. The pass in which it ended follows."""

    serial: _Count
    data: bytes


Event = (
    TickBegin | JobPass | Costs | Check | End | RunEnd | Seed | Mark | Keyframe | Caught
    | RandomCheck | WorldCheck | WorldSums | Settled | Jump | Outcome
)  # fmt: skip
Block = Annotated[list[Event], Meta(max_length=MOST_EVENTS)]
