"""The observer: turns a frame's spans into a record, and gives each nanosecond to one part."""

from __future__ import annotations

import gc
import weakref
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from heapq import nlargest
from typing import Any

from evenframe import Share
from evenframe._base.seams import FrameReport, Observer, SpanKind
from evenframe.profiling._records import (
    BODY,
    DRAWING,
    GARBAGE,
    NAMED,
    OUTSIDE,
    OWN,
    PRESENTING,
    TICK,
    WAITING,
    Part,
    Record,
    Slices,
    Tally,
)  # fmt: skip

ALL_SLICES = 256
"""A frame keeps this many slices however short, and then those of `SHORT_NS` or more."""
SHORT_NS = 100_000
MOST_SLICES = 2048
MOST_PARTS = 64

_FIXED = {"body": BODY, "tick": TICK, "wait": WAITING, "present": PRESENTING, "gc": GARBAGE}
_KINDS = {"task": "task", "job": "job", "deliver": "delivery", "parallel": "group"}
_STAGES = {stage: ("tasks", f"{stage} tasks", "") for stage in ("before", "after", "frame")}
_REST: Part = ("others", "(others)", "")


class GarbageWatch:
    """Notes each collection that the interpreter runs. It holds nothing but the clock."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self.seen: deque[tuple[int, int]] = deque(maxlen=MOST_SLICES)
        self._now_ns = now_ns
        self._start_ns: int | None = None

    def start(self) -> None:
        """Go first and last among the callbacks, whose time is part of a collection."""
        gc.callbacks.insert(0, self._began)
        gc.callbacks.append(self._ended)

    def stop(self) -> None:
        """Leave the interpreter as it was."""
        for callback in (self._began, self._ended):
            with suppress(ValueError):
                gc.callbacks.remove(callback)

    def _began(self, phase: str, info: object) -> None:
        if phase == "start":
            self._start_ns = self._now_ns()

    def _ended(self, phase: str, info: object) -> None:
        if phase == "stop" and self._start_ns is not None:
            start_ns, end_ns, self._start_ns = self._start_ns, self._now_ns(), None
            if end_ns > start_ns:
                self.seen.append((start_ns, end_ns))


class Recorder(Observer):
    """Gathers the frame under way. `take` ends it."""

    def __init__(self, now_ns: Callable[[], int], *, times_tasks: bool) -> None:
        self.times_tasks = times_tasks
        self.watch = GarbageWatch(now_ns)
        # A loop may be dropped with its profiler still running.
        weakref.finalize(self, self.watch.stop)
        self._collections = self.watch.seen
        self.clear()

    def clear(self) -> None:
        """Begin a frame."""
        self.slices = Slices([])
        self._parts: dict[Part, Part] = {}  # so that equal ones are kept once
        self.tallies: dict[Part, Tally] = {}
        self._left_out = 0
        self._ticks: list[tuple[int, bool, int, int]] = []
        # The spans that are inside no other so far, in order.
        self._starts: list[int] = []
        self._lengths: list[int] = []

    def span(self, kind: SpanKind, subject: Any, start_ns: int, end_ns: int) -> None:
        """Count a span of the loop's."""
        if kind in _KINDS:
            name, group = subject._label()
            part = ("share" if type(subject) is Share else _KINDS[kind], name, group)
        elif kind == "tasks":
            part = _STAGES[subject]
        else:
            part = _FIXED[kind]
            if kind == "tick" and len(self._ticks) < MOST_SLICES:
                self._ticks.append((subject.number, subject.resimulating, start_ns, end_ns))
            elif kind == "gc":  # the watch has seen the same one
                while self._collections and self._collections[-1][0] >= start_ns:
                    self._collections.pop()
        self.add(part, start_ns, end_ns)

    def add(self, part: Part, start_ns: int, end_ns: int) -> None:
        """Count a stretch that has ended, and holds all that began since it did."""
        if self._collections and part is not GARBAGE:
            self._add_collections(end_ns)
        starts, lengths = self._starts, self._lengths
        own_ns = length_ns = end_ns - start_ns
        if length_ns < 0:  # the clock jumped back
            return
        if starts and starts[-1] >= start_ns:
            first = bisect_left(starts, start_ns)
            own_ns = max(0, own_ns - sum(lengths[first:]))
            del starts[first:], lengths[first:]
        starts.append(start_ns)
        lengths.append(length_ns)
        tally = self.tallies.get(part)
        if tally is None:
            self.tallies[part] = [own_ns, length_ns, 1, length_ns]
        else:  # plain numbers for OWN, TOTAL, CALLS and WORST: this runs once for every task
            tally[0] += own_ns
            tally[1] += length_ns
            tally[2] += 1
            if length_ns > tally[3]:
                tally[3] = length_ns
        minor = length_ns < SHORT_NS and part[0] in NAMED
        flat = self.slices.flat
        if len(flat) < 4 * (ALL_SLICES if minor else MOST_SLICES):
            flat += (self._parts.setdefault(part, part), start_ns, end_ns, own_ns)
        else:
            self._left_out += 1

    def _add_collections(self, until_ns: int) -> None:
        # One may strike while a span is being reported, and then belongs after that span.
        collections = self._collections
        while collections and collections[0][1] <= until_ns:
            self.add(GARBAGE, *collections.popleft())

    def take(self, report: FrameReport, begin_ns: int, counters: dict[str, float]) -> Record:
        """Give the time that no span covers to drawing, or to what is outside the loop."""
        self._add_collections(report.end_ns)
        starts, lengths, tallies = self._starts, self._lengths, self.tallies
        work = lengths[bisect_left(starts, report.start_ns) : bisect_left(starts, report.finish_ns)]
        drawing_ns = max(0, report.finish_ns - report.start_ns - sum(work))
        covered_ns = drawing_ns + sum(lengths[bisect_left(starts, begin_ns) :])
        outside_ns = max(0, report.end_ns - begin_ns - covered_ns)
        own_ns = {part: tally[OWN] for part, tally in tallies.items() if tally[OWN]}
        for part, start_ns, _, earlier_ns in self.slices:
            if start_ns >= begin_ns:
                break
            if part in own_ns:  # before this run, or in a frame that was left by a break
                own_ns[part] -= earlier_ns
        if len(own_ns) > MOST_PARTS:
            all_ns = sum(own_ns.values())
            own_ns = {
                part: own_ns[part] for part in nlargest(MOST_PARTS, own_ns, own_ns.__getitem__)
            }
            own_ns[_REST] = all_ns - sum(own_ns.values())
        for part, length_ns in ((DRAWING, drawing_ns), (OUTSIDE, outside_ns)):
            if length_ns:
                own_ns[part] = length_ns
                tallies[part] = [length_ns, length_ns, 1, length_ns]
        return Record(report, begin_ns, self.slices, self._left_out, own_ns, self._ticks, counters)
