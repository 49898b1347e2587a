"""Measuring frames: for `loop.stats()`, for the governor, and for the profiler."""

from collections import deque
from dataclasses import dataclass

from evenframe._loop.pace import Pace
from evenframe._loop.slack import Slack
from evenframe._loop.ticker import Ticker
from evenframe._state.hooks import FrameReport, Hooks
from evenframe._time.exact import GRAINS_PER_NS, NS
from evenframe._time.governor import Governor
from evenframe._time.half_rate import HalfRate

LATE_NS = 1_000_000  # past its deadline, after which a frame counts as late
_LATE_PARTS = 8  # of a frame, where that is less
_MOST_FRAMES = 2048


@dataclass(frozen=True)
class Stats:
    """What `loop.stats()` returns. Rates are over the last second, or 2,048 frames if fewer."""

    fps: float
    """Frames in a real second."""
    game_speed: float
    """Game seconds in a real second. 1 is full speed, whatever the frame rate."""
    load: float
    """The part of real time that ticks and drawing took, without jobs and waiting."""
    frames: int
    """Frames finished so far."""
    late_frames: int
    """Those that ended over 1 ms past their deadline, or over an eighth of a frame."""
    ticks: int
    """The same as `loop.tick_count`."""
    dropped_ticks: int
    """The same as `loop.dropped_ticks`."""
    refused_inputs: int
    """Values that found the input queue full."""
    refresh_rate: float | None
    """The display's rate, if presenting has been seen to wait for it."""


class Meter:
    """Measures each frame as it ends, and tells those who act on that or show it."""

    def __init__(self, pace: Pace, ticker: Ticker, slack: Slack, hooks: Hooks) -> None:
        self._pace, self._ticker, self._slack, self._hooks = pace, ticker, slack, hooks
        self.governor, self._half_rate = Governor(), HalfRate()
        self.frames = self.late_frames = 0
        # The totals of real time, game time and work, as they were at each recent frame.
        self._window: deque[tuple[int, int, int]] = deque(maxlen=_MOST_FRAMES)
        self._real_ns = self._work_ns = 0

    def end_frame(self, number: int, dt_ns: int) -> None:
        """Count a frame whose picture has just been shown."""
        pace, ticker = self._pace, self._ticker
        pacer, stepper = pace.pacer, pace.stepper
        late_ns, hidden_ns, period_ns = 0, 0, None
        if pace.paced:
            late_ns, hidden_ns, period_ns = (
                pacer.late_ns,
                pacer.hidden_wait_ns,
                pacer.frame_period_ns,
            )
        # Work is the game's own code and presenting, without their waits for the display.
        work_ns = pace.finish_ns - pace.start_ns - hidden_ns
        work_ns += pacer.latest_ns - pace.show_ns - pace.blocked_ns
        if work_ns < ticker.total_ns:
            work_ns = ticker.total_ns

        self.frames += 1
        if late_ns > LATE_NS or late_ns * _LATE_PARTS > (period_ns or stepper.tick_ns):
            self.late_frames += 1
        self._real_ns += dt_ns
        window = self._window
        window.append((self._real_ns, stepper.position, self._work_ns))
        self._work_ns += work_ns  # it falls in the time that the next frame reports
        while len(window) > 2 and self._real_ns - window[1][0] >= NS:
            window.popleft()

        if stepper.is_paced and not stepper.paused:
            costs = period_ns, work_ns, ticker.total_ns, ticker.count, stepper.tick_ns, dt_ns
            self.governor.observe(costs)  # which sets the pressure of later ticks
            may_be_halved = self._half_rate.stuck or work_ns > (period_ns or work_ns)
            if may_be_halved and pacer.display is not None and stepper.max_lag_ns is not None:
                stepper.drop_ticks(self._half_rate.ticks_to_drop(costs))
        if self._hooks.observers:
            self._report(number, dt_ns, late_ns, hidden_ns)
        self._slack.job_ns = 0

    def _report(self, number: int, dt_ns: int, late_ns: int, hidden_ns: int) -> None:
        pace, pacer = self._pace, self._pace.pacer
        end_ns, ahead_ns = pacer.latest_ns, pacer.jumped_ns  # observers go by the clock itself
        deadline_ns = pacer.deadline_ns if pace.paced else None
        if pacer.present is not None:
            pace.span("present", None, pace.show_ns, end_ns)
        report = FrameReport(
            number=number,
            start_ns=pace.start_ns - ahead_ns,
            finish_ns=pace.finish_ns - ahead_ns,
            end_ns=end_ns - ahead_ns,
            deadline_ns=None if deadline_ns is None else deadline_ns - ahead_ns,
            ticks=self._ticker.count,
            tick_ns=self._ticker.total_ns,
            job_ns=self._slack.job_ns,
            blocked_ns=pace.blocked_ns,
            dt_ns=dt_ns,
            late_ns=late_ns,
            slack_ns=pace.slack_ns,
            hidden_wait_ns=hidden_ns,
            game_flips=pace.paced and pacer.game_flips,
        )
        for observer in self._hooks.observers:
            observer.frame(report)

    def rates(self) -> tuple[float, float, float]:
        """Return frame rate, game speed and load. They are 0 until time has passed."""
        window = self._window
        if not window or window[-1][0] == window[0][0]:
            return 0.0, 0.0, 0.0
        real_ns, game, work_ns = (new - old for new, old in zip(window[-1], window[0], strict=True))
        return (len(window) - 1) * NS / real_ns, game / (real_ns * GRAINS_PER_NS), work_ns / real_ns
