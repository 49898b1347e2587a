"""The one way to write a file, so that a failure or a power cut never costs the old one.

A link is followed. A pipe or a device is written to, and never replaced. A regular file is written
beside its place, and moved there once it is whole and on the disk. Errors name the path as given.
"""

import errno
import io
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

FileName = str | os.PathLike[str]

# How long a pipe's reader may take to start, or a virus scanner to let go of a file on Windows.
_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.01
_WRITE = os.O_WRONLY | getattr(os, "O_BINARY", 0)


def write_whole(path: FileName, data: bytes, *, overwrite: bool = True) -> None:
    """Write a file in one go: see `whole_file`."""
    with whole_file(path, overwrite=overwrite) as file:
        file.write(data)


@contextmanager
def whole_file(path: FileName, *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` if the block ends without an error.

    It keeps the permissions of the old one. Where that cannot be replaced but can be written (its
    folder is read-only, or it is mounted on its own), it is rewritten once the block has ended.
    """
    name = os.fspath(path)
    old = _look_at(name, overwrite)
    with _errors_name(name):
        if old is not None and not stat.S_ISREG(old.st_mode):
            with open(_open_special(name, old), "wb") as file:
                yield file
            return
        target = os.path.realpath(name)
        started = _start_part(name, target, old)
        if started is None:
            memory = io.BytesIO()
            yield memory
            _rewrite(name, memory.getvalue())
            return
        part, descriptor = started
        try:
            with open(descriptor, "wb") as file:
                if old is not None:
                    _copy_permissions(old, part)
                yield file
                sync(file)
            with _errors_name(name, always=True):
                _move(part, target, overwrite)
        finally:
            with suppress(OSError):
                os.remove(part)
        _sync_folder(os.path.dirname(target))


def open_stream(path: FileName, opening: bytes, *, overwrite: bool = True) -> io.FileIO:
    """Start a file that grows, and return it unbuffered, placed after `opening`.

    The old file stays until `opening` is on the disk. A pipe is not `seekable()`, and may take only
    part of a write. Call `sync` before closing.
    """
    name = os.fspath(path)
    old = _look_at(name, overwrite)
    with _errors_name(name):
        if old is None or stat.S_ISREG(old.st_mode):
            target = os.path.realpath(name)  # a link to an open file would stay with the old one
            write_whole(name, opening, overwrite=overwrite)  # Windows moves no file that is open
            file = io.FileIO(os.open(target if os.path.exists(target) else name, _WRITE), "w")
            file.seek(0, os.SEEK_END)
            return file
        file = io.FileIO(_open_special(name, old), "w")
        try:
            while opening:
                opening = opening[file.write(opening) :]
        except BaseException:
            file.close()
            raise
        return file


def sync(file: BinaryIO | io.FileIO) -> None:
    """Wait until what was written is on the disk, if the file is on one that can tell."""
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
                raise


def check_writable(path: FileName, *, overwrite: bool = True) -> None:
    """Raise now, before any long work, what writing would raise later. It changes no file."""
    name = os.fspath(path)
    old = _look_at(name, overwrite)
    if old is None:
        started = _start_part(name, os.path.realpath(name), None)
        assert started is not None
        os.close(started[1])
        os.remove(started[0])


def _look_at(name: str, overwrite: bool) -> os.stat_result | None:
    """Return what the name leads to, or None for nothing, if that may be written."""
    try:
        old = os.stat(name)
    except FileNotFoundError:
        if not os.path.basename(name):
            raise FileNotFoundError(errno.ENOENT, "is not the name of a file", name) from None
        return None
    if stat.S_ISDIR(old.st_mode):
        cause = "is a folder: give the name of a file"
        if overwrite:
            raise IsADirectoryError(errno.EISDIR, cause, name)
        raise FileExistsError(errno.EEXIST, cause, name)
    if not overwrite:
        raise _exists(name)
    if stat.S_ISBLK(old.st_mode) or stat.S_ISSOCK(old.st_mode):
        raise OSError(errno.EINVAL, "is a disk or a socket: give the name of a file", name)
    if not os.access(name, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    return old


def _exists(name: str) -> FileExistsError:
    cause = "already exists: choose another name, or pass overwrite=True"
    return FileExistsError(errno.EEXIST, cause, name)


@contextmanager
def _errors_name(name: str, *, always: bool = False) -> Iterator[None]:
    """Put the user's name for the file into an error that names none, or `always`."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (error.filename is not None and not always):
            raise
        raise OSError(error.errno, error.strerror, name) from None


def _open_special(name: str, old: os.stat_result) -> int:
    """Open a pipe or a device. The usual way would hang for ever on a pipe that nobody reads."""
    if not stat.S_ISFIFO(old.st_mode) or not hasattr(os, "O_NONBLOCK"):
        return os.open(name, _WRITE)
    for _ in _tries():
        try:
            descriptor = os.open(name, _WRITE | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
        else:
            os.set_blocking(descriptor, True)
            return descriptor
    raise OSError(errno.ENXIO, "is a pipe that nobody reads: start its reader first", name)


def _tries() -> Iterator[None]:
    yield
    for _ in range(round(_PATIENCE_SECONDS / _RETRY_SECONDS)):
        time.sleep(_RETRY_SECONDS)
        yield


def _start_part(name: str, target: str, old: os.stat_result | None) -> tuple[str, int] | None:
    """Create a file beside the target. None means that the old one can only be rewritten."""
    if old is not None and not os.path.exists(target):  # open but deleted, as a link may show
        return None
    # Not named after the target, whose name may already be as long as a name can be.
    part = os.path.join(os.path.dirname(target), f".evenframe-{os.urandom(6).hex()}.part")
    mode = 0o666 if old is None else 0o600
    try:
        return part, os.open(part, _WRITE | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        if old is not None and (isinstance(error, PermissionError) or error.errno == errno.EROFS):
            return None
        cause = error.strerror
        if error.errno == errno.ENOENT and not os.path.isdir(os.path.dirname(target)):
            cause = "is in a folder that does not exist: make the folder first"
        raise OSError(error.errno, cause, name) from None


def _copy_permissions(old: os.stat_result, part: str) -> None:
    if hasattr(os, "chown"):
        for owner in (-1, old.st_uid):  # anyone may keep the group, and only root the owner
            with suppress(OSError):
                os.chown(part, owner, old.st_gid)
    with suppress(OSError):  # a memory stick has no permissions
        os.chmod(part, stat.S_IMODE(old.st_mode))


def _move(part: str, target: str, overwrite: bool) -> None:
    if not overwrite:
        try:
            return os.link(part, target)  # unlike a move, it fails if the name is taken
        except (OSError, AttributeError):  # taken, or a system without hard links
            if os.path.lexists(target):
                raise _exists(target) from None
    if os.name == "nt":
        for _ in _tries():
            with suppress(PermissionError):
                return os.replace(part, target)
        raise PermissionError(errno.EACCES, "is open in this or another program: close it first")
    try:
        return os.replace(part, target)
    except OSError as error:  # mounted on its own, or another user's in a shared folder
        if error.errno not in (errno.EBUSY, errno.EPERM):
            raise
    with open(part, "rb") as file:
        return _rewrite(target, file.read())


def _rewrite(name: str, data: bytes) -> None:
    with open(os.open(name, _WRITE), "wb") as file:
        file.write(data)
        file.truncate()
        sync(file)


def _sync_folder(folder: str) -> None:
    """Make the move itself last. Windows cannot open a folder, and the file is safe without."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
