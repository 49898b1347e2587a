"""evenframe's own objects, which a file holds as records whose names never change."""

from collections.abc import Iterable, Mapping
from itertools import repeat
from operator import attrgetter
from typing import Any

from evenframe._codec.graph.batch import Batch, Context, Kind, exhaust

Field = tuple[str, *tuple[type, ...]]
"""The attribute that holds a field, and then the types that it may have, if not just any."""


class Record(Kind):
    """A class whose fields are attributes.

    Every attribute is either a field or listed as unsaved, and a test holds each class to that.
    """

    def __init__(
        self,
        name: str,
        cls: type,
        fields: Mapping[str, Field],
        *,
        unsaved: Iterable[str] = (),
        methods: Mapping[str, str] | None = None,
    ) -> None:
        """`methods` are the private ones that may be callbacks, by their names in a file."""
        self.name, self.cls = name, cls
        self.attributes = {field: spec[0] for field, spec in fields.items()}
        self.fields = {field: spec[1:] or None for field, spec in fields.items()}
        self.unsaved = frozenset(unsaved)
        self.methods = dict(methods or {})

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        columns = {
            field: list(map(attrgetter(attribute), objects))
            for field, attribute in self.attributes.items()
        }
        return [Batch(self, cls, objects, columns)]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        return list(map(object.__new__, repeat(batch.cls, len(batch.objects))))

    def fill(self, batch: Batch, context: Context) -> None:
        for field, attribute in self.attributes.items():
            set_all(batch.objects, attribute, batch.columns[field])


def set_all(objects: list[Any], attribute: str, values: Iterable[Any]) -> None:
    """Set one attribute of many objects of one class, past any `__setattr__`."""
    cls: Any = type(objects[0])
    plain = cls.__setattr__ is object.__setattr__
    exhaust(map(setattr if plain else object.__setattr__, objects, repeat(attribute), values))
