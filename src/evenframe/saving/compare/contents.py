"""What counts when worlds are compared: all that a snapshot holds, and the values that it shares.

Three things do not count, since equal games may differ in them:

- What belongs to the machine: assets, pictures, sounds, files and weak references. With py_trees,
  which marks each behaviour with one, random UUIDs too.
- evenframe's own objects. How far a job is depends on the machine, and a `Smooth` is for drawing.
- What drawing notes: a `cached_property`, and pygame's records of where it has drawn.
"""

from collections.abc import Iterable, Iterator
from enum import Enum, Flag
from functools import cached_property, lru_cache
from types import BuiltinFunctionType, FunctionType
from typing import Any
from uuid import UUID

import numpy as np

from evenframe._codec.digest import MOST_PARTS
from evenframe.saving._game_modules import is_evenframe
from evenframe.saving.graph.batch import ATOMS, Batch, Context, Kind, Use
from evenframe.saving.graph.walk import walk
from evenframe.saving.kinds import registry
from evenframe.saving.kinds.catalog import Catalog

WHOLE = "world"
"""The name of the last part, which differs whenever any other does."""

_LONGEST_NAME = 100
_WEAK = ("weakref", "_weakrefset")
_LEFT_OUT = {
    "evenframe.saving.resume.state.Frozen": ("shape",),  # which describes the code
    # A sprite may also be in a group that only drawing has.
    "pygame.sprite.Sprite": ("._Sprite__g", ".dirty"),
    "pygame.sprite.AbstractGroup": (".lostsprites", "._use_update"),
}
# These modules of evenframe hold the game's own data: a generator's variables, and pressed keys.
_GAMES_DATA = ("evenframe.saving.", "evenframe._codec.")


class Contents:
    """A world as it is now, in batches that stay the same while the game goes on."""

    def __init__(self, world: object, skipped: Iterable[object] = ()) -> None:
        """The `skipped` objects do not count: give the assets, and the parts of the loop."""
        self.world = world
        self._skipped = {id(thing): thing for thing in skipped}
        self._catalog = Catalog(Context(Use.SNAPSHOT))
        self._kinds: dict[type, Kind | None] = {}
        self._arrays: dict[int, Any] = {}  # copies, by the id of the original
        self.roots = {"world": world, **registry.roots()}
        context, fixed = self._catalog.context, self._skipped.values()
        self.batches = walk(self.roots, self._kind_of, context, fixed, excuse=dict.clear)
        self.parts = self._parts()
        """The world's attributes or items by name, or nothing if they have no plain names."""

    @property
    def effort(self) -> int:
        """Roughly the microseconds that taking and summing it costs, on a slow, busy machine."""
        values = sum(len(column) for batch in self.batches for column in batch.columns.values())
        arrays = sum(20 + array.nbytes // 400 for array in self._arrays.values())
        return 700 + 100 * len(self.batches) + values * 4 // 3 + arrays

    @property
    def has_weak(self) -> bool:
        """Whether the world has weak references, and so would notice that this keeps objects."""
        return any(base.__module__ in _WEAK for cls in self._kinds for base in cls.__mro__)

    def _parts(self) -> dict[str, Any]:
        columns = self.batches[0].columns if self.batches else {}  # whose first row is the world
        parts = {name[1:]: column[0] for name, column in columns.items() if name[0] == "."}
        state = columns.get("state", [self.world])[0]  # what its `__getstate__` gave
        if isinstance(state, dict):
            parts.update(dict.items(state))
        parts |= self.roots  # a library's state is a part too
        del parts[WHOLE]
        named = all(type(n) is str and len(n) <= _LONGEST_NAME and n.isprintable() for n in parts)
        return dict(sorted(parts.items())) if named and len(parts) < MOST_PARTS else {}

    def _kind_of(self, cls: type) -> Kind | None:
        if cls not in self._kinds:
            self._kinds[cls] = self._choose(cls)
        return self._kinds[cls]

    def _choose(self, cls: Any) -> Kind | None:
        if _is_local(cls) or issubclass(cls, (Enum, np.generic)):
            return None
        kind = self._catalog.kind_of(cls)
        if kind is None and cls.__eq__ is not object.__eq__:
            # A value that never changes, such as a date. Only a file looks into those.
            kind = Catalog(Context(Use.FILE)).kind_of(cls)
        is_mark = cls is UUID and "py_trees" in self.roots
        is_trimmed = cls is np.ndarray or is_mark or _left_out(cls)
        if kind is not None and (is_trimmed or kind.name == "position"):
            return _Trimmed(kind, self._arrays)
        return kind

    def plain(self, thing: Any) -> Any:
        """Return what counts of a value that is in no batch: an atom, or NumPy's numbers."""
        if type(thing) in ATOMS:
            return thing
        if id(thing) in self._skipped:
            return None
        if isinstance(thing, Enum):
            return (
                f"{type(thing).__name__}.{thing.value if isinstance(thing, Flag) else thing.name}"
            )
        if isinstance(thing, (type, FunctionType, BuiltinFunctionType)):
            return thing.__qualname__  # without its module, which may be the main script or not
        return thing if isinstance(thing, np.generic) else self._arrays.get(id(thing))


def title(batch: Batch) -> str:
    """Return what sort of objects a batch holds, in words that are the same on every platform."""
    return str(batch.cls.__qualname__ if batch.kind.has_class else batch.kind.name)


class _Trimmed(Kind):
    """Reads as another kind does, less what does not count."""

    def __init__(self, kind: Kind, arrays: dict[int, Any]) -> None:
        self._kind, self._arrays = kind, arrays

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterator[Batch]:
        if cls is np.ndarray:  # only the numbers count, and not how they lie in memory
            self._arrays.update((id(a), a.copy()) for a in objects if not a.dtype.hasobject)
            objects = [array for array in objects if array.dtype.hasobject]
        if cls is UUID:
            objects = [one for one in objects if one.version != 4]
        if self._kind.name == "position":  # a loaded `cycle` tells the same place in other words
            objects = [one for one in objects if one[0] != "cycle"]
        for batch in self._kind.read(cls, objects, context) if objects else ():
            for name in _left_out(cls):
                batch.columns.pop(name, None)
            if ".spritedict" in batch.columns:  # its values are where each sprite was last drawn
                batch.columns[".spritedict"] = list(map(list, batch.columns[".spritedict"]))
            yield batch


@lru_cache(maxsize=1024)
def _is_local(cls: type) -> bool:
    return any(
        module in _WEAK or (is_evenframe(module) and not module.startswith(_GAMES_DATA))
        for module in (str(base.__module__) for base in cls.__mro__)
    )


@lru_cache(maxsize=1024)
def _left_out(cls: type) -> list[str]:
    names: list[str] = []
    for base in cls.__mro__:
        names += [f".{name}" for name, it in vars(base).items() if isinstance(it, cached_property)]
        names += _LEFT_OUT.get(f"{base.__module__}.{base.__name__}", ())
    return names
