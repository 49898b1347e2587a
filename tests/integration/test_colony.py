"""The colony example saves, loads in another process, and seeks in its recording."""

import os
import subprocess
import sys
from pathlib import Path

GAMES = Path(__file__).parents[2] / "examples" / "games"
PLAYER = """
import sys, pygame, colony
from evenframe import Loop
from evenframe.testing import FakeClock

def events():
    for word in sys.argv[2:]:
        if word.isdigit():  # so many frames, each of one tick
            yield from [[]] * int(word)
        elif word == "click":
            yield [pygame.Event(pygame.MOUSEBUTTONDOWN, pos=(50, 50))]
        else:
            yield [pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(word))]

frames = events()
pygame.event.get = lambda: next(frames, [pygame.Event(pygame.QUIT)])
colony.PygameLoop = lambda tick_rate: Loop(tick_rate, max_fps=30, clock=FakeClock(), seed=1)
colony.Game(colony.Path(sys.argv[1])).run()
"""


def play(folder, keys):
    """Return the line that each game prints as it ends."""
    paths = os.pathsep.join([str(GAMES), os.environ.get("PYTHONPATH", "")])
    quiet = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "PYTHONPATH": paths}
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", PLAYER, folder, *keys.split()],
        env=os.environ | quiet, capture_output=True, text=True, timeout=100,
    )  # fmt: skip
    assert (done.returncode, done.stderr) == (0, "")
    return [line for line in done.stdout.splitlines() if line.startswith("tick")]


def test_a_quick_save_and_an_autosave_load_in_another_process(tmp_path):
    (saved,) = play(tmp_path, "l w n f9 320 p f5 escape")  # at first there is no file
    quick, auto = play(tmp_path, "l p escape a p escape")
    assert quick == saved
    assert " 21 ants" in saved
    assert auto.startswith(("tick 299:", "tick 300:", "tick 301:"))


def test_a_recording_ends_the_same_after_seeking_both_ways(tmp_path):
    recorded, watched = play(tmp_path, "r 61 click 200 escape w right 150")
    assert watched == recorded
    assert play(tmp_path, "w left right 5 right left 400") == [recorded]
