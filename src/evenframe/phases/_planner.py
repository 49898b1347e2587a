"""The balanced method from end to end, as a generator that can run as a job.

It uses integers only and counts its work, never time, so every machine gets the same plan.

Recordings pin this folder: they hold no phases, and they count the steps of a rebalancing job. So
neither a plan nor the place of a `yield` may change, here or in the files that this one uses.
"""

import itertools
import math
from collections.abc import Generator, MutableSequence, Sequence
from fractions import Fraction

from evenframe.phases._bundles import Laps, common_cycle, unbundle
from evenframe.phases._placing import Layout, place, settle
from evenframe.phases._search import LONGEST_SEARCHED, Search
from evenframe.phases._steps import STRIDE, Steps, falling, integers, zeros
from evenframe.phases._wheels import COST_BITS, LONGEST, Cadence, PlanWheel, build_wheels

VERSION: int = 1
"""Recordings store this. Raise it with every change that alters any plan."""

_Task = tuple[int | Fraction, int] | tuple[int | Fraction, int, int]

_PERIODS_ON_WHEELS = 400
_SEARCH_ROUNDS = 1500
_SEARCHED_TASKS = 256


def planning(
    tasks: Sequence[tuple[int | Fraction, int]],
    fixed: Sequence[tuple[int | Fraction, int, int]] = (),
) -> Generator[None, None, list[int]]:
    """Return a whole phase in [0, period) for each checked (period, cost).

    `fixed` are (period, cost, phase) of tasks that cannot move. Neither may change meanwhile.
    """
    if not tasks:
        return []
    problem = _Problem(len(tasks))
    yield from problem.read(tasks, fixed)
    yield from problem.choose_periods()
    layout = yield from problem.lay_out(fixed)
    yield from place(layout)
    yield from settle(layout)
    yield from _search(layout)
    return (yield from problem.answer(layout))


