"""The rule that gives each class its kind, and which kind each name in a file stands for.

A class has one kind, for files, snapshots and forks alike. If that kind is `shared`, snapshots and
forks hold the very same objects. A class that no line of `_choose` knows is refused.
"""

import struct
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import partial
from itertools import accumulate
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
)
from typing import Any

from evenframe.saving import libraries
from evenframe.saving._errors import SaveError
from evenframe.saving._game_modules import is_evenframe
from evenframe.saving._trust import find_class, is_listed, library_class, require_class
from evenframe.saving.graph.batch import GONE, Batch, Context, Kind, Refused, Unsavable, Use
from evenframe.saving.graph.code import CachedFunction, class_dict, class_name, defined
from evenframe.saving.kinds import callables, containers, registry, standard, waiting
from evenframe.saving.kinds.instances import OBJECT, Instances, Reduced, reducer
from evenframe.saving.kinds.records import OWN, RecordKind
from evenframe.saving.libraries import numpy

_MOST_CHOSEN = 2048  # classes that are remembered, since a game may make new ones for ever
_POINTER = struct.calcsize("P")
_MANAGED_DICT = 1 << 4  # among the flags of a class
_UNKNOWN = Unsavable(
    "tell saving.register() how, name it in assets=, or leave it out with __getstate__"
)


def _own_methods(cls: type) -> dict[str, str] | None:
    for base in cls.__mro__:
        if base in OWN:
            return getattr(OWN[base], "methods", {})
    return None


class _CachedFunction(Kind):
    """A function under `functools.cache`. One in a module is named, as any function there is."""

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        for inner in (cached.__wrapped__ for cached in objects):
            if type(inner) is not FunctionType or "<" in inner.__qualname__:
                raise Refused("is a cache round a method or a local function: cache in a dict")
        in_file = context.use is Use.FILE
        return callables.NAMED_FUNCTION.read(cls, objects, context) if in_file else ()


_METHODS = callables.Methods(_own_methods)
_CODE: dict[type, Kind] = {
    **waiting.KINDS,
    FunctionType: callables.FUNCTION,
    CachedFunction: _CachedFunction(),
    MethodType: _METHODS,
    BuiltinFunctionType: _METHODS,
    MethodWrapperType: _METHODS,
    CellType: callables.CELL,
    partial: callables.PARTIAL,
    callables.Source: callables.CODE,
    object: callables.MARKER,
}
_NAMED = (callables.CLASS, callables.NAMED_FUNCTION, callables.CODE, callables.MARKER)
for _kind in _NAMED:
    _kind.shared = True
registry.EXACTLY.update(_CODE | containers.EXACTLY | standard.EXACTLY)
registry.BASES.update(containers.BASES | standard.BASES)
registry.FAMILIES.update({type: callables.CLASS, Enum: standard.MEMBER})


