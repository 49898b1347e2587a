"""The functions by which a game shows its frames and waits for the next one."""

from __future__ import annotations

import functools
import importlib
import math
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from evenframe import SystemClock
from evenframe._tools.run.frames import Frames
from evenframe._tools.run.patching import Function, is_game, replace, when_imported

if TYPE_CHECKING:
    from evenframe._tools.run.profile import Profile
    from evenframe._tools.run.tape import Tape


def install_clock(frames: Frames, tape: Tape | None, pacer: Profile | None) -> None:
    """Give the game an exact `Clock`. A `pacer` does the waiting at the end of a frame."""

    def ask(question: str, read: Callable[[], Any]) -> Any:
        return read() if tape is None else tape.ask(question, read)

    exact: list[Any] = []
    theirs: list[Any] = []

    class Clock:
        """`pygame.time.Clock`, at exactly the rate that is asked for."""

        def __new__(cls, *args: Any, **options: Any) -> Clock:
            self = super().__new__(cls)  # a subclass need not call `__init__`
            theirs[0]()  # starts SDL's timer
            self.__exact = exact[0](clock=SystemClock())
            self.__time_ms = self.__waited_ms = 0
            return self

        __exact: Any
        __time_ms: int
        __waited_ms: int

        def tick(self, framerate: float = 0) -> int:
            rate = framerate if math.isfinite(framerate) and framerate > 0 else 0
            ended = frames.tick(self, rate)
            paced = ended and pacer is not None
            self.__waited_ms = pacer.waited_ms if pacer and paced else 0

            def wait() -> Any:
                time_ms = self.__exact.tick(0 if paced else rate)
                return max(1, time_ms) if paced and 0 < rate <= 1000 else time_ms

            self.__time_ms = frames.rest(lambda: ask("Clock.tick", wait))
            return self.get_time()

        tick_busy_loop = tick

        def get_time(self) -> int:
            return self.__time_ms

        def get_rawtime(self) -> Any:
            return ask(
                "Clock.get_rawtime", lambda: max(0, self.__exact.get_rawtime() - self.__waited_ms)
            )

        def get_fps(self) -> Any:
            return ask("Clock.get_fps", self.__exact.get_fps)

        def __repr__(self) -> str:
            return f"<Clock(fps={self.get_fps():.2f})>"

    Clock.__module__, Clock.__qualname__ = "pygame.time", "Clock"

    def on_pygame(pygame: Any) -> None:
        theirs.append(pygame.time.Clock)
        pygame.time.Clock = Clock
        if hasattr(pygame, "Clock"):
            pygame.Clock = Clock
        importlib.import_module("evenframe.hosts.pygame")  # unless that is what imports pygame

    def on_host(host: Any) -> None:
        exact.append(host.Clock)
        if frames.parts:  # for a game that has taken the first step of porting
            host.Clock = Clock

    when_imported("pygame", on_pygame)
    when_imported("evenframe.hosts.pygame", on_host)


def install_waits(frames: Frames, tape: Tape | None, *, overlay: bool) -> None:
    """Follow the game's waits and flips. In a replay it does not really wait."""

    def sleep(real: Function) -> Function:
        def wait(seconds: float) -> None:
            if not is_game(sys._getframe(1)):
                real(seconds)
                return
            frames.listen()
            skips = tape is not None and tape.playing and tape.serves_caller() and seconds >= 0
            frames.rest(lambda: None if skips else real(seconds))

        return wait

    def delay(real: Function) -> Function:
        def wait(milliseconds: int) -> Any:
            frames.listen()
            read = functools.partial(real, milliseconds)
            return frames.rest(read if tape is None else lambda: tape.ask("time.wait", read))

        return wait

    def shows(surface_of: Function) -> Callable[[Function], Function]:
        def make(real: Function) -> Function:
            return lambda *args, **options: frames.show(
                surface_of(*args), lambda: real(*args, **options)
            )

        return make

    def on_pygame(pygame: Any) -> None:
        def screen(*_: object) -> Any:
            return None if on_gpu else pygame.display.get_surface()

        on_gpu = False
        surfaces: dict[int, Any] = {}

        def opening(real: Function) -> Function:
            def set_mode(*args: Any, **options: Any) -> Any:
                nonlocal on_gpu
                surface = real(*args, **options)
                # The surface's own flags also say OPENGL where only SDL uses it, as on X11.
                on_gpu = bool((args[1] if args[1:] else options.get("flags", 0)) & pygame.OPENGL)
                return surface

            return set_mode

        def remember(real: Function) -> Function:
            def get_surface(window: Any) -> Any:
                surface = surfaces[window.id] = real(window)
                return surface

            return get_surface

        replace(pygame.display, "set_mode", opening)
        for name in ("wait", "delay"):
            replace(pygame.time, name, delay)
        if overlay:  # which lies outside the game's own dirty rectangles
            replace(pygame.display, "update", lambda real: lambda *args, **options: real())
        for name in ("flip", "update"):
            replace(pygame.display, name, shows(screen))
        if hasattr(pygame, "Window"):
            replace(pygame.Window, "get_surface", remember)
            replace(pygame.Window, "flip", shows(lambda window: surfaces.get(window.id)))

    def on_video(video: Any) -> None:
        replace(video.Renderer, "present", shows(lambda renderer: None))

    replace(time, "sleep", sleep)
    when_imported("pygame", on_pygame)
    when_imported("pygame._sdl2.video", on_video)
