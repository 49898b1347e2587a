"""Where an iterator stands, as plain data, and an iterator that stands there.

A position refers to its list or dict, and is no copy of what is left. So a loop that goes on from
it sees later changes just as the unbroken loop does.
"""

import builtins
import gc
import itertools
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import partial
from operator import length_hint
from types import GeneratorType
from typing import Any

from evenframe.saving.resume import stand_ins
from evenframe.saving.resume.stand_ins import Through

Position = tuple[str, tuple[Any, ...]]  # a kind, and the parts that its builder takes


def untouched(iterator: Any) -> Any:
    kind = type(iterator)
    return iterator if kind in READERS or kind is GeneratorType else Through(iterator)


def _read_sequence(iterator: Any) -> Position:
    try:
        maker, arguments, *index = iterator.__reduce__()
    except RuntimeError as error:
        return "broken", (str(error),)
    if len(arguments) == 2:
        return "calls", arguments
    return "reversed" if maker is reversed else "iter", (*arguments, index[0] if index else None)


def _sequence(maker: Callable[[Any], Any], source: Any, index: int | None) -> Any:
    iterator = maker(source)
    if index is not None:
        iterator.__setstate__(index)
    return iterator


def _read_counted(view: str, backwards: bool, iterator: Any) -> Position:
    """Dicts and deques: their iterators know only how many items are left."""
    left = iterator.__length_hint__()
    source = next(
        (r for r in gc.get_referents(iterator) if isinstance(r, dict | deque | _FROZEN)), None
    )
    if source is None:
        return "iter", ((), None)
    if not left and view != "deque":
        try:
            iterator.__reduce__()
        except RuntimeError as error:
            return "broken", (str(error),)
    return "counted", (source, view, backwards, left)


def _counted(source: Any, view: str, backwards: bool, left: int) -> Any:
    if view == "deque":
        size = deque.__len__(source)
        iterator = deque.__reversed__(source) if backwards else deque.__iter__(source)
    else:
        items = getattr(_FROZEN, view)(source) if type(source) is _FROZEN else _VIEWS[view](source)
        size, iterator = len(items), reversed(items) if backwards else iter(items)
    deque(itertools.islice(iterator, max(size - left, 0)), maxlen=0)
    return iterator


def _read_wrapper(kind: str, iterator: Any) -> Position:
    _, arguments, *strict = iterator.__reduce__()
    inner = [part.iterator if type(part) is Through else part for part in arguments]
    return kind, (bool(strict and strict[0]), *inner)


def _map(strict: bool, function: Any, *sources: Any) -> Any:
    options: dict[str, Any] = {"strict": True} if strict else {}  # Python 3.14 has it
    return map(function, *map(untouched, sources), **options)


def _read_cycle(iterator: Any) -> Position:
    """One that was made outside a resumable function. A whole round leaves it where it stood."""
    *source, seen = [held for held in gc.get_referents(iterator) if not isinstance(held, type)]
    # Without the GIL it keeps a source that has run out.
    if source and length_hint(source[0], 1) and getattr(source[0], "gi_frame", True):
        return "cycle", (source[0], tuple(seen), 0)
    return "cycle", (None, tuple(itertools.islice(iterator, len(seen))), 0)


class _Indexed:
    def __getitem__(self, index: int) -> None: ...


_FROZEN: Any = getattr(builtins, "frozendict", dict)  # Python 3.15 has it
_VIEWS: dict[str, Callable[[Any], Any]] = {
    "keys": dict.keys,
    "values": dict.values,
    "items": dict.items,
}
_SEQUENCES: tuple[Any, ...] = (
    *([], (), "", "\xe9", b"", bytearray(), range(0), range(1 << 64), _Indexed()),
    *(set(), OrderedDict()),  # these two give a list of what is left
)

READERS: dict[type, Callable[[Any], Position]] = {
    **{type(iter(sample)): _read_sequence for sample in _SEQUENCES},
    **dict.fromkeys([type(reversed([])), reversed, type(iter(int, 0))], _read_sequence),
    **{type(iter(get({}))): partial(_read_counted, v, False) for v, get in _VIEWS.items()},
    **{type(reversed(get({}))): partial(_read_counted, v, True) for v, get in _VIEWS.items()},
    type(iter(deque())): partial(_read_counted, "deque", False),
    type(reversed(deque())): partial(_read_counted, "deque", True),
    **{kind: partial(_read_wrapper, kind.__name__) for kind in (enumerate, zip, map, filter)},
    itertools.cycle: _read_cycle,
}
BUILDERS: dict[str, Callable[..., Any]] = {
    "iter": partial(_sequence, iter),
    "reversed": partial(_sequence, reversed),
    "calls": lambda function, sentinel: iter(function, sentinel),
    "counted": _counted,
    "enumerate": lambda _, source, index: enumerate(untouched(source), index),
    "zip": lambda strict, *sources: zip(*map(untouched, sources), strict=strict),
    "map": _map,
    "filter": lambda _, function, source: filter(function, untouched(source)),
    **stand_ins.KINDS,
}
OPAQUE = frozenset(
    kind for kind in vars(itertools).values() if isinstance(kind, type) and "__next__" in vars(kind)
)
