"""The way from the world to one of its objects, in words such as `world.guards[3].image`."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from evenframe.saving.graph.batch import RAGGED, Batch, rows_by_id

_LONGEST = 24  # pieces in a path; the middle of a longer one is left out
_MOST_LINES = 30  # in one error


def complaint(refused: Mapping[int, str], roots: Mapping[str, Any], batches: list[Batch]) -> str:
    """Return a line for each reason to refuse, with the shortest path to one such object."""
    counts, lines = Counter(refused.values()), []
    for path, found in paths_to(refused, roots, batches):
        if count := counts.pop(refused[found], 0):
            more = f" ({count - 1} more like it)" if count > 1 else ""
            lines.append(f"{path} {refused[found]}{more}")
        if not counts or len(lines) == _MOST_LINES:
            break
    return "\n".join([*lines, f"and {counts.total()} more"] if counts else lines)


def paths_to(
    wanted: Collection[int], roots: Mapping[str, Any], batches: list[Batch]
) -> Iterator[tuple[str, int]]:
    """Yield the path and the id of each of some objects: by root, and the nearest first."""
    rows = rows_by_id(batches)
    came_from: dict[int, tuple[int | None, str]] = {}
    for name, root in roots.items():
        queue = [] if id(root) in came_from else [id(root)]
        came_from.setdefault(id(root), (None, name))
        for holder in queue:
            if holder in wanted:
                yield _spell(holder, came_from), holder
            if holder not in rows:
                continue
            batch, row, starts = rows[holder]
            keys = list(batch.row(row, starts, ["keys"])) if "keys" in batch.columns else None
            as_state = came_from[holder][1] == ""  # what __getstate__ gave: keys are attributes
            for column in batch.types:
                for place, held in enumerate(batch.row(row, starts, [column])):
                    if id(held) not in came_from and (id(held) in rows or id(held) in wanted):
                        key = keys[place] if keys and column in RAGGED else None
                        label = batch.kind.label(batch.objects[row], column, place, key)
                        if as_state and type(key) is str and key.isidentifier():
                            label = f".{key}"
                        came_from[id(held)] = (holder, label)
                        queue.append(id(held))


def _spell(end: int, came_from: dict[int, tuple[int | None, str]]) -> str:
    pieces: list[str] = []
    holder: int | None = end
    while holder is not None:
        holder, piece = came_from[holder]
        pieces.append(piece)
    pieces.reverse()
    if len(pieces) > _LONGEST:
        pieces[_LONGEST // 2 : -_LONGEST // 2] = [f" ... {len(pieces) - _LONGEST} steps ... "]
    return "".join(pieces)
