"""Functions, methods, lambdas, partials, classes and enum members, by their names."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from random import Random
from types import CellType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

from evenframe._state.handles import Handle
from evenframe.saving._game_modules import allowed_functions, stored_name
from evenframe.saving._trust import (
    find_class,
    has_open_methods,
    is_harmless,
    outside,
    require_class,
    stranger,
)
from evenframe.saving._uses import is_value, is_value_code
from evenframe.saving.graph.batch import (
    GONE,
    Batch,
    ByRow,
    Columns,
    Context,
    Kind,
    Refused,
    Turn,
    Use,
    exhaust,
    grouped,
    joined,
)
from evenframe.saving.graph.code import (
    class_dict,
    class_name,
    code_name,
    defined,
    is_games,
    look_up,
    unwrapped,
)
from evenframe.saving.graph.sources import Sources
from evenframe.saving.resume import resumable
from evenframe.saving.resume.state import plan_of

_SELF, _FUNCTION = attrgetter("__self__"), attrgetter("__func__")
_CODE = attrgetter("__code__")
_DATA = (list, dict, set, deque, bytearray, Random)  # whose methods touch only their own object
_DATA_MODULES = ("builtins", "collections", "random", "_random")
_OUT_OF_REACH = (
    "is never named as a value by the game's loaded code, so no file may name it: pass it to "
    "saving.allow before saving and loading"
)


class _Name(Kind):
    fields = {"module": (str,), "name": (str,)}  # noqa: RUF012
    made_from = ("module", "name")
    fills = False
    make_turn = Turn.NAME

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        modules, names = zip(*(self.name_of(thing, context) for thing in objects), strict=True)
        return [Batch(self, None, objects, {"module": list(modules), "name": list(names)})]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        names = zip(batch.columns["module"], batch.columns["name"], strict=True)
        return [self.find(module, name, context) for module, name in names]

    def name_of(self, thing: Any, context: Context) -> tuple[str, str]:
        raise NotImplementedError

    def find(self, module: str, name: str, context: Context) -> Any:
        raise NotImplementedError


class _Class(_Name):
    name = "class"

    def name_of(self, thing: Any, context: Context) -> tuple[str, str]:
        require_class(thing, context.game, "is the class")
        return class_name(thing)

    def find(self, module: str, name: str, context: Context) -> Any:
        return find_class(module, name, context)


class _Marker(_Name):
    """A bare `object()`, which is only good for `is`. One in a module or a class stays itself."""

    name = "marker"

    def name_of(self, thing: Any, context: Context) -> tuple[str, str]:
        if "markers" not in context.notes:
            context.notes["markers"] = context.game.globals_of_type(object)
        found: tuple[str, str] = context.notes["markers"].get(id(thing), ("", ""))
        return found

    def find(self, module: str, name: str, context: Context) -> Any:
        found = (look_up(namespace, name) for namespace in context.game.namespaces(module))
        return next((value for value in found if type(value) is object), object())


class _NamedFunction(_Name):
    name = "function"

    def name_of(self, thing: Any, context: Context) -> tuple[str, str]:
        module, name = _names(thing)
        if allowed_functions.get((module, name)) is thing:
            return module, name
        if not is_harmless(module, name) and not is_games(thing, context.game):
            raise Refused(outside("is the function", module, name))
        if not _is_named(thing, context):
            raise Refused(f"is a cached function, {name}, that has no name in its module")
        if not is_harmless(module, name) and not _in_reach(thing, context):
            raise Refused(f"is the function {module}.{name}, which {_OUT_OF_REACH}")
        return module, name

    def find(self, module: str, name: str, context: Context) -> Any:
        game = context.game
        module, name = game.renamed(module, name)
        if (module, name) in allowed_functions:
            return allowed_functions[module, name]
        if is_harmless(module, name) and module in sys.modules:
            return look_up(vars(sys.modules[module]), name) or context.lose("function", name)
        if game.is_foreign(module):
            raise stranger(module, name)
        for namespace in context.game.namespaces(module):
            found = look_up(namespace, name)
            if is_games(found, game):  # also if a patch has moved it, and imports it here
                if _in_reach(found, context):
                    return found
                return context.lose("function", f"{module}.{name}", _OUT_OF_REACH)
            if found is not None or isinstance(namespace.get(name.partition(".")[0]), ModuleType):
                raise stranger(module, name)
        return context.lose("function", f"{module}.{name}")


def _in_reach(fn: Any, context: Context) -> bool:
    """Whether a file may name one of the game's functions."""
    codes = (inner.__code__ for inner in unwrapped(fn) if type(inner) is FunctionType)
    if any(map(plan_of, codes)) or allowed_functions.get(_names(fn)) is fn:
        return True
    *outer, word = fn.__qualname__.split(".")
    owner = look_up(context.game.namespace(_names(fn)[0]) or {}, ".".join(outer))
    is_method = issubclass(type(owner), type) and class_dict(owner).get(word) is fn
    return is_method or is_value(fn, _sources(context), context.game)


