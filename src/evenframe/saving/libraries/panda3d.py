"""Panda3D's vectors, points, colours and rotations. Its scene nodes are refused."""

from typing import Any

from panda3d import core

from evenframe.saving._errors import SaveError
from evenframe.saving.kinds.registry import refuse, register, share
from evenframe.saving.libraries import DRAWN


def _get(vector: Any) -> tuple[float, ...]:
    if getattr(vector, "__dict__", None):
        raise SaveError("it has attributes beside its numbers, so keep those elsewhere")
    return tuple(vector)


def _put(vector: Any, numbers: tuple[float, ...]) -> None:
    if tuple(vector) != numbers:  # a constant such as Vec3.up() cannot be written to
        vector.set(*numbers)


def register_vector(cls: Any) -> None:
    """Register a class that is no more than a few numbers."""
    register(cls, get=_get, make=lambda numbers: cls(*numbers), put=_put)


for _name in ("LVecBase", "LVector", "LPoint"):
    for _size in ("2f", "2d", "2i", "3f", "3d", "3i", "4f", "4d", "4i"):
        register_vector(getattr(core, _name + _size))
for _name in ("LQuaternionf", "LQuaterniond", "LPlanef", "LPlaned"):
    register_vector(getattr(core, _name))

share(core.Texture, core.AudioSound, core.TextFont)
refuse(core.NodePath, core.PandaNode, "direct.showbase.ShowBase", advice=DRAWN)
