"""Placing tasks on wheels: greedily at first, then by moving one task at a time."""

import heapq
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass

import numpy as np

from evenframe.phases._steps import STRIDE, Steps, integers
from evenframe.phases._wheels import Cadence

_BATCHES = 800
"""About the most times that the greedy pass scores a wheel, however many tasks there are."""

_MOVES = 600


@dataclass
class Layout:
    """The tasks that may move, as columns."""

    cadences: list[Cadence]
    kinds: Sequence[int]
    """Each task's index into `cadences`."""
    costs: Sequence[int]
    phases: MutableSequence[int]
    order: Sequence[int]
    """The tasks, costliest first."""


def place(layout: Layout) -> Steps[None]:
    """Put each task, costliest first, on the lane with the lowest peak.

    Tasks of like cost form a band, in which those of one period are placed as a batch, short
    periods first. With few tasks a band holds a single cost.
    """
    order, costs, count = layout.order, layout.costs, len(layout.order)
    bands = max(1, _BATCHES // len(layout.cadences))
    least = 1 if count <= _BATCHES else -(-count // bands)
    band: dict[int, MutableSequence[int]] = {}
    size = 0
    for done, task in enumerate(order, 1):
        if not done % STRIDE:
            yield
        if layout.kinds[task] not in band:
            band[layout.kinds[task]] = integers()
        band[layout.kinds[task]].append(task)
        size += 1
        if done == count or (size >= least and costs[order[done]] != costs[task]):
            for kind in sorted(band, key=lambda kind: layout.cadences[kind].lanes):
                yield from _place_batch(layout, layout.cadences[kind], band.pop(kind))
            size = 0


def _place_batch(layout: Layout, cadence: Cadence, tasks: Sequence[int]) -> Steps[None]:
    yield
    scores = (yield from cadence.scores())[cadence.preference]
    if len(tasks) == 1:
        phase = layout.phases[tasks[0]] = int(cadence.preference[scores.argmin()])
        cadence.wheel.add(cadence.cells(phase), layout.costs[tasks[0]])
        return
    yield
    best = np.argsort(scores, kind="stable")[: len(tasks)]
    yield
    # An entry is one integer, score * lanes + place in `best`. In rising order they are a heap.
    lanes, heap = len(best), []
    for start in range(0, lanes, 4 * STRIDE):
        chunk = scores[best[start : start + 4 * STRIDE]].tolist()
        heap += [score * lanes + place for place, score in enumerate(chunk, start)]
        yield
    phases, added = cadence.preference[best].tolist(), [0] * lanes
    unit = cadence.wheel.unit * lanes
    for done, task in enumerate(tasks, 1):
        if not done % STRIDE:
            yield
        cost = layout.costs[task]
        # Tasks that cost nothing come last, and are spread too.
        place = heapq.heapreplace(heap, heap[0] + (cost or 1) * unit) % lanes
        layout.phases[task] = phases[place]
        added[place] += cost
    yield
    row = np.zeros(cadence.lanes, np.int64)
    row[cadence.preference[best]] = added
    cadence.add_lanes(row)


def settle(layout: Layout) -> Steps[None]:
    """Move single tasks to better lanes, until none can move or the work is used up."""
    tasks = layout.order[:_MOVES]
    unmoved = 0
    for turn in range(_MOVES):
        task = tasks[turn % len(tasks)]
        cadence, cost = layout.cadences[layout.kinds[task]], layout.costs[task]
        phase = layout.phases[task]
        unmoved += 1
        if cadence.lanes > 1:
            yield
            cadence.wheel.add(cadence.cells(phase), -cost)
            scores = yield from cadence.scores()
            best = int(cadence.preference[scores[cadence.preference].argmin()])
            if scores[best] < scores[phase]:
                phase = layout.phases[task] = best
                unmoved = 1
            cadence.wheel.add(cadence.cells(phase), cost)
        if unmoved >= len(tasks):
            return
