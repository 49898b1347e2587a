"""`Batch`, some objects of one class as columns, and `Kind`, which converts between the two."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import accumulate, chain, islice, repeat
from types import MappingProxyType, NoneType
from typing import Any

from evenframe.saving._errors import Missing, SaveError
from evenframe.saving._game_modules import Game

ATOMS = frozenset({NoneType, bool, int, float, str, bytes})
"""Values that stand in a column as they are. Any other value is an object with a row of its own."""

RAGGED = ("keys", "items")
"""The columns in which each row has `sizes[row]` entries, and not one."""

Columns = dict[str, list[Any]]
Fields = Mapping[str, tuple[type, ...] | None]

exhaust: Callable[[Iterable[object]], None] = deque[object](maxlen=0).extend
"""Run an iterator for its effects, at the speed of C."""


class Refused(Exception):
    """An object cannot be saved. The text ends a sentence that begins with the object's path."""


class _Gone:
    def __repr__(self) -> str:
        return "<gone>"

    def __call__(self, *args: object) -> None:
        """Stands for a callback until its task has been cancelled."""


GONE: Any = _Gone()
"""Stands for code that a file names and the game has lost, and for what cannot do without it."""


class Use(Enum):
    """What a graph is taken apart for."""

    SNAPSHOT = auto()
    FORK = auto()
    FILE = auto()


class Turn(IntEnum):
    """When a step of building may be taken."""

    NAME = auto()  # it looks up code, so a file is refused before anything else happens
    PLAIN = auto()  # it only stores the objects that it is given
    PUT = auto()  # it fills a library's object from tuples
    HASH = auto()  # it hashes them, so they need their attributes
    READ = auto()  # it looks into lists and dicts, so they must be full
    CALL = auto()  # it runs the game's code, so all that the object holds must be complete


class Context:
    """What the kinds share during one walk or one build."""

    def __init__(self, use: Use, *, hooks: object = None) -> None:
        self.use = use
        self.hooks = hooks
        """Tells the parts of the simulation that is taken from those of any other."""
        self.world_alone = False
        """Whether those parts stay as they are, since something else rolls them back."""
        self.last: list[Callable[[], None]] = []
        """What is to be done once every object is filled."""
        self.schedules: list[Callable[[], None]] = []
        """And after that, to fill the schedules that work alone,"""
        self.budgets: list[Callable[[], None]] = []
        """and then the budgets."""
        self.undo: list[Callable[[], None]] = []
        """What is to be done if a file is refused after all."""
        self.refilling: set[int] = set()
        """The ids of the objects that a file is loaded into."""
        self.memory = math.inf
        """The bytes that the copies of registered data may still take, when a file is loaded."""
        self.missing: list[Missing] = []
        """What is `GONE`."""
        self._missed: set[str] = set()
        self.lost: list[Any] = []
        """The tasks, scripts and jobs that needed it. They are cancelled after loading."""
        self.frozen: dict[int, Any] = {}
        self.thawed: dict[int, Any] = {}
        """The memos by which a generator that several hold stays one."""
        self.notes: dict[str, Any] = {}
        """For the kinds' own use."""

    @cached_property
    def game(self) -> Game:
        """Whose code a file may name."""
        return Game()

    def is_refilling(self, thing: Any) -> bool:
        """Whether an object that is filled holds something already."""
        return self.use is Use.SNAPSHOT or id(thing) in self.refilling

    def spend(self, size: int) -> None:
        """Count some bytes of memory that loading takes."""
        self.memory -= size
        if self.memory < 0:
            raise SaveError("the game would take too much memory to load: raise max_bytes=")

    def lose(self, kind: str, name: str, what: str = "is gone") -> Any:
        """Note that some code is missing, and return what stands for it."""
        if (text := f"{kind} {name} {what}") not in self._missed:
            self._missed.add(text)
            self.missing.append(Missing(text, kind, name))
        return GONE


