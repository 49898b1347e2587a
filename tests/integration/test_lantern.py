"""The game in examples/lantern, played with real keys. Needs Xvfb and xdotool.

`lantern.save` is a player's save from the middle of the first cutscene. Never make it anew.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from evenframe import replay, saving

HERE = Path(__file__).parent
SOURCE = HERE.parents[1] / "examples" / "lantern"
PATIENCE = 120  # seconds, for a busy machine
QUIET = {"SDL_AUDIODRIVER": "dummy", "SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
X11 = {"SDL_VIDEODRIVER": "x11", "SDL_FRAMEBUFFER_ACCELERATION": "0"}  # Xvfb's OpenGL is slow
SHORTER_STORY = {
    "    await cutscene(world, [\n": "    world.catches += 100\n    await cutscene(world, [\n",
    "The gate is open": "The gate swings open",
    '    world.caption = "Arrows': '    del world.gems[1:]\n    world.caption = "Arrows',
    "seconds=2.5": "seconds=0.5",
}

pytestmark = pytest.mark.timeout(600)


def game(folder=SOURCE):
    return [sys.executable, folder / "main.py"]


def patched(tmp_path, name, edits):
    """Return the command of a copy of the game, with one file edited."""
    folder = shutil.copytree(SOURCE, tmp_path / "patched")
    text = (folder / name).read_text()
    for old, new in edits.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / name).write_text(text)
    return game(folder)


def run(command, **env):
    env = os.environ | QUIET | env
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=4 * PATIENCE)


def replayed(command, path):
    """Return the line that a replay prints at its end. It checks the world as it goes."""
    ended = run([*command, "--play", path, "--speed", "50"])
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout.splitlines()


@contextmanager
def started(command, **env):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | QUIET | env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


class Window:
    """A running game. Its window's title says which scene it shows."""

    def __init__(self, process, display):
        self.process, self.display = process, display

    def do(self, *words):
        return run(["xdotool", *words], DISPLAY=self.display).stdout.strip()

    def title(self):
        return self.do("search", "--onlyvisible", "--class", ".", "getwindowname")

    def wait_for(self, pattern, pressing=None):
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, title := self.title()):
            assert self.process.poll() is None, self.process.stderr.read()
            assert time.monotonic() < deadline, f"it shows {title!r}, and not {pattern!r}"
            if pressing:
                self.do("key", pressing)
            time.sleep(0.1)

    def press(self, keys, then):
        self.do("key", *keys.split())
        self.wait_for(then)

    def hold(self, keys, until):
        self.do("keydown", *keys.split())
        self.wait_for(until)
        self.do("keyup", *keys.split())

    def skip_story(self):
        self.wait_for("Story")
        self.wait_for("gems", pressing="Return")

    def load_first_slot(self):
        self.do("mousemove", "480", "372", "click", "1")
        self.wait_for("Load")
        self.do("key", "Right", "Return")

    def close(self):
        """Return the line that each game printed as it ended."""
        self.process.terminate()  # which SDL takes as a click on the close button
        out, err = self.process.communicate(timeout=PATIENCE)
        assert (self.process.returncode, err) == (0, ""), err
        return out.splitlines()


@pytest.fixture
def opened(new_display):
    """Starts the game on a display of its own, and waits for its title screen."""

    @contextmanager
    def start(command):
        display = new_display("960x600")
        with started(command, DISPLAY=display, **X11) as process:
            window = Window(process, display)
            window.wait_for("Lantern: Lantern")
            window.do("search", "--onlyvisible", "--class", ".", "windowfocus", "--sync")
            yield window

    return start


def test_it_can_be_won_without_being_caught():
    path = os.pathsep.join([str(SOURCE), *sys.path])
    ended = run([sys.executable, HERE / "lantern_bot.py"], PYTHONPATH=path)
    assert (ended.stdout, ended.stderr) == ("5 of 5 gems, 0 caught\n", "")


def test_a_game_with_a_gem_a_kill_cam_and_a_save_replays_and_loads(opened, tmp_path):
    record = tmp_path / "game.replay"
    with opened([*game(), "--folder", tmp_path, "--record", record]) as window:
        window.press("Down Return", then="Load")
        window.press("Return", then="Empty")
        window.press("Return", then="Lantern: Lantern")
        window.do("key", "Return")
        window.skip_story()
        window.do("key", "space")
        window.hold("Shift_L Up", until="Caught")  # past the first gem, and into the guard's way
        window.wait_for("1 of 5 gems, 1 caught")
        window.press("Escape", then="Paused")
        window.press("Down Return", then="Save")
        window.press("Return", then="gems")
        window.press("Escape", then="Paused")
        window.press("Up Return", then="Lantern: Lantern")
        played = window.close()
    assert "1 of 5 gems, 1 caught" in played[0]
    assert replayed(game(), record) == played
    assert saving.info(tmp_path / "autosave.save").metadata["score"] == "1 of 5 gems, 0 caught"
    with opened([*game(), "--folder", tmp_path]) as window:
        window.load_first_slot()
        window.wait_for("1 of 5 gems, 1 caught")
        window.close()


