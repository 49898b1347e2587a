"""Chance: whatever would come from the system's entropy comes from the recording's."""

import hashlib
import os
import random
import sys
from collections import Counter
from traceback import walk_stack
from typing import Any

from evenframe._tools.run.patching import Function, replace, when_imported

_PASS_IT_ON = ("random", "secrets", "uuid", "numpy", "importlib", "evenframe")


def install(entropy: bytes) -> None:
    """Seed the global generators, and every one that the game makes without a seed."""
    drawn: Counter[str] = Counter()
    process, real_urandom = os.getpid(), os.urandom

    def draw(purpose: str, size: int) -> bytes:
        drawn[purpose] += 1
        return hashlib.shake_256(entropy + f"{purpose} {drawn[purpose]}".encode()).digest(size)

    def urandom(size: int) -> bytes:
        if os.getpid() != process or not isinstance(size, int) or size < 0:
            return real_urandom(size)
        return draw(_user(), size)

    def seed(real: Function, generator: Any, a: Any = None, *args: Any, **options: Any) -> None:
        real(generator, int.from_bytes(urandom(32)) if a is None else a, *args, **options)

    replace(random.Random, "seed", seed)
    random.seed = random.random.__self__.seed  # type: ignore[attr-defined]
    random.seed(int.from_bytes(draw("random", 32)))
    # `SystemRandom` reads this, and through it `secrets` and NumPy's `SeedSequence`.
    vars(random)["_urandom"] = urandom
    replace(os, "urandom", lambda real, size: urandom(size), game_only=True)
    when_imported("numpy.random", lambda module: module.seed(list(draw("numpy", 32))))


def _user() -> str:
    """Each module has a stream of its own, so that a debugger or a library shifts no other's."""
    for frame, _ in walk_stack(sys._getframe(1)):
        name = str(frame.f_globals.get("__name__"))
        if name == "numpy.random":  # it is being imported, in one run perhaps by a tool
            return "import"
        if name.partition(".")[0] not in _PASS_IT_ON:
            return name
    return ""