def _sources(context: Context) -> Sources:
    sources: Sources = context.notes.setdefault("sources", Sources())
    return sources


def _names(fn: Any) -> tuple[str, str]:
    return stored_name(getattr(fn, "__module__", None)), getattr(fn, "__qualname__", "")


def _is_named(fn: Any, context: Context) -> bool:
    """Whether a function is what its own name leads to."""
    module, name = _names(fn)
    if "<" in name:
        return False
    namespace = context.game.namespace(module) if context.use is Use.FILE else None
    if namespace is None:
        own = getattr(fn, "__globals__", {})
        loaded = getattr(sys.modules.get(module), "__dict__", {})
        namespace = own if stored_name(own.get("__name__")) == module else loaded
    return look_up(namespace, name) is fn


class _Code(Kind):
    """The code of a lambda or a local function. It stands in the graph as a `_Source`."""

    name = "code"
    fields = {  # noqa: RUF012
        "module": (str,), "name": (str,), "marks": (str,), "cells": (str,), "resumable": (bool,),
    }  # fmt: skip
    made_from = tuple(fields)
    fills = False
    make_turn = Turn.NAME

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        sources = _sources(context)
        columns: Columns = {
            "module": [stored_name(one.namespace.get("__name__")) for one in objects],
            "name": [code_name(one.code) for one in objects],
            "marks": [sources.describe(one.code, one.namespace) for one in objects],
            "cells": [" ".join(one.cells) for one in objects],
            "resumable": [plan_of(one.code) is not None for one in objects],
        }
        return [Batch(self, None, objects, columns)]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        rows = zip(*(batch.columns[name] for name in self.fields), strict=True)
        return [self._find(context, *row) for row in rows]

    @staticmethod
    def _find(
        context: Context, module: str, name: str, marks: str, cells: str, resumes: bool
    ) -> Any:
        module, name = _moved(*context.game.renamed(module, name), context)
        if context.game.is_foreign(module):
            raise stranger(module, name)
        sources = _sources(context)
        for namespace in context.game.namespaces(module):
            code = sources.find(namespace, name, marks)
            if code is None:
                continue
            if not is_value_code(code, namespace, sources, context.game):
                return context.lose("function", f"{module}.{name}", _OUT_OF_REACH)
            if lacking := set(code.co_freevars) - set(cells.split()):
                what = f"uses {min(lacking)}, which it did not"
                return context.lose("function", f"{module}.{name}", what)
            if resumes:  # its decorator has not run, for the function round it has not
                rewritten = context.notes.setdefault("rewritten", {})
                if id(code) not in rewritten:
                    blank = tuple(CellType() for _ in code.co_freevars)
                    rewritten[id(code)] = resumable(
                        FunctionType(code, namespace, None, None, blank)
                    )
                code = rewritten[id(code)].__code__
            return Source(code, namespace, tuple(cells.split()))
        return context.lose("function", f"{module}.{name}")


def _moved(module: str, name: str, context: Context) -> tuple[str, str]:
    """Follow a lambda to the module where its class or function is written today."""
    outermost, dot, rest = name.partition(".")
    for namespace in context.game.namespaces(module):
        found = namespace.get(outermost)
        if dot and (issubclass(type(found), type) or type(found) is FunctionType):
            new_module, new_name = _names(found)
            if context.game.owns(new_module) and "<" not in new_name:
                return new_module, f"{new_name}.{rest}"
    return module, name


class Source:
    """What functions share that were made by one `def` or `lambda`."""

    def __init__(self, code: Any, namespace: dict[str, Any], cells: tuple[str, ...]) -> None:
        self.code, self.namespace, self.cells = code, namespace, cells


