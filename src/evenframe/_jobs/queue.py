"""Which job is next: the one that would end first, if all shared the time by weight.

If jobs really ran side by side, all would end late, and under overload each would be replaced
before it ended. So they only share the time on paper, and run one by one in the order in which
they would end there. This is weighted fair queueing, with sizes that have to be guessed:

1. A job's size is guessed from the ended jobs of its function. Until one has ended, the guess is
   one time slice, so long jobs of a new function alternate.
2. The first job keeps its place until it is unusually long. Then it goes back in the queue, and is
   expected to need as much again.
3. A job that replaces another under a key takes its place.
4. A group stands in its parent's queue as one member, and has a queue of its own.

`FairQueue.first` picks the lowest expected end, `_expect` works that end out, and `charge` says
when a member goes back.

Times on paper are *virtual*: nanoseconds divided by weight. They are integers, so that every
machine agrees. Recordings pin this order, since they hold no steps of a `Budget` that works alone:
a change needs a new format, and the old rule in `replay/older`.
"""

from __future__ import annotations

from collections import deque
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol

from evenframe._tasks.heap import LazyHeap, Queued

if TYPE_CHECKING:
    from evenframe._jobs.budget import Budget
    from evenframe._jobs.job import Job

SLICE_NS = 500_000
"""A time slice: how long a job runs before the queue is asked again, which costs about 1% of it."""

SCALE = 2**60
"""Virtual time is `ns * SCALE // weight`. This is so large that rounding does not matter."""

# A job that keeps its place delays the others, so a run is at most this long for each of them.
_PATIENCE_NS = 4_000_000
# A job of no known size gets trial runs of up to this many time slices: some frames of slack.
_LONGEST_TRIAL = 64
# A new job with this many times the weight of the first job, and of its size, always passes it.
_HEAVIER = 8
_REMEMBERED = 64  # ended jobs of each function
_MOST_KINDS = 1024  # functions, since a game may make new ones for ever

Standing = tuple[Any, ...]
"""A queue's state as plain data. It begins with the name of the queue's rule."""


class Queue(Protocol):
    """Orders the jobs of one tree of budgets. Old recordings bring queues of their own."""

    forgives_stalls: bool

    def add(self, member: Job[Any] | Budget, *, idled: bool = True) -> None:
        """Let a job compete, or a group that has come due. If it `idled`, that earns it nothing."""

    def remove(self, member: Job[Any] | Budget, *, for_now: bool = False) -> None:
        """Take a member out, if it is in. `for_now` is for a job whose step does not fit."""

    def hand_over(self, old: Job[Any], new: Job[Any]) -> bool:
        """A job is about to replace another. Return whether it takes the other's place."""

    def reweigh(self, member: Job[Any] | Budget) -> None:
        """A member's weight has changed."""

    def first(self, budget: Budget) -> Job[Any] | None:
        """Return the job that is next in a budget and its groups."""

    def charge(self, job: Job[Any], cost_ns: int, top: Budget | None, *, ended: bool) -> None:
        """Count a time slice against a job, and against the groups round it that are in `top`."""

    def charge_groups(self, group: Budget, cost_ns: int, top: Budget | None) -> None:
        """Count a share's call against the groups round it, if they have jobs as well."""

    def weight_in(self, budget: Budget) -> int:
        """Return the sum of the weights that compete in a budget. It is 0 if no job does."""

    def holds(self, member: Job[Any] | Budget) -> bool:
        """Whether a member competes."""

    def in_debt(self, job: Job[Any]) -> bool:
        """Whether a job, or a group round it, is more than a time slice ahead of its fair time."""

    def standing(self, budgets: list[Budget], jobs: list[Job[Any]]) -> Standing:
        """Return where these stand, so that a saved game goes on exactly."""

    def resume(self, standing: Standing, budgets: list[Budget], jobs: list[Job[Any]]) -> None:
        """Put members that were added where they stood. Another rule's standing is ignored."""


