"""Long loops and sorting, cut into steps so short that planning can run as a job."""

import heapq
from array import array
from collections.abc import Generator, Sequence
from typing import TypeVar

T = TypeVar("T")
Steps = Generator[None, None, T]

STRIDE = 128
"""Rounds of a plain loop between two yields."""

_RUN = 512


def integers() -> "array[int]":
    """Return an empty array. Unlike a long list, it is freed at once and never collected."""
    return array("q")


def zeros(count: int) -> "Steps[array[int]]":
    """Return an array of zeros."""
    values = integers()
    while len(values) < count:
        values.frombytes(bytes(8 * min(8192, count - len(values))))
        yield
    return values


def falling(values: Sequence[int]) -> "Steps[array[int]]":
    """Return the indices of non-negative values, largest value first and ties in order."""
    count = len(values)
    runs = []
    for start in range(0, count, _RUN):
        stop = min(count, start + _RUN)
        runs.append(array("q", sorted(i - values[i] * count for i in range(start, stop))))
        yield
    order = integers()
    for done, key in enumerate(heapq.merge(*runs)):
        if not done % STRIDE:
            yield
        order.append(key % count)
    return order


def finish(steps: Steps[T]) -> T:
    """Run all the steps and return the result."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result
