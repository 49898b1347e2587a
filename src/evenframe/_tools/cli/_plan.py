"""`evenframe plan`."""

import math
import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from evenframe._tools.cli import _load_chart
from evenframe._tools.cli._failure import Failure
from evenframe._tools.cli._number_flag import number_flag
from evenframe._tools.cli._plot_file import PlotFile, check_plot

if TYPE_CHECKING:
    from evenframe.phases import Plan

_TASK = re.compile(r"([^:x]+)(?::([^:x]+))?(?:x(\d{1,20}))?")
_MOST_TASKS = 100_000
_MOST_TICKS = 65_536
_LONGEST_CYCLE_SHOWN = 720
_MOST_PHASES_SHOWN = 12


def plan(
    tasks: Annotated[
        list[str],
        typer.Argument(
            help="A period in ticks, such as 6. With a cost, 6:2.5. Forty of those, 6:2.5x40.",
            metavar="TASK...",
            show_default=False,
        ),
    ],
    ticks: Annotated[
        int | None,
        number_flag("N", "Ticks to show; by default one cycle, if it is short.", 1, _MOST_TICKS),
    ] = None,
    plot: PlotFile = None,
) -> None:
    """Chart the load on each tick: with no phases, Wright's and balanced ones."""
    from evenframe import phases

    pairs = _read(tasks)
    check_plot(plot)
    plans = {
        "No phases": phases.plan(pairs, "unphased"),
        "Wright's method": phases.plan(pairs, "wright"),
        "Balanced": phases.plan(pairs, "balanced"),
    }
    best = plans["Balanced"]
    ticks = ticks or _usual_ticks(best, pairs)
    loads = {_heading(name, each): each.loads(ticks) for name, each in plans.items()}
    summary = (
        f"{len(pairs):,} task{'s' * (len(pairs) > 1)} with a mean load of {best.mean:g}. "
        f"The peak cannot be below {best.lower_bound:g}."
    )
    notes = _notes(plans, loads, ticks)
    if plot is not None:
        _load_chart.save(loads, plot, title=summary, mean=best.mean)

    print(textwrap.fill(summary, 79))
    charts = _load_chart.as_text(list(loads.values()), sys.stdout.encoding)
    for heading, each, chart in zip(loads, plans.values(), charts, strict=True):
        print(f"\n{heading}")
        if len(pairs) <= _MOST_PHASES_SHOWN and any(each.phases):
            print(textwrap.fill(f"phases {' '.join(map(str, each.phases))}", 79))
        print(chart)
    if notes:
        print(f"\n{textwrap.fill(notes, 79)}")


def _read(tasks: Sequence[str]) -> list[tuple[float, float]]:
    pairs: list[tuple[float, float]] = []
    for task in tasks:
        name = repr(task if len(task) < 40 else f"{task[:37]}...")
        match = _TASK.fullmatch(task.lower())
        try:
            period, cost, count = map(float, match.groups("1") if match else ())
        except ValueError:
            raise Failure(
                f"{name} is not a task: write a period (6), with a cost (6:2.5), "
                "a count (6x40) or both (6:2.5x40)"
            ) from None
        if not 1 <= period <= 1e15:
            raise Failure(f"{name}: the period must be from 1 to 1e15 ticks")
        if not 0 <= cost <= 1e15:
            raise Failure(f"{name}: the cost must be from 0 to 1e15")
        if not 1 <= count <= _MOST_TASKS - len(pairs):
            raise Failure(f"{name}: counts must be from 1, and add up to {_MOST_TASKS:,} at most")
        pairs += [(period, cost)] * int(count)
    return pairs


def _usual_ticks(best: "Plan", pairs: Sequence[tuple[float, float]]) -> int:
    """Return one cycle if that is short, or else enough ticks for every task to run."""
    if best.horizon <= _LONGEST_CYCLE_SHOWN:
        return best.horizon
    longest = math.ceil(max(period for period, _ in pairs))
    return min(max(longest, _load_chart.COLUMNS), _MOST_TICKS)


def _heading(name: str, each: "Plan") -> str:
    peak = f"{each.peak:g}" if each.exact else f"at least {each.peak:g}"
    return f"{name}: peak {peak}, variance {each.variance:.3g}"


def _notes(plans: Mapping[str, "Plan"], loads: Mapping[str, Sequence[float]], ticks: int) -> str:
    notes = []
    if ticks > _load_chart.COLUMNS:
        notes.append(f"Each column is the worst of {_load_chart.ticks_a_column(ticks):,} ticks.")
    shown = zip(plans.values(), loads.values(), strict=True)
    if any(max(some) < each.peak for each, some in shown):
        more = "; --ticks shows more" if ticks < _MOST_TICKS else ""
        notes.append(f"A peak lies beyond tick {ticks:,}{more}.")
    sampled = [each.horizon for each in plans.values() if not each.exact]
    if sampled:
        notes.append(f"The cycle is so long that figures are from {sampled[0]:,} ticks of it.")
    return " ".join(notes)
