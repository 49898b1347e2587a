"""What bytecode says of the game's functions: which names they call, pass, change and compare.

It needs no source, so it works in a frozen game.
"""

import dis
import itertools
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakSet

from evenframe.saving._game_modules import Game
from evenframe.saving.graph.code import code_name, defined, unwrapped
from evenframe.saving.graph.sources import Sources
from evenframe.saving.resume.state import COROUTINE, GENERATOR, LAZY, plan_of

Dotted = tuple[str, ...]
"""A name as code spells it, such as `("units", "Guard", "heal")`."""

LOCAL, _RESULT = "<local>", "<result>"  # what begins a dotted name that begins with no global
CLASS = "<class>"  # in `joined`, it stands for `self`, `self.__class__` and `type(self)`
_SELF = (LOCAL, "self")
_ITS_CLASS = (_SELF, (*_SELF, "__class__"), (_RESULT,))
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_LOCAL_LOADS = ("LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD")
_NUMBER_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_OPERANDS = ("LOAD_", "BUILD_TUPLE", "BUILD_LIST", "BUILD_SET")  # as in `tile in (WALL, DOOR)`
_COMPARISONS = {"IS_OP": "is", "CONTAINS_OP": "in", "COMPARE_OP": "=="}
# These decorators hand a function to nobody.
_PLAIN = ("staticmethod", "classmethod", "cache", "lru_cache", "contextmanager")


class _Uses(NamedTuple):
    """The dotted names in one piece of code."""

    values: set[Dotted]
    called: set[Dotted]
    counted: dict[Dotted, int]  # each with the line that adds to it
    joined: dict[Dotted, int]  # each with the line that puts `self` into it
    compared: set[tuple[Dotted, str, int]]  # the names in capitals, with the operator and the line
    decorated: set[str]  # the functions that it defines and passes to a decorator


@lru_cache(maxsize=4096)
def uses_of(code: CodeType) -> _Uses:
    steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    # What is called begins at the very line and column where its call begins.
    calls = {one.positions[::2] for one in steps if one.positions and one.opname in _CALLS}
    uses = _Uses(set(), set(), {}, {}, set(), set())
    read: dict[dis.Positions, Dotted] = {}
    by_line: dict[int, set[Dotted]] = {}
    in_order: list[tuple[Dotted, int]] = []
    sums = {one.positions.lineno for one in steps if one.positions and one.opname == "BINARY_OP"}
    additions = {  # the lines with `+ 1`
        step.positions.lineno
        for number, step in itertools.pairwise(steps)
        if step.positions and step.argrepr in ("+", "-")
        if number.opname in _NUMBER_LOADS and number.argval == 1
    }
    name: Dotted = ()
    for step, following in itertools.pairwise(steps):
        at, op, word = step.positions or dis.Positions(), step.opname, step.argval
        line = at.lineno or 0
        if op in ("STORE_GLOBAL", "STORE_ATTR"):  # `a.b += 1` stores where it has read
            stored = (word,) if op == "STORE_GLOBAL" else read.get(at, (*name, word))
            in_two_lines = line in additions and stored in read.values()  # `id = n`, `n = id + 1`
            if in_two_lines or (line in sums and stored in by_line.get(line, ())):
                by_type = stored[0] == _RESULT and ("type",) in by_line.get(line, ())
                uses.counted[(LOCAL, "__class__", word) if by_type else stored] = line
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
            uses.values.update((LOCAL, other) for other in others)
            in_order += [((LOCAL, other), line) for other in others]
            name = (LOCAL, last)
        elif op != "COPY":
            name = ()
        if name and following.opname not in (*_ATTRIBUTE_LOADS, "COPY"):
            (uses.called if at[::2] in calls else uses.values).add(name)
            by_line.setdefault(line, set()).add(name)
            read[at] = name
            in_order += [(name, line)] if following.opname != "STORE_ATTR" else []
    for name, line in _joined(steps, in_order):
        uses.joined[(CLASS, name[-1]) if name[:-1] in _ITS_CLASS else name] = line
    uses.compared.update(_compared(steps, read))
    return uses


def _joined(
    steps: list[dis.Instruction], in_order: list[tuple[Dotted, int]]
) -> Iterator[tuple[Dotted, int]]:
    """Yield `units` for `units.append(self)`, `units.add(self)` and `units[key] = self`."""
    stores = {
        one.positions.lineno for one in steps if one.positions and one.opname == "STORE_SUBSCR"
    }
    for (first, before), (second, line) in itertools.pairwise(in_order):
        if second == _SELF and first[1:] and first[-1] in ("append", "add"):
            yield first[:-1], before
        elif first == _SELF and before == line and line in stores:
            yield second, line  # the value is loaded before the dict


def _compared(
    steps: list[dis.Instruction], read: dict[dis.Positions, Dotted]
) -> Iterator[tuple[Dotted, str, int]]:
    """Yield the names in capitals that are loaded just before a comparison, and lie inside it."""
    operands = []
    for step in steps:
        at = step.positions or dis.Positions()
        begins = at.lineno or 0, at.col_offset or 0
        if step.opname.startswith(_OPERANDS):
            operands += [(read[at], begins)] if at in read and read[at][-1].isupper() else []
            continue
        for name, place in operands if step.opname in _COMPARISONS else ():
            if place >= begins:
                yield name, _COMPARISONS[step.opname], place[0]
        operands = []


def resolve(namespace: dict[str, Any], name: Dotted) -> Any:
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
    if not holders or any(name in uses_of(holder).decorated for holder in holders):
        return True  # with no holder it was typed at a prompt, where no code is kept to tell
    if name.endswith(f"<locals>.{word}"):  # a save also holds variables of closures and scripts
        return any(
            (LOCAL, word) in uses_of(holder).values
            or word in holder.co_cellvars
            or holder.co_flags & (GENERATOR | COROUTINE)
            for holder in holders
        )
    fn = fn or namespace.get(name)
    modules = (other for _, other in game.modules() if other is not namespace)
    for module in itertools.chain([namespace], modules):
        words = {word, *(alias for alias, value in list(module.items()) if value is fn)}
        for user in sources.all(module):
            for used in () if words.isdisjoint(user.co_names) else uses_of(user).values:
                # Whose attribute a method is, and what a function imports, shows only as it runs.
                imported = used[0] == LOCAL and (used[1] in user.co_names or used[1] in sys.modules)
                lazy = type(module.get(used[0])) is LAZY
                if used[-1] == word and (name != word or imported or lazy):
                    return True
                if fn is not None and resolve(module, used) is fn:
                    return True
    return False
