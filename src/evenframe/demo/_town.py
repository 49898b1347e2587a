"""A town made from a seed: streets, houses, parks, farms, a river and some closed gardens."""

import math
from random import Random

import numpy as np

from evenframe.demo import _grid as kinds
from evenframe.demo._grid import Array, Grid


def generate_town(seed: int, agents: int) -> Grid:
    """Return the same town for the same seed, and a larger one for a large colony."""
    width, height = (320, 180) if agents <= 25_000 else (640, 360)
    random = Random(seed)
    town = np.full((height, width), kinds.PAVING, np.uint8)
    river = _river(random, width, height)
    bank = np.logical_or.reduce([np.roll(river, shift, axis=1) for shift in range(-2, 3)])
    for top, bottom in _blocks(random, height, 12, 16):
        for left, right in _blocks(random, width, 15, 25):
            block = town[top:bottom, left:right]
            block[:] = kinds.GRASS
            remote = math.hypot(left / width - 0.5, top / height - 0.5)  # 0 to about 0.7
            build = random.choices(
                [_houses, _square, _park, _closed_garden, _farm],
                [10, 1.5, 2, 0.8, 30 * remote**3],
            )[0]
            if bank[top:bottom, left:right].any():
                build = _meadow
            build(block, random)
    street = (town == kinds.PAVING).all(axis=1, keepdims=True)
    town[bank & (town != kinds.PAVING)] = kinds.GRASS
    town[river] = kinds.WATER
    town[river & street] = kinds.BRIDGE
    return Grid(town)


def _blocks(random: Random, size: int, least: int, most: int) -> list[tuple[int, int]]:
    """Cut a side of the town into blocks with streets of three cells between them."""
    blocks, begin = [], 2
    while size - 2 - begin > most + least:
        end = begin + random.randint(least, most - 3)
        blocks.append((begin, end))
        begin = end + 3
    return [*blocks, (begin, size - 2)]


def _river(random: Random, width: int, height: int) -> Array:
    bend, wiggle = random.uniform(0, math.tau), random.uniform(0, math.tau)
    y, x = np.ogrid[:height, :width]
    middle = width * 0.55 + 11 * np.sin(y / 23 + bend) + 3 * np.sin(y / 8 + wiggle)
    river: Array = abs(x - middle) < 3.2
    return river


def _scatter(block: Array, random: Random, kind: int, share: float) -> None:
    """Put something on a share of the grass."""
    for y, x in np.argwhere(block == kinds.GRASS):
        if random.random() < share:
            block[y, x] = kind


def _meadow(block: Array, random: Random) -> None:
    _scatter(block, random, kinds.TREE, 0.07)
    _scatter(block, random, kinds.FLOWERS, 0.1)


def _houses(block: Array, random: Random) -> None:
    height, width = block.shape
    for top in range(1, height - 4, 6):
        left = random.randint(1, 2)
        while (wide := min(random.randint(3, 6), width - 1 - left)) >= 3:
            if random.random() < 0.88:
                block[top + random.randint(0, 1) : top + 4, left : left + wide] = kinds.BUILDING
            left += wide + random.randint(1, 3)
    _scatter(block, random, kinds.TREE, 0.03)
    _scatter(block, random, kinds.FLOWERS, 0.06)


def _square(block: Array, random: Random) -> None:
    height, width = block.shape
    block[:] = kinds.PAVING
    block[1:-1:3, [1, -2]] = kinds.TREE
    block[1:5, 4:-4] = kinds.BUILDING
    y, x = (height + 5) // 2, width // 2
    block[y - 2 : y + 2, x - 3 : x + 3] = kinds.FLOWERS
    block[y - 1 : y + 1, x - 2 : x + 2] = kinds.WATER


def _park(block: Array, random: Random) -> None:
    height, width = block.shape
    y, x = np.ogrid[:height, :width]
    across, down = random.uniform(3, width / 3), random.uniform(2, height / 3)
    block[((x - width / 2) / across) ** 2 + ((y - height / 2) / down) ** 2 < 1] = kinds.WATER
    _scatter(block, random, kinds.TREE, 0.08)
    _meadow(block, random)


def _closed_garden(block: Array, random: Random) -> None:
    """A hedge with no gate: the goals in it cannot be reached."""
    block[1:-1, 1:-1] = kinds.HEDGE
    block[2:-2, 2:-2] = kinds.GRASS
    _scatter(block[2:-2, 2:-2], random, kinds.FLOWERS, 0.55)
    _scatter(block[3:-3, 3:-3], random, kinds.TREE, 0.1)


def _farm(block: Array, random: Random) -> None:
    block[1:-1, 7:-1] = kinds.FIELD
    block[1:5, 1:6] = kinds.BUILDING
    _scatter(block[6:], random, kinds.TREE, 0.1)
