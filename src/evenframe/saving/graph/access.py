"""Loops over the attributes of many objects, compiled for the names that a record declares.

Python makes `one.name` several times quicker than `getattr` or `setattr`, but only where the name
stands in the code. No name comes from a file or from the game.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any


def _compiled(source: str) -> Any:
    namespace: dict[str, Any] = {}
    exec(compile(source, "<evenframe records>", "exec"), namespace)
    return namespace["loop"]


@cache
def reader(attribute: str) -> Callable[[Iterable[Any]], list[Any]]:
    """Return a function that takes objects, and gives one attribute of each."""
    return _compiled(f"def loop(objects): return [one.{attribute} for one in objects]")  # type: ignore[no-any-return]


@cache
def writer(*attributes: str) -> Callable[..., None]:
    """Return a function that takes objects and then a column for each attribute, and sets them."""
    targets = "".join(f"one.{attribute}, " for attribute in attributes)
    return _compiled(f"def loop(*columns):\n for one, {targets} in zip(*columns): pass")  # type: ignore[no-any-return]
