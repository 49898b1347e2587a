"""Fit a saved state to a function that has been edited since."""

from types import FunctionType
from typing import Any

from evenframe.saving.resume.state import STAR_ARGUMENTS, STAR_KEYWORDS, CannotResume, Plan


def fitted(
    function: FunctionType, plan: Plan, shape: str, wait: int, saved: dict[str, Any]
) -> dict[str, Any]:
    """The saved locals, with a value for each added one that has an obvious value."""
    code = function.__code__
    where = f"{code.co_qualname}() ({code.co_filename}, line {code.co_firstlineno})"
    old_waits, *old_names = shape.split()
    waits, *names = plan.shape.split()
    if wait and old_waits != waits:
        raise CannotResume(
            f"{where} cannot go on from where it was saved: its waits have changed since. To keep "
            "such saves working, keep the function as it was and give the changed one another name"
        )
    added = frozenset(names).difference(old_names)
    obvious = {**plan.constants, **_defaults(function)}
    values = {**saved, **{name: obvious[name] for name in added if name in obvious}}
    unset = added.difference(values)
    missing = plan.needs(wait, unset) if wait else set(plan.stops[0].names).difference(values)
    if missing:
        listed = ", ".join(f"`{name}`" for name in sorted(missing))
        raise CannotResume(
            f"{where} cannot go on from where it was saved: it needs {listed}, which it did not "
            "have then. Make that a parameter with a default, or set it after the wait"
        )
    return values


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
