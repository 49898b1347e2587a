"""`plan` and its result: checking the arguments, choosing phases and reporting on them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from evenframe import _checks as checks
from evenframe.phases import _loads
from evenframe.phases._loads import MOST_TICKS, Lanes, Period
from evenframe.phases._planner import planning
from evenframe.phases._steps import finish

_METHODS = ("balanced", "wright", "unphased")
_MOST_TASKS = 1_000_000
_MOST_MEANT_COSTS = 256
_TOTAL_BITS = 62


@dataclass(frozen=True)
class Plan:
    """Phases for some tasks, and the load that they give. Loads are in the unit of the costs.

    >>> spread = plan([(30, 1)] * 300)
    >>> spread.peak, spread.minimum, spread.variance, spread.exact
    (10, 10, 0.0, True)
    """

    phases: list[int]
    """For each task in the order given, a whole number from 0 to below its period."""
    peak: float
    """The load on the worst tick."""
    minimum: float
    """The load on the lightest tick."""
    mean: float
    """The load on an average tick in the long run, which no phases can change."""
    variance: float
    """The mean square of a tick's distance from the average."""
    lower_bound: float
    """No phases have a lower peak. The best peak that is possible may be higher."""
    exact: bool
    """Whether the figures hold for all time. If not, they come from `horizon` ticks, and a
    later tick may be above `peak` or below `minimum`."""
    horizon: int
    """The horizon asked for; or else the cycle, if that is at most 65,536 ticks, or a part."""
    _lanes: Lanes = field(repr=False, compare=False)
    _scale: Fraction = field(repr=False, compare=False)

    def loads(self, ticks: int | None = None) -> list[float]:
        """Return the load on each tick from 1 to `ticks`: by default `horizon`, at most a million.

        >>> plan([(2, 5), (2, 3)]).loads(4)
        [3, 5, 3, 5]
        """
        if ticks is None:
            ticks = self.horizon
        ticks = checks.whole("ticks", ticks, least=1, most=MOST_TICKS)
        return [
            _unscaled(load, self._scale) for load in _loads.dry_run(self._lanes, ticks).tolist()
        ]


def plan(
    tasks: Iterable[Sequence[float]],
    method: Literal["balanced", "wright", "unphased"] = "balanced",
    horizon: int | None = None,
) -> Plan:
    """Choose a phase for each `(period, cost)`. Every machine gets the same plan.

    A period is in ticks, at least 1, and may be a fraction. A cost is 0 or more, in any unit.
    There may be up to a million tasks.

    `"balanced"` seeks the lowest peak and then the lowest variance. The others are there to
    compare it with: `"wright"` puts each task in turn on the tick that has the fewest so far,
    whatever they cost, and `"unphased"` leaves every phase at 0.

    `horizon` is the number of ticks, up to a million, that Wright's method dry-runs and that the
    figures describe. By default the figures cover all time where that can be worked out.

    >>> tasks = [(4, 9), (4, 1), (2, 4), (2, 4)]
    >>> [plan(tasks, method).peak for method in ("unphased", "wright", "balanced")]
    [18, 13, 9]
    """
    checks.choice("method", method, _METHODS)
    if horizon is not None:
        hint = "leave it out to cover all time where that is possible"
        horizon = checks.whole("horizon", horizon, least=1, most=MOST_TICKS, hint=hint)
    periods, given = _checked(tasks)
    costs, scale = _as_integers(given)
    pairs = list(zip(periods, costs, strict=True))
    ticks = horizon or _loads.usual_horizon(periods)

    if method == "balanced":
        phases = finish(planning(pairs))
    else:
        phases = _wright(periods, ticks) if method == "wright" else [0] * len(pairs)

    lanes: Counter[tuple[Period, int]] = Counter()
    totals: Counter[Period] = Counter()
    for (period, cost), phase in zip(pairs, phases, strict=True):
        if cost:
            lanes[period, phase] += cost
            totals[period] += cost
    mean = _loads.mean_load(totals)
    whole_cycle = horizon is None or _loads.cycle_within(totals, horizon)
    figures = _loads.over_all_time(lanes) if whole_cycle else None
    exact = figures is not None
    if figures is None:
        figures = _loads.over_ticks(lanes, ticks)
        # Meetings of coprime periods may lie far past the horizon, so they are left out.
        bound = max(math.ceil(mean), *costs)
        # In the long run some tick is at most the mean, which `mean_load` has rounded down.
        lightest = min(figures.minimum, math.floor(mean + _loads.MEAN_ERROR))
    else:
        bound = _loads.unavoidable([pair for pair in pairs if pair[1]])
        lightest = figures.minimum
    return Plan(
        phases=phases,
        peak=_unscaled(max(figures.peak, bound), scale),
        minimum=_unscaled(lightest, scale),
        mean=float(mean / scale),
        variance=float(figures.variance / scale**2),
        lower_bound=_unscaled(bound, scale),
        exact=exact,
        horizon=ticks,
        _lanes=lanes,
        _scale=scale,
    )


