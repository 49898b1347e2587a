"""`Slack`: who gets the time between the end of the game's work and the frame's deadline.

First comes the garbage collector, then `loop.frame_jobs`, and then `loop.jobs`. If both budgets
have work, the first gets half. Each spends its time in one pass, in the order of its own queue.
"""

from collections.abc import Generator, Iterator

from evenframe._jobs.loop_budget import LoopBudget
from evenframe._jobs.passes import Pass
from evenframe._loop.neighbours import Neighbour
from evenframe._loop.pace import Pace
from evenframe._sim.simulation import BEFORE, CLOSED, Simulation
from evenframe._time.clock import TimeSource
from evenframe._time.collector import Collector


class Slack:
    """Its generators yield about once a millisecond, where other asyncio tasks may run."""

    def __init__(
        self, sim: Simulation, frame_jobs: LoopBudget, pace: Pace, clock: TimeSource
    ) -> None:
        self._sim, self._frame_jobs, self._pace, self._clock = sim, frame_jobs, pace, clock
        self.collector = Collector(pace.pacer.now_ns)
        self.collects = False
        self.neighbour: Neighbour | None = None
        """Set under `async for`, where other loops may share the thread."""
        self.given_ns: int | None = None
        """What `frame.finish(seconds=...)` gives the jobs in place of this frame's slack."""
        self.missed = False
        """Whether `loop.jobs` had to go without its last pass. See `make_up`."""
        self.job_ns = 0
        """The time that jobs have taken since the last picture."""

    def spend(self, ticks: int, *, run_is_over: bool) -> Iterator[None]:
        """Use the slack of a frame that has had some ticks."""
        sim, pace, pacer = self._sim, self._pace, self._pace.pacer
        if self.collects:
            self._collect_garbage()
        start_ns = pacer.now_ns()
        self.missed = sim.stage is BEFORE and not pace.stepper.paused
        # Set-up may follow a hosted run's end at once, so a recording has no place for more work.
        playing = self._may_work(ticks) and not (run_is_over and sim.hooks.decisions is not None)

        if self._frame_jobs._has_work():
            yield from self._frame_jobs_pass(start_ns, halved=playing and sim.budget._has_work())
        else:
            self._frame_jobs._skip_pass()
        if playing and sim.budget._has_work():
            yield from self._jobs_pass(start_ns, ticks)
        elif playing:
            sim.budget._skip_pass()
        self.job_ns += pacer.now_ns() - start_ns

    def fill_gap(self) -> Iterator[None]:
        """For low latency: give the jobs what is left before the picture, beside their own pass."""
        sim, pacer, start_ns = self._sim, self._pace.pacer, self._pace.pacer.latest_ns
        playing = sim.stage is CLOSED and not self._pace.stepper.paused
        budget = sim.budget if playing and sim.budget._has_work() else self._frame_jobs
        gap_ns = pacer.slack_ns() if self.neighbour is None or self.neighbour.alone else 0
        # A time that the game has chosen for the jobs is spent whole, after the picture.
        if gap_ns and self.given_ns is None and budget.ceiling is None and budget._has_work():
            spending = budget._timed_pass(gap_ns, self._clock.now_ns())
            spending.extra = True
            yield from self._as_simulation(spending) if budget is sim.budget else spending.run()
        self.job_ns += pacer.now_ns() - start_ns

    def make_up(self) -> None:
        """Give `loop.jobs` its allowance between two ticks, in place of a pass that it has missed.

        Jobs never run inside a tick. If a "before" task fails on every tick, and the game goes on,
        then every frame ends inside one.
        """
        budget, self.missed = self._sim.budget, False
        if self._pace.stepper.is_paced:
            spending = budget._timed_pass(budget._length_ns(None, None), self._clock.now_ns())
        else:
            spending = budget._counted_pass(1)
        for _ in self._as_simulation(spending):
            pass

    def _collect_garbage(self) -> None:
        pace, pacer = self._pace, self._pace.pacer
        slack_ns = pacer.slack_ns() if pace.paced else None
        start_ns = pacer.latest_ns
        if (generation := self.collector.collect(slack_ns)) is not None:
            pace.span("gc", generation, start_ns, pacer.now_ns())

    def _may_work(self, ticks: int) -> bool:
        """Whether `loop.jobs` may run: between ticks, and in a pause only after `loop.step()`."""
        stepper = self._pace.stepper
        # An unpaced tick always gets its steps, or results would depend on where a pause fell.
        stepped = stepper.steps_taken if stepper.is_paced else ticks
        return self._sim.stage is CLOSED and (not stepper.paused or stepped > 0)

    def _frame_jobs_pass(self, start_ns: int, *, halved: bool) -> Iterator[None]:
        budget, since_ns, neighbour = self._frame_jobs, self._clock.now_ns(), self._sharing_with()
        parts = 2 if halved and neighbour is None else 1  # neighbours' passes take turns anyway
        spending = budget._timed_pass(self._length_ns(budget, start_ns, parts), since_ns)
        steps = spending.run()
        return steps if neighbour is None else neighbour.put_off(spending, steps)

    def _jobs_pass(self, start_ns: int, ticks: int) -> Iterator[None]:
        budget, decisions = self._sim.budget, self._sim.hooks.decisions
        if not self._pace.stepper.is_paced and self.given_ns is None:
            # The unpaced mode counts steps and reads no clock, so that all machines agree.
            return self._as_simulation(budget._counted_pass(ticks))
        since_ns, length_ns = self._clock.now_ns(), self._length_ns(budget, start_ns)
        if decisions is not None and self._period_ns() is not None:
            length_ns = decisions.pass_ns(length_ns)
        spending = budget._timed_pass(length_ns, since_ns)
        if self.given_ns is None:
            spending.tick_ns = self._pace.stepper.tick_ns
        steps, neighbour = self._as_simulation(spending), self._sharing_with()
        return steps if neighbour is None else neighbour.put_off(spending, steps)

    def _length_ns(self, budget: LoopBudget, start_ns: int, parts: int = 1) -> int:
        """Return a part of the time that is left. The budget applies its floor and ceiling."""
        pacer = self._pace.pacer
        if self.given_ns is not None:
            return max(0, self.given_ns - (pacer.now_ns() - start_ns)) // parts
        slack_ns = pacer.slack_ns() if self._pace.paced else None
        return budget._length_ns(None if slack_ns is None else slack_ns // parts, self._period_ns())

    def _period_ns(self) -> int | None:
        """Return how long frames are, unless they have no deadline."""
        pace = self._pace
        if not pace.paced:
            return None
        if pace.pacer.frame_period_ns is None and pace.stepper.waits_for_ticks:
            return pace.stepper.tick_ns  # frameskip with no cap
        return pace.pacer.frame_period_ns

    def _sharing_with(self) -> Neighbour | None:
        """Return the way to the other loops of this thread, if this frame's slack is theirs too."""
        neighbour = self.neighbour
        if neighbour is None or neighbour.alone or self.given_ns is not None:
            return None
        return None if self._period_ns() is None else neighbour

    def _as_simulation(self, spending: Pass) -> Generator[None, None, None]:
        """Make a pass of `loop.jobs`. They may change the simulation, and what runs between not."""
        stepper = self._pace.stepper
        steps, was_paused = spending.run(), stepper.paused
        try:
            while True:
                with self._sim.working():
                    if next(steps, steps) is steps:
                        return
                yield
                if stepper.paused and not was_paused:  # by a job, or by another asyncio task
                    return
        finally:
            steps.close()
