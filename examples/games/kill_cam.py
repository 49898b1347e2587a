"""A kill-cam: when you are hit, watch the last two seconds again, slowly and from close by.

Twice a second the game keeps a fork of itself, and it keeps the inputs since then. After a hit, the
oldest fork is given those inputs, so its timers, scripts and random numbers do just the same.

Move with the arrows. It runs until closed, or for a number of hits given as an argument.
"""

import sys
from collections import deque

import pygame
from pygame import Vector2

from evenframe import Loop, Tick, saving, script
from evenframe.hosts.pygame import PygameLoop

ROOM = pygame.Rect(0, 0, 640, 400)
FORK_TICKS, FORKS = 30, 4

Inputs = tuple[tuple[int, int], ...]


class Arena:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.player = loop, Vector2(ROOM.center)
        self.guns = [Vector2(30, 30), Vector2(610, 60), Vector2(330, 375)]
        self.shots: list[tuple[Vector2, Vector2]] = []  # place and velocity
        self.hit = False
        for gun in self.guns:
            loop.schedule.start(self.fire, gun)

    @saving.resumable
    async def fire(self, gun: Vector2) -> None:
        while True:
            await script.wait(seconds=self.loop.random.uniform(0.5, 1.5))
            aim = (self.player - gun).rotate(self.loop.random.uniform(-14, 14))
            self.shots.append((gun.copy(), aim * 220 / max(aim.length(), 1)))

    def update(self, tick: Tick) -> None:
        for direction in tick.inputs:
            self.player += Vector2(direction) * 160 * tick.dt
        self.player.update(min(max(self.player.x, 0), 640), min(max(self.player.y, 0), 400))
        self.shots = [(at + way * tick.dt, way) for at, way in self.shots if ROOM.collidepoint(at)]
        self.hit = any(at.distance_to(self.player) < 16 for at, _ in self.shots)

    def draw(self, screen: pygame.Surface, centre: Vector2, zoom: float) -> None:
        def place(point: Vector2 | tuple[int, int]) -> Vector2:
            return (point - centre) * zoom + ROOM.center

        screen.fill("#14202e")
        for x in range(0, 641, 40):
            for y in range(0, 401, 40):
                pygame.draw.circle(screen, "#34465c", place((x, y)), 2 * zoom)
        for gun in self.guns:
            pygame.draw.circle(screen, "tomato", place(gun), 14 * zoom)
        pygame.draw.circle(screen, "skyblue", place(self.player), 12 * zoom)
        for at, way in self.shots:
            pygame.draw.line(screen, "gold4", place(at - way * 0.15), place(at), round(2 * zoom))
            pygame.draw.circle(screen, "gold", place(at), 4 * zoom)


def play(arena: Arena, screen: pygame.Surface) -> tuple[Arena, deque[Inputs]]:
    """Play until a hit. Return the arena of two seconds ago, and each tick's inputs since then."""
    loop, forks = arena.loop, deque([saving.fork(arena.loop, arena)[1]], maxlen=FORKS)
    inputs: deque[Inputs] = deque()
    for frame in loop:
        held = read_keys()
        way = held[pygame.K_RIGHT] - held[pygame.K_LEFT], held[pygame.K_DOWN] - held[pygame.K_UP]
        for tick in frame.ticks():
            arena.update(tick)
            inputs.append(tick.inputs)
            loop.inputs.push(way)
            if arena.hit:
                loop.stop()
        if loop.tick_count >= forks[-1].loop.tick_count + FORK_TICKS and not arena.hit:
            forks.append(saving.fork(loop, arena)[1])  # between ticks
            while len(inputs) > loop.tick_count - forks[0].loop.tick_count:
                inputs.popleft()
        arena.draw(screen, Vector2(ROOM.center), zoom=1)
    return forks[0], inputs


def watch(past: Arena, inputs: deque[Inputs], screen: pygame.Surface) -> None:
    """Run a fork on to the hit. Its own loop has no window and no pace, so another lends both."""
    caption, loop = pygame.Font(size=36).render("KILL-CAM", True, "tomato"), PygameLoop()
    loop.speed = 0.6
    for frame in loop:
        read_keys()
        for _ in frame.ticks():
            past.loop.inputs.clear()
            for value in inputs.popleft():
                past.loop.inputs.push(value)
            past.loop.run(past.update, ticks=1)
            if not inputs:
                loop.stop()
        past.draw(screen, past.player, zoom=2)
        screen.blit(caption, (16, 14))


def read_keys() -> pygame.key.ScancodeWrapper:
    if any(event.type == pygame.QUIT for event in pygame.event.get()):
        sys.exit()
    return pygame.key.get_pressed()


def main(hits: int = sys.maxsize) -> None:
    pygame.font.init()
    pygame.display.set_caption("evenframe: kill-cam")
    screen = pygame.display.set_mode(ROOM.size)
    for _ in range(hits):
        arena = Arena(PygameLoop())
        past, inputs = play(arena, screen)
        watch(past, inputs, screen)
        for name, one in {"hit": arena, "kill-cam": past}.items():
            print(f"{name}: tick {one.loop.tick_count}, at {one.player}, {len(one.shots)} shots")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