def _wright(periods: Sequence[Period], ticks: int) -> list[int]:
    """Put each task on the first of the ticks that have the fewest tasks so far."""
    counts = np.zeros(ticks, np.int32)
    phases = []
    for period in periods:
        number = int(counts.argmin()) + 1
        phase = math.ceil(((number - 1) // period + 1) * period) - number
        counts[_loads.due(period, phase, ticks)] += 1
        phases.append(phase)
    return phases


def _checked(tasks: Any) -> tuple[list[Period], list[Any]]:
    """Return the exact periods, and the costs as plain numbers."""
    hint = "write plan([(2, 1), (3, 1)])"
    if not isinstance(tasks, Iterable) or isinstance(tasks, (str, bytes, set, frozenset)):
        raise TypeError(checks.complaint("tasks", tasks, "a list of (period, cost) pairs", hint))
    periods: list[Period] = []
    costs = []
    for index, task in enumerate(tasks):
        if index == _MOST_TASKS:
            raise ValueError("tasks must hold at most a million pairs: plan them in parts")
        if not isinstance(task, (tuple, list, np.ndarray)) or len(task) != 2:
            raise TypeError(
                checks.complaint(f"tasks[{index}]", task, "a (period, cost) pair", hint)
            )
        period, cost = (part.item() if isinstance(part, np.generic) else part for part in task)
        if type(period) is not int or not 1 <= period <= checks.LARGEST:
            period = checks.number(f"the period of tasks[{index}]", period, least=1)
            if period.denominator == 1:
                period = period.numerator
        if type(cost) not in (int, float) or not 0 <= cost <= checks.LARGEST:
            cost = checks.number(f"the cost of tasks[{index}]", cost, least=0)
        periods.append(period)
        costs.append(cost)
    return periods, costs


def _as_integers(costs: Sequence[Any]) -> tuple[list[int], Fraction]:
    """Return the costs times a scale that makes them whole and lets their sum fit in 64 bits."""
    distinct = dict.fromkeys(costs)
    # Many different floats were measured, not written, and are taken as they are.
    written = len(distinct) <= _MOST_MEANT_COSTS
    ratios = {c: (checks.number("cost", c) if written else c).as_integer_ratio() for c in distinct}
    room = _TOTAL_BITS - 1 - math.frexp(math.fsum(costs))[1]
    common = 1
    for _, denominator in ratios.values():
        common = math.lcm(common, denominator)
        if common.bit_length() > room:
            break
    scale = Fraction(common) if common.bit_length() <= room else Fraction(2) ** room
    up, down = scale.as_integer_ratio()
    whole = {cost: -(-over * up // (under * down)) for cost, (over, under) in ratios.items()}
    return [whole[cost] for cost in costs], scale


def _unscaled(load: int, scale: Fraction) -> float:
    return load if scale == 1 else load * scale.denominator / scale.numerator
