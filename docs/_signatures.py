"""Makes the API reference show what a caller sees, where the source reads otherwise."""

from collections.abc import Iterator
from typing import Any

import griffe


def _classes(module: griffe.Module) -> Iterator[griffe.Class]:
    for member in module.members.values():
        if isinstance(member, griffe.Module):
            yield from _classes(member)
        elif isinstance(member, griffe.Class):
            yield member


class AsCalled(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **details: Any) -> None:
        for cls in _classes(pkg):
            inherited = {name for base in cls.mro() for name in base.members}
            for name, member in list(cls.members.items()):
                # `self.max_fps = ...` in `__init__` would hide the base's documented property.
                if isinstance(member, griffe.Attribute) and name in inherited:
                    if member.docstring is None:
                        del cls.members[name]
                elif isinstance(member, griffe.Function) and name == "__init__":
                    public = (each for each in member.parameters if not each.name.startswith("_"))
                    member.parameters = griffe.Parameters(*public)
