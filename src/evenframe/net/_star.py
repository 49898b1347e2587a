"""The datagrams between a server and its clients. docs/wire-format.md describes them."""

from typing import Annotated

from msgspec import Meta, Struct

from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop
from evenframe.net._wire import Count, read, seal, unseal, write

_MAGIC, _VERSION = b"EVS", 1
MOST_VALUE_BYTES = 1000
"""Of an input or a snapshot, so that it fits in one datagram."""
MOST_WAITING = 1024
"""Inputs of one client that are on their way, or wait for their tick."""
QUIET_NS = 100_000_000
"""With no tick to tell of, a datagram still goes out this often."""

_Value = Annotated[bytes, Meta(max_length=MOST_VALUE_BYTES)]
_Signed = Annotated[int, Meta(ge=-(2**62), le=2**62)]


class Up(Struct, array_like=True, forbid_unknown_fields=True, tag=0):
    """From a client. It repeats every input that the server has not acknowledged."""

    token: Count  # the client's mark for this connection
    echo: Count  # the server's, or 0 in a greeting
    serial: Count
    tick: Count  # the server's tick that the client's latest was meant for
    first: Count  # how many inputs came before these
    inputs: list[tuple[Count, _Value]]  # each with its tick


class Down(Struct, array_like=True, forbid_unknown_fields=True, tag=1):
    """From the server."""

    token: Count
    echo: Count
    serial: Count
    tick: Count
    terms: Annotated[str, Meta(max_length=400)] | None  # in the answer to a greeting
    heard: Count  # the serial of the client's newest datagram
    margin: _Signed  # ticks by which that one was early
    late_ticks: Count  # so far, that the server ran before it had heard of them
    inputs: Count  # that it has
    snapshot: tuple[Count, _Value] | None  # with its tick


def terms(loop: Loop, version: str) -> str:
    """Return what a server and its clients must have in common."""
    return f"version={version!r}, tick_rate={loop._sim.rate}"


def pack(datagram: Up | Down) -> bytes:
    """Return the bytes to send."""
    return seal(_MAGIC, _VERSION, write(datagram))


def unpack_up(raw: bytes) -> Up:
    """Read a client's datagram, or raise `BadDatagram`."""
    return read(unseal(_MAGIC, _VERSION, raw), Up)


def unpack_down(raw: bytes) -> Down:
    """Read the server's datagram, or raise `BadDatagram`."""
    return read(unseal(_MAGIC, _VERSION, raw), Down)


def encode(decoder: Decoder, name: str, value: object) -> bytes:
    """Return a value as it is sent, or raise if it cannot be."""
    data = decoder.encode(value)
    if len(data) > MOST_VALUE_BYTES:
        raise ValueError(
            f"{name} takes {len(data)} bytes, and one datagram has room for {MOST_VALUE_BYTES}: "
            "send less, such as only what is near the player"
        )
    decoder.decode(data)
    return data
