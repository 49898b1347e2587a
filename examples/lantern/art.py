"""Pictures, painted large and then shrunk for smooth edges. `python art.py` writes tiles.png."""

import random
from functools import cache
from importlib.resources import files

import numpy as np
import pygame
from level import MAP, TILE
from pygame import Color, Surface, Vector2, draw

GOLD, PAPER, INK = "#ffcf70", "#f1e9d6", "#0b0d1a"


def canvas(size: int) -> Surface:
    return Surface((size, size), pygame.SRCALPHA)


def shrunk(picture: Surface) -> Surface:
    return pygame.transform.smoothscale_by(picture, 0.25)


def shade(colour: str, light: float) -> Color:
    """Return a colour, lighter up to 1 or darker down to -1."""
    return Color(colour).lerp("white" if light > 0 else "black", abs(light))


@cache
def text(words: str, size: int, colour: str = PAPER, style: str = "Regular") -> Surface:
    font = pygame.Font(files("pygame_gui.data") / f"NotoSans-{style}.ttf", size)
    font.align = pygame.FONT_CENTER
    return font.render(words, True, colour, wraplength=0 if font.size(words)[0] < 800 else 800)


@cache
def glow(radius: int, colour: str, falloff: float = 2) -> Surface:
    """A round light on black, to be added to a picture."""
    across = np.linspace(-1, 1, 2 * radius)
    strength = np.clip(1 - np.hypot(*np.meshgrid(across, across)), 0, 1) ** falloff
    return pygame.surfarray.make_surface(strength[..., None] * Color(colour)[:3]).convert()


@cache
def person(coat: str, stride: int, is_guard: bool) -> Surface:
    """Seen from above, facing right. `stride` goes from -3 to 3 as the feet move."""
    picture = canvas(256)
    for y, forward in ((106, stride), (150, -stride)):
        draw.ellipse(picture, "#33261f", (108 + forward * 11, y - 15, 58, 30))
    draw.polygon(picture, shade(coat, -0.35), [(120, 74), (56, 92 + stride * 4), (66, 128),
                                               (56, 164 + stride * 4), (120, 182)])  # fmt: skip
    draw.circle(picture, "#f0c09a", (146 - stride * 7, 76), 13)
    draw.circle(picture, "#f0c09a", (170 if is_guard else 146 + stride * 7, 178), 13)
    draw.ellipse(picture, shade(coat, -0.6), (84, 60, 80, 136))
    draw.ellipse(picture, coat, (90, 66, 68, 124))
    if is_guard:  # a spear, a lantern and a helmet
        draw.line(picture, "#8a6238", (50, 68), (216, 68), 7)
        draw.polygon(picture, "#e8eef5", [(210, 57), (250, 68), (210, 79)])
        draw.rect(picture, "#5a4220", (174, 158, 38, 38), border_radius=9)
        draw.circle(picture, "#fff3b8", (193, 177), 13)
        for radius, light in ((42, -0.55), (36, -0.1), (24, 0.35)):
            draw.circle(picture, shade("#aab6c6", light), (130, 128), radius)
        draw.ellipse(picture, "#ff6a55", (80, 119, 66, 18))
    else:  # a face in a hood
        draw.circle(picture, shade(coat, -0.6), (132, 128), 41)
        draw.circle(picture, "#f0c09a", (146, 128), 26)
        draw.ellipse(picture, shade(coat, 0.25), (84, 93, 72, 70))
    return shrunk(picture)


@cache
def crate() -> Surface:
    picture = canvas(160)
    picture.fill("#54381f")
    for plank in range(4):
        picture.fill(shade("#c08a4c", -0.08 * (plank % 3)), (8, 9 + plank * 36, 144, 32))
    draw.line(picture, "#54381f", (18, 18), (142, 142), 34)
    draw.line(picture, "#d9a565", (18, 18), (142, 142), 24)
    draw.rect(picture, "#54381f", (0, 0, 160, 160), 25)
    draw.rect(picture, "#d9a565", (4, 4, 152, 152), 17)
    return shrunk(picture)


