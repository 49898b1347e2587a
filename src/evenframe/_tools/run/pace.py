"""The functions by which a game shows its frames and waits for the next one."""

import importlib
import math
import time
from typing import Any, Self

from evenframe import SystemClock
from evenframe._tools.run.frames import Frames
from evenframe._tools.run.patching import Function, put_all, real_pygame, replace, when_imported
from evenframe._tools.run.profile import Profile
from evenframe._tools.run.tape import Tape


def install_clock(frames: Frames, tape: Tape, pacer: Profile | None) -> None:
    """Give the game an exact `Clock`. A `pacer` does the waiting at the end of a frame."""
    exact: list[Any] = []

    class Clock:
        """`pygame.time.Clock`, at exactly the rate that is asked for."""

        __exact: Any
        __time_ms = __waited_ms = 0

        def __new__(cls, *args: Any, **options: Any) -> Self:
            self = super().__new__(cls)  # a subclass need not call `__init__`
            real_pygame.time.Clock()  # starts SDL's timer
            self.__exact = exact[0](clock=SystemClock())
            return self

        def tick(self, framerate: float = 0) -> int:
            rate = framerate if math.isfinite(framerate) and framerate > 0 else 0
            ended = frames.tick(self, rate)
            paced = ended and pacer is not None
            self.__waited_ms = pacer.waited_ms if pacer and paced else 0

            def wait() -> Any:
                time_ms = self.__exact.tick(0 if paced else rate)
                return max(1, time_ms) if paced and 0 < rate <= 1000 else time_ms

            self.__time_ms = frames.rest(lambda: tape.ask("Clock.tick", wait))
            return self.get_time()

        tick_busy_loop = tick

        def get_time(self) -> int:
            return self.__time_ms

        def get_rawtime(self) -> Any:
            worked_ms = max(0, self.__exact.get_rawtime() - self.__waited_ms)
            return tape.ask("Clock.get_rawtime", lambda: worked_ms)

        def get_fps(self) -> Any:
            return tape.ask("Clock.get_fps", self.__exact.get_fps)

        def __repr__(self) -> str:
            return f"<Clock(fps={self.get_fps():.2f})>"

    Clock.__module__, Clock.__qualname__ = "pygame.time", "Clock"

    def on_pygame(pygame: Any) -> None:
        put_all(pygame.time.Clock, Clock)
        importlib.import_module("evenframe.hosts.pygame")  # unless that is what imports pygame

    def on_host(host: Any) -> None:
        exact.append(host.Clock)
        if frames.parts:  # for a game that has taken the first step of porting
            host.Clock = Clock

    when_imported("pygame", on_pygame)
    when_imported("evenframe.hosts.pygame", on_host)


def install_waits(frames: Frames, tape: Tape, *, overlay: bool) -> None:
    """Follow the game's waits and flips. In a replay it does not really wait."""
    on_gpu = False
    surfaces: dict[int, Any] = {}  # of each `pygame.Window`

    def sleep(real: Function, seconds: float) -> None:
        frames.listen()
        skips = tape.playing and tape.serves_caller() and seconds >= 0
        frames.rest(lambda: None if skips else real(seconds))

    def delay(real: Function, milliseconds: int) -> Any:
        frames.listen()
        return frames.rest(lambda: tape.ask("time.wait", lambda: real(milliseconds)))

    def set_mode(real: Function, *args: Any, **options: Any) -> Any:
        nonlocal on_gpu
        surface, flags = real(*args, **options), args[1] if args[1:] else options.get("flags", 0)
        # The surface's own flags also say OPENGL where only SDL uses it, as on X11.
        on_gpu = bool(flags & real_pygame.OPENGL)
        return surface

    def flip(real: Function, *args: Any, **options: Any) -> Any:
        screen = None if on_gpu else real_pygame.display.get_surface()
        # The overlay lies outside the game's own dirty rectangles.
        return frames.show(screen, real if overlay else lambda: real(*args, **options))

    def get_surface(real: Function, window: Any) -> Any:
        surfaces[window.id] = real(window)
        return surfaces[window.id]

    def flip_window(real: Function, window: Any) -> Any:
        return frames.show(surfaces.get(window.id), lambda: real(window))

    def present(real: Function, renderer: Any) -> Any:
        return frames.show(None, lambda: real(renderer))

    def on_pygame(pygame: Any) -> None:
        replace(pygame.time, "wait delay", delay)
        replace(pygame.display, "set_mode", set_mode)
        replace(pygame.display, "flip update", flip)
        replace(getattr(pygame, "Window", None), "get_surface", get_surface)
        replace(getattr(pygame, "Window", None), "flip", flip_window)

    replace(time, "sleep", sleep, game_only=True)
    when_imported("pygame", on_pygame)
    when_imported("pygame._sdl2.video", lambda video: replace(video.Renderer, "present", present))
