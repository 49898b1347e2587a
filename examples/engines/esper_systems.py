"""esper holds the entities, and evenframe runs each system at its own rate.

Processors run on every tick, and steering only five times a second. pygame draws. It runs until
closed, or for a number of ticks given as an argument.
"""

import sys
from dataclasses import dataclass

import esper
import pygame
from pygame import Vector2

from evenframe.hosts.pygame import PygameLoop
from evenframe.motion import Smooth

CENTER = Vector2(320, 200)


@dataclass
class Body:
    position: Vector2
    velocity: Vector2


class Movement(esper.Processor):
    def process(self, dt: float) -> None:
        for _, (body, drawn) in esper.get_components(Body, Smooth):
            body.position += body.velocity * dt
            drawn.move_to(body.position)


def steer(dt: float) -> None:
    """A system can be a plain function. `dt` is the time since it last ran."""
    for _, body in esper.get_component(Body):
        body.velocity += (CENTER - body.position) * dt


def main(ticks: int | None = None) -> None:
    pygame.display.set_caption("evenframe: esper")
    screen = pygame.display.set_mode((640, 400))
    for number in range(1, 121):
        offset = Vector2(30 + 1.3 * number, 0).rotate(137.5 * number)
        esper.create_entity(Body(CENTER + offset, offset.rotate(90)), Smooth(CENTER + offset))
    esper.add_processor(Movement())
    watched = esper.component_for_entity(1, Body).position
    start = watched.copy()

    loop = PygameLoop(tick_rate=30)
    steering = loop.schedule.every(steer, seconds=0.2)
    loop.schedule.every(esper.process, after=[steering])
    if ticks:
        loop.schedule.once(lambda dt: loop.stop(), ticks=ticks)

    for frame in loop:
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            loop.stop()
        for _ in frame.ticks():
            pass  # the schedule does it all
        screen.fill("#14202e")
        for _, drawn in esper.get_component(Smooth):
            pygame.draw.circle(screen, "orange", drawn.at(frame.alpha), 4)

    pygame.quit()
    print(f"{loop.tick_count} ticks; the first entity moved {watched.distance_to(start):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
