"""A replayed pass: doing exactly the work that a recording holds."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import partial

from evenframe._jobs.cut import run_until
from evenframe._jobs.fair import TURN_NS
from evenframe._jobs.passes import Pass
from evenframe._jobs.records import BudgetRecord, JobRecord, ShareRecord
from evenframe._jobs.share import Grant
from evenframe._jobs.table import JobTable
from evenframe._state.hooks import Decisions


class Unrepeatable(Exception):
    """A recorded pass names work that this run does not have."""


class Repeater:
    """Does exactly the work recorded after a tick: in slack, and the rest before the next tick."""

    def __init__(self, table: JobTable) -> None:
        self._table = table
        self._decisions: Decisions | None = None
        self._values: deque[int] = deque()  # what is left of a pass, from the start of a turn
        self._serial = 0

    def forget(self) -> None:
        """Drop what is left, since a keyframe has been loaded."""
        self._values.clear()

    def finish(self) -> int:
        """Do all that is left, and return how long it took. Raises `Unrepeatable`."""
        if not self._load():
            return 0
        start_ns = self._table.now_ns()
        while self._load():
            member = self._next()
            if member is None:
                raise Unrepeatable("the recording has work for a job or share that this run lacks")
            if isinstance(member, JobRecord) and not member._unfinished:
                raise Unrepeatable(f"job {member._name!r} ended in fewer steps than were recorded")
            self._repeat(member, None)
        return max(0, self._table.now_ns() - start_ns)

    def step(self, left_ns: int) -> bool:
        """Do a turn's worth, if it is expected to fit. What is amiss is left for `finish`."""
        member = self._next() if self._load() else None
        if isinstance(member, ShareRecord):
            need_ns = abs(self._values[1])
        elif member is None or not member._unfinished:
            return False
        elif not member._work.stepped:
            need_ns = 0 if member in self._table.held else left_ns + 1
        else:
            need_ns = self._table.fitting.need_ns(member)
        if need_ns > left_ns:
            return False
        self._repeat(member, min(TURN_NS, left_ns - need_ns))
        return True

    def _load(self) -> bool:
        decisions = self._table.hooks.decisions
        assert decisions is not None
        if decisions is not self._decisions:  # a replay that was left early has no say in the next
            self._decisions = decisions
            self._values.clear()
        while len(self._values) < 2:
            log = decisions.read("work")
            if log is None:
                return False
            self._values, self._serial = deque(log), 0
        return True

    def _next(self) -> JobRecord | ShareRecord | None:
        return self._table.live.get(self._serial + self._values[0])

    def _repeat(self, member: JobRecord | ShareRecord, within_ns: int | None) -> None:
        table, values = self._table, self._values
        self._serial += values.popleft()
        count, start_ns = values.popleft(), table.now_ns()
        if count < 0:
            self._repeat_cut(member, -1 - count)
        elif isinstance(member, ShareRecord):
            table.call(member, Grant(count, None, 0, values.popleft() if values else 0))
        elif not member._work.stepped:
            table.force(member)
        elif count > 0:
            if within_ns is None:
                steps = table.run(member, member._work.run_steps, count)
            else:
                steps, last_ns, end_ns = table.run(
                    member, member._work.run, table.now_ns, start_ns, start_ns + within_ns, count
                )
                table.fitting.learn(member, max(0, end_ns - last_ns))
            if steps < count:
                values.extendleft((count - steps, 0))
        if table.hooks.observers:
            table.hooks.span("job", member, start_ns, table.now_ns())

    def _repeat_cut(self, member: JobRecord | ShareRecord, count: int) -> None:
        table, lines = self._table, list(self._values)
        self._values.clear()
        if isinstance(member, ShareRecord):
            grant = Grant(count, None, 0, lines[0] if lines else 0)
            run_until(partial(table.call, member, grant), lines[1:])
            return
        run_until(partial(table.run, member, member._work.run_steps, 1), lines)
        if member._live:
            table.cancel(member)


class ReplayedPass(Pass):
    """Follows the recording. Time that is left goes to jobs whose progress nobody can see."""

    def __init__(
        self, repeater: Repeater, root: BudgetRecord, length_ns: int, since_ns: int | None
    ) -> None:
        super().__init__(repeater._table, root, length_ns, since_ns)
        self._repeater = repeater

    def _collect(self) -> None:
        for job in self._table.take_woken():
            self._table.hold(job)

    def _may_run(self, job: JobRecord) -> bool:
        return job._deadline is not None or not job._work.stepped

    def _spend(self) -> Iterator[None]:
        if not self._counted:
            starving = None if self.extra else self._fitting.starving(self._length_ns)
            if isinstance(starving, JobRecord) and self._may_run(starving):
                self._feed_starving(starving)
            while self._left_ns > 0 and self._repeater.step(self._left_ns):
                self._elapse(self._now_ns())
                self._steps += 1
                yield from self._breathe()
        yield from self._take_turns(self._root)
