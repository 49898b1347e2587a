"""What `evenframe run --record` costs a game at 1280 by 720, and whether --profile finds a line."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks._harness import Result, main, take_turns
from evenframe import replay

_FRAME_US = 1e6 / 60
# The mouse moves in every frame, and a key goes down or up in every tenth. The events enter SDL's
# queue by the function that the runner has replaced, so it sees them as it does real ones.
# It sleeps, since `tick(60)` ends its wait by spinning, and that varies more than recording costs.
_GAME = """\
import math, random, sys, time
import pygame
from pygame.event import Event
frames, hitches = int(sys.argv[1]), "--hitches" in sys.argv
arrive = getattr(getattr(pygame.event.post, "__func__", None), "__wrapped__", pygame.event.post)
pygame.init()
screen, clock = pygame.display.set_mode((1280, 720)), pygame.time.Clock()
def search():
    end = time.perf_counter() + 0.04
    while time.perf_counter() < end: pass
start, x, y = time.process_time(), 640, 360
for n in range(frames):
    dx, dy = random.randint(-9, 9), random.randint(-9, 9)
    x, y = x + dx, y + dy
    arrive(Event(pygame.MOUSEMOTION, pos=(x, y), rel=(dx, dy), buttons=(0, 0, 0), touch=False))
    if n % 10 == 0:
        kind = pygame.KEYUP if n % 20 else pygame.KEYDOWN
        arrive(Event(kind, key=pygame.K_a, mod=0, unicode="a", scancode=4))
    events, keys, mouse = pygame.event.get(), pygame.key.get_pressed(), pygame.mouse.get_pos()
    screen.fill("navy")
    for sprite in range(50):
        screen.fill("gold", (sprite * 25, 340 + 300 * math.sin(pygame.time.get_ticks()), 20, 20))
    if hitches and n % 15 == 14:
        search()
    pygame.display.flip()
    clock.tick(60) if hitches else (clock.tick(), time.sleep(0.015))
print((time.process_time() - start) / frames * 1e6)
"""
_HITCH_LINE = 10


def _run(folder: Path, *words: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "evenframe", "run", "--headless", *map(str, words)]
    env = os.environ | {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)


def run(quick: bool = False) -> list[Result]:
    """Run one game recorded, with no flag, and profiled with hitches."""
    frames = 20 if quick else 180
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "game.py").write_text(_GAME)

        def cost(*flags: str) -> float:
            return float(_run(folder, *flags, "game.py", frames).stdout)

        trials = {"recording": lambda: cost("--record", "r", "--overwrite"), "no flag": cost}
        costs = take_turns(trials, rounds=1 if quick else 5)
        info = replay.info(folder / "r")
        planted = 1 if quick else 5
        report = _run(folder, "--profile", "game.py", 15 * planted + 1, "--hitches").stderr
    share = (costs["recording"] - costs["no flag"]) / _FRAME_US * 100
    size, traced = info.size / info.ticks, report.count(f"game.py:{_HITCH_LINE} in search")
    game = f"{frames} frames, each with a sleep of 15 ms and no window; the mouse moves in each"
    return [
        Result(
            "A frame of 1280 by 720, with all rows checked", "µs", costs,
            "recording adds under 5% of a frame", share < 5,
            f"{share:.1f}% of a frame", f"CPU time of {game}",
        ),
        Result(
            "Its recording, for each tick", "bytes", {"evenframe": size}, "under 50", size < 50, "",
            "The whole file of the row above",
        ),
        Result(
            "Planted hitches of 40 ms that are traced to their line", "hitches",
            {"traced": traced, "planted": planted}, "all", traced == planted, "",
            "The same game under --profile",
        ),
    ]  # fmt: skip


if __name__ == "__main__":
    main(run)
