"""Followers that have yet to move after their leader, so that many cancels cost one move.

A follower whose period divides its leader's has only one phase that meets it. Where it ends up
then depends on the last leader alone, and the moves in between can be left out. The table catches
up before anything can tell.
"""

from collections.abc import Iterable

from evenframe._tasks.links import Links
from evenframe._tasks.owners import SERIAL
from evenframe._tasks.periods import Ticks
from evenframe._tasks.records import PINNED, PeriodicRecord


class Lag:
    """The followers of one name that can move."""

    __slots__ = ("_moved", "_phases", "followers")

    def __init__(self, followers: Iterable[PeriodicRecord], phases: dict[Ticks, int]) -> None:
        self.followers = dict.fromkeys(sorted(followers, key=SERIAL))
        self._phases = phases  # by period
        self._moved: set[Ticks] = set()  # also if they have come back, which leaves a trace

    def follow(self, period: Ticks, phase: int) -> bool:
        """Take a new leader, unless it leaves some follower a choice of phases."""
        if any(period % own for own in self._phases):
            return False
        for own, old in self._phases.items():
            if phase % own != old:
                self._phases[own] = int(phase % own)
                self._moved.add(own)
        return True

    def take(self, task: PeriodicRecord) -> int | None:
        """Let a follower go, and return the phase that it must move to, if it must."""
        del self.followers[task]
        period = task._period.ticks
        return self._phases[period] if period in self._moved else None


def lag_behind(name: str, links: Links, period: Ticks) -> Lag | None:
    """Return the lag of a name's followers behind a leader, if their moves touch nothing else."""
    followers, phases = [], dict[Ticks, int]()
    for task in links.followers[name]:
        if not isinstance(task, PeriodicRecord) or task._period.rank <= 1 or task._flags & PINNED:
            continue
        own = task._period.ticks
        if type(own) is not int or period % own or len(task._options.after) > 1:
            return None
        if phases.setdefault(own, task._phase) != task._phase or links.followed(task):
            return None
        followers.append(task)
    return Lag(followers, phases)
