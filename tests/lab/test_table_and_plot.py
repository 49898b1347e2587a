import math

import pytest

from evenframe import lab

PICTURES = ((0, 0), (0.02, 0.02))
REPORTS = {
    "locked": lab.Report(50, 0.9, 0.03, 0.00125, 0.85, 0.02, PICTURES),
    "unpaced": lab.Report(math.inf, 2e12, math.nan, 0, 0, 0, PICTURES),
}


def test_a_table_gives_figures_in_the_units_of_its_heading():
    assert lab.table(REPORTS).splitlines() == [
        "              frame rate  game speed  input delay   judder  idle  worst frame",
        "                     fps           %           ms       ms     %           ms",
        "locked              50.0        90.0         30.0     1.25    85         20.0",
        "unpaced         no limit     2.0e+14            -     0.00     0          0.0",
    ]


def test_names_in_a_table_stay_text():
    assert "\n[red]노트북\\x1b[2J\\n\n" in lab.table({"[red]노트북\x1b[2J\n": REPORTS})


@pytest.mark.slow
def test_a_plot_holds_the_figures_and_keeps_names_as_text(tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        lab.plot({r"$\no$": REPORTS, "b": REPORTS}, tmp_path / "lab.SVG", title="$5^$ <PC>")
    drawn = (tmp_path / "lab.SVG").read_text(encoding="utf-8")
    for text in (r"$\no$", "$5^$ &lt;PC&gt;", "1.25", "no limit"):
        assert f">{text}<" in drawn


@pytest.mark.parametrize("results", [None, {}, {"a": {}}, {"a": 1}, REPORTS["locked"]])
def test_anything_but_reports_is_refused(results):
    with pytest.raises(TypeError, match="results"):
        lab.table(results)


@pytest.mark.parametrize("name", ["lab", "lab.bmp"])
def test_an_unknown_format_writes_nothing(tmp_path, name):
    with pytest.raises(ValueError, match="png"):
        lab.plot(REPORTS, tmp_path / name)
    assert not list(tmp_path.iterdir())
