"""The objects that a save refers to by name: the game's assets, and the parts of its loop."""

from collections.abc import Iterator, Mapping
from reprlib import repr as short
from typing import Any

from evenframe import _checks as checks
from evenframe.saving._errors import SaveError
from evenframe.saving._file import Name

Assets = Mapping[str, Any] | None
_DEEPEST = 4  # lists and dicts inside an asset, such as frames by direction by action


def checked(assets: Assets) -> dict[str, Any]:
    """Return what an `assets=` argument stands for."""
    if assets is None:
        return {}
    if not isinstance(assets, Mapping) or not all(isinstance(name, str) for name in assets):
        hint = 'write assets={"guard": guard_image}'
        raise TypeError(checks.complaint("assets", assets, "a dict whose keys are names", hint))
    return dict(assets)


class Names:
    """Gives objects their names in a file, and finds them again."""

    def __init__(self, parts: Mapping[str, Any], assets: dict[str, Any]) -> None:
        self._parts, self._assets = parts, assets
        self.objects = [*assets.values(), *parts.values()]
        names: list[Name] = [["asset", name] for name in assets]
        names += [["loop", name] for name in parts]
        self.by_id = dict(zip(map(id, self.objects), names, strict=True))

    def excuse(self, found: dict[int, Any]) -> None:
        """Name those of some objects that lie in an asset's lists and dicts, and remove them."""
        level: list[tuple[Any, Name]] = [(a, ["asset", name]) for name, a in self._assets.items()]
        for _ in range(_DEEPEST):
            inner = []
            for holder, name in level:
                for key, held in _entries(holder):
                    if found.pop(id(held), None) is not None:
                        self.by_id[id(held)] = [*name, key]
                        self.objects.append(held)
                    elif isinstance(held, dict | list | tuple):
                        inner.append((held, [*name, key]))
            level = inner if found else []

    def find(self, name: Name) -> Any:
        """Return the object that a file names."""
        sort, first, *keys = name
        if name == ["loop", "session"]:  # a match may be loaded or played on a plain loop
            return self._parts.get("session")
        if sort == "loop" and not keys:
            return self._parts[str(first)]
        if sort != "asset" or len(keys) > _DEEPEST:
            raise ValueError("it has a name of an unknown sort")
        found: Any = self._assets
        for key in (first, *keys):
            in_list = isinstance(found, list | tuple) and type(key) is int and 0 <= key < len(found)
            if not in_list and not (isinstance(found, dict) and key in found):
                whole = short(first) + "".join(f"[{short(key)}]" for key in keys)
                raise SaveError(f"it needs the asset {whole}: pass the same assets= as to save()")
            found = found[key]
        return found


def _entries(holder: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(holder, dict):
        yield from ((key, held) for key, held in holder.items() if type(key) in (str, int))
    elif isinstance(holder, list | tuple):
        yield from enumerate(holder)
