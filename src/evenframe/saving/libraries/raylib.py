"""raylib's structs that hold only numbers. Others point to the engine's memory, and are refused."""

from typing import Any

from raylib import ffi

from evenframe.saving._errors import SaveError
from evenframe.saving.kinds.registry import refuse, register

_PLAIN = "Vector2 Vector3 Vector4 Color Rectangle Matrix Camera2D Camera3D Ray BoundingBox"
_NAMES = {ffi.typeof(name): name for name in _PLAIN.split()}


def _fields(struct: Any) -> tuple[Any, ...]:
    values = (getattr(struct, name) for name, _ in ffi.typeof(struct).fields)
    return tuple(_fields(value) if isinstance(value, ffi.CData) else value for value in values)


def _get(struct: Any) -> tuple[Any, ...]:
    if ffi.typeof(struct) not in _NAMES:
        raise SaveError(f"a {ffi.typeof(struct).cname} is the engine's, so name it in assets=")
    return _NAMES[ffi.typeof(struct)], *_fields(struct)


def _make(data: tuple[Any, ...]) -> Any:
    if data[0] not in _NAMES.values():
        raise ValueError("raylib has no such struct")
    return ffi.new(f"{data[0]} *", data[1:])[0]


def _put(struct: Any, data: tuple[Any, ...]) -> None:
    ffi.addressof(struct)[0] = data[1:]


# All structs share two classes: those that own their memory, and those that lie inside another.
register(type(ffi.new("Vector2 *")[0]), get=_get, make=_make, put=_put)
refuse(ffi.CData, advice="it lies inside another struct, so hold that struct, or a copy")
