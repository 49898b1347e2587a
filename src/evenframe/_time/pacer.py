"""When a frame ends: the cap's deadline or the display's refresh, and the slack before it."""

from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction

from evenframe._time.cap import Cap
from evenframe._time.clock import SystemClock, TimeSource, waits_are_animation_frames
from evenframe._time.display import Display
from evenframe._time.exact import NS, times_up
from evenframe._time.head_start import HeadStart
from evenframe._time.vsync import CHEAP_NS, LONGEST_USUAL_REFRESH_NS, Detector, is_usual_refresh

_MOST_WAITS = 1000
_ALIKE_NS = 10_000  # costs of presenting that differ by less are taken to be the same
# The way from a wait back to `present` is cold after a sleep, and takes an uneven time. So the
# last of the spinning is done at its end.
_LAST_SPIN_NS = 40_000
# The same holds for the way from a deadline to the game's code, which is given a steady length.
_LONGEST_WAY_NS, _WAY_PARTS = 300_000, 16  # or this part of a frame, if that is less
# The frame in which a pause ends counts in full, for the one in which it began does not count at
# all. That is fair unless the game has blocked.
_BLOCKED_NS, _BLOCKED_FRAMES = 50_000_000, 3  # or this many frames, if that is less


class Pacer:
    """Paces frames. Each goes: `begin`, the game's work, `aim`, jobs, `waits`, `flip`.

    For low latency the slack comes after the picture: `begin`, the game's work, `aim_picture`,
    `waits`, `flip`, and then `aim`, jobs, `waits`, `end_late_start`.

    It never waits by itself, so that one pacer serves both `for` and `async for`. Most methods
    take the time from `latest_ns`, so call `now_ns` after any work that comes before them.

    After a sleep the caches are cold, and even `max` costs microseconds. So what runs in an idle
    frame, here and in the stepper, compares instead.
    """

    def __init__(self, clock: TimeSource, present: Callable[[], object] | None) -> None:
        self.deadline_ns: int | None = None
        """When this frame's `flip` should return."""
        self.frame_period_ns: int | None = None
        """The time that a frame really has, by the cap or the display."""
        self.hidden_wait_ns = 0
        """After `aim`: about how much of the game's own code only waited for the display."""
        self.late_ns = 0
        """After `flip`: how far past its deadline the frame was."""
        self.paused_ns = 0
        """The part of this frame for which the game blocked, in a pause that has ended."""
        self.low_latency = False
        """Whether frames start as late as is safe."""
        self.woke_for_ns: int | None = None
        """The deadline, on the clock's scale, that was last spun for. See `steady_start`."""
        self._way_ns = _LONGEST_WAY_NS // 4
        self._system_clock = clock if isinstance(clock, SystemClock) else None
        self._head_start = HeadStart()
        self._picture_first = False  # in this frame, so `aim` is for the next one's
        self._planned_ns: int | None = None  # when such a frame meant the next one to start
        self._picture_ns: int | None = None  # when it means to present, if there is no display
        self._oversleep_ns = 0  # the recent mean, of waits for a start
        self._ahead_ns = 0  # how far the refresh that is aimed at trails the stepper's time
        self._paused_at_ns = 0
        self._clock = clock
        self._offset_ns = 0
        self.latest_ns = clock.now_ns()
        self._in_browser = waits_are_animation_frames()
        self._cap = Cap(follows=self._in_browser)
        self._capped_at: tuple[Fraction | None, int | None] = None, None
        self._start_ns: int | None = None
        self._steady_ns = 0  # the time that the stepper has been told about
        self._aimed_ns = self._flipped_ns = 0
        self._needed_ns = 0  # the steady time after which the tick that a frame waits for is due
        self._due_ns: int | None = None  # the cap's own deadline
        self._release_ns: int | None = None  # when waiting ends
        self._spin_until_ns: int | None = None
        self._slack_end_ns: int | None = None
        self._overrun_ns = 0
        self._had_slack = False
        self._nudge_ns = 0
        self._overslept = False
        self.present = present
        self._forget_display()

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

    @property
    def jumped_ns(self) -> int:
        """How far `now_ns` is ahead of the clock."""
        return self._offset_ns

    def now_ns(self) -> int:
        """Return the clock's time, with every jump back taken out."""
        now_ns = self._clock.now_ns() + self._offset_ns
        if now_ns < self.latest_ns:
            self._offset_ns += self.latest_ns - now_ns
            return self.latest_ns
        self.latest_ns = now_ns
        return now_ns

    def restart(self) -> None:
        """Do not count the time until the next `begin`."""
        self._start_ns = self._planned_ns = self.woke_for_ns = None
        self.paused_ns = 0
        self._cap.forget()
        self._forget_display()

    def note_pause(self, *, paused: bool) -> None:
        """A pause begins or ends. Another thread may say so, which must not call `now_ns`."""
        now_ns = self._clock.now_ns() + self._offset_ns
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

    def begin(self) -> tuple[int, int, int]:
        """Start a frame. Return the time, and the real and the steady time since the last one."""
        before_ns, now_ns = self._start_ns, self.now_ns()
        self._start_ns = now_ns
        self.deadline_ns = self._due_ns = self._release_ns = self._slack_end_ns = None
        self.hidden_wait_ns = self.late_ns = 0
        self._picture_first, self._picture_ns = False, None
        if before_ns is None:
            self._steady_ns = now_ns
            return now_ns, 0, 0
        if self.display is None:
            steady_ns = now_ns - self._steady_ns if now_ns > self._steady_ns else 0
        else:
            steady_ns = self._snap(self.display, now_ns)
        self._steady_ns += steady_ns
        return now_ns, now_ns - before_ns, steady_ns

    def aim_picture(self, start_ns: int, *, paused: bool) -> None:
        """Set the deadline of a picture that is shown before the slack."""
        now_ns, period_ns = self.latest_ns, self.frame_period_ns
        planned_ns, self._planned_ns = self._planned_ns, None
        self._watch_body(start_ns, now_ns)
        self._aimed_ns, self._picture_first, display = now_ns, True, self.display
        self._nudge_ns = self._in_present.nudge_ns if display is None else 0
        if period_ns is None:
            return
        head_start = self._head_start
        if planned_ns is None:  # this frame has not started late
            planned_ns = start_ns
        elif display is not None:
            if display.target_ns is not None:  # or else the game's own code has shown it
                self.deadline_ns, self._release_ns = display.target_ns, display.release_ns
                self._slack_end_ns = display.target_ns - display.margin_ns
        elif not self._in_browser and 8 * self._oversleep_ns < period_ns:  # or two waits won't fit
            # Starts are even, so pictures that come a fixed time after them are even too.
            most_ns = max(0, period_ns - self._present_ns)
            due_ns = planned_ns + min(head_start.ns, most_ns) if head_start.ns else now_ns
            self._picture_ns = self._release_ns = self._slack_end_ns = due_ns
            self.deadline_ns = due_ns + self._present_ns + self._nudge_ns
        head_start.learn(now_ns - min(planned_ns, start_ns), period_ns, paused=paused)

    def aim(self, period_ns: Fraction | None, not_before_ns: int | None = None) -> None:
        """Set the deadline, now that the game's work is done. `period_ns` is the cap, if any."""
        now_ns = self.latest_ns
        start_ns = now_ns if self._start_ns is None else self._start_ns
        if self._picture_first:
            self._nudge_ns = self._body_nudge_ns if self.display is None else 0
        elif self.display is not None:
            if self.display.in_body:
                self._watch_body(start_ns, now_ns)
        elif now_ns - start_ns >= CHEAP_NS or not self._in_body.idle:
            self._watch_body(start_ns, now_ns)
        self._aimed_ns, self._overslept, self._planned_ns = now_ns, False, None
        if self.display is not None:
            self._aim_at_refresh(self.display, start_ns, period_ns, not_before_ns)
            return
        if period_ns is None:
            self._cap.forget()
            due_ns, self.frame_period_ns = not_before_ns, None
        else:
            due_ns = self._cap.next(period_ns, start_ns, not_before_ns)
            self.frame_period_ns = frame_ns = self._cap.period_ns
            if self._picture_first and now_ns - due_ns > frame_ns // 4:  # rush no picture
                self._cap.forget()
                due_ns = now_ns + max(0, frame_ns - self._head_start.ns - self._present_ns)
        self._due_ns = self._release_ns = self._slack_end_ns = due_ns
        self._had_slack = due_ns is not None and due_ns - now_ns > (now_ns - start_ns) // 50
        # Presenting follows the wait, so its cost shifts every frame alike and needs no margin.
        shift_ns = self._present_ns + self._nudge_ns
        self.deadline_ns = None if due_ns is None else due_ns + shift_ns

    def _aim_at_refresh(
        self, display: Display, start_ns: int, cap: Fraction | None, not_before_ns: int | None
    ) -> None:
        for_next_frame = display.in_body or self._picture_first
        self._ahead_ns = round(display.period_ns) if for_next_frame else 0
        self._needed_ns = 0 if not_before_ns is None else not_before_ns - start_ns
        if not_before_ns is not None:
            not_before_ns = self._steady_ns + self._needed_ns + self._ahead_ns
        if cap is not self._capped_at[0]:  # a Fraction is slow to ask on every frame
            self._capped_at = cap, None if cap is None else times_up(1, cap)
        cap_ns = self._capped_at[1]
        self.deadline_ns = display.aim(cap_ns, not_before_ns, low_latency=self.low_latency)
        self.frame_period_ns = display.frame_ns
        self._release_ns = display.release_ns
        self._slack_end_ns = self.deadline_ns - display.margin_ns
        if self._picture_first and not display.in_body:
            self._slack_end_ns -= self._head_start.wary_ns
        if self.low_latency and for_next_frame:
            self._release_ns = self._slack_end_ns

    def end_late_start(self) -> None:
        """End a frame whose picture came before its slack."""
        self._nudge_ns, nudge_ns = 0, self._nudge_ns
        if self._slack_end_ns is not None:
            self._planned_ns = max(self._slack_end_ns, self._aimed_ns) + nudge_ns
        if self._due_ns is not None:
            ended_ns = self.latest_ns - nudge_ns
            self._cap.absorb(self._due_ns, ended_ns, overslept=self._overslept)
            if self._overslept:
                self._oversleep_ns += (ended_ns - self._due_ns - self._oversleep_ns) // 8

    def slack_ns(self) -> int | None:
        """Return how long jobs may run from now, or `None` if there is no deadline."""
        if self._slack_end_ns is None:
            return None
        slack_ns = self._slack_end_ns - self.now_ns()
        return slack_ns - min(self._overrun_ns, slack_ns // 16) if slack_ns > 0 else 0

    def waits(self, *, may_spin: bool = False) -> Iterator[int]:
        """Yield times for the clock to wait until, on its own scale, until the frame may end."""
        now_ns, until_ns = self.latest_ns, self._release_ns
        end_ns = self._slack_end_ns
        if end_ns is not None and self._aimed_ns < end_ns:  # jobs tend to overrun: stop them sooner
            self._overrun_ns -= self._overrun_ns // 256
            if now_ns > end_ns:
                self._overrun_ns += min(now_ns - end_ns, 100_000)
        if self._nudge_ns:
            until_ns = max(now_ns, now_ns if until_ns is None else until_ns) + self._nudge_ns
        if until_ns is None:
            return
        if self._in_browser:  # one more wait would be a whole animation frame
            until_ns -= self._cap.period_ns // 8
        if may_spin and self._system_clock is not None and not self._system_clock._power_saving:
            if self.display is None and not self._picture_first:
                self.woke_for_ns = until_ns - self._offset_ns
            if self.present is not None:
                self._spin_until_ns = until_ns - self._offset_ns
                until_ns -= _LAST_SPIN_NS
        stuck = waits = 0
        while now_ns < until_ns and stuck <= 2 and waits < _MOST_WAITS:
            waits += 1
            # A clock that ignores so short a wait is asked for a longer one.
            yield until_ns - self._offset_ns + (until_ns - now_ns if stuck == 2 else 0)
            before_ns, now_ns = now_ns, self.now_ns()
            stuck = stuck + 1 if now_ns == before_ns else 0
            self._overslept = True

    def steady_start(self) -> None:
        """Spin until the way from the deadline has taken as long as it does in 94% of frames."""
        due_ns, self.woke_for_ns = self.woke_for_ns, None
        assert due_ns is not None
        read_ns, way_ns = self._clock.now_ns, self._way_ns
        took_ns = read_ns() - due_ns
        most_ns = min(_LONGEST_WAY_NS, self._cap.period_ns // _WAY_PARTS)
        grows = way_ns < took_ns < most_ns
        self._way_ns = min(way_ns + way_ns // 8 + 1000 if grows else way_ns * 127 // 128, most_ns)
        while 0 <= took_ns < way_ns:
            took_ns = read_ns() - due_ns

    def flip(self) -> int:
        """Present the frame. Return how long that only waited for the display."""
        present, display = self.present, self.display
        nudge_ns, self._nudge_ns = self._nudge_ns, 0
        until_ns, self._spin_until_ns = self._spin_until_ns, None
        if until_ns is not None:
            read_ns = self._clock.now_ns
            while 0 < until_ns - (clock_ns := read_ns()) <= _LAST_SPIN_NS:
                pass
            self.latest_ns = max(self.latest_ns, clock_ns + self._offset_ns)
        start_ns = end_ns = self.latest_ns
        if present is not None:
            present()
            end_ns = self.now_ns()
            if display is None:
                self._costs.append(cost_ns := end_ns - start_ns)
                usual = cost_ns < CHEAP_NS and abs(cost_ns - self._present_ns) < _ALIKE_NS
                if not (usual and self._in_present.idle):
                    self._watch_present(start_ns, end_ns)
            elif not display.in_body:
                return self._follow(display, start_ns, end_ns)
        due_ns = self._picture_ns if self._picture_first else self._due_ns
        if due_ns is not None:
            self._judge_lateness(due_ns, start_ns - nudge_ns, end_ns - nudge_ns)
            if self.deadline_ns is None or self.deadline_ns < end_ns - self.late_ns:
                self.deadline_ns = end_ns - self.late_ns
        self._flipped_ns = end_ns
        return 0

    def _judge_lateness(self, due_ns: int, start_ns: int, end_ns: int) -> None:
        period_ns = self._cap.period_ns
        # Only what presenting took beyond its usual time was a hold-up.
        ended_ns = end_ns - self._present_ns if end_ns - start_ns > self._present_ns else start_ns
        self.late_ns = ended_ns - due_ns if ended_ns > due_ns else 0
        if self._present_ns > period_ns // 4:
            # This may be a display that is not yet plain, and frames that keep pace are on time.
            self.late_ns = min(self.late_ns, max(0, end_ns - self._flipped_ns - period_ns))
        if not self._picture_first:
            overslept = self._overslept and ended_ns - start_ns <= period_ns // 4
            self._cap.absorb(due_ns, ended_ns, overslept=overslept)

    def _forget_display(self) -> None:
        self.display: Display | None = None
        self._in_present, self._in_body = Detector(), Detector()
        self._nudge_ns = self._body_nudge_ns = 0
        self._costs: deque[int] = deque(maxlen=3)
        self._present_ns = 0

    def _follow(self, display: Display, start_ns: int, end_ns: int) -> int:
        if not display.see(start_ns, end_ns):
            self._forget_display()
        self.late_ns = display.late_ns
        return display.blocked_ns

    def _watch_present(self, start_ns: int, end_ns: int) -> None:
        self._present_ns = sorted(self._costs)[(len(self._costs) - 1) // 2]
        sighting = self._in_present.see(start_ns, end_ns, suspect=True)
        self._nudge_ns = self._in_present.nudge_ns
        if sighting is not None:
            self.display = Display(sighting, in_body=False)
            self._cap.forget()

    def _watch_body(self, start_ns: int, end_ns: int) -> None:
        """The game may flip by itself, or its driver may block in the next drawing call."""
        display, self._body_nudge_ns = self.display, 0
        if display is not None:
            if display.in_body:
                self.hidden_wait_ns = self._follow(display, start_ns, end_ns)
            return
        if self._present_ns >= CHEAP_NS:
            return
        # Every game's own code takes time, so it is suspect only if it lasts just a refresh.
        suspect = is_usual_refresh(end_ns - start_ns) or (
            not self._had_slack and is_usual_refresh(end_ns - self._aimed_ns)
        )
        sighting = self._in_body.see(start_ns, end_ns, suspect=suspect)
        if sighting is not None and sighting.period_ns < LONGEST_USUAL_REFRESH_NS:
            self.display, self._nudge_ns = Display(sighting, in_body=True), 0
            self._cap.forget()
        elif self._in_body.nudge_ns and getattr(self._clock, "refresh_rate", True) is not None:
            # A fake clock with no display stays exact.
            self._nudge_ns = self._body_nudge_ns = self._in_body.nudge_ns

    def _snap(self, display: Display, now_ns: int) -> int:
        """Return the time since the last frame as whole refreshes, and bleed off what is left."""
        period_ns = display.period_ns
        if self._ahead_ns and display.target_ns is not None:
            now_ns = display.target_ns - self._ahead_ns  # jobs move the start, not the picture
        owed_ns = now_ns - self._steady_ns
        whole_ns = round(round(owed_ns / period_ns) * period_ns)
        left_ns = owed_ns - whole_ns
        snaps = whole_ns > 0 and 1000 < abs(left_ns) < period_ns / 4
        steady_ns = whole_ns + left_ns // 32 if snaps else max(0, owed_ns)
        needed_ns, self._needed_ns = self._needed_ns, 0
        if steady_ns < needed_ns < owed_ns + period_ns / 4:
            return needed_ns  # a frame that waited for a tick must get it
        return steady_ns
