"""Weighted fair queueing through a tree of budgets.

A claim's virtual time is the time that it has had, divided by its weight. The claim that would
have the least after one more turn goes next, so an overrun is a debt by itself.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from evenframe._base import checks
from evenframe._base.exact import NS, times_up
from evenframe._base.handles import Handle
from evenframe._base.heap import LazyHeap, Queued

if TYPE_CHECKING:
    from evenframe._budget.ledger import Ledger

TURN_NS = 500_000
"""How long a job keeps running once chosen. Choosing costs about a hundredth of that."""

MOST_DEBT_NS = NS
"""A longer overrun is a breakpoint or a sleeping laptop, and no reason to silence its job."""

_WEIGHT_UNIT = 2**30
_SCALE = 2**60


def weight_of(value: object) -> int:
    """Check a weight, and return it as an integer so that sums are exact."""
    return times_up(_WEIGHT_UNIT, checks.positive("weight", value))


DEFAULT_WEIGHT = weight_of(1)


class Claim(Queued, Handle):
    """Something that wants time: a job, a share or a group."""

    __slots__ = ("_above", "_virtual", "_weight")

    def __init__(self, above: Node | None, weight: int, serial: int) -> None:
        self._above = above
        self._weight = weight
        self._serial = serial
        self._virtual = 0
        self._entry = None

    @property
    def weight(self) -> float:
        """Its claim on time beside its siblings'. A change acts at once, on a debt as well."""
        exact = Fraction(self._weight, _WEIGHT_UNIT)
        return float(exact.limit_denominator(10**6) or exact)

    @weight.setter
    def weight(self, value: float) -> None:
        weight, node = weight_of(value), self._above
        if node is None:
            raise RuntimeError("only a group has siblings to weigh against: use group(weight=)")
        node._ledger.seams.check_change()
        node._undo_with(self._reweigh, node, self._weight)
        self._reweigh(node, weight)

    def _reweigh(self, node: Node, weight: int) -> None:
        queued = self._entry is not None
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
        claim, node = self, self._above
        while node is not None and claim._entry is None:
            if idled:
                claim._virtual = max(claim._virtual, node._virtual_now)
            claim._push(node)
            node._busy_weight += claim._weight
            if not node._open:
                return
            claim, node = node, node._above

    def _dequeue(self) -> None:
        claim, node = self, self._above
        while node is not None and claim._entry is not None:
            node._queue.remove(claim)
            node._busy_weight -= claim._weight
            if node._queue.size:
                return
            claim, node = node, node._above

    def _in_loop(self) -> bool:
        return self._above is not None and self._above._in_loop()

    def _charge(self, cost_ns: int, *, competed: bool) -> None:
        """Count time against this claim and the groups above it.

        A job has `competed` even if its end has just emptied their queues. A share has not, and
        counts only against those groups that have jobs as well.
        """
        scaled = min(max(cost_ns, 1), MOST_DEBT_NS) * _SCALE
        claim, node = self, self._above
        while node is not None:
            if claim._entry is not None:
                node._virtual_now += scaled // node._busy_weight
                claim._virtual += scaled // claim._weight
                node._queue.remove(claim)
                claim._push(node)
            elif competed:
                node._virtual_now += scaled // (node._busy_weight + claim._weight)
                claim._virtual += scaled // claim._weight
            claim, node = node, node._above

    def _in_debt(self) -> bool:
        """Whether it, or a group above it, is more than a turn ahead of its fair time."""
        node = self._above
        if node is None:
            return False
        ahead = (self._virtual - node._virtual_now) * self._weight > TURN_NS * _SCALE
        return ahead or node._in_debt()

    def _closed_group(self) -> Node | None:
        """Return the nearest group above that is not due."""
        node = self._above
        while node is not None and node._open:
            node = node._above
        return node


class Node(Claim):
    """A claim that divides its time among others."""

    # A mistyped setting raises, where it would make a new attribute and do nothing.
    __slots__ = (
        "__weakref__", "_busy_weight", "_due", "_ledger", "_open", "_queue", "_virtual_now",
    )  # fmt: skip

    def __init__(self, ledger: Ledger, above: Node | None, weight: int) -> None:
        super().__init__(above, weight, next(ledger.serials))
        self._ledger = ledger
        self._queue: LazyHeap[Claim] = LazyHeap()
        self._busy_weight = 0
        self._virtual_now = 0  # where a newcomer starts
        self._open = True  # false while a group with a period is not due
        self._due: dict[Claim, None] = {}  # shares that are due, and the groups that hold some

    def _undo_with(self, undo: Callable[..., object], *args: Any) -> None:
        if self._ledger.seams.journal is not None:
            self._ledger.seams.journal.note(undo, *args)

    def _pick(self) -> Claim | None:
        """Return the job whose turn it is."""
        node = self
        while (claim := node._queue.first()) is not None:
            if claim._virtual > node._virtual_now:
                node._virtual_now = claim._virtual
            if not isinstance(claim, Node):
                break
            node = claim
        return claim
