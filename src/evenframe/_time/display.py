"""Following a display that has been found: its refreshes, and how early to be ready for one."""

import math
from fractions import Fraction

from evenframe._time.exact import times_up
from evenframe._time.vsync import (
    LONGEST_USUAL_REFRESH_NS,
    SHORTEST_REFRESH_NS,
    Sighting,
    is_usual_refresh,
)

_PROBE_EVERY = 240  # frames
# Frames with no miss after which the margin is tried smaller. The wait grows when that fails.
_FIRST_PATIENCE, _MOST_PATIENCE = 600, 40_000
_MOST_STRIKES = 3  # frames in a row that end between refreshes: the display is not what we thought
_MOST_MISSES = 30  # refreshes in a row that were missed in spite of notice: it has halved its rate


class Display:
    """Predicts refreshes from the ends of the stretch that blocks.

    That stretch is `present`, or with `in_body` the game's own code, where the flip cannot be
    told from the work before it. Either way it must start `margin_ns` before a refresh.
    """

    def __init__(self, sighting: Sighting, *, in_body: bool) -> None:
        self.in_body = in_body
        self.period_ns = sighting.period_ns
        self.last_ns = sighting.last_ns
        """The latest refresh that a frame was shown on."""
        self.target_ns: int | None = None
        """The refresh that the next picture is meant for."""
        self.margin_ns = 0
        """How long before the target jobs must stop."""
        self.release_ns: int | None = None
        """The time to wait for before presenting, if other refreshes come first."""
        self.frame_ns = round(self.period_ns)
        """The mean time between pictures."""
        self.late_ns = 0
        self.blocked_ns = 0
        self._jitter_ns = sighting.jitter_ns
        self._followed = 8  # refreshes that the period rests on
        self._credit = 0.0  # the part of a refresh that pictures are ahead of the cap
        self._cap: tuple[Fraction | None, int] = None, 0  # and rounded up, as a Fraction is slow
        self._strikes = self._misses = 0
        self._margin_ns = float(sighting.least_cost_ns) if in_body else 0.0
        self._needs_ns = 0.0  # a notice that proved too short
        self._patience = self._calm_for = _FIRST_PATIENCE
        self._shrunk = False  # the margin has been tried smaller since it last grew
        # A probe is a frame without jobs. It shows a display that is faster than believed,
        # which jobs that fill every frame would hide for ever.
        self._probe_in = 0
        self._probes = True

    def aim(self, cap: Fraction | None, not_before_ns: int | None, *, low_latency: bool) -> int:
        """Choose the refresh for the next picture, given the cap's period, and return its time."""
        if cap is not self._cap[0]:
            self._cap = cap, 0 if cap is None else times_up(1, cap)
        period_ns, cap_ns = self.period_ns, self._cap[1]
        # A probe starts early, which is not worth its delay if the cap allows no more frames.
        capped = 0.995 * period_ns < cap_ns and period_ns < LONGEST_USUAL_REFRESH_NS
        self._probes = not (low_latency and capped)
        ratio = max(1.0, cap_ns / period_ns)
        if abs(ratio / round(ratio) - 1) < 0.005:  # a cap of 60 means every refresh of 60.05 Hz
            ratio, self._credit = round(ratio), 0.0
        count = max(1, round(self._credit + ratio))
        self._credit += ratio - count
        if not_before_ns is not None:
            needed = math.ceil((not_before_ns - self.last_ns) / period_ns - 0.02)
            if needed > count:
                count, self._credit = needed, 0.0
        self.frame_ns = round(ratio * period_ns)
        self.target_ns = self.last_ns + round(count * period_ns)
        margin_ns = self._margin()
        self.margin_ns = math.ceil(count * period_ns) if self._probe_in <= 0 else round(margin_ns)
        early_ns = round(max(0.85 * period_ns, margin_ns))
        self.release_ns = None if count == 1 else self.target_ns - early_ns
        return self.target_ns

    def see(self, start_ns: int, end_ns: int) -> bool:
        """Take the stretch that should have blocked. Return whether the display still holds."""
        target_ns, self.target_ns = self.target_ns, None
        if target_ns is None:
            target_ns = self.last_ns + round(self.period_ns)
        cost_ns, probed = end_ns - start_ns, self._probe_in <= 0
        self._probe_in = _PROBE_EVERY if probed else self._probe_in - self._probes
        if probed:
            self._subdivide(cost_ns, end_ns - self.last_ns)
        period_ns = self.period_ns
        count = round((end_ns - self.last_ns) / period_ns)
        error_ns = end_ns - self.last_ns - count * period_ns
        on_grid = count > 0 and abs(error_ns) <= self._tolerance()
        missed = end_ns - target_ns > period_ns / 2
        self.late_ns = end_ns - target_ns if missed else 0
        if self.in_body:
            work_ns = cost_ns if missed else min(self._margin(), period_ns / 2)
        else:
            work_ns = max(self._needs_ns, cost_ns - period_ns)
        self.blocked_ns = max(0, cost_ns - round(work_ns))
        if not on_grid:
            self.last_ns += round(count * period_ns)
            self._strikes += 1
            return self._strikes < _MOST_STRIKES and end_ns > target_ns - period_ns / 4
        self._strikes = 0
        self._follow(count, error_ns)
        notice_ns = target_ns - start_ns
        self._misses = self._misses + 1 if missed and notice_ns > 0 else 0
        if not missed:
            if notice_ns <= self.margin_ns + period_ns / 8 and not probed:
                self._relax()
        elif self._misses > 1 or (self._misses and self._was_close(notice_ns, end_ns - target_ns)):
            self._back_off(notice_ns)
        return self._misses < _MOST_MISSES

    def _was_close(self, notice_ns: int, late_ns: int) -> bool:
        """Whether jobs may be to blame for a miss, and not a hitch."""
        return late_ns < 1.5 * self.period_ns and notice_ns < self._margin() + self.period_ns / 4

    def _tolerance(self) -> float:
        """Return how far from a refresh a frame may end, and still count as shown on it."""
        return min(self.period_ns / 50 + 4 * self._jitter_ns, self.period_ns / 5)

    def _margin(self) -> float:
        least_ns = self.period_ns / (4 if self.in_body else 25) + 4 * self._jitter_ns
        return max(self._margin_ns, least_ns)

    def _follow(self, count: int, error_ns: float) -> None:
        """Correct the phase and the period by how far a refresh was from its prediction."""
        self._followed = min(self._followed + count, 256)
        self.last_ns += round(count * self.period_ns + error_ns / 2)
        self.period_ns += error_ns / max(self._followed, 2 * count)
        self._jitter_ns += (abs(error_ns) - self._jitter_ns) / 32

    def _subdivide(self, cost_ns: int, gap_ns: int) -> None:
        """Shorten the period if a probe came back on a refresh between the known ones."""
        period_ns = self.period_ns
        if gap_ns < period_ns - self._tolerance():
            for parts in range(2, int(period_ns / SHORTEST_REFRESH_NS) + 1):
                finer_ns = period_ns / parts
                off_ns = abs(gap_ns - max(1, round(gap_ns / finer_ns)) * finer_ns)
                if off_ns < finer_ns / 50 + 4 * self._jitter_ns < cost_ns:
                    self.period_ns = finer_ns
                    self._margin_ns = min(self._margin_ns, gap_ns)
                    return
        elif period_ns > LONGEST_USUAL_REFRESH_NS:
            # A game too slow for every refresh is likelier than a display this slow.
            for parts in (2, 3, 4):
                if cost_ns < period_ns / parts and is_usual_refresh(period_ns / parts):
                    self.period_ns /= parts
                    return

    def _back_off(self, notice_ns: int) -> None:
        """Stop the jobs sooner, since a refresh was missed with this much notice."""
        margin_ns = self._margin()
        if margin_ns >= self.frame_ns:  # jobs had nothing, so they may come back when this is over
            self._calm_for, self._shrunk = 0, False
            return
        if self._shrunk:  # the margin was right before, so leave it alone for longer
            self._patience = min(4 * self._patience, _MOST_PATIENCE)
        growth = 1.3 if self.in_body or self._shrunk else 2.2
        self._needs_ns = min(notice_ns, margin_ns)
        self._margin_ns = min(growth * max(margin_ns, notice_ns), self.frame_ns)
        self._calm_for, self._shrunk = self._patience, False

    def _relax(self) -> None:
        """Give jobs a little more, since they took what they had and the refresh was still met."""
        self._calm_for -= 1
        if self._calm_for <= 0 or (self.in_body and not self._needs_ns):
            self._margin_ns = max(0.0, self._margin_ns - self.period_ns / 100)
            self._needs_ns = min(self._needs_ns, self._margin_ns)
            self._shrunk = True
