"""Going to minute 1 and to minute 119 of a two-hour recording."""

import random
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks._harness import Result, main, take_turns
from evenframe import Loop, Tick, replay, saving, script

RATE, GUARDS, KEYFRAME_TICKS = 30, 50, 600


class Guard:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.x, self.health = loop, 0.0, 100
        loop.schedule.start(self.patrol)
        loop.schedule.repeat(self.heal, seconds=loop.random.uniform(10, 30))

    def heal(self, dt: float) -> None:
        self.health = min(100, self.health + 1)

    @saving.resumable
    async def patrol(self) -> None:
        while True:
            await script.wait(seconds=self.loop.random.uniform(2, 10))
            self.x += self.loop.random.uniform(-1, 1)


class World:
    def __init__(self) -> None:
        self.loop = Loop(RATE, mode="unpaced", seed=1)
        self.guards = [Guard(self.loop) for _ in range(GUARDS)]

    def update(self, tick: Tick) -> None:
        for target in tick.inputs:
            self.guards[target].health -= 1

    def state(self) -> list[float]:
        return [guard.x + guard.health for guard in self.guards]

    def take_frame(self) -> None:
        for tick in self.loop.advance(seconds=0).ticks():
            self.update(tick)


def _record(path: Path, ticks: int) -> None:
    world, player = World(), random.Random(1)

    def update(tick: Tick) -> None:
        world.update(tick)
        if tick.number % 10 == 0:
            world.loop.inputs.push(player.randrange(GUARDS))

    with replay.record(
        world.loop,
        path,
        state=world.state,
        check_every=RATE,
        world=world,
        keyframe_every=KEYFRAME_TICKS,
    ):
        world.loop.run(update, ticks=ticks)


def _ms_to(world: World, playback: replay.Playback, goal: int) -> float:
    start_ns = time.perf_counter_ns()
    playback.seek(goal)
    while playback.skipping:
        world.take_frame()
    assert world.loop.tick_count == goal
    return (time.perf_counter_ns() - start_ns) / 1e6


def run(quick: bool) -> list[Result]:
    """Record, and then go back and forth."""
    minutes, rounds = (3, 1) if quick else (120, 15)
    # The last tick before a keyframe is the dearest to reach.
    early, late = (minute * 60 * RATE - 1 for minute in (1, minutes - 1))
    with tempfile.TemporaryDirectory() as folder:
        path, openings = Path(folder, "long.replay"), []
        _record(path, minutes * 60 * RATE)
        for last in (False, False, True):
            world = World()
            world.loop.paused = True
            start_ns = time.perf_counter_ns()
            with replay.play(world.loop, path, state=world.state, world=world) as playback:
                openings.append((time.perf_counter_ns() - start_ns) / 1e6)
                if last:
                    world.take_frame()
                    goals = {"minute 119": late, "minute 1": early}
                    trials = {k: partial(_ms_to, world, playback, v) for k, v in goals.items()}
                    ms = take_turns(trials, rounds)
    ratio, opening = ms["minute 119"] / ms["minute 1"], statistics.median(openings)
    return [
        Result(
            "Seeking in a two-hour recording",
            "ms",
            {**ms, "opening the file": opening},
            "minute 119 costs what minute 1 does, within 25%, and under 2 s with the opening",
            ratio <= 1.25 and ms["minute 119"] + opening < 2000,
            f"{ratio:.2f} times minute 1",
            f"{GUARDS} guards with a script and a timer each, at {RATE} Hz. A seek loads a "
            f"keyframe and runs {KEYFRAME_TICKS - 1} ticks, the most that there can be. Opening "
            "checks the whole file once, so it does grow with the length.",
        )
    ]


if __name__ == "__main__":
    main(run)
