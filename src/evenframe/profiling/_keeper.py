"""What becomes of a frame once it has ended, and of the spans that a game marks."""

from __future__ import annotations

import math
from collections import deque
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from evenframe._base.exact import NS
from evenframe._base.seams import FrameReport
from evenframe.profiling._costs import Totals
from evenframe.profiling._history import History, HitchFiles
from evenframe.profiling._hitches import Hitch, Judge
from evenframe.profiling._recorder import Recorder
from evenframe.profiling._records import Part, Slices
from evenframe.profiling._trace import Trace

if TYPE_CHECKING:
    from evenframe import Loop

_MOST_HITCHES = 1000
_MOST_TIMES = 65_536
_MOST_SPANS = 200_000  # of the game's own, with no frame ending


class Keeper(Recorder):
    """A recorder that keeps history, totals and hitches."""

    def __init__(self, loop: Loop, history_ns: int, tolerance_ns: int, folder: Path | None) -> None:
        self.now_ns = loop.clock.now_ns
        super().__init__(self.now_ns)
        self.history = History(history_ns, self.now_ns())
        self.hitches: deque[Hitch] = deque(maxlen=_MOST_HITCHES)
        self.frame_ns: deque[int] = deque(maxlen=_MOST_TIMES)
        self.tick_ns: deque[int] = deque(maxlen=_MOST_TIMES)
        self.frame_count = self.hitch_count = self.elapsed_ns = 0
        self._started_ns = self._marked = 0
        self._ended_ns: int | None = None
        self._judge = Judge(tolerance_ns)
        self._totals = Totals()
        self._loose_totals, self._lock = Totals(), Lock()
        self.files = None if folder is None else HitchFiles(folder, self.history, loop)

    def start(self) -> None:
        """Attach to the garbage collector."""
        self._started_ns, self._ended_ns = self.now_ns(), None
        self.watch.start()

    def stop(self) -> None:
        """Detach, and keep what there is of an unfinished frame."""
        self.watch.stop()
        self._add_collections(self.now_ns())
        self.watch.seen.clear()
        self._set_loose()
        if self.files is not None:
            self.files.finish()

    def frame(self, report: FrameReport, counters: dict[str, float]) -> None:
        """Judge a frame, and keep it."""
        before_ns, self._ended_ns = self._ended_ns, report.end_ns
        self._marked = 0
        if before_ns is None and report.start_ns < self._started_ns:  # only partly seen
            self._set_loose()
            return
        if before_ns is not None and report.start_ns < before_ns:  # the clock has jumped back
            self._set_loose()
            self.history.clear()
            return
        begin_ns = report.start_ns
        if before_ns is not None and report.dt_ns:  # time between two runs does not count
            begin_ns = min(before_ns, begin_ns)
        record = self.take(report, begin_ns, counters)
        self._totals.add(self.tallies)
        self.clear()
        self.frame_count += 1
        self.elapsed_ns += report.end_ns - begin_ns
        self.frame_ns.append(report.end_ns - begin_ns)
        for _, _, start_ns, end_ns in record.ticks:
            self.tick_ns.append(end_ns - start_ns)
        hitch = self._judge.see(record)
        if hitch is not None:
            self.hitches.append(hitch)
            self.hitch_count += 1
        self.history.add(record, hitch)
        if self.files is not None:
            self.files.see(report.end_ns, hitch)

    def _set_loose(self) -> None:
        self.history.loose.extend(self.slices)
        self._totals.add(self.tallies)
        self.clear()

    def mark(self, part: Part, opened: list[Any], start_ns: int, end_ns: int) -> None:
        """Count a span of the game's, as part of its frame if it lies properly inside it."""
        slices, first = opened or (Slices([]), 0)  # empty if it began on another thread
        nests = slices is self.slices
        if nests and first < len(slices):
            nests = all(
                kind == "gc" or (kind != "job" and inner_ns >= start_ns)
                for (kind, _, _), inner_ns, _, _ in Slices(slices.flat[4 * first :])
            )
        if nests:
            self.add(part, start_ns, end_ns)
            self._marked += 1
            if self._marked > _MOST_SPANS:
                self._marked, self._ended_ns, self._started_ns = 0, None, end_ns
                self._set_loose()
        else:
            self.mark_loose(part, start_ns, end_ns)

    def mark_loose(self, part: Part, start_ns: int, end_ns: int) -> None:
        """Count a span that belongs to no frame. Any thread may."""
        if (length_ns := end_ns - start_ns) >= 0:
            self.history.loose.append((part, start_ns, end_ns, length_ns))
            with self._lock:
                self._loose_totals.add({part: [length_ns, length_ns, 1, length_ns]})

    def settled_totals(self) -> Totals:
        """Return the totals of all finished frames and loose spans."""
        with self._lock:
            loose, self._loose_totals = self._loose_totals, Totals()
        self._totals.add(loose.tallies)
        return self._totals

    def trace(self, around: Hitch | None, reach_ns: int) -> Trace:
        """Return the whole history, or the part around a hitch."""
        if around is None:
            return self.history.trace(-math.inf, math.inf)
        if not any(hitch == around for _, hitch in self.history.frames):
            raise ValueError(
                f"frame {around.frame} is not in the history of {self.history.length_ns / NS:g} s: "
                "save it sooner, raise history=, or pass hitch_folder= to the Profiler"
            )
        return self.history.trace(
            around._end_ns - round(around.seconds * NS) - reach_ns + 1, around._end_ns + reach_ns
        )
