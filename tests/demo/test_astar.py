import heapq
import math

import numpy as np
import pytest

from evenframe.demo._astar import CELLS_A_STEP, Pathfinder
from evenframe.demo._grid import BUILDING, PAVING, Grid
from evenframe.demo._town import generate_town


def grid_of(*rows):
    return Grid(np.array([list(row.encode()) for row in rows], np.uint8))


def finish(search):
    steps = 0
    try:
        while True:
            steps += 1
            next(search)
    except StopIteration as end:
        return end.value, steps


def dijkstra(walkable, start):
    free = {(int(x), int(y)) for y, x in np.argwhere(walkable)}
    lengths, frontier = {}, [(0.0, start)]
    while frontier:
        length, (x, y) = heapq.heappop(frontier)
        if (x, y) not in lengths:
            lengths[x, y] = length
            for dx, dy in np.ndindex(3, 3):
                to_x, to_y = x + dx - 1, y + dy - 1
                if {(to_x, to_y), (to_x, y), (x, to_y)} <= free:
                    heapq.heappush(frontier, (length + math.hypot(dx - 1, dy - 1), (to_x, to_y)))
    return lengths


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", range(4))
def test_routes_are_as_short_as_dijkstras_and_stay_out_of_walls(seed):
    walls = np.random.default_rng(seed).random((17, 23)) < 0.3
    walls[7:10, 9:13] = False
    grid = Grid(np.where(walls, BUILDING, PAVING))
    finder, lengths = Pathfinder(grid), dijkstra(grid.walkable, (10, 8))
    assert 50 < len(lengths) < grid.walkable.sum()
    for y, x in np.ndindex(walls.shape):
        route, _ = finish(finder.find_path((10, 8), (x, y)))
        assert (route is not None) == ((x, y) in lengths)
        if route is not None:
            assert route.length == pytest.approx(lengths[x, y])
            assert route.points[[0, -1]] == pytest.approx([10 + 8j, complex(x, y)])
            cells = route.points.round()
            assert grid.walkable[cells.imag.astype(int), cells.real.astype(int)].all()


def test_no_corner_is_cut():
    assert finish(Pathfinder(grid_of(".@", "..")).find_path((0, 0), (1, 1)))[0].length == 2
    assert finish(Pathfinder(grid_of(".@", "@.")).find_path((0, 0), (1, 1)))[0] is None


def test_an_unreachable_goal_takes_one_step():
    grid = grid_of(*["." * 98 + "@."] * 100)
    assert finish(Pathfinder(grid).find_path((0, 0), (99, 99))) == (None, 1)


def test_a_search_gives_up_when_its_patience_ends():
    finder = Pathfinder(grid_of("." * 1000))
    assert finish(finder.find_path((0, 0), (999, 0), 3 * CELLS_A_STEP)) == (None, 4)
    assert finish(finder.find_path((0, 0), (999, 0)))[0].length == 999


def test_interleaved_and_abandoned_searches_do_not_disturb_each_other():
    finder = Pathfinder(grid_of("." * 500))
    first, second, abandoned = (finder.find_path((x, 0), (499 - x, 0)) for x in (0, 499, 100))
    for search in (abandoned, first, second):
        next(search)
    abandoned.close()
    assert finish(finder.find_path((400, 0), (0, 0)))[0].length == 400
    assert [finish(search)[0].length for search in (first, second)] == [499, 499]


@pytest.mark.slow
def test_a_town_depends_on_its_seed_alone_and_has_places_out_of_reach():
    town = generate_town(1, 100)
    assert np.array_equal(town.terrain, generate_town(1, 200).terrain)
    assert not np.array_equal(town.terrain, generate_town(2, 100).terrain)
    sizes = np.sort(np.bincount(town.region[town.walkable]))
    assert sizes[-1] > 0.9 * sizes.sum()
    assert sizes[-2] > 30
