"""`Ticker`: whether a frame takes one more tick, and what its ticks have cost."""

from collections.abc import Callable

from evenframe._loop.pace import Pace
from evenframe._sim.simulation import BODY, Simulation
from evenframe._state.hooks import Go, Hold, Rewind

_LIVE = Go()


class Ticker:
    """Opens and closes the simulation's ticks, by real time. `Runner.ticks` calls it."""

    def __init__(self, sim: Simulation, pace: Pace, stop: Callable[[], None]) -> None:
        self._sim, self._pace, self._stop = sim, pace, stop
        self._stepper, self._now_ns = pace.stepper, pace.pacer.now_ns
        self.max_catch_up_ns = 0
        self.max_ticks: int | None = None
        self.last_tick: int | None = None
        """The tick after which the run stops, for `loop.run(ticks=...)`."""
        self.count = self.total_ns = 0
        """This frame's ticks so far, without those of a rollback, and the time that all took."""
        self._start_ns = self._body_start_ns = self._cost_ns = 0  # of the latest tick

    def open(self, pressure: int) -> bool:
        """Begin the next tick, if one is due and may run. Return whether it has begun."""
        sim, stepper = self._sim, self._stepper
        # A frame always has room for one tick, and for more while they keep within the limits.
        has_room = not self.count or (
            (self.max_ticks is None or self.count < self.max_ticks)
            and self.total_ns + self._cost_ns <= self.max_catch_up_ns
        )
        if sim.hooks.source is None and not (has_room and stepper.due()):
            return False
        self._start_ns = self._now_ns()
        go = _LIVE if sim.hooks.source is None else self._ask_source(has_room)
        if go is None:
            return False
        is_new = sim.tasks.number >= sim.newest
        dt_ns = sim.open_tick(go, stepper.next_dt_ns() if stepper.varies else None, pressure)
        if stepper.rate is not sim.rate:  # a recording may have changed it
            stepper.set_rate(sim.rate)
        if is_new:  # a tick that runs again after a rollback has had its real time
            stepper.take(dt_ns, free=go.free)
        return True

    def _ask_source(self, has_room: bool) -> Go | None:
        """Let a replay or a network decide. It may first have some ticks undone."""
        sim = self._sim
        while (source := sim.hooks.source) is not None:
            due = sim.tasks.number < sim.newest or (has_room and self._stepper.due())
            answer = source.ask(sim.tasks.number + 1, due)
            if isinstance(answer, Go):
                return answer
            if not isinstance(answer, Rewind):
                if answer is Hold.END:
                    self._stop()
                break
            sim.rewind(answer.to)
            self.follow_rate()
        return None

    def resume(self) -> None:
        """Take up a tick that an error has cut short before its body. Its cost counts from now."""
        self._start_ns = self._now_ns()

    def note_body(self) -> None:
        """Note for the observers that the game's own part of the tick begins."""
        self._body_start_ns = self._now_ns()

    def close(self) -> None:
        """Run the rest of a tick whose body is over."""
        sim, pace, observed = self._sim, self._pace, self._sim.hooks.observers
        # If a `break` has left the tick open since an earlier frame, only this frame's part counts.
        start_ns = self._start_ns if self._start_ns > pace.start_ns else pace.start_ns
        if observed and sim.stage is BODY:
            pace.span("body", sim.tick, max(self._body_start_ns, start_ns), self._now_ns())
        try:
            sim.close_tick()
        finally:
            end_ns = self._now_ns()
            self._cost_ns = end_ns - start_ns
            self.total_ns += self._cost_ns
            if observed:
                pace.span("tick", sim.tick, start_ns, end_ns)
            if self.last_tick is not None and sim.tasks.number >= self.last_tick:
                self._stop()

    def follow_rate(self) -> None:
        """Have the stepper count in ticks of the simulation's rate, which may have changed."""
        if self._stepper.rate is not self._sim.rate:
            self._stepper.set_rate(self._sim.rate)

    def follow_jump(self, before: int) -> None:
        """A load has moved the simulation from a tick. A run of so many ticks keeps its length."""
        self.follow_rate()
        if self.last_tick is not None:
            self.last_tick += self._sim.tasks.number - before
