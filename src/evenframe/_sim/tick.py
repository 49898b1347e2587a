"""`Tick`, which is what the game's own update is given."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, init=False)
class Tick:
    """One step of the simulation."""

    number: int
    """Counted from 1."""
    dt: float
    """Its length in game seconds. The same on every tick, except in the variable mode.

    There it can be 0, as in the first frame of a run.
    """
    inputs: tuple[Any, ...]
    """The values pushed since the tick before, in order. Networked: all, in player order."""
    player_inputs: tuple[tuple[Any, ...], ...]
    """Each player's values. There is one player unless the game is networked."""
    resimulating: bool
    """Whether this tick has run before, and runs again after a rollback."""
    departed: tuple[int, ...] = ()
    """The players who take no part in this tick. Unlike `session.departed`, a replay has it too."""

    def __init__(
        self,
        number: int,
        dt: float,
        inputs: tuple[Any, ...],
        player_inputs: tuple[tuple[Any, ...], ...],
        resimulating: bool,
        departed: tuple[int, ...] = (),
    ) -> None:
        own = self.__dict__  # a frozen dataclass's own way is slow enough to show in an idle frame
        own["number"], own["dt"], own["inputs"], own["departed"] = number, dt, inputs, departed
        own["player_inputs"], own["resimulating"] = player_inputs, resimulating
