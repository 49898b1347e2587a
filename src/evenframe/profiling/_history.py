"""The recent frames, and the files that are saved around hitches."""

import time
import warnings
from collections import deque
from collections.abc import Generator
from itertools import count
from pathlib import Path
from typing import Any

from evenframe import Job, Loop
from evenframe._time.exact import NS
from evenframe.profiling._hitches import Hitch
from evenframe.profiling._records import FrameRecord, Slice
from evenframe.profiling._trace import Trace

MOST_WEIGHT = 200_000  # in slices, of up to about 150 bytes
_MOST_LOOSE = 10_000
MOST_FILES = 20
_AFTER_NS = NS
_BEFORE_NS = 2 * NS


def _weight(record: FrameRecord) -> int:
    slices = len(record.slices.flat) // 4
    return (
        8
        + slices
        + len(record.own_ns)
        + len(record.ticks)
        + len(record.counters)
        + len(record.samples)
    )


class FrameHistory:
    """The frames of the last so many seconds, or fewer if they are very full."""

    def __init__(self, length_ns: int, origin_ns: int) -> None:
        self.frames: deque[tuple[FrameRecord, Hitch | None]] = deque()
        self.loose: deque[Slice] = deque(maxlen=_MOST_LOOSE)
        self.length_ns = length_ns
        self._origin_ns = origin_ns
        self._weight = 0

    def add(self, record: FrameRecord, hitch: Hitch | None) -> None:
        """Keep a frame, and let go of old ones."""
        frames, oldest_ns = self.frames, record.report.end_ns - self.length_ns
        frames.append((record, hitch))
        self._weight += _weight(record)
        while self._weight > MOST_WEIGHT or frames[0][0].report.end_ns <= oldest_ns:
            self._weight -= _weight(frames.popleft()[0])

    def clear(self) -> None:
        """Let go of everything."""
        self.frames.clear()
        self.loose.clear()
        self._weight = 0

    def around(self, hitch: Hitch, reach_ns: int) -> Trace:
        """Return the frames near a hitch."""
        if not any(kept == hitch for _, kept in self.frames):
            raise ValueError(
                f"frame {hitch.frame} is not in the history of {self.length_ns / NS:g} s: "
                "save it sooner, raise history=, or pass hitch_folder= to the Profiler"
            )
        begin_ns = hitch._end_ns - round(hitch.seconds * NS)
        return self.trace(begin_ns - reach_ns + 1, hitch._end_ns + reach_ns)

    def trace(self, first_ns: float, last_ns: float) -> Trace:
        """Return what is kept of the frames that end between two times."""
        frames = [pair for pair in self.frames if first_ns <= pair[0].report.end_ns <= last_ns]
        if self.frames:
            first_ns = max(first_ns, self.frames[-1][0].report.end_ns - self.length_ns)
        loose = [
            piece for piece in self.loose.copy() if piece[2] >= first_ns and piece[1] <= last_ns
        ]
        starts = [piece[1] for piece in loose] + [record.begin_ns for record, _ in frames]
        return Trace(frames, loose, min([self._origin_ns, *starts]))


class HitchFiles:
    """Saves the seconds around hitches. Writing is a job, so that it causes no hitch itself."""

    def __init__(self, folder: Path, history: FrameHistory, loop: Loop) -> None:
        self._folder, self._history, self._loop = folder, history, loop
        self._waiting: Hitch | None = None
        self._writing: tuple[Job[None], Generator[None, None, None]] | None = None
        self._files = 0

    @property
    def waiting(self) -> bool:
        """Whether a hitch's file is still to be begun."""
        return self._waiting is not None

    def see(self, end_ns: int, hitch: Hitch | None) -> None:
        """A frame has ended. A hitch soon after another is in that one's file."""
        if self._waiting is None:
            if self._files < MOST_FILES:
                self._waiting = hitch
        elif end_ns - self._waiting._end_ns >= min(_AFTER_NS, self._history.length_ns // 3) and (
            self._writing is None or self._writing[0].done
        ):
            steps = self._steps(self._waiting)
            job: Job[Any] = self._loop.frame_jobs.spawn(lambda: steps, name="saving a hitch")
            self._writing = (job, steps)

    def finish(self) -> None:
        """Write now whatever is not yet written."""
        if self._writing is not None:
            (job, steps), self._writing = self._writing, None
            deque(steps, maxlen=0)
            job.cancel()
        if self._waiting is not None:
            deque(self._steps(self._waiting), maxlen=0)

    def _steps(self, hitch: Hitch) -> Generator[None, None, None]:
        self._waiting = None
        self._files += 1
        return self._write(
            self._history.trace(
                hitch._end_ns - _BEFORE_NS - round(hitch.seconds * NS), float("inf")
            ),
            hitch,
        )

    def _write(self, trace: Trace, hitch: Hitch) -> Generator[None, None, None]:
        stem = f"hitch-{time.strftime('%Y%m%d-%H%M%S')}-frame-{hitch.frame}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            paths = (self._folder / f"{stem}{f'-{n}' if n > 1 else ''}.json" for n in count(1))
            yield from trace.write(next(path for path in paths if not path.exists()))
        except OSError as error:  # a full disk must not end a player's game
            self._files = MOST_FILES
            warnings.warn(f"no more hitches will be saved: {error}", RuntimeWarning, stacklevel=1)
