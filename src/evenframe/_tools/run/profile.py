"""`--profile`: a `Profiler` on the game's own loops, or on one that follows the game's frames."""

import os
from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

from evenframe import Frame, Loop, SystemClock
from evenframe._tools.run.files.uses import unwatched
from evenframe._tools.run.frames import FrameFollower
from evenframe._tools.run.options import RunOptions
from evenframe._tools.run.output import say, write
from evenframe._tools.run.patching import Function, replace, when_imported
from evenframe.profiling import Profiler, draw_overlay

# A profiler looks for unconverted images when it is stopped. At the game's end they may be gone.
_LOOK_AT_IMAGES = (50, 500, 5000)  # frames
_MOST_LOOPS = 16  # a game may make one for each level, or a server one for each match


class Profile(FrameFollower):
    """Unless the game has a loop of its own, or is a replay, this is what waits in each frame."""

    def __init__(self, options: RunOptions) -> None:
        self._overlay, self._paces = options.overlay, options.play is None
        self._trace = options.trace and os.path.abspath(options.trace)
        self._loop = Loop(max_fps=None, max_ticks_per_frame=1)  # as in the game itself
        self._profiler = Profiler(self._loop)
        self._frames: Iterator[Frame] | None = None
        self._watching = False
        self.waited_ms = self._count = 0
        self._games: list[tuple[Loop, Profiler]] = []
        self._images: WeakSet[Any] = WeakSet()
        when_imported("pygame", lambda pygame: replace(pygame.image, "load", self._load))
        replace(Loop, "__init__", self._watch)
        self._covered: Any = None  # the overlay's place
        self._beneath: tuple[Any, Any] | None = None

    def _load(self, real: Function, *args: Any, **options: Any) -> Any:
        self._images.add(image := real(*args, **options))
        return image

    def _watch(self, real: Function, loop: Loop, *args: Any, **options: Any) -> None:
        """Profile a loop that the game makes."""
        real(loop, *args, **options)
        if not isinstance(loop.clock, SystemClock):  # a test's or a lab's
            return
        if len(self._games) >= _MOST_LOOPS:
            least = min(self._games, key=lambda game: game[1].frame_count)
            least[1].stop()
            self._games.remove(least)
        self._games.append((loop, Profiler(loop).start()))

    def _running_game(self) -> Loop | None:
        running = (
            loop for loop, _ in reversed(self._games) if not loop.stopped and loop.stats().frames
        )
        return next(running, None)

    def frame_ended(self, rate: float) -> None:
        self._count += 1
        if self._count in _LOOK_AT_IMAGES:
            images = list(self._images)  # it cannot see those that only a local variable has
            self.look_away()
            del images
        if not rate and self._running_game() is not None:
            self.look_away()
            return
        if (wanted := rate if rate and self._paces else None) != self._loop.max_fps:
            self._loop.max_fps, self._loop.tick_rate = wanted, wanted or 60
        if self._frames is None:
            self._frames = iter(self._loop)
            next(self._frames)
        began_ns = self._loop.clock.now_ns()
        for _ in next(self._frames).ticks():  # from which the overlay has the game's speed
            pass
        self.waited_ms = (self._loop.clock.now_ns() - began_ns) // 1_000_000
        if not self._watching:
            self._watching = True
            self._profiler.start()

    def resting(self, *, for_player: bool) -> None:
        if for_player:
            self.look_away()

    def look_away(self) -> None:
        """Leave out this frame, whose length is up to a person."""
        if self._watching:
            self._watching = False
            self._profiler.stop()

    def showing(self, surface: Any) -> None:
        if not self._overlay or surface is None:
            return
        loop = self._running_game() if self._games else None
        if loop is not None or self._watching:
            # The game may read its screen, or draw only what has changed.
            area = self._covered or surface.get_rect()
            self._beneath = surface, surface.subsurface(area.clip(surface.get_rect())).copy()
            drawn = draw_overlay(loop or self._loop, surface)
            self._covered = drawn.union((0, 0, 1, 1)) if drawn else None

    def shown(self) -> None:
        if self._beneath is not None:
            (surface, picture), self._beneath = self._beneath, None
            surface.blit(picture, (0, 0))

    def close(self) -> None:
        """Print what was found, and save the trace of the loop that ran most."""
        profilers = [self._profiler, *(profiler for _, profiler in self._games)]
        for profiler in profilers:
            profiler.stop()
        used = [profiler for profiler in profilers if profiler.frame_count]
        if not used:
            say("there is nothing to profile: the game showed no frames and ran no Loop")
        for profiler in used:
            write("\n" + profiler._summary(has_parts=profiler is not self._profiler))
        if self._trace and used:
            longest = max(used, key=lambda profiler: profiler.frame_count)
            try:
                with unwatched():
                    longest.save_trace(self._trace)
            except OSError as error:
                say(f"--trace {self._trace}: {error.strerror}")
            else:
                say(f"saved {self._trace}, which ui.perfetto.dev opens")
