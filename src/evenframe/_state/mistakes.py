"""Slips that Python would let pass in silence, or report in words that hide the cause."""

from dataclasses import FrozenInstanceError
from typing import TYPE_CHECKING, NoReturn, TypeVar

from evenframe._checks import check_callback as check_callback
from evenframe._checks import check_handler as check_handler
from evenframe._checks import name_of

T = TypeVar("T")

_MEANT = {
    "fps": "set loop.max_fps",
    "framerate": "set loop.max_fps",
    "frame_rate": "set loop.max_fps",
    "running": "call loop.stop()",
    "time_scale": "set loop.speed",
}


def refuse_unnamed(call: str, unit: str, fn: object, unnamed: tuple[object, ...]) -> NoReturn:
    """Explain `every(think, 0.5)`, `every(0.5, think)` and `every(think, guard)`."""
    words = (fn, *unnamed)
    name = next((name_of(word) for word in words if callable(word)), "fn")
    length = next((word for word in words if type(word) in (int, float)), None)
    if length is None or len(unnamed) > 1:
        fix = f"write {call}(lambda dt: {name}(...), seconds=...)"
        raise TypeError(f"{call}() passes on no arguments but dt: {fix}")
    counted = f" or {call}({name}, {unit}s={length})" if type(length) is int else ""
    fix = f"write {call}({name}, seconds={length}){counted}"
    raise TypeError(f"{call}() takes the function, and then a time with its unit: {fix}")


class Strict:
    """Refuses `loop.pause = True`, which would otherwise make a new attribute and do nothing.

    Every assignment goes through it, so what is set on a hot path belongs in an inner object.
    """

    __slots__ = ()

    if not TYPE_CHECKING:  # or type checkers would allow any name

        def __setattr__(self, name: str, value: object) -> None:
            kind = type(self)  # a game's own subclass may keep what it likes
            if not name.startswith("_") and kind.__module__.startswith("evenframe."):
                if not hasattr(kind, name):
                    refuse_setting(self, name)
                # A test may put a mock in a method's place, or None to show that it is not called.
                if callable(getattr(kind, name)) and not (callable(value) or value is None):
                    fix = f"call {name}(), and do not assign to it"
                    raise AttributeError(f"{kind.__name__}.{name} is a method: {fix}")
            super().__setattr__(name, value)


def read_only(kind: type[T]) -> type[T]:
    """Make a frozen dataclass with slots refuse any assignment in plain words.

    Its own `__setattr__` meets an unknown name with a `TypeError` about `super()`.
    """

    def refuse(self: object, name: str, value: object) -> NoReturn:
        raise FrozenInstanceError(f"cannot assign to {name!r}: a {kind.__name__} can only be read")

    kind.__setattr__ = refuse  # type: ignore[method-assign]
    return kind


def refuse_setting(thing: object, name: str) -> NoReturn:
    """Explain a setting that something does not have."""
    from difflib import get_close_matches

    kind = type(thing)
    settings = [known for known in dir(kind) if getattr(getattr(kind, known), "fset", None)]
    if kind.__name__.endswith("Loop") and name in _MEANT:
        fix = _MEANT[name]
    elif close := get_close_matches(name, settings, 1, 0.7):
        fix = f"set {'loop' if kind.__name__.endswith('Loop') else ''}.{close[0]}"
    else:
        fix = "its settings are " + ", ".join(settings) if settings else "it has none"
    raise AttributeError(f"{kind.__name__} has no setting {name!r}: {fix}")
