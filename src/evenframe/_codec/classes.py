"""The program's enums, named tuples and dataclasses, found by name and rebuilt without a call."""

import sys
from collections.abc import Iterator
from enum import Enum
from types import MemberDescriptorType
from typing import Any

_MAIN = ("__main__", "__mp_main__")
_HEAP_TYPE = 1 << 9  # the flag that built-in types such as dict and Exception lack

PYGAME_SHAPES = {
    "Vector2": [float] * 2,
    "Vector3": [float] * 3,
    "Rect": [int] * 4,
    "FRect": [float] * 4,
}
"""pygame's classes that are no more than a row of numbers."""


def pygame_shape(cls: type) -> str | None:
    """Return a class's name among `PYGAME_SHAPES`. A subclass may hold more, and has none."""
    pygame = sys.modules.get("pygame")  # where it is not loaded, no value comes from it
    name = cls.__name__
    return name if name in PYGAME_SHAPES and getattr(pygame, name, None) is cls else None


def _has(cls: type, name: str) -> bool:
    return any(name in vars(base) for base in cls.__mro__)  # hasattr could run a metaclass's code


def is_named_tuple(cls: type) -> bool:
    """Whether `namedtuple` or `NamedTuple` made a class."""
    return issubclass(cls, tuple) and _has(cls, "_fields") and not _has(cls, "__del__")


def is_record(cls: type) -> bool:
    """Whether a class is a dataclass whose objects are no more than their attributes."""
    if not _has(cls, "__dataclass_fields__") or _has(cls, "__del__") or issubclass(cls, Enum):
        return False
    return all(base.__flags__ & _HEAP_TYPE for base in cls.__mro__[:-1])


def name_of(cls: type) -> str:
    """Return the name under which a class is stored."""
    return f"{'__main__' if cls.__module__ in _MAIN else cls.__module__}:{cls.__qualname__}"


def _slots(cls: type) -> dict[str, MemberDescriptorType]:
    members = ((name, slot) for base in cls.__mro__[::-1] for name, slot in vars(base).items())
    return {name: slot for name, slot in members if type(slot) is MemberDescriptorType}


def attributes(record: Any) -> dict[str, Any]:
    """Return all that a dataclass holds, also what its `__post_init__` has added."""
    held = {name: getattr(record, name) for name in _slots(type(record)) if hasattr(record, name)}
    held.update(getattr(record, "__dict__", ()))
    held.pop("__orig_class__", None)  # left by Generic[T](...)
    return held


def rebuild(cls: Any, held: dict[str, Any]) -> Any:
    """Make a dataclass from its attributes. No `__init__`, `__post_init__` or setter runs."""
    record, slots = object.__new__(cls), _slots(cls)
    for name, value in held.items():
        if name in slots:
            slots[name].__set__(record, value)
        elif type(name) is str and cls.__dictoffset__:
            object.__getattribute__(record, "__dict__")[name] = value
        else:
            raise ValueError(f"{cls.__name__} has no field {name!r:.80} now")
    for name, field in cls.__dataclass_fields__.items():
        has_default = name not in slots and _has(cls, name)
        if name not in held and not has_default and field._field_type.name == "_FIELD":
            raise ValueError(f"{cls.__name__} has a field {name!r} now, which was not stored")
    return record


def loaded() -> Iterator[type]:
    """Yield every class, and of those with the same bases the oldest first."""
    classes: list[type] = [object]
    seen = {id(object)}  # a metaclass may have made its classes unhashable
    for cls in classes:
        subs: list[type] = type.__subclasses__(cls)
        for sub in subs:
            if id(sub) not in seen:
                seen.add(id(sub))
                classes.append(sub)
                yield sub


def _is_data(cls: type) -> bool:
    return issubclass(cls, Enum) or is_named_tuple(cls) or is_record(cls)


def _in_module(module: str, path: str) -> type | None:
    # Dictionaries only, since an attribute of a module can start an import.
    found: Any = sys.modules.get(module)
    for step in path.split(".", 8):
        if not issubclass(type(found), (type, type(sys))):
            return None
        lookup: Any = type if issubclass(type(found), type) else object
        found = lookup.__getattribute__(found, "__dict__").get(step)
    return found if issubclass(type(found), type) and _is_data(found) else None


class Classes:
    """Finds classes among those that are loaded. It never imports."""

    def __init__(self) -> None:
        self.known: dict[str, type] = {}
        self._by_path: dict[str, list[type]] = {}
        self._misses = 0

    def find(self, name: str) -> type:
        """Return the class of a name. Of local classes that share one, it is the newest."""
        if name not in self.known:
            module, _, path = name.partition(":")
            cls = _in_module(module, path)
            if cls is None or cls.__qualname__ != path or name_of(cls) != name:
                cls = self._search(name, module, path)
            self.known[name_of(cls)] = cls
            if module == "__main__":
                self.known[name] = cls
            return cls
        return self.known[name]

    def _search(self, name: str, module: str, path: str) -> type:
        # Listing all classes takes milliseconds, so a stream of false names must not repeat it.
        if path not in self._by_path and self._misses & (self._misses - 1) == 0:
            self._by_path = {}
            for cls in loaded():
                self._by_path.setdefault(cls.__qualname__, []).append(cls)
        named = [cls for cls in self._by_path.get(path, ()) if _is_data(cls)]
        exact = [cls for cls in named if name_of(cls) == name]
        # A script is __main__ when it is run, and has its own name when it is imported.
        either = [cls for cls in named if module == "__main__" or cls.__module__ in _MAIN]
        if exact or len({name_of(cls) for cls in either}) == 1:
            return (exact or either)[-1]
        self._misses += 1
        cause = "several modules have one" if either else "import or define it first"
        raise ValueError(f"found no enum, named tuple or dataclass {name!r:.200}: {cause}")
