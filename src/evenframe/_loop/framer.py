"""The order of one frame: begin it, take its ticks, finish it. Every driver makes these calls."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction

from evenframe._base.clock import TimeSource
from evenframe._base.exact import GRAINS_PER_NS, NS
from evenframe._base.failures import Failures
from evenframe._base.seams import FrameReport, Hold, Seams, SpanKind
from evenframe._budget.ledger import Ledger
from evenframe._loop.frame import Frame, Tick
from evenframe._loop.passes import run_jobs
from evenframe._loop.slack import LoopBudget
from evenframe._loop.stats import Meter
from evenframe._loop.ticker import Stage, Ticker
from evenframe._pacing.collector import Collector
from evenframe._pacing.governor import Timings
from evenframe._pacing.half_rate import HalfRate
from evenframe._pacing.pacer import Pacer
from evenframe._pacing.stepper import Variable
from evenframe._schedule.engine import Engine

_PATIENCE = 120  # frames without `frame.ticks()`, after which it has surely been forgotten

Pauses = Generator[int | None, None, None]
"""Work that its driver carries out. It yields a time to wait until, or `None` between steps."""


class Framer:
    """Runs frames, and never waits by itself, so that it serves `for` and `async for` alike."""

    def __init__(self, ticker: Ticker, clock: TimeSource, pacer: Pacer) -> None:
        self.ticker, self.clock, self.pacer = ticker, clock, pacer
        self.stepper, self.seams = ticker.stepper, ticker.seams
        self.jobs = LoopBudget(ticker.ledger)
        # What runs on frames is outside the simulation, and shares only the observers.
        self.frame_seams = Seams(in_loop=True)
        self.failures = Failures(ticker.failures.handler)
        self.engine = Engine(Fraction(60), "frame", self.frame_seams, self.failures, clock.now_ns)
        self.frame_jobs = LoopBudget(Ledger(self.frame_seams, self.failures, clock.now_ns))
        self.frame_jobs._ledger.unit = "frame"
        self.meter = Meter()
        self._half_rate = HalfRate()
        self.collector = Collector(pacer.now_ns)
        # Settings, which the loop checks
        self.cap_ns: Fraction | None = None
        self.speed = Fraction(1)
        self.max_catch_up_ns = 0
        self.max_ticks: int | None = None
        self.present: Callable[[], object] | None = None
        self.on_demand = False
        # State
        self.driver: str | None = None  # "for" or "async for" during a run
        self.frame: Frame | None = None  # until it has finished
        self.busy = False  # in a callback, which must not drive the loop
        self.taking = False  # between the ticks that `Frame.ticks` yields
        self.stopped = False
        self.has_run = False
        self._asked = False  # whether `frame.ticks()` has ever been iterated
        self.redraw = True  # asked for, and no frame has taken it up yet
        self._drawing: bool | None = None  # this frame's answer, once there has been a question
        self.job_ns: int | None = None  # what `Frame.finish` has asked for
        self._tick_start_ns = self._body_start_ns = self._tick_cost_ns = 0
        self._period_ns = 0  # the cap that the time of the last frame passed under

    @property
    def should_draw(self) -> bool:
        """Whether this frame is drawn. A request that comes after a yes is for the next one."""
        if not self._drawing:
            self._drawing = self.redraw or not self.on_demand
            if self._drawing:
                self.redraw = False
        return self._drawing

    def check_idle(self, call: str) -> None:
        """Refuse a call that would run the loop inside itself."""
        if self.busy:
            raise RuntimeError(
                f"{call} was called from one of the loop's own tasks, jobs or callbacks: a loop "
                "cannot run inside itself, so return to it, or make a second Loop"
            )

    def _span(self, kind: SpanKind, subject: object, start_ns: int, end_ns: int) -> None:
        if self.seams.observers:
            back_ns = self.pacer.jumped_ns  # tasks and jobs are timed on the clock itself
            self.seams.span(kind, subject, start_ns - back_ns, end_ns - back_ns)

    # Beginning

    def begin(self, start_ns: int, dt_ns: int, steady_ns: int) -> Frame:
        """Owe the game the time that has passed, and run the frame's first tasks."""
        stepper, engine = self.stepper, self.engine
        if engine.number == _PATIENCE and not self._asked:
            self._warn_of_no_ticks()
        if isinstance(stepper, Variable):
            stepper.scripted = self.seams.replaying
        if self.driver is None:
            self._fix_pace()
        elif self.pacer.paused_ns:
            steady_ns = self.pacer.take_out_pause(steady_ns, stepper.wait_ns() or 0)
        stepper.add(steady_ns, self._period_ns)
        self.busy = True
        try:
            if engine.ticking:  # the last frame was left by a break or an exception
                self._end_frame_tasks()
            self.frame, self.job_ns = Frame(self, engine.number + 1, start_ns, dt_ns), None
            self._drawing = None
            engine.begin(dt_ns * GRAINS_PER_NS)
            self.frame_jobs._ledger.begin_tick()
            self.frame_jobs._ledger.deliver()
            engine.dispatch.run(0, "frame")
        except BaseException as error:
            self.failures.mention(error)
            raise
        finally:
            self.busy = False
        self.failures.raise_first()
        return self.frame

    def _fix_pace(self) -> None:
        """A frame's time is counted at the speed and cap that it was waited for under."""
        source = self.seams.source
        self.stepper.speed = self.speed if source is None else self.speed * source.pace
        self._period_ns = int(self.cap_ns or 0)

    def _warn_of_no_ticks(self) -> None:
        self._asked = True  # once, even if warnings are errors
        engine = self.ticker.engine
        tasks = engine.periodic or engine.tick_alarms.size or engine.time_alarms.size
        if not self.stepper.paused and (tasks or self.jobs.pending or self.ticker.inputs._values):
            warnings.warn(
                f"{_PATIENCE} frames have passed and no tick has run, so tasks, on_done and inputs "
                "are waiting: put `for tick in frame.ticks():` in each frame, even if its body is "
                "`pass`, or set loop.paused = True until the game begins",
                RuntimeWarning,
                stacklevel=3,
            )

    def _end_frame_tasks(self) -> None:
        self.engine.dispatch.run(0, "frame")
        self.engine.dispatch.run(1, "frame")
        self.engine.end()

    # Ticks

    def ticks(self, frame: Frame) -> Iterator[Tick]:
        """Yield a frame's ticks."""
        self.check_idle("frame.ticks()")
        if frame is not self.frame:
            raise RuntimeError(
                f"frame {frame.number} is over, or its run has ended: take a frame's ticks inside "
                "`for frame in loop`, and before frame.finish()"
            )
        self.taking = self._asked = True
        try:
            while frame is self.frame and (tick := self._next_tick(frame)) is not None:
                yield tick
        finally:
            if frame is self.frame:
                self.taking = False

    def _next_tick(self, frame: Frame) -> Tick | None:
        ticker, now_ns = self.ticker, self.pacer.now_ns
        self.busy = True
        try:
            self._close_tick(frame)
            if self.stopped:
                return None
            self._tick_start_ns = now_ns()
            if ticker.stage is Stage.CLOSED:
                hold = ticker.open(may_take=self._may_take(frame))
                if hold is not None:
                    if hold is Hold.END:  # never written otherwise, as a thread may call stop()
                        self.stopped = True
                    return None
            tick = ticker.prepare()
            frame._ticks += not tick.resimulating
            if self.seams.observers:
                self._body_start_ns = now_ns()
            return tick
        except BaseException as error:
            ticker.failures.mention(error)
            raise
        finally:
            self.busy = False
            ticker.step_out()

    def _may_take(self, frame: Frame) -> bool:
        """The first tick always; more while they would leave the frame a chance."""
        if not frame._ticks:
            return True
        if self.max_ticks is not None and frame._ticks >= self.max_ticks:
            return False
        return frame._tick_ns + self._tick_cost_ns <= self.max_catch_up_ns

    def _close_tick(self, frame: Frame) -> None:
        ticker, now_ns = self.ticker, self.pacer.now_ns
        if ticker.stage in (Stage.CLOSED, Stage.PREPARING):
            return
        start_ns = max(self._tick_start_ns, frame._start_ns)
        if self.seams.observers and ticker.stage is Stage.BODY:
            self._span("body", ticker.tick, max(self._body_start_ns, start_ns), now_ns())
        try:
            ticker.close()
        finally:
            end_ns = now_ns()
            self._tick_cost_ns = end_ns - start_ns
            frame._tick_ns += self._tick_cost_ns
            self._span("tick", ticker.tick, start_ns, end_ns)

    # Finishing

    def finish(self, frame: Frame, job_ns: int | None) -> None:
        """Finish a frame now, blocking if it has a deadline."""
        self.check_idle("frame.finish()")
        if frame is not self.frame:
            return
        self.job_ns = job_ns
        if self.driver == "async for":
            return
        pauses = self.finishing(frame)
        try:
            for until_ns in pauses:
                if until_ns is not None:
                    self.clock.wait_until(until_ns)
        finally:
            pauses.close()

    def finishing(self, frame: Frame) -> Pauses:
        """Close the last tick, spend the slack, wait, and present."""
        self.busy, self.taking = True, False
        try:
            self._close_tick(frame)
            self._end_frame_tasks()
            frame._alpha, self.frame = self.stepper.alpha, None
            yield from self._use_slack(frame)
        except BaseException as error:
            self.ticker.failures.mention(error)
            self.failures.mention(error)
            raise
        finally:
            self.busy = False
            self.ticker.step_out()
        self.failures.raise_first()

    def aim(self, start_ns: int) -> None:
        """Set the deadline of the frame that began at a time."""
        self._fix_pace()
        wait_ns = self.stepper.wait_ns()
        not_before_ns = None if wait_ns is None else start_ns + wait_ns
        self.pacer.aim(self.stepper.period_ns(self.cap_ns), not_before_ns)

    def _use_slack(self, frame: Frame) -> Pauses:
        pacer, stepper, now_ns = self.pacer, self.stepper, self.pacer.now_ns
        paced = self.driver is not None and (stepper.waits or stepper.paused)
        drawn = self.should_draw if self._drawing is None else self._drawing
        present = pacer.present = self.present if drawn else None
        finish_ns = now_ns()
        if paced:
            self.aim(frame._start_ns)
        slack_ns = pacer.slack_ns() if paced else None
        self._collect(slack_ns)
        jobs_start_ns = now_ns()
        yield from run_jobs(self, frame, paced=paced)
        jobs_end_ns = present_ns = now_ns()
        blocked_ns = 0
        if paced:
            yield from pacer.waits(may_spin=self.driver == "for")
            present_ns = now_ns()
            self._span("wait", None, jobs_end_ns, present_ns)
            blocked_ns = pacer.flip()
        elif present is not None:
            present()
        end_ns = now_ns()
        if present is not None:
            self._span("present", None, present_ns, end_ns)

        work_ns = finish_ns - frame._start_ns + end_ns - present_ns - blocked_ns
        work_ns = max(frame._tick_ns, work_ns - (pacer.hidden_wait_ns if paced else 0))
        self.meter.add(frame._dt_ns, stepper.position, work_ns, pacer.late_ns if paced else 0)
        if stepper.waits and not stepper.paused:
            self._govern(frame, work_ns, pacer.frame_period_ns if paced else None)
        if self.seams.observers:
            back_ns, deadline_ns = pacer.jumped_ns, pacer.deadline_ns if paced else None
            report = FrameReport(
                frame._number, frame._start_ns - back_ns, finish_ns - back_ns, end_ns - back_ns,
                None if deadline_ns is None else deadline_ns - back_ns,
                frame._ticks, frame._tick_ns, jobs_end_ns - jobs_start_ns, blocked_ns,
                frame._dt_ns, pacer.late_ns if paced else 0, slack_ns,
                pacer.hidden_wait_ns if paced else 0, paced and pacer.game_flips,
            )  # fmt: skip
            for observer in self.seams.observers:
                observer.frame(report)

    def _govern(self, frame: Frame, work_ns: int, period_ns: int | None) -> None:
        stepper = self.stepper
        timings = Timings(
            period_ns, work_ns, frame._tick_ns, frame._ticks, self._tick_period_ns(), frame._dt_ns
        )
        self.ticker.governor.observe(timings)
        if self.pacer.refresh_rate is not None and stepper.max_lag_ns is not None:
            stepper.drop_ticks(self._half_rate.ticks_to_drop(timings))

    def _tick_period_ns(self) -> int:
        ticks, seconds = self.stepper.rate.as_integer_ratio()  # Fractions are slow on every frame
        game, real = self.stepper.speed.as_integer_ratio()
        return -(-NS * seconds * real // (ticks * game))

    def _collect(self, slack_ns: int | None) -> None:
        start_ns = self.pacer.now_ns()
        generation = self.collector.collect(slack_ns)
        if generation is not None:
            self._span("gc", generation, start_ns, self.pacer.now_ns())
