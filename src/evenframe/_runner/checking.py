"""Checksums of the screen and of the random generators. Recordings hold them."""

import random
import sys
import zlib
from typing import Any

import numpy as np

from evenframe._runner.frames import Part
from evenframe._runner.tape import Player, Tape

# A checksum of every byte would take 6% of a frame at 1280 by 720. So the pixels are first added
# up in rows of this length: a prime, so that no likely movement lands on the same place.
_FOLD = 65_521
_PIXELS_A_FRAME = 1_100_000  # larger screens are checked less often
_COLOURS = (0xFF0000, 0xFF00, 0xFF)


def checksum(surface: Any) -> int:
    """Return a number for a surface's colours, whatever its format."""
    width, height = surface.get_size()
    usual = surface.get_bytesize() == 4 and surface.get_masks()[:3] == _COLOURS
    if not usual or surface.get_pitch() != 4 * width:
        other = sys.modules["pygame"].Surface((width, height), 0, 32, (*_COLOURS, 0))
        other.blit(surface, (0, 0))
        surface = other
    if not width * height:
        return 0
    pixels = np.frombuffer(surface.get_buffer(), np.uint32)
    whole = len(pixels) // _FOLD * _FOLD
    folded = pixels[:whole].reshape(-1, _FOLD).sum(axis=0, dtype=np.uint32)
    folded[: len(pixels) - whole] += pixels[whole:]
    folded &= 0xFFFFFF  # the fourth byte is unused, and differs between drivers
    return zlib.crc32(folded[: len(pixels)].astype("<u4", copy=False).data)


class Checker(Part):
    """Checks the first picture of each frame, the last if there are more, and the generators."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._pictures = 0
        self._surface: Any = None

    def showing(self, surface: Any) -> None:
        self._pictures += 1
        self._surface = surface
        if self._pictures == 1:
            self._check_screen()

    def frame_ended(self, rate: float) -> None:
        self._tape.check("random", _random_sum())
        if self._pictures > 1:
            self._check_screen()
        self._pictures, self._surface = 0, None

    def _check_screen(self) -> None:
        tape, surface = self._tape, self._surface
        if surface is None:
            return
        try:
            width, height = surface.get_size()
        except RuntimeError:  # pygame.error: the display has been closed
            return
        if isinstance(tape, Player):
            due = tape.has("screen")
        else:
            due = (tape.frame - 1) % (width * height // _PIXELS_A_FRAME + 1) == 0
        if due:
            tape.check("screen", checksum(surface))


def _random_sum() -> int:
    words = random.getstate()[1]
    total: int = words[0] ^ words[-1]  # one changes with each refill, one between
    numpy_random = sys.modules.get("numpy.random")
    if numpy_random is not None and hasattr(numpy_random, "get_state"):
        state = numpy_random.get_state(legacy=False)["state"]
        if "key" in state and state["pos"] < len(state["key"]):  # so not until it is first used
            total ^= int(state["key"][1]) + state["pos"]
    return total & 0xFFFF
