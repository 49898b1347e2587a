"""Drawing a sprite group between its ticks.

The places are noted while drawing, and kept apart from the sprites. So the game's ticks do nothing
for it, and recordings, saves and rollback know nothing of it.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, ref

from evenframe import Loop
from evenframe import _checks as checks
from evenframe._extras import needs_extra
from evenframe.motion import Smooth

with needs_extra("pygame"):
    import pygame

_Track = tuple[int, float, float, float, float]  # a tick, the place on it, and the step to there
_MOST_CAMERAS = 16  # for one group, as on a split screen

_sprites: WeakKeyDictionary[Any, _Track] = WeakKeyDictionary()
_cameras: WeakKeyDictionary[Any, list[tuple[Any, Any, _Track]]] = WeakKeyDictionary()


def draw_sprites(
    surface: pygame.Surface,
    group: Iterable[Any],
    loop: Loop,
    alpha: float,
    *,
    camera: Any = (0, 0),
    max_step: float = 100,
) -> None:
    """Do what `group.draw(surface)` does, with each sprite between its last two ticks.

    It needs only `image` and `rect`, and changes neither. A sprite whose `smooth` is a `Smooth`
    of its centre is drawn from that, which suits one that moves less often than every tick.

    Args:
        surface: Where to draw.
        group: Any pygame group, or a sequence of sprites, such as one sorted by `y`. It is drawn
            in its own order.
        loop: The loop whose ticks move the sprites.
        alpha: `frame.alpha`.
        camera: The point of the world at the surface's top left corner, as the last tick left
            it: a pair, a `Rect` or a `Smooth`. It is drawn between ticks too.
        max_step: More pixels than this in one tick are a jump, with nothing drawn on the way.
            The default is over what a bullet does, and under the way across a screen.
    """
    for name, value, kinds, wanted in (
        ("surface", surface, pygame.Surface, "a Surface"),
        ("group", group, (pygame.sprite.AbstractGroup, Sequence), "a group or a list of sprites"),
        ("loop", loop, Loop, "a Loop"),
    ):
        if not isinstance(value, kinds) or isinstance(value, str):
            hint = "write draw_sprites(screen, group, loop, frame.alpha)"
            raise TypeError(checks.complaint(name, value, wanted, hint))
    if not 0 <= checks.number("alpha", alpha) <= 1:
        raise ValueError(checks.complaint("alpha", alpha, "from 0 to 1", "use frame.alpha"))
    tick, back, most = loop.tick_count, 1 - alpha, float(checks.positive("max_step", max_step))
    if isinstance(camera, Smooth):
        left, top = _corner(camera.at(alpha))
    else:
        track = _follow_camera(_cameras_of(group), surface, tick, camera, most)
        left, top = track[1] - track[3] * back, track[2] - track[4] * back
    left, top, blits = left - 0.5, top - 0.5, []  # so that `floor` rounds
    for sprite in group:
        x, y, width, height = sprite.rect[:]
        smooth = getattr(sprite, "smooth", None)
        if isinstance(smooth, Smooth):
            x, y = smooth.at(alpha)
        else:  # the centre stays put when a turning sprite's rect grows
            track = _follow(_sprites.get(sprite), tick, x + width // 2, y + height // 2, most)
            _sprites[sprite] = track
            x, y = track[1] - track[3] * back, track[2] - track[4] * back
        if getattr(sprite, "visible", True) or not isinstance(sprite, pygame.sprite.DirtySprite):
            corner = (math.floor(x - width // 2 - left), math.floor(y - height // 2 - top))
            blits.append((sprite.image, corner))
    surface.blits(blits, False)


def _cameras_of(group: Iterable[Any]) -> list[tuple[Any, Any, _Track]]:
    """A sorted list is a new one in each frame, so it is known by the sprites in it."""
    if isinstance(group, pygame.sprite.AbstractGroup):
        return _cameras.setdefault(group, [])
    seen = next((_cameras[sprite] for sprite in group if sprite in _cameras), [])
    _cameras.update(dict.fromkeys(group, seen))
    return seen


def _corner(camera: Any) -> tuple[float, float]:
    try:
        x, y = getattr(camera, "topleft", camera)
    except (TypeError, ValueError):
        raise TypeError(checks.complaint("camera", camera, "a pair, a Rect or a Smooth")) from None
    return float(checks.number("camera", x)), float(checks.number("camera", y))


def _follow_camera(
    seen: list[tuple[Any, Any, _Track]],
    surface: pygame.Surface,
    tick: int,
    camera: Any,
    most: float,
) -> _Track:
    """Each surface has a camera. One that is made afresh in each frame inherits the last one's."""
    corner, offset = _corner(camera), surface.get_abs_offset()
    same = [entry for entry in seen if entry[0]() is surface]
    same = same or [entry for entry in seen if entry[0]() is None and entry[1] == offset]
    track = _follow(same[0][2] if same else None, tick, *corner, most)
    others = [entry for entry in seen if not same or entry is not same[0]]
    seen[:] = [*others, (ref(surface), offset, track)][-_MOST_CAMERAS:]
    return track


def _follow(track: _Track | None, tick: int, x: float, y: float, most: float) -> _Track:
    """Return a thing's track, given its place now. Several ticks in a frame share their way."""
    if track is not None:
        ticks = tick - track[0]
        if not ticks:
            return tick, x, y, track[3], track[4]
        step_x, step_y = (x - track[1]) / ticks, (y - track[2]) / ticks
        if ticks > 0 and math.hypot(step_x, step_y) <= most:
            return tick, x, y, step_x, step_y
    return tick, x, y, 0.0, 0.0
