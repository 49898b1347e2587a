"""Preempted jobs with the real networkx, python-chess, pathfinding and coverage."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "ai" / "borrowed_ai.py"
COVERED = """\
from evenframe import Loop
begun = []
def add(a, b):
    return a + b
def endless():
    try:
        while True:
            begun.append(add(1, 2))
    finally:
        begun.clear()
def finite():
    total = 0
    for number in range(100_000):
        total = add(total, number)
    return total
def done(total):
    if len(begun) < 1000:
        return loop.jobs.spawn(finite, preempt=True, on_done=done)  # pragma: no cover
    first.cancel()
    loop.stop()
def never():
    return "line 22"
loop = Loop()
first = loop.jobs.spawn(endless, preempt=True)
loop.jobs.spawn(finite, preempt=True, on_done=done)
loop.run()
"""


def run(*words, **options):
    command = [sys.executable, "-W", "error::RuntimeWarning", *words]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


def test_three_libraries_answer_unchanged_and_on_the_same_ticks_in_a_replay(tmp_path):
    played = run(EXAMPLE, "--record", tmp_path / "ai.replay")
    assert sorted(line.partition(": ")[2] for line in played.splitlines()) == [
        "networkx drives 398 miles",
        "pathfinding walks 1667 cells",
        "python-chess plays Nf6+",
    ]
    assert run(EXAMPLE, "--play", tmp_path / "ai.replay") == played


@pytest.mark.parametrize("core", ["ctrace", "pytrace", *["sysmon"] * (sys.version_info >= (3, 12))])
def test_coverage_sees_every_line_of_a_job_and_of_its_finally(core, tmp_path):
    (tmp_path / "game.py").write_text(COVERED)
    options = {"cwd": tmp_path, "env": {**os.environ, "COVERAGE_CORE": core}}
    run("-m", "coverage", "run", "--include=game.py", "game.py", **options)
    run("-m", "coverage", "json", "-q", **options)
    report = json.loads((tmp_path / "coverage.json").read_text())
    assert report["files"]["game.py"]["missing_lines"] == [22]
