"""Make three whole runs, and write each figure's median and range to docs/internals/benchmarks.md.

python -m benchmarks               every section, on a machine that does nothing else
python -m benchmarks tasks jobs    only these; their sections of the page are replaced
python -m benchmarks --quick DIR   only shows that they work, and writes to DIR
python -m benchmarks.tasks         one run of one section, which is printed and not written
"""

import argparse
import multiprocessing
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks._harness import Result, measure, stolen_seconds
from benchmarks._page import write_page
from benchmarks._runs import rows

SECTIONS = {
    "colony": "The demo",
    "pacing": "Pacing",
    "latency": "Input delay",
    "idle": "Idle CPU",
    "tasks": "Tasks",
    "entities": "Groups, detail and links",
    "scripts": "Scripts",
    "jobs": "Jobs",
    "overload": "Jobs under overload",
    "preempt": "Preempted jobs",
    "workers": "Processes and clusters",
    "crowd": "Crowds",
    "parallel": "Parallel groups",
    "phases": "Planning phases",
    "garbage": "Garbage collection",
    "asyncio_latency": "asyncio",
    "replay": "Recording",
    "seeking": "Seeking",
    "run": "Recording a game that is not edited",
    "rollback": "Rollback",
    "saving": "Saving",
    "profiler": "The profiler",
    "scaling": "Scaling",
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="3, 5, 7 and so on")
    parser.add_argument("--quick", type=Path, metavar="DIR")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SECTIONS]:
        parser.error(f"there is no benchmark {unknown[0]!r}")
    if options.runs < 3 or options.runs % 2 == 0:
        parser.error("--runs must be odd and at least 3, so that the median is a run's own figure")
    return options


def _run_once(name: str, quick: bool) -> tuple[list[Result], float]:
    """Return a section's results from a fresh process, and how much of a core the host took."""
    start, before = time.perf_counter(), stolen_seconds()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        results = process.submit(measure, name, quick).result()
    seconds = time.perf_counter() - start
    print(f"{name} took {seconds:.0f} s", file=sys.stderr, flush=True)
    return results, (stolen_seconds() - before) / seconds


def main() -> None:
    options = _options()
    quick = options.quick is not None
    docs = options.quick or Path(__file__).parents[1] / "docs"
    count, failed = 1 if quick else options.runs, []
    runs: dict[str, list[tuple[list[Result], float]]] = {n: [] for n in options.names or SECTIONS}
    # Whole runs follow each other, so that a busy minute spoils no section more than once.
    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr, flush=True)
        for name in [name for name in runs if name not in failed]:
            try:
                runs[name].append(_run_once(name, quick))
                if number == count:
                    _report(docs, name, runs[name])
            except Exception:  # the other sections' minutes are not to be lost
                traceback.print_exc()
                failed.append(name)
    if failed:
        sys.exit(f"These failed, and their sections are as they were: {', '.join(failed)}")


def _report(docs: Path, name: str, runs: list[tuple[list[Result], float]]) -> None:
    section = rows([results for results, _ in runs])
    print(f"\n## {SECTIONS[name]}")
    for row in section:
        print(row.title, *filter(None, [*row.figures, row.outcome, row.verdict]), sep="\n    ")
    sys.stdout.flush()
    write_page(docs, SECTIONS, name, section, [stolen for _, stolen in runs])


if __name__ == "__main__":
    main()
