"""When a frame ends: at the cap's deadline or the display's refresh, with slack before it.

A frame calls its pacer in one of two orders:

    usual          begin, (the game), aim, (jobs), waits, flip
    low latency    begin, (the game), aim_picture, waits, flip, aim, (jobs), waits, end_late_start

A `Cap` gives the deadlines until the `Lookout` finds that frames wait for a display. From then on
the `Display` gives them, until frames stop fitting it.

After a sleep the caches are cold, and even `max` costs microseconds. So the code that runs in an
idle frame, here and in the stepper, compares instead.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from evenframe._time.cap import Cap
from evenframe._time.clock import SystemClock, TimeSource, waits_are_animation_frames
from evenframe._time.display import Display
from evenframe._time.exact import NS
from evenframe._time.head_start import HeadStart
from evenframe._time.lookout import Lookout
from evenframe._time.vsync import CHEAP_NS

_MOST_WAITS = 1000  # in one frame, so that a clock whose waits end at once cannot hang the game
# A part of a frame has "blocked", as in a loading screen, if it took longer than either of these.
_BLOCKED_NS, _BLOCKED_FRAMES = 50_000_000, 3
# Jobs that end late are stopped sooner. Each frame adds up to this much, and forgets this part.
_OVERRUN_STEP_NS, _OVERRUN_FADE = 100_000, 256


class Pacer:
    """Sets each frame's deadline, and says how late the frame was.

    Its times are the clock's, with every jump back taken out. Most methods use `latest_ns` and do
    not read the clock, so call `now_ns` after any work that comes before them.
    """

    def __init__(self, clock: TimeSource, present: Callable[[], object] | None) -> None:
        self.present = present
        self.low_latency = False
        self._clock = clock
        self._in_browser = waits_are_animation_frames()
        self._cap = Cap(follows=self._in_browser)
        self.display: Display | None = None
        self._head_start = HeadStart()

        # The time
        self.latest_ns = clock.now_ns()
        self.jumped_ns = 0
        """How far `now_ns` is ahead of the clock."""
        self.spin_until_ns: int | None = None
        """The clock's time at which a wait ends, if its spin is still to do. See `spin`."""
        self._start_ns: int | None = None  # of this frame
        self._steady_ns = 0  # the time that the stepper has been told about
        self._paused_at_ns = 0
        self.paused_ns = 0
        """The part of this frame for which the game blocked, in a pause that has ended."""

        # This frame's plan
        self.frame_period_ns: int | None = None
        """The time that a frame really has, by the cap or the display."""
        self.deadline_ns: int | None = None
        """When `flip` should return."""
        self._due_ns: int | None = None  # when `present` should begin, if there is no display
        self._release_ns: int | None = None  # when waiting ends
        self._slack_end_ns: int | None = None
        self._nudge_ns = 0  # extra waiting, as a test for a display
        self._aimed_ns = 0  # when the plan was made
        self._picture_first = False  # for low latency, so `aim` plans the next frame's start
        self._needed_ns = 0  # the steady time after which the tick that a frame waits for is due
        self._ahead_ns = 0  # how far the refresh that is aimed at trails the stepper's time

        # How the frame went
        self.hidden_wait_ns = 0
        """After `aim`: about how much of the game's own code only waited for the display."""
        self.late_ns = 0
        """After `flip`: how far past its deadline the frame was."""
        self._had_slack = self._waited = False
        self._flipped_ns = self._overrun_ns = 0
        self._forget_display()

    # The time

    def now_ns(self) -> int:
        """Read the clock."""
        now_ns = self._clock.now_ns() + self.jumped_ns
        if now_ns >= self.latest_ns:
            self.latest_ns = now_ns
        elif self.spin_until_ns is None:  # or else `latest_ns` is ahead on purpose
            self.jumped_ns += self.latest_ns - now_ns
        return self.latest_ns

    def restart(self) -> None:
        """Do not count the time until the next `begin`."""
        self.spin()
        self._start_ns = self._head_start.planned_ns = None
        self.paused_ns = 0
        self._cap.forget()
        self._forget_display()

    def begin(self) -> tuple[int, int, int]:
        """Start a frame. Return the time, and the real and the steady time since the last one.

        Steady time is what the game is owed: real time, less the jitter round a display's refresh.
        """
        before_ns, now_ns = self._start_ns, self.now_ns()
        self._start_ns, self._picture_first = now_ns, False
        self.deadline_ns = self._due_ns = self._release_ns = self._slack_end_ns = None
        self.hidden_wait_ns = self.late_ns = 0
        if before_ns is None:
            self._steady_ns = now_ns
            return now_ns, 0, 0
        if self.display is None:
            steady_ns = now_ns - self._steady_ns if now_ns > self._steady_ns else 0
        else:
            steady_ns = self._whole_refreshes_ns(self.display, now_ns)
        self._steady_ns += steady_ns
        return now_ns, now_ns - before_ns, steady_ns

    def _whole_refreshes_ns(self, display: Display, now_ns: int) -> int:
        """Round the time that is owed to whole refreshes, and pay a little of what is left."""
        period_ns = display.period_ns
        if self._ahead_ns and display.target_ns is not None:
            now_ns = display.target_ns - self._ahead_ns  # jobs move the start, not the picture
        owed_ns = now_ns - self._steady_ns
        whole_ns = round(round(owed_ns / period_ns) * period_ns)
        left_ns = owed_ns - whole_ns
        is_jitter = whole_ns > 0 and 1000 < abs(left_ns) < period_ns / 4
        steady_ns = whole_ns + left_ns // 32 if is_jitter else max(0, owed_ns)
        needed_ns, self._needed_ns = self._needed_ns, 0
        if steady_ns < needed_ns < owed_ns + period_ns / 4:
            return needed_ns  # a frame that waited for a tick must get it
        return steady_ns

    # A game may block while it is paused, and is owed nothing for that. An ordinary frame in which
    # a pause ends counts in full, since the frame in which it began does not count at all.

    def note_pause(self, *, paused: bool) -> None:
        """A pause begins or ends. Another thread may say so, which must not call `now_ns`."""
        now_ns = self._clock.now_ns() + self.jumped_ns
        if paused:
            self._paused_at_ns = now_ns
        elif self._start_ns is not None:
            span_ns = now_ns - max(self._paused_at_ns, self._start_ns)
            if self.has_blocked(span_ns):
                self.paused_ns += span_ns

    def has_blocked(self, span_ns: int) -> bool:
        """Whether some part of a frame was too long to be its ordinary work."""
        return span_ns > min(_BLOCKED_NS, _BLOCKED_FRAMES * (self.frame_period_ns or _BLOCKED_NS))

    def take_out_pause(self, steady_ns: int, least_ns: int) -> int:
        """Return a frame's time less `paused_ns`, but no shorter than a usual frame's."""
        paused_ns, self.paused_ns = self.paused_ns, 0
        usual_ns = max(least_ns, self.frame_period_ns or 0)
        return max(steady_ns - paused_ns, min(steady_ns, usual_ns))

    # The deadline

    def aim(self, period_ns: Fraction | None, not_before_ns: int | None = None) -> None:
        """Set the deadline, now that the game's work is done.

        `period_ns` is the cap, if any. `not_before_ns` is when the next tick is due, in a mode
        that makes no frame without one.
        """
        now_ns = self.latest_ns
        start_ns = now_ns if self._start_ns is None else self._start_ns
        if self._picture_first:  # `aim_picture` has looked at the game's code already
            self._nudge_ns = self._lookout.game_nudge_ns if self.display is None else 0
        elif self.display or now_ns - start_ns >= CHEAP_NS or not self._lookout.in_game.idle:
            self._watch_game(start_ns, now_ns)
        self._aimed_ns, self._waited, self._head_start.planned_ns = now_ns, False, None
        if self.display is not None:
            self._aim_at_refresh(self.display, start_ns, period_ns, not_before_ns)
            return
        if period_ns is None:
            self._cap.forget()
            due_ns, self.frame_period_ns = not_before_ns, None
        else:
            due_ns = self._cap.next(period_ns, start_ns, not_before_ns)
            self.frame_period_ns = frame_ns = self._cap.period_ns
            if self._picture_first and now_ns - due_ns > frame_ns // 4:
                self._cap.forget()  # this picture was late, and the next must not be rushed
                due_ns = now_ns + max(0, frame_ns - self._head_start.ns - self._lookout.present_ns)
        self._due_ns = self._release_ns = self._slack_end_ns = self.deadline_ns = due_ns
        self._had_slack = due_ns is not None and due_ns - now_ns > (now_ns - start_ns) // 50
        if due_ns is not None:
            # Presenting follows the wait, so it shifts every frame alike and needs no margin.
            self.deadline_ns = due_ns + self._lookout.present_ns + self._nudge_ns

    def _aim_at_refresh(
        self, display: Display, start_ns: int, cap_ns: Fraction | None, not_before_ns: int | None
    ) -> None:
        # If this frame's picture has been shown, the refresh is for the next frame's.
        for_next_frame = display.in_body or self._picture_first
        self._ahead_ns = round(display.period_ns) if for_next_frame else 0
        self._needed_ns = 0 if not_before_ns is None else not_before_ns - start_ns
        if not_before_ns is not None:
            not_before_ns = self._steady_ns + self._needed_ns + self._ahead_ns
        self.deadline_ns = display.aim(cap_ns, not_before_ns, low_latency=self.low_latency)
        self.frame_period_ns = display.frame_ns
        self._release_ns = display.release_ns
        self._slack_end_ns = self.deadline_ns - display.margin_ns
        if self._picture_first and not display.in_body:
            self._slack_end_ns -= self._head_start.wary_ns
        if self.low_latency and for_next_frame:
            self._release_ns = self._slack_end_ns

    def slack_ns(self) -> int | None:
        """Return how long jobs may run from now, or `None` if there is no deadline."""
        if self._slack_end_ns is None:
            return None
        slack_ns = self._slack_end_ns - self.now_ns()
        return slack_ns - min(self._overrun_ns, slack_ns // 16) if slack_ns > 0 else 0

    # Waiting, and showing the picture

    def waits(self, *, may_spin: bool = False) -> Iterator[int]:
        """Yield times on the clock for the driver to wait until, until the frame may end.

        With `may_spin`, the real clock is slept on right here, and the caller must `spin` later.
        """
        now_ns, until_ns, slack_end_ns = self.latest_ns, self._release_ns, self._slack_end_ns
        if slack_end_ns is not None and self._aimed_ns < slack_end_ns:
            self._overrun_ns -= self._overrun_ns // _OVERRUN_FADE
            if now_ns > slack_end_ns:
                self._overrun_ns += min(now_ns - slack_end_ns, _OVERRUN_STEP_NS)
        if self._nudge_ns:
            until_ns = max(now_ns, now_ns if until_ns is None else until_ns) + self._nudge_ns
        if until_ns is None:
            return
        if self._in_browser:  # one more wait would be a whole animation frame
            until_ns -= self._cap.period_ns // 8
        clock, may_spin = self._clock, may_spin and now_ns < until_ns
        if may_spin and type(clock) is SystemClock and not clock._power_saving:
            clock._sleep_until_near(until_ns - self.jumped_ns)
            self.spin_until_ns, self.latest_ns = until_ns - self.jumped_ns, until_ns
            now_ns, self._waited = self.now_ns(), True
        stuck = waits = 0  # the clock may wake early, or stand still
        while now_ns < until_ns and stuck <= 2 and waits < _MOST_WAITS:
            # A clock that ignores so short a wait is asked for a longer one.
            yield until_ns - self.jumped_ns + (until_ns - now_ns if stuck == 2 else 0)
            before_ns, now_ns = now_ns, self.now_ns()
            stuck = stuck + 1 if now_ns == before_ns else 0
            waits, self._waited = waits + 1, True

    def spin(self) -> None:
        """End the wait, just before `present` or else just before the game's code goes on.

        The way from a sleep to there takes an uneven time. So the loop wakes a little early, goes
        that way as if the wait were over, and spins last.
        """
        until_ns, self.spin_until_ns, read_ns = self.spin_until_ns, None, self._clock.now_ns
        if until_ns is not None:
            while read_ns() < until_ns:
                pass

    def flip(self) -> int:
        """Present the frame. Return how long that only waited for the display."""
        present, display, lookout = self.present, self.display, self._lookout
        nudge_ns, self._nudge_ns = self._nudge_ns, 0
        start_ns = end_ns = self.latest_ns
        if present is not None:
            if self.spin_until_ns is not None:
                self.spin()
            present()
            end_ns = self.now_ns()
            if display is None:
                if found := lookout.see_present(start_ns, end_ns):
                    self._take_display(found)
                self._nudge_ns = lookout.in_present.nudge_ns
            elif not display.in_body:
                return self._follow(display, start_ns, end_ns)
        if self._due_ns is not None:
            self._judge_lateness(self._due_ns, start_ns - nudge_ns, end_ns - nudge_ns)
            if self.deadline_ns is None or self.deadline_ns < end_ns - self.late_ns:
                self.deadline_ns = end_ns - self.late_ns
        self._flipped_ns = end_ns
        return 0

    def _judge_lateness(self, due_ns: int, start_ns: int, end_ns: int) -> None:
        """Take the start and end of presenting, when there is no display."""
        period_ns, usual_ns = self._cap.period_ns, self._lookout.present_ns
        # Only what presenting took beyond its usual time was a hold-up.
        ended_ns = end_ns - usual_ns if end_ns - start_ns > usual_ns else start_ns
        self.late_ns = ended_ns - due_ns if ended_ns > due_ns else 0
        if usual_ns > period_ns // 4:
            # This may be a display that is not yet found, and frames that keep pace are on time.
            self.late_ns = min(self.late_ns, max(0, end_ns - self._flipped_ns - period_ns))
        if not self._picture_first:
            overslept = self._waited and ended_ns - start_ns <= period_ns // 4
            self._cap.absorb(due_ns, ended_ns, overslept=overslept)

    # Low latency: the picture comes first, and the slack lasts until the next frame has to start

    def aim_picture(self, start_ns: int, *, paused: bool) -> None:
        """Set the deadline of a picture that is shown before the slack."""
        now_ns, period_ns, head_start = self.latest_ns, self.frame_period_ns, self._head_start
        planned_ns, head_start.planned_ns = head_start.planned_ns, None
        self._watch_game(start_ns, now_ns)
        self._aimed_ns, self._picture_first, display = now_ns, True, self.display
        self._nudge_ns = self._lookout.in_present.nudge_ns if display is None else 0
        if period_ns is None:
            return
        if planned_ns is None:  # this frame has not started late, so its picture is shown at once
            planned_ns = start_ns
        elif display is not None:
            if display.target_ns is not None:  # or else the game's own code has shown it
                self.deadline_ns, self._release_ns = display.target_ns, display.release_ns
                self._slack_end_ns = display.target_ns - display.margin_ns
        elif not self._in_browser and head_start.two_waits_fit(period_ns):
            # Starts are even, so pictures that come a fixed time after them are even too.
            present_ns = self._lookout.present_ns
            most_ns = max(0, period_ns - present_ns)
            due_ns = planned_ns + min(head_start.ns, most_ns) if head_start.ns else now_ns
            self._due_ns = self._release_ns = self._slack_end_ns = due_ns
            self.deadline_ns = due_ns + present_ns + self._nudge_ns
        head_start.learn(now_ns - min(planned_ns, start_ns), period_ns, paused=paused)

    def end_late_start(self) -> None:
        """End a frame whose picture came before its slack."""
        self._nudge_ns, nudge_ns = 0, self._nudge_ns
        if self._slack_end_ns is not None:
            self._head_start.planned_ns = max(self._slack_end_ns, self._aimed_ns) + nudge_ns
        if self._due_ns is not None and self.display is None:
            ended_ns = self.latest_ns - nudge_ns
            self._cap.absorb(self._due_ns, ended_ns, overslept=self._waited)
            if self._waited:
                self._head_start.note_oversleep(ended_ns - self._due_ns)

    # The display

    def set_present(self, present: Callable[[], object] | None) -> None:
        """Set the function that shows a frame."""
        if (self.present is None) != (present is None):
            self._forget_display()
        self.present = present

    @property
    def refresh_rate(self) -> float | None:
        """Refreshes a second of the display that frames wait for, if they do."""
        return None if self.display is None else NS / self.display.period_ns

    @property
    def game_flips(self) -> bool:
        """Whether it is the game's own code that waits for the display."""
        return self.display is not None and self.display.in_body

    def _watch_game(self, start_ns: int, end_ns: int) -> None:
        """Take the start and end of the game's own code, in case that waits for a display."""
        if self.display is None:
            busy_ns = 0 if self._had_slack else end_ns - self._aimed_ns
            if found := self._lookout.see_game(start_ns, end_ns, busy_ns):
                self._take_display(found)
            self._nudge_ns = 0 if found else self._lookout.game_nudge_ns or self._nudge_ns
        elif self.display.in_body:
            self.hidden_wait_ns = self._follow(self.display, start_ns, end_ns)

    def _follow(self, display: Display, start_ns: int, end_ns: int) -> int:
        """Take the stretch that should have waited for a refresh. Return how long it did."""
        if not display.see(start_ns, end_ns):
            self._forget_display()
        self.late_ns = display.late_ns
        return display.blocked_ns

    def _take_display(self, display: Display) -> None:
        self.display = display
        self._cap.forget()

    def _forget_display(self) -> None:
        self.display = None
        self._nudge_ns = 0
        # Frames on a fake clock that has no display stay exact.
        self._lookout = Lookout(may_nudge_game=getattr(self._clock, "refresh_rate", 0) is not None)
