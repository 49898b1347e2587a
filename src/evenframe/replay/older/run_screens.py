"""The checksum of a screen in version 1 of the recordings of `evenframe run`. It cannot change."""

import zlib
from typing import Any

import numpy as np

# Bands of rows are added up, each moved along a little further, and the CRC is of the sums.
_BAND_ROWS, _BAND_SHIFT = 19, 97
# Up to 800 by 600 a screen is checked whole. Of a larger one, each frame checks some of the rows.
_MOST_WHOLE, _PIXELS_A_FRAME = 500_000, 250_000


def row_step(pixels: Any) -> int:
    """Return the distance between the rows that one frame checks."""
    return 1 if pixels.size <= _MOST_WHOLE else int(pixels.size) // _PIXELS_A_FRAME + 1


def checksum(pixels: Any, frame: int) -> int:
    """Return the number for rows of pixels that are each 0x??RRGGBB."""
    step = row_step(pixels)
    rows = pixels[frame % step :: step]
    starts = range(0, len(rows), _BAND_ROWS)
    sums = np.zeros(_BAND_ROWS * pixels.shape[1] + _BAND_SHIFT * len(starts), "<u4")
    for number, start in enumerate(starts):
        band = rows[start : start + _BAND_ROWS]
        place = sums[_BAND_SHIFT * number :][: band.size].reshape(band.shape)
        place += band
    sums &= 0xFFFFFF
    return zlib.crc32(sums.data)
