"""All that it takes to build the same colony again. A recording carries it as its metadata."""

import base64
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, Self

from evenframe import Loop
from evenframe.demo import MOST_AGENTS
from evenframe.demo._colony import Colony
from evenframe.demo._grid import Grid
from evenframe.demo._movingai import MOST_BYTES, Journey, TextFile, parse_map, parse_scenario
from evenframe.demo._town import generate_town

_GAME = "evenframe demo"
_RULES = 1  # raise it with any change to the simulation, since old recordings then play wrongly


@dataclass(frozen=True)
class Recipe:
    """The start of a game."""

    agents: int = 5000
    seed: int = 0
    naive: bool = False
    map: TextFile | None = None
    scenario: TextFile | None = None

    @cached_property
    def world(self) -> tuple[Grid, list[Journey]]:
        """The map and the scenario's rows. Raises `BadFile` if a file is wrong."""
        grid = generate_town(self.seed, self.agents) if self.map is None else parse_map(self.map)
        return (grid, []) if self.scenario is None else parse_scenario(self.scenario, grid)

    def build(self, loop: Loop) -> Colony:
        """Make the colony, and put its work on a loop."""
        colony = Colony(loop, *self.world, self.agents, self.seed)
        colony.naive = self.naive
        return colony

    def to_metadata(self) -> dict[str, Any]:
        """Return it as plain data. The files go in whole, so they may later change or vanish."""
        return {
            "game": _GAME,
            "rules": _RULES,
            "agents": self.agents,
            "seed": self.seed,
            "naive": self.naive,
            "map": _pack(self.map),
            "scenario": _pack(self.scenario),
        }

    @classmethod
    def from_metadata(cls, metadata: object) -> Self:
        """Read it back. Raises `ValueError` for anything that `to_metadata` did not write."""
        match metadata:
            case {"game": game, "rules": rules} if game == _GAME and rules != _RULES:
                raise ValueError("it was recorded by another version of the demo")
            case {
                "game": game,
                "agents": int(agents),
                "seed": int(seed),
                "naive": bool(naive),
                "map": map_file,
                "scenario": scenario,
            } if game == _GAME and 1 <= agents <= MOST_AGENTS and seed >= 0:
                return cls(agents, seed, naive, _unpack(map_file), _unpack(scenario))
        raise ValueError("it is not a recording of the demo")


def _pack(file: TextFile | None) -> dict[str, str] | None:
    if file is None:
        return None
    packed = base64.b64encode(zlib.compress(file.data)).decode()
    name = PurePath(file.name).name  # recordings get shared, and a folder may name its owner
    return {"name": name.encode(errors="replace").decode(), "zlib": packed}


def _unpack(packed: object) -> TextFile | None:
    match packed:
        case None:
            return None
        case {"name": str(name), "zlib": str(text)}:
            with suppress(ValueError, zlib.error):
                data = zlib.decompressobj().decompress(base64.b64decode(text), MOST_BYTES + 1)
                return TextFile(name, data)
    raise ValueError("the map or scenario in it is damaged")
