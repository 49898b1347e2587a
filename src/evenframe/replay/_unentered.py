"""Seeing that a `record` or `play` is used in exactly one `with` block."""

import sys
import warnings
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

from evenframe.replay._errors import RecordingWarning

T = TypeVar("T")


class MustEnter(Generic[T]):
    """A context manager that warns, at the line that made it, if it is dropped unused."""

    def __init__(self, call: str, inner: AbstractContextManager[T]) -> None:
        caller = sys._getframe(2)
        self._call, self._inner, self._entered = call, inner, False
        self._where = caller.f_code.co_filename, caller.f_lineno

    def __enter__(self) -> T:
        if self._entered:
            raise RuntimeError(f"replay.{self._call}() serves one `with` block: call it again")
        self._entered = True
        return self._inner.__enter__()

    def __exit__(self, *error: Any) -> bool | None:
        return self._inner.__exit__(*error)

    def __del__(self) -> None:
        if not self._entered:
            message = (
                f"replay.{self._call}() did nothing, since it acts only in a `with` block: write "
                f"`with replay.{self._call}(loop, path):` and run the loop inside it"
            )
            warnings.warn_explicit(message, RecordingWarning, *self._where)
