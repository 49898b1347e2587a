"""`after=` links, turned into sort keys so that they cost nothing in a tick.

The order is the one given by always running the most urgent task whose prerequisites have had
their turn. A task's *own key* is its stage, urgency, period and serial. A task that this would put
ahead of a prerequisite is *held back*. Its *holder* is the last task before it that is not held
back, and its key begins with the holder's, so that it sorts right behind that one. Then comes a
count, which rises wherever the tasks behind one holder do not run in the order of their own keys.
That beginning is the task's `_behind`.

A change only marks what it touches, and `work_out` deals with all the marks at once.
"""

from collections import Counter
from collections.abc import Iterable
from heapq import heapify, heappop, heappush

from evenframe._tasks.links import Link, Links
from evenframe._tasks.task import REORDERS, Key, Task

Places = dict[Task, list[Key]]
"""Where some tasks stand: each one's own key, and the own keys of those that hold it back."""
_Answers = dict[Task, tuple[Key, bool]]  # a task's `_behind`, and its flag REORDERS


def _own_key(task: Task) -> Key:
    return (task._options.stage, task._options.urgency, task._rank(), task._serial)


class TaskOrder:
    """Works out the keys of one table's linked tasks. The table gives them to the tasks."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self.stale: dict[tuple[Link, bool], None] = {}  # a task, or with True a link's followers
        self._last: dict[Link, Task | None] = {}  # of each link's tasks, as far as it is known

    def mark(self, task: Task) -> None:
        """A task has come, gone or moved, so it and its followers may need new keys."""
        if task._options.after:
            self.stale[task, False] = None
        for link in self._links.followed(task):
            self.stale[link, True] = None

    def forget(self, links: Iterable[Link] | None = None) -> None:
        """Drop what is known of some links, or of all."""
        if links is None:
            self._last.clear()
        for link in links or ():
            self._last.pop(link, None)

    def work_out(self) -> _Answers:
        """Return the right place of each task that the marked changes may have moved."""
        links, tasks = self._links, dict[Task, None]()
        for link, its_followers in self.stale:
            self._last.pop(link, None)
            tasks.update(links.followers.get(link, {}) if its_followers else {link: None})  # type: ignore[dict-item]
        self.stale = {}
        answers: _Answers = {}
        tangled: list[Link] = []  # links whose whole web of tasks has to be sorted
        for task in tasks:
            if not task.done:
                behind = self._plain_place(task)
                if behind is None or (behind != task._behind and links.followed(task)):
                    tangled += task._options.after
                else:
                    answers[task] = (behind, bool(task._flags & REORDERS))
        if tangled:
            answers |= self._sort([task for task, _ in links.reach(tangled, up=True, down=True)])
            self._last.clear()
        return answers

    def places(self, tasks: Iterable[Task]) -> Places:
        """Say where some tasks stand. Nothing may be `stale`."""
        places: Places = {}
        for task in tasks:
            keys = places[task] = [_own_key(task)]
            above: Task | None = task
            while above is not None and above._behind:
                above = self._last_before(above)
                if above is not None and _own_key(above) > keys[-1]:
                    keys.append(_own_key(above))
        return places

    def _last_before(self, task: Task) -> Task | None:
        """Return the prerequisite of a task that runs last."""
        for link in task._options.after:
            if link not in self._last:
                self._last[link] = max(self._links.tasks(link), key=Task._key, default=None)
        lasts = filter(None, map(self._last.get, task._options.after))
        return max(lasts, key=Task._key, default=None)

    def _plain_place(self, task: Task) -> Key | None:
        """Return a task's `_behind`, if its last prerequisite alone decides that."""
        last = self._last_before(task)
        if last is None or last._key() < _own_key(task):
            return ()
        return None if last._behind or last._flags & REORDERS else (*_own_key(last)[1:], 0)

    def _sort(self, tasks: list[Task]) -> _Answers:
        """Play through the order of a web of tasks that is linked to no others."""
        links = self._links
        unrun = Counter(link for task in tasks for link in links.followed(task))
        waits = {task: sum(link in unrun for link in task._options.after) for task in tasks}
        ready = [(_own_key(task), task) for task in tasks if not waits[task]]
        heapify(ready)
        answers: _Answers = {}
        (holder_key, holder), previous, count = ready[0], ready[0][0], 0
        while ready:
            key, task = heappop(ready)
            if key >= holder_key:  # its own key puts it here, so it is the next holder
                holder_key, holder, previous, count = key, task, (), 0
                answers[task] = ((), False)
            else:
                count, previous = count + (key < previous), key
                answers[task], answers[holder] = ((*holder_key[1:], count), False), ((), count > 0)
            for link in links.followed(task):
                unrun[link] -= 1
                for follower in () if unrun[link] else links.followers[link]:
                    waits[follower] -= 1
                    if not waits[follower]:
                        heappush(ready, (_own_key(follower), follower))
        return answers
