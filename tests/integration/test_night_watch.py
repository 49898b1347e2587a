"""The example with scenes and scripts obeys its keys, and replays across all its scenes."""

import runpy
import sys
from pathlib import Path

import pygame

from evenframe import Loop
from evenframe.testing import FakeClock

GAME = Path(__file__).parents[2] / "examples" / "games" / "night_watch.py"


def play(monkeypatch, capsys, keys, fps, *words):
    """Press keys by frame number, a negative one for letting go, and return what was printed."""

    def events(frame):
        if frame > 1000:
            return [pygame.Event(pygame.QUIT)]
        return [
            pygame.Event(pygame.KEYDOWN if key > 0 else pygame.KEYUP, key=abs(key))
            for key in keys.get(frame, ())
        ]

    frames = map(events, range(1, 2000))
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(sys, "argv", ["night_watch", *map(str, words)])
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    main = runpy.run_path(str(GAME))["main"]
    main.__globals__["PygameLoop"] = lambda tick_rate: Loop(
        tick_rate, max_fps=fps, clock=FakeClock(), seed=fps
    )
    main()
    return capsys.readouterr().out.splitlines()


def test_it_plays_all_its_scenes_and_replays_them_at_another_frame_rate(
    monkeypatch, capsys, tmp_path
):
    keys = {
        20: [pygame.K_SPACE],
        320: [pygame.K_RIGHT, pygame.K_UP], 392: [-pygame.K_UP], 416: [-pygame.K_RIGHT],
        420: [pygame.K_ESCAPE], 800: [pygame.K_t],
        900: [pygame.K_SPACE], 920: [pygame.K_SPACE],
    }  # fmt: skip
    played = play(monkeypatch, capsys, keys, 60, "--record", tmp_path / "game.replay")
    scenes = [line.partition(":")[0] for line in played]
    assert scenes == ["Title", "Cutscene", "Level", "Title", "Cutscene", "Level"]
    assert played[1].startswith("Cutscene: 141 ticks")
    assert played[2] == "Level: 58 ticks, 3 gems left"  # none ran while the menu was open
    assert play(monkeypatch, capsys, {}, 17, "--play", tmp_path / "game.replay") == played
