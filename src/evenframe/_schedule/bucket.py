"""The fast layout: tasks that share their ticks sit in one plain list and share one `dt`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from operator import itemgetter, length_hint
from typing import TYPE_CHECKING

from evenframe._base.exact import GRAINS
from evenframe._base.heap import Queued

if TYPE_CHECKING:
    from evenframe._schedule.cadence import Cadence
    from evenframe._schedule.periodic import Periodic
    from evenframe._schedule.scope import Scope
    from evenframe._schedule.task import Task

Call = Callable[[float], object]
Key = tuple[float, ...]


def skip(dt: float) -> None:
    """Stands in a list for a task that has left, so that leaving works while the list runs."""


class Batch(Queued):
    """Tasks in running order, as three lists side by side."""

    __slots__ = (
        "calls", "cursor", "dt", "first", "keys", "last", "parallel", "rank", "stage", "tasks"
    )  # fmt: skip
    cursor: Iterator[Call]
    first: Key
    last: Key
    rank: float  # its period, if that alone places it among other batches; or else 0

    def __init__(self, scope: Scope, stage: int) -> None:
        self.parallel = scope._parallel
        self.stage = stage
        self.dt = 0.0
        self.keys: list[Key] = []
        self.calls: list[Call] = []
        self.tasks: list[Task] = []

    def fill(self, rows: list[tuple[Key, Call, Task]]) -> None:
        """Replace the lists."""
        rows.sort(key=itemgetter(0))
        self.keys = [row[0] for row in rows]
        self.calls = [row[1] for row in rows]
        self.tasks = [row[2] for row in rows]
        self._note_ends()

    def _note_ends(self) -> None:
        self.first, self.last = first, last = self.keys[0], self.keys[-1]
        self.rank = first[2] if first[1:3] == last[1:3] and not first[1] else 0.0

    def current(self) -> Task:
        """Return the task that the cursor gave last, which the hot loop does not track."""
        return self.tasks[-length_hint(self.cursor) - 1]


class Bucket(Batch):
    """The periodic tasks of one scope, stage, period and phase."""

    __slots__ = (
        "address", "cadence", "due", "joining", "offset", "ran", "scope", "since", "since_tick",
        "size", "steady", "step",
    )  # fmt: skip

    def __init__(self, scope: Scope, stage: int, cadence: Cadence, offset: int) -> None:
        super().__init__(scope, stage)
        self.scope = scope
        self.cadence = cadence
        self.step = cadence.step
        self.steady = 0  # the engine's epoch, while its next run will be just like its last
        self.offset = offset  # the phase: in grains if timed, else in ticks
        self.address = (stage, cadence.label, offset)
        self.joining: dict[Periodic, None] = {}
        self.size = 0
        self.since = self.since_tick = 0  # the last run, in the scope's time and ticks
        self.ran = -1  # the last run's tick number
        self.due = 0  # its place on the wheel, or 0
        self._entry = None
        self._serial = next(scope._engine.serials)

    def join(self, task: Periodic) -> None:
        """Add a task. The lists change just before they next run, never while they do."""
        self.joining[task] = None
        self.size += 1
        self.steady = 0
        if self.size == 1:
            self.scope._buckets[self.address] = self
            self.arm()

    def leave(self, task: Periodic) -> None:
        """Take a task out, at once. A game's `finally` may, when Ctrl-C has struck `tidy`."""
        if self.joining.pop(task, task) is task:
            self.calls[self.find(task)] = skip
        task._seat = None
        self.size -= 1
        self.steady = 0
        if not self.size:
            del self.scope._buckets[self.address]
            self.arm()

    def find(self, task: Periodic) -> int:
        """Return a seated task's index. The one it remembers is stale after an insertion."""
        index = task._index
        if index >= len(self.tasks) or self.keys[index] is not task._seat:
            assert task._seat is not None
            index = task._index = bisect_left(self.keys, task._seat)
        return index

    def tidy(self) -> None:
        """Seat the tasks that have joined, and close up when many have left."""
        joining = self.joining
        seated = self.size - len(joining)
        if len(joining) * 8 < seated and len(self.calls) * 3 <= seated * 4:
            for task in joining:
                self._insert(task)
            self.first, self.last, self.joining = self.keys[0], self.keys[-1], {}
            return
        rows = [
            row for row in zip(self.keys, self.calls, self.tasks, strict=True) if row[1] is not skip
        ]
        for task in joining:
            task._seat = task._key()
            rows.append((task._seat, task._call(), task))
        self.fill(rows)
        for index, member in enumerate(self.tasks):
            member._index = index  # type: ignore[attr-defined]
        self.joining = {}

    def _insert(self, task: Periodic) -> None:
        key = task._seat = task._key()
        index = task._index = bisect_left(self.keys, key)
        # Coming back to its own empty seat replaces it, so that no two keys are equal.
        end = index + (index < len(self.keys) and self.keys[index] == key)
        self.keys[index:end] = [key]
        self.calls[index:end] = [task._call()]
        self.tasks[index:end] = [task]

    def next_due(self) -> int:
        """Return the next run: in the scope's time if timed, else as a tick number."""
        cadence, number = self.cadence, self.scope._engine.number
        if cadence.timed:
            now = self.scope._now()
            return now + cadence.grains - (now + self.offset) % cadence.grains
        if cadence.step:
            return number + cadence.step - (number + self.offset) % cadence.step
        wait = cadence.grains - (number + self.offset) * GRAINS % cadence.grains
        return number - (-wait // GRAINS)

    def arm(self) -> None:
        """Put the bucket where its next run will find it, or nowhere if it has none."""
        scope = self.scope
        engine = scope._engine
        if self.due:
            slot = engine.wheel.get(self.due, {})  # gone, if Ctrl-C struck as its tick began
            slot.pop(self, None)
            if not slot:
                engine.wheel.pop(self.due, None)
            self.due = 0
        elif self._entry is not None:
            engine.timed_buckets.remove(self)
        if not self.size or not scope._running:
            return
        if not self.cadence.timed:
            self.due = self.next_due()
            engine.wheel.setdefault(self.due, {})[self] = None
        elif scope._pace:
            engine.timed_buckets.push(scope._root_time(self.next_due()), self)
