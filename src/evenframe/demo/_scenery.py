"""Draws the map. Only what is on the screen is ever put together, so any size of map will do."""

import numpy as np
import pygame

from evenframe.demo._camera import SCREEN, ZOOMS, Camera
from evenframe.demo._grid import Array, Grid
from evenframe.demo._tiles import NIGHT, paint_tiles


class Scenery:
    """The tiles at every zoom, and the picture that they last made."""

    def __init__(self, grid: Grid) -> None:
        self._tile_of, tiles = paint_tiles(grid)
        self._pixel_rows = {zoom: _pixel_rows(tiles, zoom) for zoom in ZOOMS}
        spare = 2 * max(ZOOMS)
        self._picture = pygame.Surface((SCREEN[0] + spare, SCREEN[1] + spare), depth=32)
        self._pictured = (0, pygame.Rect())

    def draw(self, screen: pygame.Surface, camera: Camera) -> None:
        """Fill the screen with the camera's view of the map."""
        zoom, left, top = camera.zoom, int(camera.corner.real), int(camera.corner.imag)
        cells = pygame.Rect(left // zoom, top // zoom, SCREEN[0] // zoom + 2, SCREEN[1] // zoom + 2)
        cells = cells.clip((0, 0), self._tile_of.shape[::-1])
        if (zoom, cells) != self._pictured:
            self._assemble(zoom, cells)
        area = pygame.Rect(cells.x * zoom - left, cells.y * zoom - top, *cells.size)
        area.size = (cells.width * zoom, cells.height * zoom)
        if not area.contains(screen.get_rect()):
            screen.fill(NIGHT)
        screen.blit(self._picture, area, ((0, 0), area.size))

    def _assemble(self, zoom: int, cells: pygame.Rect) -> None:
        """Copy one row of pixels of all tiles at once: a blit a tile would take several frames."""
        tiles = self._tile_of[cells.top : cells.bottom, cells.left : cells.right].astype(np.intp)
        pixels = pygame.surfarray.pixels2d(self._picture).T
        for y, row in enumerate(self._pixel_rows[zoom]):
            strips = row.take(tiles, axis=0).reshape(cells.height, -1)
            pixels[y : cells.height * zoom : zoom, : cells.width * zoom] = strips
        self._pictured = (zoom, cells)


def _pixel_rows(tiles: list[pygame.Surface], zoom: int) -> Array:
    """Return the tiles at one zoom, indexed `[y, tile, x]`."""
    scaled = [pygame.transform.smoothscale(tile, (zoom, zoom)) for tile in tiles]
    pixels = np.array([pygame.surfarray.array2d(tile) for tile in scaled], np.uint32)
    return pixels.transpose(2, 0, 1).copy()
