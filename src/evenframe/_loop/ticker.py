"""The order of one tick, and everything about the simulation that a replay must repeat."""

from __future__ import annotations

import random
from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction
from typing import Any

from evenframe._base.exact import GRAINS, GRAINS_PER_NS
from evenframe._base.failures import ErrorHandler, Failures
from evenframe._base.handles import Handle
from evenframe._base.seams import Go, Hold, Rewind, Seams
from evenframe._budget.ledger import Ledger
from evenframe._loop.frame import Tick
from evenframe._loop.inputs import Inputs
from evenframe._pacing.governor import Governor
from evenframe._pacing.stepper import Stepper
from evenframe._schedule.engine import Engine

_LIVE = Go()


class _Random(random.Random, Handle):
    """`loop.random`, which a world may hold."""


class Stage(Enum):
    """How far the latest tick has come."""

    PREPARING = auto()  # delivering and running "before" tasks, or stopped there by an exception
    BODY = auto()
    CLOSING = auto()
    CLOSED = auto()


class Ticker:
    """A tick is `open`, `prepare`, the game's body, `close`. Each may be resumed after an error."""

    def __init__(
        self, stepper: Stepper, now_ns: Callable[[], int], seed: int, on_error: ErrorHandler | None
    ) -> None:
        self.stepper = stepper
        self.seams = Seams(in_loop=True)
        self.failures = Failures(on_error)
        self.engine = Engine(stepper.rate, "tick", self.seams, self.failures, now_ns)
        self.ledger = Ledger(self.seams, self.failures, now_ns)
        self.engine.is_paused = self.ledger.is_paused = lambda: stepper.paused
        self.inputs = Inputs()
        self.governor = Governor()
        self.seed = seed
        self.random = _Random(seed)
        self.tick: Tick | None = None
        self.stage = Stage.CLOSED
        self.newest = 0  # the highest tick so far; those up to it run only after a rewind

    def open(self, *, may_take: bool) -> Hold | None:
        """Begin the next tick, or return why there is none."""
        seams = self.seams
        while True:
            again = self.engine.number < self.newest
            due = again or (may_take and self.stepper.due())
            if seams.source is None:
                answer: Go | Hold | Rewind = _LIVE if due else Hold.WAIT
            else:
                answer = seams.source.ask(self.engine.number + 1, due)
            if not isinstance(answer, Rewind):
                break
            assert seams.journal is not None
            seams.journal.rewind(answer.to)
        if isinstance(answer, Hold):
            return answer
        self._begin(answer, again)
        return None

    def _begin(self, answer: Go, again: bool) -> None:
        seams, engine, stepper = self.seams, self.engine, self.stepper
        number = engine.number + 1
        if seams.decisions is not None:
            seams.decisions.open_tick(number)
        if seams.journal is not None:
            seams.journal.open_tick(number)
            rates = (stepper.rate, engine.rate, engine.skew)
            seams.journal.note(self._undo, self.tick, self.random.getstate(), *rates)
        self._decide_rate()
        dt_ns = seams.decide("dt", stepper.next_dt_ns)
        seams.pressure = seams.decide("pressure", self._pressure) or 0
        players = answer.player_inputs
        if players is None:
            pushed = self.inputs._drain()
            inputs = tuple(seams.decide("inputs", lambda: pushed or None) or ())
            players = (inputs,)
        else:
            inputs = tuple(value for values in players for value in values)
        if not again:
            stepper.take(dt_ns)
            self.newest = number
        grains = engine.step if dt_ns is None else dt_ns * GRAINS_PER_NS
        self.tick = Tick(number, grains / GRAINS, inputs, players, again)
        self.stage = Stage.PREPARING
        engine.begin(grains)
        self.ledger.begin_tick()

    def _decide_rate(self) -> None:
        engine, wanted = self.engine, self.stepper.rate
        if wanted is engine.rate and self.seams.decisions is None:
            return
        changed = wanted is not engine.rate
        ratio = self.seams.decide("rate", lambda: wanted.as_integer_ratio() if changed else None)
        if ratio is not None:
            engine.set_rate(Fraction(*ratio))
        if changed or ratio is not None:
            self.stepper.set_rate(engine.rate)

    def _pressure(self) -> int | None:
        return None if self.seams.journal is not None else self.governor.level or None

    def _undo(
        self, tick: Tick | None, state: Any, wanted: Fraction, rate: Fraction, skew: int
    ) -> None:
        self.tick = tick
        self.random.setstate(state)
        if rate is not self.engine.rate or wanted is not self.stepper.rate:
            self.stepper.set_rate(wanted)
            self.engine.set_rate(rate)
            self.engine.skew = skew

    def prepare(self) -> Tick:
        """Deliver finished jobs, run the "before" tasks, and return the tick for its body."""
        self.seams.outside = False
        self.ledger.deliver()
        self.engine.dispatch.run(0, "before")
        self.failures.raise_first()
        self.stage = Stage.BODY
        assert self.tick is not None
        return self.tick

    def close(self) -> None:
        """Run the "after" tasks, and let the tick's changes act."""
        seams = self.seams
        self.stage, seams.outside = Stage.CLOSING, False
        self.engine.dispatch.run(1, "after")
        self.engine.end()
        self.stage, seams.outside = Stage.CLOSED, True
        if seams.decisions is not None:
            seams.decisions.close_tick(self.engine.number)
        self.failures.raise_first()

    def step_out(self) -> None:
        """Control goes back to code that is no part of the simulation, unless it is a body."""
        self.seams.outside = self.stage is not Stage.BODY and self.engine.number > 0
