"""The determinism checker's first run, which is recorded, and its replays in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evenframe import replay
from evenframe._loop.frame import Frame
from evenframe._loop.loop import Loop, Mode
from evenframe.testing._fake_clock import FakeClock


def named(name: str, run: Callable[[], None]) -> None:
    """Make a run, and put its name on whatever goes wrong."""
    try:
        run()
    except replay.Desync as desync:
        raise replay.Desync(desync.tick, desync.part, desync.args[2], name) from None
    except Exception as error:
        error.add_note(f"the first run did not raise this; check_determinism's run did: {name}")
        raise


def show(world: Any, frame: Frame) -> None:
    """Take a frame's ticks, and draw it."""
    for tick in frame.ticks():
        world.update(tick)
    draw(world, frame)


def draw(world: Any, frame: Frame) -> None:
    """Draw a frame, if the game draws."""
    if hasattr(world, "draw"):
        world.draw(frame)


def begin_frame(loop: Loop, seconds: float) -> Frame:
    """Let a frame's time pass. Pause and speed are overruled, since no player is there."""
    assert isinstance(loop.clock, FakeClock)
    loop.clock.advance(seconds=seconds)
    loop.paused, loop.speed = False, 1
    frame = loop.advance(seconds=seconds)
    loop.paused = False  # a frame task may have paused it again
    return frame


class FirstRun:
    """A game, and the recording that every other run is compared with."""

    def __init__(self, game: Callable[[Loop], Any], path: str) -> None:
        self.game, self.path = game, path

    def build(self, loop: Loop) -> Any:
        """Return the game's world on a loop."""
        world = self.game(loop)
        for method in ("update", "state"):
            if not callable(getattr(world, method, None)):
                raise TypeError(
                    f"game(loop) must return an object with update(tick) and state(), but a "
                    f"{type(world).__name__} has no {method}"
                )
        if hasattr(world, "save") != hasattr(world, "load"):
            raise TypeError(f"{type(world).__name__} must have both save and load, or neither")
        return world

    def record(
        self, ticks: int, script: Mapping[int, Sequence[object]], tick_rate: float, seed: int
    ) -> bool:
        """Make the first run, and return whether the game can be rolled back."""
        loop = Loop(tick_rate, mode="unpaced", clock=FakeClock(), seed=seed)
        with replay.record(loop, self.path, state=lambda: world.state()) as recording:
            world = self.build(loop)
            while loop.tick_count < ticks and not loop.stopped:
                for value in script.get(loop.tick_count + 1, ()):
                    loop.inputs.push(value)
                frame = begin_frame(loop, 1 / loop.tick_rate)
                show(world, frame)
                frame.finish()
        if recording.error is not None:
            raise recording.error
        return hasattr(world, "save")

    def new_loop(self, mode: Mode) -> Loop:
        """Return a loop like the first run's."""
        facts = replay.info(self.path)
        return Loop(facts.tick_rate, mode=mode, max_lag=None, clock=FakeClock(), seed=facts.seed)

    def again(self) -> None:
        """Play it just as it was recorded."""
        self._play(self.new_loop("unpaced"), None, None)

    def at_frame_rate(self, rate: float, *, slack: bool) -> None:
        """Play it at another frame rate."""
        self._play(self.new_loop("interpolated"), 1 / rate, None if slack else 0)

    def _play(self, loop: Loop, seconds: float | None, job_seconds: float | None) -> None:
        with replay.play(loop, self.path, state=lambda: world.state()) as playback:
            world = self.build(loop)
            while not loop.stopped:
                frame = begin_frame(loop, seconds or 1 / loop.tick_rate)
                show(world, frame)
                frame.finish(job_seconds)
        if not playback.finished:
            raise replay.Desync(loop.tick_count, "loop.stop", "only this run stopped the loop")
