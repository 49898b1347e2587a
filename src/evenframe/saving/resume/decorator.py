"""The decorator itself."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from evenframe.saving.resume.state import (
    ASYNC_GENERATOR,
    COROUTINE,
    GENERATOR,
    NotResumable,
    plan_of,
)

Function = TypeVar("Function", bound=Callable[..., Any])


def resumable(fn: Function) -> Function:
    """Let a script or a generator job be saved while it waits, and go on from there when loaded.

    Put it above an `async def` or a generator function, and above each helper that it awaits or
    delegates to with `yield from`. The function runs as before. What is saved is the place where
    it waits and its local variables.

    It reads the function's source, changes the function in place and returns it. It may stand
    above or below other decorators that use `functools.wraps`.

    After a load, a `for` loop that waits continues in the same list, dict or deque, and sees later
    changes to it. In a set or an `OrderedDict`, it takes the items that were left at the save.

    >>> @resumable
    ... def count_down(n):
    ...     while n:
    ...         yield n
    ...         n -= 1
    >>> list(count_down(3))
    [3, 2, 1]

    Raises:
        TypeError: If the function has a form that cannot be resumed, or no source. The message
            gives the file, the line and the fix.
    """
    from evenframe.saving.resume.build import rewritten  # loads `ast`, which most games never need

    layers: list[Any] = []
    layer: Any = fn
    while layer is not None and not any(layer is seen for seen in layers):
        layers.append(layer)
        layer = getattr(layer, "__wrapped__", None) or getattr(layer, "__func__", None)
    functions = [layer for layer in layers if isinstance(layer, FunctionType)]
    if not functions:
        raise NotResumable(
            f"@resumable takes a function, not {type(fn).__name__}: write it on the line above "
            "`async def` or `def`, with no brackets"
        )
    waiting = [f for f in functions if f.__code__.co_flags & (GENERATOR | COROUTINE)]
    if not waiting:
        code = functions[-1].__code__
        fix = (
            "is an async generator, which cannot be resumed. Make it a plain generator, and do "
            "the awaiting in the loop that uses it"
            if code.co_flags & ASYNC_GENERATOR
            else "has no wait to go on from. @resumable is for an `async def`, or a function with "
            "`yield`. If another decorator hides one, put @resumable below that decorator"
        )
        raise NotResumable(
            f"{code.co_filename}, line {code.co_firstlineno}: {code.co_qualname}() {fix}."
        )
    changes = [(f, rewritten(f)) for f in waiting if plan_of(f.__code__) is None]
    for function, code in changes:
        function.__code__ = code
    return fn
