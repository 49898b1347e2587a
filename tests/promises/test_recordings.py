"""Every recording of release 1 plays, whole, and ends as it did."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

from evenframe import replay
from evenframe._tools.cli import main

FROZEN = Path(__file__).parent / "release_1"
OUTCOMES = json.loads((FROZEN / "outcomes.json").read_text(encoding="ascii"))

pytestmark = pytest.mark.filterwarnings("error::evenframe.replay.RecordingWarning")

# The recordings name their classes by this module's name.
spec = importlib.util.spec_from_file_location("release_1_programs", FROZEN / "programs.py")
programs = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(programs)


LONG = {"rebalancing", "unchecked"}


@pytest.fixture(params=[pytest.param(n, marks=[pytest.mark.slow] * (n in LONG)) for n in OUTCOMES])
def name(request):
    if request.param == "pygame_values":
        pytest.importorskip("pygame")
    return request.param


def test_it_plays(name):
    assert programs.play(name, FROZEN / f"{name}.replay") == OUTCOMES[name]


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [
        {"max_fps": 15},
        {"max_fps": 240},
        {"mode": "frameskip"},
        {"mode": "locked"},
        {"mode": "variable"},
        {"mode": "unpaced"},
    ],
    ids=lambda how: str(*how.values()),
)
def test_it_plays_in_any_mode_and_at_any_frame_rate(name, how):
    assert programs.play(name, FROZEN / f"{name}.replay", **how) == OUTCOMES[name]


@pytest.mark.slow
def test_it_plays_when_most_of_it_is_skipped(name):
    late = OUTCOMES[name]["last tick"] - 3
    assert programs.play(name, FROZEN / f"{name}.replay", skip_to=late) == OUTCOMES[name]


@pytest.mark.slow
def test_its_program_still_runs_live_and_what_it_records_plays(name, tmp_path):
    live = programs.record(name, tmp_path / "today.replay")
    assert live["last tick"] == OUTCOMES[name]["last tick"]
    assert programs.play(name, tmp_path / "today.replay", max_fps=15) == live


def test_the_facts_of_a_recording_read_as_they_did():
    info = replay.info(FROZEN / "after_a_menu.replay")
    assert (info.version, info.complete, info.seed, info.mode) == (1, True, 7, "interpolated")
    assert (info.start_tick, info.tick_rate, info.checks) == (11, 45, 20)
    assert info.metadata == {"level": (3, "é"), 4: {b"x"}}


def test_the_recording_of_another_game_is_a_desync():
    with pytest.raises(replay.Desync):
        programs.play("links", FROZEN / "chasers.replay")


@pytest.mark.parametrize(
    ("file", "paths", "checksum"),
    [
        ("demo_scenario", 53, "635bc00f"),
        pytest.param("demo_town", 277, "9ff70371", marks=pytest.mark.slow),
    ],
)
def test_the_demo_plays_its_recordings(capsys, file, paths, checksum):
    pytest.importorskip("pygame")
    flags = ["--headless", "--unpaced", "--json", "--replay", str(FROZEN / f"{file}.replay")]
    with pytest.raises(SystemExit) as ended:
        main(["demo", *flags])
    out, err = capsys.readouterr()
    assert (ended.value.code, err) == (0, "")
    report = json.loads(out.splitlines()[-1])
    assert (report["ticks"], report["paths_found"], report["checksum"]) == (73, paths, checksum)
