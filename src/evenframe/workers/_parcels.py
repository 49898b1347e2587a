"""A call and its outcome as bytes, in which each shared object is only a number.

A worker never imports the game's main script, so that script's functions and classes travel as
code. They come back by name, or the game would get copies of its own classes.
"""

import io
import pickle
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from types import FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

_shared_by_pool: dict[str, Sequence[Any]] = {}
"""In a worker: its own copies of the shared objects."""


def pack(value: Any, shared: Sequence[Any] = (), *, main_by_name: bool = False) -> bytes:
    """Pickle a value."""
    file = io.BytesIO()
    (_Returning if main_by_name else _Sending)(file, shared).dump(value)
    return file.getvalue()


class _Sending(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, shared: Sequence[Any]) -> None:
        self._numbers = {id(one): number for number, one in enumerate(shared)}
        super().__init__(file)

    def persistent_id(self, thing: Any) -> int | str | None:
        return self._numbers.get(id(thing))


class _Returning(_Sending):
    def persistent_id(self, thing: Any) -> int | str | None:
        is_code = isinstance(thing, type | FunctionType)
        by_name = is_code and thing.__module__ == "__main__" and "<" not in thing.__qualname__
        return self._numbers.get(id(thing), thing.__qualname__ if by_name else None)


def unpack(data: bytes, shared: Sequence[Any] = ()) -> Any:
    """Undo `pack`."""
    return _Unpickler(data, shared).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def persistent_load(self, name: int | str) -> Any:
        if isinstance(name, int):
            return self._shared[name]
        return reduce(getattr, name.split("."), sys.modules["__main__"])


def receive_shared(pool: str, data: bytes) -> None:
    """In a worker: keep a pool's shared objects."""
    _shared_by_pool[pool] = unpack(data)


def forget_shared(pool: str) -> None:
    """In a worker: let them go."""
    _shared_by_pool.pop(pool, None)


def call(pool: str, parcel: bytes) -> bytes:
    """In a worker: make a call. Return its result and its error, of which one is `None`."""
    shared = _shared_by_pool[pool]
    try:
        fn, args, keywords = unpack(parcel, shared)
        return pack((fn(*args, **keywords), None), shared, main_by_name=True)
    except Exception as error:
        where = "".join(["In the worker:\n", *traceback.format_tb(error.__traceback__)]).rstrip()
        with suppress(Exception):  # not every exception can be pickled, or made again
            error.add_note(where)
            pickle.loads(pack(error))
            return pack((None, error), shared, main_by_name=True)
        return pack((None, RuntimeError(f"{error!r}\n{where}")))
