"""A real chat model in a worker. `.ci/run talking` makes the Python that has it."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WITH_MODEL = ROOT / ".venv-model/bin/python"


def run(python, *words):
    command = [python, ROOT / "examples/ai/talking_character.py", *words]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=850)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.timeout(900)
def test_the_game_goes_on_while_it_thinks_and_the_replay_needs_no_model(tmp_path):
    said = run(WITH_MODEL, "record", tmp_path / "talk.replay")
    print(said)
    first, second = map(int, re.findall(r"^tick (\d+): .*\? ['\"].*\w+ \w+", said, re.MULTILINE))
    assert 10 < first < second - 5  # ticks went by before each answer
    assert importlib.util.find_spec("transformers") is None
    assert run(sys.executable, "play", tmp_path / "talk.replay") == said