class _Function(Kind):
    """A function that was made while the game ran. Its items are its cells."""

    name = "closure"
    fields = {  # noqa: RUF012
        "code": (Source,), "items": (CellType,), "defaults": (tuple, NoneType),
        "keywords": (dict, NoneType), "attributes": (dict, NoneType), "title": (str, NoneType),
    }  # fmt: skip
    made_from = ("code", "items")
    needs_code = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        functions = context.notes.setdefault("functions", {})  # one of each, to look for counters
        functions.update(zip(map(id, map(_CODE, objects)), objects, strict=True))
        if context.use is not Use.FILE:
            objects = [fn for fn in objects if fn.__closure__ or fn.__defaults__ or _has_more(fn)]
        by_name = grouped(objects, [_is_named(fn, context) for fn in objects])
        if True in by_name and context.use is Use.FILE:
            yield from NAMED_FUNCTION.read(cls, by_name[True], context)
        if not (local := by_name.get(False)):
            return
        cells = [fn.__closure__ or () for fn in local]
        columns = {
            "code": [self._source(fn, context) for fn in local],
            "items": joined(cells),
            "defaults": [fn.__defaults__ for fn in local],
            "keywords": [fn.__kwdefaults__ for fn in local],
            "attributes": [fn.__dict__ or None for fn in local],
            "title": [
                None if fn.__qualname__ == fn.__code__.co_qualname else fn.__qualname__
                for fn in local
            ],
        }
        yield Batch(self, cls, local, columns, list(map(len, cells)))

    @staticmethod
    def _source(fn: Any, context: Context) -> Source:
        code, namespace = fn.__code__, fn.__globals__
        known: dict[object, Source] = context.notes.setdefault("codes", {})
        key = (id(code), id(namespace))
        if key not in known:
            module = stored_name(namespace.get("__name__"))
            if context.use is Use.FILE:
                name = code_name(code)
                if not context.game.owns(module):
                    raise Refused(outside("is the function", module, name))
                if not is_value_code(code, namespace, _sources(context), context.game):
                    raise Refused(f"is the function {module}.{name}, which {_OUT_OF_REACH}")
            known[key] = Source(code, namespace, code.co_freevars)
        return known[key]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made = []
        for source, row in zip(batch.columns["code"], batch.ragged(), strict=True):
            cells = tuple(row)
            if source.cells != source.code.co_freevars:
                by_name = dict(zip(source.cells, cells, strict=True))
                cells = tuple(by_name[name] for name in source.code.co_freevars)
            made.append(FunctionType(source.code, source.namespace, None, None, cells))
        return made

    def fill(self, batch: Batch, context: Context) -> None:
        rest = (batch.columns[name] for name in ("defaults", "keywords", "attributes", "title"))
        for fn, defaults, keywords, attributes, title in zip(batch.objects, *rest, strict=True):
            fn.__defaults__, fn.__kwdefaults__ = defaults, keywords
            fn.__dict__ = {} if attributes is None else attributes
            if title is not None:
                fn.__qualname__, fn.__name__ = title, title.rpartition(".")[2]

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        if column == "items":
            return f".<variable {holder.__code__.co_freevars[place]}>"
        return f".<{column}>"


def _has_more(fn: Any) -> bool:
    return bool(fn.__kwdefaults__ or fn.__dict__)


class _Cell(ByRow):
    nests = True

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return ""


def _read_cell(cell: CellType) -> tuple[bool, Any]:
    try:
        return True, cell.cell_contents
    except ValueError:
        return False, None


def _fill_cell(cell: CellType, full: bool, value: Any) -> None:
    if full:
        cell.cell_contents = value
    else:
        del cell.cell_contents


class _Partial(Kind):
    name = "partial"
    fields = {"func": None, "args": (tuple,), "keywords": (dict,), "attributes": (dict, NoneType)}  # noqa: RUF012
    made_from = ("func",)
    needs_code = nests = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        columns = {
            name: list(map(attrgetter(name), objects)) for name in ("func", "args", "keywords")
        }
        columns["attributes"] = [one.__dict__ or None for one in objects]
        return [Batch(self, cls, objects, columns)]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(partial, batch.columns["func"]))

    def fill(self, batch: Batch, context: Context) -> None:
        states = zip(*(batch.columns[name] for name in self.fields), strict=True)
        exhaust(map(partial.__setstate__, batch.objects, states))  # type: ignore[attr-defined]


class _Bound(Kind):
    """A function with its first argument. It is a method that cannot be found by its name."""

    name = "bound function"
    fields = {"self": None, "function": None}  # noqa: RUF012
    made_from = ("self", "function")
    fills = False
    needs_code = nests = True

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(MethodType, batch.columns["function"], batch.columns["self"]))

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return ".__self__" if column == "self" else ".__func__"


