"""What the game's bytecode says of its functions: which are used as values, and which count.

It needs no source, so it works in a frozen game.
"""

import dis
import itertools
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakSet

from evenframe.saving import libraries
from evenframe.saving._errors import SaveError
from evenframe.saving._game_modules import Game, stored_name
from evenframe.saving.graph.code import class_dict, code_name, defined, unwrapped
from evenframe.saving.graph.sources import Sources
from evenframe.saving.resume.state import COROUTINE, GENERATOR, LAZY, plan_of

Dotted = tuple[str, ...]
"""A name as code spells it, such as `("units", "Guard", "heal")`."""

_LOCAL, _RESULT = "<local>", "<result>"  # what begins a dotted name that begins with no global
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_LOCAL_LOADS = ("LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
# These decorators hand a function to nobody.
_PLAIN = ("staticmethod", "classmethod", "cache", "lru_cache", "contextmanager")


class _Uses(NamedTuple):
    """The dotted names in one piece of code."""

    values: set[Dotted]
    called: set[Dotted]
    counted: dict[Dotted, int]  # each with the line that adds to it
    decorated: set[str]  # the functions that it defines and passes to a decorator


@lru_cache(maxsize=4096)
def _uses(code: CodeType) -> _Uses:
    steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    # What is called begins at the very line and column where its call begins.
    calls = {one.positions[::2] for one in steps if one.positions and one.opname in _CALLS}
    uses = _Uses(set(), set(), {}, set())
    read: dict[dis.Positions, Dotted] = {}
    by_line: dict[int, set[Dotted]] = {}
    sums = {one.positions.lineno for one in steps if one.positions and one.opname == "BINARY_OP"}
    name: Dotted = ()
    for step, following in itertools.pairwise(steps):
        at, op, word = step.positions or dis.Positions(), step.opname, step.argval
        line = at.lineno or 0
        if op in ("STORE_GLOBAL", "STORE_ATTR"):  # `a.b += 1` stores where it has read
            stored = (word,) if op == "STORE_GLOBAL" else read.get(at, (*name, word))
            if line in sums and stored in by_line.get(line, ()):
                by_type = stored[0] == _RESULT and ("type",) in by_line[line]
                uses.counted[(_LOCAL, "__class__", word) if by_type else stored] = line
        elif type(word) is CodeType:
            above = (by_line.get(at, set()) for at in range(word.co_firstlineno, line))
            if any(one[-1] not in _PLAIN for names in above for one in names):
                uses.decorated.add(code_name(word))
        if op in ("LOAD_GLOBAL", "LOAD_NAME"):
            name = (word,)
        elif op in _ATTRIBUTE_LOADS:
            name = (*(name or (_RESULT,)), word)
        elif op.startswith(_LOCAL_LOADS):
            *others, last = word if type(word) is tuple else (word,)  # Python 3.13 joins two
            uses.values.update((_LOCAL, other) for other in others)
            name = (_LOCAL, last)
        elif op != "COPY":
            name = ()
        if name and following.opname not in (*_ATTRIBUTE_LOADS, "COPY"):
            (uses.called if at[::2] in calls else uses.values).add(name)
            by_line.setdefault(line, set()).add(name)
            read[at] = name
    return uses


def _resolve(namespace: dict[str, Any], name: Dotted) -> Any:
    """Follow a dotted name through modules and classes. It reads only dictionaries."""
    found: Any = namespace.get(name[0])
    for step in name[1:]:
        if issubclass(type(found), ModuleType):
            found = object.__getattribute__(found, "__dict__").get(step)
        else:
            found = defined(found, step)[1] if issubclass(type(found), type) else None
    return found


# A stranger's file may name only what the game itself could have put into a save.

_values: WeakSet[Any] = WeakSet()  # the answers so far; a game saves the same ones again and again


def is_value(fn: Any, sources: Sources, game: Game) -> bool:
    """Whether the game does more with one of its named functions than to call it."""
    if fn not in _values:
        inner = [one for one in unwrapped(fn) if type(one) is FunctionType][-1]
        if not is_value_code(inner.__code__, inner.__globals__, sources, game, fn):
            return False
        _values.add(fn)
    return True


def is_value_code(
    code: CodeType, namespace: dict[str, Any], sources: Sources, game: Game, fn: Any = None
) -> bool:
    """The same for the code of any function. `fn` is the function, if it has a name."""
    name, word = code_name(code), code.co_name
    if word.startswith("<") or plan_of(code) is not None:
        return word == "<lambda>" or not word.startswith("<")
    holders = sources.holders(namespace, name)
    if not holders or any(name in _uses(holder).decorated for holder in holders):
        return True  # with no holder it was typed at a prompt, where no code is kept to tell
    if name.endswith(f"<locals>.{word}"):  # a save also holds variables of closures and scripts
        return any(
            (_LOCAL, word) in _uses(holder).values
            or word in holder.co_cellvars
            or holder.co_flags & (GENERATOR | COROUTINE)
            for holder in holders
        )
    fn = fn or namespace.get(name)
    modules = (other for _, other in game.modules() if other is not namespace)
    for module in itertools.chain([namespace], modules):
        words = {word, *(alias for alias, value in list(module.items()) if value is fn)}
        for user in sources.all(module):
            for used in () if words.isdisjoint(user.co_names) else _uses(user).values:
                # Whose attribute a method is, and what a function imports, shows only as it runs.
                imported = used[0] == _LOCAL and (
                    used[1] in user.co_names or used[1] in sys.modules
                )
                lazy = type(module.get(used[0])) is LAZY
                if used[-1] == word and (name != word or imported or lazy):
                    return True
                if fn is not None and _resolve(module, used) is fn:
                    return True
    return False


# No save holds a global or a class attribute, so a count in one would go on from another number.

_checked: dict[int, object] = {}  # the code and the classes that do not count, by their ids


def refuse_counters(things: Iterable[Any]) -> None:
    """Raise if one of some classes and functions counts, or a function that it calls by name."""
    waiting = [one for one in things if id(getattr(one, "__code__", one)) not in _checked]
    if not waiting:
        return
    game, seen = Game(), {}
    for thing in waiting:
        key = thing.__code__ if type(thing) is FunctionType else thing
        if id(key) in seen or id(key) in _checked:
            continue
        seen[id(key)] = key
        if issubclass(type(thing), type):
            waiting += [fn for base in thing.__mro__ for fn in _functions(class_dict(base))]
        elif game.owns(module := thing.__globals__.get("__name__")) and not _is_supported(module):
            waiting += _check(thing.__code__, thing.__globals__)
    _checked.update(seen)


def _is_supported(module: Any) -> bool:
    """A library with a file in `libraries` has its counters looked after there, also if allowed."""
    return module.partition(".")[0] in libraries.FILES


def _functions(members: Any) -> Iterator[FunctionType]:
    for member in members.values():
        inner = member.__func__ if type(member) in (staticmethod, classmethod) else member
        for part in (inner.fget, inner.fset) if type(inner) is property else (inner,):
            yield from (fn for fn in unwrapped(part) if type(fn) is FunctionType)


def _check(code: CodeType, namespace: dict[str, Any]) -> Iterator[FunctionType]:
    """Raise if some code counts. Yield the functions that it calls."""
    plan = plan_of(code)
    code = code if plan is None else plan.original
    uses = _uses(code)
    counted = dict(uses.counted)
    for name in uses.values if ("next",) in uses.called else ():
        if type(_resolve(namespace, name)) is itertools.count:
            lines = (one.positions for one in dis.get_instructions(code) if one.argval == name[-1])
            counted[name] = next(at.lineno or 0 for at in lines if at)
    for name, line in counted.items():
        shared = issubclass(type(_resolve(namespace, name[:-1] or name)), type | ModuleType)
        if len(name) == 1 or shared or name[-2] == "__class__" or name[:-1] == (_LOCAL, "cls"):
            raise SaveError(
                f"{stored_name(namespace.get('__name__'))}.{code_name(code)} ({code.co_filename}, "
                f"line {line}) counts in `{name[-1]}`, but no save or snapshot holds a global "
                "variable or a class attribute: keep the number in the world"
            )
    for name in uses.called:
        callee = _resolve(namespace, name)
        if issubclass(type(callee), type):
            yield from _functions({n: defined(callee, n)[1] for n in ("__init__", "__post_init__")})
        else:
            yield from _functions({name: callee})
    for inner in code.co_consts:
        if type(inner) is CodeType:
            yield from _check(inner, namespace)
