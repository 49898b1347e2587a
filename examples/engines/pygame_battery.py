"""Sparing a battery in pygame: a lobby at 20 fps that is drawn on demand, and play at 60.

The lobby counts down, and any key skips it. A round lasts five seconds. It runs until closed, or
for a number of ticks given as an argument.
"""

import math
import sys
from collections import Counter

import pygame

from evenframe import SystemClock
from evenframe.hosts.pygame import PygameLoop

LOBBY_TICKS, ROUND_TICKS = 3 * 60, 5 * 60


def main(ticks: int | None = None) -> None:
    pygame.font.init()
    font = pygame.Font(size=40)
    pygame.display.set_caption("evenframe: battery")
    screen = pygame.display.set_mode((640, 400))
    loop = PygameLoop(tick_rate=60, clock=SystemClock(power_saving=True))  # it never spins
    loop.jobs.ceiling = 0.002  # or else jobs would fill all the time that is saved

    playing, left, distance = False, LOBBY_TICKS, 0.0
    frames: Counter[bool] = Counter()
    drawn: Counter[bool] = Counter()

    for frame in loop:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                loop.stop()
            elif event.type == pygame.KEYDOWN:
                loop.inputs.push("start")
            elif event.type == pygame.WINDOWEXPOSED:
                loop.redraw()

        for tick in frame.ticks():  # 60 a second, whatever the frame rate
            left -= 1
            distance += 200 * tick.dt * playing
            if left == 0 or (tick.inputs and not playing):
                playing = not playing
                left = ROUND_TICKS if playing else LOBBY_TICKS
            if left % 60 == 0:  # the countdown shows another number
                loop.redraw()
            if tick.number == ticks:
                loop.stop()

        loop.max_fps = 60 if playing else 20
        loop.draw_on_demand = not playing
        frames[playing] += 1
        if frame.should_draw:
            drawn[playing] += 1
            screen.fill("#14202e")
            if playing:
                x = (distance + 200 * frame.alpha / loop.tick_rate) % 640
                pygame.draw.circle(screen, "orange", (x, 200), 20)
            else:
                text = font.render(f"The round starts in {math.ceil(left / 60)}", True, "white")
                screen.blit(text, text.get_rect(center=(320, 200)))

    pygame.quit()
    print(f"{loop.tick_count} ticks; the ball moved {distance:.1f}")
    print(f"lobby: drew {drawn[False]} of {frames[False]} frames")
    print(f"play: drew {drawn[True]} of {frames[True]} frames")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
