"""`Processes` in a game that PyInstaller has packed."""

import subprocess
import sys

GAME = """
import os
from evenframe import Loop
from evenframe.workers import Processes

def find(heights):
    return max(heights), os.getpid()

print("once")
heights, loop = [3, 9, 4], Loop(mode="unpaced")
with Processes(2, shared=[heights]) as pool:
    job = loop.jobs.spawn(find, heights, executor=pool, deliver_in=1)
    loop.run(ticks=2)
print(job.result()[0], job.result()[1] != os.getpid())
"""


def test_a_frozen_game_starts_workers_and_not_itself(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    build = [sys.executable, "-m", "PyInstaller", "--log-level", "WARN", "game.py"]
    for unused in ("numpy", "pygame", "matplotlib", "rich", "setuptools", "tkinter", "viztracer"):
        build += ["--exclude-module", unused]  # only to make the build short
    subprocess.run(build, cwd=tmp_path, check=True, timeout=280)
    ended = subprocess.run(
        [tmp_path / "dist/game/game"], capture_output=True, text=True, timeout=60
    )
    assert (ended.stdout, ended.stderr) == ("once\n9 True\n", "")
