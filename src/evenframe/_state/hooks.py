"""The three hooks through which add-ons take part in a game. An unused one costs nothing.

- An `Observer` is told what everything cost. The profiler is one.
- `Decisions` writes down all that comes from outside, or reads it back: recording and replay.
- A `TickSource` says when the next tick may run, and with whose inputs: replay and the network.

`Hooks` holds those of one simulation, and knows whose code is running.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from evenframe._state.journal import Journal
from evenframe._state.rules import TODAY, Rules
from evenframe._state.running import (
    OUTSIDE,
    SET_UP,
    SIMULATION,
    Who,
    preempted_job,
    refuse_preempted,
)

T = TypeVar("T")

# A task, job, share or group has `_label()`: its name, and its group's path, such as "red/scouts".
SpanKind = Literal[
    "tick",  # a whole tick; the subject is the Tick
    "deliver",  # one finished job's on_done, or finishing it by force; the Job
    "tasks",  # one stage of a schedule; "before", "after" or "frame"
    "task",  # one task, only while an observer `times_tasks`; the Task
    "parallel",  # the tasks of a group with an executor; the group
    "body",  # the game's own part of a tick; the Tick
    "job",  # one turn (some steps) of a job, or one call of a share; the Job or Share
    "state",  # an add-on's own work; what it was, such as "state=" for the checksums of a tick
    "gc",  # a collection that the loop ran in slack; the generation
    "wait",  # waiting for the deadline; None
    "present",  # the `present=` function; None
]


class FrameReport(NamedTuple):
    """The timings of one finished frame, on the loop's clock."""

    number: int
    start_ns: int
    finish_ns: int  # when the game's own work ended, and slack began
    end_ns: int
    deadline_ns: int | None  # None when hosted, uncapped or unpaced
    ticks: int
    tick_ns: int  # the part of the work that was ticks
    job_ns: int
    blocked_ns: int  # the part of presenting that only waited for the display
    dt_ns: int  # since the frame before began; 0 in the first of a run
    late_ns: int  # how far past its deadline the pacer found it
    slack_ns: int | None  # how long after `finish_ns` there was time for jobs, given a deadline
    hidden_wait_ns: int  # the part of the game's own code that only waited for the display
    game_flips: bool  # if so, `late_ns` is of the picture shown just before `finish_ns`


class Observer:
    """Is told what happened, and must change nothing. Override what you need."""

    times_tasks = False

    def span(self, kind: SpanKind, subject: Any, start_ns: int, end_ns: int) -> None:
        """Something has ended. Inner spans therefore come before the one that holds them."""

    def frame(self, report: FrameReport) -> None:
        """A frame has ended, after all of its spans."""


class TickFacts(NamedTuple):
    """All that a tick gets from outside the simulation."""

    rate: Fraction | None  # if it changes
    dt_ns: int | None  # in the variable mode
    pressure: int
    player_inputs: tuple[tuple[Any, ...], ...]
    departed: tuple[int, ...]


class Decisions:
    """The door through which the outside world and the wall clock change the simulation.

    Decisions belong to the tick opened last, and are a queue for each kind. `None` is the usual
    value of every kind, and reading a queue that has run out gives `None`.
    """

    replaying = False
    """Whether decisions are read back, and not made."""

    def open_tick(self, number: int) -> None:
        """A tick begins."""

    def decide_tick(self, live: TickFacts) -> TickFacts:
        """Log the facts of the tick that begins, or return the logged ones in their place."""
        return live

    def close_tick(self, number: int) -> None:
        """The tick's last task has run, and no job has run since."""

    def write(self, kind: str, value: Any) -> None:
        """Log a decision that was made."""

    def read(self, kind: str) -> Any:
        """Return the next logged decision of a kind."""

    # Where runs begin and end is decided from outside too.

    def run_began(self, *, hosted: bool) -> None:
        """A run is about to make its first frame."""

    def frame_began(self) -> None:
        """A frame is about to run its first tasks."""

    def run_ended(self, *, interrupted: bool) -> None:
        """A run is over, perhaps by Ctrl-C, and set-up comes next."""

    def game_replaced(self) -> None:
        """The simulation has been loaded, or moved to another tick."""

    def ticks_final(self, through: int) -> None:
        """In a network session, the ticks up to this one will not run again."""

    # A replay must do all the recorded work of the jobs, even on a slower machine.

    def pass_ns(self, slack_ns: int) -> int:
        """Return how long the jobs work in a frame that has this much slack."""
        return slack_ns

    def owed_ns(self, frame_ns: int, cap_ns: int) -> int:
        """Return how much of the last frame's real time counts as game time."""
        return frame_ns


class Hold(Enum):
    """A tick source's answers that give no tick."""

    WAIT = "no more ticks in this frame"
    END = "the run is over"


