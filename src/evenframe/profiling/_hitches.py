"""Which frames were late, and whose fault each one was.

The largest part of a frame is seldom to blame, since jobs and waiting fill every healthy one.
So time in the slack counts only where it ran past the slack's end, and the game's own work
counts by how much more it took than usual.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from heapq import nlargest

from evenframe._base.exact import NS
from evenframe.profiling._records import (
    DRAWING,
    NAMED,
    OUTSIDE,
    OVERSLEEPING,
    PRESENTING,
    WAITING,
    Part,
    Record,
)  # fmt: skip
from evenframe.profiling._text import shown

_RECENT = 31  # frames that say what is usual
_SUSPECTS = 8
_NOTICED_NS = 500_000  # the least excess that can explain a hitch
_NEVER_A_HITCH_NS = 12_000_000  # without a deadline: a frame this short is smooth on any display
_MAY_WAIT = (DRAWING, PRESENTING, OUTSIDE)  # for a display that the loop cannot see
_MOST_LINES = 16


@dataclass(frozen=True)
class Hitch:
    """A late frame."""

    frame: int
    """Its number."""
    seconds: float
    """How long it took, from the picture before to its own."""
    late: float
    """Seconds past its deadline or, where there is none, beyond a usual frame."""
    culprit: str
    """The name of a task, job, share, parallel group or span. Or else `"tick body"`, `"drawing"`,
    `"presenting"`, `"garbage collection"`, `"oversleeping"` or `"outside the loop"`."""
    kind: str
    """What the culprit is, such as `"task"`, `"job"`, `"delivery"` or `"gc"`."""
    group: str
    """The path of the culprit's group, or `""`."""
    breakdown: dict[str, float]
    """Seconds by name, the largest first. They add up to `seconds`."""
    _end_ns: int = field(repr=False)

    def __str__(self) -> str:
        who = f"{self.kind} {shown(self.culprit)}" if self.kind in NAMED else self.culprit
        where = f" in {shown(self.group)}" if self.group and self.kind != "group" else ""
        return (
            f"frame {self.frame} took {self.seconds * 1000:.1f} ms, {self.late * 1000:.1f} ms "
            f"late: {who}{where} ({self.breakdown.get(self.culprit, 0) * 1000:.1f} ms)"
        )


