# /// script
# dependencies = ["pygame-ce"]
# ///
"""One game for the desktop and, through pygbag, for the browser. A job paints the background.

For the browser, copy this file to `game/main.py` and the folder `src/evenframe` to
`game/evenframe`, and run `pygbag game`. On the desktop it runs until closed, or for a number of
ticks given as an argument.
"""

import asyncio
import sys
from collections.abc import Iterator

import pygame  # pygbag looks for packages only in main.py

from evenframe import Loop


def paint(picture: pygame.Surface) -> Iterator[None]:
    """Many frames of work, which would freeze the page if it were done at once."""
    for y in range(0, 400, 2):
        for x in range(0, 640, 2):
            point, z, depth = complex(x - 420, y - 200) / 180, 0j, 0
            while abs(z) < 2 and depth < 40:
                z, depth = z * z + point, depth + 1
            picture.fill((20 + 2 * depth, 32 + 4 * depth, 46 + 5 * depth), (x, y, 2, 2))
            yield


async def main(ticks: int | None = None) -> None:
    pygame.display.set_caption("evenframe: browser")
    screen = pygame.display.set_mode((640, 400))
    picture = pygame.Surface(screen.get_size())
    loop = Loop(tick_rate=30, present=pygame.display.flip)
    loop.frame_jobs.ceiling = 0.008  # the browser needs a part of each frame for itself
    loop.frame_jobs.spawn(paint, picture)
    distance = 0.0

    async for frame in loop:  # it yields to the browser: add no asyncio.sleep(0) and no Clock
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            loop.stop()
        for tick in frame.ticks():
            distance += 150 * tick.dt
            if tick.number == ticks:
                loop.stop()
        screen.blit(picture, (0, 0))
        x = (distance + 150 * frame.alpha / loop.tick_rate) % 640
        pygame.draw.circle(screen, "orange", (x, 200), 16)

    print(f"{loop.tick_count} ticks; the ball moved {distance:.1f}")


if __name__ == "__main__":
    # This must come last: under pygbag it returns at once, and the browser then drives main().
    asyncio.run(main(*(int(word) for word in sys.argv[1:2] if word.isdigit())))
