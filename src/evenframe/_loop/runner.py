"""`Runner`, and the order of one frame."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction

from evenframe._jobs.loop_budget import LoopBudget
from evenframe._jobs.passes import Pass
from evenframe._jobs.table import JobTable
from evenframe._loop.frame import Frame
from evenframe._loop.neighbours import Neighbour
from evenframe._loop.stats import Meter
from evenframe._sim.simulation import BEFORE, BODY, CLOSED, Simulation
from evenframe._sim.tick import Tick
from evenframe._state.failures import Failures
from evenframe._state.hooks import FrameReport, Go, Hold, Hooks, Observer, Rewind, SpanKind
from evenframe._state.running import OUTSIDE, SET_UP, SIMULATION, preempted_job
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.table import Table
from evenframe._time.clock import TimeSource
from evenframe._time.collector import Collector
from evenframe._time.exact import GRAINS_PER_NS, NS, Carry
from evenframe._time.governor import Governor
from evenframe._time.half_rate import HalfRate
from evenframe._time.pacer import Pacer
from evenframe._time.stepper import Stepper

_PATIENCE = 120  # frames without `frame.ticks()`, after which it has surely been forgotten
_LIVE = Go()

FrameSteps = Generator[Frame | int | None, None, None]
"""Yields the frame, and then a time to wait until, or `None` where other tasks may have a turn."""


class Runner:
    """Owns all that is never saved: real time, the pause, and the work that runs on frames.

    It never waits by itself, so that it serves `for`, `async for` and `advance` alike.
    """

    def __init__(self, sim: Simulation, stepper: Stepper, clock: TimeSource) -> None:
        self.sim, self.stepper, self.clock = sim, stepper, clock
        self.pacer = Pacer(clock, None)
        self.collector = Collector(self.pacer.now_ns)
        self.meter, self._governor, self._half_rate = Meter(), Governor(), HalfRate()
        # What runs on frames is outside the simulation, and shares only the observers.
        self.frame_hooks = Hooks(in_loop=True)
        self.failures = Failures(sim.failures.handler)
        self.tasks = Table(Fraction(60), "frame", self.frame_hooks, self.failures, clock.now_ns)
        self.tasks.held_up = self._held_up
        self.schedule = Schedule._for_loop(self.tasks)
        self.jobs = JobTable(self.frame_hooks, self.failures, clock.now_ns, "frame")
        self.frame_budget = LoopBudget(self.jobs)
        self.before_frame: Callable[[], None] | None = None  # for a host that watches its window
        self._misdrawn: int | None = None  # the latest frame in which `draw` raised
        # Settings, which the loop checks
        self.cap_ns: Fraction | None = None
        self.speed = stepper.speed
        self.max_catch_up_ns = 0
        self.max_ticks: int | None = None
        self.present: Callable[[], object] | None = None
        self.on_demand = self.collects = False
        self.redraw = True  # asked for, and no frame has taken it up yet
        # The run
        self.driver: str | None = None  # "for", "async for" or "advance"
        self.neighbour: Neighbour | None = None  # under `async for`
        self.stopped = False
        self.busy = False  # in a callback, which must not drive the loop
        self.taking = False  # between the ticks that `Frame.ticks` yields
        self._has_run = self._ever_asked = self.interrupted = self._leaves_tick_open = False
        self._last_tick: int | None = None
        self._thread = 0
        self.carry, self.hosted_ns = Carry(), 0  # time given to `advance`, and in no frame yet
        # The frame
        self.frame: Frame | None = None  # until it has finished
        self.start_ns = self.ticks_taken = 0
        self.steps: FrameSteps | None = None  # which `finish` may take in place of the driver
        self._drawing: bool | None = None  # the answer to `should_draw`, once there is a question
        self._job_ns: int | None = None  # what `Frame.finish` has asked for
        self._tick_ns = self._tick_start_ns = self._body_start_ns = self._tick_cost_ns = 0
        self._cap_whole_ns = self._waited_cap_ns = 0
        self._failing = False  # the frame before ended in an exception from a task of frames
        self._missed_slack_ns: int | None = None  # see `_make_up_pass`
        self._made_up_ns = 0
        self._in_jobs_ns = 0  # since the last picture
        sim.on_jump = self.follow_jump

    # One frame

    def run_frame(self, start_ns: int, dt_ns: int, steady_ns: int) -> FrameSteps:
        """Make a frame, from top to bottom."""
        sim, stepper, pacer, tasks = self.sim, self.stepper, self.pacer, self.tasks
        hooks, failures, now_ns = sim.hooks, self.failures, pacer.now_ns

        # 1. Owe the game the time that has passed.
        if self.driver == "advance":
            self._fix_pace()
        elif pacer.paused_ns:
            steady_ns = pacer.take_out_pause(steady_ns, stepper.wait_ns() or 0)
        if hooks.decisions is not None:
            steady_ns = hooks.decisions.owed_ns(steady_ns, self._waited_cap_ns)
        stepper.scripted = hooks.decisions is not None and hooks.decisions.replaying
        stepper.add(steady_ns, self._waited_cap_ns)
        if hooks.running is not OUTSIDE:
            sim.end_set_up()
        if tasks.number == _PATIENCE and not self._ever_asked:
            self._warn_of_no_ticks()

        # 2. Run the first tasks of the frame schedule.
        try:
            self.busy = True
            if tasks.ticking:  # the last frame was left by a break or an exception
                self._run_last_tasks()
                tasks.end()
            self.frame = frame = Frame(self, tasks.number + 1, dt_ns)
            self.start_ns, self._job_ns, self._drawing = start_ns, None, None
            self.ticks_taken = self._tick_ns = 0
            tasks.begin(dt_ns * GRAINS_PER_NS)
            if self.before_frame is not None:
                self.before_frame()
            if hooks.decisions is not None:
                hooks.decisions.frame_began()
            self.jobs.begin_tick()
            if not self.jobs.empty:
                self.jobs.deliver()
            if tasks.lined_up[0]:
                tasks.run(0)
        except BaseException as error:
            self._note_escape(error)
            raise
        finally:
            self.busy = False
        # To raise here costs the game this frame, so a task that always fails waits for its end.
        if failures.first is not None and not self._failing:
            self._failing = stepper.asked = True
            failures.raise_first()

        # 3. The game takes its ticks, and draws.
        yield frame

        late_error = None
        try:
            # 4. Close a tick that a `break` has left open, and run the frame's last tasks.
            self.busy, self.taking = True, False
            if sim.stage is not CLOSED:
                try:
                    self._close_tick()
                except Exception as error:
                    late_error = error
            if True in tasks.lined_up:
                self._run_last_tasks()
            tasks.end()
            frame._alpha, self.frame = stepper.alpha, None

            # 5. Set the deadline.
            paced = self.driver in ("for", "async for") and (stepper.waits or stepper.paused)
            if self._drawing is None and (self.on_demand or self.redraw):
                self.should_draw()
            present = None if self._drawing is False else self.present
            if present is not pacer.present:
                pacer.set_present(present)
            finish_ns = now_ns()
            picture_first = pacer.low_latency and paced and present is not None
            if picture_first:
                pacer.aim_picture(start_ns, paused=stepper.paused)
            elif paced:
                self.aim(start_ns)
            slack_ns = pacer.slack_ns() if paced and hooks.observers else None

            # 6. Spend the slack on garbage and on jobs.
            if self.collects or not (sim.jobs.empty and self.jobs.empty):
                yield from self._fill_gap() if picture_first else self._use_slack(paced)

            # 7. Wait for the deadline, and show the picture.
            present_ns, blocked_ns = pacer.latest_ns, 0
            if paced:
                yield from pacer.waits(may_spin=self.driver == "for" and not hooks.observers)
                if hooks.observers:
                    self._span("wait", None, present_ns, pacer.latest_ns)
                present_ns = pacer.latest_ns
            try:
                if paced:
                    blocked_ns = pacer.flip()
                elif present is not None:
                    present()
                    now_ns()
            except Exception as error:
                self._note_escape(late_error := error)
                now_ns()
            end_ns = pacer.latest_ns

            # 8. Measure the frame.
            late_ns, hidden_ns = (pacer.late_ns, pacer.hidden_wait_ns) if paced else (0, 0)
            period_ns = pacer.frame_period_ns if paced else None
            work_ns = finish_ns - start_ns + end_ns - present_ns - blocked_ns - hidden_ns
            work_ns = work_ns if work_ns > self._tick_ns else self._tick_ns
            self.meter.add(dt_ns, stepper.position, work_ns, late_ns, period_ns or stepper.tick_ns)
            if stepper.waits and not stepper.paused:
                costs = period_ns, work_ns, self._tick_ns, self.ticks_taken, stepper.tick_ns, dt_ns
                self._governor.observe(costs)
                halved = self._half_rate.stuck or work_ns > (period_ns or work_ns)
                if halved and pacer.display is not None and stepper.max_lag_ns is not None:
                    stepper.drop_ticks(self._half_rate.ticks_to_drop(costs))
            if hooks.observers:
                if present is not None:
                    self._span("present", None, present_ns, end_ns)
                back_ns, deadline_ns = pacer.jumped_ns, pacer.deadline_ns if paced else None
                report = FrameReport(
                    frame._number, start_ns - back_ns, finish_ns - back_ns, end_ns - back_ns,
                    None if deadline_ns is None else deadline_ns - back_ns,
                    self.ticks_taken, self._tick_ns, self._in_jobs_ns, blocked_ns,
                    dt_ns, late_ns, slack_ns, hidden_ns, paced and pacer.game_flips,
                )  # fmt: skip
                for observer in hooks.observers:
                    observer.frame(report)
            self._in_jobs_ns = 0

            # 9. For low latency the picture came early, and most of the slack is here instead.
            if picture_first:
                now_ns()
                self.aim(start_ns)
                yield from self._use_slack(paced)
                idle_ns = pacer.latest_ns
                yield from pacer.waits()
                if hooks.observers:
                    self._span("wait", None, idle_ns, pacer.latest_ns)
                pacer.end_late_start()
        except BaseException as error:
            self._note_escape(error)
            raise
        finally:
            self.busy = False
        self._failing = failures.first is not None
        if late_error is not None or self._failing:
            if paced:  # this ends the run, and the next must not lose the frame's time
                stepper.add(pacer.begin()[2], self._waited_cap_ns)
                stepper.asked = True
            if late_error is not None:
                raise late_error
            failures.raise_first()

    def finish(self, frame: Frame, job_ns: int | None) -> None:
        """Finish a frame now, blocking if it has a deadline."""
        self.check_idle("frame.finish()")
        if frame is not self.frame or (steps := self.steps) is None:
            return
        self._job_ns = job_ns
        if self.driver == "async for":
            return
        try:
            for until_ns in steps:
                if type(until_ns) is int:
                    self.clock.wait_until(until_ns)
            self.pacer.spin()
        finally:
            steps.close()
            self.frame = None
        self.end_hosted_run()

    def puts_off(self, error: Exception, frame: Frame) -> bool:
        """Keep an error of drawing for its frame's end, if the frame before had one too.

        A run's first frame has no tick, so to end each run there would stop the whole game.
        """
        again, self._misdrawn = self._misdrawn == frame._number - 1, frame._number
        if again := again and frame is self.frame:
            self.failures.keep(error, f"draw on frame {frame._number}")
        return again

    def should_draw(self) -> bool:
        """Whether this frame is drawn. A request that comes after a yes is for the next one."""
        if not self._drawing:
            self._drawing = self.redraw or not self.on_demand
            if self._drawing:
                self.redraw = False
        return self._drawing

    @property
    def alpha(self) -> float:
        """Where real time is between two ticks."""
        return self.stepper.alpha

    def aim(self, start_ns: int) -> None:
        """Set the deadline of the frame that began at a time."""
        stepper = self.stepper
        changed = self.speed is not stepper.speed or self._waited_cap_ns != self._cap_whole_ns
        if changed or self.sim.hooks.source is not None:
            self._fix_pace()
        if stepper.paces:
            wait_ns = stepper.wait_ns()
            not_before_ns = None if wait_ns is None else start_ns + wait_ns
            self.pacer.aim(stepper.period_ns(self.cap_ns), not_before_ns)
        else:
            self.pacer.aim(self.cap_ns)

    def _fix_pace(self) -> None:
        """A frame's time is counted at the speed and cap that it was waited for under."""
        source = self.sim.hooks.source
        speed = self.speed if source is None else self.speed * source.pace
        if speed is not self.stepper.speed:
            self.stepper.set_speed(speed)
        self._waited_cap_ns = self._cap_whole_ns

    def _run_last_tasks(self) -> None:
        for stage, lined_up in enumerate(self.tasks.lined_up):
            if lined_up:
                self.tasks.run(stage)

    def _held_up(self) -> int:
        """Return the grains for which this frame has blocked, which a new timer must not count."""
        if self.frame is None:
            return 0
        blocked_ns = self.pacer.now_ns() - self.start_ns
        return blocked_ns * GRAINS_PER_NS if self.pacer.has_blocked(blocked_ns) else 0

    # Its ticks

    def ticks(self, frame: Frame) -> Iterator[Tick]:
        """Yield a frame's ticks."""
        sim, hooks, stepper, now_ns = self.sim, self.sim.hooks, self.stepper, self.pacer.now_ns
        if self.busy:
            self.check_idle("frame.ticks()")
        if frame is not self.frame:
            raise RuntimeError(
                f"frame {frame.number} is over, or its run has ended: take a frame's ticks inside "
                "`for frame in loop`, and before frame.finish()"
            )
        self.taking = self._ever_asked = stepper.asked = True
        try:
            while frame is self.frame:
                try:
                    self.busy = True
                    if sim.stage is not CLOSED:
                        self._close_tick()
                    if self.stopped or (sim.stage is CLOSED and not self._open_tick()):
                        break
                    tick = sim.run_tick()
                    assert tick is not None
                    self.ticks_taken += not tick.resimulating
                    if hooks.observers:
                        self._body_start_ns = now_ns()
                except BaseException as error:
                    self._note_escape(error)
                    raise
                finally:
                    self.busy = False
                yield tick
        finally:
            if frame is self.frame:
                self.taking = False
        if self.stopped:
            self.end_hosted_run()

    def _open_tick(self) -> bool:
        """Begin the next tick, if one is due and the tick source lets it run."""
        sim, stepper, source = self.sim, self.stepper, self.sim.hooks.source
        if self._missed_slack_ns is not None:
            self._make_up_pass(self._missed_slack_ns)
        # The first tick always; more while they would leave the frame a chance.
        has_room = not self.ticks_taken or (
            (self.max_ticks is None or self.ticks_taken < self.max_ticks)
            and self._tick_ns + self._tick_cost_ns <= self.max_catch_up_ns
        )
        if source is None:
            if not has_room or not stepper.due():
                return False
            go, self._tick_start_ns = _LIVE, self.pacer.now_ns()
        else:
            self._tick_start_ns = self.pacer.now_ns()
            while True:
                due = sim.tasks.number < sim.newest or (has_room and stepper.due())
                answer = source.ask(sim.tasks.number + 1, due)
                if not isinstance(answer, Rewind):
                    break
                assert sim.hooks.journal is not None
                sim.hooks.journal.rewind(answer.to)
                self.follow_rate()
            if isinstance(answer, Hold):
                if answer is Hold.END:  # never written otherwise, as a thread may call stop()
                    self.stopped = True
                return False
            go = answer
        is_new = sim.tasks.number >= sim.newest
        dt_ns = stepper.next_dt_ns() if stepper.varies else None
        dt_ns = sim.open_tick(go, dt_ns, self._governor.level)
        if stepper.rate is not sim.rate:
            self.follow_rate()
        if is_new:
            stepper.take(dt_ns, free=go.free)
        return True

    def _close_tick(self) -> None:
        """End a tick whose body has run. One that has not come so far is left to `ticks`."""
        sim, observed = self.sim, self.sim.hooks.observers
        start_ns = self._tick_start_ns if self._tick_start_ns > self.start_ns else self.start_ns
        if sim.stage is BEFORE or self._leaves_tick_open:
            self._tick_start_ns = self.pacer.now_ns()
            return
        if observed and sim.stage is BODY:
            self._span("body", sim.tick, max(self._body_start_ns, start_ns), self.pacer.now_ns())
        try:
            sim.run_tick()
        finally:
            end_ns = self.pacer.now_ns()
            self._tick_cost_ns = end_ns - start_ns
            self._tick_ns += self._tick_cost_ns
            if observed:
                self._span("tick", sim.tick, start_ns, end_ns)
            if self._last_tick is not None and sim.tasks.number >= self._last_tick:
                self.stopped = True

    def follow_rate(self) -> None:
        """Count real time in ticks of the simulation's rate."""
        if self.stepper.rate is not self.sim.rate:
            self.stepper.set_rate(self.sim.rate)

    def follow_jump(self, before: int) -> None:
        """A load has moved the simulation from a tick. A run of so many ticks keeps its length."""
        self.follow_rate()
        self._missed_slack_ns = None
        if self._last_tick is not None:
            self._last_tick += self.sim.tasks.number - before
        if self.sim.hooks.decisions is not None:
            self.sim.hooks.decisions.game_replaced()

    # Its slack

    def _use_slack(self, paced: bool) -> Iterator[None]:
        pacer = self.pacer
        if self.collects:
            slack_ns = pacer.slack_ns() if paced else None
            start_ns, generation = pacer.latest_ns, self.collector.collect(slack_ns)
            end_ns = pacer.now_ns()
            if generation is not None:
                self._span("gc", generation, start_ns, end_ns)
        if not (self.sim.jobs.empty and self.jobs.empty):
            start_ns = pacer.latest_ns
            yield from self._run_jobs(paced)
            self._in_jobs_ns += pacer.now_ns() - start_ns

    def _fill_gap(self) -> Iterator[None]:
        """Give jobs what is left of a frame's head start, when its work took less."""
        sim, pacer, start_ns = self.sim, self.pacer, self.pacer.latest_ns
        playing = sim.stage is CLOSED and not self.stepper.paused
        budget = sim.budget if playing and sim.budget._has_work() else self.frame_budget
        gap_ns = pacer.slack_ns() if self.neighbour is None or self.neighbour.alone else 0
        if gap_ns and self._job_ns is None and budget.ceiling is None and budget._has_work():
            spending = budget._timed_pass(gap_ns, self.clock.now_ns())
            spending.extra = True
            yield from self._spend(spending) if budget is sim.budget else spending.run()
        self._in_jobs_ns += pacer.now_ns() - start_ns

    def _run_jobs(self, paced: bool) -> Iterator[None]:
        """Give `frame_jobs` up to half of the time if the game's jobs want it too."""
        sim, stepper, pacer = self.sim, self.stepper, self.pacer
        jobs, frame_jobs = sim.budget, self.frame_budget
        # Set-up may follow a hosted run's end at once, so a recording has no place for more work.
        playing = sim.stage is CLOSED and (self.driver is not None or sim.hooks.decisions is None)
        if playing and stepper.paused:
            # An unpaced tick keeps its steps, or results would depend on where the pause fell.
            playing = (stepper.steps_taken if stepper.waits else self.ticks_taken) > 0
        stuck = sim.stage is BEFORE and not stepper.paused
        start_ns, given_ns = pacer.now_ns(), self._job_ns
        period_ns = pacer.frame_period_ns if paced else None
        if period_ns is None and paced and stepper.paces:  # frameskip with no cap
            period_ns = stepper.tick_ns

        def length_ns(budget: LoopBudget, parts: int = 1) -> int:
            if given_ns is not None:
                return max(0, given_ns - (pacer.now_ns() - start_ns)) // parts
            slack_ns = pacer.slack_ns() if paced else None
            return budget._length_ns(None if slack_ns is None else slack_ns // parts, period_ns)

        neighbour = self.neighbour
        if neighbour is not None and (neighbour.alone or period_ns is None or given_ns is not None):
            neighbour = None
        if frame_jobs._has_work():
            since_ns, parts = self.clock.now_ns(), 1 + ((playing or stuck) and jobs._has_work())
            if neighbour is None:
                yield from frame_jobs._timed_pass(length_ns(frame_jobs, parts), since_ns).run()
            else:
                spending = frame_jobs._timed_pass(length_ns(frame_jobs), since_ns)
                neighbour.leave_pass(spending, spending.run())
        else:
            frame_jobs._skip_pass()
        if stuck:
            self._missed_slack_ns = (length_ns(jobs) + self._made_up_ns) // (2 if paced else 1)
        self._made_up_ns = 0
        if not playing:
            return
        if not jobs._has_work():
            jobs._skip_pass()
        elif stepper.waits or given_ns is not None:
            since_ns = self.clock.now_ns()
            pass_ns = length_ns(jobs)
            if period_ns is not None and sim.hooks.decisions is not None:
                pass_ns = sim.hooks.decisions.pass_ns(pass_ns)
            spending = jobs._timed_pass(pass_ns, since_ns)
            if neighbour is None:
                yield from self._spend(spending)
            else:
                neighbour.leave_pass(spending, self._spend(spending))
        else:
            yield from self._spend(jobs._counted_pass(self.ticks_taken))

    def _spend(self, spending: Pass) -> Generator[None, None, None]:
        steps, stepping = spending.run(), self.stepper.paused
        try:
            while True:
                with self.sim.working():
                    if next(steps, _LIVE) is _LIVE:
                        return
                if self.driver == "async for":
                    yield None
                if self.stepper.paused and not stepping:  # by a job, or by another asyncio task
                    return
        finally:
            steps.close()

    def _make_up_pass(self, length_ns: int) -> None:
        """Give the jobs half of the slack of a frame that an error left in the middle of a tick.

        They run only between ticks, so a "before" task that always fails would starve them.
        """
        self._missed_slack_ns, self._made_up_ns = None, length_ns
        if self.stepper.waits:
            spending = self.sim.budget._timed_pass(length_ns, self.clock.now_ns())
        else:
            spending = self.sim.budget._counted_pass(1)
        for _ in self._spend(spending):
            pass

    # For add-ons

    def observe(self, observer: Observer, *, on: bool) -> None:
        """Begin or cease to tell an observer what everything costs."""
        others = tuple(other for other in self.sim.hooks.observers if other is not observer)
        observers = (*others, observer) if on else others
        self.sim.hooks.observers = self.frame_hooks.observers = observers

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
        if self.frame is None or self.driver in (None, "advance"):
            self.sim.begin_set_up()

    def may_hurry(self, within_ns: int) -> bool:
        """Whether this frame has time for a tick that is not due. Its first always has."""
        return not self.ticks_taken or self.pacer.now_ns() - self.start_ns < within_ns

    def frame_time(self) -> tuple[int, int]:
        """Return the frames so far and their real nanoseconds, right under every driver."""
        return self.tasks.number, self.tasks.time // GRAINS_PER_NS

    def tick_is_due(self) -> bool:
        """Whether real time, or `loop.step`, has made a tick due."""
        return self.stepper.due()

    def drop_owed_time(self, *, keep: int = 0) -> None:
        """Forget the time that is owed beyond some ticks. It does not count as dropped."""
        self.stepper.forget(keep)

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Owe the game nothing for some long work, as in a pause."""
        paused = self.stepper.paused
        try:
            self.pause(True)
            yield
        finally:
            self.pause(paused)

    # The run

    def check_idle(self, call: str) -> None:
        """Refuse a call that would run the loop inside itself."""
        if self.busy:
            raise RuntimeError(
                f"{call} was called from one of the loop's own tasks, jobs or callbacks: a loop "
                "cannot run inside itself, so return to it, or make a second Loop"
            )

    def begin_run(self, driver: str) -> None:
        """Begin a run, which owes nothing for a screen before it that took no ticks."""
        if self._has_run or driver == "advance":  # a thread may have stopped the first already
            self.stopped = False
        if self._last_tick is not None and self.sim.tasks.number >= self._last_tick:
            self.stopped |= self.sim.stage is not BEFORE
        self.driver, self._has_run, self._thread = driver, True, threading.get_ident()
        self.interrupted = False
        self.stepper.begin_run(hosted=driver == "advance")
        if self.sim.hooks.decisions is not None:
            self.sim.hooks.decisions.run_began(hosted=driver == "advance")

    def end_run(self) -> None:
        """End the run, if there is one. What follows is set-up."""
        driver, self.driver, self._leaves_tick_open = self.driver, None, False
        if driver != "advance":
            self.frame, self.steps, self.taking = None, None, False
        if driver is not None:
            try:
                if self.sim.hooks.decisions is not None:
                    self.sim.hooks.decisions.run_ended(interrupted=self.interrupted)
            finally:
                if self.sim.hooks.journal is None:  # or else the last ticks may yet be undone
                    self.sim.begin_set_up()
                try:
                    self.sim.jobs.end_run()
                finally:
                    self.jobs.end_run()

    def stop(self, *, leave_tick_open: bool = False) -> None:
        """Begin no further tick. Any thread may call this."""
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
        """With `advance`, a run ends as soon as `stop()` has been called and the host is back."""
        if self.stopped and self.driver == "advance":
            self.end_run()

    @contextmanager
    def limited_to(self, ticks: int | None) -> Iterator[None]:
        """Stop a run that begins meanwhile after some ticks, one cut short by an error too."""
        before = self._last_tick
        try:
            if ticks is not None:
                self._last_tick = self.sim.newest - (self.sim.stage is BEFORE) + ticks
            yield
        finally:
            self._last_tick = before

    def pause(self, paused: bool) -> None:
        """Begin or end the pause."""
        if paused != self.stepper.paused:
            self.pacer.note_pause(paused=paused)
        self.stepper.pause(paused)

    def set_cap(self, rate: Fraction | None) -> None:
        """Set the most frames in a second."""
        self.cap_ns = None if rate is None else NS / rate
        self._cap_whole_ns = int(self.cap_ns or 0)
        self.tasks.set_rate(rate or Fraction(60))

    def _note_escape(self, error: BaseException) -> None:
        """An exception leaves the loop, and may hide others that were kept for later."""
        self.interrupted = isinstance(error, KeyboardInterrupt)
        self.sim.failures.mention(error)
        self.failures.mention(error)

    def _span(self, kind: SpanKind, subject: object, start_ns: int, end_ns: int) -> None:
        back_ns = self.pacer.jumped_ns  # tasks and jobs are timed on the clock itself
        self.sim.hooks.span(kind, subject, start_ns - back_ns, end_ns - back_ns)

    def _warn_of_no_ticks(self) -> None:
        self._ever_asked = True  # once, even if warnings are errors
        sim = self.sim
        tasks = sim.tasks.has_tasks()
        if not self.stepper.paused and (tasks or sim.budget.pending or sim.inputs._values):
            warnings.warn(
                f"{_PATIENCE} frames have passed and no tick has run, so tasks, on_done and inputs "
                "are waiting: put `for tick in frame.ticks():` in each frame, even if its body is "
                "`pass`, or set loop.paused = True until the game begins",
                RuntimeWarning,
                stacklevel=4,
            )
