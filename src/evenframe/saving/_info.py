"""The small first part of a save, which a load menu reads without loading the game."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from evenframe.saving import _file as file
from evenframe.saving._errors import SaveError
from evenframe.saving._game_modules import Game
from evenframe.saving.graph.batch import GONE, Context, Kind, Use
from evenframe.saving.graph.whole import Graph, Stored
from evenframe.saving.kinds.catalog import Catalog


@dataclass(frozen=True)
class SaveInfo:
    """What `info` tells of a save."""

    metadata: Any
    """What was given to `save` as `metadata=`."""
    tick: int
    """The loop's `tick_count` at the save."""
    seconds: float
    """Its game time."""


def packing(info: SaveInfo) -> Generator[None, None, bytes]:
    """Take the metadata as it is now, and return the steps that give the part's bytes."""
    return Graph(vars(info), Catalog(Context(Use.FILE, Game()))).saving({}, file.LIMIT)


def unpacked(part: bytes) -> SaveInfo:
    """Read the first part of a file."""
    context = Context(Use.FILE, Game())
    try:
        if file.version_of(part) == 1:
            return _of_format_1(part)
        stored = Stored(part, Catalog(context), lambda name: None, file.LIMIT)
        info = SaveInfo(**stored.build({}, lambda roots: None))
        if type(info.tick) is not int or type(info.seconds) is not float:
            raise ValueError("it has no time")
    except SaveError:
        raise
    except Exception as error:
        raise SaveError(f"it is damaged ({type(error).__name__}: {error!s:.300})") from error
    if context.missing:
        raise SaveError(f"its metadata does not fit the game's code: {context.missing[0]:.400}")
    return info


class _Unread(Catalog):
    def named(self, name: str, class_names: tuple[str, str] | None) -> tuple[Kind, Any]:
        return Kind(), GONE


def _of_format_1(data: bytes) -> SaveInfo:
    """It has the game alone, so find the columns of the loop's schedule, and build nothing."""
    body = file.unpack(data, file.LIMIT)
    for batch in file.decode(body, _Unread(Context(Use.FILE)), tuple, file.LIMIT)[0]:
        if "skew" in batch.columns and ("loop", "schedule") in batch.columns["schedule"]:
            row = batch.columns["schedule"].index(("loop", "schedule"))
            return SaveInfo(
                None, int(batch.columns["tick"][row]), batch.columns["time"][row] / 10**30
            )
    raise ValueError("it has no loop")
