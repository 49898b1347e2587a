"""A game that PyInstaller froze has no source files, and its resumable functions still work."""

import shutil
import subprocess
import sys

import pytest

pytest.importorskip("PyInstaller")

GAME = """
from evenframe.saving.resume import freeze, resumable, thaw
from guards.walking import walk

@resumable
def patrol():
    for post in "ab":
        yield from walk(post)

running = patrol()
next(running)
print(*thaw(freeze(running)))
"""
WALKING = """
from evenframe.saving.resume import resumable as saved

@saved
def walk(post):
    for step in range(2):
        yield f"{post}{step}"
"""


def test_a_frozen_game_carries_the_source_it_needs_and_says_so_if_that_is_lost(tmp_path):
    source = tmp_path / "source"
    (source / "guards").mkdir(parents=True)
    (source / "game.py").write_text(GAME)
    (source / "guards" / "__init__.py").write_text("")
    (source / "guards" / "walking.py").write_text(WALKING)
    build = [sys.executable, "-m", "PyInstaller", "--log-level", "WARN", str(source / "game.py")]
    for unused in ("pygame", "matplotlib", "rich", "msgspec", "setuptools", "tkinter"):
        build += ["--exclude-module", unused]  # only to make the build short
    subprocess.run(build, cwd=tmp_path, check=True, timeout=240)
    shutil.rmtree(source)

    def play():
        program = tmp_path / "dist" / "game" / "game"
        return subprocess.run([program], cwd=tmp_path, capture_output=True, text=True, timeout=60)

    ended = play()
    assert ended.stdout == "a1 b0 b1\n", ended.stderr
    (carried,) = (tmp_path / "dist").rglob("walking.py")
    carried.unlink()
    assert f"Copy the file into the game, as {carried}." in play().stderr
