"""The levels of detail, and who stands on which: bounds, hysteresis and caps."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evenframe import _checks as checks
from evenframe._state.hooks import Hooks
from evenframe._state.record import derived, state
from evenframe.crowd import _arguments
from evenframe.crowd._undoable import Array, Undoable

_MOST_LEVELS = 32
UNSCORED = 0
"""A standing is this, or a level's position plus one, or `Ladder.exempt`."""


@dataclass(frozen=True, kw_only=True)
class Level:
    """One level of detail. List them from the finest to the coarsest.

    >>> levels = [Level(ticks=1, below=20, cap=100, sheds=False), Level(ticks=8)]

    Attributes:
        ticks: The period on this level, from 1 to 4,096 whole ticks.
        below: It is for scores below this. The last level has no bound, and takes all the rest.
        cap: The most that it holds. The lowest scores win, and the others go to the next level.
        sheds: Whether its period doubles with each level of `loop.pressure`.
    """

    ticks: int
    below: float | None = None
    cap: int | None = None
    sheds: bool = True

    def __post_init__(self) -> None:
        _arguments.period(self.ticks)
        if self.below is not None:
            checks.number("below", self.below, hint="leave it out for no bound")
        if self.cap is not None:
            checks.whole("cap", self.cap, least=1, hint="leave it out for no cap")
        checks.flag("sheds", self.sheds)


def checked(levels: Iterable[Level]) -> tuple[Level, ...]:
    """Return levels that make sense together."""
    if not isinstance(levels, list | tuple) or not all(isinstance(x, Level) for x in levels):
        hint = "write [Level(ticks=1, below=20), Level(ticks=8)]"
        raise TypeError(checks.complaint("levels", levels, "a list of Level", hint))
    if not 1 <= len(levels) <= _MOST_LEVELS:
        raise ValueError(f"levels must hold 1 to {_MOST_LEVELS} levels, not {len(levels)}")
    if levels[-1].below is not None or levels[-1].cap is not None:
        raise ValueError(
            f"the last of the levels takes all the rest, so it cannot be {levels[-1]}: "
            "add one with only ticks= after it"
        )
    for finer, coarser in pairwise(levels):
        if finer.below is None and finer.cap is None:
            raise ValueError(f"levels has {finer}, which leaves none for the next: give it below=")
        if coarser.ticks < finer.ticks or _bound(coarser) < _bound(finer):
            raise ValueError(
                f"levels must go from fine to coarse, but {coarser} follows {finer}: "
                "neither ticks nor below may fall"
            )
    return tuple(levels)


def _bound(level: Level) -> float:
    return np.inf if level.below is None else float(level.below)


class Ladder(Undoable):
    """The standing and the last score of each place. It knows neither tasks nor crowds."""

    standings: Array = state("standings")
    _scores: Array = state("scores")
    # The places on each level that has a cap. It may also list some that have left since.
    _holders: dict[int, Array] = state("holders")
    _hysteresis: float = state("hysteresis")
    exempt: int = derived()
    _levels: tuple[Level, ...] = derived()
    _inner: list[float] = derived()  # the bounds within which levels are earned,
    _outer: list[float] = derived()  # and those within which they are kept

    def __init__(self, hooks: Hooks, levels: tuple[Level, ...], hysteresis: float) -> None:
        super().__init__(hooks)
        self.standings, self._scores = np.zeros(0, np.int8), np.zeros(0)
        self.exempt, self._levels, self._hysteresis = len(levels) + 1, levels, hysteresis
        self._inner = [_bound(level) for level in levels if level.below is not None]
        self._outer = [bound + hysteresis * abs(bound) for bound in self._inner]
        self._holders = {
            standing: np.zeros(0, np.intp)
            for standing, level in enumerate(levels, 1)
            if level.cap is not None
        }

    def reserve(self, size: int) -> None:
        """Allow for places below `size`."""
        self._grow(size, "standings", "_scores")

    def mark(self, places: Array, standing: int) -> None:
        """Make places exempt or unscored."""
        self._put(self.standings, places, standing)

    def judge(self, places: Array, scores: Array) -> Array:
        """Take new scores for distinct places. Return the other places that lost their level."""
        before = self.standings.take(places)
        held = np.where(before == UNSCORED, np.int8(len(self._levels)), before)
        # Within its bound a level is earned, and within the margin beyond that it is kept.
        standings = np.clip(held, _first(self._outer, scores), _first(self._inner, scores))
        self._put(self.standings, places, standings)
        if not self._holders:
            return places[:0]
        self._put(self._scores, places, scores)
        return self._apply_caps(places, standings)

    def _apply_caps(self, places: Array, standings: Array) -> Array:
        losers, displaced = places[:0], [places[:0]]
        for standing, level in enumerate(self._levels, 1):
            if level.cap is None:
                losers = places[:0]
                continue
            holders = self._holders[standing]
            holders = holders[self.standings.take(holders) == standing]
            rivals = np.concatenate([holders, places[standings == standing], losers])
            rivals, losers = _arguments.distinct(rivals), places[:0]
            if len(rivals) > level.cap:
                scores = self._scores.take(rivals)
                holding = rivals.searchsorted(holders)
                margin = 1 + self._hysteresis  # by which a holder must be beaten
                scores[holding] *= np.where(scores[holding] < 0, margin, 1 / margin)
                wins = _lowest(scores, level.cap, holding)
                rivals, losers = rivals[wins], rivals[~wins]
                self._put(self.standings, losers, standing + 1)
                displaced.append(losers)
            self._set("_holders", {**self._holders, standing: rivals})
        return np.concatenate(displaced)


def _first(bounds: list[float], scores: Array) -> Array:
    """Return the standing of the first level whose bound is above each score."""
    standings = np.ones(len(scores), np.int8)
    for bound in bounds:
        standings += scores >= bound
    return standings


def _lowest(scores: Array, count: int, holding: Array) -> Array:
    """Mark the lowest scores. Ties go to holders, then by position, alike on every machine."""
    last = np.partition(scores, count - 1)[count - 1]
    wins: Array = scores < last
    tied = scores == last
    first = holding[tied[holding]]
    tied[first] = False
    wins[np.concatenate([first, tied.nonzero()[0]])[: count - np.count_nonzero(wins)]] = True
    return wins
