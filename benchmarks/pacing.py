"""How well frames are paced, and at what cost, beside pygame-ce, loop-rate-limiters and Panda3D."""

import os
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count, islice, pairwise
from typing import NamedTuple

from benchmarks._harness import Result, main, percentile
from evenframe import Loop, SystemClock

Frames = Callable[[int], Iterator[int]]
"""Yields the time of each frame's flip: `present=`, or where a peer's wait returns."""

_now_ns = time.perf_counter_ns
_WARM_UP = 20  # frames, or a fifth of a second if that is less


class Lap(NamedTuple):
    """One turn of one contestant."""

    intervals_ns: list[int]
    cpu_ns: int


def _evenframe(fps: int, *, power_saving: bool = False, starts: bool = False) -> Iterator[int]:
    shown = deque([_now_ns()], maxlen=1)
    present = None if starts else lambda: shown.append(_now_ns())
    for frame in Loop(max_fps=fps, present=present, clock=SystemClock(power_saving=power_saving)):
        yield _now_ns() if starts else shown[0]
        for _ in frame.ticks():
            pass


def _bare(fps: int) -> Iterator[int]:
    """The limit to approach: it only sleeps, naps and spins."""
    origin_ns = _now_ns()
    for frame in count(1):
        deadline_ns = origin_ns + frame * 10**9 // fps
        time.sleep(max(0, deadline_ns - 1_000_000 - _now_ns()) / 1e9)
        while deadline_ns - _now_ns() > 150_000:
            time.sleep(50e-6)
        while _now_ns() < deadline_ns:
            pass
        yield _now_ns()


def _pygame(fps: int, *, busy: bool = False) -> Iterator[int]:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    clock = pygame.time.Clock()
    tick = clock.tick_busy_loop if busy else clock.tick
    while True:
        tick(fps)
        yield _now_ns()


def _rate_limiter(fps: int) -> Iterator[int]:
    from loop_rate_limiters import RateLimiter

    limiter = RateLimiter(frequency=fps, warn=False)
    while True:
        limiter.sleep()
        yield _now_ns()


def _panda3d(fps: int) -> Iterator[int]:
    from panda3d.core import ClockObject

    clock = ClockObject()
    clock.set_mode(ClockObject.M_limited)
    clock.set_frame_rate(fps)
    while True:
        clock.tick()
        yield _now_ns()


CONTESTANTS: dict[str, Frames] = {
    "evenframe": _evenframe,
    "evenframe, starts of frames": lambda fps: _evenframe(fps, starts=True),
    "evenframe, power saving": lambda fps: _evenframe(fps, power_saving=True),
    "bare loop": _bare,
    "pygame tick": _pygame,
    "pygame tick_busy_loop": lambda fps: _pygame(fps, busy=True),
    "loop-rate-limiters": _rate_limiter,
    "Panda3D": _panda3d,
}
_EVEN = ("evenframe", "evenframe, starts of frames")  # a target is judged on the worse of them
_AT_EVERY_RATE = ("evenframe", "pygame tick", "loop-rate-limiters", "Panda3D")


