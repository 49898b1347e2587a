"""Paths delivered against paths asked for, beside a first-in-first-out queue and round robin.

Time is simulated, so every machine gets the same figures. `--plot FILE` draws them.
"""

import random
import statistics
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import count

from benchmarks._harness import Result, main
from evenframe import Budget

FPS, SLACK_STEPS, STEP_NS, PATH_STEPS = 60, 80, 100_000, 30
ASK_EVERY = 15  # frames
CAPACITY = FPS * SLACK_STEPS / PATH_STEPS  # paths a second
LOADS = (0.5, 0.8, 0.95, 1.05, 1.5, 2, 4, 10)
Search = Callable[[], Iterator[None]]


class Clock:
    ns = 0

    def now_ns(self) -> int:
        return self.ns

    def wait_until(self, deadline_ns: int) -> None:
        self.ns = max(self.ns, deadline_ns)


class Ours:
    def __init__(self, clock: Clock) -> None:
        self.budget = Budget(clock)

    def ask(self, search: Search, key: Hashable) -> None:
        self.budget.spawn(search, key=key)

    def spend(self) -> None:
        self.budget.spend(seconds=SLACK_STEPS * STEP_NS / 1e9)


class FirstInFirstOut:
    """A replacement keeps its place, which is the best that such a queue can do."""

    turn = SLACK_STEPS

    def __init__(self, clock: Clock) -> None:
        self.queue: OrderedDict[Hashable, Iterator[None]] = OrderedDict()

    def ask(self, search: Search, key: Hashable) -> None:
        self.queue[object() if key is None else key] = search()

    def spend(self) -> None:
        left = SLACK_STEPS
        while left and self.queue:
            key, steps = next(iter(self.queue.items()))
            for _ in range(min(left, self.turn)):
                left -= 1
                if next(steps, self) is self:
                    del self.queue[key]
                    break
            else:
                if self.turn < SLACK_STEPS:
                    self.queue.move_to_end(key)


class RoundRobin(FirstInFirstOut):
    turn = 5


QUEUES = {"evenframe": Ours, "first in, first out": FirstInFirstOut, "round robin": RoundRobin}


@dataclass
class Served:
    paths: float  # a second
    wait: float  # the mean, in frames
    starved: int  # chasers with no path


def simulate(
    queue_of: Callable[[Clock], Ours | FirstInFirstOut],
    load: float,
    *,
    keyed: bool,
    hopeless: int = 0,
    frames: int = 600,
    size: Callable[[random.Random], int] = lambda chance: PATH_STEPS,
) -> Served:
    """Chasers ask four times a second under `key=`, or else at random moments without it."""
    clock, chance, waits, served = Clock(), random.Random(1), [], Counter[int]()
    queue, chasers = queue_of(clock), round(load * CAPACITY * ASK_EVERY / FPS)
    phases = [chance.randrange(ASK_EVERY) for _ in range(chasers + hopeless)]

    def ask(chaser: int) -> None:
        asked, steps = frame, size(chance) if chaser < chasers else 0

        def search() -> Iterator[None]:
            for step in count(1):
                clock.ns += STEP_NS
                if step == steps:
                    break
                yield
            waits.append(frame + 1 - asked)
            served[chaser] += 1

        queue.ask(search, chaser if keyed else None)

    for frame in range(frames):
        for chaser, phase in enumerate(phases):
            if keyed:
                due = frame % ASK_EVERY == phase
            else:
                due = chance.random() * ASK_EVERY < 1 if chaser < chasers else frame == phase
            if due:
                ask(chaser)
        queue.spend()
    wait = statistics.mean(waits) if waits else float("inf")
    return Served(len(waits) * FPS / frames, wait, chasers - len(served))


def curves(loads: tuple[float, ...], frames: int) -> dict[tuple[bool, int, str], list[Served]]:
    return {
        (keyed, hopeless, name): [
            simulate(queue, load, keyed=keyed, hopeless=hopeless, frames=frames) for load in loads
        ]
        for keyed in (True, False)
        for hopeless in (0, 3)
        for name, queue in QUEUES.items()
    }


def title(keyed: bool, hopeless: int) -> str:
    return ("with key=" if keyed else "without key=") + (", 3 hopeless searches" * bool(hopeless))


def plot(path: str) -> None:
    from matplotlib.figure import Figure

    found, figure = curves(LOADS, 1200), Figure(figsize=(9, 6.4), layout="constrained")
    axes, asked = figure.subplots(2, 2, sharex=True, sharey=True), [CAPACITY * x for x in LOADS]
    styles = dict(zip(QUEUES, ("o-", "x--", "s:"), strict=True))
    for (keyed, hopeless, name), served in found.items():
        ax = axes[int(bool(hopeless))][int(not keyed)]
        ax.plot(asked, [one.paths for one in served], styles[name], label=name, markersize=5)
        ax.set(title=title(keyed, hopeless), xscale="log")
    for ax in axes.flat:
        ax.axhline(CAPACITY, color="0.75", linewidth=1, zorder=0, label="what the slack pays for")
        ax.set_xticks([80, 160, 320, 640, 1600], ["80", "160", "320", "640", "1600"])
        ax.minorticks_off()
    figure.supxlabel("Paths asked for each second (3 ms each, in 8 ms of slack at 60 fps)")
    figure.supylabel("Paths delivered each second")
    figure.legend(*axes[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=100)


def run(quick: bool = False) -> list[Result]:
    loads, results = (0.5, 2) if quick else LOADS, []
    found = curves(loads, 60 if quick else 600)
    method = "Simulated time: 3 ms paths in 8 ms of slack at 60 fps, for 10 s from a cold start."
    for keyed, hopeless in dict.fromkeys(case[:2] for case in found):
        rows = {
            name: list(zip(loads, found[keyed, hopeless, name], strict=True)) for name in QUEUES
        }
        least = {
            name: min(100 * one.paths / (CAPACITY * min(1, load)) for load, one in row)
            for name, row in rows.items()
        }
        starved = sum(one.starved for _, one in rows["evenframe"]) if keyed else 0
        ratio = max(  # a peer that is stuck has answered only the first few, and those quickly
            ours.wait / min(peer.wait for peer in peers if peer.paths >= ours.paths * 0.8)
            for load, ours, *peers in zip(
                loads, *(found[keyed, hopeless, name] for name in QUEUES), strict=True
            )
            if load < 1 and any(peer.paths >= ours.paths * 0.8 for peer in peers)
        )
        results += [
            Result(
                f"Paths delivered at the worst load from 0.5 to 10, {title(keyed, hopeless)}", "%",
                least, "at least 90%, and nobody starves", least["evenframe"] >= 90 and not starved,
                f"{least['evenframe']:.1f}%" + f", {starved} chasers unserved" * keyed, method,
            ),
            Result(
                f"Mean wait at half load, {title(keyed, hopeless)}", "frames",
                {name: row[0][1].wait for name, row in rows.items() if row[0][1].paths > 40},
                "within 1.2 times the better peer, at each load below 1", ratio <= 1.2,
                f"{ratio:.2f} times at worst", method,
            ),
        ]  # fmt: skip
    return results


if __name__ == "__main__":
    if "--plot" in sys.argv:
        plot(sys.argv[sys.argv.index("--plot") + 1])
    else:
        main(run)
