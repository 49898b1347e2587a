"""A game that PyInstaller froze loads its saves, and still tells its own code from a library's."""

import shutil
import subprocess
import sys

import pytest

pytest.importorskip("PyInstaller")

GAME = """
import sys
import iniconfig
from evenframe import Loop, saving
from guards import Guard

loop = Loop(mode="unpaced")
if sys.argv[1] == "save":
    saving.save(loop, Guard(loop), "game.save")
    forged = vars(sys.modules["guards"])["erase"]
    saving.allow(forged)
    saving.save(loop, forged, "forged.save")
else:
    guard = saving.load(loop, "game.save")
    loop.run(ticks=9)
    print(guard.log)
    try:
        saving.save(loop, iniconfig.IniConfig, "other.save")
    except saving.SaveError:
        print("refused")
    try:
        saving.load(loop, "forged.save")
    except saving.SaveError as error:
        print("never named as a value" in str(error))
"""
GUARDS = """
from evenframe import saving, script

def erase(path): ...
def rest(guard): ...
STATES = {"rest": rest, "look": lambda guard: None}

class Guard:
    def __init__(self, loop):
        self.log, self.states = [], list(STATES.values())
        loop.schedule.start(self.patrol)
        loop.schedule.once(lambda dt: self.log.append("bell"), ticks=5)
        loop.run(ticks=2)

    @saving.resumable
    async def patrol(self):
        for post in "ab":
            await script.wait(ticks=3)
            self.log.append(post)
"""


def test_a_frozen_game_loads_what_the_plain_one_has_saved(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "game.py").write_text(GAME)
    (source / "guards.py").write_text(GUARDS)
    subprocess.run([sys.executable, source / "game.py", "save"], cwd=tmp_path, check=True)
    build = [sys.executable, "-m", "PyInstaller", "--log-level", "WARN", str(source / "game.py")]
    for unused in ("pygame", "matplotlib", "rich", "msgspec", "setuptools", "tkinter", "trio"):
        build += ["--exclude-module", unused]  # only to make the build short
    subprocess.run(build, cwd=tmp_path, check=True, timeout=240)
    shutil.rmtree(source)
    packed = (tmp_path / "build" / "game" / "PYZ-00.toc").read_text(encoding="utf-8")
    assert "'evenframe.saving.libraries.pymunk'" in packed
    assert [name for name in ("pymunk", "mesa", "esper", "ursina") if f"'{name}'" in packed] == []
    command = [tmp_path / "dist" / "game" / "game", "load"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert ended.stdout == "['a', 'bell', 'b']\nrefused\nTrue\n", ended.stderr
