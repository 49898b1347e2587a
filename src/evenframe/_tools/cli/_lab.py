"""`evenframe lab`."""

import dataclasses
import json
import math
import textwrap
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from evenframe._tools.cli._failure import Failure
from evenframe._tools.cli._number_flag import number_flag
from evenframe._tools.cli._plot_file import PlotFile, check_plot
from evenframe.lab import MACHINES, Machine, Report, divergence, simulate, table
from evenframe.lab import plot as save_plot

_ONE_MACHINE = "One machine, in place of all six"
_LEGEND = """\
game speed   game time shown, as a part of real time
input delay  the mean time from an input until its tick is on the screen
judder       how far each step of motion is from even (root mean square)
idle         time spent waiting, which jobs could use"""


def _milliseconds(text: str) -> Any:
    return number_flag("MS", text, 0, 10_000, rich_help_panel=_ONE_MACHINE)


def lab(
    tick_rate: Annotated[float, number_flag("HZ", "Ticks in a game second.", 1, 2000)] = 60,
    max_fps: Annotated[float, number_flag("FPS", "The cap on frames a second.", 1, 10**6)] = 60,
    seconds: Annotated[float, number_flag("S", "Imitated time to measure for.", 0.1, 60)] = 10,
    machine: Annotated[
        str | None,
        typer.Option(
            help=f"Start from one of: {', '.join(MACHINES)}.",
            metavar="NAME",
            rich_help_panel=_ONE_MACHINE,
        ),
    ] = None,
    update_ms: Annotated[float | None, _milliseconds("What a tick costs; 1 when fast.")] = None,
    render_ms: Annotated[float | None, _milliseconds("What drawing costs; 2 when fast.")] = None,
    hitch_ms: Annotated[float | None, _milliseconds("A stall once a second.")] = None,
    timer_ms: Annotated[float | None, _milliseconds("Waits end on a multiple of this.")] = None,
    refresh_rate: Annotated[
        float | None,
        number_flag(
            "HZ", "Wait for a display of this rate.", 1, 1000, rich_help_panel=_ONE_MACHINE
        ),
    ] = None,
    plot: PlotFile = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only JSON: by mode, or by machine and then mode.")
    ] = False,
) -> None:
    """Run the real loop in every mode on imitated machines, and compare."""
    durations = {"update": update_ms, "render": render_ms, "hitch": hitch_ms, "timer": timer_ms}
    changes = {name: ms / 1000 for name, ms in durations.items() if ms is not None}
    if refresh_rate is not None:
        changes["refresh_rate"] = refresh_rate
    machines = _chosen(machine, changes)
    check_plot(plot)
    results = {
        name: simulate(each, seconds=seconds, tick_rate=tick_rate, max_fps=max_fps)
        for name, each in machines.items()
    }
    title = f"{tick_rate:g} ticks a second, at most {max_fps:g} fps"
    if plot is not None:
        save_plot(results, plot, title=f"{title}: {machines['']}" if "" in machines else title)
    if as_json:
        figures = {name: _figures(reports) for name, reports in results.items()}
        print(json.dumps(figures.get("", figures), indent=2, allow_nan=False))
    elif "" in machines:
        print(
            title, textwrap.fill(str(machines[""]), 79), "", table(results), "", _LEGEND, sep="\n"
        )
    else:
        named = {f"{name}: {machines[name]}": reports for name, reports in results.items()}
        print(title, table(named), _LEGEND, _divergence(tick_rate), sep="\n\n")


def _chosen(name: str | None, changes: Mapping[str, float]) -> Mapping[str, Machine]:
    """Return all the machines, or else the one that the flags describe, under an empty name."""
    if name is None and not changes:
        return MACHINES
    if name is not None and name not in MACHINES:
        raise Failure(f"--machine {name}: unknown; choose from {', '.join(MACHINES)}")
    return {"": dataclasses.replace(MACHINES[name or "fast"], **changes)}


def _figures(reports: Mapping[str, Report]) -> dict[str, dict[str, float | None]]:
    """JSON has no infinity, so a figure that is unbounded or unknown is null."""

    def number(value: float) -> float | None:
        return round(value, 6) if math.isfinite(value) else None

    return {
        mode: {
            "fps": number(report.fps),
            "game_speed": number(report.game_speed),
            "input_delay_ms": number(report.input_delay * 1000),
            "judder_ms": number(report.judder * 1000),
            "idle": number(report.idle),
            "worst_frame_ms": number(report.worst_frame * 1000),
        }
        for mode, report in reports.items()
    }


def _divergence(tick_rate: float) -> str:
    lines = ["Moving 0.001 units a millisecond for 10 s ends at:"]
    lines.append(f"{'':10}{'variable step':22}fixed tick")
    for fps, (variable, fixed) in divergence(tick_rate=tick_rate).items():
        lines.append(f"  {fps} fps  {variable!r:22}{fixed!r}")
    return "\n".join(lines)
