"""The places that agents wander between, and the routes between them that all may use.

A* in Python finds some thousands of short paths a second, and a large colony starts ten times as
many journeys. So a few agents scout new routes, and the others follow the ones found lately.
"""

import numpy as np

from evenframe.demo._grid import Array, Cell, Grid
from evenframe.demo._walkers import LEG

NOWHERE = -1
_ROUTES_A_PLACE = 4


class Places:
    """One random walkable cell in each block of the map. A place is a number."""

    def __init__(self, grid: Grid, random: np.random.Generator) -> None:
        self._random = random
        self._block = block = 6 if grid.walkable.sum() > 1000 else 1
        lots = (1 + random.random(grid.walkable.shape, np.float32)) * grid.walkable
        lots = np.pad(lots, [(0, -grid.height % block), (0, -grid.width % block)])
        down, across = lots.shape[0] // block, lots.shape[1] // block
        lots = lots.reshape(down, block, across, block).swapaxes(1, 2).reshape(down, across, -1)
        rows, columns = np.nonzero(lots.any(axis=2))
        dy, dx = np.divmod(lots.argmax(axis=2)[rows, columns], block)
        self._x, self._y = columns * block + dx, rows * block + dy
        self.count = len(rows)
        self.points = (self._x + 1j * self._y).astype(np.complex64)
        self._in_block = np.full((down, across), NOWHERE)
        self._in_block[rows, columns] = np.arange(self.count)

        region = grid.region[self._y, self._x]
        company = np.bincount(region)[region]
        self._homes = np.flatnonzero(company * 10 >= company.max())

        self.routes_found = np.zeros(self.count, np.int64)
        self._legs = np.full((self.count, _ROUTES_A_PLACE, LEG), 0, np.complex64)
        self._ends = np.zeros((self.count, _ROUTES_A_PLACE), np.float32)
        self._leads_to = np.zeros((self.count, _ROUTES_A_PLACE), np.intp)

    def cell(self, place: int) -> Cell:
        """Return the cell of a place."""
        return int(self._x[place]), int(self._y[place])

    def homes(self, count: int) -> Array:
        """Draw places to start from. None is shut in a yard, though a goal may be."""
        return self._random.choice(self._homes, count)

    def around(self, points: Array, blocks: Array) -> Array:
        """Draw a place within some blocks of each point, or `NOWHERE` if its block has none."""
        down, across = self._in_block.shape
        dx, dy = self._random.integers(-blocks, blocks + 1, (2, len(points)))
        x = np.clip(points.real.astype(np.intp) // self._block + dx, 0, across - 1)
        y = np.clip(points.imag.astype(np.intp) // self._block + dy, 0, down - 1)
        places: Array = self._in_block[y, x]
        return places

    def share(self, start: int, goal: int, points: Array) -> None:
        """Keep a short route at both of its ends, in place of the oldest one there."""
        if len(points) > LEG:
            return
        for here, there, way in ((start, goal, points), (goal, start, points[::-1])):
            slot = self.routes_found[here] % _ROUTES_A_PLACE
            self._legs[here, slot, : len(way)] = way
            self._ends[here, slot] = len(way) - 1
            self._leads_to[here, slot] = there
            self.routes_found[here] += 1

    def draw_routes(self, places: Array) -> tuple[Array, Array, Array]:
        """Draw a known route from each place: its points, its last point's index, its goal."""
        slots = self._random.integers(np.minimum(self.routes_found[places], _ROUTES_A_PLACE))
        return self._legs[places, slots], self._ends[places, slots], self._leads_to[places, slots]
