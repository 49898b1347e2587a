"""Charts of the load on each tick, for a terminal and for a file. Those of a set share a scale."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from evenframe._files import whole_file

COLUMNS = 64
"""The most bars across a terminal, which with their labels fit in 80 columns."""

_ROWS = 8
_WIDEST_BAR = 4
_MOST_PLOTTED = 1000
_BLOCKS = " \u2581\u2582\u2583\u2584\u2585\u2586\u2587\u2588"  # from none to eight eighths
_ASCII = " ___====#"


def ticks_a_column(ticks: int, columns: int = COLUMNS) -> int:
    """Return how many ticks must share a bar."""
    return math.ceil(ticks / columns)


def _worst_of_each(loads: Sequence[float], ticks: int) -> list[float]:
    return [max(loads[start : start + ticks]) for start in range(0, len(loads), ticks)]


def as_text(charts: Sequence[Sequence[float]], encoding: str | None) -> list[str]:
    """Draw bars in block characters, or in ASCII where the output has none."""
    try:
        marks = _BLOCKS.encode(encoding or "ascii").decode(encoding or "ascii")
    except (UnicodeError, LookupError):
        marks = _ASCII
    row_load = _round_up(max(map(max, charts)) / _ROWS)
    if all(load % 1 == 0 for loads in charts for load in loads):
        row_load = math.ceil(row_load)
    margin = max(len(f"{row * row_load:g}") for row in range(_ROWS + 1)) + 2
    return [_bars(loads, row_load, marks, margin) for loads in charts]


def _round_up(load: float) -> float:
    """Return a round number that is no lower, for the labels."""
    if load < 1e-300:
        return 1
    power = 10.0 ** math.floor(math.log10(load))
    return next(step * power for step in (1, 2, 3, 4, 5, 10, 20) if step * power >= load)


def _bars(loads: Sequence[float], row_load: float, marks: str, margin: int) -> str:
    shared = ticks_a_column(len(loads))
    # Any load at all gets a mark, so that an empty column always means an idle tick.
    eighths = [max(round(8 * load / row_load), load > 0) for load in _worst_of_each(loads, shared)]
    width = min(COLUMNS // len(eighths), _WIDEST_BAR)
    gap = " " * (width > 1)
    lines = []
    for row in range(max(1, math.ceil(max(eighths) / 8)), 0, -1):
        filled = (min(max(height - 8 * (row - 1), 0), 8) for height in eighths)
        bars = "".join(marks[part] * (width - len(gap)) + gap for part in filled)
        lines.append(f"{row * row_load:{margin}g} |{bars}".rstrip())
    lines.append(f"{'':{margin}} +{'-' * (width * len(eighths) - len(gap))}")
    every = math.ceil((len(str(len(loads))) + 1) / width)
    every = every if every == 1 else 5 * math.ceil(every / 5)
    numbers = "".join(
        str(column * shared + 1).ljust(every * width) for column in range(0, len(eighths), every)
    )
    lines.append(f"{'':{margin}}  {numbers}"[:79].rsplit(" ", 1)[0].rstrip())
    return "\n".join(lines)


def save(charts: Mapping[str, Sequence[float]], path: Path, *, title: str, mean: float) -> None:
    """Plot each chart under its heading."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(9, 6), layout="constrained")
    figure.suptitle(title)
    column = figure.subplots(len(charts), sharex=True, sharey=True)
    colours = ("#999999", "#E69F00", "#0072B2")
    ticks = max(map(len, charts.values()))
    shared = ticks_a_column(ticks, _MOST_PLOTTED)
    for axes, colour, (heading, loads) in zip(column, colours, charts.items(), strict=True):
        bars = _worst_of_each(loads, shared)
        if ticks <= 2 * COLUMNS:
            axes.bar(range(1, ticks + 1), bars, color=colour)
        else:  # gaps between bars this thin would only flicker
            edges = [0.5 + shared * place for place in range(len(bars) + 1)]
            axes.stairs(bars, edges, fill=True, color=colour, linewidth=0.8, edgecolor=colour)
        axes.axhline(mean, color="black", linewidth=0.8, linestyle=":", label="mean")
        axes.set_title(heading, loc="left", fontsize=11)
        axes.set_ylabel("load")
        axes.spines[["top", "right"]].set_visible(False)
    column[0].legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    last = column[-1]
    last.set_ylim(bottom=0)
    last.set_xlim(0.5 - ticks / 200, ticks * 1.005 + 0.5)
    last.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    last.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    last.set_xlabel("tick" if shared == 1 else f"tick (each bar is the worst of {shared:,})")
    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=100)
