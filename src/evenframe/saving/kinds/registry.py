"""What games and `saving.libraries` have said about types that are no plain Python classes."""

from collections.abc import Callable, Collection, Iterable
from itertools import repeat
from types import ModuleType
from typing import Any, TypeVar

from evenframe import _checks as checks
from evenframe.saving import libraries
from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import (
    ATOMS,
    Batch,
    Context,
    Kind,
    Refused,
    Turn,
    Unsavable,
    Use,
    joined,
)

T = TypeVar("T")
D = TypeVar("D")

EXACTLY: dict[type, Kind] = {}
"""The kind of a class, and not of its subclasses."""
BASES: dict[type, Kind] = {}
"""The kind of what a class and its subclasses hold beside their attributes."""
FAMILIES: dict[type | str, Kind] = {}
"""The kind of a class with all its subclasses. A key may be its full name, or a package's."""
CHOSEN: dict[type, tuple[int, Kind]] = {}
"""What the catalog has made of these tables so far. A change to them empties it."""
TRUSTED: set[Any] = set()
"""The classes and functions of libraries that a file may name."""
MODULES: dict[str, Any] = {}
"""By library, a registered object that stands for the state in the library's own module."""

_INEXACT: set[type | str] = set()
_CONTAINERS = (tuple, list, dict, set, frozenset)


class Registered(Kind):
    """A type that is saved as what its `get` returns."""

    name = "registered"
    fields = {"data": None, "items": None}  # noqa: RUF012
    has_class = needs_code = True

    def __init__(
        self,
        get: Callable[[Any], Any],
        make: Callable[[Any], Any] | None,
        put: Callable[[Any, Any], object] | None,
        *,
        exact: bool = True,
        is_content: bool = False,
        hidden: Collection[str] = (),
    ) -> None:
        """With no `make`, `put` is given an object that only `__new__` has made."""
        self._get, self._make, self._put = get, make, put
        self.exact, self.hidden = exact, hidden
        self.shared = self.is_content = self.nests = is_content  # a picture may lie in another
        self.fills, self.renewed = put is not None, put is None
        # `make` must wait for all that is inside the data's containers, which "items" lists.
        self.made_from = () if make is None else ("data", "items")
        self.rank = len(BASES)

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        try:
            data = list(map(self._get, objects))
        except SaveError as error:
            raise Refused(f"is a {cls.__name__} that cannot be saved: {error}") from None
        if self.is_content:  # a file holds equal pictures once
            data = list(map(context.notes.setdefault("contents", {}).setdefault, data, data))
        if context.use is Use.FILE:
            context.spend(sum(map(_bytes_in, data)))
        inside = list(map(_inside, data)) if self.made_from else [[]] * len(data)
        columns = {"data": data, "items": joined(inside)}
        return [Batch(self, cls, objects, columns, list(map(len, inside)))]

    def turn(self, batch: Batch, *, makes: bool) -> Turn:
        if self._make is None:
            return Turn.PLAIN if makes else Turn.PUT
        return Turn.CALL if batch.columns["items"] else Turn.PLAIN

    def make(self, batch: Batch, context: Context) -> list[Any]:
        if self._make is None:
            return list(map(object.__new__, repeat(batch.cls, len(batch.objects))))
        if context.use is Use.FILE:
            context.spend(sum(map(_bytes_in, batch.columns["data"])))
        return list(map(self._make, batch.columns["data"]))

    def fill(self, batch: Batch, context: Context) -> None:
        assert self._put is not None
        for thing, data in zip(batch.objects, batch.columns["data"], strict=True):
            if self._make is None or context.is_refilling(thing):
                self._put(thing, data)

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return ".<data>"


def _inside(data: Any) -> list[Any]:
    """Return the objects in some data, through its containers. Tuples of atoms have none."""
    found, queue = {}, [data]
    for value in queue:
        cls = type(value)
        if cls is tuple:
            queue += value
        elif cls not in ATOMS and id(value) not in found:
            found[id(value)] = value
            if cls in _CONTAINERS:
                queue += [*value, *value.values()] if cls is dict else value
    return list(found.values())


