"""Fit a saved state to a function that has been edited since."""

import json
from functools import lru_cache
from types import FunctionType
from typing import Any

from evenframe.saving.resume.alignment import place_today
from evenframe.saving.resume.state import (
    STAR_ARGUMENTS,
    STAR_KEYWORDS,
    CannotResume,
    ResumePlan,
    Shape,
    Statement,
)


@lru_cache(maxsize=64)
def parsed(text: str) -> Shape | None:
    """Return the shape in a save, or `None` for format 1, which has no statements."""
    if not text.startswith("["):
        return None
    shape = Shape(*json.loads(text))
    return shape._replace(statements=[Statement(*one) for one in shape.statements])


def fitted(
    function: FunctionType, plan: ResumePlan, shape: str, wait: int, saved: dict[str, Any]
) -> tuple[int, dict[str, Any]]:
    """Return today's number of the saved wait, and the locals to go on with."""
    try:
        moved = _moved(plan, shape, wait)
        if isinstance(moved, str):
            raise CannotResume(moved)
        wait, hidden, added = moved
        names = {name: hidden.get(name, name) for name in plan.stops[wait].names}
        values = {name: saved[old] for name, old in names.items() if old in saved}
        obvious = {**plan.constants, **_defaults(function)}
        values = {name: obvious[name] for name in added if name in obvious} | values
        unset = added.difference(values)
        missing = plan.needs(wait, unset) if wait else set(plan.stops[0].names).difference(values)
        if missing:
            raise CannotResume(
                f"it needs {', '.join(f'`{name}`' for name in sorted(missing))}, which it did not "
                "have then. Make that a parameter with a default, or set it after the wait"
            )
    except CannotResume as error:
        code = function.__code__
        raise CannotResume(
            f"{code.co_qualname}() ({code.co_filename}, line {code.co_firstlineno}) cannot go on "
            f"from where it was saved: {error}"
        ) from None
    return wait, values


@lru_cache(maxsize=1024)  # a thousand guards stand at the same few waits
def _moved(
    plan: ResumePlan, shape: str, wait: int
) -> tuple[int, dict[str, str], frozenset[str]] | str:
    """Return today's wait, each hidden local's old name, and the new locals. Or say why not."""
    if len(shape) > 4 * len(plan.shape) + 50_000:  # a stranger's could take very long to line up
        return "most of it is gone"
    old, new = parsed(shape), parsed(plan.shape)
    assert new is not None
    if old is None:
        fingerprint, *names = shape.split()
        if wait and fingerprint != plan.fingerprint:
            return "its waits have changed since"
        return wait, {}, frozenset(new.locals).difference(names)
    if not wait:
        return 0, {}, frozenset(new.locals).difference(old.locals)

    then, old_hidden = old.waits[wait - 1]
    now = place_today(_keys(shape), _keys(plan.shape), then)
    if now is None or not _waits_of(new, now):
        return "the statement where it waits is gone, or changed with its neighbours"
    old_waits, new_waits = _waits_of(old, then), _waits_of(new, now)
    before, after = old.statements[then], new.statements[now]
    edited = before.checksum != after.checksum and (before.form != after.form or old_waits[1:])
    if edited or len(old_waits) != len(new_waits):
        return "the statement where it waits has changed in more than its arguments"
    wait = new_waits[old_waits.index(wait)]
    hidden = new.waits[wait - 1][1]
    lacking = hidden.keys() - old_hidden.keys()
    if all(block.kind != "finally" for block in _blocks(new, now)):
        # A `finally` that has gained a wait notes how its `try` ended, which it has not yet.
        lacking = {role for role in lacking if not role.startswith(("why", "what"))}
    if lacking or not _in_same_blocks(old, then, new, now):
        return "the statement where it waits is in other blocks"
    added = frozenset(
        name
        for name, first in new.locals.items()
        if name not in old.locals or (old.locals[name] >= then and first < now)
    )
    return wait, {name: old_hidden.get(role, "") for role, name in hidden.items()}, added


def _waits_of(shape: Shape, place: int) -> list[int]:
    return [number for number, (at, _) in enumerate(shape.waits, 1) if at == place]


def _blocks(shape: Shape, place: int) -> list[Statement]:
    """Return the headers of the blocks round a statement, the innermost first."""
    blocks: list[Statement] = []
    while (place := shape.statements[place].parent) >= 0:
        blocks.append(shape.statements[place])
        if len(blocks) > 200:  # twice what Python can indent
            raise ValueError("a block is inside itself")
    return blocks


@lru_cache(maxsize=64)
def _keys(text: str) -> list[str]:
    """The same checksum in another kind of block is another statement."""
    shape = parsed(text)
    assert shape is not None
    return [
        " ".join([statement.checksum, *(block.kind for block in _blocks(shape, place))])
        for place, statement in enumerate(shape.statements)
    ]


def _in_same_blocks(old: Shape, then: int, new: Shape, now: int) -> bool:
    """A block's header may be edited, but may not be one that another block has or had."""
    before, after = _blocks(old, then), _blocks(new, now)
    kept = {one.checksum for one in old.statements} & {one.checksum for one in new.statements}
    return [one.kind for one in before] == [one.kind for one in after] and all(
        a.checksum == b.checksum or kept.isdisjoint((a.checksum, b.checksum))
        for a, b in zip(before, after, strict=True)
    )


def _defaults(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults.update(function.__kwdefaults__ or {})
    rest = iter(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    if code.co_flags & STAR_ARGUMENTS:
        defaults[next(rest)] = ()
    if code.co_flags & STAR_KEYWORDS:
        defaults[next(rest)] = {}
    return defaults
