"""The governor, which turns the timings of frames into a level of pressure. It reads no clock.

Its one measure is the load: what a tick costs, over what a tick may cost. Above 1 is overload.
"""

import math
from collections import deque
from dataclasses import dataclass

from evenframe._time.exact import NS
from evenframe._time.pressure import MAX_PRESSURE, SETTLING_TICKS

_FULL_FRAME = 0.95  # of its period; the rest absorbs jitter
_FULL_CLOCK = 0.85  # of real time, which ticks may fill when frames have no deadline
_FAIR_CLOCK = 0.5  # the same, when drawing alone misses the deadline
_SLOW_DRAWING, _QUICK_DRAWING = 0.92, 0.85  # of a period; two values, so that noise flips nothing

_WARM_UP_NS = 500_000_000  # first frames load things, and the pacer has yet to learn the display
_SUSTAINED_NS, _SUSTAINED_SAMPLES = 200_000_000, 4  # overload in half of twice this is no hitch
_REVIEW_NS, _REVIEW_SAMPLES = 750_000_000, 8
_LONGEST_SAMPLE_NS = 100_000_000  # so that a stall does not pass for a long observation
_LIGHT_SAMPLE_NS = 125_000_000  # between samples, while no frame is even half full
_MOST_SAMPLES = 512  # bounds both histories, whatever the rates

_LEAST_FALL, _MOST_FALL = 0.02, 0.12  # that counts as a change; it doubles with each failed try
_ALIKE = 1.15  # loads within this factor may be the same
_TRIAL_NS = 5_000_000_000  # a lower level that lasts no longer than this was a failed try
_DOUBT_NS, _BACK_OFF = 10_000_000_000, 8


Timings = tuple[int | None, int, int, int, int, int]
"""Of one frame: the time that it may take, if it has a deadline; its work, without jobs and waits;
the part of that which was ticks; how many; the real time between ticks; and its whole length."""


@dataclass
class _Evidence:
    """Why the level was raised: the load before, and what that became."""

    levels: int
    before: float
    after: float | None = None


