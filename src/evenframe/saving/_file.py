"""A graph as bytes, and back. docs/internals/save-format.md describes them."""

import itertools
import json
import struct
import zlib
from collections.abc import Callable, Generator, Mapping
from typing import Any, BinaryIO

from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import GONE, RAGGED, Batch, Kind
from evenframe.saving.graph.code import class_name
from evenframe.saving.graph.columns import PIECE, ColumnReader, writing
from evenframe.saving.kinds.catalog import Catalog

MAGIC = b"\x89evenframe save\r\n"
VERSION = 2
_FRONT = struct.Struct(f"<{len(MAGIC)}sHQQ")  # and the lengths of the body, packed and unpacked
_SUM = struct.Struct("<I")
FRONT_SIZE = _FRONT.size + _SUM.size

LIMIT = 3 * 2**29
"""Bytes of memory that loading a file may take, unless the game says otherwise."""

# About what loading takes at its peak, in bytes.
_A_BATCH, _A_COLUMN, _A_ROW, _A_VALUE, _A_BYTE, _A_BYTE_OF_JSON = 4000, 500, 600, 80, 3, 30
_LARGE_ROWS = {"random": 3000, "deque": 1000, "bit generator": 8000, "numpy random state": 8000}
_STEP = 16_384  # bytes that are compressed in one step

Name = list[str | int]
"""How a file refers to an object that it does not hold, such as `["asset", "walk", 2]`."""


class _ObjectNumbers(dict[int, int]):
    """The number of each object by its id. Named objects follow the rows, as they turn up."""

    def __init__(self, names: Mapping[int, Name]) -> None:
        self._names = names
        self.used: list[Name] = []

    def __missing__(self, key: int) -> int:
        self.used.append(self._names[key])
        self[key] = len(self)
        return self[key]


def _cost(kind: str, rows: int, columns: int, values: int) -> int:
    row = _A_ROW + _LARGE_ROWS.get(kind, 0)
    return _A_BATCH + _A_COLUMN * columns + row * rows + _A_VALUE * values


def least_cost(kind: Kind, rows: int) -> int:
    """Return what some objects will cost at least, which is known before they are read."""
    return rows * (_A_ROW + _A_VALUE * len(kind.fields))


def _copied(batch: Batch) -> int:
    """Return the bytes that a batch's objects are made from. A file holds equal ones only once."""
    fields = batch.kind.fields.items()
    names = [name for name, types in fields if types and (bytes in types or str in types)]
    columns = (batch.columns.get(name, ()) for name in names if name not in (*RAGGED, "shape"))
    return sum(len(one) for column in columns for one in column if type(one) in (bytes, str))


def _too_large(limit: int) -> SaveError:
    return SaveError(
        f"it would take over {limit:,} bytes of memory to load: if the game is that large, "
        "pass a higher max_bytes= to both save() and load()"
    )


def encoding(
    batches: list[Batch], roots: Mapping[str, Any], names: Mapping[int, Name], limit: int
) -> Generator[None, None, bytes]:
    """Return the unpacked body of a file, in steps. It reads nothing that the game can change."""
    numbers = _ObjectNumbers(names)
    for batch in batches:
        for start in range(0, len(batch.objects), PIECE):
            ids = map(id, batch.objects[start : start + PIECE])
            numbers.update(zip(ids, itertools.count(len(numbers))))
            yield
    out: list[bytes] = []
    listed, cost = [], 0
    for batch in batches:
        entry = {"kind": batch.kind.name, "rows": len(batch.objects), "columns": [*batch.columns]}
        listed.append(entry | {"class": class_name(batch.cls)} if batch.kind.has_class else entry)
        values = sum(map(len, batch.columns.values()))
        cost += _cost(batch.kind.name, len(batch.objects), len(batch.columns), values)
        cost += _copied(batch)
        for column in [*([] if batch.sizes is None else [batch.sizes]), *batch.columns.values()]:
            yield from writing(column, numbers.__getitem__, out)
    yield from writing(list(roots.values()), numbers.__getitem__, out)
    index = json.dumps({"batches": listed, "names": numbers.used, "roots": [*roots]}).encode()
    body_size = _SUM.size + len(index) + sum(map(len, out))
    if cost + _A_BYTE_OF_JSON * len(index) + _A_BYTE * body_size > limit:
        raise _too_large(limit)
    return b"".join([_SUM.pack(len(index)), index, *out])


def packing(body: bytes) -> Generator[None, None, bytes]:
    """Return a whole file for a body, in steps."""
    packer, pieces, view = zlib.compressobj(1), [], memoryview(body)
    for start in range(0, len(body), _STEP):
        pieces.append(packer.compress(view[start : start + _STEP]))
        yield
    packed = b"".join([*pieces, packer.flush()])
    front = _FRONT.pack(MAGIC, VERSION, len(packed), len(body))
    return b"".join([front, _SUM.pack(zlib.crc32(packed, zlib.crc32(front))), packed])


