"""Slips that Python would let pass in silence, or report in words that hide the cause."""

from dataclasses import FrozenInstanceError
from functools import partial
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, NoReturn, TypeVar

from evenframe import _checks as checks
from evenframe._state.failures import name_of

T = TypeVar("T")

_STAR_ARGS = 0x04  # flags of a code object; `inspect` has them too, but is slow to import
_GENERATOR = 0x20
_SUSPENDS = _GENERATOR | 0x80 | 0x200  # or a coroutine, or an async generator

_MEANT = {
    "fps": "set loop.max_fps",
    "framerate": "set loop.max_fps",
    "frame_rate": "set loop.max_fps",
    "running": "call loop.stop()",
    "time_scale": "set loop.speed",
}


def check_callback(fn: object, *given: str) -> None:
    """Refuse a Python function that cannot take the named arguments, or whose body would not run.

    It reads the code object alone, since a game may add many thousands of tasks in one tick.
    """
    plain, count = (fn.__func__, len(given) + 1) if type(fn) is MethodType else (fn, len(given))
    if type(plain) is not FunctionType:
        if type(plain) is partial:  # which brings arguments of its own
            check_callback(plain.func)
        return
    code = plain.__code__
    if code.co_flags & _SUSPENDS:
        name = name_of(fn)
        if code.co_flags & _GENERATOR:
            cause, fix = "has a yield in it", f"start it as a job, with loop.jobs.spawn({name})"
        else:
            cause, fix = "is async", f"write it with def, or run it as a script: start({name})"
        raise TypeError(f"{name}() {cause}, so a call would not run its body: {fix}")
    if code.co_argcount < count and given and not code.co_flags & _STAR_ARGS:
        name, words = name_of(fn), ", ".join(given)
        raise TypeError(
            f"{name}() would be called with {words}, and has too few parameters: "
            f"add what is missing, or pass `lambda {words}: ...`"
        )


def check_handler(on_error: object) -> None:
    """Refuse an `on_error` that would hide the errors that it is there to take."""
    checks.function("on_error", on_error, optional=True)
    check_callback(on_error, "error")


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
