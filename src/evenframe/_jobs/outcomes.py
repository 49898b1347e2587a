"""What a job on an executor returned or raised, as a recording holds it."""

import sys
from contextlib import suppress
from typing import Any

from evenframe._codec import classes, values
from evenframe._jobs.work import Outcome

MOST_BYTES = 2**20
"""Of one outcome. A larger one is not stored, and its job runs again in a replay."""


def pack(result: Any, error: Exception | None) -> bytes | None:
    """Return `(result,)`, or an error's classes, text, arguments and attributes, if they fit."""
    choices: list[tuple[Any, ...]] = [(result,)]
    if error is not None:
        names, text = [classes.name_of(cls) for cls in type(error).__mro__], str(error)[:10_000]
        plain = {name: value for name, value in vars(error).items() if _fits(value)}
        choices = [(names, text, error.args, plain), (names, text, (text,), {})]
    return next(filter(None, map(_fits, choices)), None)


def _fits(value: object) -> bytes | None:
    try:
        return values.encode(value, most_bytes=MOST_BYTES)
    except (TypeError, ValueError):
        return None


def unpack(data: bytes) -> Outcome:
    """Return the outcome that `pack` was given. Raises `ValueError`, and never imports."""
    match values.Decoder(most_bytes=MOST_BYTES).decode(data):
        case (result,):
            return result, None
        case (list(names), str(text), tuple(args), dict(attributes)) if names:
            return None, _error(list(map(str, names)), text, args, attributes)
    raise ValueError("it is neither a result nor an error")


def _error(names: list[str], text: str, args: tuple[Any, ...], attributes: dict[Any, Any]) -> Any:
    known = {classes.name_of(cls): cls for cls in classes.loaded() if issubclass(cls, Exception)}
    cls: Any = next((known[name] for name in names if name in known), Exception)
    with suppress(Exception):
        error = cls.__new__(cls, *args)  # with no `__init__`, whose parameters could be any
        error.args = args
        vars(error).update(attributes)
        if classes.name_of(cls) == names[0] and str(error) == text:
            return error
    # Its library is not loaded, or its text came from something that was not stored.
    base = cls if cls.__new__ is Exception.__new__ or cls.__module__ == "builtins" else Exception
    stand_in: Any = type(names[0].rpartition(":")[2], (base,), {"__str__": lambda self: text})
    error = stand_in.__new__(stand_in, *args)
    vars(error).update(attributes)
    return error


def holds_others_objects(box: list[Any]) -> bool:
    """Whether a thread's result, alone in a box, holds a dataclass that something else holds too.

    That may be the game's own, such as a tile of the map, and a stored copy must not replace it.
    """
    found = _records_in(box)
    found[0] = [object(), 0]  # held by nothing else, to show what this function adds to a count
    others: dict[int, int] = {
        key: sys.getrefcount(entry[0]) - entry[1] for key, entry in found.items()
    }
    return max(others.values()) > others[0]


def _records_in(box: list[Any]) -> dict[int, list[Any]]:
    """Return each dataclass in a result, and how many references to it the result has."""
    found: dict[int, list[Any]] = {}
    seen, waiting = set(), list(box)
    while waiting:
        value = waiting.pop()
        if classes.is_record(type(value)):
            found.setdefault(id(value), [value, 0])[1] += 1
            parts: Any = classes.attributes(value).values()
        elif isinstance(value, dict):
            parts = [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset):
            parts = value
        else:
            continue
        if id(value) not in seen:
            seen.add(id(value))
            waiting += parts
    return found
