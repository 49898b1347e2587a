"""What a server and its clients say to each other. docs/internals/wire-format.md describes it."""

from typing import Annotated

from msgspec import Meta

from evenframe._loop.loop import Loop
from evenframe.net._stream import CHUNK
from evenframe.net._wire import Count, Message

MOST_VALUE_BYTES = 1000
"""Of an input, or of a snapshot that goes in one datagram."""
MOST_WAITING = 1024
"""Inputs of one client that are on their way, or wait for their tick."""
QUIET_NS = 100_000_000
"""With no tick to tell of, a datagram still goes out this often."""

_Value = Annotated[bytes, Meta(max_length=MOST_VALUE_BYTES)]


class Up(Message, tag=2):
    """From a client. It repeats every input that the server has not acknowledged."""

    tick: Count | None  # the server's tick that its latest was meant for; None until it has begun
    have: Count  # bytes of the stream of large snapshots
    first: Count  # how many inputs came before these
    inputs: list[tuple[Count, _Value]]  # each with its tick


class Down(Message, tag=3):
    """From the server, after each tick."""

    tick: Count
    terms: Annotated[str, Meta(max_length=400)] | None  # until the client has begun
    margin: Annotated[int, Meta(ge=-(2**62), le=2**62)] | None  # how early its newest `Up` was
    late_ticks: Count  # so far, that the server ran before it had heard of them
    inputs: Count  # that it has
    snapshot: tuple[Count, _Value] | None  # with its tick


class Piece(Message, tag=4):
    """From the server: part of the stream of large snapshots."""

    offset: Count
    data: Annotated[bytes, Meta(max_length=CHUNK)]


def terms(loop: Loop, version: str) -> str:
    """Return what a server and its clients must have in common."""
    return f"version={version!r}, tick_rate={loop._sim.rate}"
