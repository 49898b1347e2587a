"""The fixed list of classes and functions outside the game that a file may name."""

import sys
from types import FunctionType
from typing import Any

from evenframe.saving import libraries
from evenframe.saving._errors import SaveError
from evenframe.saving._game_modules import MAIN, Game, is_evenframe, stored_name
from evenframe.saving.graph.batch import Context, Refused, Use
from evenframe.saving.graph.code import all_classes, class_name, defined, look_up
from evenframe.saving.kinds import registry
from evenframe.saving.kinds.containers import fields_of

_CLASSES = {
    "builtins": "object bool int float complex str bytes bytearray tuple list dict set frozenset",
    "collections": "deque OrderedDict defaultdict Counter ChainMap UserDict UserList",
    "evenframe.script": "Cancelled",
    "types": "SimpleNamespace",
    "fractions": "Fraction",
    "decimal": "Decimal",
    "random": "Random",
}
_LISTED = {(module, name) for module, names in _CLASSES.items() for name in names.split()}

# Their classes add methods to a game's class, and no state.
_MIXINS = ("abc", "collections.abc", "enum", "numbers", "typing", "_random")

_FUNCTIONS = {
    "math": "sin cos tan asin acos atan atan2 sqrt cbrt exp log hypot dist floor ceil fabs",
    "builtins": "abs len min max",
    "_operator": "eq ne lt le gt ge add sub mul truediv neg and_ or_ xor not_ contains",
    "_heapq": "heappush heappop heapify heapreplace heappushpop",
}


def is_listed(cls: type) -> bool:
    """Whether a class outside the game is plain data."""
    module, name = class_name(cls)
    if module == "builtins" and issubclass(cls, BaseException):
        return not issubclass(cls, BaseExceptionGroup)
    return (module, name) in _LISTED or cls in registry.TRUSTED


def has_open_methods(owner: type, base: type) -> bool:
    """Whether a file may name the public methods that a library's class has from a base."""
    return base in registry.TRUSTED or isinstance(registry.EXACTLY.get(owner), registry.Registered)


def library_class(module: str, name: str) -> type | None:
    """Return a class outside the game whose objects are data: registered, or a named tuple."""
    for cls, kind in registry.EXACTLY.items():
        if isinstance(kind, registry.Registered) and class_name(cls) == (module, name):
            return cls
    found: Any = _loaded(module, name) if module != MAIN else None
    is_data = issubclass(type(found), type) and fields_of(found)
    if is_data and any(defined(found, hook)[0] for hook in ("__setstate__", "__del__")):
        return None  # which would run on a stranger's data
    return found if is_data and class_name(found) == (module, name) else None


def _loaded(module: str, name: str) -> Any:
    return look_up(getattr(sys.modules.get(module), "__dict__", {}), name)


def is_harmless(module: str, name: str) -> bool:
    """Whether a function outside the game touches nothing but its arguments, as a curve does."""
    if module == "pytweening":
        return name.isidentifier() and (name == "linear" or name.startswith("ease"))
    trusted = type(found := _loaded(module, name)) is FunctionType and found in registry.TRUSTED
    return trusted or name in _FUNCTIONS.get(module, "").split()


def outside(words: str, module: str, name: str) -> str:
    """Say that something cannot be saved, since its code is not the game's."""
    top = module.partition(".")[0]
    standard = top in sys.stdlib_module_names or top in ("None", "evenframe", "pygame", "numpy")
    full = name if module in ("None", "builtins") else f"{module}.{name}"
    fix = "name it in assets=, or leave it out with __getstate__"
    if "function" in words or "method" in words:
        fix = "call it from a function or a lambda of your own, or name it in assets="
    trust = "" if standard else f"; if {top} is part of the game, call saving.allow({top!r}) first"
    return f"{words} {full}, which cannot be saved: {fix}{trust}"


def stranger(*name: str) -> SaveError:
    """Return the error for a file that names code outside the game."""
    return SaveError(f"it names {'.'.join(name)!r:.200}, which is not the game's own code")


def foreign_base(cls: type, game: Game) -> type | None:
    """Return the class, or a base of it, that is neither the game's nor on the list."""
    if is_listed(cls):
        return None
    if not game.owns(class_name(cls)[0]):
        return cls
    for base in cls.__mro__:
        module = class_name(base)[0]
        ours = is_evenframe(module)  # the catalog finds its record, or refuses it
        data = module in _MIXINS or is_listed(base) or fields_of(base)
        if not (data or ours or game.owns(module)):
            return base
    return None


def require_class(cls: type, game: Game, words: str) -> None:
    """Refuse to save a class, or its objects, unless a file may name it."""
    base = foreign_base(cls, game)
    if base is not None:
        words = words if base is cls else f"{words} {cls.__name__}, a subclass of"
        raise Refused(outside(words, *class_name(base)))
    trial = Context(Use.FILE)  # so that nothing is noted as missing
    trial.game = game
    if find_class(*class_name(cls), trial) is not cls:
        raise Refused(
            f"{words} {cls.__name__}, but a file could not find that class by its name: define "
            "the class once, at the top level of a module"
        )


def find_class(module: str, name: str, context: Context) -> Any:
    """Return a class that a file names, or `GONE`."""
    game = context.game
    module, name = game.renamed(module, name)
    found = _loaded(module, name)
    is_library = issubclass(type(found), type) and is_listed(found)
    if is_library and (class_name(found) == (module, name) or not game.owns(module)):
        return found
    library = module.removeprefix(f"{libraries.__name__}.").partition(".")[0]
    known = (module, name) in _LISTED or library in libraries.FILES.values()
    if known and library not in sys.modules:
        raise SaveError(f"it holds a {module:.80}.{name:.80}: import {library} before loading")
    if game.is_foreign(module):
        raise stranger(module, name)
    for namespace in game.namespaces(module):
        found = look_up(namespace, name)
        if not issubclass(type(found), type):
            found = _unnamed_class(namespace, name, context)
        if found is not None:  # a patch may have moved it, if this module imports it
            if is_listed(found) or foreign_base(found, game) is not None:
                raise stranger(module, name)
            return found
    return context.lose("class", f"{module}.{name}")


def _unnamed_class(namespace: dict[str, Any], name: str, context: Context) -> type | None:
    """Return a class that a function has made, or that its module keeps under another name."""
    key = (stored_name(namespace.get("__name__")), name)
    if "classes" not in context.notes:
        context.notes["classes"] = all_classes()
    found: type | None = context.notes["classes"].get(key)
    if "<" in name or any(value is found for value in namespace.values()):
        return found
    return None
