"""Checks of the arguments that `record`, `play` and `info` share."""

import io
import os
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, NamedTuple, TypeVar

from evenframe import _checks as checks
from evenframe._loop.loop import Loop, checked_loop
from evenframe.replay._errors import RecordingWarning

if TYPE_CHECKING:
    from evenframe.replay._world import RecordedWorld

FilePath = str | os.PathLike[str]
T = TypeVar("T")


class Subject(NamedTuple):
    """The game that is recorded or played."""

    loop: Loop
    state: Callable[[], object] | None
    world: "RecordedWorld | None"


def check_subject(call: str, loop: object, state: Any, world: object, assets: Any) -> Subject:
    """Refuse a game that cannot be recorded or played."""
    loop = check_loop(loop, call)
    checks.function("state", state, optional=True)
    needs_world(world, assets=assets)
    if world is None:
        return Subject(loop, state, None)
    from evenframe.replay._world import RecordedWorld  # slow to import

    return Subject(loop, state, RecordedWorld(loop, world, assets))


def needs_world(world: object, **given: object) -> None:
    """Refuse arguments that mean nothing without a world."""
    for name, value in given.items():
        if world is None and value is not None:
            raise TypeError(checks.complaint(name, value, "left out", "or pass world= too"))


def open_recording(path: FilePath | bytes) -> tuple[BinaryIO, str]:
    """Return a file or a clip to read, and its name for errors."""
    if isinstance(path, bytes):
        return io.BytesIO(path), "the clip"
    return open(name := check_path(path), "rb"), name


class OneBlock(Generic[T]):
    """What `record` and `play` return, which must be used in exactly one `with` block."""

    def __init__(self, block: AbstractContextManager[T], call: str) -> None:
        self._block, self._call, self._is_used = block, call, False

    def __enter__(self) -> T:
        if self._is_used:
            raise RuntimeError(f"replay.{self._call}() serves one `with` block: call it again")
        self._is_used = True
        return self._block.__enter__()

    def __exit__(self, *exception: Any) -> bool | None:
        return self._block.__exit__(*exception)

    def __del__(self) -> None:
        if not self._is_used:
            fix = f"write `with replay.{self._call}(loop, path):` and run the loop inside it"
            warnings.warn(f"replay.{self._call}() did nothing: {fix}", RecordingWarning, 2)


def check_path(path: Any) -> str:
    """Return a file's name. A number is refused, which `open` would take for a descriptor."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(checks.complaint("path", path, "a file's name or a Path"))
    return checks.text("path", os.fsdecode(path))


def check_loop(loop: object, call: str) -> Loop:
    """Refuse a loop that cannot begin to record or play now."""
    loop = checked_loop(loop, f"write {call}(loop, path)")
    hooks = loop._sim.hooks
    if hooks.decisions is not None:
        doing = "playing" if hooks.replaying else "being recorded"
        raise RuntimeError(f"this loop is already {doing}: leave that `with` block first")
    if hooks.source is not None and call == "play":
        raise RuntimeError(
            "a networked loop takes its ticks from its peers: play the recording on a loop "
            "without a Session, Server or Client"
        )
    if (reason := getattr(hooks.source, "unrecordable", None)) is not None:
        raise RuntimeError(reason)
    loop._runner.check_between_ticks(f"{call}()", "put it around `for frame in loop`")
    return loop
