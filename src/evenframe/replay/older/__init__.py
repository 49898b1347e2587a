"""All that only recordings of formats 1 and 2 need. A recording of today's format uses none of it.

A recording holds decisions and no results, so it plays only under the rules that it was made
under. Where a rule has changed since, the old one is kept here, and `rules_of` chooses it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from evenframe._loop.loop import Loop
from evenframe._state.rules import TODAY, Rules
from evenframe.replay.older.job_queues import Format1Queue, Format2Queue

_RULES = {
    1: Rules(bucket_keeps_rank=True, job_queue=Format1Queue, outcomes_are_recorded=False),
    2: Rules(job_queue=Format2Queue, outcomes_are_recorded=False),
}


@contextmanager
def rules_of(version: int, loop: Loop) -> Iterator[None]:
    """Have a loop follow the rules of a format, while a recording of that format plays."""
    loop._sim.hooks.rules = _RULES.get(version, TODAY)
    try:
        yield
    finally:
        loop._sim.hooks.rules = TODAY
