"""Exceptions from the game's callbacks.

One failing task must not keep the others from running. So its exception gets a note that says
where it came from, and waits until the step is over. Only the first is raised, and names the rest.
"""

from collections.abc import Callable
from contextlib import suppress

ErrorHandler = Callable[[Exception], object]

_MOST_NOTES = 10


def _note(error: BaseException, text: str) -> None:
    """Add a note, unless the exception is frozen, or is one that is raised again and again."""
    if len(getattr(error, "__notes__", ())) <= _MOST_NOTES:
        with suppress(AttributeError, TypeError):
            error.add_note(text)


class Failures:
    """Keeps the first exception of a tick, or gives each one to a handler."""

    def __init__(self, handler: ErrorHandler | None) -> None:
        self.handler = handler
        self.first: Exception | None = None
        self._where = ""

    def add(self, error: Exception, where: str) -> None:
        """Take an exception, with words such as "task 'think' on tick 3"."""
        _note(error, f"raised by {where}")
        if self.handler is not None:
            try:
                self.handler(error)
            except Exception as raised:
                if raised is not error:
                    _note(raised, f"raised by on_error, when {where} had raised {error!r}")
                error = raised
            else:
                return
        self.keep(error, where)

    def keep(self, error: Exception, where: str) -> None:
        """Hold an exception that is not for the handler."""
        if self.first is None:
            self.first, self._where = error, where
        else:
            _note(self.first, f"{where} also raised {error!r}")

    def mention(self, overtaking: BaseException) -> None:
        """Name the kept exception on another, such as Ctrl-C, after which it may never be seen."""
        if self.first is not None:
            _note(overtaking, f"before this, {self._where} raised {self.first!r}")

    def raise_first(self) -> None:
        """Raise the first exception that was kept, if any."""
        error, self.first = self.first, None
        if error is not None:
            raise error
