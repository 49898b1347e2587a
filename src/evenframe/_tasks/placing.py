"""Choosing a phase for one task as it arrives: the one with the least load on its ticks.

Recordings pin this file: they hold no phases, so each choice must stay exactly what it is.

Every answer depends on the present loads alone and never on their history, so that a machine
that has rolled back places tasks as one that has not.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from heapq import heapify, heappop, heappush, heapreplace

from evenframe._tasks.periods import Period, Ticks

# A task lighter than this part of the whole cannot make a peak, so it skips the costly search.
_LIGHT = 48
_MOST_CANDIDATES = 256  # phases that are tried, so that a very long period costs no more

Leader = tuple[Ticks, int]
"""The period and phase of a task whose ticks another should share."""


def common_period(a: Ticks, b: Ticks) -> Ticks:
    """Return the greatest common divisor. Two tasks meet when their phases agree modulo it."""
    top = math.gcd(a.numerator * b.denominator, b.numerator * a.denominator)
    bottom = a.denominator * b.denominator
    return top if bottom == 1 else Fraction(top, bottom)


class _Column:
    """The load on each phase of one period."""

    __slots__ = ("_unused", "heap", "loads", "period", "slots")

    def __init__(self, period: Ticks) -> None:
        self.period = period
        self.slots = int(period)
        self.loads: dict[int, int] = {}
        # Each entry is `load * slots + phase`, so the lightest comes first. One is stale if the
        # phase has another load by now.
        self.heap: list[int] = []
        self._unused = 0  # every phase below this has a load, or is in the heap

    def drop_stale(self) -> None:
        self.heap = [load * self.slots + phase for phase, load in self.loads.items()]
        heapify(self.heap)
        self._unused = 0

    def lightest(self) -> int:
        """Return the phase with the least load, and of equal ones the lowest."""
        heap, loads, slots = self.heap, self.loads, self.slots
        while True:
            load, phase = heap[0] // slots, heap[0] % slots
            if loads.get(phase, 0) == load:
                break
            heappop(heap)
        if len(loads) == slots:
            return phase
        while self._unused in loads:
            self._unused += 1
        return self._unused if load else min(phase, self._unused)


class PhaseLoads:
    """The cost that is booked on each period and phase."""

    def __init__(self) -> None:
        self._columns: dict[float, _Column] = {}
        self._total = 0

    def book(self, period: Period, phase: int, cost: int) -> None:
        """Add a task's cost, or take it off with a negative one."""
        if period.rank < 2:
            return
        column = self._columns.get(period.rank)
        if column is None:
            column = self._columns[period.rank] = _Column(period.ticks)
        self._total += cost
        loads, heap, slots = column.loads, column.heap, column.slots
        phase %= slots
        before = loads.get(phase, 0)
        load = loads[phase] = before + cost
        if not load:
            del loads[phase]
        if not loads:
            del self._columns[period.rank]
        elif heap and heap[0] == before * slots + phase:  # as it is after `lightest`
            heapreplace(heap, load * slots + phase)
        else:
            heappush(heap, load * slots + phase)
            if len(heap) > 4 * len(loads) + 32:
                column.drop_stale()

    def place(self, period: Period, cost: int, meet: Sequence[Leader] = ()) -> int:
        """Return a quiet phase that shares ticks with as many of `meet` as it can, in order."""
        if period.rank < 2:
            return 0
        column = self._columns.get(period.rank)
        lightest = 0 if column is None else column.lightest()
        light = cost * _LIGHT <= self._total
        if light and not meet:
            return lightest
        candidates = self._candidates(period.ticks, lightest, meet)
        if light:
            loads = {} if column is None else column.loads
            return min(candidates, key=lambda phase: loads.get(phase, 0))
        return self._quietest(period.ticks, candidates)

    @staticmethod
    def _candidates(period: Ticks, lightest: int, meet: Sequence[Leader]) -> list[int]:
        """Return the phases to choose from: those that meet the leaders, or else the first few."""
        slots = int(period)
        phases = list(range(min(slots, _MOST_CANDIDATES)))
        if lightest >= _MOST_CANDIDATES:
            phases.append(lightest)
        first = True
        for other, phase in meet:
            common = common_period(period, other)
            if common <= 1:
                continue
            if first:
                count = min(period // common, _MOST_CANDIDATES)
                phases = [math.ceil(phase % common + k * common) for k in range(count)]
                first = False
            else:
                phases = [mine for mine in phases if (mine - phase) % common < 1] or phases
        return phases

    def _quietest(self, period: Ticks, candidates: list[int]) -> int:
        """Return the phase that meets the lowest peak, taking the heaviest of each other period."""
        peaks: dict[int, dict[int, int]] = {}  # by common period, then by phase modulo that
        for column in self._columns.values():
            common = common_period(period, column.period)
            if column.period != period and common.denominator != 1:
                continue  # a fractional period drifts over all phases alike
            modulus = int(common)
            if modulus == 1:
                continue
            heaviest: dict[int, int] = {}
            for phase, load in column.loads.items():
                if load > heaviest.get(phase % modulus, 0):
                    heaviest[phase % modulus] = load
            total = peaks.setdefault(modulus, {})
            for residue, load in heaviest.items():
                total[residue] = total.get(residue, 0) + load
        return min(candidates, key=lambda phase: sum(t.get(phase % m, 0) for m, t in peaks.items()))
