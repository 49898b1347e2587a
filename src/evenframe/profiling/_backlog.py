"""The observer. It only notes what happens, and has the notes worked through in batches.

After a frame's own work the processor's caches are cold, and the code that counts runs several
times slower for one frame than for each of a batch.
"""

from collections.abc import Callable, Iterator
from threading import RLock
from typing import Any

from evenframe import Script, Share
from evenframe._state.hooks import FrameReport, Observer, SpanKind
from evenframe.profiling._records import Note

# A batch is kept too short to make a frame late. It is best run as a frame ends, where only the
# next one's slack pays for it, so one that is nearly full runs then.
MOST_FRAMES = 32
MOST_NOTES = 512

_WIDTH = 5
_FULL = _WIDTH * MOST_NOTES
_NEARLY_FULL = _FULL * 7 // 8
_NAMED = {"task": "task", "job": "job", "deliver": "delivery", "parallel": "group"}
_OWN_KINDS: dict[type, str] = {Share: "share", Script: "script"}  # they run as jobs and tasks


class Backlog(Observer):
    """Notes of five values, laid end to end. None of them keeps a task, job or input alive.

    Args:
        count: Works through some notes.
        read: Returns what to note beside a frame's report, and whether to count it at once.
    """

    def __init__(
        self,
        count: Callable[[Iterator[Note]], None],
        read: Callable[[FrameReport], tuple[object, bool]],
        *,
        times_tasks: bool,
    ) -> None:
        self.times_tasks = times_tasks
        self._count, self._read = count, read
        self._notes: list[Any] = []
        self._batch: Iterator[Note] = iter(())
        self._lock, self._counting = RLock(), False
        self._frames = 0

    def span(self, kind: SpanKind, subject: Any, start_ns: int, end_ns: int) -> None:
        """Note a span of the loop's."""
        notes = self._notes
        if kind in _NAMED:
            name, group = subject._label()
            named = _OWN_KINDS.get(type(subject)) or _NAMED[kind]
            notes += (named, name, group, start_ns, end_ns)
        elif kind == "tick":
            notes += (kind, subject.number, subject.resimulating, start_ns, end_ns)
        else:
            notes += (kind, subject if kind in ("tasks", "state") else None, None, start_ns, end_ns)
        if len(notes) >= _FULL:
            self.flush()

    def frame(self, report: FrameReport) -> None:
        """Note the end of a frame."""
        readings, urgent = self._read(report)
        self._notes += ("frame", report, readings, 0, 0)
        self._frames += 1
        if urgent or self._frames >= MOST_FRAMES or len(self._notes) >= _NEARLY_FULL:
            self.flush()

    def add(self, note: Note) -> None:
        """Note something that the game has marked."""
        self._notes += note
        if len(self._notes) >= _FULL:
            self.flush()

    def flush(self) -> None:
        """Have all that was noted counted."""
        with self._lock:
            if not self._counting:  # a finaliser or a signal handler may ask in the middle
                try:
                    self._counting = True
                    self._count(self._batch)  # the rest of a batch that a Ctrl-C cut short
                    batch, self._frames = self._notes[:], 0
                    del self._notes[: len(batch)]
                    self._batch = zip(*[iter(batch)] * _WIDTH, strict=True)
                    self._count(self._batch)
                finally:
                    self._counting = False
