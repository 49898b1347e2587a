"""Readers for the maps and scenarios of the Moving AI pathfinding benchmarks."""

import codecs
import io
import math
import re
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from evenframe.demo._grid import Cell, Grid

MOST_BYTES = 16 * 2**20
LONGEST_SIDE = 2048
MOST_ROWS = 50_000

_NOT_TERRAIN = re.compile(r"[^.GS@OTW]")
_COLUMNS = ("width", "height", "start x", "start y", "goal x", "goal y")


class BadFile(ValueError):
    """A file that the demo cannot use. The message names the file, the line and the cause."""


class Journey(NamedTuple):
    """One row of a scenario."""

    start: Cell
    goal: Cell
    published_length: float


@dataclass(frozen=True)
class TextFile:
    """A file's name and bytes. They are kept so that a recording can carry them."""

    name: str = field(compare=False)
    data: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file, but no more of it than it takes to see that it is too large."""
        with path.open("rb") as file:
            return cls(str(path), file.read(MOST_BYTES + 1))

    def error(self, line: int, cause: str) -> BadFile:
        """Word the error for a line."""
        return BadFile(f"{self.name}, line {line}: {cause}")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and stripped text of each line that is not blank."""
        if len(self.data) > MOST_BYTES:
            raise BadFile(f"{self.name} is larger than the limit of {MOST_BYTES >> 20} MiB")
        wide = self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = self.data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
        text = text.removesuffix("\x1a")  # DOS marks the end of a file so
        if not text.strip():
            raise self.error(1, "the file is empty")
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if "\0" in line:
                raise self.error(number, "this is not a text file; unpack it, or save it as UTF-8")
            if stripped := line.strip():
                yield number, stripped


def parse_map(file: TextFile) -> Grid:
    """Read a `.map` file: the lines `type`, `height`, `width` and `map`, then the rows."""
    lines = file.lines()
    number, width, height = _parse_header(file, lines)
    rows: list[str] = []
    for number, row in lines:
        if len(rows) == height:
            raise file.error(number, f"more rows than the height of {height}")
        if wrong := _NOT_TERRAIN.search(row):
            cause = f"{wrong[0]!r} in column {wrong.start() + 1} is not one of . G S @ O T W"
            raise file.error(number, cause)
        if len(row) != width:
            raise file.error(number, f"the row has {len(row)} cells, but the width is {width}")
        rows.append(row)
    if len(rows) < height:
        raise file.error(number, f"the file ends after {len(rows)} of {height} rows")
    grid = Grid(np.frombuffer("".join(rows).encode(), np.uint8).reshape(height, width))
    if not grid.walkable.any():
        raise file.error(number, "the map ends without a cell that can be walked (. G or S)")
    return grid


def _parse_header(file: TextFile, lines: Iterator[tuple[int, str]]) -> tuple[int, int, int]:
    number, wanted = 1, ["type", "height", "width"]
    size: dict[str, int] = {}
    for number, line in lines:
        key, *rest = line.lower().split(maxsplit=1)
        value = "".join(rest)
        if key == "map" and not value and not wanted:
            return number, size["width"], size["height"]
        if key not in wanted:
            expected = [*wanted, "map"][0]
            hint = " (is this a scenario?)" if key == "version" else ""
            raise file.error(number, f"expected '{expected}', found {reprlib.repr(line)}{hint}")
        wanted.remove(key)
        if key != "type":
            size[key] = _whole(file, number, key, value, 1, LONGEST_SIDE)
        elif value != "octile":
            raise file.error(number, f"the type must be octile, not {reprlib.repr(value)}")
    raise file.error(number, f"the file ends before its '{[*wanted, 'map'][0]}' line")


def parse_scenario(file: TextFile, grid: Grid) -> tuple[Grid, list[Journey]]:
    """Read a `.scen` file: a version line, then one journey a line.

    The map comes back scaled to the size that the rows give, as the format asks. A journey may
    begin or end on a cell that cannot be walked.
    """
    lines = file.lines()
    number, line = next(lines, (1, ""))
    if not re.fullmatch(r"version\s+1(\.0*)?", line.lower()):
        hint = " (is this a map?)" if line.lower().startswith("type") else ""
        raise file.error(number, f"expected 'version 1', found {reprlib.repr(line)}{hint}")
    journeys: list[Journey] = []
    for number, line in lines:
        if len(journeys) == MOST_ROWS:
            raise file.error(number, f"more than the limit of {MOST_ROWS:,} rows")
        (width, height), journey = _parse_row(file, number, line)
        if (width, height) != (grid.width, grid.height):
            if journeys:
                sizes = f"{width} x {height}, but those above for {grid.width} x {grid.height}"
                raise file.error(number, f"the row is for a map of {sizes}: give each its own file")
            grid = grid.scaled(width, height)
            if not grid.walkable.any():
                raise file.error(number, f"at {width} x {height}, no cell of the map can be walked")
        journeys.append(journey)
    return grid, journeys


def _parse_row(file: TextFile, number: int, line: str) -> tuple[tuple[int, int], Journey]:
    fields = line.rsplit(maxsplit=7)  # from the right, since the map's name may hold spaces
    if len(fields) < 8 or len(fields[0].split(maxsplit=1)) < 2:
        cause = f"expected 9 fields with tabs or spaces between, found {len(fields)}"
        raise file.error(number, cause)
    width, height, x0, y0, x1, y1 = (
        _whole(file, number, name, text, 1 if name in ("width", "height") else 0, LONGEST_SIDE)
        for name, text in zip(_COLUMNS, fields[1:7], strict=True)
    )
    for name, x, y in (("start", x0, y0), ("goal", x1, y1)):
        if x >= width or y >= height:
            raise file.error(number, f"the {name} ({x}, {y}) is outside the map")
    try:
        length = float(fields[7].replace(",", "."))  # as spreadsheets in many countries save it
    except ValueError:
        length = math.nan
    if not 0 <= length < math.inf:
        cause = f"the length must be a number of at least 0, not {reprlib.repr(fields[7])}"
        raise file.error(number, cause)
    return (width, height), Journey((x0, y0), (x1, y1), length)


def _whole(file: TextFile, number: int, name: str, text: str, least: int, most: int) -> int:
    digits = re.fullmatch(r"\+?(\d{1,9})(\.0{1,2})?", text)  # 1.000 may mean a thousand
    if digits is None or not least <= int(digits[1]) <= most:
        wanted = f"a whole number from {least} to {most}"
        raise file.error(number, f"the {name} must be {wanted}, not {reprlib.repr(text)}")
    return int(digits[1])
