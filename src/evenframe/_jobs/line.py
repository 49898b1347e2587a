"""Jobs that are alike pool their time, and spend it on the one that was asked for first.

If all took turns, all would end late, and under overload each would be replaced before it ended.
So the jobs of one function and about one weight stand in a line. The line competes with the sum
of their weights, and nobody outside it can tell. Inside, a job keeps its place for as long as jobs
of its function usually take. One that takes longer than any has is "long": it goes on in turns.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import deque
from itertools import islice

from evenframe._jobs.fair import SCALE, TURN_NS, Member, Node
from evenframe._time.exact import NS

_REMEMBERED = 64  # sizes of finished jobs
_USUAL = 3  # times the median size: nearly all of an even spread, and none of a heavy tail
_HURRY = 32  # jobs that finish after a replacement, before the overload is taken to be over
_LOAN_NS, _MOST_LOAN_NS = 10_000_000, 100_000_000  # for each rival, and in all
_TRIAL_PART = 32  # of the finished work under overload is put by, to try one long job in one piece
_LEAST_TRIAL_NS = 30_000_000  # a few frames of slack, so that few trials fall short
_REPAY = 3  # a borrower's turns cost this many more, so that it slows down and does not stop
_HOLD_NS = 4_000_000  # for each rival, which is how long eight of their turns take
_MOST_RECALLED, _MOST_ALIKE = 256, 32  # bounds on what one turn may look through
_STALL_NS = 50_000_000  # no step is meant to take three frames
_STALL_PASSES = 60  # stalls that come closer than this are a habit


class History:
    """What the latest jobs of one function have cost."""

    __slots__ = ("_stalled_at", "hurry", "latest", "put_by_ns", "sizes")

    def __init__(self) -> None:
        self.latest: deque[int] = deque()
        self.sizes: list[int] = []  # the same, sorted
        self.hurry = 0  # above 0 while jobs are being replaced before they have ended
        self.put_by_ns = 0
        self._stalled_at: int | None = None

    def add(self, size_ns: int) -> None:
        """A job has finished."""
        if len(self.latest) == _REMEMBERED:
            del self.sizes[bisect_left(self.sizes, self.latest.popleft())]
        self.latest.append(size_ns)
        insort(self.sizes, size_ns)
        if self.hurry:
            self.hurry -= 1
            self.put_by_ns = min(self.put_by_ns + size_ns // _TRIAL_PART, _MOST_LOAN_NS)

    def take_put_by_ns(self) -> int:
        """Return the time that has been put by for a trial, and begin again."""
        put_by_ns, self.put_by_ns = self.put_by_ns, 0
        return put_by_ns

    def limit_ns(self, had_ns: int) -> int:
        """Return how much a job that has had this much may have in all, and keep its place."""
        sizes = self.sizes
        if not sizes:
            return 0
        if self.hurry:  # to go to the back would be to lose all that it has had
            return 2 * sizes[-1]
        middle = min((bisect_right(sizes, had_ns) + len(sizes)) // 2, len(sizes) - 1)
        return sizes[bisect_right(sizes, _USUAL * sizes[middle]) - 1] * 5 // 4

    def piece_ns(self, had_ns: int) -> int:
        """Return how far a job that has lost its place gives way: by what it may need still."""
        rest_ns = self.limit_ns(had_ns) - had_ns
        return max(TURN_NS, rest_ns if rest_ns > 0 or not self.sizes else self.sizes[-1])

    def blame_ns(self, cost_ns: int, length_ns: int, passes: int) -> int:
        """Return the part of a cost that counts. One stall is a breakpoint or a sleeping laptop."""
        if cost_ns <= _STALL_NS or cost_ns <= length_ns:
            return cost_ns
        last, self._stalled_at = self._stalled_at, passes
        return TURN_NS if last is None or passes - last > _STALL_PASSES else min(cost_ns, NS)


class InLine(Member):
    """A job, as its line sees it."""

    __slots__ = ("_ahead_ns", "_first_place", "_had_ns", "_limit_ns", "_loan_ns", "_piece_ns")

    def __init__(self, above: Node, weight: int) -> None:
        super().__init__(above, weight, 0)
        self._had_ns = self._limit_ns = self._loan_ns = self._first_place = 0
        self._ahead_ns = 0  # the time in one piece that it gets, in place of a long job
        self._piece_ns = TURN_NS  # which the others may have before it is next

    def _place(self) -> int:
        return self._virtual + self._piece_ns * SCALE // self._weight


class Line(Node):
    """Its weight is that of its jobs that are queued."""

    __slots__ = ("_leader", "_long", "_misses", "_siblings", "history", "jobs", "kind")

    def __init__(
        self, above: Node, serial: int, kind: object, history: History, siblings: dict[object, Line]
    ) -> None:
        super().__init__(above, 1, serial)
        self.kind, self.history, self._siblings = kind, history, siblings
        self._virtual = above._virtual_now
        self.jobs = 0  # queued or not
        self._long: dict[InLine, bool] = {}  # oldest first, and whether each has yet to lead
        self._leader: InLine | None = None
        self._misses = 0  # turns in a row that ended with a long job

    def _weight_changed(self) -> None:
        if self._busy_weight and self._busy_weight != self._weight:
            self._set_weight(self._busy_weight)

    def join(self, job: InLine, replaced: InLine | None) -> None:
        """Give a job the last place, or that of an unfinished one that it replaces."""
        job._above = self
        self.jobs += 1
        if replaced is None:
            self._virtual_now += 1  # so that no two tie, and a place outlasts a serial
            job._virtual = job._first_place = self._virtual_now
            return
        job._virtual, job._first_place = replaced._virtual, replaced._first_place
        had_ns, job._ahead_ns = replaced._had_ns, replaced._ahead_ns
        if had_ns and had_ns >= self.history.limit_ns(had_ns):
            # Hopeless, or only larger than the rest? It gets twice as long, and waits for that.
            paid = job._virtual + (replaced._unpaid_ns + replaced._loan_ns) * SCALE // job._weight
            job._virtual = job._first_place = max(paid, self._virtual_now)
            job._ahead_ns = max(2 * had_ns, 0 if self.history.sizes else _LOAN_NS)
        elif not job._ahead_ns:
            self.history.hurry = _HURRY
            if replaced._had_ns > replaced._unpaid_ns:  # it had gone to the back too soon
                job._virtual = job._first_place
            job._unpaid_ns = replaced._unpaid_ns
        job._piece_ns = job._ahead_ns or TURN_NS
        if job._ahead_ns and self.history.hurry:
            self._cut_wait_short(job)

    def _cut_wait_short(self, job: InLine) -> None:
        """In a long line, a long job would wait for many seconds. So one is tried now and then.

        If that one ends, its size is known as usual, and those that wait for less go first too.
        """
        history, first = self.history, self._queue.first()
        if first is None:
            return
        if job._ahead_ns < history.limit_ns(0):
            job._ahead_ns = 0
        elif history.put_by_ns >= max(_LEAST_TRIAL_NS, 2 * job._ahead_ns):
            job._ahead_ns = history.take_put_by_ns()
        else:
            return
        job._virtual = job._first_place = min(job._virtual, first._virtual - 1)
        job._piece_ns = TURN_NS

    def leave(self, job: InLine) -> None:
        """A job that is not queued has ended, or goes elsewhere."""
        job._above = self._above
        self.jobs -= 1
        self._long.pop(job, None)
        if job is self._leader:
            self._leader = None

    def _first(self) -> Member | None:
        """While nothing finishes, every other turn is lent to one job, to learn a size."""
        if self._misses > 2 and (leader := self._leader) and leader._entry is not None:
            return leader
        return Node._first(self)

    def charge(self, job: InLine, cost_ns: int, *, finished: bool, top: Node | None) -> None:
        """Count a job's turn, and see whether it keeps its place."""
        lent = self._misses > 2 and job is self._leader
        history, before_ns = self.history, job._had_ns
        job._had_ns = had_ns = before_ns + cost_ns
        if not finished and (before_ns >= job._limit_ns or history.hurry):
            job._limit_ns = max(job._ahead_ns, history.limit_ns(before_ns))
        if finished:
            self._learn(had_ns)
        elif lent:
            self._misses = 2
            job._loan_ns += cost_ns
            if job._loan_ns >= min(_LOAN_NS * (self._queue.size - 2), _MOST_LOAN_NS):
                self._leader = None
            self._virtual_now += cost_ns * SCALE // max(self._busy_weight, job._weight)
            self._charge(cost_ns, competed=True, top=top)
            return
        keeps = had_ns < job._limit_ns and job._unpaid_ns < 2 * job._limit_ns and not finished
        if job._loan_ns and job is not self._leader:
            repaid_ns = min(job._loan_ns, _REPAY * cost_ns)
            job._loan_ns -= repaid_ns
            job._unpaid_ns += repaid_ns
        hurried = keeps and bool(history.hurry or job._ahead_ns)
        if not keeps and not finished:
            job._ahead_ns, job._piece_ns = 0, history.piece_ns(had_ns)
        if job._above is self:
            job._pay(self, cost_ns, hold=keeps)
        else:  # it has ended, or moved, in this very turn
            self._virtual_now += cost_ns * SCALE // (self._busy_weight + job._weight)
        hold_ns, above = _HOLD_NS if hurried else 0, self._above
        if keeps and history.hurry and not job._ahead_ns and above and self._only_rivals_alike():
            self._pay(above, cost_ns, hold=True)
            above._charge(cost_ns, competed=True, top=top, hold_ns=hold_ns)
        else:
            self._charge(cost_ns, competed=True, top=top, hold_ns=hold_ns)
        if not keeps and job._above is self and had_ns >= history.limit_ns(had_ns):
            self._miss(job)

    def _only_rivals_alike(self) -> bool:
        """Whether it competes only with the same function at other weights, which can wait."""
        lines = islice(self._siblings.values(), _MOST_ALIKE)
        alike = sum(line.history is self.history and line._entry is not None for line in lines)
        return self._above is not None and alike == self._above._queue.size

    def _miss(self, job: InLine) -> None:
        may_lead = self._long.setdefault(job, True)
        if self._queue.size <= 2:  # each has every other turn as it is
            self._misses = 0
            return
        self._misses = min(self._misses + 1, 3)
        if self._leader is None and may_lead:
            oldest = next(iter(self._long))
            self._leader = oldest if self._long[oldest] else job
            self._long[self._leader] = False

    def _learn(self, size_ns: int) -> None:
        sizes, self._misses = self.history.sizes, 0
        longer = not sizes or size_ns > sizes[-1]
        self.history.add(size_ns)
        if longer:  # those that seemed long may be nothing of the kind
            for job in list(islice(self._long, _MOST_RECALLED)):
                if job._had_ns < size_ns and job._entry is not None:
                    del self._long[job]
                    job._unpaid_ns += (job._virtual - job._first_place) * job._weight // SCALE
                    job._virtual, job._limit_ns, job._piece_ns = job._first_place, 0, TURN_NS
                    self._queue.move(job._place(), job)
