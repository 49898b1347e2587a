"""Draws a world, and changes nothing in it."""

import math

import art
import pygame
import pymunk
from bodies import Thing, add_block, sight_ends
from guards import HALF_CONE, RANGE, Guard
from level import TILE, Level
from pygame import BLEND_RGB_ADD, BLEND_RGB_MULT, BLEND_RGB_SUB, Rect, Surface, Vector2, draw
from pymunk import Vec2d
from world import TICK_RATE, Thief, World

SIZE = WIDTH, HEIGHT = 960, 600
NIGHT, TORCH = "#444e80", "#ffa64d"
LANTERNS = {"calm": "#ffd98c", "curious": "#ffb040", "angry": "#ff5040"}
COATS = "#35c4b0", "#b98cff"
BAR = 68  # the height of a black bar. The camera may go this far past the map's top and bottom


def add_light(onto: Surface, light: Surface, place: Vec2d) -> None:
    onto.blit(light, light.get_rect(center=place), special_flags=BLEND_RGB_ADD)


def beam(space: pymunk.Space, place: Vec2d, angles: list[float], light: Surface) -> Surface:
    """Return the part of a round light that goes out at these angles, and that no wall stops."""
    middle = Vec2d(*light.get_rect().center)
    outline = [middle]
    for angle in angles:
        way = Vec2d(1, 0).rotated(angle)
        end = sight_ends(space, place, place + way * middle.x)
        outline.append(middle + end - place + way * 16)  # a little further, to light the wall
    lit = Surface(light.size)
    draw.polygon(lit, "white", outline)
    lit.blit(light, special_flags=BLEND_RGB_MULT)
    return lit


