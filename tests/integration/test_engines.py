"""Every engine example against its real engine, on a virtual screen with a window manager.

Needs the packages of .ci/engines.txt, Xvfb, Mesa, openbox and xdotool.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "engines"
NAMES = sorted(path.stem for path in EXAMPLES.glob("*.py"))
REPORT = re.compile(r"^(\d+) ticks; .* moved ([\d.]+)$", re.MULTILINE)
PATIENCE = 40  # seconds; only a failing test waits this long


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()


def eventually(check):
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Screen:
    def __init__(self, name):
        self.name = name
        self.env = {**os.environ, "DISPLAY": name, "SDL_VIDEODRIVER": "x11"}
        self.env.pop("WAYLAND_DISPLAY", None)

    def xdotool(self, *words):
        command = ["xdotool", *words]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout.strip()

    def python(self, *words):
        return running(sys.executable, *words, env=self.env, stdout=subprocess.PIPE)

    def window(self, title):
        """Wait for a new window to get the focus. `xdotool search` cannot read SDL's titles."""
        eventually(lambda: self.xdotool("getactivewindow", "getwindowname").startswith(title))
        return self.xdotool("getactivewindow")

    def picture(self, window):
        """The middle of a window, without its frame or a counter in its corner."""
        from PIL import ImageGrab

        geometry = self.xdotool("getwindowgeometry", window)
        x, y = map(int, re.search(r"Position: (\d+),(\d+)", geometry).groups())
        return ImageGrab.grab((x + 20, y + 40, x + 600, y + 360), xdisplay=self.name).tobytes()


@pytest.fixture(scope="module")
def screen(new_display):
    screen = Screen(new_display("1024x768"))
    with running("openbox", env=screen.env, stderr=subprocess.DEVNULL):
        eventually(lambda: screen.xdotool("get_num_desktops"))
        yield screen


def report(game):
    output, _ = game.communicate(timeout=PATIENCE)
    assert game.returncode == 0
    ticks, moved = REPORT.search(output).groups()
    return int(ticks), float(moved), output


def test_there_is_an_example_for_each_engine_and_none_hides_a_module():
    engines = {"pygame", "pymunk", "pyglet", "arcade", "panda3d", "raylib", "esper", "asyncio"}
    assert engines | {"browser"} <= {word for name in NAMES for word in name.split("_")}
    assert not (engines | sys.stdlib_module_names) & set(NAMES)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "pygame_battery"])
def test_an_example_runs_the_ticks_asked_for_and_something_moves(screen, name):
    with screen.python(EXAMPLES / f"{name}.py", "40") as game:
        ticks, moved, _ = report(game)
    assert ticks == 40
    assert moved > 1


@pytest.mark.parametrize("name", NAMES)
def test_an_example_shows_a_moving_picture_until_it_is_closed(screen, name):
    with screen.python(EXAMPLES / f"{name}.py") as game:
        window, pictures = screen.window("evenframe: "), set()

        def has_moved():
            assert game.poll() is None
            pictures.add(screen.picture(window))
            return len(pictures) > 6  # more than opening a window, or a countdown, accounts for

        eventually(has_moved)
        screen.xdotool("key", "alt+F4")
        ticks, moved, _ = report(game)
    assert ticks > 0
    assert moved > 0


def test_the_battery_example_draws_its_lobby_on_demand_and_keeps_one_game_speed(screen):
    with screen.python(EXAMPLES / "pygame_battery.py", "240") as game:
        ticks, moved, output = report(game)
    (lobby_drawn, lobby), (play_drawn, play) = (
        map(int, counts) for counts in re.findall(r"drew (\d+) of (\d+)", output)
    )
    assert (ticks, moved) == (240, 200)
    assert 3 <= lobby_drawn < 10 < lobby <= 3 * 20 + 2
    assert 0 < play_drawn == play <= 60 + 2


WATCHED_GAME = """
import pygame
from evenframe.hosts.pygame import PygameLoop
from evenframe.testing import FakeClock

pygame.display.set_caption("watched")
pygame.display.set_mode((200, 100))
loop = PygameLoop(max_fps=100, clock=FakeClock())  # real events, and exact frame times
for frame in loop:
    events = [pygame.event.event_name(event.type) for event in pygame.event.get()]
    ticks = len(list(frame.ticks()))
    print("fps", round(1 / (frame.dt or 1)), "dropped", loop.dropped_ticks, *events, flush=True)
    pygame.time.wait(5)
"""
OTHER_WINDOW = """
import pygame
pygame.display.set_caption("other")
pygame.display.set_mode((200, 100))
while pygame.event.wait().type != pygame.QUIT:
    pass
"""


@pytest.mark.timeout(PATIENCE)
def test_pygame_rests_when_unfocused_or_minimised_and_the_game_gets_those_events(screen):
    def settles_at(fps, event):
        """Read on until the event has come, and the rate then holds for five frames."""
        assert any(event in line.split() for line in game.stdout)
        held = 0
        for line in game.stdout:
            held = held + 1 if line.split()[:4] == ["fps", str(fps), "dropped", "0"] else 0
            if held == 5:
                return True
        return False

    with screen.python("-c", WATCHED_GAME) as game:
        window = screen.window("watched")
        assert settles_at(100, "WindowFocusGained")
        with screen.python("-c", OTHER_WINDOW):
            screen.window("other")
            assert settles_at(30, "WindowFocusLost")
            screen.xdotool("windowminimize", window)
            assert settles_at(10, "WindowMinimized")
            screen.xdotool("windowactivate", window)
            assert settles_at(100, "WindowRestored")
