"""The tutorial, followed step by step with real keys. Needs Xvfb, Openbox and xdotool."""

import ast
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEPS = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
PATIENCE = 60

# Prints the lamp as each frame draws it, and then runs the reader's file.
WATCH_THE_LAMP = """
import pygame
def circle(screen, colour, place, radius, real=pygame.draw.circle):
    if colour == "gold":
        print(*place, radius, flush=True)
    return real(screen, colour, place, radius)
pygame.draw.circle = circle
exec(compile(open("moths.py").read(), "moths.py", "exec"))
"""

# Runs the reader's file as fast as it can, and prints the tick on which the sky changes.
WATCH_THE_SKY = """
import pygame, evenframe.hosts.pygame as host
def unpaced(real=host.PygameLoop, **options):
    def look():
        if pygame.display.get_surface().get_at((0, 0)) == pygame.Color("skyblue"):
            print(loop.tick_count)
            loop.stop()
    loop = real(mode="unpaced", present=look, **options)
    return loop
host.PygameLoop = unpaced
exec(compile(open("moths.py").read(), "moths.py", "exec"))
"""


def definitions(code):
    """Return the text of each function and class, by its name."""
    found, lines = {}, code.splitlines(keepends=True)
    for node in ast.parse(code).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(each.lineno for each in [node, *node.decorator_list])
            found[node.name] = "".join(lines[first - 1 : node.end_lineno])
    return found


def file_after(step):
    """Do as the page says: replace what has the same name, and add the rest above `main`."""
    code = STEPS[0]
    for block in STEPS[1:step]:
        for name, new in definitions(block).items():
            old = definitions(code).get(name)
            code = code.replace(old, new) if old else code.replace("def main", f"{new}\n\ndef main")
    return code


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def desktop(new_display):
    env = os.environ | {
        "DISPLAY": new_display("1280x1024"),
        "SDL_VIDEODRIVER": "x11",
        "SDL_AUDIODRIVER": "dummy",
        "SDL_FRAMEBUFFER_ACCELERATION": "0",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    }
    with started(["openbox"], env=env):
        yield env


class Game:
    def __init__(self, process, env):
        self.process, self.env = process, env
        self.lamp = self.first = self.next_lamp()

    def next_lamp(self):
        return [float(word) for word in self.process.stdout.readline().split()]

    def do(self, *words):
        return subprocess.run(["xdotool", *words], env=self.env, capture_output=True).returncode

    def hold(self, key, until):
        deadline = time.monotonic() + PATIENCE
        while self.do("getactivewindow"):
            assert time.monotonic() < deadline
        self.do("keydown", key)
        while not until(*self.lamp):
            assert time.monotonic() < deadline
            self.lamp = self.next_lamp()
        self.do("keyup", key)

    def close(self):
        self.do("key", "alt+F4")  # Openbox then does what its close button does
        return self.end()

    def end(self):
        """Return the lamp of the last frame."""
        while lamp := self.next_lamp():
            self.lamp = lamp
        assert self.process.wait(PATIENCE) == 0
        return self.lamp


@contextmanager
def playing(step, folder, env, *words):
    (folder / "moths.py").write_text(file_after(step), encoding="utf-8")
    (folder / "watched.py").write_text(WATCH_THE_LAMP, encoding="utf-8")
    command = [sys.executable, "-W", "error::RuntimeWarning", "watched.py", *words]
    with started(command, cwd=folder, env=env) as process:
        yield Game(process, env)


def move_and_flash(game, step):
    game.hold("Right", until=lambda x, y, glow: x > 330)
    if step >= 4:
        game.hold("space", until=lambda x, y, glow: glow > 20)


@pytest.mark.parametrize("step", [1, 2, 3, 4, 5])
def test_a_step_obeys_the_keys_and_the_close_button(step, desktop, tmp_path):
    with playing(step, tmp_path, desktop) as game:
        assert game.first == [320, 240, 10]
        move_and_flash(game, step)
        assert game.close()[0] > 330


@pytest.mark.parametrize("step", [6, 7])
def test_a_new_process_continues_the_saved_game(step, desktop, tmp_path):
    with playing(step, tmp_path, desktop) as game:
        move_and_flash(game, step)
        game.do("key", "p", "s")
        saved = game.close()
    with playing(step, tmp_path, desktop, "load") as game:
        assert game.first == saved
        game.hold("Down", until=lambda x, y, glow: y > 250 and glow == 10)
        game.close()


@pytest.mark.parametrize("loads", [False, True])
def test_the_last_game_can_be_watched(loads, desktop, tmp_path):
    for words in [[], ["load"]][: 1 + loads]:
        with playing(7, tmp_path, desktop, *words) as game:
            game.hold("Down", until=lambda x, y, glow: y > game.first[1] and glow == 10)
            move_and_flash(game, 7)
            game.do("key", "s")
            last = game.close()
    with playing(7, tmp_path, desktop, "watch") as game:
        assert game.end() == last


def test_the_sun_rises_after_30_seconds_and_a_missing_save_starts_a_new_game(tmp_path):
    (tmp_path / "moths.py").write_text(file_after(6), encoding="utf-8")
    env = os.environ | {"SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    command = [sys.executable, "-c", WATCH_THE_SKY, "load"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=env, text=True, timeout=PATIENCE)
    assert printed.splitlines() == ["There is no saved game yet.", "1800"]


def test_the_finished_file_is_what_the_steps_give():
    finished = (ROOT / "examples" / "tutorial" / "moths.py").read_text(encoding="utf-8")
    assert len(STEPS) == 7
    assert finished.partition('"""\n\n')[2] == file_after(7)
