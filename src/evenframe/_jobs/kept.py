"""A result as it was delivered, so that a rollback need not compute it again."""

from __future__ import annotations

import io
import pickle
from collections import deque
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from evenframe._jobs.work import Work
from evenframe._state.handles import Handle

_PLAIN = frozenset(
    {type(None), bool, int, float, str, bytes, bytearray, list, tuple, dict, set, frozenset}
)


def _pickled(value: object, refer: Callable[[Any], int | None]) -> bytes:
    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: object) -> int | None:
            return refer(obj)

    file = io.BytesIO()
    Pickler(file, 4).dump(value)  # with protocol 5, an array would hand over its own buffer
    return file.getvalue()


class Kept:
    """A game may use a result up, as by `path.pop()`, so its lists and arrays are copied.

    Any other object in it may be the game's own, which a copy must not stand in for. Those are
    only watched. The bytes never leave this object.
    """

    def __init__(self, value: tuple[Any, Any], args: tuple[Any, ...]) -> None:
        self._value = value
        self._args = {id(arg) for arg in args if type(arg) not in (int, float, str, bool)}
        self._objects: list[object] = []
        self._data = _pickled(value, self._refer)
        self._watched = self._look(self._objects)
        self._whole = self._look(value)

    @staticmethod
    def of(work: Work, args: tuple[Any, ...]) -> Kept | None:
        """Keep what finished work has returned, if that can be done."""
        if work.outcome is None or work.outcome[1] is not None:
            return None
        try:
            return Kept((work.outcome[0], work.best), args)
        except Exception:  # whatever cannot be pickled is computed again
            return None

    def _refer(self, value: Any) -> int | None:
        kind = type(value)
        array = kind.__module__.startswith("numpy")
        if (kind in _PLAIN or kind is deque or array) and id(value) not in self._args:
            return None
        self._objects.append(value)
        return len(self._objects) - 1

    def _look(self, value: object) -> bytes:
        def refer(part: object) -> int | None:
            fixed = isinstance(part, Handle | type | FunctionType | ModuleType)
            return id(part) if fixed or id(part) in self._args else None

        return _pickled(value, refer)

    def restore(self, work: Work) -> bool:
        """Give the work its result as it was, or return false if the game has spoiled it."""
        objects = self._objects

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, pid: int) -> object:
                return objects[pid]

        try:
            if self._look(self._value) == self._whole:
                result, work.best = self._value
            elif self._look(objects) == self._watched:
                result, work.best = Unpickler(io.BytesIO(self._data)).load()
            else:
                return False
        except Exception:
            return False
        work.outcome = result, None
        return True
