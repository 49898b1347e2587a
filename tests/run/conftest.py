import contextlib
import os
import subprocess
import sys
import textwrap
from unittest import mock

import pytest

from evenframe._tools.cli import main

_START = """\
import pygame
pygame.init()
screen = pygame.display.set_mode((64, 48))
clock = pygame.time.Clock()
"""


class Game:
    """A game in a folder of its own, run as a user would run it."""

    def __init__(self, folder, capfd):
        self.folder, self.capfd = folder, capfd
        self.home = folder.with_name("home")
        self.home.mkdir()
        self.env = os.environ | {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "SDL_VIDEODRIVER": "dummy",
            "SDL_AUDIODRIVER": "dummy",
            "PYGAME_HIDE_SUPPORT_PROMPT": "1",
            "PYTHONWARNINGS": "ignore:pkg_resources",
        }
        self.env.pop("PYTHONHASHSEED", None)

    def write(self, code, *, start=True):
        (self.folder / "game.py").write_text(_START * start + textwrap.dedent(code))
        return self

    def plain(self, *words, typed="", cwd=None, **env):
        return subprocess.run(
            [sys.executable, *map(str, words)],
            cwd=cwd or self.folder, env=self.env | env, input=typed, text=True,
            capture_output=True, timeout=120,
        )  # fmt: skip

    def run(self, *words, typed="", cwd=None, **env):
        if typed:
            return self.plain("-m", "evenframe", "run", *words, typed=typed, cwd=cwd, **env)
        self.capfd.readouterr()  # the command runs in this process, which halves the time
        with (
            contextlib.chdir(cwd or self.folder),
            mock.patch.dict(os.environ, self.env | env, clear=True),
            pytest.raises(SystemExit) as ended,
        ):
            main(["run", *map(str, words)])
        texts = (text.replace("\r\n", "\n") for text in self.capfd.readouterr())
        return subprocess.CompletedProcess(words, ended.value.code, *texts)

    def record(self, **options):
        return self.run("--record", "../bug.replay", "game.py", **options)

    def play(self, *flags, **options):
        return self.run("--play", "../bug.replay", *flags, "game.py", **options)

    def repeats(self, typed="", **play_options):
        """Check that a replay prints what the recorded game did, and return those lines."""
        live = self.record(typed=typed)
        assert live.returncode == 0, live.stderr
        again = self.play(**play_options)
        assert (again.returncode, again.stdout) == (0, live.stdout), again.stderr
        assert "with no difference" in again.stderr
        return live.stdout.splitlines()

    def files(self, folder=None):
        found = (path for path in (folder or self.folder).rglob("*"))
        found = (path for path in found if "__pycache__" not in path.parts)
        return {path: path.is_file() and path.read_bytes() for path in found}


@pytest.fixture
def game(tmp_path, capfd):
    pytest.importorskip("pygame")
    pytest.importorskip("typer")
    (tmp_path / "game").mkdir()
    return Game(tmp_path / "game", capfd)
