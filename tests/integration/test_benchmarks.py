"""The benchmarks still run. What they measure is no test's business."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.timeout(1200)
def test_one_command_runs_every_benchmark_and_writes_the_page(tmp_path):
    subprocess.run([sys.executable, "-m", "benchmarks", "--quick", tmp_path], cwd=ROOT, check=True)
    page = (tmp_path / "internals/benchmarks.md").read_text(encoding="utf-8")
    assert page.count("\n## ") == len(list(ROOT.glob("benchmarks/[a-z]*.py")))
    assert page.count("](../images/") == len(list(tmp_path.glob("images/*.png"))) > 0
