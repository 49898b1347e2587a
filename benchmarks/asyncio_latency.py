"""How long another asyncio task waits while a loop fills its slack with jobs."""

import asyncio
import random
import time
from bisect import bisect
from collections.abc import Awaitable, Callable, Iterator

from benchmarks._harness import Result, main, percentile
from evenframe import Loop

STEP = 0.0001
MOST_MS = 3
Game = Callable[[list[float]], Awaitable[None]]


def work(done: list[float]) -> Iterator[None]:
    while True:
        end = time.perf_counter() + STEP
        while time.perf_counter() < end:
            pass
        done.append(end)
        yield


async def evenframe_jobs(done: list[float]) -> None:
    loop = Loop(max_fps=60)
    for _ in range(20):
        loop.jobs.spawn(work, done)
    async for frame in loop:
        list(frame.ticks())


async def frame_at_once(done: list[float]) -> None:
    """The usual way: work until the frame's time is up, and then yield."""
    steps = work(done)
    while True:
        end = time.perf_counter() + 1 / 60
        while time.perf_counter() < end:
            next(steps)
        await asyncio.sleep(0)


async def idle(done: list[float]) -> None:
    await asyncio.Event().wait()


async def beside(game: Game, seconds: float) -> list[tuple[float, float]]:
    """Return for each sleep how late it ended, and how much of that was job work, in ms."""
    done: list[float] = []  # when each step ended
    waits, chance = [], random.Random(1)
    task, start = asyncio.ensure_future(game(done)), time.perf_counter()
    while (now := time.perf_counter()) < start + seconds:
        delay = chance.uniform(0.001, 0.01)
        await asyncio.sleep(delay)
        late, steps = time.perf_counter() - now - delay, len(done) - bisect(done, now + delay)
        waits.append((late * 1000, steps * STEP * 1000))
    task.cancel()
    return waits


def run(quick: bool = False) -> list[Result]:
    games = {"evenframe": evenframe_jobs, "one yield a frame": frame_at_once, "no game": idle}
    rounds, seconds = (1, 0.3) if quick else (2, 1.0)
    waits: dict[str, list[tuple[float, float]]] = {name: [] for name in games}
    for _ in range(rounds):
        for name, game in games.items():
            waits[name] += asyncio.run(beside(game, seconds))
    works = [
        "Another asyncio task's wait beside busy jobs, 99th percentile",
        "The job work within that wait, 99th percentile",
    ]
    results = []
    for part, title in enumerate(works):
        values = {name: [wait[part] for wait in waits[name]] for name in games}
        figures = {name: percentile(values[name], 99) for name in games}
        ours = values["evenframe"]
        result = Result(
            title,
            "ms",
            figures,
            target=f"At most {MOST_MS} ms",
            met=figures["evenframe"] <= MOST_MS,
            outcome=f"median {percentile(ours, 50):.1f} ms, worst {max(ours):.1f} ms",
            method="A task sleeps for 1 to 10 ms and notes how late it wakes, while 20 endless "
            "jobs with steps of 0.1 ms fill frames at 60 fps.",
        )
        results.append(result)
    return results


if __name__ == "__main__":
    main(run)
