"""The colony's figures and the line of keys. The profiler's overlay shows the loop's figures."""

import pygame

from evenframe import Loop
from evenframe.demo._camera import SCREEN
from evenframe.demo._colony import Colony
from evenframe.demo._controls import HELP

_PANEL = (20, 24, 34, 240)
_TEXT, _FAINT, _GOOD, _BAD = "#f2f4f8", "#a3adc2", "#7be0a4", "#ff9170"
_WIDTH, _MARGIN, _LINE = 270, 12, 21


class Hud:
    """Text is slow to render and hard to read while it flickers, so it is renewed rarely."""

    def __init__(self, loop: Loop, colony: Colony) -> None:
        self.note = ""
        self._loop = loop
        self._colony = colony
        self._font, self._title_font = pygame.Font(None, 21), pygame.Font(None, 27)
        self._keys = self._render_keys()
        self._panel = pygame.Surface((0, 0))
        self._shown: tuple[object, ...] = ()
        loop.frame_schedule.every(self._renew, seconds=0.25, name="panel")

    def draw(self, screen: pygame.Surface) -> None:
        """Draw over the map."""
        if self._settings() != self._shown:  # the answer to a key cannot wait
            self._renew(0)
        screen.blit(self._panel, (_MARGIN, _MARGIN))
        screen.blit(self._keys, self._keys.get_rect(midbottom=(SCREEN[0] // 2, SCREEN[1] - 8)))

    def _settings(self) -> tuple[object, ...]:
        loop = self._loop
        return loop.paused and loop.tick_count, loop.speed, self._colony.naive

    def _renew(self, dt: float) -> None:
        loop, colony = self._loop, self._colony
        rows = {
            "Agents": f"{len(colony.errand):,}, {colony.walkers.moving().mean():.0%} moving",
            "In full detail": "all" if colony.naive else f"{colony.detail.counts[0]:,}",
            "Paths found": f"{colony.searches.found:,}",
            "Out of reach": f"{colony.searches.given_up:,}",
            "Speed": f"paused on tick {loop.tick_count:,}" if loop.paused else f"{loop.speed:g}x",
        }
        if colony.scenario_lengths:
            rows["Scenario rows"] = f"{colony.scenario_answered} of {len(colony.scenario_lengths)}"
        panel = self._panel = _plate(_WIDTH, 48 + _LINE * len(rows))
        title = ("The usual loop", _BAD) if colony.naive else ("evenframe", _GOOD)
        panel.blit(self._title_font.render(title[0], True, title[1]), (_MARGIN, _MARGIN))
        note = self._font.render(self.note, True, _FAINT)
        panel.blit(note, note.get_rect(topright=(_WIDTH - _MARGIN, _MARGIN + 3)))
        for index, (name, value) in enumerate(rows.items()):
            y, figure = 41 + _LINE * index, self._font.render(value, True, _TEXT)
            panel.blit(self._font.render(name, True, _FAINT), (_MARGIN, y))
            panel.blit(figure, figure.get_rect(topright=(_WIDTH - _MARGIN, y)))
        self._shown = self._settings()

    def _render_keys(self) -> pygame.Surface:
        words = []
        for key, action in HELP.items():
            words.append(self._font.render(f"   {key}  ", True, _TEXT))
            words.append(self._font.render(f"{action}   ", True, _FAINT))
        plate, x = _plate(sum(word.get_width() for word in words), 28), 0
        for word in words:
            x = plate.blit(word, (x, 7)).right
        return plate


def _plate(width: int, height: int) -> pygame.Surface:
    plate = pygame.Surface((width, height), pygame.SRCALPHA)
    pygame.draw.rect(plate, _PANEL, plate.get_rect(), border_radius=8)
    return plate
