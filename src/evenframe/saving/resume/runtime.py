"""What rewritten code calls. It holds this module as a constant, so no name can shadow it."""

import sys
from _thread import get_ident
from collections.abc import Iterator
from itertools import chain
from typing import Any

from evenframe.saving.resume.iterators import untouched
from evenframe.saving.resume.stand_ins import stand_in

__all__ = ["stand_in", "untouched"]

iterate, exception, everything, exhausted = iter, sys.exception, BaseException, StopAsyncIteration

dropping: list[int] = []  # the threads inside `abandon` and, negated, one that is collecting a fork


def dropped() -> bool:
    return get_ident() in dropping or -get_ident() in dropping


def rejoin(iterator: Iterator[Any]) -> Iterator[Any]:
    """Enter a loop's body once without taking an item."""
    return chain((None,), untouched(iterator))


def special(thing: Any, name: str, statement: str) -> Any:
    """Find a special method as Python does: on the class, and never on the object."""
    kind = type(thing)
    for base in kind.__mro__:
        if name in vars(base):
            method = vars(base)[name]
            bind = getattr(type(method), "__get__", None)
            return method if bind is None else bind(method, thing, kind)
    raise TypeError(f"{kind.__name__!r} object has no {name}, so `{statement}` cannot use it")


def details(error: BaseException | None) -> tuple[Any, Any, Any]:
    return (None, None, None) if error is None else (type(error), error, error.__traceback__)


class Inside:
    """A `with` block that a thaw does not enter again, and that `abandon` does not leave."""

    __slots__ = ("enter", "leave")

    def __init__(self, manager: Any, entered: int = 0) -> None:
        self.enter = None if entered else special(manager, "__enter__", "with")
        self.leave = special(manager, "__exit__", "with")

    def __enter__(self) -> Any:
        return None if self.enter is None else self.enter()

    def __exit__(self, *error: Any) -> Any:
        return False if dropping and dropped() else self.leave(*error)
