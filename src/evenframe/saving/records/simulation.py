"""What a saved game holds of a simulation, and putting that into one."""

from fractions import Fraction
from random import Random
from types import NoneType
from typing import Any

import evenframe.saving.records.crowd
import evenframe.saving.records.detail
import evenframe.saving.records.motion  # noqa: F401  # each makes its records known
from evenframe._checks import LARGEST
from evenframe._jobs.preempted import Preempted
from evenframe._loop.loop import Loop
from evenframe._sim.simulation import Simulation
from evenframe._sim.tick import Tick
from evenframe._time.pressure import MAX_PRESSURE
from evenframe.saving.graph.batch import Context, Use
from evenframe.saving.kinds.records import RecordKind, register, require
from evenframe.saving.kinds.standard import fill_random, read_random
from evenframe.saving.records import budgets
from evenframe.saving.records.schedules import contents as schedules
from evenframe.saving.records.schedules.referents import Referents
from evenframe.saving.resume import NotResumable, freeze, is_resumable


class State:
    """A simulation between two ticks. It refers to the live tasks and jobs, and copies none."""

    __slots__ = (
        "gauss",
        "inputs",
        "jobs",
        "pressure",
        "rate",
        "rate_for_jobs",
        "seed",
        "tasks",
        "tick",
        "words",
    )

    def __init__(self, sim: Simulation) -> None:
        self.tasks = schedules.ScheduleContents(sim.schedule)
        self.jobs = budgets.BudgetContents(sim.budget)
        self.rate, self.seed, self.tick = sim.rate, sim.seed, sim.tick
        self.rate_for_jobs = None if sim.rate_for_jobs == sim.rate else sim.rate_for_jobs
        self.words, self.gauss = read_random(sim.random)
        self.pressure = sim.hooks.pressure
        self.inputs = sim.inputs._waiting()


def named_parts(loop: Loop) -> dict[str, object]:
    """Return the loop and the parts of it that a world may hold, by their names in a file."""
    session = getattr(loop._sim.hooks.source, "owner", None)
    return ({} if session is None else {"session": session}) | {
        "loop": loop, "schedule": loop.schedule, "jobs": loop.jobs, "inputs": loop.inputs,
        "random": loop._sim.random, "frame_schedule": loop.frame_schedule,
        "frame_jobs": loop.frame_jobs, "clock": loop.clock,
    }  # fmt: skip


def blank_twin(loop: Loop) -> Loop:
    """Return a new, unpaced loop that deals with errors and jobs as another does."""
    twin = Loop(mode="unpaced", clock=loop.clock, on_error=loop._sim.failures.handler)
    twin.jobs.steps_per_tick = loop.jobs.steps_per_tick
    return twin


def held(sim: Simulation) -> list[Any]:
    """Return what leads to all of the game's objects that a simulation refers to."""
    return [Referents.of(sim.schedule), list(sim.jobs.live.values())]


def has_clean_up(sim: Simulation) -> bool:
    """Whether a load may run a `finally` of the game, in work that is not resumable."""
    works = [getattr(member, "_work", None) for member in sim.jobs.live.values()]
    running = [getattr(work, "generator", None) for work in works]
    running += [script._coroutine for script in sim.tasks.scripts.live]
    try:
        for one in running:
            if getattr(one, "gi_suspended", False) or getattr(one, "cr_suspended", False):
                freeze(one)
    except NotResumable:
        return True
    return any(isinstance(work, Preempted) for work in works)


def put_state(loop: Loop, state: Any, context: Context) -> None:
    """Make a `State` the loop's. If one from a file raises, nothing changes."""
    sim = loop._sim
    before = sim.tasks.number
    if context.use is Use.FILE:
        _install_checked(state, sim)
    else:  # a snapshot has ended the old work already, and a fork has none
        _install(state, sim)
    fill_random(sim.random, state.words, state.gauss)
    sim.inputs._convert(lambda values: list(state.inputs))
    for_jobs = state.rate_for_jobs or state.rate
    sim.resume_at(state.tick, state.rate, for_jobs, state.seed, state.pressure)
    with sim.working():
        for handle in context.lost:
            handle.cancel()
    sim.budget._forget_recorded_work()
    loop.frame_jobs._table.rejoin_owners()
    sim.on_jump(before)


def _install(state: State, sim: Simulation) -> None:
    state.tasks.install(sim.schedule)
    state.jobs.install(sim.budget)


def _install_checked(state: Any, sim: Simulation) -> None:
    """Install a state from a file, or raise and leave the simulation as it was."""
    require(type(state) is State, "a file without a simulation")
    for rate in (state.rate, state.rate_for_jobs or state.rate):
        require(Fraction(1, LARGEST) <= rate <= LARGEST, "the tick rate")
    require(0 <= state.pressure <= MAX_PRESSURE, "the pressure")
    fill_random(Random(0), state.words, state.gauss)
    state.tasks.check(sim.schedule)
    state.jobs.check(sim.budget)
    retiring = [state.tasks.retiring(sim.schedule), state.jobs.retiring(sim.budget)]
    undoing = [budgets.as_it_is(sim.budget), schedules.as_it_is(sim.schedule)]
    try:
        _install(state, sim)
    except BaseException:
        for undo in undoing:
            undo()
        raise
    for retire in retiring:
        retire()


_STATE: dict[str, Any] = {
    "schedule": ("tasks", schedules.ScheduleContents),
    "jobs": ("jobs", budgets.BudgetContents),
    "next tick rate": ("rate", Fraction),
    "tick rate for jobs": ("rate_for_jobs", Fraction, NoneType),
    "seed": ("seed", int),
    "random words": ("words", bytes),
    "random gauss": ("gauss", float, NoneType),
    "pressure": ("pressure", int),
    "inputs": ("inputs", list),
    "latest tick": ("tick", Tick, NoneType),
}
_TICK: dict[str, Any] = {
    "number": ("number", int),
    "dt": ("dt", float),
    "inputs": ("inputs", tuple),
    "player inputs": ("player_inputs", tuple),
    "resimulating": ("resimulating", bool),
    "departed": ("departed", tuple),
}
register(RecordKind("simulation", State, _STATE, added={"tick rate for jobs": None}))
register(RecordKind("tick", Tick, _TICK))


def inexact_job(sim: Simulation) -> str | None:
    """Name a running job that a saved game would start again. It is quick, and may miss one."""
    for job in sim.jobs.jobs():
        if job._deadline is None:
            generator = getattr(job._work, "generator", None)
            if getattr(generator, "gi_suspended", False) and not is_resumable(generator):
                return job._name
    return None
