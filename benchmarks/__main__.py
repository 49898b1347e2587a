"""Run every benchmark, each in a fresh process, and write docs/benchmarks.md with its plot.

python -m benchmarks               all of them, on a machine that does nothing else
python -m benchmarks tasks jobs    only these; their sections of the page are replaced
python -m benchmarks --quick DIR   only shows that they work, and writes to DIR
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks._harness import measure, show, stolen_seconds
from benchmarks._page import write_page

SECTIONS = {
    "colony": "The demo",
    "pacing": "Pacing",
    "idle": "Idle CPU",
    "tasks": "Tasks",
    "jobs": "Jobs",
    "crowd": "Crowds",
    "parallel": "Parallel groups",
    "phases": "Planning phases",
    "garbage": "Garbage collection",
    "asyncio_latency": "asyncio",
    "replay": "Recording",
    "rollback": "Rollback",
    "profiler": "The profiler",
    "scaling": "Scaling",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SECTIONS))
    parser.add_argument("--quick", type=Path, metavar="DIR")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SECTIONS]:
        parser.error(f"there is no benchmark {unknown[0]!r}")
    docs = options.quick or Path(__file__).parents[1] / "docs"
    for name in options.names or SECTIONS:
        start, before = time.perf_counter(), stolen_seconds()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results = process.submit(measure, name, options.quick is not None).result()
        stolen = (stolen_seconds() - before) / (time.perf_counter() - start)
        show(results)
        write_page(docs, SECTIONS, name, results, stolen)


if __name__ == "__main__":
    main()
