"""The map: which cells can be walked, and which can reach each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Cell = tuple[int, int]

PAVING, GRASS, SWAMP, BUILDING, OUTSIDE, TREE, WATER = b".GS@OTW"  # the Moving AI letters
BRIDGE, FLOWERS, FIELD, HEDGE = b"=*,#"  # only in generated towns
WALKABLE = (PAVING, GRASS, SWAMP, BRIDGE, FLOWERS, FIELD)
_NEAR = 12  # cells


class Grid:
    """A map of letters, indexed `[y, x]`."""

    def __init__(self, terrain: Array, scaled_from: tuple[int, int] | None = None) -> None:
        self.terrain = terrain
        self.scaled_from = scaled_from
        self.height, self.width = terrain.shape
        self.walkable = np.isin(terrain, WALKABLE)
        # A search for a goal that cannot be reached visits everything that can. Knowing the
        # regions answers it at once. With no corner cut, diagonal steps join no two regions.
        self.region = label_regions(self.walkable)

    def scaled(self, width: int, height: int) -> "Grid":
        """Return the map at another size. Each cell takes the letter under its top left corner."""
        ys, xs = np.arange(height) * self.height // height, np.arange(width) * self.width // width
        return Grid(self.terrain[np.ix_(ys, xs)], (self.width, self.height))

    def connects(self, start: Cell, goal: Cell) -> bool:
        """Whether there is a path between two cells of the map."""
        return bool(self.region[start[::-1]] == self.region[goal[::-1]] != 0)

    def walkable_near(self, cell: Cell, count: int) -> list[Cell]:
        """Return up to `count` walkable cells round any cell, the nearest first."""
        x, y = cell
        ys, xs = np.mgrid[y - _NEAR : y + _NEAR + 1, x - _NEAR : x + _NEAR + 1].reshape(2, -1)
        free = (xs >= 0) & (xs < self.width) & (ys >= 0) & (ys < self.height)
        free[free] = self.walkable[ys[free], xs[free]]
        xs, ys = xs[free], ys[free]
        nearest = np.argsort((xs - x) ** 2 + (ys - y) ** 2, kind="stable")[:count]
        return list(zip(xs[nearest].tolist(), ys[nearest].tolist(), strict=True))


def label_regions(mask: Array) -> Array:
    """Give each patch of true cells that share edges its own number, and the other cells 0."""
    begins = mask.copy()
    begins[:, 1:] &= ~mask[:, :-1]
    run = np.cumsum(begins, dtype=np.int32).reshape(mask.shape) * mask  # stretches within a row
    touch = mask[1:] & mask[:-1] & (begins[1:] | begins[:-1])
    upper, lower = run[:-1][touch], run[1:][touch]
    root = np.arange(run.max() + 1, dtype=np.int32)
    while (apart := root[upper] != root[lower]).any():  # union-find, on all pairs at once
        a, b = root[upper[apart]], root[lower[apart]]
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while (root[root] != root).any():
            root = root[root]
    labels: Array = root[run]
    return labels
