"""A saved game opens in every later release, and goes on as it would have.

What is in `save_1/` is never made again. If this fails, mend the library.
"""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("save_1")
HASH = "3245cdfeee31461aa75cd5bc5d1be7ad60a7a7ea792bec1e8d12c1c551f79a90"


def test_the_pinned_save_was_not_changed():
    files = [FOLDER / name for name in ("game.py", "game.save", "outcome.txt")]
    assert hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest() == HASH


@pytest.mark.slow
def test_a_save_of_format_1_goes_on_as_the_unbroken_game_did():
    command = [sys.executable, "-B", FOLDER / "game.py", "load", FOLDER / "game.save"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.stdout == (FOLDER / "outcome.txt").read_text(encoding="ascii"), ended.stderr
