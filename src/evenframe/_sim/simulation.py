"""`Simulation`: the order of one tick, and the inner API through which add-ons reach a game.

A tick goes like this:

1. `open_tick` fixes all that comes from outside: inputs, length, rate and pressure.
2. `run_to_body` delivers finished jobs, and runs the "before" tasks and the scripts.
3. The game runs its own code, the tick's body.
4. `close_tick` runs the "after" tasks.

Jobs run between ticks, inside `working`. Nothing here decides when a tick is due.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from fractions import Fraction
from random import Random
from typing import Any, NamedTuple

from evenframe._jobs.loop_budget import LoopBudget
from evenframe._jobs.table import JobTable
from evenframe._sim.inputs import Inputs
from evenframe._sim.random import SimulationRandom
from evenframe._sim.tick import Tick
from evenframe._state.failures import ErrorHandler, Failures
from evenframe._state.hooks import Decisions, Go, Hooks, TickFacts, TickSource
from evenframe._state.journal import Journal
from evenframe._state.running import OUTSIDE, SET_UP, SIMULATION
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.table import TaskTable
from evenframe._time.exact import GRAINS, GRAINS_PER_NS

_Filter = Callable[[Any], Any]


class Stage(Enum):
    """How far the latest tick has come. An exception or a `break` can leave it at any stage."""

    BEFORE = auto()
    BODY = auto()
    AFTER = auto()
    CLOSED = auto()


BEFORE, BODY, AFTER, CLOSED = Stage


class Position(NamedTuple):
    """Where a simulation stands in time."""

    tick: int
    time: int  # in grains
    skew: int
    serial: int  # of the next job or share
    rate: Fraction


class Simulation:
    """Owns all that is saved, and nothing that depends on the machine."""

    def __init__(
        self,
        rate: Fraction,
        seed: int,
        on_error: ErrorHandler | None,
        now_ns: Callable[[], int],
        is_paused: Callable[[], bool],
    ) -> None:
        """`now_ns` times the work of tasks and jobs, and `is_paused` is for their `why()`."""
        self.hooks, self._now_ns = Hooks(in_loop=True), now_ns
        self.failures = Failures(on_error)
        self.tasks = TaskTable(rate, "tick", self.hooks, self.failures, now_ns)
        self.tasks.is_paused = is_paused
        self.schedule = Schedule._for_loop(self.tasks)
        self.jobs = JobTable(self.hooks, self.failures, now_ns, "tick", is_paused)
        self.budget = LoopBudget(self.jobs)
        self.inputs = Inputs()
        self.seed, self.random = seed, SimulationRandom(seed)
        self.random.hooks = self.hooks

        self.rate = rate
        """Of the next tick. `tasks.rate` is that of the latest, and the same object if equal."""
        self.rate_for_jobs = rate
        """The same, without a change from outside that no tick has taken up. A recording holds
        such a change only with its tick, so a job that saw it sooner would not replay."""
        self.tick: Tick | None = None
        self.stage = CLOSED
        self.newest = 0
        """The highest tick so far. Those up to it run only after a rollback."""
        self.on_jump: Callable[[int], None] = lambda before: None
        """Tells the loop that a load has moved the simulation, and from which tick."""

    # One tick

    def open_tick(self, go: Go, dt_ns: int | None, pressure: int) -> int | None:
        """Fix all that the next tick gets from outside. Return its length, in the variable mode."""
        hooks, tasks = self.hooks, self.tasks
        number, decisions, journal = tasks.number + 1, hooks.decisions, hooks.journal
        if decisions is not None:
            decisions.open_tick(number)
        if journal is not None:
            journal.open_tick(number)
            journal.note(self._undo_open, self.tick, self.random.getstate(), self.rate)
            pressure = 0  # it depends on this machine, so peers would disagree

        rate = None if self.rate is tasks.rate else self.rate
        players, departed = go.player_inputs, go.departed
        if players is None:
            players = (self.inputs._take() if self.inputs._values else (),)
        if decisions is not None:  # a recording notes these, and a replay overrules them
            facts = TickFacts(rate, dt_ns, pressure, players, departed)
            rate, dt_ns, pressure, players, departed = decisions.decide_tick(facts)

        if rate is not None:
            tasks.set_rate(rate)
        self.rate = self.rate_for_jobs = tasks.rate
        hooks.pressure = pressure
        again = number <= self.newest
        if not again:
            self.newest = number
        grains = tasks.step if dt_ns is None else dt_ns * GRAINS_PER_NS
        inputs = players[0] if len(players) == 1 else sum(players, ())
        self.tick = Tick(number, grains / GRAINS, inputs, players, again, departed)
        self.stage = BEFORE
        tasks.begin(grains)
        self.jobs.begin_tick()
        return dt_ns

    def run_to_body(self) -> Tick:
        """Run what comes before the game's own code. After an exception, go on where it struck."""
        try:
            self.hooks.hand_to(SIMULATION)
            if not self.jobs.empty:
                self.jobs.deliver()
            if self.tasks.lined_up[0]:
                self.tasks.run(0)
            if self.failures.first is not None:
                self.failures.raise_first()
            self.stage = BODY
        finally:
            if self.stage is not BODY:  # the body is part of the simulation; an `except` is not
                self.hooks.hand_to(OUTSIDE)
        assert self.tick is not None
        return self.tick

    def close_tick(self) -> None:
        """Run what comes after the game's own code. After Ctrl-C, go on where it struck."""
        hooks, tasks = self.hooks, self.tasks
        try:
            if hooks.running is not SIMULATION:
                hooks.hand_to(SIMULATION)
            self.stage = AFTER
            if tasks.lined_up[1]:
                tasks.run(1)
            tasks.end()
            self.stage = CLOSED
        finally:
            hooks.hand_to(OUTSIDE)
        if hooks.decisions is not None:
            hooks.decisions.close_tick(tasks.number)
        if self.failures.first is not None:
            self.failures.raise_first()

    @property
    def in_tick(self) -> bool:
        """Whether a tick has begun and not ended, even if a `break` or an error has left it."""
        return self.stage is not CLOSED

    def finish_tick(self) -> None:
        """Close a tick whose body was left by a `break`, if there is one."""
        if self.stage in (BODY, AFTER):
            self.close_tick()

    # Who may change it between ticks

    @contextmanager
    def working(self) -> Iterator[None]:
        """Let jobs run, which may change the simulation."""
        before = self.hooks.running
        try:
            self.hooks.hand_to(SIMULATION)
            yield
        finally:
            self.hooks.hand_to(before)

    def begin_set_up(self) -> None:
        """Let the game change anything until the next frame. A tick's body may already."""
        if self.stage is not BODY:
            self.hooks.hand_to(SET_UP)

    def end_set_up(self) -> None:
        """Leave changes to ticks and jobs. Before the first tick, set-up does not end."""
        if self.stage is not BODY:
            self.hooks.hand_to(OUTSIDE if self.tasks.number else SET_UP)

    # The tick rate and the random numbers

    def visible_rate(self) -> Fraction:
        """Return `loop.tick_rate`, for the code that is running now."""
        return self.rate if self.hooks.running in (OUTSIDE, SET_UP) else self.rate_for_jobs

    def set_rate(self, rate: Fraction) -> None:
        """Change the rate from the next tick, or at once if no tick or recording has seen it."""
        if rate != self.rate:
            self.rate = self.tasks.rate if rate == self.tasks.rate else rate
            if not self.tasks.number and self.hooks.decisions is None:
                self.tasks.set_rate(self.rate)
        if self.hooks.running is not OUTSIDE:
            self.rate_for_jobs = self.rate

    def reseed(self, seed: int, state: tuple[Any, ...] | None = None) -> None:
        """Start `random` from a seed, and move it on to a state."""
        self.seed = seed
        Random.seed(self.random, seed)
        if state is not None:
            Random.setstate(self.random, state)
        if self.hooks.decisions is not None:
            self.hooks.decisions.write("seed", seed)

    @property
    def random_is_used(self) -> bool:
        """Whether `random` has moved on from its seed."""
        return self.random.getstate() != Random(self.seed).getstate()

    # Plugging in

    def set_decisions(self, decisions: Decisions | None, *, copy: _Filter | None = None) -> None:
        """Have each decision logged or read back, and each pushed input go through `copy`."""
        self.hooks.decisions, self.inputs._copy = decisions, copy

    def set_source(
        self, source: TickSource | None, *, freezer: Any = None, encode: _Filter | None = None
    ) -> None:
        """Have a source asked before each tick, and each pushed input go through `encode`.

        With a `freezer` for the scripts, an undo journal is kept, and the answer may be `Rewind`.
        """
        self.tasks.allow_rollback(freezer)
        hooks, self.inputs._encode = self.hooks, encode
        hooks.source = source
        hooks.journal = None if freezer is None else hooks.journal or Journal(freezer)
        self.forget_undone_ticks()

    @contextmanager
    def timed(self, what: str) -> Iterator[None]:
        """Let the profiler name the cost of an add-on's own work."""
        start_ns = self._now_ns() if self.hooks.observers else None
        try:
            yield
        finally:
            if start_ns is not None:
                self.hooks.span("state", what, start_ns, self._now_ns())

    # Rolling back

    def rewind(self, to: int) -> None:
        """Undo all ticks after one. They run again next, unless they are forgotten."""
        assert self.hooks.journal is not None
        self.hooks.journal.rewind(to)

    def _undo_open(self, tick: Tick | None, random_state: Any, rate: Fraction) -> None:
        self.tick, self.rate, self.rate_for_jobs = tick, rate, rate
        Random.setstate(self.random, random_state)

    def forget_undone_ticks(self) -> None:
        """Take the ticks that were rolled back, and have not run again, as never having run."""
        self.newest = self.tasks.number

    def confirm(self, through: int) -> None:
        """Declare that the ticks up to one will never be rolled back."""
        assert self.hooks.journal is not None
        self.hooks.journal.forget(through)
        if self.hooks.decisions is not None:
            self.hooks.decisions.ticks_final(through)

    # Moving to another tick

    def position(self) -> Position:
        """Return where the simulation stands."""
        tasks = self.tasks
        return Position(tasks.number, tasks.time, tasks.skew, self.jobs.next_serial, tasks.rate)

    @property
    def is_empty(self) -> bool:
        """Whether no task, job or group depends on the tick at which it was added."""
        groups = self.schedule._groups or self.budget._groups
        return not (self.tasks.has_tasks() or groups or self.jobs.live)

    def move_to(self, position: Position) -> None:
        """Stand at the end of a tick, without having run those before it."""
        tick, time, skew, serial, rate = position
        tasks, jobs, before = self.tasks, self.jobs, self.tasks.number
        self.newest = tick
        jobs.set_position(tick, serial)
        if rate != tasks.rate:
            tasks.set_rate(rate)
        tasks.set_position(tick, time, skew)
        self.rate = self.rate_for_jobs = tasks.rate
        self.on_jump(before)

    def resume_at(
        self, tick: Tick | None, rate: Fraction, rate_for_jobs: Fraction, seed: int, pressure: int
    ) -> None:
        """Stand where a saved game stood, whose tables are in place. An open tick is dropped."""
        self.tick, self.seed, self.hooks.pressure = tick, seed, pressure
        self.rate = self.tasks.rate if rate == self.tasks.rate else rate
        self.rate_for_jobs = rate_for_jobs
        self.stage, self.newest, self.failures.first = CLOSED, self.tasks.number, None
