"""`Screen`: whether a frame is drawn and shown."""

from collections.abc import Callable


class Screen:
    """Every frame is, unless the game draws on demand. Then each `loop.redraw()` gets one."""

    def __init__(self) -> None:
        self.present: Callable[[], object] | None = None
        self.on_demand = False
        self.redraw = True
        """Whether a picture has been asked for, and no frame has taken that up yet."""
        self.answer: bool | None = None
        """What this frame was told, once it has asked. Each frame begins with `None`."""

    def should_draw(self) -> bool:
        """Whether this frame is drawn. A request that comes after a yes is for the next frame."""
        if not self.answer:
            self.answer = self.redraw or not self.on_demand
            self.redraw = self.redraw and not self.answer
        return self.answer

    def presenter(self) -> Callable[[], object] | None:
        """Return the function that shows this frame, if it has a picture."""
        if self.answer is None and (self.on_demand or self.redraw):  # the game has not asked
            self.should_draw()
        return None if self.answer is False else self.present