class Batch:
    """Row n of each column belongs to object n. A column named ".x" is the attribute x."""

    __slots__ = ("cls", "columns", "kind", "note", "objects", "sizes", "types")

    def __init__(
        self,
        kind: Kind,
        cls: Any,
        objects: list[Any],
        columns: Columns,
        sizes: list[int] | None = None,
        note: Any = None,
    ) -> None:
        self.kind = kind
        self.cls = cls
        self.objects = objects
        self.columns = columns
        self.sizes = sizes
        self.note = note  # for refilling in place; it is in no file
        self.types: dict[str, set[type]] = {}
        """Those types in each column that are not atoms. A column of atoms has no entry."""

    def ragged(self, name: str = "items") -> Iterator[Iterator[Any]]:
        """Give each row's entries in a ragged column. Use one up before taking the next."""
        assert self.sizes is not None
        return map(islice, repeat(iter(self.columns[name])), self.sizes)

    def starts(self) -> list[int]:
        """Return where each row begins in the ragged columns, and then where the last ends."""
        return [0, *accumulate(self.sizes or ())]

    def row(self, row: int, starts: list[int], names: Iterable[str]) -> Iterator[Any]:
        """Yield what one row holds in some columns."""
        for name in names:
            if name in RAGGED:
                yield from self.columns[name][starts[row] : starts[row + 1]]
            else:
                yield self.columns[name][row]

    def select(self, rows: list[int], starts: list[int]) -> Batch:
        """Return a batch of some rows."""
        columns = {
            name: list(chain.from_iterable(column[starts[row] : starts[row + 1]] for row in rows))
            if name in RAGGED
            else [column[row] for row in rows]
            for name, column in self.columns.items()
        }
        sizes = None if self.sizes is None else [self.sizes[row] for row in rows]
        objects = [self.objects[row] for row in rows]
        some = Batch(self.kind, self.cls, objects, columns, sizes, self.note)
        some.types = self.types
        return some

    def extend(self, other: Batch) -> None:
        """Take in the rows of a batch that has the same columns."""
        self.objects += other.objects
        for name, column in other.columns.items():
            self.columns[name] += column
        if self.sizes is not None and other.sizes is not None:
            self.sizes += other.sizes
        for name, types in other.types.items():
            self.types.setdefault(name, set()).update(types)


class Kind:
    """How one sort of object is taken apart, made, and filled.

    `make` gets the columns in `made_from`, and the objects in them may still be empty. `fill` gets
    all columns. It must replace what an object holds, since a snapshot refills the same objects.
    """

    name = ""
    """What a file calls it. Like the names of its columns, this never changes."""
    fields: Fields = MappingProxyType({})
    """The columns, each with the types that it may hold, or `None` for any."""
    added: Mapping[str, Any] = MappingProxyType({})
    """The fields that an older file may lack, each with the atom that then takes its place."""
    made_from: tuple[str, ...] = ()
    constant: Collection[str] = ()
    """The columns whose objects never change, and hold none that do. Only a file looks inside."""
    shared = False
    """Whether all columns are so. A copy in memory then holds the very same objects."""
    fills = True
    make_turn = fill_turn = Turn.PLAIN
    renewed = False
    """Whether an object cannot be refilled, so that a snapshot must put a new one in its place."""
    needs_code = False
    """Whether an object is `GONE` if any of `made_from` is. Otherwise that becomes `None`."""
    sees_gone = False
    """Whether `make` and `fill` are given `GONE` as it is."""
    hashed: str | None = None
    """The column whose objects are hashed."""
    nests = False
    """Whether Python frees a chain of these by recursion, so that a long one would crash it."""
    has_class = False
    """Whether a file names the class too."""
    hidden: Collection[str] = ()
    """The attributes that this kind looks after, where it is the base of a game's class."""
    exact = True
    """Whether a copy goes on just as the original does."""
    is_content = False
    """Whether it is a picture or a sound, which a file holds only if no asset has it."""
    weak = False
    """Whether the game can tell that a graph keeps these objects' contents alive."""
    rank = 0
    """The order among the kinds that are filled on one turn."""

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        """Take objects of one class apart. Those that are in no batch stay as they are."""
        raise NotImplementedError

    def make(self, batch: Batch, context: Context) -> list[Any]:
        """Return a new object for each row."""
        raise NotImplementedError

    def fill(self, batch: Batch, context: Context) -> None:
        """Give the objects what they hold."""

    def clear(self, batch: Batch, context: Context) -> None:
        """Get ready for a snapshot to refill the objects, before it has changed any."""

    def takes(self, column: str) -> bool:
        """Whether a batch may have a column that is not among the fields."""
        return False

    def turn(self, batch: Batch, *, makes: bool) -> Turn:
        """Say when a batch may be made, or filled."""
        if makes:
            return self.make_turn
        return Turn.HASH if self.hashed in batch.types else self.fill_turn

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        """Return the piece of a path from an object to one that it holds."""
        if column == "items":
            return f"[{place}]"
        return f".{column}"


