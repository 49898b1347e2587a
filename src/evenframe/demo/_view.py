"""The window, and all that is drawn in it. Drawing reads the colony and never changes it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pygame

from evenframe import Loop
from evenframe.demo._camera import SCREEN, Camera
from evenframe.demo._colony import EARSHOT, Colony
from evenframe.demo._creatures import Creatures
from evenframe.demo._grid import Grid
from evenframe.demo._hud import Hud
from evenframe.demo._scenery import Scenery

_DRIVER = "SDL_VIDEODRIVER"
_CALL_SECONDS = 0.5  # that the ring of an order takes to spread


def has_display() -> bool:
    """Whether a window would be seen. With no display SDL opens one all the same."""
    if sys.platform == "linux" and not any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", _DRIVER))):
        return False  # and SDL's search for one would print errors
    with suppress(pygame.error):
        pygame.display.init()
        return pygame.display.get_driver() not in ("dummy", "offscreen")
    return False


@contextmanager
def open_screen(*, headless: bool) -> Iterator[pygame.Surface]:
    """Open the window. Headless it is only memory, so a frame is still drawn and costs as much."""
    chosen = os.environ.get(_DRIVER)
    try:
        if headless:
            pygame.display.quit()
            os.environ[_DRIVER] = "dummy"
        pygame.display.init()
        if pygame.display.get_driver() == "x11":
            # SDL would show it through OpenGL, which takes half a frame where there is no GPU.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        pygame.font.init()
        pygame.display.set_caption("evenframe demo")
        yield pygame.display.set_mode(SCREEN, depth=32)
    finally:
        pygame.quit()
        os.environ.pop(_DRIVER, None)
        if chosen is not None:
            os.environ[_DRIVER] = chosen


class View:
    """One frame's picture, from the back to the front."""

    def __init__(self, screen: pygame.Surface, loop: Loop, grid: Grid, *, replaying: bool) -> None:
        self.camera = Camera(grid)
        self._screen = screen
        self._loop = loop
        self._scenery = Scenery(grid)
        self._creatures = Creatures(screen)
        self.hud = Hud(loop, replaying=replaying)

    def draw(self, colony: Colony, alpha: float) -> None:
        """Draw the colony `alpha` of the way between its last two ticks."""
        self._scenery.draw(self._screen, self.camera)
        self._draw_order(colony, alpha)
        self._creatures.draw(self._screen, self.camera, colony, alpha)
        self.hud.draw(self._screen, colony)

    def _draw_order(self, colony: Colony, alpha: float) -> None:
        if colony.last_order is None:
            return
        order, given_at = colony.last_order
        spread = (self._loop.time + alpha / self._loop.tick_rate - given_at) / _CALL_SECONDS
        if spread < 1:
            at = self.camera.to_screen(complex(order.x, order.y))
            radius = EARSHOT * self.camera.zoom * spread**0.5
            pygame.draw.circle(self._screen, "#ff5a26", (at.real, at.imag), radius, 3)
