"""Checksums of a world that are the same in every process and on every platform.

They follow content and not identity: a loaded game has copies of the constants that the original
shares, and that is no difference. Nor is the order of a set, a dict or an object's attributes.

Each object begins with a checksum of its class and its atoms. Then, in rounds, it takes in the
checksums of the objects that it holds. After n rounds it stands for all that is within n steps of
it, so a cycle needs no special care. A round is a few operations of NumPy for the whole world.

Recordings of format 3 hold these checksums. If they change, also through a change of a kind's
columns, the player must leave the world of older recordings unchecked.
"""

import zlib
from collections import OrderedDict
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import compress, count, repeat
from types import NoneType
from typing import Any, Self

import numpy as np

from evenframe._codec.digest import digest
from evenframe.saving.compare.contents import WHOLE, Contents, title
from evenframe.saving.graph.batch import RAGGED, Batch, exhaust

# A value that lies deeper still counts, in the last part. What goes unnoticed is only how the
# objects are linked where all are alike for so many steps, as in a long chain of equal links.
_ROUNDS = 16
_PIECE = 2048  # values that are summed in one step, which takes under a millisecond
_ODD = [np.array(n, "u8") for n in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15)]
_HALF = np.array(32, "u8")
_NAN = np.uint64(0x7FF8 << 48)  # processors differ in a NaN's sign


def checksums(world: object, skipped: Iterable[object] = ()) -> dict[str, int]:
    """Return 32 bits for each attribute or key of a world, sorted by name, and last for `WHOLE`.

    >>> checksums({"seen": {"a", "b"}, "hp": 3}) == checksums({"hp": 3, "seen": {"b", "a"}})
    True
    """
    return Sums(Contents(world, skipped)).finish().parts


class Sums:
    """The checksums of a world's parts, and of each of its objects."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self._rows: dict[int, int] = {}  # each object's place in the table, by its id
        self._table: Any = None  # the checksum of each row, and then of each value that is no row
        self.parts: dict[str, int] = {}
        self.effort = contents.effort

    def finish(self) -> Self:
        """Take all the steps at once."""
        exhaust(self.steps())
        return self

    def steps(self) -> Generator[None, None, dict[str, int]]:
        """Return the parts' checksums in short steps, between which the game may go on."""
        if self.parts:
            return self.parts
        batches, parts = self.contents.batches, self.contents.parts
        for batch in batches:
            self._rows.update(zip(map(id, batch.objects), count(len(self._rows))))
            yield
        rows, entries = len(self._rows), _Entries(batches)
        every = [*entries.values, *parts.values(), None]
        titles = np.array([_crc(title(batch)) for batch in batches], np.uint64)
        tables = [titles.repeat(np.array([len(batch.objects) for batch in batches], np.intp))]
        pieces = []
        for start in range(0, len(every), _PIECE):
            yield
            sums, places = self._look_up(every[start : start + _PIECE], rows + start)
            tables.append(sums)
            pieces.append(places)
        self._table, places = np.concatenate(tables), np.concatenate(pieces)
        yield from self._take_rounds(entries, places[: len(entries.values)])
        # Equal objects count once, so it does not matter whether they are one object or copies.
        whole = sum(set(self._table[:rows].tolist()))
        found = [*self._table[places[len(entries.values) : -1]].tolist(), whole]
        self.parts = {name: n % 2**32 for name, n in zip([*parts, WHOLE], found, strict=True)}
        return self.parts

    def of(self, thing: Any) -> int:
        """Return the checksum of one of the world's objects or values."""
        if id(thing) in self._rows:
            return int(self._table[self._rows[id(thing)]])
        return int(self._look_up([thing], 0)[0][0])

    def _take_rounds(self, entries: "_Entries", values: Any) -> Iterator[None]:
        """Let each row take in what it holds. `values` are the entries' places in the table."""
        table, rows = self._table, len(self._rows)
        holders, labels = entries.holders, entries.labels
        keys = np.full(len(values), len(table) - 1)  # which is the place of a `None`
        for items, their_keys in entries.pairs:
            keys[items] = values[their_keys]

        def added_to(start: Any) -> Any:
            sums = start.copy()
            np.add.at(sums, holders, _mixed(table[values] + table[keys] * _ODD[2] + labels))
            return sums

        table[:rows] = own = added_to(table[:rows])
        links = np.flatnonzero(np.minimum(values, keys) < rows)  # the others never change
        values, keys, holders, labels = values[links], keys[links], holders[links], labels[links]
        for _ in range(_ROUNDS if len(links) else 0):
            yield
            sums = added_to(own)
            if sums.tobytes() == table[:rows].tobytes():  # no later round would change them
                break
            table[:rows] = sums

    def _look_up(self, values: list[Any], first: int) -> tuple[Any, Any]:
        """Return a piece of the table that begins at `first`, and where to find each value."""
        rows, world = self._rows, self.contents.world
        tags = bytes(map(_TAGS.get, map(type, values), repeat(_OBJECT)))
        sums = np.zeros(len(values), np.uint64)
        places = np.arange(first, first + len(values))
        for tag in set(tags) - {_TAGS[NoneType]}:
            chosen = tags.translate(_ONLY[tag])
            some, where = list(compress(values, chosen)), np.frombuffer(chosen, bool)
            if tag != _OBJECT:
                sums[where] = _BITS[tag](some)
                continue
            found = np.fromiter(map(rows.get, map(id, some), repeat(-1)), np.intp, len(some))
            # A link back to the world is left out, or each part would differ when one does.
            is_row = (found >= 0) & (found != rows.get(id(world), -1))
            places[where] = np.where(is_row, found, places[where])
            if not is_row.all():
                others = list(compress(some, (~is_row).tobytes()))
                once = {id(one): one for one in others}
                bits = {key: _plain_bits(self.contents.plain(one)) for key, one in once.items()}
                sums[np.flatnonzero(where)[~is_row]] = [bits[id(one)] for one in others]
        return _mixed(sums), places