class _Problem:
    """Turns tasks into a `Layout` of bounded numbers and short periods, and its phases back."""

    def __init__(self, count: int) -> None:
        self._count = count  # the tasks that may move come first, and the fixed ones after
        self._spans: list[int] = []  # the numerator of each distinct period
        self._runs: list[int] = []  # and its denominator
        self._kinds = integers()  # each task's index into those
        self._costs = integers()
        self._total = 0
        self._divisors = integers()  # for each period, what stands in for it, or 0
        self._short: list[tuple[int, int]] = []  # the periods on wheels, heaviest first
        self._homes = integers()  # for each period, its index into those
        self._order: Sequence[int] = ()
        self._items = integers()  # along `_order`, each task's place in the layout
        self._taken: dict[int, dict[int, int]] = {}  # fixed load by bundled period and phase

    def read(
        self,
        tasks: Sequence[tuple[int | Fraction, int]],
        fixed: Sequence[tuple[int | Fraction, int, int]],
    ) -> Steps[None]:
        """Number the periods, and bring the costs to a size that cannot overflow."""
        numbers: dict[int | tuple[int, int], int] = {}
        total = 0
        unit = 0
        for done, task in enumerate(itertools.chain[_Task](tasks, fixed)):
            if not done % STRIDE:
                yield
            span, runs = task[0].numerator, task[0].denominator
            kind = numbers.setdefault(span if runs == 1 else (span, runs), len(numbers))
            if kind == len(self._spans):
                self._spans.append(span)
                self._runs.append(runs)
            self._kinds.append(kind)
            total += task[1]
            unit = math.gcd(unit, task[1])
        unit = unit or 1
        unit <<= max(0, (total // unit).bit_length() - COST_BITS)
        # Costs are rounded up. Where all are 0, the tasks are spread as if all were 1.
        for done, task in enumerate(itertools.chain[_Task](tasks, fixed)):
            if not done % STRIDE:
                yield
            cost = -(-task[1] // unit) if total else 1
            self._costs.append(cost)
            self._total += cost

    def choose_periods(self) -> Steps[None]:
        """Give the heaviest short periods a place on the wheels, and the rest a divisor."""
        weights = yield from zeros(len(self._spans))
        for task, kind in enumerate(self._kinds):
            if not task % STRIDE:
                yield
            weights[kind] += self._costs[task]
        homes: dict[tuple[int, int], int] = {}
        for done, kind in enumerate((yield from falling(weights))):
            if not done % STRIDE:
                yield
            if self._spans[kind] <= LONGEST and len(homes) < _PERIODS_ON_WHEELS:
                homes[self._spans[kind], self._runs[kind]] = len(homes)
        yield
        cycle = common_cycle([span for span, _ in homes])
        for kind, period in enumerate(zip(self._spans, self._runs, strict=True)):
            if not kind % STRIDE:
                yield
            divisor = 0
            if period not in homes:
                divisor = math.gcd(period[0], cycle) if period[1] == 1 else 1
            self._divisors.append(divisor)
            self._homes.append(homes.setdefault((divisor, 1) if divisor else period, len(homes)))
        self._short = list(homes)

    def lay_out(self, fixed: Sequence[tuple[int | Fraction, int, int]]) -> Steps[Layout]:
        """Build the wheels with the fixed tasks on them, and list what is to be placed."""
        spans = list(dict.fromkeys(span for span, _ in self._short))
        wheel_of = yield from build_wheels(spans, self._total, self._count)
        cadences = []
        for span, runs in self._short:
            cadences.append(Cadence(span, runs, wheel_of[span]))
            yield
        yield from self._load_fixed(fixed, cadences)

        self._order = yield from falling(memoryview(self._costs)[: self._count])
        kinds, costs = integers(), integers()
        seen = yield from zeros(len(self._spans))
        bundle = yield from zeros(len(self._spans))
        for done, task in enumerate(self._order):
            if not done % STRIDE:
                yield
            kind = self._kinds[task]
            if not self._divisors[kind] or not seen[kind] % self._laps(kind):
                bundle[kind] = len(kinds)
                kinds.append(self._homes[kind])
                costs.append(self._costs[task])
            seen[kind] += 1
            self._items.append(bundle[kind])
        return Layout(cadences, kinds, costs, (yield from zeros(len(kinds))), range(len(kinds)))

    def _load_fixed(
        self, fixed: Sequence[tuple[int | Fraction, int, int]], cadences: list[Cadence]
    ) -> Steps[None]:
        lane_peaks: dict[int, int] = {}
        for task, (_, _, phase) in enumerate(fixed, self._count):
            if not task % 4:
                yield
            kind, cost = self._kinds[task], self._costs[task]
            if divisor := self._divisors[kind]:
                taken, phase = self._taken.setdefault(kind, {}), phase % self._spans[kind]
                taken[phase] = taken.get(phase, 0) + cost
                lane = kind * LONGEST + phase % divisor
                cost = max(0, taken[phase] - lane_peaks.get(lane, 0))
                lane_peaks[lane] = lane_peaks.get(lane, 0) + cost
            cadence = cadences[self._homes[kind]]
            cadence.wheel.add(cadence.cells(phase), cost)

    def _laps(self, kind: int) -> int:
        return self._spans[kind] // self._runs[kind] // self._divisors[kind]

    def answer(self, layout: Layout) -> Steps[list[int]]:
        """Return the phase of each task, with the bundles undone."""
        phases = yield from zeros(self._count)
        bundled: dict[int, MutableSequence[int]] = {}
        for done, (task, item) in enumerate(zip(self._order, self._items, strict=True)):
            if not done % STRIDE:
                yield
            kind = self._kinds[task]
            if self._divisors[kind]:
                bundled.setdefault(kind * LONGEST + layout.phases[item], integers()).append(task)
            else:
                phases[task] = layout.phases[item]
        work = 0
        while bundled:
            lane, members = bundled.popitem()
            kind, start = divmod(lane, LONGEST)
            laps = Laps(start, self._divisors[kind], self._laps(kind), self._taken.get(kind, {}))
            yield from unbundle(members, self._costs, phases, laps)
            work += 4 + len(members)
            if work >= STRIDE:
                work = 0
                yield
        result: list[int] = []
        for start in range(0, self._count, 16 * STRIDE):
            result += phases[start : start + 16 * STRIDE]
            yield
        return result


def _search(layout: Layout) -> Steps[None]:
    """Share the search's rounds among the wheels that are short and stand alone."""
    members: dict[PlanWheel, list[int]] = {}
    for task in layout.order:
        if not task % STRIDE:
            yield
        cadence = layout.cadences[layout.kinds[task]]
        wheel = cadence.wheel
        if wheel.length <= LONGEST_SEARCHED and not wheel.neighbours and cadence.lanes > 1:
            tasks = members.setdefault(wheel, [])
            if len(tasks) < _SEARCHED_TASKS and layout.costs[task]:
                tasks.append(task)
    wheels = [(wheel, tasks) for wheel, tasks in members.items() if len(tasks) > 1]
    count = sum(len(tasks) for _, tasks in wheels)
    for wheel, tasks in wheels:
        yield
        rounds = min(_SEARCH_ROUNDS * len(tasks) // count, 8 * len(tasks) ** 2)
        yield from Search(layout, wheel, tasks).run(rounds)
