"""The Python side of a script: its function, its coroutine, and the mistakes made with them."""

import os
from collections.abc import Callable, Coroutine
from functools import partial
from types import CoroutineType
from typing import Any, Protocol

from evenframe import _checks as checks
from evenframe._checks import name_of

_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200  # flags of a code object
_ON_TICKS = (
    "a script runs on ticks, not on asyncio: await script.wait(seconds=...), script.until(...), "
    "a job, a timer or another script"
)


class Thawable(Protocol):
    """A copy of a script's coroutine, as it stood at one wait."""

    def refill(self) -> None:
        """Put back what the lists, dicts and sets in its variables held."""

    def thaw(self) -> Coroutine[Any, Any, Any]:
        """Return a new coroutine that stands at that wait."""


class Freezer(Protocol):
    """Copies coroutines, which Python cannot. Whoever starts a journal gives it one."""

    def check_resumable(self, coroutine: object, name: str) -> None:
        """Refuse a script that cannot be copied."""

    def frame_of(self, script: Any) -> object:
        """Return the data of a script that waits, or raise if it cannot be copied there."""

    def checkpoint(self, script: Any) -> Thawable:
        """Copy a script that is about to take a step."""

    def abandon(self, coroutine: Any) -> None:
        """Drop a coroutine whose steps are undone, and run none of its code."""


def _flags(fn: Any) -> int:
    """Return the code flags of what a call of `fn` comes to, through partials and decorators."""
    for _ in range(100):
        flags: int = getattr(getattr(fn, "__code__", None), "co_flags", 0)
        if flags & _COROUTINE:
            break
        if isinstance(fn, partial):
            fn = fn.func
        elif hasattr(fn, "__wrapped__"):
            fn = fn.__wrapped__
        elif not flags and hasattr(type(fn).__call__, "__code__"):
            fn = type(fn).__call__
        else:
            break
    return flags


def check_function(fn: object) -> None:
    """Refuse what is no `async def`, before any of it runs."""
    name = name_of(fn)
    if isinstance(fn, CoroutineType):
        fn.close()  # or Python would also warn that it was never awaited
        raise TypeError(
            "start() takes the function and its arguments: "
            f"write start({name}, a, b), not start({name}(a, b))"
        )
    if not callable(fn):
        hint = "write start(patrol, guard), where patrol is an async def"
        raise TypeError(checks.complaint("fn", fn, "an async def function", hint))
    flags = _flags(fn)
    if flags & _COROUTINE:
        return
    if flags & (_GENERATOR | _ASYNC_GENERATOR):
        fix = (
            "has a yield in it: write it with async def, and wait with `await script.wait(...)`; "
            f"or, if it is long work, start it as a job with loop.jobs.spawn({name})"
        )
    elif name == "<lambda>":
        fix = "is a lambda: write start(patrol, guard), not start(lambda: patrol(guard))"
    else:
        fix = f"is a plain function: write `async def {name}`, or call it later with once()"
    raise TypeError(f"a script is an async def, and {name}() {fix}")


def call(fn: Callable[..., Any], args: tuple[Any, ...]) -> Coroutine[Any, Any, Any]:
    """Make a script's coroutine."""
    coroutine = fn(*args)
    if not isinstance(coroutine, Coroutine):
        wanted = "what an async def returns"
        raise TypeError(checks.complaint(f"the result of {name_of(fn)}()", coroutine, wanted))
    return coroutine


def foreign_wait(yielded: Any) -> TypeError:
    """Word the error for awaiting what belongs to an event loop."""
    if getattr(yielded, "_asyncio_future_blocking", False):
        yielded._asyncio_future_blocking = False  # as asyncio would, so that others can await it
    what = "something of asyncio's" if yielded is None else f"a {type(yielded).__name__}"
    return TypeError(f"this script awaited {what}, but {_ON_TICKS}")


def explained(error: Exception) -> Exception:
    """Replace the complaint of asyncio or Trio that it is not running with one that teaches."""
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    module = "" if trace is None else str(trace.tb_frame.f_globals.get("__name__"))
    inside = module.partition(".")[0] in ("asyncio", "trio")
    # Python 3.11 has some of asyncio find `None` where it looks for its loop.
    lost = inside and type(error) in (RuntimeError, AttributeError)
    if not (lost or (type(error) is RuntimeError and error.args == ("no running event loop",))):
        return error
    better = TypeError(f"this script used an event loop, but {_ON_TICKS}")
    better.__cause__ = error
    return better


def is_running(coroutine: object) -> bool:
    """Whether its code is on the stack."""
    return bool(getattr(coroutine, "cr_running", False))


def close(coroutine: Coroutine[Any, Any, Any]) -> None:
    """End a coroutine where it waits."""
    for attempt in range(100):  # each `finally` that awaits is cut short in its turn
        try:
            coroutine.throw(GeneratorExit())
        except (GeneratorExit, StopIteration):
            if not attempt:
                return
            break
    raise RuntimeError(
        "a script awaited after it was cancelled, but its `finally` cannot wait: "
        "leave that part to a timer, with once()"
    )


def place(coroutine: object) -> str:
    """Return the file and line of the innermost await in the game's own code."""
    found = ""
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        found = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        coroutine = getattr(coroutine, "cr_await", None)
    return found
