"""The main loop. Start reading here, and go on with `_colony.py`."""

from contextlib import suppress
from typing import Any

import pygame

from evenframe import Frame, TimeSource
from evenframe.demo._camera import SCREEN
from evenframe.demo._colony import TICK_RATE
from evenframe.demo._controls import Controls
from evenframe.demo._recipe import Recipe
from evenframe.demo._report import Report
from evenframe.demo._view import View
from evenframe.hosts.pygame import PygameLoop
from evenframe.profiling import Profiler, draw_overlay

_OVERLAY_AT = (SCREEN[0] - 308, 12)


class Game:
    """A colony on a loop, with a view of it and the player's controls."""

    def __init__(
        self,
        screen: pygame.Surface,
        recipe: Recipe,
        *,
        fps: float = 60,
        unpaced: bool = False,
        replaying: bool = False,
        clock: TimeSource | None = None,
    ) -> None:
        self.loop = PygameLoop(
            TICK_RATE,
            max_fps=fps,
            unfocused_fps=None,  # it is there to be watched
            mode="unpaced" if unpaced else "interpolated",
            clock=clock,
            seed=recipe.seed,
        )
        self.loop.collect_garbage = True  # in slack, and not wherever it falls due
        self.colony = recipe.build(self.loop)
        self.view = View(screen, self.loop, self.colony)
        self.view.hud.note = "replay" if replaying else ""
        self.profiler = Profiler(self.loop)
        self._controls = Controls(self.loop, self.view.camera, self.colony, replaying=replaying)
        self._report = Report(self.loop, self.colony)
        self._screen = screen
        self._fps = fps
        self._usual_clock = pygame.Clock()
        self.view.draw(1.0)  # the first drawing is the slowest, so it is not left to a frame

    def run(self) -> dict[str, Any]:
        """Play until the loop is stopped or Ctrl-C is pressed, and return the report."""
        with self.profiler, suppress(KeyboardInterrupt):
            draw_overlay(self.loop, self._screen, _OVERLAY_AT)  # loads its font
            for frame in self.loop:
                self.play(frame)
                draw_overlay(self.loop, self._screen, _OVERLAY_AT)
                self._finish(frame)
        return self._report.figures(self.profiler)

    def play(self, frame: Frame) -> None:
        """Do the game's own part of a frame."""
        self._controls.update(frame.dt)
        for tick in frame.ticks():  # each has delivered finished paths, and run the crowds
            self.colony.obey(tick.inputs)
        self.view.draw(frame.alpha)

    def _finish(self, frame: Frame) -> None:
        """Only a game that compares two loops needs this: the loop finishes frames by itself."""
        usual = self.colony.naive and self.loop.mode != "unpaced"
        cap = None if usual else self._fps  # with no cap, plain fixed ticks are all that is left
        if self.loop.max_fps != cap:
            self.loop.max_fps = cap
        frame.finish()  # searches for paths until the deadline, if there is one, and then flips
        if usual:
            with self.profiler.span("Clock.tick"):
                self._usual_clock.tick(self._fps)
        self._report.frame_shown(period=1 / self._fps if usual else None)
