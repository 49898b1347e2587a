"""The castle, from a map that you can edit in Tiled. It never changes, so it is an asset."""

import math
from itertools import product
from pathlib import Path

import networkx
import pytmx
from pymunk import Vec2d

TILE = 48
MAP = Path(__file__).with_name("castle.tmx")


class Level:
    def __init__(self) -> None:
        self.map = pytmx.load_pygame(str(MAP))
        self.size = self.map.width * TILE, self.map.height * TILE
        self.ways = networkx.grid_2d_graph(self.map.width, self.map.height)
        for block in self.map.get_layer_by_name("blocks"):
            columns = range(int(block.x // TILE), math.ceil((block.x + block.width) / TILE))
            rows = range(int(block.y // TILE), math.ceil((block.y + block.height) / TILE))
            self.ways.remove_nodes_from(product(columns, rows))
        for (x, y), side in product(list(self.ways), (-1, 1)):
            if all(tile in self.ways for tile in ((x + side, y), (x, y + 1), (x + side, y + 1))):
                self.ways.add_edge((x, y), (x + side, y + 1), weight=1.4)  # a diagonal step

    def things(self, kind: str) -> list[pytmx.TiledObject]:
        return [thing for thing in self.map.objects if thing.type == kind]

    def places(self, kind: str) -> list[Vec2d]:
        return [Vec2d(thing.x, thing.y) for thing in self.things(kind)]


def centre(tile: tuple[int, int]) -> Vec2d:
    return Vec2d(tile[0] + 0.5, tile[1] + 0.5) * TILE


def find_path(level: Level, start: Vec2d, goal: Vec2d) -> list[Vec2d]:
    """Return the places to walk through. It has no `yield`, so it runs with preempt=True."""
    first = min(level.ways, key=lambda tile: centre(tile).get_distance(start))
    last = min(level.ways, key=lambda tile: centre(tile).get_distance(goal))
    tiles = networkx.astar_path(level.ways, first, last, heuristic=math.dist)
    return [centre(tile) for tile in tiles[1:]]
