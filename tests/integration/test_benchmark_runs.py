"""How several runs become one figure and one verdict."""

import runpy
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))

from benchmarks._harness import Result
from benchmarks._runs import Row, across


def row(*ratios):
    return Row(
        [Result("Work", "ms", {"ours": r}, "at most 2", r <= 2, f"{r:.1f} times") for r in ratios]
    )


def test_a_figure_is_the_median_with_the_range():
    assert row(9, 1500, 10).figures == ["ours: 10 [9 to 1,500]"]
    assert row(9, 1500, 10).outcome == "10.0 [9.0 to 1500.0] times"
    assert across(["-2e-05, 3D", "+0.1, 3D", "-3, 3D"]) == "-2e-05 [-3 to +0.1], 3D"
    assert across(["1 late", "none", "none"]) == "1 late / none / none"


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ((1, 2, 1), "Met: at most 2"),
        ((1, 9, 2), "Met: at most 2 (met in 2 of 3 runs)"),
        ((1, 3, 3), "**Missed**: at most 2 (met in 1 of 3 runs)"),
        ((3, 3, 3), "**Missed**: at most 2"),
    ],
)
def test_the_verdict_is_that_of_the_median(ratios, verdict):
    assert row(*ratios).verdict == verdict


@pytest.mark.parametrize("runs", ["1", "2", "4"])
def test_the_page_is_not_written_from_too_few_runs_or_an_even_number(monkeypatch, capsys, runs):
    monkeypatch.setattr(sys, "argv", ["benchmarks", "--runs", runs])
    with pytest.raises(SystemExit):
        runpy.run_module("benchmarks", run_name="__main__")
    assert "odd and at least 3" in capsys.readouterr().err
