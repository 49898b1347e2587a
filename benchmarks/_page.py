"""Writing results into the benchmarks page, a section and a plot at a time."""

import math
import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks._runs import Row, across, figure
from evenframe._files import whole_file, write_whole

_PLOTTED = {"colony", "pacing", "tasks", "jobs"}
_PEERS = ("numpy", "pygame-ce", "pyglet", "panda3d", "simpy", "loop-rate-limiters")
_INTRODUCTION = """# Benchmarks

`python -m benchmarks` writes this page, after
`pip install ".[all]" -r benchmarks/requirements.txt`. It makes at least three whole runs, and
leaves none out.

- Each figure is the median of the runs, with their range after it: 5 [4 to 9].
- A ratio is taken within each run, where the contestants take turns. Trust it more than the times.
- "Taken by the host" is the time for which the virtual machine was kept waiting, as a part of one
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


def _table(rows: Sequence[Row]) -> str:
    lines = ["| Work | Figures | Outcome |", "|---|---|---|"]
    methods: dict[str, int] = {}
    for row in rows:
        mark = ""
        if row.method:
            mark = f" <sup>{methods.setdefault(row.method, len(methods) + 1)}</sup>"
        cells = (row.title + mark, "<br>".join(row.figures), row.outcome)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", *(f"{number}. {method}" for method, number in methods.items())])


def _plot(rows: Sequence[Row], path: Path) -> None:
    rows = [r for r in rows if len(r.values) > 1 and any("evenframe" in n for n in r.values)]
    heights = [len(row.values) + 1 for row in rows]
    picture = Figure(figsize=(8, 0.23 * sum(heights) + 0.35 * len(rows)), layout="constrained")
    panels = picture.subplots(len(rows), squeeze=False, height_ratios=heights)[:, 0]
    for axes, row in zip(panels, rows, strict=True):
        for name, values in row.values.items():
            middle, sizes = values[len(values) // 2], [abs(value) for value in values]
            axes.barh(name, abs(middle), color="#d9662b" if "evenframe" in name else "#8794a3")
            axes.hlines(name, min(sizes), max(sizes), color="black", linewidth=1)
            axes.text(max(sizes), name, f" {figure(middle)}", va="center", fontsize=8)
        axes.set_title(row.title, loc="left", fontsize=9, weight="bold")
        axes.invert_yaxis()
        axes.margins(x=0.12)
        axes.set_xticks([])
        axes.tick_params(labelsize=8, length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path) as file:
        picture.savefig(file, format="png", dpi=100)


def write_page(
    docs: Path, titles: Mapping[str, str], name: str, rows: Sequence[Row], stolen: Sequence[float]
) -> None:
    """Replace one benchmark's section, and keep the others."""
    page = docs / "internals" / "benchmarks.md"
    old = page.read_text(encoding="utf-8") if page.exists() else ""
    sections = dict(part.split("\n", 1) for part in old.split("\n## ")[1:])
    sections[titles[name]] = f"\n{_table(rows)}\n\nRuns: {len(stolen)}."
    if not math.isnan(stolen[0]):
        taken = across([f"{100 * part:.1f}" for part in stolen])
        sections[titles[name]] += f" Taken by the host (%): {taken}."
    sections[titles[name]] += "\n"
    if name in _PLOTTED:
        _plot(rows, docs / "images" / f"benchmark-{name}.png")
        sections[titles[name]] += (
            f"\n![Medians as bars, and ranges as lines](../images/benchmark-{name}.png)\n"
        )
    peers = ", ".join(f"{peer} {version(peer)}" for peer in _PEERS)
    text = _INTRODUCTION.format(hardware=_hardware(), peers=peers)
    text += "".join(f"\n## {t}\n{sections[t]}" for t in titles.values() if t in sections)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_whole(page, text.encode())
