"""How a script is rolled back. This module is the `freezer` that an undo journal is given."""

from collections import deque
from typing import Any

from evenframe.saving.resume.running import abandon, freeze, is_resumable, thaw
from evenframe.saving.resume.state import Frozen

__all__ = ["Checkpoint", "abandon", "check_resumable", "freeze"]

_CONTAINERS = (list, dict, set, deque)
_MOST_SEARCHED = 64  # items of a container, for further containers


class Checkpoint:
    """A coroutine as it stood at one wait, with the contents of the containers in its locals."""

    def __init__(self, coroutine: Any) -> None:
        self._frozen = freeze(coroutine)
        self._contents: dict[int, tuple[Any, Any]] = {}
        values: list[Any] = []
        frozen: Any = self._frozen
        while isinstance(frozen, Frozen):
            values += frozen.locals.values()
            frozen = frozen.awaited
        for value in values:
            if type(value) in _CONTAINERS and id(value) not in self._contents:
                self._contents[id(value)] = (value, value.copy())
                if len(value) <= _MOST_SEARCHED:
                    values += value.values() if type(value) is dict else value

    def refill(self) -> None:
        """Put the containers back. The game then loads its world, and so has the last word."""
        for container, contents in self._contents.values():
            container.clear()
            (container.update if type(container) in (dict, set) else container.extend)(contents)

    def thaw(self) -> Any:
        """Return a coroutine that stands at that wait."""
        return thaw(self._frozen)


def check_resumable(coroutine: object, name: str) -> None:
    """Refuse a script that cannot be rolled back."""
    if not isinstance(coroutine, Checkpoint) and not is_resumable(coroutine):
        raise RuntimeError(
            f"script {name!r} cannot be rolled back, as this game may need: write @resumable "
            "(from evenframe.saving) above its async def"
        )
