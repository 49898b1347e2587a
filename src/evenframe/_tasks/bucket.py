"""Lists of tasks that are ready to be called, so that a tick is little more than a `for` loop."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter, length_hint
from typing import TYPE_CHECKING

from evenframe._tasks.heap import Queued
from evenframe._tasks.periods import Period
from evenframe._tasks.task import IN_STEP, Call, Key, Periodic, Task, skip

if TYPE_CHECKING:
    from evenframe._tasks.scope import Scope


class TaskBatch(Queued):
    """Tasks of one stage in running order, as three lists side by side. Each call gets `dt`."""

    __slots__ = (
        "calls", "cursor", "dt", "first", "keys", "last", "parallel", "rank", "stage", "tasks"
    )  # fmt: skip
    cursor: Iterator[Call]  # over `calls`. After an exception, the run goes on from there
    first: Key
    last: Key
    rank: float  # its period, if that alone places it among other batches; or else 0

    def __init__(self, scope: Scope, stage: int) -> None:
        self.parallel, self.stage, self.dt = scope._parallel, stage, 0.0
        self.keys: list[Key] = []
        self.calls: list[Call] = []
        self.tasks: list[Task] = []

    def fill(self, rows: list[tuple[Key, Call, Task]]) -> None:
        """Replace the lists."""
        rows.sort(key=itemgetter(0))
        self.keys = [row[0] for row in rows]
        self.calls = [row[1] for row in rows]
        self.tasks = [row[2] for row in rows]
        self._read_ends()

    def _read_ends(self) -> None:
        self.first, self.last = first, last = self.keys[0], self.keys[-1]
        # A key begins with the stage, the urgency and the period. Most tasks have no urgency.
        self.rank = first[2] if first[1:3] == last[1:3] and not first[1] else 0.0

    def current(self) -> Task:
        """Return the task that the cursor gave last, which the hot loop does not track."""
        return self.tasks[-length_hint(self.cursor) - 1]


class Bucket(TaskBatch):
    """The periodic tasks of one host, stage, period and phase. The agenda files them as one.

    The host is the scope whose time the bucket goes by: see groups.py. The lists never change
    their length while they run: a newcomer waits in `joining`, and a leaver becomes `skip`.
    """

    __slots__ = (
        "address", "due", "host", "joining", "offset", "period", "ran", "since", "since_tick",
        "size", "steady", "step",
    )  # fmt: skip

    def __init__(self, host: Scope, stage: int, period: Period, offset: int, serial: int) -> None:
        super().__init__(host, stage)
        self._entry, self._serial = None, serial
        self.host, self.period, self.step = host, period, period.step
        self.offset = offset  # the phase: in grains if the period is timed, else in ticks
        self.address = (stage, period.label, offset)  # its key in `host._buckets`
        self.joining: dict[Periodic, None] = {}
        self.size = 0  # its live tasks, with those that are joining
        self.since = self.since_tick = 0  # its last run, in the host's time and ticks
        self.ran = -1  # its last run's tick number
        self.due = 0  # its place on the agenda's wheel, or 0
        self.steady = 0  # the agenda's epoch, while its next run will be just like its last

    def offset_in(self, scope: Scope) -> int:
        """Return the phase of a timed bucket, in the time of a scope that has tasks in it."""
        return (self.offset + self.host._now() - scope._now()) % self.period.grains

    def index_of(self, task: Periodic) -> int:
        """Return where a listed task is in the lists."""
        index = task._index
        if index >= len(self.keys) or self.keys[index] is not task._listed_as:
            assert task._listed_as is not None
            index = task._index = bisect_left(self.keys, task._listed_as)
        return index

    def admit_in_step(self, task: Periodic) -> None:
        """Take over the time of the last run from a loaded task that is IN_STEP."""
        scope, host = task._scope, self.host
        if self.ran < 0:
            self.since = task._since + host._now() - scope._now()
            self.since_tick = task._since_tick + host._ticks() - scope._ticks()
            self.ran = 0

    def tidy(self) -> None:
        """Before a run: list the tasks that have joined, and close up if a quarter have left."""
        listed = self.size - len(self.joining)
        has_gaps = len(self.keys) * 3 > listed * 4
        if not has_gaps and len(self.joining) * 8 < listed:  # few, so inserting beats sorting
            self._insert_newcomers()
        else:
            rows = zip(self.keys, self.calls, self.tasks, strict=True)
            self.fill([*(row for row in rows if row[1] is not skip), *map(_row, self.joining)])
            for index, task in enumerate(self.tasks):
                task._index = index  # type: ignore[attr-defined]
        self.joining = {}

    def _insert_newcomers(self) -> None:
        keys, rank = self.keys, self.rank
        for task in self.joining:
            key, call, _ = _row(task)
            index = task._index = bisect_left(keys, key)
            # One that comes back replaces its own empty row, so that no two keys are equal.
            row = slice(index, index + (index < len(keys) and keys[index] == key))
            keys[row], self.calls[row], self.tasks[row] = [key], [call], [task]
        self._read_ends()
        # Format 1 was recorded with the old rank, even if a newcomer had a priority. A group's
        # tasks had buckets of their own then, which kept that from showing.
        if self.host._hooks.rules.bucket_keeps_rank and not self.host._groups:
            self.rank = rank


def _row(task: Periodic) -> tuple[Key, Call, Task]:
    """Return what a bucket lists of a task, which notes the key that it is listed under."""
    assert not isinstance(task._fn, str)
    key = task._listed_as = task._key()
    return key, task._fn if task._flags & IN_STEP else task._run_with_own_dt, task
