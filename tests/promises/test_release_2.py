"""What release 2 (a59530e) wrote: saves of format 1, and recordings of format 2 and of `run`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FOLDER = HERE / "release_2"
OUTCOMES = json.loads((FOLDER / "outcomes.json").read_text(encoding="ascii"))
NO_WINDOW = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}


def printed(*words, cwd=None):
    command, env = [sys.executable, "-B", *words], os.environ | NO_WINDOW
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200, cwd=cwd, env=env)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_a_save_with_most_kinds_goes_on_as_the_unbroken_game_did():
    folder = HERE / "save_1"
    expected = (folder / "outcome.txt").read_text(encoding="ascii")
    assert printed(folder / "game.py", "load", folder / "game.save") == expected


def test_scenes_a_last_second_and_a_match_end_as_they_did():
    folder = HERE / "recording_2"
    expected = (folder / "outcome.txt").read_text(encoding="ascii")
    assert printed(folder / "game.py", "play", folder) == expected


@pytest.mark.parametrize(
    "start", ["calm", "busy_3,busy_4,rare", "pygame", "busy_5,busy_6", "counted,timed"]
)
def test_a_file_opens_and_ends_as_it_did(start):
    if start == "pygame":
        pytest.importorskip("pygame")
    names = [name for name in OUTCOMES if name.startswith(tuple(start.split(",")))]
    found = json.loads(printed(FOLDER / "programs.py", ",".join(names), FOLDER))
    assert found == {name: OUTCOMES[name] for name in names}


def test_a_recording_of_run_plays_after_the_game_has_changed_its_files(tmp_path):
    pytest.importorskip("pygame")
    shutil.copy(FOLDER / "run_game.py", tmp_path)
    (tmp_path / "saves").mkdir()
    files = {"options.ini": "volume = 9", "saves/2.sav": "two", "level.txt": "##.."}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    words = "-m", "evenframe", "run", "--play", FOLDER / "run.replay", "run_game.py"
    assert printed(*words, cwd=tmp_path) == (FOLDER / "run_printed.txt").read_text()
    assert {name: (tmp_path / name).read_text() for name in files} == files
