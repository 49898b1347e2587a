"""Where tasks wait until they are due, so that a tick costs what is due and nothing more.

Periodic tasks that share their ticks are in one bucket, which waits on a wheel by tick number or
in a heap by time. A timer, or a periodic task's run out of turn, is an alarm in a heap. All keys
here are the schedule's own ticks and time, so a group that changes its pace is filed again.
"""

from __future__ import annotations

from evenframe._tasks.bucket import Bucket, TaskBatch
from evenframe._tasks.heap import LazyHeap
from evenframe._tasks.task import FROZEN, ON_TIME_HEAP, WOKEN, Periodic, Task, skip
from evenframe._time.exact import GRAINS


class Agenda:
    """The queues of one table."""

    def __init__(self) -> None:
        self.wheel: dict[int, dict[Bucket, None]] = {}
        self.timed_buckets: LazyHeap[Bucket] = LazyHeap()
        self.tick_alarms: LazyHeap[Task] = LazyHeap()
        self.time_alarms: LazyHeap[Task] = LazyHeap()
        self.grains = 0  # the latest tick's length
        self.epoch = 1  # changes when that does, and then no bucket is steady

    # Buckets

    def join(self, bucket: Bucket, task: Periodic) -> None:
        """Add a task to a bucket. A bucket is known to its host only while it has tasks."""
        bucket.joining[task] = None
        bucket.size += 1
        bucket.steady = 0
        if bucket.size == 1:
            bucket.host._buckets[bucket.address] = bucket
            self.file(bucket, bucket.host._blocked_grains())

    def leave(self, bucket: Bucket, task: Periodic) -> None:
        """Take a task out, at once. A game's `finally` may, when Ctrl-C has struck `tidy`."""
        if task in bucket.joining:
            del bucket.joining[task]
        else:
            bucket.calls[bucket.index_of(task)] = skip
        task._listed_as = None
        bucket.size -= 1
        bucket.steady = 0
        if not bucket.size:
            del bucket.host._buckets[bucket.address]
            self.file(bucket)

    def file(self, bucket: Bucket, blocked: int = 0) -> None:
        """Put a bucket where its next run will find it, or nowhere if it has none."""
        if bucket.due:
            slot = self.wheel.get(bucket.due, {})  # gone, if Ctrl-C struck as its tick began
            slot.pop(bucket, None)
            if not slot:
                self.wheel.pop(bucket.due, None)
            bucket.due = 0
        elif bucket._entry is not None:
            self.timed_buckets.remove(bucket)
        host, period = bucket.host, bucket.period
        if not bucket.size or not host._running:
            return
        if not period.timed:
            bucket.due = period.next_after(host._table.number, bucket.offset)
            self.wheel.setdefault(bucket.due, {})[bucket] = None
        elif host._pace:
            due = period.next_after(host._now() + blocked, bucket.offset)
            self.timed_buckets.push(host._root_time(due), bucket)

    def start(
        self, buckets: list[Bucket], number: int, time: int, stages: tuple[list[TaskBatch], ...]
    ) -> None:
        """Add the buckets that are due to their stages, and file them for the run after."""
        wheel, epoch = self.wheel, self.epoch
        for bucket in buckets:
            if bucket.steady == epoch:  # hot: the same tasks and the same dt, a whole period on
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
            bucket.tidy()
        bucket.dt = (now - bucket.since) / GRAINS
        if host._parent is None and bucket.step:  # a group's time can change its pace
            usual = bucket.step * self.grains
            # On a bucket's first run each task has a dt of its own, so the next one's is set.
            if bucket.ran < 0 or now - bucket.since == usual:
                bucket.dt, bucket.steady = usual / GRAINS, self.epoch
        bucket.since, bucket.since_tick, bucket.ran = now, host._ticks(), number
        bucket.due = 0
        self.file(bucket)

    # Alarms

    def set_alarm(self, task: Task) -> None:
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

    def clear_alarm(self, task: Task) -> None:
        """Take away the alarm of a task that has one."""
        (self.time_alarms if task._flags & ON_TIME_HEAP else self.tick_alarms).remove(task)
