"""`--video`: a replay as a GIF or an MP4, at the speed at which it was played."""

import os
from typing import Any

import imageio_ffmpeg  # type: ignore[import-untyped]
import numpy as np

from evenframe._time.exact import NS
from evenframe._tools.run.checking import pixels_of
from evenframe._tools.run.files.uses import unwatched
from evenframe._tools.run.frames import FrameFollower
from evenframe._tools.run.output import say
from evenframe._tools.run.tape import PlayingTape

# With a palette for each picture, a long GIF needs no more memory than a short one.
_PALETTES = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
_EVEN_SIZE = "pad=ceil(iw/2)*2:ceil(ih/2)*2"  # which H.264 needs
_SETTINGS: dict[str, dict[str, Any]] = {
    # A GIF counts in hundredths of a second, so 25 fps is exact and 30 is not.
    ".gif": {"fps": 25, "codec": "gif", "pix_fmt_out": "pal8", "output_params": ["-vf", _PALETTES]},
    ".mp4": {
        "fps": 60,
        "quality": 8,
        "codec": "libx264",
        "output_params": ["-vf", _EVEN_SIZE, "-preset", "veryfast"],
    },
}
_LONGEST_NS = 5 * NS  # of one picture: a player may have left the game alone for an hour
_LAST_NS = NS // 2  # so that the last picture can be seen


class Video(FrameFollower):
    """Shows each picture until the recorded time of the next."""

    def __init__(self, path: str, tape: PlayingTape, first_frame: int) -> None:
        self._path, self._tape, self._first_frame = os.path.abspath(path), tape, first_frame
        self._settings = _SETTINGS[os.path.splitext(path)[1].lower()]
        self._writer: Any = None
        self._picture: Any = None
        self._shown_ns = self._length_ns = self._written = 0
        self._error: Exception | None = None

    def showing(self, surface: Any) -> None:
        if surface is None or self._tape.frame < self._first_frame or not all(surface.get_size()):
            return
        rows = pixels_of(surface)
        if self._picture is None:
            self._picture = np.zeros(rows.shape, "<u4")
        else:
            self._hold(min(self._tape.time_ns - self._shown_ns, _LONGEST_NS))
        self._shown_ns = self._tape.time_ns
        height, width = np.minimum(rows.shape, self._picture.shape)  # the window may be resized
        self._picture[:] = 0
        self._picture[:height, :width] = rows[:height, :width]

    def _hold(self, length_ns: int) -> None:
        self._length_ns += length_ns
        due = -(-self._length_ns * self._settings["fps"] // NS)
        try:
            with unwatched():
                while self._written < due and self._error is None:
                    self._writer = self._writer or self._open()
                    self._writer.send(self._picture)
                    self._written += 1
        except (OSError, RuntimeError) as error:
            self._error = error

    def _open(self) -> Any:
        writer = imageio_ffmpeg.write_frames(
            self._path, self._picture.shape[::-1], pix_fmt_in="bgr0", macro_block_size=1,
            ffmpeg_log_level="error", **self._settings,
        )  # fmt: skip
        next(writer)
        return writer

    def close(self) -> None:
        """Finish the file, and say how that went."""
        if self._picture is None:
            say("--video: no picture was shown, or only by OpenGL or a Renderer")
            return
        self._hold(_LAST_NS)
        if self._writer is not None:
            with unwatched():
                self._writer.close()
        if self._error is not None:
            say(f"--video {self._path}: {str(self._error).strip().splitlines()[0]}")
        else:
            say(f"saved {self._path}, {self._length_ns / NS:.1f} seconds")
