"""`Loop`: what a game calls, sets and reads. It checks arguments, and holds no state itself."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Callable, Iterator
from random import Random
from typing import TYPE_CHECKING, Literal, Self

from evenframe import _checks as checks
from evenframe._checks import check_callback, check_handler
from evenframe._jobs.loop_budget import LoopBudget
from evenframe._loop import drivers
from evenframe._loop.frame import Frame
from evenframe._loop.frame_work import USUAL_FPS
from evenframe._loop.runner import Runner
from evenframe._loop.stats import Stats
from evenframe._sim.inputs import Inputs
from evenframe._sim.simulation import Simulation
from evenframe._sim.tick import Tick
from evenframe._state.failures import ErrorHandler
from evenframe._state.handles import Handle
from evenframe._state.running import OUTSIDE, SET_UP, SIMULATION, refuse_preempted
from evenframe._tasks.schedule import Schedule
from evenframe._time.clock import TimeSource, check_clock
from evenframe._time.exact import GRAINS, NS, plain, times_up
from evenframe._time.stepper import MODES

Mode = Literal["interpolated", "frameskip", "locked", "variable", "unpaced"]

_UNDONE = frozenset(
    ("paused", "speed", "max_fps", "max_catch_up", "max_ticks_per_frame", "max_lag", "repay_speed",
     "present", "draw_on_demand", "collect_garbage", "low_latency")
)  # fmt: skip
"""The settings that a rollback undoes here. The simulation sees to `tick_rate` itself."""


class Loop(Handle):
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
        low_latency: Start each frame as late as is safe, so that its picture shows newer input.
    """

    __slots__ = ("__weakref__", "_hosted", "_mode", "_runner", "_sim", "_stepper")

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
        low_latency: bool = False,
    ) -> None:
        rate = checks.positive("tick_rate", tick_rate)
        self._mode = checks.choice("mode", mode, MODES)
        check_handler(on_error)
        if seed is None:
            seed = int.from_bytes(os.urandom(6))
        seed = checks.whole("seed", seed, most=2**64 - 1)
        clock = check_clock(clock)
        self._stepper = stepper = MODES[mode](rate)
        self._sim = Simulation(rate, seed, on_error, clock.now_ns, lambda: stepper.paused)
        self._runner = Runner(self._sim, stepper, clock)
        self._hosted = drivers.HostedFrames(self._runner)
        self.max_fps = max_fps
        self.max_catch_up = max_catch_up
        self.max_ticks_per_frame = max_ticks_per_frame
        self.max_lag = max_lag
        self.repay_speed = repay_speed
        self.present = present
        self.low_latency = low_latency

    if not TYPE_CHECKING:  # or type checkers would allow any name

        def __setattr__(self, name: str, value: object) -> None:
            """Do what all settings share: check who sets them, and let a rollback undo them."""
            refuse_preempted()
            if not hasattr(type(self), name) and not hasattr(self, "__dict__"):
                settings = ", ".join(sorted({*_UNDONE, "tick_rate"}))
                raise AttributeError(f"a Loop has no setting {name!r}: it has {settings}")
            hooks = self._sim.hooks if name in _UNDONE else None
            if hooks is None or hooks.journal is None or hooks.running is not SIMULATION:
                super().__setattr__(name, value)
            else:
                before = getattr(self, name)
                super().__setattr__(name, value)
                hooks.journal.note(self._undo_setting, name, before, getattr(self, name))

    def _undo_setting(self, name: str, before: object, value: object) -> None:
        """Take back what a tick set on a wrong guess, unless the player has changed it since."""
        if getattr(self, name) == value:
            object.__setattr__(self, name, before)

    def __deepcopy__(self, memo: object) -> Self:
        """Be shared by the copies that a networked game keeps to go back to, and refuse others."""
        hooks = self._sim.hooks
        if hooks.source is None or hooks.replaying:
            raise TypeError(
                "deepcopy() cannot copy a Loop, whose tasks and jobs would still change the "
                "original: use evenframe.saving.fork(loop, world), or saving.snapshot(loop, world)"
            )
        return self

    # Drivers

    def __iter__(self) -> Iterator[Frame]:
        """Yield paced frames until `stop()`. Time outside a run does not count."""
        return drivers.frames(self._runner)

    def __aiter__(self) -> AsyncIterator[Frame]:
        """The same for asyncio. Other tasks run every frame, and every millisecond of job work."""
        return drivers.AsyncFrames(self._runner)

    def run(
        self,
        update: Callable[[Tick], object] | None = None,
        draw: Callable[[Frame], object] | None = None,
        *,
        ticks: int | None = None,
    ) -> None:
        """Call `update(tick)` for each tick and `draw(frame)` for each frame, until `stop()`.

        With `ticks`, the run also ends after exactly that many, however they fall into frames.

        >>> loop = Loop(mode="unpaced")
        >>> loop.run(ticks=90)
        >>> loop.time
        1.5
        """
        checks.function("update", update, optional=True)
        checks.function("draw", draw, optional=True)
        check_callback(update, "tick")
        check_callback(draw, "frame")
        count = None if ticks is None else checks.whole("ticks", ticks)
        with self._runner.limited_to(count):
            for frame in self:
                for tick in frame.ticks():
                    if update is not None:
                        update(tick)
                if draw is not None and frame.should_draw:
                    self._runner.draw(draw, frame)

    def advance(self, *, seconds: float) -> Frame:
        """Begin a frame that is `seconds` after the last, for an engine that owns the loop.

        It never waits. It first finishes the last frame, if the host has not. Should that raise,
        the `seconds` are not lost, but go to the next frame.
        """
        return self._hosted.advance(checks.number("seconds", seconds, least=0))

    def stop(self) -> None:
        """End the run. No further tick begins, and the frame is finished. Safe from any thread.

        A call that comes before the loop's first run ends that run before its first frame.
        Code between two runs is set-up, as code before the first is. With `advance`, the run
        ends at once, or after `frame.ticks()` if a tick called this.
        """
        self._runner.stop_for_game()

    def step(self, ticks: int = 1) -> None:
        """Make ordinary ticks due while paused, to go through a bug one tick at a time."""
        refuse_preempted()
        ticks = checks.whole("ticks", ticks, least=1)
        if not self.paused:
            raise RuntimeError("step() is for a paused loop: set loop.paused = True first")
        self._stepper.steps += ticks

    def redraw(self) -> None:
        """Have this frame drawn, or the next if it is too late for that. See `draw_on_demand`."""
        self._runner.screen.redraw = True

    def stats(self) -> Stats:
        """Return frame rate and game speed, which are different things, and the totals."""
        meter = self._runner.meter
        return Stats(
            *meter.rates(), meter.frames, meter.late_frames, self.tick_count, self.dropped_ticks,
            self.inputs._refused, self._runner.pace.pacer.refresh_rate,
        )  # fmt: skip

    # Settings, each of which may be changed at any time

    @property
    def paused(self) -> bool:
        """While set, no tick runs, nor any job of `loop.jobs`, and alpha stands still.

        Frames keep coming, with their tasks and `frame_jobs`. It acts at once. The game may block
        meanwhile, and does not then catch up. In a replay, a pause set by a tick is ignored, since
        nobody would end it.
        """
        return self._stepper.paused

    @paused.setter
    def paused(self, value: bool) -> None:
        value = checks.flag("paused", value)
        hooks = self._sim.hooks
        if not (hooks.replaying and hooks.running not in (SET_UP, OUTSIDE) and self.tick_count):
            self._runner.pace.pause(value)

    @property
    def speed(self) -> float:
        """Game seconds in a real second. Changes how often ticks come, from the next frame."""
        return plain(self._runner.pace.speed)

    @speed.setter
    def speed(self, value: float) -> None:
        hint = "to stand still, set loop.paused = True"
        self._runner.pace.speed = checks.positive("speed", value, hint=hint)

    @property
    def tick_rate(self) -> float:
        """Ticks in a game second. A change acts from the next tick, and is recorded.

        Jobs see a change that the frame's own code has made only from that tick on.
        """
        return plain(self._sim.visible_rate())

    @tick_rate.setter
    def tick_rate(self, value: float) -> None:
        rate = checks.positive("tick_rate", value)
        hooks = self._sim.hooks
        if hooks.journal is not None:
            hooks.check_change()
        if not (hooks.replaying and hooks.running is OUTSIDE):  # the recording holds those changes
            self._sim.set_rate(rate)
            self._runner.ticker.follow_rate()

    @property
    def max_fps(self) -> float | None:
        """The most frames in a real second, or `None` for no cap.

        A change acts on this frame's deadline, or on the next if the slack has begun.
        """
        cap_ns = self._runner.pace.cap_ns
        return None if cap_ns is None else plain(NS / cap_ns)

    @max_fps.setter
    def max_fps(self, value: float | None) -> None:
        hint = "use None for no cap"
        rate = None if value is None else checks.positive("max_fps", value, hint=hint)
        self._runner.pace.set_cap(rate)
        self._runner.work.tasks.set_rate(rate or USUAL_FPS)

    @property
    def max_catch_up(self) -> float:
        """Seconds of tick work after which a frame takes no further tick."""
        return self._runner.ticker.max_catch_up_ns / NS

    @max_catch_up.setter
    def max_catch_up(self, seconds: float) -> None:
        self._runner.ticker.max_catch_up_ns = checks.duration_ns("max_catch_up", seconds)

    @property
    def max_ticks_per_frame(self) -> int | None:
        """The most ticks in a frame, apart from those of a rollback."""
        return self._runner.ticker.max_ticks

    @max_ticks_per_frame.setter
    def max_ticks_per_frame(self, value: int | None) -> None:
        name, hint = "max_ticks_per_frame", "use None for no limit"
        most = None if value is None else checks.whole(name, value, least=1, hint=hint)
        self._runner.ticker.max_ticks = most

    @property
    def max_lag(self) -> float | None:
        """Real seconds of lag beyond which time is dropped. `None` repays all of it."""
        lag_ns = self._stepper.max_lag_ns
        return None if lag_ns is None else lag_ns / NS

    @max_lag.setter
    def max_lag(self, seconds: float | None) -> None:
        hint = "use None to repay all lag"
        lag = None if seconds is None else checks.positive("max_lag", seconds, hint=hint)
        self._stepper.max_lag_ns = None if lag is None else times_up(NS, lag)

    @property
    def repay_speed(self) -> float | None:
        """The most times normal speed at which lag is repaid. `None` is as fast as possible."""
        speed = self._stepper.repay_speed
        return None if speed is None else plain(speed)

    @repay_speed.setter
    def repay_speed(self, value: float | None) -> None:
        speed = None if value is None else checks.number("repay_speed", value)
        if speed is not None and speed <= 1:
            hint = "1.25 repays a second of lag in four"
            raise ValueError(checks.complaint("repay_speed", value, "above 1", hint))
        self._stepper.repay_speed = speed

    @property
    def present(self) -> Callable[[], object] | None:
        """The function that shows a frame, called when the frame finishes."""
        return self._runner.screen.present

    @present.setter
    def present(self, fn: Callable[[], object] | None) -> None:
        checks.function("present", fn, optional=True)
        check_callback(fn)
        self._runner.screen.present = fn

    @property
    def draw_on_demand(self) -> bool:
        """While set, a frame is drawn and presented only after `redraw()`. Ticks go on."""
        return self._runner.screen.on_demand

    @draw_on_demand.setter
    def draw_on_demand(self, value: bool) -> None:
        self._runner.screen.on_demand = checks.flag("draw_on_demand", value)

    @property
    def collect_garbage(self) -> bool:
        """Whether garbage is collected in slack during a run, and not wherever it falls due.

        Off at first, since it changes the interpreter's settings. They are put back when the run
        ends, in whichever way. A change acts from the next frame. `advance` leaves them alone.

        A collection cannot be split, so one that fits in no frame still makes a frame late. That
        is likelier on free-threaded Python, where each one visits all objects.
        """
        return self._runner.slack.collects

    @collect_garbage.setter
    def collect_garbage(self, value: bool) -> None:
        self._runner.slack.collects = checks.flag("collect_garbage", value)

    @property
    def low_latency(self) -> bool:
        """Whether a frame starts as late as is safe, so that its picture shows newer input.

        Jobs then run after the picture, and keep their time. Off at first, since a frame with far
        more work than those before it is late. A change acts when this frame finishes. With
        `advance` it is the engine that starts frames, so this has no effect.
        """
        return self._runner.pace.pacer.low_latency

    @low_latency.setter
    def low_latency(self, value: bool) -> None:
        self._runner.pace.pacer.low_latency = checks.flag("low_latency", value)

    # Parts

    @property
    def inputs(self) -> Inputs:
        """The way in for everything that happens outside the simulation."""
        return self._sim.inputs

    @property
    def schedule(self) -> Schedule:
        """Tasks on ticks and game time."""
        return self._sim.schedule

    @property
    def frame_schedule(self) -> Schedule:
        """Tasks on frames (`frames=`) and real time, which also run while paused."""
        return self._runner.work.schedule

    @property
    def jobs(self) -> LoopBudget:
        """The simulation's long work, which runs in slack and pauses with the game."""
        return self._sim.budget

    @property
    def frame_jobs(self) -> LoopBudget:
        """Long work outside the simulation, such as loading. Delivered when a frame begins."""
        return self._runner.work.budget

    @property
    def random(self) -> Random:
        """Random numbers for the simulation, which are recorded and rolled back with it."""
        self._sim.hooks.check_change()
        return self._sim.random

    @property
    def clock(self) -> TimeSource:
        """The source of time."""
        return self._runner.clock

    # Readings

    @property
    def mode(self) -> str:
        """The mode that it was made with."""
        return self._mode

    @property
    def seed(self) -> int:
        """What `random` started from."""
        return self._sim.seed

    @property
    def tick(self) -> Tick | None:
        """The running tick, or else the latest. `None` before the first."""
        return self._sim.tick

    @property
    def tick_count(self) -> int:
        """Ticks so far."""
        return self._sim.tasks.number

    @property
    def time(self) -> float:
        """Game seconds so far: the exact sum of the ticks' `dt`."""
        return self._sim.tasks.time / GRAINS

    @property
    def dropped_ticks(self) -> int:
        """Ticks that were never run, because the lag was beyond `max_lag`."""
        return self._stepper.dropped_ticks

    @property
    def pressure(self) -> int:
        """0, or up to 4 under sustained overload. Ticks may act on it, and still replay."""
        return self._sim.hooks.pressure

    @property
    def stopped(self) -> bool:
        """Whether `stop()` or the end of a replay has ended the run, or this hosted frame."""
        return self._runner.stopped


def checked_loop(loop: object, hint: str = "") -> Loop:
    """Return an add-on's `loop` argument, or refuse what is no loop."""
    if not isinstance(loop, Loop):
        raise TypeError(checks.complaint("loop", loop, "a Loop", hint))
    return loop
