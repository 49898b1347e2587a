"""`Detail`: staggered rescoring, and shedding under pressure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evenframe import _checks as checks
from evenframe._checks import check_callback, name_of
from evenframe._state.record import derived, state
from evenframe._tasks.scope import Scope
from evenframe._tasks.task import Task
from evenframe._time.pressure import SETTLING_TICKS
from evenframe.crowd import Crowd, _arguments
from evenframe.crowd._undoable import Array, Undoable
from evenframe.lod._levels import UNSCORED, Ladder, Level, checked
from evenframe.lod._subjects import FORGOTTEN, Members, Tasks

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_SHEDDING_TICKS = SETTLING_TICKS - 1  # a new period acts from the next tick


class Detail(Undoable):
    """Sets the periods of a crowd's members, or of tasks, from their scores.

    A lower score means more detail. Each keeps its own period until it is first scored, which for
    a newcomer may be in the next sweep. Under `loop.pressure` the periods of the levels that shed
    are doubled, once for each level of pressure. Nobody loses time by this, since `dt` adds up.

    >>> from evenframe import Schedule
    >>> schedule = Schedule()
    >>> guard = {"distance": 75}
    >>> task = schedule.every(print)
    >>> levels = [Level(ticks=1, below=50), Level(ticks=8)]
    >>> detail = Detail(schedule, lambda who: who["distance"], levels)
    >>> detail.add(task, guard)
    >>> detail.rescore()
    >>> task.period
    8

    Args:
        target: A crowd, whose members it then looks after; or a schedule or group, to `add` tasks.
        score: For a crowd, `score(indices)` returns an array. For tasks, `score(subject)` returns
            a number. It must read the simulation only, and change nothing.
        levels: From the finest to the coarsest, 32 at most.
        hysteresis: A level is kept until the score is beyond its bound by this fraction, and a
            place under a cap until a rival is better by as much. So nobody flickers at a border.
        ticks: A sweep scores everyone in this many ticks, a share on each. The default is a
            quarter of a second at 60 Hz, about as soon as a player can react.
    """

    _task: Task = state("task")
    _score: Callable[[Any], Any] = state("score")
    _levels: tuple[Level, ...] = state("levels")
    _ticks: int = state("ticks")
    _pressure: int = state("pressure", default=0)
    # Each sweep is its next turn, and the number of places that it began with.
    _scoring: tuple[int, int] = state("scoring")
    _shedding: tuple[int, int] = state("shedding")
    _ladder: Ladder = derived()
    _subjects: Members | Tasks = derived()

    def __init__(
        self,
        target: Crowd | Scope,
        score: Callable[[Any], Any],
        levels: Sequence[Level],
        *,
        hysteresis: float = 0.1,
        ticks: int = 15,
    ) -> None:
        if not isinstance(target, Crowd | Scope):
            raise TypeError(checks.complaint("target", target, "a crowd, a schedule or a group"))
        scope = target._scope if isinstance(target, Crowd) else target
        if scope._table.unit != "tick":
            raise ValueError("target must run on ticks, not frames: use loop.schedule")
        if scope._parallel is not None:
            raise ValueError(
                f"target is in group {scope._parallel._path()!r}, whose tasks run side by side and "
                "may change no period: give the Detail the schedule and add() the same tasks, or "
                "give the crowd itself the executor="
            )
        checks.function("score", score)
        check_callback(score, "indices" if isinstance(target, Crowd) else "subject")
        self._levels = checked(levels)
        margin = float(checks.number("hysteresis", hysteresis, least=0))
        self._ticks = _arguments.period(ticks)
        if isinstance(target, Crowd) and target._on_remove is not None:
            raise ValueError(f"target {target!r} has a Detail already: cancel() that one first")
        # After the game's own part of the tick, so that scores are fresh when they act.
        self._task = scope.every(self._run, stage="after", name=f"detail {name_of(score)}")
        super().__init__(scope._hooks)
        self._score = score
        self._ladder = Ladder(self._hooks, self._levels, margin)
        if isinstance(target, Crowd):
            self._subjects = Members(target)
            target._set("_on_remove", self._forget)
        else:
            self._subjects = Tasks(self._task, self._forget)
        self._scoring, self._shedding = (self._ticks, 0), (_SHEDDING_TICKS, 0)

    @property
    def counts(self) -> list[int]:
        """How many stand on each level. The exempt count as on the first, and no cap holds them."""
        counts = np.bincount(self._ladder.standings, minlength=self._ladder.exempt + 1).tolist()
        return [counts[1] + counts[-1], *counts[2:-1]]

    def add(self, task: Task, subject: Any = None) -> None:
        """Look after a task until it ends. It is scored by `score(subject)`, or `score(task)`."""
        tasks = self._tasks("add")
        tasks.check(task)
        self._before_change()
        self._ladder.reserve(tasks.add(task, task if subject is None else subject) + 1)

    def remove(self, task: Task | Sequence[Task]) -> None:
        """Stop looking after tasks. Each keeps its level's period, as without pressure."""
        tasks = self._tasks("remove")
        if not isinstance(task, Task | list | tuple):
            raise TypeError(checks.complaint("task", task, "a Task"))
        places = _arguments.distinct(tasks.find(task))
        places = places[places != FORGOTTEN]
        self._hooks.check_change()
        self._apply(places, 0)
        for place in places.tolist():
            tasks.remove(place)

    def exempt(self, who: Task | Sequence[Task] | ArrayLike, exempt: bool = True) -> None:
        """Hold tasks or members at the first level's period, whatever their score or the pressure.

        It acts from the next tick. With `False` they are scored again, within `ticks`.
        """
        exempt = checks.flag("exempt", exempt)
        places, ladder = self._find(who), self._ladder
        places = places[places != FORGOTTEN]
        self._before_change()
        if exempt:
            ladder.mark(places, ladder.exempt)
            self._apply(places, self._pressure)
        else:
            ladder.mark(places[ladder.standings[places] == ladder.exempt], UNSCORED)

    def level_of(self, who: Task | Sequence[Task] | ArrayLike) -> Any:
        """Return the position in `levels` of one, or an array for several. -1 until scored."""
        places = self._find(who)
        standings, known = np.full(len(places), UNSCORED, np.intp), places != FORGOTTEN
        standings[known] = self._ladder.standings[places[known]]
        positions = np.where(standings == self._ladder.exempt, 0, standings - 1)
        return int(positions[0]) if isinstance(who, Task | int | np.integer) else positions

    def rescore(self) -> None:
        """Score everyone now, as after loading or a teleport. It costs `ticks` ticks' scoring."""
        self._before_change()
        self._ladder.reserve(self._subjects.size)
        self._judge(self._subjects.present(0, self._subjects.size))
        if isinstance(self._subjects, Members):  # so that loading pays, and not the first frame
            self._subjects.crowd._apply_changes(early=True)

    def cancel(self) -> None:
        """Stop scoring. Everyone keeps its level's period, as without pressure."""
        subjects = self._subjects
        self._hooks.check_change()
        self._task.cancel()
        if isinstance(subjects, Members):
            if subjects.crowd._on_remove != self._forget:
                return
            subjects.crowd._set("_on_remove", None)
            if subjects.crowd._task.done:
                return
        self._ladder.reserve(subjects.size)
        places = subjects.present(0, subjects.size)
        self._apply(places, 0)
        self._ladder.mark(places, UNSCORED)

    def _tasks(self, method: str) -> Tasks:
        if not isinstance(self._subjects, Tasks):
            raise TypeError(f"a crowd's Detail follows its members: call crowd.{method}() instead")
        return self._subjects

    def _find(self, who: Any) -> Array:
        places = self._subjects.find(who)
        self._ladder.reserve(self._subjects.size)
        return places

    def _before_change(self) -> None:
        if self._task.done:
            raise RuntimeError(f"{self._task.name!r} was cancelled: make a new Detail")
        self._hooks.check_change()

    def _forget(self, places: Array) -> None:
        self._ladder.mark(places[places < len(self._ladder.standings)], UNSCORED)

    def _run(self, dt: float) -> None:
        subjects = self._subjects
        if isinstance(subjects, Members) and subjects.crowd._task.done:
            self.cancel()
            return
        self._ladder.reserve(subjects.size)
        if self._hooks.pressure != self._pressure:
            self._set("_pressure", self._hooks.pressure)
            self._set("_shedding", (0, subjects.size))
        if self._shedding[0] < _SHEDDING_TICKS:
            self._apply(self._next_share("_shedding", _SHEDDING_TICKS), self._pressure)
        if self._scoring[0] == self._ticks:
            self._set("_scoring", (0, subjects.size))
        self._judge(self._next_share("_scoring", self._ticks))

    def _next_share(self, sweep: str, turns: int) -> Array:
        turn, size = getattr(self, sweep)
        self._set(sweep, (turn + 1, size))
        return self._subjects.present(-(-size * turn // turns), -(-size * (turn + 1) // turns))

    def _judge(self, places: Array) -> None:
        ladder = self._ladder
        places = places[ladder.standings.take(places) != ladder.exempt]
        if not len(places):
            return
        with self._hooks.refusing("a score function may only read: make changes in a task"):
            scores, error = self._subjects.scores(self._score, places)
        unknown = np.isnan(scores)
        broken = places[unknown]
        if len(broken):  # the others are still judged
            places, scores = places[~unknown], scores[~unknown]
        displaced = ladder.judge(places, scores)
        self._apply(places, self._pressure)
        self._apply(displaced, self._pressure)
        if error is not None:
            raise error
        if len(broken):
            who = self._subjects.describe(int(broken[0]))
            raise ValueError(f"the score of {who} is NaN: return math.inf for the least detail")

    def _apply(self, places: Array, pressure: int) -> None:
        """Give places the periods that their standings call for."""
        places = places[self._ladder.standings.take(places) != UNSCORED]
        if not len(places):
            return
        levels = self._levels
        calm = np.array([0, *(level.ticks for level in levels), levels[0].ticks], np.intp)
        sheds = np.array([False, *(level.sheds for level in levels), False])
        periods = np.minimum(calm << pressure * sheds, _arguments.LONGEST_PERIOD)
        standings = self._ladder.standings.take(places)
        self._subjects.apply(places, periods.take(standings), (periods != calm).take(standings))
