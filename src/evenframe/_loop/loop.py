"""`Loop`: the drivers, and what a game reads from its loop."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Callable, Iterator
from random import Random
from typing import TYPE_CHECKING, Literal

from evenframe._base import checks
from evenframe._base.clock import TimeSource, check_clock
from evenframe._base.exact import GRAINS, Carry
from evenframe._base.failures import ErrorHandler
from evenframe._base.handles import Handle
from evenframe._base.mistakes import check_callback, check_handler, refuse_setting
from evenframe._base.seams import Observer
from evenframe._loop.drivers import AsyncFrames, frames
from evenframe._loop.frame import Frame, Tick
from evenframe._loop.framer import Framer
from evenframe._loop.inputs import Inputs
from evenframe._loop.settings import Settings
from evenframe._loop.slack import LoopBudget
from evenframe._loop.stats import Stats
from evenframe._loop.ticker import Ticker
from evenframe._pacing.pacer import Pacer
from evenframe._pacing.stepper import MODES
from evenframe._schedule.schedule import Schedule

Mode = Literal["interpolated", "frameskip", "locked", "variable", "unpaced"]


class Loop(Settings, Handle):
    """Keeps a game at one speed and at even frames, and gives the spare time to its jobs.

    >>> from evenframe.testing import FakeClock
    >>> loop = Loop(tick_rate=30, max_fps=60, clock=FakeClock())
    >>> for frame in loop:
    ...     for tick in frame.ticks():
    ...         if tick.number == 30:  # update the world here
    ...             loop.stop()
    ...     alpha = frame.alpha  # and draw it here
    >>> loop.time, frame.number
    (1.0, 61)

    Args:
        tick_rate: Ticks in a game second.
        max_fps: The most frames in a real second, or `None` for no cap.
        mode: How ticks fall into frames: `"interpolated"`, `"frameskip"`, `"locked"`,
            `"variable"` or `"unpaced"`.
        max_catch_up: Seconds of tick work after which a frame takes no further tick. The default
            keeps the screen at about 20 fps however slow the ticks are.
        max_ticks_per_frame: A limit on the same by count.
        max_lag: Real seconds of lag beyond which time is dropped, so that a stall does not end in
            a fast-forward. `None` repays all of it.
        present: Shows the frame, such as `pygame.display.flip`. Given this, the loop sees vsync.
        clock: The source of time. The system's by default.
        repay_speed: The most times normal speed at which lag is repaid, such as 1.25.
        seed: For `loop.random`. Chosen by chance if left out.
        on_error: Gets each exception from a task, a job or an `on_done`. Without it, the first
            one propagates from `frame.ticks()`.
    """

    def __init__(
        self,
        tick_rate: float = 60,
        *,
        max_fps: float | None = 60,
        mode: Mode = "interpolated",
        max_catch_up: float = 0.05,
        max_ticks_per_frame: int | None = None,
        max_lag: float | None = 0.25,
        present: Callable[[], object] | None = None,
        clock: TimeSource | None = None,
        repay_speed: float | None = None,
        seed: int | None = None,
        on_error: ErrorHandler | None = None,
    ) -> None:
        rate = checks.positive("tick_rate", tick_rate)
        self._mode = checks.choice("mode", mode, MODES)
        check_handler(on_error)
        if seed is None:
            seed = int.from_bytes(os.urandom(6))
        seed = checks.whole("seed", seed, most=2**64 - 1)
        clock = check_clock(clock)
        self._ticker = Ticker(MODES[mode](rate), clock.now_ns, seed, on_error)
        super().__init__(Framer(self._ticker, clock, Pacer(clock, None)))
        self.max_fps = max_fps
        self.max_catch_up = max_catch_up
        self.max_ticks_per_frame = max_ticks_per_frame
        self.max_lag = max_lag
        self.repay_speed = repay_speed
        self.present = present
        self._schedule = Schedule._for_loop(self._ticker.engine)
        self._frame_schedule = Schedule._for_loop(self._framer.engine)
        self._carry = Carry()
        self._hosted_ns = 0  # given to `advance`, and in no frame yet

    if not TYPE_CHECKING:  # or type checkers would allow any name

        def __setattr__(self, name: str, value: object) -> None:
            kind = type(self)  # a game's own subclass may keep what it likes
            unknown = not name.startswith("_") and not hasattr(kind, name)
            if unknown and kind.__module__.startswith("evenframe."):
                refuse_setting(self, name)
            super().__setattr__(name, value)

    # Drivers

    def __iter__(self) -> Iterator[Frame]:
        """Yield paced frames until `stop()`. Time outside a run does not count."""
        return frames(self._framer, lambda: self._collect_garbage)

    def __aiter__(self) -> AsyncIterator[Frame]:
        """The same for asyncio. Other tasks run every frame, and every millisecond of job work."""
        return AsyncFrames(self._framer, lambda: self._collect_garbage)

    def run(
        self,
        update: Callable[[Tick], object] | None = None,
        draw: Callable[[Frame], object] | None = None,
    ) -> None:
        """Call `update(tick)` for each tick and `draw(frame)` for each frame, until `stop()`."""
        checks.function("update", update, optional=True)
        checks.function("draw", draw, optional=True)
        check_callback(update, "tick")
        check_callback(draw, "frame")
        for frame in self:
            for tick in frame.ticks():
                if update is not None:
                    update(tick)
            if draw is not None and frame.should_draw:
                draw(frame)

    def advance(self, *, seconds: float) -> Frame:
        """Begin a frame that is `seconds` after the last, for an engine that owns the loop.

        It never waits. It first finishes the last frame, if the host has not. Should that raise,
        the `seconds` are not lost, but go to the next frame.
        """
        elapsed = checks.number("seconds", seconds, least=0)
        framer = self._framer
        framer.check_idle("advance()")
        if framer.driver is not None or framer.taking:
            raise RuntimeError(
                "advance() was called inside `for frame in loop` or `for tick in frame.ticks()`: "
                "a loop cannot run inside itself, so call it once a frame from your engine alone"
            )
        self._hosted_ns += self._carry.to_ns(elapsed)
        if framer.frame is not None:
            framer.finish(framer.frame, None)
        framer.stopped, framer.has_run = False, True
        elapsed_ns, self._hosted_ns = self._hosted_ns, 0
        return framer.begin(framer.pacer.now_ns(), elapsed_ns, elapsed_ns)

    def stop(self) -> None:
        """End the run. No further tick begins, and the frame is finished. Safe from any thread.

        A call that comes before the loop's first run ends that run before its first frame.
        """
        self._framer.stopped = True

    def step(self, ticks: int = 1) -> None:
        """Make ordinary ticks due while paused, to go through a bug one tick at a time."""
        ticks = checks.whole("ticks", ticks, least=1)
        if not self.paused:
            raise RuntimeError("step() is for a paused loop: set loop.paused = True first")
        self._stepper.steps += ticks

    def redraw(self) -> None:
        """Have this frame drawn, or the next if it is too late for that. See `draw_on_demand`."""
        self._framer.redraw = True

    def stats(self) -> Stats:
        """Return frame rate and game speed, which are different things, and the totals."""
        meter = self._framer.meter
        return Stats(
            *meter.rates(), meter.frames, meter.late_frames, self.tick_count, self.dropped_ticks,
            self.inputs._refused, self._framer.pacer.refresh_rate,
        )  # fmt: skip

    # Parts

    @property
    def inputs(self) -> Inputs:
        """The way in for everything that happens outside the simulation."""
        return self._ticker.inputs

    @property
    def schedule(self) -> Schedule:
        """Tasks on ticks and game time."""
        return self._schedule

    @property
    def frame_schedule(self) -> Schedule:
        """Tasks on frames (`frames=`) and real time, which also run while paused."""
        return self._frame_schedule

    @property
    def jobs(self) -> LoopBudget:
        """The simulation's long work, which runs in slack and pauses with the game."""
        return self._framer.jobs

    @property
    def frame_jobs(self) -> LoopBudget:
        """Long work outside the simulation, such as loading. Delivered when a frame begins."""
        return self._framer.frame_jobs

    @property
    def random(self) -> Random:
        """Random numbers for the simulation, which are recorded and rolled back with it."""
        self._seams.check_change()
        return self._ticker.random

    @property
    def clock(self) -> TimeSource:
        """The source of time."""
        return self._framer.clock

    # Readings

    @property
    def mode(self) -> str:
        """The mode that it was made with."""
        return self._mode

    @property
    def seed(self) -> int:
        """What `random` started from."""
        return self._ticker.seed

    @property
    def tick(self) -> Tick | None:
        """The running tick, or else the latest. `None` before the first."""
        return self._ticker.tick

    @property
    def tick_count(self) -> int:
        """Ticks so far."""
        return self._ticker.engine.number

    @property
    def time(self) -> float:
        """Game seconds so far: the exact sum of the ticks' `dt`."""
        return self._ticker.engine.time / GRAINS

    @property
    def dropped_ticks(self) -> int:
        """Ticks that were never run, because the lag was beyond `max_lag`."""
        return self._stepper.dropped_ticks

    @property
    def pressure(self) -> int:
        """0, or up to 4 under sustained overload. Ticks may act on it, and still replay."""
        return self._seams.pressure

    @property
    def stopped(self) -> bool:
        """Whether `stop()` or the end of a replay has ended the run, or this hosted frame."""
        return self._framer.stopped

    def _observe(self, observer: Observer, *, on: bool) -> None:
        others = tuple(other for other in self._seams.observers if other is not observer)
        observers = (*others, observer) if on else others
        self._seams.observers = self._framer.frame_seams.observers = observers
