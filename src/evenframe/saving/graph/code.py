"""Finding the game's classes, functions and lambdas by name, without running or importing any.

Only dictionaries are read, since an attribute can run code. What is found must have been defined
under that very name in that very module, so a name that the module has imported leads nowhere.
"""

import gc
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import _lru_cache_wrapper, cached_property, lru_cache, partial, partialmethod
from types import CodeType, FunctionType, MethodType
from typing import Any

from evenframe._codec.classes import loaded
from evenframe.saving._game_modules import Game, frames, stored_name
from evenframe.saving.resume.state import plan_of

_DEEPEST = 32  # dots in a name, or decorators on a function
_COMPREHENSION = re.compile(r"<(list|set|dict)comp>\.")  # in names until Python 3.12
_LITERALS = (type(None), bool, int, float, complex, str, bytes)

CachedFunction = _lru_cache_wrapper


def class_dict(cls: type) -> Any:
    """Return what a class itself defines, whatever its metaclass says."""
    return type.__dict__["__dict__"].__get__(cls)


def class_name(cls: type) -> tuple[str, str]:
    """Return the module and the name of a class, whatever its metaclass says."""
    module = class_dict(cls).get("__module__")
    if type(module) is not str:
        module = type.__dict__["__module__"].__get__(cls)
    return stored_name(module), type.__dict__["__qualname__"].__get__(cls)


def defined(cls: type, name: str) -> tuple[type | None, Any]:
    """Return the first class among a class and its bases that has a name, and what it is there."""
    for base in cls.__mro__:
        if name in (members := class_dict(base)):
            return base, members[name]
    return None, None


def look_up(namespace: dict[str, Any], path: str) -> Any:
    """Return what a dotted name leads to through classes alone, or `None`."""
    first, *rest = path.split(".", _DEEPEST)
    found: Any = namespace.get(first)
    owner = first
    for step in rest:
        if not issubclass(type(found), type):
            return None
        members = class_dict(found)
        found, owner = members.get(step, members.get(f"_{owner.lstrip('_')}{step}")), step
    return found.__func__ if type(found) in (staticmethod, classmethod) else found


def _unwrapped(fn: Any) -> Iterator[Any]:
    for _ in range(_DEEPEST):
        if type(fn) is not FunctionType and type(fn) is not CachedFunction:
            return
        yield fn
        fn = fn.__dict__.get("__wrapped__")


def is_games(fn: Any, game: Game) -> bool:
    """Whether the game has written a function, which a library's decorator may have wrapped."""
    return any(
        type(inner) is FunctionType and game.owns(inner.__globals__.get("__name__"))
        for inner in _unwrapped(fn)
    )


def all_classes() -> dict[tuple[str, str], type]:
    """Return every class by its name. Of those that share one, it is the newest."""
    return {class_name(cls): cls for cls in (object, *loaded())}


def code_name(code: CodeType) -> str:
    """Return the full name of some code, alike on every Python."""
    return _COMPREHENSION.sub("", code.co_qualname)


def _literal(value: Any) -> str:
    if type(value) in (tuple, frozenset):
        return repr(sorted(map(_literal, value)) if type(value) is frozenset else value)
    return repr(value) if type(value) in _LITERALS else ""


@lru_cache(maxsize=4096)
def _marks(code: CodeType) -> tuple[int, int, int]:
    """Return checksums of what code does, of its constants and names, and of its names alone."""
    inner = [_marks(const) for const in code.co_consts if type(const) is CodeType]
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    names = zlib.crc32(ascii((arguments, code.co_freevars, sorted(code.co_names))).encode())
    literals = sorted(filter(None, (_literal(c) for c in code.co_consts if c is not None)))
    constants = zlib.crc32(ascii(literals).encode(), names)
    order = ascii((code.co_names, list(map(_literal, code.co_consts)), inner)).encode()
    return zlib.crc32(code.co_code + order, constants), constants, names