class ByRow(Kind):
    """A kind whose objects are few or small, and are handled one by one."""

    def __init__(
        self,
        name: str,
        fields: Fields,
        read: Callable[[Any], Iterable[Any]],
        make: Callable[..., Any],
        fill: Callable[..., object] | None = None,
        *,
        made_from: tuple[str, ...] | None = None,
    ) -> None:
        """`make(cls, *made_from)` gets all fields if there is no `fill(object, *fields)`."""
        self.name, self.fields = name, fields
        self._read, self._make, self._fill = read, make, fill
        self.fills = fill is not None
        self.made_from = made_from or (() if self.fills else tuple(fields))

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        columns = map(list, zip(*map(self._read, objects), strict=True))
        return [Batch(self, cls, objects, dict(zip(self.fields, columns, strict=True)))]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        columns = [batch.columns[name] for name in self.made_from]
        return list(map(self._make, repeat(batch.cls, len(batch.objects)), *columns))

    def fill(self, batch: Batch, context: Context) -> None:
        assert self._fill is not None
        exhaust(map(self._fill, batch.objects, *(batch.columns[name] for name in self.fields)))


class Unsavable(Kind):
    """A kind whose objects are all refused."""

    def __init__(self, advice: str, *, whole: bool = False) -> None:
        """The advice tells the way out. If it is `whole`, it also says what the object is."""
        self.advice, self._whole = advice, whole

    def words(self, cls: type) -> str:
        """Return the end of a sentence that begins with the path of an object."""
        module, name = cls.__module__, cls.__qualname__
        name = name if module == "builtins" else f"{module}.{name}"
        return self.advice if self._whole else f"is a {name}, which cannot be saved: {self.advice}"

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        raise Refused(self.words(cls))


def rows_by_id(batches: list[Batch]) -> dict[int, tuple[Batch, int, list[int]]]:
    """Return where each object is: its batch, its row, and the batch's `starts`."""
    return {
        id(thing): (batch, row, starts)
        for batch in batches
        for starts in [batch.starts()]
        for row, thing in enumerate(batch.objects)
    }


def grouped(objects: list[Any], keys: Iterable[Any]) -> dict[Any, list[Any]]:
    """Sort objects into lists by their keys, in the order that they came."""
    keys = list(keys)
    if keys and keys.count(keys[0]) == len(keys):  # the usual case, at the speed of C
        return {keys[0]: objects}
    groups: dict[Any, list[Any]] = {}
    for key, member in zip(keys, objects, strict=True):
        if key in groups:
            groups[key].append(member)
        else:
            groups[key] = [member]
    return groups


def joined(rows: Iterable[Iterable[Any]]) -> list[Any]:
    """Return rows end to end."""
    return list(chain.from_iterable(rows))
