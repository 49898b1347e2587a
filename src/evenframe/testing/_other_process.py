"""The determinism checker's runs in a new interpreter, which is started on this module."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import json
import os
import subprocess
import sys
from typing import Any

from evenframe.replay import Desync
from evenframe.saving import _game_modules as games_code
from evenframe.testing._loading import load_each
from evenframe.testing._reruns import FirstRun
from evenframe.testing._watch import watching

_MARK = "EVENFRAME_CHECKING"
_START = (  # the parent's path comes first, since evenframe itself may be found only there
    "import json, sys; order = json.load(sys.stdin); sys.path[:] = order['sys.path']; "
    "from evenframe.testing._other_process import serve; serve(order)"
)


def hash_seeds(count: int) -> list[int]:
    """Return seeds other than this process's own."""
    if os.environ.get(_MARK) == "importing":
        raise RuntimeError(
            "check_determinism() ran while its other process was importing the game: call it "
            'from a test, or under `if __name__ == "__main__":`'
        )
    own = os.environ.get("PYTHONHASHSEED")
    return [seed for seed in range(1, count + 2) if str(seed) != own][:count]


def address_of(game: Any) -> dict[str, str]:
    """Return how another process finds a game."""
    module = sys.modules.get(getattr(game, "__module__", ""))
    name, file = getattr(game, "__qualname__", "<nameless>"), getattr(module, "__file__", None)
    if module is None or not os.path.isfile(file or "") or _follow(module, name) != game:
        raise TypeError(
            f"another process cannot import the game {game!r}: make it a class or function at "
            "the top level of a file, or pass processes=0"
        )
    spec = module.__spec__  # a script has none, unless it was run with -m
    return {
        "module": "__mp_main__" if spec is None else spec.name,
        "file": os.path.abspath(str(file)),
        "name": name,
    }


def _follow(module: object, name: str) -> Any:
    return functools.reduce(lambda at, step: getattr(at, step, None), name.split("."), module)


def run(address: dict[str, str], first: FirstRun, hash_seed: int, *, loads: bool = False) -> None:
    """Play a recording in another process: whole, or with `loads` from each of its saves."""
    verdict = f"{first.path}.{hash_seed}.json"  # a file, since the game may print
    order = {
        **address, "path": first.path, "verdict": verdict, "sys.path": list(map(str, sys.path)),
        "timeout": first.timeout, "loads": loads, "allowed": games_code.allowed(),
        "functions": list(games_code.allowed_functions),
    }  # fmt: skip
    with watching(first.run, None, None):  # the other process limits its own time
        ended = subprocess.run(
            [sys.executable, "-c", _START],
            input=json.dumps(order).encode(),
            env={**os.environ, "PYTHONHASHSEED": str(hash_seed), _MARK: "importing"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    if not os.path.exists(verdict):
        output = ended.stderr[-4000:].decode(errors="replace")
        raise RuntimeError(f"the other process ended with status {ended.returncode}:\n{output}")
    with open(verdict, encoding="utf-8") as file:
        difference = json.load(file)
    if difference is not None:
        raise TimeoutError(difference) if type(difference) is str else Desync(*difference)


def serve(order: dict[str, Any]) -> None:
    """Be the other process: play the first run, and write down the difference, if any."""
    home = _load(order["module"], order["file"])
    game = _follow(home, order["name"])
    del os.environ[_MARK]
    for module in order["allowed"]:
        games_code.allow(module)
    loaded = {**sys.modules, games_code.MAIN: home}
    for module, name in order["functions"]:
        if fn := _follow(loaded.get(module), name):
            games_code.allowed_functions[module, name] = fn
    difference: object = None
    first = FirstRun(game, order["path"], order["timeout"])
    first.run = "in another process"
    try:
        load_each(first) if order["loads"] else first.again()
    except Desync as desync:
        difference = desync.args
    except TimeoutError as error:
        difference = str(error)
    with open(order["verdict"], "w", encoding="utf-8") as file:
        json.dump(difference, file)


def _load(name: str, file: str) -> object:
    """Import a module by its name, or else from its file, as a script or a test needs."""
    try:
        found = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        found = None
    if found is not None and os.path.abspath(found.origin or "") == file:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
