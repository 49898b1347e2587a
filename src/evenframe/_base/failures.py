"""Exceptions from the game's callbacks: named, held until the rest has run, then raised."""

from collections.abc import Callable
from functools import partial

ErrorHandler = Callable[[Exception], object]

_MOST_NOTES = 10


def name_of(fn: object) -> str:
    """Return a readable name for a callback."""
    while isinstance(fn, partial):
        fn = fn.func
    return str(getattr(fn, "__qualname__", type(fn).__qualname__)).rpartition("<locals>.")[2]


class Failures:
    """Keeps the first exception of a tick, or gives each one to a handler."""

    def __init__(self, handler: ErrorHandler | None) -> None:
        self.handler = handler
        self._first: Exception | None = None
        self._others = 0

    def add(self, error: Exception, where: str) -> None:
        """Take an exception, with words such as "task 'think' on tick 3"."""
        error.add_note(f"raised by {where}")
        if self.handler is not None:
            try:
                self.handler(error)
            except Exception as raised:
                error = raised
            else:
                return
        if self._first is None:
            self._first, self._others = error, 0
        elif self._others < _MOST_NOTES:
            self._others += 1
            self._first.add_note(f"{where} also raised {error!r}")

    def raise_first(self) -> None:
        """Raise the first exception that was kept, if any."""
        error, self._first = self._first, None
        if error is not None:
            raise error
