"""`Crowd`: who is a member, what each has asked for, and when that acts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from evenframe import _checks as checks
from evenframe._checks import check_callback, name_of
from evenframe._state.record import derived, state
from evenframe._tasks.parallel import require_threads
from evenframe._tasks.scope import Scope
from evenframe._tasks.task import Task
from evenframe.crowd import _arguments
from evenframe.crowd._chunks import run_in_chunks
from evenframe.crowd._undoable import Array, Undoable
from evenframe.crowd._wheel import Wheel

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike

_MOST_BATCHES = 1024  # of changes that wait for the next tick; then they are merged


class Crowd(Undoable):
    """Entities in arrays, each on a period of its own, spread evenly over the ticks.

    A member is an index into your arrays. The crowd keeps the promises of tasks: a member's `dt`
    adds up to the time that has passed since it joined, and it never waits longer than the longest
    period that it has had since it last ran. It may run early once, to even out the load.

    Removing acts at once, and all else from the next tick, also from inside `update`. Wherever
    `indices` are taken, they may be one index, several, or a mask of booleans over all places.

    >>> from evenframe import Schedule
    >>> schedule = Schedule(tick_rate=10)
    >>> crowd = Crowd(schedule, print, size=4, ticks=2)
    >>> for _ in range(3):
    ...     schedule.tick()
    [0 1] [0.1 0.1]
    [2 3] [0.2 0.2]
    [0 1] [0.2 0.2]

    Args:
        schedule: A schedule, or a group, whose `paused` and `time_scale` then hold for the crowd.
        update: Called as `update(indices, dt)` on each tick on which members are due, with their
            indices, each once, and the game seconds that each is owed. Both arrays are yours.
        size: The first members are 0 to `size - 1`. Indices stay below 2**26.
        ticks: Their period, from 1 to 4,096 whole ticks: one for all, or one for each.
        executor: A pool of threads. `update` then gets disjoint chunks side by side, and must not
            read what another chunk writes.
        chunk_size: The most members in such a chunk. Fewer than the default seldom repay a thread.
        stage: As for `Schedule.every`, and so are `priority`, `after` and `name`.
    """

    _scope: Scope = state("group")
    _task: Task = state("task")
    _update: Callable[[Array, Array], object] = state("update")
    _executor: Any = state("executor")
    _chunk_size: int = state("chunk size")
    _usual_period: int | None = state("usual period")
    _size: int = state("size")
    _count: int = state("count")
    _periods: Array = state("periods")  # as asked for; 0 for an empty place
    _changed: list[Array] = state("changed")  # members that the wheel has yet to hear about
    _changed_on: int = state("changed on", default=0)
    _removed: list[Array] = state("removed")  # and those that it has yet to let go
    _on_remove: Callable[[Array], None] | None = state("on remove", default=None)  # for a Detail
    _wheel: Wheel = derived()
    _lock: Any = derived()  # chunks may change their own members side by side

    def __init__(
        self,
        schedule: Scope,
        update: Callable[[Array, Array], object],
        *,
        size: int = 0,
        ticks: ArrayLike = 1,
        executor: Executor | None = None,
        chunk_size: int = 16384,
        stage: Literal["before", "after"] = "before",
        priority: float = 0,
        after: Task | str | Iterable[Task | str] = (),
        name: str | None = None,
    ) -> None:
        if not isinstance(schedule, Scope):
            hint = "pass one such as loop.schedule"
            raise TypeError(checks.complaint("schedule", schedule, "a schedule or a group", hint))
        checks.function("update", update)
        check_callback(update, "indices", "dt")
        size = checks.whole("size", size, most=_arguments.MOST_MEMBERS)
        periods = _arguments.periods(ticks, size)
        checks.executor(executor)
        if executor is not None:
            require_threads(executor)
        super().__init__(schedule._hooks)
        self._chunk_size = checks.whole("chunk_size", chunk_size, least=1)
        name = f"crowd {name_of(update)}" if name is None else name
        self._task = schedule.every(
            self._run, stage=stage, priority=priority, after=after, name=name
        )
        self._scope, self._update, self._executor = schedule, update, executor
        self._usual_period = int(periods) if np.ndim(periods) == 0 else None
        self._size = self._count = size
        self._periods = np.empty(size, np.int16)
        self._periods[:] = periods
        self._changed, self._removed = [], []
        self._lock, self._wheel = threading.RLock(), Wheel(self._hooks)
        self._wheel.reserve(size)
        self._wheel.move(np.arange(size), self._periods)

    def __len__(self) -> int:
        """The number of members."""
        return self._count

    def __repr__(self) -> str:
        return f"<Crowd {self._task.name!r} of {self._count} members>"

    def _progress(self) -> tuple[int, bool]:
        return self._task._progress()

    @property
    def size(self) -> int:
        """One more than the highest index that was ever a member: the length your arrays need."""
        return self._size

    @property
    def periods(self) -> Array:
        """A new array of `size` periods in ticks, with 0 where there is no member."""
        return self._periods[: self._size].astype(np.intp)

    def add(self, indices: ArrayLike, *, ticks: ArrayLike | None = None) -> None:
        """Let members join. Their time counts from now, and `ticks` defaults to the crowd's.

        >>> from evenframe import Schedule
        >>> crowd = Crowd(Schedule(), print, size=3, ticks=4)
        >>> crowd.remove(1)
        >>> crowd.add(crowd.vacancies(2), ticks=8)
        >>> crowd.periods.tolist()
        [4, 8, 4, 8]
        """
        with self._lock:
            members = _arguments.indices(indices, self._size, growing=True)
            if ticks is None and self._usual_period is None:
                raise TypeError("add() needs ticks=, since this crowd began with several periods")
            periods = _arguments.periods(
                self._usual_period if ticks is None else ticks, len(members)
            )
            known = members[members < self._size]
            taken = known[self._periods[known] != 0]
            if len(taken):
                raise ValueError(
                    f"indices holds {taken[0]}, which is a member already: "
                    "for n new members, write add(crowd.vacancies(n))"
                )
            self._before_change()
            size = max(self._size, int(members.max(initial=-1)) + 1)
            self._grow(size, "_periods")
            self._wheel.reserve(size)
            self._set("_size", size)
            self._set("_count", self._count + len(_arguments.distinct(members)))
            self._ask(members, periods)

    def vacancies(self, count: int) -> Array:
        """Return the lowest `count` indices that are not members, beyond `size` if need be."""
        count = checks.whole("count", count, most=_arguments.MOST_MEMBERS - self._count)
        inside = min(count, self._size - self._count)
        beyond = np.arange(self._size, self._size + count - inside)
        if not inside:
            return beyond
        return np.concatenate([np.flatnonzero(self._periods[: self._size] == 0)[:inside], beyond])

    def remove(self, indices: ArrayLike) -> None:
        """Let members go, at once. Removing one twice does no harm."""
        with self._lock:
            members = _arguments.distinct(_arguments.indices(indices, self._size))
            members = members[self._periods[members] != 0]
            self._before_change(even_if_cancelled=True)
            if len(members):
                self._put(self._periods, members, 0)
                self._set("_count", self._count - len(members))
                self._queue("_removed", members)
                if self._on_remove is not None:
                    self._on_remove(members)

    def reschedule(self, indices: ArrayLike, *, ticks: ArrayLike) -> None:
        """Give members a new period: one for all, or one for each. It acts from the next tick."""
        with self._lock:
            members = self._members(indices)
            periods = _arguments.periods(ticks, len(members))
            self._before_change()
            self._ask(members, periods)

    def cancel(self) -> None:
        """Never call `update` again, not even later in this tick."""
        self._task.cancel()

    def _members(self, indices: ArrayLike) -> Array:
        members = _arguments.indices(indices, self._size)
        if self._count < self._size and not (periods := self._periods.take(members)).all():
            raise ValueError(
                f"indices holds {members[periods == 0][0]}, which is not a member: add() it first"
            )
        return members

    def _before_change(self, *, even_if_cancelled: bool = False) -> None:
        if self._task.done and not even_if_cancelled:
            raise RuntimeError(f"{self._task.name!r} was cancelled: make a new crowd")
        self._hooks.check_change()
        self._apply_changes()

    def _ask(self, members: Array, periods: Array | int) -> None:
        self._put(self._periods, members, periods)
        self._set("_changed_on", self._scope._ticks())
        self._queue("_changed", members)

    def _queue(self, name: str, members: Array) -> None:
        if len(getattr(self, name)) >= _MOST_BATCHES:
            self._set(name, [self._drain(name)])
        self._append(getattr(self, name), members)

    def _drain(self, name: str) -> Array:
        """Empty a queue into one rising array, so that the order of threads leaves no trace."""
        members = _arguments.distinct(np.concatenate(getattr(self, name)))
        self._set(name, [])
        return members

    def _apply_changes(self, *, early: bool = False) -> None:
        """Let the changes of earlier ticks act, all in one go; `early`, of one that has ended."""
        ended = early and not self._scope._table.ticking
        if self._changed and (ended or self._changed_on != self._scope._ticks()):
            self._let_go()  # first, since some of them may have joined again
            members = self._drain("_changed")
            self._wheel.move(members, self._periods.take(members))

    def _let_go(self) -> None:
        if self._removed:
            self._wheel.remove(self._drain("_removed"))

    def _run(self, dt: float) -> None:
        self._apply_changes()
        self._let_go()
        indices, owed = self._wheel.advance(dt)
        if self._executor is not None and len(indices) > self._chunk_size:
            run_in_chunks(self._executor, self._update, indices, owed, self._chunk_size)
        elif len(indices):
            self._update(indices, owed)
