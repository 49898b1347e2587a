"""The types of other libraries, a file for each. Nothing here imports a library that is unused."""

import sys
from importlib import import_module

FILES = {
    "pygame": "pygame",
    "evenframe.hosts.pygame._controls": "pygame_controls",
}
"""The file for each module, which is used once the game has imported that module."""


def load() -> list[str]:
    """Register the types of the libraries that the game has imported, and return their names."""
    loaded = [name for name in FILES if sys.modules.get(name) is not None]
    for name in loaded:
        if (file := f"{__name__}.{FILES[name]}") not in sys.modules:
            import_module(file)
    return loaded
