"""Where a loop stands when a recording begins, and bringing another loop to the same place."""

import functools
import platform
import sys
from fractions import Fraction

from evenframe._loop.loop import Loop
from evenframe._sim.simulation import Position
from evenframe._time.exact import plain
from evenframe.phases._planner import VERSION as PLANNER
from evenframe.replay._errors import RecordingError
from evenframe.replay._events import Header, RandomState, Start

__all__ = ["PLANNER", "align", "describe", "fits", "move"]


def describe(loop: Loop, metadata: bytes, check_every: int) -> Header:
    """Return the header of a recording that begins now."""
    tick, time, skew, serial, rate = loop._sim.position()
    start = Start(tick, str(time), str(skew), serial, loop._sim.is_empty) if tick else None
    return Header(
        _written_by(), PLANNER, loop.mode, str(rate), loop.seed, metadata, check_every,
        _used_random(loop), start,
    )  # fmt: skip


def fits(loop: Loop, header: Header) -> bool:
    """Whether a new loop is where a recording from the first tick began."""
    return header.start is None and _mismatch(loop, header) is None


def _mismatch(loop: Loop, header: Header) -> str | None:
    start, rate = header.start, Fraction(header.rate)
    return _wrong_tick(loop, start) or _wrong_rate(loop, rate) or _wrong_random(loop, header)


def align(loop: Loop, header: Header, path: str) -> None:
    """Give a loop the recorded one's tick, rate and random state, or say why that cannot be."""
    start, rate, here = header.start, Fraction(header.rate), loop._sim.position()
    if (mismatch := _mismatch(loop, header)) is not None:
        raise RecordingError(f"{path} cannot be played on this loop: {mismatch}")
    if start is not None:
        here = Position(start.tick, int(start.time), int(start.skew), start.serial, rate)
    loop._sim.move_to(here._replace(rate=rate))
    used = header.random
    loop._sim.reseed(header.seed, (3, (*used.words, used.index), used.gauss) if used else None)


def move(loop: Loop, start: Start, path: str) -> None:
    """Put a loop on another tick, as a session does to one that has no tasks or jobs."""
    if not loop._sim.is_empty:
        raise RecordingError(f"{path} moves to tick {start.tick}, but this loop has tasks or jobs")
    rate = loop._sim.rate
    loop._sim.move_to(Position(start.tick, int(start.time), int(start.skew), start.serial, rate))


def _wrong_tick(loop: Loop, start: Start | None) -> str | None:
    now, time, _, serial, _ = loop._sim.position()
    if start is None:
        return f"it begins before the first tick, not after {now}: use a new Loop" if now else None
    if start.empty and not now and loop._sim.is_empty:
        return None
    if now != start.tick or time != int(start.time):
        fix = (
            "use a new Loop, and add its tasks and jobs inside the `with` block"
            if start.empty
            else "it had tasks or jobs by then, so pass world= if it has keyframes, or run this "
            "one there in the same way first"
        )
        where = f"has run {now}" if now != start.tick else "has run ticks of other lengths"
        return f"it begins after tick {start.tick}, and this loop {where}: {fix}"
    if loop._sim.jobs.live and serial != start.serial:
        return "its loop had spawned other jobs: spawn them inside the `with` block in both runs"
    return None


def _wrong_rate(loop: Loop, rate: Fraction) -> str | None:
    if rate == loop._sim.position().rate or loop._sim.is_empty:
        return None
    return (
        f"its tick rate is {plain(rate)}, and this loop's tasks were placed for "
        f"{loop.tick_rate}: make it with Loop(tick_rate=replay.info(path).tick_rate)"
    )


def _wrong_random(loop: Loop, header: Header) -> str | None:
    if header.start is not None or _used_random(loop) == header.random:
        return None
    if header.random is not None and loop.seed != header.seed:
        return (
            "loop.random was used before the recording began, so the world depends on the seed: "
            f"make the loop with Loop(seed=replay.info(path).seed), which is {header.seed}, or "
            "build the world inside the `with` block in both runs"
        )
    return (
        "before the `with` block, loop.random has not been used as it was when recording: build "
        "the world in the same way, and on the same side of the `with`, in both runs"
    )


def _used_random(loop: Loop) -> RandomState | None:
    _, words, gauss = loop._sim.random.getstate()
    return RandomState(list(words[:-1]), words[-1], gauss) if loop._sim.random_is_used else None


@functools.cache
def _written_by() -> str:
    from importlib import metadata  # slow to import, and playing never needs it

    try:
        version = metadata.version("evenframe")
    except metadata.PackageNotFoundError:  # copied into a game, or frozen with it
        version = "of an unknown version"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return f"evenframe {version}, {python}, {sys.platform} {platform.machine()}"[:200]
