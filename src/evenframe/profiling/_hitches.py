"""Which frames were late, and whose fault each one was.

The largest part of a frame is seldom to blame, since jobs and waiting fill every healthy one.
So time in the slack counts only where it ran past the slack's end, and the game's own work
counts by how much more it took than usual.
"""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import repeat

from evenframe._time.exact import NS
from evenframe.profiling._causes import Causes
from evenframe.profiling._functions import Functions
from evenframe.profiling._records import (
    DRAWING,
    JOBS,
    NAMED,
    OUTSIDE,
    OVERSLEEPING,
    PRESENTING,
    WAITING,
    FrameRecord,
    Line,
    Part,
    Slice,
    median,
)  # fmt: skip
from evenframe.profiling._text import shown

_USUAL_TOLERANCE_NS = 1_000_000
_LEAST_NS = 250_000  # for a frame that began just before its deadline
_RECENT = 31  # frames that say what is usual
_SUSPECTS = 8
_NOTICED_NS = 500_000  # the least excess that can explain a hitch
_MISSES_NS = 2_000_000  # the same, where a hidden flip may be to blame instead
_IN_TICKS = ("tick", "tasks", "task", "script", "group", "body", "span", "state", *JOBS)
NEVER_A_HITCH_NS = 12_000_000  # without a deadline: a frame this short is smooth on any display
_MAY_WAIT = (DRAWING, PRESENTING, OUTSIDE)  # for a display that the loop cannot see
_MOST_NAMES = 16
_CAUSES = {"blocked": "blocked, not busy", "system": "kept waiting by the system"}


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
    """The name of a task, script, job, share, parallel group or span. Or else `"tick body"`,
    `"drawing"`, `"presenting"`, `"state="`, `"garbage collection"`, `"oversleeping"` or
    `"outside the loop"`."""
    kind: str
    """What the culprit is, such as `"task"`, `"job"`, `"delivery"` or `"gc"`."""
    group: str
    """The path of the culprit's group, or `""`."""
    breakdown: dict[str, float]
    """Seconds by name, the largest first. They add up to `seconds`."""
    _end_ns: int = field(repr=False)
    file: str = ""
    """The file in which the culprit's time went, or `""` if that was not seen."""
    line: int = 0
    """The line in that file, or 0."""
    function: str = ""
    """The function that the line is in, or `""`."""
    cpu_seconds: float | None = None
    """Seconds of processor time that the game used in this frame. `None` on a fake clock."""
    cause: str = ""
    """`"busy"`: the game was working. `"blocked"`: its code slept, or waited for a file or a lock.
    `"system"`: it was ready, and the system kept it waiting. `""`: not known."""

    def __str__(self) -> str:
        return self._text(with_culprit=True)

    def _text(self, *, with_culprit: bool) -> str:
        who = f"{self.kind} {shown(self.culprit)}" if self.kind in NAMED else self.culprit
        where = f" in {shown(self.group)}" if self.group and self.kind != "group" else ""
        text = (
            f"frame {self.frame} took {self.seconds * 1000:.1f} ms, {self.late * 1000:.1f} ms late"
        )
        if with_culprit or self.kind == "gc":
            text += f": {who}{where} ({self.breakdown.get(self.culprit, 0) * 1000:.1f} ms)"
        if self.file:
            text += f" at {Line(self.file, self.line, '', True).place} in {shown(self.function)}"
        return f"{text}, {_CAUSES[self.cause]}" if self.cause in _CAUSES else text


def _largest(times: dict[Part, int]) -> Part:
    return max(times, key=times.__getitem__, default=OUTSIDE)


def _slack_slices(record: FrameRecord) -> list[Slice]:
    return [piece for piece in record.slices if piece[1] >= record.report.finish_ns and piece[3]]


def _work(record: FrameRecord) -> dict[Part, int]:
    """Return the times of what came before the slack."""
    work = {part: ns for part, ns in record.own_ns.items() if part is not WAITING}
    for part, _, _, own_ns in _slack_slices(record):
        if part in work:
            work[part] -= own_ns
    repeated = {piece[0] for piece in record.repeated()}
    return {part: ns for part, ns in work.items() if part[0] not in JOBS or part in repeated}


def _overruns(record: FrameRecord) -> dict[Part, int]:
    """Return how much of each part, presenting aside, lay past the end of the slack."""
    report = record.report
    slack_end_ns, shown_ns = report.finish_ns + (report.slack_ns or 0), report.end_ns
    over: dict[Part, int] = {}
    for part, start_ns, end_ns, own_ns in _slack_slices(record):
        if part is PRESENTING:
            shown_ns = start_ns
        elif slack_end_ns < end_ns:
            part = OVERSLEEPING if part is WAITING else part
            over[part] = over.get(part, 0) + min(own_ns, end_ns - max(start_ns, slack_end_ns))
    # What no slice covers: under asyncio, other tasks run between the steps of jobs.
    over[OUTSIDE] = shown_ns - slack_end_ns - sum(over.values())
    return over


