"""Keeping a task with `after=` on the same ticks as the task that it follows.

Recordings pin this file: they hold no phases, so each follower must move at the very moment at
which it moved when they were made.

A follower's *leaders* are its periodic prerequisites. A follower whose phase does not meet its
first leader's is *astray*. It moves:

- when its leaders change, as one ends or gets another phase, or the first of a name arrives;
- or when a change *displaces* it, by giving it another place in the order of a tick.

The table calls `before_...` and `after_...` round each change to a linked task.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from evenframe._tasks.links import Link
from evenframe._tasks.order import Places
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.periods import Ticks
from evenframe._tasks.placing import Leader, common_period
from evenframe._tasks.task import PINNED, Periodic, Task

if TYPE_CHECKING:
    from evenframe._tasks.table import TaskTable

_MOST_LEADERS = 8  # of one name, the oldest, so that a name of thousands costs no more


def _is_movable(task: Task) -> bool:
    return isinstance(task, Periodic) and task._period.rank > 1 and not task._flags & PINNED


class _Lag:
    """Moves of one name's followers that are put off, so that many cancels cost one move each.

    Cancelling a name's n tasks, the oldest first, changes its leader n times. But a follower whose
    period divides its leader's has only one phase that meets it. So where it ends up depends on
    the last leader alone.
    """

    def __init__(self, followers: Iterable[Periodic], phases: dict[Ticks, int]) -> None:
        self.followers = dict.fromkeys(sorted(followers, key=SERIAL))
        self.phases = phases  # by period
        self.moved: set[Ticks] = set()  # also if they have come back, which leaves a trace

    def follow(self, period: Ticks, phase: int) -> bool:
        """Take a new leader, unless it leaves some follower a choice of phases."""
        if any(period % own for own in self.phases):
            return False
        for own, old in self.phases.items():
            if phase % own != old:
                self.phases[own] = int(phase % own)
                self.moved.add(own)
        return True


class Following:
    """Moves the followers of one table."""

    def __init__(self, table: TaskTable) -> None:
        self._table, self._links, self._order = table, table.links, table.order
        self.astray: dict[Task, None] = {}
        self.lags: dict[Link, _Lag] = {}  # whatever reads or sets a phase first calls `settle`
        self._checked: dict[Link, list[Leader]] = {}  # the leaders that followers last saw
        # Followers that may have slid: see `_any_would_move`.
        self._unsure: list[Task] | None = None

    def leaders(self, after: Iterable[Link]) -> list[Leader]:
        """Return the periods and phases that a follower should share ticks with, in order."""
        tasks = self._links.prerequisites(after, _MOST_LEADERS)
        pairs = [(task._period.ticks, task._phase) for task in tasks if isinstance(task, Periodic)]
        return [pair for pair in dict.fromkeys(pairs) if pair[0] > 1]

    def left(self, task: Task, emptied: list[Link]) -> None:
        """Let go of a task that has left the table, and of the links that went with it."""
        self.astray.pop(task, None)
        for link in emptied:
            self._checked.pop(link, None)

    def forget(self) -> None:
        """Drop what was worked out before an undo or a change of rate."""
        self._checked.clear()
        self._unsure = None

    # Round each change

    def before_adding(self, task: Task) -> Places:
        """A later leader of a name may leave followers astray, so their places matter."""
        self.settle()
        older = len(self._links.named.get(task._options.name or "", ()))
        leads = 0 < older < _MOST_LEADERS and isinstance(task, Periodic) and task._rank() > 1
        return self.places_below(task, matter=leads)

    def after_adding(self, task: Task, places: Places) -> None:
        self._check(task)
        followers, displaced = self._touch(task, bool(places)), self._displaced(places)
        # Only the first of a name draws its followers to itself as it arrives.
        first = len(self._links.named.get(task._options.name or "", ())) == 1
        for follower in followers:
            if self._check(follower) and first:
                self._follow([follower], displaced)
            elif follower in displaced:
                displaced.discard(follower)
                self._follow(self._touch(follower, True), displaced)

    def after_moving(self, task: Periodic, places: Places) -> None:
        self._follow([task, *self._touch(task, bool(places))], self._displaced(places))

    def before_ending(self, task: Task) -> Places:
        if self.lags and isinstance(task, Periodic) and len(task._options.after) == 1:
            lag = self.lags.get(task._options.after[0])
            if lag is not None and task in lag.followers:
                self._catch_up(lag, task)
        return self.places_below(task)

    def after_ending(self, task: Task, places: Places) -> None:
        if not places and self._table.hooks.journal is None:
            self._put_off_following(task)
        if moving := self._touch(task, bool(places)):
            self.settle()
        self._follow(moving, self._displaced(places))

    # Moving

    def _check(self, task: Task) -> bool:
        """Work out whether a task is astray: off the ticks of the first leader that it can meet."""
        self.astray.pop(task, None)
        if isinstance(task, Periodic) and _is_movable(task):
            for period, phase in self.leaders(task._options.after):
                if (common := common_period(task._period.ticks, period)) > 1:
                    if (task._phase - phase) % common >= 1:
                        self.astray[task] = None
                    break
        return task in self.astray

    def _touch(self, task: Task, everyone: bool) -> list[Task]:
        """Mark a task that came, went or moved. Return the followers that may have to move too."""
        self._order.mark(task)
        tasks: set[Task] = set()
        for link in self._links.followed(task):
            followers, leaders = self._links.followers[link].keys(), self.leaders((link,))
            same = not everyone and leaders == self._checked.get(link)
            tasks.update(followers & self.astray.keys() if same else followers)
            self._checked[link] = leaders
        return sorted(tasks, key=SERIAL)

    def _follow(self, tasks: list[Task], displaced: set[Task]) -> None:
        """Move those of some tasks that are astray, and then their own followers."""
        queue, queued = deque(tasks), set(tasks)
        while queue:
            task = queue.popleft()
            queued.discard(task)
            if self._check(task) and isinstance(task, Periodic):
                self._table.note(task)
                self._table.move(task, task._period, None)
                self._check(task)  # it is still astray, if no phase can meet its leader's
            elif task not in displaced:
                continue
            fresh = [other for other in self._touch(task, bool(displaced)) if other not in queued]
            displaced.discard(task)
            queue += fresh
            queued.update(fresh)

    # Finding who is displaced. That needs the order before and after, which is slow.

    def places_below(self, task: Task, *, matter: bool = False) -> Places:
        """Say where a task's followers and theirs stand, if a change of order could move any."""
        followed = self._links.followed(task)
        if not followed or not (matter or self._any_would_move()):
            return {}
        self._table.reorder()
        return self._order.places([task for task, _ in self._links.reach(followed, down=True)])

    def _displaced(self, before: Places) -> set[Task]:
        """File again those that stand elsewhere, once the change is marked, and return them."""
        if not before:
            return set()
        self._table.reorder()
        after = self._order.places(before)
        displaced = [task for task in before if after[task] != before[task]]
        for task in displaced:
            self._table.note(task)
            self._table.changed(task)
        return set(displaced)

    def _any_would_move(self) -> bool:
        """Whether any follower would move if it were displaced. In most games none would.

        That takes one that is astray, or one whose period in seconds has slid against the tick
        numbers since the rate changed.
        """
        if self._unsure is None:
            everyone = self._links.followers.values()
            self._unsure = list({task: None for some in everyone for task in some})
            self.astray = {}
            for task in self._unsure:
                self._check(task)
        while self._unsure and not _has_slid(self._unsure[-1]):
            self._unsure.pop()
        return bool(self._unsure or self.astray)

    # Putting moves off. No game can tell, and without it many cancels take quadratic time.

    def _put_off_following(self, ended: Task) -> None:
        """Have the followers of an ended task's name lag behind its new leader, if they can."""
        name = ended._options.name
        if name is None or self._links.followed(ended) != [name]:
            return
        leaders = self.leaders((name,))
        if not leaders or leaders == self._checked.get(name):
            return
        lag = self.lags.get(name) or self._new_lag(name, leaders[0][0])
        if lag is not None and lag.follow(*leaders[0]):
            self.lags[name], self._checked[name] = lag, leaders

    def _new_lag(self, name: str, period: Ticks) -> _Lag | None:
        """Return a lag for a name's followers, if their moves can touch nothing else."""
        if self._table.runs_in_parallel():  # such tasks may read a phase, but not settle
            return None
        followers, phases = [], dict[Ticks, int]()
        for task in self._links.followers[name]:
            if isinstance(task, Periodic) and _is_movable(task):
                own = task._period.ticks
                if type(own) is not int or period % own or len(task._options.after) > 1:
                    return None
                if phases.setdefault(own, task._phase) != task._phase or self._links.followed(task):
                    return None
                followers.append(task)
        return _Lag(followers, phases)

    def settle(self) -> None:
        """Make the moves that were put off."""
        for lag in self.lags.values():
            for task in list(lag.followers):
                self._catch_up(lag, task)
        self.lags.clear()

    def _catch_up(self, lag: _Lag, task: Periodic) -> None:
        del lag.followers[task]
        if task._period.ticks in lag.moved:
            self._table.move(task, task._period, lag.phases[task._period.ticks])


def _has_slid(task: Task) -> bool:
    if not isinstance(task, Periodic) or task.done or task._bucket is None:
        return False
    return task._period.timed and task._bucket.offset_in(task._scope) != task._offset()
