"""The types of other libraries, a file for each. Nothing here imports a library that is unused."""

import sys
import warnings
from functools import cache
from importlib import import_module

FILES = {
    "pygame": "pygame",
    "evenframe.hosts.pygame._controls": "pygame_controls",
    "pymunk": "pymunk",
    "esper": "esper",
    "py_trees": "py_trees",
    "mesa": "mesa",
    "pyglet": "pyglet",
    "arcade": "arcade",
    "panda3d.core": "panda3d",
    "ursina": "ursina",
    "raylib": "raylib",
}
"""The file for each module, which is used once the game has imported that module."""

DRAWN = (
    "the engine draws it, so keep its data in the world and make it from that, outside the world"
)
"""The advice for a sprite or a scene node."""


def load() -> list[str]:
    """Register the types of the libraries that the game has imported, and return their names."""
    return [name for name in FILES if sys.modules.get(name) is not None and _is_known(name)]


@cache
def _is_known(name: str) -> bool:
    try:
        import_module(f"{__name__}.{FILES[name]}")
    except (ImportError, AttributeError) as error:  # the game may save nothing of that library
        warnings.warn(f"evenframe cannot save this version of {name}: {error}", stacklevel=1)
        return False
    return True
