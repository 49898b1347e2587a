"""Where the agents are and how they move: arrays with one row an agent, and points as `x + yj`."""

import numpy as np

from evenframe import Schedule
from evenframe.demo._grid import Array, Cell
from evenframe.motion import lerp

LEG = 48
"""Each agent carries this many points of its route. A longer route is handed over leg by leg."""


class Walkers:
    """Agents that follow routes. `who` is always an array of their numbers."""

    def __init__(self, schedule: Schedule, points: Array, random: np.random.Generator) -> None:
        count = len(points)
        self._schedule = schedule
        self._leg = np.repeat(points, LEG).reshape(count, LEG)
        self._later_legs: dict[int, Array] = {}
        self._goes_on = np.zeros(count, bool)
        self._end = np.zeros(count, np.float32)
        self.progress = np.zeros(count, np.float32)
        """How many points of its leg each has passed."""
        self.speed = np.zeros(count, np.float32)
        """Cells a second."""
        # Each keeps a little to one side, so that those who share a route do not walk in file.
        self._side = random.uniform(-0.22, 0.22, 2 * count).astype(np.float32).view(np.complex64)
        self.position = points + self._side
        self.previous = self.position.copy()
        self._moved_on = np.zeros(count, np.float32)  # the tick of its last move
        self._move_took = np.ones(count, np.float32)  # and the ticks that this move covered

    def move(self, who: Array, dt: Array) -> None:
        """Walk on for `dt` seconds, which differs from agent to agent."""
        end = self._end[who]
        progress = self.progress[who] + self.speed[who] * dt.astype(np.float32)
        for index in np.flatnonzero((progress >= end) & self._goes_on[who]):
            agent = int(who[index])
            progress[index] -= end[index]
            self.follow(agent, self._later_legs[agent])
            end[index] = self._end[agent]
        self.progress[who] = progress = np.minimum(progress, end)
        passed = np.minimum(np.floor(progress), LEG - 2)
        points, here = self._leg.ravel(), who * LEG + passed.astype(np.intp)
        self.previous[who] = self.position[who]
        behind, ahead = points[here], points[here + 1]
        self.position[who] = lerp(behind, ahead, progress - passed) + self._side[who]
        self._moved_on[who] = self._schedule.tick_count
        self._move_took[who] = dt * self._schedule.tick_rate

    def shown(self, who: Array, alpha: float) -> Array:
        """Return where to draw agents. One that moves every 8 ticks glides for 8 ticks."""
        ticks = self._schedule.tick_count - self._moved_on[who] + alpha
        share = np.minimum(ticks / np.maximum(self._move_took[who], 1), 1)
        return lerp(self.previous[who], self.position[who], share)

    def moving(self, who: Array | slice = slice(None)) -> Array:
        """Return for each whether it has some way left to go."""
        moving: Array = self.progress[who] < self._end[who]
        return moving

    def follow(self, agent: int, points: Array) -> None:
        """Send one agent along a route of any length."""
        leg = points[:LEG]
        self._leg[agent, : len(leg)] = leg
        self.progress[agent], self._end[agent] = 0, len(leg) - 1
        self._goes_on[agent] = len(points) > LEG
        if len(points) > LEG:
            self._later_legs[agent] = points[LEG - 1 :]
        else:
            self._later_legs.pop(agent, None)

    def follow_legs(self, who: Array, legs: Array, ends: Array) -> None:
        """Send many agents, which stand still now, along routes of one leg."""
        self._leg[who], self._end[who], self.progress[who] = legs, ends, 0

    def halt(self, agent: int) -> Cell:
        """Stop an agent, and return the cell that it stands on."""
        point = self.position[agent] - self._side[agent]
        self.follow(agent, np.array([point]))
        return round(float(point.real)), round(float(point.imag))
