"""A world of ordinary objects as plain data, for peers to compare when there is no `state=`."""

from collections import deque
from collections.abc import Collection, Mapping, Set
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import Any

from evenframe._codec import classes

_SCALARS = frozenset((type(None), bool, int, float, str, bytes))
_LEAVES = (Enum, Fraction, complex, bytearray, range)


def outline(world: object, skipped: Collection[object]) -> dict[str, list[Any]]:
    """Return the numbers and text that each key or attribute of a world leads to.

    Functions, the loop's parts, images and other things without attributes are left out.
    """
    seen = {id(thing): 0 for thing in (*skipped, world)}
    parts = world if isinstance(world, Mapping) else _attributes(world)
    if not parts or not all(type(name) is str for name in parts):
        del seen[id(world)]
        parts = {"world": world}
    return {name: _flat(parts[name], seen) for name in sorted(parts)}


def _flat(root: object, seen: dict[int, int]) -> list[Any]:
    flat: list[Any] = []
    waiting: list[Any] = [root]
    for value in waiting:  # which grows, so a long chain needs no recursion
        kind: Any = type(value)
        if kind in _SCALARS or _is_leaf(kind):
            flat.append(value)
        elif isinstance(value, tuple):
            waiting += value
        elif isinstance(value, Set):  # its order differs between processes
            flat += len(value), {each for each in value if type(each) in _SCALARS}
        elif id(value) in seen:
            flat.append(seen[id(value)])
        else:
            seen[id(value)] = len(seen)
            if hasattr(kind, "sprites"):  # pygame's groups also note where they have drawn
                value = value.sprites()
            elif not isinstance(value, (list, deque, Mapping)):
                value = _attributes(value)
            flat.append(len(value))
            if not isinstance(value, Mapping):
                waiting += value
            elif all(type(key) is str for key in value):
                names = sorted(value)
                flat += names
                waiting += [value[name] for name in names]
            else:
                waiting += *value, *value.values()
    return flat


@lru_cache(maxsize=256)
def _is_leaf(kind: Any) -> bool:
    is_array = kind.__module__ == "numpy" and hasattr(kind, "dtype")
    return is_array or issubclass(kind, _LEAVES) or bool(classes.pygame_shape(kind))


@lru_cache(maxsize=256)
def _slots(kind: Any) -> tuple[str, ...] | None:
    """Return a class's slots, or `None` if its objects are no part of the game's state."""
    if kind.__module__.partition(".")[0] in ("evenframe", "builtins") or kind is type:
        return None
    found = (vars(base).items() for base in kind.__mro__)
    slot = "member_descriptor"
    return tuple(name for items in found for name, it in items if type(it).__name__ == slot)


def _attributes(thing: Any) -> dict[str, Any]:
    kind: Any = type(thing)
    slots = _slots(kind)
    if slots is None or isinstance(thing, type):
        return {}
    held = {name: getattr(thing, name) for name in slots if hasattr(thing, name)}
    return {**held, **getattr(thing, "__dict__", {})}
