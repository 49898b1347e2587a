"""Writing results into the benchmarks page, a section and a plot at a time."""

import math
import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks._harness import Result

_PLOTTED = {"colony", "pacing", "tasks", "jobs"}
_PEERS = ("numpy", "pygame-ce", "pyglet", "panda3d", "simpy", "loop-rate-limiters")
_INTRODUCTION = """# Benchmarks

This page is written by `python -m benchmarks`, after
`pip install ".[all]" -r benchmarks/requirements.txt`. Contestants take turns in one run, so trust
the ratios more than the times. [Limits](limits.md#speed) says what holds back each missed target.
Each section gives the time for which the virtual machine's host kept it waiting, as a part of one
core. That time makes frames late whatever the loop does.

Measured on {hardware}, with {peers}.
"""


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    kind = "virtual cores" if " hypervisor" in text else "cores"
    cpu = model[1] if model else platform.processor() or platform.machine()
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return f"{os.cpu_count()} {kind} of {cpu}, {platform.system()}, {python}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _tables(results: Sequence[Result]) -> str:
    lines = ["| Work | Figures | Outcome | Target |", "|---|---|---|---|"]
    methods: dict[str, int] = {}
    for result in results:
        figures = "<br>".join(f"{name}: {_figure(v)}" for name, v in result.figures.items())
        verdict = {True: "Met: ", False: "**Missed**: ", None: ""}[result.met]
        mark = ""
        if result.method:
            mark = f" <sup>{methods.setdefault(result.method, len(methods) + 1)}</sup>"
        cells = (f"{result.work} ({result.unit}){mark}", figures, result.outcome)
        lines.append(f"| {' | '.join(cells)} | {verdict}{result.target} |")
    return "\n".join([*lines, "", *(f"{number}. {method}" for method, number in methods.items())])


def _plot(results: Sequence[Result], path: Path) -> None:
    results = [
        r for r in results if len(r.figures) > 1 and any("evenframe" in n for n in r.figures)
    ]
    heights = [len(result.figures) + 1 for result in results]
    figure = Figure(figsize=(8, 0.23 * sum(heights) + 0.35 * len(results)), layout="constrained")
    panels = figure.subplots(len(results), squeeze=False, height_ratios=heights)[:, 0]
    for axes, result in zip(panels, results, strict=True):
        names, values = list(result.figures), list(result.figures.values())
        colours = ["#d9662b" if "evenframe" in name else "#8794a3" for name in names]
        bars = axes.barh(names, [abs(value) for value in values], color=colours)
        axes.bar_label(bars, [_figure(value) for value in values], padding=3, fontsize=8)
        axes.set_title(f"{result.work} ({result.unit})", loc="left", fontsize=9, weight="bold")
        axes.invert_yaxis()
        axes.margins(x=0.12)
        axes.set_xticks([])
        axes.tick_params(labelsize=8, length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def write_page(
    docs: Path, titles: Mapping[str, str], name: str, results: Sequence[Result], stolen: float
) -> None:
    """Replace one benchmark's section, and keep the others."""
    page = docs / "benchmarks.md"
    old = page.read_text(encoding="utf-8") if page.exists() else ""
    sections = dict(part.split("\n", 1) for part in old.split("\n## ")[1:])
    sections[titles[name]] = f"\n{_tables(results)}\n"
    if not math.isnan(stolen):
        sections[titles[name]] += f"\nTaken by the host: {stolen:.1%}.\n"
    if name in _PLOTTED:
        _plot(results, docs / "images" / f"benchmark-{name}.png")
        sections[titles[name]] += (
            f"\n![The figures beside the peers, as bars](images/benchmark-{name}.png)\n"
        )
    peers = ", ".join(f"{peer} {version(peer)}" for peer in _PEERS)
    text = _INTRODUCTION.format(hardware=_hardware(), peers=peers)
    text += "".join(f"\n## {t}\n{sections[t]}" for t in titles.values() if t in sections)
    page.write_text(text, encoding="utf-8")
