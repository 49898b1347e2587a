"""The passes that a frame makes over its two budgets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evenframe._budget.spending import STEP_NS, Pass
from evenframe._loop.ticker import Stage

if TYPE_CHECKING:
    from evenframe._loop.frame import Frame
    from evenframe._loop.framer import Framer, Pauses
    from evenframe._loop.slack import LoopBudget


def run_jobs(framer: Framer, frame: Frame, *, paced: bool) -> Pauses:
    """Give `frame_jobs` up to half of the time if the game's jobs want it too."""
    jobs, frame_jobs, stepper = framer.jobs, framer.frame_jobs, framer.stepper
    playing = framer.ticker.stage is Stage.CLOSED
    if playing and stepper.paused:
        # An unpaced tick keeps its steps, or results would depend on where the pause fell.
        playing = (stepper.steps_taken if stepper.waits else frame._ticks) > 0
    start_ns, given_ns = framer.pacer.now_ns(), framer.job_ns

    def timed_pass(budget: LoopBudget, parts: int) -> Pass:
        since_ns = framer.clock.now_ns()
        if given_ns is not None:
            length_ns = max(0, given_ns - (framer.pacer.now_ns() - start_ns)) // parts
        else:
            slack_ns = framer.pacer.slack_ns() if paced else None
            length_ns = budget._length_ns(None if slack_ns is None else slack_ns // parts)
        return Pass(budget, length_ns, since_ns=since_ns)

    if frame_jobs._has_work():
        parts = 2 if playing and jobs._has_work() else 1
        yield from timed_pass(frame_jobs, parts).run()
    else:
        frame_jobs._ledger.fitting.passes += 1
    if not playing:
        return
    if not jobs._has_work():
        jobs._ledger.fitting.passes += 1
    elif stepper.waits or given_ns is not None:
        yield from _simulate(framer, timed_pass(jobs, 1))
    else:
        steps = jobs.steps_per_tick * frame._ticks
        yield from _simulate(framer, Pass(jobs, steps * STEP_NS, since_ns=None))


def _simulate(framer: Framer, spending: Pass) -> Pauses:
    """Make a pass in which the jobs may change the simulation, and nobody else."""
    steps, stepping = spending.run(), framer.stepper.paused
    try:
        framer.seams.outside = False
        for _ in steps:
            if framer.driver == "async for":
                framer.ticker.step_out()
                yield None
                framer.seams.outside = False
            if framer.stepper.paused and not stepping:  # by a job, or by another asyncio task
                break
    finally:
        steps.close()
        framer.ticker.step_out()
