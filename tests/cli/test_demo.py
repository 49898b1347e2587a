import json
import subprocess
import sys

import pytest

import evenframe
from evenframe import Loop
from evenframe._tools.cli import main
from evenframe.demo._recipe import Recipe

pytest.importorskip("typer")
pytest.importorskip("msgspec")
pygame = pytest.importorskip("pygame")

QUICK = ["--agents", "20", "--seconds", "0.05", "--map", "a.map"]


@pytest.fixture
def demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.map").write_text("type octile\nheight 2\nwidth 4\nmap\n....\n.@..\n")
    (tmp_path / "a.scen").write_text("version 1\n0 a.map 4 2 0 1 3 1 4.41421356\n")

    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main(["demo", *args])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.slow
def test_json_is_all_that_is_printed(demo):
    command = [sys.executable, "-m", "evenframe", "demo", "--headless", "--json", *QUICK]
    done = subprocess.run([*command, "--scenario", "a.scen"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    promised = "frames late_frames worst_frame_ms ticks dropped_ticks paths_found oldest_wait_s"
    assert set(promised.split()) < set(report)
    assert len(report["scenario_lengths"]) == 1


@pytest.mark.slow
def test_with_no_display_it_says_so_and_shows_progress_and_a_report(demo, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    status, out, err = demo(*QUICK, "--naive")
    assert status == 0
    assert "No display" in err
    assert "100%" in err
    assert "the usual one" in out


@pytest.mark.slow
def test_a_headless_run_saves_a_screenshot_and_a_trace(demo, tmp_path):
    assert demo(*QUICK, "--headless", "--screenshot", "a.png", "--trace", "a.json")[0] == 0
    assert pygame.image.load("a.png").get_size() == (1280, 720)
    assert json.loads((tmp_path / "a.json").read_text())["traceEvents"]


@pytest.mark.slow
def test_the_other_pygame_is_named_as_the_cause(demo, monkeypatch):
    monkeypatch.delattr(pygame, "IS_CE")
    status, _, err = demo()
    assert (status, err.count("\n")) == (1, 1)
    assert "needs pygame-ce" in err


@pytest.mark.slow
def test_a_recording_plays_by_itself_when_its_map_is_changed_or_gone(demo, tmp_path):
    flags = ["--headless", "--json", "--unpaced"]
    live = json.loads(demo(*flags, *QUICK, "--scenario", "a.scen", "--record", "run")[1])
    assert demo(*flags, "--replay", "run", "--map", "a.map", "--agents", "20")[0] == 0
    (tmp_path / "a.map").write_text("type octile\nheight 1\nwidth 1\nmap\n.\n")
    (tmp_path / "a.scen").unlink()
    again = json.loads(demo(*flags, "--replay", "run")[1])
    assert (again["checksum"], again["ticks"]) == (live["checksum"], live["ticks"])
    status, _, err = demo(*flags, "--replay", "run", "--map", "a.map")
    assert (status, err) == (
        1,
        "evenframe: --map is not what run was recorded with; leave it out\n",
    )


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("flags", "words"), [("", "1, after tick 0"), ("--keyframe-every 0", "none")]
)
def test_info_shows_the_keyframes_of_a_recording(demo, capsys, flags, words):
    demo("--headless", "--unpaced", *QUICK, "--record", "run", *flags.split())
    with pytest.raises(SystemExit):
        main(["replay", "info", "run"])
    assert f"keyframes   {words}\n" in capsys.readouterr().out


@pytest.mark.slow
def test_a_replay_that_differs_names_its_tick(demo, monkeypatch):
    demo("--headless", "--unpaced", *QUICK, "--record", "run")
    monkeypatch.setattr("evenframe.demo._walkers.lerp", lambda behind, ahead, share: behind + 1)
    status, out, err = demo("--headless", "--json", "--unpaced", "--replay", "run")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "tick 1 differs in 'positions'" in err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"game": "chess"}, "not a recording of the demo"),
        ({"agents": 10**9}, "not a recording of the demo"),
        ({"rules": 0}, "another version of the demo"),
        ({"map": {"name": "a.map", "zlib": "AAAA"}}, "damaged"),
    ],
)
def test_a_recording_of_something_else_is_refused(demo, change, cause):
    with evenframe.replay.record(Loop(), "run", metadata=Recipe().to_metadata() | change):
        pass
    status, _, err = demo("--replay", "run")
    assert (status, err.count("\n")) == (1, 1)
    assert cause in err


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("--agents many", "--agents"),
        ("--map none.map", "none.map: No such file"),
        ("--map a.scen", "a.scen, line 1: "),
        ("--map a.map --scenario a.map", "a.map, line 1: "),
        ("--scenario a.scen", "add --map"),
        ("--screenshot a.gif", "must end in .png"),
        ("--screenshot none/a.png", "no folder none"),
        ("--record a.map", "already exists"),
        ("--record b --trace b", "is also the file of --trace"),
        ("--record b --replay a.map", "cannot be given together"),
        ("--keyframe-every 5", "needs --record"),
        ("--record b --keyframe-every -1", "--keyframe-every"),
        ("--map a.map --save-file a.map", "is also the file of --map"),
        ("--replay none", "none: No such file"),
        ("--replay a.map", "a.map"),
        ("--trace .", "is a folder"),
        ("--map a.map --trace ./a.map", "is also the file of --map"),
    ],
)
def test_a_bad_flag_is_one_line_before_the_run(demo, tmp_path, args, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = demo(*args.split())
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_it_says_that_it_scales_the_map(demo, tmp_path):
    (tmp_path / "b.scen").write_text("version 1\n0 a.map 8 4 0 0 7 0 7\n0 a.map 8 4 3 3 0 0 4\n")
    status, out, err = demo(*QUICK, "--headless", "--json", "--scenario", "b.scen")
    assert status == 0
    assert "scaled from 4 x 2 to 8 x 4" in err
    assert len(json.loads(out)["scenario_lengths"]) == 2
