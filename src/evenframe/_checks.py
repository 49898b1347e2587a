"""Checks of public arguments. Each error names the argument, its value and the fix."""

import math
import numbers
import reprlib
from collections.abc import Collection
from fractions import Fraction
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

LARGEST = 10**15
"""No number may be larger, nor a positive one smaller than its inverse, so none overflows."""

_SMALLEST = Fraction(1, LARGEST)

_STAR_ARGS = 0x04  # flags of a code object; `inspect` has them too, but is slow to import
_GENERATOR = 0x20
_SUSPENDS = _GENERATOR | 0x80 | 0x200  # or a coroutine, or an async generator


def complaint(name: str, value: object, wanted: str, hint: str = "") -> str:
    """Word the error for a bad argument."""
    text = f"{name} must be {wanted}, not {reprlib.repr(value)}"
    return f"{text}: {hint}" if hint else text


@lru_cache(maxsize=256)
def meant(value: float) -> Fraction:
    """Return the number that the author of a float meant: 7/100 for 0.07, 1/144 for `1 / 144`."""
    simple = Fraction(value).limit_denominator(10**6)
    if abs(float(simple) - value) <= abs(value) * 1e-15:
        return simple
    return Fraction(repr(value))


def number(name: str, value: Any, *, least: float | None = None, hint: str = "") -> Fraction:
    """Return a finite real number exactly, as its author meant it."""
    wanted = "a finite number" if least is None else f"a finite number of at least {least}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(complaint(name, value, wanted, hint))
    if isinstance(value, numbers.Rational):
        exact = Fraction(int(value.numerator), int(value.denominator))
    elif math.isfinite(value):
        exact = meant(float(value))
    else:
        raise ValueError(complaint(name, value, wanted, hint))
    if least is not None and exact < least:
        raise ValueError(complaint(name, value, wanted, hint))
    if abs(exact) > LARGEST:
        raise ValueError(complaint(name, value, "at most 1e15 in size", hint))
    return exact


def positive(name: str, value: Any, *, hint: str = "") -> Fraction:
    """Return a finite number above zero exactly."""
    exact = number(name, value, hint=hint)
    if exact < _SMALLEST:
        raise ValueError(complaint(name, value, "above 0" if exact <= 0 else "over 1e-15", hint))
    return exact


def duration_ns(name: str, seconds: Any) -> int:
    """Return zero or more seconds as whole nanoseconds."""
    if type(seconds) is float and 0 <= seconds <= 1:  # exact enough, and a pass cannot spare more
        return round(seconds * 10**9)
    return round(number(name, seconds, least=0) * 10**9)


def whole(name: str, value: Any, *, least: int = 0, most: int = LARGEST, hint: str = "") -> int:
    """Return an integer from `least` to `most`."""
    if type(value) is not int and (
        isinstance(value, bool) or not isinstance(value, numbers.Integral)
    ):
        raise TypeError(complaint(name, value, "a whole number", hint))
    count = int(value)
    if count < least:
        raise ValueError(complaint(name, value, f"at least {least}", hint))
    if count > most:
        raise ValueError(complaint(name, value, f"at most {most}", hint))
    return count


def flag(name: str, value: object) -> bool:
    """Return `True` or `False`. Anything else is refused, since `"no"` would count as true."""
    if not isinstance(value, bool) and type(value).__name__ not in ("bool", "bool_"):  # NumPy's
        raise TypeError(complaint(name, value, "True or False"))
    return bool(value)


def text(name: str, value: object) -> str:
    """Return a string that is not empty."""
    if not isinstance(value, str):
        raise TypeError(complaint(name, value, "a string"))
    if not value:
        raise ValueError(complaint(name, value, "a string that is not empty"))
    return value


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Return one of some strings."""
    if isinstance(value, str) and value in options:
        return value
    kind = ValueError if isinstance(value, str) else TypeError
    raise kind(complaint(name, value, "one of " + ", ".join(map(repr, options))))


def function(name: str, value: object, *, optional: bool = False) -> None:
    """Refuse what cannot be called."""
    if not callable(value) and not (optional and value is None):
        raise TypeError(complaint(name, value, "a function", "pass it without calling it"))


def name_of(fn: object) -> str:
    """Return a readable name for a callback."""
    plain = fn.__func__ if type(fn) is MethodType else fn
    if type(plain) is FunctionType:  # the usual case, since every task and job that ends asks
        name = plain.__qualname__
        return name.rpartition("<locals>.")[2] if "<" in name else name
    while isinstance(fn, partial):
        fn = fn.func
    return str(getattr(fn, "__qualname__", type(fn).__qualname__)).rpartition("<locals>.")[2]


def check_callback(fn: object, *given: str) -> None:
    """Refuse a Python function that cannot take the named arguments, or whose body would not run.

    It reads the code object alone, since a game may add many thousands of tasks in one tick.
    """
    plain, count = (fn.__func__, len(given) + 1) if type(fn) is MethodType else (fn, len(given))
    if type(plain) is not FunctionType:
        if type(plain) is partial:  # which brings arguments of its own
            check_callback(plain.func)
        return
    code = plain.__code__
    if code.co_flags & _SUSPENDS:
        name = name_of(fn)
        if code.co_flags & _GENERATOR:
            cause, fix = "has a yield in it", f"start it as a job, with loop.jobs.spawn({name})"
        else:
            cause, fix = "is async", f"write it with def, or run it as a script: start({name})"
        raise TypeError(f"{name}() {cause}, so a call would not run its body: {fix}")
    if code.co_argcount < count and given and not code.co_flags & _STAR_ARGS:
        name, words = name_of(fn), ", ".join(given)
        raise TypeError(
            f"{name}() would be called with {words}, and has too few parameters: "
            f"add what is missing, or pass `lambda {words}: ...`"
        )


def check_handler(on_error: object) -> None:
    """Refuse an `on_error` that would hide the errors that it is there to take."""
    function("on_error", on_error, optional=True)
    check_callback(on_error, "error")


def executor(value: object) -> None:
    """Refuse what is neither `None` nor like a `concurrent.futures.Executor`."""
    if value is None:
        return
    is_dask_client = hasattr(value, "get_executor")  # its futures are of another kind
    if is_dask_client or isinstance(value, type) or not hasattr(value, "submit"):
        hint = "pass " + ("client.get_executor()" if is_dask_client else "ThreadPoolExecutor()")
        raise TypeError(complaint("executor", value, "a concurrent.futures executor", hint))
