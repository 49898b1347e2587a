"""What every benchmark shares: its kind of result, and taking turns with its peers."""

import gc
import importlib
import math
import os
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Result:
    """One row of the benchmarks page."""

    work: str
    """What was measured, in a few words."""
    unit: str
    figures: Mapping[str, float]
    """A figure for each contestant or case, evenframe's first."""
    target: str = ""
    met: bool | None = None
    """Whether the figures of this run meet the target. `None` when there is no target."""
    outcome: str = ""
    """The ratio or value that the target is about, such as "1.04 times the bare loop"."""
    method: str = field(default="", repr=False)


def take_turns(trials: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Run each trial once a round, so that noise falls on all alike, and return the medians."""
    figures: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            gc.collect()
            figures[name].append(trial())
    return {name: statistics.median(values) for name, values in figures.items()}


def percentile(values: Sequence[float], percent: float) -> float:
    """Return the value that `percent` of the values do not exceed."""
    ordered = sorted(values)
    return ordered[min(len(ordered) - 1, int(len(ordered) * percent / 100))]


def stolen_seconds() -> float:
    """Return how long a virtual machine has waited for its host. Only Linux tells; else NaN."""
    counts = Path("/proc/stat")
    if not counts.exists():
        return math.nan
    return int(counts.read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def show(results: Sequence[Result]) -> None:
    """Print results as plain text."""
    for result in results:
        figures = ", ".join(f"{name} {value:.4g}" for name, value in result.figures.items())
        verdict = {True: "met", False: "MISSED", None: ""}[result.met]
        print(f"{result.work} ({result.unit}): {figures}")
        if result.target or result.outcome:
            print(f"    {result.outcome} | {result.target} | {verdict}", flush=True)


def measure(name: str, quick: bool) -> list[Result]:
    """Run a benchmark by the name of its module."""
    results: list[Result] = importlib.import_module(f"benchmarks.{name}").run(quick)
    return results


def main(run: Callable[[bool], list[Result]]) -> None:
    """Run one benchmark from the command line. `--quick` only shows that it works."""
    show(run("--quick" in sys.argv))
