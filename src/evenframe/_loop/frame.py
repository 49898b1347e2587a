"""`Frame`, which a loop hands to the game for each picture."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evenframe import _checks as checks
from evenframe._sim.tick import Tick
from evenframe._time.exact import NS

if TYPE_CHECKING:
    from evenframe._loop.runner import Runner


class Frame:
    """One picture. Take its ticks, then draw.

    >>> from evenframe import Loop
    >>> frame = Loop(tick_rate=10).advance(seconds=0.25)
    >>> [tick.number for tick in frame.ticks()], frame.alpha
    ([1, 2], 0.5)
    """

    __slots__ = ("_alpha", "_dt_ns", "_number", "_runner")

    def __init__(self, runner: Runner, number: int, dt_ns: int) -> None:
        self._runner = runner
        self._number = number
        self._dt_ns = dt_ns
        self._alpha: float | None = None  # fixed once the frame has finished

    @property
    def number(self) -> int:
        """Counted from 1."""
        return self._number

    @property
    def dt(self) -> float:
        """Real seconds since the frame before began, whatever the speed or pause. 0 at first."""
        return self._dt_ns / NS

    @property
    def alpha(self) -> float:
        """Where to draw between the last two ticks, from 0 to 1. Read it after taking the ticks."""
        return self._runner.alpha if self._alpha is None else self._alpha

    @property
    def should_draw(self) -> bool:
        """`True`, unless `loop.draw_on_demand` is set and nobody has called `loop.redraw()`."""
        return self._runner.screen.should_draw()

    def ticks(self) -> Iterator[Tick]:
        """Yield the ticks that are due: none, one or several. Those not taken stay owed."""
        if self._alpha is not None:
            raise RuntimeError("this frame has finished: take its ticks before frame.finish()")
        return self._runner.ticks(self)

    def finish(self, seconds: float | None = None) -> None:
        """Run the jobs, wait for the deadline, and present. Finishing twice does no harm.

        The loop calls this itself. Call it to choose the moment, or to give the jobs `seconds`
        in place of the slack. After `advance` it never waits. Under `async for`, where it may not
        block, the finishing is left until the next frame is asked for.
        """
        length_ns = None if seconds is None else checks.duration_ns("seconds", seconds)
        if self._alpha is None:
            self._runner.finish(self, length_ns)

    def __repr__(self) -> str:
        return f"<Frame {self._number}>"
