"""Weighted fair queueing through a tree of budgets.

A member's virtual time is the time that it has had, divided by its weight. The member that would
have the least after one more turn goes next, so an overrun is a debt by itself.
"""

from __future__ import annotations

from evenframe._base import checks
from evenframe._base.exact import NS, times_up
from evenframe._base.heap import LazyHeap, Queued

TURN_NS = 500_000
"""How long a job keeps running once chosen. Choosing costs about a hundredth of that."""

MOST_DEBT_NS = NS
"""A longer overrun is a breakpoint or a sleeping laptop, and no reason to silence its job."""

WEIGHT_UNIT = 2**30
_SCALE = 2**60


def weight_of(value: object) -> int:
    """Check a weight, and return it as an integer so that sums are exact."""
    return times_up(WEIGHT_UNIT, checks.positive("weight", value))


class Member(Queued):
    """Something that wants time: a job, a share or a group."""

    __slots__ = ("_above", "_virtual", "_weight")

    def __init__(self, above: Node | None, weight: int, serial: int) -> None:
        self._above = above
        self._weight = weight
        self._serial = serial
        self._virtual = 0
        self._entry = None

    def _reweigh(self, weight: int) -> None:
        node, queued = self._above, self._entry is not None
        assert node is not None
        self._dequeue()
        # A debt stays as many seconds, or one run up at a low weight would outlast the change.
        ahead = self._virtual - node._virtual_now
        self._virtual = node._virtual_now + ahead * self._weight // weight
        self._weight = weight
        if queued:
            self._enqueue(idled=False)

    def _push(self, node: Node) -> None:
        node._queue.push(self._virtual + TURN_NS * _SCALE // self._weight, self)

    def _enqueue(self, *, idled: bool = True) -> None:
        """Start to compete, and make the groups above do so. Having idled earns no credit."""
        member, node = self, self._above
        while node is not None and member._entry is None:
            if idled:
                member._virtual = max(member._virtual, node._virtual_now)
            member._push(node)
            node._busy_weight += member._weight
            if not node._open:
                return
            member, node = node, node._above

    def _dequeue(self) -> None:
        member, node = self, self._above
        while node is not None and member._entry is not None:
            node._queue.remove(member)
            node._busy_weight -= member._weight
            if node._queue.size:
                return
            member, node = node, node._above

    def _charge(self, cost_ns: int, *, competed: bool) -> None:
        """Count time against this member and the groups above it.

        A job has `competed` even if its end has just emptied their queues. A share has not, and
        counts only against those groups that have jobs as well.
        """
        scaled = min(max(cost_ns, 1), MOST_DEBT_NS) * _SCALE
        member, node = self, self._above
        while node is not None:
            if member._entry is not None:
                node._virtual_now += scaled // node._busy_weight
                member._virtual += scaled // member._weight
                node._queue.remove(member)
                member._push(node)
            elif competed:
                node._virtual_now += scaled // (node._busy_weight + member._weight)
                member._virtual += scaled // member._weight
            member, node = node, node._above

    def _in_debt(self) -> bool:
        """Whether it, or a group above it, is more than a turn ahead of its fair time."""
        node = self._above
        if node is None:
            return False
        ahead = (self._virtual - node._virtual_now) * self._weight > TURN_NS * _SCALE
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

    def _pick(self) -> Member | None:
        """Return the job whose turn it is."""
        node = self
        while (member := node._queue.first()) is not None:
            if member._virtual > node._virtual_now:
                node._virtual_now = member._virtual
            if not isinstance(member, Node):
                break
            node = member
        return member
