"""Taking a game whose entities each have a script and a timer, beside pickle and deepcopy."""

import copy
import pickle
import time
from collections.abc import Callable

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop, saving, script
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
    start_ns = time.thread_time_ns()
    kept = call()  # noqa: F841 (letting it go is timed for nobody)
    return (time.thread_time_ns() - start_ns) / 1e6


def _game(count: int) -> tuple[Loop, list[Guard]]:
    loop, guards = Loop(mode="unpaced"), [Guard(number) for number in range(count)]
    for number, guard in enumerate(guards):
        loop.schedule.start(guard.patrol, 0.5 + number % 60 / 60)
        loop.schedule.once(guard.heal, seconds=100 + number % 60)
    loop.run(ticks=40)
    return loop, guards


def _there_and_back(loop: Loop, world: object) -> float:
    taken: list[saving.Snapshot] = []
    taking_ms = _ms(lambda: taken.append(saving.snapshot(loop, world)))
    loop.run(ticks=8)
    return taking_ms + _ms(taken[0].restore)


def _measure(count: int, rounds: int) -> list[Result]:
    (loop, guards), rewound = _game(count), _game(count)
    plain, empty = [Plain(number) for number in range(count)], Loop(mode="unpaced")
    saving.snapshot(*rewound)
    Capture(loop, guards, {})  # which freezes each script, for as long as it sleeps
    waking = _game(count)

    def after_all_have_woken() -> float:
        waking[0].run(ticks=90)
        return _ms(lambda: Capture(*waking, {}))

    capturing = {
        "capture": lambda: _ms(lambda: Capture(loop, guards, {})),
        "pickle.dumps": lambda: _ms(lambda: pickle.dumps(plain)),
        "with no script or timer": lambda: _ms(lambda: Capture(empty, plain, {})),
        "after every script has woken": after_all_have_woken,
    }
    restoring = {
        "snapshot and restore": lambda: _there_and_back(*rewound),
        "deepcopy": lambda: _ms(lambda: copy.deepcopy(plain)),
        "with no script or timer": lambda: _there_and_back(empty, plain),
    }
    data = Capture(loop, guards, {}).to_bytes()
    others = {
        "capture and pack": lambda: _ms(lambda: Capture(loop, guards, {}).to_bytes()),
        "load": lambda: _ms(lambda: load_bytes(Loop(), data, {})),
        "fork": lambda: _ms(lambda: saving.fork(loop, guards)),
    }
    whole, peer, bare, woken = (capturing_ms := take_turns(capturing, rounds)).values()
    method = (
        "An entity has six attributes, one of them a list. The peer gets the entities alone, since "
        "it can copy no script or timer. "
    )
    capture = Result(
        f"Capturing {count:,} entities, with a script and a timer each",
        "ms",
        capturing_ms,
        "within 3 times pickle.dumps of as many plain objects",
        whole <= 3 * peer,
        f"{whole / peer:.2f} times; {bare / peer:.2f} with no script or timer, and "
        f"{woken / peer:.2f} after every script has woken",
        method + "The capture is what an autosave costs its frame. The scripts have slept since "
        "the capture before.",
    )
    whole, peer, bare = (restoring_ms := take_turns(restoring, rounds)).values()
    restore = Result(
        f"Going back 8 ticks with {count:,} of them",
        "ms",
        restoring_ms,
        "3 times faster than one deepcopy of as many plain objects",
        peer >= 3 * whole,
        f"{peer / whole:.2f} times as fast, and {peer / bare:.2f} with no script or timer",
        method + "It is not the game's first snapshot, which takes longer.",
    )
    return [capture, restore, Result(f"Saving {count:,} of them", "ms", take_turns(others, 3))]


def run(quick: bool) -> list[Result]:
    """Measure at two sizes."""
    if quick:
        return _measure(100, 1)
    return _measure(1000, 9) + _measure(10_000, 5)


if __name__ == "__main__":
    main(run)
