"""All the code in the game's modules, and finding a lambda in it again after a patch."""

import dis
import gc
import linecache
import os
import sys
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial, partialmethod
from types import CodeType, FunctionType, MethodType
from typing import Any, cast

from evenframe.saving._game_modules import MAIN, frames, stored_name
from evenframe.saving.graph.batch import grouped
from evenframe.saving.graph.code import CachedFunction, class_dict, class_name, code_name
from evenframe.saving.resume.alignment import place_today
from evenframe.saving.resume.state import plan_of

_LITERALS = (type(None), bool, int, float, complex, str, bytes)
_PYTHON = "{}.{}".format(*sys.version_info)  # whose bytecode the checksums are of
_FUNCTION = 1  # a flag of code that the body of a module or a class lacks


class Sources:
    """Lambdas and local functions have no name of their own: several may share a full name.

    So a file holds a checksum of each line round them, and loading lines those up with today's.
    """

    def __init__(self) -> None:
        self._modules: dict[int, dict[str, list[CodeType]]] = {}

    def all(self, namespace: dict[str, Any]) -> Iterator[CodeType]:
        """Yield each piece of code in a module, as it was written."""
        return (code for codes in self._by_name(namespace).values() for code in codes)

    def holders(self, namespace: dict[str, Any], name: str) -> list[CodeType]:
        """Return the code in which functions of some full name are written."""
        outer = name.rpartition(".")[0].removesuffix(".<locals>")
        return self._by_name(namespace).get(outer or "<module>", [])

    def describe(self, code: CodeType, namespace: dict[str, Any]) -> str:
        """Return what tells some code from its namesakes: the `marks` of the save format."""
        name, code = code_name(code), _as_written(code)
        # At a prompt, nothing is left of the lines that made the lambdas.
        namesakes = self._namesakes(namespace, name, thorough=not self.holders(namespace, name))
        same = [other for other in namesakes if _is_same(other, code)]
        code = same[0] if same else code
        namesakes = sorted({*namesakes, code}, key=_position)
        words = []
        for level, mark in enumerate(_marks(code)):
            alike = [other for other in namesakes if _marks(other)[level] == mark]
            words.append(f"{mark:08x}/{alike.index(code)}/{len(alike)}")
        lines, codes = zip(*_outline(self.holders(namespace, name), namesakes), strict=True)
        return " ".join([*words, _PYTHON, _parameters(code), str(codes.index(code)), *lines])

    def find(self, namespace: dict[str, Any], name: str, marks: str) -> CodeType | None:
        """Return the code that was described, or what a patch has made of it."""
        for thorough in (False, True):
            namesakes = self._namesakes(namespace, name, thorough=thorough)
            if found := _choose(namesakes, self.holders(namespace, name), marks.split(" ")):
                return found
        return None

    def _namesakes(self, namespace: dict[str, Any], name: str, *, thorough: bool) -> list[CodeType]:
        found = self._by_name(namespace)
        if thorough and "searched" not in found:
            found["searched"] = []
            _add(found, _hidden(namespace))
        return [code for code in found.get(name, []) if code.co_flags & _FUNCTION]

    def _by_name(self, namespace: dict[str, Any]) -> dict[str, list[CodeType]]:
        if id(namespace) not in self._modules:
            found = self._modules[id(namespace)] = {}
            _add(found, _reachable(namespace))
            # The file may have been edited since it was loaded, so what runs comes first.
            running = {name for name in found if not name.endswith(">")}
            _add(found, _top_level(namespace), running)
        return self._modules[id(namespace)]


def _choose(
    namesakes: list[CodeType], holders: list[CodeType], words: list[str]
) -> CodeType | None:
    marks, (python, parameters, place, *old) = words[:3], words[3:] or ("", "", "")
    namesakes = [code for code in namesakes if parameters in ("", _parameters(code))]
    if len(namesakes) == 1 and not namesakes[0].co_name.endswith(">"):
        return namesakes[0]
    if python == _PYTHON and namesakes:
        new, codes = zip(*_outline(holders, namesakes), strict=True)
        at = place_today(old, new, int(place)) if len(old) < 4 * len(new) + 100 else None
        if at is not None and codes[at] is not None:
            return cast(CodeType, codes[at])
    # Code that does exactly the same is as good. Another Python's bytecode differs, but not its
    # names and constants. Format 1 has no lines, and there equal names alone must do.
    for level, word in enumerate(marks[: {_PYTHON: 1, "": 3}.get(python, 2)]):
        mark, rank, count = word.split("/")
        alike = [code for code in namesakes if _marks(code)[level] == int(mark, 16)]
        if len(alike) == int(count) or (alike and not level):
            return alike[min(int(rank), len(alike) - 1)]
    return None


