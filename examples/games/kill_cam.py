"""A kill-cam: when you are hit, watch the last two seconds again, slowly and from close by.

The game records itself into memory. After a hit, a clip of that recording plays on another loop, so
its timers, scripts, jobs and random numbers do just the same.

Move with the arrows. It runs until closed, or for a number of hits given as an argument.
"""

import sys

import pygame
from pygame import Vector2

from evenframe import Loop, Tick, replay, saving, script
from evenframe.hosts.pygame import PygameLoop

ROOM = pygame.Rect(0, 0, 640, 400)


class Arena:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.player = loop, Vector2(ROOM.center)
        self.guns = [Vector2(30, 30), Vector2(610, 60), Vector2(330, 375)]
        self.shots: list[tuple[Vector2, Vector2]] = []  # place and velocity
        self.way = (0, 0)  # in which the player steers
        for gun in self.guns:
            loop.schedule.start(self.fire, gun)

    @saving.resumable
    async def fire(self, gun: Vector2) -> None:
        while True:
            await script.wait(seconds=self.loop.random.uniform(0.5, 1.5))
            aim = (self.player - gun).rotate(self.loop.random.uniform(-14, 14))
            self.shots.append((gun.copy(), aim * 220 / max(aim.length(), 1)))

    def update(self, tick: Tick) -> None:
        self.way = tick.inputs[-1] if tick.inputs else self.way
        self.player += Vector2(self.way) * 160 * tick.dt
        self.player.update(min(max(self.player.x, 0), 640), min(max(self.player.y, 0), 400))
        self.shots = [(at + way * tick.dt, way) for at, way in self.shots if ROOM.collidepoint(at)]
        if any(at.distance_to(self.player) < 16 for at, _ in self.shots):
            self.loop.stop()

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


def play(screen: pygame.Surface) -> tuple[Arena, bytes]:
    """Play until a hit. Return the arena, and a clip of its last two seconds."""
    arena = Arena(loop := PygameLoop())
    with replay.record(loop, None, world=arena, keep_seconds=2, keyframe_every=30) as recording:
        for frame in loop:
            held = read_keys()
            across = held[pygame.K_RIGHT] - held[pygame.K_LEFT]
            loop.inputs.push((across, held[pygame.K_DOWN] - held[pygame.K_UP]))
            for tick in frame.ticks():
                arena.update(tick)
            arena.draw(screen, Vector2(ROOM.center), zoom=1)
        return arena, recording.clip()


def watch(clip: bytes, screen: pygame.Surface) -> Arena:
    """Play a clip in an arena of its own, and return that."""
    caption = pygame.Font(size=36).render("KILL-CAM", True, "tomato")
    past = Arena(loop := PygameLoop())
    loop.speed = 0.6
    with replay.play(loop, clip, world=past):
        for frame in loop:
            read_keys()
            for tick in frame.ticks():
                past.update(tick)
            past.draw(screen, past.player, zoom=2)
            screen.blit(caption, (16, 14))
    return past


def read_keys() -> pygame.key.ScancodeWrapper:
    if any(event.type == pygame.QUIT for event in pygame.event.get()):
        sys.exit()
    return pygame.key.get_pressed()


def main(hits: int = sys.maxsize) -> None:
    pygame.font.init()
    pygame.display.set_caption("evenframe: kill-cam")
    screen = pygame.display.set_mode(ROOM.size)
    for _ in range(hits):
        arena, clip = play(screen)
        past = watch(clip, screen)
        for name, one in {"hit": arena, "kill-cam": past}.items():
            print(f"{name}: tick {one.loop.tick_count}, at {one.player}, {len(one.shots)} shots")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
