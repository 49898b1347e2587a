"""`Table`: the ticks of one schedule, and every change in the life of its tasks and groups."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from evenframe._state.failures import Failures, name_of
from evenframe._state.hooks import Hooks
from evenframe._tasks.agenda import Agenda, index_of
from evenframe._tasks.dispatch import Dispatch, Stretch, merge
from evenframe._tasks.lag import Lag, lag_behind
from evenframe._tasks.links import Link, Links
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.periods import STAGES, Period, Ticks
from evenframe._tasks.placing import Loads
from evenframe._tasks.records import (
    DEEP,
    FIRED,
    FROZEN,
    ON_TIME_HEAP,
    PAUSED,
    PINNED,
    SHED,
    TIMED,
    WOKEN,
    Batch,
    Bucket,
    Call,
    Key,
    Pace,
    PeriodicRecord,
    RepeatRecord,
    ScopeRecord,
    ScriptRecord,
    TaskRecord,
    TimerRecord,
    skip,
)
from evenframe._tasks.script_table import ScriptTable
from evenframe._time.exact import GRAINS, times_up

# A small group's tasks share the buckets round it, which is quick to run, and move out while it is
# paused or scaled. From this many tasks or groups on it keeps its own, since moving would be slow.
_LARGE = 256
_Places = dict[TaskRecord, list[Key]]


class Table:
    """A tick is `begin`, `run(0)`, `run(1)` and `end`. A change notes its undo in the journal."""

    def __init__(
        self, rate: Fraction, unit: str, hooks: Hooks, failures: Failures, now_ns: Callable[[], int]
    ) -> None:
        self.unit, self.hooks = unit, hooks
        self.is_paused: Callable[[], bool] = bool  # whether the whole game is
        self.held_up: Callable[[], int] = int  # grains by which a long frame has left `time` behind
        self.number = 0
        self.time = 0  # in grains
        self.ticking = False
        self.serial = 0  # the latest that was given out
        self.periodic: dict[PeriodicRecord, None] = {}
        self.paused: dict[TaskRecord, None] = {}
        # Changed in this tick, and not yet applied. With False, only in its place in the order.
        self.pending: dict[TaskRecord, bool] = {}
        self.pending_groups: dict[ScopeRecord, None] = {}
        self.agenda = Agenda()
        self.loads = Loads()
        self.links = Links()
        self.lags: dict[Link, Lag] = {}  # whatever reads or sets a phase first calls `catch_up`
        self.dispatch = Dispatch(hooks, failures, now_ns)
        self.scripts = ScriptTable(self, failures, now_ns)
        self.lined_up = [False, False]  # whether each stage has anything left to run
        self._stages: list[deque[Stretch]] = [deque(), deque()]
        self._labels = STAGES if unit == "tick" else (unit, unit)
        self._set_rate(rate, 0)

    # The clock

    def set_rate(self, rate: Fraction) -> None:
        """Set the tick rate. Periods in seconds count time, so no task needs to move."""
        self.catch_up()
        if self.hooks.journal is not None:
            self.hooks.journal.note(self._set_rate, self.rate, self.skew)
        self._set_rate(rate, self.number * times_up(GRAINS, 1 / rate) - self.time)

    def _set_rate(self, rate: Fraction, skew: int) -> None:
        self.rate, self.ratio, self.step = rate, rate.as_integer_ratio(), times_up(GRAINS, 1 / rate)
        self.links.forget()
        self.skew = skew  # keeps the phases of later tasks in line with the tick numbers

    def set_position(self, number: int, time: int, skew: int) -> None:
        """Jump to a tick. A table that has tasks may only be given the one that it is on."""
        self.number, self.time, self.skew = number, time, skew

    def tick_at(self, time: int) -> int:
        """Return the tick that reaches a time, if the rate holds."""
        return self.number + max(1, -((self.time - time) // self.step))

    def has_tasks(self) -> bool:
        """Whether anything waits for a tick."""
        alarms = self.agenda.tick_alarms.size or self.agenda.time_alarms.size
        return bool(self.periodic or alarms or self.scripts.live)

    def tasks(self, scope: ScopeRecord) -> list[TaskRecord | ScriptRecord]:
        """Return what is live in a scope and its groups, the oldest first."""
        found: set[TaskRecord | ScriptRecord] = set()
        for inner in scope._walk():
            found.update(inner._members or (), inner._scripts or ())
        if scope._members is None:
            alarms = self.agenda.tick_alarms.members() + self.agenda.time_alarms.members()
            pending = (task for task in self.pending if not task._ended())
            found.update(self.periodic, self.paused, alarms, pending)
        return sorted(found, key=SERIAL)

    # A tick

    def begin(self, grains: int) -> None:
        """Advance by one tick of a given length, and fix the order of all that is due in it."""
        agenda, scripts, journal = self.agenda, self.scripts, self.hooks.journal
        number, time = self.number + 1, self.time + grains
        if self.lags:
            self.catch_up()
        if self.links.stale:
            self._reorder()
        if scripts.alert or number in scripts.by_tick or scripts.next_time <= time:
            self.lined_up[0] = scripts.begin(number, time)
        if grains != agenda.grains:
            agenda.grains, agenda.epoch = grains, agenda.epoch + 1
        # After a sleep the caches are cold, so an idle game pays dearly for each call it makes.
        waiting = agenda.tick_alarms.size or agenda.time_alarms.size or agenda.timed_buckets.size
        if not waiting and number not in agenda.wheel and journal is None:
            self.number, self.time, self.ticking = number, time, True
            return
        alarms = agenda.tick_alarms.pop_through(number) + agenda.time_alarms.pop_through(time)
        buckets = [*agenda.wheel.pop(number, ()), *agenda.timed_buckets.pop_through(time)]
        if journal is not None:
            for task in alarms:  # undone last, so that their alarms are set from the old time
                self._note(task)
            runs = [(bucket, bucket.since, bucket.since_tick, bucket.ran) for bucket in buckets]
            journal.note(self._undo_begin, self.number, self.time, runs)
        self.number, self.time, self.ticking = number, time, True
        stages: tuple[list[Batch], list[Batch]] = ([], [])
        agenda.start(buckets, number, time, stages)
        if alarms:
            self._start_alarms(alarms, stages)
        for stage, batches in enumerate(stages):
            if batches:
                self._stages[stage], self.lined_up[stage] = merge(batches), True

    def _start_alarms(self, alarms: list[TaskRecord], stages: tuple[list[Batch], ...]) -> None:
        lists: dict[tuple[int, ScopeRecord | None], list[TaskRecord]] = defaultdict(list)
        for task in alarms:
            if isinstance(task, RepeatRecord):
                runs, self.pending[task] = self._count_firings(task), True
            elif isinstance(task, TimerRecord):
                runs, task._length, task._due, self.pending[task] = 1, task._delay, None, True
            else:
                runs = task._bucket.ran != self.number  # type: ignore[attr-defined]
            task._flags &= ~WOKEN
            if runs:
                lists[task._options.stage, task._scope._parallel] += (task,) * runs
        for (stage, _), tasks in lists.items():
            batch = Batch(tasks[0]._scope, stage)
            batch.fill([(task._key(), task._run_with_own_dt, task) for task in tasks])
            batch.cursor = iter(batch.calls)
            stages[stage].append(batch)

    @staticmethod
    def _count_firings(task: RepeatRecord) -> int:
        """Move on a countdown that is due, and return how many times it fires in this tick."""
        due, task._due = task._due, None
        now = task._scope._now() if task._flags & TIMED else task._scope._ticks()
        due = now if due is None else min(due, now)  # one that was woken is due now
        task._firings = (now - due) // task._delay + 1
        if task._left is not None:
            task._firings = max(1, min(task._firings, task._left))
            task._left -= task._firings
        if task._left is None or task._left > 0:
            task._due = due + task._firings * task._delay
        return task._firings

    def _undo_begin(self, number: int, time: int, runs: list[tuple[Bucket, int, int, int]]) -> None:
        self.number, self.time = number, time
        for bucket, *last_run in runs:
            bucket.since, bucket.since_tick, bucket.ran = last_run
            bucket.steady = 0
            self.agenda.file(bucket)

    def run(self, stage: int) -> None:
        """Run what is left of a stage, 0 or 1. Exceptions go to `failures`."""
        if self._stages[stage]:
            self.dispatch.run(self._stages[stage], self._labels[stage], self.unit)
        if not stage and self.scripts.live:
            self.scripts.run()
        self.lined_up[stage] = False

    def take(self, task: TaskRecord) -> tuple[Call, float]:
        """Count a run with a `dt` of the task's own as made. Return what to call, and that `dt`."""
        fn, since, now = task._fn, task._since, task._scope._now()
        if isinstance(fn, str):
            return skip, 0.0
        assert since is not None
        if isinstance(task, TimerRecord):
            left = 0
            if isinstance(task, RepeatRecord):  # the firings of one tick share its time evenly
                now = since + (now - since) // task._firings
                left = task._firings = task._firings - 1
            task._since = now
            if task._waiters and not left and task._due is None:
                fn = partial(_fire_for_waiters, task, fn)
                self._wake_waiters(task)
            return fn, (now - since) / GRAINS
        assert isinstance(task, PeriodicRecord)
        if self.lags:
            self.catch_up()
        self._note(task)
        task._longest, bucket = None, task._bucket
        if task._entry is not None:
            self.agenda.clear_alarm(task)
        if bucket is not None and bucket.ran == self.number:  # from now on it shares the bucket's
            task._since, bucket.calls[index_of(bucket, task)] = None, fn
        else:
            task._since, task._since_tick = now, task._scope._ticks()
        return fn, (now - since) / GRAINS

    def end(self) -> None:
        """Let the changes that were asked for during the tick act."""
        if self.lags:
            self.catch_up()
        self.ticking = False
        if self.pending:
            tasks, self.pending = self.pending, {}
            for task, changed in tasks.items():
                if type(task._fn) is str:
                    continue
                if self.hooks.journal is not None:
                    self._note(task)  # so that buckets come back in the order that they went
                if isinstance(task, TimerRecord) and task._due is None and not task._flags & WOKEN:
                    task._flags |= FIRED
                    self._end(task)
                else:
                    (self._apply if changed else self._relist)(task)
        while self.pending_groups:
            self._choose_host(self.pending_groups.popitem()[0])
        if self.links.stale:
            self._reorder()

    # The life of a task

    def add_periodic(self, task: PeriodicRecord, phase: int | None) -> None:
        """Take in a new periodic task. With no phase, it gets a quiet one."""
        if self.lags:
            self.catch_up()
        self.serial = task._serial = self.serial + 1
        if phase is None and not task._options.after:
            task._phase = self.loads.book_quietest(task._period, task._options.cost)
        else:
            task._flags = 0 if phase is None else PINNED
            self._place(task, phase)
        if task._period.timed and self.unit != "tick":  # as if the frame had not blocked
            task._shift = -task._scope._held_up() % task._period.grains
        self.periodic[task] = None
        task._bucket = bucket = self._bucket_for(task)
        self.agenda.join(bucket, task)
        if self.hooks.journal or task._scope._parent or task._options.name or task._options.after:
            self._added(task)

    def add_timer(self, task: TimerRecord, timed: bool, delay: Ticks) -> None:
        """Take in a new timer."""
        task._flags = TIMED if timed else 0
        self.serial = task._serial = self.serial + 1
        task._length = delay if isinstance(task, RepeatRecord) else None
        if task._scope._parent is None and self.unit == "tick" and type(delay) is int:
            # What the other branch comes to on the table's own clock, in half of the time.
            task._set_at = start = self.time if timed else self.number
            task._due = due = start + delay
            if timed:
                task._flags |= ON_TIME_HEAP
            (self.agenda.time_alarms if timed else self.agenda.tick_alarms).push(due, task)
        else:
            task._set_at = start = task._position()
            task._due = start + delay
            self.agenda.set_alarm(task)
        if self.hooks.journal or task._scope._parent or task._options.name or task._options.after:
            self._added(task)

    def _added(self, task: TaskRecord) -> None:
        members, options = task._scope._members, task._options
        if self.hooks.journal is not None:
            self.hooks.journal.note(self._restore, task, None)
        if members is not None:
            members[task] = None
            if len(members) == _LARGE:
                self._mark_large(task._scope)
        if options.name or options.after:
            self._link(task)

    def _link(self, task: TaskRecord) -> None:
        if self.lags:
            self.catch_up()
        links = self.links
        before = self._places_below(task, links.may_lead_astray(task))
        links.index(task, 1)
        links.out_of_phase(task)
        followers, displaced = links.touch(task, before), self._displaced(before)
        for follower in followers:
            # Only the first of a name draws its followers to itself as it arrives.
            if links.out_of_phase(follower) and len(links.named[task._options.name or ""]) == 1:
                self._follow([follower], displaced)
            elif follower in displaced:
                displaced.discard(follower)
                self._follow(links.touch(follower, True), displaced)

    def cancel(self, task: TaskRecord) -> None:
        """End a live task, at once."""
        self.hooks.check_change()
        if self.hooks.journal is not None:
            self._note(task)
        self._end(task)

    def set_flag(self, task: TaskRecord, flag: int, on: bool) -> None:
        """Pause, resume or wake a live task, or mark it as shed."""
        self._before_change(task)
        task._flags = task._flags | flag if on else task._flags & ~flag
        if flag != SHED:
            self._changed(task)

    def set_period(self, task: PeriodicRecord, period: Period, phase: int | None) -> None:
        """Give a live task another period or phase. With no phase, it is placed afresh."""
        self._before_change(task)
        before = self._places_below(task) if self.links.followers else {}
        self._move(task, period, phase)
        if self.links.followers:
            self._follow([task, *self.links.touch(task, before)], self._displaced(before))

    def set_detail(self, task: PeriodicRecord, detail: TaskRecord | None) -> None:
        """Say which Detail sets a task's period, by its scoring task."""
        self._assign(task, "_detail", detail)

    def set_delay(self, task: TimerRecord, timed: bool, delay: Ticks) -> None:
        """Start a live timer's delay again."""
        self._before_change(task)
        task._flags = task._flags | TIMED if timed else task._flags & ~TIMED
        task._due = delay if task._flags & FROZEN else task._position() + delay
        task._delay, task._outcome = delay, None
        if isinstance(task, RepeatRecord) and task._left is not None:
            task._left = max(1, task._left)
        self._changed(task)

    def restart(self, task: TaskRecord) -> None:
        """Have a live task wait a whole period or delay from now."""
        self._before_change(task)
        task._flags &= ~WOKEN
        if isinstance(task, RepeatRecord):
            task._left = task._times
        if isinstance(task, TimerRecord):
            self.set_delay(task, bool(task._flags & TIMED), task._delay)
        elif isinstance(task, PeriodicRecord):
            period, scope = task._period, task._scope
            task._flags |= PINNED
            self.set_period(task, period, -self.number % period.ticks.numerator)
            task._longest = None
            if period.timed:
                start = scope._now() + scope._held_up()
                task._shift = -(start + self.offset_of(task)) % period.grains
            self._changed(task)

    def _before_change(self, task: TaskRecord) -> None:
        self.hooks.check_change()
        if self.lags:
            self.catch_up()
        if self.hooks.journal is not None:
            self._note(task)

    def _changed(self, task: TaskRecord) -> None:
        if self.ticking:
            self.pending[task] = True
        else:
            self._apply(task)

    def _apply(self, task: TaskRecord) -> None:
        """File a task as its state calls for."""
        scope = task._scope
        if isinstance(task, PeriodicRecord):
            self._keep_last_run(task)
        if bool(task._flags & PAUSED) != bool(task._flags & FROZEN):
            task._flags ^= FROZEN
            _list(self.paused, task, bool(task._flags & FROZEN))
            sign = -1 if task._flags & FROZEN else 1
            task._since += sign * scope._now()  # type: ignore[operator]
            task._paused_ticks += sign * scope._ticks()
            if isinstance(task, PeriodicRecord):
                task._since_tick += sign * scope._ticks()
            elif isinstance(task, TimerRecord) and task._due is not None:
                task._length, task._due = task._delay, task._due + sign * task._position()
        if isinstance(task, PeriodicRecord):
            self._refile(task, None if task._flags & FROZEN else self._bucket_for(task))
        self.agenda.set_alarm(task)

    def _end(self, task: TaskRecord) -> None:
        if self.lags and isinstance(task, PeriodicRecord) and len(task._options.after) == 1:
            lag = self.lags.get(task._options.after[0])
            if lag is not None and task in lag.followers:
                self._catch_up_with(lag, task)
        before = self._places_below(task) if self.links.followers else {}
        self._index(task, -1)
        task._fn = name_of(task._fn)
        if isinstance(task, TimerRecord) and task._waiters:
            self._wake_waiters(task)
        if self.links.followers:
            if not before and self.hooks.journal is None:
                self._put_off_following(task)
            if moving := self.links.touch(task, before):
                self.catch_up()
            self._follow(moving, self._displaced(before))
        if task._options.after and self.hooks.journal is None:
            # Or a line of timers, each after the one before, would all be kept for ever.
            task._options = replace(task._options, after=())

    @staticmethod
    def _wake_waiters(task: TimerRecord) -> None:
        for wake in task._waiters:
            wake()

    def _index(self, task: TaskRecord, change: int) -> None:
        """Enter a task wherever a live one is known with 1, or take it out with -1."""
        if isinstance(task, PeriodicRecord):
            self.loads.book(task._period, task._phase, change * task._options.cost)
            if change > 0:
                self.periodic[task] = None
            else:
                del self.periodic[task]
            if task._bucket is not None:
                (self.agenda.join if change > 0 else self.agenda.leave)(task._bucket, task)
        if change > 0:
            self.agenda.set_alarm(task)
        elif task._entry is not None:
            self.agenda.clear_alarm(task)
        if task._flags & FROZEN:
            _list(self.paused, task, change > 0)
        if task._scope._members is not None:
            _list(task._scope._members, task, change > 0)
        if task._options.name or task._options.after:
            self.links.index(task, change)

    def _note(self, task: TaskRecord) -> None:
        if self.hooks.journal is not None:
            state = [getattr(task, field) for field in task._UNDONE]
            self.hooks.journal.note(self._restore, task, state)

    def _restore(self, task: TaskRecord, state: list[Any] | None) -> None:
        """Go back to a noted state, or with `None` to before the task was added."""
        self.links.forget()
        if not task._ended():
            self._index(task, -1)
        if state is None:
            task._fn = task._label()[0]
            return
        for field, value in zip(task._UNDONE, state, strict=True):
            setattr(task, field, value)
        if not task._ended():
            self._index(task, 1)

    # Phases, buckets and order

    def _place(self, task: PeriodicRecord, phase: int | None) -> None:
        period, options = task._period, task._options
        if phase is None:
            leaders = self.links.leaders(options.after) if options.after else ()
            task._phase = self.loads.place(period, options.cost, leaders)
        else:
            task._phase = phase % period.ticks if isinstance(period.ticks, int) else phase
        self.loads.book(period, task._phase, options.cost)

    def _move(self, task: PeriodicRecord, period: Period, phase: int | None) -> None:
        longest = task._longest or task._period
        task._longest = period if period.rank >= longest.rank else longest
        self.loads.book(task._period, task._phase, -task._options.cost)
        task._period, task._shift = period, 0
        self._place(task, phase)
        self._changed(task)

    def _follow(self, tasks: list[TaskRecord], displaced: set[TaskRecord]) -> None:
        """Move tasks into phase with their prerequisites, and then their own followers."""
        links, queue, queued = self.links, deque(tasks), set(tasks)
        while queue:
            task = queue.popleft()
            queued.discard(task)
            if links.out_of_phase(task) and isinstance(task, PeriodicRecord):
                self._note(task)
                self._move(task, task._period, None)
                links.out_of_phase(task)  # as it still is, if no phase can meet its leader's
            elif task not in displaced:
                continue
            fresh = [other for other in links.touch(task, displaced) if other not in queued]
            displaced.discard(task)
            queue += fresh
            queued.update(fresh)

    def _put_off_following(self, ended: TaskRecord) -> None:
        """Have the followers of a task's name lag behind its new leader, if they can."""
        links, name = self.links, ended._options.name
        if name is None or links.followed(ended) != [name]:
            return
        leaders = links.leaders((name,))
        if not leaders or links.knows(name, leaders):
            return
        lag = self.lags.get(name)
        # The tasks of a group with an executor may read a phase, but not catch up.
        if lag is None and not any(batch.parallel for stage in self._stages for batch in stage):
            lag = lag_behind(name, links, leaders[0][0])
        if lag is not None and lag.follow(*leaders[0]):
            self.lags[name] = lag
            links.learn(name, leaders)

    def catch_up(self) -> None:
        """Make the moves that were put off."""
        for lag in self.lags.values():
            for task in list(lag.followers):
                self._catch_up_with(lag, task)
        self.lags.clear()

    def _catch_up_with(self, lag: Lag, task: PeriodicRecord) -> None:
        if (phase := lag.take(task)) is not None:
            self._move(task, task._period, phase)

    # A follower whose phase is off is put right when a change displaces it, or one before it, in
    # the order. Recordings depend on the very moment of that, so it cannot wait for `_reorder`.

    def _places_below(self, task: TaskRecord, matters: bool = False) -> _Places:
        """Say where the tasks that follow one stand, before it changes, if that can matter."""
        links = self.links
        followed = links.followed(task)
        if not followed or not (matters or links.any_restless(self._has_slid)):
            return {}
        self._reorder()
        return links.holders(links.below(followed))

    def _displaced(self, before: _Places) -> set[TaskRecord]:
        """Return those that stand elsewhere, once the change is marked."""
        if not before:
            return set()
        self._reorder()
        after = self.links.holders(before)
        displaced = [task for task in before if after[task] != before[task]]
        for task in displaced:
            self._note(task)
            self._changed(task)
        return set(displaced)

    def _has_slid(self, task: TaskRecord) -> bool:
        if not isinstance(task, PeriodicRecord) or task._ended() or task._bucket is None:
            return False
        return task._period.timed and task._bucket.offset_in(task._scope) != self.offset_of(task)

    def _reorder(self) -> None:
        if self.hooks.journal is not None:
            self.hooks.journal.note(setattr, self.links, "stale", self.links.stale)
        for task, (behind, deep) in self.links.reorder().items():
            if (behind, deep) != (task._behind, bool(task._flags & DEEP)):
                self._note(task)
                task._flags = task._flags | DEEP if deep else task._flags & ~DEEP
                if behind != task._behind:
                    task._behind = behind
                    if self.ticking:
                        self.pending.setdefault(task, False)
                    else:
                        self._relist(task)

    def _relist(self, task: TaskRecord) -> None:
        """Have a task's bucket list it under its new key."""
        if isinstance(task, PeriodicRecord):
            self._keep_last_run(task)
            self._refile(task, task._bucket)

    def offset_of(self, task: PeriodicRecord) -> int:
        """Return the phase of a period in seconds, as grains of its scope's time."""
        return (task._phase * self.step + self.skew + task._shift) % task._period.grains

    def _bucket_for(self, task: PeriodicRecord, offset: int | None = None) -> Bucket:
        scope, period, stage = task._scope, task._period, task._options.stage
        host = scope._host
        if not period.timed:
            offset = task._phase
        else:
            offset = self.offset_of(task) if offset is None else offset
            if host is not scope:
                offset = (offset + scope._now() - host._now()) % period.grains
        bucket = host._buckets.get((stage, period.label, offset))
        return bucket or Bucket(host, stage, period, offset, self.next_serial())

    def next_serial(self) -> int:
        """Return a number that is higher than any before it."""
        self.serial += 1
        return self.serial

    @staticmethod
    def _keep_last_run(task: PeriodicRecord) -> None:
        """Give a task its own note of its last run, before it leaves the bucket that has it."""
        scope, bucket = task._scope, task._bucket
        if task._since is None and bucket is not None:
            task._since, task._since_tick = bucket.since, bucket.since_tick
            if bucket.host is not scope:
                task._since += scope._now() - bucket.host._now()
                task._since_tick += scope._ticks() - bucket.host._ticks()

    def _refile(self, task: PeriodicRecord, bucket: Bucket | None) -> None:
        if task._bucket is not None:
            self.agenda.leave(task._bucket, task)
        task._bucket = bucket
        if bucket is not None:
            self.agenda.join(bucket, task)

    # The life of a group

    def add_group(self, group: ScopeRecord) -> None:
        """Take in a new group."""
        self._set_cancelled(group, False)
        if group._parent is not None and len(group._parent._groups) == _LARGE:
            self._mark_large(group._parent)

    def cancel_group(self, group: ScopeRecord) -> None:
        """End a group and all that is in it, at once."""
        self.hooks.check_change()
        scopes = list(group._walk())
        for scope in scopes:
            for task in sorted(scope._members or (), key=lambda task: -task._serial):
                self.cancel(task)
            self._set_cancelled(scope, True)
        # Last, since these run the game's code.
        self.scripts.cancel(script for scope in scopes for script in scope._scripts or ())
        for scope in scopes:
            for dependent in scope._owned():
                dependent.cancel()

    def _set_cancelled(self, group: ScopeRecord, cancelled: bool) -> None:
        assert group._parent is not None
        group._cancelled = cancelled
        _list(group._parent._groups, group, not cancelled)
        if self.hooks.journal is not None:
            self.hooks.journal.note(self._set_cancelled, group, not cancelled)

    def change_group(self, group: ScopeRecord, paused: bool, scale: Pace) -> None:
        """Pause, resume or scale a group."""
        self.hooks.check_change()
        self.catch_up()
        size = 0
        for scope in group._walk():
            own = (paused, scale) if scope is group else (scope._paused, scope._scale)
            assert scope._parent is not None and scope._members is not None
            running = scope._parent._running and not own[0]
            pace = scope._parent._pace * own[1] if running else 0
            origin = (scope._now(), scope._ticks(), self.time, self.number)
            self._set_pace(scope, *own, running, pace if pace % 1 else int(pace), origin)
            size += len(scope._members)
        if size >= _LARGE:
            self._mark_large(group)
        else:
            self._group_changed(group)

    def _set_pace(self, group: ScopeRecord, *state: Any) -> None:
        if self.hooks.journal is not None:
            before = (group._paused, group._scale, group._running, group._pace, group._origin)
            self.hooks.journal.note(self._set_pace, group, *before)
        group._paused, group._scale, group._running, group._pace, group._origin = state
        for bucket in group._buckets.values():
            self.agenda.file(bucket)
        for task in group._members or ():
            self.agenda.set_alarm(task)
        if group._scripts:
            for script in sorted(group._scripts, key=SERIAL):
                self.scripts.refile(script)
        if group._dependents:
            for dependent in group._owned():
                dependent._owner_changed()

    def _mark_large(self, scope: ScopeRecord) -> None:
        self._assign(scope, "_large", True)
        self._group_changed(scope)

    def _group_changed(self, group: ScopeRecord) -> None:
        if self.ticking:
            self.pending_groups[group] = None
        else:
            self._choose_host(group)

    def _choose_host(self, group: ScopeRecord) -> None:
        """Move a group's periodic tasks into buckets of its own, or back into those round it."""
        if group._parent is None:
            return
        self.catch_up()
        apart = group._paused or group._scale != 1 or group._large or group._executor is not None
        old, host = group._host, group if apart else group._parent._host
        scopes = [] if host is old else [group]
        for scope in scopes:
            self._assign(scope, "_host", host)
            scopes += [inner for inner in scope._groups if inner._host is old]
            for task in scope._members or ():
                if isinstance(task, PeriodicRecord) and (bucket := task._bucket) is not None:
                    self._note(task)
                    self._keep_last_run(task)
                    self._refile(task, self._bucket_for(task, bucket.offset_in(scope)))

    def _assign(self, record: object, field: str, value: object) -> None:
        if self.hooks.journal is not None:
            self.hooks.journal.note(setattr, record, field, getattr(record, field))
        setattr(record, field, value)


def _fire_for_waiters(task: TimerRecord, fn: Call, dt: float) -> None:
    """Keep a timer's result or error for the scripts that await it, unless it sets itself again."""
    try:
        outcome: tuple[Any, Exception | None] = (fn(dt), None)
    except Exception as error:
        if task._due is not None or task._flags & WOKEN or not task._waiters:
            raise
        outcome = (None, error)
    if task._due is None and not task._flags & WOKEN:
        task._outcome = outcome


def _list(index: dict[Any, None], member: object, listed: bool) -> None:
    if listed:
        index[member] = None
    else:
        del index[member]
