"""`Profiler`: what a game starts, marks and asks."""

from __future__ import annotations

import math
import os
import sys
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Lock, get_ident
from time import process_time_ns
from typing import TYPE_CHECKING, Any, Literal, Self

from evenframe import Job, Loop, SystemClock
from evenframe import _checks as checks
from evenframe._loop.loop import checked_loop
from evenframe._state.hooks import FrameReport
from evenframe._time.exact import NS
from evenframe.profiling._advice import Adviser, blits_much, unconverted_images
from evenframe.profiling._backlog import Backlog
from evenframe.profiling._costs import KINDS, Cost, Totals
from evenframe.profiling._garbage import GarbageWatch
from evenframe.profiling._history import FrameHistory, HitchFiles
from evenframe.profiling._hitches import NEVER_A_HITCH_NS, Hitch, Judge
from evenframe.profiling._recorder import PLAIN, STAGES, Recorder
from evenframe.profiling._records import NAMED, Note, Part
from evenframe.profiling._sampler import Sampler
from evenframe.profiling._summary import SummaryFigures, summarise

if TYPE_CHECKING:
    import pygame

    from evenframe.profiling._overlay import Panel

_MOST_COUNTERS = 64
_MOST_HITCHES = 1000
_MOST_TIMES = 65_536
_MOST_SPANS = 200_000  # of the game's own, with no frame ending

_running: weakref.WeakKeyDictionary[Profiler, None] = weakref.WeakKeyDictionary()  # in order


