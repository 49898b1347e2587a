"""`TaskTable`: the clock of one schedule, its ticks, and the filing of its tasks.

A tick is `begin`, `run(0)`, the game's own part, `run(1)` and `end`. `begin` fixes what runs and
in which order. A change that is asked for during the tick waits in `pending` until `end`. Only
cancelling acts at once.

`enter` files a task from its fields alone, and `_leave` takes it out again. Adding, loading and
undoing all go through those two, so only a task's fields have to be saved or rolled back.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from evenframe._checks import name_of
from evenframe._state.failures import Failures
from evenframe._state.hooks import Hooks
from evenframe._tasks import groups
from evenframe._tasks.agenda import Agenda
from evenframe._tasks.bucket import Bucket, TaskBatch
from evenframe._tasks.dispatch import Dispatch, Run, merge
from evenframe._tasks.following import Following
from evenframe._tasks.links import Links
from evenframe._tasks.order import TaskOrder
from evenframe._tasks.periods import STAGES, Period
from evenframe._tasks.placing import PhaseLoads
from evenframe._tasks.script_table import ScriptTable
from evenframe._tasks.task import (
    FIRED,
    FROZEN,
    IN_STEP,
    PAUSED,
    PINNED,
    REORDERS,
    WOKEN,
    Periodic,
    Task,
    Timer,
)
from evenframe._time.exact import GRAINS, times_up

if TYPE_CHECKING:
    from evenframe._tasks.coroutines import Freezer
    from evenframe._tasks.scope import Scope
    from evenframe._tasks.script import Script


class TaskTable:
    """While there is a journal, each change first notes there how it can be undone."""

    def __init__(
        self, rate: Fraction, unit: str, hooks: Hooks, failures: Failures, now_ns: Callable[[], int]
    ) -> None:
        """`unit` is "tick", or "frame" for the schedule that runs on a loop's frames."""
        self.unit, self.hooks = unit, hooks
        self.is_paused: Callable[[], bool] = bool  # whether the whole game is, for `why()`
        # How far a long frame has left `time` behind.
        self.blocked_grains: Callable[[], int] = int
        self.dispatch = Dispatch(hooks, failures, now_ns)
        self._labels = STAGES if unit == "tick" else (unit, unit)
        self.number = 0  # of the latest tick
        self.time = 0  # at that tick, in grains
        self.serial = 0  # the latest that was given out
        self.clear()
        self._set_rate(rate, 0)

    def clear(self) -> None:
        """Begin with new, empty queues. An open tick goes with the old ones."""
        self.ticking = False
        self.periodic: dict[Periodic, None] = {}
        self.paused: dict[Task, None] = {}
        # Changed in this tick, and not yet filed. With False, only in its place in the order.
        self.pending: dict[Task, bool] = {}
        self.pending_groups: dict[Scope, None] = {}
        self.agenda, self.loads, self.links = Agenda(), PhaseLoads(), Links()
        self.order = TaskOrder(self.links)
        self.following = Following(self)
        self.scripts = ScriptTable(self)
        self.lined_up = [False, False]  # whether each stage has anything left to run
        self._stages: list[deque[Run]] = [deque(), deque()]
        # For a reader that keeps track of what the tasks refer to: see `touch`.
        self.watcher: Any = None

    # The clock

    def set_rate(self, rate: Fraction) -> None:
        """Set the tick rate. Periods in seconds count time, so no task needs to move."""
        self.following.settle()
        if self.hooks.journal is not None:
            self.hooks.journal.note(self._set_rate, self.rate, self.skew)
        self._set_rate(rate, self.number * times_up(GRAINS, 1 / rate) - self.time)

    def _set_rate(self, rate: Fraction, skew: int) -> None:
        self.rate, self.ratio = rate, rate.as_integer_ratio()  # a pair is quicker to hash
        self.step = times_up(GRAINS, 1 / rate)  # the grains in a tick
        self.skew = skew  # `number * step - time`, so that later phases line up with the ticks
        self._forget()

    def set_position(self, number: int, time: int, skew: int) -> None:
        """Jump to a tick. A table that has tasks may only be given the one that it is on."""
        self.number, self.time, self.skew = number, time, skew

    def tick_at(self, time: int) -> int:
        """Return the tick that reaches a time, if the rate holds."""
        return self.number + max(1, -((self.time - time) // self.step))

    def next_serial(self) -> int:
        """Return a number that is higher than any before it."""
        self.serial += 1
        return self.serial

    def has_tasks(self) -> bool:
        """Whether anything waits for a tick."""
        alarms = self.agenda.tick_alarms.size or self.agenda.time_alarms.size
        return bool(self.periodic or alarms or self.scripts.live)

    def live_tasks(self, scope: Scope) -> list[Task]:
        """Return the live tasks of a scope and its groups, each once, in no order."""
        if scope._parent is not None:
            return [task for group in scope._walk() for task in group._members or ()]
        # A schedule keeps no list of its own, which would cost each of a million timers memory.
        tasks = self.agenda.tick_alarms.members() + self.agenda.time_alarms.members()
        others = [*self.periodic, *self.paused, *(task for task in self.pending if not task.done)]
        for group in scope._walk():
            others += () if group._pace else group._members or ()
        return tasks + [task for task in dict.fromkeys(others) if task._entry is None]

    # A tick

    def begin(self, grains: int) -> None:
        """Advance by one tick of a given length, and fix the order of all that is due in it."""
        agenda, scripts, journal = self.agenda, self.scripts, self.hooks.journal
        number, time, sleepers = self.number + 1, self.time + grains, scripts.agenda
        # After a sleep the caches are cold, so an idle game pays dearly for each call it makes.
        # That is why this method and `end` test before they call.
        if self.following.lags:
            self.following.settle()
        if self.order.stale:
            self.reorder()
        if scripts.alert or number in sleepers.by_tick or sleepers.next_time <= time:
            self.lined_up[0] = scripts.begin(number, time)
        if grains != agenda.grains:
            agenda.grains, agenda.epoch = grains, agenda.epoch + 1
        waiting = agenda.tick_alarms.size or agenda.time_alarms.size or agenda.timed_buckets.size
        if not waiting and number not in agenda.wheel and journal is None:
            self.number, self.time, self.ticking = number, time, True
            return

        alarms = agenda.tick_alarms.pop_through(number) + agenda.time_alarms.pop_through(time)
        buckets = [*agenda.wheel.pop(number, ()), *agenda.timed_buckets.pop_through(time)]
        if journal is not None:
            for task in alarms:  # undone last, so that their alarms are set from the old time
                self.note(task)
            runs = [(bucket, bucket.since, bucket.since_tick, bucket.ran) for bucket in buckets]
            journal.note(self._undo_begin, self.number, self.time, runs)
        self.number, self.time, self.ticking = number, time, True

        stages: tuple[list[TaskBatch], list[TaskBatch]] = ([], [])
        agenda.start(buckets, number, time, stages)
        if alarms:
            self._ring(alarms, stages)
        for stage, batches in enumerate(stages):
            if batches:
                self._stages[stage], self.lined_up[stage] = merge(batches), True

    def _ring(self, alarms: list[Task], stages: tuple[list[TaskBatch], ...]) -> None:
        """Add the tasks whose alarms have come to their stages, as batches."""
        lists: dict[tuple[int, Scope | None], list[Task]] = defaultdict(list)
        for task in alarms:
            task._flags &= ~WOKEN
            if isinstance(task, Timer):
                self.pending[task] = True  # so that `end` sets it again, or ends it
            if runs := task._ring():
                lists[task._options.stage, task._scope._parallel] += (task,) * runs
        for (stage, _), tasks in lists.items():
            batch = TaskBatch(tasks[0]._scope, stage)
            batch.fill([(task._key(), task._run_with_own_dt, task) for task in tasks])
            batch.cursor = iter(batch.calls)
            stages[stage].append(batch)

    def run(self, stage: int) -> None:
        """Run what is left of a stage, 0 or 1. Exceptions go to `failures`."""
        if self._stages[stage]:
            self.dispatch.run(self._stages[stage], self._labels[stage])
        if not stage and self.scripts.live:
            self.scripts.run()
        self.lined_up[stage] = False

    def runs_in_parallel(self) -> bool:
        """Whether tasks of a group with an executor have yet to run in this tick."""
        return any(run.parallel for stage in self._stages for run in stage)

    def end(self) -> None:
        """Let the changes that were asked for during the tick act."""
        if self.following.lags:
            self.following.settle()
        self.ticking = False
        if self.pending:
            tasks, self.pending = self.pending, {}
            for task, changed in tasks.items():
                if isinstance(task._fn, str):
                    continue
                self.note(task)  # again, so that buckets come back in the order that they went
                if isinstance(task, Timer) and task._is_spent():
                    task._flags |= FIRED
                    self._end(task)
                elif changed:
                    self._refile(task)
                else:
                    self._relist(task)
        while self.pending_groups:
            groups.choose_host(self.pending_groups.popitem()[0])
        if self.order.stale:
            self.reorder()

    # The one way in and out

    def enter(self, task: Task, offset: int | None = None) -> None:
        """File a live task wherever its fields call for. For `offset`, see `bucket_for`."""
        if isinstance(task, Periodic):
            self.periodic[task] = None
            self.loads.book(task._period, task._phase, task._options.cost)
            if not task._flags & FROZEN:
                # After an undo it has the bucket that it had, which knows its last run.
                task._bucket = task._bucket or self.bucket_for(task, offset)
                self.agenda.join(task._bucket, task)
        if task._flags or type(task) is not Periodic or task._longest:  # or else it has no alarm
            self.agenda.set_alarm(task)
        if task._flags & FROZEN:
            self.paused[task] = None
        if task._scope._members is not None:
            task._scope._members[task] = None
        if task._options.name or task._options.after:
            self.links.enter(task)

    def _leave(self, task: Task) -> None:
        if isinstance(task, Periodic):
            del self.periodic[task]
            self.loads.book(task._period, task._phase, -task._options.cost)
            if task._bucket is not None:
                self.agenda.leave(task._bucket, task)
        if task._entry is not None:
            self.agenda.clear_alarm(task)
        if task._flags & FROZEN:
            del self.paused[task]
        if task._scope._members is not None:
            del task._scope._members[task]
        if task._options.name or task._options.after:
            emptied = self.links.leave(task)
            self.order.forget(emptied)
            self.following.left(task, emptied)

    def enter_loaded(self, tasks: Iterable[Task], offsets: Mapping[int, int]) -> None:
        """File the tasks of a saved game in a cleared table. `offsets` are by their serials."""
        for task in tasks:
            task._entry = None  # a snapshot refills the very tasks that the old queues held
            if not isinstance(task, Periodic):
                self.enter(task)
                continue
            task._bucket = task._listed_as = None
            self.enter(task, offsets.get(task._serial))
            if task._flags & IN_STEP and (bucket := task._bucket) is not None:
                bucket.admit_in_step(task)

    # The life of a task

    def add_periodic(self, task: Periodic, phase: int | None) -> None:
        """Take in a new periodic task. With no phase, it gets a quiet one."""
        if self.following.lags:
            self.following.settle()
        if phase is None and not task._options.after:  # the usual case, in one call
            task._phase = self.loads.place(task._period, task._options.cost)
        else:
            task._flags = 0 if phase is None else PINNED
            self._choose_phase(task, phase)
        if task._period.timed:  # as if a long frame had not blocked
            task._shift = -task._scope._blocked_grains() % task._period.grains
        self.add(task)

    def add(self, task: Task) -> None:
        """Take in a new task, which runs from the next tick."""
        self.serial = task._serial = self.serial + 1
        linked = task._options.name or task._options.after
        places = self.following.before_adding(task) if linked else None
        if self.hooks.journal is not None:
            self.note(task, new=True)
        self.enter(task)
        if task._scope._parent is not None:
            groups.check_size(task._scope)
        if places is not None:
            self.following.after_adding(task, places)

    def before_change(self, task: Task) -> None:
        """Get ready for a change to a live task's fields, or raise if none is allowed now."""
        self.hooks.check_change()
        if self.following.lags:
            self.following.settle()
        self.note(task)

    def changed(self, task: Task) -> None:
        """Let a change to a task's fields act, from the next tick."""
        if self.ticking:
            self.pending[task] = True
        else:
            self._refile(task)

    def _refile(self, task: Task) -> None:
        if isinstance(task, Periodic):
            task._fall_out_of_step()
        if task._flags & PAUSED and not task._flags & FROZEN:
            task._flags |= FROZEN
            task._shift_times(-1)
            self.paused[task] = None
        elif task._flags & FROZEN and not task._flags & PAUSED:
            task._flags &= ~FROZEN
            task._shift_times(1)
            del self.paused[task]
        if isinstance(task, Periodic):
            self.move_to_bucket(task, None if task._flags & FROZEN else self.bucket_for(task))
        self.agenda.set_alarm(task)

    def cancel(self, task: Task) -> None:
        """End a live task, at once."""
        self.hooks.check_change()
        if self.hooks.journal is not None:
            self.note(task)
        self._end(task)

    def _end(self, task: Task) -> None:
        places = self.following.before_ending(task) if self.links.followers else None
        self._leave(task)
        task._fn = name_of(task._fn)  # which lets go of the game's object
        if isinstance(task, Timer) and task._waiters:
            task._wake_waiters()
        if places is not None and self.links.followers:
            self.following.after_ending(task, places)
        if task._options.after and self.hooks.journal is None:
            # Or a line of timers, each after the one before, would all be kept for ever.
            task._options = task._options.linked(task._options.name, ())

    # Phases, buckets and order

    def set_period(self, task: Periodic, period: Period, phase: int | None) -> None:
        """Give a live task another period or phase, and have its followers come along."""
        self.before_change(task)
        if self.links.followers:
            places = self.following.places_below(task)
            self.move(task, period, phase)
            self.following.after_moving(task, places)
        else:
            self.move(task, period, phase)

    def move(self, task: Periodic, period: Period, phase: int | None) -> None:
        """Give one task another period or phase. With no phase, it gets a quiet one."""
        longest = task._longest or task._period
        task._longest = period if period.rank >= longest.rank else longest
        self.loads.book(task._period, task._phase, -task._options.cost)
        task._period, task._shift = period, 0
        self._choose_phase(task, phase)
        self.loads.book(period, task._phase, task._options.cost)
        self.changed(task)

    def _choose_phase(self, task: Periodic, phase: int | None) -> None:
        period, options = task._period, task._options
        if phase is None:
            leaders = self.following.leaders(options.after) if options.after else ()
            task._phase = self.loads.place(period, options.cost, leaders)
        else:
            task._phase = phase % period.ticks if isinstance(period.ticks, int) else phase

    def bucket_for(self, task: Periodic, offset: int | None = None) -> Bucket:
        """Return the bucket of a task's period and phase, which may be a new one.

        A period in seconds slides against the ticks. `offset` is where it has slid to.
        """
        scope, period, stage = task._scope, task._period, task._options.stage
        host = scope._host
        if not period.timed:
            offset = task._phase
        else:
            offset = task._offset() if offset is None else offset
            if host is not scope:
                offset = (offset + scope._now() - host._now()) % period.grains
        bucket = host._buckets.get((stage, period.label, offset))
        return bucket or Bucket(host, stage, period, offset, self.next_serial())

    def move_to_bucket(self, task: Periodic, bucket: Bucket | None) -> None:
        """Take a task out of its bucket, and put it in another, the same, or none."""
        task._fall_out_of_step()
        if task._bucket is not None:
            self.agenda.leave(task._bucket, task)
        task._bucket = bucket
        if bucket is not None:
            self.agenda.join(bucket, task)

    def reorder(self) -> None:
        """Give new keys to the tasks whose prerequisites have changed."""
        if self.hooks.journal is not None:
            self.hooks.journal.note(setattr, self.order, "stale", self.order.stale)
        for task, (behind, deep) in self.order.work_out().items():
            moves = behind != task._behind
            if moves or deep != bool(task._flags & REORDERS):
                self.note(task)
                task._behind = behind
                task._flags = task._flags | REORDERS if deep else task._flags & ~REORDERS
            if moves and self.ticking:
                self.pending.setdefault(task, False)
            elif moves:
                self._relist(task)

    def _relist(self, task: Task) -> None:
        """Have a task's bucket list it under its new key."""
        if isinstance(task, Periodic):
            self.move_to_bucket(task, task._bucket)

    # Undoing

    def allow_rollback(self, freezer: Freezer | None) -> None:
        """Get ready for a journal with this freezer, or for none. Raise if a script forbids it."""
        self.following.settle()  # or a rollback would undo what came before the journal
        self.watcher = None
        if freezer is not None:
            for script in self.scripts.live:
                freezer.check_resumable(script._coroutine, script._name)

    def note(self, task: Task, *, new: bool = False) -> None:
        """Note in the journal how a task stands before a change, or that it did not exist."""
        if self.hooks.journal is not None:
            self.hooks.journal.note(self._undo, task, None if new else task._remember())
            self.touch(task)

    def touch(self, changed: Task | Script[Any]) -> None:
        """Tell the watcher, so that a snapshot need not look at the tasks that are idle."""
        if self.watcher is not None:
            self.watcher.touched[changed] = None

    def _undo(self, task: Task, remembered: tuple[Any, ...] | None) -> None:
        self._forget()
        self.touch(task)
        if not task.done:
            self._leave(task)
        if remembered is None:
            task._fn = task.name
        else:
            task._recall(remembered)
        if not task.done:
            self.enter(task)

    def _undo_begin(self, number: int, time: int, runs: list[tuple[Bucket, int, int, int]]) -> None:
        self.number, self.time = number, time
        for bucket, *last_run in runs:
            bucket.since, bucket.since_tick, bucket.ran = last_run
            bucket.steady = 0
            self.agenda.file(bucket)

    def _forget(self) -> None:
        """Drop what was worked out about links, after an undo or a change of rate."""
        self.order.forget()
        self.following.forget()
