"""The determinism checker's first run, which is recorded, and its replays in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NamedTuple

from evenframe import replay
from evenframe._codec import values
from evenframe._loop.frame import Frame
from evenframe._loop.loop import Loop, Mode
from evenframe._state.hooks import Go, Hold
from evenframe.testing._fake_clock import FakeClock
from evenframe.testing._watch import watching

Presses = Mapping[int, Sequence[object]]
"""One player's values, by tick."""


class LeftOut(Exception):
    """A run cannot be made with this game, which is no fault unless the run was asked for."""


def named(name: str, run: Callable[[], None]) -> None:
    """Make a run, and put its name on whatever goes wrong."""
    try:
        run()
    except replay.Desync as desync:
        raise replay.Desync(desync.tick, desync.part, desync.args[2], name) from None
    except LeftOut:
        raise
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


def assets_of(world: Any) -> Any:
    """Return what the game's saves only name."""
    assets = getattr(world, "assets", None)
    return assets() if callable(assets) else assets if isinstance(assets, Mapping) else None


class _Players:
    """A tick source that gives each player's values. Those in `loop.inputs` are the first's."""

    pace = Fraction(1)

    def __init__(self, loop: Loop, others: Sequence[Presses]) -> None:
        self._loop, self._others, self._codec = loop, others, values.Decoder()

    def ask(self, number: int, due: bool) -> Go | Hold:
        if not due:
            return Hold.WAIT
        theirs = (tuple(map(self._copy, one.get(number, ()))) for one in self._others)
        return Go((self._loop.inputs._take(), *theirs))

    def _copy(self, value: object) -> Any:
        return self._codec.decode(self._codec.encode(value))


class RunPlan(NamedTuple):
    """How a run that is recorded goes."""

    ticks: int
    players: Sequence[Presses]
    tick_rate: float
    seed: int

    def new_loop(self) -> Loop:
        """Return a loop for it."""
        loop = Loop(self.tick_rate, mode="unpaced", clock=FakeClock(), seed=self.seed)
        if self.players[1:]:
            loop._sim.set_source(_Players(loop, self.players[1:]))
        return loop

    def run(self, loop: Loop, world: Any) -> None:
        """Take its ticks, one a frame."""
        while loop.tick_count < self.ticks and not loop.stopped:
            for value in self.players[0].get(loop.tick_count + 1, ()):
                loop.inputs.push(value)
            frame = begin_frame(loop, 1 / loop.tick_rate)
            show(world, frame)
            frame.finish()


class FirstRun:
    """A game, and the recording that every other run is compared with."""

    def __init__(self, game: Callable[[Loop], Any], path: str, timeout: float | None) -> None:
        self.game, self.path, self.timeout = game, path, timeout
        self.run = "the first run"
        """The name of the run that is being made."""

    def watching(self, loop: Loop) -> AbstractContextManager[None]:
        """Show the progress of a run on a loop, and limit its time."""
        return watching(self.run, loop, self.timeout)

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

    def record(self, plan: RunPlan) -> Any:
        """Make the first run, and return its world."""
        loop = plan.new_loop()
        with (
            self.watching(loop),
            replay.record(loop, self.path, state=lambda: world.state()) as recording,
        ):
            world = self.build(loop)
            plan.run(loop, world)
        if recording.error is not None:
            raise recording.error
        return world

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
        with (
            self.watching(loop),
            replay.play(loop, self.path, state=lambda: world.state()) as playback,
        ):
            world = self.build(loop)
            play_on(loop, world, playback, seconds, job_seconds)


def play_on(
    loop: Loop,
    world: Any,
    playback: replay.Playback,
    seconds: float | None = None,
    job_seconds: float | None = None,
) -> None:
    """Play to the end, with frames of some seconds or else of one tick."""
    while not loop.stopped:
        frame = begin_frame(loop, seconds or 1 / loop.tick_rate)
        show(world, frame)
        frame.finish(job_seconds)
    if not playback.finished:
        raise replay.Desync(loop.tick_count, "loop.stop", "only this run stopped the loop")
