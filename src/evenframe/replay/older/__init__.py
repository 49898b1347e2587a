"""All that only recordings of formats 1 and 2 need. A recording of today's format uses none of it.

A recording holds decisions and no results, so it plays only under the rules that it was made
under. Where a rule has changed since, the old one is kept here, and `rules_of` chooses it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from evenframe._loop.loop import Loop
from evenframe._state.rules import TODAY, Rules
from evenframe.replay.older.job_queues import Format1Queue, Format2Queue

_FORMAT_2 = Rules(job_queue=Format2Queue, outcomes_are_recorded=False, only_devices_hold_keys=True)
_RULES = {1: _FORMAT_2._replace(bucket_keeps_rank=True, job_queue=Format1Queue), 2: _FORMAT_2}


@contextmanager
def rules_of(version: int, loop: Loop) -> Iterator[None]:
    """Have a loop follow the rules of a format, while a recording of that format plays."""
    loop._sim.hooks.rules = _RULES.get(version, TODAY)
    try:
        yield
    finally:
        loop._sim.hooks.rules = TODAY