class Sources:
    """The code inside the game's modules that has no name of its own: lambdas and local functions.

    Several may share a full name. They are told apart by what they hold and not by their lines, so
    a patch may move them, or add others before them.
    """

    def __init__(self) -> None:
        self._found: dict[int, dict[str, list[CodeType]]] = {}
        self._searched: set[int] = set()

    def describe(self, code: CodeType, namespace: dict[str, Any]) -> str:
        """Return what tells some code from its namesakes: three times "checksum/place/count"."""
        namesakes = self._namesakes(namespace, code_name(code), thorough=False)
        if is_rewritten(code):  # its holder has it as it was written
            code = next((old for old in namesakes if _position(old) == _position(code)), code)
        if code not in namesakes:
            namesakes = sorted({*namesakes, code}, key=_position)
        words = []
        for level, mark in enumerate(_marks(code)):
            alike = [other for other in namesakes if _marks(other)[level] == mark]
            words.append(f"{mark:08x}/{alike.index(code)}/{len(alike)}")
        return " ".join(words)

    def find(self, namespace: dict[str, Any], name: str, marks: str) -> CodeType | None:
        """Return the code that was described, or what a patch has made of it."""
        words = [word.split("/") for word in marks.split(" ")]
        wanted = [(int(mark, 16), int(place), int(count)) for mark, place, count in words]
        for thorough in (False, True):
            namesakes = self._namesakes(namespace, name, thorough=thorough)
            for level, (mark, place, count) in enumerate(wanted):
                alike = [code for code in namesakes if _marks(code)[level] == mark]
                if len(alike) == count and 0 <= place < count:
                    return alike[place]
                if alike and not level:  # they all do the same
                    return alike[0]
            if len(namesakes) == 1 and not name.endswith(">"):
                return namesakes[0]
        return None

    def _namesakes(self, namespace: dict[str, Any], name: str, *, thorough: bool) -> list[CodeType]:
        key = id(namespace)
        if key not in self._found:
            self._found[key] = {}
            self._add(key, _reachable(namespace))
        # The code of a module's top level is thrown away once it has run.
        thorough = thorough or name not in self._found[key]
        if thorough and key not in self._searched:
            self._searched.add(key)
            self._add(key, _hidden(namespace))
        return self._found[key].get(name, [])

    def _add(self, key: int, outermost: Iterator[CodeType]) -> None:
        found, codes = self._found[key], list(outermost)
        seen: set[int] = set()
        for code in codes:
            if id(code) not in seen:
                seen.add(id(code))
                codes += [const for const in code.co_consts if type(const) is CodeType]
                namesakes = found.setdefault(code_name(code), [])
                if not any(_is_same(other, code) for other in namesakes):
                    namesakes.append(code)
                    namesakes.sort(key=_position)


def is_rewritten(code: CodeType) -> bool:
    """Whether `@resumable` has made some code."""
    return plan_of(code) is not None


def _is_same(a: CodeType, b: CodeType) -> bool:
    return _position(a) == _position(b) and (a.co_name != "<lambda>" or _marks(a) == _marks(b))


@lru_cache(maxsize=4096)
def _position(code: CodeType) -> tuple[int, int]:
    if code.co_name != "<lambda>":
        return code.co_firstlineno, 0
    return code.co_firstlineno, max(place[3] or 0 for place in code.co_positions())


def _reachable(namespace: dict[str, Any]) -> Iterator[CodeType]:
    """Yield the code of a module that is running, and of the functions and classes in it."""
    yield from (frame.f_code for frame in frames() if frame.f_globals is namespace)
    module = stored_name(namespace.get("__name__"))
    values, seen = list(namespace.values()), set()
    for value in values:
        if id(value) in seen:
            continue
        seen.add(id(value))
        cls = type(value)
        if cls is FunctionType and value.__globals__ is namespace:
            yield value.__code__
        if cls is FunctionType:
            values.append(value.__dict__.get("__wrapped__"))
            for cell in value.__closure__ or ():  # under a decorator that does not say so
                with suppress(ValueError):
                    values.append(cell.cell_contents)
        elif cls is CachedFunction:
            values.append(value.__dict__.get("__wrapped__"))
        elif cls in (staticmethod, classmethod, MethodType):
            values.append(value.__func__)
        elif cls in (partial, partialmethod, cached_property):
            values.append(value.func)
        elif cls is property:
            values += [value.fget, value.fset, value.fdel]
        elif issubclass(cls, type) and class_name(value)[0] == module:
            values += class_dict(value).values()


def _hidden(namespace: dict[str, Any]) -> Iterator[CodeType]:
    """Yield the code of a module's functions wherever they are kept. This is slow."""
    for holder in gc.get_referrers(namespace):
        if type(holder) is FunctionType and holder.__globals__ is namespace:
            yield holder.__code__
