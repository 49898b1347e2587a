"""The main loop. Start reading here, and go on with `_colony.py`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pygame

from evenframe import Frame, TimeSource
from evenframe.demo import SAVE_FILE
from evenframe.demo._camera import SCREEN
from evenframe.demo._colony import TICK_RATE
from evenframe.demo._comparison import Comparison
from evenframe.demo._controls import DemoControls
from evenframe.demo._quicksave import QuickSave
from evenframe.demo._recipe import Recipe
from evenframe.demo._report import DemoReport
from evenframe.demo._timeline import SeekBar
from evenframe.demo._view import View
from evenframe.hosts.pygame import PygameLoop
from evenframe.profiling import Profiler, draw_overlay
from evenframe.replay import Playback

_OVERLAY_AT = (SCREEN[0] - 308, 12)


class DemoGame:
    """A colony on a loop, with a view of it and the player's controls."""

    def __init__(
        self,
        screen: pygame.Surface,
        recipe: Recipe,
        *,
        fps: float = 60,
        unpaced: bool = False,
        recording: bool = False,
        replaying: bool = False,
        save_file: Path = Path(SAVE_FILE),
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
        self.view = View(screen, self.loop, self.colony.grid, replaying=replaying)
        self.profiler = Profiler(self.loop)
        self.comparison = Comparison()
        self._controls = DemoControls(self.loop, self.view.camera, replaying=replaying)
        self._report = DemoReport(self.loop)
        self._quick_save = QuickSave(self.loop, save_file, self.view.hud)
        self._may_load = not recording and not replaying
        self._timeline: SeekBar | None = None
        self._screen = screen
        self._fps = fps
        self._usual_clock = pygame.Clock()
        self.view.draw(self.colony, 1.0)  # the first is the slowest, so no frame pays for it

    def show_timeline(self, playback: Playback) -> None:
        """Let the viewer move about in the recording that is playing."""
        self._timeline = SeekBar(self.loop, playback, self.view.hud)

    def run(self) -> dict[str, Any]:
        """Play until the loop is stopped or Ctrl-C is pressed, and return the report."""
        with self.profiler, suppress(KeyboardInterrupt):
            draw_overlay(self.loop, self._screen, _OVERLAY_AT)  # loads its font
            for frame in self.loop:
                self.play(frame)
                draw_overlay(self.loop, self._screen, _OVERLAY_AT)
                self._finish(frame)
        return self._report.figures(self.colony, self.profiler)

    def play(self, frame: Frame) -> None:
        """Do the game's own part of a frame."""
        events = [event for event in pygame.event.get() if not self._handle(event)]
        self._controls.update(events, frame.dt, self.colony.look)
        if self._timeline is not None:
            self._timeline.update(frame.dt)
        for tick in frame.ticks():  # each has delivered finished paths, and run the crowds
            self.colony.obey(tick.inputs)
        self.view.draw(self.colony, frame.alpha)
        if self._timeline is not None:
            self._timeline.draw(self._screen)
        else:  # N does nothing in a replay
            self.comparison.draw(self._screen, self.colony.naive)

    def _handle(self, event: pygame.Event) -> bool:
        """Save, load or seek, which is done between ticks. Return whether the event is used up."""
        key = event.key if event.type == pygame.KEYDOWN else None
        if key == pygame.K_F5:
            self._quick_save.save(self.colony)
        elif key == pygame.K_F9 and not self._may_load:
            self.view.hud.say("A save cannot be loaded with --record or --replay")
        elif key == pygame.K_F9:
            if (loaded := self._quick_save.load(self.colony)) is not self.colony:
                self.colony = loaded
                self._controls.look_from(loaded.look)
        else:
            return self._timeline is not None and self._timeline.handle(event)
        return True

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
        seconds = self._report.frame_shown(self.colony, period=1 / self._fps if usual else None)
        if not self.loop.paused:
            self.comparison.count(self.colony.naive, seconds)
