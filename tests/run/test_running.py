"""Starting a game, its crashes and other endings, differences, and the profile."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from evenframe import replay

pytestmark = pytest.mark.slow

_SURROUNDINGS = """
    import os, sys, queue
    print(sys.argv, os.getcwd(), sys.path[0], __name__, __file__, __spec__ and __spec__.name)
    print(sorted(name for name in globals() if name != "__annotations__"), queue.OWN)
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    import pygame
    try:
        pygame.event.get()
    except pygame.error as error:
        raise KeyError("lost") from error
"""


@pytest.mark.parametrize(
    ("flags", "target"),
    [([], ["game.py"]), (["--record", "../r"], ["game.py"]), ([], ["-m", "game"])],
)
def test_a_game_sees_and_prints_what_it_does_under_plain_python(game, flags, target):
    game.write(_SURROUNDINGS, start=False).env.pop("PYGAME_HIDE_SUPPORT_PROMPT")
    (game.folder / "queue.py").write_text("OWN = True")
    (game.folder / "../command.py").write_text(_COMMAND)
    words = [*target, "--help", "-m", "--", "--play", "two words"]
    plain = game.plain(*words)
    ours = game.plain("../command.py", *flags, *words)
    assert "KeyError: 'lost'" in plain.stderr
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
    assert re.sub("evenframe: (recorded|it holds).*\n", "", ours.stderr) == plain.stderr


# As the installed command starts, without the working folder on its path.
_COMMAND = "import sys, evenframe._tools.cli as c; sys.argv.insert(1, 'run'); c.main()"


def test_with_no_flag_only_the_clock_changes(game):
    done = game.write("""
        import sys, time
        from pygame.time import Clock
        class Own(Clock):
            def __init__(self, rate):
                self.rate = rate
        print(type(Own(1).tick(144)), Clock.tick.__module__, time.time, pygame.event.get)
        sys.exit(42)
    """).run("game.py")
    assert (done.returncode, done.stderr) == (42, "")
    builtins = "<built-in function time> <built-in function get>"
    assert done.stdout == f"<class 'int'> evenframe._tools.run.pace {builtins}\n"


_CRASH = """
    import random
    order = list({"ant", "bee", "cat", "dog", "eel", "fox"})
    for frame in range(1, 100):
        screen.fill(random.randrange(2**24))
        pygame.display.flip()
        if frame == 20:
            raise ValueError(f"{random.random()} {pygame.time.get_ticks()} {order}")
        clock.tick(500)
"""


def test_a_crash_plays_to_the_same_exception_also_under_pdb_and_passes_once_fixed(game):
    live = game.write(_CRASH).record()
    traceback = live.stderr.rpartition("evenframe: recorded 20 frames")[0]
    info = replay.info(game.folder / "../bug.replay")
    assert (live.returncode, info.complete, info.ticks) == (1, True, 20)
    again = game.play()
    verdict = (
        "evenframe: compared the state of `random` and every pixel of 20 pictures\n"
        "evenframe: played 20 frames with no difference, and raised ValueError on frame 20\n"
    )
    assert (again.returncode, again.stderr) == (1, traceback + verdict)

    command = ["-m", "pdb", "-m", "evenframe", "run", "--play", "../bug.replay", "game.py"]
    debugged = game.plain(*command, typed="c\np frame * 1000\nq\nq\n")
    assert traceback.splitlines()[-1] in debugged.stderr
    assert "20000" in debugged.stdout
    orders = "p frame * 1000\np pygame.time.get_ticks()\nc\np frame * 1000\nq\n"
    debugged = game.play("--pdb", "--skip-to", 7, typed=orders)
    assert re.findall(r"\d+000\b", debugged.stdout) == ["6000", "20000"]  # as frame 7 begins
    assert traceback in debugged.stderr

    fixed = game.write(_CRASH.replace("raise ", "")).play()
    assert fixed.returncode == 0
    assert "no difference, but the recorded ValueError did not come" in fixed.stderr


_STEADY = """
    import random, sys
    for frame in range(1, 11):
        screen.set_at((63, 47), (frame, 0, 0))
        pygame.event.get()
        pass
        pygame.display.flip()
        clock.tick()
