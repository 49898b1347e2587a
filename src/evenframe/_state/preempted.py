"""The threads of preempted jobs, for the few places below them that have to know.

Such a thread may run while a tick does, to let go of a lock. So no flag of the simulation can
say whether it is the one that asks for a change: only the thread itself can.
"""

from _thread import get_ident
from collections.abc import Callable

REFUSAL = (
    "a preempt=True job is stopped at other places on each machine, so it may not change the "
    "loop, the schedule or the jobs, or use loop.random: return a result, and act in its on_done"
)

threads: dict[int, Callable[[], None]] = {}
"""For each such thread, what it calls after it has moved a fake clock. Usually empty."""


def is_running() -> bool:
    """Whether the caller is a preempted job. On a hot path, test `threads` first."""
    return get_ident() in threads


def refuse() -> None:
    """Raise if the caller is a preempted job."""
    if get_ident() in threads:
        raise RuntimeError(REFUSAL)


def clock_moved() -> None:
    """If the caller is a preempted job, stop it right here when its time is up."""
    if (look_at_clock := threads.get(get_ident())) is not None:
        look_at_clock()
