"""The time from reading input to showing it, with and without `low_latency`, and what jobs get."""

import statistics
import time
from collections.abc import Iterator

from benchmarks._harness import Result, main, percentile
from evenframe import Loop, SystemClock

_now_ns = time.perf_counter_ns
_WORK_NS, _STEP_NS, _REFRESH_NS = 2_000_000, 100_000, 16_666_667


def _spin(length_ns: int) -> None:
    end_ns = _now_ns() + length_ns
    while _now_ns() < end_ns:
        pass


def _lap(frames: int, *, low_latency: bool, vsync: bool) -> tuple[list[float], float]:
    """Return each frame's delay, and what an endless job got in a frame, in milliseconds."""
    screen, read, shown, steps = SystemClock(), [], [], [0]

    def present() -> None:
        if vsync:
            screen.wait_until((_now_ns() // _REFRESH_NS + 1) * _REFRESH_NS)
        shown.append(_now_ns())

    def think() -> Iterator[None]:
        while True:
            _spin(_STEP_NS)
            steps[-1] += 1
            yield

    loop = Loop(present=present, low_latency=low_latency)
    loop.jobs.spawn(think)
    for frame in loop:
        read.append(_now_ns())
        steps.append(0)
        for _ in frame.ticks():
            pass
        _spin(_WORK_NS)
        if frame.number == frames:
            loop.stop()
    settled = frames // 3  # by when the display has been found
    delays = [(after - before) / 1e6 for before, after in zip(read, shown, strict=True)]
    return delays[settled:], statistics.median(steps[settled:]) * _STEP_NS / 1e6


def run(quick: bool = False) -> list[Result]:
    """Take turns with the setting on and off."""
    cases = {
        "low_latency": (True, False),
        "low_latency, vsync": (True, True),
        "default": (False, False),
        "default, vsync": (False, True),
    }
    laps: dict[str, list[tuple[list[float], float]]] = {name: [] for name in cases}
    for _ in range(1 if quick else 3):
        for name, (low_latency, vsync) in cases.items():
            laps[name].append(_lap(6 if quick else 90, low_latency=low_latency, vsync=vsync))
    delays = {name: [ms for one, _ in own for ms in one] for name, own in laps.items()}
    usual = {name: statistics.median(own) for name, own in delays.items()}
    slack = {name: statistics.median(ms for _, ms in own) for name, own in laps.items()}
    worse = max(usual["low_latency"], usual["low_latency, vsync"])
    kept = min(
        slack[f"low_latency{how}"] / max(slack[f"default{how}"], 0.1) for how in ("", ", vsync")
    )
    return [
        Result(
            "From reading input to showing it, with 2 ms of work at 60 fps",
            "ms",
            usual,
            target="under 5 ms with low_latency",
            met=worse < 5,
            outcome=f"{worse:.2f} ms",
            method="From the start of a frame until `present` returns, beside a job that never "
            "ends: the median. Vsync is imitated, by waiting for a 60 Hz grid of the real clock.",
        ),
        Result(
            "The same, 95th percentile",
            "ms",
            {name: percentile(own, 95) for name, own in delays.items()},
            method="Hold-ups of the machine make the loop start its frames sooner for a while.",
        ),
        Result(
            "Time that the job gets in each of those frames",
            "ms",
            slack,
            target="at least 95% of the default's",
            met=kept >= 0.95,
            outcome=f"{kept:.0%} of the default's",
            method="Its steps of 0.1 ms, counted in the same turns.",
        ),
    ]


if __name__ == "__main__":
    main(run)
