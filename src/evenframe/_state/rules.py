"""The choices in which an old recording needs tasks and jobs to behave as they once did."""

from typing import NamedTuple


class Rules(NamedTuple):
    """Read as `hooks.rules`. The defaults are today's, and `replay.older` has the others."""

    bucket_keeps_rank: bool = False
    """A task that joins others of its period does not move them forward by its priority."""
    jobs_take_turns: bool = False
    """All jobs of a budget get time slices in turn, and none waits for another to end."""


TODAY = Rules()
