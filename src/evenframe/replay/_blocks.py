"""The file: a signature, a version, and compressed blocks whose checksums form a chain."""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from typing import BinaryIO, NamedTuple

from evenframe import _files as files
from evenframe.replay._errors import RecordingError

VERSION = 3
SIGNATURE = b"\x89EFR\r\n\x1a\n"  # as in PNG: whatever treats the file as text changes it
MOST_BLOCK_BYTES = 16 * 2**20

_MOST_RATIO, _FREE_BYTES = 32, 4096  # so that reading takes time in proportion to the file
_PADDING_BYTES = 2**20  # after so much padding, a file is taken to hold no more
_OPENING = SIGNATURE + VERSION.to_bytes(2, "little")
_HEAD = struct.Struct("<III")  # length, checksum of the data, checksum of those two
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd")


class Place(NamedTuple):
    """The start of a block."""

    offset: int
    chain: int  # the checksum that it goes on from


def _most_unpacked(packed_size: int) -> int:
    return min(_MOST_RATIO * packed_size + _FREE_BYTES, MOST_BLOCK_BYTES)


def frame(packed: bytes, chain: int) -> tuple[bytes, int]:
    """Return a block as it is stored, and the checksum that the next one starts from."""
    chain = zlib.crc32(packed, chain)
    guard = zlib.crc32(struct.pack("<II", len(packed), chain))
    return _HEAD.pack(len(packed), chain, guard) + packed, chain


def _compress(data: bytes, level: int = 1) -> bytes:
    if len(data) > MOST_BLOCK_BYTES:
        raise ValueError(f"one tick holds over {MOST_BLOCK_BYTES >> 20} MiB")
    packed = zlib.compress(data, level)
    if len(data) > _most_unpacked(len(packed)):
        weaker = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # at best 8 to 1
        packed = weaker.compress(data) + weaker.flush()
    return packed


class Writer:
    """Writes a new file. A block is handed to the system at once, so a crash cannot lose it."""

    def __init__(
        self, path: str | None, first: bytes, *, overwrite: bool, private: bool = False
    ) -> None:
        """With no path, it writes into memory. A `private` file is for its owner alone."""
        self._path = path and os.path.abspath(path)  # the game may change its working folder
        block, self._chain = frame(_compress(first), 0)
        self._file: io.FileIO | io.BytesIO
        if path is None:
            self._file = io.BytesIO()
            self._file.write(_OPENING + block)
        else:
            self._file = files.open_stream(
                path, _OPENING + block, overwrite=overwrite, private=private
            )
        self.size, self._torn = len(_OPENING + block), False

    def write(self, data: bytes, *, packed: bool = False) -> None:
        """Add a block. One that an exception cut short is replaced by the next."""
        block, chain = frame(_compress(data, 0 if packed else 1), self._chain)
        rest = whole = memoryview(block)
        if self._torn:
            self._file.truncate(self._file.seek(self.size))
        self._torn = True
        while rest:
            rest = rest[self._file.write(rest) :]
        self.size, self._chain, self._torn = self.size + len(whole), chain, False

    def copy(self, first: bytes, offset: int, last: bytes | None) -> bytes:
        """Return a file with one block in place of those before an offset, and one more at last."""
        chain = self._rewrite(new := io.BytesIO(), first, offset)
        return new.getvalue() + (b"" if last is None else frame(_compress(last), chain)[0])

    def begin_again(self, first: bytes, offset: int) -> None:
        """Replace the blocks before an offset by one."""
        self.close()  # Windows replaces no file that is open
        memory = io.BytesIO()
        with files.whole_file(self._path) if self._path else nullcontext(memory) as new:
            chain = self._rewrite(new, first, offset)
        self._file = io.FileIO(self._path, "r+") if self._path else memory
        self.size, self._chain, self._torn = self._file.seek(0, os.SEEK_END), chain, False

    def _rewrite(self, new: BinaryIO, first: bytes, offset: int) -> int:
        block, chain = frame(_compress(first), 0)
        new.write(_OPENING + block)
        with self.reopen() as old:
            old.seek(offset)
            while old.tell() < self.size:
                block, chain = frame(old.read(_HEAD.unpack(old.read(_HEAD.size))[0]), chain)
                new.write(block)
        return chain

    def reopen(self) -> BinaryIO:
        """Return all that was written, as a file to read."""
        if isinstance(self._file, io.BytesIO):
            return io.BytesIO(self._file.getvalue())
        return open(str(self._path), "rb")

    def close(self) -> None:
        """Close the file. What is in memory stays."""
        if self._path:
            self._file.close()


