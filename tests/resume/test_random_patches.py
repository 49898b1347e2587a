"""A random function gets a random patch: an old save is refused, or goes on at its statement.

`python tests/resume/test_random_patches.py 5000` prints what part of so many patches load.
"""

import copy
import itertools
import linecache
import random
import sys
import tempfile
import types
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from evenframe import Loop, saving

HEADERS = ["if {} > 0:", "for i{} in range(2):", "with Room({}):", "try:", "while once({}):"]
COMMON = """from evenframe import saving
class Room:
    def __init__(self, number): pass
    def __enter__(self): pass
    def __exit__(self, *error): pass
@saving.resumable
def story(log):
    def once(n): return log.append(n) or log.count(n) % 2
"""


@dataclass
class Line:
    """A statement. Its `serial` says which it is, however it is edited."""

    serial: int
    text: str
    body: list = field(default_factory=list)


class Writer:
    def __init__(self, seed, repeats):
        self.random, self.serials, self.repeats = random.Random(seed), itertools.count(1), repeats

    def line(self, depth):
        serial, chance = next(self.serials), self.random.random()
        if depth and chance < 0.25:
            return Line(serial, self.random.choice(HEADERS).format(serial), self.block(depth - 1))
        if chance < 0.6:
            return Line(serial, f"log.append(-{serial})")
        return Line(serial, "yield" if self.repeats else f"yield {serial}")

    def block(self, depth):
        return [self.line(depth) for _ in range(self.random.randint(2, 3 + 2 * depth))]

    def patch(self, lines):
        """Make one change, and return the serials of the statements that it touches."""
        block = self.random.choice([lines, *(one.body for one, _ in walk(lines) if one.body)])
        at, how = self.random.randrange(len(block)), self.random.random()
        line = block[at]
        if how < 0.4 or len(block) == 1:
            block.insert(self.random.randint(0, len(block)), self.line(1))
            return set()
        if how < 0.65:
            del block[at]
        elif how < 0.75:
            block[at] = Line(serial := next(self.serials), f"if {serial} > 0:", [line])
        elif line.text.startswith(("yield", "log")):
            line.text = f"{'yield' if line.text[0] == 'y' else 'log.append'}(-{next(self.serials)})"
        else:
            line.text = self.random.choice(HEADERS).format(next(self.serials))
        return {line.serial}


def walk(lines, blocks=()):
    for line in lines:
        yield line, blocks
        yield from walk(line.body, (*blocks, line))


def rows(lines, depth=1):
    """Yield each line of the source, with its serial."""
    for line in lines:
        yield "    " * depth + line.text, line.serial
        yield from rows(line.body, depth + 1)
        if line.text == "try:":
            yield "    " * depth + f"finally: log.append(-{line.serial})", None


def install(lines, name):
    """Make a version of the game. Return its function, and the serial of each line."""
    texts, serials = zip(*rows(lines), ("    yield 'end'", 0), strict=True)
    text = COMMON + "\n".join(texts) + "\n"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    module = sys.modules["patched_story"] = types.ModuleType("patched_story")
    exec(compile(text, name, "exec"), vars(module))
    return module.story, dict(enumerate(serials, COMMON.count("\n") + 1))


def common(old, new):
    """Return the most lines that two texts can have in common, in order."""
    row = [0] * (len(new) + 1)
    for one in old:
        last, row = row, [0]
        for at, other in enumerate(new):
            row.append(last[at] + 1 if one == other else max(last[at + 1], row[-1]))
    return row[-1]


def outcome(seed, repeats, path):
    """Return whether the patch left the statement and its blocks alone, and what the save did."""
    writer = Writer(seed, repeats)
    old = writer.block(2)
    story, serials = install(old, f"<story {seed} {repeats}>")
    running, loop = story([]), Loop()
    for _ in range(writer.random.randint(1, max(len(list(story([]))) - 1, 1))):
        next(running)
    saved = serials[running.gi_frame.f_lineno]
    saving.save(loop, running, path)

    new = copy.deepcopy(old)
    touched = set().union(*(writer.patch(new) for _ in range(writer.random.randint(1, 4))))
    blocks = next((blocks for line, blocks in walk(old) if line.serial == saved), ())
    alone = touched.isdisjoint([saved, *(line.serial for line in blocks)])
    _, serials = install(new, f"<patched story {seed} {repeats}>")
    before, after = [*rows(old), ("end", 0)], [*rows(new), ("end", 0)]
    a, b = [text for text, _ in before], [text for text, _ in after]
    i, kept = [serial for _, serial in before].index(saved), len(set(before) & set(after))
    try:
        loaded = saving.load(loop, path)
    except saving.SaveError as error:
        assert "cannot go on" in str(error)
        # Of equal lines, the text does not say which one was removed.
        unclear = alone and common(a[:i] + a[i + 1 :], b) >= kept
        return alone, "refused, as a patch as short removes it" if unclear else "refused"
    found = serials[loaded.gi_frame.f_lineno]
    assert list(loaded)[-1:] == ([] if found == 0 else ["end"])
    if found == saved:
        return alone, "loaded"
    j = [serial for _, serial in after].index(found)
    if common(a[:i], b[:j]) + (a[i] == b[j]) + common(a[i + 1 :], b[j + 1 :]) >= kept:
        return alone, "loaded where a patch as short has it"
    return alone, "WRONG"


def tally(seeds, repeats, path):
    saving.allow("patched_story")
    return Counter(outcome(seed, repeats, path) for seed in seeds)


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [False, True], ids=["lines differ", "waits look alike"])
def test_a_save_is_refused_or_goes_on_at_the_same_statement(repeats, tmp_path):
    counts = tally(range(60), repeats, tmp_path / "story.save")
    assert counts[True, "WRONG"] == counts[False, "WRONG"] == counts[True, "refused"] == 0
    assert counts[False, "refused"] and counts[False, "loaded"] and counts[True, "loaded"] > 30


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for alike in (False, True):
            print("Waits look alike" if alike else "All lines differ")
            found = tally(range(int(sys.argv[1])), alike, Path(folder, "story.save"))
            for (left_alone, what), count in sorted(found.items()):
                print(f"{count:8} {'left alone' if left_alone else 'touched':12}{what}")
