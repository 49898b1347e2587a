"""A* in a game that is busy for half of each frame: in the slack, on processes, and on Dask."""

import itertools
import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import loky
import numpy as np
from distributed import Client, SubprocessCluster

from benchmarks._harness import Result, main
from evenframe import Loop
from evenframe.demo._astar import Pathfinder
from evenframe.demo._movingai import TextFile, parse_map, parse_scenario
from evenframe.demo._town import generate_town
from evenframe.workers import Cluster, Processes

BERLIN = Path(__file__).parents[2] / "shared/data/movingai/Berlin_0_256.map"
WORKERS, WAITING = 2, 32


def _journeys() -> tuple[str, Pathfinder, list[Any]]:
    if BERLIN.exists():
        rows = TextFile.read(BERLIN.with_suffix(".map.scen"))
        grid, found = parse_scenario(rows, parse_map(TextFile.read(BERLIN)))
        name, pairs = "Berlin", [(one.start, one.goal) for one in found]
    else:
        grid = generate_town(0, 5000)
        cells = [(int(x), int(y)) for y, x in np.argwhere(grid.walkable)]
        name, pairs = (
            "the demo's town",
            [tuple(random.Random(n).sample(cells, 2)) for n in range(900)],
        )
    random.Random(1).shuffle(pairs)
    return name, Pathfinder(grid), pairs


def _keep(finder: Pathfinder) -> None:
    vars(threading).update(finder=finder)  # these functions travel as code, so no global will do


def _find(start: Any, goal: Any) -> Any:
    steps = vars(threading)["finder"].find_path(start, goal)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def _play(ask: Callable[[Loop, Any, Any], object], pairs: list[Any], paths: int) -> list[float]:
    """Return paths a second, and a request's milliseconds in the game's thread and process."""
    loop, found, asked, asking = Loop(), [], 0, 0.0
    journeys = itertools.cycle(pairs[:paths])
    start, thread, process = time.perf_counter(), time.thread_time(), time.process_time()
    for frame in loop:
        before = time.thread_time()
        for _ in frame.ticks():  # which delivers the results
            while asked < min(paths, len(found) + WAITING):
                asked += 1
                ask(loop, next(journeys), found.append)
        asking += time.thread_time() - before
        until = time.thread_time() + 1 / 120
        while time.thread_time() < until:
            sum(range(500))
        if len(found) == paths:
            break
    others = time.process_time() - process - (time.thread_time() - thread)
    seconds = time.perf_counter() - start
    return [paths / seconds, 1000 * asking / paths, 1000 * (asking + others) / paths]


@contextmanager
def _dask() -> Iterator[Client]:
    """Start a cluster on loopback, with none of it in this process."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        SubprocessCluster(n_workers=WORKERS, silence_logs=logging.ERROR, **local) as machines,
        Client(machines) as client,
    ):
        client.wait_for_workers(WORKERS)
        yield client


def run(quick: bool = False) -> list[Result]:
    """Ask each way for the same paths."""
    place, finder, pairs = _journeys()

    def ours(pool: Executor | None) -> Callable[..., object]:
        return lambda loop, pair, done: loop.jobs.spawn(
            finder.find_path, *pair, executor=pool, on_done=done
        )

    def bare(submit: Callable[..., Any]) -> Callable[..., object]:
        return lambda _, pair, done: submit(_find, *pair).add_done_callback(
            lambda future: done(future.result())
        )

    def race(ways: dict[str, Callable[..., object]]) -> None:
        for ask in ways.values():
            _play(ask, pairs, 8)  # starts the workers
        for name, ask in ways.items():
            figures[name] = _play(ask, pairs, 8 if quick else 300)

    figures: dict[str, list[float]] = {}
    with (
        Processes(WORKERS, shared=[finder]) as pool,
        loky.ProcessPoolExecutor(WORKERS, initializer=_keep, initargs=(finder,)) as plain,
    ):
        race({"Processes": ours(pool), "bare loky": bare(plain.submit)})
    with _dask() as client, Cluster(client, shared=[finder]) as pool:
        client.run(_keep, finder)
        submit = client.get_executor(pure=False).submit
        race({"Cluster": ours(pool), "bare Dask": bare(submit)})
    race({"slack": ours(None)})
    method = (
        f"300 paths on {place}, with {WAITING} asked for at a time, in a game at 60 fps whose own "
        f"Python code takes half of each frame. Each pool has {WORKERS} workers that have the map."
    )
    rows = []
    for name, peer in (("Processes", "bare loky"), ("Cluster", "bare Dask")):
        rates = {one: figures[one][0] for one in (name, peer, "slack")}
        part = rates[name] / rates[peer]
        rows.append(Result(
            f"Paths a second: {name}", "paths", rates, "90% of the bare pool", part >= 0.9,
            f"{part:.0%} of the bare pool", method,
        ))  # fmt: skip
    own, whole = (
        {name: row[n] for name, row in figures.items() if name != "slack"} for n in (1, 2)
    )
    return [
        *rows,
        Result(
            "The game thread's time for a request", "ms", own, "under 0.3 ms with Processes",
            own["Processes"] < 0.3, f"{own['Processes']:.2f} ms", "CPU time to ask and to deliver.",
        ),
        Result(
            "The game process's time for a request", "ms", whole,
            method="With the threads that talk to the pool, which share the game's interpreter. "
            "Dask's scheduler has a process of its own.",
        ),
    ]  # fmt: skip


if __name__ == "__main__":
    main(run)
