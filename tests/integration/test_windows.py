"""Files that are made on Linux open on Windows Python under Wine, and the other way round."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

GAME = Path(__file__).with_name("travelling_game.py")
WINE = Path(__file__).parents[2] / ".ci" / "wine"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs Wine")
both_ways = pytest.mark.parametrize(
    ("maker", "reader"), [(sys.executable, WINE), (WINE, sys.executable)], ids=["to", "from"]
)


def output(folder, python, *args):
    return json.loads(subprocess.check_output([python, *args], cwd=folder))


def test_it_is_windows(tmp_path):
    code = "import json, sys; print(json.dumps(sys.platform))"
    assert output(tmp_path, WINE, "-c", code) == "win32"


@both_ways
@pytest.mark.parametrize(("write", "read"), [("record", "play"), ("save", "load")])
def test_a_game_ends_the_same_on_the_other_system(tmp_path, maker, reader, write, read):
    made = output(tmp_path, maker, GAME, write, "my 게임")
    assert (made["tick"], made["keys"]) == (60, [write])
    assert made["gold"] > 0
    assert output(tmp_path, reader, GAME, read, "my 게임") == made


@both_ways
def test_the_demo_runs_and_its_recording_plays_on_the_other_system(tmp_path, maker, reader):
    demo = ["-m", "evenframe", "demo", "--headless", "--json"]
    files = ["--record", "a.replay", "--screenshot", "a.png", "--trace", "a.json"]
    made = output(tmp_path, maker, *demo, "--agents", "200", "--seconds", "2", *files)
    assert made["paths_found"] > 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((tmp_path / "a.json").read_bytes())["traceEvents"]
    played = output(tmp_path, reader, *demo, "--unpaced", "--replay", "a.replay")
    assert (played["ticks"], played["checksum"]) == (made["ticks"], made["checksum"])


@both_ways
def test_keyframes_are_sought_on_the_other_system(tmp_path, maker, reader):
    game = Path(__file__).parents[1] / "promises" / "recording_2" / "game.py"
    made, played = (
        subprocess.check_output([python, "-B", game, verb, "."], cwd=tmp_path, text=True)
        for python, verb in ((maker, "record"), (reader, "play"))
    )
    assert (played, len(made.splitlines())) == (made, 3)
