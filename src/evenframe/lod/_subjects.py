"""The two kinds of thing that have a level of detail, both seen as numbered places."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evenframe import _checks as checks
from evenframe._state.record import derived
from evenframe._tasks.task import SHED, Periodic, Task
from evenframe.crowd import Crowd
from evenframe.crowd._undoable import Array, Undoable

Score = Callable[[Any], Any]
Scores = tuple[Array, Exception | None]
"""A number for each place, or NaN where there is none; and the first error that caused that."""

FORGOTTEN = -1
"""The place of a task that has ended. That is no error, since a game cannot tell when it goes."""


class Members:
    """The members of a crowd, whose places are their indices."""

    def __init__(self, crowd: Crowd) -> None:
        self.crowd = crowd

    @property
    def size(self) -> int:
        return self.crowd.size

    def find(self, who: Any) -> Array:
        return self.crowd._members(who)

    def present(self, start: int, stop: int) -> Array:
        return np.flatnonzero(self.crowd._periods[start:stop] != 0) + start

    def scores(self, score: Score, places: Array) -> Scores:
        result = score(places.copy())
        scores = np.asarray(result)
        if scores.dtype.kind not in "biuf" or scores.shape != places.shape:
            wanted = f"an array of {len(places)} numbers, one for each index"
            raise TypeError(checks.complaint("the result of score", result, wanted))
        return scores.astype(np.float64), None

    def describe(self, place: int) -> str:
        return f"member {place}"

    def apply(self, places: Array, periods: Array, shed: Array) -> None:
        differs = (self.crowd._periods.take(places) != periods).nonzero()[0]
        if len(differs):
            self.crowd.reschedule(places.take(differs), ticks=periods.take(differs))


class Tasks(Undoable):
    """Tasks, each with what its score is taken of. The place of one that ends is used again."""

    _scoring: Task = derived()  # the Detail's own task
    _on_remove: Callable[[Array], None] = derived()
    _entries: list[Any] = derived(factory=list)  # (task, subject), or None
    _places: dict[Task, int] = derived(factory=dict)
    _free: list[int] = derived(factory=list)

    def __init__(self, scoring: Task, on_remove: Callable[[Array], None]) -> None:
        super().__init__(scoring._hooks)
        self._scoring, self._on_remove = scoring, on_remove

    @property
    def size(self) -> int:
        return len(self._entries)

    def check(self, task: Any) -> None:
        """Refuse what cannot be added."""
        if not isinstance(task, Periodic):
            raise TypeError(checks.complaint("task", task, "a Task that every() returned"))
        if task._scope._hooks is not self._hooks or task._scope._table.unit != "tick":
            raise ValueError(f"task {task.name!r} is on another schedule: give that its own Detail")
        if task.done or task in self._places:
            reason = "has ended" if task.done else "was added already"
            raise ValueError(f"task {task.name!r} {reason}: add each live task once")
        if task._detail is not None and not task._detail.done:
            raise ValueError(
                f"task {task.name!r} is in another Detail, and can have only one period: "
                "remove() it from that one first, or give one Detail a score that combines both"
            )

    def add(self, task: Any, subject: Any) -> int:
        if self._free:
            place = self._free.pop()
            if self._hooks.journal is not None:
                self._hooks.journal.note(self._free.append, place)
        else:
            place = len(self._entries)
            self._append(self._entries, None)
        self._fill(place, (task, subject))
        task._set_detail(self._scoring)
        return place

    def remove(self, place: int) -> None:
        task = self._entries[place][0]
        if task._detail is self._scoring:
            task._set_detail(None)
        self._fill(place, None)
        self._append(self._free, place)
        self._on_remove(np.array([place]))

    def find(self, who: Any) -> Array:
        tasks = who if isinstance(who, list | tuple) else [who]
        for task in tasks:
            if not isinstance(task, Task):
                raise TypeError(checks.complaint("who", who, "a Task or a list of them"))
            if task not in self._places and not task.done:
                raise ValueError(f"task {task.name!r} has no level of detail: add() it first")
        return np.array([self._places.get(task, FORGOTTEN) for task in tasks], np.intp)

    def present(self, start: int, stop: int) -> Array:
        # These loops run for thousands of tasks a tick, so they make no calls of their own.
        entries = self._entries[start:stop]
        places = np.arange(start, start + len(entries))
        gone = [at for at, entry in enumerate(entries) if not entry or type(entry[0]._fn) is str]
        for at in gone:
            if entries[at] is not None:
                self.remove(start + at)
        return np.delete(places, gone) if gone else places

    def scores(self, score: Score, places: Array) -> Scores:
        results, errors = [], []
        for _, subject in self._at(places):
            try:
                results.append(score(subject))
            except Exception as error:  # one broken subject must not cost the others their turn
                results.append(np.nan)
                errors.append(error)
        if not all(issubclass(kind, float | int | np.number) for kind in set(map(type, results))):
            for at, result in enumerate(results):
                if not hasattr(result, "__float__") or np.ndim(result):
                    name, results[at] = f"the score of {self.describe(int(places[at]))}", np.nan
                    errors.append(TypeError(checks.complaint(name, result, "a number")))
        return np.fromiter(results, np.float64, len(results)), errors[0] if errors else None

    def describe(self, place: int) -> str:
        return f"task {self._entries[place][0].name!r}"

    def apply(self, places: Array, periods: Array, shed: Array) -> None:
        tasks = self._at(places)
        have = [-t._period.step if t._flags & SHED else t._period.step for t, _ in tasks]
        wanted = np.where(shed, -periods, periods)
        for at in (np.fromiter(have, np.intp, len(have)) != wanted).nonzero()[0].tolist():
            task, period, slowed = tasks[at][0], int(periods[at]), bool(shed[at])
            if not task.done:
                if task.period != period:
                    task.reschedule(ticks=period)
                if bool(task._flags & SHED) != slowed:
                    task._set_shed(slowed)

    def _at(self, places: Array) -> list[Any]:
        entries = self._entries
        if len(places) > 1 and (np.diff(places) == 1).all():
            return entries[places[0] : places[-1] + 1]
        return [entries[place] for place in places.tolist()]

    def _fill(self, place: int, entry: tuple[Task, Any] | None) -> None:
        old = self._entries[place]
        if self._hooks.journal is not None:
            self._hooks.journal.note(self._fill, place, old)
        if old is not None:
            del self._places[old[0]]
        if entry is not None:
            self._places[entry[0]] = place
        self._entries[place] = entry
