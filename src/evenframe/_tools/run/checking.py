"""Checksums of the screen and of the random generators. Recordings hold them."""

import random
import sys
import zlib
from typing import Any

import numpy as np

from evenframe._tools.run.frames import Part
from evenframe._tools.run.tape import Tape

# A CRC of every byte would take 6% of a frame at 1280 by 720. So bands of rows are first added
# up, each moved along a little further: only a jump by these very amounts could cancel itself.
_BAND_ROWS, _BAND_SHIFT = 19, 97
# Up to 800 by 600 a screen is checked whole. Of a larger one, each frame checks some of the rows.
_MOST_WHOLE, _PIXELS_A_FRAME = 500_000, 250_000
_COLOURS = (0xFF0000, 0xFF00, 0xFF)


def checksum(surface: Any, frame: int) -> int:
    """Return a number for a surface's colours, whatever its format."""
    width, height = surface.get_size()
    if not width * height:
        return 0
    usual = surface.get_bytesize() == 4 and surface.get_masks()[:3] == _COLOURS
    if not usual or surface.get_pitch() != 4 * width:
        other = sys.modules["pygame"].Surface((width, height), 0, 32, (*_COLOURS, 0))
        other.blit(surface, (0, 0))
        surface = other
    step = 1 if width * height <= _MOST_WHOLE else width * height // _PIXELS_A_FRAME + 1
    pixels = np.frombuffer(surface.get_buffer(), np.uint32).reshape(height, width)
    rows = pixels[frame % step :: step]
    starts = range(0, len(rows), _BAND_ROWS)
    sums = np.zeros(_BAND_ROWS * width + _BAND_SHIFT * len(starts), "<u4")
    for number, start in enumerate(starts):
        band = rows[start : start + _BAND_ROWS]
        place = sums[_BAND_SHIFT * number :][: band.size].reshape(band.shape)
        place += band
    sums &= 0xFFFFFF  # the fourth byte is unused, and differs between drivers
    return zlib.crc32(sums.data)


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
        if self._surface is None:
            return
        try:
            found = checksum(self._surface, self._tape.frame)
        except RuntimeError:  # pygame.error: the display has been closed
            return
        self._tape.check("screen", found)


def _random_sum() -> int:
    words = random.getstate()[1]
    total: int = words[0] ^ words[-1]  # one changes with each refill, one between
    numpy_random = sys.modules.get("numpy.random")
    if numpy_random is not None and hasattr(numpy_random, "get_state"):
        state = numpy_random.get_state(legacy=False)["state"]
        if "key" in state and state["pos"] < len(state["key"]):  # so not until it is first used
            total ^= int(state["key"][1]) + state["pos"]
    return total & 0xFFFF
