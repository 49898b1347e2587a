"""The load triples and returns. Distant agents think less often meanwhile, so frames stay on time.

It runs on an imitated clock, so it prints the same on every machine.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evenframe import Loop
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.testing import FakeClock

clock = FakeClock()
loop = Loop(tick_rate=60, max_fps=60, clock=clock)
distance = np.linspace(0, 1000, 10_000)


def in_battle() -> bool:
    return 2 <= loop.time < 6


def think(indices: NDArray[np.intp], dt: NDArray[np.float64]) -> None:
    clock.advance(seconds=len(indices) * (18e-6 if in_battle() else 6e-6))


agents = Crowd(loop.schedule, think, size=len(distance))
levels = [Level(ticks=1, below=10, sheds=False), Level(ticks=4, below=200), Level(ticks=10)]
Detail(agents, lambda indices: distance[indices], levels).rescore()


def report() -> Iterator[str]:
    """Play, and describe each half of a second."""
    late, until = 0, 0.5
    for frame in loop:
        for _tick in frame.ticks():
            pass
        clock.advance(seconds=0.004)  # drawing
        late += frame.dt > 0.018
        if loop.time >= until:
            load = "tripled" if in_battle() else "usual"
            periods = np.unique(agents.periods).tolist()
            yield f"{until:4.1f} s  {load:8} {late:11}  {loop.pressure:8}  {periods}"
            late, until = 0, until + 0.5
        if until > 9:
            loop.stop()


print("  time  load     late frames  pressure  periods")
for line in report():
    print(line)
