"""A profile as plain text. It has no colour or markup, so it suits a log as well as a terminal."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from evenframe import Job
from evenframe.profiling._costs import Cost
from evenframe.profiling._functions import Functions, Times, by_function
from evenframe.profiling._hitches import Hitch
from evenframe.profiling._text import columns, short_name, shown

_PERCENTS = (50, 95, 99, 100)
_MOST_HITCHES = 5
_MOST_FUNCTIONS = 8
_NOTABLE = 0.05


class SummaryFigures(NamedTuple):
    """What a summary shows."""

    frames: int
    seconds: float
    hitch_count: int
    hitches: list[Hitch]
    times: Mapping[str, Callable[[float], float]]  # by percentile
    costs: list[Cost]
    group_costs: list[Cost]
    oldest_job: Job[Any] | None
    functions: Functions
    has_parts: bool
    """False for a game with no `Loop`, whose whole frame would be shown as drawing."""


def summarise(figures: SummaryFigures, advice: list[tuple[str, str]], encoding: str) -> str:
    """Return the summary, with escapes for what an encoding lacks."""
    frames, seconds, count = figures.frames, figures.seconds, figures.hitch_count
    if not frames:
        return "No frame has been watched: run the loop inside `with Profiler(loop) as profiler:`"

    def name(text: str, most: int = 40) -> str:
        return shown(text, most).encode(encoding, "backslashreplace").decode(encoding)

    def costs(title: str, ranked: list[Cost]) -> list[str]:
        rows = [
            [
                name(cost.name), cost.kind, name(cost.group) if cost.group != cost.name else "",
                f"{cost.seconds * 1000 / frames:.3f}", f"{cost.worst * 1000:.3f}",
                f"{cost.calls:,}",
            ]
            for cost in ranked
            if cost.seconds
        ]  # fmt: skip
        return _table([title, "kind", "group", "ms a frame", "worst ms", "calls"], rows, words=3)

    def functions(title: str, unit: str, times: Times, frames: int = 1) -> list[str]:
        rows = [
            [
                name(function), name(short_name(file)),
                name(", ".join(caller for caller, _ in cost.callers.most_common(2))),
                f"{cost.total_ns / 1e6 / frames:.2f}", f"{cost.own_ns / 1e6 / frames:.2f}",
            ]
            for (file, function), cost in by_function(times).items()
            if cost.own_ns or not figures.functions.is_outer(file, function)
        ]  # fmt: skip
        return _table([title, "file", "called from", unit, "own"], rows[:_MOST_FUNCTIONS], words=3)

    late = f"{count:,} late ({count / frames:.1%})" if count else "none late"
    lines = [f"{frames:,} frames in {seconds:.2f} s, {late}"]
    lines += _table(
        ["Time in ms", "median", "95%", "99%", "worst"],
        [
            [label, *(f"{time(percent) * 1000:.2f}" for percent in _PERCENTS)]
            for label, time in figures.times.items()
        ],
        words=1,
    )
    hitches = sorted(figures.hitches, key=lambda hitch: -hitch.seconds)
    counts = Counter((hitch.culprit, hitch.kind) for hitch in hitches)
    worst = {(hitch.culprit, hitch.kind): hitch for hitch in reversed(hitches)}
    culprits = _table(
        ["Culprits", "kind", "hitches", "worst frame", "took ms", "own ms"],
        [
            [
                name(hitch.culprit), hitch.kind, f"{counts[key]:,}", str(hitch.frame),
                f"{hitch.seconds * 1000:.1f}", f"{hitch.breakdown.get(key[0], 0) * 1000:.1f}",
            ]
            for key, hitch in sorted(worst.items(), key=lambda pair: -pair[1].seconds)[:8]
        ],
        words=2,
    )  # fmt: skip
    if figures.has_parts:
        lines += culprits + costs("Costliest work", figures.costs[:10])
    lines += costs("Costliest groups", figures.group_costs[:5])
    for cost in figures.costs:
        if (cost.kind, cost.name) == ("state", "state=") and cost.seconds >= _NOTABLE * seconds > 0:
            share = f"{cost.seconds / seconds:.0%} of the time"
            lines += ["", f"Checking state= takes {share}: return less, or raise check_every=."]
    job = figures.oldest_job
    if job is not None:
        why = name(job.why(), 200)
        lines += ["", f"Oldest waiting job: {name(job.name)}, of age {job.age:,} ({why})"]
    if hitches:
        texts = (hitch._text(with_culprit=figures.has_parts) for hitch in hitches[:_MOST_HITCHES])
        lines += ["", "Worst hitches", *(f"  {name(text, 1000)}" for text in texts)]
    if waited := sum(hitch.cause == "system" for hitch in hitches):
        lines += [f"In {waited:,} of {len(hitches):,} hitches the system kept the game waiting."]
    sampled = figures.functions
    lines += functions("Steady work", "ms a frame", sampled.steady, sampled.steady_frames)
    for title, loading in (("In hitches", False), ("Loading", True)):
        times: Times = sum((spike.times for spike in sampled.spikes(loading=loading)), Counter())
        lines += functions(title, "ms in all", times)
    lines += ["", "What to fix"] if advice else []
    for finding, cure in advice:
        first, *rest = (name(line, 200) for line in finding.split("\n"))
        lines += [f"  {first}", *(f"    {line}" for line in (*rest, cure))]
    return "\n".join(lines)


def _table(head: list[str], rows: list[list[str]], *, words: int) -> list[str]:
    """Lay out rows whose first `words` columns go left, without the columns that are empty."""
    if not rows:
        return []
    used = [index for index in range(len(head)) if any(row[index] for row in rows)]
    rows = [head, *([f"  {row[0]}", *row[1:]] for row in rows)]
    widths = {index: max(columns(row[index]) for row in rows) for index in used}

    def cell(text: str, index: int) -> str:
        gap = " " * (widths[index] - columns(text))
        return text + gap if index < words else gap + text

    return ["", *("  ".join(cell(row[index], index) for index in used) for row in rows)]
