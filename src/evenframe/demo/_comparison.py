"""The card that tells a newcomer what to watch, and then compares the two loops."""

from collections import deque

import pygame

from evenframe.demo._camera import SCREEN
from evenframe.demo._hud import FAINT, LOOP_TITLES, TEXT, plate

CARD = pygame.Rect(294, 12, SCREEN[0] - 614, 104)  # between the two panels
_FRAMES = 600  # ten seconds at 60 fps, so that one accident does not count for ever


class Comparison:
    """The latest frames of each loop. `naive` is true for the usual loop."""

    def __init__(self) -> None:
        self._frames = {naive: deque[float](maxlen=_FRAMES) for naive in (False, True)}
        self._naive: bool | None = None
        self._small, self._large = pygame.Font(None, 23), pygame.Font(None, 44)
        self._card = pygame.Surface((0, 0))
        self._shown: tuple[object, ...] = ()

    def count(self, naive: bool, seconds: float) -> None:
        """Note a frame. The one that switches has run some of each loop, so it is left out."""
        if self._naive in (None, naive):
            self._frames[naive].append(seconds)
        self._naive = naive

    def worst_ms(self) -> dict[bool, int]:
        """Return the worst frame of each loop that has run."""
        return {naive: round(max(seen) * 1000) for naive, seen in self._frames.items() if seen}

    def draw(self, screen: pygame.Surface, naive: bool) -> None:
        """Draw the advice until both loops have run, and from then on their worst frames."""
        worst = self.worst_ms()
        if (naive, worst) != self._shown:
            self._card, self._shown = plate(*CARD.size), (naive, worst)
            if len(worst) == 2:
                self._compare(worst)
            else:
                other = "with evenframe" if naive else "on the usual pygame loop"
                self._write(
                    "Watch the walkers, and the graph of frame times on the right.", 0.5, 24
                )
                self._write("Press N", 0.5, 54, large=True)
                self._write(f"to run the same town {other}.", 0.5, 84)
        screen.blit(self._card, CARD)

    def _compare(self, worst: dict[bool, int]) -> None:
        self._write(f"The worst of each loop's last {_FRAMES} frames. N switches.", 0.5, 18, FAINT)
        for naive, across in ((False, 0.3), (True, 0.7)):
            title, colour = LOOP_TITLES[naive]
            self._write(title, across, 47, colour)
            self._write(f"{worst[naive]:,} ms", across, 77, colour, large=True)

    def _write(
        self, words: str, across: float, y: int, colour: str = TEXT, *, large: bool = False
    ) -> None:
        picture = (self._large if large else self._small).render(words, True, colour)
        self._card.blit(picture, picture.get_rect(center=(CARD.width * across, y)))
