"""Fast-forwarding a replay: ticks that run without real time having made them due."""

from evenframe._loop.loop import Loop

_FRAME_NS = 100_000_000  # so that the window still answers, and drawing costs next to nothing


class Skipper:
    """Lets ticks run early, up to a target."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self.target = -1
        self.active = False
        self._arrived_in: int | None = None  # the frame, which is to show the target and no more

    def aim(self, target: int, played: int) -> None:
        """Set the target, which counts the recording's ticks as `played` does."""
        self.target, self.active = target, target > played

    def lets_run(self, due: bool) -> bool:
        """Whether a tick is to run now."""
        if not self.active:
            return due and self._loop._runner.frame_time()[0] != self._arrived_in
        return self._loop._runner.may_hurry(_FRAME_NS)

    def closed(self, played: int) -> None:
        """A tick has ended."""
        if self.active and played >= self.target:
            self.active, self._arrived_in = False, self._loop._runner.frame_time()[0]
