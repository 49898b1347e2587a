import math

import numpy as np
import pytest

from evenframe import Loop
from evenframe.demo._colony import EARSHOT, THINK_TICKS, TICK_RATE, Colony, Look, Order, SwitchLoop
from evenframe.demo._grid import BUILDING, PAVING, Grid
from evenframe.demo._movingai import Journey
from evenframe.demo._searches import Errand
from evenframe.demo._town import generate_town

TOWN = generate_town(0, 1)
FIELD = Grid(np.full((60, 200), PAVING))


class Run:
    """A colony whose jobs get a count of steps on each tick."""

    def __init__(self, grid=TOWN, agents=300, journeys=(), seed=0, steps=100):
        self.loop = Loop(TICK_RATE, mode="unpaced")
        self.loop.jobs.steps_per_tick = steps
        self.colony = Colony(self.loop, grid, journeys, agents, seed)
        self.walkers = self.colony.walkers

    def ticks(self, count, *inputs):
        for value in inputs:
            self.loop.inputs.push(value)
        for _ in range(count):
            frame = self.loop.advance(seconds=1 / TICK_RATE)
            for tick in frame.ticks():
                self.colony.obey(tick.inputs)
            frame.finish()
        return self


@pytest.mark.slow
def test_the_same_seed_gives_the_same_colony_and_another_does_not():
    first, again, other = (Run(seed=seed).ticks(40).walkers.position for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.slow
def test_most_agents_move_though_few_search_and_some_goals_are_out_of_reach():
    run = Run(Grid(TOWN.terrain[:70, 230:]), agents=5000).ticks(90)
    assert run.walkers.moving().mean() > 0.85
    assert 0 < run.colony.searches.given_up < run.colony.searches.found < 500


@pytest.mark.slow
def test_wanderers_get_going_though_a_scenario_takes_most_of_little_time():
    rows = [Journey((0, 0), (159, 80), 0)] * 60
    run = Run(Grid(TOWN.terrain[:90, :160]), agents=1500, journeys=rows, steps=12).ticks(150)
    assert run.colony.searches.waiting(Errand.SCENARIO) > 10
    assert run.walkers.moving().mean() > 0.45  # 0.37 if their first routes are of the usual length


@pytest.mark.slow
def test_agents_keep_out_of_walls_and_never_jump():
    run = Run(Grid(TOWN.terrain[60:110, 130:190]), agents=200)
    everyone = np.arange(200)
    for tick in range(200):
        before = run.walkers.shown(everyone, 1.0)
        run.ticks(1, *[Order(30, 25)] * (tick == 100))
        assert run.walkers.shown(everyone, 0.0) == pytest.approx(before, abs=1e-4)
        assert np.abs(run.walkers.position - before).max() < 1
        leeway = 0.1 * np.array([[1], [-1], [1j], [-1j]])  # it may brush a corner
        cells = (run.walkers.position + leeway).round()
        y, x = cells.imag.astype(int), cells.real.astype(int)
        assert run.colony.grid.walkable[y, x].any(axis=0).all()


@pytest.mark.slow
def test_a_scenario_row_is_an_agents_first_journey_however_long():
    run = Run(FIELD, agents=1, journeys=[Journey((0, 0), (150, 50), 0)])
    while not run.colony.scenario_answered:
        run.ticks(1)
    assert run.colony.scenario_lengths == [pytest.approx(100 + 50 * math.sqrt(2))]
    began = run.loop.time
    while run.walkers.moving()[0]:
        run.ticks(1)
    assert abs(run.walkers.position[0] - (150 + 50j)) < 0.4
    seconds = run.colony.scenario_lengths[0] / run.walkers.speed[0]
    assert run.loop.time - began == pytest.approx(seconds, abs=0.2)


def test_every_row_is_answered_with_fewer_agents_than_rows_or_no_way_through():
    terrain = np.full((3, 9), PAVING)
    terrain[:, 7] = BUILDING
    rows = [Journey((0, 1), (x, 1), x) for x in (0, 1, 2, 3, 8)]
    colony = Run(Grid(terrain), agents=2, journeys=rows).ticks(THINK_TICKS + 2).colony
    assert (colony.scenario_lengths, colony.scenario_answered) == ([0, 1, 2, 3, None], 5)


@pytest.mark.slow
def test_an_order_gathers_those_in_earshot_and_then_lets_them_go():
    run = Run(FIELD).ticks(30)
    heard = np.abs(run.walkers.position - (100 + 30j)) <= EARSHOT
    run.ticks(1, Order(100, 30))
    assert np.array_equal(run.colony.errand == Errand.ORDER, heard)
    assert heard.sum() > 5
    while (run.colony.waiting | run.walkers.moving())[heard].any() and run.loop.time < 4.5:
        run.ticks(1)
    assert np.median(np.abs(run.walkers.position[heard] - (100 + 30j))) < 2
    assert (run.ticks(150).colony.errand == Errand.WANDER).all()


@pytest.mark.slow
@pytest.mark.parametrize("order", [Order(-5, -5), Order(10**6, 0), Order(199, 59)])
def test_an_order_at_or_beyond_the_edge_does_no_harm(order):
    run = Run(FIELD).ticks(5).ticks(200, order)
    assert run.walkers.moving().mean() > 0.8


@pytest.mark.slow
def test_orders_go_ahead_of_scenario_rows_and_those_ahead_of_wandering():
    rows = [Journey((190, y % 60), (180, y % 60), 10) for y in range(600)]
    run = Run(FIELD, agents=4000, journeys=rows, steps=0).ticks(THINK_TICKS, Order(50, 30))
    searches, ordered = run.colony.searches, run.colony.searches.waiting(Errand.ORDER)
    assert ordered > 100
    run.loop.jobs.steps_per_tick = 50
    while searches.waiting(Errand.ORDER):
        run.ticks(1)
    assert run.colony.scenario_answered < ordered / 4
    while searches.waiting(Errand.SCENARIO):
        run.ticks(1)
    assert 0 < searches.found - ordered - len(rows) < len(rows) / 4  # wandering does not starve


@pytest.mark.slow
def test_detail_follows_the_camera():
    run = Run(agents=2000)
    for look in (Look(20, 20, 40), Look(300, 160, 40)):
        run.ticks(17, look)
        distance = np.abs(run.walkers.position - complex(look.x, look.y))
        levels = run.colony.detail.level_of(np.arange(2000))
        assert set(levels[distance < 45]) == {0}
        assert set(levels[distance > 290]) == {3}
    assert run.ticks(17, Look(300, 160, 640)).colony.detail.counts == [0, 0, 0, 2000]


@pytest.mark.slow
def test_the_usual_loop_is_the_same_game_with_all_thinking_on_one_tick():
    run = Run(FIELD).ticks(30).ticks(5, SwitchLoop())
    found = [run.ticks(1).colony.searches.found for _ in range(20 * THINK_TICKS + 1)]
    assert len(set(np.flatnonzero(np.diff(found)) % THINK_TICKS)) == 1
    assert run.loop.jobs.pending == 0
    assert run.walkers.moving().mean() > 0.8
    run.ticks(1, SwitchLoop())
    found = [run.ticks(1).colony.searches.found for _ in range(20 * THINK_TICKS + 1)]
    assert len(set(np.flatnonzero(np.diff(found)) % THINK_TICKS)) == THINK_TICKS


def test_a_map_of_one_cell_runs():
    run = Run(Grid(np.full((1, 1), PAVING)), agents=3).ticks(40, Order(0, 0))
    assert np.abs(run.walkers.position).max() < 0.5
