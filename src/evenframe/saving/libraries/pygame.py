"""pygame's pictures, sounds, masks and values. Sprites and groups are plain Python objects."""

from collections.abc import Iterable
from itertools import repeat
from operator import index
from typing import Any

import pygame

from evenframe._codec.pygame_input import Keys, held_keys
from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import Batch, ByRow, Context, Kind, Turn, exhaust
from evenframe.saving.kinds import registry
from evenframe.saving.kinds.registry import (
    register,
    register_content,
    share,
    trust,
    trust_classes_in,
)


def _get_surface(surface: pygame.Surface) -> tuple[Any, ...]:
    if surface.get_abs_parent() is pygame.display.get_surface():
        raise SaveError("it is the window, so name it in assets=")
    palette = tuple(map(tuple, surface.get_palette())) if surface.get_bitsize() == 8 else None
    key = surface.get_colorkey()
    looks = palette, key and tuple(key), surface.get_alpha(), tuple(surface.get_clip())
    if (parent := surface.get_parent()) is not None:  # whose pixels it goes on sharing
        return surface.get_size(), parent, surface.get_offset(), *looks, None
    (width, height), pitch = surface.get_size(), surface.get_pitch()
    raw, row = surface.get_buffer().raw, width * surface.get_bytesize()
    rows = (raw[y * pitch : y * pitch + row] for y in range(height))
    pixels = raw if pitch == row else b"".join(rows)
    masks = tuple(mask & 0xFFFFFFFF for mask in surface.get_masks())
    return surface.get_size(), surface.get_bitsize(), masks, *looks, pixels


def _make_surface(data: tuple[Any, ...]) -> pygame.Surface:
    size, *source, palette, key, alpha, clip, pixels = data
    if pixels is None:
        parent, offset = source
        surface = pygame.Surface.subsurface(parent, offset, size)
    else:
        surface = _from_pixels(pixels, *size, *source)
    if palette is not None:
        surface.set_palette(palette)
    if surface.get_alpha() != alpha:
        surface.set_alpha(alpha)
    surface.set_colorkey(key)
    surface.set_clip(clip)
    return surface


def _from_pixels(pixels: bytes, width: int, height: int, depth: int, masks: Any) -> pygame.Surface:
    row = width * ((depth + 7) // 8)
    if row * height != len(pixels) or max(width, height) > max(len(pixels), 2**16):
        raise ValueError("a picture does not have as many pixels as its size says")
    if depth == 8:
        surface = pygame.Surface((width, height), 0, depth)
    else:
        surface = pygame.Surface((width, height), pygame.SRCALPHA if masks[3] else 0, depth, masks)
    if pixels:
        padding = bytes(surface.get_pitch() - row)
        rows = (pixels[start : start + row] for start in range(0, len(pixels), row))
        surface.get_buffer().write(padding.join(rows) if padding else pixels)
    return surface


def _get_sound(sound: Any) -> tuple[Any, ...]:
    return pygame.mixer.get_init(), sound.get_volume(), sound.get_raw()


def _make_sound(data: tuple[Any, ...]) -> Any:
    mixer, volume, samples = data
    if pygame.mixer.get_init() != mixer:
        raise SaveError(f"it holds a sound, so call pygame.mixer.init{mixer!s:.40} before loading")
    sound = pygame.mixer.Sound(buffer=samples)
    sound.set_volume(volume)
    return sound


def _get_mask(mask: pygame.Mask) -> tuple[Any, ...]:
    """A mask's own memory differs between platforms, so it goes by way of a picture."""
    picture = pygame.Surface(mask.get_size(), 0, 8)
    picture.set_palette([(0, 0, 0), (255, 255, 255)])
    mask.to_surface(picture, setcolor=(255, 255, 255), unsetcolor=(0, 0, 0))
    return mask.get_size(), pygame.image.tobytes(picture, "P")


def _make_mask(data: tuple[Any, ...]) -> pygame.Mask:
    size, bits = data
    if not bits and max(size) < 2**16 and min(size) == 0:
        return pygame.Mask(size)
    picture = pygame.image.frombytes(bits, size, "P")
    picture.set_palette([(0, 0, 0), (255, 255, 255)])
    picture.set_colorkey(0)
    return pygame.mask.from_surface(picture)


def _put_mask(mask: pygame.Mask, data: tuple[Any, ...]) -> None:
    mask.clear()
    mask.draw(_make_mask(data), (0, 0))


register_content(pygame.Surface, get=_get_surface, make=_make_surface)
if pygame.mixer:  # which a build may lack
    register_content(pygame.mixer.Sound, get=_get_sound, make=_make_sound)
register(pygame.Mask, get=_get_mask, make=_make_mask, put=_put_mask)
share(
    "pygame.font", "pygame.freetype", "pygame._freetype", "pygame.mixer.Channel", "pygame.cursors"
)
share("pygame.time", "pygame.joystick", "pygame.window", "pygame._sdl2.video")
trust_classes_in(pygame.sprite)

# A game holds thousands of the values below, so they have kinds that take a column at a time.


class _NumbersKind(Kind):
    """A class that is no more than a few numbers."""

    def __init__(self, base: Any, fields: str, number: type) -> None:
        self.name, self._base = f"pygame {base.__name__}", base
        self.fields = dict.fromkeys(fields, (number,))
        self.constant = tuple(fields)

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        getters = {name: getattr(self._base, name).__get__ for name in self.fields}
        columns = {name: list(map(get, objects)) for name, get in getters.items()}
        return [Batch(self, cls, objects, columns)]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(self._base.__new__, repeat(batch.cls, len(batch.objects))))

    def fill(self, batch: Batch, context: Context) -> None:
        columns = (batch.columns[name] for name in self.fields)
        exhaust(map(self._base.__init__, batch.objects, *columns))


def _fill_event(event: Any, number: int, attributes: dict[str, Any]) -> None:
    event.__dict__.clear()
    event.__dict__.update(attributes)


_EVENT = ByRow(
    "pygame Event",
    {"type": (int,), "attributes": (dict,)},
    lambda event: (event.type, dict(event.__dict__)),
    lambda cls, number: pygame.event.Event(number),
    _fill_event,
    made_from=("type",),
)
_EVENT.fill_turn = Turn.READ
_KEYS = ByRow(
    "pygame keys",
    {"held": (tuple,)},
    lambda keys: [held_keys(keys)],
    lambda cls, held: Keys(map(index, held)),
)
registry.add(registry.EXACTLY, pygame.event.EventType, _EVENT)
registry.add(registry.EXACTLY, pygame.key.ScancodeWrapper, _KEYS)
registry.add(registry.EXACTLY, Keys, _KEYS)

for _name, _fields, _number in [
    ("Vector2", "xy", float),
    ("Vector3", "xyz", float),
    ("Rect", "xywh", int),
    ("FRect", "xywh", float),  # which only pygame-ce has
    ("Color", "rgba", int),
]:
    if (_cls := getattr(pygame, _name, None)) is not None:
        registry.add(registry.BASES, _cls, _NumbersKind(_cls, _fields, _number))
        trust(_cls)
