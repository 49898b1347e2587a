"""Using more cores: a group of tasks on threads, and a job in another process.

Both give the same result, on the same tick, as they would on one core.
"""

from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np

from evenframe import Loop


class Lake:
    """Touches only its own water, so lakes can be updated side by side."""

    def __init__(self, seed: int) -> None:
        self.water = np.random.default_rng(seed).random(100_000)

    def ripple(self, dt: float) -> None:
        self.water = np.sin(self.water + dt)  # NumPy lets go of the GIL


def count_primes(below: int) -> int:
    return sum(all(n % d for d in range(2, int(n**0.5) + 1)) for n in range(2, below))


def play(threads: Executor | None, processes: Executor) -> None:
    loop, lakes = Loop(mode="unpaced"), [Lake(seed) for seed in range(4)]
    group = loop.schedule.group("lakes", executor=threads)
    for lake in lakes:
        group.every(lake.ripple)

    def finish(primes: int) -> None:
        water = sum(float(lake.water.sum()) for lake in lakes)
        print(f"tick {loop.tick_count}: {primes} primes, and {water!r} of water")
        loop.stop()

    loop.jobs.spawn(count_primes, 20_000, executor=processes, deliver_in=30, on_done=finish)
    loop.run()


if __name__ == "__main__":
    with ProcessPoolExecutor(1) as processes:
        play(None, processes)
        with ThreadPoolExecutor(2) as threads:
            play(threads, processes)
