"""`after=` links, turned into sort keys so that they cost nothing in a tick.

The order is the one given by always running the most urgent task whose prerequisites have had
their turn. A task's own key is its stage, urgency, period and serial. One that this would put
ahead of a prerequisite is held back: its key begins with that of the last task before it that is
not, and a count, which rises wherever those held back there do not run in their own order.

Changes only mark what they touch, and `reorder` deals with all of them at once.
"""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from heapq import heapify, heappop, heappush
from itertools import islice

from evenframe import _checks as checks
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.periods import Options, Ticks
from evenframe._tasks.placing import common_period
from evenframe._tasks.records import DEEP, PINNED, Key, PeriodicRecord, ScopeRecord, TaskRecord

Link = TaskRecord | str  # one task, or all that have a name
Leader = tuple[Ticks, int]  # the period and phase of a prerequisite, whose ticks a task shares
_Order = dict[TaskRecord, tuple[Key, bool]]  # `_behind`, and whether it is DEEP
_MOST_LEADERS = 8  # of one name


def _own_key(task: TaskRecord) -> Key:
    return (task._options.stage, task._options.urgency, task._rank(), task._serial)


class Links:
    """Who has which name, and who follows whom."""

    def __init__(self) -> None:
        self.named: dict[Link, dict[TaskRecord, None]] = {}  # the oldest first
        self.followers: dict[Link, dict[TaskRecord, None]] = {}
        self.stale: dict[tuple[Link, bool], None] = {}  # a task, or with True a link's followers
        self.astray: dict[TaskRecord, None] = {}  # followers that are out of phase
        # Those of a link's tasks (True) or followers (False) in each stage and parallel group.
        self._counts: Counter[tuple[Link, bool, int | ScopeRecord]] = Counter()
        self._known_leaders: dict[Link, list[Leader]] = {}  # as when `astray` was last checked
        self._known_last: dict[Link, TaskRecord | None] = {}
        self._slid: list[TaskRecord] | None = None

    def index(self, task: TaskRecord, change: int) -> None:
        """Enter a task's name and prerequisites with 1, or take them out with -1."""
        options, parallel = task._options, task._scope._parallel
        self.astray.pop(task, None)
        names = (options.name,) if options.name else ()
        for index, links in ((self.named, names), (self.followers, options.after)):
            for link in links:
                tasks = index.setdefault(link, {})
                if change < 0:
                    del tasks[task]
                elif links is names and tasks and task._serial < next(reversed(tasks))._serial:
                    index[link] = dict.fromkeys(sorted([*tasks, task], key=SERIAL))  # a rollback
                else:
                    tasks[task] = None
                if not tasks:
                    del index[link]
                    self._known_leaders.pop(link, None)
                    self._known_last.pop(link, None)
                for where in (options.stage, parallel) if parallel else (options.stage,):
                    self._counts[key := (link, links is names, where)] += change
                    if not self._counts[key]:
                        del self._counts[key]

    def forget(self) -> None:
        """Drop what was worked out before a rollback or a change of rate."""
        self._known_leaders.clear()
        self._known_last.clear()
        self._slid = None

    def _tasks(self, link: Link) -> Collection[TaskRecord]:
        if isinstance(link, str):
            return self.named.get(link, ())
        return () if link._ended() else (link,)

    def followed(self, task: TaskRecord) -> list[Link]:
        """Return a task's handle and name, as far as they have followers."""
        return [link for link in (task, task._options.name or "") if link in self.followers]

    def prerequisites(self, after: Iterable[Link], most: int | None = None) -> list[TaskRecord]:
        """Return the live tasks that `after` stands for, or only the `most` oldest of each name."""
        return [task for link in after for task in islice(self._tasks(link), most)]

    # Checking a new task

    def check(self, scope: ScopeRecord, options: Options, name: object, after: object) -> Options:
        """Return the options with a name and prerequisites, if a new task can have them."""
        if isinstance(after, Link) or not isinstance(after, Iterable):
            after = (after,)
        links = tuple(after)
        for link in links:
            if not isinstance(link, Link) or link == "":
                hint = "pass what every() returned, or the name= that it was given"
                raise TypeError(checks.complaint("after", link, "tasks or their names", hint))
            if isinstance(link, TaskRecord) and link._scope._table is not scope._table:
                other = link._label()[0]
                raise ValueError(f"after= has task {other!r}, which is on another schedule")
        own = None if name is None else checks.text("name", name)
        options = replace(options, name=own, after=tuple(dict.fromkeys(links)))
        for link in options.after:
            self._check_sides(scope, options.stage, link, True)
        if own is not None:
            self._check_sides(scope, options.stage, own, False)
            self._check_cycle(own, options.after)
        return options

    def _check_sides(self, scope: ScopeRecord, stage: int, link: Link, follows: bool) -> None:
        wrong_stage = int(follows) if stage != follows else None
        suspects = ((link, follows, wrong_stage), (link, follows, scope._parallel))
        if isinstance(link, str) and not any(key in self._counts for key in suspects):
            return
        for other in self._tasks(link) if follows else self.followers[link]:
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
            raise ValueError(f"after= links this task with {other._label()[0]!r}, but {fault}")

    def _check_cycle(self, name: str, after: tuple[Link, ...]) -> None:
        if name not in after:
            twin = next(reversed(self.named.get(name, {})), None)
            if name not in self.followers or (twin and twin._options.after == after):
                return
            # A cycle lies both above and below the new task, so the smaller side is enough.
            sides = zip(self._reach(after, True), self._reach((name,), False), strict=False)
            if not any(
                name in above._options.after or below in after or below._options.name in after
                for (above, _), (below, _) in sides
            ):
                return
        path, came_from = [name], dict(self._reach(after, True))
        task = None if name in after else next(t for t in came_from if name in t._options.after)
        while task is not None:
            path.append(task._label()[0])
            task = came_from[task]
        cycle = " after ".join(map(repr, [name, *reversed(path)]))
        raise ValueError(f"after= would make a cycle, {cycle}: remove one of these links")

    def _reach(
        self, links: Iterable[Link], up: bool | None
    ) -> Iterator[tuple[TaskRecord, TaskRecord | None]]:
        """Yield each task above some links, below, or with `None` both, and whence it was found."""
        queue: deque[tuple[Link, TaskRecord | None]] = deque((link, None) for link in links)
        seen_links, seen = {link for link, _ in queue}, set()
        while queue:
            link, source = queue.popleft()
            above = () if up is False else self._tasks(link)
            for tasks in (above, () if up else self.followers.get(link, ())):
                for task in tasks:
                    if task not in seen:
                        seen.add(task)
                        yield task, source
                        onward = () if up is False else task._options.after
                        for other in onward if up else (*onward, *self.followed(task)):
                            if other not in seen_links:
                                seen_links.add(other)
                                queue.append((other, task))

    # Phases

    def leaders(self, after: Iterable[Link]) -> list[Leader]:
        """Return the periods and phases that a follower should share ticks with, in order."""
        tasks = self.prerequisites(after, _MOST_LEADERS)
        pairs = [(t._period.ticks, t._phase) for t in tasks if isinstance(t, PeriodicRecord)]
        return [pair for pair in dict.fromkeys(pairs) if pair[0] > 1]

    def knows(self, link: Link, leaders: list[Leader]) -> bool:
        """Whether a link's followers have been checked against these leaders."""
        return leaders == self._known_leaders.get(link)

    def learn(self, link: Link, leaders: list[Leader]) -> None:
        """Note that they have, or are about to be."""
        self._known_leaders[link] = leaders

    def out_of_phase(self, task: TaskRecord) -> bool:
        """Whether a task should move, to share ticks with the first leader that it can."""
        self.astray.pop(task, None)
        if isinstance(task, PeriodicRecord) and task._period.rank > 1 and not task._flags & PINNED:
            for period, phase in self.leaders(task._options.after):
                if (common := common_period(task._period.ticks, period)) > 1:
                    if (task._phase - phase) % common >= 1:
                        self.astray[task] = None
                    break
        return task in self.astray

    def may_lead_astray(self, task: TaskRecord) -> bool:
        """Whether a new task will be a leader, and is not the first of its name."""
        older = len(self.named.get(task._options.name or "", ()))
        return 0 < older < _MOST_LEADERS and isinstance(task, PeriodicRecord) and task._rank() > 1

    def any_restless(self, has_slid: Callable[[TaskRecord], bool]) -> bool:
        """Whether a change of order could move a phase. In most games it never can.

        That takes a follower that is astray, or whose period in seconds has slid against the tick
        numbers since the rate changed.
        """
        if self._slid is None:
            self._slid = list({task: None for some in self.followers.values() for task in some})
            self.astray = {}
            for task in self._slid:
                self.out_of_phase(task)
        while self._slid and not has_slid(self._slid[-1]):
            self._slid.pop()
        return bool(self._slid or self.astray)

    def below(self, links: Iterable[Link]) -> list[TaskRecord]:
        """Return the followers of some links, and theirs in turn."""
        return [task for task, _ in self._reach(links, False)]

    def holders(self, tasks: Iterable[TaskRecord]) -> dict[TaskRecord, list[Key]]:
        """Return each task's own key, and those that hold it back. Nothing may be `stale`."""
        holders: dict[TaskRecord, list[Key]] = {}
        for task in tasks:
            keys = holders[task] = [_own_key(task)]
            above: TaskRecord | None = task
            while above is not None and above._behind:
                above = self._last_before(above)
                if above is not None and _own_key(above) > keys[-1]:
                    keys.append(_own_key(above))
        return holders

    def touch(self, task: TaskRecord, everyone: object = False) -> list[TaskRecord]:
        """Mark a task that came, went or moved. Return the followers that may have to move too."""
        if task._options.after:
            self.stale[task, False] = None
        tasks: set[TaskRecord] = set()
        for link in self.followed(task):
            self.stale[link, True] = None
            followers, leaders = self.followers[link].keys(), self.leaders((link,))
            known = not everyone and self.knows(link, leaders)
            tasks.update(followers & self.astray.keys() if known else followers)
            self.learn(link, leaders)
        return sorted(tasks, key=SERIAL)

    # Order

    def reorder(self) -> _Order:
        """Return the right place of each task that the changes so far may have moved."""
        tasks: dict[TaskRecord, None] = {}
        for link, its_followers in self.stale:
            self._known_last.pop(link, None)
            tasks.update(self.followers.get(link, {}) if its_followers else {link: None})  # type: ignore[dict-item]
        self.stale = {}
        order: _Order = {}
        tangled: list[Link] = []
        for task in tasks:
            if not task._ended():
                behind = self._plain_place(task)
                if behind is None or (behind != task._behind and self.followed(task)):
                    tangled += task._options.after
                else:
                    order[task] = (behind, bool(task._flags & DEEP))
        if tangled:
            order.update(self._sort([task for task, _ in self._reach(tangled, None)]))
            self._known_last.clear()
        return order

    def _last_before(self, task: TaskRecord) -> TaskRecord | None:
        for link in task._options.after:
            if link not in self._known_last:
                self._known_last[link] = max(self._tasks(link), key=TaskRecord._key, default=None)
        lasts = filter(None, map(self._known_last.get, task._options.after))
        return max(lasts, key=TaskRecord._key, default=None)

    def _plain_place(self, task: TaskRecord) -> Key | None:
        """Return a task's `_behind`, if its last prerequisite alone decides that."""
        last = self._last_before(task)
        if last is None or last._key() < _own_key(task):
            return ()
        return None if last._behind or last._flags & DEEP else (*_own_key(last)[1:], 0)

    def _sort(self, tasks: list[TaskRecord]) -> _Order:
        """Play through the order of tasks that are linked to no others."""
        left = Counter(link for task in tasks for link in self.followed(task))
        waits = {task: sum(link in left for link in task._options.after) for task in tasks}
        ready = [(_own_key(task), task) for task in tasks if not waits[task]]
        heapify(ready)
        order: _Order = {}
        (top, holder), before, count = ready[0], ready[0][0], 0
        while ready:
            key, task = heappop(ready)
            if key >= top:
                top, holder, before, count = key, task, (), 0
                order[task] = ((), False)
            else:
                count, before = count + (key < before), key
                order[task], order[holder] = ((*top[1:], count), False), ((), count > 0)
            for link in self.followed(task):
                left[link] -= 1
                for follower in () if left[link] else self.followers[link]:
                    waits[follower] -= 1
                    if not waits[follower]:
                        heappush(ready, (_own_key(follower), follower))
        return order
