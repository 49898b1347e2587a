"""A camera that pans and zooms. Points of the map and of the screen are both `x + yj`."""

from typing import TypeVar

from evenframe.demo._grid import Array, Grid

SCREEN = (1280, 720)
ZOOMS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
"""Pixels to a cell. They are whole, so that tiles meet without seams."""

_HALF_SCREEN = complex(*SCREEN) / 2
_HALF_CELL = 0.5 + 0.5j  # a cell's point is its middle

P = TypeVar("P", complex, Array)


class Camera:
    """What part of the map is on the screen."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.centre = complex(grid.width - 1, grid.height - 1) / 2
        self.zoom = 16

    @property
    def corner(self) -> complex:
        """The pixel of the whole map that is at the screen's top left."""
        corner = (self.centre + _HALF_CELL) * self.zoom - _HALF_SCREEN
        return complex(round(corner.real), round(corner.imag))

    @property
    def height(self) -> int:
        """How many cells above the ground it would hang to see as much."""
        return SCREEN[0] // 2 // self.zoom

    def to_screen(self, point: P) -> P:
        """Return where a point of the map, or an array of them, is drawn."""
        pixel: P = point * self.zoom + (_HALF_CELL * self.zoom - self.corner)
        return pixel

    def to_map(self, pixel: complex) -> complex:
        """Return the point of the map under a pixel."""
        return (pixel + self.corner) / self.zoom - _HALF_CELL

    def pan(self, pixels: complex) -> None:
        """Move, but no further than to the map's edge."""
        wanted, half = self.centre + pixels / self.zoom, _HALF_SCREEN / self.zoom
        self.centre = complex(
            _within(wanted.real, half.real, self._grid.width),
            _within(wanted.imag, half.imag, self._grid.height),
        )

    def step_zoom(self, steps: int, about: complex = _HALF_SCREEN) -> None:
        """Zoom in, or out if `steps` is negative, keeping what is under one pixel in its place."""
        held = self.to_map(about)
        self.zoom = ZOOMS[min(max(ZOOMS.index(self.zoom) + steps, 0), len(ZOOMS) - 1)]
        self.pan(self.to_screen(held) - about)

    def drift_to(self, point: complex, height: int, share: float) -> None:
        """Take a height, and go a share of the way to a point."""
        self.zoom = min(ZOOMS, key=lambda zoom: abs(SCREEN[0] // 2 // zoom - height))
        self.pan((point - self.centre) * self.zoom * share)


def _within(centre: float, half_view: float, size: int) -> float:
    reach = min(half_view, size / 2)  # a map that is smaller than the view stays in the middle
    return min(max(centre, reach - 0.5), size - reach - 0.5)
