import subprocess
import sys
from dataclasses import dataclass

import pytest

pytest.importorskip("msgspec")
pytest.importorskip("pygame")

import msgspec
import pygame

from evenframe import replay
from evenframe._codec import values
from evenframe._codec.digest import digest

SHAPES = [
    pygame.Vector2(0.1, -1e300),
    pygame.Vector3(1, 2, 1 / 3),
    pygame.Rect(-(2**31), 2, -3, 2**31 - 1),
    pygame.FRect(0.1, 2, 3.5, -4),
]


@dataclass
class Order:
    where: object


def exactly(shapes):
    return [(type(shape), tuple(shape)) for shape in shapes]


def test_vectors_and_rectangles_come_back_as_they_went_in(new, path):
    live, again = new(), new()
    with replay.record(live.loop, path, state=live.state, metadata=Order(SHAPES)):
        for shape in SHAPES:
            live.loop.inputs.push(shape)
        live.run(3)
    with replay.play(again.loop, path, state=again.state):
        again.run()
    stored = replay.info(path).metadata.where
    assert exactly(live.seen) == exactly(again.seen) == exactly(stored) == exactly(SHAPES)
    assert live.seen[0] is not SHAPES[0]


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: type(shape).__name__)
def test_each_of_their_numbers_counts_in_a_checksum(shape):
    assert digest({"all": [shape] * 9}) == digest({"all": [tuple(shape)] * 9})
    for index in range(len(shape)):
        moved = shape.copy()
        moved[index] = 7
        assert digest(Order(moved)) != digest(Order(shape))


def test_a_subclass_is_refused_since_it_may_hold_more():
    class Wall(pygame.Rect):
        pass

    for store in (values.encode, digest):
        with pytest.raises(TypeError, match="of type Wall"):
            store(Wall(1, 2, 3, 4))


@pytest.mark.parametrize(
    "rest", [["quit"], ["Vector2", 1.0], ["Vector2", "1", "2"], ["Rect", 0, 0, 0, 2**31], []]
)
def test_malformed_ones_are_refused(rest):
    with pytest.raises(ValueError, match="malformed"):
        values.Decoder().decode(msgspec.msgpack.encode([15, *rest]))


@pytest.mark.slow
def test_reading_one_does_not_import_pygame():
    data = values.encode(pygame.Rect(1, 2, 3, 4))
    assert msgspec.msgpack.decode(data) == [15, "Rect", 1, 2, 3, 4]
    code = f"from evenframe._codec import values; values.Decoder().decode({data!r})"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ValueError: found no pygame.Rect: import pygame" in ended.stderr
