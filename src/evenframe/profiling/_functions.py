"""Where the time goes, by function: in steady frames, in hitches, and while loading."""

import re
import sys
from collections import Counter, deque
from collections.abc import Iterator
from linecache import getline
from traceback import walk_stack
from typing import NamedTuple

from evenframe.profiling._records import FrameRecord, Line, Stack, median

_MOST_STACKS, _MOST_SPIKES = 4096, 200
_RECENT = 31  # frames that say what is usual
_STARTING_FRAMES = 3
_OUTER_EVERY = 7  # frames
_SPIKE = 1.25  # times a usual frame: where every frame is late, the usual ones are steady work
_LOADERS = "open|read_text|read_bytes|Sound|Font|SysFont"
_LOADS = re.compile(rf"(?<![a-z])load\w*\(|\b({_LOADERS})\(|^\s*(import|from) ", re.I)

Times = Counter[tuple[str, Stack]]
"""Nanoseconds by the kind of work, such as `"task"`, and the stack."""


class Spike(NamedTuple):
    """A frame that was late, and clearly longer than those before it."""

    times: Times
    late_ns: int
    blocked: bool
    starting: bool


def loads(line: Line) -> bool:
    """Whether a line imports, opens a file, or calls something named `load`."""
    return _LOADS.search(getline(line.file, line.number).partition("#")[0]) is not None


class Functions:
    """Adds up the samples of every frame, in bounded memory."""

    def __init__(self) -> None:
        self.steady: Times = Counter()
        self.steady_frames = 0
        self._outer: set[tuple[str, str]] = set()
        self._spikes: deque[Spike] = deque(maxlen=_MOST_SPIKES)
        self._line_ns: Counter[Line] = Counter()  # in steady frames, as the last of a stack
        self._lengths: deque[int] = deque(maxlen=_RECENT)

    def is_outer(self, file: str, function: str) -> bool:
        """Whether a function goes on from frame to frame, as `main` does."""
        return (file, function.rpartition(".")[2]) in self._outer

    def usual_ns(self, line: Line) -> int:
        """Return what a line itself takes in a steady frame."""
        return self._line_ns[line] // max(1, self.steady_frames)

    def frame_ended(self, number: int) -> None:
        """Note, now and then, which functions the game's thread is in as a frame ends."""
        if number % _OUTER_EVERY == 0 and len(self._outer) < _MOST_STACKS:
            codes = (frame.f_code for frame, _ in walk_stack(sys._getframe(1)))
            self._outer.update((code.co_filename, code.co_name) for code in codes)

    def see(self, record: FrameRecord, cause: str | None) -> None:
        """Count a frame. If it was a hitch, `cause` is that of the hitch, or `"gc"`."""
        times: Times = Counter()
        for time_ns, length_ns, stack, _ in record.samples:
            if stack:
                times[record.part_at(time_ns)[0][0], stack] += length_ns
        usual_ns, starting = median(self._lengths), len(self._lengths) < _STARTING_FRAMES
        self._lengths.append(length_ns := record.length_ns)
        if cause == "system":  # the game answers only for its processor time
            length_ns = record.busy_ns or 0
            share = min(1, length_ns / max(1, times.total()))
            times = Counter({key: round(ns * share) for key, ns in times.items()})
        if cause is not None and length_ns > _SPIKE * usual_ns:
            if cause != "gc":  # or else the stacks only happened to be there
                late_ns = length_ns - usual_ns
                self._spikes.append(Spike(times, late_ns, cause == "blocked", starting))
            return
        self.steady_frames += 1
        for (kind, stack), length_ns in times.items():
            self.steady[kind, stack] += length_ns
            self._line_ns[stack[-1]] += length_ns
        if len(self.steady) > _MOST_STACKS:
            self.steady = Counter(dict(self.steady.most_common(_MOST_STACKS // 2)))
            self._line_ns = Counter(dict(self._line_ns.most_common(_MOST_STACKS // 2)))

    def spikes(self, *, loading: bool) -> Iterator[Spike]:
        """Yield those that began the run or spent a tenth of their time loading, or the others."""
        for spike in self._spikes:
            spent = (ns for (_, stack), ns in spike.times.items() if any(map(loads, stack)))
            if loading == (spike.starting or 10 * sum(spent) > spike.late_ns):
                yield spike


class FunctionCost:
    """The time of one function, with all that it calls."""

    def __init__(self) -> None:
        self.total_ns = self.own_ns = 0
        self.callers: Counter[str] = Counter()


def by_function(times: Times) -> dict[tuple[str, str], FunctionCost]:
    """Return the costs of the game's functions by file and name, the costliest first."""
    costs: dict[tuple[str, str], FunctionCost] = {}
    for (_, stack), length_ns in times.items():
        calls = list(dict.fromkeys((line.file, line.function) for line in stack if line.is_game))
        for depth, call in enumerate(calls):
            cost = costs.setdefault(call, FunctionCost())
            cost.total_ns += length_ns
            cost.own_ns += length_ns * (call == (stack[-1].file, stack[-1].function))
            cost.callers.update({caller: length_ns for _, caller in calls[:depth][-1:]})
    return dict(sorted(costs.items(), key=lambda pair: -pair[1].total_ns))