class Reader:
    """Reads the blocks of an open file, one at a time."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        self._file, self.path = file, path
        file.seek(0)
        opening = file.read(len(_OPENING))
        if len(opening) < len(_OPENING) or not opening.startswith(SIGNATURE):
            raise RecordingError(f"{path} {_what_else(opening)}")
        self.version = int.from_bytes(opening[len(SIGNATURE) :], "little")
        self.place = Place(len(SIGNATURE), 0)
        """Of the block that was read last."""
        self._next = Place(len(_OPENING), 0)
        if not 0 < self.version < 256:  # an editor may turn its zero byte into a space
            raise self.damaged(f"its version is {self.version}")
        if self.version > VERSION:
            raise RecordingError(
                f"{path} is a recording of version {self.version}, which is newer than this "
                f"evenframe can read ({VERSION}): upgrade evenframe"
            )

    def go_to(self, place: Place) -> None:
        """Read on from a block that has been seen before."""
        self._next = place

    def damaged(self, cause: str) -> RecordingError:
        """Return the error for the block that was read last."""
        return RecordingError(f"{self.path} is damaged at byte {self.place.offset}: {cause}")

    def __iter__(self) -> Iterator[bytes]:
        """Yield each whole block. A file that is cut short just ends."""
        file = self._file
        while True:
            self.place = offset, chain = self._next
            file.seek(offset)  # another reader may have moved it
            last = head = file.read(_HEAD.size)
            if len(head) < _HEAD.size:
                return
            length, checksum, guard = _HEAD.unpack(head)
            if zlib.crc32(head[:8]) != guard:
                break
            if length > MOST_BLOCK_BYTES + 2**16:
                raise self.damaged(f"a block is over the limit of {MOST_BLOCK_BYTES >> 20} MiB")
            last = packed = file.read(length)
            if len(packed) < length:
                return
            if (chain := zlib.crc32(packed, chain)) != checksum:
                break
            self._next = Place(offset + _HEAD.size + length, chain)
            yield self._decompress(packed)
        # After a power cut, a file may be longer than what reached the disk, and end in zeros.
        if not last.endswith(b"\0") or not self.rest_is(b"\0"):
            raise self.damaged("a checksum is wrong")

    def rest_is(self, padding: bytes) -> bool:
        """Whether nothing but some bytes comes next. There may be gigabytes of zeros."""
        return not self._file.read(_PADDING_BYTES).strip(padding)

    def _decompress(self, packed: bytes) -> bytes:
        stream, most = zlib.decompressobj(), _most_unpacked(len(packed))
        try:
            data = stream.decompress(packed, most + 1)
        except zlib.error:
            raise self.damaged("a block cannot be decompressed") from None
        if len(data) > most:
            raise self.damaged(f"a block of {len(packed)} bytes unpacks to over its limit, {most}")
        if not stream.eof or stream.unused_data:
            raise self.damaged("a block cannot be decompressed")
        return data


def _what_else(opening: bytes) -> str:
    if not opening:
        return "is empty"
    if _OPENING.startswith(opening):
        return "is cut short before its first block"
    if b"EFR" in opening or b"E\0F\0R" in opening:
        return "is damaged, probably by being copied or saved as text: get it again as binary"
    if opening.startswith(_ARCHIVES):
        return "is an archive, not an evenframe recording: unpack it first"
    return "is not an evenframe recording"
