"""Finding the game's classes and functions by name, without running or importing any.

Only dictionaries are read, since an attribute can run code. What is found must have been defined
under that very name in that very module, so a name that the module has imported leads nowhere.
"""

import re
from collections.abc import Iterator
from functools import _lru_cache_wrapper
from types import CodeType, FunctionType
from typing import Any

from evenframe._codec.classes import loaded
from evenframe.saving._game_modules import Game, stored_name

_DEEPEST = 32  # dots in a name, or decorators on a function
_COMPREHENSION = re.compile(r"<(list|set|dict)comp>\.")  # in names until Python 3.12

CachedFunction = _lru_cache_wrapper


def class_dict(cls: type) -> Any:
    """Return what a class itself defines, whatever its metaclass says."""
    return type.__dict__["__dict__"].__get__(cls)


def class_name(cls: type) -> tuple[str, str]:
    """Return the module and the name of a class, whatever its metaclass says."""
    module = class_dict(cls).get("__module__")
    if type(module) is not str:
        module = type.__dict__["__module__"].__get__(cls)
    return stored_name(module), type.__dict__["__qualname__"].__get__(cls)


def defined(cls: type, name: str) -> tuple[type | None, Any]:
    """Return the first class among a class and its bases that has a name, and what it is there."""
    for base in cls.__mro__:
        if name in (members := class_dict(base)):
            return base, members[name]
    return None, None


def look_up(namespace: dict[str, Any], path: str) -> Any:
    """Return what a dotted name leads to through classes alone, or `None`."""
    first, *rest = path.split(".", _DEEPEST)
    found: Any = namespace.get(first)
    owner = first
    for step in rest:
        if not issubclass(type(found), type):
            return None
        members = class_dict(found)
        found, owner = members.get(step, members.get(f"_{owner.lstrip('_')}{step}")), step
    return found.__func__ if type(found) in (staticmethod, classmethod) else found


def unwrapped(fn: Any) -> Iterator[Any]:
    """Yield a function, and each that it wraps."""
    for _ in range(_DEEPEST):
        if type(fn) is not FunctionType and type(fn) is not CachedFunction:
            return
        yield fn
        fn = fn.__dict__.get("__wrapped__")


def is_games(fn: Any, game: Game) -> bool:
    """Whether the game has written a function, which a library's decorator may have wrapped."""
    return any(
        type(inner) is FunctionType and game.owns(inner.__globals__.get("__name__"))
        for inner in unwrapped(fn)
    )


def all_classes() -> dict[tuple[str, str], type]:
    """Return every class by its name. Of those that share one, it is the newest."""
    return {class_name(cls): cls for cls in (object, *loaded())}


def code_name(code: CodeType) -> str:
    """Return the full name of some code, alike on every Python."""
    return _COMPREHENSION.sub("", code.co_qualname)
