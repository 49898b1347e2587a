"""What each cell of a map looks like."""

from random import Random

import numpy as np
import pygame

from evenframe.demo import _grid as kinds
from evenframe.demo._grid import Array, Grid, label_regions

SIZE = 48
"""Tiles are painted at this many pixels, and scaled down for each zoom."""

NORTH, EAST, SOUTH, WEST = 1, 2, 4, 8
NIGHT = "#1b2130"

_GROUND = {
    kinds.PAVING: "#dccfb4",
    kinds.GRASS: "#93c173",
    kinds.FLOWERS: "#93c173",
    kinds.TREE: "#93c173",
    kinds.HEDGE: "#3f7d4a",
    kinds.SWAMP: "#7f9c6b",
    kinds.FIELD: "#d9bb66",
    kinds.WATER: "#62a9d4",
    kinds.BRIDGE: "#b98f62",
    kinds.OUTSIDE: NIGHT,
}
_ROOFS = ("#c4664f", "#d08a56", "#6f84a3", "#a8594f")
_SIDES = {  # a strip along each side of a tile
    NORTH: (0, 0, SIZE, 4),
    EAST: (SIZE - 4, 0, 4, SIZE),
    SOUTH: (0, SIZE - 4, SIZE, 4),
    WEST: (0, 0, 4, SIZE),
}


def paint_tiles(grid: Grid) -> tuple[Array, list[pygame.Surface]]:
    """Return the number of each cell's tile, and the tiles. Cells that look alike share one."""
    terrain = grid.terrain
    building = terrain == kinds.BUILDING
    edges = np.zeros(terrain.shape, np.int32)  # the sides on which a cell meets something else
    shade = np.zeros(terrain.shape, np.int32)
    around, tall = np.pad(terrain, 1, mode="edge"), np.pad(building, 2, mode="edge")
    edges += NORTH * (terrain != around[:-2, 1:-1]) + SOUTH * (terrain != around[2:, 1:-1])
    edges += WEST * (terrain != around[1:-1, :-2]) + EAST * (terrain != around[1:-1, 2:])
    edges *= np.isin(terrain, (kinds.BUILDING, kinds.WATER, kinds.HEDGE, kinds.BRIDGE))
    shade += ~building & tall[2:-2, 1:-3]  # the sun is in the west
    shade += building & tall[3:-1, 2:-2] & ~tall[4:, 2:-2]  # the slope of roof above a wall
    variety = np.random.default_rng(0).integers(4, size=terrain.shape, dtype=np.int32)
    roof = label_regions(building) * 7 // 3 % len(_ROOFS)
    fields = (terrain, edges, shade, variety, roof)
    shape = (128, 16, 2, 4, len(_ROOFS))
    look = np.ravel_multi_index(fields, shape)
    used = np.flatnonzero(np.bincount(look.ravel()))
    tiles = [_paint(*map(int, np.unravel_index(one, shape))) for one in used]
    return np.searchsorted(used, look).astype(np.int16), tiles


def _paint(kind: int, edges: int, shade: int, variety: int, roof: int) -> pygame.Surface:
    tile = pygame.Surface((SIZE, SIZE), depth=32)
    if kind == kinds.BUILDING:
        _building(tile, pygame.Color(_ROOFS[roof]), edges, shade, variety)
        return tile
    _ground(tile, kind, edges, Random(variety))
    if shade:
        tile.fill((205, 205, 220), (0, 0, SIZE // 3, SIZE), pygame.BLEND_MULT)
    return tile


def _ground(tile: pygame.Surface, kind: int, edges: int, random: Random) -> None:
    colour = pygame.Color(_GROUND[kind])
    dark, light = colour.lerp("black", 0.08), colour.lerp("white", 0.2)
    spots = [(random.randint(7, SIZE - 12), random.randint(7, SIZE - 10)) for _ in range(4)]
    tile.fill(colour)
    if kind == kinds.PAVING:
        for x, y in spots[:3]:
            pygame.draw.rect(tile, colour.lerp(dark, 0.6), (x, y, 11, 7), border_radius=3)
    elif kind in (kinds.GRASS, kinds.SWAMP):
        for x, y in spots[:2]:
            pygame.draw.lines(tile, dark, False, [(x - 4, y), (x, y + 6), (x + 4, y)], 3)
    elif kind == kinds.FLOWERS:
        petals = random.choice(["#fff6e8", "#f7b6c8", "#ffe58a"])
        for spot in spots:
            pygame.draw.circle(tile, petals, spot, 4)
            pygame.draw.circle(tile, "#e9a23b", spot, 1)
    elif kind == kinds.TREE:
        leaves = pygame.Color("#3f8a52").lerp("#6fa03f", random.random())
        pygame.draw.ellipse(tile, colour.lerp("black", 0.22), (10, 33, 37, 14))
        tile.fill("#7a5538", (21, 32, 7, 11))
        pygame.draw.circle(tile, leaves.lerp("black", 0.2), (24, 19), 19)
        pygame.draw.circle(tile, leaves, (21, 16), 15)
        pygame.draw.circle(tile, leaves.lerp("white", 0.18), (17, 12), 6)
    elif kind == kinds.FIELD:
        for y in range(4, SIZE, 16):
            tile.fill(dark, (0, y, SIZE, 6))
    elif kind == kinds.WATER:
        x, y = spots[0]
        pygame.draw.line(tile, light, (x - 6, y), (x + 8, y), 3)
        _outline(tile, edges, colour.lerp("white", 0.5))
    elif kind == kinds.BRIDGE:
        for x in range(0, SIZE, 12):
            tile.fill(dark, (x, 0, 3, SIZE))
        _outline(tile, edges & (NORTH | SOUTH), colour.lerp("black", 0.4))
    elif kind == kinds.HEDGE:
        for spot in spots:
            pygame.draw.circle(tile, colour.lerp("#8fc46a", 0.25), spot, 7)
        _outline(tile, edges, colour.lerp("black", 0.25))


def _building(
    tile: pygame.Surface, roof: pygame.Color, edges: int, shade: int, variety: int
) -> None:
    eaves = roof.lerp("black", 0.35)
    if edges & SOUTH:  # seen from the south, the last row of a building is its wall
        tile.fill("#f6ead2")
        if variety == 0:
            pygame.draw.rect(tile, "#80573a", (14, 18, 21, 40), border_radius=9)
        else:
            tile.fill("#8a6b4f", (13, 16, 22, 20))
            tile.fill("#ffe9a3" if variety == 1 else "#9fcbe0", (16, 19, 16, 14))
        _outline(tile, edges & ~NORTH, pygame.Color("#a8957a"))
        tile.fill(eaves, (0, 0, SIZE, 8))
        return
    colour = roof.lerp("black", 0.14) if shade else roof
    tile.fill(colour)
    for y in range(13, SIZE, 16):
        tile.fill(colour.lerp("black", 0.09), (0, y, SIZE, 3))
    if variety == 0 and edges == NORTH:
        tile.fill("#e3d5bd", (16, 12, 16, 24))
        tile.fill("#4a3b36", (16, 12, 16, 8))
    _outline(tile, edges, eaves)


def _outline(tile: pygame.Surface, edges: int, colour: pygame.Color) -> None:
    for side, strip in _SIDES.items():
        if edges & side:
            tile.fill(colour, strip)
