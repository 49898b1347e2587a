"""The one way to write a file, so that a failure never costs the old one.

Resolve the link, write beside the file, sync, and replace it. Whatever is no regular file is
refused. Errors name the path as it was given.
"""

import errno
import io
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FileName = str | os.PathLike[str]


def write_whole(path: FileName, data: bytes) -> None:
    """Write a file in one go: see `whole_file`."""
    with whole_file(path) as file:
        file.write(data)


@contextmanager
def whole_file(
    path: FileName, *, overwrite: bool = True, private: bool = False
) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` if the block ends without an error.

    It keeps the permissions of the old file. A `private` one is for its owner alone.
    """
    with _errors_name(path):
        target = _resolve(path, overwrite)
        # Not named after the target, whose name may already be as long as a name can be.
        prefix = f".evenframe-{zlib.crc32(os.fsencode(target.name)):08x}-"
        ours = f"{prefix}{os.getpid()}-"
        part = target.with_name(f"{ours}{os.urandom(4).hex()}.part")
        try:
            part.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
            with open(part, "wb") as file:
                yield file
                sync(file)
            if target.exists() and not private:
                with suppress(OSError):  # a memory stick has no permissions
                    shutil.copymode(target, part)
            _resolve(path, overwrite)  # another program may have taken the name meanwhile
            os.replace(part, target)
        finally:
            part.unlink(missing_ok=True)
    for left in target.parent.glob(f"{prefix}*.part"):  # by a game that was killed while it wrote
        if not left.name.startswith(ours):
            with suppress(OSError):
                left.unlink()


def open_stream(
    path: FileName, opening: bytes, *, overwrite: bool = True, private: bool = False
) -> io.FileIO:
    """Start a file that grows, and return it unbuffered, placed after `opening`.

    The old file stays until `opening` is on the disk.
    """
    with whole_file(path, overwrite=overwrite, private=private) as first:
        first.write(opening)
    file = io.FileIO(path, "r+")
    file.seek(0, os.SEEK_END)
    return file


def sync(file: BinaryIO | io.FileIO) -> None:
    """Wait until what was written is on the disk."""
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's own cache
        import fcntl

        with suppress(OSError):  # a network drive lacks it
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def check_writable(path: FileName, *, overwrite: bool = True) -> None:
    """Raise now, before any long work, what writing would refuse later. It changes no file."""
    with _errors_name(path):
        _resolve(path, overwrite)


def _resolve(path: FileName, overwrite: bool) -> Path:
    """Return the file that a name leads to, if it may be written."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise OSError(errno.EISDIR if overwrite else errno.EEXIST, "is a folder: name a file")
    if not os.path.basename(path):
        raise OSError(errno.ENOENT, "is not the name of a file")
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, "is in a folder that does not exist: make the folder first")
    if os.path.exists(path):
        if not overwrite:
            raise OSError(
                errno.EEXIST, "already exists: choose another name, or pass overwrite=True"
            )
        if not os.path.isfile(path):
            raise OSError(errno.EINVAL, "is a pipe or a device: name a file")
        if not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "is read-only")
    if not os.access(target.parent, os.W_OK):
        raise OSError(errno.EACCES, "is in a folder that is read-only")
    return target


@contextmanager
def _errors_name(path: FileName) -> Iterator[None]:
    """Put the user's name for the file into an error that names none, or our temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None or not str(error.filename or ".part").endswith(".part"):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
