"""What collecting garbage in slack buys a game whose heap holds a million objects."""

import gc
import time
from collections import deque
from itertools import pairwise
from typing import Any

from benchmarks._harness import Result, main
from evenframe import Loop

_FPS = 60
_BORN = 1500  # objects a tick


class _Thing:
    """An entity that refers to itself, as one with a parent or a bound callback does."""

    def __init__(self) -> None:
        self.owner: _Thing | None = self


class _Hurried:
    """The real clock, which jumps over each wait. Work takes as long as ever."""

    def __init__(self) -> None:
        self._skipped_ns = 0

    def now_ns(self) -> int:
        return time.perf_counter_ns() + self._skipped_ns

    def wait_until(self, deadline_ns: int) -> None:
        self._skipped_ns += max(0, deadline_ns - self.now_ns())


def _play(objects: int, frames: int, *, in_slack: bool, cyclic: bool) -> list[float]:
    """Return the intervals, in ms, of a game whose new objects each live for half a second."""
    world = [[number] for number in range(objects)]
    recent: deque[list[Any]] = deque(maxlen=_FPS // 2)
    gc.collect()
    loop, times = Loop(max_fps=_FPS, clock=_Hurried()), []
    loop.collect_garbage = in_slack
    for frame in loop:
        for _ in frame.ticks():
            recent.append([_Thing() if cyclic else [world] for _ in range(_BORN)])
        times.append(loop.clock.now_ns())
        if len(times) > frames:
            loop.stop()
    return [(later - sooner) / 1e6 for sooner, later in pairwise(times)]


def _compare(objects: int, frames: int, *, cyclic: bool) -> list[Result]:
    runs = {
        name: _play(objects, frames, in_slack=in_slack, cyclic=cyclic)
        for name, in_slack in (("collect_garbage on", True), ("off", False))
    }
    worst = {name: max(intervals) for name, intervals in runs.items()}
    hitches = {name: sum(gap > 1500 / _FPS for gap in gaps) for name, gaps in runs.items()}
    kind = "cycles" if cyclic else "plain objects"
    method = (
        f"{frames} frames at {_FPS} fps beside {objects:,} lists that were loaded first. Each tick "
        f"makes {_BORN:,} {kind} that live for half a second. The clock jumps over the waits."
    )
    ratio = worst["off"] / worst["collect_garbage on"]
    return [
        Result(
            f"Worst frame on a large heap, making {kind}",
            "ms",
            worst,
            outcome=f"off takes {ratio:.1f} times as long",
            method=method,
        ),
        Result(
            f"Frames over 1.5 periods on a large heap, making {kind}",
            "frames",
            hitches,
            method=method,
        ),
    ]


def run(quick: bool = False) -> list[Result]:
    """Play the same game with the option on and off."""
    objects, frames = (50_000, 20) if quick else (1_000_000, 720)
    return [*_compare(objects, frames, cyclic=True), *_compare(objects, frames, cyclic=False)]


if __name__ == "__main__":
    main(run)
