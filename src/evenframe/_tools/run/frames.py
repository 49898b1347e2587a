"""Where one frame of a game ends and the next begins, and what happens there.

A frame ends at `Clock.tick`. Menus and small games often have no clock, and there it ends when
the picture is shown. Recordings depend on these rules.
"""

from collections.abc import Callable
from os import _exit
from threading import get_ident
from typing import Any, NoReturn

from evenframe._tools.run.output import flush


class FrameFollower:
    """Something that takes part in the game's frames. Each method does nothing by default."""

    def showing(self, surface: Any) -> None:
        """The game is about to show a surface, or `None` for a picture that is on the GPU."""

    def shown(self) -> None:
        """It has done so."""

    def frame_ended(self, rate: float) -> None:
        """A frame's work is done. `rate` is what the game asks its clock for, or 0."""

    def resting(self, *, for_player: bool) -> None:
        """The game begins to wait: for the time, or for the player to do something."""

    def rested(self) -> None:
        """The wait is over."""

    def ended(self, error: BaseException | None) -> None:
        """The game's main code has returned or raised."""

    def close(self) -> None:
        """The process is about to end."""


class Frames:
    """Is told what the game does, and tells its parts."""

    def __init__(self) -> None:
        self.parts: list[FrameFollower] = []
        self.rests_of_other_threads = 0
        self._thread: int | None = get_ident()
        self._shown = self._listened = False  # in this frame; the latter since it was shown
        self._clockless = False
        self._pacer: object = None  # the clock that ended the frame before

    def stop(self, error: BaseException | None) -> None:
        """The game has ended."""
        running, self._thread = self._thread is not None, None
        for part in self.parts if running else ():
            part.ended(error)

    def close(self) -> None:
        """The process is about to end."""
        flush()
        while self.parts:
            self.parts.pop(0).close()

    def leave(self, status: int) -> NoReturn:
        """End the process at once, since a game may catch any exception."""
        self.close()
        _exit(status)

    def forked(self) -> None:
        """Leave the parts to the parent process."""
        self.parts, self._thread = [], None

    def tick(self, clock: object, rate: float) -> bool:
        """Return whether a `Clock.tick` ends a frame. One that only measures does not."""
        measures = not rate and not self._shown and self._pacer not in (None, clock)
        if measures or get_ident() != self._thread:
            return False
        self._clockless, self._pacer = False, clock
        self._end(rate)
        return True

    def listen(self) -> None:
        """The game has looked for events, or waited."""
        self._listened = self._shown or self._clockless

    def show(self, surface: Any, present: Callable[[], Any]) -> Any:
        """Call a function that shows a picture."""
        if get_ident() != self._thread:
            return present()
        if self._shown and self._listened and not self._clockless:
            self._clockless = True
            self._end(0)
            self._listened = True
        for part in self.parts:
            part.showing(surface)
        try:
            result = present()
        finally:
            for part in self.parts:
                part.shown()
        self._shown = True
        if self._clockless and self._listened:
            self._end(0)
            self.rest(lambda: None)  # vsync may have been its wait
        return result

    def rest(self, wait: Callable[[], Any], *, for_player: bool = False) -> Any:
        """Call a function that waits."""
        if get_ident() != self._thread:
            self.rests_of_other_threads += 1
            return wait()
        for part in self.parts:
            part.resting(for_player=for_player)
        try:
            return wait()
        finally:
            for part in self.parts:
                part.rested()

    def _end(self, rate: float) -> None:
        self._shown = self._listened = False
        for part in self.parts:
            part.frame_ended(rate)
