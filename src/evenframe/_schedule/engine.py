"""The state that a schedule's scopes share, and finding what is due in a tick."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

from evenframe._base.exact import GRAINS, times_up
from evenframe._base.heap import LazyHeap
from evenframe._schedule.bucket import Batch, Bucket
from evenframe._schedule.dispatch import Dispatch
from evenframe._schedule.links import Links
from evenframe._schedule.placing import Loads

if TYPE_CHECKING:
    from evenframe._base.failures import Failures
    from evenframe._base.seams import Seams
    from evenframe._schedule.periodic import Periodic
    from evenframe._schedule.scope import Scope
    from evenframe._schedule.task import Task

_Runs = list[tuple[Bucket, int, int, int]]


class Engine:
    """A tick is `begin`, then `dispatch.run` for each stage, then `end`."""

    def __init__(
        self, rate: Fraction, unit: str, seams: Seams, failures: Failures, now_ns: Callable[[], int]
    ) -> None:
        self.unit = unit
        self.seams = seams
        self.is_paused: Callable[[], bool] = bool
        self.number = 0
        self.time = 0  # in grains
        self.ticking = False
        self._grains = 0  # the latest tick's length
        self._epoch = 1  # changes when that does
        self.serials = iter(range(2**62))  # Python 3.14 cannot copy an itertools.count
        self.wheel: dict[int, dict[Bucket, None]] = {}
        self.timed_buckets: LazyHeap[Bucket] = LazyHeap()
        self.tick_alarms: LazyHeap[Task] = LazyHeap()
        self.time_alarms: LazyHeap[Task] = LazyHeap()
        self.periodic: dict[Periodic, None] = {}
        self.unsettled: dict[Task, None] = {}
        self.loads = Loads()
        self.links = Links()
        self.dispatch = Dispatch(seams, failures, now_ns)
        self.set_rate(rate)

    def set_rate(self, rate: Fraction) -> None:
        """Set the tick rate. Periods in seconds count time, so no task needs to move."""
        self.rate = rate
        self.ratio = rate.as_integer_ratio()
        self.step = times_up(GRAINS, 1 / rate)
        # Keeps the phases of later tasks in line with the tick numbers.
        self.skew = self.number * self.step - self.time

    def tick_at(self, time: int) -> int:
        """Return the tick that reaches a time, if the rate holds."""
        return self.number + max(1, -((self.time - time) // self.step))

    def begin(self, grains: int) -> None:
        """Advance by one tick of a given length, and line up all that is due in it."""
        number, time = self.number + 1, self.time + grains
        if grains != self._grains:
            self._grains, self._epoch = grains, self._epoch + 1
        # After a sleep the caches are cold, so an idle game pays dearly for each call it makes.
        waiting = self.tick_alarms.size or self.time_alarms.size or self.timed_buckets.size
        if not waiting and number not in self.wheel and self.seams.journal is None:
            self.number, self.time, self.ticking = number, time, True
            return
        ringing = self.tick_alarms.pop_through(number) + self.time_alarms.pop_through(time)
        buckets = [*self.wheel.pop(number, ()), *self.timed_buckets.pop_through(time)]
        if self.seams.journal is not None:
            for task in ringing:  # undone last, so that their alarms are set from the old time
                task._note()
            runs = [(bucket, bucket.since, bucket.since_tick, bucket.ran) for bucket in buckets]
            self.seams.journal.note(self._undo_begin, self.number, self.time, runs)
        self.number, self.time, self.ticking = number, time, True
        stages: tuple[list[Batch], list[Batch]] = ([], [])
        self._start_buckets(buckets, stages)
        if ringing:
            self._start_alarms(ringing, stages)
        self.dispatch.line_up(stages, self.unit, number)

    def _start_buckets(self, buckets: list[Bucket], stages: tuple[list[Batch], ...]) -> None:
        number, time, wheel, epoch = self.number, self.time, self.wheel, self._epoch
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
                self._start_bucket(bucket)
            bucket.cursor = iter(bucket.calls)
            stages[bucket.stage].append(bucket)

    def _start_bucket(self, bucket: Bucket) -> None:
        scope, now = bucket.scope, bucket.scope._now()
        if bucket.joining or len(bucket.calls) * 3 > bucket.size * 4:
            bucket.tidy()
        bucket.dt = (now - bucket.since) / GRAINS
        if scope._members is None and bucket.step:  # a group's time can change its pace
            if bucket.ran < 0:  # a first run, where every task has a dt of its own
                bucket.dt, bucket.steady = bucket.step * self._grains / GRAINS, self._epoch
            elif now - bucket.since == bucket.step * self._grains:
                bucket.steady = self._epoch
        bucket.since, bucket.since_tick, bucket.ran = now, scope._ticks(), self.number
        bucket.due = 0
        bucket.arm()

    @staticmethod
    def _start_alarms(ringing: list[Task], stages: tuple[list[Batch], ...]) -> None:
        lists: dict[tuple[int, Scope | None], list[Task]] = {}
        for task in ringing:
            if task._ring():
                lists.setdefault((task._options.stage, task._scope._parallel), []).append(task)
        for (stage, _), tasks in lists.items():
            batch = Batch(tasks[0]._scope, stage)
            batch.fill([(task._key(), task._shim, task) for task in tasks])
            batch.cursor = iter(batch.calls)
            stages[stage].append(batch)

    def end(self) -> None:
        """Let the changes that were asked for during the tick act."""
        self.ticking = False
        if self.unsettled:
            tasks, self.unsettled = self.unsettled, {}
            for task in tasks:
                if not task.done:
                    task._note()  # so that buckets come back in the order that they went
                    task._settle()

    def _undo_begin(self, number: int, time: int, runs: _Runs) -> None:
        self.number, self.time = number, time
        for bucket, *last_run in runs:
            bucket.since, bucket.since_tick, bucket.ran = last_run
            bucket.steady = 0
            bucket.arm()
