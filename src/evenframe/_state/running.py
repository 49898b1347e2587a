"""Whose code is running, which decides what that code may change."""

from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum


class Who(Enum):
    """The values of `Hooks.running`. A string there is code that may only read, and says why."""

    SET_UP = "before the first tick, or between two runs"
    SIMULATION = "a tick, a task, a script or a job"
    OUTSIDE = "the rest of a frame, such as drawing"


SET_UP, SIMULATION, OUTSIDE = Who

# A preempted job has a thread of its own, which may run during a tick to let go of a lock. So
# `Hooks.running` cannot tell whether such a job is the caller: only a mark on its thread can.
_preempted: ContextVar[Callable[[], None] | None] = ContextVar("preempted", default=None)

preempted_job = _preempted.get
"""Return `None`, unless the caller is a preempted job. Then return a function that stops the job
right there if its time is up, which a fake clock calls whenever it is moved."""

mark_as_preempted = _preempted.set
"""Called on such a job's thread, with that function."""


def refuse_preempted() -> None:
    """Raise if the caller is a preempted job, which may change nothing of a loop."""
    if preempted_job():
        raise RuntimeError(
            "a preempt=True job is stopped at other places on each machine, so it may not change "
            "the loop, the schedule or the jobs, or use loop.random: return a result, and act in "
            "its on_done"
        )
