"""A*, written as a generator so that it can be a job: every `yield` ends a short step.

It is `@resumable`, so a saved search goes on from the step that it had reached.
"""

import math
from collections.abc import Generator
from heapq import heappop, heappush
from mmap import mmap
from typing import NamedTuple

import numpy as np

from evenframe.demo._grid import Array, Cell, Grid
from evenframe.saving import resumable

CELLS_A_STEP = 64
"""About 100 microseconds. A step is a count and never a time, so a replay can repeat it."""

_STRAIGHT, _DIAGONAL = 2378, 3363  # 1 to the root of 2 within 1e-7; whole costs tie exactly
_MOVES = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
_BITS = 24  # enough for a cell's number, and for an estimate on the largest map
_DEARER_THAN_ANY_PATH = 2**35


class Route(NamedTuple):
    """A shortest path."""

    points: Array
    """From start to goal as `x + yj`, evenly spaced and about one cell apart."""
    length: float


class _Board:
    """One search's notes on every cell. Boards are reused, so no step allocates or frees much."""

    def __init__(self, cells: int) -> None:
        # Mapped memory starts as zeros and is paid for a page at a time, as it is first used.
        self.cost = memoryview(mmap(-1, 8 * cells)).cast("q")
        self.came_from = memoryview(mmap(-1, 4 * cells)).cast("i")
        # Each search counts its costs from a lower zero, so old notes lose without being wiped.
        self.zero = 0

    def __getstate__(self) -> tuple[int, Array, Array, Array]:
        """A save holds only the notes of the search that has the board now."""
        cost = np.asarray(self.cost)
        noted = np.flatnonzero(cost < self.zero + _DEARER_THAN_ANY_PATH - 1)
        return len(cost), noted, cost[noted] - self.zero, np.asarray(self.came_from)[noted]

    def __setstate__(self, state: tuple[int, Array, Array, Array]) -> None:
        cells, noted, cost, came_from = state
        _Board.__init__(self, cells)
        self.zero = -_DEARER_THAN_ANY_PATH
        np.asarray(self.cost)[noted] = cost + self.zero
        np.asarray(self.came_from)[noted] = came_from


class Pathfinder:
    """Finds paths with eight neighbours, diagonals that cost the root of 2, and no corner cut."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._boards: list[_Board] = []
        height, width = grid.height, grid.width
        padded = np.pad(grid.walkable, 1)

        def free(dx: int, dy: int) -> Array:
            return padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

        exits = np.zeros((height, width), np.uint8)  # one bit for each move that a cell allows
        for bit, (dx, dy) in enumerate(_MOVES):
            exits[free(dx, dy) & free(dx, 0) & free(0, dy)] |= 1 << bit
        self._exits = exits.tobytes()
        moves = [(dy * width + dx, _DIAGONAL if dx and dy else _STRAIGHT) for dx, dy in _MOVES]
        self._moves = [
            tuple(move for bit, move in enumerate(moves) if allowed >> bit & 1)
            for allowed in range(256)
        ]

    @resumable
    def find_path(
        self, start: Cell, goal: Cell, patience: float = math.inf
    ) -> Generator[None, None, Route | None]:
        """Return a shortest route, or `None` if there is none within `patience` cells visited."""
        if not self._grid.connects(start, goal):
            return None
        width = self._grid.width
        first, last = start[1] * width + start[0], goal[1] * width + goal[0]
        board = self._boards.pop() if self._boards else _Board(len(self._exits))
        try:
            board.zero -= _DEARER_THAN_ANY_PATH
            board.cost[first] = board.zero
            # Total, estimate and cell are packed in one integer: a heap of tuples would be slower,
            # and would wake the garbage collector.
            frontier, visited = [first], 0
            while visited < patience:
                if self._visit_some(board, frontier, last):
                    break
                visited += CELLS_A_STEP
                yield
            else:
                return None
            cells = [last]
            while cells[-1] != first:
                cells.append(board.came_from[cells[-1]])
                if len(cells) % (10 * CELLS_A_STEP) == 0:
                    yield
            yield
            return _route_through(np.array(cells[::-1]), width)
        finally:  # also when the job is cancelled
            self._boards.append(board)

    def _visit_some(self, board: _Board, frontier: list[int], last: int) -> bool:
        """Do one step of a search, and return whether it has reached the last cell."""
        cost, came_from, zero = board.cost, board.came_from, board.zero
        moves, exits, width = self._moves, self._exits, self._grid.width
        goal_y, goal_x = divmod(last, width)
        low_bits = (1 << _BITS) - 1
        for _ in range(CELLS_A_STEP):
            cell = heappop(frontier) & low_bits
            if cell == last:
                return True
            so_far = cost[cell]
            if so_far < zero:
                continue
            cost[cell] = zero - 1  # done: nothing beats this, and stale entries see it
            for offset, price in moves[exits[cell]]:
                near, through = cell + offset, so_far + price
                if through < cost[near]:
                    cost[near], came_from[near] = through, cell
                    dx, dy = abs(near % width - goal_x), abs(near // width - goal_y)
                    if dx < dy:
                        dx, dy = dy, dx
                    estimate = dx * _STRAIGHT + dy * (_DIAGONAL - _STRAIGHT)
                    total = through - zero + estimate
                    heappush(frontier, (total << _BITS | estimate) << _BITS | near)
        return False


def _route_through(cells: Array, width: int) -> Route:
    """Space points evenly along a path, so that diagonals are walked no faster than the rest."""
    x, y = cells % width, cells // width
    along = np.zeros(len(cells))
    np.sqrt((x[1:] - x[:-1]) ** 2 + (y[1:] - y[:-1]) ** 2).cumsum(out=along[1:])
    length = float(along[-1])
    gaps = max(1, math.ceil(length))
    points = np.interp(np.arange(gaps + 1) * (length / gaps), along, x + 1j * y)
    return Route(points.astype(np.complex64), length)
