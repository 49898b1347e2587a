"""A tabu search for a lower peak on one short wheel, and then for a lower variance."""

import math
from collections.abc import Sequence

import numpy as np

from evenframe.phases._placing import Layout
from evenframe.phases._steps import Steps
from evenframe.phases._wheels import Integers, PlanWheel, scatter

LONGEST_SEARCHED = 720
"""On a longer wheel, one step could weigh too few changes to be of use."""

_CELLS = 12_000
"""Cells weighed in one round: changes times the wheel's length."""

_DICE = 4096


class Search:
    """Weighs many small changes at once. A change moves one task, or two past each other."""

    def __init__(self, layout: Layout, wheel: PlanWheel, tasks: Sequence[int]) -> None:
        self._layout, self._wheel, self._tasks = layout, wheel, tasks
        kinds = sorted({layout.kinds[task] for task in tasks})
        self._cadences = [layout.cadences[kind] for kind in kinds]
        row_of = {kind: row for row, kind in enumerate(kinds)}
        self._rows = np.array([row_of[layout.kinds[task]] for task in tasks], np.int64)
        self._lanes = np.array([cadence.lanes for cadence in self._cadences], np.int64)[self._rows]
        self._costs = np.array([layout.costs[task] for task in tasks], np.int32)
        self._phases = np.array([layout.phases[task] for task in tasks], np.int64)
        self._load = wheel.load.astype(np.int32)
        self._width = min(128, _CELLS // wheel.length)
        self._throws = 0

    def run(self, rounds: int) -> Steps[None]:
        """Search, and leave the best phases found in the layout and on the wheel."""
        yield from self._prepare()
        yield from self._lower_peak(rounds)
        yield from self._lower_variance(rounds // 8)
        self._wheel.add_row(self._load - self._wheel.load)
        for task, phase in zip(self._tasks, self._phases.tolist(), strict=True):
            self._layout.phases[task] = phase

    def _prepare(self) -> Steps[None]:
        yield
        # Our own dice, since NumPy's generators may change between its versions.
        dice = np.arange(1, _DICE + 1, dtype=np.int64)
        for _ in range(3):
            dice = (dice * dice + 48_271 * dice + 12_345) % 2_147_483_647
        self._dice = dice
        lane_of = []
        for cadence in self._cadences:
            yield
            lane_of.append(cadence.lane_of_cells().astype(np.int16))
        self._lane_of = np.array(lane_of, np.int16)  # narrow, since most time goes to reading it

    def _throw(self) -> Integers:
        self._throws += 1
        start = scatter(self._throws, _DICE - self._width)
        return self._dice[start : start + self._width]

    def _shift(self, tasks: Integers, phases: Integers) -> Integers:
        """Return, for each task, the change of load if it went to its new phase."""
        lanes = self._lane_of[self._rows[tasks]]
        new = (lanes == phases.astype(np.int16)[:, None]).view(np.int8)
        old = (lanes == self._phases[tasks].astype(np.int16)[:, None]).view(np.int8)
        shift: Integers = (new - old) * self._costs[tasks][:, None]
        return shift

    def _changes(self, cell: int) -> tuple[Integers, Integers, Integers] | None:
        """Propose taking a task off a cell, for some with another that takes its place.

        Returns the pairs of tasks, their new phases, and the loads that would result.
        """
        here = self._lane_of[self._rows, cell]
        on_cell = np.flatnonzero(here == self._phases)
        if not len(on_cell):
            return None
        first = on_cell[self._throw() % len(on_cell)]
        lanes = self._lanes[first]
        away = (self._phases[first] + 1 + self._throw() % (lanes - 1)) % lanes
        second = self._throw() % len(self._rows)
        swaps = (here[second] != self._phases[second]) & (here[second] >= 0)
        swaps[: self._width // 3] = False
        into = (self._phases[second] + self._lanes[second] * self._throw()) % lanes
        swaps &= into != self._phases[first]
        tasks = np.concatenate((first, np.where(swaps, second, first)))
        phases = np.concatenate(
            (np.where(swaps, into, away), np.where(swaps, here[second], self._phases[first]))
        )
        shifts = self._shift(tasks, phases)
        loads = shifts[: self._width] + shifts[self._width :] + self._load
        return tasks.reshape(2, -1), phases.reshape(2, -1), loads

    def _apply(self, tasks: Integers, phases: Integers, load: Integers) -> None:
        self._phases[tasks[1]] = phases[1]
        self._phases[tasks[0]] = phases[0]  # last, since a lone move names its task twice
        self._load = load.astype(np.int32)

    def _floor(self) -> int:
        """Return a peak that no plan can beat: the mean, or the costliest of a coprime set."""
        product, together = 1, 0
        for row, cost in zip(self._rows.tolist(), self._costs.tolist(), strict=True):
            if math.gcd(product, self._cadences[row].span) == 1:
                product *= self._cadences[row].span
                together += cost
        return max(together, -(-int(self._wheel.load.sum()) // self._wheel.length))

    def _lower_peak(self, rounds: int) -> Steps[None]:
        """Push every cell below the best peak so far. Cells that stay over it weigh ever more."""
        best = self._phases.copy(), self._load
        peak, floor = int(self._load.max()), self._floor()
        weights = np.ones(self._wheel.length, np.int64)
        rests_until = np.zeros(len(self._rows), np.int64)
        for turn in range(1, rounds + 1):
            target = peak - 1 - peak // 1024  # a gain of under 0.1% is not worth a search
            if target < floor:
                break
            yield
            over = np.flatnonzero(self._load > target)
            changes = self._changes(int(over[scatter(turn, len(over))]))
            if changes is None:
                continue
            tasks, phases, loads = changes
            excess = np.maximum(loads - target, 0) @ weights
            excess[(rests_until[tasks] > turn).any(axis=0) & (excess > 0)] += 1 << 60
            pick = excess.argmin()
            if excess[pick] >= np.maximum(self._load - target, 0) @ weights:
                weights[over] += 1
            self._apply(tasks[:, pick], phases[:, pick], loads[pick])
            rests_until[tasks[:, pick]] = turn + 2 + scatter(turn, 3)
            if self._load.max() < peak:
                peak = int(self._load.max())
                best = self._phases.copy(), self._load
                weights[:] = 1
        self._phases, self._load = best

    def _lower_variance(self, rounds: int) -> Steps[None]:
        """Make the changes that flatten the load without raising its peak."""
        for turn in range(rounds):
            peak, low = int(self._load.max()), int(self._load.min())
            if peak - low <= 1:
                return
            yield
            high = np.flatnonzero(self._load > (peak + low) // 2)
            changes = self._changes(int(high[scatter(turn, len(high))]))
            if changes is None:
                continue
            tasks, phases, loads = changes
            # The difference of two sums of squares, with bits dropped where they would overflow.
            gain = (loads - self._load).astype(np.int64) * (loads + self._load - 2 * low)
            growth = (gain >> max(0, 2 * peak.bit_length() - 48)).sum(axis=1)
            growth[loads.max(axis=1) > peak] = 0
            pick = growth.argmin()
            if growth[pick] < 0:
                self._apply(tasks[:, pick], phases[:, pick], loads[pick])