class Sizes:
    """What the latest jobs of one function took, from start to end."""

    __slots__ = ("_total_ns", "latest", "longest_ns", "mean_ns")

    def __init__(self) -> None:
        self.latest: deque[int] = deque()
        self.mean_ns = self.longest_ns = self._total_ns = 0

    def add(self, size_ns: int) -> None:
        """Remember the size of a job that has ended."""
        latest = self.latest
        latest.append(size_ns)
        forgotten_ns = latest.popleft() if len(latest) > _REMEMBERED else 0
        self._total_ns += size_ns - forgotten_ns
        self.mean_ns = self._total_ns // len(latest)
        if size_ns >= self.longest_ns:
            self.longest_ns = size_ns
        elif forgotten_ns == self.longest_ns:
            self.longest_ns = max(latest)


class _Place(Queued):
    """Where a job or a group stands in the queue of the budget that holds it.

    A *run* is the time slices that it has had since it last went back in that queue.
    """

    NUMBERS = ("_serial", "end", "guess_ns", "inherited", "least_ns", "run_ns", "start", "used_ns")
    __slots__ = (*NUMBERS, "above", "member", "sizes", "weight")

    def __init__(self, member: Any, above: _Level | None, sizes: Sizes) -> None:
        self.member, self.above = member, above
        self.weight: int = member._weight
        self._serial, self._entry = member._serial, None
        self.start = 0  # the virtual time at which its run begins
        self.end = 0  # and at which it is expected to end: the lowest is first
        self.run_ns = 0
        # Only for jobs:
        self.sizes = sizes  # of its function
        self.used_ns = 0  # in all of its runs
        self.guess_ns = 0  # the size that `end` rests on, or 0 if none is known
        self.least_ns = 0  # the least guess, since it has replaced a job that was unusually long
        self.inherited = 0  # 1 from taking another job's place until it is added

    def virtual(self, ns: int) -> int:
        return ns * SCALE // self.weight

    def usual_ns(self) -> int:
        """Sizes vary, so a job may be a quarter longer than any before it and still be usual."""
        return max(self.least_ns, self.sizes.longest_ns * 5 // 4)

    def __lt__(self, other: object) -> bool:
        return False  # after a rollback, a new place can tie with a stale one


class _Level(_Place):
    """A budget's own queue, and its place in its parent's."""

    NUMBERS = (*_Place.NUMBERS, "now", "trial", "trial_round")  # type: ignore[assignment]
    __slots__ = ("busy", "heap", "now", "trial", "trial_round")

    def __init__(self, budget: Budget, above: _Level | None) -> None:
        super().__init__(budget, above, Sizes())
        self.heap: LazyHeap[_Place] = LazyHeap()
        self.busy = 0  # the sum of the weights in the heap
        self.now = 0  # the virtual time that each would have had by now; a newcomer starts here
        self.trial = 1  # the time slices in the next run of an unusual job
        self.trial_round = 1  # each round doubles `trial` from 1 up to some length

    def advance(self, place: _Place, cost_ns: int) -> None:
        """Share out on paper the time that a member has just had."""
        now = self.now + cost_ns * SCALE // (self.busy + (0 if place._entry else place.weight))
        # As a burst drains, fewer jobs share the time, and `now` would pass the ends of those that
        # wait. It stops short of them, so that a much heavier newcomer still comes first.
        limit = place.end - place.guess_ns * (SCALE // _HEAVIER) // place.weight
        if self.now < limit:
            self.now = now if now < limit else limit

    def patience_ns(self) -> int:
        """Return the longest run. The more members wait, the more it is worth to finish one."""
        return max(SLICE_NS, (self.heap.size - 2) * _PATIENCE_NS)  # two members simply alternate

    def next_trial(self) -> None:
        """Go on in 1, 1, 2, 1, 1, 2, 4, ...: Luby's way to try every length, when none is known."""
        if self.trial >= min(self.trial_round & -self.trial_round, _LONGEST_TRIAL):
            self.trial_round, self.trial = self.trial_round + 1, 1
        else:
            self.trial *= 2


class FairQueue:
    """The rule at the top of this file. See `Queue` for what each method is for."""

    RULE = "ends first 1"
    forgives_stalls = True

    def __init__(self, *, timed_groups: bool = True) -> None:
        """Without `timed_groups`, a group competes even on ticks when it is not due."""
        self._timed_groups = timed_groups
        self._levels: dict[Budget, _Level] = {}
        self._sweep_at = 16
        self._sizes: dict[str, Sizes] = {}

    # Choosing

    def first(self, budget: Budget) -> Job[Any] | None:
        level = self._levels.get(budget)
        while level is not None and (place := level.heap.first()) is not None:
            if type(place) is _Level:
                level = place
            elif place.used_ns or place.sizes.mean_ns <= _HEAVIER * place.guess_ns:
                return place.member  # type: ignore[no-any-return]
            else:  # it has not begun, and its function has turned out far longer: guess again
                place.end += place.virtual(place.sizes.mean_ns - (place.guess_ns or SLICE_NS))
                place.guess_ns = place.sizes.mean_ns
                level.heap.move(place.end, place)
        return None

    def charge(self, job: Job[Any], cost_ns: int, top: Budget | None, *, ended: bool) -> None:
        place = job._place  # if the job has replaced itself, its successor pays
        place.used_ns += cost_ns
        if job._state == "done":
            place.sizes.add(place.used_ns)
        if ended and place.member is job and place.above is not None:
            place.above.advance(place, cost_ns)
            place = place.above  # only the groups round it are left to pay
        usual = not ended and place.used_ns < place.usual_ns()
        while (level := place.above) is not None and place.member is not top:
            place.run_ns += cost_ns
            level.advance(place, cost_ns)
            # Nothing says when an unusual job will end, so its runs try many lengths.
            tried = not usual and place.run_ns >= level.trial * SLICE_NS
            if ended or tried or place.run_ns >= level.patience_ns():
                self._send_back(place, level)
            place = level

    def _send_back(self, place: _Place, level: _Level) -> None:
        """End a run."""
        level.next_trial()
        place.start += place.virtual(place.run_ns)
        place.run_ns = 0
        self._expect(place, level)
        if place._entry is not None:
            level.heap.move(place.end, place)

    def _expect(self, place: _Place, level: _Level) -> None:
        """Work out when a member would end."""
        if type(place) is _Level:  # a group never ends, so it asks for one time slice after another
            place.end = place.start + place.virtual(SLICE_NS)
            return
        place.guess_ns = place.least_ns or place.sizes.mean_ns
        had_ns = place.used_ns - place.run_ns
        if had_ns < place.guess_ns or not had_ns:
            place.end = place.start + (place.guess_ns - had_ns or SLICE_NS) * SCALE // place.weight
            return
        # It has outrun the guess, so it is expected to need as much again. That has a bound, or a
        # job that has run for a minute would wait a minute behind a new one. The bound is divided
        # by the mean weight, so that it is the same virtual time for all.
        mean_weight = level.busy // level.heap.size if level.busy else place.weight
        furthest = min(_LONGEST_TRIAL * SLICE_NS, level.patience_ns()) * SCALE // mean_weight
        beyond = min(place.virtual(had_ns - place.guess_ns), furthest)
        place.end = place.start + place.virtual(place.guess_ns) + beyond

    def charge_groups(self, group: Budget, cost_ns: int, top: Budget | None) -> None:
        place = self._level(group)
        while (level := place.above) is not None and place.member is not top:
            if place._entry is not None:
                place.run_ns += cost_ns
                level.advance(place, cost_ns)
                self._send_back(place, level)
            place = level

    def sizes(self, kind: str) -> Sizes:
        """Return what is known of the jobs of a function."""
        if kind not in self._sizes:
            if len(self._sizes) >= _MOST_KINDS:
                self._sizes.clear()
            self._sizes[kind] = Sizes()
        return self._sizes[kind]

    # Coming and going

    def add(self, member: Job[Any] | Budget, *, idled: bool = True) -> None:
        place = self._find(member) or self._new_place(member)
        if place.inherited:
            place.inherited, idled = 0, False
        # A group competes as long as something in it does, so this may go up several levels.
        while (level := place.above) is not None and place._entry is None:
            if type(place) is _Level and not self._competes(place):
                return
            if idled:
                if place.run_ns:
                    place.start, place.run_ns = place.start + place.virtual(place.run_ns), 0
                if place.start < level.now:
                    place.start = level.now
                self._expect(place, level)
            level.heap.push(place.end, place)
            level.busy += place.weight
            place = level

    def _competes(self, group: _Level) -> bool:
        return group.busy > 0 and (group.member._open or not self._timed_groups)

    def remove(self, member: Job[Any] | Budget, *, for_now: bool = False) -> None:
        place = self._find(member)
        while place is not None and place._entry is not None:
            level = place.above
            assert level is not None
            level.heap.remove(place)
            level.busy -= place.weight
            place = None if level.busy else level

    def hand_over(self, old: Job[Any], new: Job[Any]) -> bool:
        place = old._place
        if place is None:  # it has not started
            return True
        self.remove(old)
        new._place, place.member, place.inherited, run_ns = place, new, 1, place.run_ns
        if old._kind != new._kind:
            place.least_ns, place.sizes = 0, self.sizes(new._kind)
        elif place.used_ns >= max(place.usual_ns(), 1):
            # The old job was unusually long, and still did not end. The new one is guessed to be
            # twice that: it waits longer for its run, and then has the time to end.
            place.least_ns = 2 * place.used_ns
        place.start += place.virtual(run_ns)
        place.run_ns = place.used_ns = 0
        self.reweigh(new)
        assert place.above is not None
        self._expect(place, place.above)
        if not place.least_ns:  # the run that was cut short is paid for by the job after it
            place.end -= place.virtual(run_ns)
        return True

    def reweigh(self, member: Job[Any] | Budget) -> None:
        place = self._find(member)
        if place is None or place.above is None or place.weight == member._weight:
            return
        level, before = place.above, place.weight
        # A debt stays as many seconds, or one run up at a low weight would outlast the change.
        place.weight = member._weight
        place.start = level.now + (place.start - level.now) * before // place.weight
        self._expect(place, level)
        if place._entry is not None:
            level.busy += place.weight - before
            level.heap.move(place.end, place)

    def _find(self, member: Any) -> _Place | None:
        place: _Place | None = self._levels.get(member) if member._is_group else member._place
        return place if place is not None and place.member is member else None

    def _new_place(self, member: Any) -> _Place:
        if member._is_group:
            return self._level(member)
        above = self._levels.get(member._parent) or self._level(member._parent)
        member._place = place = _Place(member, above, self.sizes(member._kind))
        return place

    def _level(self, budget: Budget) -> _Level:
        if (level := self._levels.get(budget)) is None:
            if len(self._levels) >= self._sweep_at:  # a game may make a group for each unit
                levels = self._levels.items()
                self._levels = {one: its for one, its in levels if its.busy or not one._cancelled}
                self._sweep_at = 2 * len(self._levels) + 16
            above = None if budget._parent is None else self._level(budget._parent)
            level = self._levels[budget] = _Level(budget, above)
        return level

    # Questions

    def weight_in(self, budget: Budget) -> int:
        level = self._levels.get(budget)
        return 0 if level is None else level.busy

    def holds(self, member: Job[Any] | Budget) -> bool:
        place = self._find(member)
        return place is not None and place._entry is not None

    def in_debt(self, job: Job[Any]) -> bool:
        place = self._find(job)
        while place is not None and place.above is not None:
            if place.start - place.above.now > place.virtual(SLICE_NS):
                return True
            place = place.above
        return False

    def used_ns(self, job: Job[Any]) -> int:
        """Return the time that a job has had."""
        place = self._find(job)
        return 0 if place is None else place.used_ns

    # Saved games

    def standing(self, budgets: list[Budget], jobs: list[Job[Any]]) -> Standing:
        levels = list(map(self._level, budgets))
        places = [self._find(job) if job._work.in_slack else None for job in jobs]
        return (
            self.RULE,
            tuple(place and attrgetter(*place.NUMBERS)(place) for place in levels + places),
            tuple(
                (kind, tuple(sizes.latest)) for kind, sizes in self._sizes.items() if sizes.latest
            ),
        )

    def resume(self, standing: Standing, budgets: list[Budget], jobs: list[Job[Any]]) -> None:
        if standing[0] != self.RULE:
            return
        _, rows, sizes = standing
        for member, numbers in zip([*budgets, *jobs], rows, strict=True):
            if numbers is not None:
                place = self._find(member) or self._new_place(member)
                for name, number in zip(place.NUMBERS, whole_numbers(numbers), strict=True):
                    setattr(place, name, number)
                if place._entry is not None and place.above is not None:
                    place.above.heap.move(place.end, place)
        for kind, latest in sizes:
            for size_ns in whole_numbers(latest):
                self.sizes(kind).add(max(0, size_ns))


def whole_numbers(numbers: Any) -> Any:
    """Return a row of a standing, which may come from a stranger's file."""
    if not all(type(number) is int and number.bit_length() < 256 for number in numbers):
        raise ValueError("a job's standing is impossible")
    return numbers