class Governor:
    """Raises `level` under sustained overload, and lowers it when there is reason to.

    It cannot see how much of the load can be shed, so only trying a lower level tells whether that
    fits. To try on a timer would oscillate. It tries when the load has fallen by enough.
    """

    def __init__(self) -> None:
        self.level = 0
        """From 0, no pressure, to 4. Each level doubles the periods of what may be shed."""
        self._drawing_ns: deque[int] = deque(maxlen=5)
        self._ticks: deque[int] = deque(maxlen=24)  # of the last frames that had any
        self._drawing_is_slow = False
        self._was_light = False  # every frame since the last with a tick, and that one too
        self._unsampled_ns = self._skipped_ns = 0
        self._warm_up_ns = _WARM_UP_NS
        self._ticks_to_wait = 0
        self._recent: deque[tuple[float, int]] = deque()
        self._recent_ns = 0
        self._loads: list[float] = []
        self._loads_ns = 0
        self._calm = math.inf  # the load when there was last no pressure
        self._evidence: _Evidence | None = None
        self._age_ns = 0  # of this level
        self._trying = False
        self._failed_tries = 0

    def observe(self, timings: Timings) -> None:
        """Take the timings of a frame that was not paused."""
        period_ns, work_ns, tick_ns, ticks, tick_period_ns, elapsed_ns = timings
        skipped_ns = 0
        light = not self.level and 2 * work_ns < tick_period_ns and 2 * work_ns < (period_ns or NS)
        skips = light and self._was_light
        self._was_light = skips or (light and ticks > 0)
        if skips:
            skipped_ns = self._skipped_ns + elapsed_ns
            if skipped_ns < _LIGHT_SAMPLE_NS or not ticks:
                self._skipped_ns = skipped_ns
                return
            skipped_ns = min(self._skipped_ns, _LIGHT_SAMPLE_NS)
            self._skipped_ns = 0
        self._drawing_ns.append(max(0, work_ns - tick_ns))
        self._unsampled_ns += elapsed_ns
        if not ticks:
            return
        self._ticks.append(ticks)
        span_ns, self._unsampled_ns = min(self._unsampled_ns, _LONGEST_SAMPLE_NS) + skipped_ns, 0
        if self._warm_up_ns > 0:
            self._warm_up_ns -= span_ns
            return
        if self._ticks_to_wait > 0:
            self._ticks_to_wait -= ticks
            return
        load = tick_ns / ticks / max(1.0, self._allowance_ns(period_ns, max(1, tick_period_ns)))
        overload = self._sustained_overload(load, span_ns)
        if overload is not None and self.level < MAX_PRESSURE:
            self._raise(overload)
            return
        self._loads.append(load)
        self._loads_ns += span_ns
        count = len(self._loads)
        if count >= _MOST_SAMPLES or (count >= _REVIEW_SAMPLES and self._loads_ns >= _REVIEW_NS):
            self._age_ns += self._loads_ns
            loads, self._loads, self._loads_ns = sorted(self._loads), [], 0
            # The dearer ticks count, but hitches do not. The noise is about three standard errors.
            low, high = count // 4, count * 7 // 8
            noise = 2 * (loads[high - 1] - loads[low]) / math.sqrt(count)
            self._review(math.fsum(loads[low:high]) / (high - low), noise)

    def _allowance_ns(self, period_ns: int | None, tick_period_ns: int) -> float:
        """Return what one tick may cost."""
        if period_ns is None:
            return _FULL_CLOCK * tick_period_ns
        drawing_ns = sorted(self._drawing_ns)[(len(self._drawing_ns) - 1) // 2]
        limit = _QUICK_DRAWING if self._drawing_is_slow else _SLOW_DRAWING
        self._drawing_is_slow = drawing_ns >= limit * period_ns
        if self._drawing_is_slow:  # no loss of detail would put these frames on time
            return _FAIR_CLOCK * tick_period_ns
        # The fullest frames count, but not the rare double tick of 60 Hz on a 59.94 Hz display.
        ticks = max(1, math.ceil(period_ns / tick_period_ns - 0.05))
        ticks = min(ticks, max(self._ticks))  # a variable tick is alone in its frame at any rate
        return (_FULL_FRAME * period_ns - drawing_ns) / ticks

    def _sustained_overload(self, load: float, span_ns: int) -> float | None:
        """Add a sample, and return the size of the overload if it has lasted."""
        recent = self._recent
        recent.append((load, span_ns))
        self._recent_ns += span_ns
        while len(recent) > _MOST_SAMPLES or (
            len(recent) > 2 * _SUSTAINED_SAMPLES and self._recent_ns > 2 * _SUSTAINED_NS
        ):
            self._recent_ns -= recent.popleft()[1]
        if load <= 1:
            return None
        over = [sample for sample in recent if sample[0] > 1]
        lasted = sum(ns for _, ns in over) >= _SUSTAINED_NS or 2 * len(over) >= _MOST_SAMPLES
        if not lasted or len(over) < _SUSTAINED_SAMPLES:
            return None
        return sorted(load for load, _ in over)[(len(over) - 1) // 2]

    def _raise(self, load: float) -> None:
        # A level at best halves the load, so fewer levels than this cannot be enough.
        levels = min(math.ceil(math.log2(load)), MAX_PRESSURE - self.level)
        self._evidence = _Evidence(levels, load)
        self._failed_tries += self._trying
        self._move(levels)

    def _review(self, load: float, noise: float) -> None:
        """Lower the level if the one below may fit."""
        if self._trying and self._age_ns >= _TRIAL_NS:
            self._trying, self._failed_tries = False, 0
        if self.level == 0:
            self._calm = load if load <= 1 else self._calm
            return
        evidence = self._evidence
        if evidence is not None and evidence.after is None:
            evidence.after = load
        if load < 1 and (evidence is None or self._may_fit_below(load, noise, evidence)):
            self._evidence = None
            self._move(-1)

    def _may_fit_below(self, load: float, noise: float, evidence: _Evidence) -> bool:
        assert evidence.after is not None
        margin = min(max(_LEAST_FALL, noise) * 2.0 ** min(self._failed_tries, 3), _MOST_FALL)
        if 2 * (load + margin) < 1:  # it fits even if all of it doubles
            return True
        sheddable = (evidence.before - evidence.after) / (2**evidence.levels - 1)
        if sheddable > _ALIKE * evidence.after + margin:  # more went than shedding explains
            return True
        fall = evidence.after - load
        at_best = evidence.after + sheddable - 2 * fall
        if at_best < 1 and (fall > margin or at_best < 1 - 4 * margin):
            return True
        # An overload that ended just as the level rose looks like one that shedding cured. So ask
        # again, ever more rarely, and soonest if the load is no more than it was in calm times.
        doubts = min(self._failed_tries, 2) + (load > _ALIKE * self._calm)
        return bool(self._age_ns >= _DOUBT_NS * _BACK_OFF**doubts)

    def _move(self, levels: int) -> None:
        self.level += levels
        self._trying = levels < 0
        self._ticks_to_wait = SETTLING_TICKS
        self._recent.clear()
        self._loads.clear()
        self._recent_ns = self._loads_ns = self._age_ns = 0