def _bytes_in(data: Any) -> int:
    """Many objects can share one long piece of data, which `make` then copies for each."""
    parts = data if type(data) is tuple else (data,)
    return len(parts) + sum(len(part) for part in parts if type(part) is bytes)


def register(
    cls: type[T],
    *,
    get: Callable[[T], D],
    make: Callable[[D], T],
    put: Callable[[T, D], object] | None = None,
    exact: bool = True,
) -> None:
    """Say how to save the objects of a class, such as one that a library has written in C.

    It holds for files, snapshots, forks, keyframes and sessions. Call it before any of them.

    Args:
        cls: The class. Its subclasses are refused, unless they are registered too.
        get: Returns an object's state as anything that can be saved. It may hold other objects
            of the world, but not this one. To refuse one object, it raises `SaveError`.
        make: Returns a new object from such data, which may come from a stranger's file.
        put: Gives an existing object such data. Without it, `restore()` replaces the object.
        exact: `False` if the object has state that `get` cannot see. The game's own object is
            then refilled whenever it is saved, so that it goes on as its copies do.

    >>> from io import StringIO
    >>> class Diary(StringIO): ...
    >>> register(Diary, get=Diary.getvalue, make=Diary)
    """
    if not isinstance(cls, type):
        raise TypeError(checks.complaint("cls", cls, "a class"))
    checks.function("get", get)
    checks.function("make", make)
    checks.function("put", put, optional=True)
    if cls in ATOMS or cls in _CONTAINERS or cls is object:
        raise ValueError(f"{cls.__name__} is saved as it is, and cannot be registered")
    if not exact and put is None:
        raise ValueError("exact=False needs put=, to refill the game's own object")
    libraries.load()  # so that the game has the last word
    add(EXACTLY, cls, Registered(get, make, put, exact=exact))


def register_base(
    cls: type[T],
    *,
    get: Callable[[T], D],
    put: Callable[[T, D], object],
    hidden: Collection[str],
    exact: bool = True,
) -> None:
    """As `register`, for a library's class that games subclass, or hang attributes on.

    All attributes but the `hidden` ones are kept too. There is no `make`: `put` must also fill an
    object whose `__init__` has not run. It may look only into tuples, and into the objects of
    classes that were registered in this way before.
    """
    add(BASES, cls, Registered(get, None, put, exact=exact, hidden=hidden))
    trust(*cls.__mro__[:-1])


def register_content(cls: type[T], *, get: Callable[[T], D], make: Callable[[D], T]) -> None:
    """As `register`, for pictures and sounds, which snapshots and forks share."""
    add(EXACTLY, cls, Registered(get, make, None, is_content=True))


def share(*families: type | str) -> None:
    """Let snapshots and forks share some classes' objects, such as fonts. A file refuses them."""
    for family in families:
        add(FAMILIES, family, SHARED)


def refuse(*families: type | str, advice: str) -> None:
    """Refuse some classes' objects, though they may look like plain ones."""
    for family in families:
        add(FAMILIES, family, Unsavable(advice))


def trust(*code: Any) -> None:
    """Let files name some harmless functions, or plain classes and their public methods."""
    TRUSTED.update(code)


def trust_classes_in(*modules: ModuleType) -> None:
    """Trust the classes that some modules define."""
    for module in modules:
        classes = (one for one in vars(module).values() if isinstance(one, type))
        trust(*(cls for cls in classes if cls.__module__ == module.__name__))


def add(table: dict[Any, Kind], key: type | str, kind: Kind) -> None:
    """Put a kind into one of the tables."""
    table[key] = kind
    CHOSEN.clear()
    if not kind.exact:
        _INEXACT.add(key)


def has_inexact_types() -> bool:
    """Whether any type has been registered with `exact=False`."""
    libraries.load()
    return bool(_INEXACT)


def roots() -> dict[str, Any]:
    """Return what is saved beside every world: the state that libraries keep in their modules."""
    return {name: MODULES[name] for name in libraries.load() if name in MODULES}


SHARED = Unsavable("name it in assets=, or leave it out with __getstate__")
SHARED.shared = True
