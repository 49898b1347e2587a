"""The small first part of a save, which a load menu reads without loading the game."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from evenframe.saving import _file as file
from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import GONE, Batch, Context, Kind, Use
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
    graph = Graph(vars(info), Catalog(Context(Use.FILE)))
    _check_inert(graph.batches)
    return graph.saving({}, file.LIMIT)


def _check_inert(batches: list[Batch]) -> None:
    """Freeing these would run the game's code, and a load menu reads every file that it finds."""
    if any(batch.kind.weak or batch.kind.name == "frame" for batch in batches):
        raise SaveError("the metadata holds a generator, a script or a weak reference: use data")


def unpacked(part: bytes) -> SaveInfo:
    """Read the first part of a file."""
    context = Context(Use.FILE)
    try:
        if file.version_of(part) == 1:
            return _of_format_1(part)
        stored = Stored(part, Catalog(context), lambda name: None, file.LIMIT)
        _check_inert(stored.batches)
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
