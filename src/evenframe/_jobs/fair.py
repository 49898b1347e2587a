"""Weighted fair queueing through a tree of budgets.

A member's virtual time is the time that it has had, divided by its weight. The member that would
have the least after one more turn goes next, so an overrun is a debt by itself.
"""

from __future__ import annotations

from evenframe import _checks as checks
from evenframe._tasks.heap import LazyHeap, Queued
from evenframe._time.exact import NS, times_up

TURN_NS = 500_000
"""How long a job keeps running once chosen. Choosing costs about a hundredth of that."""

MOST_DEBT_NS = NS
"""The most that a share can owe."""

WEIGHT_UNIT = 2**30
SCALE = 2**60
_SCALED_TURN = TURN_NS * SCALE


def weight_of(value: object) -> int:
    """Check a weight, and return it as an integer so that sums are exact."""
    return times_up(WEIGHT_UNIT, checks.positive("weight", value))


class Member(Queued):
    """Something that wants time: a job, a share or a group."""

    __slots__ = ("_above", "_unpaid_ns", "_virtual", "_weight")

    def __init__(self, above: Node | None, weight: int, serial: int) -> None:
        self._above = above
        self._weight = weight
        self._serial = serial
        self._virtual = 0
        self._unpaid_ns = 0  # had while keeping its place, and not in `_virtual` yet
        self._entry = None

    def __lt__(self, other: object) -> bool:  # a line's entry can tie with a stale one
        return False

    def _set_weight(self, weight: int) -> None:
        node, queued = self._above, self._entry is not None
        assert node is not None
        # A debt stays as many seconds, or one run up at a low weight would outlast the change.
        ahead = self._virtual - node._virtual_now
        if ahead:
            self._virtual = node._virtual_now + ahead * self._weight // weight
        before, self._weight = self._weight, weight
        if queued:
            node._queue.move(self._place(), self)
            node._busy_weight += weight - before
            node._weight_changed()

    def _place(self) -> int:
        """Return its key in the queue."""
        return self._virtual + _SCALED_TURN // self._weight

    def _enqueue(self, *, idled: bool = True) -> None:
        """Start to compete, and make the groups above do so. Having idled earns no credit."""
        member, node = self, self._above
        while node is not None and member._entry is None:
            if idled and member._virtual < node._virtual_now:
                member._virtual = node._virtual_now
            node._queue.push(member._place(), member)
            node._busy_weight += member._weight
            node._weight_changed()
            if not node._open:
                return
            member, node = node, node._above

    def _dequeue(self) -> None:
        member, node = self, self._above
        while node is not None and member._entry is not None:
            node._queue.remove(member)
            node._busy_weight -= member._weight
            if node._queue.size:
                node._weight_changed()
                return
            member, node = node, node._above

    def _charge(
        self, cost_ns: int, *, competed: bool, top: Node | None = None, hold_ns: int = 0
    ) -> None:
        """Count time against this member and the groups above it, within `top`.

        A job has `competed` even if its end has just emptied their queues. A share has not, and
        counts only against those groups that have jobs as well. Each keeps its place until it has
        had `hold_ns` for every rival but one.
        """
        member, node = self, self._above
        while node is not None and member is not top:
            if competed or member._entry is not None:
                hold = member._unpaid_ns + cost_ns < hold_ns * (node._queue.size - 2)
                member._pay(node, cost_ns, hold=hold)
            member, node = node, node._above

    def _pay(self, node: Node, cost_ns: int, *, hold: bool) -> None:
        queued = self._entry is not None
        node._virtual_now += (
            cost_ns * SCALE // (node._busy_weight + (0 if queued else self._weight))
        )
        self._unpaid_ns += cost_ns
        if not hold:
            self._virtual += self._unpaid_ns * SCALE // self._weight
            self._unpaid_ns = 0
            if queued:
                node._queue.move(self._place(), self)

    def _in_debt(self) -> bool:
        """Whether it, or a group above it, is more than a turn ahead of its fair time."""
        node = self._above
        if node is None:
            return False
        ahead = (self._virtual - node._virtual_now) * self._weight > _SCALED_TURN
        return ahead or node._in_debt()


class Node(Member):
    """A member that divides its time among others."""

    __slots__ = ("_busy_weight", "_open", "_queue", "_virtual_now")

    def __init__(self, above: Node | None, weight: int, serial: int) -> None:
        super().__init__(above, weight, serial)
        self._queue: LazyHeap[Member] = LazyHeap()
        self._busy_weight = 0
        self._virtual_now = 0  # where a newcomer starts
        self._open = True  # false while a group with a period is not due

    def _weight_changed(self) -> None:
        """`_busy_weight` has changed."""

    def _first(self) -> Member | None:
        member = self._queue.first()
        if member is not None and member._virtual > self._virtual_now:
            self._virtual_now = member._virtual
        return member

    def _pick(self) -> Member | None:
        """Return the job whose turn it is."""
        member = self._first()
        while isinstance(member, Node):
            member = member._first()
        return member
