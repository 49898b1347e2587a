"""`after=` dependencies, turned into sort keys so that they cost nothing in a tick.

A key is the stage and then (urgency, period, serial). A dependent that would sort ahead of a
prerequisite takes that one's key as a lead to its own, and so runs right behind it. The order is
the one given by always running the most urgent task whose prerequisites have all had their turn.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from heapq import nsmallest
from operator import attrgetter
from typing import TYPE_CHECKING

from evenframe._base import checks
from evenframe._schedule.task import Task

if TYPE_CHECKING:
    from evenframe._schedule.bucket import Key
    from evenframe._schedule.cadence import Options
    from evenframe._schedule.scope import Scope

_SERIAL = attrgetter("_serial")
Link = Task | str


def _lead_behind(task: Task, other: Key) -> Key:
    """Return the shortest lead that puts a task behind the key `other`."""
    if other[0] != task._options.stage:
        return ()
    own, end = task._key()[-3:], 1
    while other[end : end + 3] > own:
        end += 3
    return other[1:end]


class Links:
    """Who is named what, and who runs after whom."""

    def __init__(self) -> None:
        self._named: dict[Link, dict[Task, None]] = {}
        self.followers: dict[Link, dict[Task, None]] = {}

    def add(self, task: Task) -> None:
        """Index a task's name and prerequisites."""
        options = task._options
        if options.name:
            self._named.setdefault(options.name, {})[task] = None
        for link in options.after:
            self.followers.setdefault(link, {})[task] = None

    def remove(self, task: Task) -> None:
        """Undo `add`."""
        options = task._options
        names = (options.name,) if options.name else ()
        for index, links in ((self._named, names), (self.followers, options.after)):
            for link in links:
                del index[link][task]
                if not index[link]:
                    del index[link]

    def prerequisites(self, after: Iterable[Link], most: int | None = None) -> list[Task]:
        """Return the live tasks that `after` stands for, or only the `most` oldest of each name."""
        tasks: list[Task] = []
        for link in after:
            if isinstance(link, str):
                named = self._named.get(link, {})
                tasks += nsmallest(most or len(named), named, key=_SERIAL)
            elif not link.done:
                tasks.append(link)
        return tasks

    def dependents(self, task: Task) -> list[Task]:
        """Return the tasks that run after one, by its handle or its name."""
        by_name = self.followers.get(task._options.name or "", {})
        return sorted({**self.followers.get(task, {}), **by_name}, key=_SERIAL)

    def check(self, scope: Scope, options: Options, name: object, after: object) -> Options:
        """Return the options with a name and prerequisites, if a new task can have them."""
        if isinstance(after, str | Task) or not isinstance(after, Iterable):
            after = (after,)
        links = tuple(after)
        for link in links:
            if not isinstance(link, str | Task) or link == "":
                hint = "pass what every() returned, or the name= that it was given"
                raise TypeError(checks.complaint("after", link, "tasks or their names", hint))
            if isinstance(link, Task) and link._scope._engine is not scope._engine:
                raise ValueError(f"after= has task {link.name!r}, which is on another schedule")
        own = None if name is None else checks.text("name", name)
        options = replace(options, name=own, after=tuple(dict.fromkeys(links)))
        for other in self.prerequisites(options.after):
            self._check_pair(scope, other, other._options.stage > options.stage)
        if own is not None:
            for other in self.followers.get(own, ()):
                self._check_pair(scope, other, options.stage > other._options.stage)
            if own in self.followers or own in options.after:
                self._check_cycle(own, options.after)
        return options

    @staticmethod
    def _check_pair(scope: Scope, other: Task, against_stages: bool) -> None:
        if against_stages:
            raise ValueError(
                f"after= links this task with {other.name!r}, but a task of stage 'before' cannot "
                "run after one of stage 'after': give both the same stage"
            )
        if scope._parallel is not None and scope._parallel is other._scope._parallel:
            raise ValueError(
                f"after= links this task with {other.name!r}, but the tasks of a group with an "
                "executor run side by side: put one of them in another group"
            )

    def _check_cycle(self, name: str, after: tuple[Link, ...]) -> None:
        reached_from: dict[Task, Task | None] = {}
        queue: deque[Task | None] = deque([None])  # None is the task that is being added
        while queue:
            task = queue.popleft()
            links = after if task is None else task._options.after
            if name in links:
                path = [name]
                while task is not None:
                    path.append(task.name)
                    task = reached_from[task]
                cycle = " after ".join(map(repr, [name, *reversed(path)]))
                raise ValueError(f"after= would make a cycle, {cycle}: remove one of these links")
            for other in self.prerequisites(links):
                if other not in reached_from:
                    reached_from[other] = task
                    queue.append(other)

    def arrive(self, task: Task) -> None:
        """Put a new task behind its prerequisites, and those that waited for its name behind it."""
        self._set_lead(task, self._lead(task))
        if task._options.name not in self.followers:
            return
        key, first = task._key(), len(self._named[task.name]) <= 1
        for dependent in self.dependents(task):
            # Only the newcomer can push a dependent back, so its other prerequisites are not read.
            pushed = key > dependent._key()
            if pushed:
                self._set_lead(dependent, _lead_behind(dependent, key))
            if (first and dependent._follow()) or pushed:
                self.refresh(self.dependents(dependent))

    def refresh(self, tasks: list[Task]) -> None:
        """Bring the order and phases of some tasks up to date, and then their dependents'."""
        queue, queued = deque(tasks), set(tasks)
        while queue:
            task = queue.popleft()
            queued.discard(task)
            if self._set_lead(task, self._lead(task)) | task._follow():
                fresh = [other for other in self.dependents(task) if other not in queued]
                queue += fresh
                queued.update(fresh)

    def _lead(self, task: Task) -> Key:
        keys = [other._key() for other in self.prerequisites(task._options.after)]
        return _lead_behind(task, max(keys)) if keys else ()

    @staticmethod
    def _set_lead(task: Task, lead: Key) -> bool:
        if lead == task._lead:
            return False
        task._note()
        task._lead = lead
        task._changed()
        return True
