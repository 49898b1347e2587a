"""Path searches: as jobs in each frame's slack, or on the spot as in the usual loop."""

import math
from collections.abc import Callable, Generator
from enum import IntEnum
from functools import partial

from evenframe import Budget, Loop
from evenframe.demo._astar import Pathfinder, Route
from evenframe.demo._grid import Cell, Grid

OnRoute = Callable[[Route | None], object]


class Errand(IntEnum):
    """Why an agent wants a path."""

    WANDER = 0
    SCENARIO = 1
    ORDER = 2


_WEIGHTS = {Errand.WANDER: 1, Errand.SCENARIO: 5, Errand.ORDER: 50}
_WANDERING_PATIENCE = 20_000  # cells; in a maze even a goal next door may be a long way off
_MOST_STARTED = 4  # for each errand, since a started search holds a board the size of the map


class Searches:
    """A group of jobs for each errand. Busy groups share the time by weight, so none starves."""

    def __init__(self, loop: Loop, grid: Grid) -> None:
        self._jobs = loop.jobs
        self._jobs.floor = 0.002  # even with no slack: a colony that stands still is no game
        self.pathfinder = Pathfinder(grid)
        self._groups: dict[Errand, Budget] = {}
        for errand, weight in _WEIGHTS.items():
            self._groups[errand] = loop.jobs.group(errand.name.lower(), weight=weight)
            self._groups[errand].max_started = _MOST_STARTED
        loop.schedule.every(self._note_waiting, stage="after", name="longest wait")
        self.inline = False
        self.found = 0
        self.given_up = 0
        self.oldest_wait_ticks = 0

    def ask(self, errand: Errand, asker: int, start: Cell, goal: Cell, on_route: OnRoute) -> None:
        """Call `on_route` with a route or `None`. It replaces the asker's last such question."""
        patience = _WANDERING_PATIENCE if errand is Errand.WANDER else math.inf
        answer = partial(self._answer, on_route)
        find_path = self.pathfinder.find_path
        if self.inline:
            answer(_run_to_end(find_path(start, goal, patience)))
        else:
            jobs = self._groups[errand]
            name = f"A* ({jobs.name})"
            jobs.spawn(find_path, start, goal, patience, key=asker, on_done=answer, name=name)

    def waiting(self, errand: Errand) -> int:
        """Return how many searches for an errand have no answer yet."""
        return self._groups[errand].pending

    def _note_waiting(self, dt: float) -> None:
        if (oldest := self._jobs.oldest) is not None:
            self.oldest_wait_ticks = max(self.oldest_wait_ticks, oldest.age + 1)

    def _answer(self, on_route: OnRoute, route: Route | None) -> None:
        self.found += route is not None
        self.given_up += route is None
        on_route(route)


def _run_to_end(search: Generator[None, None, Route | None]) -> Route | None:
    try:
        while True:
            next(search)
    except StopIteration as end:
        route: Route | None = end.value
        return route
