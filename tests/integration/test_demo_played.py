"""The demo in processes of its own on the real clock: played in a window, killed, and replayed.

Needs Xvfb and xdotool.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import ImageGrab

from evenframe import replay

DEMO = [sys.executable, "-m", "evenframe", "demo", "--json"]
TOWN, PANEL = (320, 260, 960, 660), (12, 12, 282, 50)  # boxes of the window
CARD = (294, 12, 960, 116)
ABOVE_TIMELINE, PLAYED = (320, 260, 960, 630), (0x7B, 0xE0, 0xA4)
ORDERED, USUAL_LOOP = (0xFF, 0x5A, 0x26), (0xFF, 0x91, 0x70)  # a coat, and the panel's title


@contextmanager
def started(command, **env):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return json.loads(out), err


def play_again(path, *flags):
    with started([*DEMO, "--headless", "--replay", path, *flags], PYTHONHASHSEED="2") as process:
        return finish(process)


def wait_for(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it did not happen in half a minute")


class Window:
    def __init__(self, display):
        self.display = display
        self.do("search", "--sync", "--onlyvisible", "--class", ".", "windowfocus")  # the only one
        wait_for(lambda: self.picture().std() > 10)

    def do(self, *words):
        env = os.environ | {"DISPLAY": self.display}
        subprocess.run(["xdotool", *words], env=env, check=True, timeout=60, capture_output=True)

    def picture(self, box=TOWN):
        return np.array(ImageGrab.grab(box, xdisplay=self.display))[..., :3].astype(int)

    def shows(self, colour, box=TOWN):
        return (abs(self.picture(box) - colour) < 4).all(axis=2).sum() > 20

    def is_still(self):
        before = self.picture()
        time.sleep(0.4)
        return np.array_equal(before, self.picture())

    def changes(self, *words):
        """Return the share of a still picture that an action changes."""
        wait_for(self.is_still)
        before = self.picture()
        self.do(*words)
        wait_for(lambda: not np.array_equal(before, self.picture()) and self.is_still())
        return (before != self.picture()).any(axis=2).mean()


def shown_on(display):
    return {"DISPLAY": display, "SDL_VIDEODRIVER": "x11", "PYTHONHASHSEED": "1"}


@pytest.fixture(scope="module")
def played(new_display, tmp_path_factory):
    """Play with every key, check what each does to the picture, and return report and recording."""
    path = tmp_path_factory.mktemp("demo") / "played.replay"
    command = [*DEMO, "--record", path, "--keyframe-every", "2"]
    env = shown_on(new_display("1280x720"))
    with started(command, **env) as game:
        window = Window(env["DISPLAY"])
        wait_for(lambda: not window.is_still())
        window.do("mousemove", "640", "460", "click", "1")
        wait_for(lambda: window.shows(ORDERED))

        window.do("key", "space")
        assert 0 < window.changes("key", "period") < 0.15  # only the agents have moved
        assert window.changes("keydown", "Left", "sleep", "0.2", "keyup", "Left") > 0.3
        assert window.changes("click", "5") > 0.3
        assert window.changes("key", "z") > 0.3
        drag = "mousedown 3 mousemove_relative 90 50 sleep 0.1 mouseup 3"
        assert window.changes(*drag.split()) > 0.3
        window.do("key", "space", "plus", "sleep", "0.5", "click", "1", "key", "minus", "minus")
        wait_for(lambda: not window.is_still())

        assert not window.shows(USUAL_LOOP, CARD)
        window.do("key", "plus", "n")
        wait_for(lambda: window.shows(USUAL_LOOP, CARD) and window.shows(PLAYED, CARD))
        wait_for(lambda: window.shows(USUAL_LOOP, PANEL))
        window.do("click", "1", "sleep", "0.7", "key", "n")
        wait_for(lambda: not window.shows(USUAL_LOOP, PANEL))
        window.do("sleep", "0.5", "key", "Escape")
        report, _ = finish(game)
    return report, path


def test_the_window_answers_keys_and_mouse_and_records_them(played):
    report, path = played
    recording = replay.info(path)
    assert recording.complete
    assert recording.ticks == recording.checks == report["ticks"]
    assert recording.inputs >= 7  # three clicks, two switches, and the camera at least twice


@pytest.mark.parametrize("flags", ["--fps 15", "--fps 240", "--unpaced"])
def test_what_was_played_replays_with_the_same_state_on_every_tick(played, flags):
    live, path = played
    again, warnings = play_again(path, *flags.split())
    assert warnings == ""
    for figure in ("ticks", "checksum", "paths_found", "unreachable_goals", "oldest_wait_s"):
        assert again[figure] == live[figure]


def test_the_timeline_is_dragged_either_way_and_shows_the_same_picture_again(new_display, played):
    live, path = played
    env = shown_on(new_display("1280x720"))
    with started([*DEMO, "--replay", path], **env) as game:
        window = Window(env["DISPLAY"])
        window.do("key", "space", "z")  # the camera is the viewer's from here on

        def drag(*places):
            moves = [word for x in places[1:] for word in f"mousemove {x} 659 sleep 0.1".split()]
            window.do("mousemove", str(places[0]), "659", "mousedown", "1", *moves, "mouseup", "1")
            # The bar is green from its start up to the tick that has run.
            end = places[-1]
            ahead, behind = ((end + off, 657, end + off + 8, 661) for off in (14, -22))
            wait_for(lambda: window.shows(PLAYED, behind) and not window.shows(PLAYED, ahead))
            wait_for(window.is_still)
            return window.picture(ABOVE_TIMELINE)

        first = drag(300, 500)
        assert not np.array_equal(drag(500, 700, 1000), first)
        assert np.array_equal(drag(1000, 300, 500), first)
        drag(1064)
        window.do("key", "Escape")
        report, warnings = finish(game)
    assert (report["ticks"], report["checksum"], warnings) == (live["ticks"], live["checksum"], "")


def test_a_quick_save_is_loaded_in_the_same_run_and_in_the_next(new_display, tmp_path):
    path, reports = tmp_path / "quick.save", []
    command = [*DEMO, "--agents", "2000", "--save-file", path]
    env = shown_on(new_display("1280x720"))
    with started(command, **env) as game:
        window = Window(env["DISPLAY"])
        window.do("mousemove", "640", "460", "sleep", "1", "click", "1")
        wait_for(lambda: window.shows(ORDERED))
        window.do("key", "space")
        wait_for(window.is_still)
        saved = window.picture()
        window.do("key", "F5")
        wait_for(path.exists)
        assert window.changes("key", "space", "sleep", "1", "key", "space") > 0
        window.changes("key", "F9")
        assert (window.picture() != saved).any(axis=2).mean() < 0.05  # up to a tick's walk
        window.do("key", "Escape")
        reports.append(finish(game)[0])
    with started(command, **env) as game:
        window = Window(env["DISPLAY"])
        window.do("key", "space", "F9")
        wait_for(lambda: window.shows(ORDERED))
        window.do("key", "Escape")
        reports.append(finish(game)[0])
    assert len({(one["ticks"], one["checksum"], one["waiting_jobs"]) for one in reports}) == 1


@contextmanager
def recording(path, *flags):
    with started([*DEMO, "--headless", "--seconds", "100", "--record", path, *flags]) as game:
        wait_for(lambda: path.exists() and path.stat().st_size > 900 and replay.info(path).ticks)
        yield game


def test_killed_while_recording_it_still_plays(tmp_path):
    with recording(tmp_path / "run") as game:
        game.kill()
    report, warnings = play_again(tmp_path / "run", "--unpaced")
    assert report["ticks"] == report["recorded_ticks"] > 0
    assert warnings.count("\n") == 1
    assert "cut short" in warnings


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("flags", ["", "--agents 100000", "--unpaced", "--naive --unpaced"])
def test_ctrl_c_ends_with_the_report_and_a_recording_that_plays(tmp_path, flags):
    with recording(tmp_path / "run", *flags.split()) as game:
        time.sleep(random.Random(flags).uniform(0, 0.3))
        game.send_signal(signal.SIGINT)
        live, errors = finish(game)
    again, warnings = play_again(tmp_path / "run", "--unpaced")
    assert (errors, warnings) == ("", "")
    assert again["ticks"] == again["recorded_ticks"] == pytest.approx(live["ticks"], abs=1)
