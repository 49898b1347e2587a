"""Reports as text, and the columns that the plot shares with it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from evenframe import _checks as checks
from evenframe.lab._report import Report

Results = Mapping[str, Report] | Mapping[str, Mapping[str, Report]]
"""Reports by mode, or several of those by any name."""


class Column(NamedTuple):
    """One figure of a report, in the unit that people read it in."""

    field: str
    title: str
    unit: str
    scale: int
    decimals: int

    def value(self, report: Report) -> float:
        """Return the figure in its unit."""
        return float(getattr(report, self.field) * self.scale)

    def text(self, report: Report) -> str:
        """Return the figure in at most nine characters."""
        value = self.value(report)
        if not math.isfinite(value):
            return "-" if math.isnan(value) else "no limit"
        return f"{value:.{self.decimals}f}" if value < 1e6 else f"{value:.1e}"


COLUMNS = (
    Column("fps", "frame rate", "fps", 1, 1),
    Column("game_speed", "game speed", "%", 100, 1),
    Column("input_delay", "input delay", "ms", 1000, 1),
    Column("judder", "judder", "ms", 1000, 2),
    Column("idle", "idle", "%", 100, 0),
    Column("worst_frame", "worst frame", "ms", 1000, 1),
)


def by_name(results: Any) -> dict[str, Mapping[str, Report]]:
    """Return results as named groups. Those of a single machine get an empty name."""

    def is_group(value: object) -> bool:
        if not isinstance(value, Mapping) or not value:
            return False
        return all(isinstance(report, Report) for report in value.values())

    if is_group(results):
        return {"": results}
    if isinstance(results, Mapping) and results and all(map(is_group, results.values())):
        return {str(name): group for name, group in results.items()}
    wanted = "what simulate() or measure() returned, or a dict of those by name"
    raise TypeError(checks.complaint("results", results, wanted))


def table(results: Results) -> str:
    """Return reports as a plain table, 80 columns wide at most if their names are.

    >>> from evenframe.lab import simulate
    >>> print(table(simulate("fast", modes=["locked"], tick_rate=50)))
                  frame rate  game speed  input delay   judder  idle  worst frame
                         fps           %           ms       ms     %           ms
    locked              50.0       100.0         30.0     0.00    85         20.0
    """
    lines = [
        _row("", [column.title for column in COLUMNS]),
        _row("", [column.unit for column in COLUMNS]),
    ]
    for name, reports in by_name(results).items():
        if name:
            lines += ["", "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)]
        for mode, report in reports.items():
            cells = [column.text(report) for column in COLUMNS]
            lines.append(_row(f"  {mode}" if name else mode, cells))
    return "\n".join(lines)


def _row(label: str, cells: list[str]) -> str:
    widths = (10, 12, 13, 9, 6, 13)
    return label.ljust(14) + "".join(map(str.rjust, cells, widths))