class Profiler:
    """Watches a loop, and names the culprit of each late frame. It changes nothing in the game.

    >>> from evenframe.testing import FakeClock
    >>> clock = FakeClock()
    >>> loop = Loop(max_fps=50, clock=clock)
    >>> with Profiler(loop) as profiler:
    ...     for frame in loop:
    ...         with profiler.span("particles"):
    ...             clock.advance(seconds=0.03 if frame.number == 5 else 0.002)
    ...         if frame.number == 10:
    ...             loop.stop()
    >>> [(hitch.frame, hitch.culprit) for hitch in profiler.hitches]
    [(5, 'particles')]
    >>> profiler.frame_time(50), profiler.frame_time(100)
    (0.02, 0.03)

    Args:
        loop: The loop to watch, from `with` or `start()` on.
        time_tasks: Time each task, so that a slow one is named. With thousands of tasks in a
            tick, `False` is cheaper: their stage is then named, such as `"before tasks"`.
        history: Seconds of frames to keep for traces. Ten hold what led up to a hitch in a few
            megabytes. Very full frames shorten it, so that it stays under about 30 MB.
        tolerance: Seconds by which a frame may be late without being a hitch. The default is
            that of `loop.stats().late_frames`.
        hitch_folder: Save the two seconds before each hitch, and the one after, as a trace in
            this folder: 20 files at most, written in the frames' slack.
        lines: Find the line of each hitch and the time of each function, on the real clock. A
            helper thread looks at the game every 4 ms for this. With `False` there is no thread.
    """

    __slots__ = (
        "__weakref__", "_backlog", "_counters", "_cpu_ns", "_elapsed_ns", "_ended_ns", "_files",
        "_frame_count", "_frame_ns", "_garbage", "_history", "_hitch_count", "_hitches", "_images",
        "_images_at", "_judge", "_lines", "_lock", "_loop", "_loose_totals", "_marked", "_noted_ns",
        "_panel", "_recorder", "_sampler", "_started_ns", "_thread", "_tick_ns", "_totals",
    )  # fmt: skip

    def __init__(
        self,
        loop: Loop,
        *,
        time_tasks: bool = True,
        history: float = 10.0,
        tolerance: float = 0.001,
        hitch_folder: str | os.PathLike[str] | None = None,
        lines: bool = True,
    ) -> None:
        self._loop = checked_loop(loop)
        times_tasks = checks.flag("time_tasks", time_tasks)
        history_ns = math.ceil(checks.positive("history", history) * NS)
        self._history = FrameHistory(history_ns, loop.clock.now_ns())
        self._judge = Judge(checks.duration_ns("tolerance", tolerance))
        folder = None if hitch_folder is None else _path("hitch_folder", hitch_folder).absolute()
        self._files = None if folder is None else HitchFiles(folder, self._history, loop)
        real = loop.clock.now_ns is SystemClock.now_ns
        self._lines = checks.flag("lines", lines) and real
        self._cpu_ns = 0 if real else None  # the processor time at the last frame's end
        self._backlog = Backlog(self._count, self._read, times_tasks=times_tasks)
        self._garbage, self._sampler = GarbageWatch(loop.clock.now_ns), Sampler()
        # A loop may be dropped with its profiler still running.
        weakref.finalize(self, self._garbage.stop)
        weakref.finalize(self, self._sampler.cancel)
        self._recorder = Recorder(self._garbage.seen)
        self._counters: dict[str, float] = {}
        self._hitches: deque[Hitch] = deque(maxlen=_MOST_HITCHES)
        self._frame_ns: deque[int] = deque(maxlen=_MOST_TIMES)
        self._tick_ns: deque[int] = deque(maxlen=_MOST_TIMES)
        self._totals, self._loose_totals, self._lock = Totals(), Totals(), Lock()
        self._frame_count = self._hitch_count = self._elapsed_ns = self._marked = 0
        self._started_ns = self._noted_ns = 0
        self._ended_ns: int | None = None  # the end of the last frame that was counted
        self._thread: int | None = None  # the loop's, while this is running
        self._panel: Panel | None = None
        self._images, self._images_at = "", 0  # those not converted, and when they were looked for

    def start(self) -> Self:
        """Begin to watch, where `with` does not suit. Starting again adds to the same figures."""
        if self._thread is not None:
            raise RuntimeError("this profiler is already running: stop() it first, or make another")
        self._thread, _running[self] = get_ident(), None
        if self._lines:
            self._sampler.start()
        self._started_ns, self._ended_ns = self._loop.clock.now_ns(), None
        if self._cpu_ns is not None:
            self._cpu_ns = process_time_ns()
        self._garbage.start()
        self._loop._runner.observe(self._backlog, on=True)
        return self

    def stop(self) -> None:
        """Stop watching, and leave loop and interpreter as they were. The figures stay."""
        if self._thread is None:
            return
        self._thread = None
        del _running[self]
        self._loop._runner.observe(self._backlog, on=False)
        try:
            self._backlog.flush()
        finally:
            self._garbage.stop()
            self._sampler.stop()
        self._recorder.add_collections(self._loop.clock.now_ns())
        self._garbage.seen.clear()
        self._set_loose()
        self._look_for_images()  # while the game may still have them
        if self._files is not None:
            self._files.finish()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()

    # Marking

    def span(self, name: str) -> AbstractContextManager[None]:
        """`with profiler.span("physics"):` times some code, which can then be a culprit.

        One that is on another thread, or lasts across frames or a job's `yield`, shows in costs
        and traces only. While the profiler is stopped it does nothing.
        """
        return _Span(self, ("span", checks.text("name", name), ""))

    def count(self, name: str, value: float) -> None:
        """Set a counter, which a trace plots by frame. There may be 64."""
        counters = self._counters
        if checks.text("name", name) not in counters and len(counters) >= _MOST_COUNTERS:
            raise ValueError(f"counter {name!r} is one more than {_MOST_COUNTERS}: reuse the names")
        if type(value) not in (int, float) or not abs(value) <= checks.LARGEST:
            value = float(checks.number("value", value))
        counters[name] = value

    # Asking

    @property
    def hitches(self) -> list[Hitch]:
        """The latest 1,000 late frames, the oldest first.

        A hosted, uncapped or unpaced frame has no deadline. It is late if it takes over 12 ms and
        half as long again as is usual.
        """
        self._backlog.flush()
        return list(self._hitches)

    @property
    def hitch_count(self) -> int:
        """All late frames so far."""
        self._backlog.flush()
        return self._hitch_count

    @property
    def frame_count(self) -> int:
        """All frames that it has watched from start to end."""
        self._backlog.flush()
        return self._frame_count

    @property
    def oldest_job(self) -> Job[Any] | None:
        """The job that has waited longest in `loop.jobs` or else `loop.frame_jobs`, right now."""
        return self._loop.jobs.oldest or self._loop.frame_jobs.oldest

    def frame_time(self, percentile: float = 50) -> float:
        """Return the seconds that so many percent of the last 65,536 frames did not exceed."""
        self._backlog.flush()
        return _percentile(self._frame_ns, percentile)

    def tick_time(self, percentile: float = 50) -> float:
        """Return the same for ticks, with their tasks and deliveries. 0 before the first."""
        self._backlog.flush()
        return _percentile(self._tick_ns, percentile)

    def costs(self, by: Literal["task", "job", "group", "span"] | None = None) -> list[Cost]:
        """Return the time taken so far by everything, or by one sort of work, costliest first.

        `"task"` includes scripts, `"job"` shares and deliveries, and a group the groups inside it.
        Beyond 4,096 names, the cheapest are added up as `"(others)"`.
        """
        if by is not None:
            checks.choice("by", by, (*KINDS, "group"))
        self._backlog.flush()
        with self._lock:
            loose, self._loose_totals = self._loose_totals, Totals()
        self._totals.add(loose.tallies)
        return self._totals.ranked(by)

    def summary(self) -> str:
        """Return tables of plain text, which end with the calls that matter most and their cures.

        What `sys.stdout` cannot encode is escaped. It reads the game's source, so it may be slow.
        """
        return self._summary(has_parts=True)

    def _summary(self, *, has_parts: bool) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        times = {"frame": self.frame_time} | ({"tick": self.tick_time} if has_parts else {})
        figures = SummaryFigures(
            self.frame_count, self._elapsed_ns / NS, self.hitch_count, self.hitches, times,
            self.costs(), self.costs("group"), self.oldest_job, self._judge.functions, has_parts,
        )  # fmt: skip
        self._look_for_images()
        advice = Adviser(self._judge.functions).advice(self._images)
        return summarise(figures, advice, encoding)

    def _look_for_images(self) -> None:
        """This is slow, so it is done only with reason, and ever more seldom."""
        if not self._images and self._frame_count > 2 * self._images_at:
            self._images_at = self._frame_count
            self._images = unconverted_images() if blits_much(self._judge.functions) else ""

    def save_trace(
        self, path: str | os.PathLike[str], *, around: Hitch | None = None, seconds: float = 1.0
    ) -> None:
        """Write the history as Chrome trace JSON, which ui.perfetto.dev opens.

        With `around`, only `seconds` before and after that hitch are written. An existing file is
        replaced, but only by a whole one.
        """
        file, reach_ns = _path("path", path), checks.duration_ns("seconds", seconds)
        if around is not None and not isinstance(around, Hitch):
            raise TypeError(checks.complaint("around", around, "one of profiler.hitches"))
        if file.is_dir():
            raise IsADirectoryError(f"{file} is a folder: give the trace a name such as trace.json")
        self._backlog.flush()
        history = self._history
        trace = history.around(around, reach_ns) if around else history.trace(-math.inf, math.inf)
        deque(trace.write(file), maxlen=0)

    # Counting

    def _read(self, report: FrameReport) -> tuple[object, bool]:
        """Take the readings of a frame's end, and say whether a hitch's file may be due."""
        loop, busy_ns, self._thread = self._loop, None, get_ident()
        if self._cpu_ns is not None:
            before_ns, self._cpu_ns = self._cpu_ns, process_time_ns()
            busy_ns = self._cpu_ns - before_ns
            self._sampler.frame_ended(report.end_ns)
        if self._sampler.running:
            self._judge.functions.frame_ended(report.number)
        waiting = loop.jobs.pending + loop.frame_jobs.pending
        counters = {"waiting jobs": waiting, "pressure": loop.pressure, **self._counters}
        slow = report.deadline_ns is None and report.end_ns - self._noted_ns > NEVER_A_HITCH_NS
        self._noted_ns = report.end_ns
        urgent = self._files is not None and (slow or report.late_ns > 0 or self._files.waiting)
        return (counters, busy_ns), urgent

    def _count(self, notes: Iterator[Note]) -> None:
        recorder, note = self._recorder, next(notes, None)
        while note is not None:
            kind, first, second, start_ns, end_ns = note
            if kind in NAMED:
                note = recorder.add_run(note, notes)
                continue
            if kind in PLAIN:
                recorder.add(PLAIN[kind], start_ns, end_ns)
            elif kind == "tasks":
                recorder.add(STAGES[first], start_ns, end_ns)
            elif kind == "tick":
                recorder.add_tick(first, second, start_ns, end_ns)
            elif kind == "frame":
                self._count_frame(first, *second)
            elif kind == "open":
                first.extend((recorder.slices, len(recorder.slices)))
            elif kind == "close":
                self._count_span(first, second, start_ns, end_ns)
            elif kind == "state":
                recorder.add((kind, first, ""), start_ns, end_ns)
            elif kind == "gc":
                recorder.add_collection(start_ns, end_ns)
            note = next(notes, None)

    def _count_frame(
        self, report: FrameReport, counters: dict[str, float], busy_ns: int | None
    ) -> None:
        before_ns, self._ended_ns, self._marked = self._ended_ns, report.end_ns, 0
        if report.start_ns < (self._started_ns if before_ns is None else before_ns):
            self._set_loose()  # it was only partly seen, or else the clock has jumped back
            if before_ns is not None:
                self._history.clear()
            return
        begin_ns = report.start_ns
        if before_ns is not None and report.dt_ns:  # time between two runs does not count
            begin_ns = before_ns
        elif busy_ns is not None:  # which holds some of that time
            busy_ns = min(busy_ns, report.end_ns - begin_ns)
        samples = self._sampler.take(begin_ns, report.end_ns)
        record = self._recorder.take(report, begin_ns, counters, busy_ns, samples)
        self._totals.add(self._recorder.tallies)
        self._recorder.clear()
        self._frame_count += 1
        self._elapsed_ns += record.length_ns
        self._frame_ns.append(record.length_ns)
        for _, _, start_ns, end_ns in record.ticks:
            self._tick_ns.append(end_ns - start_ns)
        hitch = self._judge.see(record, sampled=self._sampler.running)
        if hitch is not None:
            self._hitches.append(hitch)
            self._hitch_count += 1
        self._history.add(record, hitch)
        if self._files is not None:
            self._files.see(report.end_ns, hitch)

    def _count_span(self, part: Part, opened: list[Any], start_ns: int, end_ns: int) -> None:
        """Count a span of the game's, as part of its frame if it lies properly inside it."""
        if not opened or not self._recorder.holds_whole(opened[0], opened[1], start_ns):
            self._count_loose(part, start_ns, end_ns)
            return
        self._recorder.add(part, start_ns, end_ns)
        self._marked += 1
        if self._marked > _MOST_SPANS:
            self._marked, self._ended_ns, self._started_ns = 0, None, end_ns
            self._set_loose()

    def _count_loose(self, part: Part, start_ns: int, end_ns: int) -> None:
        """Count a span that belongs to no frame. Any thread may."""
        if (length_ns := end_ns - start_ns) >= 0:
            self._history.loose.append((part, start_ns, end_ns, length_ns))
            with self._lock:
                self._loose_totals.add({part: [length_ns, length_ns, 1, length_ns]})

    def _set_loose(self) -> None:
        """Keep what there is of a frame that cannot be judged."""
        self._history.loose.extend(self._recorder.slices)
        self._totals.add(self._recorder.tallies)
        self._recorder.clear()