def lap(frames: Frames, fps: int, seconds: float) -> Lap:
    """Run empty frames for a while, and time them."""
    source = frames(fps)
    for _ in islice(source, min(_WARM_UP, fps // 5)):
        pass
    cpu_ns = time.process_time_ns()
    times = list(islice(source, round(fps * seconds) + 1))
    cpu_ns = (time.process_time_ns() - cpu_ns) * (len(times) - 1) // len(times)
    return Lap([later - sooner for sooner, later in pairwise(times)], cpu_ns)


def cpu_percent(laps: list[Lap]) -> float:
    """Return the share of one core that some laps used."""
    return 100 * sum(one.cpu_ns for one in laps) / sum(sum(one.intervals_ns) for one in laps)


def _race(fps: int, seconds: float, rounds: int) -> dict[str, list[Lap]]:
    names = CONTESTANTS if fps == 144 else _AT_EVERY_RATE
    laps: dict[str, list[Lap]] = {name: [] for name in names}
    for _ in range(rounds):
        for name in names:
            laps[name].append(lap(CONTESTANTS[name], fps, seconds))
    return laps


def _rate(fps: int, laps: dict[str, list[Lap]]) -> Result:
    errors = {
        name: statistics.median(
            100 * (len(one.intervals_ns) * 1e9 / sum(one.intervals_ns) / fps - 1) for one in own
        )
        for name, own in laps.items()
    }
    return Result(
        f"Error of the rate at {fps} fps",
        "%",
        errors,
        target="within 0.01%",
        met=abs(errors["evenframe"]) <= 0.01,
        outcome=f"{errors['evenframe']:+.4f}%",
        method="Empty frames, counted against real time. The median of turns of one second.",
    )


def _evenness(laps: dict[str, list[Lap]]) -> Result:
    errors = {
        name: statistics.median(
            percentile([abs(gap - 1e9 / 144) / 1000 for gap in one.intervals_ns], 95) for one in own
        )
        for name, own in laps.items()
    }
    worse = max(errors[name] for name in _EVEN)
    ratio = min(errors["pygame tick"], errors["pygame tick_busy_loop"]) / worse
    return Result(
        "Frame interval error at 144 fps, 95th percentile",
        "µs",
        errors,
        target="at most 1/20 of pygame's, at the flip and at starts of frames",
        met=ratio >= 20,
        outcome=f"{1 / ratio:.2g} times pygame's better setting",
        method="How far each interval between flips is from 1/144 s: the median of the turns' "
        "percentiles. Starts of frames are those of a loop without `present`. The bare loop "
        "sleeps until 1 ms before its deadline, naps 50 µs at a time, and spins the last 150 µs.",
    )


def _cost(laps: dict[str, list[Lap]]) -> Result:
    used = {name: cpu_percent(own) for name, own in laps.items()}
    ratio = used["Panda3D"] / max(used[name] for name in _EVEN)
    return Result(
        "CPU spent waiting at 144 fps",
        "% of a core",
        used,
        target="at most 1/20 of Panda3D's",
        met=ratio >= 20,
        outcome=f"1/{ratio:.1f} of Panda3D's",
        method="Process time over real time, in the same turns as the interval error. Panda3D "
        "keeps its default sleep-precision, with which it is most even.",
    )


_PARTLY_BUSY = """
import time
while True:
    end = time.perf_counter() + 0.0007
    while time.perf_counter() < end:
        pass
    time.sleep(0.002)
"""


def _beside_bare(seconds: float, rounds: int, *, busy: bool) -> list[Result]:
    names = ("evenframe, starts of frames", "evenframe", "bare loop")
    laps: dict[str, list[Lap]] = {name: [] for name in names}
    count = (os.cpu_count() or 1) * busy
    others = [subprocess.Popen([sys.executable, "-c", _PARTLY_BUSY]) for _ in range(count)]
    try:
        for _ in range(rounds):
            for name in names:
                laps[name].append(lap(CONTESTANTS[name], 144, seconds))
    finally:
        for other in others:
            other.kill()
            other.wait()
    errors = {
        name: [abs(gap - 1e9 / 144) / 1000 for one in own for gap in one.intervals_ns]
        for name, own in laps.items()
    }
    rows = [
        ("Median interval error", "µs", {n: statistics.median(e) for n, e in errors.items()}, 2),
        ("Mean interval error", "µs", {n: statistics.mean(e) for n, e in errors.items()}, 2),
        ("CPU", "% of a core", {name: cpu_percent(own) for name, own in laps.items()}, 1.3),
    ]
    where = "on a busy machine" if busy else "on a quiet machine"
    method = "Empty frames at 144 fps, by turns. A busy machine has a process for each core that "
    return [
        Result(
            f"{title} beside the bare loop, {where}",
            unit,
            values,
            target=f"starts of frames within {most} times the bare loop",
            met=values[names[0]] <= most * values["bare loop"],
            outcome=f"{values[names[0]] / values['bare loop']:.2f} times the bare loop",
            method=method + "works for 0.7 ms and sleeps for 2 ms.",
        )
        for title, unit, values, most in rows
    ]


def run(quick: bool = False) -> list[Result]:
    """Race the pacers at three rates."""
    seconds = 0.05 if quick else 1.0
    races = {
        fps: _race(fps, seconds, 1 if quick else rounds)
        for fps, rounds in ((60, 1), (144, 2), (240, 1))
    }
    rates = [_rate(fps, laps) for fps, laps in races.items()]
    quiet, busy = (_beside_bare(seconds, 1 if quick else 3, busy=busy) for busy in (False, True))
    return [*rates, _evenness(races[144]), _cost(races[144]), *quiet, *busy]


if __name__ == "__main__":
    main(run)
