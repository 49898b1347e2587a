"""Periods that get no wheel, being too long or too many, planned through a divisor.

Tasks of period 60,000 on one lane of period 60 can each have a lap of their own. So a bundle of
up to 1,000 of them weighs on a wheel like one task of period 60, as costly as its costliest.
"""

import heapq
import math
from collections.abc import Mapping, MutableSequence, Sequence
from typing import NamedTuple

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


class Laps(NamedTuple):
    """The phases of a long period that fall on one lane of its divisor."""

    first: int
    divisor: int
    number: int
    taken: Mapping[int, int]
    """The load of the fixed tasks, by phase."""


def unbundle(
    tasks: Sequence[int], costs: Sequence[int], phases: MutableSequence[int], laps: Laps
) -> Steps[None]:
    """Give each task, costliest first, the emptiest lap."""
    first, divisor, count, taken = laps
    stride = golden_stride(count) if len(tasks) > 1 else 1
    lap, untried = scatter(tasks[0], count), count
    heap: list[int] = []  # of load * count + lap; it grows only until it has an empty lap
    done = turns = 0
    while done < len(tasks):
        turns += 1
        if not turns % STRIDE:
            yield
        if untried:
            untried -= 1
            lap = (lap + stride) % count
            heapq.heappush(heap, taken.get(first + lap * divisor, 0) * count + lap)
            if untried and heap[0] >= count:
                continue
        task = tasks[done]
        emptiest = heapq.heapreplace(heap, heap[0] + (costs[task] or 1) * count) % count
        phases[task] = first + emptiest * divisor
        done += 1
