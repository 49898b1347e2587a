"""The rules. All that ticks change is in one `World`, so it can be saved, replayed and rolled back.

Nothing here draws, plays a sound, or knows of files and sockets.
"""

from dataclasses import dataclass

import pygame
import pymunk
import story
from bodies import Crate, Thing, add_block
from guards import Guard
from level import Level
from pymunk import Vec2d

from evenframe import Loop, Tick, saving, script
from evenframe.hosts.pygame import Controls
from evenframe.motion import Smooth

TICK_RATE = 30
WAYS = {
    (pygame.K_LEFT, pygame.K_a): Vec2d(-1, 0),
    (pygame.K_RIGHT, pygame.K_d): Vec2d(1, 0),
    (pygame.K_UP, pygame.K_w): Vec2d(0, -1),
    (pygame.K_DOWN, pygame.K_s): Vec2d(0, 1),
}


@dataclass
class Noise:
    name: str
    place: Vec2d
    reach: float
    tick: int


class Thief(Thing):
    def __init__(self, world: "World", player: int) -> None:
        self.home = world.level.places("start")[player]
        super().__init__(world.space, self.home, radius=13, mass=2)
        self.world, self.controls = world, Controls(world.loop, player=player)
        self.free, self.running, self.pebble = True, False, None
        self.body.angle = Vec2d(0, -1).angle
        world.loop.schedule.repeat(self.tread, seconds=0.3)

    def update(self, tick: Tick) -> None:
        self.controls.read(tick)
        keys, way = self.controls.keys, Vec2d.zero()
        pressed = [event.key for event in self.controls.events if event.type == pygame.KEYDOWN]
        if pygame.K_RETURN in pressed:
            self.world.skipped.emit()
        has_left = self.world.thieves.index(self) in tick.departed  # perhaps with a key held
        if self.free and not has_left and not self.world.cutscene:
            way = sum((step for (a, b), step in WAYS.items() if keys[a] or keys[b]), way)
            if pygame.K_SPACE in pressed and not self.pebble:
                self.world.loop.schedule.start(self.throw)
        self.running = way.length > 0 and (keys[pygame.K_LSHIFT] or keys[pygame.K_RSHIFT])
        self.walk(way.normalized() * (250 if self.running else 140))

    def is_hidden(self) -> bool:
        """Guards see nobody who cannot move, or who is still in the shadow of the gate."""
        return not self.free or self.world.cutscene > 0 or self.place.get_distance(self.home) < 60

    def tread(self, dt: float) -> None:
        if self.running:
            self.world.make_noise("step", self.place, reach=170)

    @saving.resumable
    async def throw(self) -> None:
        ahead = self.body.rotation_vector
        self.pebble = Thing(self.world.space, self.place + ahead * 18, radius=4, mass=0.1)
        self.pebble.body.velocity, self.pebble.shape.elasticity = ahead * 1000, 0.6
        await script.wait(seconds=0.6)
        self.world.make_noise("pebble", self.pebble.place, reach=280)
        await script.wait(seconds=1.5)
        self.world.space.remove(self.pebble.body, self.pebble.shape)
        self.pebble = None

    def catch(self) -> None:
        self.free = False
        self.world.make_noise("caught", self.place, reach=0)
        self.world.loop.schedule.once(self.start_again, seconds=0.5)

    def start_again(self, dt: float) -> None:
        self.free, self.body.position = True, self.home
        self.drawn.teleport(self.home)
        self.world.catches += 1


class World:
    def __init__(self, loop: Loop, level: Level, players: int) -> None:
        self.loop, self.level = loop, level
        self.space = pymunk.Space()
        self.space.damping = 0.02  # seen from above, the floor slows everything
        for block in level.things("wall") + level.things("water"):
            add_block(self.space, block)
        self.gate = add_block(self.space, level.things("gate")[0])
        self.crates = [Crate(self.space, place, 19, mass=6) for place in level.places("crate")]
        self.thieves = [Thief(self, player) for player in range(players)]
        rounds = [[Vec2d(*post) for post in way.points] for way in level.things("round")]
        self.guards = [Guard(self, posts) for posts in rounds]
        self.gems, self.noises = level.places("gem"), []
        self.taken, self.catches, self.won = 0, 0, False
        # The story sets these.
        self.caption, self.cutscene, self.focus = "", 0.0, level.places("start")[0]
        self.drawn_focus = Smooth(self.focus)
        self.skipped, self.gem_taken = script.Signal(), script.Signal()
        if players:
            loop.schedule.start(story.tell, self)

    def things(self) -> list[Thing]:
        pebbles = [thief.pebble for thief in self.thieves if thief.pebble]
        return [*pebbles, *self.crates, *self.thieves, *self.guards]

    def update(self, tick: Tick) -> None:
        for thief in self.thieves:
            thief.update(tick)
            for gem in [gem for gem in self.gems if gem.get_distance(thief.place) < 30]:
                self.gems.remove(gem)
                self.taken += 1
                self.make_noise("gem", gem, reach=0)
                self.gem_taken.emit()
        for _ in range(2):  # in half steps, or a pebble would fly through a wall
            self.space.step(tick.dt / 2)
        for thing in self.things():
            thing.after_step()
        self.drawn_focus.move_to(self.focus)
        self.noises = [noise for noise in self.noises if tick.number - noise.tick < TICK_RATE]

    def make_noise(self, name: str, place: Vec2d, reach: float) -> None:
        """Make a sound. Guards who are within reach hear it, and come to look."""
        self.noises.append(Noise(name, place, reach, self.loop.tick_count))
        for guard in self.guards:
            if guard.place.get_distance(place) < reach:
                guard.clue = place

    def open_gate(self) -> None:
        self.space.remove(self.gate)
        self.gate = None
        self.make_noise("gate", self.level.places("gate")[0], reach=700)

    def thief_is_out(self) -> bool:
        return any(thief.place.y > self.level.places("gate")[0].y + 10 for thief in self.thieves)

    def score(self) -> str:
        return f"{self.taken} of {self.taken + len(self.gems)} gems, {self.catches} caught"
