"""`Frame` and `Tick`, the two things that a loop hands to the game."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evenframe._base import checks
from evenframe._base.exact import NS

if TYPE_CHECKING:
    from evenframe._loop.framer import Framer


@dataclass(frozen=True, slots=True)
class Tick:
    """One step of the simulation."""

    number: int
    """Counted from 1."""
    dt: float
    """Its length in game seconds. The same on every tick, except in the variable mode.

    There it can be 0, as in the first frame of a run.
    """
    inputs: tuple[Any, ...]
    """The values pushed since the tick before, in order. Networked: all, in player order."""
    player_inputs: tuple[tuple[Any, ...], ...]
    """Each player's values. There is one player unless the game is networked."""
    resimulating: bool
    """Whether this tick has run before, and runs again after a rollback."""


class Frame:
    """One picture. Take its ticks, then draw.

    >>> from evenframe import Loop
    >>> frame = Loop(tick_rate=10).advance(seconds=0.25)
    >>> [tick.number for tick in frame.ticks()], frame.alpha
    ([1, 2], 0.5)
    """

    __slots__ = ("_alpha", "_dt_ns", "_framer", "_number", "_start_ns", "_tick_ns", "_ticks")

    def __init__(self, framer: Framer, number: int, start_ns: int, dt_ns: int) -> None:
        self._framer = framer
        self._number = number
        self._start_ns = start_ns
        self._dt_ns = dt_ns
        self._ticks = self._tick_ns = 0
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
        return self._framer.stepper.alpha if self._alpha is None else self._alpha

    @property
    def should_draw(self) -> bool:
        """`True`, unless `loop.draw_on_demand` is set and nobody has called `loop.redraw()`."""
        return self._framer.should_draw

    def ticks(self) -> Iterator[Tick]:
        """Yield the ticks that are due: none, one or several. Those not taken stay owed."""
        if self._alpha is not None:
            raise RuntimeError("this frame has finished: take its ticks before frame.finish()")
        return self._framer.ticks(self)

    def finish(self, seconds: float | None = None) -> None:
        """Run the jobs, wait for the deadline, and present. Finishing twice does no harm.

        The loop calls this itself. Call it to choose the moment, or to give the jobs `seconds`
        in place of the slack. After `advance` it never waits. Under `async for`, where it may not
        block, the finishing is left until the next frame is asked for.
        """
        length_ns = None if seconds is None else checks.duration_ns("seconds", seconds)
        if self._alpha is None:
            self._framer.finish(self, length_ns)

    def __repr__(self) -> str:
        return f"<Frame {self._number}>"
