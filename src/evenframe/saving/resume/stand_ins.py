"""Iterators that do what those of `itertools` do, and can tell where they stand.

Those of `itertools` cannot, from Python 3.14 on. A resumable function gets these in their place,
on every version, so that a save loads on any of them. Each is a generator whose parameters, at
every `yield`, are the arguments of a new one that would go on from there. A save holds them in
that order.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import BuiltinFunctionType, GeneratorType
from typing import Any, Self

_CHOOSERS = ("combinations", "combinations_with_replacement", "permutations", "product")


class Through:
    """Keeps `iter()` from an iterator of the game's own, whose `__iter__` may start it again."""

    __slots__ = ("iterator",)

    def __init__(self, iterator: Iterator[Any]) -> None:
        self.iterator = iterator

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self.iterator)


def count(value: Any, step: Any) -> Iterator[Any]:
    while True:
        item, value = value, value + step
        yield item


def repeat(item: Any, left: int | None) -> Iterator[Any]:
    while left is None or left > 0:
        left = left and left - 1
        yield item


def cycle(source: Iterator[Any] | None, seen: Any, index: int) -> Iterator[Any]:
    seen = list(seen)
    for item in () if source is None else Through(source):
        seen.append(item)
        yield item
    source = None
    while seen:
        item, index = seen[index], (index + 1) % len(seen)
        yield item


def chain(current: Iterator[Any], more: Iterator[Any], *pending: Any) -> Iterator[Any]:
    while True:
        yield from Through(current)
        following = pending[:1] or tuple(itertools.islice(Through(more), 1))
        if not following:
            return
        current, pending = iter(following[0]), pending[1:]


def islice(source: Any, taken: int, wanted: int, stop: int | None, step: int) -> Iterator[Any]:
    while taken < wanted or stop is None or taken < stop:
        try:
            item, taken = next(source), taken + 1
        except StopIteration:
            return
        if taken > wanted:
            wanted = wanted + step if stop is None else min(wanted + step, stop)
            yield item


def pairwise(source: Iterator[Any], last: tuple[Any, ...]) -> Iterator[Any]:
    for item in Through(source):
        pair, last = (*last, item), (item,)
        if len(pair) == 2:
            yield pair


def choices(name: str, arguments: tuple[Any, ...], taken: int) -> Iterator[Any]:
    """These read all their input at the start, so it is enough to count what was taken."""
    if name not in _CHOOSERS:
        raise ValueError(f"no iterator is called {name!r}")
    for item in itertools.islice(getattr(itertools, name)(*arguments), taken, None):
        taken += 1
        yield item


def broken(message: str) -> Iterator[Any]:
    """Stands for an iterator over something that changed its size, and fails as that would."""
    raise RuntimeError(message)
    yield


KINDS = {fn.__name__: fn for fn in (count, repeat, cycle, chain, islice, pairwise, choices, broken)}


def position(running: "GeneratorType[Any, Any, Any]") -> tuple[str, tuple[Any, ...]] | None:
    """Return the kind and the arguments of one of these, or `None` for any other generator."""
    code = running.gi_code
    if code.co_name not in KINDS or KINDS[code.co_name].__code__ is not code:
        return None
    values = dict(running.gi_frame.f_locals)  # type: ignore[union-attr]
    if "seen" in values:  # the list goes on growing
        values["seen"] = tuple(values["seen"])
    parts = [values[name] for name in code.co_varnames[: code.co_argcount]]
    return code.co_name, (*parts, *values.get("pending", ()))


# Each of these first lets the real one check the arguments, where it can do so without reading.


def _count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    itertools.count(start, step)
    return count(start, step)


def _repeat(object: Any, *times: int, **named: int) -> Iterator[Any]:
    itertools.repeat(object, *times, **named)
    return repeat(object, times[0] if times else named.get("times"))


def _slice(source: Iterable[Any], /, *limits: Any) -> Iterator[Any]:
    itertools.islice((), *limits)
    part = slice(*limits)
    return islice(iter(source), 0, part.start or 0, part.stop, part.step or 1)


def _product(*sources: Iterable[Any], repeat: int = 1) -> Iterator[Any]:
    itertools.product((), repeat=repeat)
    return choices("product", tuple(map(tuple, sources)) * repeat, 0)


def _choose(name: str, iterable: Iterable[Any], r: int | None = None) -> Iterator[Any]:
    getattr(itertools, name)((), r)
    return choices(name, (tuple(iterable), r), 0)


_MAKERS: dict[str, Callable[..., Iterator[Any]]] = {
    **{name: partial(_choose, name) for name in _CHOOSERS},
    "product": _product,
    "count": _count,
    "repeat": _repeat,
    "islice": _slice,
    "cycle": lambda source, /: cycle(iter(source), (), 0),
    "chain": lambda *sources: chain(iter(()), iter(()), *sources),
    "from_iterable": lambda sources, /: chain(iter(()), iter(sources)),
    "pairwise": lambda source, /: pairwise(iter(source), ()),
}
NAMES = frozenset(_MAKERS)


def stand_in(callee: Any) -> Any:
    """What to call in place of `callee`. Anything that is not from `itertools` stays as it is."""
    owner = callee.__self__ if type(callee) is BuiltinFunctionType else callee
    if type(owner) is type and owner.__module__ == "itertools":
        return _MAKERS.get(callee.__name__, callee)
    return callee
