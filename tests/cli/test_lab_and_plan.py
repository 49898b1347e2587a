import io
import json
import sys

import pytest

from evenframe._tools.cli import main

pytest.importorskip("typer")

MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


@pytest.fixture
def evenframe(monkeypatch, tmp_path):
    """Runs a command that must end with `status`, and returns its only output."""
    monkeypatch.chdir(tmp_path)

    def command(line, *, status=0, encoding="cp1252"):
        pipes = [io.TextIOWrapper(io.BytesIO(), encoding) for _ in range(2)]
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "stdout", pipes[0])
            patch.setattr(sys, "stderr", pipes[1])
            main(line.split())
        for pipe in pipes:
            pipe.seek(0)
        out, err = (pipe.read() for pipe in pipes)
        assert (ended.value.code, out if status else err) == (status, "")
        return out or err

    return command


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_for_one_machine_is_keyed_by_mode(evenframe):
    out = evenframe("lab --tick-rate 50 --update-ms 10 --render-ms 30 --seconds 1 --json")
    figures = strict_json(out)
    assert list(figures) == MODES
    assert figures["locked"] == {
        "fps": 25,
        "game_speed": 0.5,
        "input_delay_ms": 60,
        "judder_ms": 0,
        "idle": 0,
        "worst_frame_ms": 40,
    }


@pytest.mark.slow
def test_json_stays_valid_when_nothing_costs_anything(evenframe):
    figures = strict_json(evenframe("lab --update-ms 0 --render-ms 0 --seconds 1 --json"))
    assert [figures[mode]["fps"] for mode in MODES] == [60, 60, 60, 60, None]


@pytest.mark.slow
def test_json_for_no_machine_is_keyed_by_machine(evenframe):
    figures = strict_json(evenframe("lab --tick-rate 10 --max-fps 10 --seconds 0.1 --json"))
    assert list(figures["coarse-timer"]) == MODES
    assert figures["slow-ticks"]["unpaced"]["fps"] == 31.25


@pytest.mark.slow
def test_the_lab_fits_a_terminal_and_shows_the_divergence(evenframe):
    out = evenframe("lab --tick-rate 10 --max-fps 10 --seconds 0.1")
    assert max(map(len, out.splitlines())) < 80
    assert out.count("  frameskip ") == 6
    assert "40 fps  10.000000000000075" in out
    assert "80 fps  9.999999999999966" in out


def test_flags_change_a_named_machine(evenframe):
    out = evenframe("lab --machine slow-ticks --timer-ms 4 --refresh-rate 50 --seconds 0.1")
    assert "30 ms a tick, 2 ms to draw, a timer of 4 ms, vsync at 50 Hz" in out


def test_the_chart_shows_each_tick_of_a_short_cycle(evenframe):
    out = evenframe("plan 2 3 6")
    assert out.split("\n\n")[1].splitlines() == [
        "No phases: peak 3, variance 1",
        "  3 |                    ###",
        "  2 |                    ###",
        "  1 |    ### ### ###     ###",
        "    +-----------------------",
        "     1   2   3   4   5   6",
    ]
    assert "Wright's method: peak 2," in out
    assert "Balanced: peak 2," in out
    assert evenframe("plan 2 3 6", encoding="utf-8") == out.replace("#", "\N{FULL BLOCK}")


def test_tasks_take_costs_and_counts(evenframe):
    out = evenframe("plan 4:9 4 2:4x2")
    assert [line.split(",")[0] for line in out.splitlines() if ": peak" in line] == [
        "No phases: peak 18",
        "Wright's method: peak 13",
        "Balanced: peak 9",
    ]


def test_a_light_tick_is_never_drawn_as_idle(evenframe):
    assert "|___ ###\n" in evenframe("plan 1:0.001 2:1000")


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ("1:0", "peak 0"),
        ("6.4:0.25x60", "Balanced: peak 2.5"),
        ("100x30", "worst of 2 ticks"),
        ("7 11 13", "beyond tick 64; --ticks"),
        ("7 11 13 --ticks 1001", "worst of 16 ticks.\n"),
        ("1e15:1e15x12 64:1e-300", "beyond tick 65,536."),
        ("64:1.2345e-300", "peak"),
        (" ".join(map(str, range(2, 60))), "peak at least"),
    ],
)
def test_any_chart_is_small_and_says_what_it_leaves_out(evenframe, tasks, words):
    out = evenframe(f"plan {tasks}")
    assert words in out
    assert max(map(len, out.splitlines())) < 80
    assert out.count("\n") < 50


@pytest.mark.slow
@pytest.mark.parametrize("line", ["plan 2 3 6", "lab --render-ms 50 --seconds 0.1 --json"])
def test_a_plot_is_saved_and_changes_no_output(evenframe, tmp_path, line):
    pytest.importorskip("matplotlib")
    assert evenframe(f"{line} --plot out.png") == evenframe(line)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("lab --tick-rate 0", 2, "--tick-rate"),
        ("lab --tick-rate 1e12", 2, "from 1 to 2,000"),
        ("lab --update-ms nan", 2, "--update-ms"),
        ("lab --render-ms -1", 2, "--render-ms"),
        ("lab --seconds inf", 2, "--seconds"),
        ("lab --max-fps many", 2, "--max-fps"),
        ("lab --machine toaster", 1, "slow-drawing"),
        ("lab --plot lab.bmp", 1, "unknown format"),
        ("lab --plot no/lab.png", 1, "no folder"),
        ("plan 2 --plot plan", 1, "unknown format"),
        ("plan 2 --ticks 0", 2, "--ticks"),
        ("plan", 2, "TASK"),
        ("plan two", 1, "6:2.5x40"),
        ("plan 2x1.5", 1, "not a task"),
        ("plan 0.5", 1, "period"),
        ("plan nan", 1, "period"),
        ("plan 2:-1", 1, "cost"),
        ("plan 2x0", 1, "counts"),
        ("plan 2x99999999999999", 1, "100,000"),
    ],
)
def test_a_bad_argument_is_one_line_and_writes_nothing(evenframe, tmp_path, line, status, words):
    err = evenframe(line, status=status)
    assert words in err
    assert err.count("\n") == 1
    assert not list(tmp_path.iterdir())
