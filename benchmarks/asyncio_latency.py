"""How long another asyncio task waits while a loop fills its slack with jobs."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Iterator

from benchmarks._harness import Result, main, percentile
from evenframe import Loop

STEP = 0.0001
MOST_MS = 3


def work(done: list[float]) -> Iterator[None]:
    while True:
        end = time.perf_counter() + STEP
        while time.perf_counter() < end:
            pass
        done[0] += STEP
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


async def beside(game: Callable[[list[float]], Awaitable[None]], seconds: float) -> list[float]:
    """Return the share of the time that was job work, and then each sleep's lateness in ms."""
    done, late, chance = [0.0], [], random.Random(1)
    task, start = asyncio.ensure_future(game(done)), time.perf_counter()
    while (now := time.perf_counter()) < start + seconds:
        delay = chance.uniform(0.001, 0.01)
        await asyncio.sleep(delay)
        late.append((time.perf_counter() - now - delay) * 1000)
    task.cancel()
    return [done[0] / (now - start), *late]


def run(quick: bool = False) -> list[Result]:
    games = {"evenframe": evenframe_jobs, "one yield a frame": frame_at_once, "no game": idle}
    rounds, seconds = (1, 0.3) if quick else (4, 2.0)
    late: dict[str, list[float]] = {name: [] for name in games}
    used = dict.fromkeys(games, 0.0)
    for _ in range(rounds):
        for name, game in games.items():
            share, *waits = asyncio.run(beside(game, seconds))
            late[name] += waits
            used[name] += share / rounds
    figures = {name: percentile(waits, 99) for name, waits in late.items()}
    ours = late["evenframe"]
    return [
        Result(
            "Another asyncio task's wait beside busy jobs, 99th percentile",
            "ms",
            figures,
            target=f"At most {MOST_MS} ms",
            met=figures["evenframe"] <= MOST_MS,
            outcome=f"median {percentile(ours, 50):.1f} ms, worst {max(ours):.1f} ms, "
            f"with {used['evenframe']:.0%} of the time in jobs",
            method="A task sleeps for 1 to 10 ms and notes how late it wakes, while 20 endless "
            "jobs with steps of 0.1 ms fill frames at 60 fps.",
        )
    ]


if __name__ == "__main__":
    main(run)
