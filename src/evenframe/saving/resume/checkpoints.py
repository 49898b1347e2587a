"""How a script is rolled back. This module is the `freezer` that an undo journal is given."""

from collections import deque
from typing import Any

from evenframe.saving.resume.running import Memo, abandon, freeze, is_resumable, thaw
from evenframe.saving.resume.state import Frozen, FrozenIterator, NotResumable

__all__ = ["abandon", "check_resumable", "checkpoint", "frame_of", "frame_or_coroutine"]

_CONTAINERS = (list, dict, set, deque)
_NESTED = frozenset({Frozen, FrozenIterator})
_MOST_SEARCHED = 64  # items of a container, for further containers


class Checkpoint:
    """A coroutine as it stood at one wait, with the contents of the containers in its locals."""

    def __init__(self, frame: Any) -> None:
        self._frozen = frame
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


def checkpoint(script: Any) -> Checkpoint:
    """Copy a script that is about to take a step."""
    return Checkpoint(frame_of(script))


def frame_of(script: Any, memo: Memo | None = None) -> Any:
    """Freeze a script where it waits, or raise `NotResumable`. An ended one gives `None`.

    Most scripts sleep from one snapshot to the next, so each keeps the answer until it wakes.
    """
    coroutine = script._coroutine
    if script._frozen is not None or coroutine is None:
        return script._frozen
    if type(coroutine) is Checkpoint:
        return coroutine._frozen
    frame = freeze(coroutine, memo)
    if _is_all_its_own(frame):
        script._frozen = frame
    return frame


def frame_or_coroutine(script: Any, memo: Memo | None = None) -> Any:
    """For a graph, which refuses a coroutine that cannot be frozen, and says where it is."""
    try:
        return frame_of(script, memo)
    except NotResumable:
        return script._coroutine


def _is_all_its_own(frame: Any) -> bool:
    """Whether no other code can move it on: it has no iterators, and shares no variables."""
    while type(frame) is Frozen:
        if frame.cells or not _NESTED.isdisjoint(map(type, frame.locals.values())):
            return False
        frame = frame.awaited
    return type(frame) is not FrozenIterator


def check_resumable(coroutine: object, name: str) -> None:
    """Refuse a script that cannot be rolled back."""
    if not isinstance(coroutine, Checkpoint) and not is_resumable(coroutine):
        raise RuntimeError(
            f"script {name!r} cannot be rolled back, as this game may need: write @resumable "
            "(from evenframe.saving) above its async def"
        )
