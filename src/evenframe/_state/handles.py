"""What a deep copy of a world does with the tasks, jobs and other parts of a loop that it holds."""

from collections.abc import Callable
from typing import Self


class Handle:
    """A loop's part stays itself in a deep copy, since a rollback restores it in place.

    One that works alone, without a loop, is copied like any other object.
    """

    __slots__ = ()

    def _in_loop(self) -> bool:
        return True

    @property
    def __deepcopy__(self) -> Callable[[object], Self] | None:
        return (lambda memo: self) if self._in_loop() else None
