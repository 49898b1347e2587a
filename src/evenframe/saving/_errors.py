"""What can go wrong with a saved game."""

from typing import Any, Self


class SaveError(ValueError):
    """Something cannot be saved, or a file is damaged, foreign, too large or too new to load.

    The loop and the file are as they were before the call.
    """


class Missing(str):
    """What `on_missing` is given: words for one thing in a save that a patch has taken away."""

    kind: str
    """Such as "class", "function", "method", "member", "script" or "job"."""
    name: str
    """Its name in the save, with the module first: "story.chapter_one"."""
    arguments: tuple[Any, ...]
    """For a script or a job, the saved values of its positional parameters, to start it again."""

    def __new__(cls, text: str, kind: str = "", name: str = "", *arguments: Any) -> Self:
        self = super().__new__(cls, text)
        self.kind, self.name, self.arguments = kind, name, arguments
        return self
