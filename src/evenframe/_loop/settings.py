"""The settings of a `Loop`, each of which may be changed at any time."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from evenframe._base import checks
from evenframe._base.exact import NS, plain, times_up
from evenframe._base.mistakes import check_callback
from evenframe._loop.framer import Framer
from evenframe._loop.ticker import Stage


class Settings:
    """The part of `Loop` that checks and stores its settings."""

    def __init__(self, framer: Framer) -> None:
        self._framer = framer
        self._stepper = framer.stepper
        self._seams = framer.seams
        self._collect_garbage = False

    @property
    def paused(self) -> bool:
        """While set, frames keep coming, alpha stands still, and no tick or job runs.

        It acts at once. The game may block meanwhile, and does not then catch up. In a replay, a
        pause set by a tick is ignored, since nobody would end it.
        """
        return self._stepper.paused

    @paused.setter
    def paused(self, value: bool) -> None:
        value = checks.flag("paused", value)
        seams, ticker = self._seams, self._framer.ticker
        running = self._framer.busy or ticker.stage is Stage.BODY
        if seams.replaying and running and not seams.outside and ticker.engine.number:
            return
        if value != self._stepper.paused:
            self._framer.pacer.note_pause(paused=value)
        self._stepper.paused = value
        if not value:
            self._stepper.steps = 0

    @property
    def speed(self) -> float:
        """Game seconds in a real second. Changes how often ticks come, from the next frame."""
        return plain(self._framer.speed)

    @speed.setter
    def speed(self, value: float) -> None:
        hint = "to stand still, set loop.paused = True"
        self._framer.speed = checks.positive("speed", value, hint=hint)

    @property
    def tick_rate(self) -> float:
        """Ticks in a game second. A change acts from the next tick, and is recorded."""
        return plain(self._stepper.rate)

    @tick_rate.setter
    def tick_rate(self, value: float) -> None:
        rate = checks.positive("tick_rate", value)
        seams, engine = self._seams, self._framer.ticker.engine
        if seams.journal is not None:
            seams.check_change()
        if rate == self._stepper.rate or (seams.replaying and seams.outside):
            return
        self._stepper.set_rate(engine.rate if rate == engine.rate else rate)
        if not engine.number and seams.decisions is None:
            engine.set_rate(self._stepper.rate)

    @property
    def max_fps(self) -> float | None:
        """The most frames in a real second, or `None` for no cap.

        A change acts on this frame's deadline, or on the next if the slack has begun.
        """
        cap_ns = self._framer.cap_ns
        return None if cap_ns is None else plain(NS / cap_ns)

    @max_fps.setter
    def max_fps(self, value: float | None) -> None:
        hint = "use None for no cap"
        rate = None if value is None else checks.positive("max_fps", value, hint=hint)
        self._framer.cap_ns = None if rate is None else NS / rate
        self._framer.engine.set_rate(rate or Fraction(60))

    @property
    def max_catch_up(self) -> float:
        """Seconds of tick work after which a frame takes no further tick."""
        return self._framer.max_catch_up_ns / NS

    @max_catch_up.setter
    def max_catch_up(self, seconds: float) -> None:
        self._framer.max_catch_up_ns = checks.duration_ns("max_catch_up", seconds)

    @property
    def max_ticks_per_frame(self) -> int | None:
        """The most ticks in a frame, apart from those of a rollback."""
        return self._framer.max_ticks

    @max_ticks_per_frame.setter
    def max_ticks_per_frame(self, value: int | None) -> None:
        name, hint = "max_ticks_per_frame", "use None for no limit"
        most = None if value is None else checks.whole(name, value, least=1, hint=hint)
        self._framer.max_ticks = most

    @property
    def max_lag(self) -> float | None:
        """Real seconds of lag beyond which time is dropped. `None` repays all of it."""
        lag_ns = self._stepper.max_lag_ns
        return None if lag_ns is None else lag_ns / NS

    @max_lag.setter
    def max_lag(self, seconds: float | None) -> None:
        hint = "use None to repay all lag"
        lag = None if seconds is None else checks.positive("max_lag", seconds, hint=hint)
        self._stepper.max_lag_ns = None if lag is None else times_up(NS, lag)

    @property
    def repay_speed(self) -> float | None:
        """The most times normal speed at which lag is repaid. `None` is as fast as possible."""
        speed = self._stepper.repay_speed
        return None if speed is None else plain(speed)

    @repay_speed.setter
    def repay_speed(self, value: float | None) -> None:
        speed = None if value is None else checks.number("repay_speed", value)
        if speed is not None and speed <= 1:
            hint = "1.25 repays a second of lag in four"
            raise ValueError(checks.complaint("repay_speed", value, "above 1", hint))
        self._stepper.repay_speed = speed

    @property
    def present(self) -> Callable[[], object] | None:
        """The function that shows a frame, called when the frame finishes."""
        return self._framer.present

    @present.setter
    def present(self, fn: Callable[[], object] | None) -> None:
        checks.function("present", fn, optional=True)
        check_callback(fn)
        self._framer.present = fn

    @property
    def draw_on_demand(self) -> bool:
        """While set, a frame is drawn and presented only after `redraw()`. Ticks go on."""
        return self._framer.on_demand

    @draw_on_demand.setter
    def draw_on_demand(self, value: bool) -> None:
        self._framer.on_demand = checks.flag("draw_on_demand", value)

    @property
    def collect_garbage(self) -> bool:
        """Whether garbage is collected in slack during a run, and not wherever it falls due.

        Off at first, since it changes the interpreter's settings. They are put back when the run
        ends, in whichever way. A change acts from the next frame. `advance` leaves them alone.
        """
        return self._collect_garbage

    @collect_garbage.setter
    def collect_garbage(self, value: bool) -> None:
        self._collect_garbage = checks.flag("collect_garbage", value)
