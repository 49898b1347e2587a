"""The tutorial's finished game. Arrows move the lamp, and Space flashes it.

P pauses the game, and S saves it. Start it with `load` to continue, or `watch` for a replay.
"""

import sys

import pygame

from evenframe import replay, saving, script
from evenframe.hosts.pygame import Controls, PygameLoop
from evenframe.motion import Smooth

pygame.init()
screen = pygame.display.set_mode((640, 480))
font = pygame.font.Font(None, 30)


class Garden:
    def __init__(self, loop):
        self.loop = loop
        self.controls = Controls(loop)
        self.lamp = pygame.Vector2(320, 240)
        self.glow = 10.0
        self.moths = [Moth(loop) for _ in range(100)]
        self.sky = "midnightblue"
        self.timer = loop.schedule.once(self.sunrise, seconds=30)

    def sunrise(self, dt):
        self.sky = "skyblue"


def move_lamp(garden, dt):
    keys = garden.controls.keys
    garden.lamp.x += (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT]) * 200 * dt
    garden.lamp.y += (keys[pygame.K_DOWN] - keys[pygame.K_UP]) * 200 * dt


def update(garden, tick):
    loop = garden.loop
    move_lamp(garden, tick.dt)
    if pressed(pygame.K_SPACE, garden.controls.events) and garden.glow == 10:
        loop.schedule.start(flash, garden)
        for moth in garden.moths:
            loop.jobs.spawn(find_place, loop, garden.lamp.copy(), on_done=moth.fly_to)


def draw(garden, frame):
    screen.fill(garden.sky)
    pygame.draw.circle(screen, "gold", garden.lamp, garden.glow)
    for moth in garden.moths:
        pygame.draw.circle(screen, "chocolate", moth.shown.at(frame.alpha), 3)
    text = f"Sunrise in {garden.timer.remaining:.0f} seconds"
    screen.blit(font.render(text, True, "white"), (10, 10))


def play(loop, garden):
    for frame in loop:
        events = pygame.event.get()
        if any(event.type == pygame.QUIT for event in events):
            loop.stop()
        if pressed(pygame.K_p, events):
            loop.paused = not loop.paused
        if pressed(pygame.K_s, events):
            saving.save(loop, garden, "moths.save")
        for tick in garden.controls.ticks(frame, events):
            update(garden, tick)
        draw(garden, frame)


class Moth:
    def __init__(self, loop):
        self.loop = loop
        self.place = pygame.Vector2(320, 240)
        self.goal = self.place.copy()
        self.shown = Smooth(self.place)
        loop.schedule.every(self.fly)  # on every tick
        loop.schedule.every(self.think, seconds=0.5)

    def fly(self, dt):
        self.place.move_towards_ip(self.goal, 150 * dt)
        self.shown.move_to(self.place)

    def think(self, dt):
        self.goal += self.loop.random.uniform(-40, 40), self.loop.random.uniform(-40, 40)

    def fly_to(self, goal):
        self.goal = pygame.Vector2(goal)


@saving.resumable  # this line lets you save the game in the middle of a flash
async def flash(garden):
    await script.tween(garden, "glow", to=50, seconds=0.3)
    await script.wait(seconds=1)
    await script.tween(garden, "glow", to=10, seconds=1)


def pressed(key, events):
    return any(event.type == pygame.KEYDOWN and event.key == key for event in events)


@saving.resumable  # a job needs this line too
def find_place(loop, lamp):
    best = (0, 0)
    for attempt in range(1000):
        place = loop.random.uniform(0, 640), loop.random.uniform(0, 480)
        if lamp.distance_to(place) < lamp.distance_to(best):
            best = place
        if attempt % 100 == 0:
            yield  # the job can pause here
    return best


def make_garden(loop):
    if "load" in sys.argv:
        try:
            return saving.load(loop, "moths.save")
        except FileNotFoundError:
            print("There is no saved game yet.")
    return Garden(loop)


def main():
    loop = PygameLoop(tick_rate=60)
    garden = make_garden(loop)
    if "watch" in sys.argv:
        with replay.play(loop, "moths.replay", world=garden):
            play(loop, garden)
    else:
        with replay.record(loop, "moths.replay", world=garden, overwrite=True):
            play(loop, garden)


main()
