"""The order of a set of objects, which follows their addresses unless they are given numbers."""

import builtins
import dataclasses
import itertools
import sys
import weakref
import zlib
from collections.abc import Iterator
from typing import Any

from evenframe._tools.run.patching import Function, is_game_code, replace

_SPREAD = 0x9E3779B1  # odd, so that numbers in a row fill a set's table evenly
_LEAST_SWEEP = 1024
_address = object.__hash__  # `id()` would call the audit hooks


def install() -> None:
    """Give a numbered hash to each class of the game that would hash by address."""
    numbers = _HashNumbers()
    hashes = numbers.hashes

    def __hash__(self: object) -> int:
        return hashes.get(_address(self)) or numbers.give(self)

    def settle(cls: Any) -> Any:
        if not isinstance(cls, type) or issubclass(cls, type) or vars(cls).get("_is_protocol"):
            return cls
        # What it would inherit if none of its bases had been given a hash here.
        owner = next(c for c in cls.__mro__ if vars(c).get("__hash__", __hash__) is not __hash__)
        wanted = __hash__ if owner is object else vars(owner)["__hash__"]
        if (cls.__hash__ is __hash__) != (wanted is __hash__):
            type.__setattr__(cls, "__hash__", wanted)
        return cls

    def build_class(real: Function, body: Any, /, *args: Any, **options: Any) -> Any:
        cls = real(body, *args, **options)
        library = str(body.__globals__.get("__name__")).startswith(("numpy.", "evenframe."))
        return settle(cls) if is_game_code(body.__code__.co_filename) and not library else cls

    def dataclass(real: Function, cls: Any = None, /, **options: Any) -> Any:
        """It treats a `__hash__` that it finds as the author's, so it must not find this one."""
        if cls is None:
            return lambda cls: dataclass(real, cls, **options)
        if vars(cls).get("__hash__") is not __hash__:
            return real(cls, **options)
        type.__delattr__(cls, "__hash__")
        return settle(real(cls, **options))

    replace(builtins, "__build_class__", build_class)
    replace(dataclasses, "dataclass", dataclass)


class _HashNumbers:
    """Numbers objects as they are first hashed, and keeps that out of their attributes."""

    def __init__(self) -> None:
        self.hashes: dict[int, int] = {}
        self._counts: dict[str, Iterator[int]] = {}
        self._watched: dict[int, weakref.ref[Any]] = {}
        self._held: dict[int, object] = {}  # those with `__slots__`, which cannot be watched
        self._sweep_at = _LEAST_SWEEP

    def give(self, item: object) -> int:
        kind, key = type(item), _address(item)
        name = kind.__qualname__
        if kind.__eq__ is not object.__eq__:
            return zlib.crc32(name.encode())  # added later by a decorator: equals must hash alike
        if name not in self._counts:
            self._counts[name] = itertools.count(zlib.crc32(name.encode()) + 1, _SPREAD)
        number = self.hashes[key] = next(self._counts[name])
        try:
            self._watched[key] = weakref.ref(item, lambda _: self._forget(key))
        except TypeError:
            self._held[key] = item
            if len(self._held) >= self._sweep_at:
                self._sweep()
        return number

    def _forget(self, key: int) -> None:
        del self.hashes[key], self._watched[key]

    def _sweep(self) -> None:
        probe = {0: object()}
        alone = sys.getrefcount(probe[0])
        for key in list(self._held):
            if sys.getrefcount(self._held[key]) == alone:
                del self.hashes[key], self._held[key]
        self._sweep_at = max(_LEAST_SWEEP, 2 * len(self._held))
