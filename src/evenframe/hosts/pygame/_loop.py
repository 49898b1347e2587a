"""A loop that looks after its pygame window."""

from typing import Any, Literal

from evenframe import _checks as checks
from evenframe._extras import needs_extra
from evenframe._loop.loop import Loop
from evenframe._time.exact import plain

with needs_extra("pygame"):
    import pygame

_UNKNOWN_REFRESH_RATE = 60
_CUT_RATES = (23, 29, 47, 59, 71, 74, 89, 99, 119, 143, 164, 179, 239, 359)


class PygameLoop(Loop):
    """A `Loop` that flips the display, runs at its refresh rate, and rests in the background.

    It takes no events from the queue. The game must read them every frame, as always in pygame.
    A lower frame rate does not slow the game, which takes more ticks in each frame. The `"locked"`
    mode follows its tick rate, and ignores the three caps.

    >>> screen = pygame.display.set_mode((320, 240))
    >>> loop = PygameLoop(tick_rate=30)
    >>> for frame in loop:
    ...     events = pygame.event.get()
    ...     for tick in frame.ticks():
    ...         loop.stop()
    ...     area = screen.fill("navy")  # no flip, and no Clock
    >>> pygame.quit()

    Args:
        tick_rate: Ticks in a game second.
        max_fps: As for `Loop`. `"display"` follows the refresh rate of the window's display, and
            is 60 where that is unknown.
        unfocused_fps: The cap once the window has lost the keyboard, or `None` for no lower cap.
            The default is still fit to watch on a second screen.
        minimized_fps: The same once it is minimised or hidden. The default lets it come back
            within a tenth of a second.
        options: Any other argument of `Loop`. With `pygame.Window`, pass `present=window.flip`.
    """

    __slots__ = (
        "_focused", "_minimized_fps", "_refresh_rate", "_shown", "_size", "_unfocused_fps",
        "_wanted_fps",
    )  # fmt: skip

    def __init__(
        self,
        tick_rate: float = 60,
        *,
        max_fps: float | Literal["display"] | None = "display",
        unfocused_fps: float | None = 30,
        minimized_fps: float | None = 10,
        **options: Any,
    ) -> None:
        self._unfocused_fps = _checked_cap("unfocused_fps", unfocused_fps)
        self._minimized_fps = _checked_cap("minimized_fps", minimized_fps)
        self._refresh_rate = _refresh_rate()
        # `None` until first true: where nothing ever gives the focus, the game must not crawl.
        self._focused: bool | None = None
        self._shown: bool | None = None
        self._size: tuple[int, int] | None = None
        super().__init__(tick_rate, **{"present": _flip, **options})
        self.max_fps = max_fps
        # Not a task, which a change of scene would cancel along with the rest of `tasks()`.
        self._runner.before_frame = self._watch_window

    @property
    def max_fps(self) -> float | None:
        """The cap while the window has the focus. It may be set to `"display"` again."""
        return self._refresh_rate if isinstance(self._wanted_fps, str) else self._wanted_fps

    @max_fps.setter
    def max_fps(self, value: float | Literal["display"] | None) -> None:
        follows = isinstance(value, str) and value == "display"
        self._wanted_fps = "display" if follows else _checked_cap("max_fps", value)
        self._apply_caps()

    def _apply_caps(self) -> None:
        caps = [
            self.max_fps,
            self._unfocused_fps if self._focused is False else None,
            self._minimized_fps if self._shown is False else None,
        ]
        lowest = min((cap for cap in caps if cap is not None), default=None)
        Loop.max_fps.fset(self, lowest)  # type: ignore[attr-defined]

    def _watch_window(self) -> None:
        if not pygame.display.get_init():
            return
        before = self._focused, self._shown, self._refresh_rate, self._size
        if (focused := bool(pygame.key.get_focused())) or self._focused:
            self._focused = focused
        if (shown := pygame.display.get_active()) or self._shown:
            self._shown = shown
        self._refresh_rate = _refresh_rate()
        screen = pygame.display.get_surface()
        self._size = None if screen is None else screen.get_size()
        if before != (self._focused, self._shown, self._refresh_rate, self._size):
            self._apply_caps()
            self.redraw()  # the picture may be gone


def _checked_cap(name: str, value: object) -> float | None:
    hint = "use None for no cap"
    return None if value is None else plain(checks.positive(name, value, hint=hint))


def _flip() -> None:
    if not pygame.display.get_init():  # the last frame may have called pygame.quit()
        return
    if pygame.display.get_surface() is None:
        raise RuntimeError(
            "PygameLoop has no display to flip: call pygame.display.set_mode() before the loop "
            "runs or, with a pygame.Window, write PygameLoop(present=window.flip)"
        )
    pygame.display.flip()


def _refresh_rate() -> int:
    try:
        rate = pygame.display.get_current_refresh_rate()
    except (pygame.error, AttributeError):  # no window yet, or a pygame that is not pygame-ce
        return _UNKNOWN_REFRESH_RATE
    # SDL's rates are whole, and a cap of 59 on a display of 59.94 Hz would skip a frame a second.
    return rate + (rate in _CUT_RATES) if rate > 0 else _UNKNOWN_REFRESH_RATE
