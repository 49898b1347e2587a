"""A replayed pass: doing exactly the work that a recording holds. `worklog` has the format."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from evenframe._jobs.cut import run_until
from evenframe._jobs.job import Job
from evenframe._jobs.passes import Pass
from evenframe._jobs.queue import SLICE_NS
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.table import JobTable
from evenframe._jobs.work import Outcome
from evenframe._jobs.worklog import work_is_logged
from evenframe._state.hooks import Decisions

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget


class Unrepeatable(Exception):
    """A recorded pass names work that this run does not have."""


def _unpack(job: Job[Any], data: bytes) -> Outcome:
    from evenframe._jobs import outcomes  # needs msgspec, as a recording does

    try:
        return outcomes.unpack(data)
    except (ValueError, TypeError) as error:
        raise Unrepeatable(f"the result of job {job._name!r} cannot be read: {error}") from None


class Repeater:
    """Does exactly the work recorded after a tick: in slack, and the rest before the next tick."""

    def __init__(self, table: JobTable) -> None:
        self._table = table
        self._decisions: Decisions | None = None
        self._values: deque[int] = deque()  # what is left of a pass's log, from an entry's start
        self._serial = 0  # of the entry before
        self._outcomes: dict[int, bytes] = {}  # of jobs on executors, by serial

    def forget(self) -> None:
        """Drop what is left, since a keyframe has been loaded."""
        self._values.clear()
        self._outcomes.clear()

    def finish(self) -> int:
        """Do all that is left, and return how long it took. Raises `Unrepeatable`."""
        if not self._load():
            return 0
        start_ns = self._table.now_ns()
        while self._load():
            member = self._next()
            if member is None:
                raise Unrepeatable("the recording has work for a job or share that this run lacks")
            if isinstance(member, Job) and not member._unfinished:
                raise Unrepeatable(f"job {member._name!r} ended in fewer steps than were recorded")
            self._repeat(member, None)
        return max(0, self._table.now_ns() - start_ns)

    def step(self, left_ns: int) -> bool:
        """Do a time slice, if it is expected to fit. What is amiss is left for `finish`."""
        member = self._next() if self._load() else None
        if isinstance(member, Share):
            need_ns = abs(self._values[1])
        elif member is None or not member._unfinished:
            return False
        elif member._serial in self._outcomes:
            try:
                member._work.outcome = _unpack(member, self._outcomes[member._serial])
            except Unrepeatable:
                return False
            del self._outcomes[member._serial]
            need_ns = 0
        elif member._work.stepped:
            need_ns = self._table.fitting.need_ns(member)
        else:  # it is held once its outcome is at hand, or will never come by itself
            need_ns = 0 if member in self._table.held else left_ns + 1
        if need_ns > left_ns:
            return False
        self._repeat(member, min(SLICE_NS, left_ns - need_ns))
        return True

    def _load(self) -> bool:
        """Read the next recorded pass if need be, and return whether there is work left."""
        decisions = self._table.hooks.decisions
        assert decisions is not None
        if decisions is not self._decisions:  # a replay that was left early has no say in the next
            self._decisions = decisions
            self.forget()
        while len(self._values) < 2:
            log = decisions.read("work")
            if log is None:
                return False
            self._values, self._serial = deque(log), 0
            self._outcomes.update(iter(partial(decisions.read, "outcome"), None))
        return True

    def _next(self) -> Job[Any] | Share | None:
        return self._table.live.get(self._serial + self._values[0])

    def _repeat(self, member: Job[Any] | Share, within_ns: int | None) -> None:
        """Repeat the next entry, or as much of it as fits."""
        table, values = self._table, self._values
        self._serial += values.popleft()
        count, start_ns = values.popleft(), table.now_ns()
        if count < 0:
            self._repeat_cut(member, -1 - count)
        elif isinstance(member, Share):
            member._call(Grant(count, None, 0, values.popleft() if values else 0))
        elif not member._work.stepped:
            if member._serial in self._outcomes:
                member._work.outcome = _unpack(member, self._outcomes.pop(member._serial))
            table.force(member)
        elif count > 0:
            work = member._work
            if within_ns is None:
                steps = table.run(member, work.run_steps, count)
            else:
                limits = start_ns, start_ns + within_ns, count
                steps, last_ns, end_ns = table.run(member, work.run, table.now_ns, *limits)
                table.fitting.learn(member, max(0, end_ns - last_ns))
            if steps < count:
                values.extendleft((count - steps, 0))
        if table.hooks.observers:
            table.hooks.span("job", member, start_ns, table.now_ns())

    def _repeat_cut(self, member: Job[Any] | Share, count: int) -> None:
        """Run a step or a call as far as it had come when Ctrl-C struck."""
        table, lines = self._table, list(self._values)
        self._values.clear()
        if isinstance(member, Share):
            grant = Grant(count, None, 0, lines[0] if lines else 0)
            run_until(partial(member._call, grant), lines[1:])
            return
        run_until(partial(table.run, member, member._work.run_steps, 1), lines)
        if member._live:
            table.cancel(member)


class ReplayedPass(Pass):
    """Follows the recording. Time that is left goes to jobs whose progress nobody can see."""

    _replaying = True

    def __init__(
        self, repeater: Repeater, root: Budget, length_ns: int, since_ns: int | None
    ) -> None:
        super().__init__(root, length_ns, since_ns)
        self._repeater = repeater

    def _collect(self) -> None:
        for job in self._table.take_woken():
            self._table.hold(job)

    def _spend(self) -> Iterator[None]:
        if not self._counted:
            if not self.extra:
                starving = self._fitting.starving(self._length_ns)
                if isinstance(starving, Job) and not work_is_logged(starving):
                    self._feed_starving(starving)
                yield from self._keep_deadlines()
            while self._left_ns > 0 and self._repeater.step(self._left_ns):
                self._elapse(self._now_ns())
                self._steps += 1
                yield from self._breathe()
        yield from self._serve_jobs(self._root)
