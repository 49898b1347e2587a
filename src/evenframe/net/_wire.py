"""Numbers and MessagePack in a datagram. docs/internals/wire-format.md has all of the bytes."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

from evenframe._extras import needs_extra

with needs_extra("net"):
    import msgspec

    from evenframe._codec import values

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class BadDatagram(Exception):
    """Says why a datagram is dropped."""


class Message(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    """Travels as an array of its fields."""


def write(value: object) -> bytes:
    """Return a value as MessagePack."""
    return msgspec.msgpack.encode(value)


def read(data: bytes, kind: type[T]) -> T:
    """Read MessagePack of a given shape, or raise `BadDatagram`."""
    try:
        value: T = values.unpack(data, kind)
    except ValueError as error:
        raise BadDatagram(f"it holds {error}") from None
    return value


def decode(decoder: values.Decoder, data: bytes) -> object:
    """Read one of the game's values. Do so when it arrives, so that no tick can fail on it."""
    try:
        return decoder.decode(data)
    except ValueError as error:
        raise BadDatagram(f"it holds a value that cannot be read: {error}") from None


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
