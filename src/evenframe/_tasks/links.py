"""`after=` links: which tasks have which name, who follows whom, and which links are refused."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

from evenframe import _checks as checks
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.periods import Options
from evenframe._tasks.task import Task

if TYPE_CHECKING:
    from evenframe._tasks.scope import Scope

Link = Task | str
"""One entry of `after=`: a task, or all that have a name. Those are the *prerequisites*."""


class Links:
    """An index of the live tasks that have a name or a link."""

    def __init__(self) -> None:
        self.named: dict[Link, dict[Task, None]] = {}  # the oldest first
        self.followers: dict[Link, dict[Task, None]] = {}
        # How many of a link's tasks (True) or followers (False) each stage and each parallel
        # group has. So checking a new task need not look at every task of a name.
        self._counts: Counter[tuple[Link, bool, int | Scope]] = Counter()

    def _entries(self, task: Task) -> Iterator[tuple[dict[Link, dict[Task, None]], Link]]:
        """Yield each index that lists a task, with the key that it is under."""
        if task._options.name:
            yield self.named, task._options.name
        for link in task._options.after:
            yield self.followers, link

    def _count(self, task: Task, link: Link, named: bool, change: int) -> None:
        stage, parallel = task._options.stage, task._scope._parallel
        for where in (stage, parallel) if parallel else (stage,):
            self._counts[key := (link, named, where)] += change
            if not self._counts[key]:
                del self._counts[key]

    def enter(self, task: Task) -> None:
        """List a task under its name and its links."""
        for index, link in self._entries(task):
            tasks = index.setdefault(link, {})
            if index is self.named and tasks and task._serial < next(reversed(tasks))._serial:
                index[link] = dict.fromkeys(sorted([*tasks, task], key=SERIAL))  # a rollback
            else:
                tasks[task] = None
            self._count(task, link, index is self.named, 1)

    def leave(self, task: Task) -> list[Link]:
        """Take a task out. Return the links that this leaves with no task, or no follower."""
        emptied = []
        for index, link in self._entries(task):
            del index[link][task]
            if not index[link]:
                del index[link]
                emptied.append(link)
            self._count(task, link, index is self.named, -1)
        return emptied

    def tasks(self, link: Link) -> Collection[Task]:
        """Return the live tasks that a link stands for."""
        if isinstance(link, str):
            return self.named.get(link, ())
        return () if link.done else (link,)

    def prerequisites(self, after: Iterable[Link], most: int) -> list[Task]:
        """Return the live tasks that `after` stands for, but only the `most` oldest of a name."""
        return [task for link in after for task in islice(self.tasks(link), most)]

    def followed(self, task: Task) -> list[Link]:
        """Return a task itself and its name, as far as they have followers."""
        return [link for link in (task, task._options.name or "") if link in self.followers]

    def reach(
        self, links: Iterable[Link], *, up: bool = False, down: bool = False
    ) -> Iterator[tuple[Task, Task | None]]:
        """Search from some links, `up` to prerequisites or `down` to followers, the nearest first.

        Yield each task that is found, with the task that led to it.
        """
        queue: deque[tuple[Link, Task | None]] = deque((link, None) for link in links)
        seen_links, seen = {link for link, _ in queue}, set()
        while queue:
            link, source = queue.popleft()
            followers = self.followers.get(link, ()) if down else ()
            for task in chain(self.tasks(link) if up else (), followers):
                if task in seen:
                    continue
                seen.add(task)
                yield task, source
                above = task._options.after if up else ()
                for other in (*above, *self.followed(task)) if down else above:
                    if other not in seen_links:
                        seen_links.add(other)
                        queue.append((other, task))

    # Checking a new task

    def check(self, scope: Scope, options: Options, name: object, after: object) -> Options:
        """Return the options with a name and prerequisites, if a new task can have them."""
        if isinstance(after, Link) or not isinstance(after, Iterable):
            after = (after,)
        links = tuple(after)
        for link in links:
            if not isinstance(link, Link) or link == "":
                hint = "pass what every() returned, or the name= that it was given"
                raise TypeError(checks.complaint("after", link, "tasks or their names", hint))
            if isinstance(link, Task) and link._table is not scope._table:
                raise ValueError(f"after= has task {link.name!r}, which is on another schedule")
        own = None if name is None else checks.text("name", name)
        options = options.linked(own, tuple(dict.fromkeys(links)))
        for link in options.after:
            self._check_can_be_ordered(scope, options.stage, link, follows=True)
        if own is not None:
            self._check_can_be_ordered(scope, options.stage, own, follows=False)
            if self._makes_cycle(own, options.after):
                cycle = " after ".join(map(repr, self._cycle(own, options.after)))
                raise ValueError(f"after= would make a cycle, {cycle}: remove one of these links")
        return options

    def _check_can_be_ordered(self, scope: Scope, stage: int, link: Link, *, follows: bool) -> None:
        """Check a new task that `follows` a link against its tasks, or else its followers."""
        # A follower of stage 0 clashes with stage 1, and a prerequisite of stage 1 with stage 0.
        wrong_stage = int(follows) if stage != follows else None
        suspects = ((link, follows, wrong_stage), (link, follows, scope._parallel))
        if isinstance(link, str) and not any(key in self._counts for key in suspects):
            return
        for other in self.tasks(link) if follows else self.followers[link]:
            if other._options.stage == wrong_stage:
                fault = (
                    "a task of stage 'before' cannot run after one of stage 'after': "
                    "give both the same stage"
                )
            elif scope._parallel is not None and scope._parallel is other._scope._parallel:
                fault = (
                    "the tasks of a group with an executor run side by side: "
                    "put one of them in another group"
                )
            else:
                continue
            raise ValueError(f"after= links this task with {other.name!r}, but {fault}")

    def _makes_cycle(self, name: str, after: tuple[Link, ...]) -> bool:
        if name in after:
            return True
        twin = next(reversed(self.named.get(name, {})), None)
        if name not in self.followers or (twin and twin._options.after == after):
            return False
        # A cycle lies both above and below the new task, so the smaller side is enough.
        sides = zip(self.reach(after, up=True), self.reach((name,), down=True), strict=False)
        return any(
            name in above._options.after or below in after or below._options.name in after
            for (above, _), (below, _) in sides
        )

    def _cycle(self, name: str, after: tuple[Link, ...]) -> list[str]:
        """Return the names in a cycle, from the new task round to itself."""
        path, came_from = [name], dict(self.reach(after, up=True))
        task = None if name in after else next(t for t in came_from if name in t._options.after)
        while task is not None:
            path.append(task.name)
            task = came_from[task]
        return [name, *reversed(path)]
