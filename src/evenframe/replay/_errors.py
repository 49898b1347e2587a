"""What can go wrong with a recording."""

from evenframe.replay._desync import Desync as Desync


class RecordingError(ValueError):
    """A file is damaged, foreign or too new, or was recorded on a loop unlike this one."""


class RecordingWarning(UserWarning):
    """The game goes on, but a recording is cut short or cannot be relied on."""
