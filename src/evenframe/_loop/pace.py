"""`Pace`: how much game time each frame is owed, and when the frame ends."""

from collections.abc import Callable, Iterable
from fractions import Fraction

from evenframe._state.hooks import Hooks, SpanKind
from evenframe._time.clock import TimeSource
from evenframe._time.exact import NS
from evenframe._time.pacer import Pacer
from evenframe._time.stepper import Stepper


class Pace:
    """Joins the stepper, which turns real time into due ticks, to the pacer, which sets deadlines.

    A frame calls `begin_frame`, `set_deadline`, `waits` and `show`, in that order. Their times
    are the pacer's, which never run backwards.
    """

    def __init__(self, stepper: Stepper, clock: TimeSource, hooks: Hooks) -> None:
        self.stepper, self.pacer, self._hooks = stepper, Pacer(clock, None), hooks
        self.speed = stepper.speed
        self.cap_ns: Fraction | None = None
        """The shortest frame that `max_fps` allows."""
        # The cap as a whole number, and the one under which the last frame has waited.
        self._whole_cap_ns = self._waited_cap_ns = 0

        self.paced = False
        """Whether this frame waits at its end. An engine's frames and unpaced ones do not."""
        self.picture_first = False
        """Whether its picture comes before its slack, for low latency."""
        self.start_ns = self.finish_ns = self.show_ns = self.blocked_ns = 0
        """When it began, when the game was done with it, and when presenting began. And the part
        of presenting that only waited for the display."""
        self.slack_ns: int | None = None
        """The time that it had left for jobs. It is measured only for observers."""
        self._idle_ns = 0  # when the latest wait began

    def set_cap(self, max_fps: Fraction | None) -> None:
        """Set the most frames in a second."""
        self.cap_ns = None if max_fps is None else NS / max_fps
        self._whole_cap_ns = int(self.cap_ns or 0)

    def pause(self, paused: bool) -> None:
        """Begin or end the pause."""
        if paused != self.stepper.paused:
            self.pacer.note_pause(paused=paused)
        self.stepper.pause(paused)

    def begin_frame(self, start_ns: int, elapsed_ns: int) -> None:
        """Owe the game the time that has passed since the last frame began."""
        stepper, decisions = self.stepper, self._hooks.decisions
        self.start_ns = start_ns
        if stepper.hosted:
            self._adopt_settings()
        elif self.pacer.paused_ns:
            elapsed_ns = self.pacer.take_out_pause(elapsed_ns, stepper.wait_ns() or 0)
        if decisions is not None:
            elapsed_ns = decisions.owed_ns(elapsed_ns, self._waited_cap_ns)
        stepper.scripted = decisions is not None and decisions.replaying
        stepper.add(elapsed_ns, self._waited_cap_ns)

    def bank_frame(self) -> None:
        """Owe the game this frame's time already, since an error is about to end the run.

        Time between runs does not count, so a game that failed in every frame would stand still.
        """
        if self.paced:
            self.stepper.add(self.pacer.begin()[2], self._waited_cap_ns)
            self.stepper.asked = True

    def set_deadline(self, present: Callable[[], object] | None) -> None:
        """Fix when this frame's picture is shown, now that the game has drawn it."""
        stepper, pacer = self.stepper, self.pacer
        self.paced = paced = not stepper.hosted and (stepper.is_paced or stepper.paused)
        self.picture_first = paced and pacer.low_latency and present is not None
        if present is not pacer.present:
            pacer.set_present(present)
        self.finish_ns = pacer.now_ns()
        if self.picture_first:
            pacer.aim_picture(self.start_ns, paused=stepper.paused)
        elif paced:
            self.aim(self.start_ns)
        self.slack_ns = pacer.slack_ns() if paced and self._hooks.observers else None

    def aim(self, start_ns: int) -> None:
        """Fix the end of the frame that began at a time."""
        stepper = self.stepper
        changed = self.speed is not stepper.speed or self._waited_cap_ns != self._whole_cap_ns
        if changed or self._hooks.source is not None:
            self._adopt_settings()
        if stepper.waits_for_ticks:  # in this mode, a frame also waits until its tick is due
            wait_ns = stepper.wait_ns()
            not_before_ns = None if wait_ns is None else start_ns + wait_ns
            self.pacer.aim(stepper.period_ns(self.cap_ns), not_before_ns)
        else:
            self.pacer.aim(self.cap_ns)

    def _adopt_settings(self) -> None:
        """Take up a new speed or cap.

        That is done just before a wait, so a frame's time counts as it did when it was planned.
        """
        source = self._hooks.source
        speed = self.speed if source is None else self.speed * source.pace
        if speed is not self.stepper.speed:
            self.stepper.set_speed(speed)
        self._waited_cap_ns = self._whole_cap_ns

    def waits(self, *, may_spin: bool) -> Iterable[int]:
        """Return the times that the driver must wait until, one after the other."""
        self._idle_ns = self.pacer.latest_ns
        return (
            self.pacer.waits(may_spin=may_spin and not self._hooks.observers) if self.paced else ()
        )

    def show(self) -> None:
        """Present the picture, once the waits are over."""
        pacer = self.pacer
        self.show_ns, self.blocked_ns = pacer.latest_ns, 0
        if self.paced:
            if self._hooks.observers:
                self.span("wait", None, self._idle_ns, self.show_ns)
            self.blocked_ns = pacer.flip()
        elif pacer.present is not None:
            pacer.present()
            pacer.now_ns()

    def end_late_wait(self) -> None:
        """End a frame whose picture came first, once its second waits are over."""
        if self._hooks.observers:
            self.span("wait", None, self._idle_ns, self.pacer.latest_ns)
        self.pacer.end_late_start()

    def span(self, kind: SpanKind, subject: object, start_ns: int, end_ns: int) -> None:
        """Tell the observers of a span. They go by the clock itself, as tasks and jobs do."""
        ahead_ns = self.pacer.jumped_ns
        self._hooks.span(kind, subject, start_ns - ahead_ns, end_ns - ahead_ns)
