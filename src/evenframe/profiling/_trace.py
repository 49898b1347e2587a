"""Chrome's trace format, which Perfetto opens: one JSON object with a list of `traceEvents`."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evenframe._files import whole_file
from evenframe.profiling._hitches import Hitch
from evenframe.profiling._records import DRAWING, FrameRecord, Slice
from evenframe.profiling._text import shown, visible

Event = dict[str, Any]
_FRAMES, _WORK, _STACKS = 1, 2, 1000
_LONGEST_NAME = 500
_EVENTS_A_STEP = 16
_ESCAPE = re.compile(r'\\(?:(\\)(?=")|.)')  # the group is a backslash at the end of a string


class Trace(NamedTuple):
    """What goes into one file."""

    frames: Sequence[tuple[FrameRecord, Hitch | None]]
    loose: Sequence[Slice]  # in no one frame
    origin_ns: int

    def write(self, path: Path) -> Generator[None, None, None]:
        """Write the file a little at a time. An older one stays until the new one is whole."""
        with whole_file(path) as file:
            file.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
            for count, event in enumerate(self._events()):
                file.write(((",\n" if count else "") + _encode(event)).encode())
                if count % _EVENTS_A_STEP == 0:
                    yield
            file.write(b"\n]}\n")

    def _events(self) -> Iterator[Event]:
        yield {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "evenframe"}}
        yield _track(_FRAMES, "frames")
        yield _track(_WORK, "work")
        if any(record.samples for record, _ in self.frames):
            yield _track(_STACKS, "stacks")
        lanes = _Lanes()
        for record, hitch in self.frames:
            yield from self._frame(record, hitch, lanes)
            yield from self._stacks(record)
        for (kind, name, _), start_ns, end_ns, _ in sorted(self.loose, key=_outer_first):
            yield from lanes.place(self._slice(name, kind, start_ns, end_ns), start_ns, end_ns, 1)

    def _frame(self, record: FrameRecord, hitch: Hitch | None, lanes: _Lanes) -> Iterator[Event]:
        report = record.report
        frame = self._slice("frame", "frame", record.begin_ns, report.end_ns)
        frame["tid"], frame["args"] = _FRAMES, {"number": report.number, "ticks": report.ticks}
        if record.left_out:
            frame["args"]["slices left out"] = record.left_out
        yield frame
        if hitch is not None:
            mark = {
                **frame,
                "name": f"hitch: {shown(hitch.culprit, _LONGEST_NAME)}",
                "cat": "hitch",
            }
            times = [f"{s * 1000:.3f} ms: {shown(name)}" for name, s in hitch.breakdown.items()]
            line = hitch.file and f"{visible(hitch.file)}:{hitch.line}"
            known = {key: text for key, text in (("line", line), ("cause", hitch.cause)) if text}
            yield {**mark, "args": {"late ms": hitch.late * 1000, "breakdown": times, **known}}
        for name, value in {"frame ms": record.length_ns / 1e6, **record.counters}.items():
            event = {"ph": "C", "pid": 1, "ts": frame["ts"], "name": visible(name)}
            yield {**event, "args": {"value": value}}
        ticks: dict[tuple[int, int], list[Event]] = {}
        for number, again, start_ns, end_ns in record.ticks:
            ticks.setdefault((start_ns, end_ns), []).append(
                {"number": number, "resimulating": again}
            )
        for (kind, name, group), start_ns, end_ns, _ in _in_order(record):
            event = self._slice(name, kind, start_ns, end_ns)
            if group:
                event["args"] = {"group": shown(group, _LONGEST_NAME)}
            elif kind == "tick" and ticks.get((start_ns, end_ns)):
                event["args"] = ticks[start_ns, end_ns].pop()
            yield from lanes.place(event, start_ns, end_ns, 0)

    def _stacks(self, record: FrameRecord) -> Iterator[Event]:
        """Yield a slice for each function, as long as the samples in a row that it is in."""
        calls: list[list[Any]] = []  # a line, its start and its end: the outer ones first
        running: list[list[Any]] = []
        last_ns = record.begin_ns
        for time_ns, length_ns, stack, asleep in record.samples:
            if asleep:  # only a remark on the sample before
                continue
            start_ns, shared = max(last_ns, time_ns - length_ns), 0
            for call, line in zip(running if start_ns == last_ns else (), stack, strict=False):
                if call[0].function != line.function:
                    break
                call[2], shared = time_ns, shared + 1
            running[shared:] = [[line, start_ns, time_ns] for line in stack[shared:]]
            calls += running[shared:]
            last_ns = time_ns
        for line, start_ns, end_ns in calls:
            event = self._slice(line.function, "function", start_ns, end_ns)
            yield {**event, "tid": _STACKS, "args": {"line": line.place}}

    def _slice(self, name: str, kind: str, start_ns: int, end_ns: int) -> Event:
        return {
            "ph": "X", "pid": 1, "name": shown(name, _LONGEST_NAME), "cat": kind,
            "ts": (start_ns - self.origin_ns) / 1000, "dur": (end_ns - start_ns) / 1000,
        }  # fmt: skip


def _encode(event: Event) -> str:
    """Perfetto decodes no numeric escape, and misses the end of a string after a backslash."""
    text = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    return _ESCAPE.sub(lambda found: "\\u005c" if found[1] else found[0], text)


def _outer_first(piece: Slice) -> tuple[int, int]:
    return piece[1], -piece[2]


def _in_order(record: FrameRecord) -> Iterable[Slice]:
    """Return a frame's slices by their starts, with one for drawing after its last tick."""
    report = record.report
    slices = list(record.slices)
    start_ns, end_ns = report.start_ns, report.finish_ns
    for (kind, _, _), from_ns, to_ns, _ in slices:
        leads = kind in ("tasks", "delivery") and from_ns - report.start_ns < end_ns - to_ns
        if kind == "tick" or leads or from_ns < start_ns < to_ns:
            start_ns = max(start_ns, to_ns)
    if end_ns > start_ns:
        slices.append((DRAWING, start_ns, end_ns, 0))
    # Among slices of equal times the outer one was reported last, and must come first.
    order = sorted(range(len(slices)), key=lambda index: (*_outer_first(slices[index]), -index))
    return [slices[index] for index in order]


def _track(number: int, name: str) -> Event:
    return {"ph": "M", "pid": 1, "tid": number, "name": "thread_name", "args": {"name": name}}


class _Lanes:
    """Perfetto drops a slice that partly overlaps another on its track, so those get their own."""

    def __init__(self) -> None:
        self._open: list[list[tuple[int, int]]] = [[]]  # for each lane, the slices still open
        self._latest_ns: list[int | None] = [None]

    def place(self, event: Event, start_ns: int, end_ns: int, lane: int) -> Iterator[Event]:
        """Yield a slice on the first lane from `lane` on where it nests, after any new track."""
        while True:
            if lane == len(self._open):
                self._open.append([])
                self._latest_ns.append(None)
                yield _track(_WORK + lane, f"more spans {lane}")
            stack, latest_ns = self._open[lane], self._latest_ns[lane]
            if latest_ns is None or start_ns >= latest_ns:
                self._latest_ns[lane] = start_ns
                while stack and stack[-1][1] <= start_ns:
                    stack.pop()
                if not stack or end_ns <= stack[-1][1]:
                    stack.append((start_ns, end_ns))
                    yield {**event, "tid": _WORK + lane}
                    return
            lane += 1
