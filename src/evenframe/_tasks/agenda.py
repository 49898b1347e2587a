"""Where tasks wait until they are due, so that a tick costs what is due and nothing more.

Periodic tasks that share their ticks are in one bucket, which waits on a wheel by tick number or
in a heap by time. A timer, or a run out of turn, is an alarm in a heap.
"""

from bisect import bisect_left

from evenframe._tasks.heap import LazyHeap
from evenframe._tasks.periods import Period
from evenframe._tasks.records import (
    FROZEN,
    ON_TIME_HEAP,
    WOKEN,
    Batch,
    Bucket,
    PeriodicRecord,
    ScopeRecord,
    TaskRecord,
    skip,
)
from evenframe._time.exact import GRAINS


def index_of(bucket: Bucket, task: PeriodicRecord) -> int:
    """Return where a task is in its bucket's lists."""
    index = task._index
    if index >= len(bucket.tasks) or bucket.keys[index] is not task._listed_as:
        assert task._listed_as is not None
        index = task._index = bisect_left(bucket.keys, task._listed_as)
    return index


def _tidy(bucket: Bucket) -> None:
    """List the tasks that have joined, and close up when many have left."""
    joining, keys = bucket.joining, bucket.keys
    listed = bucket.size - len(joining)
    if len(joining) * 8 < listed and len(keys) * 3 <= listed * 4:
        for task in joining:
            key = task._listed_as = task._key()
            index = task._index = bisect_left(keys, key)
            # Coming back to its own empty row replaces it, so that no two keys are equal.
            row = slice(index, index + (index < len(keys) and keys[index] == key))
            keys[row], bucket.calls[row], bucket.tasks[row] = [key], [task._call()], [task]
        rank = bucket.rank
        bucket.read_ends()
        # Format 1 was recorded with the old rank, even if a newcomer had a priority. A group's
        # tasks had buckets of their own then, which kept that from showing.
        if bucket.host._hooks.rules.bucket_keeps_rank and not bucket.host._groups:
            bucket.rank = rank
    else:
        rows = [r for r in zip(keys, bucket.calls, bucket.tasks, strict=True) if r[1] is not skip]
        for task in joining:
            task._listed_as = task._key()
            rows.append((task._listed_as, task._call(), task))
        bucket.fill(rows)
        for index, member in enumerate(bucket.tasks):
            member._index = index  # type: ignore[attr-defined]
    bucket.joining = {}


def next_run(scope: ScopeRecord, period: Period, offset: int, held_up: int = 0) -> int:
    """Return the next run on a phase: in the scope's time if timed, else as a tick number."""
    number = scope._table.number
    if period.timed:
        now = scope._now() + held_up
        return now + period.grains - (now + offset) % period.grains
    if period.step:
        return number + period.step - (number + offset) % period.step
    wait = period.grains - (number + offset) * GRAINS % period.grains
    return number - (-wait // GRAINS)


class Agenda:
    """The queues of one table."""

    def __init__(self) -> None:
        self.wheel: dict[int, dict[Bucket, None]] = {}
        self.timed_buckets: LazyHeap[Bucket] = LazyHeap()
        self.tick_alarms: LazyHeap[TaskRecord] = LazyHeap()
        self.time_alarms: LazyHeap[TaskRecord] = LazyHeap()
        self.grains = 0  # the latest tick's length
        self.epoch = 1  # changes when that does

    def join(self, bucket: Bucket, task: PeriodicRecord) -> None:
        """Add a task. The lists change just before they next run, never while they do."""
        bucket.joining[task] = None
        bucket.size += 1
        bucket.steady = 0
        if bucket.size == 1:
            bucket.host._buckets[bucket.address] = bucket
            self.file(bucket, bucket.host._held_up())

    def leave(self, bucket: Bucket, task: PeriodicRecord) -> None:
        """Take a task out, at once. A game's `finally` may, when Ctrl-C has struck `_tidy`."""
        if bucket.joining.pop(task, task) is task:
            bucket.calls[index_of(bucket, task)] = skip
        task._listed_as = None
        bucket.size -= 1
        bucket.steady = 0
        if not bucket.size:
            del bucket.host._buckets[bucket.address]
            self.file(bucket)

    def file(self, bucket: Bucket, held_up: int = 0) -> None:
        """Put a bucket where its next run will find it, or nowhere if it has none."""
        host = bucket.host
        if bucket.due:
            slot = self.wheel.get(bucket.due, {})  # gone, if Ctrl-C struck as its tick began
            slot.pop(bucket, None)
            if not slot:
                self.wheel.pop(bucket.due, None)
            bucket.due = 0
        elif bucket._entry is not None:
            self.timed_buckets.remove(bucket)
        if not bucket.size or not host._running:
            return
        due = next_run(host, bucket.period, bucket.offset, held_up)
        if not bucket.period.timed:
            bucket.due = due
            self.wheel.setdefault(bucket.due, {})[bucket] = None
        elif host._pace:
            self.timed_buckets.push(host._root_time(due), bucket)

    def start(
        self, buckets: list[Bucket], number: int, time: int, stages: tuple[list[Batch], ...]
    ) -> None:
        """Get the buckets that are due ready to run, and file them for the run after."""
        wheel, epoch = self.wheel, self.epoch
        for bucket in buckets:
            if bucket.steady == epoch:  # the same tasks and the same dt, a whole period on
                bucket.since = time
                bucket.since_tick = bucket.ran = number
                bucket.due = due = number + bucket.step
                if due in wheel:
                    wheel[due][bucket] = None
                else:
                    wheel[due] = {bucket: None}
            else:
                self._start_changed(bucket, number)
            bucket.cursor = iter(bucket.calls)
            stages[bucket.stage].append(bucket)

    def _start_changed(self, bucket: Bucket, number: int) -> None:
        host, now = bucket.host, bucket.host._now()
        if bucket.joining or len(bucket.calls) * 3 > bucket.size * 4:
            _tidy(bucket)
        bucket.dt = (now - bucket.since) / GRAINS
        if host._parent is None and bucket.step:  # a group's time can change its pace
            if bucket.ran < 0:  # a first run, where every task has a dt of its own
                bucket.dt, bucket.steady = bucket.step * self.grains / GRAINS, self.epoch
            elif now - bucket.since == bucket.step * self.grains:
                bucket.steady = self.epoch
        bucket.since, bucket.since_tick, bucket.ran = now, host._ticks(), number
        bucket.due = 0
        self.file(bucket)

    def set_alarm(self, task: TaskRecord) -> None:
        """Give a task the alarm that its state calls for, if any."""
        if task._entry is not None:
            self.clear_alarm(task)
        scope = task._scope
        if task._flags & FROZEN or not scope._running:
            return
        alarm = (False, scope._ticks() + 1) if task._flags & WOKEN else task._alarm()
        if alarm is None:
            return
        timed, due = alarm
        if not timed:
            task._flags &= ~ON_TIME_HEAP
            self.tick_alarms.push(scope._root_tick(due), task)
        elif scope._pace:
            task._flags |= ON_TIME_HEAP
            self.time_alarms.push(scope._root_time(due), task)

    def clear_alarm(self, task: TaskRecord) -> None:
        """Take away the alarm of a task that has one."""
        (self.time_alarms if task._flags & ON_TIME_HEAP else self.tick_alarms).remove(task)
