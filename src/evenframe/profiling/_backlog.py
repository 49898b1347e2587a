"""The observer. It only notes what happens, and has the keeper work through that in batches.

After a frame's own work the processor's caches are cold, and the keeper's code runs several
times slower for one frame than for each of a batch.
"""

from __future__ import annotations

from collections.abc import Iterator
from threading import RLock, get_ident
from typing import TYPE_CHECKING, Any

from evenframe import Share
from evenframe._base.seams import FrameReport, Observer, SpanKind
from evenframe._loop.port import Port
from evenframe.profiling._hitches import NEVER_A_HITCH_NS
from evenframe.profiling._recorder import PLAIN, STAGES

if TYPE_CHECKING:
    from evenframe.profiling._keeper import Keeper
    from evenframe.profiling._profiler import Profiler
    from evenframe.profiling._records import Note, Part

# A batch is kept too short to make a frame late. It is best run as a frame ends, where only the
# next one's slack pays for it, so one that is nearly full runs then.
MOST_FRAMES = 32
MOST_NOTES = 512

_WIDTH = 5
_FULL = _WIDTH * MOST_NOTES
_NEARLY_FULL = _FULL * 7 // 8
_NAMED = {"task": "task", "job": "job", "deliver": "delivery", "parallel": "group"}
_NAMED_NOTES = frozenset((*_NAMED.values(), "share"))


class Backlog(Observer):
    """Notes of five values, laid end to end. None of them keeps a task, job or input alive."""

    def __init__(self, profiler: Profiler, keeper: Keeper, *, times_tasks: bool) -> None:
        self.profiler, self.times_tasks, self.now_ns = profiler, times_tasks, keeper.now_ns
        self.counters: dict[str, float] = {}
        self.running = False
        self._keeper, self._files = keeper, keeper.files
        self._loop = loop = profiler._loop
        self._jobs, self._frame_jobs = loop.jobs, loop.frame_jobs
        self._notes: list[Any] = []
        self._batch: Iterator[Note] = iter(())
        self._lock, self._settling = RLock(), False
        self._thread = self._ended_ns = self._frames = 0

    def start(self) -> None:
        """Attach to the loop."""
        self.running, self._thread = True, get_ident()
        self._keeper.start()
        Port(self._loop).observe(self, on=True)

    def stop(self) -> None:
        """Detach, and leave nothing unsettled."""
        if self.running:
            self.running = False
            Port(self._loop).observe(self, on=False)
            self.settled().stop()

    def span(self, kind: SpanKind, subject: Any, start_ns: int, end_ns: int) -> None:
        """Note a span of the loop's."""
        notes = self._notes
        if kind in _NAMED:
            name, group = subject._label()
            named = "share" if type(subject) is Share else _NAMED[kind]
            notes += (named, name, group, start_ns, end_ns)
        elif kind == "tick":
            notes += (kind, subject.number, subject.resimulating, start_ns, end_ns)
        else:
            notes += (kind, subject if kind == "tasks" else None, None, start_ns, end_ns)
        if len(notes) >= _FULL:
            self.settled()

    def frame(self, report: FrameReport) -> None:
        """Note the end of a frame."""
        self._thread = get_ident()
        waiting = self._jobs._pending + self._frame_jobs._pending
        self._notes += ("frame", report, self.counters.copy(), waiting, self._loop.pressure)
        self._frames += 1
        due = self._frames >= MOST_FRAMES or len(self._notes) >= _NEARLY_FULL
        if self._files is not None:  # a hitch's file must be begun on time
            slow = report.deadline_ns is None and report.end_ns - self._ended_ns > NEVER_A_HITCH_NS
            due = due or slow or report.late_ns > 0 or self._files.waiting
            self._ended_ns = report.end_ns
        if due:
            self.settled()

    def open(self) -> list[Any]:
        """Note that a span of the game's begins. The batch fills in where in its frame that was."""
        opened: list[Any] = []
        if self.running and get_ident() == self._thread:
            self._notes += ("open", opened, None, 0, 0)
            if len(self._notes) >= _FULL:
                self.settled()
        return opened

    def close(self, part: Part, opened: list[Any], start_ns: int) -> None:
        """Note that it has ended."""
        if not self.running:
            return
        if get_ident() == self._thread:
            self._notes += ("close", part, opened, start_ns, self.now_ns())
        else:
            self._keeper.mark_loose(part, start_ns, self.now_ns())

    def settled(self) -> Keeper:
        """Return the keeper, once it has been told all that was noted."""
        with self._lock:
            if not self._settling:  # a finaliser or a signal handler may ask in the middle
                try:
                    self._settling = True
                    self._tell()  # the rest of a batch that a Ctrl-C cut short
                    batch, self._frames = self._notes[:], 0
                    del self._notes[: len(batch)]
                    self._batch = zip(*[iter(batch)] * _WIDTH, strict=True)
                    self._tell()
                finally:
                    self._settling = False
        return self._keeper

    def _tell(self) -> None:
        keeper, batch = self._keeper, self._batch
        note = next(batch, None)
        while note is not None:
            kind, first, second, start_ns, end_ns = note
            if kind in _NAMED_NOTES:
                note = keeper.add_run(note, batch)
                continue
            if kind in PLAIN:
                keeper.add(PLAIN[kind], start_ns, end_ns)
            elif kind == "tasks":
                keeper.add(STAGES[first], start_ns, end_ns)
            elif kind == "frame":  # which has two counters in place of the times
                keeper.frame(first, {"waiting jobs": start_ns, "pressure": end_ns, **second})
            elif kind == "open":
                first.extend((keeper.slices, len(keeper.slices)))
            elif kind == "close":
                keeper.mark(first, second, start_ns, end_ns)
            elif kind == "tick":
                keeper.add_tick(first, second, start_ns, end_ns)
            else:
                keeper.add_collection(start_ns, end_ns)
            note = next(batch, None)


class Span:
    """What `Profiler.span` returns."""

    __slots__ = ("_backlog", "_open", "_part")

    def __init__(self, backlog: Backlog, part: Part) -> None:
        self._backlog, self._part = backlog, part
        self._open: list[tuple[list[Any], int]] = []  # it may be kept and nested

    def __enter__(self) -> None:
        self._open.append((self._backlog.open(), self._backlog.now_ns()))

    def __exit__(self, *error: object) -> None:
        self._backlog.close(self._part, *self._open.pop())
