"""The checksums of one tick, and comparing two sets of them. Recordings pin how they are made."""

from collections.abc import Callable

from evenframe._codec.digest import digest
from evenframe._loop.loop import Loop
from evenframe.replay._errors import Desync

RANDOM = "loop.random"
_MOST_NAMED = 5


def checksums(state: Callable[[], object], loop: Loop) -> dict[str, int]:
    """Return a number for each part of the game's state, and last for the random source."""
    with loop._sim.timed("state="):
        sums = digest(state())
    sums.setdefault(RANDOM, random_sum(loop))
    return sums


def random_sum(loop: Loop) -> int:
    """Return a number that changes with each draw from `loop.random`."""
    words = loop._sim.random.getstate()[1]
    return int(words[0] ^ words[-1])  # one changes with each refill, and the other between


def compare(
    tick: int, expected: dict[str, int], found: dict[str, int], matched: int | None
) -> None:
    """Raise `Desync` if the parts differ. `matched` is the last tick that was found right."""
    if expected == found:
        return
    first, *others = (part for part in expected | found if expected.get(part) != found.get(part))
    if first not in found or first not in expected:
        details = ["only one of the runs has that part"]
    elif matched is None:
        details = ["this is the first check, so the world may have been built differently"]
    else:
        details = [f"tick {matched} was still the same"]
    others = [part for part in others if part != "world"]  # which differs when any part does
    if others:
        names = ", ".join(map(repr, others[:_MOST_NAMED]))
        details.append(f"also in {names}{' and more' if others[_MOST_NAMED:] else ''}")
    raise Desync(tick, first, "; ".join(details))
