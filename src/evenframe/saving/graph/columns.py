"""A column of values as bytes: its values sorted by type, each type packed in one go."""

import sys
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate, compress, repeat
from types import NoneType
from typing import Any

NONE, BOOL, INT, FLOAT, STR, BYTES, OBJECT = range(7)
_MIXED = 255
PIECE = 2048  # values that are packed together, which takes under a millisecond
_TAGS: dict[type, int] = {
    NoneType: NONE,
    bool: BOOL,
    int: INT,
    float: FLOAT,
    str: STR,
    bytes: BYTES,
}
_ONLY = [bytes(tag == byte for byte in range(256)) for tag in range(7)]  # tables for `translate`
_SMALL, _LARGE = b"\0", b"\1"


def _packed(code: str, numbers: Any) -> bytes:
    packed = array(code, numbers)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def writing(column: list[Any], number_of: Callable[[int], int], out: list[bytes]) -> Iterator[None]:
    """Add a column to some bytes, in steps. `number_of` takes the id of an object."""
    for start in range(0, len(column), PIECE):
        _write_piece(column[start : start + PIECE], number_of, out)
        yield


def _write_piece(column: list[Any], number_of: Callable[[int], int], out: list[bytes]) -> None:
    tags = {_TAGS.get(cls, OBJECT) for cls in set(map(type, column))}
    if len(tags) == 1:
        [tag] = tags
        out.append(bytes([tag]))
        _write(tag, column, number_of, out)
        return
    each = bytes(map(_TAGS.get, map(type, column), repeat(OBJECT)))
    out += [bytes([_MIXED]), each]
    for tag in sorted(tags):
        _write(tag, list(compress(column, each.translate(_ONLY[tag]))), number_of, out)


def _write(tag: int, values: list[Any], number_of: Callable[[int], int], out: list[bytes]) -> None:
    if tag == BOOL:
        out.append(bytes(values))
    elif tag == FLOAT:
        out.append(_packed("d", values))
    elif tag == OBJECT:
        out.append(_packed("I", list(map(number_of, map(id, values)))))
    elif tag == INT:
        try:
            out += [_SMALL, _packed("q", values)]
        except OverflowError:
            out.append(_LARGE)
            _write_table(
                values, lambda n: n.to_bytes(n.bit_length() // 8 + 1, "little", signed=True), out
            )
    elif tag == STR:
        _write_table(values, lambda text: text.encode("utf-8", "surrogatepass"), out)
    elif tag == BYTES:
        _write_table(values, bytes, out)


def _write_table(values: list[Any], encode: Callable[[Any], bytes], out: list[bytes]) -> None:
    """Write each distinct value once, and then which one each place has."""
    distinct = dict.fromkeys(values)
    encoded = list(map(encode, distinct))
    out += [_packed("I", [len(encoded), *map(len, encoded)]), b"".join(encoded)]
    if len(encoded) > 1:
        places = dict(zip(distinct, range(len(distinct)), strict=True))
        out.append(_packed("I", list(map(places.__getitem__, values))))


class ColumnReader:
    """Reads columns from bytes that anyone may have written. A fault raises an `Exception`."""

    def __init__(self, data: bytes, at: int, objects: list[Any]) -> None:
        self._data, self._at = memoryview(data), at
        self._objects = objects

    @property
    def is_done(self) -> bool:
        """Whether all the bytes have been read."""
        return self._at == len(self._data)

    def column(self, count: int) -> tuple[list[Any], bool]:
        """Return a column, and whether there are objects in it."""
        column, has_objects = [], False
        for start in range(0, count, PIECE):
            piece, some = self._piece(min(PIECE, count - start))
            column += piece
            has_objects |= some
        return column, has_objects

    def _piece(self, count: int) -> tuple[list[Any], bool]:
        tag = self._take(1)[0]
        if tag != _MIXED:
            return self._values(tag, count), tag == OBJECT
        each = bytes(self._take(count))
        sources = {tag: iter(self._values(tag, each.count(tag))) for tag in sorted(set(each))}
        return list(map(next, map(sources.__getitem__, each))), OBJECT in sources

    def _take(self, length: int) -> memoryview:
        if length > len(self._data) - self._at:
            raise ValueError("a column is cut short")
        self._at += length
        return self._data[self._at - length : self._at]

    def _numbers(self, code: str, count: int) -> "array[Any]":
        numbers = array(code)
        numbers.frombytes(self._take(count * numbers.itemsize))
        if sys.byteorder == "big":
            numbers.byteswap()
        return numbers

    def _values(self, tag: int, count: int) -> list[Any]:
        if tag == NONE:
            return [None] * count
        if tag == BOOL:
            return list(map(bool, self._take(count)))
        if tag == FLOAT:
            return self._numbers("d", count).tolist()
        if tag == OBJECT:
            return list(map(self._objects.__getitem__, self._numbers("I", count)))
        if tag == INT and self._take(1) == _SMALL:
            return self._numbers("q", count).tolist()
        if tag == INT:
            return self._table(count, lambda data: int.from_bytes(data, "little", signed=True))
        if tag == STR:
            return self._table(count, lambda data: str(data, "utf-8", "surrogatepass"))
        if tag == BYTES:
            return self._table(count, bytes)
        raise ValueError(f"a column has the unknown type {tag}")

    def _table(self, count: int, decode: Callable[[memoryview], Any]) -> list[Any]:
        size = self._numbers("I", 1)[0]
        if not 0 < size <= count:
            raise ValueError("a table has more values than its column")
        ends = list(accumulate(self._numbers("I", size)))
        data = self._take(ends[-1])
        distinct = list(map(decode, map(data.__getitem__, map(slice, [0, *ends], ends))))
        if size == 1:
            return distinct * count
        return list(map(distinct.__getitem__, self._numbers("I", count)))
