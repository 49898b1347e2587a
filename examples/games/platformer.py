"""A platformer in pygame: arrows run, space jumps, P pauses. Land on the guard to beat it.

`--record FILE` saves your game, `--play FILE` shows it again, and `--auto` plays by itself.
"""

import argparse
from contextlib import ExitStack

import pygame
from pygame import FRect, Vector2

from evenframe import Loop, Tick, replay
from evenframe.hosts.pygame import PygameLoop
from evenframe.motion import Smooth

GRAVITY, RUN, JUMP = 1800, 260, 640  # pixels and seconds
JUMP_MEMORY = 0.15  # a press this long before landing still counts
START, FLAG = (60.0, 282.0), FRect(1100, 200, 8, 100)
LEDGES = [FRect(0, 300, 420, 60), FRect(520, 300, 700, 60), FRect(180, 210, 120, 16)]
KEYS = {pygame.K_LEFT: "left", pygame.K_RIGHT: "right", pygame.K_SPACE: "jump"}
TAP = [("jump", True), ("jump", False)]  # down and up again within one tick
SCRIPT = {1: [("right", True)], 76: TAP, 130: TAP}  # by tick


class World:
    """The simulation. It knows nothing of frames or the keyboard, and so it can be replayed."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.hero, self.guard = FRect(0, 0, 24, 36).move_to(center=START), FRect(700, 272, 32, 28)
        self.fall, self.grounded, self.jump_until = 0.0, False, 0.0
        self.held = {"left": False, "right": False, "jump": False}
        self.score = {"jumps": 0, "stomps": 0, "deaths": 0, "flags": 0}
        self.guard_speed, self.camera = 80.0, 0.0
        self.shown_hero, self.shown_guard = Smooth(self.hero.center), Smooth(self.guard.center)
        self.shown_camera = Smooth(self.camera)
        self.guard_time = loop.schedule.group("guard")  # paused when it is beaten
        self.guard_time.every(self.patrol)

    def patrol(self, dt: float) -> None:
        if not 620 < self.guard.x + self.guard_speed * dt < 860:
            self.guard_speed *= -1
        self.guard.x += self.guard_speed * dt
        self.shown_guard.move_to(self.guard.center)

    def update(self, tick: Tick) -> None:
        for action, down in tick.inputs:
            self.held[action] = down
            if action == "jump" and down:
                self.jump_until = self.loop.time + JUMP_MEMORY
        if self.grounded and self.loop.time < self.jump_until:
            self.fall, self.jump_until = -JUMP, 0
            self.score["jumps"] += 1
        self.move(tick.dt)

        meets_guard = not self.guard_time.paused and self.hero.colliderect(self.guard)
        if meets_guard and self.fall > 0:
            self.fall, self.guard_time.paused = -JUMP / 2, True
            self.score["stomps"] += 1
        elif meets_guard or self.hero.top > 400:
            self.restart("deaths")
        elif self.hero.colliderect(FLAG):
            self.restart("flags")

    def move(self, dt: float) -> None:
        feet = self.hero.bottom
        self.fall += GRAVITY * dt
        self.hero.move_ip((self.held["right"] - self.held["left"]) * RUN * dt, self.fall * dt)
        self.grounded = False
        for ledge in LEDGES:
            if feet <= ledge.top and self.hero.colliderect(ledge):  # only from above
                self.hero.bottom, self.fall, self.grounded = ledge.top, 0, True
        self.camera += (max(0, self.hero.centerx - 280) - self.camera) * 6 * dt
        self.shown_hero.move_to(self.hero.center)
        self.shown_camera.move_to(self.camera)

    def restart(self, reason: str) -> None:
        self.score[reason] += 1
        self.hero.center, self.fall, self.camera, self.guard_time.paused = START, 0, 0, False
        self.shown_hero.teleport(START)  # or it would be drawn flying back
        self.shown_camera.teleport(self.camera)

    def state(self) -> dict[str, object]:
        return {"hero": self.hero.center, "guard": self.guard.center, **self.score}


def draw(screen: pygame.Surface, font: pygame.Font, world: World, alpha: float) -> None:
    view = Vector2(-world.shown_camera.at(alpha), 0)
    screen.fill("#14202e")
    for ledge in LEDGES:
        screen.fill("seagreen", ledge.move(view))
    pygame.draw.rect(screen, "white", FLAG.move(view))
    if not world.guard_time.paused:
        guard = world.guard.move_to(center=view + world.shown_guard.at(alpha))
        pygame.draw.rect(screen, "tomato", guard, border_radius=8)
    hero = world.hero.move_to(center=view + world.shown_hero.at(alpha))
    pygame.draw.rect(screen, "gold", hero, border_radius=6)
    score = "   ".join(f"{name} {count}" for name, count in world.score.items())
    screen.blit(font.render("Paused" if world.loop.paused else score, True, "white"), (12, 10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--auto", action="store_true")
    files = parser.add_mutually_exclusive_group()
    files.add_argument("--record", metavar="FILE")
    files.add_argument("--play", metavar="FILE")
    options = parser.parse_args()

    pygame.font.init()
    pygame.display.set_caption("evenframe: platformer")
    screen, font = pygame.display.set_mode((640, 360)), pygame.Font(size=28)
    loop = PygameLoop(tick_rate=60)
    world = World(loop)

    with ExitStack() as stack:
        try:
            if options.record:
                stack.enter_context(replay.record(loop, options.record, state=world.state))
            elif options.play:
                stack.enter_context(replay.play(loop, options.play, state=world.state))
        except (OSError, replay.RecordingError) as error:
            parser.error(str(error))
        for frame in loop:
            for event in pygame.event.get():
                if event.type == pygame.QUIT:
                    loop.stop()
                elif event.type == pygame.KEYDOWN and event.key == pygame.K_p:
                    loop.paused = not loop.paused
                elif event.type in (pygame.KEYDOWN, pygame.KEYUP) and event.key in KEYS:
                    loop.inputs.push((KEYS[event.key], event.type == pygame.KEYDOWN))
            for tick in frame.ticks():
                world.update(tick)
                if options.auto:
                    for press in SCRIPT.get(tick.number, ()):
                        loop.inputs.push(press)
                    if tick.number == 270:
                        loop.stop()
            draw(screen, font, world, frame.alpha)

    pygame.quit()
    print(f"after {loop.tick_count} ticks: {world.state()}")


if __name__ == "__main__":
    main()
