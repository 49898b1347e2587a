"""Iterators that do what those of `itertools` do, and can tell where they stand.

Those of `itertools` cannot, from Python 3.14 on. A resumable function gets these in their place,
on every version, so that a save loads on any of them.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import BuiltinFunctionType
from typing import Any, Self


class StandIn:
    """Its constructor takes what `parts` returns."""

    __slots__: tuple[str, ...] = ()

    def __init__(self, *parts: Any) -> None:
        for name, part in zip(self.__slots__, parts, strict=True):
            setattr(self, name, part)

    def __iter__(self) -> Self:
        return self

    def parts(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.__slots__)


class Count(StandIn):
    __slots__ = ("value", "step")  # noqa: RUF023 (the order is that of a save)
    value: Any
    step: Any

    def __next__(self) -> Any:
        value = self.value
        self.value = value + self.step
        return value


class Repeat(StandIn):
    __slots__ = ("item", "left")
    item: Any
    left: int | None

    def __next__(self) -> Any:
        if self.left is not None:
            if self.left <= 0:
                raise StopIteration
            self.left -= 1
        return self.item


class Cycle(StandIn):
    __slots__ = ("index", "seen", "source")

    def __init__(self, source: Iterator[Any] | None, seen: Iterable[Any], index: int) -> None:
        self.source, self.seen, self.index = source, list(seen), index

    def parts(self) -> tuple[Any, ...]:
        return self.source, tuple(self.seen), self.index

    def __next__(self) -> Any:
        if self.source is not None:
            try:
                self.seen.append(next(self.source))
                return self.seen[-1]
            except StopIteration:
                self.source = None
        if not self.seen:
            raise StopIteration
        item = self.seen[self.index]
        self.index = (self.index + 1) % len(self.seen)
        return item


class Chain(StandIn):
    __slots__ = ("current", "more", "pending")

    def __init__(self, current: Iterator[Any], more: Iterator[Any], *pending: Any) -> None:
        self.current, self.more, self.pending = current, more, list(reversed(pending))

    def parts(self) -> tuple[Any, ...]:
        return self.current, self.more, *reversed(self.pending)

    def __next__(self) -> Any:
        while True:
            try:
                return next(self.current)
            except StopIteration:
                pass
            self.current = iter(self.pending.pop() if self.pending else next(self.more))


class Slice(StandIn):
    __slots__ = ("source", "taken", "wanted", "stop", "step")  # noqa: RUF023
    source: Iterator[Any]
    taken: int
    wanted: int
    stop: int | None
    step: int

    def __next__(self) -> Any:
        while self.taken < self.wanted:
            next(self.source)
            self.taken += 1
        if self.stop is not None and self.taken >= self.stop:
            raise StopIteration
        item = next(self.source)
        self.taken += 1
        self.wanted += self.step
        if self.stop is not None:
            self.wanted = min(self.wanted, self.stop)
        return item


class Pairs(StandIn):
    __slots__ = ("source", "last")  # noqa: RUF023
    source: Iterator[Any]
    last: tuple[Any, ...]  # empty before the first pair

    def __next__(self) -> Any:
        first = self.last[0] if self.last else next(self.source)
        self.last = (next(self.source),)
        return first, self.last[0]


_CHOOSERS = ("combinations", "combinations_with_replacement", "permutations", "product")


class Choices(StandIn):
    """These read all their input at the start, so it is enough to count what was taken."""

    __slots__ = ("arguments", "name", "real", "taken")

    def __init__(self, name: str, arguments: tuple[Any, ...], taken: int) -> None:
        if name not in _CHOOSERS:
            raise ValueError(f"no iterator is called {name!r}")
        self.name, self.arguments, self.taken = name, arguments, taken
        self.real: Iterator[Any] | None = None

    def parts(self) -> tuple[Any, ...]:
        return self.name, self.arguments, self.taken

    def __next__(self) -> Any:
        if self.real is None:
            whole = getattr(itertools, self.name)(*self.arguments)
            self.real = itertools.islice(whole, self.taken, None)
        item = next(self.real)
        self.taken += 1
        return item


# Each of these first lets the real one check the arguments, where it can do so without reading.


def _count(start: Any = 0, step: Any = 1) -> Count:
    itertools.count(start, step)
    return Count(start, step)


def _repeat(object: Any, *times: int, **named: int) -> Repeat:
    itertools.repeat(object, *times, **named)
    return Repeat(object, times[0] if times else named.get("times"))


def _slice(source: Iterable[Any], /, *limits: Any) -> Slice:
    itertools.islice((), *limits)
    part = slice(*limits)
    return Slice(iter(source), 0, part.start or 0, part.stop, part.step or 1)


def _product(*sources: Iterable[Any], repeat: int = 1) -> Choices:
    itertools.product((), repeat=repeat)
    return Choices("product", tuple(map(tuple, sources)) * repeat, 0)


def _choose(name: str, iterable: Iterable[Any], r: int | None = None) -> Choices:
    getattr(itertools, name)((), r)
    return Choices(name, (tuple(iterable), r), 0)


_MAKERS: dict[str, Callable[..., StandIn]] = {
    **{name: partial(_choose, name) for name in _CHOOSERS},
    "product": _product,
    "count": _count,
    "repeat": _repeat,
    "islice": _slice,
    "cycle": lambda source, /: Cycle(iter(source), (), 0),
    "chain": lambda *sources: Chain(iter(()), iter(()), *sources),
    "from_iterable": lambda sources, /: Chain(iter(()), iter(sources)),
    "pairwise": lambda source, /: Pairs(iter(source), ()),
}
NAMES = frozenset(_MAKERS)
KINDS: dict[str, type[StandIn]] = {
    "count": Count,
    "repeat": Repeat,
    "cycle": Cycle,
    "chain": Chain,
    "islice": Slice,
    "pairwise": Pairs,
    "choices": Choices,
}


def stand_in(callee: Any) -> Any:
    """What to call in place of `callee`. Anything that is not from `itertools` stays as it is."""
    owner = callee.__self__ if type(callee) is BuiltinFunctionType else callee
    if type(owner) is type and owner.__module__ == "itertools":
        return _MAKERS.get(callee.__name__, callee)
    return callee
