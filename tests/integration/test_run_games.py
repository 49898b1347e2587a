"""`evenframe run` on other people's games, unedited, played in a window with real keys and clicks.

Needs Xvfb and xdotool. The games and the original pygame are installed once, into .venv-games.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from evenframe import replay
from evenframe._tools.run import recording

ROOT = Path(__file__).parents[2]
ORIGINAL, ZERO = "pygame==2.6.1", "pgzero==1.2.1"
RUN = [sys.executable, "-m", "evenframe", "run"]
ARROWS = (
    "keydown Left keydown space sleep 0.3 keyup space keyup Left keydown Right keydown Up "
    "sleep 0.2 key space sleep 0.2 keyup Right keyup Up"
)
MOUSE = "mousemove 400 300 click 1 sleep 0.2 mousemove 420 310 click 1 sleep 0.2 mousemove 380 290"
# How each is started, the frame from which it listens, and what the player does.
GAMES = {
    "aliens": ("-m pygame.examples.aliens", 1, ARROWS),
    "chimp": ("-m pygame.examples.chimp", 1, MOUSE),
    "stars": ("-m pygame.examples.stars", 1, MOUSE),
    "moveit": ("-m pygame.examples.moveit", 1, ARROWS),
    "textinput": ("-m pygame.examples.textinput", 1, "key h e l l o BackSpace Return sleep 0.3"),
    "solarwolf": ("-m solarwolf -window", 70, "key Return sleep 1 " * 3 + ARROWS),
    "stuntcat": ("-m stuntcat", 1, f"key space sleep 0.8 key a d {ARROWS}"),
    "flappybird": ("{zero}/flappybird/flappybird.py", 1, "key space sleep 0.3 " * 3),
    "asteroids": ("-m pgzero {zero}/asteroids/main.py", 1, f"key space sleep 0.3 {ARROWS}"),
}


@pytest.fixture(scope="module")
def packages():
    wanted = (ROOT / ".ci/games.txt").read_text() + ORIGINAL + sys.version
    folder = ROOT / ".venv-games" / hashlib.sha256(wanted.encode()).hexdigest()[:12]
    if not (folder / "done").exists():
        pip = [sys.executable, "-m", "pip", "-q"]
        for name, what in (("games", ["-r", ROOT / ".ci/games.txt"]), ("pygame", [ORIGINAL])):
            install = ["install", "--upgrade", "--no-deps", "--target", folder / name]
            subprocess.run([*pip, *install, *what], check=True)
        # Only the source archive of Pygame Zero has its games.
        download = ["download", "--no-deps", "--no-binary", "pgzero", "-d", folder, ZERO]
        subprocess.run([*pip, *download], check=True)
        with tarfile.open(next(folder.glob("pgzero*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        (folder / "done").touch()
    return folder


@contextmanager
def started(command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def display(new_display):
    return new_display("800x600")


@pytest.fixture(params=["pygame-ce", "pygame"])
def env(request, packages, display, tmp_path):
    paths = [packages / "games", *[packages / "pygame"] * (request.param == "pygame")]
    paths += filter(None, [os.environ.get("PYTHONPATH")])
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "DISPLAY": display,
        "HOME": str(tmp_path),
        "SDL_VIDEODRIVER": "x11",
        "SDL_AUDIODRIVER": "dummy",
        "FLAVOUR": request.param,
    }


def xdotool(env, words):
    done = subprocess.run(
        ["xdotool", *words.split()], env=env, check=True, timeout=60, capture_output=True, text=True
    )
    return done.stdout


def focus(env):
    xdotool(env, "search --sync --onlyvisible --class . windowfocus")


def wait_for(condition, game):
    for _ in range(1200):
        if condition():
            return
        assert game.poll() is None, game.communicate()[1]
        time.sleep(0.05)
    pytest.fail("it did not happen in a minute")


def record(words, env, path, frame, actions):
    with started([*RUN, "--record", path, *words], env=env, cwd=path.parent) as game:
        wait_for(lambda: path.exists() and replay.info(path).ticks >= frame, game)
        focus(env)
        for action in actions.split(";"):
            xdotool(env, action)
        game.terminate()  # SDL makes a QUIT event of it
        out, err = game.communicate(timeout=60)
    assert game.returncode == 0, err
    return out, err


def play(words, env, path):
    command = [*RUN, "--play", path, "--headless", *words]
    env = {name: value for name, value in env.items() if name != "DISPLAY"}
    return subprocess.run(
        command, env=env, cwd=path.parent, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize("name", GAMES)
def test_a_real_game_replays_pixel_for_pixel(name, env, packages, tmp_path):
    command, frame, actions = GAMES[name]
    words = command.format(zero=next(packages.glob("pgzero*/examples"))).split()
    if (name, env["FLAVOUR"]) == ("solarwolf", "pygame"):
        words.append("-nosound")  # that wheel lacks the library for its music
    path = tmp_path / "game.replay"
    _, err = record(words, env, path, frame, actions)
    assert "cannot be recorded" not in err
    assert ("starts a thread" in err) == (name == "solarwolf")  # which loads its pictures
    again = play(words, env, path)
    assert again.returncode == 0, again.stderr
    assert "with no difference" in again.stderr

    contents = recording.read(str(path))
    notes = [note for n in range(len(contents.frames)) for note in contents.notes(n + 1)]
    events = {answer[0] for question, _, answer in notes if question == "event"}
    assert contents.facts["pygame"][0][0].split()[0] == env["FLAVOUR"]
    assert events & {0x300, 0x401}  # a key or a button went down
    assert len({answer for question, _, answer in notes if question == "screen"}) > 3
    print(f"{name}: {len(contents.frames)} frames, {path.stat().st_size} bytes")


# A helper that all three faults share, as a game's own would be.
_FAULTS = """\
import time

