"""On which line a hitch's time went, and whether the game was working or was kept waiting."""

from collections import deque

from evenframe.profiling._functions import Functions
from evenframe.profiling._records import (
    DRAWING,
    OUTSIDE,
    OVERSLEEPING,
    WAITING,
    FrameRecord,
    Line,
    Part,
    median,
)

_RECENT = 31


class Causes:
    """Sees the frames that are on time, and so knows how long they usually stand idle."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._idle_ns: deque[int] = deque(maxlen=_RECENT)

    def see_on_time(self, record: FrameRecord) -> None:
        """Learn from a frame that was no hitch."""
        if record.busy_ns is not None:
            self._idle_ns.append(_idle_ns(record, record.own_ns))

    def line(self, culprit: Part, record: FrameRecord) -> Line | None:
        """Return the culprit's line that was furthest above its usual time."""
        excess_ns: dict[Line, int] = {}
        wanted = {OVERSLEEPING: WAITING, OUTSIDE: DRAWING}.get(culprit, culprit)
        for time_ns, length_ns, stack, _ in record.samples:
            part, start_ns = record.part_at(time_ns)
            if stack and part == wanted:
                so_far_ns = excess_ns.get(stack[-1], -self._functions.usual_ns(stack[-1]))
                excess_ns[stack[-1]] = so_far_ns + min(length_ns, time_ns - start_ns)
        line = max(excess_ns, key=excess_ns.__getitem__, default=None)
        return line if line is not None and excess_ns[line] > 0 else None

    def cause(
        self, record: FrameRecord, own_ns: dict[Part, int], late_ns: int, sampled: bool
    ) -> str:
        """Return `Hitch.cause`. A game that would have been late with no waiting was busy."""
        if record.busy_ns is None:
            return ""
        idle_ns = _idle_ns(record, own_ns) - median(self._idle_ns)
        overslept = 2 * own_ns.get(OVERSLEEPING, 0) >= late_ns
        if overslept and record.length_ns - record.busy_ns > 2 * late_ns:
            idle_ns = max(idle_ns, late_ns)  # the spinning that ends a wait would hide a short one
        # A missed refresh adds its own wait to the lateness.
        if 2 * idle_ns < late_ns or 5 * (idle_ns + record.report.blocked_ns) < 4 * late_ns:
            return "busy"
        waits = [(start, end) for part, start, end, _ in record.slices if part is WAITING]
        asleep_ns = sum(
            length_ns
            for time_ns, length_ns, _, asleep in record.samples
            if asleep and not any(start < time_ns < end for start, end in waits)
        )
        if 3 * asleep_ns >= idle_ns:  # a third, as the first and last looks at a sleep miss it
            return "blocked"
        return "system" if sampled or overslept else ""


def _idle_ns(record: FrameRecord, own_ns: dict[Part, int]) -> int:
    """Return the time in which the game used no processor, beyond what it meant to wait."""
    report = record.report
    meant_ns = own_ns.get(WAITING, 0) + report.blocked_ns + report.hidden_wait_ns
    return max(0, record.length_ns - meant_ns - (record.busy_ns or 0))
