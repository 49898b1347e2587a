"""Objects of the game's own classes: their attributes, `__getstate__` and `__reduce__`."""

import copyreg
import dataclasses
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import MISSING
from functools import partial
from itertools import chain, islice, repeat
from operator import attrgetter, is_, setitem
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

from evenframe.saving.graph.batch import (
    Batch,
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
from evenframe.saving.graph.code import class_dict, class_name, defined, is_games

_NOTHING: Any = repeat(None)
_GENERIC = "__orig_class__"  # left by Generic[T](...), and of no use to a game
_OWN_DICT = "own dict"  # the column of a dict that is its own __dict__
_STANDARD_HOOKS = ("dataclasses", "attr._make", "collections", "random")  # which hide nothing
_NEW = copyreg.__newobj__  # type: ignore[attr-defined]


class _Object(Kind):
    name = "object"
    fills = False

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        return [Batch(self, cls, objects, {})]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        new = next(
            b.__new__ for b in batch.cls.__mro__ if _is_built_in(class_dict(b).get("__new__"))
        )
        return list(map(new, repeat(batch.cls, len(batch.objects))))


def _is_built_in(method: object) -> bool:
    return type(method) is type(len)


OBJECT = _Object()


def own_method(cls: type, name: str) -> Any:
    """Return a method of pickling that was written for a class, and is not Python's default."""
    method = defined(cls, name)[1]
    is_own = type(method) is FunctionType and method.__module__ not in _STANDARD_HOOKS
    return method if is_own else None


def reducer(cls: type) -> Any:
    """Return the `__reduce__` that was written for a class, if any."""
    return own_method(cls, "__reduce_ex__") or own_method(cls, "__reduce__")


def _fields(cls: type) -> dict[str, Callable[[Any], Any] | None]:
    """Return the fields of a dataclass or an attrs class, each with what gives its default."""
    fields: dict[str, Callable[[Any], Any] | None] = {}
    for field in dataclasses.fields(cls) if defined(cls, "__dataclass_fields__")[0] else ():
        required = field.default is MISSING and field.default_factory is MISSING
        fields[field.name] = None if required else partial(_dataclass_default, field)
    for field in defined(cls, "__attrs_attrs__")[1] or ():
        required = field.default is sys.modules["attr"].NOTHING
        fields[field.name] = None if required else partial(_attrs_default, field)
    return fields


def _dataclass_default(field: Any, thing: Any) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _attrs_default(field: Any, thing: Any) -> Any:
    value = field.default
    if isinstance(value, sys.modules["attr"].Factory):
        value = value.factory(thing) if value.takes_self else value.factory()
    return field.converter(value) if callable(field.converter) else value


class Attributes:
    """The attributes of one class's objects, in slots or in a dict."""

    def __init__(self, cls: Any, hidden: Iterable[str] = ()) -> None:
        """The `hidden` ones are left alone, since the kind of a base class looks after them."""
        self._cls = cls
        self._hidden = {_GENERIC, *hidden}
        self._slots = {
            name: member
            for base in cls.__mro__[::-1]
            if "__slots__" in class_dict(base)
            for name, member in class_dict(base).items()
            if type(member) is MemberDescriptorType and name not in self._hidden
        }
        members = (one for base in cls.__mro__ for one in class_dict(base).values())
        self._class_dicts = {id(one): one for one in members if type(one) is dict}
        self._has_dict = bool(cls.__dictoffset__)
        plain = type(defined(cls, "__getattribute__")[1]) is not FunctionType
        self._dict_of = attrgetter("__dict__") if plain else _dict_of

    def read(self, objects: list[Any]) -> Iterator[tuple[list[Any], Columns]]:
        """Yield the objects that have the same attributes, with a column for each."""
        try:
            slots = {
                f".{name}": list(map(slot.__get__, objects)) for name, slot in self._slots.items()
            }
        except AttributeError:
            for names, some in grouped(objects, map(self.names, objects)).items():
                values = [self._all(one) for one in some]
                yield some, {f".{name}": [row[name] for row in values] for name in _texts(names)}
            return
        if not self._has_dict:
            yield objects, slots
            return
        dicts = list(map(self._dict_of, objects))
        if id(dicts[0]) in self._class_dicts:  # as in the Borg pattern
            raise Refused("has a class attribute as its __dict__: keep that dict in the world")
        if issubclass(self._cls, dict) and any(own := list(map(is_, dicts, objects))):
            for is_own, some in grouped(objects, own).items():
                yield from [(some, {_OWN_DICT: [True] * len(some)})] if is_own else self.read(some)
            return
        names = tuple(dicts[0])
        if len(dicts) > 1 and joined(dicts) != [*names] * len(dicts):
            for some in grouped(objects, map(tuple, dicts)).values():
                yield from self.read(some)
            return
        values, width = joined(map(dict.values, dicts)), len(names)
        columns = {f".{name}": values[at::width] for at, name in enumerate(_texts(names))}
        for name in self._hidden.intersection(names):
            del columns[f".{name}"]
        yield objects, slots | columns

    def names(self, thing: Any) -> tuple[str, ...]:
        """Return the attributes that an object has."""
        return tuple(self._all(thing))

    def _all(self, thing: Any) -> dict[str, Any]:
        held = {}
        for name, slot in self._slots.items():
            with suppress(AttributeError):
                held[name] = slot.__get__(thing)
        if self._has_dict:
            held |= self._dict_of(thing)
        return {name: value for name, value in held.items() if name not in self._hidden}

    def write(self, objects: list[Any], columns: Columns, *, stale: bool) -> None:
        """Set attributes, past any `__setattr__`. If `stale`, remove all the others."""
        dicts = list(map(self._dict_of, objects)) if self._has_dict else None
        in_slots = 0
        for name, column in columns.items():
            if name in self._slots:
                in_slots += 1
                exhaust(map(self._slots[name].__set__, objects, column))
            elif dicts is not None:
                exhaust(map(setitem, dicts, repeat(name), column))
            else:
                raise ValueError(f"{self._cls.__name__} has no attribute {name:.80}")
        if not stale:
            return
        extra = dicts and sum(map(len, dicts)) != (len(columns) - in_slots) * len(dicts)
        if extra or in_slots < len(self._slots):
            for thing in objects:
                self.keep_only(thing, columns)

    def keep_only(self, thing: Any, names: Any) -> None:
        """Remove the attributes that are not among some names."""
        for name in self.names(thing):
            if name in names:
                continue
            if name in self._slots:
                self._slots[name].__delete__(thing)
            else:
                del self._dict_of(thing)[name]

    def set_state(self, thing: Any, state: Any) -> None:
        """Do what pickle does with the result of `__getstate__`."""
        if state is None:
            return
        method = own_method(self._cls, "__setstate__")
        if method is not None:
            method(thing, state)
            return
        for part in state if type(state) is tuple and len(state) == 2 else (state,):
            if part is not None:
                columns = {name: [part[name]] for name in _texts(tuple(dict.keys(part)))}
                self.write([thing], columns, stale=False)

    def undeclared(self, names: Iterable[str]) -> list[str]:
        """Return the attributes that the class has no place for, and the fields that lack."""
        fields = _fields(self._cls)
        placeless = [name for name in names if not self._has_place(name, fields)]
        return placeless + [name for name in fields if name not in names]

    def _has_place(self, name: str, fields: Collection[str]) -> bool:
        if name in self._slots:
            return True
        if not self._has_dict or (fields and name not in fields):
            return False
        if name.startswith("_") and "__" in name[1:-2].lstrip("_"):  # as Python spells `self.__hp`
            return name.startswith(tuple(_private(base.__name__) for base in self._cls.__mro__))
        in_class = type(defined(self._cls, name)[1])
        return in_class is not FunctionType and not hasattr(in_class, "__set__")

    def load(
        self, objects: list[Any], columns: Columns, before: str | None, context: Context
    ) -> None:
        """Set the attributes in a file, whose class a patch may have changed.

        `before` has those that were undeclared even then. Format 1 does not say.
        """
        fields = _fields(self._cls)
        for old, new in context.game.new_names.items():  # a class's name is in its private ones
            was, now = _private(old.rpartition(".")[2]), _private(new.__name__)
            if new in self._cls.__mro__:
                columns = {name.replace(was, now, 1): held for name, held in columns.items()}
        changed = [one for one in self.undeclared(columns) if one not in (before or "").split("\n")]
        defaults = {name: fields[name] for name in changed if name not in columns}
        for name in changed:
            full = ".".join([*class_name(self._cls), name])
            if name in columns and (before is not None or not self._has_dict):
                context.lose("attribute", full, "is gone, or has become a property or a method")
                del columns[name]
            elif name not in columns and before is not None and fields[name] is None:
                context.lose("attribute", full, "is new, and has no default")
                columns[name] = [None] * len(objects)
        self.write(objects, columns, stale=not context.refilling.isdisjoint(map(id, objects)))
        for name, default in defaults.items():
            if default is not None:
                self.write(objects, {name: list(map(default, objects))}, stale=False)


def _private(class_name: str) -> str:
    """Return what Python puts in place of the two underscores of `self.__hp`."""
    return f"_{class_name.lstrip('_')}__"


def _dict_of(thing: Any) -> Any:
    return object.__getattribute__(thing, "__dict__")


def _texts(names: tuple[Any, ...]) -> tuple[str, ...]:
    for name in names:
        if type(name) is not str:
            raise Refused(f"has an attribute whose name is not a string: {name!r:.60}")
    return names


class Instances(Kind):
    """Objects of one class: what its base holds, as a list has items, and then its attributes."""

    has_class = True

    def __init__(self, cls: type, base: Kind) -> None:
        self._base = base
        self._attributes = Attributes(cls, base.hidden)
        # The hooks of a registered base class are for pickle.
        self._sets_state = not base.has_class and own_method(cls, "__setstate__") is not None
        self._gets_state = not base.has_class and own_method(cls, "__getstate__") is not None
        self.name, self.fields, self.made_from = base.name, base.fields, base.made_from
        self.added, self.hashed, self.renewed = base.added, base.hashed, base.renewed
        self.exact, self.rank = base.exact, base.rank

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        groups: Iterable[tuple[list[Any], Columns]]
        if self._sets_state or self._gets_state:
            by_names = grouped(objects, map(self._attributes.names, objects))
            groups = [(some, {"state": list(map(self._state, some))}) for some in by_names.values()]
        else:
            groups = self._attributes.read(objects)
        for some, columns in groups:
            if context.use is Use.FILE and "state" not in columns:
                names = self._attributes.undeclared(
                    [name[1:] for name in columns if name[0] == "."]
                )
                columns["undeclared"] = ["\n".join(names)] * len(some)
            for batch in self._base.read(cls, some, context):
                if batch.kind is self._base and batch.objects is some:
                    batch.kind = self
                    batch.columns.update(columns)
                    batch.note = self._attributes.names(some[0]) if "state" in columns else None
                yield batch

    def _state(self, thing: Any) -> Any:
        try:
            return thing.__getstate__() if self._gets_state else object.__getstate__(thing)
        except Exception as error:
            raise Refused(f"cannot be saved, for its __getstate__ raised {error!r}") from error

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return self._base.make(batch, context)

    def takes(self, column: str) -> bool:
        return column in ("state", "undeclared", _OWN_DICT) or column.startswith(".")

    def turn(self, batch: Batch, *, makes: bool) -> Turn:
        if not makes and (self._sets_state or "state" in batch.columns):
            return Turn.CALL
        return self._base.turn(batch, makes=makes)

    def clear(self, batch: Batch, context: Context) -> None:
        if not all(map(is_, map(type, batch.objects), repeat(batch.cls))):
            exhaust(map(object.__setattr__, batch.objects, repeat("__class__"), repeat(batch.cls)))

    def fill(self, batch: Batch, context: Context) -> None:
        attributes, objects = self._attributes, batch.objects
        if self._base.fills:
            self._base.fill(batch, context)
        if _OWN_DICT in batch.columns:
            exhaust(map(object.__setattr__, objects, repeat("__dict__"), objects))
            return
        columns = {name[1:]: column for name, column in batch.columns.items() if name[0] == "."}
        states = batch.columns.get("state")
        if states is None and self._sets_state:  # which a patch has added, to bring old saves up
            states = [{name: columns[name][row] for name in columns} for row in range(len(objects))]
        if states is not None:
            for thing, state in zip(objects, states, strict=True):
                if context.use is Use.SNAPSHOT:
                    attributes.keep_only(thing, batch.note)
                attributes.set_state(thing, state)
        elif context.use is Use.FILE:
            attributes.load(objects, columns, batch.columns.get("undeclared", [None])[0], context)
        else:
            attributes.write(objects, columns, stale=context.use is Use.SNAPSHOT)

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        if column == "state":
            return ""
        if column[0] != ".":
            return self._base.label(holder, column, place, key)
        for base in type(holder).__mro__:  # as pygame keeps a sprite's image behind a property
            private = column.removeprefix(f".{_private(base.__name__)}")
            if private != column:
                return f".{private}" if defined(base, private)[0] else f".__{private}"
        return column


def sharing_their_dicts(batches: list[Batch]) -> list[Any]:
    """Return the objects whose `__dict__` something else holds too. A copy gets one of its own."""
    owners = joined(
        batch.objects
        for batch in batches
        if isinstance(batch.kind, Instances)
        and batch.cls.__dictoffset__
        and batch.columns.keys().isdisjoint(("state", _OWN_DICT))
    )
    dicts = joined(batch.objects for batch in batches if issubclass(type(batch.objects[0]), dict))
    dicts += map(object.__getattribute__, owners, repeat("__dict__"))
    if len(set(map(id, dicts))) == len(dicts):
        return []
    holders = Counter(map(id, dicts))
    return [owner for owner in owners if holders[id(_dict_of(owner))] > 1]


class Reduced(Kind):
    """Objects that say how they are made, with `__reduce__`."""

    name = "reduced"
    fields = {  # noqa: RUF012
        "maker": None, "arguments": (tuple,), "state": None, "appended": (list,),
        "assigned": (list,),
    }  # fmt: skip
    made_from = ("maker", "arguments")
    make_turn = fill_turn = Turn.CALL
    needs_code = has_class = True

    def __init__(self, cls: type) -> None:
        self._attributes = Attributes(cls)
        self._cls = cls

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        columns: Columns = {name: [] for name in self.fields}
        kept = []
        for thing in objects:
            row = self._row(thing, context)
            if row is not None:
                kept.append(thing)
                exhaust(map(list.append, columns.values(), row))
        return [Batch(self, cls, kept, columns)] if kept else []

    def _row(self, thing: Any, context: Context) -> tuple[Any, ...] | None:
        try:
            parts: Any = thing.__reduce_ex__(4)
        except Exception as error:
            raise Refused(f"cannot be saved, for its __reduce__ raised {error!r}") from error
        if isinstance(parts, str):
            if context.use is Use.FILE:
                raise Refused("is one of a kind, as its __reduce__ says: name it in assets=")
            return None
        maker, arguments, state, appended, assigned = islice(chain(parts, _NOTHING), 5)
        if maker is _NEW and arguments[0] is self._cls:
            maker, arguments = None, arguments[1:]
        if context.use is Use.FILE and not self._may_call(maker, context):
            raise Refused(f"is made by {maker!r:.80}: __reduce__ must name code of the game's own")
        return maker, tuple(arguments), state, list(appended or ()), list(assigned or ())

    def _may_call(self, maker: Any, context: Context) -> bool:
        """Whether a call would begin in the game's code that this class names as its maker."""
        owner = maker.__self__ if type(maker) is MethodType else maker
        name, named = getattr(maker, "__name__", ""), reducer(self._cls).__code__.co_names
        if maker is not None and owner is not self._cls and name not in named:
            return False
        if maker is None:
            return is_games(
                getattr(defined(self._cls, "__new__")[1], "__func__", None), context.game
            )
        if issubclass(type(maker), type):
            first = (defined(maker, name)[1] for name in ("__new__", "__init__"))
            return any(is_games(getattr(fn, "__func__", fn), context.game) for fn in first)
        return is_games(maker.__func__ if type(maker) is MethodType else maker, context.game)

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made = []
        for maker, arguments in zip(
            batch.columns["maker"], batch.columns["arguments"], strict=True
        ):
            if context.use is Use.FILE and not self._may_call(maker, context):
                raise ValueError(f"a {self._cls.__name__} is made by code that is not the game's")
            made.append(_NEW(self._cls, *arguments) if maker is None else maker(*arguments))
        return made

    def fill(self, batch: Batch, context: Context) -> None:
        rest = (batch.columns[name] for name in ("state", "appended", "assigned"))
        for thing, state, appended, assigned in zip(batch.objects, *rest, strict=True):
            if state is None and not appended and not assigned:
                continue
            if context.use is Use.FILE and not isinstance(thing, self._cls):
                raise ValueError(f"what should be a {self._cls.__name__} is not")
            if state is not None and hasattr(thing, "__setstate__"):
                thing.__setstate__(state)
            else:
                self._attributes.set_state(thing, state)
            for item in appended:
                thing.append(item)
            for key, item in assigned:
                thing[key] = item

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return "" if column == "state" else f".<{column}>"
