"""Picking what is due among a million members: a crowd beside a NumPy modulo mask."""

import time
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks._harness import Result, main, take_turns
from evenframe import Schedule
from evenframe.crowd import Crowd

Array = NDArray[Any]
Change = tuple[Array, Array]

MIXES = {
    "5 levels of detail": ([1, 4, 16, 32, 64], [0.005, 0.025, 0.12, 0.25, 0.6]),
    "periods from 2 to 60": (list(range(2, 61)), None),
}
_CHANGES = 251  # prepared beforehand, so that drawing random numbers is not timed


class Mask:
    """The usual way, set up well: 16-bit arrays, no temporaries, and one remainder a member.

    It does less than a crowd. A change of period neither evens the load nor bounds the wait.
    """

    def __init__(self, periods: Array, rng: np.random.Generator) -> None:
        self.periods = periods.astype(np.uint16)
        self.phases = rng.integers(0, 4096, len(periods)).astype(np.uint16)
        self.last = np.zeros(len(periods), np.uint16)
        self.scratch = np.empty(len(periods), np.uint16)
        self.due = np.empty(len(periods), bool)
        self.number = 0

    def reschedule(self, indices: Array, *, ticks: Array) -> None:
        self.periods[indices] = ticks

    def tick(self) -> None:
        self.number += 1
        np.add(self.phases, self.number, out=self.scratch)
        np.remainder(self.scratch, self.periods, out=self.scratch)
        indices = np.equal(self.scratch, 0, out=self.due).nonzero()[0]
        dt = (self.number - self.last.take(indices)) * (1 / 60)
        self.last[indices] = self.number
        _update(indices, dt)


def _update(indices: Array, dt: Array) -> None:
    """The game's own work is left out."""


def _trial(
    tick: Callable[[], None], reschedule: Callable[..., None], changes: list[Change], ticks: int
) -> Callable[[], float]:
    numbers = count()

    def trial() -> float:
        start = time.perf_counter()
        for _ in range(ticks):
            if changes:
                indices, periods = changes[next(numbers) % len(changes)]
                reschedule(indices, ticks=periods)
            tick()
        return (time.perf_counter() - start) / ticks * 1e6

    return trial


def _compare(mix: str, changing: bool, quick: bool) -> Result:
    size, rng = 20_000 if quick else 1_000_000, np.random.default_rng(1)
    choices, shares = MIXES[mix]
    periods = rng.choice(choices, size, p=shares)
    schedule, mask = Schedule(), Mask(periods, rng)
    crowd = Crowd(schedule, _update, size=size, ticks=periods)
    changes = []
    for _ in range(_CHANGES if changing else 0):
        indices = np.sort(rng.choice(size, size // 100, replace=False))
        changes.append((indices, rng.choice(choices, len(indices), p=shares)))
    ticks = 8 if quick else 128
    trials = {
        "evenframe": _trial(schedule.tick, crowd.reschedule, changes, ticks),
        "modulo mask": _trial(mask.tick, mask.reschedule, changes, ticks),
    }
    for _ in range(3):  # until the changes have stirred the crowd thoroughly
        trials["evenframe"]()
    figures = take_turns(trials, 1 if quick else 3)
    ratio, least = figures["modulo mask"] / figures["evenframe"], 3 if changing else 25
    return Result(
        work=f"Picking what is due among {size:,} members, {mix}"
        + (", 1% given a new period each tick" if changing else ""),
        unit="µs a tick",
        figures=figures,
        target=f"at least {least} times as fast as the mask",
        met=ratio >= least,
        outcome=f"{ratio:.1f} times as fast",
        method="Both give the indices that are due and the dt of each. The mask uses 16-bit arrays "
        "and no temporaries. Members that change are scattered at random, and draw their period "
        "from the same mix. The mean of 128 ticks, and the median of 3 rounds.",
    )


def run(quick: bool = False) -> list[Result]:
    """Compare on each mix of periods, at rest and under change."""
    return [_compare(mix, changing, quick) for mix in MIXES for changing in (False, True)]


if __name__ == "__main__":
    main(run)