def length_of(front: bytes, limit: int) -> int:
    """Check how a file begins, and return how long it says that it is."""
    if not front.startswith(MAGIC):
        if front and MAGIC.startswith(front):
            raise SaveError("it is cut short")
        damaged = sum(a == b for a, b in zip(front, MAGIC, strict=False)) > len(MAGIC) // 2
        cause = "damaged, perhaps by being copied as text" if damaged else "not a saved game"
        raise SaveError(f"it is {cause}" if front else "it is empty")
    if len(front) < FRONT_SIZE:
        raise SaveError("it is cut short")
    _, version, packed, unpacked = _FRONT.unpack_from(front)
    if version > VERSION:
        raise SaveError(
            f"it has format {version}, and this evenframe reads up to {VERSION}: it is from a "
            "newer version of the game, or damaged"
        )
    if max(packed, unpacked) * _A_BYTE > limit:
        raise _too_large(limit)
    return int(FRONT_SIZE + packed)


def version_of(part: bytes) -> int:
    """Return the format of a part whose front has been checked."""
    return int(_FRONT.unpack_from(part)[1])


def read_part(file: BinaryIO, limit: int) -> bytes:
    """Read one part of a file. From format 2 on, a part with the metadata comes before the game."""
    front = file.read(FRONT_SIZE)
    if not front and file.tell():
        raise SaveError("it is cut short")
    return front + file.read(length_of(front, limit) - len(front))


def unpack(data: bytes, limit: int) -> bytes:
    """Check a whole file, and return its body."""
    length = length_of(data[:FRONT_SIZE], limit)
    if len(data) != length:
        raise SaveError(
            "it is cut short" if len(data) < length else "it is damaged: it is too long"
        )
    packed = memoryview(data)[FRONT_SIZE:]
    [checksum] = _SUM.unpack_from(data, _FRONT.size)
    if zlib.crc32(packed, zlib.crc32(data[: _FRONT.size])) != checksum:
        raise SaveError("it is damaged: its checksum is wrong")
    size, unpacker = _FRONT.unpack_from(data)[3], zlib.decompressobj()
    try:
        body = unpacker.decompress(packed, size + 1)
    except zlib.error as error:
        raise SaveError(f"it is damaged: {error}") from None
    if len(body) != size or not unpacker.eof or unpacker.unused_data:
        raise SaveError("it is damaged: its body has the wrong length")
    return body


def decode(
    body: bytes, catalog: Catalog, find: Callable[[Name], Any], limit: int
) -> tuple[list[Batch], dict[str, Any]]:
    """Return the batches and the roots in a body. Each row's object is only a stand-in.

    `find` gives the object of a name. A body that makes no sense raises any `Exception`.
    """
    end = _SUM.size + _SUM.unpack_from(body)[0]
    left = limit - _A_BYTE * len(body) - _A_BYTE_OF_JSON * (end - _SUM.size)
    if left < 0:
        raise _too_large(limit) if end <= len(body) else ValueError("its index is cut short")
    index = json.loads(body[_SUM.size : end])
    batches, objects = [], []
    for entry in index["batches"]:
        rows, names = entry["rows"], entry["columns"]
        if type(rows) is not int or rows < 1:
            raise ValueError("a batch has no rows")
        plain = sum(name not in RAGGED for name in names)
        left -= _cost(entry["kind"], rows, len(names), rows * plain)
        if left < 0:
            raise _too_large(limit)
    for entry in index["batches"]:
        batches.append(_empty_batch(entry, catalog))
        objects += batches[-1].objects
    reader = ColumnReader(body, end, objects + [find(name) for name in index["names"]])
    for batch in batches:
        rows = count = len(batch.objects)
        if ragged := sum(name in RAGGED for name in batch.columns):
            batch.sizes = reader.column(rows)[0]
            if set(map(type, batch.sizes)) != {int} or min(batch.sizes) < 0:
                raise ValueError("a row has no length")
            count = sum(batch.sizes)
            if (left := left - _A_VALUE * ragged * count) < 0:
                raise _too_large(limit)
        for name in batch.columns:
            batch.columns[name], has_objects = reader.column(count if name in RAGGED else rows)
            if has_objects:
                batch.types[name] = {object}
        if (left := left - _copied(batch)) < 0:
            raise _too_large(limit)
        for name, default in batch.kind.added.items():
            batch.columns.setdefault(name, [default] * rows)
    roots = dict(zip(index["roots"], reader.column(len(index["roots"]))[0], strict=True))
    if not reader.is_done:
        raise ValueError("there are bytes after its last column")
    return batches, roots


def _empty_batch(entry: dict[str, Any], catalog: Catalog) -> Batch:
    module, name = entry.get("class", ("", ""))
    if set(map(type, [entry["kind"], module, name, *entry["columns"]])) != {str}:
        raise ValueError("a name is not a string")
    kind, cls = catalog.named(entry["kind"], (module, name) if "class" in entry else None)
    columns: dict[str, list[Any]] = {name: [] for name in entry["columns"]}
    if cls is not GONE:
        others = [n for n in columns if n not in kind.fields and not kind.takes(n)]
        if others or not columns.keys() | kind.added.keys() >= kind.fields.keys():
            raise ValueError(f"a {kind.name} has the wrong fields")
    return Batch(kind, cls, [object() for _ in range(entry["rows"])], columns)
