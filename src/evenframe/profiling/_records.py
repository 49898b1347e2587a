"""What is kept of a frame. It is all numbers and strings, so it keeps no task or job alive."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from evenframe._state.hooks import FrameReport
from evenframe.profiling._text import short_name

Part = tuple[str, str, str]
"""Something that takes time: its kind, its name, and the path of its group."""

BODY: Part = ("body", "tick body", "")
DRAWING: Part = ("drawing", "drawing", "")
PRESENTING: Part = ("presenting", "presenting", "")
GARBAGE: Part = ("gc", "garbage collection", "")
WAITING: Part = ("waiting", "waiting", "")
OVERSLEEPING: Part = ("oversleeping", "oversleeping", "")
OUTSIDE: Part = ("outside", "outside the loop", "")
TICK: Part = ("tick", "tick", "")

NAMED = ("task", "script", "job", "share", "delivery", "group", "span")
"""The kinds whose names are the game's own."""

JOBS = ("job", "share")

Slice = tuple[Part, int, int, int]
"""One stretch of a part: its start, its end, and its own time, which leaves out inner slices."""

Note = tuple[str, Any, Any, int, int]
"""What has happened, not yet counted: its kind, two details, its start and its end."""

Tally = list[int]
"""A part's own time, its time with inner parts, its calls, and its longest call."""

OWN, TOTAL, CALLS, WORST = range(4)


class Line(NamedTuple):
    """A line of code."""

    file: str
    number: int
    function: str
    is_game: bool  # or else a library's

    @property
    def place(self) -> str:
        """Its file and number, for people. The jump back in some loops has no number."""
        return f"{short_name(self.file)}:{self.number}".removesuffix(":0")


Stack = tuple[Line, ...]
"""The lines that a thread is running, the outermost first."""

Sample = tuple[int, int, Stack, bool]
"""One look at the game: its time, the time that it stands for, the stack, and whether it slept."""


def median(values: Iterable[int]) -> int:
    """Return the lower middle value, or 0 of none."""
    ordered = sorted(values)
    return ordered[(len(ordered) - 1) // 2] if ordered else 0


class Slices:
    """Slices laid end to end in one list.

    A tuple for each would count towards the next garbage collection, and so cause hitches.
    """

    __slots__ = ("flat",)

    def __init__(self, flat: list[Any]) -> None:
        self.flat = flat

    def __len__(self) -> int:
        return len(self.flat) // 4

    def __iter__(self) -> Iterator[Slice]:
        values = iter(self.flat)
        return zip(values, values, values, values, strict=True)


class FrameRecord(NamedTuple):
    """One frame, from the end of the frame before to its own end."""

    report: FrameReport
    begin_ns: int
    slices: Slices
    left_out: int  # slices that were counted, but not kept
    own_ns: dict[Part, int]  # adds up to the frame's length
    ticks: list[tuple[int, bool, int, int]]  # number, resimulating, start and end
    counters: dict[str, float]
    busy_ns: int | None  # processor time, on the real clock
    samples: Sequence[Sample]

    @property
    def length_ns(self) -> int:
        """The time between two pictures."""
        return self.report.end_ns - self.begin_ns

    def part_at(self, time_ns: int) -> tuple[Part, int]:
        """Return the innermost part that was running at a time, and when it began."""
        for part, start_ns, end_ns, _ in self.slices:  # inner ones come first
            if start_ns <= time_ns <= end_ns and part is not GARBAGE:
                return part, start_ns
        return DRAWING, self.begin_ns

    def repeated(self) -> list[Slice]:
        """Return the work of jobs that came before the slack, as it does in a replay."""
        finish_ns = self.report.finish_ns
        return [piece for piece in self.slices if piece[1] < finish_ns and piece[0][0] in JOBS]