class View:
    def __init__(self, screen: Surface, level: Level) -> None:
        self.screen, self.level = screen, level
        self.camera = screen.get_rect()
        self.torches, self.trees = level.places("torch"), level.places("tree")
        self.ground, self.night = self.paint_ground(), self.paint_night()
        self.lanterns = {mood: art.glow(RANGE + 20, LANTERNS[mood], 0.6) for mood in LANTERNS}

    def paint_ground(self) -> Surface:
        ground, shadows = Surface(self.level.size), Surface(self.level.size)
        shadows.fill("white")
        for wall in self.level.things("wall"):
            shadows.fill("gray45", (wall.x, wall.y, wall.width + 10, wall.height + 12))
        for place in self.trees:
            draw.circle(shadows, "gray55", place + Vec2d(12, 16), 58)
        for layer in ("floor", "walls"):
            for x, y, tile in self.level.map.get_layer_by_name(layer).tiles():
                ground.blit(tile, (x * TILE, y * TILE))
            if layer == "floor":
                ground.blit(pygame.transform.box_blur(shadows, 6), special_flags=BLEND_RGB_MULT)
        for pool in self.level.things("water"):
            rim = Rect(pool.x, pool.y, pool.width, pool.height).inflate(10, 10)
            for colour, width in (("#2a5f94", 16), ("#77747c", 11), ("#d6d2cc", 8)):
                draw.rect(ground, colour, rim, width, border_radius=12)
        for place in self.torches:
            draw.aacircle(ground, "#2e2622", place, 9)
        return ground

    def paint_night(self) -> Surface:
        """The light that never moves: the moon's and the torches'."""
        night, space = Surface(self.level.size), pymunk.Space()
        night.fill(NIGHT)
        for wall in self.level.things("wall"):
            add_block(space, wall)
        all_round = [math.radians(degrees) for degrees in range(0, 361, 2)]
        for place in self.torches:
            add_light(night, beam(space, place, all_round, art.glow(230, TORCH, 1.4)), place)
        return pygame.transform.box_blur(night, 5)

    def follow(self, world: World, alpha: float, player: int) -> None:
        """Draw the world round a player, or where a cutscene points the camera."""
        place = world.thieves[player].drawn.at(alpha)
        self.draw(world, alpha, place.interpolate_to(world.drawn_focus.at(alpha), world.cutscene))

    def draw(self, world: World, alpha: float, focus: Vec2d) -> None:
        screen, time = self.screen, (world.loop.tick_count + alpha) / TICK_RATE
        self.camera.center = focus
        self.camera.clamp_ip(self.ground.get_rect().inflate(0, 2 * BAR))
        corner = Vec2d(*self.camera.topleft)
        screen.fill(art.INK)
        screen.blit(self.ground, -corner)
        if world.gate:
            for x in range(6, 2 * TILE, 12):
                bar = Rect(self.level.places("gate")[0] - corner + (x - 3, 2), (6, TILE))
                draw.rect(screen, "#2b2b36", bar, border_radius=3)
        for thing in world.things():
            self.draw_thing(world, thing, alpha, time, thing.drawn.at(alpha) - corner)
        screen.blit(self.light(world, alpha, corner), special_flags=BLEND_RGB_MULT)
        for number, place in enumerate(self.trees):
            self.put(art.tree(number % 3), place - corner)
        self.draw_glows(world, time, corner)
        self.draw_alarms(world, alpha, time, corner)

    def draw_glows(self, world: World, time: float, corner: Vec2d) -> None:
        """Draw what shines by itself."""
        screen = self.screen
        for place in self.torches:
            flicker = round(2 * math.sin(time * 11 + place.x) + math.sin(time * 23 + place.y))
            add_light(screen, art.glow(40 + flicker, "#c8601c"), place - corner)
            add_light(screen, art.glow(11 + flicker // 2, "#fff0b0", 0.7), place - corner)
        for place in world.gems:
            add_light(screen, art.glow(54, "#1c7fa8"), place - corner)
            self.put(art.gem(), place - corner + (0, 3 * math.sin(time * 3 + place.x)))
        for number, place in enumerate(self.trees * 3):  # fireflies
            way = Vec2d(math.sin(time * 0.4 + number * 2), math.cos(time * 0.3 + number * 5))
            add_light(screen, art.glow(6, "#d8ff80"), place - corner + way * 110)

    def draw_alarms(self, world: World, alpha: float, time: float, corner: Vec2d) -> None:
        """Show how far each noise is heard, and which guards have noticed something."""
        for noise in world.noises:
            age = max(0, time - noise.tick / TICK_RATE) * 2
            if noise.reach and age < 1:
                ring = art.shade("#b8c8f0", -0.6 * age)
                radius = 2 + noise.reach * age**0.5
                draw.aacircle(self.screen, ring, noise.place - corner, radius, 1)
        for guard in world.guards:
            if guard.mood != "calm":
                sign = "!" if guard.mood == "angry" else "?"
                above = guard.drawn.at(alpha) - corner - (0, 40)
                self.put(art.text(sign, 32, art.INK, "Bold"), above + Vec2d(2, 2))
                self.put(art.text(sign, 32, LANTERNS[guard.mood], "Bold"), above)

    def draw_thing(self, world: World, thing: Thing, alpha: float, time: float, at: Vec2d) -> None:
        stride = round(3 * math.sin(time * 11) * min(1, thing.body.velocity.length / 90))
        if isinstance(thing, Guard):
            picture = art.person("#c8423c", stride, True)
        elif isinstance(thing, Thief):
            picture = art.person(COATS[world.thieves.index(thing)], stride, False)
        elif thing in world.crates:
            picture = art.crate()
        else:
            picture = art.pebble()
        shadow = art.glow(picture.width // 2, "gray40", 0.8)
        self.screen.blit(shadow, shadow.get_rect(center=at + Vec2d(4, 6)), None, BLEND_RGB_SUB)
        angle = -math.degrees(thing.drawn_angle.at(alpha))
        self.put(pygame.transform.rotozoom(picture, angle, 1), at)

    def light(self, world: World, alpha: float, corner: Vec2d) -> Surface:
        light = Surface(SIZE)
        light.fill("white")
        light.blit(self.night, -corner)
        for thief in world.thieves:
            add_light(light, art.glow(120, "#a0a8b0"), thief.drawn.at(alpha) - corner)
        for place in world.gems:
            add_light(light, art.glow(110, "#2890b0"), place - corner)
        for guard in world.guards:
            place, angle = guard.drawn.at(alpha), guard.drawn_angle.at(alpha)
            if self.camera.inflate(2 * RANGE, 2 * RANGE).collidepoint(place):
                cone = [angle + HALF_CONE * ray / 16 for ray in range(-16, 17)]
                lit = beam(world.space, place, cone, self.lanterns[guard.mood])
                add_light(light, lit, place - corner)
                add_light(light, art.glow(70, "#d0b080"), place - corner)
        return light

    def put(self, picture: Surface, centre: tuple[float, float]) -> None:
        self.screen.blit(picture, picture.get_rect(center=centre))

    def label(self, words: str, y: int) -> None:
        picture = art.text(words, 19)
        plate = Surface(Vector2(picture.size) + Vector2(36, 14), pygame.SRCALPHA)
        draw.rect(plate, (11, 13, 26, 215), plate.get_rect(), border_radius=20)
        self.put(plate, (WIDTH / 2, y))
        self.put(picture, (WIDTH / 2, y))

    def bars(self, share: float, note: str) -> None:
        """Black bars above and below, as in a film."""
        height = round(BAR * share)
        self.screen.fill(art.INK, (0, 0, WIDTH, height))
        self.screen.fill(art.INK, (0, HEIGHT - height, WIDTH, height))
        self.put(art.text(note, 14, "#8890b0"), (WIDTH - 80, height - 34))

    def draw_status(self, world: World) -> None:
        count = world.taken + len(world.gems)
        draw.rect(self.screen, art.INK, (16, 14, 20 + 34 * count, 44), border_radius=22)
        for number in range(count):
            gem = art.gem() if number < world.taken else art.gem("#2c3350")
            self.put(gem, (43 + 34 * number, 36))
        self.bars(world.cutscene, "Enter skips")
        if world.caption:
            self.label(world.caption, HEIGHT - 34)

    def draw_kill_cam(self, world: World, alpha: float) -> None:
        self.follow(world, alpha, 0)
        close = Rect(0, 0, WIDTH * 0.6, HEIGHT * 0.6)
        close.center = world.thieves[0].drawn.at(alpha) - self.camera.topleft
        picture = self.screen.subsurface(close.clamp(self.screen.get_rect()))
        self.screen.blit(pygame.transform.smoothscale(picture, SIZE))
        self.screen.fill("#ffd0c8", special_flags=BLEND_RGB_MULT)
        self.bars(1, "Enter skips")
        self.put(art.text("C A U G H T", 30, "#ff6a55", "Bold"), (WIDTH / 2, 34))
        self.label("How it happened, at half speed", HEIGHT - 34)