class Judge:
    """Sees every frame, and so knows what is usual."""

    def __init__(self, tolerance_ns: int) -> None:
        self._tolerance_ns = tolerance_ns
        self._recent: deque[dict[Part, int]] = deque(maxlen=_RECENT)
        self._on_time: deque[dict[Part, int]] = deque(maxlen=4 * _RECENT)
        # Frames with a tick may always be longer than those without, and set the standard.
        self._lengths: tuple[deque[int], ...] = (deque(maxlen=_RECENT), deque(maxlen=_RECENT))
        self._ticks: deque[int] = deque(maxlen=_RECENT)
        self._healthy: dict[Part, int] = {}  # medians of those, while they stand
        self.functions = Functions()
        self._causes, self._sampled = Causes(self.functions), False
        self._last: FrameRecord | None = None
        self._last_hitch: Hitch | None = None

    def see(self, record: FrameRecord, *, sampled: bool) -> Hitch | None:
        """Return the hitch that a frame was, if it was one."""
        report, hitch, self._sampled = record.report, None, sampled
        late_ns = self._beyond_usual(record) if report.deadline_ns is None else report.late_ns
        tolerance_ns = self._tolerance_ns
        if tolerance_ns == _USUAL_TOLERANCE_NS and report.deadline_ns is not None:
            # As in `loop.stats()`, since a millisecond is a whole frame at 1,000 fps.
            tolerance_ns = min(
                tolerance_ns, max(report.deadline_ns - report.start_ns, _LEAST_NS) // 8
            )
        if late_ns <= tolerance_ns:
            self._on_time.append(record.own_ns)
            self._healthy.clear()
            self._causes.see_on_time(record)
        elif report.deadline_ns is None:
            hitch = self._without_deadline(record, late_ns)
        elif report.game_flips and self._last is not None:
            hitch = self._flipped_by_game(record, self._last)
        else:
            hitch = self._with_deadline(record)
        if sampled:
            cause = None if hitch is None else "gc" if hitch.kind == "gc" else hitch.cause
            self.functions.see(record, cause)
        self._last, self._last_hitch = record, hitch
        self._recent.append(record.own_ns)
        self._ticks.append(report.ticks)
        self._lengths[report.ticks > 0].append(report.end_ns - record.begin_ns)
        return hitch

    def _beyond_usual(self, record: FrameRecord) -> int:
        length_ns = record.length_ns
        if length_ns <= NEVER_A_HITCH_NS:
            return 0
        usual_ns = -1
        for lengths in reversed(self._lengths):
            if len(lengths) > 2:
                usual_ns = max(usual_ns, median(lengths))
                if 2 * length_ns <= 3 * usual_ns:
                    return 0
        return 0 if usual_ns < 0 else length_ns - usual_ns

    def _with_deadline(self, record: FrameRecord) -> Hitch:
        report, times, over = record.report, dict(record.own_ns), _overruns(record)
        times[OVERSLEEPING] = min(over.get(OVERSLEEPING, 0), times.get(WAITING, 0))
        times[WAITING] = times.get(WAITING, 0) - times[OVERSLEEPING]
        usual_ns = report.blocked_ns or median(old.get(PRESENTING, 0) for old in self._recent)
        over[PRESENTING] = max(0, times.get(PRESENTING, 0) - usual_ns)
        if report.blocked_ns:  # most of the lateness was waiting for the next refresh
            work_late_ns = report.finish_ns - (report.end_ns - report.late_ns)
        else:
            work_late_ns = report.late_ns - sum(over.values())
        culprit = _largest(over)
        if report.slack_ns and over[culprit] <= 0:  # all was in time, and yet a refresh was missed
            culprit = PRESENTING
        elif not report.slack_ns and over[culprit] <= max(work_late_ns, 2 * _NOTICED_NS):
            work = _work(record)
            culprit = self._aftermath(record, work) or self._unusual(work) or _largest(work)
        return self._hitch(record, report.late_ns, culprit, times)

    def _flipped_by_game(self, record: FrameRecord, last: FrameRecord) -> Hitch:
        """Between two of the game's own flips lie one frame's slack and the next one's work."""
        work, over, late_ns = _work(record), _overruns(last), record.report.late_ns
        times = Counter(last.own_ns) - Counter(_work(last)) + Counter(work)
        culprit = _largest(over)
        if over[culprit] < _MISSES_NS:
            inner = self._aftermath(record, work, late_ns) or self._missed_refresh(work, late_ns)
            culprit = inner or DRAWING
            return self._hitch(record, late_ns, culprit, times)
        return self._hitch(record, late_ns, culprit, times, seen_in=last)

    def _without_deadline(self, record: FrameRecord, late_ns: int) -> Hitch:
        work, usual_ns = record.own_ns, record.length_ns - late_ns
        whole = usual_ns and abs(late_ns / usual_ns - round(late_ns / usual_ns)) < 0.05
        culprit = (
            self._aftermath(record, work, usual_ns if whole else 0)
            or (self._missed_refresh(work, usual_ns) if whole else None)
            or self._unusual(work)
            or _largest(work)
        )
        return self._hitch(record, late_ns, culprit, work)

    def _hitch(
        self,
        record: FrameRecord,
        late_ns: int,
        culprit: Part,
        own_ns: dict[Part, int],
        seen_in: FrameRecord | None = None,
    ) -> Hitch:
        (kind, name, group), report, seen = culprit, record.report, seen_in or record
        return Hitch(
            report.number, sum(own_ns.values()) / NS, late_ns / NS, name, kind, group,
            _breakdown(own_ns, name), report.end_ns,
            *(self._causes.line(culprit, seen) or ("", 0, ""))[:3],
            None if record.busy_ns is None else record.busy_ns / NS,
            self._causes.cause(seen, own_ns, late_ns, self._sampled),
        )  # fmt: skip

    def _aftermath(
        self, record: FrameRecord, work: dict[Part, int], wait_ns: int = 0
    ) -> Part | None:
        """Return the last hitch's culprit, if this frame was only making up for that one."""
        before, report = self._last_hitch, record.report
        if before is None:
            return None
        usual = max(1, median(self._ticks))
        if report.ticks > usual:
            work = {
                part: ns * usual // report.ticks if part[0] in _IN_TICKS else ns
                for part, ns in work.items()
            }
        elif not 0 < report.late_ns / NS < before.late - _NOTICED_NS / NS:
            return None
        if self._missed_refresh(work, wait_ns) is not None:
            return None
        return before.kind, before.culprit, before.group

    def _missed_refresh(self, work: dict[Part, int], wait_ns: int) -> Part | None:
        """A part that hides a flip grows by the wait for the next refresh, and is not to blame."""
        unwaited = {part: ns - wait_ns * (part in _MAY_WAIT) for part, ns in work.items()}
        return self._unusual(unwaited, _MISSES_NS)

    def _unusual(self, work: dict[Part, int], least_ns: int = _NOTICED_NS) -> Part | None:
        """Return the part that is furthest above its usual time, if any is clearly so."""
        least_ns = max(least_ns, sum(ns for ns in work.values() if ns > 0) // 16)
        suspects = sorted(work, key=work.__getitem__, reverse=True)[:_SUSPECTS]
        for usual_ns in (self._lately_ns, self._healthy_ns):
            culprit, most_ns = None, least_ns - 1
            for part in suspects:
                if work[part] <= most_ns:  # no smaller part can be further above
                    break
                if (excess_ns := work[part] - usual_ns(part)) > most_ns:
                    culprit, most_ns = part, excess_ns
            if culprit is not None:
                return culprit
        return None

    def _healthy_ns(self, part: Part) -> int:
        """Return what a part costs when it runs in a frame that is on time."""
        if part not in self._healthy:
            if len(self._healthy) > 4 * _SUSPECTS:
                self._healthy.clear()
            times = map(dict.get, self._on_time, repeat(part))
            self._healthy[part] = median([ns for ns in times if ns is not None])
        return self._healthy[part]

    def _lately_ns(self, part: Part) -> int:
        """Every frame may be late, and this one more so."""
        recent_ns = median([times.get(part, 0) for times in self._recent])
        return max(self._healthy_ns(part), recent_ns)


def _breakdown(own_ns: dict[Part, int], culprit: str) -> dict[str, float]:
    by_name: dict[str, int] = {}
    for part, ns in own_ns.items():
        if ns > 0:
            by_name[part[1]] = by_name.get(part[1], 0) + ns
    names = sorted(by_name, key=lambda name: -by_name[name])
    for other in names[_MOST_NAMES:]:
        if other != culprit:
            by_name["(others)"] = by_name.pop(other) + by_name.get("(others)", 0)
    return {name: ns / NS for name, ns in sorted(by_name.items(), key=lambda pair: -pair[1])}
