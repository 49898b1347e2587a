"""The colony's figures and the line of keys. The profiler's overlay shows the loop's figures."""

import pygame

from evenframe import Loop
from evenframe.demo._camera import SCREEN
from evenframe.demo._colony import Colony

_PANEL = (20, 24, 34, 240)
TEXT, FAINT, GOOD = "#f2f4f8", "#a3adc2", "#7be0a4"
LOOP_TITLES = {False: ("evenframe", GOOD), True: ("The usual loop", "#ff9170")}  # by `naive`
_WIDTH, _MARGIN, _LINE = 270, 12, 21
_MESSAGE_SECONDS, _RENEW_SECONDS = 4, 0.25
_MESSAGE_AT = (SCREEN[0] // 2, 128)  # under the card that compares the loops

_MOVING = {"Arrows, right drag": "pan", "Wheel, Z X": "zoom", "Space": "pause"}
_LIVE_KEYS = {
    "Click": "order", **_MOVING, "Period": "step", "- +": "speed", "N": "switch loop",
    "F5": "save", "F9": "load", "Esc": "quit",
}  # fmt: skip
_REPLAY_KEYS = {
    **_MOVING, "Comma, Period": "step", "Page Up, Down": "jump", "- +": "speed", "F5": "save",
    "Esc": "quit",
}  # fmt: skip


class Hud:
    """Text is slow to render and hard to read while it flickers, so it is renewed rarely."""

    def __init__(self, loop: Loop, *, replaying: bool) -> None:
        self._loop = loop
        self._note = "replay" if replaying else ""
        self._font, self._title_font = pygame.Font(None, 21), pygame.Font(None, 27)
        self._keys = self._render_keys(_REPLAY_KEYS if replaying else _LIVE_KEYS)
        self._panel = pygame.Surface((0, 0))
        self._shown: tuple[object, ...] = ()
        self._message, self._said_at = pygame.Surface((0, 0)), 0.0

    def say(self, text: str) -> None:
        """Show a line for some seconds."""
        text = "".join(letter if letter.isprintable() else "?" for letter in text[:400])
        words = self._font.render(text, True, TEXT, wraplength=560)
        self._message = plate(words.get_width() + 2 * _MARGIN, words.get_height() + 16)
        self._message.blit(words, (_MARGIN, 8))
        self._said_at = self._loop.frame_schedule.time

    def draw(self, screen: pygame.Surface, colony: Colony) -> None:
        """Draw over the map."""
        loop = self._loop
        moment = loop.frame_schedule.time // _RENEW_SECONDS, loop.paused and loop.tick_count
        settings = moment, loop.paused, loop.speed, colony.naive  # a key is answered at once
        if settings != self._shown:
            self._renew(colony)
            self._shown = settings
        if loop.frame_schedule.time < self._said_at + _MESSAGE_SECONDS:
            screen.blit(self._message, self._message.get_rect(midtop=_MESSAGE_AT))
        screen.blit(self._panel, (_MARGIN, _MARGIN))
        screen.blit(self._keys, self._keys.get_rect(midbottom=(SCREEN[0] // 2, SCREEN[1] - 8)))

    def _renew(self, colony: Colony) -> None:
        loop = self._loop
        rows = {
            "Agents": f"{len(colony.errand):,}, {colony.walkers.moving().mean():.0%} moving",
            "In full detail": "all" if colony.naive else f"{colony.detail.counts[0]:,}",
            "Paths found": f"{colony.searches.found:,}",
            "Out of reach": f"{colony.searches.given_up:,}",
            "Speed": f"paused on tick {loop.tick_count:,}" if loop.paused else f"{loop.speed:g}x",
        }
        if colony.scenario_lengths:
            rows["Scenario rows"] = f"{colony.scenario_answered} of {len(colony.scenario_lengths)}"
        panel = self._panel = plate(_WIDTH, 48 + _LINE * len(rows))
        title, colour = LOOP_TITLES[colony.naive]
        panel.blit(self._title_font.render(title, True, colour), (_MARGIN, _MARGIN))
        note = self._font.render(self._note, True, FAINT)
        panel.blit(note, note.get_rect(topright=(_WIDTH - _MARGIN, _MARGIN + 3)))
        for index, (name, value) in enumerate(rows.items()):
            y, figure = 41 + _LINE * index, self._font.render(value, True, TEXT)
            panel.blit(self._font.render(name, True, FAINT), (_MARGIN, y))
            panel.blit(figure, figure.get_rect(topright=(_WIDTH - _MARGIN, y)))

    def _render_keys(self, actions: dict[str, str]) -> pygame.Surface:
        words = []
        for key, action in actions.items():
            words.append(self._font.render(f"   {key}  ", True, TEXT))
            words.append(self._font.render(f"{action}   ", True, FAINT))
        keys, x = plate(sum(word.get_width() for word in words), 28), 0
        for word in words:
            x = keys.blit(word, (x, 7)).right
        return keys


def plate(width: int, height: int) -> pygame.Surface:
    """Return a dark ground for text."""
    ground = pygame.Surface((width, height), pygame.SRCALPHA)
    pygame.draw.rect(ground, _PANEL, ground.get_rect(), border_radius=8)
    return ground
