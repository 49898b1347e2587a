"""The window. A replay draws on a surface of the recorded size, whatever screen it is shown on."""

from types import SimpleNamespace
from typing import Any

from evenframe._tools.run.patching import Function, real_pygame, replace, replace_class
from evenframe._tools.run.tape import Tape

_INFO = (
    "hw wm video_mem bitsize bytesize masks shifts losses blit_hw blit_hw_CC blit_hw_A blit_sw "
    "blit_sw_CC blit_sw_A current_w current_h pixel_format"
)


class GameDisplay:
    """Stands in for `set_mode`, `toggle_fullscreen` and `Info`, and numbers the windows."""

    def __init__(self, pygame: Any, tape: Tape) -> None:
        self._tape = tape
        self._flags = self._depth = 0
        self.windows: list[Any] = []
        """Each `pygame.Window` that has a surface. An event names one by its place here."""
        replace(pygame.display, "set_mode", self._set_mode)
        replace(pygame.display, "toggle_fullscreen", self._toggle_fullscreen)
        replace(pygame.display, "Info", self._info)
        if hasattr(pygame, "Window"):
            replace(pygame.Window, "get_surface", self._get_surface)
            replace(pygame.Window, "set_fullscreen", self._keep_size)
            replace_class(pygame.Window, self._keep_size)

    def _set_mode(
        self, real: Function, size: Any = (0, 0), flags: int = 0, depth: int = 0, *args: Any,
        **options: Any,
    ) -> Any:  # fmt: skip
        recorded = self._tape.ask(
            "display.set_mode", lambda: real(size, flags, depth, *args, **options).get_size()
        )
        if not self._tape.playing:
            return real_pygame.display.get_surface()
        # Without these the viewer's screen has no say in the size, and no vsync limits the speed.
        self._flags, self._depth = flags & ~(real_pygame.FULLSCREEN | real_pygame.RESIZABLE), depth
        return real(recorded, self._flags, depth)

    def follow_size(self) -> None:
        """pygame resizes the screen while it reads events. Do the same in a replay."""
        screen = real_pygame.display.get_surface()
        if screen is not None:
            size = self._tape.ask("screen size", screen.get_size)
            if size != screen.get_size():
                real_pygame.display.set_mode(size, self._flags, self._depth)

    def _toggle_fullscreen(self, real: Function) -> Any:
        result = self._tape.ask("display.toggle_fullscreen", real)
        self.follow_size()
        return result

    def _info(self, real: Function) -> SimpleNamespace:
        def read() -> dict[str, Any]:
            info = real()
            return {name: getattr(info, name) for name in _INFO.split() if hasattr(info, name)}

        return SimpleNamespace(**self._tape.ask("display.Info", read))

    def _keep_size(self, real: Function, window: Any, *args: Any, **options: Any) -> None:
        """A full-screen window has the size of the screen on which it was recorded."""
        real(window, *args, **options)
        size = self._tape.ask("Window.size", lambda: window.size)
        if size != window.size:
            window.set_windowed()
            window.size = size

    def _get_surface(self, real: Function, window: Any) -> Any:
        if window not in self.windows:
            self.windows.append(window)
        return real(window)
