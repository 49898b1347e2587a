"""The bar under a replay, which the viewer drags to any tick."""

from bisect import bisect_right

import pygame

from evenframe import Loop
from evenframe.demo._camera import SCREEN
from evenframe.demo._colony import TICK_RATE
from evenframe.demo._hud import FAINT, GOOD, TEXT, Hud, plate
from evenframe.replay import Playback

PLATE = pygame.Rect(140, SCREEN[1] - 80, SCREEN[0] - 280, 38)
BAR = pygame.Rect(PLATE.left + 76, PLATE.centery - 3, PLATE.width - 152, 6)

_REST_SECONDS = 0.15  # for which a dragging mouse stands still before the ticks are run to it
_JUMPS = {pygame.K_PAGEUP: -5 * TICK_RATE, pygame.K_PAGEDOWN: 5 * TICK_RATE}


class SeekBar:
    """Turns the mouse and some keys into `playback.seek`."""

    def __init__(self, loop: Loop, playback: Playback, hud: Hud) -> None:
        self._loop, self._playback, self._hud = loop, playback, hud
        self._last = playback.info.ticks
        self._keyframes = playback.info.keyframes
        self._font = pygame.Font(None, 21)
        self._picture = self._paint()
        self._sought: int | None = None
        self._held: int | None = None  # the tick under the mouse, while it drags
        self._rested = 0.0
        self._was_paused = False

    def handle(self, event: pygame.Event) -> bool:
        """Act on an event, and return whether it was meant for the timeline."""
        left = getattr(event, "button", None) == pygame.BUTTON_LEFT
        if event.type == pygame.KEYDOWN:
            ignored = self._held is not None and event.key != pygame.K_ESCAPE
            return ignored or self._press(event.key)
        if event.type == pygame.MOUSEBUTTONDOWN and left and PLATE.collidepoint(event.pos):
            if self._held is None:
                self._was_paused, self._loop.paused = self._loop.paused, True
            self._hold(event.pos[0])
        elif event.type == pygame.MOUSEMOTION and self._held is not None:
            self._hold(event.pos[0])
        elif event.type == pygame.MOUSEBUTTONUP and left and self._held is not None:
            self._seek(self._held)
            self._held, self._loop.paused = None, self._was_paused
        else:
            return False
        return True

    def update(self, dt: float) -> None:
        """Follow the mouse: from keyframe to keyframe while it moves, and exactly once it rests."""
        loop = self._loop
        if self._held is not None:
            earlier = bisect_right(self._keyframes, self._held)
            keyframe = self._keyframes[earlier - 1] if earlier else 0
            if self._rested >= _REST_SECONDS:
                self._seek(self._held)
            elif not keyframe <= loop.tick_count <= self._held:
                self._seek(keyframe)
            self._rested += dt
            return
        # The end closes the window, unless the viewer has begun to look around.
        ends = self._heading_for() + dt * loop.speed * TICK_RATE + 2 >= self._last
        if ends and self._sought is not None and not loop.paused:
            loop.paused = True
            self._seek(self._last)

    def draw(self, screen: pygame.Surface) -> None:
        """Draw it. The green part is what has run, and the knob is where it is heading."""
        now = self._loop.tick_count
        knob = self._heading_for() if self._held is None else self._held
        screen.blit(self._picture, PLATE)
        played = pygame.Rect(BAR.topleft, (self._x_of(now) - BAR.left, BAR.height))
        pygame.draw.rect(screen, GOOD, played, border_radius=3)
        pygame.draw.circle(screen, TEXT, (self._x_of(knob), BAR.centery), 8)
        label = self._font.render(_in_minutes(knob), True, TEXT)
        screen.blit(label, label.get_rect(midright=(BAR.left - 14, BAR.centery)))

    def _press(self, key: int) -> bool:
        at_the_end = self._heading_for() == self._last
        if key in _JUMPS:
            self._seek(self._heading_for() + _JUMPS[key])
        elif key in (pygame.K_COMMA, pygame.K_PERIOD):
            self._loop.paused = True
            self._seek(self._heading_for() + (1 if key == pygame.K_PERIOD else -1))
        elif key in (pygame.K_HOME, pygame.K_END):
            self._seek(0 if key == pygame.K_HOME else self._last)
        elif key == pygame.K_SPACE and at_the_end:
            self._seek(0)
            self._loop.paused = self._loop.tick_count > 0
        else:
            return False
        return True

    def _hold(self, x: int) -> None:
        tick = round(min(max((x - BAR.left) / BAR.width, 0), 1) * self._last)
        if tick != self._held:
            self._held, self._rested = tick, 0.0

    def _seek(self, tick: int) -> None:
        tick = min(max(tick, 0), self._last)
        if tick == self._heading_for():
            pass
        elif self._keyframes and tick >= self._keyframes[0]:
            self._playback.seek(tick)
        elif tick >= self._loop.tick_count:
            self._playback.skip_to(tick)
        else:
            self._hud.say("This recording has no keyframes, so it only goes forward")
            return
        self._sought = tick

    def _heading_for(self) -> int:
        skipping = self._sought is not None and self._playback.skipping
        return self._sought or 0 if skipping else self._loop.tick_count

    def _x_of(self, tick: int) -> int:
        return BAR.left + round(BAR.width * tick / max(self._last, 1))

    def _paint(self) -> pygame.Surface:
        picture, bar = plate(*PLATE.size), BAR.move(-PLATE.left, -PLATE.top)
        pygame.draw.rect(picture, "#465069", bar, border_radius=3)
        for x in {self._x_of(tick) - PLATE.left for tick in self._keyframes}:
            pygame.draw.line(picture, FAINT, (x, bar.bottom + 3), (x, bar.bottom + 7))
        label = self._font.render(_in_minutes(self._last), True, FAINT)
        picture.blit(label, label.get_rect(midleft=(bar.right + 14, bar.centery)))
        return picture


def _in_minutes(tick: int) -> str:
    minutes, tenths = divmod(tick * 10 // TICK_RATE, 600)
    return f"{minutes}:{tenths / 10:04.1f}"
