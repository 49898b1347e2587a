"""The main loop. Start reading here, and go on with `_colony.py`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pygame

from evenframe import Clock, Loop
from evenframe.demo._colony import TICK_RATE
from evenframe.demo._controls import Controls
from evenframe.demo._recipe import Recipe
from evenframe.demo._report import Report
from evenframe.demo._view import View


class Game:
    """A colony on a loop, with a view of it and the player's controls."""

    def __init__(
        self,
        screen: pygame.Surface,
        recipe: Recipe,
        *,
        fps: float = 60,
        unpaced: bool = False,
        clock: Clock | None = None,
    ) -> None:
        self.loop = Loop(
            TICK_RATE,
            max_fps=fps,
            mode="unpaced" if unpaced else "interpolated",
            present=pygame.display.flip,
            clock=clock,
            seed=recipe.seed,
        )
        self.loop.collect_garbage = True
        self.colony = recipe.build(self.loop)
        self.view = View(screen, self.loop, self.colony)
        self._controls = Controls(self.loop, self.view.camera)
        self._report = Report(self.loop, self.colony)
        self._fps = fps
        self.view.draw(1.0)  # the first drawing is the slowest, so it is not left to a frame

    def run(self) -> dict[str, Any]:
        """Play until the loop is stopped or Ctrl-C is pressed, and return the report."""
        loop, colony, usual_clock = self.loop, self.colony, pygame.Clock()
        with _loaded_objects_frozen(), suppress(KeyboardInterrupt):
            self._report.start()
            for frame in loop:
                self._controls.update(frame.dt)
                for tick in frame.ticks():  # each also runs the colony's crowds, and delivers paths
                    colony.obey(tick.inputs)
                self.view.draw(frame.alpha)
                if colony.naive and loop.mode != "unpaced":
                    loop.max_fps = None  # leaves plain fixed ticks, for pygame's clock to pace
                    frame.finish()
                    usual_clock.tick(self._fps)
                    self._report.frame_shown(period=1 / self._fps)
                else:
                    loop.max_fps = self._fps
                    frame.finish()  # searches for paths until the deadline, and then flips
                    self._report.frame_shown()
        return self._report.figures()


@contextmanager
def _loaded_objects_frozen() -> Iterator[None]:
    """Hide what is loaded from the garbage collector, which would take a frame to go through it."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
