"""The order of jobs in formats 1 and 2, for a `Budget` that works alone. Every detail is pinned.

In format 1, the member with the least virtual time gets the next time slice. In format 2, the jobs
of one function and about one weight also stand in a *line*, which competes with the sum of their
weights. There a job keeps its place for as long as jobs of its function usually take.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from itertools import islice
from operator import attrgetter
from typing import Any

from evenframe._jobs.queue import SCALE, SLICE_NS, Standing, whole_numbers
from evenframe._tasks.heap import LazyHeap

_LOAN_NS, _MOST_LOAN_NS = 10_000_000, 100_000_000  # for each rival, and in all

# What a keyframe holds of each
_BUDGET = ("virtual", "unpaid_ns", "now")
_LINE = (*_BUDGET, "misses")
_JOB = (
    "virtual",
    "unpaid_ns",
    "had_ns",
    "limit_ns",
    "loan_ns",
    "ahead_ns",
    "piece_ns",
    "first_place",
)


class _History:
    """What the latest jobs of one function have cost."""

    def __init__(self) -> None:
        self.latest: deque[int] = deque(maxlen=64)
        self.sizes: list[int] = []  # the same, sorted
        self.hurry = 0  # above 0 while jobs are being replaced before they have ended
        self.put_by_ns = 0  # to try one long job in one piece

    def add(self, size_ns: int) -> None:
        self.latest.append(size_ns)
        self.sizes = sorted(self.latest)
        if self.hurry:
            self.hurry -= 1
            self.put_by_ns = min(self.put_by_ns + size_ns // 32, _MOST_LOAN_NS)

    def limit_ns(self, had_ns: int) -> int:
        """Return how much a job that has had this much may have in all, and keep its place."""
        sizes = self.sizes
        if not sizes or self.hurry:
            return 2 * sizes[-1] if sizes else 0
        middle = min((bisect_right(sizes, had_ns) + len(sizes)) // 2, len(sizes) - 1)
        return sizes[bisect_right(sizes, 3 * sizes[middle]) - 1] * 5 // 4


class _Node:
    """A job, a line or a budget, in the queue of the node above it."""

    def __init__(self, above: Any, weight: int, serial: int, member: Any = None) -> None:
        self.above, self.weight, self._serial, self.member = above, weight, serial, member
        self._entry: Any = None
        self.virtual = self.unpaid_ns = 0  # the time that it has had; `unpaid_ns` is not in it yet
        self.piece_ns = SLICE_NS  # which the others may have before it is next
        # Only for jobs:
        self.had_ns = self.limit_ns = self.loan_ns = self.ahead_ns = self.first_place = 0
        self.inherited, self.ran_in = False, above
        # Only for lines and budgets:
        self.queue: LazyHeap[Any] = LazyHeap()
        self.busy = self.now = 0
        self.lines: dict[object, _Line] = {}

    def __lt__(self, other: object) -> bool:
        return False

    def key(self) -> int:
        return self.virtual + self.piece_ns * SCALE // self.weight

    def first(self) -> Any:
        node = self.queue.first()
        if node is not None:
            self.now = max(self.now, node.virtual)
        return node

    def add_busy(self, weight: int) -> None:
        self.busy += weight

    def set_weight(self, weight: int) -> None:
        above, before, self.weight = self.above, self.weight, weight
        self.virtual = above.now + (self.virtual - above.now) * before // weight
        if self._entry is not None:
            above.queue.move(self.key(), self)
            above.add_busy(weight - before)

    def enqueue(self, *, idled: bool) -> None:
        above = self.above
        if above is not None and self._entry is None:
            self.virtual = max(self.virtual, above.now) if idled else self.virtual
            above.queue.push(self.key(), self)
            above.add_busy(self.weight)
            if above.member is None or above.member._open:
                above.enqueue(idled=idled)

    def dequeue(self) -> None:
        if self._entry is not None:
            self.above.queue.remove(self)
            self.above.add_busy(-self.weight)
            if not self.above.queue.size:
                self.above.dequeue()

    def charge(self, cost_ns: int, top: Any, hold_ns: int = 0, *, competed: bool = True) -> None:
        """Pay, up to the node `top`. Each keeps its place for `hold_ns` for every rival but one."""
        if self.above is not None and self is not top:
            if competed or self._entry is not None:
                self.pay(
                    cost_ns, hold=self.unpaid_ns + cost_ns < hold_ns * (self.above.queue.size - 2)
                )
            self.above.charge(cost_ns, top, hold_ns, competed=competed)

    def pay(self, cost_ns: int, *, hold: bool) -> None:
        above = self.above
        above.now += cost_ns * SCALE // (above.busy + (0 if self._entry else self.weight))
        self.unpaid_ns += cost_ns
        if not hold:
            self.virtual, self.unpaid_ns = self.virtual + self.unpaid_ns * SCALE // self.weight, 0
            if self._entry is not None:
                above.queue.move(self.key(), self)


class _Line(_Node):
    """While nothing in it finishes, every other time slice is lent to one job, its `leader`."""

    def __init__(self, above: _Node, serial: int, kind: object, history: _History) -> None:
        super().__init__(above, 1, serial)
        self.kind, self.history, self.virtual = kind, history, above.now
        self.jobs = self.misses = 0
        self.long: dict[_Node, bool] = {}  # oldest first, and whether each has yet to lead
        self.leader: _Node | None = None

    def first(self) -> Any:
        lends = self.misses > 2 and self.leader is not None and self.leader._entry is not None
        return self.leader if lends else super().first()

    def add_busy(self, weight: int) -> None:
        self.busy += weight
        if self.busy and self.busy != self.weight:
            self.set_weight(self.busy)

    def join(self, job: _Node, old: _Node | None = None) -> None:
        """Give a job the last place, or that of an unfinished one that it replaces."""
        job.above, history = self, self.history
        self.jobs += 1
        if old is None:
            job.virtual = job.first_place = self.now = self.now + 1
            return
        job.virtual, job.first_place, job.ahead_ns = old.virtual, old.first_place, old.ahead_ns
        if old.had_ns and old.had_ns >= history.limit_ns(old.had_ns):
            paid = job.virtual + (old.unpaid_ns + old.loan_ns) * SCALE // job.weight
            job.virtual = job.first_place = max(paid, self.now)
            job.ahead_ns = max(2 * old.had_ns, 0 if history.sizes else _LOAN_NS)
        elif not job.ahead_ns:
            history.hurry, job.unpaid_ns = 32, old.unpaid_ns
            job.virtual = job.first_place if old.had_ns > old.unpaid_ns else job.virtual
        job.piece_ns = job.ahead_ns or SLICE_NS
        if job.ahead_ns and history.hurry and (first := self.queue.first()) is not None:
            if job.ahead_ns < history.limit_ns(0):
                job.ahead_ns = 0
            elif history.put_by_ns >= max(30_000_000, 2 * job.ahead_ns):
                job.ahead_ns, history.put_by_ns = history.put_by_ns, 0
            else:
                return
            job.virtual = job.first_place = min(job.virtual, first.virtual - 1)
            job.piece_ns = SLICE_NS

    def leave(self, job: _Node) -> None:
        job.above = self.above
        self.jobs -= 1
        self.long.pop(job, None)
        self.leader = None if job is self.leader else self.leader
        if not self.jobs:
            del self.above.lines[self.kind]

    def charge_job(self, job: _Node, cost_ns: int, top: Any, *, finished: bool) -> None:
        history, before_ns = self.history, job.had_ns
        job.had_ns = had_ns = before_ns + cost_ns
        if not finished and (before_ns >= job.limit_ns or history.hurry):
            job.limit_ns = max(job.ahead_ns, history.limit_ns(before_ns))
        if finished:
            self._learn(had_ns)
        elif self.misses > 2 and job is self.leader:
            self.misses, job.loan_ns = 2, job.loan_ns + cost_ns
            if job.loan_ns >= min(_LOAN_NS * (self.queue.size - 2), _MOST_LOAN_NS):
                self.leader = None
            self.now += cost_ns * SCALE // max(self.busy, job.weight)
            self.charge(cost_ns, top)
            return
        keeps = had_ns < job.limit_ns and job.unpaid_ns < 2 * job.limit_ns and not finished
        repaid_ns = 0 if job is self.leader else min(job.loan_ns, 3 * cost_ns)
        job.loan_ns, job.unpaid_ns = job.loan_ns - repaid_ns, job.unpaid_ns + repaid_ns
        hold_ns = 4_000_000 if keeps and (history.hurry or job.ahead_ns) else 0
        if not keeps and not finished:
            rest_ns = history.limit_ns(had_ns) - had_ns
            rest_ns = rest_ns if rest_ns > 0 or not history.sizes else history.sizes[-1]
            job.ahead_ns, job.piece_ns = 0, max(SLICE_NS, rest_ns)
        if job.above is self:
            job.pay(cost_ns, hold=keeps)
        else:  # it has ended, or moved, in this very time slice
            self.now += cost_ns * SCALE // (self.busy + job.weight)
        lines = islice(self.above.lines.values(), 32)
        alike = sum(line.history is history and line._entry is not None for line in lines)
        if keeps and history.hurry and not job.ahead_ns and alike == self.above.queue.size:
            self.pay(cost_ns, hold=True)
            self.above.charge(cost_ns, top, hold_ns)
        else:
            self.charge(cost_ns, top, hold_ns)
        if not keeps and job.above is self and had_ns >= history.limit_ns(had_ns):
            may_lead = self.long.setdefault(job, True)
            self.misses = min(self.misses + 1, 3) if self.queue.size > 2 else 0
            if self.misses and self.leader is None and may_lead:
                oldest = next(iter(self.long))
                self.leader = oldest if self.long[oldest] else job
                self.long[self.leader] = False

    def _learn(self, size_ns: int) -> None:
        """Note a size. If it is the longest yet, jobs that seemed long get their places back."""
        longer, self.misses = size_ns > max(self.history.sizes, default=0), 0
        self.history.add(size_ns)
        for job in list(islice(self.long, 256)) if longer else ():
            if job.had_ns < size_ns and job._entry is not None:
                del self.long[job]
                job.unpaid_ns += (job.virtual - job.first_place) * job.weight // SCALE
                job.virtual, job.limit_ns, job.piece_ns = job.first_place, 0, SLICE_NS
                self.queue.move(job.key(), job)


class Format1Queue:
    """A `Queue` without lines."""

    forgives_stalls = False

    def __init__(self) -> None:
        self._groups: dict[object, _Node] = {}

    def _node(self, member: Any) -> Any:
        node = self._groups.get(member) if member._is_group else member._place
        if node is None:
            above = member._parent and self._node(member._parent)
            node = _Node(above, member._weight, member._serial, member)
            if member._is_group:
                self._groups[member] = node
            else:
                member._place = node
        node._serial = member._serial  # which a job gets only after `hand_over`
        return node

    def add(self, member: Any, *, idled: bool = True) -> None:
        if not member._is_group or self._node(member).busy:
            self._node(member).enqueue(idled=idled)

    def remove(self, member: Any, *, for_now: bool = False) -> None:
        self._node(member).dequeue()

    def hand_over(self, old: Any, new: Any) -> bool:
        return False

    def reweigh(self, member: Any) -> None:
        self._node(member).set_weight(member._weight)

    def first(self, budget: Any) -> Any:
        node = self._node(budget)
        while node is not None and (node.member is None or node.member._is_group):
            node = node.first()
        if node is not None:
            node.ran_in = node.above
        return node and node.member

    def charge(self, job: Any, cost_ns: int, top: Any, *, ended: bool) -> None:
        self._node(job).charge(cost_ns, None)

    def charge_groups(self, group: Any, cost_ns: int, top: Any) -> None:
        self._node(group).charge(cost_ns, self._groups.get(top), competed=False)

    def weight_in(self, budget: Any) -> int:
        return int(self._node(budget).busy)

    def holds(self, member: Any) -> bool:
        return self._node(member)._entry is not None

    def in_debt(self, job: Any) -> bool:
        return False  # only `why()` asks

    def standing(self, budgets: list[Any], jobs: list[Any]) -> Standing:
        return ("",)  # there was no saving yet

    def resume(self, standing: Standing, budgets: list[Any], jobs: list[Any]) -> None:
        pass


class Format2Queue(Format1Queue):
    """A `Queue` with lines."""

    forgives_stalls = True

    def __init__(self) -> None:
        super().__init__()
        self._histories: dict[str, _History] = {}

    @staticmethod
    def _kind(job: Any) -> object:
        return job._kind, job._weight.bit_length()

    def _line(self, job: Any) -> Any:
        above, kind = self._node(job._parent), self._kind(job)
        if kind not in above.lines:
            history = self._histories.setdefault(job._kind, _History())
            above.lines[kind] = _Line(above, job._serial, kind, history)
        return above.lines[kind]

    def add(self, member: Any, *, idled: bool = True) -> None:
        node = self._node(member)
        if not member._is_group and not isinstance(node.above, _Line):
            self._line(member).join(node)
            idled = True
        idled, node.inherited, node.ran_in = idled and not node.inherited, False, node.above
        super().add(member, idled=idled)

    def remove(self, member: Any, *, for_now: bool = False) -> None:
        node = self._node(member)
        node.dequeue()
        if not for_now and isinstance(node.above, _Line):
            node.above.leave(node)

    def hand_over(self, old: Any, new: Any) -> bool:
        line, node = self._node(old).above, self._node(new)
        if isinstance(line, _Line) and line.kind == self._kind(new):
            line.join(node, self._node(old))
            node.inherited = True
        return old._ticket is not None or (node.inherited and not node.ahead_ns)

    def reweigh(self, member: Any) -> None:
        super().reweigh(member)
        node = self._node(member)
        line, queued = node.above, node._entry is not None
        if isinstance(line, _Line) and line.kind != self._kind(member):  # it takes its debt along
            debt = max(0, node.virtual - line.now) + max(0, line.virtual - line.above.now)
            self.remove(member)
            node.virtual = node.unpaid_ns = node.ahead_ns = node.inherited = 0
            if queued:
                self.add(member)
                debtor = node if node.above.jobs > 1 else node.above
                debtor.unpaid_ns += debt * node.weight // SCALE
            node.ran_in = line

    def charge(self, job: Any, cost_ns: int, top: Any, *, ended: bool) -> None:
        node = self._node(job)
        node.ran_in.charge_job(node, cost_ns, self._groups.get(top), finished=job._state == "done")

    def standing(self, budgets: list[Any], jobs: list[Any]) -> Standing:
        index = {self._node(job): number for number, job in enumerate(jobs)}
        lines = dict.fromkeys(node.above for node in index if isinstance(node.above, _Line))
        return (
            "lines 1",
            tuple(attrgetter(*_BUDGET)(self._node(budget)) for budget in budgets),
            tuple((job._kind, job._rank, attrgetter(*_JOB)(self._node(job))) for job in jobs),
            tuple(
                (
                    tuple(number for node, number in index.items() if node.above is line),
                    (line._serial, line.weight, index.get(line.leader, -1)),
                    tuple((index[node], may_lead) for node, may_lead in line.long.items()),
                    attrgetter(*_LINE)(line),
                )
                for line in lines
            ),
            tuple((k, h.hurry, tuple(h.latest), h.put_by_ns) for k, h in self._histories.items()),
        )

    def resume(self, standing: Standing, budgets: list[Any], jobs: list[Any]) -> None:
        if standing[0] != "lines 1":
            return
        for kind, hurry, sizes, *put_by in standing[4]:
            history = self._histories.setdefault(kind, _History())
            for size_ns in whole_numbers(sizes):
                history.add(size_ns)
            history.hurry, history.put_by_ns = whole_numbers([hurry, *(put_by or [0])])
        for members, facts, long, numbers in standing[3]:
            line = self._line(jobs[members[0]])
            inside = {number: self._node(jobs[number]) for number in members}
            for node in inside.values():
                if node.above is not line:  # it has taken another's place, and waits to start
                    line.join(node)
                    node.inherited = True
            line._serial, weight, leader = whole_numbers(facts)
            line.weight, line.leader = line.busy or max(1, weight), inside.get(leader)
            line.long = {inside[number]: bool(may_lead) for number, may_lead in long}
            _put(line, _LINE, numbers)
        for budget, numbers in zip(budgets, standing[1], strict=True):
            _put(self._node(budget), _BUDGET, numbers)
        for job, (_, _, numbers) in zip(jobs, standing[2], strict=True):
            _put(self._node(job), _JOB, numbers)


def _put(node: _Node, names: tuple[str, ...], numbers: Any) -> None:
    vars(node).update(zip(names, whole_numbers(numbers), strict=True))
    if node._entry is not None:
        node.above.queue.move(node.key(), node)
