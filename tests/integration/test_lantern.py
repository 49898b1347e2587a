"""The game in examples/lantern, played with real keys. Needs Xvfb and xdotool."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "examples" / "lantern"
GAME = [sys.executable, "-W", "error::UserWarning", SOURCE / "main.py"]
PINNED = Path(__file__).with_name("lantern.save")
PATIENCE = 120  # seconds, for a busy machine
QUIET = {"SDL_AUDIODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}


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
        env = os.environ | {"DISPLAY": self.display}
        run = subprocess.run(["xdotool", *words], env=env, capture_output=True, timeout=PATIENCE)
        return run.stdout.decode().strip()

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

    def quit(self):
        """Quit from the title, and return the line that each game printed as it ended."""
        self.do("key", "Up", "Return")
        out, err = self.process.communicate(timeout=PATIENCE)
        assert (self.process.returncode, err) == (0, ""), err
        return out.splitlines()


@contextmanager
def opened(command):
    """Start the game on a display of its own, and wait for its title screen."""
    flags = "-displayfd 1 -screen 0 960x600x24 -nolisten tcp -noreset"
    with started(["Xvfb", *flags.split()]) as server:
        display = ":" + server.stdout.readline().strip()
        try:
            with started(command, DISPLAY=display, SDL_VIDEODRIVER="x11") as process:
                window = Window(process, display)
                window.wait_for("Lantern: Lantern")
                window.do("search", "--onlyvisible", "--class", ".", "windowfocus", "--sync")
                yield window
        finally:
            server.terminate()  # so that it removes its socket
            server.wait()
