"""How a task, a job or a group declares its state: once, as the fields of its class.

>>> class Lamp(Record):
...     _name: str = fixed("name")
...     _lit: bool = state("lit", default=False)
...     _shelf: int | None = derived(default=None)
>>> lamp = Lamp()
>>> lamp._blank()
>>> before = lamp._remember()
>>> lamp._lit, lamp._shelf = True, 3
>>> lamp._recall(before)
>>> lamp._lit, lamp._shelf
(False, 3)

The slots, the defaults and the undo are made from that declaration here. Saving reads the same
declaration: the name is the field's name in a file, and the annotation says what a file may hold.
A field with a default may be missing from a file, so a new field needs no migration.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

REQUIRED: Any = object()
"""The default of a field that has none, and so is set by its class's own `__init__`."""


class Field(NamedTuple):
    """What one of the three functions below has declared."""

    saved_as: str | None
    undone: bool
    changes: bool
    default: Any
    factory: Callable[[], Any] | None


def state(saved_as: str, *, default: Any = REQUIRED, undone: bool = True) -> Any:
    """Declare what changes as the game goes on. It is saved, and a rollback undoes it.

    `undone=False` is for what a rollback may leave alone, such as a count of overruns.
    """
    return Field(saved_as, undone, True, default, None)


def fixed(saved_as: str, *, default: Any = REQUIRED) -> Any:
    """Declare what is set once. It is saved, and there is never anything to undo."""
    return Field(saved_as, False, False, default, None)


def derived(
    *, default: Any = REQUIRED, factory: Callable[[], Any] | None = None, undone: bool = False
) -> Any:
    """Declare what is not saved: where the table has filed a record, or what this machine measured.

    `factory` makes a default that must not be shared, such as a dict.
    """
    return Field(None, undone, True, default, factory)


class _RecordType(type):
    """Turns the declared fields into slots, which only a metaclass can do."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
        own = {key: body.pop(key) for key in list(body) if type(body[key]) is Field}
        if not own and bases and not body["__module__"].startswith("evenframe."):
            return super().__new__(cls, name, bases, body)  # a game's subclass keeps its `__dict__`
        fields: dict[str, Field] = {}
        for base in bases:
            fields |= getattr(base, "_fields", {})
        # A subclass may declare a field again, with a narrower type. It has the slot already.
        slots = (*body.get("__slots__", ()), *(key for key in own if key not in fields))
        fields |= own
        made = {"__slots__": slots, "_fields": fields, **_write_methods(fields)}
        return super().__new__(cls, name, bases, body | made)


def _write_methods(fields: dict[str, Field]) -> dict[str, Any]:
    """Compile a class's three methods, as `dataclasses` does, since loops over names are slow."""
    values: dict[str, Any] = {}
    blank = ["pass"]
    for name, field in fields.items():
        if field.factory is not None or field.default is not REQUIRED:
            values[name] = field.factory or field.default
            blank.append(f"self.{name} = {name}" + ("()" if field.factory else ""))
    undone = "".join(f"self.{name}, " for name, field in fields.items() if field.undone)
    methods: dict[str, Any] = {}
    exec(
        f"def _blank(self): {'; '.join(blank)}\n"
        f"def _remember(self): return ({undone})\n"
        f"def _recall(self, remembered): ({undone}) = remembered\n",
        values,
        methods,
    )
    return methods


class Record(metaclass=_RecordType):
    """The base of all that a simulation saves and rolls back. Other attributes cannot be set."""

    _fields: ClassVar[dict[str, Field]]
    """By attribute, with those of the base classes."""

    def _blank(self) -> None:
        """Give each field that has a default that value."""

    def _remember(self) -> tuple[Any, ...]:
        """Return the values of the fields that a rollback undoes."""
        return ()

    def _recall(self, remembered: tuple[Any, ...]) -> None:
        """Put such values back."""
