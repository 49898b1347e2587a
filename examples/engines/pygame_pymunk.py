"""pygame with pymunk: physics at a fixed tick, drawn smoothly, with slow motion.

Click to drop a ball, and hold Space for slow motion. The physics is the same at any speed, since
`dt` never changes. It runs until closed, or for a number of ticks given as an argument.
"""

import sys

import pygame
import pymunk

from evenframe.hosts.pygame import PygameLoop
from evenframe.motion import Smooth

RADIUS = 16


def main(ticks: int | None = None) -> None:
    pygame.display.set_caption("evenframe: pygame and pymunk")
    screen = pygame.display.set_mode((640, 400))
    loop = PygameLoop(tick_rate=60)  # flips, follows the display, rests in the background

    space = pymunk.Space()
    space.gravity = (0, 900)
    ramps = [((120, 150), (400, 210)), ((560, 250), (200, 340))]
    for start, end in ramps:
        ramp = pymunk.Segment(space.static_body, start, end, 3)
        ramp.elasticity = 0.7
        space.add(ramp)
    balls: dict[pymunk.Body, Smooth[tuple[float, ...]]] = {}

    def drop(position: tuple[float, float]) -> pymunk.Body:
        body = pymunk.Body()
        body.position = position
        shape = pymunk.Circle(body, RADIUS)
        shape.mass, shape.elasticity = 1, 0.7
        space.add(body, shape)
        balls[body] = Smooth(tuple(body.position))
        return body

    first = drop((200, 20))
    loop.schedule.every(lambda dt: drop((loop.random.uniform(130, 300), -RADIUS)), seconds=0.4)

    for frame in loop:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                loop.stop()
            elif event.type == pygame.MOUSEBUTTONDOWN:
                loop.inputs.push(event.pos)
        loop.speed = 0.1 if pygame.key.get_pressed()[pygame.K_SPACE] else 1

        for tick in frame.ticks():
            for position in tick.inputs:
                drop(position)
            space.step(tick.dt)
            for body, drawn in list(balls.items()):
                drawn.move_to(tuple(body.position))
                if body.position.y > 500:
                    space.remove(body, *body.shapes)
                    del balls[body]
            if tick.number == ticks:
                loop.stop()

        screen.fill("#14202e")
        for start, end in ramps:
            pygame.draw.line(screen, "lightgray", start, end, 6)
        for drawn in balls.values():
            pygame.draw.circle(screen, "orange", drawn.at(frame.alpha), RADIUS)

    pygame.quit()
    print(f"{loop.tick_count} ticks; the first ball moved {abs(first.position - (200, 20)):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