def cost_of(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def plan_route():
    left = 120
    while left := left - 1:
        cost_of(0.001)

def load_scenery():
    for _ in range(30):
        cost_of(0.01)

frames = 0

def each_frame():
    global frames
    frames += 1
    cost_of(0.0003)
    if frames % 40 == 0:
        plan_route()
    if frames == 70:
        load_scenery()
    if frames == 130:
        raise SystemExit
"""
_FRAME, _SPRITE = '__import__("faults").each_frame()', '__import__("faults").cost_of(0.003)'
_SKIP_TITLE = "self.scenes[0].active = False; self.add_cat_scene()"
# What is copied and started, the line before which each call goes, and the sprite's function.
_PLANTED = {
    "aliens": ("{pygame}/examples", "aliens.py", [
        ("aliens.py", "keystate = ", _FRAME),
        ("aliens.py", "self.rect.move_ip(self.facing", _SPRITE),
    ], "Alien.update"),
    "chimp": ("{pygame}/examples", "chimp.py", [
        ("chimp.py", "all_?sprites.update()", _FRAME), ("chimp.py", "if self.dizzy:", _SPRITE),
    ], "Chimp.update"),
    "stuntcat": ("{games}", "-m stuntcat", [
        ("stuntcat/game.py", "self.render()", _FRAME),
        ("stuntcat/game.py", "time_delta = 0", _SKIP_TITLE),
        ("stuntcat/scenes/unisharklazer/cat.py", "if self.last_direction != direction", _SPRITE),
    ], "Cat.update"),
}  # fmt: skip


@pytest.mark.parametrize("name", _PLANTED)
def test_the_profile_names_a_planted_search_and_a_cost_for_each_sprite_and_no_load(
    name, packages, tmp_path
):
    source, command, plants, sprite = _PLANTED[name]
    pygame = pytest.importorskip("pygame").__path__[0]
    folder = tmp_path / "game"
    shutil.copytree(source.format(pygame=pygame, games=packages / "games"), folder)
    (folder / "faults.py").write_text(_FAULTS)
    for file, before, call in plants:
        line = "^( +)(" + before.replace("(", r"\(").replace(")", r"\)") + ")"
        text, count = re.subn(
            line, rf"\1{call}\n\1\2", (folder / file).read_text(), count=1, flags=re.M
        )
        assert count == 1, (file, before)
        (folder / file).write_text(text)
    done = subprocess.run(
        [*RUN, "--headless", "--profile", *command.split()], cwd=folder, timeout=120,
        env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True,
    )  # fmt: skip
    print(done.stderr)
    tables, _, advice = done.stderr.partition("What to fix\n")
    # A function may have a second finding, such as the drawing that the game itself does there.
    cures = re.findall(r"^  (\S+) \(.*\n(?:    .*\n)*    ([^,\n]*)", advice, re.MULTILINE)
    assert re.match(r"  plan_route \(\S*faults.py:11\)", advice)
    assert ("plan_route", "Make it a job") in cures
    assert (sprite, "Let the units take turns") in cures
    assert "load_scenery" not in advice
    assert "load_scenery" in tables.partition("\nLoading")[2]


_RESIZED = """\
import pygame
pygame.init()
if {window}:
    window = pygame.Window(size=(300, 200), resizable=True)
    surface, flip = window.get_surface, window.flip
else:
    pygame.display.set_mode((300, 200), pygame.RESIZABLE)
    surface, flip = pygame.display.get_surface, pygame.display.flip
clock = pygame.time.Clock()
while not any(event.type == pygame.QUIT for event in pygame.event.get()):
    screen = surface()
    screen.fill("navy")
    pygame.draw.circle(screen, "gold", screen.get_rect().center, 20)
    flip()
    print(screen.get_size(), pygame.mouse.get_pos(), pygame.mouse.get_rel(), pygame.key.get_mods())
    clock.tick(60)
"""


@pytest.mark.parametrize("window", [False, True], ids=["set_mode", "Window"])
def test_a_window_that_is_resized_replays(env, window, tmp_path):
    if window and env["FLAVOUR"] == "pygame":
        pytest.skip("only pygame-ce has pygame.Window")
    (tmp_path / "game.py").write_text(_RESIZED.format(window=window))
    actions = f"getwindowfocus windowsize 431 333 sleep 0.3; keydown shift {MOUSE} keyup shift"
    out, _ = record(["game.py"], env, tmp_path / "r", 1, actions)
    assert "(431, 333)" in out
    again = play(["game.py"], env, tmp_path / "r")
    assert (again.returncode, again.stdout) == (0, out), again.stderr


_FULL_SCREEN = """\
import pygame
pygame.init()
pygame.display.set_mode((99, 99))
pygame.mouse.set_cursor(pygame.SYSTEM_CURSOR_HAND)
if hasattr(pygame, "Window"):
    window = pygame.Window(fullscreen_desktop=True)
    print(window.get_surface().get_size(), isinstance(window, pygame.Window))
    window.flip()
"""


def test_a_system_cursor_and_a_full_screen_window_replay_with_no_display(env, tmp_path):
    (tmp_path / "game.py").write_text(_FULL_SCREEN)
    command = [*RUN, "--record", "r", "game.py"]
    live = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    again = play(["game.py"], env, tmp_path / "r")
    assert (live.returncode, again.returncode, again.stdout) == (0, 0, live.stdout), again.stderr


_LONG = """\
import pygame
pygame.init()
screen, clock = pygame.display.set_mode((300, 200)), pygame.time.Clock()
for frame in range(1, 2001):
    assert not pygame.event.get(pygame.KEYDOWN) and not any(pygame.mouse.get_pressed())
    screen.fill(frame)
    pygame.display.flip()
    clock.tick(2)
"""


def test_keys_pause_step_speed_up_and_quit_a_replay_that_has_skipped_ahead(env, tmp_path):
    header = recording.RunHeader("game.py", [], 0, b"", "")
    writer = recording.NoteWriter(str(tmp_path / "r"), header, overwrite=False)
    for _ in range(3000):  # frames of half a second
        writer.notes += [("Clock.tick", 1, 500), ("time", 1, 5000)]
        writer.end_frame(2)
    writer.close()
    (tmp_path / "game.py").write_text(_LONG)

    def paused_at():
        found = re.match(r"Frame ([\d,]+) of", xdotool(env, "getwindowfocus getwindowname"))
        return found and int(found[1].replace(",", ""))

    with started(
        [*RUN, "--play", "r", "--skip-to", "200", "game.py"], env=env, cwd=tmp_path
    ) as game:
        while "Space pauses" not in (line := game.stderr.readline()):
            assert line
        focus(env)
        xdotool(env, "key space")
        wait_for(paused_at, game)
        first = paused_at()
        assert 200 <= first < 300
        xdotool(env, "key period period")
        wait_for(lambda: paused_at() == first + 2, game)
        xdotool(env, "key plus plus minus")
        assert [game.stderr.readline().split()[-1] for _ in range(3)] == ["2", "4", "2"]
        xdotool(env, "key Escape")
        assert game.wait(60) == 0


def test_the_runners_own_tests_pass_on_the_original_pygame(packages):
    paths = filter(None, [str(packages / "pygame"), os.environ.get("PYTHONPATH")])
    tests = ["tests/run/test_outside.py", "tests/run/test_format.py"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], env=env, cwd=ROOT, check=True)
