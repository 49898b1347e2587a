"""The error for two runs of one game that have come apart, in a replay or on a network."""


class Desync(Exception):
    """Two runs of a game that should be the same are not.

    Attributes:
        tick: The first tick that was found wrong.
        part: The key or field of the state that differs. `"state"` for a state without parts,
            `"loop.random"` for the random source, `"loop.jobs"` for work that cannot be repeated.
            From `testing.check_determinism` also `"loop.inputs"` and `"loop.stop"`.
        run: Which of `testing.check_determinism`'s runs differed, or else `None`.
    """

    def __init__(self, tick: int, part: str, detail: str = "", run: str | None = None) -> None:
        super().__init__(tick, part, detail, run)
        self.tick, self.part, self.run = tick, part, run
        self._detail = detail

    def __str__(self) -> str:
        text = f"tick {self.tick} differs in {self.part!r}"
        if self.run is not None:
            text += f" ({self.run})"
        return f"{text}: {self._detail}" if self._detail else text