class _Span:
    """What `Profiler.span` returns."""

    __slots__ = ("_open", "_part", "_profiler")

    def __init__(self, profiler: Profiler, part: Part) -> None:
        self._profiler, self._part = profiler, part
        self._open: list[tuple[list[Any], int]] = []  # it may be kept and nested

    def __enter__(self) -> None:
        profiler = self._profiler
        opened: list[Any] = []  # where in its frame it began, once that has been counted
        if get_ident() == profiler._thread:
            profiler._backlog.add(("open", opened, None, 0, 0))
        self._open.append((opened, profiler._loop.clock.now_ns()))

    def __exit__(self, *error: object) -> None:
        profiler, (opened, start_ns) = self._profiler, self._open.pop()
        end_ns = profiler._loop.clock.now_ns()
        if get_ident() == profiler._thread:
            profiler._backlog.add(("close", self._part, opened, start_ns, end_ns))
        elif profiler._thread is not None:
            profiler._count_loose(self._part, start_ns, end_ns)


def draw_overlay(
    loop: Loop, surface: pygame.Surface, position: tuple[float, float] = (8, 8)
) -> pygame.Rect:
    """Draw the frame-time graph and the costliest work, and return the rectangle covered.

    Call it after drawing the game. It shows the profiler that is running on the loop. If there
    is none, it starts one that runs for as long as the loop exists. Korean, Chinese and Japanese
    names need a system font that has them.
    """
    from evenframe.profiling import _overlay  # only this needs pygame

    loop = checked_loop(loop)
    at = _overlay.check(surface, position)
    running = [profiler for profiler in list(_running) if profiler._loop is loop]
    profiler = running[-1] if running else Profiler(loop).start()
    profiler._backlog.flush()
    if profiler._panel is None:
        profiler._panel = _overlay.Panel(loop, profiler._history)
    return profiler._panel.draw(surface, at, profiler._hitches[-1] if profiler._hitches else None)


def _path(name: str, value: Any) -> Path:
    return Path(checks.text(name, os.fspath(value) if isinstance(value, os.PathLike) else value))


def _percentile(times_ns: deque[int], percentile: object) -> float:
    percent = checks.number("percentile", percentile, least=0)
    if percent > 100:
        raise ValueError(checks.complaint("percentile", percentile, "from 0 to 100"))
    ordered = sorted(times_ns)
    return ordered[max(0, math.ceil(percent * len(ordered) / 100) - 1)] / NS if ordered else 0.0
