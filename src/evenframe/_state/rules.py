"""The choices in which an old recording needs tasks and jobs to behave as they once did."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Rules(NamedTuple):
    """Read as `hooks.rules`. The defaults are today's, and `replay.older` has the others."""

    bucket_keeps_rank: bool = False
    """A task that joins others of its period does not move them forward by its priority."""
    job_queue: Callable[[], Any] | None = None
    """Makes the queue of a `Budget` that works alone, in place of today's."""
    outcomes_are_recorded: bool = True
    """A replay need not run a job on an executor, since the recording has what came of it."""
    only_devices_hold_keys: bool = False
    """A `KEYDOWN` event that was pushed as an input does not hold its key for `Controls`."""


TODAY = Rules()
