"""Which kind each class has, and which kind each name in a file stands for."""

import sys
import weakref
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache, partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from evenframe.saving._errors import SaveError
from evenframe.saving._game_modules import Game, is_evenframe
from evenframe.saving._trust import find_class, is_listed, outside, require_class
from evenframe.saving.graph.batch import GONE, Context, Kind, Refused, Unsavable, Use
from evenframe.saving.graph.code import CachedFunction, class_dict, class_name, defined
from evenframe.saving.kinds import arrays, callables, containers, standard, waiting
from evenframe.saving.kinds.instances import OBJECT, Instances, Reduced, own_method
from evenframe.saving.kinds.records import OWN, Record
from evenframe.saving.libraries import pygame as shapes

_BASES = {**containers.BASES, **standard.BASES}
_CHANGING: dict[type, Kind] = {
    **waiting.KINDS,
    **containers.WEAK,
    **standard.CHANGING,
    FunctionType: callables.FUNCTION,
    CellType: callables.CELL,
    partial: callables.PARTIAL,
}
_CONSTANT: dict[type, Kind] = {
    **standard.CONSTANT,
    CachedFunction: callables.NAMED_FUNCTION,
    callables.Source: callables.CODE,
}

_LOOKING: tuple[type, ...] = (
    *weakref.ProxyTypes,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
)

# What these packages make belongs to the machine, so a copy in memory shares it.
_MACHINE = frozenset({
    "_thread", "threading", "concurrent", "multiprocessing", "subprocess", "asyncio", "selectors",
    "socket", "_socket", "ssl", "io", "_io", "tempfile", "logging", "sqlite3", "ctypes", "_ctypes",
    "tkinter", "re", "weakref", "pyglet",
})  # fmt: skip


def _own_methods(cls: type) -> dict[str, str] | None:
    for base in cls.__mro__:
        if base in OWN:
            return getattr(OWN[base], "methods", {})
    return None


_METHODS = callables.Methods(_own_methods)


class Catalog:
    """The kinds for one walk or one file."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._kinds: dict[type, Kind | None] = {}
        self._by_name: dict[str, tuple[Kind, type | None]] = {}

    def kind_of(self, cls: type) -> Kind | None:
        """Return the kind of a class, or `None` if its objects stay as they are."""
        if cls not in self._kinds:
            use, size = self.context.use, len(class_dict(cls))
            in_file = use is Use.FILE
            try:
                self._kinds[cls] = self._choose(cls) if in_file else _in_memory(use, cls, size)
            except Refused as error:
                self._kinds[cls] = Unsavable(str(error))
        return self._kinds[cls]

    def named(self, name: str, class_names: tuple[str, str] | None) -> tuple[Kind, Any]:
        """Return the kind and the class of a batch in a file."""
        if not self._by_name:
            self._by_name = {kind.name: (kind, cls) for kind, cls in self._all()}
        if name not in self._by_name:
            if name == "pygame controls":
                raise SaveError("it holds a Controls: import evenframe.hosts.pygame before loading")
            raise SaveError(f"it holds a {name!r:.60}, which only a newer evenframe knows")
        kind, cls = self._by_name[name]
        if class_names is None:
            if kind.has_class or kind is OBJECT:
                raise ValueError(f"a {name} has no class")
            return kind, cls
        cls = find_class(*class_names, self.context)
        if cls is GONE:
            return kind, GONE
        now = self.kind_of(cls)
        if now is None or now.name != name or not now.has_class:
            return kind, self.context.lose(
                "class", ".".join(class_names), f"is no longer a kind of {name}"
            )
        return now, cls

    def _all(self) -> Iterator[tuple[Kind, type | None]]:
        for table in (_BASES, _CHANGING, _CONSTANT, OWN):
            yield from ((kind, cls) for cls, kind in table.items())
        others = (OBJECT, Reduced(object), callables.CLASS, callables.BOUND, callables.MEMBER)
        for kind in (*others, callables.MARKER, _METHODS, *arrays.KINDS, *shapes.KINDS):
            yield kind, None

    def _choose(self, cls: type) -> Kind | None:
        in_file = self.context.use is Use.FILE
        top = class_name(cls)[0].partition(".")[0]
        kind = OWN.get(cls) or _CHANGING.get(cls)
        if kind is None and cls is not BaseException:
            kind = _BASES.get(cls)
        if kind is not None:
            return kind if in_file or not kind.shared else None
        if cls in (MethodType, BuiltinFunctionType):
            return _METHODS
        if cls in _CONSTANT or issubclass(cls, type):
            return _CONSTANT.get(cls, callables.CLASS) if in_file else None
        if top == "numpy" and (kind := arrays.kind_of(cls)):
            return kind if in_file or kind not in (arrays.SCALAR, arrays.DTYPE) else None
        if top in ("pygame", "evenframe") and (kind := shapes.kind_of(cls)):
            return kind
        if cls is object and in_file:
            return callables.MARKER
        if cls in _LOOKING and self.context.use is Use.FORK:
            raise Refused(f"is a {cls.__name__}, which would look at the original: hold the object")
        base = self._base_of(cls)
        if in_file:
            require_class(cls, self.context.game, "is a")
        elif cls in (object, CodeType) or issubclass(cls, ModuleType):
            return None
        elif (machines := _machine_base(cls, base)) is not None:
            if Game().owns(class_name(cls)[0]):  # to share it would lose its state in silence
                raise Refused(outside(f"is a {cls.__name__}, a subclass of", *class_name(machines)))
            return None
        if issubclass(cls, Enum):
            return callables.MEMBER if in_file else None
        reduces = own_method(cls, "__reduce__") or own_method(cls, "__reduce_ex__")
        if base is not None and (not reduces or self.context.use is Use.SNAPSHOT):
            return Instances(cls, base)
        if in_file and not reduces:
            raise Refused(outside("is a", *class_name(cls)))
        if defined(cls, "__next__")[0] is not None and top in sys.stdlib_module_names:
            raise Refused(f"is a running {cls.__name__}, which cannot be copied: use a list")
        return Reduced(cls)

    def _base_of(self, cls: type) -> Kind | None:
        """Return the kind of what a class's objects hold beside attributes, if that is known."""
        for base in cls.__mro__[:-1]:
            kind = OWN.get(base)
            if isinstance(kind, Record):
                return kind
            kind = _BASES.get(base) or shapes.kind_of(base)
            if kind is not None:
                return kind
            ours = is_evenframe(class_name(base)[0])
            if ours or (_is_written_in_c(base) and not is_listed(base)):
                return None
        return OBJECT


@lru_cache(maxsize=512)
def _in_memory(use: Use, cls: type, size: int) -> Kind | None:
    """A session takes a snapshot on every tick. `size` changes if the class gains a method."""
    return Catalog(Context(use))._choose(cls)


def _machine_base(cls: type, base: Kind | None) -> type | None:
    if isinstance(base, Record) or issubclass(cls, BaseException):
        return None
    if class_name(cls)[0] == "typing":  # such as List[int]; a class that is only Generic is not
        return cls
    modules = ((one, class_name(one)[0]) for one in cls.__mro__)
    return next((c for c, m in modules if is_evenframe(m) or m.partition(".")[0] in _MACHINE), None)


def _is_written_in_c(cls: type) -> bool:
    heap_type = cls.__flags__ & 1 << 9
    new = class_dict(cls).get("__new__")
    return cls.__basicsize__ > object.__basicsize__ and (not heap_type or type(new) is type(len))