def _median(values: Iterable[int]) -> int:
    ordered = sorted(values)
    return ordered[(len(ordered) - 1) // 2] if ordered else 0


def _largest(times: dict[Part, int]) -> Part:
    return max(times, key=times.__getitem__, default=OUTSIDE)


class Judge:
    """Sees every frame, and so knows what is usual."""

    def __init__(self, tolerance_ns: int) -> None:
        self._tolerance_ns = tolerance_ns
        self._recent: deque[dict[Part, int]] = deque(maxlen=_RECENT)
        self._on_time: deque[dict[Part, int]] = deque(maxlen=4 * _RECENT)
        # Frames with a tick may always be longer than those without.
        self._lengths: tuple[deque[int], ...] = (deque(maxlen=_RECENT), deque(maxlen=_RECENT))
        self._before: tuple[Part, int] | None = None  # the last frame's culprit and lateness

    def see(self, record: Record) -> Hitch | None:
        """Return the hitch that a frame was, if it was one."""
        report, length_ns, hitch = record.report, record.length_ns, None
        lengths = self._lengths[report.ticks > 0]
        late_ns = report.late_ns
        if report.deadline_ns is None and length_ns > _NEVER_A_HITCH_NS:
            known = lengths if len(lengths) > 2 else [*self._lengths[0], *self._lengths[1]]
            usual_ns = _median(known)
            late_ns = length_ns - usual_ns if len(known) > 2 and 2 * length_ns > 3 * usual_ns else 0
        if late_ns > self._tolerance_ns:
            if report.deadline_ns is None:
                culprit, own_ns = self._blame_unpaced(record, length_ns - late_ns), record.own_ns
            else:
                culprit, own_ns = self._blame(record)
            hitch = _hitch(record, late_ns, culprit, own_ns)
            self._before = (culprit, late_ns)
        else:
            self._on_time.append(record.own_ns)
            self._before = None
        self._recent.append(record.own_ns)
        lengths.append(length_ns)
        return hitch

    def _blame(self, record: Record) -> tuple[Part, dict[Part, int]]:
        """Return the culprit of a frame that had a deadline, and the times for its breakdown."""
        report, own_ns = record.report, dict(record.own_ns)
        slack_end_ns = report.finish_ns + (report.slack_ns or 0)
        work = dict(own_ns)
        over: dict[Part, int] = {}
        shown_ns = report.end_ns  # when presenting began
        for part, start_ns, end_ns, part_ns in record.slices:
            if start_ns < report.finish_ns or not part_ns:
                continue
            if part in work:
                work[part] -= part_ns
            if part is PRESENTING:
                shown_ns = start_ns
            elif end_ns > slack_end_ns:
                over[part] = over.get(part, 0) + min(part_ns, end_ns - max(start_ns, slack_end_ns))
        # What no slice covers: under asyncio, other tasks run between the steps of jobs.
        over[OUTSIDE] = shown_ns - slack_end_ns - sum(over.values())
        over[OVERSLEEPING] = own_ns[OVERSLEEPING] = min(
            over.pop(WAITING, 0), own_ns.get(WAITING, 0)
        )
        own_ns[WAITING] = own_ns.get(WAITING, 0) - own_ns[OVERSLEEPING]
        over[PRESENTING] = self._slow_presenting(record, shown_ns)
        culprit = _largest(over)
        work_late_ns = report.late_ns - sum(over.values())
        if report.blocked_ns or report.hidden_wait_ns:  # the rest is waiting for the next refresh
            work_late_ns = report.finish_ns - (report.end_ns - report.late_ns)
        if report.slack_ns and over[culprit] > 0 and not report.hidden_wait_ns:
            return culprit, own_ns
        if over[culprit] > max(work_late_ns, 2 * _NOTICED_NS):
            return culprit, own_ns
        work = {part: ns for part, ns in work.items() if part[0] not in ("job", "share", "waiting")}
        unusual = self._unusual(work)
        if unusual is None and self._before is not None and report.late_ns < self._before[1]:
            unusual = self._before[0]  # still making up for the frame before
        return unusual or _largest(work), own_ns

    def _slow_presenting(self, record: Record, shown_ns: int) -> int:
        report, cost_ns = record.report, record.own_ns.get(PRESENTING, 0)
        if report.blocked_ns:
            return cost_ns - report.blocked_ns
        return max(0, cost_ns - _median(times.get(PRESENTING, 0) for times in self._recent))

    def _blame_unpaced(self, record: Record, usual_ns: int) -> Part:
        work = {part: ns for part, ns in record.own_ns.items() if part is not WAITING}
        # A frame that lasts whole refreshes has missed one, and then only waited for the next.
        if (
            usual_ns
            and abs(record.length_ns / usual_ns - round(record.length_ns / usual_ns)) < 0.05
        ):
            unwaited = {part: ns - usual_ns * (part in _MAY_WAIT) for part, ns in work.items()}
            if (culprit := self._unusual(unwaited)) is not None:
                return culprit
        return self._unusual(work) or _largest(work)

    def _unusual(self, work: dict[Part, int]) -> Part | None:
        """Return the part that is furthest above its usual time, if any is clearly so."""
        suspects = nlargest(_SUSPECTS, work, work.__getitem__)
        least_ns = max(_NOTICED_NS, sum(ns for ns in work.values() if ns > 0) // 16)

        def healthy_ns(part: Part) -> int:  # what it costs when it runs in a frame that is on time
            return _median(times[part] for times in self._on_time if part in times)

        def lately_ns(part: Part) -> int:  # every frame may be late, and this one more so
            return max(healthy_ns(part), _median(times.get(part, 0) for times in self._recent))

        usuals: tuple[Callable[[Part], int], ...] = (lately_ns, healthy_ns)
        for usual_ns in usuals:
            excess = {part: work[part] - usual_ns(part) for part in suspects}
            if excess and max(excess.values()) >= least_ns:
                return _largest(excess)
        return None


def _hitch(record: Record, late_ns: int, culprit: Part, own_ns: dict[Part, int]) -> Hitch:
    kind, name, group = culprit
    by_name: dict[str, int] = {}
    for part, ns in own_ns.items():
        if ns > 0:
            by_name[part[1]] = by_name.get(part[1], 0) + ns
    names = sorted(by_name, key=lambda name: -by_name[name])
    for other in names[_MOST_LINES:]:
        if other != name:
            by_name["(others)"] = by_name.pop(other) + by_name.get("(others)", 0)
    breakdown = {name: ns / NS for name, ns in sorted(by_name.items(), key=lambda pair: -pair[1])}
    report = record.report
    return Hitch(
        report.number, record.length_ns / NS, late_ns / NS, name, kind, group, breakdown,
        report.end_ns,
    )  # fmt: skip