def _outline(holders: list[CodeType], namesakes: list[CodeType]) -> list[tuple[str, Any]]:
    """Return a checksum for each namesake with its line, and for the lines next to those."""
    lines = {line: words for holder in holders for line, words in _lines(holder).items()}
    entries: list[tuple[str, Any]] = []
    by_line = grouped(namesakes, [code.co_firstlineno for code in namesakes])
    for line in sorted({*lines, *by_line}):
        here = by_line.get(line, [])
        checksum = zlib.crc32(ascii(lines.get(line)).encode())
        entries += [(f"{checksum ^ _marks(c)[0]:x}", c) for c in here] or [(f"{checksum:x}", None)]
    near = {at + step for at, (_, code) in enumerate(entries) if code for step in (-1, 0, 1)}
    return [entry for at, entry in enumerate(entries) if at in near]


@lru_cache(maxsize=1024)
def _lines(code: CodeType) -> dict[int, list[str]]:
    """Return the names and constants on each line."""
    lines: dict[int, list[str]] = {}
    for step in dis.get_instructions(code):
        line, op = step.positions and step.positions.lineno, step.opname
        if line and op.startswith(("LOAD", "STORE")) and step.argval is not None:
            lines.setdefault(line, []).append(_literal(step.argval))
    return lines


def _literal(value: Any) -> str:
    if type(value) in (tuple, frozenset):
        return repr(sorted(map(_literal, value)) if type(value) is frozenset else value)
    return repr(value) if type(value) in _LITERALS else ""


def _parameters(code: CodeType) -> str:
    """Saved defaults go by position, so they fit only the same parameters."""
    return f"({','.join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])})"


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


def _add(found: dict[str, list[CodeType]], outermost: Iterable[CodeType], but: Any = ()) -> None:
    """File some code and all inside it by name, leaving out the names in `but`."""
    codes = list(map(_as_written, outermost))
    for code in codes:
        name = code_name(code)
        namesakes = found.setdefault(name, [])
        if name not in but and not any(_is_same(other, code) for other in namesakes):
            codes += [const for const in code.co_consts if type(const) is CodeType]
            namesakes.append(code)
            namesakes.sort(key=_position)


def _as_written(code: CodeType) -> CodeType:
    plan = plan_of(code)
    return code if plan is None else plan.original


def _is_same(a: CodeType, b: CodeType) -> bool:
    return _position(a) == _position(b) and (a.co_name != "<lambda>" or _marks(a) == _marks(b))


@lru_cache(maxsize=4096)
def _position(code: CodeType) -> tuple[int, int]:
    if code.co_name != "<lambda>":
        return code.co_firstlineno, 0
    return code.co_firstlineno, max(place[3] or 0 for place in code.co_positions())


def _top_level(namespace: dict[str, Any]) -> list[CodeType]:
    """Return the code of a module's top level. Python throws it away once it has run."""
    file = namespace.get("__file__")
    if type(file) is not str or file.startswith("<"):
        return []
    for frame in frames():
        if frame.f_globals is namespace and frame.f_code.co_name == "<module>":
            return [frame.f_code]
    name, changed = namespace.get("__name__"), os.path.exists(file) and os.path.getmtime(file)
    return _read(None if name == MAIN else namespace.get("__loader__"), name, file, changed)


@lru_cache(maxsize=1024)
def _read(loader: Any, module: str, file: str, changed: float) -> list[CodeType]:
    with suppress(ImportError, OSError, SyntaxError, ValueError):
        if hasattr(loader, "get_code"):  # a frozen game's has it too
            return list(filter(None, [loader.get_code(module)]))
        linecache.checkcache(file)
        if text := "".join(linecache.getlines(file)):
            with warnings.catch_warnings(action="ignore"):  # Python gave them the first time
                return [compile(text, file, "exec", dont_inherit=True)]
    return []


def _reachable(namespace: dict[str, Any]) -> Iterator[CodeType]:
    """Yield the code of the functions and methods in a module, and of those that are running."""
    running = (frame.f_code for frame in frames() if frame.f_globals is namespace)
    yield from (code for code in running if code.co_flags & _FUNCTION)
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
