"""Fast-forwarding a replay: ticks that run without real time having made them due."""

from evenframe._loop.framer import Framer

_FRAME_NS = 100_000_000  # so that the window still answers, and drawing costs next to nothing


class Skipper:
    """Overrules the stepper up to a target tick."""

    def __init__(self, framer: Framer) -> None:
        self._framer = framer
        self._target = 0
        self._arrived_in: int | None = None  # the frame, which is to show the target and no more
        self.active = False

    def aim(self, tick: int) -> None:
        """Set the target."""
        self._target, self.active = tick, tick > self._framer.ticker.engine.number

    def lets_run(self, due: bool) -> bool:
        """Whether a tick is to run now."""
        framer = self._framer
        frame = framer.frame
        assert frame is not None
        if not self.active:
            return due and frame.number != self._arrived_in
        return not frame._ticks or framer.pacer.now_ns() - frame._start_ns < _FRAME_NS

    def opened(self) -> None:
        """A tick begins. A skipped one uses up no step that the viewer has asked for."""
        stepper = self._framer.stepper
        stepper.steps += self.active and stepper.paused

    def closed(self, number: int) -> None:
        """A tick has ended. A skipped one leaves no time owed, either way."""
        if self.active:
            stepper, frame = self._framer.stepper, self._framer.frame
            stepper._ready = stepper._backlog = 0
            if number >= self._target:
                self.active, self._arrived_in = False, None if frame is None else frame.number
