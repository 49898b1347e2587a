"""Draws the agents: as little creatures close up, and as dots from afar or in their thousands."""

from itertools import product

import numpy as np
import pygame

from evenframe.demo._camera import SCREEN, ZOOMS, Camera
from evenframe.demo._colony import Colony
from evenframe.demo._grid import Array
from evenframe.demo._searches import Errand

_MOST_SPRITES = 3000  # a blit from Python takes about a microsecond
_LEAST_SPRITE_ZOOM = 8
_COATS = ("#f4f1ff", "#5b7fe0", "#e8739e", "#2fb5a8", "#ffd84d")  # of wanderers
_ERRAND_COATS = {Errand.SCENARIO: "#8d4fd6", Errand.ORDER: "#ff5a26"}
_ALL_COATS = (*_COATS, *_ERRAND_COATS.values())
_INK = "#2b2538"
_STANDING, _LEFT_FOOT, _RIGHT_FOOT, _WAITING = _POSES = range(4)
_CANVAS = 96  # pixels; a sprite is one and a half cells across


class Creatures:
    """A sprite for each coat, pose and facing, at each zoom that is close enough."""

    def __init__(self, screen: pygame.Surface) -> None:
        large = [_paint(*look) for look in product(_ALL_COATS, _POSES, (1, -1))]
        self._sprites = {
            zoom: [pygame.transform.smoothscale(one, (zoom * 3 // 2,) * 2) for one in large]
            for zoom in ZOOMS
            if zoom >= _LEAST_SPRITE_ZOOM
        }
        # A dot has no outline, so it needs a darker colour to be seen.
        colours = [screen.map_rgb(pygame.Color(coat).lerp(_INK, 0.45)) for coat in _COATS]
        colours += [screen.map_rgb(pygame.Color(coat)) for coat in _ERRAND_COATS.values()]
        self._dot_colours = np.array(colours).astype(f"u{screen.get_bytesize()}")

    def draw(self, screen: pygame.Surface, camera: Camera, colony: Colony, alpha: float) -> None:
        """Draw the agents that are in view, `alpha` of a tick on."""
        position = colony.walkers.position
        low, high = camera.to_map(0) - (2 + 2j), camera.to_map(complex(*SCREEN)) + (2 + 2j)
        x, y = position.real.copy(), position.imag.copy()  # packed, they compare much faster
        who = np.flatnonzero((x > low.real) & (x < high.real) & (y > low.imag) & (y < high.imag))
        pixels = camera.to_screen(colony.walkers.shown(who, alpha))
        errand = colony.errand[who]
        coats = np.where(errand == Errand.WANDER, who % len(_COATS), errand + len(_COATS) - 1)
        if camera.zoom in self._sprites and len(who) <= _MOST_SPRITES:
            looks = coats * 2 * len(_POSES) + _poses(colony, who)
            self._draw_sprites(screen, camera.zoom, pixels, looks)
        else:
            self._draw_dots(screen, camera.zoom, pixels, coats)

    def _draw_sprites(self, screen: pygame.Surface, zoom: int, pixels: Array, looks: Array) -> None:
        order = np.argsort(pixels.imag)  # the nearer in front
        corners = pixels[order] - zoom * (0.75 + 1.1j)
        sprites = map(self._sprites[zoom].__getitem__, looks[order].tolist())
        at = zip(corners.real.tolist(), corners.imag.tolist(), strict=True)
        screen.fblits(zip(sprites, at, strict=True))

    def _draw_dots(self, screen: pygame.Surface, zoom: int, pixels: Array, coats: Array) -> None:
        size = 1 if zoom <= 2 else 2 if zoom <= 6 else zoom // 3
        x, y = pixels.real.astype(np.int32) - size // 2, pixels.imag.astype(np.int32) - size // 2
        seen = (x >= 0) & (x <= SCREEN[0] - size) & (y >= 0) & (y <= SCREEN[1] - size)
        canvas = np.asarray(screen.get_buffer()).view(self._dot_colours.dtype)
        row = screen.get_pitch() // canvas.itemsize
        corners, colours = (y * row + x)[seen].astype(np.intp), self._dot_colours[coats[seen]]
        for dy, dx in product(range(size), repeat=2):
            canvas[dy * row + dx :][corners] = colours


def _poses(colony: Colony, who: Array) -> Array:
    walkers = colony.walkers
    step = _LEFT_FOOT + (walkers.progress[who] * 2).astype(np.intp) % 2
    pose = np.where(walkers.moving(who), step, colony.waiting[who] * _WAITING)
    looks: Array = pose * 2 + (walkers.position[who].real < walkers.previous[who].real - 1e-3)
    return looks


def _paint(coat: str, pose: int, facing: int) -> pygame.Surface:
    sprite = pygame.Surface((_CANVAS, _CANVAS), pygame.SRCALPHA)
    sprite.fill((*pygame.Color(_INK)[:3], 0))  # or scaling would blend the outline with black
    colour = pygame.Color(coat)
    hop = 5 if pose == _LEFT_FOOT else 0
    stride = {_LEFT_FOOT: 6, _RIGHT_FOOT: -3}.get(pose, 0)
    pygame.draw.ellipse(sprite, (30, 30, 40, 70), (24, 74, 48, 16))
    for side in (-1, 1):
        pygame.draw.ellipse(sprite, _INK, (41 + side * (10 + stride), 72, 14, 11))
    for grow, paint in ((3, pygame.Color(_INK)), (0, colour)):  # an outline, and then the coat
        for side in (-1, 1):
            pygame.draw.circle(sprite, paint, (48 + side * 13, 35 - hop), 6 + grow)
        pygame.draw.ellipse(
            sprite, paint, pygame.Rect(26, 34 - hop, 44, 42).inflate(*[2 * grow] * 2)
        )
    pygame.draw.ellipse(sprite, colour.lerp("white", 0.45), (37 + 4 * facing, 60 - hop, 22, 14))
    for side in (-1, 1):
        eye = (48 + 5 * facing + 9 * side, 50 - hop)
        pygame.draw.circle(sprite, "white", eye, 7)
        pygame.draw.circle(sprite, _INK, (eye[0] + 2 * facing, eye[1]), 4)
    if pose == _WAITING:  # a thought bubble, while its search is in the queue
        pygame.draw.rect(sprite, "white", (46, 0, 50, 24), border_radius=12)
        for x in (58, 71, 84):
            pygame.draw.circle(sprite, _INK, (x, 12), 4)
    return sprite
