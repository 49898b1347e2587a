import codecs

import numpy as np
import pytest

from evenframe import Loop
from evenframe.demo import _movingai
from evenframe.demo._movingai import BadFile, Journey, TextFile, parse_map, parse_scenario
from evenframe.demo._recipe import Recipe

MAP = "type octile\nheight 3\nwidth 4\nmap\n..@.\nGSOT\n...W\n"
SCENARIO = "version 1\n0\tsmall.map\t4\t3\t0\t0\t2\t2\t3.41421356\n"
WALKABLE = [[1, 1, 0, 1], [1, 1, 0, 0], [1, 1, 1, 0]]


def read_map(text):
    return parse_map(TextFile("a.map", text.encode()))


def read_scenario(text):
    return parse_scenario(TextFile("a.scen", text.encode()), read_map(MAP))


SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\t\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "dos end mark": lambda text: text.encode() + b"\x1a",
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "spaces for tabs": lambda text: text.replace("\t", "   ").encode(),
    "tabs for spaces": lambda text: text.replace(" ", "\t").encode(),
    "letter case": lambda text: (text[:33].upper() + text[33:]).encode(),
    "a name with spaces": lambda text: text.replace("small", "my café 2").encode("cp1252"),
    "decimal comma": lambda text: text.replace("3.41", "3,41").encode(),
    "version 1.0": lambda text: text.replace("version 1", "version 1.0").encode(),
    "width first": lambda text: text.replace("height 3\nwidth 4", "width 4\nheight 3").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_read_the_same_however_they_were_saved(save):
    grid = parse_map(TextFile("a.map", save(MAP)))
    assert np.array_equal(grid.walkable, WALKABLE)
    _, journeys = parse_scenario(TextFile("a.scen", save(SCENARIO)), grid)
    assert journeys == [Journey((0, 0), (2, 2), 3.41421356)]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "the file is empty"),
        ("type octile", 1, "ends before its 'height' line"),
        (SCENARIO, 1, "is this a scenario"),
        ("PK\x03\x04\0\0", 1, "not a text file"),
        (MAP.replace("octile", "hex"), 1, "must be octile"),
        (MAP.replace("height 3", "height 0"), 2, "height must be a whole number from 1 to 2048"),
        (MAP.replace("height 3", "height 99999"), 2, "from 1 to 2048, not '99999'"),
        (MAP.replace("height 3", "height " + "9" * 5000), 2, "from 1 to 2048"),
        (MAP.replace("width 4", "width four"), 3, "not 'four'"),
        (MAP.replace("width 4\n", ""), 3, "expected 'width'"),
        (MAP.replace("map\n", ""), 4, "expected 'map'"),
        (MAP.replace("GSOT", "GSO"), 6, "3 cells, but the width is 4"),
        (MAP.replace("GSOT", "GxOT"), 6, "'x' in column 2"),
        (MAP.replace("...W\n", ""), 6, "ends after 2 of 3 rows"),
        (MAP + "\n....\n", 9, "more rows than the height of 3"),
        ("type octile\nheight 1\nwidth 1\nmap\n@", 5, "without a cell that can be walked"),
    ],
    ids=lambda value: str(value)[:30].encode("unicode_escape").decode(),
)
def test_a_wrong_map_names_file_line_and_cause(text, line, cause):
    with pytest.raises(BadFile, match=f"^a.map, line {line}: .*{cause}"):
        read_map(text)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 m 4 3 0 0 2 2", "expected 9 fields .* found 8"),
        ("0,m,4,3,0,0,2,2,3.4", "tabs or spaces"),
        ("0 m 5 3 0 0 2 2 3.4", "for a map of 5 x 3, but those above for 4 x 3"),
        ("0 m 0 3 0 0 2 2 3.4", "width must be a whole number from 1"),
        ("0 m 4 3 -1 0 2 2 3.4", "start x must be a whole number"),
        ("0 m 4 3 0 0.5 2 2 3.4", "start y must be a whole number"),
        ("0 m 4 3 0 0 2 3 3.4", r"goal \(2, 3\) is outside"),
        ("0 m 4 3 0 0 2 2 nan", "length must be a number"),
    ],
)
def test_a_wrong_scenario_row_names_file_line_and_cause(row, cause):
    with pytest.raises(BadFile, match=f"^a.scen, line 3: .*{cause}"):
        read_scenario(SCENARIO + row)


@pytest.mark.parametrize(
    ("size", "walkable"),
    [
        ("8 6", np.kron(WALKABLE, np.ones((2, 2)))),
        ("2 3", [[1, 0], [1, 0], [1, 1]]),
        ("6 2", [[1, 1, 1, 0, 0, 1], [1, 1, 1, 0, 0, 0]]),
    ],
)
def test_the_map_is_scaled_to_the_size_that_the_rows_give(size, walkable):
    grid, journeys = read_scenario(f"version 1\n0 m {size} 0 0 1 1 1.4")
    assert np.array_equal(grid.walkable, walkable)
    assert journeys == [Journey((0, 0), (1, 1), 1.4)]


def test_a_map_that_is_scaled_to_nothing_but_walls_is_refused():
    walled = read_map(MAP.replace("..@.", "@.@."))
    with pytest.raises(BadFile, match="line 2: at 1 x 1, no cell"):
        parse_scenario(TextFile("a.scen", b"version 1\n0 m 1 1 0 0 0 0 0"), walled)


def test_a_map_given_as_a_scenario_is_recognised():
    with pytest.raises(BadFile, match=r"line 1: .*is this a map"):
        read_scenario(MAP)


def test_an_oversized_file_is_refused_and_not_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(_movingai, "MOST_BYTES", 40)
    (tmp_path / "a.map").write_bytes(MAP.encode() * 100)
    file = TextFile.read(tmp_path / "a.map")
    assert len(file.data) == 41
    with pytest.raises(BadFile, match=r"a\.map is larger than the limit"):
        parse_map(file)


def test_too_many_scenario_rows_are_refused(monkeypatch):
    monkeypatch.setattr(_movingai, "MOST_ROWS", 2)
    with pytest.raises(BadFile, match="line 4: more than the limit of 2 rows"):
        read_scenario(SCENARIO + "0 m 4 3 0 0 2 2 3.4\n" * 2)


@pytest.mark.parametrize("agents", [1, 9])
@pytest.mark.parametrize("naive", [False, True])
def test_rows_on_water_or_trees_have_no_length_and_no_agent_stands_there(agents, naive):
    rows = ["6 4 0 0", "0 0 7 3", "6 4 6 4", "6 4 7 5", "0 0 0 5"]
    scenario = "version 1\n" + "".join(f"0 m 8 6 {row} 5\n" for row in rows)
    files = TextFile("a.map", MAP.encode()), TextFile("a.scen", scenario.encode())
    loop = Loop(30, mode="unpaced")
    colony = Recipe(agents, 0, naive, *files).build(loop)
    loop.schedule.once(lambda dt: loop.stop(), ticks=20)
    loop.run()
    assert (colony.scenario_answered, colony.scenario_lengths) == (5, [None] * 4 + [5])
    spots = np.rint(colony.walkers.position)
    assert colony.grid.walkable[spots.imag.astype(int), spots.real.astype(int)].all()
