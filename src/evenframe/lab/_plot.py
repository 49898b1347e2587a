"""Reports as a picture."""

import math
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from evenframe import _checks as checks
from evenframe._extras import needs_extra
from evenframe._files import whole_file
from evenframe.lab._report import Report
from evenframe.lab._table import COLUMNS, Column, Results, by_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_FORMATS = (".png", ".svg", ".pdf")
_MOST_MACHINES = 20
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = {
    "interpolated": "#0072B2",
    "frameskip": "#009E73",
    "locked": "#E69F00",
    "variable": "#CC79A7",
}
_GREY = "#999999"


def plot(results: Results, path: str | os.PathLike[str], *, title: str = "") -> None:
    """Save reports as bar charts, in a .png, .svg or .pdf file. It needs the `plot` extra.

    There is a row for each of up to 20 machines, and a pale bar is one that was cut short. A single
    machine also gets a close-up of each mode: the game time on the screen, against real time.

    >>> import tempfile
    >>> from evenframe.lab import simulate
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     plot(simulate("hitches", seconds=1), f"{folder}/hitches.png")
    """
    groups = by_name(results)
    if len(groups) > _MOST_MACHINES:
        raise ValueError(f"results must hold at most {_MOST_MACHINES} machines: plot them in parts")
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(checks.complaint("path", path, "the name of a file"))
    checks.choice("the suffix of path", Path(path).suffix.lower(), _FORMATS)
    if title != "":
        checks.text("title", title)
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    heights = [0.5 + 0.2 * len(reports) for reports in groups.values()]
    heights[0] += 0.3  # for the columns' titles
    close_up = [2.8] if len(groups) == 1 else []
    figure = Figure(figsize=(11, sum(heights + close_up) + 0.5), layout="constrained")
    figure.suptitle(textwrap.fill(title, 110), parse_math=False)
    rows = figure.add_gridspec(1 + len(close_up), height_ratios=[sum(heights), *close_up])
    _draw_bars(figure.add_subfigure(rows[0]), groups)
    if close_up:
        _draw_close_ups(figure.add_subfigure(rows[1]), *groups.values())
    with whole_file(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=100)


def _draw_bars(panel: "SubFigure", groups: Mapping[str, Mapping[str, Report]]) -> None:
    columns = COLUMNS[:5]
    grid = panel.subplots(len(groups), len(columns), squeeze=False, sharey="row")
    for place, column in enumerate(columns):
        longest = _longest_bar(column, groups)
        grid[0][place].set_title(f"{column.title} ({column.unit})", fontsize=11, loc="left")
        for row, reports in zip(grid, groups.values(), strict=True):
            _draw_column(row[place], column, reports, longest)
    for row, name in zip(grid, groups, strict=True):
        row[0].invert_yaxis()
        row[0].set_ylabel(textwrap.fill(name, 14), fontweight="bold", parse_math=False)


def _longest_bar(column: Column, groups: Mapping[str, Mapping[str, Report]]) -> float:
    """The unpaced mode is left out of the scale, since its rates would flatten all the others."""
    values = [
        column.value(report)
        for reports in groups.values()
        for mode, report in reports.items()
        if mode != "unpaced" or len(reports) == 1
    ]
    return max([100 if column.unit == "%" else 1, *filter(math.isfinite, values)])


def _draw_column(axes: "Axes", column: Column, reports: Mapping[str, Report], most: float) -> None:
    for place, (mode, report) in enumerate(reports.items()):
        value = column.value(report)
        length = 0 if math.isnan(value) else min(value, most)
        cut = value > most * 1.01
        bars = axes.barh(place, length, color=_COLOURS.get(mode, _GREY), alpha=0.4 if cut else 1)
        axes.bar_label(bars, [column.text(report)], padding=3, size=9)
    axes.set_yticks(range(len(reports)), list(reports), size=9, parse_math=False)
    axes.set_xticks([])
    axes.set_xlim(0, most * 1.45)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _draw_close_ups(panel: "SubFigure", reports: Mapping[str, Report]) -> None:
    span = max(0.25, 3 * max(report.worst_frame for report in reports.values()))
    row = panel.subplots(1, len(reports), squeeze=False, sharey=True)[0]
    for axes, (mode, report) in zip(row, reports.items(), strict=True):
        real, game = _around_the_worst_frame(report, span)
        axes.axline((0, 0), slope=1, color="black", linewidth=0.6, linestyle=":")
        axes.step(real, game, ".-", where="post", color=_COLOURS.get(mode, _GREY), linewidth=1)
        axes.set(xlim=(0, span * 1000), ylim=(0, span * 1000), xlabel="real time (ms)")
        axes.set_title(mode, fontsize=11, parse_math=False)
        axes.set_box_aspect(1)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel("game time shown (ms)")
    panel.suptitle("Each dot is a picture, near the worst frame. Dotted is full speed.", size=10)


def _around_the_worst_frame(report: Report, span: float) -> tuple[list[float], list[float]]:
    """Return real and game milliseconds, from a little before the longest gap."""
    pictures = report.pictures
    worst = max(
        range(len(pictures) - 1), key=lambda i: round(pictures[i + 1][0] - pictures[i][0], 4)
    )
    start = min(pictures[worst][0] - span / 4, pictures[-1][0] - span)
    shown = [picture for picture in pictures if picture[0] >= start]
    (real_0, game_0), ms = shown[0], 1000
    shown = [picture for picture in shown if picture[0] <= real_0 + 2 * span]
    return [(real - real_0) * ms for real, _ in shown], [(game - game_0) * ms for _, game in shown]
