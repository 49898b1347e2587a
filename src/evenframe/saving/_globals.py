"""Refusing saved code that would go wrong, since no save holds a global or a class attribute.

Saved code is the functions in a graph, the methods of its objects, and all that those call by name.
"""

import dis
import itertools
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from evenframe.saving import libraries
from evenframe.saving._errors import SaveError
from evenframe.saving._game_modules import Game, stored_name
from evenframe.saving._uses import CLASS, LOCAL, Dotted, resolve, uses_of
from evenframe.saving.graph.batch import Batch, Context, Use
from evenframe.saving.graph.code import class_dict, code_name, defined, unwrapped
from evenframe.saving.resume.state import plan_of


class _Comparison(NamedTuple):
    """Such as `tile is WALL`, which is false for a copy of that object."""

    namespace: dict[str, Any]
    name: Dotted
    operator: str
    place: str


class _Registry(NamedTuple):
    """Such as the list in `Enemy.all.append(self)`, which would keep the old game's objects."""

    namespace: dict[str, Any]
    name: Dotted
    place: str


# By the id of a class or of some code, which the value keeps alive. None of these counts.
_checked: dict[int, tuple[object, list[_Comparison | _Registry]]] = {}


def check_saved_code(batches: list[Batch], context: Context) -> None:
    """Raise if it counts or lists its objects in a global, or compares with a copied constant."""
    instances = [batch for batch in batches if batch.kind.has_class]
    for thing in [*(one.cls for one in instances), *context.notes.get("functions", {}).values()]:
        key = thing.__code__ if type(thing) is FunctionType else thing
        if id(key) not in _checked:
            _checked[id(key)] = key, list(_risks_in(thing, context.game))
        for risk in _checked[id(key)][1]:
            if isinstance(risk, _Registry):
                _refuse_unsaved(risk, batches)
            elif context.use is not Use.SNAPSHOT:
                _refuse_copy(risk, instances)


def _risks_in(thing: Any, game: Game) -> Iterator[_Comparison | _Registry]:
    """Go through a class or a function, and all that it calls. Raise if any of that counts."""
    functions = [thing]
    if issubclass(type(thing), type):
        functions = [fn for base in thing.__mro__ for fn in _functions(*class_dict(base).values())]
    waiting = [(fn.__code__, fn.__globals__) for fn in functions]
    seen = set()
    for code, namespace in waiting:  # which grows
        module = stored_name(namespace.get("__name__"))
        # A library with a file in `libraries` has its globals looked after there, also if allowed.
        if id(code) in seen or not game.owns(module) or module.split(".")[0] in libraries.FILES:
            continue
        seen.add(id(code))
        code = plan.original if (plan := plan_of(code)) else code
        place = f"{module}.{code_name(code)} ({code.co_filename}, line "
        for name, line in _counters(code, namespace):
            raise SaveError(
                f"{place}{line}) counts in `{name[-1]}`, but no save or snapshot holds a global "
                "variable or a class attribute: keep the number in the world"
            )
        for name, operator, line in sorted(uses_of(code).compared):
            yield _Comparison(namespace, name, operator, f"{place}{line})")
        for name, line in uses_of(code).joined.items():
            scope = {CLASS: thing} if name[0] == CLASS else namespace
            yield _Registry(scope, name, f"{place}{line})")
        waiting += [(fn.__code__, fn.__globals__) for fn in _callees(code, namespace)]
        waiting += [(inner, namespace) for inner in code.co_consts if type(inner) is CodeType]


def _functions(*members: Any) -> Iterator[FunctionType]:
    for member in members:
        inner = member.__func__ if type(member) in (staticmethod, classmethod) else member
        for part in (inner.fget, inner.fset) if type(inner) is property else (inner,):
            yield from (fn for fn in unwrapped(part) if type(fn) is FunctionType)


def _callees(code: CodeType, namespace: dict[str, Any]) -> Iterator[FunctionType]:
    for name in uses_of(code).called:
        callee = resolve(namespace, name)
        if issubclass(type(callee), type):
            yield from _functions(*(defined(callee, n)[1] for n in ("__init__", "__post_init__")))
        else:
            yield from _functions(callee)


def _counters(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[Dotted, int]]:
    """Yield the globals and class attributes in which some code counts, each with the line."""
    uses = uses_of(code)
    counted = dict(uses.counted)
    for name in uses.values if ("next",) in uses.called else ():
        if type(resolve(namespace, name)) is itertools.count:
            lines = (one.positions for one in dis.get_instructions(code) if one.argval == name[-1])
            counted[name] = next(at.lineno or 0 for at in lines if at)
    for name, line in counted.items():
        shared = issubclass(type(resolve(namespace, name[:-1] or name)), type | ModuleType)
        if len(name) == 1 or shared or name[-2] == "__class__" or name[:-1] == (LOCAL, "cls"):
            yield name, line


def _refuse_unsaved(registry: _Registry, batches: list[Batch]) -> None:
    members = resolve(registry.namespace, registry.name)
    if not issubclass(type(members), Collection):
        return
    cls, attribute = registry.namespace.get(CLASS), f".{registry.name[-1]}"
    if any(batch.cls is cls and attribute in batch.columns for batch in batches):
        return  # the class's is only a default, and the objects have their own
    saved = (batch.objects for batch in batches if batch.cls is type(members))
    if id(members) not in map(id, itertools.chain.from_iterable(saved)):
        raise SaveError(
            f"{registry.place} puts `self` into `{registry.name[-1]}`, but no save or snapshot "
            f"holds a global variable or a class attribute: keep that {type(members).__name__} in "
            "the world. If such objects never change, name each of them in assets="
        )


def _refuse_copy(comparison: _Comparison, instances: list[Batch]) -> None:
    namespace, name, operator, place = comparison
    constant = resolve(namespace, name)
    several = operator == "in" and type(constant) in (tuple, list, set, frozenset, dict)
    members = constant if several else [constant]
    classes = set(map(type, members))
    if operator != "is":  # a copy equals the original, if its class says when two are equal
        classes = {cls for cls in classes if defined(cls, "__eq__")[0] is object}
    for batch in instances:
        copied = batch.cls in classes and not batch.kind.shared
        if copied and not set(map(id, members)).isdisjoint(map(id, batch.objects)):
            raise SaveError(
                f"{place} compares with `{name[-1]}`, but a save or a fork would hold a copy of "
                f"that {batch.cls.__name__}: name the object in assets=, or make it a member of an "
                "Enum. If the game sets that variable after loading, spell it in small letters"
            )
