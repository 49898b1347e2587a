"""Ursina's vectors and colours. Its entities are Panda3D's scene nodes, and are refused."""

import ursina

from evenframe.saving.kinds.registry import share
from evenframe.saving.libraries.panda3d import register_vector

for _cls in (ursina.Vec2, ursina.Vec3, ursina.Vec4, ursina.color.Color):
    register_vector(_cls)
share(ursina.Texture)
