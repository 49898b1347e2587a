"""Makes the API reference show what a caller sees, where the source reads otherwise."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

_PINNED = (Path(__file__).parents[1] / "tests" / "public_api.txt").read_text(encoding="utf-8")
# A class that is pinned with no arguments is one that users get and do not make.
_NOT_CALLED = {line.rpartition(".")[2] for line in _PINNED.splitlines() if "(" not in line}


def _objects(parent: griffe.Object) -> Iterator[griffe.Object]:
    for member in list(parent.members.values()):
        if isinstance(member, griffe.Object):
            yield member
            yield from _objects(member)


def _spelled_out(annotation: Any, package: griffe.Module) -> Any:
    """Replace a private alias, such as `FilePath`, by what it stands for."""
    if isinstance(annotation, griffe.ExprBinOp):
        annotation.left = _spelled_out(annotation.left, package)
    elif isinstance(annotation, griffe.ExprName):
        top, _, rest = annotation.canonical_path.partition(".")
        if top == package.name and isinstance(alias := package[rest], griffe.Attribute):
            return annotation if isinstance(alias.value, griffe.ExprCall) else alias.value
    return annotation


def _tidy_class(cls: griffe.Class) -> None:
    if cls.name in _NOT_CALLED:
        cls.members["__init__"] = griffe.Function("__init__", parent=cls)
    inherited = {name for base in cls.mro() for name in base.members}
    for name, member in list(cls.members.items()):
        # `self.max_fps = ...` in `__init__` would hide the base's documented property.
        if isinstance(member, griffe.Attribute) and name in inherited and member.docstring is None:
            del cls.members[name]


def _tidy_function(function: griffe.Function, package: griffe.Module) -> None:
    public = [each for each in function.parameters if not each.name.startswith("_")]
    for parameter in public:
        parameter.annotation = _spelled_out(parameter.annotation, package)
    function.parameters = griffe.Parameters(*public)


class AsCalled(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **details: Any) -> None:
        for member in _objects(pkg):
            if isinstance(member, griffe.Class):
                _tidy_class(member)
            elif isinstance(member, griffe.Function):
                _tidy_function(member, pkg)
