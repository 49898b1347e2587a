"""Wins Lantern with the arrow keys alone, and is never caught. Run it with the game on the path.

Before each walk it waits. If a guard catches it, it goes back to a snapshot and waits longer.
"""

import pygame
from level import Level, find_path
from pymunk import Vec2d
from world import TICK_RATE, World

from evenframe import Loop, saving

ARROWS = {
    pygame.K_LEFT: (-1, 0),
    pygame.K_RIGHT: (1, 0),
    pygame.K_UP: (0, -1),
    pygame.K_DOWN: (0, 1),
}


def step(world, towards=(0, 0)):
    """Run one tick with the arrows held that point that way. Return whether the thief is free."""
    for key, way in ARROWS.items():
        kind = pygame.KEYDOWN if Vec2d(*way).dot(towards) > 5 else pygame.KEYUP
        world.loop.inputs.push(pygame.Event(kind, key=key))
    for tick in world.loop.advance(seconds=1 / TICK_RATE).ticks():
        world.update(tick)
    return world.thieves[0].free


def walk(world, goal):
    """Return whether the thief gets there within a minute."""
    thief = world.thieves[0]
    path = [*find_path(world.level, thief.place, goal), goal]
    for _ in range(60 * TICK_RATE):
        if path[0].get_distance(thief.place) < 15:
            path.pop(0)
        if not path or world.won:
            return True
        if not step(world, path[0] - thief.place):
            return False
    return False


def visit(world, goals):
    if not goals:
        return world.won
    for _ in range(20):
        before = saving.snapshot(world.loop, world, assets={"level": world.level})
        if walk(world, goals[0]) and visit(world, goals[1:]):
            return True
        before.restore()
        if not all(step(world) for _ in range(TICK_RATE)):
            break
    return False


if __name__ == "__main__":
    pygame.display.set_mode((1, 1))
    world = World(Loop(TICK_RATE), Level(), players=1)
    first, west, east, corner, hall = world.gems
    outside = world.level.places("gate")[0] + (24, 40)
    assert visit(world, [first, west, corner, hall, east, outside])
    print(world.score())
