"""A recording of format 2 plays in every later release, from its start and from each keyframe.

What is in `recording_2/` is never made again. If this fails, mend the library.
"""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("recording_2")
HASH = "365d87c89c969a8bc7fa91b00f0f9c50994bf9a6a7d1d0902cb8fd6c5f21f6bd"


def test_the_pinned_recordings_were_not_changed():
    files = sorted(FOLDER.glob("[!._]*"), key=lambda path: path.name)
    assert hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest() == HASH


@pytest.mark.slow
def test_scenes_a_last_second_and_a_match_end_as_they_did():
    command = [sys.executable, "-B", FOLDER / "game.py", "play", FOLDER]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.stdout == (FOLDER / "outcome.txt").read_text(encoding="ascii"), ended.stderr
