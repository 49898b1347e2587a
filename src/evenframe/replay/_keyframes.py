"""Taking the saved games that let a replay go to any tick."""

import warnings
from collections import deque
from collections.abc import Generator
from typing import TYPE_CHECKING, NamedTuple

from evenframe.replay._arguments import Subject
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._events import Header, Mark

if TYPE_CHECKING:
    from evenframe.saving._games import Capture

LEFT_OUT = "a keyframe is left out: "
_LONG_SECONDS = 3  # of game time for which a job may put off a keyframe without a warning
_REST_TICKS = 15  # after a capture that was in vain


class Taken(NamedTuple):
    """A keyframe that has yet to be packed and written."""

    mark: Mark
    packing: Generator[None, None, bytes]
    header: Header  # of a file that begins here
    time: float


class Keyframer:
    """Knows when one is due, and takes it as soon as it would be exact."""

    def __init__(self, game: Subject, every: int) -> None:
        self._loop, self._world, self._every = game.loop, game.world, every
        self.refused = False
        """Whether the world could not be saved the last time."""
        self._resting = range(0)
        self._taken: deque[int] = deque(maxlen=256)  # their ticks, which a rollback may undo
        self._put_off_at: float | None = None
        self._warned: set[str] = set()

    def is_due(self, tick: int) -> bool:
        """Whether none has been taken since the last multiple of `every`."""
        while self._taken and self._taken[-1] >= tick:
            self._taken.pop()
        return not self._taken or self._taken[-1] < tick - tick % self._every

    def take(self) -> "Capture | None":
        """Capture the game, unless that cannot be done now."""
        loop, world = self._loop, self._world
        if world is None:
            return None
        if (job := world.inexact_job()) is not None:
            self._put_off(f"job {job!r} is running, and is not marked @saving.resumable")
            return None
        if loop.tick_count in self._resting:
            return None
        try:
            capture = world.capture()
        except ValueError as error:
            self.warn(f"{LEFT_OUT}{error}")
            self.refused = True
            self._taken.append(loop.tick_count)
            return None
        self.refused = False
        if capture.restarted:
            self._resting = range(loop.tick_count, loop.tick_count + _REST_TICKS)
            self._put_off(capture.restarted[0])
            return None
        self._put_off_at = None
        self._taken.append(loop.tick_count)
        return capture

    def _put_off(self, cause: str) -> None:
        now = self._loop.time
        if self._put_off_at is None:
            self._put_off_at = now
        elif now - self._put_off_at >= _LONG_SECONDS:
            self.warn(f"keyframes have been put off for over {_LONG_SECONDS} s: {cause}")

    def warn(self, message: str) -> None:
        """Say something once. The game goes on, and its recording plays from the start."""
        if message not in self._warned and len(self._warned) < 10:
            self._warned.add(message)
            warnings.warn(message, RecordingWarning, stacklevel=2)