class _Entries:
    """Every value that some batches hold, with the row that holds it and a label for its place."""

    def __init__(self, batches: list[Batch]) -> None:
        self.values: list[Any] = []
        self.pairs: list[tuple[slice, slice]] = []  # the items of dicts, and their keys
        # A cell is one row of one column. It has one value, or in a ragged column any number.
        columns, ragged, cells, rows = [], [], 0, 0
        for batch in batches:
            length, spans = len(batch.objects), {}
            for name, column in batch.columns.items():
                spans[name] = slice(len(self.values), len(self.values) + len(column))
                self.values += column
                columns.append((length, rows - cells, _crc(name), is_ordered(batch)))
                if name in RAGGED:
                    ragged.append((slice(cells, cells + length), batch.sizes or []))
                cells += length
            if "keys" in spans:
                self.pairs.append((spans["items"], spans["keys"]))
            rows += length
        sizes = np.ones(cells, np.intp)
        for span, counts in ragged:
            sizes[span] = counts
        lengths, to_row, names, ordered = np.array(columns, np.int64).reshape(-1, 4).T
        cell = np.arange(cells).repeat(sizes)
        column_of = np.arange(len(columns)).repeat(lengths.astype(np.intp))[cell]
        place = np.arange(len(cell)) - (sizes.cumsum() - sizes)[cell]
        self.holders = cell + to_row[column_of]
        self.labels = (names[column_of] + place * ordered[column_of]).view(np.uint64) * _ODD[0]


def is_ordered(batch: Batch) -> bool:
    """Whether the order of the items in a batch's objects counts."""
    unordered = "keys" in batch.columns or batch.kind.hashed == "items"
    return not unordered or isinstance(batch.objects[0], OrderedDict)


def _mixed(numbers: Any) -> Any:
    """Spread each bit over the whole of its number, so that sums of them do not cancel out."""
    numbers = (numbers ^ numbers >> _HALF) * _ODD[0]
    numbers = (numbers ^ numbers >> _HALF) * _ODD[1]
    return numbers ^ numbers >> _HALF


def _crc(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"), 1)


def _float_bits(values: list[float]) -> Any:
    numbers = np.fromiter(values, np.float64, len(values))
    bits = np.where(numbers == 0, 0.0, numbers).view(np.uint64)  # -0.0 equals 0.0
    return np.where(np.isnan(numbers), _NAN, bits) ^ _ODD[0]


def _int_bits(values: list[int]) -> Any:
    try:
        numbers = np.fromiter(values, np.int64, len(values))
    except OverflowError:
        numbers = np.array([n if -(2**63) <= n < 2**63 else _crc(hex(n)) for n in values], np.int64)
    return numbers.view(np.uint64) ^ _ODD[1]


def _text_bits(values: list[str]) -> list[int]:
    distinct = {text: _crc(text) for text in set(values)}
    return list(map(distinct.__getitem__, values))


def _plain_bits(value: Any) -> int:
    if value is None or isinstance(value, str):
        return 0 if value is None else _crc(value)
    try:
        return sum(digest(value).values())
    except TypeError:  # dates and long doubles
        return _crc(repr(value.tolist()))


_TAGS: dict[type, int] = {float: 0, int: 1, bool: 1, str: 2, bytes: 3, NoneType: 4}
_OBJECT = 5
_ONLY = [bytes(tag == byte for byte in range(256)) for tag in range(6)]  # tables for `translate`
_BITS: list[Callable[[list[Any]], Any]] = [
    _float_bits,
    _int_bits,
    _text_bits,
    lambda values: list(map(zlib.crc32, values, repeat(2))),
]