@dataclass(frozen=True)
class Go:
    """Run the next tick. Without `player_inputs`, it takes those of `loop.inputs`."""

    player_inputs: tuple[tuple[Any, ...], ...] | None = None
    departed: tuple[int, ...] = ()
    free: bool = False  # it is not due, uses up no `loop.step`, and leaves no time owed


@dataclass(frozen=True)
class Rewind:
    """Undo the journal to the end of tick `to`. The loop then yields the later ticks again."""

    to: int


class TickSource(Protocol):
    """Says whether the next tick may run. Without one, a tick runs as soon as it is due.

    A source that rolls back may also have `stop_when_final() -> bool`. That is called when a tick
    calls `loop.stop()`, and returns `True` if the source will end the run once the tick is final.
    """

    @property
    def pace(self) -> Fraction:
        """A factor on the game's speed, by which peers keep step."""

    def ask(self, number: int, due: bool) -> Go | Hold | Rewind:
        """Answer for a tick. Asked at least once a frame; `Go` is for one `due`, or is `free`."""


_with_old_rules: "ContextVar[Hooks | None]" = ContextVar("with_old_rules", default=None)
"""The simulation that last began to run on this thread under other rules than today's."""


class Hooks:
    """What is plugged into one simulation. A loop shares it with its schedule and its jobs."""

    def __init__(self, *, in_loop: bool = False) -> None:
        self.in_loop = in_loop
        self.observers: tuple[Observer, ...] = ()
        self.decisions: Decisions | None = None
        self.source: TickSource | None = None
        self.journal: Journal | None = None
        """Set while ticks may be rolled back, which also means that peers must agree."""
        self.pressure = 0
        """The governor's level, as decided for the current tick."""
        self.running: Who | str = SET_UP
        """Whose code is running. Only `hand_to` writes it."""
        self._rules = TODAY

    @property
    def rules(self) -> Rules:
        """How tasks and jobs are ordered. Whoever plays an old recording sets this.

        A replayed game may drive a `Schedule` or a `Budget` of its own, whose order no recording
        holds. So all that runs inside a simulation's tick or job has that simulation's rules.
        """
        outer = _with_old_rules.get()
        if outer is not None and self._rules is TODAY and outer.running is SIMULATION:
            return outer._rules
        return self._rules

    @rules.setter
    def rules(self, rules: Rules) -> None:
        self._rules = rules
        if rules is TODAY and _with_old_rules.get() is self:
            _with_old_rules.set(None)

    def hand_to(self, who: Who | str) -> None:
        """Say who runs from now on. The simulation calls this, and others use `refusing`."""
        self.running = who
        if self._rules is not TODAY:
            _with_old_rules.set(self)

    @property
    def replaying(self) -> bool:
        """Whether a recording is playing."""
        return self.decisions is not None and self.decisions.replaying

    @property
    def recording(self) -> bool:
        """Whether decisions are being written down."""
        return self.decisions is not None and not self.decisions.replaying

    def decide(self, kind: str, live: Callable[[], T | None]) -> T | None:
        """Make a decision and log it, or read it back."""
        decisions = self.decisions
        if decisions is None:
            return live()
        if decisions.replaying:
            value: T | None = decisions.read(kind)
        else:
            value = live()
            decisions.write(kind, value)
        return value

    def may_change(self) -> bool:
        """Whether the code that is running now may change the simulation."""
        if preempted_job():
            return False
        if self.running is OUTSIDE:
            return self.decisions is None and self.journal is None
        return type(self.running) is not str

    def check_change(self) -> None:
        """Raise unless the code that is running now may change the simulation."""
        refuse_preempted()
        who = self.running
        if type(who) is str:
            raise RuntimeError(who)
        if who is OUTSIDE and not self.may_change():
            raise RuntimeError(
                "only a tick or a job may change the simulation while it is recorded, played "
                "or networked: call loop.inputs.push(...) here, and act on tick.inputs"
            )

    def check_portable(self, what: str, fix: str) -> None:
        """Refuse, in a network session, something that depends on this machine's speed."""
        if self.journal is not None:
            raise RuntimeError(
                f"{what} depends on this machine's speed, so peers would disagree: {fix}"
            )

    @contextmanager
    def refusing(self, reason: str) -> Iterator[None]:
        """Refuse every change to the simulation for a while."""
        before = self.running
        try:
            self.hand_to(reason)
            yield
        finally:
            self.hand_to(before)

    def span(self, kind: SpanKind, subject: Any, start_ns: int, end_ns: int) -> None:
        """Tell the observers. Callers test `observers` first, so that absent ones cost nothing."""
        for observer in self.observers:
            observer.span(kind, subject, start_ns, end_ns)
