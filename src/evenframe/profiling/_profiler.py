"""`Profiler`: what a game starts, marks and asks."""

from __future__ import annotations

import math
import os
import sys
from collections import deque
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from evenframe import Job, Loop
from evenframe._base import checks
from evenframe._base.exact import NS
from evenframe._loop.port import Port
from evenframe.profiling._backlog import Backlog, Span
from evenframe.profiling._costs import KINDS, Cost
from evenframe.profiling._hitches import Hitch
from evenframe.profiling._keeper import Keeper
from evenframe.profiling._summary import summarise

if TYPE_CHECKING:
    import pygame

    from evenframe._loop.port import Port
from evenframe.profiling._overlay import Panel

_MOST_COUNTERS = 64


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
    """

    def __init__(
        self,
        loop: Loop,
        *,
        time_tasks: bool = True,
        history: float = 10.0,
        tolerance: float = 0.001,
        hitch_folder: str | os.PathLike[str] | None = None,
    ) -> None:
        self._loop = _checked_loop(loop)
        times_tasks = checks.flag("time_tasks", time_tasks)
        keeper = Keeper(
            loop,
            history_ns=math.ceil(checks.positive("history", history) * NS),
            tolerance_ns=checks.duration_ns("tolerance", tolerance),
            folder=None if hitch_folder is None else _path("hitch_folder", hitch_folder).absolute(),
        )
        self._backlog = Backlog(self, keeper, times_tasks=times_tasks)
        self._panel: Panel | None = None

    @property
    def _keeper(self) -> Keeper:
        return self._backlog.settled()

    def start(self) -> Self:
        """Begin to watch, where `with` does not suit. Starting again adds to the same figures."""
        if self._backlog.running:
            raise RuntimeError("this profiler is already running: stop() it first, or make another")
        self._backlog.start()
        return self

    def stop(self) -> None:
        """Stop watching, and leave loop and interpreter as they were. The figures stay."""
        self._backlog.stop()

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
        return Span(self._backlog, ("span", checks.text("name", name), ""))

    def count(self, name: str, value: float) -> None:
        """Set a counter, which a trace plots by frame. There may be 64."""
        counters = self._backlog.counters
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
        return list(self._keeper.hitches)

    @property
    def hitch_count(self) -> int:
        """All late frames so far."""
        return self._keeper.hitch_count

    @property
    def frame_count(self) -> int:
        """All frames that it has watched from start to end."""
        return self._keeper.frame_count

    @property
    def oldest_job(self) -> Job[Any] | None:
        """The job that has waited longest in `loop.jobs` or else `loop.frame_jobs`, right now."""
        return self._loop.jobs.oldest or self._loop.frame_jobs.oldest

    def frame_time(self, percentile: float = 50) -> float:
        """Return the seconds that so many percent of the last 65,536 frames did not exceed."""
        return _percentile(self._keeper.frame_ns, percentile)

    def tick_time(self, percentile: float = 50) -> float:
        """Return the same for ticks, with their tasks and deliveries. 0 before the first."""
        return _percentile(self._keeper.tick_ns, percentile)

    def costs(self, by: Literal["task", "job", "group", "span"] | None = None) -> list[Cost]:
        """Return the time taken so far by everything, or by one sort of work, costliest first.

        `"job"` includes shares and deliveries, and a group includes the groups inside it. Beyond
        4,096 names, the cheapest are added up as `"(others)"`.
        """
        if by is not None:
            checks.choice("by", by, (*KINDS, "group"))
        return self._keeper.settled_totals().ranked(by)

    def summary(self) -> str:
        """Return tables of plain text to print. What `sys.stdout` cannot encode is escaped."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return summarise(self, self._keeper.elapsed_ns / NS, encoding)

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
        deque(self._keeper.trace(around, reach_ns).write(file), maxlen=0)


def draw_overlay(
    loop: Loop, surface: pygame.Surface, position: tuple[float, float] = (8, 8)
) -> pygame.Rect:
    """Draw the frame-time graph and the costliest work, and return the rectangle covered.

    Call it after drawing the game. It shows the profiler that is running on the loop. If there
    is none, it starts one that runs for as long as the loop exists.
    """
    from evenframe.profiling import _overlay  # only this needs pygame

    observers = Port(_checked_loop(loop)).observers
    at = _overlay.check(surface, position)
    running = [observer.profiler for observer in observers if isinstance(observer, Backlog)]
    profiler = running[-1] if running else Profiler(loop).start()
    keeper = profiler._keeper
    if profiler._panel is None:
        profiler._panel = _overlay.Panel(loop, keeper.history)
    return profiler._panel.draw(surface, at, keeper.hitches[-1] if keeper.hitches else None)


def _checked_loop(loop: object) -> Loop:
    if not isinstance(loop, Loop):
        raise TypeError(checks.complaint("loop", loop, "an evenframe.Loop"))
    return loop


def _path(name: str, value: Any) -> Path:
    return Path(checks.text(name, os.fspath(value) if isinstance(value, os.PathLike) else value))


def _percentile(times_ns: deque[int], percentile: object) -> float:
    percent = checks.number("percentile", percentile, least=0)
    if percent > 100:
        raise ValueError(checks.complaint("percentile", percentile, "from 0 to 100"))
    ordered = sorted(times_ns)
    return ordered[max(0, math.ceil(percent * len(ordered) / 100) - 1)] / NS if ordered else 0.0
