"""Recordings of format 3: checksums of a world, a job's outcome, and the jump of a session."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).with_name("recording_3")


def test_they_play_with_no_difference_and_end_as_they_did():
    command = [sys.executable, "-B", FOLDER / "game.py"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout == (FOLDER / "outcome.txt").read_text(encoding="ascii")
