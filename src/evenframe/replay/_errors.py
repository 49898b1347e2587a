"""What can go wrong with a recording. Network sessions raise `Desync` too."""


class RecordingError(ValueError):
    """A file is damaged, foreign or too new, or was recorded on a loop unlike this one."""


class RecordingWarning(UserWarning):
    """The game goes on, but a recording is cut short or cannot be relied on."""


class Desync(Exception):
    """Two runs of a game that should be the same are not.

    Attributes:
        tick: The first tick that was found wrong.
        part: The key or field that differs, or `"state"` or `"world"` for the whole of that.
            `"loop.random"` for the random source, `"loop.jobs"` for work that cannot be repeated.
            From `testing.check_determinism` also `"loop.inputs"` and `"loop.stop"`.
        run: Which of `testing.check_determinism`'s runs differed, or else `None`.
    """

    def __init__(self, tick: int, part: str, detail: str = "", run: str | None = None) -> None:
        super().__init__(tick, part, detail, run)
        self.tick, self.part, self.run = tick, part, run

    def __str__(self) -> str:
        text, detail = f"tick {self.tick} differs in {self.part!r}", self.args[2]
        if self.run is not None:
            text += f" ({self.run})"
        return f"{text}: {detail}" if detail else text
