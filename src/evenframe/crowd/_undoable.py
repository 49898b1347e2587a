"""Changes to arrays and attributes that a rollback can undo, at the cost of what changed."""

from typing import Any

import numpy as np

from evenframe._state.handles import Handle
from evenframe._state.hooks import Hooks
from evenframe._state.record import Record, derived

Array = np.ndarray[Any, Any]


class Undoable(Record, Handle):
    """State that is changed only through these methods, which note the undo if there is need."""

    __slots__ = ("__weakref__",)
    _hooks: Hooks = derived()

    def __init__(self, hooks: Hooks) -> None:
        self._blank()
        self._hooks = hooks

    def _in_loop(self) -> bool:
        return self._hooks.in_loop

    def _set(self, name: str, value: object) -> None:
        if self._hooks.journal is not None:
            self._hooks.journal.note(setattr, self, name, getattr(self, name))
        setattr(self, name, value)

    def _put(self, array: Array, where: Any, values: Any) -> None:
        self._keep(array, where)
        array[where] = values

    def _keep(self, array: Array, where: Any) -> None:
        """Note some elements that are about to change. `where` must not change afterwards."""
        if self._hooks.journal is not None:
            self._hooks.journal.note(array.__setitem__, where, array[where].copy())

    def _append(self, items: list[Any], item: object) -> None:
        if self._hooks.journal is not None:
            self._hooks.journal.note(items.pop)
        items.append(item)

    def _grow(self, size: int, *names: str) -> None:
        """Pad arrays with zeros to at least `size`, by enough that growing stays rare."""
        for name in names:
            old = getattr(self, name)
            if len(old) < size:
                new = np.zeros(max(size, len(old) * 3 // 2), old.dtype)
                new[: len(old)] = old
                self._set(name, new)
