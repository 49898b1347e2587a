"""The load that phased tasks put on each tick, and figures that describe it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evenframe.phases._steps import finish
from evenframe.phases._wheels import Integers, coprime_parts

Period = int | Fraction
Lanes = Mapping[tuple[Period, int], int]
"""The cost at each (period, phase)."""

MOST_TICKS = 1_000_000
"""The longest horizon, and the most loads that are held at once."""

MEAN_ERROR = Fraction(1, 2**200)

_SAMPLE_TICKS = 65_536
_MOST_RUNS = 20_000_000
_MOST_SPARSE_RUNS = 100_000
_MOST_PARTED_SPANS = 1000


class Figures(NamedTuple):
    """A load in numbers."""

    peak: int
    minimum: int
    variance: Fraction


def due(period: Period, phase: int, ticks: int) -> slice | Integers:
    """Return where a task runs in an array of the ticks from 1 to `ticks`."""
    span, runs = period.numerator, period.denominator
    if runs == 1:
        return slice((-phase - 1) % span, ticks, span)
    # Run k is on tick ceil(k * period) - phase.
    first, last = phase * runs // span + 1, (ticks + phase) * runs // span
    counts = np.arange(first, last + 1, dtype=np.int64 if span * last < 2**62 else object)
    return np.asarray(-(-counts * span // runs) - phase - 1, np.int64)


def dry_run(lanes: Lanes, ticks: int) -> Integers:
    """Return the load on the ticks from 1 to `ticks`."""
    loads = np.zeros(ticks, np.int64)
    for (period, phase), cost in lanes.items():
        loads[due(period, phase, ticks)] += cost
    return loads


def cycle_within(periods: Iterable[Period], limit: int) -> int | None:
    """Return the ticks after which the load repeats, or `None` if they are over a limit."""
    cycle = 1
    for period in periods:
        cycle = math.lcm(cycle, period.numerator)
        if cycle > limit:
            return None
    return cycle


def usual_horizon(periods: Sequence[Period]) -> int:
    """Return the cycle if it is short, or else as many ticks as can be dry-run quickly."""
    # A run of a fraction with many digits takes far longer, in Python's own integers.
    runs_in_1024 = sum((1024 // p + 1) * (32 if p.denominator >> 24 else 1) for p in periods)
    affordable = max(1024, min(_SAMPLE_TICKS, _MOST_RUNS * 1024 // max(1, runs_in_1024)))
    return cycle_within(periods, _SAMPLE_TICKS) or affordable


def over_ticks(lanes: Lanes, ticks: int) -> Figures:
    """Describe the ticks from 1 to `ticks`."""
    loads, counts = np.unique(dry_run(lanes, ticks), return_counts=True)
    return _describe(dict(zip(loads.tolist(), counts.tolist(), strict=True)))


def over_all_time(lanes: Lanes) -> Figures | None:
    """Describe the whole cycle, unless that is too much work.

    Every tick of one coprime part meets every tick of another, so their figures add up.
    """
    by_span: dict[int, dict[tuple[Period, int], int]] = {}
    for lane, cost in lanes.items():
        by_span.setdefault(lane[0].numerator, {})[lane] = cost
    if len(by_span) > _MOST_PARTED_SPANS:
        return None
    peak = minimum = 0
    variance = Fraction(0)
    work = 0
    for cycle, spans in finish(coprime_parts(list(by_span))):
        part = {lane: cost for span in spans for lane, cost in by_span[span].items()}
        runs = sum(cycle // period for period, _ in part)
        sparse = runs * 16 < cycle
        work += runs * (_MOST_RUNS // _MOST_SPARSE_RUNS) if sparse else runs + cycle
        if work > 4 * _MOST_RUNS or (cycle > MOST_TICKS and not sparse):
            return None
        figures = _over_runs(part, cycle) if sparse else over_ticks(part, cycle)
        peak += figures.peak
        minimum += figures.minimum
        variance += figures.variance
    return Figures(peak, minimum, variance)


def _over_runs(lanes: Lanes, cycle: int) -> Figures:
    """Describe a cycle that is mostly idle, visiting only the ticks on which something runs."""
    loads: Counter[int] = Counter()
    for (period, phase), cost in lanes.items():
        for run in range(cycle // period):
            loads[(math.ceil(run * period) - phase) % cycle] += cost
    counts = Counter(loads.values())
    counts[0] += cycle - len(loads)
    return _describe(counts)


def _describe(counts: Mapping[int, int]) -> Figures:
    ticks = sum(counts.values())
    total = sum(load * count for load, count in counts.items())
    squares = sum(load * load * count for load, count in counts.items())
    return Figures(max(counts), min(counts), Fraction(squares * ticks - total**2, ticks**2))


def mean_load(totals: Mapping[Period, int]) -> Fraction:
    """Return the mean over all time, from the total cost at each period.

    It is rounded down by less than `MEAN_ERROR`, as the exact sum may have millions of digits.
    """
    return Fraction(sum((cost << 256) // period for period, cost in totals.items()), 1 << 256)


def unavoidable(tasks: Sequence[tuple[Period, int]]) -> int:
    """Return a peak that no phases can beat, once the load has been through its whole cycle.

    Tasks of coprime periods always meet. So each set of periods that is coprime to the others
    adds its mean, or the costs of some tasks within it that are coprime in turn.
    """
    totals: dict[int, Counter[Period]] = {}
    costliest: Counter[int] = Counter()
    for period, cost in tasks:
        totals.setdefault(period.numerator, Counter())[period] += cost
        costliest[period.numerator] = max(costliest[period.numerator], cost)
    if len(totals) > _MOST_PARTED_SPANS:
        return max(costliest.values())
    bound = 0
    for _, spans in finish(coprime_parts(list(totals))):
        product, meeting = 1, 0
        for span in sorted(spans, key=lambda span: (-costliest[span], span)):
            if math.gcd(product, span) == 1:
                product *= span
                meeting += costliest[span]
        mean = mean_load({period: cost for span in spans for period, cost in totals[span].items()})
        bound += max(meeting, math.ceil(mean))
    return bound
