"""The window. A replay draws on a surface of the recorded size, whatever screen it is shown on."""

import functools
from types import SimpleNamespace
from typing import Any

from evenframe._tools.run.patching import Function, replace, replace_class
from evenframe._tools.run.tape import Tape

_INFO = (
    "hw wm video_mem bitsize bytesize masks shifts losses blit_hw blit_hw_CC blit_hw_A blit_sw "
    "blit_sw_CC blit_sw_A current_w current_h pixel_format"
)


class GameDisplay:
    """Stands in for `set_mode`, `toggle_fullscreen` and `Info`, and numbers the windows."""

    def __init__(self, pygame: Any, tape: Tape) -> None:
        self._pygame, self._tape = pygame, tape
        self._real_set_mode = pygame.display.set_mode
        self._flags = self._depth = 0
        self._windows: list[Any] = []
        replace(pygame.display, "set_mode", lambda real: functools.partial(self._set_mode))
        replace(pygame.display, "toggle_fullscreen", self._toggling)
        replace(pygame.display, "Info", self._informing)
        if hasattr(pygame, "Window"):
            replace(pygame.Window, "get_surface", self._numbering)
            replace(pygame.Window, "set_fullscreen", self._sizing)
            replace_class(pygame.Window, self._sizing)

    def _set_mode(
        self,
        size: Any = (0, 0),
        flags: int = 0,
        depth: int = 0,
        *args: Any,
        **options: Any,
    ) -> Any:
        pygame, tape = self._pygame, self._tape

        def open_it() -> Any:
            return self._real_set_mode(size, flags, depth, *args, **options).get_size()

        recorded = tape.ask("display.set_mode", open_it)
        if not tape.playing:
            return pygame.display.get_surface()
        # Without these the viewer's screen has no say in the size, and no vsync limits the speed.
        self._flags, self._depth = flags & ~(pygame.FULLSCREEN | pygame.RESIZABLE), depth
        return self._real_set_mode(recorded, self._flags, depth)

    def follow_size(self) -> None:
        """pygame resizes the screen while it reads events. Do the same in a replay."""
        screen = self._pygame.display.get_surface()
        if screen is not None:
            size = self._tape.ask("screen size", screen.get_size)
            if size != screen.get_size():
                self._real_set_mode(size, self._flags, self._depth)

    def _toggling(self, real: Function) -> Function:
        def toggle_fullscreen() -> Any:
            result = self._tape.ask("display.toggle_fullscreen", real)
            self.follow_size()
            return result

        return toggle_fullscreen

    def _informing(self, real: Function) -> Function:
        def read() -> dict[str, Any]:
            info = real()
            return {name: getattr(info, name) for name in _INFO.split() if hasattr(info, name)}

        return lambda: SimpleNamespace(**self._tape.ask("display.Info", read))

    def _sizing(self, real: Function) -> Function:
        """A full-screen window has the size of the screen on which it was recorded."""

        def call(window: Any, *args: Any, **options: Any) -> None:
            real(window, *args, **options)
            size = self._tape.ask("Window.size", lambda: window.size)
            if size != window.size:
                window.set_windowed()
                window.size = size

        return call

    def _numbering(self, real: Function) -> Function:
        def get_surface(window: Any) -> Any:
            if window not in self._windows:
                self._windows.append(window)
            return real(window)

        return get_surface

    def number_of(self, window: Any) -> int | None:
        """Return the number of a `pygame.Window` that has a surface."""
        return self._windows.index(window) if window in self._windows else None

    def window(self, number: int) -> Any:
        """Return the window with that number, or `None`."""
        return self._windows[number] if 0 <= number < len(self._windows) else None
