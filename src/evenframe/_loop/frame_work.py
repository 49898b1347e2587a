"""`FrameWork`: `loop.frame_schedule` and `loop.frame_jobs`, which run on frames."""

from fractions import Fraction

from evenframe._jobs.loop_budget import LoopBudget
from evenframe._jobs.table import JobTable
from evenframe._loop.pace import Pace
from evenframe._state.failures import ErrorHandler, Failures
from evenframe._state.hooks import Hooks
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.table import TaskTable
from evenframe._time.clock import TimeSource
from evenframe._time.exact import GRAINS_PER_NS

USUAL_FPS = Fraction(60)
"""What the frame schedule expects, to spread its tasks, when `max_fps` is `None`."""


class FrameWork:
    """The same tables as a simulation has, with a frame for a tick and real time for game time."""

    def __init__(self, pace: Pace, clock: TimeSource, on_error: ErrorHandler | None) -> None:
        self._pace = pace
        self.hooks = Hooks(in_loop=True)  # of their own, so that no recording or rollback sees them
        self.failures = Failures(on_error)
        self.tasks = TaskTable(USUAL_FPS, "frame", self.hooks, self.failures, clock.now_ns)
        self.schedule = Schedule._for_loop(self.tasks)
        self.jobs = JobTable(self.hooks, self.failures, clock.now_ns, "frame")
        self.budget = LoopBudget(self.jobs)

    def run_last(self) -> None:
        """Run the "after" tasks, and before them any that Ctrl-C has kept from running."""
        tasks = self.tasks
        if tasks.lined_up[0]:
            tasks.run(0)
        if tasks.lined_up[1]:
            tasks.run(1)
        tasks.end()

    def blocked_grains(self) -> int:
        """Return for how long this frame has blocked, which a timer set now must not count."""
        pacer = self._pace.pacer
        blocked_ns = pacer.now_ns() - self._pace.start_ns
        return blocked_ns * GRAINS_PER_NS if pacer.has_blocked(blocked_ns) else 0
