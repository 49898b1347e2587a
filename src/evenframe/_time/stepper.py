"""Turning real time into ticks that are due. Each mode is a class, and none reads a clock.

A frame calls `add` with the time that has passed. Then, while a tick is `due`, it may `take` it.
"""

from fractions import Fraction

from evenframe._time.exact import GRAINS, GRAINS_PER_NS, NS, times_down, times_up

_LEEWAY = 50  # a frame within this part of a tick of a whole number of ticks holds that many
_STALL = 4  # a frame this many times longer than the one before is a stall
_SHORT_NS = NS // 60  # frames with no cap count as at least this, since they vary without stalling
# In slow motion, ticks that are further apart than this get frames in between, or the window hangs.
_LONGEST_WAIT_NS, _SPLIT_NS = NS // 10, NS // 12
_SLOW_MOTION = Fraction(95, 100)  # keeping step with peers changes the speed by less


class Stepper:
    """Fixed ticks and independent frames. Times are grains of game time.

    All the time that is added is either `run`, still `owed`, or `dropped`.
    """

    is_paced = True
    """Whether frames are paced at all."""
    waits_for_ticks = False
    """Whether a frame also waits for its tick to be due: see `period_ns` and `wait_ns`."""
    varies = False
    """Whether `next_dt_ns` gives ticks their lengths."""
    scripted = False
    """Set while a recording gives the lengths. Ticks then come as their time passes."""
    hosted = False
    """Set while an engine makes the frames, through `advance`."""

    def __init__(self, rate: Fraction) -> None:
        self.max_lag_ns: int | None = None
        self.repay_speed: Fraction | None = None
        self.speed = Fraction(1)
        self.paused = False
        self.asked = True  # whether the game has called `frame.ticks()` in this frame
        self._unasked = 0  # frames in a row in which it has not
        self._resting = False  # that has gone on for so long that it is a screen without ticks
        self.steps = 0  # asked for while paused
        self.steps_taken = 0  # of those, in this frame
        self.run = self.dropped = self.dropped_ticks = 0
        self._ready = 0  # owed, and may be run now
        self._backlog = 0  # owed, and waiting to be repaid at a limited rate
        self._leeway = 0  # by how much a tick may be early in this frame
        self._last_ns = 0  # the length of the last frame that was no stall
        self._taken = 0  # ticks in this frame
        self.set_rate(rate)

    def set_rate(self, rate: Fraction) -> None:
        """Change the tick's length. The time that is owed stays the same."""
        self.rate = rate
        self.step = times_down(GRAINS, 1 / rate)
        self._leeway = 0
        self.set_speed(self.speed)

    def set_speed(self, speed: Fraction) -> None:
        """Change the game seconds in a real second."""
        self.speed = speed
        self._game_part, self._real_part = speed.as_integer_ratio()  # a Fraction is slow to ask
        self._exact_tick_ns = NS / (self.rate * speed)
        self.tick_ns = times_up(1, self._exact_tick_ns)
        """The real time from one tick to the next."""
        slow = speed < _SLOW_MOTION and self.tick_ns > _LONGEST_WAIT_NS
        self._frames_a_tick = -(-self.tick_ns // _SPLIT_NS) if slow else 1

    def pause(self, paused: bool) -> None:
        """Begin or end the pause. Steps that were asked for end with it."""
        self.paused = paused
        if not paused:
            self.steps = 0

    @property
    def owed(self) -> int:
        """Game time that has passed and has not been run."""
        return self._ready + self._backlog

    @property
    def alpha(self) -> float:
        """How far real time is between the latest tick and the next."""
        owed = self._ready + self._backlog
        return 0.0 if owed <= 0 else owed / self.step if owed < self.step else 1.0

    @property
    def position(self) -> int:
        """Game time as the player sees it, which moves between ticks too."""
        owed = self._ready + self._backlog
        return self.run + (owed if owed < self.step else self.step)

    def period_ns(self, cap_ns: Fraction | None) -> Fraction | None:
        """Return the time that a frame is paced to, given the one that `max_fps` asks for."""
        return cap_ns

    def wait_ns(self) -> int | None:
        """Return the least time from this frame's start to the next one's, if there is one."""
        return None

    def add(self, elapsed_ns: int, period_ns: int) -> None:
        """Begin a frame. `period_ns` is how long the last one was meant to take."""
        self._leeway = self._taken = self.steps_taken = 0
        self._unasked, self.asked = 0 if self.asked else self._unasked + 1, False
        if self.paused:
            return
        dropped = self.dropped, self.dropped_ticks
        self._add(elapsed_ns, period_ns)
        self._resting = self._unasked > 0 and (self._resting or self.dropped != dropped[0])
        if self._resting:  # a game that wants no ticks is not behind with them
            self.dropped_ticks = dropped[1]
            self.forget()

    def forget(self, keep: int = 0) -> None:
        """Give up the time that is owed beyond some ticks, without counting them as dropped."""
        self._drop(max(0, self.owed - keep * self.step))

    def begin_run(self, *, hosted: bool) -> None:
        """If the last frames before a run took no ticks, nothing is owed for them."""
        if self._unasked and not self.asked:
            self.forget()
        self.asked, self.hosted = True, hosted

    def due(self) -> bool:
        """Whether a tick may be taken."""
        return self.steps > 0 if self.paused else self._ready + self._leeway >= self.step

    def next_dt_ns(self) -> int | None:
        """Return the next tick's length, unless it is the fixed one."""
        return None

    def take(self, dt_ns: int | None, *, free: bool = False) -> None:
        """Count a tick as run. A `free` one uses up no step, and leaves no time owed."""
        grains = self.step if dt_ns is None else dt_ns * GRAINS_PER_NS
        self._taken += 1
        self.run += grains
        if self.paused:
            self.steps -= not free
            self.steps_taken += 1
        else:
            self._ready -= grains
        if free:
            self._ready = self._backlog = 0

    def drop_ticks(self, count: int) -> None:
        """Give up ticks that are owed, or will be by the next frame."""
        self.dropped_ticks += count
        self._drop(count * self.step)

    def _game(self, real_ns: int) -> int:
        """Return the game time, in grains, that passes in some real time."""
        return -(-real_ns * GRAINS_PER_NS * self._game_part // self._real_part)

    def _add(self, elapsed_ns: int, period_ns: int) -> None:
        """Owe the game a frame's time, and drop what is then owed beyond `max_lag_ns`."""
        step, scaled = self.step, self._game_part != self._real_part
        gained = self._game(elapsed_ns) if scaled else elapsed_ns * GRAINS_PER_NS
        if self.repay_speed is None:
            self._ready, self._backlog = self._ready + self._backlog + gained, 0
        else:
            self._add_at_limited_rate(elapsed_ns, period_ns, self.repay_speed)
        if self.max_lag_ns is not None and self._ready + self._backlog >= 2 * step:
            # The frame's own length is no lag, however low the frame rate is.
            own = self._game(period_ns + min(period_ns, self.max_lag_ns))
            most = max(self._game(self.max_lag_ns) // step, -(-own // step), 1)
            self.drop_ticks(max(0, self.owed // step - most))
        # Frames that are as long as ticks, give or take jitter, would get none and then two.
        whole = (gained + step // 2) // step * step
        if self._ready < whole and abs(gained - whole) * _LEEWAY <= step:
            self._leeway = step // _LEEWAY

    def _add_at_limited_rate(self, elapsed_ns: int, period_ns: int, speed: Fraction) -> None:
        """Make at most `speed` times a usual frame's time ready. The rest waits as backlog."""
        usual_ns = max(self._last_ns, period_ns or _SHORT_NS)
        # A frame that holds a tick may be as long as the tick, however short the others are.
        stalled = elapsed_ns > _STALL * usual_ns and self._game(elapsed_ns) > 2 * self.step
        self._last_ns = usual_ns if stalled else elapsed_ns
        owed = self.owed + self._game(elapsed_ns)
        left_over = self._ready % self.step if self._ready > 0 else self._ready
        self._ready = min(owed, left_over + times_up(self._game(self._last_ns), speed))
        self._backlog = owed - self._ready
        if stalled:  # so that a second long frame is slow drawing, not a stall
            self._last_ns = _STALL * usual_ns

    def _drop(self, grains: int) -> None:
        from_backlog = min(grains, self._backlog)
        self._backlog -= from_backlog
        self._ready -= grains - from_backlog
        self.dropped += grains


class Frameskip(Stepper):
    """Fixed ticks, and no frame without a new one."""

    waits_for_ticks = True

    @property
    def alpha(self) -> float:
        return 1.0

    def wait_ns(self) -> int | None:
        if self.paused:
            return None
        missing = max(0, self.step - self._ready)
        if self._backlog and self.repay_speed is not None:
            missing = max(times_up(missing, 1 / self.repay_speed), missing - self._backlog)
        wait_ns = -(-missing * self._real_part // (self._game_part * GRAINS_PER_NS))
        if self._frames_a_tick > 1 and wait_ns > _SPLIT_NS:
            return wait_ns // -(-wait_ns // _SPLIT_NS)
        return wait_ns


class Locked(Stepper):
    """One fixed tick in each frame, however long the frame takes."""

    waits_for_ticks = True
    _waited: Fraction | int = 1  # of the frames that a tick is split into in slow motion

    @property
    def alpha(self) -> float:
        return 1.0

    def period_ns(self, cap_ns: Fraction | None) -> Fraction | None:
        if self.paused:
            return cap_ns or NS / self.rate
        parts = self._frames_a_tick
        return self._exact_tick_ns if parts == 1 else self._exact_tick_ns / parts

    def due(self) -> bool:
        return not self._taken and (self.steps > 0 if self.paused else self._waited >= 1)

    def take(self, dt_ns: int | None, *, free: bool = False) -> None:
        super().take(dt_ns, free=free)
        self._ready = self._waited = 0

    def _add(self, elapsed_ns: int, period_ns: int) -> None:
        split = self._frames_a_tick > 1 and self.is_paced and not self.hosted
        self._waited = self._waited + Fraction(1, self._frames_a_tick) if split else 1


class Unpaced(Locked):
    """One fixed tick in each frame, and no waiting unless the game is paused."""

    is_paced = False

    def period_ns(self, cap_ns: Fraction | None) -> Fraction | None:
        return super().period_ns(cap_ns) if self.paused else None


class Variable(Stepper):
    """One tick in each frame, as long as the frame was."""

    varies = True

    @property
    def alpha(self) -> float:
        return 1.0

    def due(self) -> bool:
        if self.paused:
            return self.steps > 0 and not self._taken
        return self._ready > 0 if self.scripted else not self._taken

    def next_dt_ns(self) -> int | None:
        return None if self.paused else max(0, self._ready) // GRAINS_PER_NS

    def _add(self, elapsed_ns: int, period_ns: int) -> None:
        behind = self._ready > 0
        self._ready += self._game(elapsed_ns)
        if self.max_lag_ns is not None and (behind or elapsed_ns > self.max_lag_ns):
            most = self._game(max(self.max_lag_ns, period_ns + min(period_ns, self.max_lag_ns)))
            if self._ready > most:
                before = self.dropped // self.step
                self._drop(self._ready - most)
                self.dropped_ticks += self.dropped // self.step - before


MODES: dict[str, type[Stepper]] = {
    "interpolated": Stepper,
    "frameskip": Frameskip,
    "locked": Locked,
    "variable": Variable,
    "unpaced": Unpaced,
}
