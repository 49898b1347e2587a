"""`Runner`: the order of one frame, and the run that frames belong to.

A run is one `for frame in loop`, or all the calls of `advance` up to a `stop()`.

An error in a tick is raised from `frame.ticks()`, once the rest of that tick's step has run.

An error from a frame task, a frame job or `draw` also waits, in a `Failures`, for the rest of its
step. It is then raised at once, which costs the game the rest of its frame. If the frame before had
such an error too, it waits until the frame's end, so that an error in every frame does not stop
the ticks.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Literal

from evenframe._loop.frame import Frame
from evenframe._loop.frame_work import FrameWork
from evenframe._loop.pace import Pace
from evenframe._loop.screen import Screen
from evenframe._loop.slack import Slack
from evenframe._loop.stats import Meter
from evenframe._loop.ticker import Ticker
from evenframe._sim.simulation import BEFORE, CLOSED, Simulation
from evenframe._sim.tick import Tick
from evenframe._state.hooks import Observer
from evenframe._state.running import OUTSIDE, SET_UP, SIMULATION, preempted_job
from evenframe._time.clock import TimeSource
from evenframe._time.exact import GRAINS_PER_NS
from evenframe._time.stepper import Stepper

_PATIENCE = 120  # frames without `frame.ticks()`, after which it has surely been forgotten

Driver = Literal["for", "async for", "advance"]

FrameSteps = Generator[Frame | int | None, None, None]
"""Yields the frame, and then a time to wait until, or `None` where other asyncio tasks may run."""


class Runner:
    """Makes frames. It never waits by itself, so it serves `for`, `async for` and `advance`."""

    def __init__(self, sim: Simulation, stepper: Stepper, clock: TimeSource) -> None:
        self.sim, self.clock = sim, clock
        self.pace = Pace(stepper, clock, sim.hooks)
        self.work = FrameWork(self.pace, clock, sim.failures.handler)
        self.ticker = Ticker(sim, self.pace, self.stop)
        self.screen = Screen()
        self.slack = Slack(sim, self.work.budget, self.pace, clock)
        self.meter = Meter(self.pace, self.ticker, self.slack, sim.hooks)
        self.before_frame: Callable[[], None] | None = None  # for a host that watches its window
        sim.on_jump = self._follow_jump
        self.work.tasks.blocked_grains = lambda: (
            0 if self.frame is None else self.work.blocked_grains()
        )

        self.driver: Driver | None = None
        """What makes this run's frames, or `None` between runs."""
        self.stopped = False
        self.interrupted = False  # Ctrl-C is on its way out through the loop
        self._thread: int | None = None  # of the latest run
        self._leaves_tick_open = False
        self._has_asked = False  # whether the game has ever called `frame.ticks()`

        self.frame: Frame | None = None
        """The frame that the game has now, until it finishes."""
        self.steps: FrameSteps | None = None
        """The rest of that frame, which `frame.finish()` may run in place of the driver."""
        self.busy = False
        """Set while the loop's own code runs, or a task or job that it has called."""
        self.taking = False
        """Set while the game is inside `for tick in frame.ticks()`."""
        self._failing = False  # the last frame had an error

    # One frame

    def run_frame(self, start_ns: int, dt_ns: int, steady_ns: int) -> FrameSteps:
        """Make a frame. `steady_ns` is the time since the last one, evened out for the display."""
        pace, slack, failures = self.pace, self.slack, self.work.failures
        try:
            # 1. Owe the game the time that has passed, and run the frame's first tasks.
            self.busy = True
            pace.begin_frame(start_ns, steady_ns)
            frame = self._begin_frame(dt_ns)
            if failures.first is not None:
                self._raise_unless_failing()

            # 2. The game takes its ticks, from `ticks` below, and draws.
            self.busy = False
            yield frame
            self.busy, self.taking, self.interrupted = True, False, False

            # 3. Run the frame's last tasks, and set the deadline.
            self._finish_work(frame)
            pace.set_deadline(self.screen.presenter())

            # 4. Spend the time until then on garbage and jobs.
            if slack.collects or not (self.sim.jobs.empty and self.work.jobs.empty):
                yield from slack.fill_gap() if pace.picture_first else self._spend_slack()

            # 5. Wait, show the picture, and measure the frame.
            yield from pace.waits(may_spin=self.driver == "for")
            try:
                pace.show()
            except Exception as error:
                failures.keep(error, f"present on frame {frame._number}")
                pace.pacer.now_ns()
            self.meter.end_frame(frame._number, dt_ns)

            # 6. For low latency the picture came early, and most of the slack is here instead.
            if pace.picture_first:
                yield from self._late_slack()

            self._failing = failures.first is not None
            if self._failing:
                pace.bank_frame()
                failures.raise_first()
        except BaseException as error:
            self._note_escape(error)
            raise
        finally:
            self.busy = False

    def _begin_frame(self, dt_ns: int) -> Frame:
        """Make the frame, deliver finished `frame_jobs`, and run the frame's "before" tasks."""
        sim, work, decisions = self.sim, self.work, self.sim.hooks.decisions
        if sim.hooks.running is not OUTSIDE:
            sim.end_set_up()
        if work.tasks.number == _PATIENCE and not self._has_asked:
            self._warn_of_no_ticks()
        if work.tasks.ticking:  # the last frame was left by a `break` or an error
            work.run_last()
        self.frame = frame = Frame(self, work.tasks.number + 1, dt_ns)
        self.ticker.count = self.ticker.total_ns = 0
        self.screen.answer = self.slack.given_ns = None
        work.tasks.begin(dt_ns * GRAINS_PER_NS)
        if self.before_frame is not None:
            self.before_frame()
        if decisions is not None:
            decisions.frame_began()
        work.jobs.begin_tick()
        if not work.jobs.empty:
            work.jobs.deliver()
        if work.tasks.lined_up[0]:
            work.tasks.run(0)
        return frame

    def ticks(self, frame: Frame) -> Iterator[Tick]:
        """Yield a frame's ticks. Each is closed when the game asks for the next."""
        sim, ticker = self.sim, self.ticker
        if self.busy:
            self.check_idle("frame.ticks()")
        if frame is not self.frame:
            raise RuntimeError(
                f"frame {frame.number} is over, or its run has ended: take a frame's ticks inside "
                "`for frame in loop`, and before frame.finish()"
            )
        self.taking = self._has_asked = self.pace.stepper.asked = True
        try:
            while frame is self.frame:
                try:
                    self.busy = True
                    if sim.stage is BEFORE:  # an error has kept this tick from the game
                        ticker.resume()
                    elif sim.stage is not CLOSED and not self._leaves_tick_open:
                        ticker.close()
                    if self.stopped:
                        break
                    if sim.stage is CLOSED and self.slack.missed:
                        self.slack.make_up()
                    if sim.stage is CLOSED and not ticker.open(self.meter.governor.level):
                        break
                    tick = sim.run_to_body()
                    ticker.count += not tick.resimulating
                    if sim.hooks.observers:
                        ticker.note_body()
                finally:
                    self.busy = False
                yield tick
        except BaseException as error:
            self._note_escape(error)
            raise
        finally:
            if frame is self.frame:  # or else the game has kept this generator past its frame
                self.taking = False
        if self.stopped:
            self.end_hosted_run()

    def _finish_work(self, frame: Frame) -> None:
        """Close a tick that a `break` has left open, and run the frame's last tasks."""
        stage = self.sim.stage
        if stage is not CLOSED and stage is not BEFORE and not self._leaves_tick_open:
            try:
                self.ticker.close()
            except Exception as error:
                self.work.failures.keep(error, f"tick {self.sim.tasks.number}")
        self.work.run_last()
        frame._alpha, self.frame = self.pace.stepper.alpha, None

    def _spend_slack(self) -> Iterator[None]:
        return self.slack.spend(self.ticker.count, run_is_over=self.driver is None)

    def _late_slack(self) -> Iterator[int | None]:
        """Aim at the start of the next frame, and let the jobs work until then."""
        pace = self.pace
        pace.pacer.now_ns()
        pace.aim(pace.start_ns)
        if self.slack.collects or not (self.sim.jobs.empty and self.work.jobs.empty):
            yield from self._spend_slack()
        yield from pace.waits(may_spin=False)
        pace.end_late_wait()

    def finish(self, frame: Frame, job_ns: int | None) -> None:
        """Run the rest of a frame now, for `frame.finish()` and `advance`."""
        self.check_idle("frame.finish()")
        if frame is not self.frame or (steps := self.steps) is None:
            return
        self.slack.given_ns = job_ns
        if self.driver == "async for":  # which may not block, so its driver goes on as usual
            return
        try:
            for until_ns in steps:
                if type(until_ns) is int:
                    self.clock.wait_until(until_ns)
            self.pace.pacer.spin()
        finally:
            steps.close()
            self.frame = None
        self.end_hosted_run()

    # Errors

    def draw(self, draw: Callable[[Frame], object], frame: Frame) -> None:
        """Call the `draw` of `loop.run`, whose errors go the same way as those of frame tasks."""
        try:
            draw(frame)
        except Exception as error:
            self.work.failures.keep(error, f"draw on frame {frame._number}")
            self._raise_unless_failing()

    def _raise_unless_failing(self) -> None:
        """Raise this frame's first error now, unless the frame before had one too."""
        if not self._failing or self.frame is None:
            self._failing = True
            self.pace.stepper.asked = True  # the ticks that it had no chance to take stay owed
            self.work.failures.raise_first()

    def _note_escape(self, error: BaseException) -> None:
        """Have an exception that leaves the loop name the errors that were still waiting."""
        if not isinstance(error, GeneratorExit):  # which is only a `break`
            self.interrupted = isinstance(error, KeyboardInterrupt)
            self.sim.failures.mention(error)
            self.work.failures.mention(error)

    def check_idle(self, call: str) -> None:
        """Refuse a call that would run the loop inside itself."""
        if self.busy:
            raise RuntimeError(
                f"{call} was called from one of the loop's own tasks, jobs or callbacks: a loop "
                "cannot run inside itself, so return to it, or make a second Loop"
            )

    def _warn_of_no_ticks(self) -> None:
        self._has_asked = True  # once, even if warnings are errors
        sim = self.sim
        waiting = sim.tasks.has_tasks() or sim.budget.pending or sim.inputs._values
        if waiting and not self.pace.stepper.paused:
            warnings.warn(
                f"{_PATIENCE} frames have passed and no tick has run, so tasks, on_done and inputs "
                "are waiting: put `for tick in frame.ticks():` in each frame, even if its body is "
                "`pass`, or set loop.paused = True until the game begins",
                RuntimeWarning,
                stacklevel=5,
            )

    # The run

    def begin_run(self, driver: Driver) -> None:
        """Begin a run. A `stop()` from before the very first holds, since a thread may be early."""
        sim, hosted, last_tick = self.sim, driver == "advance", self.ticker.last_tick
        if self._thread is not None or hosted:
            self.stopped = False
        if last_tick is not None and sim.tasks.number >= last_tick and sim.stage is not BEFORE:
            self.stopped = True
        self.driver, self._thread, self.interrupted = driver, threading.get_ident(), False
        self.pace.stepper.begin_run(hosted=hosted)
        if sim.hooks.decisions is not None:
            sim.hooks.decisions.run_began(hosted=hosted)

    def end_run(self) -> None:
        """End the run, if there is one. What follows is set-up."""
        sim, driver, self.driver, self._leaves_tick_open = self.sim, self.driver, None, False
        if driver != "advance":  # an engine may still draw its last frame, and finish it
            self.frame, self.steps, self.taking = None, None, False
        if driver is None:
            return
        try:
            if sim.hooks.decisions is not None:
                sim.hooks.decisions.run_ended(interrupted=self.interrupted)
        finally:
            if sim.hooks.journal is None:  # or else the last ticks may yet be undone
                sim.begin_set_up()
            try:
                sim.jobs.end_run()
            finally:
                self.work.jobs.end_run()

    def stop(self, *, leave_tick_open: bool = False) -> None:
        """Begin no further tick. Any thread may call this.

        `leave_tick_open` is for a replay of a run that a `break` ended inside a tick.
        """
        self.stopped = True
        self._leaves_tick_open |= leave_tick_open
        if threading.get_ident() == self._thread and not self.busy and not self.taking:
            self.end_hosted_run()

    def stop_for_game(self) -> None:
        """Do what `loop.stop()` asks. A tick that may yet be undone leaves that to the source."""
        hooks = self.sim.hooks
        in_tick = hooks.running is SIMULATION and (self.busy or self.taking)
        later = getattr(hooks.source, "stop_when_final", None)
        if not (later and in_tick and threading.get_ident() == self._thread and later()):
            self.stop()

    def end_hosted_run(self) -> None:
        """End a run under `advance` that has been stopped, since no driver is there to do it."""
        if self.stopped and self.driver == "advance":
            self.end_run()

    @contextmanager
    def limited_to(self, ticks: int | None) -> Iterator[None]:
        """Stop a run that begins meanwhile after some ticks. One that an error cut short counts."""
        sim, ticker, before = self.sim, self.ticker, self.ticker.last_tick
        try:
            if ticks is not None:
                ticker.last_tick = sim.newest - (sim.stage is BEFORE) + ticks
            yield
        finally:
            ticker.last_tick = before

    def _follow_jump(self, before: int) -> None:
        self.ticker.follow_jump(before)
        self.slack.missed = False
        if self.sim.hooks.decisions is not None:
            self.sim.hooks.decisions.game_replaced()

    # What add-ons ask about the run and about real time

    def observe(self, observer: Observer, *, on: bool) -> None:
        """Begin or cease to tell an observer what everything costs."""
        others = tuple(other for other in self.sim.hooks.observers if other is not observer)
        self.sim.hooks.observers = self.work.hooks.observers = (*others, observer) if on else others

    @property
    def is_simulating(self) -> bool:
        """Whether the caller is a tick's body, or a task, script or job of the simulation."""
        who = self.sim.hooks.running
        on_frames = who in (OUTSIDE, SET_UP) and not preempted_job()
        return self.taking or type(who) is str or (self.busy and not on_frames)

    @property
    def is_paced(self) -> bool:
        """Whether a run is going on in which the loop sets the deadlines, and no engine does."""
        return self.driver in ("for", "async for")

    def check_between_ticks(self, call: str, fix: str) -> None:
        """Refuse a call from a tick, task or job."""
        if self.busy or self.taking or self.sim.stage is BEFORE:
            raise RuntimeError(f"{call} cannot begin inside a tick, task or job: {fix}")

    def begin_set_up(self) -> None:
        """Let the world be built, as on a new loop, until the next frame."""
        if self.frame is None or not self.is_paced:
            self.sim.begin_set_up()

    def may_hurry(self, within_ns: int) -> bool:
        """Whether this frame has time for a tick that is not due. Its first always has."""
        return not self.ticker.count or self.pace.pacer.now_ns() - self.pace.start_ns < within_ns

    def frame_time(self) -> tuple[int, int]:
        """Return the frames so far and their real nanoseconds, right under every driver."""
        return self.work.tasks.number, self.work.tasks.time // GRAINS_PER_NS

    @property
    def alpha(self) -> float:
        """How far real time is from the latest tick to the next."""
        return self.pace.stepper.alpha

    def tick_is_due(self) -> bool:
        """Whether real time, or `loop.step`, has made a tick due."""
        return self.pace.stepper.due()

    def drop_owed_time(self, *, keep: int = 0) -> None:
        """Forget the time that is owed beyond some ticks. It does not count as dropped."""
        self.pace.stepper.forget(keep)

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Owe the game nothing for some long work, as in a pause."""
        paused = self.pace.stepper.paused
        try:
            self.pace.pause(True)
            yield
        finally:
            self.pace.pause(paused)
