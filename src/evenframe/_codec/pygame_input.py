"""pygame's events and pressed keys as plain data. Nothing here imports pygame."""

import functools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

_SCANCODES = 512
_LETTERS = (*range(0xA1, 0x180), *range(0x3B1, 0x3CA), *range(0x430, 0x460))  # with no K_ name


class Keys:
    """Reads as `pygame.key.get_pressed()` does, but the same with any keyboard, or none."""

    __slots__ = ("_held",)

    def __init__(self, held: Iterable[int]) -> None:
        self._held = frozenset(held)

    def __getitem__(self, key: int) -> bool:
        if not hasattr(key, "__index__"):
            raise TypeError(f"a key must be a number such as pygame.K_LEFT, not {key!r:.40}")
        return key in self._held

    def __len__(self) -> int:
        return _SCANCODES

    def __iter__(self) -> Iterator[bool]:
        """For `any(keys)` and `sum(keys)`. The places mean nothing."""
        return (place < len(self._held) for place in range(_SCANCODES))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keys) and self._held == other._held

    def __hash__(self) -> int:
        return hash(self._held)

    def __repr__(self) -> str:
        return f"<Keys {sorted(self._held)}>"


def is_keys(cls: type) -> bool:
    """Whether a class is that of `get_pressed()`, or stands for it."""
    return cls is Keys or cls is getattr(sys.modules.get("pygame.key"), "ScancodeWrapper", None)


def is_event(cls: type) -> bool:
    """Whether a class is that of pygame's events."""
    return cls is getattr(sys.modules.get("pygame.event"), "EventType", None)


@functools.cache
def _key_codes() -> list[int]:
    named = {code for name, code in vars(sys.modules["pygame"]).items() if name.startswith("K_")}
    return sorted(named.union(_LETTERS) - {0})


def held_keys(keys: Any) -> tuple[int, ...]:
    """Return the codes of the keys that are down, in order."""
    if isinstance(keys, Keys):
        return tuple(sorted(keys._held))
    if isinstance(keys, tuple) and not any(tuple.__iter__(keys)):  # each look-up searches a table
        return ()
    return tuple(code for code in _key_codes() if keys[code])


def event_fields(event: Any) -> dict[str, Any]:
    """Return an event's attributes. Its window, if that is an object, becomes `None`."""
    fields = dict(event.dict)
    if any(base.__module__.startswith("pygame") for base in type(fields.get("window")).__mro__):
        fields["window"] = None
    return fields


def make_event(kind: int, fields: dict[str, Any]) -> Any:
    """Return an event, or raise `ValueError`."""
    events = sys.modules.get("pygame.event")
    if events is None:
        raise ValueError("found no pygame.event.Event: import pygame first")
    if not 0 <= kind < 2**16 or not all(type(name) is str for name in fields):
        raise ValueError("malformed value: it is no pygame event")
    return events.Event(kind, fields)
