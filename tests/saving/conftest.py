import importlib.util
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

collect_ignore = [
    "fuzz.py",
    "random_game.py",
    "library_games.py",
    "saving_ways.py",
]  # scripts, which the tests run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.save"


def _beside(name):
    """Import a module beside this one, which other processes use too."""
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{name}.py"))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def random_game():
    return _beside("random_game")


@pytest.fixture(scope="session")
def ways():
    return _beside("saving_ways")


@pytest.fixture
def run_game(tmp_path):
    """Write some files, run the one named game/main.py, and return what it has printed."""

    def run(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        command = [sys.executable, "-B", "game/main.py", *arguments]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.splitlines()

    return run
