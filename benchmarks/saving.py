"""Taking a game whose entities each have a script and a timer, beside pickle and deepcopy."""

import copy
import pickle
import time
from collections.abc import Callable

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop, saving, script
from evenframe._loop.port import Port
from evenframe.saving._games import Capture, load_bytes


class Plain:
    def __init__(self, number: int) -> None:
        self.name, self.health, self.mood = f"guard {number}", 100, "calm"
        self.x, self.y = number * 0.5, number * 0.25
        self.items = [1, 2, 3]


class Guard(Plain):
    def heal(self, dt: float) -> None:
        self.health += 1

    @saving.resumable
    async def patrol(self, seconds: float) -> None:
        while True:
            await script.wait(seconds=seconds)
            self.x += 1


def _ms(call: Callable[[], object]) -> float:
    start_ns = time.perf_counter_ns()
    kept = call()  # noqa: F841 (letting it go is timed for nobody)
    return (time.perf_counter_ns() - start_ns) / 1e6


def _measure(count: int, rounds: int) -> list[Result]:
    loop, guards = Loop(mode="unpaced"), [Guard(number) for number in range(count)]
    for number, guard in enumerate(guards):
        loop.schedule.start(guard.patrol, 0.5 + number % 60 / 60)
        loop.schedule.once(guard.heal, seconds=100 + number % 60)
    loop.run(ticks=100)
    plain, port = [Plain(number) for number in range(count)], Port(loop)
    data = Capture(port, guards, {}).to_bytes()

    def there_and_back() -> float:
        taken: list[saving.Snapshot] = []
        taking_ms = _ms(lambda: taken.append(saving.snapshot(loop, guards)))
        loop.run(ticks=8)
        return taking_ms + _ms(taken[0].restore)

    trials = {
        "capture": lambda: _ms(lambda: Capture(port, guards, {})),
        "pickle.dumps": lambda: _ms(lambda: pickle.dumps(plain)),
        "capture and pack": lambda: _ms(lambda: Capture(port, guards, {}).to_bytes()),
        "load": lambda: _ms(lambda: load_bytes(Port(Loop()), data, {})),
        "snapshot and restore": there_and_back,
        "deepcopy": lambda: _ms(lambda: copy.deepcopy(plain)),
        "fork": lambda: _ms(lambda: saving.fork(loop, guards)),
    }
    ms = take_turns(trials, rounds)
    capturing, restoring = (
        ms["capture"] / ms["pickle.dumps"],
        ms["deepcopy"] / ms["snapshot and restore"],
    )
    method = (
        "An entity has six attributes, one of them a list. The peer gets the entities alone, since "
        "it can copy no script or timer."
    )
    return [
        Result(
            f"Saving {count:,} entities, with a script and a timer each",
            "ms",
            {name: ms[name] for name in ("capture", "pickle.dumps", "capture and pack", "load")},
            "capturing within 3 times pickle.dumps of as many plain objects",
            capturing <= 3,
            f"{capturing:.2f} times",
            method + " The capture is what an autosave costs its frame.",
        ),
        Result(
            f"Going back 8 ticks with {count:,} of them",
            "ms",
            {name: ms[name] for name in ("snapshot and restore", "deepcopy", "fork")},
            "3 times faster than one deepcopy of as many plain objects",
            restoring >= 3,
            f"{restoring:.2f} times as fast",
            method,
        ),
    ]


def run(quick: bool) -> list[Result]:
    """Measure at two sizes."""
    if quick:
        return _measure(100, 1)
    return _measure(1000, 9) + _measure(10_000, 5)


if __name__ == "__main__":
    main(run)
