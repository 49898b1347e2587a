"""Jobs that have begun and cannot be resumed. To start one again would repeat what it has done."""

import dis
import time
from collections.abc import Mapping
from types import GeneratorType
from typing import Any

from evenframe._loop.loop import Loop
from evenframe.saving._errors import SaveError

SECONDS_TO_FINISH = 1
"""Of real time, for all of them together. The game stands still meanwhile."""

SECONDS_TO_WAIT = 5
"""That an autosave waits for a moment without any, before it finishes them."""


def finish(loop: Loop, begun: Mapping[Any, str]) -> None:
    """Run some jobs to their ends, or refuse. Each comes with the reason why it cannot be saved.

    Their results are delivered on the next tick, as after any other pass.
    """
    hooks = loop._sim.hooks
    for job, reason in begun.items():
        if hooks.decisions is not None or hooks.journal is not None:
            raise _refusal(job, "to finish it now would change a recording or a session", reason)
        if _is_endless(job._work.generator):
            raise _refusal(job, "it never ends", reason)
    deadline = time.monotonic() + SECONDS_TO_FINISH
    with loop._runner.off_the_clock(), loop._sim.working():
        for job, reason in begun.items():
            while job._live and job._unfinished:
                if time.monotonic() > deadline:
                    raise _refusal(job, f"it did not end within {SECONDS_TO_FINISH} s", reason)
                job._table.run(job, job._work.run_steps, 1)


def _is_endless(generator: Any) -> bool:
    """Whether it has no way to return, as with `while True` and no `break`."""
    while type(generator) is GeneratorType:
        names = {step.opname for step in dis.get_instructions(generator.gi_code)}
        if names.isdisjoint(("RETURN_VALUE", "RETURN_CONST")):
            return True
        generator = generator.gi_yieldfrom
    return False


def _refusal(job: Any, cause: str, reason: str) -> SaveError:
    return SaveError(f"job {job.name!r} has begun, and {cause}: {reason}")
