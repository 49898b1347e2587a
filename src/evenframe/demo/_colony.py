"""The simulation. It changes only in ticks, and hears of the player only through their inputs."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from evenframe import Loop, saving
from evenframe.crowd import Crowd
from evenframe.demo._astar import Route
from evenframe.demo._grid import Array, Grid
from evenframe.demo._movingai import Journey
from evenframe.demo._places import NOWHERE, Places
from evenframe.demo._searches import Errand, Searches
from evenframe.demo._walkers import Walkers
from evenframe.lod import Detail, Level

TICK_RATE = 30
THINK_TICKS = 15
EARSHOT = 14
"""An order is heard this many cells away."""

_MOST_ORDERED = 200
_SCOUT_EVERY = 2.0  # seconds, for each place
_MOST_SCOUTS = 300  # that wait at once; beyond half, only places with no route yet send one
_NEAR, _FAR, _FAR_SHARE = 3, 16, 0.03  # how many blocks away a goal is, and how often far
_HURRY = {Errand.WANDER: 1.0, Errand.SCENARIO: 1.5, Errand.ORDER: 2.5}
_LINGER = 2.5  # seconds at the end of an order
_LEVELS = [  # by distance from the camera, in cells
    Level(ticks=1, below=64, cap=5000, sheds=False),
    Level(ticks=2, below=128),
    Level(ticks=4, below=256),
    Level(ticks=8),
]

# A game in a folder of its own needs no such line. A save may name these modules, and no others.
saving.allow(
    *(f"evenframe.demo._{name}" for name in ("astar", "colony", "places", "searches", "walkers"))
)


@dataclass(frozen=True)
class Order:
    """Input: those near a cell are to gather there."""

    x: int
    y: int


@dataclass(frozen=True)
class Look:
    """Input: the camera has moved. It steers detail, so it is part of the simulation."""

    x: int
    y: int
    height: int


@dataclass(frozen=True)
class SwitchLoop:
    """Input: change from even frames to the usual loop, or back."""


class Colony:
    """Agents that wander between places, walk a scenario's rows, and obey orders."""

    def __init__(
        self, loop: Loop, grid: Grid, journeys: Sequence[Journey], agents: int, seed: int
    ) -> None:
        self.grid = grid
        self._loop = loop
        self._journeys = journeys
        self._random = np.random.default_rng(seed)
        self._places = Places(grid, self._random)
        self.searches = Searches(loop, grid)
        self.scenario_lengths: list[float | None] = [None] * len(journeys)
        self.scenario_answered = 0
        self.look = Look(grid.width // 2, grid.height // 2, 40)
        self.last_order: tuple[Order, float] | None = None

        self._place = self._places.homes(agents)  # where it is, or is heading
        self._next_scout = np.zeros(self._places.count)
        self._pace = self._random.uniform(1.8, 3.2, agents)
        self._rest = np.zeros(agents)
        self.errand = np.full(agents, Errand.WANDER, np.int8)
        self.waiting = np.zeros(agents, bool)
        points = self._places.points[self._place]
        for agent, journey in enumerate(journeys[:agents]):
            if grid.walkable[journey.start[::-1]]:  # or else it wanders, and its row has no path
                points[agent] = complex(*journey.start)
                self.errand[agent], self._place[agent] = Errand.SCENARIO, NOWHERE
        self._has_rows = np.arange(agents) < len(journeys)
        self.walkers = Walkers(loop.schedule, points, self._random)
        self.walkers.speed[:] = self._pace

        # With evenframe: a fifteenth of the agents think on each tick, and far ones move rarely.
        self._even = loop.schedule.group("even")
        Crowd(self._even, self._think, size=agents, ticks=THINK_TICKS, name="think")
        movers = Crowd(self._even, self.walkers.move, size=agents, name="move")
        self.detail = Detail(movers, self._distance_to_camera, _LEVELS)
        self.detail.rescore()

        # The usual way: the same functions, just as often, but for everybody at once.
        self._usual = loop.schedule.group("usual")
        self._usual.every(_for_all(self._think, agents), ticks=THINK_TICKS, name="think (all)")
        self._usual.every(_for_all(self.walkers.move, agents), name="move (all)")
        self.naive = False

    @property
    def naive(self) -> bool:
        """Whether it runs the usual way: all think at once, and search on the spot."""
        return self._even.paused

    @naive.setter
    def naive(self, naive: bool) -> None:
        self._even.paused, self._usual.paused = naive, not naive
        self.searches.inline = naive

    def obey(self, inputs: Sequence[object]) -> None:
        """Act on one tick's inputs."""
        for value in inputs:
            match value:
                case Order():
                    self._gather(value)
                case Look():
                    self.look = value
                case SwitchLoop():
                    self.naive = not self.naive

    def state(self) -> dict[str, Any]:
        """Return what a replay checks on every tick."""
        return {
            "positions": self.walkers.position.view(np.float32),
            "places": self._place,
            "searches": [self.searches.found, self.searches.given_up, self._loop.jobs.pending],
        }

    def assets(self) -> dict[str, object]:
        """Return what never changes, which a save only names. On another map the names differ."""
        ends = np.array([journey[:2] for journey in self._journeys], "<i4")
        mark = zlib.crc32(self.grid.terrain.astype(np.uint8).tobytes() + ends.tobytes())
        return {
            f"map {self.grid.width} {mark:08x}": self.grid,
            "scenario": self._journeys,
            "pathfinder": self.searches.pathfinder,
        }

    def _distance_to_camera(self, who: Array) -> Array:
        away = self.walkers.position[who] - complex(self.look.x, self.look.y)
        distance: Array = np.sqrt(away.real**2 + away.imag**2 + self.look.height**2)
        return distance

    def _think(self, who: Array, dt: Array) -> None:
        """Give those who stand idle somewhere to go: a few scout, and the rest follow."""
        for agent in who[self._has_rows[who]].tolist():
            self._ask_for_rows(agent)
        idle = ~self.walkers.moving(who) & ~self.waiting[who]
        who = who[idle]
        self._rest[who] -= dt[idle]
        who = who[self._rest[who] <= 0]
        self.errand[who], self.walkers.speed[who] = Errand.WANDER, self._pace[who]

        scouts = self._choose_scouts(who)
        self._send_scouts(who[scouts])

        who = who[~scouts]
        who = who[self._places.routes_found[self._place[who]] > 0]
        legs, ends, self._place[who] = self._places.draw_routes(self._place[who])
        self.walkers.follow_legs(who, legs, ends)

    def _choose_scouts(self, who: Array) -> Array:
        """Mark all who are at no place, and one at each place whose turn it is."""
        scouts: Array = self._place[who] == NOWHERE
        places, first = np.unique(self._place[who], return_index=True)
        due = (places != NOWHERE) & (self._next_scout[places] <= self._loop.time)
        if self.searches.waiting(Errand.WANDER) > _MOST_SCOUTS // 2:
            due &= self._places.routes_found[places] == 0
        scouts[first[due]] = True
        return scouts

    def _send_scouts(self, who: Array) -> None:
        blocks = np.where(self._random.random(len(who)) < _FAR_SHARE, _FAR, _NEAR)
        starts = self._place[who]
        if self.searches.waiting(Errand.SCENARIO):  # little time is left, so get everyone going
            blocks[self._places.routes_found[starts] == 0] = 1
        goals = self._places.around(self.walkers.position[who], blocks)
        for agent, start, goal in zip(who.tolist(), starts.tolist(), goals.tolist(), strict=True):
            if self.searches.waiting(Errand.WANDER) >= _MOST_SCOUTS:
                break
            if goal in (NOWHERE, start):
                continue  # it thinks again in half a second
            if start != NOWHERE:
                self._next_scout[start] = self._loop.time + _SCOUT_EVERY
            self.waiting[agent] = True
            here, there = self.walkers.halt(agent), self._places.cell(goal)
            on_route = partial(self._scouted, agent, start, goal)
            self.searches.ask(Errand.WANDER, agent, here, there, on_route)

    def _scouted(self, agent: int, start: int, goal: int, route: Route | None) -> None:
        if route is not None and start != NOWHERE:
            self._places.share(start, goal, route.points)
        if self._set_out(agent, Errand.WANDER, route):
            self._place[agent] = goal

    def _ask_for_rows(self, agent: int) -> None:
        """Search for an agent's row, and for its share of the rows that have no agent."""
        self._has_rows[agent] = False
        self.waiting[agent] |= self.errand[agent] == Errand.SCENARIO
        for row in range(agent, len(self._journeys), len(self.errand)):
            start, goal, _ = self._journeys[row]
            self.searches.ask(Errand.SCENARIO, row, start, goal, partial(self._solved, row))

    def _solved(self, row: int, route: Route | None) -> None:
        self.scenario_answered += 1
        self.scenario_lengths[row] = None if route is None else route.length
        if row < len(self.errand):
            self._set_out(row, Errand.SCENARIO, route)

    def _gather(self, order: Order) -> None:
        """Send some of those in earshot to cells round the order's, wherever they were going."""
        self.last_order = (order, self._loop.time)
        away = self.walkers.position - complex(order.x, order.y)
        near = np.flatnonzero(away.real**2 + away.imag**2 <= EARSHOT**2)
        who = self._random.permutation(near)[:_MOST_ORDERED]
        spots = self.grid.walkable_near((order.x, order.y), math.ceil(len(who) * 0.7))
        for index, agent in enumerate(who.tolist() if spots else []):
            self.errand[agent], self._place[agent] = Errand.ORDER, NOWHERE
            self.waiting[agent], self._rest[agent] = True, _LINGER
            here, there = self.walkers.halt(agent), spots[index % len(spots)]
            on_route = partial(self._set_out, agent, Errand.ORDER)
            self.searches.ask(Errand.ORDER, agent, here, there, on_route)

    def _set_out(self, agent: int, errand: Errand, route: Route | None) -> bool:
        """Start an agent on a route that it waits for, and return whether it went."""
        if int(self.errand[agent]) != errand or not self.waiting[agent]:
            return False  # it was ordered elsewhere meanwhile
        self.waiting[agent] = False
        if route is not None:
            self.walkers.speed[agent] = self._pace[agent] * _HURRY[errand]
            self.walkers.follow(agent, route.points)
        return route is not None


def _for_all(update: Callable[[Array, Array], None], agents: int) -> Callable[[float], None]:
    everyone = np.arange(agents)
    return lambda dt: update(everyone, np.full(agents, dt))
