"""Finding out, from timings alone, whether some code waits for a display.

Code that is merely slow ends later when it starts later. Code that waits for a display ends on
the display's grid whenever it starts. Where the starts are too regular to tell the two apart,
one is put off a little: a nudge.
"""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

from evenframe._time.exact import NS

SHORTEST_REFRESH_NS = NS // 540
LONGEST_USUAL_REFRESH_NS = NS // 49
_LONGEST_REFRESH_NS = NS // 4  # several refreshes of a low cap look like one at first
CHEAP_NS = 400_000  # what returns sooner than this does no harm, whether it blocks or not
_USUAL_RATES = (50, 60, 70, 72, 75, 85, 90, 100, 120, 144, 165, 170, 175, 180, 240, 360)

_WINDOW = 8  # frames that are judged together
_CONFIRMED = 3 * _WINDOW
_LEAST_EVIDENCE_NS = 90_000  # costs that differ by less may only be noise
_FIRST_NUDGE_NS = 800_000
_NUDGED = (3, 5, 6)  # places in a window; uneven, so that no rhythm of the game's imitates them


class Sighting(NamedTuple):
    """A display as first seen. Its period may still be several refreshes."""

    period_ns: float
    jitter_ns: float
    last_ns: int
    least_cost_ns: int


def is_usual_refresh(period_ns: float) -> bool:
    """Whether a time is within 1% of the refresh of a common display."""
    return SHORTEST_REFRESH_NS < period_ns < LONGEST_USUAL_REFRESH_NS and any(
        abs(period_ns * rate - NS) < NS // 100 for rate in _USUAL_RATES
    )


class Detector:
    """Watches one stretch of each frame: `present`, or else the game's own code."""

    def __init__(self) -> None:
        self.nudge_ns = 0
        """How long to put off the next start."""
        self.idle = True
        """Whether it has no use for a stretch that is cheap."""
        self._seen: list[tuple[int, int]] = []
        self._promising: list[tuple[int, int]] = []
        self._size_ns = 0  # of this window's nudges; 0 while only watching
        self._cleared_ns: int | None = None  # a cost that a nudge has shown to be real work
        self._rest = 0
        self._tries = 0

    def see(self, start_ns: int, end_ns: int, *, suspect: bool) -> Sighting | None:
        """Take one frame's stretch, and return the display if it is now plain.

        Only a `suspect` stretch, or a long one that hardly varies, is worth disturbing a frame for.
        """
        seen, cost_ns = self._seen, end_ns - start_ns
        nudged, self.nudge_ns = self.nudge_ns, 0
        if cost_ns < CHEAP_NS and self.idle:
            return None
        self.idle = False
        seen.append((start_ns, end_ns))
        if nudged and abs(cost_ns - (seen[-2][1] - seen[-2][0])) < nudged // 8 and self._steady():
            self._cleared_ns, self._size_ns = cost_ns, 0
        if len(seen) == _NUDGED[0] and (suspect or self._too_regular()):
            self._plan_nudges()
        if len(seen) in _NUDGED:
            self.nudge_ns = min(self._size_ns, cost_ns // 2)
        if len(seen) < _WINDOW:
            return None
        self._promising += seen
        seen.clear()
        self._rest -= 1
        if self._size_ns:  # too noisy to tell: try harder, and ever more rarely
            self._tries += 1
            self._rest, self._size_ns = 4 ** min(self._tries, 5), 0
        return self._judge()

    def _judge(self) -> Sighting | None:
        """A few ends fit some grid by chance, so an odd or loose one must hold for longer."""
        sighting = _fit(self._promising)
        if sighting is not None and len(self._promising) < _CONFIRMED:
            period_ns = sighting.period_ns
            if not is_usual_refresh(period_ns) or sighting.jitter_ns > period_ns / 200:
                return None
        self._promising, self.idle = [], True
        return sighting

    def _too_regular(self) -> bool:
        # Costs that do not vary at all come from a test's clock, whose frames should stay exact.
        costs = [end - start for start, end in self._seen]
        spread_ns = max(costs) - min(costs)
        return min(costs) > 10 * CHEAP_NS and 1000 < spread_ns < CHEAP_NS // 2

    def _steady(self) -> bool:
        """Whether the cost varies so little that a nudge would have shown."""
        costs = [end - start for start, end in self._seen][1:]
        return max(costs) - min(costs) < self._size_ns // 4

    def _plan_nudges(self) -> None:
        """Nudge in this window, unless this cost is known to be work or a try has just failed."""
        cost_ns = min(end - start for start, end in self._seen[1:])
        cleared_ns = self._cleared_ns
        if cleared_ns is not None and abs(cost_ns - cleared_ns) < max(cleared_ns // 8, CHEAP_NS):
            return
        if self._rest <= 0 and cost_ns >= CHEAP_NS:
            self._size_ns = min(_FIRST_NUDGE_NS << min(self._tries, 2), cost_ns // 2)


def _fit(seen: list[tuple[int, int]]) -> Sighting | None:
    """Return the grid that fits the ends best, if they keep to it far better than the starts."""
    costs = [end - start for start, end in seen]
    ends = [end - seen[0][1] for _, end in seen]
    gaps = [later - sooner for sooner, later in pairwise(ends)]
    if max(costs) - min(costs) < _LEAST_EVIDENCE_NS or min(gaps) > _LONGEST_REFRESH_NS:
        return None
    starts = [end - cost for end, cost in zip(ends, costs, strict=True)]
    shortest_ns = min(gaps)
    # Ends that are evenly spaced fit their own spacing best, so nothing finer need be tried.
    finest = 1 if max(gaps) - shortest_ns < SHORTEST_REFRESH_NS // 2 else 16
    grids = [
        [0, *accumulate(round(gap * parts / shortest_ns) for gap in gaps)]
        for parts in range(1, min(shortest_ns // SHORTEST_REFRESH_NS, finest) + 1)
    ]
    if not grids:
        return None
    counts = min(grids, key=lambda counts: (_scatter(ends, counts) + 1000) * counts[-1])
    period_ns, jitter_ns = ends[-1] / counts[-1], _scatter(ends, counts)
    # Two costs, as with and without a tick, fit one of so many fine grids by chance.
    apart = sum(more - less > _LEAST_EVIDENCE_NS for less, more in pairwise(sorted(costs)))
    if apart == 1 and finest > 1:
        return None
    # Costs that differ by whole periods, or that only creep, prove nothing.
    phases = [(cost - costs[0] + period_ns / 2) % period_ns for cost in costs]
    evidence_ns = min(max(phases) - min(phases), _scatter(starts, counts))
    if jitter_ns > period_ns / 8 or evidence_ns <= max(3 * jitter_ns, _LEAST_EVIDENCE_NS):
        return None
    # A hitch or two may end on the grid by chance. It takes as many odd costs as nudges give.
    usual_ns = sorted(costs)[len(costs) // 2]
    odd = sum(abs(math.remainder(cost - usual_ns, period_ns)) > jitter_ns + 1000 for cost in costs)
    if odd < len(_NUDGED):
        return None
    return Sighting(period_ns, jitter_ns / 3, seen[-1][1], min(costs))


def _scatter(times: list[int], counts: list[int]) -> float:
    """Return the width of the band around a straight line that some times lie in."""
    slope = (times[-1] - times[0]) / counts[-1]
    offsets = [time - slope * count for time, count in zip(times, counts, strict=True)]
    return max(offsets) - min(offsets)
