"""Wheels: tables of the load on each tick of a cycle, each shared by periods that divide it.

A wheel counts ticks backwards, so that a task of whole period p and phase f covers the cells
f, f + p, f + 2p and so on. The cells that one phase covers are its *lane*.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evenframe.phases._steps import Steps

Integers = NDArray[np.int64]

LONGEST = 4096
"""Cells in a wheel at most, which keeps one pass over it well within a step."""

COST_BITS = 28
"""All costs together fit in about this many bits, so that a lane's score fits in 64."""

_MEAN_BITS = 32
_MOST_VISITS = 1_000_000


class PlanWheel:
    """The load of some periods over their common cycle."""

    def __init__(self, length: int, number: int, total_cost: int) -> None:
        self.length = length
        self.number = number
        self.load: Integers = np.zeros(length, np.int64)
        self.neighbours: list[PlanWheel] = []
        """Other wheels whose length has a factor in common with this one's."""
        self._fineness = (1 << _MEAN_BITS) // (total_cost + 1)
        self.peak_weight = 1 << _MEAN_BITS
        """How much a lane's peak counts in its score. At first it outweighs any mean."""
        self._folds: dict[int, Integers] = {}

    @property
    def unit(self) -> int:
        """What a cost of 1 adds to the score of its lane."""
        return self.peak_weight + self._fineness

    def mind(self, neighbours: list["PlanWheel"], tasks: int) -> None:
        """Take other wheels into account.

        Their peaks, added up, are a worst case that grows rarer with more tasks. Past a hundred,
        going mostly by the means was measured to give the lower peaks in play.
        """
        self.neighbours = neighbours
        if tasks > 100:
            self.peak_weight = self._fineness // 32

    def add(self, cells: slice | Integers, cost: int) -> None:
        """Add a cost to some cells."""
        self.load[cells] += cost
        self._folds.clear()

    def add_row(self, row: Integers) -> None:
        """Add a pattern whose length divides the wheel's, all the way round."""
        self.load.reshape(-1, len(row))[:] += row
        self._folds.clear()

    def scores(self, span: int) -> Integers:
        """Score each residue of a divisor: its peak in the high bits, its mean in the low ones.

        The lane with the lowest mean is the one where a task adds least to the variance.
        """
        if span not in self._folds:
            rows = self.load.reshape(-1, span)
            if span < 32:  # NumPy reduces many short rows slowly
                rows = rows.T.copy().T
            mean = rows.sum(axis=0) * self._fineness // len(rows)
            self._folds[span] = (rows.max(axis=0) << _MEAN_BITS) + mean
        return self._folds[span]


class Cadence:
    """One period on its wheel: `runs` runs in every `span` ticks."""

    def __init__(self, span: int, runs: int, wheel: PlanWheel) -> None:
        self.span, self.runs, self.wheel = span, runs, wheel
        self.lanes = span // runs
        """Phases on offer. A fraction's last one is left out, as it shares ticks with phase 0."""
        self._hits = np.arange(runs, dtype=np.int64) * span // runs
        self.preference = (
            np.arange(self.lanes, dtype=np.int64) * golden_stride(self.lanes)
            + scatter(wheel.number, self.lanes)
        ) % self.lanes
        """The order in which equal lanes are taken: far apart, and unlike that of other wheels."""

    def cells(self, phase: int) -> slice | Integers:
        """Return the wheel's cells on which a phase is due."""
        if self.runs == 1:
            return slice(phase % self.span, None, self.span)
        starts = np.arange(0, self.wheel.length, self.span, dtype=np.int64)
        return (starts[:, None] + (self._hits + phase % self.span) % self.span).ravel()

    def add_lanes(self, costs: Integers) -> None:
        """Add a cost to every lane."""
        if self.runs > 1:
            row = np.zeros(self.span, np.int64)
            row[self._grid()] = costs
            costs = row
        self.wheel.add_row(costs)

    def lane_of_cells(self) -> Integers:
        """Return the lane that each of the wheel's cells is in, or -1."""
        row = np.full(self.span, -1, np.int64)
        row[self._grid()] = np.arange(self.lanes)
        return np.tile(row, self.wheel.length // self.span)

    def scores(self) -> Steps[Integers]:
        """Score each lane, with the worst that the neighbouring wheels can add to it."""
        scores = self.wheel.scores(self.span)
        shared: dict[int, Integers] = {}
        for done, other in enumerate(self.wheel.neighbours, 1):
            common = math.gcd(self.span, other.length)
            if common > 1:
                theirs = other.scores(common)
                shared[common] = shared[common] + theirs if common in shared else theirs
            if not done % 4:
                yield
        for common, theirs in shared.items():
            scores = (scores.reshape(-1, common) + theirs).ravel()
        peaks, means = scores >> _MEAN_BITS, scores & (1 << _MEAN_BITS) - 1
        if self.runs > 1:
            grid = self._grid()
            peaks, means = peaks[grid].max(axis=0), means[grid].sum(axis=0) // self.runs
        weighed: Integers = peaks * self.wheel.peak_weight + means
        return weighed

    def _grid(self) -> Integers:
        return self._hits[:, None] + np.arange(self.lanes, dtype=np.int64)


def golden_stride(count: int) -> int:
    """Return a stride that visits all of `count` places, and spreads any first few evenly."""
    stride = count * 381_966 // 1_000_000 or 1
    while math.gcd(stride, count) > 1:
        stride += 1
    return stride


def scatter(seed: int, count: int) -> int:
    """Return one of `count` places, so that unrelated tasks do not all start on the same tick."""
    mixed = seed * 0x9E3779B97F4A7C15 % 2**64
    return ((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 % 2**64 * count) >> 64


def coprime_parts(spans: Sequence[int]) -> Steps[list[tuple[int, list[int]]]]:
    """Split spans into sets with no factor in common, as (lcm, spans). They are independent."""
    parts: list[tuple[int, list[int]]] = []
    for span in spans:
        cycle, members, apart = span, [], []
        for part in parts:
            if math.gcd(part[0], span) > 1:
                cycle = math.lcm(cycle, part[0])
                members += part[1]
            else:
                apart.append(part)
        parts = [*apart, (cycle, [*members, span])]
        yield
    return parts


def build_wheels(spans: Sequence[int], total_cost: int, tasks: int) -> Steps[dict[int, PlanWheel]]:
    """Give each span a wheel: one for a coprime part, or several where its cycle is too long.

    Spans come heaviest first, so the periods that matter most share a wheel.
    """
    rank = {span: place for place, span in enumerate(spans)}
    wheel_of: dict[int, PlanWheel] = {}
    made = 0
    for _, members in (yield from coprime_parts(spans)):
        lengths: list[int] = []
        homes: dict[int, int] = {}
        for span in sorted(members, key=rank.__getitem__):
            fits = (i for i, length in enumerate(lengths) if math.lcm(length, span) <= LONGEST)
            home = homes[span] = next(fits, len(lengths))
            if home == len(lengths):
                lengths.append(1)
            lengths[home] = math.lcm(lengths[home], span)
            yield
        wheels = []
        for length in lengths:
            wheels.append(PlanWheel(length, made, total_cost))
            made += 1
            yield
        # All neighbours or none: wheels that see only some of the others overcorrect.
        if len(wheels) > 1 and len(wheels) * tasks <= _MOST_VISITS:
            for wheel in wheels:
                related = (other for other in wheels if math.gcd(other.length, wheel.length) > 1)
                wheel.mind([other for other in related if other is not wheel], tasks)
                yield
        wheel_of.update((span, wheels[home]) for span, home in homes.items())
    return wheel_of
