"""Load spoilt saves under caps on memory and time: `python fuzz.py FIRST_SEED COUNT`.

The checksum is made right again, so that the damage reaches the reader. Each file must load, or
raise `SaveError` and leave the loop as it was.
"""

import faulthandler
import math
import random
import re
import resource
import sys
import types
import warnings
from collections import Counter, defaultdict, deque
from contextlib import suppress
from fractions import Fraction

import numpy as np
import random_game

from evenframe.saving import SaveError, _games, _info
from evenframe.saving import _file as file
from evenframe.saving._games import Capture, load_bytes
from evenframe.saving.graph.batch import Context, Use

MOST_MEMORY, MOST_SECONDS = 2**31, 20
TEXTS = {"frame": "shape", "code": "marks"}
ODD = [None, True, -1, 0, 1, 2**31, 2**63, -(10**40), 10**200, 0.0, 1e308, math.nan, "", "x", b""]


def to_the_end(steps):
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def spoil_text(text, chance):
    """Change a script's shape or a lambda's marks a little, as a patch or a forger would."""
    words = re.split(r"(\w+)", text)
    for _ in range(chance.choice([1, 1, 3])):
        odd = chance.choice(["0", "1", "-1", "9" * 9, "", "null", "[]", "[" * 9999, "1e999"])
        at = chance.randrange(len(words) // 2) * 2 + 1
        words[at] = chance.choice([odd, chance.choice(words[1::2]), words[at][:-1] + "0"])
    if chance.random() < 0.2:  # many more statements, or lines
        first, last = sorted(chance.sample(range(1, len(words), 2), 2))
        words[first:last] *= chance.choice([2, 50, 2000])
    return "".join(words)


def spoil_values(game, chance):
    """Put an odd value, or another object of the game, into some fields."""
    names = _games._names(game.loop, {})
    graph = _games._take(game.loop, game, Context(Use.FILE), names)
    batches = graph.batches
    texts = [one.columns[TEXTS[one.kind.name]] for one in batches if one.kind.name in TEXTS]
    if chance.random() < 0.5:
        column = chance.choice(texts)
        at = chance.randrange(len(column))
        column[at] = spoil_text(column[at], chance)
    for _ in range(chance.choice([0, 1, 1, 3])):
        columns = [column for column in chance.choice(batches).columns.values() if column]
        if columns:
            column = chance.choice(columns)
            other = chance.choice(chance.choice(batches).objects)
            column[chance.randrange(len(column))] = chance.choice([chance.choice(ODD), other])
    return to_the_end(file.encoding(batches, graph.roots, names.by_id, file.LIMIT))


def spoil_bytes(body, chance):
    body = bytearray(body)
    for _ in range(chance.choice([1, 1, 4])):
        at = chance.randrange(len(body))
        body[at : at + chance.choice([1, 1, 1, 0, 4])] = chance.choice(
            [b"\0", b"\xff", b"9", b"\6"]
        )
    return bytes(body)


def pictures():
    try:
        import pygame
    except ImportError:
        return []
    sheet, mask = pygame.Surface((5, 3), 0, 8), pygame.Mask((3, 2), fill=True)
    return [sheet.subsurface(1, 1, 2, 2), pygame.Surface((1, 2), 0, 24), mask, sheet.get_rect()]


def main(first, count):
    warnings.simplefilter("ignore")
    game = random_game.Game(random_game.new_loop(first))
    game.play(40)
    game.log.clear()
    game.more = [
        game.places[::2], np.array([None]), np.random.RandomState(1), Fraction(1, 3), range(9),
        defaultdict(list), deque([1]), frozenset({(1, 2)}), iter({1: 2}),
        types.SimpleNamespace(a=1),
        zip("a", [1], strict=True), KeyError(1), np.float32(1), bytearray(2), random.Random(1),
        *pictures(),
    ]  # fmt: skip
    body = file.unpack(Capture(game.loop, game, {}).to_bytes(), file.LIMIT)
    info = _info.SaveInfo({"level": "cave", "more": game.more[1:8]}, 40, 4.0)
    info_body = file.unpack(to_the_end(_info.packing(info)), file.LIMIT)
    used = random_game.Game(random_game.new_loop())
    unbroken = random_game.Game(random_game.new_loop())
    assert used.play(10) == unbroken.play(10)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    outcomes = Counter()
    for seed in range(first, first + count):
        chance = random.Random(seed)
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        spoilt = spoil_values(game, chance) if seed % 3 else spoil_bytes(body, chance)
        data = to_the_end(file.packing(spoilt))
        with suppress(SaveError):
            _info.unpacked(to_the_end(file.packing(spoil_bytes(info_body, chance))))
        with suppress(SaveError):  # a game in the place of the metadata
            _info.unpacked(data)
        try:
            load_bytes(random_game.new_loop(), data, {}, missing=[] if seed % 2 else None)
            outcomes["loaded"] += 1
        except SaveError as error:
            assert not isinstance(error.__cause__, MemoryError), seed
            outcomes["refused"] += 1
            try:
                load_bytes(used.loop, data, {})
            except SaveError:
                continue
            raise AssertionError(seed) from error
    assert used.play(20) == unbroken.play(20)
    print(outcomes["loaded"], outcomes["refused"])


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