def _new_name(owner: type, name: str, context: Context) -> str:
    """Return what `load(renamed=)` has made of a method."""
    new_names = context.game.new_names if context.use is Use.FILE else {}
    for old, new in new_names.items():
        old_class, _, method = old.rpartition(".")
        if method == name and any(
            base is new_names.get(old_class) or old_class.endswith(f".{base.__name__}")
            for base in owner.__mro__
        ):
            return str(new.__name__)
    return name


class Methods(Kind):
    """A method by its name, so that a patch may move it to another base class."""

    name = "method"
    fields = {"self": None, "name": (str,)}  # noqa: RUF012
    made_from = ("self", "name")
    fills = False
    needs_code = True

    def __init__(self, own_methods: Callable[[type], dict[str, str] | None]) -> None:
        """`own_methods` gives those of one of evenframe's classes, by their names in a file."""
        self._own_methods = own_methods

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        if cls is not MethodType:
            yield from self._read_built_in(objects, context)
            return
        selves, functions = list(map(_SELF, objects)), list(map(_FUNCTION, objects))
        if context.use is not Use.FILE:
            yield Batch(BOUND, cls, objects, {"self": selves, "function": functions})
            return
        pairs = list(zip(map(type, selves), functions, strict=True))
        for (owner, fn), some in grouped(objects, pairs).items():
            selves = list(map(_SELF, some))
            name = self._name_of(owner, fn, context)
            if name is None:
                yield Batch(BOUND, cls, some, {"self": selves, "function": [fn] * len(some)})
            else:
                yield Batch(self, None, some, {"self": selves, "name": [name] * len(some)})

    def _read_built_in(self, objects: list[Any], context: Context) -> Iterable[Batch]:
        in_file, free = context.use is Use.FILE, (NoneType, ModuleType, type)
        if in_file and (functions := [fn for fn in objects if isinstance(fn.__self__, free)]):
            yield from NAMED_FUNCTION.read(None, functions, context)
        methods = [fn for fn in objects if not isinstance(fn.__self__, free)]
        for fn in methods if in_file else ():
            if self._function(type(fn.__self__), fn.__name__, context) is None:
                raise Refused(outside("is the method", *_names(fn)))
        if methods:
            columns = {"self": list(map(_SELF, methods)), "name": [fn.__name__ for fn in methods]}
            yield Batch(self, None, methods, columns)

    def _name_of(self, owner: type, fn: Any, context: Context) -> str | None:
        names = [
            name for base in owner.__mro__ for name, held in class_dict(base).items() if held is fn
        ]
        stored = {inner: name for name, inner in (self._own_methods(owner) or {}).items()}
        for name in (stored.get(name, name) for name in names):
            if self._function(owner, name, context) is fn:
                return name
        return None

    def _function(self, owner: type, name: str, context: Context) -> Any:
        """Return a class's method if a file may name it, `GONE` if it has none, or else `None`."""
        own = self._own_methods(owner)
        if own is not None and name in own:
            return defined(owner, own[name])[1]
        base, fn = defined(owner, name)
        if base is None:
            return GONE
        if context.use is not Use.FILE or is_games(fn, context.game):
            return fn
        if name.startswith("_") or not callable(fn) or isinstance(fn, type | staticmethod):
            return None
        module = class_name(base)[0]
        ours = module.startswith("evenframe.") and (own is not None or issubclass(owner, Handle))
        data = issubclass(owner, _DATA) and module in _DATA_MODULES
        return fn if ours or data or has_open_methods(owner, base) else None

    def make(self, batch: Batch, context: Context) -> list[Any]:
        known: dict[tuple[type, str], Any] = {}
        made = []
        for thing, name in zip(batch.columns["self"], batch.columns["name"], strict=True):
            key = (type(thing), name)
            if key not in known:
                known[key] = self._function(key[0], _new_name(*key, context), context)
            if known[key] is None:
                raise stranger(*class_name(key[0]), name)
            if known[key] is GONE:
                made.append(context.lose("method", ".".join([*class_name(key[0]), name])))
            else:
                made.append(known[key].__get__(thing, key[0]))
        return made

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return ".__self__"


CLASS, NAMED_FUNCTION, CODE, FUNCTION = _Class(), _NamedFunction(), _Code(), _Function()
PARTIAL, BOUND, MARKER = _Partial(), _Bound(), _Marker()
CELL = _Cell(
    "cell", {"full": (bool,), "value": None}, _read_cell, lambda cls: CellType(), _fill_cell
)
