"""evenframe's own objects, which a file holds as records whose names never change."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import repeat
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from evenframe._state import record
from evenframe.saving._trust import foreign_base
from evenframe.saving.graph.access import reader, writer
from evenframe.saving.graph.batch import ATOMS, Batch, Context, Kind, Refused, Use, exhaust, grouped

Field = tuple[Any, ...]
"""The attribute that holds a field, and then the types that it may have, if not just any.

A dotted attribute is one of an inner object. With "" in its place, the kind works the field out.
"""

K = TypeVar("K", bound=Kind)

OWN: dict[type, Kind] = {}
"""The kinds of evenframe's classes. Each part adds its own as it is imported."""


def register(kind: K, *classes: type) -> K:
    """Make a kind known: for some classes, or for the one that a record has."""
    for cls in classes or [kind.cls]:  # type: ignore[attr-defined]
        OWN[cls] = kind
    return kind


def declared(cls: type[record.Record], path: str = "") -> dict[str, Field]:
    """Return the saved fields that a class declares, with the types that it annotates.

    With a `path` such as "_wheel.", they are fields of the object that holds this one there.
    """
    classes: list[type] = [record.Record]
    for known in classes:
        classes += known.__subclasses__()
    # The files of one folder import each other's records for type checkers only.
    records = {one.__name__: one for one in classes if one.__module__.startswith("evenframe.")}
    fields: dict[str, Field] = {}
    for base in reversed(cls.__mro__):
        names = records | vars(sys.modules[base.__module__])
        for attribute, annotation in inspect.get_annotations(base).items():
            if attribute in cls._fields and (name := cls._fields[attribute].saved_as):
                types = _types_of(annotation, names)
                fields[name] = (path + attribute, *(() if object in types else types))
    return fields


def _types_of(annotation: Any, names: dict[str, Any]) -> list[type]:
    """Return the classes that an annotation allows. `object` stands for any."""
    if isinstance(annotation, str):
        annotation = eval(annotation, names)  # our own source, as `typing.get_type_hints` does
    origin = get_origin(annotation) or annotation
    if origin in (Union, UnionType):
        return [cls for part in get_args(annotation) for cls in _types_of(part, names)]
    if origin is Literal:
        return list({type(value) for value in get_args(annotation)})
    vague = (
        origin is Any or origin.__module__ == Callable.__module__ or not isinstance(origin, type)
    )
    return [object if vague else origin]


