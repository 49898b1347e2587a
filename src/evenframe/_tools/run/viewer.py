"""Watching a replay: its speed, and the keys that pause and step it."""

from collections.abc import Callable
from contextlib import suppress
from time import perf_counter_ns, sleep
from typing import NoReturn

from evenframe import SystemClock
from evenframe._tools.run.frames import FrameFollower
from evenframe._tools.run.output import say
from evenframe._tools.run.patching import real_pygame as pygame
from evenframe._tools.run.tape import PlayingTape

_UNSEEN = ("dummy", "offscreen")
_SLOWEST, _FASTEST = 1 / 16, 64
_LOOK_EVERY_NS = 20_000_000
_MOST_LAG_NS = 100_000_000  # beyond which a replay does not hurry to catch up
_KEYS = "Space pauses, . steps, + and - change the speed, Esc quits"


class Viewer(FrameFollower):
    """Holds the game back to the recorded time. Without a window it never waits."""

    def __init__(
        self, tape: PlayingTape, last: int, skip_to: int, leave: Callable[[], NoReturn]
    ) -> None:
        self._tape, self._last, self._skip_to, self._leave = tape, last, skip_to, leave
        self._clock = SystemClock()
        self._paused = self._greeted = False
        self._steps, self._speed = 0, 1.0
        self._game_ns, self._due_ns = 0, perf_counter_ns()
        self._down: set[int] = set()
        self.on_pause: Callable[[], None] = lambda: None

    @property
    def watched(self) -> bool:
        """Whether there is a window that somebody can see."""
        opened = hasattr(pygame, "display") and pygame.display.get_init()
        return opened and pygame.display.get_driver() not in _UNSEEN

    def frame_ended(self, rate: float) -> None:
        if not self.watched:
            return
        if not self._greeted:
            self._greeted = True
            say(f"playing {self._last:,} frames. {_KEYS}")
        self._read_keys()
        if self._tape.frame < self._skip_to:
            with suppress(pygame.error, NotImplementedError):  # there may be no mixer
                pygame.mixer.stop()
        elif self._paused:
            self._hold()

    def wait_until(self, game_ns: int) -> None:
        """Let real time catch up with a time in the recording."""
        passed_ns, self._game_ns = game_ns - self._game_ns, game_ns
        if self._tape.frame <= self._skip_to or not self.watched:
            self._due_ns = perf_counter_ns()
            return
        lagging_ns = perf_counter_ns() - _MOST_LAG_NS
        self._due_ns = max(self._due_ns + round(passed_ns / self._speed), lagging_ns)
        while not self._paused and (now_ns := perf_counter_ns()) < self._due_ns:
            self._clock.wait_until(min(self._due_ns, now_ns + _LOOK_EVERY_NS))
            self._read_keys()

    def _hold(self) -> None:
        display = pygame.display
        title = display.get_caption()
        display.set_caption(f"Frame {self._tape.frame:,} of {self._last:,}. {_KEYS}")
        self.on_pause()
        while self._paused and not self._steps:
            sleep(_LOOK_EVERY_NS / 1e9)
            self._read_keys()
        self._steps = max(0, self._steps - 1)
        display.set_caption(title[0] if title else "pygame window")
        self._due_ns = perf_counter_ns()

    def _read_keys(self) -> None:
        faster = (pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS, pygame.K_UP)
        slower = (pygame.K_MINUS, pygame.K_KP_MINUS, pygame.K_DOWN)
        step = (pygame.K_PERIOD, pygame.K_RIGHT)
        events = pygame.event.get()
        keys = [event.key for event in events if event.type == pygame.KEYDOWN]
        if pygame.event.get_blocked(pygame.KEYDOWN):
            ours = (*faster, *slower, *step, pygame.K_SPACE, pygame.K_ESCAPE)
            down = {key for key in ours if pygame.key.get_pressed()[key]}
            keys, self._down = sorted(down - self._down), down
        if pygame.K_ESCAPE in keys or any(event.type == pygame.QUIT for event in events):
            self._leave()
        for key in keys:
            if key == pygame.K_SPACE:
                self._paused, self._steps = not self._paused, 0
            elif key in step:
                self._paused, self._steps = True, self._steps + self._paused
            elif key in faster or key in slower:
                wanted = self._speed * (2 if key in faster else 0.5)
                self._speed = min(max(wanted, _SLOWEST), _FASTEST)
                say(f"speed {self._speed:g}")
