"""asyncio: the game is one task among others, and another task awaits its jobs.

A scout task searches for the spot that is farthest from every tower, and sends the walker there.
It runs until closed, or for a number of ticks given as an argument.
"""

import asyncio
import math
import random
import sys
from collections.abc import Generator

import pygame

from evenframe import Loop
from evenframe.hosts.pygame import PygameLoop
from evenframe.motion import Smooth

Point = tuple[int, int]
START = (320, 200)


def safest_spot(towers: list[Point]) -> Generator[None, None, Point]:
    best = (0.0, START)
    for x in range(20, 620, 4):
        for y in range(20, 380, 4):
            best = max(best, (min(math.dist((x, y), tower) for tower in towers), (x, y)))
        yield  # a frame, or another task, may have its turn here
    return best[1]


async def scout(loop: Loop) -> None:
    """Stands for any coroutine: a network client, a chat, a download."""
    while True:
        towers = [(random.randrange(640), random.randrange(400)) for _ in range(12)]
        spot = await loop.frame_jobs.spawn(safest_spot, towers)
        loop.inputs.push((towers, spot))  # the way into the simulation
        await asyncio.sleep(2)


async def main(ticks: int | None = None) -> None:
    pygame.display.set_caption("evenframe: asyncio")
    screen = pygame.display.set_mode((640, 400))
    loop = PygameLoop(tick_rate=30)
    towers, goal = [], START
    walker = Smooth(pygame.Vector2(START))

    async with asyncio.TaskGroup() as group:
        scouting = group.create_task(scout(loop))
        async for frame in loop:
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                loop.stop()
            for tick in frame.ticks():
                if tick.inputs:
                    towers, goal = tick.inputs[-1]
                walker.move_to(walker.current.move_towards(goal, 250 * tick.dt))
                if tick.number == ticks:
                    loop.stop()
            screen.fill("#14202e")
            for x, y in towers:
                pygame.draw.rect(screen, "indianred", (x - 8, y - 8, 16, 16))
            pygame.draw.circle(screen, "skyblue", goal, 16, width=2)
            pygame.draw.circle(screen, "orange", walker.at(frame.alpha), 10)
        scouting.cancel()  # which also cancels the job that it awaits

    pygame.quit()
    print(f"{loop.tick_count} ticks; the walker moved {walker.current.distance_to(START):.1f}")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
