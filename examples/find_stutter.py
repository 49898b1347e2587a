"""Why was that frame late? A profiler names the culprit of each hitch, and writes a trace.

This game has two faults: an autosave that takes 30 ms, and a search with one long step. The
search that fills every frame's slack takes far more time than either, and is not to blame.
"""

import tempfile
import time
from collections.abc import Generator
from pathlib import Path

from evenframe import Loop
from evenframe.profiling import Profiler


def work(ms: float) -> None:
    end = time.perf_counter() + ms / 1000
    while time.perf_counter() < end:
        pass


def think(dt: float) -> None:
    work(0.1)


def autosave(dt: float) -> None:
    work(30)


def explore() -> Generator[None, None, None]:
    while True:
        work(0.1)
        yield


def find_path() -> Generator[None, None, None]:
    yield
    work(25)  # a yield is missing in here


def main() -> None:
    loop = Loop()
    guards = loop.schedule.group("guards")
    for _ in range(60):
        guards.every(think, ticks=6)
    loop.schedule.once(autosave, seconds=0.5)
    loop.schedule.once(lambda dt: loop.jobs.spawn(find_path), seconds=1)
    loop.jobs.spawn(explore)

    with Profiler(loop) as profiler:
        for frame in loop:
            for _ in frame.ticks():
                with profiler.span("physics"):
                    work(2)
            work(3)  # drawing
            if loop.time >= 2:
                loop.stop()

    for hitch in profiler.hitches:
        print(hitch)
    print(f"\n{profiler.summary()}")
    path = Path(tempfile.mkdtemp()) / "stutter.json"
    profiler.save_trace(path)
    print(f"\nOpen {path} at https://ui.perfetto.dev")


if __name__ == "__main__":
    main()