@cache
def pebble() -> Surface:
    picture = canvas(64)
    draw.ellipse(picture, "#5c5a66", (6, 12, 52, 40))
    draw.ellipse(picture, "#f4f2ee", (11, 16, 40, 29))
    return shrunk(picture)


@cache
def gem(colour: str = "#4fe3ff") -> Surface:
    picture, rim = canvas(112), [(4, 42), (36, 42), (76, 42), (108, 42)]
    top = [(28, 12), (56, 12), (84, 12)]
    draw.polygon(picture, shade(colour, 0.7), [rim[0], top[0], top[2], rim[3]])
    for facet, light in enumerate((0.25, 0, -0.35)):
        draw.polygon(picture, shade(colour, light), [*rim[facet : facet + 2], (56, 106)])
        draw.polygon(picture, shade(colour, light + 0.3), [*rim[facet : facet + 2], top[facet]])
    return shrunk(picture)


@cache
def tree(seed: int) -> Surface:
    """Its crown is above the lanterns, so only the moon lights it."""
    picture, dice = canvas(560), random.Random(seed)
    for spread, light in ((205, -0.7), (175, -0.45), (125, -0.2), (65, 0.02)):
        for _ in range(spread // 2):
            way = Vector2(spread * dice.random() ** 0.4, 0).rotate(dice.uniform(0, 360))
            colour = shade("#23584c", light * 0.8 + dice.uniform(-0.06, 0.04))
            draw.circle(picture, colour, way + Vector2(240 + spread / 5), dice.uniform(18, 40))
    return shrunk(picture)


def speckled(colour: str, size: tuple[int, int], count: int, contrast: float) -> Surface:
    """A tile of grass, gravel, leaves or ripples, which joins up with itself."""
    picture, side = canvas(4 * TILE), 4 * TILE
    picture.fill(colour)
    for _ in range(count):
        x, y = random.randrange(side), random.randrange(side)
        speck = shade(colour, random.uniform(-contrast, contrast * 0.6))
        for left, top in ((x, y), (x - side, y), (x, y - side), (x - side, y - side)):
            draw.ellipse(picture, speck, ((left, top), size))
    return shrunk(picture)


def bricks(colour: str, width: int, height: int) -> Surface:
    picture = canvas(4 * TILE)
    picture.fill(shade(colour, -0.4))
    for row, y in enumerate(range(0, 4 * TILE, height)):
        for x in range(-(row % 2) * width // 2, 4 * TILE, width):
            light = random.uniform(-0.14, 0) if 0 <= x <= 4 * TILE - width else -0.07
            brick = pygame.Rect(x + 2, y + 2, width - 4, height - 4)
            draw.rect(picture, shade(colour, light + 0.2), brick, border_radius=7)
            draw.rect(picture, shade(colour, light), brick.move(0, 3), border_radius=7)
    return shrunk(picture)


def with_front(top: Surface, front: Surface) -> Surface:
    """The south end of a wall, where its front can be seen."""
    picture = top.copy()
    picture.blit(front, (0, TILE // 2))
    picture.fill("#181818", (0, TILE // 2 - 2, TILE, 2), pygame.BLEND_RGB_ADD)
    return picture


def paint_tiles() -> Surface:
    """One column for each kind of tile, with four of that kind in it."""
    random.seed(1)
    sheet = Surface((10 * TILE, 4 * TILE))
    for row in range(4):
        wall, hedge = bricks("#54505c", 96, 96), speckled("#3f9156", (24, 20), 260, 0.35)
        tiles = [
            speckled("#6aa862", (6, 18), 150, 0.22), speckled("#c2b08e", (16, 12), 170, 0.2),
            bricks("#e0d8c8", 96, 96), bricks("#b98650", 192, 48),
            speckled("#b8404c", (8, 8), 300, 0.14), speckled("#4a9fdc", (60, 7), 22, 0.3),
            wall, with_front(wall, bricks("#a08878", 64, 32)),
            hedge, with_front(hedge, speckled("#28613c", (20, 20), 200, 0.4)),
        ]  # fmt: skip
        sheet.blits((tile, (column * TILE, row * TILE)) for column, tile in enumerate(tiles))
    return sheet


if __name__ == "__main__":
    pygame.image.save(paint_tiles(), MAP.with_name("tiles.png"))