class Catalog:
    """The kinds for one walk or one file."""

    def __init__(self, context: Context) -> None:
        libraries.load()
        self.context = context
        self._kinds: dict[type, Kind | None] = {}
        self._by_name: dict[str, tuple[Kind, type | None]] = {}

    def kind_of(self, cls: type) -> Kind | None:
        """Return the kind of a class, or `None` if its objects stay as they are."""
        if cls not in self._kinds:
            try:
                self._kinds[cls] = self._for_this_use(cls, self._remembered(cls))
            except Refused as error:
                self._kinds[cls] = Unsavable(str(error), whole=True)
        return self._kinds[cls]

    def _for_this_use(self, cls: type, kind: Kind) -> Kind | None:
        use = self.context.use
        if use is not Use.FILE and kind.shared:
            return None
        if use is Use.FILE and kind.has_class and library_class(*class_name(cls)) is not cls:
            require_class(cls, self.context.game, "is a")
        if use is not Use.SNAPSHOT and isinstance(kind, Instances) and reducer(cls):
            return Reduced(cls)  # which says how to make a new object, and a snapshot makes none
        return kind

    def _remembered(self, cls: type) -> Kind:
        """A session takes a snapshot on every tick. The size changes if a class gains a method."""
        size, chosen = len(class_dict(cls)), registry.CHOSEN
        if cls in OWN:
            return OWN[cls]
        if cls not in chosen or chosen[cls][0] != size:
            if len(chosen) > _MOST_CHOSEN:
                chosen.clear()
            chosen[cls] = size, self._choose(cls)
        return chosen[cls][1]

    def _choose(self, cls: type) -> Kind:
        if cls in registry.EXACTLY:
            return registry.EXACTLY[cls]
        kind = registry.BASES.get(cls)
        if kind is not None and not kind.has_class and cls is not BaseException:
            return kind
        for base in cls.__mro__:
            if (kind := _family_of(base)) is not None:
                return self._unless_own(cls, base) if kind is registry.SHARED else kind
        for base in cls.__mro__[:-1]:
            kind = OWN.get(base) or registry.BASES.get(base)
            if kind is not None and (base not in OWN or isinstance(kind, RecordKind)):
                return Instances(cls, kind)
            if is_evenframe(class_name(base)[0]):  # a loop, a session or the like
                if issubclass(cls, BaseException):
                    continue
                return self._unless_own(cls, base)
            if isinstance(registry.EXACTLY.get(base), registry.Registered):
                raise Refused(f"is a {cls.__name__}: register it, as {base.__name__} is")
            if _is_written_in_c(base) and not is_listed(base):
                return _UNKNOWN
        # The copy of a library's handle would free what the original still uses.
        finalizer = defined(cls, "__del__")[0]
        if finalizer is not None and not self.context.game.owns(class_name(finalizer)[0]):
            raise Refused(_UNKNOWN.words(cls))
        return Instances(cls, OBJECT)

    def _unless_own(self, cls: type, base: type) -> Kind:
        """To share an object of the game's own subclass would lose its attributes in silence."""
        if cls is not base and self.context.game.owns(class_name(cls)[0]):
            words = f"is a {cls.__name__}, a subclass of {'.'.join(class_name(base))}"
            raise Refused(f"{words}, which cannot be saved: {registry.SHARED.advice}")
        return registry.SHARED

    def named(self, name: str, class_names: tuple[str, str] | None) -> tuple[Kind, Any]:
        """Return the kind and the class of a batch in a file."""
        if not self._by_name:
            self._by_name = {kind.name: (kind, cls) for kind, cls in self._all()}
        if name not in self._by_name:
            if name.startswith("pygame "):
                needed = "evenframe.hosts.pygame" if name == "pygame controls" else "pygame"
                raise SaveError(f"it holds a {name:.60}: import {needed} before loading")
            raise SaveError(f"it holds a {name!r:.60}, which only a newer evenframe knows")
        kind, cls = self._by_name[name]
        if class_names is None:
            if kind.has_class or kind is OBJECT:
                raise ValueError(f"a {name} has no class")
            return kind, cls
        cls = library_class(*class_names) or find_class(*class_names, self.context)
        if cls is GONE:
            return kind, GONE
        now = self.kind_of(cls)
        if now is not None and now.name == "registered" and kind is OBJECT:
            require_class(cls, self.context.game, "is a")
            now = Instances(cls, OBJECT)  # as it was saved, before it was registered
        if now is None or now.name != name or not now.has_class:
            what = f"is no longer a kind of {name}"
            return kind, self.context.lose("class", ".".join(class_names), what)
        return now, cls

    def _all(self) -> Iterator[tuple[Kind, type | None]]:
        for table in (registry.BASES, registry.EXACTLY, OWN):
            yield from ((kind, cls) for cls, kind in table.items() if kind.name)
        others = (OBJECT, Reduced(object), registry.Registered(id, None, None), standard.MEMBER)
        for kind in (*others, *_NAMED, callables.BOUND, _METHODS, *numpy.KINDS):
            yield kind, None


def _family_of(cls: type) -> Kind | None:
    module, name = class_name(cls)
    packages = list(accumulate(module.split("."), "{}.{}".format))
    keys = (cls, f"{module}.{name}", *reversed(packages))
    return next((registry.FAMILIES[key] for key in keys if key in registry.FAMILIES), None)


def _is_written_in_c(cls: type) -> bool:
    """Whether a class adds more to the objects of its base than slots and a dict explain."""
    base: Any = cls.__base__
    members = class_dict(cls)
    if base is not object and type(members.get("__new__")) is BuiltinFunctionType:
        return True  # such as `time.struct_time`, which its base cannot make
    slots = sum(type(one) is MemberDescriptorType for one in members.values())
    own_dict = cls.__dictoffset__ and not base.__dictoffset__ and not cls.__flags__ & _MANAGED_DICT
    own_weak_list = cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    pointers = (slots if "__slots__" in members else 0) + bool(own_dict) + own_weak_list
    return bool(cls.__basicsize__ > base.__basicsize__ + _POINTER * pointers)
