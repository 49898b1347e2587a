"""A game's own code is found, however its files lie and whichever tool runs it."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

ROUND_TRIP = """
from evenframe import Loop, saving

class Guard:
    pass

def round_trip(world):
    saving.save(Loop(), world, "quick.save")
    return saving.load(Loop(), "quick.save")
"""

TEST = f"""
import pytest, game.units, level, stranger
{ROUND_TRIP}
def test_it():
    world = [game.units.Guard(), level.Guard(), Guard()]
    assert list(map(type, round_trip(world))) == list(map(type, world))
    with pytest.raises(saving.SaveError, match="stranger"):
        round_trip(stranger.Guard())
"""


def run(folder, files, *arguments, paths=()):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    found = [*(str(folder / path) for path in paths), *map(os.path.abspath, sys.path)]
    settings = {"PYTHONPATH": os.pathsep.join(found), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ended = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_under_a_test_runner_the_game_lies_beside_the_tests_or_in_src(tmp_path):
    files = dict.fromkeys(("src/game/units.py", "level.py", "vendor/stranger.py"), ROUND_TRIP)
    files["tests/unit/test_saves.py"] = TEST
    assert "1 passed" in run(tmp_path, files, "-m", "pytest", "tests", paths=("src", "vendor"))


def test_under_a_profiler_the_script_is_still_the_games_when_a_module_saves(tmp_path):
    main = "import menu\nclass Hero: pass\nprint(type(menu.round_trip(Hero())) is Hero)"
    files = {"main.py": main, "menu.py": ROUND_TRIP}
    assert run(tmp_path, files, "-m", "cProfile", "-o", "times", "main.py").split() == ["True"]