def test_a_pinned_save_goes_on_in_a_patched_story_to_its_new_end(opened, tmp_path):
    shutil.copy(HERE / "lantern.save", tmp_path / "slot1.save")
    with opened([*patched(tmp_path, "story.py", SHORTER_STORY), "--folder", tmp_path]) as window:
        window.load_first_slot()
        window.wait_for("0 of 1 gems, 0 caught")  # the new line after the wait ran, and no other
        window.hold("Up", until="1 of 1 gems|Story")
        window.hold("Down", until="Escaped")
        (played,) = window.close()
    assert "1 of 1 gems" in played


def test_a_save_that_cannot_be_read_or_written_is_said_and_the_game_goes_on(opened, tmp_path):
    (tmp_path / "autosave.save").mkdir()
    (tmp_path / "slot1.save").write_bytes((HERE / "lantern.save").read_bytes()[:-100])
    with opened([*game(), "--folder", tmp_path]) as window:
        window.load_first_slot()
        window.wait_for("Sorry")
        window.press("Return", then="Lantern: Lantern")
        window.do("key", "Return")
        window.skip_story()
        window.hold("Up", until="1 of 5 gems.*Not saved")
        window.close()


def test_a_crash_leaves_a_recording_that_crashes_the_same(opened, tmp_path):
    bug = {"reach=280)": "reach=280)\n        raise ValueError(self.pebble.place)"}
    command = patched(tmp_path, "world.py", bug)
    with opened([*command, "--folder", tmp_path]) as window:
        window.do("key", "Return")
        window.skip_story()
        window.do("key", "space")
        _, live = window.process.communicate(timeout=PATIENCE)
    assert f"--play {tmp_path / 'crash.replay'}" in live
    again = run([*command, "--play", tmp_path / "crash.replay", "--speed", "50"]).stderr
    (error,) = re.findall("^ValueError: Vec2d.*", live, re.MULTILINE)
    assert error in again.splitlines()


def test_two_players_win_together_on_the_same_tick_and_that_replays(opened, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as a, socket.socket(type=socket.SOCK_DGRAM) as b:
        a.bind(("127.0.0.1", 0))
        b.bind(("127.0.0.1", 0))
        ports = [str(end.getsockname()[1]) for end in (a, b)]
    command, record = patched(tmp_path, "story.py", SHORTER_STORY), tmp_path / "match.replay"
    flags = ["--folder", tmp_path, "--ports", *ports]
    with opened([*command, *flags]) as one, opened([*command, *flags, "--record", record]) as two:
        for window, keys in ((one, "Return"), (two, "Down Return")):
            window.press("Down Down Return", then="Together")
            window.press(keys, then="Waiting|Story")
        two.skip_story()
        two.do("key", "space")
        one.wait_for("0 of 1 gems")
        one.hold("Up", until="1 of 1 gems|Story")
        two.hold("Down", until="Escaped")
        one.wait_for("Escaped")
        played = one.close()
        assert two.close() == played
    assert "1 of 1 gems" in played[0]
    assert replayed(command, record) == played


def test_its_pyinstaller_build_loads_the_pinned_save_and_records_what_python_replays(
    opened, tmp_path
):
    source = shutil.copytree(SOURCE, tmp_path / "source")
    build = re.search("^pyinstaller (.*)", (source / "README.md").read_text(), re.MULTILINE)[1]
    flags = []
    for unused in ("matplotlib", "scipy", "pandas", "PIL", "lxml", "setuptools", "tkinter", "trio"):
        flags += ["--exclude-module", unused]  # only to make the build short
    command = [sys.executable, "-m", "PyInstaller", "--log-level", "ERROR", *flags, *build.split()]
    subprocess.run(command, cwd=source, check=True, timeout=4 * PATIENCE)
    built = shutil.move(source / "dist" / "lantern", tmp_path)
    shutil.rmtree(source)
    shutil.copy(HERE / "lantern.save", tmp_path / "slot1.save")
    record = tmp_path / "game.replay"
    with opened([Path(built, "lantern"), "--folder", tmp_path, "--record", record]) as window:
        window.load_first_slot()
        window.skip_story()
        window.hold("Up", until="1 of 5 gems")
        window.close()
    assert replay.info(record).start_tick == saving.info(HERE / "lantern.save").tick
    assert "1 of 5 gems" in replayed(game(), record)[0]
    assert saving.info(tmp_path / "autosave.save").metadata["score"] == "1 of 5 gems, 0 caught"
