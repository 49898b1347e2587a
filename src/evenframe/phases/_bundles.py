"""Periods that get no wheel, being too long or too many, planned through a divisor.

Tasks of period 60,000 on one lane of period 60 can each have a lap of their own. So a bundle of
up to 1,000 of them weighs on a wheel like one task of period 60, as costly as its costliest.
"""

import heapq
import math
from collections.abc import Mapping, MutableSequence, Sequence

from evenframe.phases._search import LONGEST_SEARCHED
from evenframe.phases._steps import STRIDE, Steps
from evenframe.phases._wheels import LONGEST, golden_stride, scatter


def common_cycle(spans: Sequence[int]) -> int:
    """Return the cycle whose divisors stand in for long periods, from spans heaviest first."""
    cycle = 1
    for span in spans:
        if math.lcm(cycle, span) <= LONGEST:
            cycle = math.lcm(cycle, span)
    for usual in (2, 3, 4, 5, 8, 9, 16):
        if math.lcm(cycle, usual) <= LONGEST_SEARCHED:
            cycle = math.lcm(cycle, usual)
    return cycle


def unbundle(
    tasks: Sequence[int],
    costs: Sequence[int],
    phases: MutableSequence[int],
    lane: range,
    taken: Mapping[int, int],
) -> Steps[None]:
    """Give tasks, costliest first, the emptiest phases of `lane`. `taken` has the fixed loads."""
    laps = len(lane)
    stride = golden_stride(laps) if len(tasks) > 1 else 1
    lap, untried = scatter(lane.stop + lane.start, laps), laps
    heap: list[int] = []  # of load * laps + lap
    done = turns = 0
    while done < len(tasks):
        turns += 1
        if not turns % STRIDE:
            yield
        if untried:
            untried -= 1
            lap = (lap + stride) % laps
            heapq.heappush(heap, taken.get(lane[lap], 0) * laps + lap)
            if untried and heap[0] >= laps:
                continue
        task = tasks[done]
        phases[task] = lane[heapq.heapreplace(heap, heap[0] + costs[task] * laps) % laps]
        done += 1
