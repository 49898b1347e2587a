"""pygame's vectors, rectangles, colours and events. Sprites and groups are ordinary objects."""

import sys
from collections.abc import Iterable
from itertools import repeat
from operator import index
from typing import Any

from evenframe._codec.pygame_input import Keys, held_keys, is_event, is_keys
from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import Batch, ByRow, Context, Kind, Turn, exhaust


def _loaded(name: str) -> Any:
    found = getattr(sys.modules.get("pygame"), name, None)
    if found is None:
        raise SaveError(f"it holds a pygame.{name}: import pygame before loading")
    return found


class _Numbers(Kind):
    """A class that is no more than a few numbers."""

    def __init__(self, name: str, fields: str, number: type) -> None:
        self.name, self.title = f"pygame {name}", name
        self.fields = dict.fromkeys(fields, (number,))

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        base = _loaded(self.title)
        columns = {name: list(map(getattr(base, name).__get__, objects)) for name in self.fields}
        return [Batch(self, cls, objects, columns)]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        base = _loaded(self.title)
        return list(map(base.__new__, repeat(batch.cls or base, len(batch.objects))))

    def fill(self, batch: Batch, context: Context) -> None:
        base = _loaded(self.title)
        exhaust(map(base.__init__, batch.objects, *(batch.columns[name] for name in self.fields)))


def _fill_event(event: Any, number: int, attributes: dict[str, Any]) -> None:
    event.__dict__.clear()
    event.__dict__.update(attributes)


_NUMBERS = [
    _Numbers("Vector2", "xy", float),
    _Numbers("Vector3", "xyz", float),
    _Numbers("Rect", "xywh", int),
    _Numbers("FRect", "xywh", float),
    _Numbers("Color", "rgba", int),
]
_EVENT = ByRow(
    "pygame Event",
    {"type": (int,), "attributes": (dict,)},
    lambda event: (event.type, dict(event.__dict__)),
    lambda cls, number: _loaded("event").Event(number),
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

KINDS = (*_NUMBERS, _EVENT, _KEYS)


def kind_of(cls: type) -> Kind | None:
    """Return the kind of one of these very classes."""
    pygame = sys.modules.get("pygame")
    if pygame is None:
        return None
    if is_keys(cls):
        return _KEYS
    if is_event(cls):
        return _EVENT
    return next((kind for kind in _NUMBERS if getattr(pygame, kind.title, None) is cls), None)