"""


def test_each_kind_of_difference_names_its_frame_and_cause_and_other_edits_pass(game):
    game.write(_STEADY).record()
    edits = {
        "frame == 4 and screen.set_at((0, 0), 1)": "4 differs from the recording: the screen",
        "frame == 5 and random.random()": "5 differs from the recording: other random numbers",
        "frame == 6 and sys.exit()": "6 differs from the recording: the game ended with status 0",
        "while frame == 7: pygame.event.wait()": "7 differs from the recording: the game keeps",
    }
    for line, message in edits.items():
        done = game.write(_STEADY.replace("pass", line)).play()
        assert done.returncode == 3
        assert f"frame {message}" in done.stderr
        assert re.search("likely cause: .*game.py has changed", done.stderr)
    harmless = "print(pygame.time.get_ticks(), pygame.mouse.get_pos())"
    assert game.write(_STEADY.replace("pass", harmless)).play().returncode == 0


def test_a_picture_too_many_or_too_few_is_a_difference(game):
    code = "for frame in range(1, 9):\n    frame in {} and pygame.display.flip()\n    clock.tick()"
    game.write(code.format((1, 5))).record()
    more = game.write(code.format((1, 3, 5))).play().stderr
    assert "frame 3 differs from the recording: the game shows a picture here" in more
    fewer = game.write(code.format((1,))).play().stderr
    assert "frame 5 differs from the recording: the recorded game showed a picture here" in fewer


def test_a_last_picture_that_is_not_shown_is_a_difference(game):
    game.write("clock.tick()\npygame.display.flip()").record()
    done = game.write("clock.tick()").play()
    assert (done.returncode, "the recorded game showed a picture" in done.stderr) == (3, True)


def test_a_warning_of_pygame_names_the_games_line(game):
    game.write("pygame.display.quit()\npygame.display.set_mode((9, 9), pygame.SCALED)")
    plain = game.plain("game.py").stderr
    assert "game.py:6: Warning: no fast renderer" in plain
    assert game.record().stderr.startswith(plain)


def test_no_cause_is_given_without_evidence(game):
    game.write("import os\nscreen.fill(os.environ['COLOUR'])\npygame.display.flip()")
    game.record(COLOUR="red")
    difference, cause = game.play(COLOUR="blue").stderr.splitlines()
    assert "the screen is not the same" in difference
    assert cause.startswith("evenframe: no cause was found")


def test_the_verdict_says_that_a_renderers_pictures_are_not_compared(game):
    game.write("""
        from pygame._sdl2.video import Renderer, Window
        Renderer(Window(size=(9, 9))).present()
    """).record()
    assert "no picture: what OpenGL or a Renderer draws cannot be read" in game.play().stderr


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_game_that_hangs_and_is_ended_plays_up_to_there(game, name):
    game.write("""
        import os, time
        from evenframe import replay
        for _ in range(5):
            clock.tick()
        pygame.time.set_timer(pygame.USEREVENT, 1, 1)
        while pygame.event.wait().type != pygame.USEREVENT:
            pass
        while "LIVE" in os.environ and replay.info("../bug.replay").ticks < 6:
            time.sleep(0.05)
        print("hanging", flush=True)
        pygame.event.clear()
        pygame.event.wait()
    """)
    command = [sys.executable, "-m", "evenframe", "run", "--record", "../bug.replay", "game.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=game.folder, env=game.env | {"LIVE": ""}, **pipes) as live:
        assert live.stdout.readline() == b"hanging\n"
        live.send_signal(getattr(signal, name))
        try:
            live.wait(60)
        finally:
            live.kill()
    again = game.play()
    assert (again.returncode, again.stdout) == (0, "hanging\n"), again.stderr
    assert "played 6 frames with no difference, as far as the recording goes" in again.stderr


def test_a_game_that_exits_at_once_leaves_a_whole_recording(game):
    game.write("import os\nclock.tick()\nos._exit(4)")
    assert game.record().returncode == 4
    again = game.play()
    assert (again.returncode, again.stderr) == (
        4,
        "evenframe: compared the state of `random` and no picture\n"
        "evenframe: played 2 frames with no difference\n",
    )


_OWN_LOOP = """
    import time
    from evenframe import Loop
    loop = Loop()
    for frame in loop:
        for tick in frame.ticks():
            pass
        time.sleep(0.3 * (frame.number == 5))
        if frame.number == 8:
            break
"""
_PLAIN_LOOP = """
    import time
    for frame in range(8):
        screen.fill("navy")
        pygame.display.flip()
        assert screen.get_at((20, 20)) == pygame.Color("navy")
        clock.tick(60)
        time.sleep(0.3 * (frame == 5))
"""


@pytest.mark.parametrize("code", [_OWN_LOOP, _PLAIN_LOOP], ids=["own loop", "plain loop"])
def test_the_profile_names_the_line_of_a_hitch_and_saves_a_trace(game, code):
    done = game.write(code).run("--trace", "t.json", "--overlay", "--slow", "2", "game.py")
    assert done.returncode == 0, done.stderr
    assert re.search(r"game\.py\D+12\b", done.stderr)
    assert ("drawing" in done.stderr) == (code == _OWN_LOOP)
    assert json.loads((game.folder / "t.json").read_text())["traceEvents"]


def test_recording_and_playing_go_with_the_overlay_and_a_slow_machine(game):
    game.write(_STEADY)
    game.run("--record", "../bug.replay", "--overlay", "--slow", "2", "game.py")
    again = game.play("--trace", "t.json")
    assert "played 11 frames with no difference" in again.stderr
    assert (game.folder / "t.json").exists()


def test_a_game_with_its_own_loop_is_pointed_to_replay_record(game):
    done = game.write(_OWN_LOOP).record()
    assert done.returncode == 1
    assert "replay.record(loop, path)" in done.stderr
    assert not (game.folder / "../bug.replay").exists()


def test_a_public_game_replays_with_every_picture_the_same(game):
    """It needs no display, so this runs on Windows too."""
    game.write("""
        from pygame.examples import aliens
        pygame.time.set_timer(pygame.QUIT, 3000)
        pygame.time.wait = int  # it waits for a second as it ends
        aliens.main()
    """).record()
    again = game.play()
    assert again.returncode == 0, again.stderr
    assert re.search(r"every pixel of \d+ pictures\n.* with no difference", again.stderr)
