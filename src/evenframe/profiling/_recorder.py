"""Turns a frame's spans into a record, and gives each nanosecond to one part."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from heapq import nlargest

from evenframe._state.hooks import FrameReport
from evenframe.profiling._records import (
    BODY,
    CALLS,
    DRAWING,
    GARBAGE,
    NAMED,
    OUTSIDE,
    OWN,
    PRESENTING,
    TICK,
    TOTAL,
    WAITING,
    WORST,
    FrameRecord,
    Note,
    Part,
    Sample,
    Slices,
    Tally,
)  # fmt: skip

ALL_SLICES = 256
"""A frame keeps this many slices however short, and then those of `SHORT_NS` or more."""
SHORT_NS = 100_000
MOST_SLICES = 2048
MOST_PARTS = 64
_ALL_VALUES = 4 * ALL_SLICES
_NEVER_NS = 2**100

PLAIN = {"body": BODY, "wait": WAITING, "present": PRESENTING}
STAGES = {stage: ("tasks", f"{stage} tasks", "") for stage in ("before", "after", "frame")}
_REST: Part = ("others", "(others)", "")


class Recorder:
    """Gathers the frame under way. `take` ends it."""

    def __init__(self, collections: deque[tuple[int, int]]) -> None:
        self._collections = collections  # of garbage, as the watch sees them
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

    def add_tick(self, number: int, resimulating: bool, start_ns: int, end_ns: int) -> None:
        """Count a whole tick."""
        if len(self._ticks) < MOST_SLICES:
            self._ticks.append((number, resimulating, start_ns, end_ns))
        self.add(TICK, start_ns, end_ns)

    def add_collection(self, start_ns: int, end_ns: int) -> None:
        """Count a collection that the loop ran, which the watch has seen too."""
        self.add_collections(start_ns)
        while self._collections and self._collections[0][1] <= end_ns:
            self._collections.popleft()
        self.add(GARBAGE, start_ns, end_ns)

    def add(self, part: Part, start_ns: int, end_ns: int) -> None:
        """Count a stretch that has ended, and holds all that began since it did."""
        if self._collections and self._collections[0][1] <= end_ns and part is not GARBAGE:
            self.add_collections(end_ns)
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
        flat = self.slices.flat
        if len(flat) < _ALL_VALUES or (
            len(flat) < 4 * MOST_SLICES and (length_ns >= SHORT_NS or part[0] not in NAMED)
        ):
            flat += (self._parts.setdefault(part, part), start_ns, end_ns, own_ns)
        else:
            self._left_out += 1

    def add_run(self, note: Note, notes: Iterator[Note]) -> Note | None:
        """Count a named span and those like it that follow, and return the next note, if any.

        Most spans come in such runs, and hold nothing, which spares them most of `add`.
        """
        kind, name, group, last_ns, end_ns = note
        part = (kind, name, group)
        self.add(part, last_ns, end_ns)
        if end_ns < last_ns or self._left_out:
            return next(notes, None)
        starts, lengths, flat = self._starts, self._lengths, self.slices.flat
        part, tally, first = self._parts[part], self.tallies[part], len(lengths)
        limit_ns = self._collections[0][1] if self._collections else _NEVER_NS
        following: Note | None = None
        for following in notes:
            its_kind, its_name, its_group, start_ns, end_ns = following
            alike = its_kind == kind and its_name == name and its_group == group
            if not (alike and last_ns < start_ns <= end_ns < limit_ns and len(flat) < _ALL_VALUES):
                break
            last_ns, length_ns = start_ns, end_ns - start_ns
            starts.append(start_ns)
            lengths.append(length_ns)
            flat += (part, start_ns, end_ns, length_ns)
        else:
            following = None
        if more := lengths[first:]:
            total_ns = sum(more)
            tally[OWN] += total_ns
            tally[TOTAL] += total_ns
            tally[CALLS] += len(more)
            tally[WORST] = max(tally[WORST], *more)
        return following

    def holds_whole(self, slices: Slices, first: int, start_ns: int) -> bool:
        """Whether a span of the game's that began at a slice nests properly in this frame."""
        return slices is self.slices and all(
            kind == "gc" or (kind != "job" and inner_ns >= start_ns)
            for (kind, _, _), inner_ns, _, _ in Slices(slices.flat[4 * first :])
        )

    def add_collections(self, until_ns: int) -> None:
        """Count the collections that had ended by a time."""
        # One may strike while a span is being reported, and then belongs after that span.
        collections = self._collections
        while collections and collections[0][1] <= until_ns:
            start_ns, end_ns = collections.popleft()
            if end_ns > start_ns:
                self.add(GARBAGE, start_ns, end_ns)

    def take(
        self,
        report: FrameReport,
        begin_ns: int,
        counters: dict[str, float],
        busy_ns: int | None,
        samples: Sequence[Sample],
    ) -> FrameRecord:
        """Give the time that no span covers to drawing, or to what is outside the loop."""
        if self._collections:
            self.add_collections(report.end_ns)
        starts, lengths, tallies = self._starts, self._lengths, self.tallies
        work = lengths[bisect_left(starts, report.start_ns) : bisect_left(starts, report.finish_ns)]
        drawing_ns = max(0, report.finish_ns - report.start_ns - sum(work))
        covered_ns = drawing_ns + sum(lengths[bisect_left(starts, begin_ns) :])
        outside_ns = max(0, report.end_ns - begin_ns - covered_ns)
        own_ns = {part: tally[OWN] for part, tally in tallies.items() if tally[OWN]}
        if starts and starts[0] < begin_ns:  # before this run, or in a frame left by a break
            for part, start_ns, _, earlier_ns in self.slices:
                if start_ns >= begin_ns:
                    break
                if part in own_ns:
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
        fields = (report, begin_ns, self.slices, self._left_out, own_ns, self._ticks, counters)
        return tuple.__new__(FrameRecord, (*fields, busy_ns, samples))  # twice as fast as the class
