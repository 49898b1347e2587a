"""The port: all that an add-on may do to a loop beyond its public API."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from random import Random
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from evenframe import _checks as checks
from evenframe._jobs.replayed import Unrepeatable
from evenframe._loop.loop import Loop
from evenframe._loop.runner import Listener
from evenframe._sim.simulation import BEFORE, CLOSED
from evenframe._state.failures import Failures
from evenframe._state.hooks import Decisions, Observer, TickSource
from evenframe._state.journal import Journal
from evenframe._state.rules import Rules
from evenframe._state.running import OUTSIDE, SET_UP, preempted_job
from evenframe._time.exact import GRAINS_PER_NS

__all__ = ["Listener", "Port", "Position", "Unrepeatable", "label"]

_Filter = Callable[[Any], Any]


class Position(NamedTuple):
    """Where a simulation stands in time."""

    tick: int
    time: int  # in grains
    skew: int
    serial: int  # of the next job or share
    rate: Fraction


def label(subject: Any) -> tuple[str, str]:
    """Return the name of a task, job, share or group that a span is about, and its group's path."""
    named: tuple[str, str] = subject._label()
    return named


class Port:
    """Holds no state, so an add-on makes its own with `Port(loop)`."""

    __slots__ = ("_hooks", "_runner", "_sim", "loop")

    def __init__(self, loop: object, hint: str = "") -> None:
        if not isinstance(loop, Loop):
            raise TypeError(checks.complaint("loop", loop, "a Loop", hint))
        self.loop, self._runner, self._sim = loop, loop._runner, loop._sim
        self._hooks = self._sim.hooks

    # Plugging in

    @property
    def recording(self) -> bool:
        """Whether decisions are being written down."""
        return self._hooks.decisions is not None and not self._hooks.replaying

    @property
    def replaying(self) -> bool:
        """Whether a recording is playing."""
        return self._hooks.replaying

    @property
    def networked(self) -> bool:
        """Whether ticks may be rolled back."""
        return self._hooks.journal is not None

    @property
    def has_source(self) -> bool:
        """Whether somebody is asked before each tick."""
        return self._hooks.source is not None

    @property
    def unrecordable(self) -> str | None:
        """Why the tick source cannot be recorded, if it says so."""
        return getattr(self._hooks.source, "unrecordable", None)

    def is_plugged(self, decisions: Decisions) -> bool:
        """Whether these are the loop's decisions."""
        return self._hooks.decisions is decisions

    def set_decisions(self, decisions: Decisions | None, *, copy: _Filter | None = None) -> None:
        """Have each decision logged or read back, and each pushed input go through `copy`."""
        self._hooks.decisions, self._sim.inputs._copy = decisions, copy

    def set_source(
        self, source: TickSource | None, *, undoable: bool = False, encode: _Filter | None = None
    ) -> None:
        """Be asked before each tick, and have each pushed input go through `encode`.

        With `undoable`, the answer may be `Rewind`.
        """
        from evenframe.saving.resume import checkpoints

        if undoable:
            self._sim.tasks.scripts.check_resumable(checkpoints)
        hooks, self._sim.inputs._encode = self._hooks, encode
        self._sim.tasks.catch_up()  # or a rollback would undo what came before the journal
        hooks.source, hooks.journal = (
            source,
            (hooks.journal or Journal(checkpoints)) if undoable else None,
        )
        self._sim.forget_undone_ticks()

    def listen(self, listener: Listener, *, on: bool) -> None:
        """Begin or cease to be told of runs and frames."""
        others = tuple(other for other in self._runner.listeners if other is not listener)
        self._runner.listeners = (*others, listener) if on else others

    @property
    def observers(self) -> tuple[Observer, ...]:
        """Those who are told what everything cost."""
        return self._hooks.observers

    def observe(self, observer: Observer, *, on: bool) -> None:
        """Begin or cease to be one of them."""
        others = tuple(other for other in self._hooks.observers if other is not observer)
        observers = (*others, observer) if on else others
        self._hooks.observers = self._runner.frame_hooks.observers = observers

    @contextmanager
    def timed(self, what: str) -> Iterator[None]:
        """Let the profiler name the cost of an add-on's own work."""
        now_ns = self._runner.clock.now_ns
        start_ns = now_ns() if self._hooks.observers else None
        try:
            yield
        finally:
            if start_ns is not None:
                self._hooks.span("state", what, start_ns, now_ns())

    # Ticks

    @property
    def in_tick(self) -> bool:
        """Whether a tick has begun and not ended, even if a `break` or an error has left it."""
        return self._sim.stage is not CLOSED

    def check_between_ticks(self, call: str, fix: str) -> None:
        """Refuse a call from a tick, task or job."""
        if self._runner.busy or self._runner.taking or self._sim.stage is BEFORE:
            raise RuntimeError(f"{call} cannot begin inside a tick, task or job: {fix}")

    def finish_tick(self) -> None:
        """Close a tick that was left by a `break`. Call `check_between_ticks` first."""
        if self.in_tick:
            self._sim.run_tick()

    @property
    def newest_tick(self) -> int:
        """The highest tick so far, which is above `loop.tick_count` while ticks run again."""
        return self._sim.newest

    def forget_undone_ticks(self) -> None:
        """Take the ticks that were rolled back as never having run, so that they need not again."""
        self._sim.forget_undone_ticks()

    def confirm(self, through: int) -> None:
        """Declare that the ticks up to one will never be rolled back."""
        assert self._hooks.journal is not None
        self._hooks.journal.forget(through)
        for listener in self._runner.listeners:
            listener.ticks_final(through)

    def set_rules(self, rules: Rules) -> None:
        """Have tasks and jobs keep the order that a recording expects."""
        self._hooks.rules = rules

    def repeat_work(self) -> None:
        """Do what is left of the jobs' recorded work after this tick, or raise `Unrepeatable`."""
        with self._sim.working():
            took_ns = self._sim.budget._finish_recorded_work()
        if self._runner.driver in ("for", "async for") and self._runner.cap_ns is not None:
            self._runner.stretch.forced(took_ns)

    @property
    def failures(self) -> Failures:
        """Takes exceptions from the game's callbacks, as `on_error` asks."""
        return self._sim.failures

    def begin_set_up(self) -> None:
        """Let the world be built, as on a new loop, until the next frame."""
        if self._runner.frame is None or self._runner.driver in (None, "advance"):
            self._sim.begin_set_up()

    def stop(self, *, leave_tick_open: bool) -> None:
        """End the run as `loop.stop()` does, or as a `break` in the running tick would."""
        self._runner.stop(leave_tick_open=leave_tick_open)

    def go_on(self) -> None:
        """Take back a `loop.stop()` that was called over a wrong guess."""
        self._runner.stopped = False

    # The simulation's state

    def position(self) -> Position:
        """Return where the simulation stands."""
        tasks, jobs = self._sim.tasks, self._sim.jobs
        return Position(tasks.number, tasks.time, tasks.skew, jobs.next_serial, tasks.rate)

    @property
    def next_rate(self) -> Fraction:
        """`loop.tick_rate`, exactly."""
        return self._sim.rate

    def restore(self, position: Position) -> None:
        """Move a simulation that is empty, or is there already."""
        before = self._sim.tasks.number
        self._sim.move_to(*position)
        self._runner.follow_jump(before)

    @property
    def is_empty(self) -> bool:
        """Whether no task, job or group depends on the tick at which it was added."""
        any_task = self._sim.tasks.has_tasks()
        groups = self.loop.schedule._groups or self.loop.jobs._groups
        return not (any_task or groups or self.has_jobs)

    @property
    def has_jobs(self) -> bool:
        """Whether there is any job or share."""
        return bool(self._sim.jobs.live)

    def machine_bound(self) -> str | None:
        """Name a job or share whose course depends on this machine's speed, if there is one."""
        return self._sim.jobs.machine_bound()

    def random_state(self) -> tuple[Any, ...]:
        """Return the state of `loop.random`, which is allowed at any time."""
        return self._sim.random.getstate()

    @property
    def random_is_used(self) -> bool:
        """Whether `loop.random` has moved on from its seed."""
        return self.random_state() != Random(self._sim.seed).getstate()

    def reseed(self, seed: int, state: tuple[Any, ...] | None = None) -> None:
        """Start `loop.random` from a seed, and move it on to a state."""
        self._sim.reseed(seed, state)
        if self._hooks.decisions is not None:
            self._hooks.decisions.write("seed", seed)

    # Saved games. Their records are imported late, since most games that have a port never save.

    @property
    def is_simulating(self) -> bool:
        """Whether the caller is a tick's body, or a task, script or job of the simulation."""
        runner, who = self._runner, self._hooks.running
        on_frames = who in (OUTSIDE, SET_UP) and not preempted_job()
        return runner.taking or type(who) is str or (runner.busy and not on_frames)

    @staticmethod
    def check_world(world: object) -> None:
        """Refuse a `world=` that a snapshot or a saved game could not be put back into."""
        is_code = isinstance(world, (type, ModuleType, FunctionType, MethodType))
        if is_code or isinstance(world, (Loop, int, float, str, bytes, tuple, frozenset)):
            wanted, hint = "an object, dict or list that holds the game's state", "such as World()"
            raise TypeError(checks.complaint("world", world, wanted, hint))

    def named_parts(self) -> dict[str, object]:
        """Return the loop and the parts of it that a world may hold, by their names in a file."""
        loop = self.loop
        session = getattr(self._hooks.source, "owner", None)
        return ({} if session is None else {"session": session}) | {
            "loop": loop, "schedule": loop.schedule, "jobs": loop.jobs, "inputs": loop.inputs,
            "random": self._sim.random, "frame_schedule": loop.frame_schedule,
            "frame_jobs": loop.frame_jobs, "clock": loop.clock,
        }  # fmt: skip

    @property
    def identity(self) -> object:
        """What tells the simulation's tasks and jobs from all others."""
        return self._hooks

    def refusing(self, reason: str) -> AbstractContextManager[None]:
        """Refuse every change to the simulation for a while."""
        return self._hooks.refusing(reason)

    def know_records(self) -> None:
        """Make the records of tasks, jobs and the rest known, for a file to name."""
        import evenframe.saving.records.simulation  # noqa: F401

    def saved_state(self) -> object:
        """Return the root of all that the simulation holds, for an object graph to take."""
        from evenframe.saving.records import simulation as saved

        return saved.State(self._sim)

    def held(self) -> object:
        """Return no more than leads to the game's objects that the simulation refers to."""
        from evenframe.saving.records import simulation as saved

        return saved.held(self._sim)

    def has_clean_up(self) -> bool:
        """Whether `put_state` may run some of the game's code, as it ends a job or a script."""
        from evenframe.saving.records import simulation as saved

        return saved.has_clean_up(self._sim)

    def put_state(self, state: Any, *, loaded: bool = False) -> None:
        """Make such a root the simulation's. If one that was `loaded` raises, nothing changes."""
        from evenframe.saving.records import simulation as saved

        before = self._sim.tasks.number
        (saved.put_loaded if loaded else saved.put)(state, self._sim)
        self._sim.budget._forget_recorded_work()
        self.loop.frame_jobs._table.rejoin_owners()
        self._runner.follow_jump(before)

    def inexact_job(self) -> str | None:
        """Name a running job that a saved game would start again. It is quick, and may miss one."""
        from evenframe.saving.records import simulation as saved

        return saved.inexact_job(self._sim)

    def blank_twin(self) -> Loop:
        """Return a new, unpaced loop that deals with errors and jobs as this one does."""
        twin = Loop(mode="unpaced", clock=self.loop.clock, on_error=self._sim.failures.handler)
        twin.jobs.steps_per_tick = self.loop.jobs.steps_per_tick
        return twin

    # Inputs

    def take_inputs(self) -> tuple[Any, ...]:
        """Take the values that wait for a tick."""
        return self._sim.inputs._take()

    def convert_inputs(self, convert: Callable[[list[Any]], list[Any]]) -> None:
        """Replace the list of waiting values, unless `convert` raises."""
        self._sim.inputs._convert(convert)

    @contextmanager
    def inputs_set_aside(self) -> Iterator[None]:
        """Keep the waiting values out of a game that is captured or loaded meanwhile."""
        waiting = self.take_inputs()
        try:
            yield
        finally:
            self.convert_inputs(lambda later: [*waiting, *later])

    # Real time

    def may_hurry(self, within_ns: int) -> bool:
        """Whether this frame has time for a tick that is not due. Its first always has."""
        runner = self._runner
        return not runner.ticks_taken or runner.pacer.now_ns() - runner.start_ns < within_ns

    def frame_time(self) -> tuple[int, int]:
        """Return the frames so far and their real nanoseconds, right under every driver."""
        tasks = self._runner.tasks
        return tasks.number, tasks.time // GRAINS_PER_NS

    @property
    def alpha(self) -> float:
        """How far real time is from the latest tick to the next."""
        return self._runner.alpha

    @property
    def tick_is_due(self) -> bool:
        """Whether real time, or `loop.step`, has made a tick due."""
        return self._runner.stepper.due()

    def drop_owed_time(self, *, keep: int = 0) -> None:
        """Forget the time that is owed beyond some ticks. It does not count as dropped."""
        self._runner.stepper.forget(keep)

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Owe the game nothing for some long work, as in a pause."""
        paused = self._runner.stepper.paused
        try:
            self._runner.pause(True)
            yield
        finally:
            self._runner.pause(paused)
