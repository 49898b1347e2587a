"""Checksums of the screen and of the random generators. Recordings hold them."""

import random
import sys
from typing import Any

import numpy as np
import xxhash

from evenframe._tools.run.frames import FrameFollower
from evenframe._tools.run.output import counted
from evenframe._tools.run.tape import Tape
from evenframe.replay.older import run_screens

_COLOURS = (0xFF0000, 0xFF00, 0xFF)
_PIECE = 2**16  # pixels: few enough to stay in the processor's cache between the mask and the hash
_masked = np.empty(_PIECE, "<u4")


def pixels_of(surface: Any) -> Any:
    """Return a surface's rows as 0x??RRGGBB, whatever its format. They may lock the surface."""
    width, height = surface.get_size()
    usual = surface.get_bytesize() == 4 and surface.get_masks()[:3] == _COLOURS
    if not usual or surface.get_pitch() != 4 * width:
        other = sys.modules["pygame"].Surface((width, height), 0, 32, (*_COLOURS, 0))
        other.blit(surface, (0, 0))
        surface = other
    return np.frombuffer(surface.get_buffer(), np.uint32).reshape(height, width)


def checksum(rows: Any) -> int:
    """Return a number for the colour of every pixel."""
    pixels, total = rows.reshape(-1), xxhash.xxh3_64(seed=rows.shape[1])
    for start in range(0, len(pixels), _PIECE):
        piece = pixels[start : start + _PIECE]
        # The fourth byte is unused, and differs between drivers.
        total.update(np.bitwise_and(piece, 0xFFFFFF, out=_masked[: len(piece)]))
    return total.intdigest() & 0xFFFFFFFF


class FrameChecker(FrameFollower):
    """Checks the first picture of each frame, the last if there are more, and the generators."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._pictures = 0
        self._surface: Any = None
        self._compared = 0
        self._on_gpu = self._some_rows = False

    def showing(self, surface: Any) -> None:
        self._pictures += 1
        self._surface = surface
        self._on_gpu |= surface is None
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
            found = self._checksum(self._surface) if all(self._surface.get_size()) else 0
        except RuntimeError:  # pygame.error: the display has been closed
            return
        self._compared += self._tape.check("screen", found)

    def _checksum(self, surface: Any) -> int:
        rows = pixels_of(surface)
        if self._tape.version > 1:
            return checksum(rows)
        self._some_rows |= run_screens.row_step(rows) > 1
        return run_screens.checksum(rows, self._tape.frame)

    def what_was_compared(self) -> str:
        """Return it in words, for the verdict."""
        how = "some rows" if self._some_rows else "every pixel"
        pictures = counted(self._compared, "picture")
        screens = f"{how} of {pictures}" if self._compared else "no picture"
        reason = ": what OpenGL or a Renderer draws cannot be read" if self._on_gpu else ""
        return f"compared the state of `random` and {screens}{reason}"


def _random_sum() -> int:
    words = random.getstate()[1]
    total: int = words[0] ^ words[-1]  # one changes with each refill, one between
    numpy_random = sys.modules.get("numpy.random")
    if numpy_random is not None and hasattr(numpy_random, "get_state"):
        state = numpy_random.get_state(legacy=False)["state"]
        if "key" in state and state["pos"] < len(state["key"]):  # so not until it is first used
            total ^= int(state["key"][1]) + state["pos"]
    return total & 0xFFFF