class RecordKind(Kind):
    """A class whose fields are attributes.

    A class of the core declares them, and `fields` then has only those that are worked out. For
    any other, a test holds that every attribute is a field, or is listed in `unsaved`.
    """

    def __init__(
        self,
        name: str,
        cls: type,
        fields: Mapping[str, Field] | None = None,
        *,
        unsaved: str = "",
        methods: Mapping[str, str] | None = None,
        constant: Collection[str] = (),
        added: Mapping[str, Any] | None = None,
    ) -> None:
        """`methods` are the private ones that may be callbacks, by their names in a file."""
        self.added, fields = dict(added or {}), dict(fields or {})
        self._lasting: set[str] = set()  # which are set once, so a snapshot need not put them back
        if issubclass(cls, record.Record):
            fields = declared(cls) | fields
            saved = [one for one in cls._fields.values() if one.saved_as]
            self._lasting = {str(one.saved_as) for one in saved if not one.changes}
            optional = [one for one in saved if one.default is not record.REQUIRED]
            self.added |= {str(one.saved_as): one.default for one in optional}
            unsaved += "".join(f" {name}" for name, one in cls._fields.items() if not one.saved_as)
        self.name, self.cls = name, cls
        self.attributes = {field: spec[0] for field, spec in fields.items() if spec[0]}
        self.fields = {field: spec[1:] or None for field, spec in fields.items()}
        self.unsaved = frozenset(unsaved.split())
        self.methods = dict(methods or {})
        # Their types are known to be atoms, or are said to be constant.
        plain = (field for field, types in self.fields.items() if types and ATOMS.issuperset(types))
        self.constant = frozenset((*constant, *plain))

    @property
    def hidden(self) -> Collection[str]:  # type: ignore[override]
        return [name.partition(".")[0] for name in (*self.attributes.values(), *self.unsaved)]

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        in_place = context.use is Use.SNAPSHOT
        columns = {
            field: reader(attribute)(objects)
            for field, attribute in self.attributes.items()
            if not (in_place and field in self._lasting and field in self.constant)
        }
        batch = Batch(self, cls, objects, columns)
        self.work_out(batch, context)
        return [batch]

    def work_out(self, batch: Batch, context: Context) -> None:
        """Add the columns that are no attributes."""

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made: list[Any] = list(map(object.__new__, repeat(batch.cls, len(batch.objects))))
        if issubclass(batch.cls, record.Record):
            exhaust(map(batch.cls._blank, made))
        return made

    def fill(self, batch: Batch, context: Context) -> None:
        kept = self._lasting if context.use is Use.SNAPSHOT else ()
        columns = {
            attribute: batch.columns[field]
            for field, attribute in self.attributes.items()
            if field not in kept
        }
        cls: Any = type(batch.objects[0])
        if cls.__setattr__ is object.__setattr__ and "." not in "".join(columns):
            writer(*columns)(batch.objects, *columns.values())
            return
        for attribute, column in columns.items():
            inner, _, last = attribute.rpartition(".")
            holders = reader(inner)(batch.objects) if inner else batch.objects
            exhaust(map(object.__setattr__, holders, repeat(last), column))


class Fixed(RecordKind):
    """A class whose objects never change, and so are made whole."""

    fills = False
    needs_code = True

    def __init__(self, *arguments: Any, **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.made_from = tuple(self.fields)
        self.shared = all(name in self.constant for name in self.fields)

    def make(self, batch: Batch, context: Context) -> list[Any]:
        made = super().make(batch, context)
        if made:
            RecordKind.fill(self, Batch(self, batch.cls, made, batch.columns), context)
        for one in made:
            self.complete(one, context)
        return made

    def complete(self, made: Any, context: Context) -> None:
        """Work out what is not saved, and refuse what is impossible."""


class Part(RecordKind):
    """A class whose objects belong to a schedule or a budget, which may be a loop's."""

    def __init__(self, *arguments: Any, hooks: str, **more: Any) -> None:
        """`hooks` is the attribute that tells whose an object is."""
        super().__init__(*arguments, **more)
        self._hooks = hooks

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        for hooks, some in grouped(objects, reader(self._hooks)(objects)).items():
            if hooks is context.hooks and context.world_alone:
                yield Batch(THROUGH, None, some, self.games_own(some, context))
            elif hooks is context.hooks or not hooks.in_loop:
                yield from super().read(cls, some, context)
            elif context.use is Use.FILE:
                raise Refused(
                    f"is a {self.name} of another loop, or of frame_schedule or frame_jobs, which "
                    "are not saved: keep it outside the world, or leave it out with __getstate__"
                )

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        """Return the columns that lead on to the game's objects: by default, the untyped ones."""
        return {
            field: reader(attribute)(objects)
            for field, attribute in self.attributes.items()
            if self.fields[field] is None
        }


THROUGH = Kind()
"""Of objects that stay as they are, though what they hold is taken."""
THROUGH.fills = False


def require(holds: object, what: str) -> None:
    """Refuse a file whose records no game can have written."""
    if not holds:
        raise ValueError(f"{what} is impossible")


def storable(error: Exception | None, context: Context) -> Exception | None:
    """Return the error of something that has failed, or its words if a file cannot name it."""
    if error is None or context.use is not Use.FILE or not foreign_base(type(error), context.game):
        return error
    return RuntimeError(repr(error))
